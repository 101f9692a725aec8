//! Scores of a model on held-out rows, of which higher is always better.
//!
//! Any function or closure of the same shape serves as well.

use tuidao_core::label::Label;
use tuidao_core::matrix::Float;
use tuidao_core::model::{argmax, to_dmatrix};
use tuidao_core::prelude::*;

use crate::{Error, HeldOut, Result};

/// The model's outputs, with the rows' offsets if they have any.
fn outputs<Y>(model: &impl Model, rows: &HeldOut<Y>) -> Result<Vec<f64>> {
    match rows.offsets {
        Some(offsets) => model.outputs_with_offsets(rows.x, offsets),
        None => model.outputs(rows.x),
    }
}

fn probabilities<Y>(model: &impl Classifier, rows: &HeldOut<Y>) -> Result<DMatrix<f64>> {
    to_dmatrix(outputs(model, rows)?, model.n_outputs())
}

fn labels<Y, M: Classifier>(model: &M, rows: &HeldOut<Y>) -> Result<Vec<M::Class>> {
    if rows.offsets.is_none() {
        return model.predict(rows.x);
    }
    let label = |probabilities: &[f64]| model.classes()[argmax(probabilities)].clone();
    Ok(outputs(model, rows)?.chunks_exact(model.n_outputs()).map(label).collect())
}

/// R².
pub fn r2<T: Float>(model: &impl Regressor, rows: &HeldOut<T>) -> Result<f64> {
    metrics::r2(rows.y, &outputs(model, rows)?, rows.weights)
}

/// The root of the mean squared error, negated.
pub fn neg_root_mean_squared_error<T: Float>(
    model: &impl Regressor,
    rows: &HeldOut<T>,
) -> Result<f64> {
    Ok(-metrics::mean_squared_error(rows.y, &outputs(model, rows)?, rows.weights)?.sqrt())
}

/// The mean absolute error, negated.
pub fn neg_mean_absolute_error<T: Float>(model: &impl Regressor, rows: &HeldOut<T>) -> Result<f64> {
    Ok(-metrics::mean_absolute_error(rows.y, &outputs(model, rows)?, rows.weights)?)
}

/// The mean Poisson deviance, negated.
pub fn neg_mean_poisson_deviance<T: Float>(
    model: &impl Regressor,
    rows: &HeldOut<T>,
) -> Result<f64> {
    Ok(-metrics::mean_tweedie_deviance(rows.y, &outputs(model, rows)?, 1.0, rows.weights)?)
}

/// The mean gamma deviance, negated.
pub fn neg_mean_gamma_deviance<T: Float>(model: &impl Regressor, rows: &HeldOut<T>) -> Result<f64> {
    Ok(-metrics::mean_tweedie_deviance(rows.y, &outputs(model, rows)?, 2.0, rows.weights)?)
}

/// The share of right predictions.
pub fn accuracy<L: Label>(
    model: &impl Classifier<Class = L::Class>,
    rows: &HeldOut<L>,
) -> Result<f64> {
    metrics::accuracy(rows.y, &labels(model, rows)?, rows.weights)
}

/// The mean of the classes' F1 scores.
pub fn f1_macro<L: Label>(
    model: &impl Classifier<Class = L::Class>,
    rows: &HeldOut<L>,
) -> Result<f64> {
    metrics::f1(rows.y, &labels(model, rows)?, metrics::Average::Macro, rows.weights)
}

/// The log loss, negated. Fails on a class that the model has not seen.
pub fn neg_log_loss<L: Label>(
    model: &impl Classifier<Class = L::Class>,
    rows: &HeldOut<L>,
) -> Result<f64> {
    Ok(-metrics::log_loss(rows.y, probabilities(model, rows)?, model.classes(), rows.weights)?)
}

/// The area under the ROC curve. Fails unless the model and the rows have the same two classes.
pub fn roc_auc<L: Label>(
    model: &impl Classifier<Class = L::Class>,
    rows: &HeldOut<L>,
) -> Result<f64> {
    if model.classes().len() != 2 {
        let count = model.classes().len();
        return Err(Error::input(format!("ROC AUC needs two classes, but the model has {count}")));
    }
    let positive = probabilities(model, rows)?.column(1).into_owned();
    metrics::roc_auc(&model.classes().indices(rows.y)?, positive.as_slice(), rows.weights)
}
