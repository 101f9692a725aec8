//! The Gram matrix AᵀA, summed as the rows of A go by: BLAS's symmetric rank-k update, SYRK.
//!
//! A general product copies A twice and works in blocks that overhang the triangle. Here a run of
//! rows is copied once, into *panels* one vector wide. A few panels stay in the first cache while
//! the others pass, and each block of the sum stays in registers for the whole run.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut, pod_align_to_mut};
use pulp::{Arch, Simd, WithSimd};

use crate::matrix::Float;
use crate::{Result, memory};

/// The most bytes in a panel.
const PANEL_BYTES: usize = 8 << 10;

/// A whole number of vectors and of blocks' columns, on any processor.
const WIDTH_MULTIPLE: usize = 48;

/// The values in the widest vector, which is more than aligning can skip.
const MAX_LANES: usize = 16;

/// A float type with vectors.
pub trait Vectorized: Float {
    /// As many values as a register holds.
    type Vector<S: Simd>: Pod;

    /// `value` in every lane.
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;

    /// ab + c in each lane.
    fn multiply_add<S: Simd>(simd: S, abc: [Self::Vector<S>; 3]) -> Self::Vector<S>;
}

macro_rules! vectorized {
    ($float:ty, $vector:ident, $splat:ident, $multiply_add:ident) => {
        impl Vectorized for $float {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn multiply_add<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$multiply_add(a, b, c)
            }
        }
    };
}

vectorized!(f32, f32s, splat_f32s, mul_add_e_f32s);
vectorized!(f64, f64s, splat_f64s, mul_add_e_f64s);

/// AᵀA of the rows so far, in the precision `T`.
pub struct Gram<T> {
    width: usize,
    /// For each panel, its products with each column, from the first aligned address on.
    sums: Vec<T>,
    /// Where that address is, and the values in a vector.
    start: usize,
    lanes: usize,
    panels: Vec<T>,
}

impl<T: Vectorized> Gram<T> {
    /// The sum of no rows of `width` values.
    pub fn new(width: usize) -> Result<Self> {
        let len =
            width.next_multiple_of(WIDTH_MULTIPLE).saturating_pow(2).saturating_add(MAX_LANES);
        let sums: Vec<T> = memory::zeros(len)?;
        let start = sums.as_ptr().addr().wrapping_neg() / size_of::<T>() % MAX_LANES;
        Ok(Self { width, sums, start, lanes: 1, panels: Vec::new() })
    }

    /// Takes in `rows`, one after another.
    pub fn add(&mut self, rows: &[T]) {
        Arch::new().dispatch(Add(self, rows));
    }

    /// The sum of both sets of rows.
    #[must_use]
    pub fn merge(mut self, other: &Self) -> Self {
        self.lanes = self.lanes.max(other.lanes);
        let (lanes, len) = (self.lanes, self.n_columns() * self.lanes);
        let panels =
            self.sums[self.start..].chunks_mut(len).zip(other.sums[other.start..].chunks(len));
        for (top, (sums, others)) in (0..self.width).step_by(lanes).zip(panels) {
            let others = &others[..(top + lanes) * lanes];
            sums.iter_mut().zip(others).for_each(|(sum, &other)| *sum += other);
        }
        self
    }

    /// The entry in row `i` and column `j`.
    pub fn get(&self, i: usize, j: usize) -> f64 {
        let (i, j, lanes) = (i.max(j), i.min(j), self.lanes);
        self.sums[self.start + (i / lanes * self.n_columns() + j) * lanes + i % lanes].into()
    }

    /// The lower triangle, with zeros above it.
    #[cfg(feature = "linalg")]
    pub fn lower(&self) -> Result<faer::Mat<f64>> {
        let (lanes, mut lower) = (self.lanes, crate::linalg::zeros(self.width, self.width)?);
        let panels = self.sums[self.start..].chunks(self.n_columns() * lanes);
        for (top, sums) in (0..self.width).step_by(lanes).zip(panels) {
            let end = self.width.min(top + lanes);
            for (j, sums) in (0..end).zip(sums.chunks_exact(lanes)) {
                let out = &mut lower.col_as_slice_mut(j)[j.max(top)..end];
                let sums = &sums[j.max(top) - top..];
                out.iter_mut().zip(sums).for_each(|(out, &sum)| *out = sum.into());
            }
        }
        Ok(lower)
    }

    /// The width, made up to whole blocks. Sums beyond the true width are never read.
    fn n_columns(&self) -> usize {
        self.width.next_multiple_of(WIDTH_MULTIPLE)
    }

    #[inline(always)]
    fn add_in_blocks<S: Simd, const HEIGHT: usize, const COLUMNS: usize>(
        &mut self,
        simd: S,
        rows: &[T],
    ) {
        let (width, n_columns, lanes) = (self.width, self.n_columns(), lanes::<T, S>());
        let (n_rows, n_panels) = (rows.len() / width, width.div_ceil(lanes));
        let n_runs = n_rows.div_ceil(PANEL_BYTES / size_of::<T::Vector<S>>());
        let run_len = n_rows.div_ceil(n_runs.max(1)).max(1);
        // Panels a multiple of 4 KiB apart would fight over a cache set.
        let stride = run_len.next_multiple_of(4) + 2;
        self.panels.resize((width + COLUMNS + lanes) * stride + MAX_LANES, T::default());
        let panels = pod_align_to_mut::<T, T::Vector<S>>(&mut self.panels).1;
        let sums = pod_align_to_mut::<T, T::Vector<S>>(&mut self.sums[self.start..]).1;
        self.lanes = lanes;

        for run in rows.chunks(run_len * width) {
            pack::<T, S>(run, width, stride, panels);
            let run = Run::<T, S> { simd, panels, stride, len: run.len() / width, n_columns };
            for end in (1..=n_panels).rev().step_by(HEIGHT) {
                for column in (0..width.min(end * lanes)).step_by(COLUMNS) {
                    let top = end.saturating_sub(HEIGHT).max(column / lanes);
                    match end - top {
                        1 => run.block::<1, COLUMNS>(top, column, sums),
                        2 => run.block::<2, COLUMNS>(top, column, sums),
                        _ => run.block::<HEIGHT, COLUMNS>(top, column, sums),
                    }
                }
            }
        }
    }
}

struct Add<'a, T>(&'a mut Gram<T>, &'a [T]);

impl<T: Vectorized> WithSimd for Add<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if S::REGISTER_COUNT >= 32 {
            self.0.add_in_blocks::<S, 3, 8>(simd, self.1);
        } else {
            self.0.add_in_blocks::<S, 2, 6>(simd, self.1);
        }
    }
}

#[inline(always)]
const fn lanes<T: Vectorized, S: Simd>() -> usize {
    size_of::<T::Vector<S>>() / size_of::<T>()
}

/// Copies `rows` into panels that start `stride` vectors apart. The last has spare lanes of any value.
#[inline(always)]
fn pack<T: Vectorized, S: Simd>(
    rows: &[T],
    width: usize,
    stride: usize,
    panels: &mut [T::Vector<S>],
) {
    /// So many rows fill whole cache lines of a panel, and stay in the first cache themselves.
    const GROUP: usize = 4;
    let (lanes, n_rows) = (lanes::<T, S>(), rows.len() / width);
    // A row's last vector runs on into the next rows, which the last rows cannot do.
    let n_grouped = (rows.len().saturating_sub(lanes) / width) / GROUP * GROUP;
    for first in (0..n_grouped).step_by(GROUP) {
        let len = width.next_multiple_of(lanes);
        let group: [&[T]; GROUP] = std::array::from_fn(|k| &rows[(first + k) * width..][..len]);
        for panel in 0..len / lanes {
            let out = &mut panels[panel * stride + first..][..GROUP];
            for k in 0..GROUP {
                let values = cast_slice(&group[k][panel * lanes..][..lanes]);
                out[k] = bytemuck::pod_read_unaligned(values);
            }
        }
    }
    for row in n_grouped..n_rows {
        for (panel, values) in rows[row * width..][..width].chunks(lanes).enumerate() {
            let out: &mut [T] = cast_slice_mut(&mut panels[panel * stride + row..][..1]);
            if values.len() == lanes {
                out.copy_from_slice(&values[..lanes]);
            } else {
                out[..values.len()].copy_from_slice(values);
            }
        }
    }
}

/// `len` rows in panels.
struct Run<'a, T: Vectorized, S: Simd> {
    simd: S,
    panels: &'a [T::Vector<S>],
    stride: usize,
    len: usize,
    n_columns: usize,
}

impl<T: Vectorized, S: Simd> Run<'_, T, S> {
    /// Adds to `out` the products of `N` panels from `top` on with `COLUMNS` columns from `first` on.
    ///
    /// With AVX2, a block of 3 × 4 would need all sixteen registers, and the compiler spills one.
    #[inline(never)]
    fn block<const N: usize, const COLUMNS: usize>(
        &self,
        top: usize,
        first: usize,
        out: &mut [T::Vector<S>],
    ) {
        let Self { simd, panels, stride, len, n_columns } = *self;
        simd.vectorize(
            #[inline(always)]
            move || {
                let lanes = lanes::<T, S>();
                let panel = |index: usize| &panels[index * stride..][..len];
                let left: [_; N] = std::array::from_fn(|k| panel(top + k));
                let right: [_; COLUMNS] = std::array::from_fn(|c| panel((first + c) / lanes));
                let mut sums = [[T::Vector::<S>::zeroed(); COLUMNS]; N];
                for row in 0..len {
                    let vectors = left.map(|panel| panel[row]);
                    for c in 0..COLUMNS {
                        let values: &[T] = cast_slice(std::slice::from_ref(&right[c][row]));
                        let lane = (first + c) % lanes;
                        let factor = T::splat(simd, values[lane]);
                        for k in 0..N {
                            sums[k][c] = T::multiply_add(simd, [vectors[k], factor, sums[k][c]]);
                        }
                    }
                }
                let one = T::splat(simd, T::from_f64(1.0));
                for k in 0..N {
                    let out = &mut out[(top + k) * n_columns + first..][..COLUMNS];
                    for c in 0..COLUMNS {
                        out[c] = T::multiply_add(simd, [sums[k][c], one, out[c]]);
                    }
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn check<T: Vectorized>(values: &[f64], width: usize, add: impl Fn(Add<T>)) {
        let rows: Vec<T> = values.iter().map(|&value| T::from_f64(value)).collect();
        let ([mut first, mut second], cut) =
            ([width; 2].map(|width| Gram::new(width).unwrap()), rows.len() / width / 9 * width);
        add(Add(&mut first, &rows[..cut]));
        add(Add(&mut second, &rows[cut..2 * cut]));
        add(Add(&mut second, &rows[2 * cut..]));
        let gram = Gram::new(width).unwrap().merge(&first).merge(&second);
        let plain = |i: usize, j: usize| -> f64 {
            values.chunks(width).map(|row| row[i] * row[j] * f64::from(i >= j)).sum()
        };
        assert!((0..width).all(|i| (0..=i).all(|j| gram.get(j, i) == plain(i, j))));
        #[cfg(feature = "linalg")]
        assert!(gram.lower().unwrap() == faer::Mat::<f64>::from_fn(width, width, plain));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]

        #[test]
        fn blocks_of_any_shape_give_the_plain_sums(n in 0..400usize, width in 1..70usize, seed: u64) {
            let value = |at: usize| (crate::random::hash(seed, &[at as u64]) % 9) as f64;
            let values: Vec<f64> = (0..n * width).map(value).collect();
            check::<f32>(&values, width, |work| Arch::new().dispatch(work));
            check::<f64>(&values, width, |work| Arch::new().dispatch(work));
            check::<f64>(&values, width, |work| work.with_simd(pulp::Scalar));
            // The shapes of AVX-512 and of NEON, on any processor.
            check::<f32>(&values, width, |Add(gram, rows)| {
                gram.add_in_blocks::<_, 3, 8>(pulp::Scalar512b, rows);
            });
            check::<f64>(&values, width, |Add(gram, rows)| {
                gram.add_in_blocks::<_, 3, 8>(pulp::Scalar128b, rows);
            });
        }
    }
}
