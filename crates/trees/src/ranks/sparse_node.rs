//! A node's stored values in the sparse columns.
//!
//! They can be found in two ways. A large node reads the columns that it tries, and looks each row up.
//! A small one reads its own rows once, and sorts their values by feature. That also shows which
//! features it has at all.

use super::Ranks;
use crate::sample::Sample;

/// Sorting a value by feature costs as much as looking up this many rows of a column.
const ROW_SCAN_COST: usize = 4;

/// One thread's view of its current node. An entry is a place among the node's samples, and a rank.
#[derive(Default)]
pub struct SparseNode {
    /// The place of each row of the node. What is left of earlier nodes is told by the sample there.
    places: Vec<u32>,
    is_by_row: bool,
    /// If the rows were read: the features that the node has, and where their entries start and end.
    features: Vec<u32>,
    spans: Vec<[u32; 2]>,
    entries: Vec<[u32; 2]>,
}

impl SparseNode {
    /// Turns to the node of `samples`, which will try about `n_tried` features.
    pub fn enter(&mut self, ranks: &Ranks, samples: &[Sample], n_tried: usize) {
        let Some(rows) = &ranks.sparse_rows else { return };
        let n_values: usize = samples.iter().map(|sample| rows.of(sample).len()).sum();
        let by_column = n_tried.saturating_mul(1 + rows.entries.len() / rows.n_columns);
        self.is_by_row = ROW_SCAN_COST * n_values < by_column && u32::try_from(n_values).is_ok();
        if !self.is_by_row {
            self.places.resize(rows.starts.len(), 0);
            samples
                .iter()
                .zip(0..)
                .for_each(|(sample, place)| self.places[sample.row as usize] = place);
            return;
        }
        let Self { features, spans, entries, .. } = self;
        spans.resize(ranks.columns.len(), [0; 2]);
        features.drain(..).for_each(|feature| spans[feature as usize] = [0; 2]);
        for &[feature, _] in samples.iter().flat_map(|sample| rows.of(sample)) {
            let count = &mut spans[feature as usize][1];
            features.extend((*count == 0).then_some(feature));
            *count += 1;
        }
        features.sort_unstable();
        let mut start = 0;
        for &feature in &*features {
            start += std::mem::replace(&mut spans[feature as usize], [start; 2])[1];
        }
        entries.resize(n_values, [0; 2]);
        for (sample, place) in samples.iter().zip(0..) {
            for &[feature, rank] in rows.of(sample) {
                let end = &mut spans[feature as usize][1];
                entries[*end as usize] = [place, rank];
                *end += 1;
            }
        }
        features.extend(rows.n_columns as u32..ranks.columns.len() as u32);
    }

    /// The rising features that are not all zeros in the node, if that is known.
    pub fn features(&self) -> Option<&[u32]> {
        self.is_by_row.then_some(&self.features)
    }

    /// The entries of the node of `samples` in a `feature` whose stored rows are `column`.
    pub fn entries<'a>(
        &'a self,
        feature: usize,
        column: &[[u32; 2]],
        samples: &[Sample],
        buffer: &'a mut Vec<[u32; 2]>,
    ) -> &'a [[u32; 2]] {
        if self.is_by_row {
            let [start, end] = self.spans[feature];
            return &self.entries[start as usize..end as usize];
        }
        buffer.clear();
        for &[row, rank] in column {
            let place = self.places[row as usize];
            if samples.get(place as usize).is_some_and(|sample| sample.row == row) {
                buffer.push([place, rank]);
            }
        }
        buffer
    }
}
