//! Turning rows into the `f32` tiles that [`expanded`](crate::expanded) multiplies.
//!
//! Tiles are made as they are needed, from any 32 rows, so a fit keeps no second copy of its data
//! and pays nothing for the rows that it skips.

use tuidao_core::matrix::Float;
use tuidao_core::simd::{prefetch, vectorized};

use crate::distance::scale_to_one;
use crate::expanded::Norms;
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
        let reach = tuidao_core::simd::max_abs(&reach);
        Self { origin, scale: scale_to_one(if is_f32 { reach.clamp(1e-36, 1e36) } else { reach }) }
    }
}

/// The columns that are transposed at once. Such a strip of 32 rows stays in the first cache.
const STRIP: usize = 16;

/// A tile, and the buffers in which it is made.
#[derive(Default)]
pub struct Tile {
    pub columns: Vec<Lanes<f32>>,
    narrow: Strips<f32>,
    wide: Strips<f64>,
}

#[derive(Default)]
#[repr(align(64))]
struct Strips<T>([[[T; LANES]; STRIP]; 2]);

impl Tile {
    /// Loads the first 32 of `indices`, and asks memory for the next. Spare lanes repeat the last.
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
    Strips([spare, strip]): &mut Strips<T>,
    tile: &mut [Lanes<f32>],
) {
    let (width, scale) = (frame.origin.len(), T::from_f64(frame.scale));
    vectorized(
        #[inline(always)]
        || {
            let mut starts = [indices[indices.len() - 1] * width; LANES];
            starts.iter_mut().zip(indices).for_each(|(start, i)| *start = i * width);
            let (mut norms, coming) =
                (Norms::default(), indices.chunks(LANES).nth(1).unwrap_or_default());
            for (first, origin) in (0..).step_by(STRIP).zip(frame.origin.chunks(STRIP)) {
                let (spare, out) = (spare.as_flattened_mut(), strip.as_flattened_mut());
                match origin.len() {
                    ..=2 => transpose::<T, 2>(&values[first..], &starts, spare, out),
                    3..=4 => transpose::<T, 4>(&values[first..], &starts, spare, out),
                    _ => transpose::<T, STRIP>(&values[first..], &starts, spare, out),
                }
                for line in (first..first + origin.len()).step_by(64 / size_of::<T>()) {
                    coming.iter().for_each(|i| prefetch(values, i * width + line));
                }
                for ((out, column), &origin) in tile[first..].iter_mut().zip(&*strip).zip(origin) {
                    let (mut moved, origin) = (Lanes::default(), T::from_f64(origin));
                    for lane in 0..LANES {
                        moved[lane] = ((column[lane] - origin) * scale).into() as f32;
                    }
                    norms.add(&moved);
                    *out = moved;
                }
            }
            coming.iter().for_each(|i| prefetch(values, (i + 1) * width - 1));
            tile[width] = norms.finish();
        },
    );
}

/// Writes to `out`, column after column, the `WIDTH` values that follow each of `starts`.
///
/// Interleaving the m parts of an array of length N sends position i to mi mod (N − 1). Transposing
/// 32 rows sends it to 32i mod (N − 1), so it is three such riffles, 4 × 4 × 2, which compile to
/// vector shuffles on any processor.
#[inline(always)]
fn transpose<T: Copy, const WIDTH: usize>(
    values: &[T],
    starts: &[usize; LANES],
    spare: &mut [T],
    out: &mut [T],
) {
    let (spare, out) = (&mut spare[..LANES * WIDTH], &mut out[..LANES * WIDTH]);
    // A fixed length makes each copy one move. Values beyond the row's end are never used.
    for (copy, &start) in spare.as_chunks_mut::<WIDTH>().0.iter_mut().zip(starts) {
        match values[start..].first_chunk() {
            Some(row) => *copy = *row,
            None => copy_last(&values[start..], copy),
        }
    }
    riffle::<T, 4>(spare, out);
    riffle::<T, 4>(out, spare);
    riffle::<T, 2>(spare, out);
}

#[cold]
#[inline(never)]
fn copy_last<T: Copy>(values: &[T], out: &mut [T]) {
    out[..values.len()].copy_from_slice(values);
}

#[inline(always)]
fn riffle<T: Copy, const PARTS: usize>(values: &[T], out: &mut [T]) {
    let len = values.len() / PARTS;
    for (i, out) in out.as_chunks_mut::<PARTS>().0.iter_mut().enumerate() {
        for (part, out) in out.iter_mut().enumerate() {
            *out = values[part * len + i];
        }
    }
}
