//! What travels between the leader and its workers, in core's checked envelope.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::derived::Response;
use tuidao_core::metrics::Metric;
use tuidao_core::prelude::ColumnKind;

use super::quantile::Bracket;
use super::sketch::SketchBudget;
use crate::train::SumQuery;

/// The kinds of message.
pub const COMMAND: &str = "boosting-command";
pub const REQUEST: &str = "boosting-request";
pub const RESPONSE: &str = "boosting-response";

/// The three sums of [`SumQuery::GradientTotals`], as little-endian `f64`.
pub const TOTALS_BYTES: usize = 24;

/// What the leader asks. No request changes a worker.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Sums(SumQuery),
    /// The rows that are drawn with these chances.
    Draw(Vec<Vec<f64>>),
    /// The summary of each source of derived features.
    Summaries(Vec<Vec<usize>>, Response),
    /// A sketch of each of these features, which have these kinds.
    ColumnSketches(Range<usize>, Vec<ColumnKind>, SketchBudget),
    /// G and H as they lie in memory, for each node, column and bin; then each node's sparse groups; and
    /// last the gradients' totals, in [`TOTALS_BYTES`].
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
