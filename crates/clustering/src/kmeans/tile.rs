//! Turning rows into the `f32` tiles that [`gemm_distance`](crate::expanded) multiplies.
//!
//! Tiles are made as they are needed, from any 32 rows, so a fit keeps no second copy of its data
//! and pays nothing for the rows that it skips.

use tuidao_core::matrix::Float;
use tuidao_core::simd::prefetch;

use crate::distance::scale_to_one;
use crate::gemm_distance::Norms;
use crate::lanes::{LANES, Lanes};
use crate::points::{Points, Values};

/// The coordinates of tiles:  (x − `origin`) · `scale`.
#[derive(Default)]
pub struct TileTransform {
    width: usize,
    /// Made up with zeros to a multiple of [`SIDE`].
    origin: Vec<f64>,
    pub scale: f64,
}

impl TileTransform {
    /// Coordinates in which `centres` are at most about 1 in size, and most are near the origin.
    pub fn around(centres: &[f64], rows: &Points) -> Self {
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
        let mut origin: Vec<f64> = (0..width).map(median).collect();
        let mut reach = vec![0.0; width];
        for centre in centres.chunks_exact(width) {
            for ((reach, c), origin) in reach.iter_mut().zip(centre).zip(&origin) {
                *reach = (c - origin).abs().max(*reach);
            }
        }
        let reach = tuidao_core::simd::max_abs(&reach);
        origin.resize(width.next_multiple_of(SIDE), 0.0);
        Self {
            width,
            origin,
            scale: scale_to_one(if is_f32 { reach.clamp(1e-36, 1e36) } else { reach }),
        }
    }
}

/// The rows and columns that are transposed at once.
const SIDE: usize = 8;

type Square = [[f32; SIDE]; SIDE];

/// Some rows, column after column, and then their norms.
#[derive(Default)]
pub struct Tile {
    pub columns: Vec<Lanes<f32>>,
}

impl Tile {
    /// Loads the first 32 of `indices`, and prefetches the next 32. Spare lanes repeat the last.
    pub fn load(&mut self, rows: &Points, indices: &[usize], transform: &TileTransform) {
        match &rows.values {
            Values::F32(values) => self.load_values(values, indices, transform),
            Values::F64(values) => self.load_values(values, indices, transform),
            Values::Sparse(_) => unreachable!("sparse rows are assigned without tiles"),
        }
    }

    /// ‖x‖² of each row.
    #[inline(always)]
    pub fn norms(&self) -> &Lanes<f32> {
        &self.columns[self.columns.len() - 1]
    }

    fn load_values<T: Float>(
        &mut self,
        values: &[T],
        indices: &[usize],
        transform: &TileTransform,
    ) {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V3::try_new() {
            return simd.vectorize(
                #[inline(always)]
                || {
                    self.fill(
                        values,
                        indices,
                        transform,
                        #[inline(always)]
                        |rows, origin, scale| square_by_shuffles(simd, rows, origin, scale),
                    );
                },
            );
        }
        self.fill(values, indices, transform, square);
    }

    #[inline(always)]
    fn fill<T: Float>(
        &mut self,
        values: &[T],
        indices: &[usize],
        transform: &TileTransform,
        square: impl Fn([&[T]; SIDE], &[T; SIDE], T) -> Square,
    ) {
        let (width, scale) = (transform.width, T::from_f64(transform.scale));
        self.columns.resize(transform.origin.len() + 1, Lanes::default());
        let mut starts = [indices[indices.len() - 1] * width; LANES];
        starts.iter_mut().zip(indices).for_each(|(start, i)| *start = i * width);
        let (upcoming, all) = (indices.chunks(LANES).nth(1).unwrap_or_default(), values);
        // Whole squares are read, past a row's end; the last rows are copied to where that is possible.
        let end = starts.iter().fold(0, |last, &start| start.max(last)) + transform.origin.len();
        let copy = (end > all.len()).then(|| padded(all, width, &mut starts));
        let values = copy.as_deref().unwrap_or(all);
        let strips = self.columns.as_chunks_mut::<SIDE>().0.iter_mut();
        for (number, (strip, origin)) in
            strips.zip(transform.origin.as_chunks::<SIDE>().0).enumerate()
        {
            let (first, origin) = (number * SIDE, origin.map(T::from_f64));
            if (first * size_of::<T>()).is_multiple_of(64) {
                upcoming.iter().for_each(|i| prefetch(all, i * width + first));
            }
            for (part, starts) in starts.as_chunks::<SIDE>().0.iter().enumerate() {
                let mut rows = [values; SIDE];
                for row in 0..SIDE {
                    rows[row] = &values[starts[row] + first..starts[row] + first + SIDE];
                }
                let square = square(rows, &origin, scale);
                for j in 0..SIDE {
                    strip[j].as_chunks_mut::<SIDE>().0[part] = square[j];
                }
            }
        }
        upcoming.iter().for_each(|i| prefetch(all, (i + 1) * width - 1));
        let mut norms = Norms::default();
        for column in &self.columns[..width] {
            norms.add(column);
        }
        self.columns.truncate(width + 1);
        self.columns[width] = norms.finish();
    }
}

/// The rows at `starts`, with room behind them. Moves `starts` to the copy.
#[cold]
fn padded<T: Float>(values: &[T], width: usize, starts: &mut [usize; LANES]) -> Vec<T> {
    let mut copy = Vec::with_capacity(LANES * width + SIDE);
    for start in starts {
        copy.extend_from_slice(&values[std::mem::replace(start, copy.len())..][..width]);
    }
    copy.extend([T::default(); SIDE]);
    copy
}

/// (x − `origin`) · `scale` for the first values of `rows`, column after column.
#[inline(always)]
fn square<T: Float>(rows: [&[T]; SIDE], origin: &[T; SIDE], scale: T) -> Square {
    std::array::from_fn(|j| rows.map(|row| ((row[j] - origin[j]) * scale).into() as f32))
}

/// The same with AVX. It interleaves single values, then pairs, then halves.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn square_by_shuffles<T: Float>(
    simd: pulp::x86::V3,
    values: [&[T]; SIDE],
    origin: &[T; SIDE],
    scale: T,
) -> Square {
    #[inline(always)]
    fn load<T: Float, V: bytemuck::Pod>(values: &[T], at: usize) -> V {
        bytemuck::pod_read_unaligned(&bytemuck::cast_slice(values)[32 * at..][..32])
    }
    let (avx, scale) = (simd.avx, &[scale; SIDE]);
    let mut rows = [avx._mm256_setzero_ps(); SIDE];
    for (row, x) in rows.iter_mut().zip(values) {
        if size_of::<T>() == 4 {
            *row =
                avx._mm256_mul_ps(avx._mm256_sub_ps(load(x, 0), load(origin, 0)), load(scale, 0));
        } else {
            let mut halves = [simd.sse._mm_setzero_ps(); 2];
            for (at, half) in halves.iter_mut().enumerate() {
                let moved = avx._mm256_sub_pd(load(x, at), load(origin, at));
                *half = avx._mm256_cvtpd_ps(avx._mm256_mul_pd(moved, load(scale, 0)));
            }
            *row = avx._mm256_set_m128(halves[1], halves[0]);
        }
    }
    let (mut pairs, mut fours, mut out) = (rows, rows, rows);
    for i in [0, 2, 4, 6] {
        pairs[i] = avx._mm256_unpacklo_ps(rows[i], rows[i + 1]);
        pairs[i + 1] = avx._mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    for (to, i) in [(0, 0), (2, 1), (4, 4), (6, 5)] {
        fours[to] = avx._mm256_shuffle_ps::<0x44>(pairs[i], pairs[i + 2]);
        fours[to + 1] = avx._mm256_shuffle_ps::<0xEE>(pairs[i], pairs[i + 2]);
    }
    for i in 0..4 {
        out[i] = avx._mm256_permute2f128_ps::<0x20>(fours[i], fours[i + 4]);
        out[i + 4] = avx._mm256_permute2f128_ps::<0x31>(fours[i], fours[i + 4]);
    }
    bytemuck::cast(out)
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    fn check<T: Float>() {
        let values: Vec<T> = (0..72).map(|at| T::from_f64(f64::from(at) / 3.0)).collect();
        let rows = std::array::from_fn(|i| &values[SIDE * i..]);
        let (origin, scale) = (values.last_chunk().unwrap(), T::from_f64(0.75));
        let plain = square(rows, origin, scale);
        assert!((plain[2][5] - (42.0 - 66.0) / 4.0).abs() < 1e-5);
        if let Some(simd) = pulp::x86::V3::try_new() {
            assert_eq!(square_by_shuffles(simd, rows, origin, scale), plain);
        }
    }

    #[test]
    fn shuffles_give_the_plain_square() {
        check::<f32>();
        check::<f64>();
    }
}
