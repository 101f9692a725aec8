//! Standard errors from the information matrix.
//!
//! With many rows, a maximum-likelihood estimate is about normal, and its covariance is the inverse of
//! the summed loss's Hessian, times the dispersion.

use tuidao_core::linalg::Cholesky;
use tuidao_core::linalg::faer::Mat;
use tuidao_core::{Error, Monitor, Result};

use crate::affine::Affine;
use crate::design::Design;
use crate::summary::{Covariance, Term, WaldTest};

/// Below this smallest eigenvalue of the scaled Hessian, standard errors have under four digits.
const COLLINEAR: f64 = 1e-12;

/// A factorised Hessian in the coordinates θ of a design.
pub(crate) struct Information {
    pub design: Design,
    /// The places in a group of θ that take part: the features, and the intercept if there is one.
    pub columns: Vec<usize>,
    pub factor: Cholesky,
}

impl Information {
    /// `hessian` is the lower triangle on the `columns` of each score in turn, and the features have
    /// `names`. Fails, naming a term, if it is singular.
    pub fn new(
        design: Design,
        columns: Vec<usize>,
        hessian: &Mat<f64>,
        names: &[String],
        monitor: &Monitor,
    ) -> Result<Self> {
        let leading = |size: usize| -> Result<Option<Cholesky>> {
            let factor = Cholesky::new(hessian.submatrix(0, 0, size, size).to_owned(), monitor)?;
            Ok(factor.filter(|factor| factor.smallest_eigenvalue() > COLLINEAR))
        };
        if let Some(factor) = leading(hessian.nrows())? {
            return Ok(Self { design, columns, factor });
        }
        // The first term that those before it explain is found by bisection.
        let (mut sound, mut singular) = (0, hessian.nrows());
        while singular - sound > 1 {
            let size = sound.midpoint(singular);
            *(if leading(size)?.is_some() { &mut sound } else { &mut singular }) = size;
        }
        let error = Error::input("x is constant or a combination of other columns")
            .with_remedy("it has no standard error, so drop it");
        Err(names.get(sound % columns.len()).into_iter().fold(error, Error::named))
    }

    /// The tested terms of each of `scores`.
    pub fn terms(
        &self,
        covariance: &Covariance,
        scores: &[Affine],
        names: &[String],
        test: WaldTest,
    ) -> Result<Vec<Vec<Term>>> {
        let (Design { centre, inverse_scales, .. }, width) = (&self.design, self.columns.len());
        // The standard error of Σⱼ `combination(j)` θⱼ, within one score's values.
        let std_error = |score: usize, combination: &dyn Fn(usize) -> f64| {
            let mut v = vec![0.0; scores.len() * width];
            (0..width).for_each(|j| v[score * width + j] = combination(j));
            self.factor.solve_lower(&mut v);
            Monitor::poll_thread().map(|()| covariance.variance(&v).sqrt())
        };
        let of_score = |(at, score): (usize, &Affine)| {
            let mut terms = Vec::new();
            if width > names.len() {
                let at_origin = |j: usize| centre.get(j).map_or(1.0, |c| -c * inverse_scales[j]);
                terms.push(test.term(
                    "intercept".into(),
                    score.intercept,
                    std_error(at, &at_origin)?,
                ));
            }
            for (j, (&coef, name)) in score.coef.iter().zip(names).enumerate() {
                let std_error = inverse_scales[j] * std_error(at, &|i| f64::from(i == j))?;
                terms.push(test.term(name.clone(), coef, std_error));
            }
            Ok(terms)
        };
        scores.iter().enumerate().map(of_score).collect()
    }
}
