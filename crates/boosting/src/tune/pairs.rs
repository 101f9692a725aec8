//! The pairs of columns that are worth deriving features from.
//!
//! Where a split on one column follows a split on another, the target depends on both together. So
//! each pair is credited with the gains of such splits.

use std::collections::BTreeMap;

use tuidao_core::prelude::ColumnKind;
use tuidao_core::tree::Node;

use crate::booster::{BoostedTree, Ensemble};
use crate::train::TrainingPlan;

/// With fewer rows, so many more features would win or lose by luck.
pub const MIN_ROWS: usize = 200;

/// The most pairs in all, of numbers, and of categories. The classes share the last, as each has its
/// own statistics.
const MAX_PAIRS: usize = 30;
const MAX_NUMBER_PAIRS: usize = 16;
const MAX_CATEGORY_PAIRS: usize = 12;

/// The strongest pairs of categories, and of numbers, in the trees of `models`.
pub fn strongest(plan: &TrainingPlan, models: &[Ensemble]) -> Vec<[usize; 2]> {
    let kinds = plan.schema.kinds();
    let mut totals = BTreeMap::<[usize; 2], f64>::new();
    for model in models {
        let derived = model.derived.source_of_each().map(|columns| columns[0]);
        let columns: Vec<usize> = (0..kinds.len()).chain(derived).collect();
        for (BoostedTree { tree, gains }, _) in model.trees_of(model.rounds_in_use()) {
            for node in tree.nodes() {
                let Node::Branch { split: parent, left } = node else { continue };
                for child in [left, left + 1] {
                    if let Node::Branch { split, .. } = tree.node(child) {
                        let (a, b) = (columns[parent.feature], columns[split.feature]);
                        *totals.entry([a.min(b), a.max(b)]).or_default() += gains[child];
                    }
                }
            }
        }
    }
    let mut ranked: Vec<_> = totals.into_iter().collect();
    ranked.retain(|&(pair, _)| plan.params.can_pair(pair, kinds));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.truncate(MAX_PAIRS);
    let first = |kind: ColumnKind, count: usize| {
        ranked.iter().map(|entry| entry.0).filter(move |pair| kinds[pair[0]] == kind).take(count)
    };
    let categories = first(ColumnKind::Category, MAX_CATEGORY_PAIRS / plan.objective.n_outputs);
    // A table of few columns would otherwise grow to many times its width.
    let n_number_pairs = MAX_NUMBER_PAIRS.min(3 * kinds.len() / 2);
    categories.chain(first(ColumnKind::Number, n_number_pairs)).collect()
}
