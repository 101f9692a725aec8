//! The four metrics, each as a *reduced distance*: a sum over coordinates that rises with the
//! distance and needs no root. Two points are neighbours if it is at most a reduced radius.
//!
//! Euclidean distance is Σ(aⱼ − bⱼ)² ≤ ε², and Manhattan Σ|aⱼ − bⱼ| ≤ ε. The other two are Euclidean
//! between points on the unit sphere: the cosine distance is 1 − uᵀv = ‖u − v‖²/2, and an arc of
//! angle θ has the chord 2 sin(θ/2). These forms do not cancel for small angles.
//!
//! Every sum here adds its terms in the order of the columns, and rounding never reverses an
//! inequality. So a bound from a box holds for the computed distance of each point in it, exactly.

use std::f64::consts::{FRAC_PI_2, PI};

use serde::{Deserialize, Serialize};

use crate::distance::scale_to_one;
use crate::lanes::{LANES, Lanes};
use crate::{Error, Result, format1};

/// A reduced distance above 4, the largest between two points of the unit sphere.
pub const WHOLE_SPHERE: f64 = 5.0;

/// How the distance between two rows is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// √Σ(aⱼ − bⱼ)².
    #[default]
    #[serde(alias = "l2")]
    Euclidean,
    /// Σ|aⱼ − bⱼ|.
    #[serde(alias = "l1", alias = "cityblock")]
    Manhattan,
    /// 1 − aᵀb/(‖a‖‖b‖). A row of zeros is at distance 1 from every other row.
    Cosine,
    /// The angle between two places on a sphere, each a latitude and a longitude in radians.
    Haversine,
}

impl From<format1::Metric> for Metric {
    fn from(old: format1::Metric) -> Self {
        match old {
            format1::Metric::Euclidean => Self::Euclidean,
            format1::Metric::Manhattan => Self::Manhattan,
            format1::Metric::Cosine => Self::Cosine,
            format1::Metric::Haversine => Self::Haversine,
        }
    }
}

impl Metric {
    /// Whether rows are mapped to the unit sphere.
    pub(super) fn is_angular(self) -> bool {
        matches!(self, Self::Cosine | Self::Haversine)
    }

    /// The coordinates of a point, for rows of `width` values.
    pub(super) fn dimensions(self, width: usize) -> usize {
        if self == Self::Haversine { 3 } else { width }
    }

    /// Requires that the metric is defined for rows of `width` values.
    pub(super) fn check_width(self, width: usize) -> Result<()> {
        if self != Self::Haversine || width == 2 {
            return Ok(());
        }
        Err(Error::input(format!("x has {width} columns"))
            .with_remedy("the haversine distance takes latitude and longitude"))
    }

    /// Requires that the metric is defined for the values in `row`.
    pub(super) fn check(self, row: &[f64]) -> Result<()> {
        match (self, row) {
            // A pole in `f32` is rounded to just beyond π/2.
            (Self::Haversine, [latitude, _]) if latitude.abs() > FRAC_PI_2 + 1e-6 => Err(
                Error::input(format!("x has the latitude {latitude}")).at_column(0).with_remedy(
                    "give latitude and then longitude, in radians, with the latitude within ±π/2",
                ),
            ),

            _ => Ok(()),
        }
    }

    /// Writes the point that stands for `row`. Under the cosine distance, a row of zeros has no
    /// direction, and is put at `zero_position` on the first axis.
    pub(super) fn embed(self, row: &[f64], zero_position: f64, point: &mut [f64]) {
        match self {
            Self::Euclidean | Self::Manhattan => point.copy_from_slice(row),
            Self::Cosine => {
                let scale = scale_to_one(tuidao_core::simd::max_abs(row));
                let reduced = row.iter().map(|value| (value * scale).powi(2)).sum::<f64>().sqrt();
                if reduced > 0.0 {
                    point.iter_mut().zip(row).for_each(|(u, value)| *u = value * scale / reduced);
                } else {
                    point.fill(0.0);
                    point[0] = zero_position;
                }
            }
            Self::Haversine => {
                let ((sin_lat, cos_lat), (sin_lon, cos_lon)) = (row[0].sin_cos(), row[1].sin_cos());
                point.copy_from_slice(&[cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]);
            }
        }
    }

    /// The reduced distance, scaled so that `typical` neither overflows nor underflows.
    pub(super) fn reduced(self, typical: f64) -> ReducedDistance {
        match self {
            Self::Manhattan => ReducedDistance::Absolute,
            Self::Euclidean if !(1e-100..1e100).contains(&typical) => {
                ReducedDistance::Scaled(scale_to_one(typical))
            }
            _ => ReducedDistance::Squares,
        }
    }

    /// The largest reduced distance that is within `eps`.
    pub(super) fn radius(self, reduced: ReducedDistance, eps: f64) -> f64 {
        // Points on the sphere are rounded. This much more lets an angle of exactly ε count.
        let widened = |chord: f64| (chord + 4.0 * f64::EPSILON).powi(2);
        match self {
            Self::Euclidean | Self::Manhattan => reduced.term(eps),
            Self::Cosine if eps < 2.0 => widened((2.0 * eps).sqrt()),
            Self::Haversine if eps < PI => widened(2.0 * (eps / 2.0).sin()),
            Self::Cosine | Self::Haversine => WHOLE_SPHERE,
        }
    }

    /// The distance whose reduced distance is `sum`.
    pub(super) fn distance(self, reduced: ReducedDistance, sum: f64) -> f64 {
        match (self, reduced) {
            (Self::Cosine, _) => sum / 2.0,
            (Self::Haversine, _) => 2.0 * (sum.sqrt() / 2.0).min(1.0).asin(),
            (_, ReducedDistance::Absolute) => sum,
            (_, ReducedDistance::Squares) => sum.sqrt(),
            (_, ReducedDistance::Scaled(scale)) => sum.sqrt() / scale,
        }
    }
}

/// A sum of one term for each coordinate: its squared difference, scaled or not, or the absolute one.
#[derive(Clone, Copy, Debug)]
pub enum ReducedDistance {
    Squares,
    Scaled(f64),
    Absolute,
}

/// A box: the least and the greatest value of each coordinate.
pub type BoundingBox = [[f64; 2]];

/// The larger of two numbers that are not NaN, in one instruction.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl ReducedDistance {
    #[inline(always)]
    fn term(self, gap: f64) -> f64 {
        match self {
            Self::Squares => gap * gap,
            Self::Scaled(scale) => (gap * scale) * (gap * scale),
            Self::Absolute => gap.abs(),
        }
    }

    /// No two points of the boxes have a smaller sum.
    #[inline(always)]
    pub fn min_between_boxes(self, a: &BoundingBox, b: &BoundingBox) -> f64 {
        let gaps = a.iter().zip(b).map(|(a, b)| larger(larger(a[0] - b[1], b[0] - a[1]), 0.0));
        gaps.fold(0.0, |sum, gap| sum + self.term(gap))
    }

    /// No two points of the boxes have a greater sum.
    #[inline(always)]
    pub fn max_between_boxes(self, a: &BoundingBox, b: &BoundingBox) -> f64 {
        a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + self.term(larger(a[1] - b[0], b[1] - a[0])))
    }

    /// No point of the box has a smaller sum to `point`.
    #[inline(always)]
    pub fn min_to_box(self, point: &[f64], b: &BoundingBox) -> f64 {
        let gaps = point.iter().zip(b).map(|(x, b)| larger(larger(x - b[1], b[0] - x), 0.0));
        gaps.fold(0.0, |sum, gap| sum + self.term(gap))
    }

    /// The sums from each point of `tile` to the point with the given coordinates.
    #[inline(always)]
    pub fn to_point(self, tile: &[Lanes<f64>], point: impl Iterator<Item = f64>) -> [f64; LANES] {
        self.over_lanes(tile, point, |x, y| x - y)
    }

    /// The sums from each point of `tile` to the nearest point of a box.
    #[inline(always)]
    pub fn tile_min_to_box(self, tile: &[Lanes<f64>], bounds: &BoundingBox) -> [f64; LANES] {
        self.over_lanes(tile, bounds.iter().copied(), |x, b| {
            larger(larger(x - b[1], b[0] - x), 0.0)
        })
    }

    /// The sums from each point of `tile` to the farthest corner of a box.
    #[inline(always)]
    pub fn tile_max_to_box(self, tile: &[Lanes<f64>], bounds: &BoundingBox) -> [f64; LANES] {
        self.over_lanes(tile, bounds.iter().copied(), |x, b| larger(x - b[0], b[1] - x))
    }

    #[inline(always)]
    fn over_lanes<C: Copy>(
        self,
        tile: &[Lanes<f64>],
        others: impl Iterator<Item = C>,
        gap: impl Fn(f64, C) -> f64,
    ) -> [f64; LANES] {
        // Each arm is compiled with its own term, so that the loop has no branch.
        match self {
            Self::Squares => sum_lanes(tile, others, |x, c| Self::Squares.term(gap(x, c))),
            Self::Scaled(s) => sum_lanes(tile, others, |x, c| Self::Scaled(s).term(gap(x, c))),
            Self::Absolute => sum_lanes(tile, others, |x, c| Self::Absolute.term(gap(x, c))),
        }
    }
}

#[inline(always)]
fn sum_lanes<C: Copy>(
    tile: &[Lanes<f64>],
    others: impl Iterator<Item = C>,
    term: impl Fn(f64, C) -> f64,
) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for (column, other) in tile.iter().zip(others) {
        for lane in 0..LANES {
            sums[lane] += term(column[lane], other);
        }
    }
    sums
}
