//! Squared distances from sparse rows to dense centres, in time that grows with the stored values.
//!
//! ‖x − c‖² = ‖x‖² − 2xᵀc + ‖c‖² gives them for all centres in one product. It cancels where the row is
//! near a centre for their size, as with an offset. Then the distance is taken apart:
//!
//! ```text
//! ‖x − c‖² = Σ_stored (xⱼ − cⱼ)² + Σ_absent cⱼ².
//! ```
//!
//! Go down the entries of c by size to the first that the row lacks. The last sum is that of all entries
//! from there on, less the stored ones among them. None of those is larger than the result, so nothing
//! cancels.

use std::sync::OnceLock;

use tuidao_core::matrix::SparseVector;
use tuidao_core::simd::{dot, vectorized};
use tuidao_core::{Result, blocks, memory, parallel};

use crate::distance::{Nearest, SAFE_SQUARES, distance};

/// A difference below this share of its terms has lost three digits.
pub const CANCELLED: f64 = 1e-3;

/// The most by which a distance is off, relatively, on rows of up to 10⁴ stored values.
const ROUNDING: f64 = 1e-10;

/// What is known of some centres, which each call is given again.
#[derive(Clone)]
pub struct CentreIndex {
    width: usize,
    pub norms: Vec<f64>,
    /// The centres column after column, if [`all_squared`](Self::all_squared) is to be used.
    by_column: Vec<f64>,
    /// For each centre, once needed: its columns that are not 0, by falling size, each with the sum of
    /// the squares from there on.
    ranked: Vec<OnceLock<Vec<(u32, f64)>>>,
}

/// ‖x‖².
#[inline(always)]
pub fn norm(row: SparseVector) -> f64 {
    let mut sum = 0.0;
    row.for_each(|_, x| sum += x * x);
    sum
}

impl CentreIndex {
    /// An index for one centre at a time.
    pub fn new(centres: &[f64], width: usize) -> Self {
        let min_len = blocks::rows_for(1 << 16, width);
        let norms: Vec<f64> = parallel::map(centres.chunks(width), min_len, |c| dot(c, c));
        Self { width, ranked: vec![OnceLock::new(); norms.len()], norms, by_column: Vec::new() }
    }

    /// An index for all centres at once.
    pub fn with_products(centres: &[f64], width: usize) -> Result<Self> {
        let (k, mut by_column) = (centres.len() / width, memory::zeros(centres.len())?);
        let len = blocks::rows_for(1 << 12, k);
        parallel::for_each(by_column.chunks_mut(len * k).enumerate(), 16, |(block, out)| {
            for (cluster, centre) in centres.chunks_exact(width).enumerate() {
                for (out, &value) in out.chunks_exact_mut(k).zip(&centre[block * len..]) {
                    out[cluster] = value;
                }
            }
        });
        Ok(Self { by_column, ..Self::new(centres, width) })
    }

    /// ‖x − c‖² for the centre of `cluster`.
    pub fn squared(&self, row: SparseVector, centres: &[f64], cluster: usize) -> f64 {
        let (centre, whole) = (&centres[cluster * self.width..][..self.width], self.norms[cluster]);
        let (mut of_stored, mut covered) = (0.0, 0.0);
        row.for_each(|j, x| {
            of_stored += (x - centre[j]) * (x - centre[j]);
            covered += centre[j] * centre[j];
        });
        let square = of_stored + (whole - covered);
        if square >= CANCELLED * whole {
            square
        } else {
            of_stored + self.absent_squares(row, centre, cluster)
        }
    }

    #[cold]
    fn absent_squares(&self, row: SparseVector, centre: &[f64], cluster: usize) -> f64 {
        let key = |j: usize| (centre[j].abs().to_bits(), j);
        let ranked = self.ranked[cluster].get_or_init(|| {
            let mut keys: Vec<_> =
                (0..centre.len()).filter(|&j| centre[j] != 0.0).map(key).collect();
            keys.sort_unstable();
            let add = |sum: &mut f64, (_, j): (u64, usize)| {
                *sum += centre[j] * centre[j];
                Some((j as u32, *sum))
            };
            let mut ranked: Vec<_> = keys.into_iter().scan(0.0, add).collect();
            ranked.reverse();
            ranked
        });
        let Some(&(first, mut sum)) = ranked.iter().find(|(j, _)| row.find(*j as usize).is_none())
        else {
            return 0.0;
        };
        let later =
            row.indices().iter().map(|&j| j as usize).filter(|&j| key(j) < key(first as usize));
        later.for_each(|j| sum -= centre[j] * centre[j]);
        sum.max(0.0)
    }

    /// Writes ‖x − c‖² for each centre.
    #[inline(always)]
    pub fn all_squared(&self, row: SparseVector, centres: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        row.add_times(&self.by_column, out);
        let of_row = norm(row);
        for (cluster, (out, of_centre)) in out.iter_mut().zip(&self.norms).enumerate() {
            let (square, terms) = (of_row + of_centre - 2.0 * *out, of_row + of_centre);
            *out = if square >= CANCELLED * terms {
                square
            } else {
                self.squared(row, centres, cluster)
            };
        }
    }

    /// Writes ‖x − c‖ for each centre, also where its square is out of range.
    pub fn distances(&self, row: SparseVector, centres: &[f64], out: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || self.all_squared(row, centres, out),
        );
        for ((out, centre), norm) in
            out.iter_mut().zip(centres.chunks_exact(self.width)).zip(&self.norms)
        {
            // A row that lies on a centre of ordinary size has not underflowed.
            let is_safe =
                SAFE_SQUARES.contains(out) || (*out == 0.0 && SAFE_SQUARES.contains(norm));
            *out = match is_safe {
                true => out.sqrt(),
                false => row.with_dense((self.width, 0), false, |row| distance(row, centre)),
            };
        }
    }

    /// The centre that is nearest to `row`. `scratch` has a place for each.
    pub fn nearest(&self, row: SparseVector, centres: &[f64], scratch: &mut [f64]) -> Nearest {
        self.distances(row, centres, scratch);
        let mut found = Nearest { centre: 0, upper: f64::INFINITY, lower: f64::INFINITY };
        for (centre, &distance) in scratch.iter().enumerate() {
            found = match distance < found.upper {
                true => Nearest { centre, upper: distance, lower: found.upper },
                false => Nearest { lower: found.lower.min(distance), ..found },
            };
        }
        Nearest {
            upper: found.upper * (1.0 + ROUNDING),
            lower: found.lower * (1.0 - ROUNDING),
            ..found
        }
    }
}

/// ‖a − b‖², from the differences.
pub fn squared_between(a: SparseVector, b: SparseVector) -> f64 {
    let of_a: f64 = a.iter().map(|(j, x)| (x - b.find(j).unwrap_or(0.0)).powi(2)).sum();
    of_a + b.iter().filter(|&(j, _)| a.find(j).is_none()).map(|(_, x)| x * x).sum::<f64>()
}
