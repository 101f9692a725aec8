//! The function that every linear model learns:  z = b + xᵀβ.
//!
//! Evaluated as written, it cancels on timestamps: b and xᵀβ are both huge, and z is their small
//! difference. So it is kept as z = z(centre) + (x − centre)ᵀβ, around the mean of the training rows.
//! A sparse row cannot be centred, so it gets b + xᵀβ in twice the precision.

use serde::{Deserialize, Serialize};
use tuidao_core::Cached;
use tuidao_core::matrix::SparseVector;
use tuidao_core::moments::Mean;
use tuidao_core::simd::vectorized;
use tuidao_core::storage::{array, ensure_finite};

use crate::double_double::DoubleDouble;

/// The partial sums of one z, and also the rows that [`for_each_score`] takes at once.
pub(crate) const LANES: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Affine {
    #[serde(with = "array")]
    pub centre: Vec<f64>,
    #[serde(with = "array")]
    pub coef: Vec<f64>,
    /// z at the centre.
    pub centred_intercept: f64,
    /// b, which is z at the origin.
    pub intercept: f64,
    /// The mean of each term over the training rows, where `centre` has been moved from it.
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "array")]
    pub term_means: Vec<f64>,
    /// b in twice the precision. It is found by the first sparse row, once the model is fitted.
    #[serde(skip)]
    pub exact_intercept: Cached<DoubleDouble>,
}

impl Affine {
    pub fn new(centre: Vec<f64>, coef: Vec<f64>, centred_intercept: f64, intercept: f64) -> Self {
        let (term_means, exact_intercept) = (Vec::new(), Cached::default());
        Self { centre, coef, centred_intercept, intercept, term_means, exact_intercept }
    }

    /// The function with b = 0.
    pub fn through_origin(centre: &[f64], coef: Vec<f64>) -> Self {
        let centred_intercept = DoubleDouble::dot(centre, &coef).rounded();
        Self::new(centre.to_vec(), coef, centred_intercept, 0.0)
    }

    /// The function that takes the value `centred_intercept` at `centre`.
    pub fn through(centre: &[f64], centred_intercept: f64, coef: Vec<f64>) -> Self {
        let intercept =
            (DoubleDouble::from(centred_intercept) - DoubleDouble::dot(centre, &coef)).rounded();
        Self::new(centre.to_vec(), coef, centred_intercept, intercept)
    }

    /// The function that is `value` everywhere.
    pub fn constant(centre: &[f64], value: f64) -> Self {
        Self::through(centre, value, vec![0.0; centre.len()])
    }

    /// The regression with slopes `coef`, for a table whose `mean` has the target in `column`.
    ///
    /// Under a squared loss, the best intercept puts the fit through the means.
    pub fn of_regression(mean: &Mean, column: usize, coef: Vec<f64>, fit_intercept: bool) -> Self {
        let (means, remainders, p) = (mean.values(), mean.remainders(), coef.len());
        if !fit_intercept {
            return Self::through_origin(&means[..p], coef);
        }
        let correction = remainders[column] - DoubleDouble::dot(&remainders[..p], &coef).rounded();
        Self::through(&means[..p], means[column] + correction, coef)
    }

    /// This function plus `factor` times `other`, which has the same centre.
    pub fn plus(&self, factor: f64, other: &Self) -> Self {
        Self::new(
            self.centre.clone(),
            self.coef.iter().zip(&other.coef).map(|(a, b)| a + factor * b).collect(),
            self.centred_intercept + factor * other.centred_intercept,
            self.intercept + factor * other.intercept,
        )
    }

    /// Adds a constant to z.
    pub fn add_constant(&mut self, constant: f64) {
        self.centred_intercept += constant;
        self.intercept += constant;
        self.exact_intercept = Cached::default();
    }

    /// z for one row. The order of the sum is fixed, so every processor gives the same bits.
    #[inline]
    pub fn at(&self, row: &[f64]) -> f64 {
        let (x, x_rest) = row.as_chunks::<LANES>();
        let ((centre, centre_rest), (coef, coef_rest)) =
            (self.centre.as_chunks::<LANES>(), self.coef.as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (x, (centre, coef)) in x.iter().zip(centre.iter().zip(coef)) {
            for k in 0..LANES {
                sums[k] += (x[k] - centre[k]) * coef[k];
            }
        }
        let rest =
            x_rest.iter().zip(centre_rest).zip(coef_rest).map(|((x, c), coef)| (x - c) * coef);
        self.centred_intercept + (sums.iter().sum::<f64>() + rest.sum::<f64>())
    }

    /// z for one sparse row.
    pub fn at_sparse(&self, row: SparseVector) -> f64 {
        let mut z = *self.exact_intercept.get_or_init(|| {
            // Without an intercept, `centred_intercept` is a rounded product, and b is exactly 0.
            let exact = DoubleDouble::from(self.centred_intercept)
                - DoubleDouble::dot(&self.centre, &self.coef);
            if self.intercept == 0.0 { DoubleDouble::default() } else { exact }
        });
        vectorized(
            #[inline(always)]
            || {
                row.for_each(
                    #[inline(always)]
                    |j, x| z = z + DoubleDouble::product(x, self.coef[j]),
                );
            },
        );
        z.rounded()
    }

    pub fn validate(&self, n_features: usize) -> Result<(), String> {
        ensure_finite("feature means", &self.centre, n_features)?;
        if !self.term_means.is_empty() {
            ensure_finite("term means", &self.term_means, n_features)?;
        }
        ensure_finite("coefficients", &self.coef, n_features)?;
        ensure_finite("intercepts", &[self.centred_intercept, self.intercept], 2)
    }
}

/// Calls `visit` with the index of each of `functions` and its z for up to [`LANES`] `rows`, which lie
/// one after another. A vector serves the rows, and each gets the bits of [`Affine::at`].
#[inline(always)]
pub(crate) fn for_each_score(
    functions: &[Affine],
    rows: &[f64],
    columns: &mut Vec<[f64; LANES]>,
    mut visit: impl FnMut(usize, [f64; LANES]),
) {
    let p = functions[0].coef.len();
    columns.clear();
    columns
        .extend((0..p).map(|j| std::array::from_fn(|i| *rows.get(i * p + j).unwrap_or(&rows[j]))));
    let (runs, last) = columns.as_chunks::<LANES>();
    for (index, Affine { centre, coef, centred_intercept, .. }) in functions.iter().enumerate() {
        let ((centre, last_centre), (coef, last_coef)) =
            (centre.as_chunks::<LANES>(), coef.as_chunks::<LANES>());
        let (mut sums, mut rest, mut total) = ([[0.0; LANES]; LANES], [-0.0; LANES], [-0.0; LANES]);
        for (x, (centre, coef)) in runs.iter().zip(centre.iter().zip(coef)) {
            for k in 0..LANES {
                sums[k] = add_term(sums[k], x[k], centre[k], coef[k]);
            }
        }
        for (&x, (&centre, &coef)) in last.iter().zip(last_centre.iter().zip(last_coef)) {
            rest = add_term(rest, x, centre, coef);
        }
        for sum in sums {
            (0..LANES).for_each(|i| total[i] += sum[i]);
        }
        (0..LANES).for_each(|i| total[i] = centred_intercept + (total[i] + rest[i]));
        visit(index, total);
    }
}

#[inline(always)]
fn add_term(mut sum: [f64; LANES], x: [f64; LANES], centre: f64, coef: f64) -> [f64; LANES] {
    for i in 0..LANES {
        sum[i] += (x[i] - centre) * coef;
    }
    sum
}
