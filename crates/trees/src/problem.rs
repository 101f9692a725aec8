//! What a fit is given, once labels are class indices and class weights are applied.

use tuidao_core::label::{Classes, Label, class_totals};
use tuidao_core::matrix::Float;
use tuidao_core::prelude::*;
use tuidao_core::split::Grouping;
use tuidao_core::{Result, Weights, fit};

use crate::sample::Targets;
use crate::settings::Params;

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub x: &'a Matrix<'a>,
    pub targets: Targets<'a>,
    /// With the factors of the classes.
    pub weights: &'a Weights<'a>,
    /// As the user gave them.
    pub row_weights: &'a Weights<'a>,
    pub grouping: &'a Grouping,
}

/// Calls `solve` with the classes of `data` and its problem.
pub fn classify<L: Label, R>(
    params: &Params,
    data: &TrainingData<L>,
    solve: impl FnOnce(Classes<L::Class>, Problem) -> Result<R>,
) -> Result<R> {
    let (x, y, row_weights) = data.without_offsets()?;
    let (classes, labels) = Classes::of(y)?;
    let weights = &if params.class_weight == ClassWeight::Balanced && !params.is_forest() {
        // A single tree balances the numbers of rows, as scikit-learn's does. So it keeps the row
        // weights that an ensemble such as AdaBoost gives it.
        let counts = class_totals(&labels, classes.len(), &Weights::uniform(y.len()));
        let factors = ClassWeight::balanced_factors(&counts);
        row_weights.scaled(y.len(), |row| factors[labels[row] as usize])?
    } else {
        params.class_weight.apply(&classes, &labels, row_weights)?
    };
    let targets =
        Targets::Classes { labels: &labels, count: classes.len(), criterion: params.criterion };
    solve(classes, Problem { x, targets, weights, row_weights, grouping: data.grouping() })
}

/// Calls `solve` with the problem of `data`.
pub fn regress<T: Float, R>(
    data: &TrainingData<T>,
    solve: impl FnOnce(Problem) -> Result<R>,
) -> Result<R> {
    let (x, y, weights) = data.without_offsets()?;
    let targets = Targets::Values(&fit::targets(y)?);
    solve(Problem { x, targets, weights, row_weights: weights, grouping: data.grouping() })
}
