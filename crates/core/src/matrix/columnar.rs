//! The storage behind a matrix whose columns each have their own type.

use std::ops::Range;
use std::sync::Arc;

use super::array::Array;
use super::lanes::Sealed;

#[derive(Clone)]
pub struct Columnar<'a> {
    arrays: Arc<[Arc<Array<'a>>]>,
    /// The row of the arrays at which the matrix starts.
    first_row: usize,
    pub is_f32: bool,
}

impl<'a> Columnar<'a> {
    pub fn new(arrays: Vec<Arc<Array<'a>>>) -> Self {
        Self {
            is_f32: arrays.iter().all(|array| array.is_f32()),
            arrays: arrays.into(),
            first_row: 0,
        }
    }

    pub fn without_first_rows(&self, count: usize) -> Self {
        Self { first_row: self.first_row + count, ..self.clone() }
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.arrays[column].get(self.first_row + row)
    }

    /// Copies a block, column after column.
    pub fn copy<U: Sealed>(&self, columns: Range<usize>, rows: Range<usize>, out: &mut [U]) {
        for (array, out) in self.arrays[columns].iter().zip(out.chunks_exact_mut(rows.len())) {
            array.copy(self.first_row + rows.start, out);
        }
    }

    /// Copies a block, row after row.
    pub fn transpose<U: Sealed>(&self, columns: Range<usize>, rows: Range<usize>, out: &mut [U]) {
        // A tile of 8 columns makes each write a whole cache line, and one of 128 rows stays in L1.
        const GROUP: usize = 8;
        const RUN: usize = 128;
        let (arrays, width) = (&self.arrays[columns.clone()], columns.len());
        let mut tile = [[U::nearest(0.0); RUN]; GROUP];
        for (out, first) in out.chunks_mut(RUN * width).zip(rows.step_by(RUN)) {
            let n_rows = out.len() / width;
            for (group, start) in arrays.chunks(GROUP).zip((0..).step_by(GROUP)) {
                for (array, run) in group.iter().zip(&mut tile) {
                    array.copy(self.first_row + first, &mut run[..n_rows]);
                }
                for (row, out) in out.chunks_exact_mut(width).enumerate() {
                    let pairs = out[start..start + group.len()].iter_mut().zip(&tile);
                    pairs.for_each(|(out, run)| *out = run[row]);
                }
            }
        }
    }
}
