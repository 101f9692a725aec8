//! What a predictor needs to know of an ensemble of trees.

use serde::{Deserialize, Serialize};

use crate::model::with_scratch;
use crate::tree::layout::Tree;

/// Trees whose leaves add up to a row's outputs.
pub trait TreeEnsemble {
    /// The number of columns of a row.
    fn n_columns(&self) -> usize;

    /// The number of outputs of a row.
    fn n_outputs(&self) -> usize;

    /// The number of trees that predict.
    fn n_trees(&self) -> usize;

    /// One of those trees.
    fn tree(&self, index: usize) -> &Tree;

    /// `None` for a forest, in which each leaf has a value for every output.
    fn boosted(&self) -> Option<Boosted<'_>> {
        None
    }
}

/// How boosted trees, whose leaves have one value each, make up the outputs.
#[derive(Clone, Copy, Debug)]
pub struct Boosted<'a> {
    /// So many trees in a row add to one output, the next as many to the next, and so on in a cycle.
    pub trees_per_output: usize,
    /// For each column, or empty if no column needs any.
    pub preprocessing: &'a [Preprocessing],
    /// Whether a sum is rounded to `f32` after each tree, as in XGBoost.
    pub sums_in_f32: bool,
}

/// What another library does to a value before its trees see it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preprocessing {
    /// Nothing.
    #[default]
    None,
    /// LightGBM's `zero_as_missing`.
    ZeroAsMissing,
    /// LightGBM drops the fraction of a category.
    Truncate,
    /// XGBoost rounds a category to `f32`, and then down.
    FloorAsF32,
}

impl Preprocessing {
    /// LightGBM takes a value of at most this size for zero: its `kZeroThreshold`.
    pub const ZERO_THRESHOLD: f64 = 1e-35f32 as f64;

    /// `value` as the trees see it.
    #[inline(always)]
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::ZeroAsMissing if value.abs() <= Self::ZERO_THRESHOLD => f64::NAN,
            Self::None | Self::ZeroAsMissing => value,
            Self::Truncate => value.trunc(),
            Self::FloorAsF32 => (value as f32).clamp(f32::MIN, f32::MAX).floor().into(),
        }
    }
}

#[inline(always)]
pub fn add_in_f64(sum: f64, leaf: f64) -> f64 {
    sum + leaf
}

#[inline(always)]
pub fn add_in_f32(sum: f64, leaf: f64) -> f64 {
    f64::from(sum as f32 + leaf as f32)
}

/// A boosted ensemble of any type, from which the layouts are compiled.
#[derive(Clone, Copy)]
pub struct BoostedTrees<'a> {
    pub ensemble: &'a dyn TreeEnsemble,
    pub boosted: Boosted<'a>,
}

impl<'a> BoostedTrees<'a> {
    /// Each tree, with the output to which it adds.
    pub fn iter(self) -> impl Iterator<Item = (&'a Tree, usize)> {
        let Self { ensemble, boosted } = self;
        let output = move |index| index / boosted.trees_per_output % ensemble.n_outputs();
        (0..ensemble.n_trees()).map(move |index| (ensemble.tree(index), output(index)))
    }

    pub fn n_nodes(self) -> usize {
        self.iter().map(|(tree, _)| tree.n_nodes()).sum()
    }

    pub fn preprocessing(self, column: usize) -> Preprocessing {
        self.boosted.preprocessing.get(column).copied().unwrap_or_default()
    }

    /// The result that the kernels must give, and their stand-in if there is no memory for them.
    pub fn add_by_plain_walk(self, rows: &[f64], out: &mut [f64]) {
        let (n_columns, n_outputs) = (self.ensemble.n_columns(), self.ensemble.n_outputs());
        let add = if self.boosted.sums_in_f32 { add_in_f32 } else { add_in_f64 };
        with_scratch(n_columns, |values| {
            for (row, out) in rows.chunks_exact(n_columns).zip(out.chunks_exact_mut(n_outputs)) {
                for (column, value) in values.iter_mut().enumerate() {
                    *value = self.preprocessing(column).apply(row[column]);
                }
                for (tree, output) in self.iter() {
                    out[output] = add(out[output], tree.leaf(values).1[0]);
                }
            }
        });
    }
}
