//! What a fit says to whoever holds its rows, and what it asks of them.
//!
//! The fit never sees a row. It announces decisions, which need no reply, and asks for summaries,
//! which merge. So the rows may be in this process (`held`) or on many machines (`cluster`).

use serde::{Deserialize, Serialize};

use super::edges::Bins;
use super::histogram::Histogram;
use super::split::Cut;
use super::sums::Units;
use super::table::Layout;
use crate::{Metric, Result};

/// A decision, which changes what is kept for the rows. The same orders give the same state.
///
/// Nodes are numbered as they are made: 0 is the root, and each split adds its left and right child.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Multiply the weight of each training row by the factor of its class.
    Weigh(Vec<f64>),
    /// Put the values into `bins`, and start the scores at `base`, measured from `origin`.
    Begin { bins: Vec<Bins>, base: Vec<f64>, origin: f64 },
    /// Find each training row's g and h.
    Differentiate { output: usize },
    /// Round them, draw a tree's rows, and put all rows into its root.
    Plant { units: Units, round: usize, output: usize },
    /// Part each node by its cut.
    Split(Vec<(usize, Cut)>),
    /// Keep the residuals at hand, for [`Sum::GroupSlopes`].
    KeepResiduals,
    /// Add each leaf's value to the scores of its rows.
    Add { output: usize, leaves: Vec<(usize, f64)> },
}

/// A list of sums over rows.
#[derive(Serialize, Deserialize)]
pub enum Sum {
    /// The number of rows and Σw, for the training set and then each validation set.
    Sizes,
    /// Σw of each of so many classes.
    Classes(usize),
    /// Σw(y − this).
    Around(f64),
    /// Σw ∂ℓ(y, z)/∂z at this z.
    Slope(f64),
    /// Σ|g|, Σh, and the sum of those h that are negative.
    Derivatives,
    /// Σw ∂ℓ(r − origin, z)/∂z over the residuals r, for each (group, origin, z).
    GroupSlopes(Vec<(usize, f64, f64)>),
    /// The weighted terms of each of these metrics, for each validation set; 0 for the AUC.
    Metrics(Vec<Metric>),
}

/// All rows of a fit.
///
/// Each node's sampled rows are a *group* of residuals. Before the scores begin, the training
/// targets are the only group.
pub trait Holder: Send {
    fn obey(&mut self, order: Order) -> Result<()>;

    fn sums(&mut self, what: Sum) -> Result<Vec<f64>>;

    /// The bins of each column.
    fn bins(&mut self) -> Result<Vec<Bins>>;

    /// The histogram of each of `nodes` in the given rising `columns`.
    fn histograms(
        &mut self,
        layout: &Layout,
        nodes: &[usize],
        columns: &[usize],
    ) -> Result<Vec<Histogram>>;

    /// The number of sampled rows in a node, if that is known without a wait.
    fn count(&self, node: usize) -> Option<usize>;

    /// The `alpha`-quantile of each group of residuals, or 0 for an empty one.
    fn quantiles(&mut self, alpha: f64) -> Result<Vec<f64>>;

    /// The area under the ROC curve of a set.
    fn auc(&mut self, set: usize) -> Result<f64>;
}

/// The sum of `lists`, place by place and in their order.
pub fn add_up(len: usize, lists: impl IntoIterator<Item = Vec<f64>>) -> Vec<f64> {
    let mut totals = vec![0.0; len];
    for list in lists {
        totals.iter_mut().zip(list).for_each(|(total, own)| *total += own);
    }
    totals
}
