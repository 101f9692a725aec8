//! The rows that are in this process: all of a fit, or one worker's share.

use std::ops::Range;

use tuidao_core::derived::{Response, Summary, TrainingRows, training_features};
use tuidao_core::loss::Loss;
use tuidao_core::metrics::{Accumulator, Metric};
use tuidao_core::prelude::*;
use tuidao_core::random::hash;
use tuidao_core::sparse::RowSample;
use tuidao_core::split::select_rows;
use tuidao_core::{memory, parallel};

use super::backend::{Command, DataStats, DrawnRows, LeafPoint, SumQuery, add_up, merge_all};
use super::evaluation::accumulate_metric;
use super::features;
use super::gradients::{GradientTotals, joint_derivatives};
use super::partition::{Partition, RowExtras};
use super::plan::TrainingPlan;
use super::sampling::{Sampler, uniform};
use super::shards::{Shard, ShardedRows};
use crate::Result;
use crate::coupled::CoupledRows;
use crate::objective::{LeafRule, ResolvedObjective};

/// The state of training for some partitions. Their features are only borrowed, until they are binned.
#[derive(Clone)]
pub struct LocalData {
    pub plan: TrainingPlan,
    /// The set of each partition, and the shards that it became.
    partitions: Vec<(usize, Range<usize>)>,
    pub rows: ShardedRows,
    /// The derived features of each partition, from [`Command::Configure`] until they are binned.
    derived: Vec<Matrix<'static>>,
    /// The number that each feature has in the model.
    feature_numbers: Vec<usize>,
    /// The selected target or quantile, and what each one's targets and scores are measured from.
    output: usize,
    pub origins: Vec<f64>,
    /// Under a coupled objective, the order of each partition's rows.
    orders: Vec<Vec<usize>>,
    gradient_totals: GradientTotals,
    /// The residuals of each node, after [`Command::CacheResiduals`].
    cached_residuals: Vec<Vec<(f64, f64)>>,
}

impl LocalData {
    pub fn new(plan: &TrainingPlan, given: &[Partition], extras: &[RowExtras]) -> Result<Self> {
        let (mut partitions, mut rows) = (Vec::new(), ShardedRows::new());
        // Each target and weight is copied into a shard, and once more while columns are binned.
        let n_rows: usize = given.iter().map(|partition| partition.y.len()).sum();
        memory::ensure(n_rows.saturating_mul(4 * size_of::<f64>()))?;
        let mut orders = Vec::new();
        for (partition, extras) in given.iter().zip(extras) {
            let (first_shard, weights) =
                (rows.shards.len(), partition.checked_weights(plan, extras)?);
            rows.add(partitions.len(), partition, extras, weights);
            let queries = extras.queries.as_deref().unwrap_or_default();
            orders
                .extend(plan.objective.coupled.map(|it| it.order(&partition.y, weights, queries)));
            partitions.push((partition.set, first_shard..rows.shards.len()));
        }
        let (derived, feature_numbers, gradient_totals, cached_residuals) = Default::default();
        Ok(Self {
            plan: plan.clone(),
            output: 0,
            origins: vec![0.0; plan.objective.n_outputs],
            orders,
            partitions,
            rows,
            derived,
            feature_numbers,
            gradient_totals,
            cached_residuals,
        })
    }

    /// The set and the shards of each partition.
    pub fn partitions(&self) -> impl Iterator<Item = (usize, &[Shard])> {
        self.partitions.iter().map(|(set, shards)| (*set, &self.rows.shards[shards.clone()]))
    }

    /// The shards of each partition of `set`.
    pub fn partitions_of(&self, set: usize) -> impl Iterator<Item = &[Shard]> {
        self.partitions().filter(move |partition| partition.0 == set).map(|partition| partition.1)
    }

    /// Calls `work` with the rows of `set`, which is one partition of one output.
    pub fn with_whole_set<R>(&self, set: usize, work: impl FnOnce(CoupledRows) -> R) -> R {
        let shards = self.partitions_of(set).next().unwrap_or_default();
        let ((y, weights), scores) = (Shard::concat_targets(shards), Shard::concat_scores(shards));
        let queries = Shard::concat(shards, |shard| &shard.queries);
        let order = self.orders.get(set).map_or(&[][..], Vec::as_slice);
        work(CoupledRows {
            y: &y,
            scores: &scores,
            weights: weights.as_deref(),
            queries: &queries,
            order,
        })
    }

    fn select_output(&mut self, output: usize) {
        let objective = self.plan.objective.for_output(output).into_owned();
        if objective.n_targets > 1 && output != self.output {
            let select = |shard: &mut Shard| shard.y = shard.targets_of(output).collect();
            parallel::for_each(&mut self.rows.shards, 1, select);
        }
        self.plan.objective = ResolvedObjective { origin: self.origins[output], ..objective };
        self.output = output;
    }

    /// The input `tables` of the partitions, with their derived features.
    pub fn features<'a>(&'a self, tables: &'a [Matrix]) -> Result<Vec<Matrix<'a>>> {
        side_by_side(tables, &self.derived)
    }

    /// Calls `work` with the set and the rows of each partition, whose input is in `tables`.
    fn map_partitions<R>(
        &self,
        tables: &[Matrix],
        work: impl Fn(usize, TrainingRows) -> Result<R>,
    ) -> Result<Vec<R>> {
        let of_partition = |((set, shards), x): ((usize, &[Shard]), &Matrix)| {
            let (y, weights) = Shard::concat_targets(shards);
            let first_row = shards.first().map_or(0, |shard| shard.first_row);
            let (weights, grouping) = (weights.as_deref(), &*self.plan.grouping);
            work(set, TrainingRows { x, y: &y, weights, first_row, grouping })
        };
        self.partitions().zip(tables).map(of_partition).collect()
    }

    /// See [`TrainingBackend::summaries`](super::TrainingBackend::summaries). It is empty if no
    /// training partition is here.
    pub fn summaries(
        &self,
        tables: &[Matrix],
        sources: &[Vec<usize>],
        response: &Response,
    ) -> Result<Vec<Summary>> {
        let TrainingPlan { schema, params, .. } = &self.plan;
        let parts = self.map_partitions(tables, |set, rows| {
            let summaries = || Summary::of_each(sources, schema, response, rows, &params.monitor);
            (set == 0).then(summaries).transpose()
        })?;
        Summary::merge_all(parts.into_iter().flatten().collect())
    }

    /// See [`TrainingBackend::draw`](super::TrainingBackend::draw).
    pub fn draw(&self, tables: &[Matrix], chances: &[Vec<f64>]) -> Result<Vec<DrawnRows>> {
        let draw = |((set, shards), x): ((usize, &[Shard]), &Matrix)| {
            let (mut drawn, mut rows) = (DrawnRows { set, ..Default::default() }, Vec::new());
            for shard in shards {
                let class = |row: usize| {
                    if self.plan.classes.is_some() { shard.y[row] as usize } else { 0 }
                };
                let weight = |row: usize| shard.weights.as_ref().map_or(1.0, |all| all[row]);
                let is_drawn = |&row: &usize| {
                    let key = shard.queries.get(row).copied().unwrap_or(shard.first_row + row);
                    let draw = uniform(hash(self.plan.params.seed, &[key as u64]));
                    weight(row) > 0.0 && draw < chances[set][class(row)]
                };
                let (n, taken) =
                    (shard.y.len(), Vec::from_iter((0..shard.y.len()).filter(is_drawn)));
                rows.extend(taken.iter().map(|row| shard.span.start + row));
                drawn.places.extend(taken.iter().map(|row| shard.first_row + row));
                drawn
                    .weights
                    .extend(taken.iter().map(|&row| weight(row) / chances[set][class(row)]));
                drawn.y.extend(select_rows(shard.target_rows(), n, &taken));
                drawn.offsets.extend(select_rows(&shard.offsets, n, &taken));
                drawn.queries.extend(select_rows(&shard.queries, n, &taken));
            }
            Ok(DrawnRows { x: RowSample::of(x, &rows)?, ..drawn })
        };
        self.partitions().zip(tables).map(draw).collect()
    }

    /// `tables` has the input of each partition. It is not read after [`Command::Initialize`].
    pub fn apply(&mut self, command: Command, tables: &[Matrix]) -> Result<()> {
        let Self { plan, rows, .. } = self;
        match command {
            Command::SelectOutput(output) => self.select_output(output),
            Command::Configure(tuned, summaries) => {
                plan.params.tuned = *tuned;
                self.feature_numbers = features::of_model(plan, &summaries.concat()).1;
                self.derived.clear();
                for (target, summaries) in
                    summaries.iter().enumerate().filter(|(_, it)| !it.is_empty())
                {
                    self.select_output(target);
                    let found = self.map_partitions(tables, |set, rows| {
                        training_features(summaries, rows, set == 0, &self.plan.params.monitor)
                    })?;
                    let mut earlier = std::mem::take(&mut self.derived).into_iter();
                    let joined = |x: Matrix<'static>| {
                        earlier.next().into_iter().fold(x, |x, it| it.beside(x))
                    };
                    self.derived = found.into_iter().map(joined).collect();
                }
            }
            Command::WeightClasses(factors) => {
                rows.weight_classes(&factors, &plan.class_weighted_sets())
            }
            Command::Initialize { layout, base, origins } => {
                memory::ensure(rows.bytes_needed(&layout, base.len()))?;
                let (derived, numbers) = (std::mem::take(&mut self.derived), &self.feature_numbers);
                let initial_scores = |x: &Matrix, rows: Range<usize>| {
                    let sums =
                        plan.start.as_ref().map(|start| start.leaf_sums(x, numbers, rows.clone()));
                    let sums = sums.transpose()?;
                    let score = |at: usize| {
                        let (output, row) = (at / rows.len(), at % rows.len());
                        let earlier = sums.as_ref().map_or(0.0, |s| s[row * base.len() + output]);
                        base[output] - origins[output] + earlier
                    };
                    memory::collect((0..base.len() * rows.len()).map(score))
                };
                let tables = &side_by_side(tables, &derived)?;
                rows.initialize(layout, tables, initial_scores, &plan.params.monitor)?;
                self.origins = origins;
                self.cached_residuals.clear();
            }
            Command::ComputeNormalisers => rows.compute_normalisers(),
            Command::ComputeGradients { round, output } => {
                self.select_output(output);
                let coupled = self.plan.objective.coupled;
                let known =
                    coupled.map(|it| self.with_whole_set(0, |rows| it.derivatives_of(rows)));
                let objective = self.plan.objective.for_splits(round);
                self.gradient_totals =
                    self.rows.compute_gradients(&objective, output, known.transpose()?)?;
            }
            Command::StartTree { units, means, round, output } => {
                let sampler = Sampler::new(&plan.params, round, output, &rows.layout);
                let units = self.gradient_totals.fitting(units)?;
                rows.start_tree(units, means, &sampler);
            }
            Command::ApplySplits(splits) => rows.apply_splits(&splits),
            Command::CacheResiduals => {
                self.cached_residuals =
                    parallel::map(0..self.n_nodes(), 1, |node| self.residuals(node));
            }
            Command::UpdateScores { output, leaves } => {
                rows.update_scores(output, &leaves);
                self.cached_residuals.clear();
            }
        }
        Ok(())
    }

    pub fn sums(&self, query: &SumQuery) -> Result<Vec<f64>> {
        let TrainingPlan { objective, n_sets, .. } = &self.plan;
        let by_shard = |len: usize, write: &(dyn Fn(&Shard, &mut [f64]) + Sync)| {
            let of_shard = |shard: &Shard| {
                let mut sums = vec![0.0; len];
                write(shard, &mut sums);
                sums
            };
            add_up(len, parallel::map(&self.rows.shards, 1, of_shard))
        };
        Ok(match *query {
            SumQuery::Stats => by_shard(DataStats::LEN * (n_sets + 1), &|shard, sums| {
                let (n_weighted, weight) =
                    shard.targets().fold((0.0, 0.0), |(n, sum), (_, w)| (n + 1.0, sum + w));
                let (n_rows, has_offsets) =
                    (shard.y.len() as f64, f64::from(!shard.offsets.is_empty()));
                sums.as_chunks_mut().0[shard.set] =
                    [n_rows, n_weighted, weight, shard.n_stored, has_offsets * n_rows];
            }),
            SumQuery::ClassWeights(n_classes) => by_shard(n_classes, &|shard, sums| {
                if shard.set == 0 {
                    shard.targets().for_each(|(class, w)| sums[class as usize] += w);
                }
            }),
            SumQuery::CenteredTargets(center) => by_shard(1, &|shard, sums| {
                if shard.set == 0 {
                    sums[0] = shard.targets().map(|(y, w)| w * (y - center)).sum();
                }
            }),
            SumQuery::LossGradient(z) => {
                let loss = objective.loss.as_deref().expect("only a loss of one score is searched");
                let gradient = |shards: &[Shard]| -> Result<f64> {
                    let rows = shards
                        .iter()
                        .flat_map(|shard| (0..shard.y.len()).map(move |row| (shard, row)));
                    let z =
                        Vec::from_iter(rows.map(|(shard, row)| z + shard.offset(row, self.output)));
                    joint_derivatives(loss, shards, &z, f64::MIN).map(|[g, _]| g.iter().sum())
                };
                let partitions = self.partitions_of(0).filter(|shards| !shards.is_empty());
                vec![partitions.map(gradient).sum::<Result<f64>>()?]
            }
            SumQuery::GradientTotals => self.gradient_totals.to_vec(),
            SumQuery::HuberGradients(ref points) => {
                let LeafRule::Huber(loss) = objective.leaf_rule else {
                    return Ok(vec![0.0; points.len()]);
                };
                let gradient = |&LeafPoint { node, median, step }: &LeafPoint| {
                    let residuals = self.cached_residuals[node].iter();
                    residuals.map(|&(r, w)| w * loss.derivatives(r - median, step).0).sum::<f64>()
                };
                parallel::map(points, 1, gradient)
            }
        })
    }

    /// For each validation set in turn, each of `metrics`.
    pub fn metrics(&self, metrics: &[Metric]) -> Result<Vec<Accumulator>> {
        let of_shard = |shard: &Shard| -> Result<Vec<Accumulator>> {
            let metrics = metrics.iter().filter(|_| shard.set > 0);
            metrics
                .map(|&metric| {
                    accumulate_metric(metric, &self.plan.objective, &self.origins, shard)
                })
                .collect()
        };
        let found = parallel::map(&self.rows.shards, 1, of_shard);
        let mut totals: Vec<_> =
            metrics.repeat(self.plan.n_sets).into_iter().map(Accumulator::new).collect();
        for (shard, found) in self.rows.shards.iter().zip(found).filter(|pair| pair.0.set > 0) {
            merge_all(&mut totals[(shard.set - 1) * metrics.len()..], &found?)?;
        }
        Ok(totals)
    }

    pub fn n_nodes(&self) -> usize {
        self.rows.nodes.len().max(1)
    }

    /// The residuals of a node, each with its positive weight.
    pub fn residuals(&self, node: usize) -> Vec<(f64, f64)> {
        match self.rows.nodes.get(node) {
            Some(node_rows) => {
                self.rows.residuals(node_rows, self.output, self.plan.objective.origin)
            }
            None => {
                let rows = self
                    .partitions_of(0)
                    .flatten()
                    .flat_map(|it| (0..it.y.len()).map(move |row| (it, row)));
                let residual = |(shard, row): (&Shard, usize)| {
                    let weight = shard.weights.as_ref().map_or(1.0, |all| all[row]);
                    (shard.y[row] - shard.offset(row, self.output), weight)
                };
                rows.map(residual).filter(|pair| pair.1 > 0.0).collect()
            }
        }
    }
}

/// Each of `tables` with its `derived` features, if there are any.
fn side_by_side<'a>(tables: &'a [Matrix], derived: &'a [Matrix]) -> Result<Vec<Matrix<'a>>> {
    let joined = |(at, x): (usize, &'a Matrix)| match derived.get(at) {
        Some(derived) => Ok(x.as_matrix()?.beside(derived.as_matrix()?)),
        None => x.as_matrix(),
    };
    tables.iter().enumerate().map(joined).collect()
}
