//! The assignment step: each row's nearest centre, at the speed of `f32` with the answers of `f64`.
//!
//! If the upper bound of the smallest estimate lies below the lower bound of the second smallest,
//! the nearest centre is proved. Otherwise the remaining candidates, mostly two, are measured by
//! differences in `f64`. Sparse rows go to [`sparse_distance`](crate::sparse_distance) instead.

use pulp::{Simd, WithSimd};
use tuidao_core::Result;
use tuidao_core::simd::vectorized;

use super::tile::{Tile, TileTransform};
use crate::distance::{self, Nearest};
use crate::gemm_distance::{self, ErrorBound};
use crate::lanes::{LANES, Lanes, first_lanes};
use crate::points::{Points, Values};
use crate::sparse_distance::CentreIndex;

/// The rows that one task takes: enough to pay for its buffers, few enough to poll often.
pub fn block_len(centres: &[f64], width: usize, stored_per_row: usize) -> usize {
    ((1 << 26) / (centres.len() / width * stored_per_row))
        .clamp(LANES, 2048)
        .next_multiple_of(LANES)
}

/// Centres as `f32` tiles, for finding the nearest to each of `rows`.
pub struct Assigner<'a> {
    rows: &'a Points<'a>,
    centres: &'a [f64],
    k: usize,
    transform: TileTransform,
    tiles: Vec<Vec<Lanes<f32>>>,
    rounding: ErrorBound,
    /// What takes the place of the tiles for sparse rows.
    index: Option<CentreIndex>,
}

/// What one thread needs to use an [`Assigner`].
#[derive(Default)]
struct Workspace {
    tile: Tile,
    /// D̃ from the rows of the tile to each centre.
    estimates: Vec<Lanes<f32>>,
    row: Vec<f64>,
}

impl<'a> Assigner<'a> {
    pub fn new(rows: &'a Points<'a>, centres: &'a [f64]) -> Result<Self> {
        let k = centres.len() / rows.width;
        if rows.sparse().is_some() {
            let index = Some(CentreIndex::with_products(centres, rows.width)?);
            let (transform, tiles, rounding) =
                (TileTransform::default(), Vec::new(), ErrorBound::UNKNOWN);
            return Ok(Self { rows, centres, k, transform, tiles, rounding, index });
        }
        let transform = TileTransform::around(centres, rows);
        let as_rows = Points::of(Values::F64(centres.into()), rows.width, None);
        let (all, mut tile) = (Vec::from_iter(0..k), Tile::default());
        let mut rounding = ErrorBound::new(rows.width);
        let load = |indices| {
            tile.load(&as_rows, indices, &transform);
            if tile.norms().iter().any(|norm| norm.is_nan()) {
                rounding = ErrorBound::UNKNOWN;
            }
            std::mem::take(&mut tile.columns)
        };
        let tiles = all.chunks(LANES).map(load).collect();
        Ok(Self { rows, centres, k, transform, tiles, rounding, index: None })
    }

    /// The rows that one task takes.
    pub fn block_len(&self) -> usize {
        block_len(self.centres, self.rows.width, self.rows.stored_per_row())
    }

    /// The index of the centres, if the rows are sparse.
    pub fn index(&self) -> Option<&CentreIndex> {
        self.index.as_ref()
    }

    /// Falls back to `f64` unless the margin between the two nearest centres is well above the
    /// rounding error, so that margins are accurate enough to sum.
    pub fn with_accurate_margins(self) -> Self {
        Self { rounding: self.rounding.widened(8.0), ..self }
    }

    fn estimate(&self, indices: &[usize], space: &mut Workspace) {
        space.tile.load(self.rows, indices, &self.transform);
        space.estimates.resize(self.k, Lanes::default());
        for (centres, out) in self.tiles.iter().zip(space.estimates.chunks_mut(LANES)) {
            gemm_distance::estimate(&space.tile.columns, centres, first_lanes(out.len()), out);
        }
    }

    /// Calls `found` with the nearest centre of each row in `indices`.
    pub fn nearest(&self, indices: &[usize], mut found: impl FnMut(usize, Nearest)) {
        if let Some((index, rows)) = self.index().zip(self.rows.sparse()) {
            let scratch = &mut vec![0.0; self.k];
            return indices
                .iter()
                .for_each(|&i| found(i, index.nearest(rows.lane(i), self.centres, scratch)));
        }
        self.nearest_with_bounds(
            indices,
            #[inline(always)]
            |i, nearest, _| found(i, nearest),
        );
    }

    /// The same for dense rows, with a lower bound on the row's distance to every centre.
    pub fn nearest_with_bounds(
        &self,
        indices: &[usize],
        mut found: impl FnMut(usize, Nearest, LowerBounds),
    ) {
        let (space, unit) = (&mut Workspace::default(), 1.0 / self.transform.scale);
        vectorized(
            #[inline(always)]
            || {
                for indices in (0..indices.len()).step_by(LANES).map(|at| &indices[at..]) {
                    self.estimate(indices, space);
                    let [centre, mut upper, mut lower] =
                        gemm_distance::dispatch(TwoSmallest(&space.estimates));
                    let norms = *space.tile.norms();
                    for lane in 0..LANES {
                        upper[lane] = self.rounding.upper(upper[lane], norms[lane]).sqrt();
                        lower[lane] = self.rounding.lower(lower[lane], norms[lane]).sqrt();
                    }
                    for (lane, &i) in (0..LANES).zip(indices) {
                        let nearest = if upper[lane] < lower[lane] {
                            Nearest {
                                centre: centre[lane].to_bits() as usize,
                                upper: f64::from(upper[lane]) * unit,
                                lower: f64::from(lower[lane]) * unit,
                            }
                        } else {
                            self.nearest_exactly(i, lane, upper[lane], space)
                        };
                        let (estimates, norm) = (&space.estimates[..], norms[lane]);
                        let rounding = self.rounding;
                        found(i, nearest, LowerBounds { estimates, lane, norm, rounding, unit });
                    }
                }
            },
        );
    }

    /// Measures row `i` against each centre that may be within `upper` of it.
    #[inline(never)]
    fn nearest_exactly(&self, i: usize, lane: usize, upper: f32, space: &mut Workspace) -> Nearest {
        let (norm, mut least_of_rest) = (space.tile.norms()[lane], f32::INFINITY);
        let is_candidate = |&centre: &usize| {
            let lower = self.rounding.lower(space.estimates[centre][lane], norm);
            let is_pruned = lower > upper * upper;
            least_of_rest = if is_pruned { least_of_rest.min(lower) } else { least_of_rest };
            !is_pruned
        };
        let nearest = vectorized(
            #[inline(always)]
            || {
                let row = self.rows.get(i, &mut space.row);
                distance::nearest(row, self.centres, (0..self.k).filter(is_candidate))
            },
        );
        let rest = f64::from(least_of_rest).sqrt() / self.transform.scale;
        Nearest { lower: nearest.lower.min(rest), ..nearest }
    }
}

/// What the estimates prove of one row's distances.
pub struct LowerBounds<'a> {
    estimates: &'a [Lanes<f32>],
    lane: usize,
    norm: f32,
    rounding: ErrorBound,
    unit: f64,
}

impl LowerBounds<'_> {
    /// The row is at least this far from `centre`.
    #[inline(always)]
    pub fn lower(&self, centre: usize) -> f64 {
        let square = self.rounding.lower(self.estimates[centre][self.lane], self.norm);
        f64::from(square.max(0.0).sqrt()) * self.unit
    }
}

/// In each lane: the index of the smallest value (as bits), that value, and the second smallest.
///
/// Floats are compared as integers, which more of a processor's units can do. That reverses the order
/// among negative values, but two of those prove nothing in either order.
struct TwoSmallest<'a>(&'a [Lanes<f32>]);

impl WithSimd for TwoSmallest<'_> {
    type Output = [Lanes<f32>; 3];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let mut out = [Lanes::default(); 3];
        for strip in 0..LANES / (2 * S::F32_LANES) {
            let (mut index, mut here) = ([simd.splat_u32s(0); 2], simd.splat_u32s(0));
            let [mut first, mut second] = [[simd.splat_i32s(f32::INFINITY.to_bits() as i32); 2]; 2];
            for values in self.0 {
                let values = &S::as_simd_i32s(bytemuck::cast_slice(&values.0)).0[2 * strip..][..2];
                for half in 0..2 {
                    let is_less = simd.less_than_i32s(values[half], first[half]);
                    index[half] = simd.select_u32s(is_less, here, index[half]);
                    second[half] =
                        simd.min_i32s(second[half], simd.max_i32s(first[half], values[half]));
                    first[half] = simd.min_i32s(first[half], values[half]);
                }
                here = simd.add_u32s(here, simd.splat_u32s(1));
            }
            let found: [&[f32]; 3] = [
                bytemuck::cast_slice(&index),
                bytemuck::cast_slice(&first),
                bytemuck::cast_slice(&second),
            ];
            for (out, values) in out.iter_mut().zip(found) {
                out[strip * values.len()..][..values.len()].copy_from_slice(values);
            }
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(tuidao_contract::seeded(300))]

        #[test]
        fn the_nearest_centre_is_that_of_the_plain_formula(
            cells in prop::collection::vec((-3..4, 0..2), 2400),
            (width, k) in (1..20usize, 1..45usize),
            unit in prop::sample::select(vec![1.0, 0.1, 1e-30, 1e-200, 1e200]),
            apart in prop::sample::select(vec![0.0, 1e3, 1e9]),
            (step, narrow) in (1..3usize, any::<bool>()),
        ) {
            let value = |&(near, far)| (f64::from(near) + f64::from(far) * apart) * unit;
            let values: Vec<f64> = cells.iter().map(value).collect();
            let (x, centres) = (&values[..70 * width], &values[70 * width..][..k * width]);
            let x = match narrow && unit <= 1.0 {
                true => Values::F32(x.iter().map(|&value| value as f32).collect()),
                false => Values::F64(x.into()),
            };
            let (rows, indices) = (Points::of(x, width, None), Vec::from_iter((0..70).step_by(step)));
            let mut found = Vec::new();
            Assigner::new(&rows, centres).unwrap().nearest(&indices, |_, nearest| found.push(nearest));
            prop_assert_eq!(found.len(), indices.len());
            for (&i, found) in indices.iter().zip(found) {
                let plain = distance::nearest(&rows.gather(&[i])?, centres, 0..k);
                prop_assert_eq!(found.centre, plain.centre);
                prop_assert!(found.upper >= plain.upper && found.lower <= plain.lower);
            }
        }

        #[test]
        fn the_two_smallest_are_found_with_no_vector_unit(
            values in prop::collection::vec(prop::array::uniform32(0.0..9.0f32), 2..20),
        ) {
            let values: Vec<_> = values.into_iter().map(Lanes).collect();
            let [index, first, second] = TwoSmallest(&values).with_simd(pulp::Scalar128b);
            for lane in 0..LANES {
                let mut sorted: Vec<f32> = values.iter().map(|values| values[lane]).collect();
                prop_assert_eq!(sorted[index[lane].to_bits() as usize], first[lane]);
                sorted.sort_by(f32::total_cmp);
                prop_assert_eq!([first[lane], second[lane]], &sorted[..2]);
            }
        }
    }
}
