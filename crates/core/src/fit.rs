//! From settings to a fitted model.
//!
//! Settings and model are different types, so a model that is not fitted cannot be written. The
//! generic methods here only check shapes and weights; the work is compiled in the family's crate.

use std::borrow::Cow;

use crate::matrix::{AsMatrix, Float, Matrix};
use crate::{Result, TrainingData, Weights, check};

/// Settings that learn from features `x` and targets or labels `y`.
///
/// Fitting fails if a setting is out of range or the input is empty, mismatched or not finite.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be fitted on targets of type `{Y}`",
    note = "a regressor takes `f32` or `f64`; a classifier takes integers, booleans or strings",
    note = "a transformer or a clusterer takes no targets: call `fit(x)`"
)]
pub trait Fit<Y> {
    /// What is learned.
    type Model;

    /// Fits a model, with one value of `y` for each row of `x`.
    fn fit(&self, x: impl AsMatrix, y: &[Y]) -> Result<Self::Model> {
        self.fit_weighted(x, y, None)
    }

    /// Fits with row weights: 2 counts a row twice and 0 leaves it out.
    fn fit_weighted(
        &self,
        x: impl AsMatrix,
        y: &[Y],
        weights: Option<&[f64]>,
    ) -> Result<Self::Model> {
        let data = TrainingData::new(&x, y)?.with_weights(weights)?;
        self.fit_data(&data).map_err(|error| error.with_column_names(data.x().names()))
    }

    /// Fits rows that may also have groups, times or offsets. The other methods are its short forms.
    fn fit_data(&self, data: &TrainingData<Y>) -> Result<Self::Model>;
}

/// Settings that learn from features alone.
///
/// Fitting fails if a setting is out of range or the input is empty, mismatched or not finite.
pub trait FitUnsupervised {
    /// What is learned.
    type Model;

    /// Fits a model.
    fn fit(&self, x: impl AsMatrix) -> Result<Self::Model> {
        self.fit_weighted(x, None)
    }

    /// Fits with row weights: 2 counts a row twice and 0 leaves it out.
    fn fit_weighted(&self, x: impl AsMatrix, weights: Option<&[f64]>) -> Result<Self::Model> {
        let (x, weights) = checked_shapes(&x, weights)?;
        self.fit_checked(&x, &weights).map_err(|error| error.with_column_names(x.names()))
    }

    /// For implementors: `x` is not empty and the lengths agree. The values are not yet checked.
    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<Self::Model>;
}

/// A view of `x` that is not empty, and checked weights for its rows.
#[doc(hidden)]
pub fn checked_shapes<'a>(
    x: &'a impl AsMatrix,
    weights: Option<&'a [f64]>,
) -> Result<(Matrix<'a>, Weights<'a>)> {
    let x = x.as_matrix()?;
    x.check_not_empty()?;
    let weights = Weights::new(weights, x.nrows())?;
    Ok((x, weights))
}

/// Regression targets as finite `f64`.
#[doc(hidden)]
pub fn targets<T: Float>(y: &[T]) -> Result<Cow<'_, [f64]>> {
    let y = T::widen(y);
    check::finite("y", &y)?;
    Ok(y)
}

/// The `width` finite targets of one row after another.
#[doc(hidden)]
pub fn joined_targets(y: &[impl AsRef<[f64]>], width: usize) -> Result<Vec<f64>> {
    let mut joined = crate::memory::with_capacity(y.len().saturating_mul(width))?;
    for (row, targets) in y.iter().map(AsRef::as_ref).enumerate() {
        if targets.len() != width {
            return Err(crate::Error::input(format!("y has not {width} targets")).at_row(row));
        }
        check::finite("y", targets).map_err(|error| error.map_row(|_| row))?;
        joined.extend(targets);
    }
    Ok(joined)
}

/// Calls `fit` with training data that has a row of `y` as each row's target.
#[doc(hidden)]
pub fn with_target_rows<R>(
    x: impl AsMatrix,
    y: impl AsMatrix,
    weights: Option<&[f64]>,
    fit: impl for<'a> FnOnce(&TrainingData<'a, &'a [f64]>) -> Result<R>,
) -> Result<R> {
    let (y, scratch) = (y.as_matrix()?, &mut Vec::new());
    check::at_least("the number of targets", y.ncols(), 1)?;
    let rows = Vec::from_iter(y.rows::<f64>(0..y.nrows(), scratch).chunks(y.ncols()));
    fit(&TrainingData::new(&x, &rows)?.with_weights(weights)?)
}
