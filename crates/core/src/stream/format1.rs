//! The summaries of format 1, frozen. No field may ever be added, removed or moved.

use serde::Deserialize;

use crate::storage::format1::Schema;

#[derive(Deserialize)]
pub struct ColumnSummary {
    pub n_batches: usize,
    pub stats: Option<ColumnStats>,
}

/// postcard writes nested structs as their fields in a row, so they are flat here.
#[derive(Deserialize)]
pub struct ColumnStats {
    pub schema: Schema,
    pub n_targets: usize,
    pub n_rows: usize,
    pub weight: f64,
    pub origin: Vec<f64>,
    pub offset: Vec<f64>,
    pub squares: Vec<f64>,
    pub underflowed_columns: Vec<usize>,
}

#[cfg(feature = "linalg")]
#[derive(Deserialize)]
pub struct TableSummary {
    pub columns: ColumnSummary,
    pub r_factor: Vec<f64>,
    pub merge_depth: u64,
}
