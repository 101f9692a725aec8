//! The best split of a node over its features.

use tuidao_core::random::hash;
use tuidao_core::{Result, parallel};

use super::grower::{Grower, MIN_PARALLEL_ROWS};
use super::nodes::{BestSplit, OpenNode};
use super::workspace::Workspace;
use crate::ranks::{LOOKAHEAD, SparseNode};
use crate::sample::Sample;
use crate::split::{NodeTerms, SearchResult, SplitSearch};

/// The rows that are read between two polls of the monitor: about ten milliseconds of work.
const ROWS_PER_POLL: usize = 1 << 20;

impl Grower<'_> {
    /// The split of the `open` node, which holds `samples`, or `None` if it stays a leaf.
    ///
    /// It looks at `max_features` features, and at more while all have been constant. A later
    /// feature wins only by more than the tolerance.
    pub(super) fn best_split(
        &self,
        open: &OpenNode,
        samples: &[Sample],
        workspace: &mut Workspace,
    ) -> Result<Option<BestSplit>> {
        let (limits, p, m) = (&self.limits, self.ranks.columns.len(), samples.len());
        if open.depth >= limits.max_depth
            || m < limits.min_split_rows
            || !workspace.node.prepare(samples, self.targets)
        {
            return Ok(None);
        }
        workspace.keep_constants(open.constants, p);
        workspace.undo_draws(p);
        let mut searched = Vec::new().into_iter();
        if self.ranks.is_sparse() {
            self.count_work(m, &mut workspace.work)?;
            workspace.node.count_classes();
            workspace.sparse.enter(self.ranks, samples, limits.max_features);
        } else if self.uses_threads && m >= MIN_PARALLEL_ROWS {
            searched = self.search_in_parallel(open, samples, workspace)?.into_iter();
        }

        let (mut best, mut gain_to_beat, mut any_varies) = (None, -1.0, false);
        // Features that are taken in order need not include those that the node lacks.
        let n_listed =
            workspace.sparse.features().filter(|_| !self.shuffles_features).map(<[u32]>::len);
        for step in 0..n_listed.unwrap_or(p) {
            // No split gains more than the whole loss.
            if (any_varies && step >= limits.max_features) || gain_to_beat >= workspace.node.loss {
                break;
            }
            if self.shuffles_features {
                workspace
                    .draw(limits.max_features.min(step + 1 + LOOKAHEAD).max(step + 1), open.seed);
            }
            let listed = n_listed.and(workspace.sparse.features());
            let feature = listed.unwrap_or(&workspace.order)[step] as usize;
            let found = match searched.next() {
                _ if workspace.is_constant[feature] => continue,
                Some(found) => found,
                None => {
                    self.count_work(
                        if self.ranks.is_sparse() { 1 } else { m },
                        &mut workspace.work,
                    )?;
                    let query = self.query(
                        open,
                        (&workspace.node, &workspace.sparse),
                        samples,
                        feature,
                        gain_to_beat,
                    );
                    if step + 1 < limits.max_features && !self.ranks.is_sparse() {
                        let coming = &workspace.order[step + 1..limits.max_features];
                        self.ranks.prefetch(coming, samples, self.random_splits);
                    }
                    workspace.finder.search(self.ranks, feature, query)
                }
            };
            any_varies |= !matches!(found, SearchResult::Constant);
            match found {
                SearchResult::Constant => {
                    workspace.is_constant[feature] = true;
                    workspace.constants.push(feature);
                }
                SearchResult::Split(candidate) if candidate.gain > gain_to_beat => {
                    gain_to_beat = candidate.gain + workspace.node.tolerance;
                    best = Some((feature, candidate));
                }
                _ => {}
            }
        }
        let unit = workspace.node.loss_unit;
        Ok(best
            .filter(|_| limits.min_gain == 0.0 || gain_to_beat * unit >= limits.min_gain)
            .map(|(feature, best)| BestSplit { feature, rule: best.rule, gain: best.gain * unit }))
    }

    /// The searches in the first `max_features` features, in their order.
    fn search_in_parallel(
        &self,
        open: &OpenNode,
        samples: &[Sample],
        workspace: &mut Workspace,
    ) -> Result<Vec<SearchResult>> {
        if self.shuffles_features {
            workspace.draw(self.limits.max_features, open.seed);
        }
        let search = |&feature: &u32| {
            self.monitor.poll()?;
            let query = self.query(
                open,
                (&workspace.node, &workspace.sparse),
                samples,
                feature as usize,
                -1.0,
            );
            Ok(self.workspaces.borrow().finder.search(self.ranks, feature as usize, query))
        };
        parallel::try_map(&workspace.order[..self.limits.max_features], 1, search)
    }

    fn query<'a>(
        &self,
        open: &OpenNode,
        (node, sparse): (&'a NodeTerms, &'a SparseNode),
        samples: &'a [Sample],
        feature: usize,
        gain_to_beat: f64,
    ) -> SplitSearch<'a> {
        let draw = self.random_splits.then(|| hash(open.seed, &[u64::MAX, feature as u64]));
        SplitSearch { node, samples, sparse, limits: self.limits.leaf, gain_to_beat, draw }
    }

    /// Polls the monitor whenever enough rows have been read.
    fn count_work(&self, rows: usize, work: &mut usize) -> Result<()> {
        *work += rows;
        if *work < ROWS_PER_POLL {
            return Ok(());
        }
        *work = 0;
        self.monitor.poll()
    }
}
