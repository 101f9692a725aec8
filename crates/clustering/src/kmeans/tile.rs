//! Turning rows into the `f32` tiles that [`expanded`](crate::expanded) multiplies.
//!
//! Tiles are made as they are needed, from any 32 rows, so a fit keeps no second copy of its data
//! and pays nothing for the rows that it skips.

use tuidao_core::matrix::Float;
use tuidao_core::simd::vectorized;

use crate::distance::{distance, scale_to_one};
use crate::expanded::write_norms;
use crate::lanes::{LANES, Lanes};
use crate::rows::{Rows, Values};

/// The coordinates of tiles:  (x − `origin`) · `scale`.
pub struct Frame {
    origin: Vec<f64>,
    pub scale: f64,
}

impl Frame {
    /// A frame in which `centres` are at most about 1 in size, and most are near the origin.
    pub fn around(centres: &[f64], rows: &Rows) -> Self {
        // A median, unlike a mean, is not dragged away by one far centre.
        const SAMPLE: usize = 7;
        let (width, is_f32) = (rows.width, matches!(rows.values, Values::F32(_)));
        let k = centres.len() / width;
        let median = |j: usize| {
            let mut sample: [f64; SAMPLE] =
                std::array::from_fn(|s| centres[s * k / SAMPLE * width + j]);
            sample.sort_unstable_by(f64::total_cmp);
            if is_f32 { f64::from(sample[SAMPLE / 2] as f32) } else { sample[SAMPLE / 2] }
        };
        let origin: Vec<f64> = (0..width).map(median).collect();
        let mut reach = vec![0.0; width];
        for centre in centres.chunks_exact(width) {
            for ((reach, c), origin) in reach.iter_mut().zip(centre).zip(&origin) {
                *reach = (c - origin).abs().max(*reach);
            }
        }
        let mut reach = tuidao_core::simd::max_abs(&reach);
        if reach == 0.0 {
            // The centres coincide, so a row must give the scale.
            let some = (0..SAMPLE).map(|s| rows.gather(&[s * rows.len / SAMPLE]));
            reach = some.map(|row| distance(&row, &origin)).fold(0.0, f64::max);
        }
        Self { origin, scale: scale_to_one(if is_f32 { reach.clamp(1e-36, 1e36) } else { reach }) }
    }
}

/// A tile, and the buffers in which it is made.
#[derive(Default)]
pub struct Tile {
    pub columns: Vec<Lanes<f32>>,
    narrow: Vec<f32>,
    wide: Vec<f64>,
}

impl Tile {
    /// Loads up to 32 rows, whose `indices` rise. Spare lanes repeat the last row.
    pub fn load(&mut self, rows: &Rows, indices: &[usize], frame: &Frame) {
        self.columns.resize(rows.width + 1, Lanes::default());
        match &rows.values {
            Values::F32(values) => {
                load(values, indices, frame, &mut self.narrow, &mut self.columns)
            }
            Values::F64(values) => load(values, indices, frame, &mut self.wide, &mut self.columns),
        }
    }

    /// ‖x‖² of each row.
    #[inline(always)]
    pub fn norms(&self) -> &Lanes<f32> {
        &self.columns[self.columns.len() - 1]
    }
}

fn load<T: Float>(
    values: &[T],
    indices: &[usize],
    frame: &Frame,
    buffer: &mut Vec<T>,
    tile: &mut [Lanes<f32>],
) {
    let (width, last) = (frame.origin.len(), indices.len() - 1);
    let len = LANES * width;
    buffer.resize(2 * len + LANES, T::default());
    let aligned = buffer.as_ptr().align_offset(64).min(LANES);
    let (spare, transposed) = buffer[aligned..][..2 * len].split_at_mut(len);
    let row = |lane: usize| &values[indices[lane.min(last)] * width..][..width];
    vectorized(
        #[inline(always)]
        || {
            if indices[last] - indices[0] == LANES - 1 && last == LANES - 1 {
                transpose(Some(&values[indices[0] * width..][..len]), spare, transposed);
            } else if width < 8 {
                for (j, column) in transposed.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    for (value, &i) in column.iter_mut().zip(indices) {
                        *value = values[i * width + j];
                    }
                    let filler = column[last];
                    column[last..].fill(filler);
                }
            } else {
                for (lane, copy) in spare.chunks_exact_mut(width).enumerate() {
                    copy.copy_from_slice(row(lane));
                }
                transpose(None, spare, transposed);
            }
            let (columns, scale) = (transposed.as_chunks::<LANES>().0, T::from_f64(frame.scale));
            for ((out, column), &origin) in tile.iter_mut().zip(columns).zip(&frame.origin) {
                let (column, origin) = (*column, T::from_f64(origin));
                for lane in 0..LANES {
                    out[lane] = ((column[lane] - origin) * scale).into() as f32;
                }
            }
            write_norms(tile);
        },
    );
}

/// Transposes 32 rows, which are in `spare` unless given, into `out`.
///
/// Interleaving the m parts of an array of length N sends position i to mi mod (N − 1). Transposing
/// sends it to 32i mod (N − 1), for any width, so it is three such riffles: 4 × 4 × 2.
#[inline(always)]
fn transpose<T: Copy>(rows: Option<&[T]>, spare: &mut [T], out: &mut [T]) {
    riffle::<T, 4>(rows.unwrap_or(spare), out);
    riffle::<T, 4>(out, spare);
    riffle::<T, 2>(spare, out);
}

#[inline(always)]
fn riffle<T: Copy, const PARTS: usize>(values: &[T], out: &mut [T]) {
    let out = out.as_chunks_mut::<PARTS>().0;
    let len = out.len();
    let parts: [&[T]; PARTS] = std::array::from_fn(|part| &values[part * len..][..len]);
    for i in 0..len {
        for part in 0..PARTS {
            out[i][part] = parts[part][i];
        }
    }
}
