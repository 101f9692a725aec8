//! The interface between the fit and its rows.
//!
//! The fit never sees a row. It sends commands, which need no reply, and asks for summaries, which
//! merge. So the rows may be in this process (`in_memory`) or on many machines (`cluster`).

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tuidao_core::derived::{Response, Summary};
use tuidao_core::metrics::{Accumulator, Metric};
use tuidao_core::prelude::ColumnKind;
use tuidao_core::sparse::RowSample;

use super::binned::BinLayout;
use super::binning::Bins;
use super::fixed_point::FixedPointUnits;
use super::histogram::PendingHistogram;
use super::splitter::SplitInfo;
use crate::Result;
use crate::booster::BoostedTree;
use crate::settings::{CustomMetric, Hyperparameters};

/// A change to what is kept for the rows. The same commands give the same state.
///
/// Nodes are numbered as they are made: 0 is the root, and each split adds its left and right child.
#[derive(Serialize, Deserialize)]
pub enum Command {
    /// Multiply the weight of each training row by the factor of its class.
    WeightClasses(Vec<f64>),
    /// Let what follows be about this target or quantile. [`Command::ComputeGradients`] does the same.
    SelectOutput(usize),
    /// Take these values, and add the features of each target's summaries to the columns.
    Configure(Box<Hyperparameters>, Vec<Vec<Summary>>),
    /// Put the values into the bins of `layout`, and start the scores at `base`, measured from `origins`.
    Initialize {
        #[serde(with = "super::binned::as_bins")]
        layout: Arc<BinLayout>,
        base: Vec<f64>,
        origins: Vec<f64>,
    },
    /// Note what softmax divides by, for all trees of a round.
    ComputeNormalisers,
    /// Find each training row's g and h.
    ComputeGradients { round: usize, output: usize },
    /// Round them, draw a tree's rows, and put all rows into its root. If the draw follows the
    /// gradients, `means` are those of |g| and of h.
    StartTree { units: FixedPointUnits, means: Option<[f64; 2]>, round: usize, output: usize },
    /// Partition each node by its split.
    ApplySplits(Vec<(usize, SplitInfo)>),
    /// Keep the residuals at hand, for [`SumQuery::HuberGradients`].
    CacheResiduals,
    /// Add each leaf's value to the scores of its rows.
    UpdateScores { output: usize, leaves: Vec<(usize, f64)> },
}

/// A list of sums over rows.
#[derive(Serialize, Deserialize)]
pub enum SumQuery {
    /// The [`DataStats`] of the training set and then of each validation set.
    Stats,
    /// Σw of each of so many classes.
    ClassWeights(usize),
    /// Σw(y − this).
    CenteredTargets(f64),
    /// Σw ∂ℓ(y, z)/∂z, where z is this plus the offset.
    LossGradient(f64),
    /// The `GradientTotals` of the latest [`Command::ComputeGradients`].
    GradientTotals,
    /// The gradient of the Huber loss at each of these points.
    HuberGradients(Vec<LeafPoint>),
}

/// The value `median + step` for a node. The two are kept apart so that a small step is not lost.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LeafPoint {
    pub node: usize,
    pub median: f64,
    pub step: f64,
}

/// The size of a set. The counts are floats, as they travel with the sum.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct DataStats {
    pub n_rows: f64,
    /// The rows of positive weight.
    pub n_weighted: f64,
    /// Σw.
    pub weight: f64,
    /// The values that the input holds in memory.
    pub n_stored: f64,
    /// The rows that have offsets.
    pub n_offsets: f64,
}

impl DataStats {
    /// The sums of each set in an answer to [`SumQuery::Stats`].
    pub const LEN: usize = 5;

    pub fn from_sums(sums: &[f64]) -> Vec<Self> {
        let stats = |&[n_rows, n_weighted, weight, n_stored, n_offsets]: &[f64; Self::LEN]| Self {
            n_rows,
            n_weighted,
            weight,
            n_stored,
            n_offsets,
        };
        sums.as_chunks().0.iter().map(stats).collect()
    }
}

/// Some rows of positive weight from one partition.
#[derive(Default, Serialize, Deserialize)]
pub struct DrawnRows {
    pub set: usize,
    /// Their rising places in the set.
    pub places: Vec<usize>,
    /// Their input.
    pub x: RowSample,
    /// Their targets, and any offsets, row after row.
    pub y: Vec<f64>,
    pub offsets: Vec<f64>,
    /// For a ranker, which draws whole queries.
    pub queries: Vec<usize>,
    /// With class weights, and divided by the chance of being drawn.
    pub weights: Vec<f64>,
}

/// Grows the tree of an output, and adds it to the backend's scores for that output.
pub type GrowTree<'a> = &'a (dyn Fn(&mut dyn TrainingBackend, usize) -> Result<BoostedTree> + Sync);

/// All rows of a fit.
///
/// A node's residuals are those of its sampled rows. Before the first tree there is one node, whose
/// residuals are the training targets less their offsets.
pub trait TrainingBackend: Send {
    fn apply(&mut self, command: Command) -> Result<()>;

    fn sums(&mut self, query: SumQuery) -> Result<Vec<f64>>;

    /// Some rows of each set. Those of set s and class k, or 0, are drawn with `chances[s][k]`.
    fn draw(&mut self, chances: &[Vec<f64>]) -> Result<Vec<DrawnRows>>;

    /// The summary of the training rows in each of `sources`.
    fn summaries(&mut self, sources: &[Vec<usize>], response: &Response) -> Result<Vec<Summary>>;

    /// The bins of each feature, given its kind and its most bins.
    fn bins(&mut self, features: &[(ColumnKind, usize)]) -> Result<Vec<Bins>>;

    /// The histogram of each of `nodes` in the given rising `columns`, and in all sparse ones.
    fn histograms(
        &mut self,
        layout: &BinLayout,
        nodes: &[usize],
        columns: &[usize],
    ) -> Result<Vec<PendingHistogram<'_>>>;

    /// The trees of a round: `grow` for each output. Several may run at once, each on a backend of its own.
    fn grow_round(&mut self, grow: GrowTree) -> Result<Vec<BoostedTree>>;

    /// The number of sampled rows in a node, if that is known without a round trip.
    fn n_sampled(&self, node: usize) -> Option<usize>;

    /// The `alpha`-quantile of each node's residuals, or 0 if it has none.
    fn quantiles(&mut self, alpha: f64) -> Result<Vec<f64>>;

    /// For each validation set in turn, each of `metrics`. That of one that needs a whole set is empty.
    fn metrics(&mut self, metrics: &[Metric]) -> Result<Vec<Accumulator>>;

    /// A metric that needs all rows of a set at once, such as the AUC.
    fn whole_set_metric(&mut self, metric: Metric, set: usize) -> Result<f64>;

    /// The value of a metric of the user's own on a set.
    fn custom_metric(&mut self, metric: &CustomMetric, set: usize) -> Result<f64>;
}

/// The sum of `lists`, place by place and in their order.
pub fn add_up(len: usize, lists: impl IntoIterator<Item = Vec<f64>>) -> Vec<f64> {
    let mut totals = vec![0.0; len];
    for list in lists {
        totals.iter_mut().zip(list).for_each(|(total, term)| *total += term);
    }
    totals
}

/// Merges each of `parts` into the same place of `totals`.
pub fn merge_all(totals: &mut [Accumulator], parts: &[Accumulator]) -> Result<()> {
    totals.iter_mut().zip(parts).try_for_each(|(total, part)| total.merge(part))
}
