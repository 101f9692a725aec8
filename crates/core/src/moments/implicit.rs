//! Implicit centring: products with X − 1μᵀ for a sparse X, which stays sparse.
//!
//! (X − 1μᵀ)v = Xv − (μᵀv)1, and (X − 1μᵀ)ᵀu = Xᵀu − (1ᵀu)μ. These cancel where a mean is large beside
//! its column's spread, as on timestamps. But such a column has hardly any zeros, so it is centred
//! explicitly, in a dense copy no larger than its stored values. Targets are further such columns.

use serde::{Deserialize, Serialize};

use super::sparse::dense_columns;
use super::variance::Moments;
use crate::matrix::{Compressed, Sparse};
use crate::simd::{add_scaled, dot};
use crate::{Result, memory};

/// A mean of up to so many standard deviations costs under a digit. A column of a larger one is
/// stored in over four fifths of the rows.
const MAX_IMPLICIT_MEAN: f64 = 2.0;

/// What is subtracted from each column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Centre {
    /// The value for each column that is centred implicitly, and 0 for the others.
    implicit: Vec<f64>,
    /// Those others, in rising order, each with the two parts of its value.
    explicit: Vec<(usize, [f64; 2])>,
}

impl Centre {
    /// The means of `moments`, whose columns from `n_features` on are targets; or zeros, unless `centres`.
    pub fn new(moments: &Moments, n_features: usize, centres: bool) -> Self {
        let (mean, width) = (&moments.mean, moments.squares.len());
        let (values, remainders) = if centres {
            (mean.values(), mean.remainders())
        } else {
            (vec![0.0; width], vec![0.0; width])
        };
        let deviation = |j: usize| (moments.squares[j] / mean.weight()).sqrt();
        Self::with_scales(values, |j| if j < n_features { deviation(j) } else { -1.0 })
            .with_remainders(&remainders)
    }

    /// These `values`, for columns that spread by `scale(j)` around them.
    pub fn with_scales(mut values: Vec<f64>, scale: impl Fn(usize) -> f64) -> Self {
        let mut explicit = Vec::new();
        for (j, value) in values.iter_mut().enumerate() {
            if value.abs() > MAX_IMPLICIT_MEAN * scale(j) {
                explicit.push((j, [std::mem::take(value), 0.0]));
            }
        }
        Self { implicit: values, explicit }
    }

    /// The value for each column that is centred implicitly, and 0 for the others.
    pub fn implicit(&self) -> &[f64] {
        &self.implicit
    }

    /// The same, where `remainders` are what rounding dropped from each value.
    #[must_use]
    pub fn with_remainders(mut self, remainders: &[f64]) -> Self {
        self.explicit.iter_mut().for_each(|(j, parts)| parts[1] = remainders[*j]);
        self
    }

    /// The columns that are centred explicitly, each with the two parts of its value.
    pub fn explicit(&self) -> &[(usize, [f64; 2])] {
        &self.explicit
    }

    /// Those columns alone.
    pub fn explicit_columns(&self) -> impl Iterator<Item = usize> {
        self.explicit.iter().map(|column| column.0)
    }
}

/// A sparse table and its targets, less a [`Centre`]. Several vectors are given as rows of k values.
pub struct CentredSparse<'a> {
    x: &'a Sparse<'a>,
    centre: Centre,
    has_implicit_centre: bool,
    /// The explicit columns, one after another.
    explicit: Vec<f64>,
}

impl<'a> CentredSparse<'a> {
    /// `centre` has a value for each column of `x`, and then for each of `targets`.
    pub fn new(x: &'a Sparse<'a>, targets: &[&[f64]], centre: Centre) -> Result<Self> {
        let (n, p) = x.shape();
        let features: Vec<usize> = centre.explicit_columns().filter(|&j| j < p).collect();
        let mut explicit = dense_columns(x, &features)?;
        memory::reserve(&mut explicit, n * targets.len())?;
        targets.iter().for_each(|target| explicit.extend_from_slice(target));
        for (column, (_, [high, low])) in explicit.chunks_exact_mut(n).zip(&centre.explicit) {
            column.iter_mut().for_each(|value| *value = (*value - high) - low);
        }
        let has_implicit_centre = centre.implicit.iter().any(|&value| value != 0.0);
        Ok(Self { x, centre, has_implicit_centre, explicit })
    }

    /// The table as it is stored.
    pub fn table(&self) -> &'a Sparse<'a> {
        self.x
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.x.shape().0
    }

    /// The number of features and targets.
    pub fn width(&self) -> usize {
        self.centre.implicit.len()
    }

    /// What is subtracted.
    pub fn centre(&self) -> &Centre {
        &self.centre
    }

    /// Each explicit column, with its centred values.
    pub fn explicit(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.centre.explicit_columns().zip(self.explicit.chunks_exact(self.nrows()))
    }

    /// (X − 1μᵀ)V.
    pub fn times(&self, v: &[f64], k: usize) -> Result<Vec<f64>> {
        let (p, mut masked) = (self.x.shape().1, std::borrow::Cow::from(v));
        for j in self.centre.explicit_columns().filter(|&j| j < p) {
            masked.to_mut()[j * k..][..k].fill(0.0);
        }
        let mut out = self.x.times(&masked, k)?;
        if self.has_implicit_centre {
            let offsets = combination(&self.centre.implicit, v, k);
            for row in out.chunks_exact_mut(k) {
                row.iter_mut().zip(&offsets).for_each(|(out, offset)| *out -= offset);
            }
        }
        self.explicit().for_each(|(j, column)| add_outer(&mut out, 1.0, column, &v[j * k..][..k]));
        Ok(out)
    }

    /// (X − 1μᵀ)ᵀU.
    pub fn transposed_times(&self, u: &[f64], k: usize) -> Result<Vec<f64>> {
        let mut out = self.x.transposed_times(u, k)?;
        out.resize(self.width() * k, 0.0);
        if self.has_implicit_centre {
            add_outer(&mut out, -1.0, &self.centre.implicit, &column_totals(u, k));
        }
        for (j, column) in self.explicit() {
            out[j * k..][..k].copy_from_slice(&combination(column, u, k));
        }
        Ok(out)
    }

    /// For each feature and each of the `k` columns of `weights`, Σ weight · x²; centred only if the
    /// feature is explicit. That is near enough to the centred sum for a preconditioner.
    pub fn rough_squares(&self, weights: &[f64], k: usize) -> Result<Vec<f64>> {
        let mut sums = self.x.column_sums(k, |i, x, sums| {
            sums.iter_mut().zip(&weights[i * k..]).for_each(|(sum, weight)| *sum += weight * x * x);
        })?;
        for (j, column) in self.explicit() {
            let squares: Vec<f64> = column.iter().map(|value| value * value).collect();
            sums[j * k..][..k].copy_from_slice(&combination(&squares, weights, k));
        }
        Ok(sums)
    }

    /// A lane for each of some different features, with each value times `factor(lane, row)`. The
    /// explicit ones are centred, and the others still lack their [`Centre::implicit`].
    pub fn columns(
        &self,
        features: &[usize],
        factor: impl Fn(usize, usize) -> f64,
    ) -> Result<Compressed<'static>> {
        let (n, stored) = (self.nrows(), self.x.select_columns(features)?);
        let explicit = |j: usize| {
            let at = self.centre.explicit.binary_search_by_key(&j, |column| column.0).ok()?;
            Some(&self.explicit[at * n..][..n])
        };
        let most = stored.n_stored() + n * features.iter().filter_map(|&j| explicit(j)).count();
        let (mut starts, mut indices, mut values) =
            (vec![0], memory::with_capacity(most)?, memory::with_capacity(most)?);
        for (lane, &j) in features.iter().enumerate() {
            let mut push = |i: usize, value: f64| {
                let scaled = value * factor(lane, i);
                if scaled != 0.0 {
                    indices.push(i as u32);
                    values.push(scaled);
                }
            };
            match explicit(j) {
                Some(column) => column.iter().enumerate().for_each(|(i, &value)| push(i, value)),
                None => stored.lane(lane).for_each(push),
            }
            starts.push(indices.len());
        }
        Ok(Compressed::new::<f64>(starts, indices, values, n))
    }
}

/// Σᵢ `factors[i]` times row i of `k` values.
fn combination(factors: &[f64], rows: &[f64], k: usize) -> Vec<f64> {
    if k == 1 {
        return vec![dot(factors, rows)];
    }
    let mut sums = vec![0.0; k];
    for (&factor, row) in factors.iter().zip(rows.chunks_exact(k)).filter(|pair| *pair.0 != 0.0) {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
    }
    sums
}

/// The sum of rows of `k` values.
pub fn column_totals(rows: &[f64], k: usize) -> Vec<f64> {
    combination(&vec![1.0; rows.len() / k], rows, k)
}

/// `out` += `sign` · `column` `row`ᵀ.
fn add_outer(out: &mut [f64], sign: f64, column: &[f64], row: &[f64]) {
    if let [value] = row {
        return add_scaled(out, sign * value, column);
    }
    for (out, &factor) in out.chunks_exact_mut(row.len()).zip(column).filter(|pair| *pair.1 != 0.0)
    {
        out.iter_mut().zip(row).for_each(|(out, value)| *out += sign * factor * value);
    }
}
