//! What Lloyd's algorithm needs of its rows, whether they are `in_memory` or `remote`.

use serde::{Deserialize, Serialize};
use tuidao_core::Result;

use super::sums::{ClusterSums, Move};

/// Rows with a label each. Whatever changes the labels keeps `sums`, about `centres`, up to date.
pub trait KMeansBackend {
    /// What identifies a row.
    type Row: Copy + Ord;

    /// Assigns each row to its nearest centre, after the centres have moved by the lengths `steps`.
    /// Returns true if no row of positive weight has changed its label.
    fn reassign(&mut self, centres: &[f64], steps: &[f64], sums: &mut ClusterSums) -> Result<bool>;

    /// Puts rows into clusters that need not be their nearest.
    fn relocate(
        &mut self,
        centres: &[f64],
        moves: &[Move<Self::Row>],
        sums: &mut ClusterSums,
    ) -> Result<()>;

    /// Sums the rows again, for at least the clusters that are `imprecise`.
    fn recompute_sums(
        &mut self,
        centres: &[f64],
        imprecise: &[bool],
        sums: &mut ClusterSums,
    ) -> Result<()>;

    /// The k rows that are farthest from their centres, in that order. Rows on a centre are left out.
    fn farthest(&self, centres: &[f64]) -> Result<Vec<DistantRow<Self::Row>>>;
}

/// A row, its cluster, and its squared distance from that centre.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DistantRow<Row> {
    pub row: Row,
    pub from: u32,
    pub squared_distance: f64,
}

/// Leaves the `count` farthest, in order. Of equally far rows, the first counts as farther.
pub fn keep_farthest<Row: Ord>(distant: &mut Vec<DistantRow<Row>>, count: usize) {
    let farther = |a: &DistantRow<Row>, b: &DistantRow<Row>| {
        b.squared_distance.total_cmp(&a.squared_distance).then(a.row.cmp(&b.row))
    };
    if distant.len() > count {
        distant.select_nth_unstable_by(count, farther);
        distant.truncate(count);
    }
    distant.sort_unstable_by(farther);
}
