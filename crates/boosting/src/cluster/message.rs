//! What travels between the leader and its workers, in core's checked envelope.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::metrics::Metric;

use super::quantile::Bracket;
use super::sketch::SketchBudget;
use crate::train::SumQuery;

/// The kinds of message.
pub const COMMAND: &str = "boosting-command";
pub const REQUEST: &str = "boosting-request";
pub const RESPONSE: &str = "boosting-response";

/// What the leader asks. No request changes a worker.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Sums(SumQuery),
    /// A sketch of each column.
    ColumnSketches(Range<usize>, SketchBudget),
    /// G and H as they lie in memory, for each node, column and bin.
    Histograms {
        nodes: Vec<usize>,
        columns: Vec<usize>,
    },
    /// The runs of each listed node's residuals within its bracket, or of all nodes if none is listed.
    ResidualRuns(Vec<(usize, Bracket)>),
    /// The state of each of these metrics, for each validation set.
    Metrics(Vec<Metric>),
    /// A sketch of a set's scores for each of the two classes.
    ScoreSketches(usize, SketchBudget),
}
