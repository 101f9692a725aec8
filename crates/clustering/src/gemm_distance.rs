//! Squared distances by a matrix product (GEMM), with an error bound:
//! ‖x − c‖² = ‖x‖² + ‖c‖² − 2xᵀc,  in `f32`.
//!
//! The expanded form is a matrix product, which runs at the processor's peak. It also cancels. With
//! u = 2⁻²⁴ and p columns, rounding x and c and summing their products leaves an error of at most
//! γ(‖x‖ + ‖c‖)², where γ ≈ (p + 8)u. Let D be the true square. As ‖c‖ ≤ ‖x‖ + √D, the estimate D̃ has
//!
//! ```text
//! |D̃ − D| ≤ γ(2‖x‖ + √D)² ≤ 8γ‖x‖² + 2γD.
//! ```
//!
//! So the origin should lie among the rows, and a far centre spoils no other distance. Callers act
//! on D̃ where these bounds settle their question, and use `f64` differences where they do not.
//!
//! A tile here has one more column than its rows, which holds ‖x‖².

use std::any::TypeId;

use pulp::{Arch, Scalar128b, Simd, WithSimd};

use crate::lanes::{LANES, Lanes, first_lanes, set_lanes};

/// Bounds on a true square, given its estimate. NaN means that nothing is known.
#[derive(Clone, Copy, Debug)]
pub struct ErrorBound {
    gamma: f32,
}

impl ErrorBound {
    /// Bounds that settle nothing.
    pub const UNKNOWN: Self = Self { gamma: f32::NAN };

    /// Covers products that underflow.
    const FLOOR: f32 = 1e-30;

    /// The inequality in [`upper`](Self::upper) holds up to γ = 1/6.
    const MAX_GAMMA: f32 = 0.1;

    /// The bounds for rows of `width` values. A quarter is added for the rounding of the bounds.
    pub fn new(width: usize) -> Self {
        let gamma = 1.25 * (width + 8) as f32 * f32::EPSILON / 2.0;
        if gamma < Self::MAX_GAMMA { Self { gamma } } else { Self::UNKNOWN }
    }

    /// The same bounds, `factor` times as far from the estimate.
    pub fn widened(self, factor: f32) -> Self {
        Self { gamma: (self.gamma * factor).clamp(0.0, Self::MAX_GAMMA) }
    }

    /// D is at most this, for a row with ‖x‖² = `norm`. It uses 1/(1 − 2γ) ≤ 1 + 3γ.
    #[inline(always)]
    pub fn upper(self, estimate: f32, norm: f32) -> f32 {
        (estimate + (8.0 * self.gamma * norm + Self::FLOOR)) * (1.0 + 3.0 * self.gamma)
    }

    /// D is at least this.
    #[inline(always)]
    pub fn lower(self, estimate: f32, norm: f32) -> f32 {
        (estimate - (8.0 * self.gamma * norm + Self::FLOOR)) * (1.0 - 2.0 * self.gamma)
    }
}

/// Products of rows with a larger ‖x‖² could overflow `f32`.
const MAX_NORM: f32 = 1e30;

/// ‖x‖² of each row of a tile, summed as its columns are made.
#[derive(Default)]
pub struct Norms(Lanes<f32>);

impl Norms {
    #[inline(always)]
    pub fn add(&mut self, column: &Lanes<f32>) {
        for lane in 0..LANES {
            self.0[lane] += column[lane] * column[lane];
        }
    }

    /// The last column of the tile. It has NaN where products could overflow.
    #[inline(always)]
    pub fn finish(mut self) -> Lanes<f32> {
        for norm in self.0.iter_mut() {
            *norm = if *norm < MAX_NORM { *norm } else { f32::NAN };
        }
        self.0
    }
}

/// The tile with these columns.
pub fn tile_of(columns: impl ExactSizeIterator<Item = [f32; LANES]>) -> Vec<Lanes<f32>> {
    let (mut tile, mut norms) = (Vec::with_capacity(columns.len() + 1), Norms::default());
    tile.extend(columns.map(Lanes).inspect(|column| norms.add(column)));
    tile.push(norms.finish());
    tile
}

/// Runs `work` on the widest vectors at hand. With none, the compiler gets arrays of four.
#[inline(always)]
pub fn dispatch<W: WithSimd>(work: W) -> W::Output {
    match Arch::new() {
        Arch::Scalar => work.with_simd(Scalar128b),
        arch => arch.dispatch(work),
    }
}

/// ab + c. pulp's arrays of four would round it once, in software, some hundred times slower.
#[inline(always)]
fn multiply_add<S: Simd>(simd: S, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
    if TypeId::of::<S>() == TypeId::of::<Scalar128b>() {
        simd.add_f32s(simd.mul_f32s(a, b), c)
    } else {
        simd.mul_add_e_f32s(a, b, c)
    }
}

/// For each lane c in `wanted`, writes to `out[c]` the D̃ from all of `rows` to lane c of `points`.
pub fn estimate(rows: &[Lanes<f32>], points: &[Lanes<f32>], wanted: u32, out: &mut [Lanes<f32>]) {
    dispatch(Estimate { rows, points, wanted, out });
}

struct Estimate<'a> {
    rows: &'a [Lanes<f32>],
    points: &'a [Lanes<f32>],
    wanted: u32,
    out: &'a mut [Lanes<f32>],
}

impl WithSimd for Estimate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        if S::REGISTER_COUNT >= 32 {
            self.take_runs::<S, 8>(simd, 8);
            while self.wanted.count_ones() > 4 {
                self.take_any::<S, 8>(simd);
            }
        } else {
            self.take_runs::<S, 6>(simd, 10);
            self.take_runs::<S, 4>(simd, 4);
        }
        while self.wanted != 0 {
            self.take_any::<S, 4>(simd);
        }
    }
}

impl Estimate<'_> {
    /// Deals with `N` adjacent points at a time, while the next `min_run` are all wanted.
    #[inline(always)]
    fn take_runs<S: Simd, const N: usize>(&mut self, simd: S, min_run: u32) {
        while self.wanted.unbounded_shr(self.wanted.trailing_zeros()).trailing_ones() >= min_run {
            let first = (self.wanted.trailing_zeros() as usize).min(LANES - N);
            self.take::<S, N>(simd, std::array::from_fn(|n| first + n));
            self.wanted &= !first_lanes(first + N);
        }
    }

    /// Deals with the next `N` wanted points.
    #[inline(always)]
    fn take_any<S: Simd, const N: usize>(&mut self, simd: S) {
        let mut group = [self.wanted.trailing_zeros() as usize; N];
        for (slot, lane) in group.iter_mut().zip(set_lanes(self.wanted)) {
            *slot = lane;
            self.wanted &= self.wanted - 1;
        }
        self.take::<S, N>(simd, group);
    }

    /// The 2 × `N` sums stay in registers.
    #[inline(always)]
    fn take<S: Simd, const N: usize>(&mut self, simd: S, group: [usize; N]) {
        let width = self.rows.len() - 1;
        for strip in 0..LANES / (2 * S::F32_LANES) {
            let mut products = [[simd.splat_f32s(0.0); 2]; N];
            for (x, c) in self.rows[..width].iter().zip(self.points) {
                let x = &S::as_simd_f32s(&x.0).0[2 * strip..][..2];
                for n in 0..N {
                    let c = simd.splat_f32s(c[group[n] % LANES]);
                    products[n][0] = multiply_add(simd, x[0], c, products[n][0]);
                    products[n][1] = multiply_add(simd, x[1], c, products[n][1]);
                }
            }
            let row_norms = &S::as_simd_f32s(&self.rows[width].0).0[2 * strip..][..2];
            for n in 0..N {
                let point_norm = simd.splat_f32s(self.points[width][group[n] % LANES]);
                let out = &mut S::as_mut_simd_f32s(&mut self.out[group[n]].0).0[2 * strip..][..2];
                for half in 0..2 {
                    let norms = simd.add_f32s(row_norms[half], point_norm);
                    out[half] = multiply_add(simd, simd.splat_f32s(-2.0), products[n][half], norms);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::distance::squared;

    fn tile(rows: &[f64], width: usize) -> Vec<Lanes<f32>> {
        tile_of((0..width).map(|j| std::array::from_fn(|lane| rows[lane * width + j] as f32)))
    }

    proptest! {
        #![proptest_config(tuidao_contract::seeded(60))]

        #[test]
        fn the_bounds_hold_on_every_instruction_set(
            values in prop::collection::vec(-1.0..1.0f64, 2 * LANES * 40),
            width in 1..=40usize,
            offset in prop::sample::select(vec![0.0, 30.0, 1e5]),
            wanted in prop_oneof![any::<u32>(), (0..=LANES).prop_map(first_lanes)],
        ) {
            let values: Vec<f64> = values.iter().map(|value| value + offset).collect();
            let (x, c) = values.split_at(LANES * width);
            let (rows, points) = (&tile(x, width), &tile(c, width));
            let mut outs = [[Lanes::default(); LANES]; 3];
            let [widest, narrower, plain] =
                outs.each_mut().map(|out| Estimate { rows, points, wanted, out });
            dispatch(widest);
            plain.with_simd(Scalar128b);
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3).dispatch(narrower);
            #[cfg(not(target_arch = "x86_64"))]
            Arch::Scalar.dispatch(narrower);

            let rounding = ErrorBound::new(width);
            for (out, point) in outs.iter().flat_map(|out| set_lanes(wanted).map(move |c| (out, c))) {
                for lane in 0..LANES {
                    let truth = squared(&x[lane * width..][..width], &c[point * width..][..width]);
                    let (estimate, norm) = (out[point][lane], rows[width][lane]);
                    prop_assert!(f64::from(rounding.lower(estimate, norm)) <= truth);
                    prop_assert!(f64::from(rounding.upper(estimate, norm)) >= truth);
                }
            }
        }
    }
}
