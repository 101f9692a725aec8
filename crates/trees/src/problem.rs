//! What a fit is given, once labels are class indices and class weights are applied.

use tuidao_core::derived::{self, DerivedFeatures, Response, Summary, TrainingRows};
use tuidao_core::label::{Classes, Label, class_totals};
use tuidao_core::matrix::{Float, Missing};
use tuidao_core::prelude::*;
use tuidao_core::split::Grouping;
use tuidao_core::{Result, Weights, check, fit, memory};

use crate::sample::{Targets, column};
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

/// Calls `solve` with the problem of `data`, where each row's target is a list of numbers.
pub fn regress_several<Y: AsRef<[f64]>, R>(
    data: &TrainingData<Y>,
    solve: impl FnOnce(Problem) -> Result<R>,
) -> Result<R> {
    let (x, y, weights) = data.without_offsets()?;
    let width = y[0].as_ref().len();
    check::at_least("the number of targets", width, 1)?;
    let values = &fit::joined_targets(y, width)?;
    let targets =
        if width == 1 { Targets::Values(values) } else { Targets::Several { values, width } };
    solve(Problem { x, targets, weights, row_weights: weights, grouping: data.grouping() })
}

/// A category of more levels gets target statistics, and is not split into subsets. A lone tree is
/// meant to be read, and a few levels read best as a list. A forest's deep nodes have so few rows that
/// even small subsets fit noise.
fn max_subset_levels(params: &Params) -> usize {
    if params.is_forest() { 2 } else { 12 }
}

impl Problem<'_> {
    /// Calls `solve` with the features that its categories give, and the problem that has them too.
    pub fn with_derived<R>(
        self,
        params: &Params,
        solve: impl FnOnce(DerivedFeatures, Problem) -> Result<R>,
    ) -> Result<R> {
        let schema = self.x.schema()?;
        let (max_levels, monitor) = (max_subset_levels(params), &params.monitor);
        let sources = derived::candidate_columns(&schema, max_levels);
        if sources.is_empty() {
            return solve(DerivedFeatures::default(), self);
        }
        self.x.check_values(Missing::Allowed)?;
        schema.check_codes(self.x)?;
        let (mut x, mut summaries) = (self.x.as_matrix()?, Vec::new());
        let n_summarised = self.targets.numbers().map_or(1, |_| self.targets.width());
        for target in 0..n_summarised.min(derived::MAX_SUMMARISED_TARGETS) {
            let (y, response) = self.response(target)?;
            let (weights, grouping) = (self.weights.as_slice(), self.grouping);
            let rows = TrainingRows { x: self.x, y: &y, weights, first_row: 0, grouping };
            let mut found = Summary::of_each(&sources, &schema, &response, rows, monitor)?;
            found.retain(|summary| !summary.has_few_levels(max_levels));
            if found.is_empty() {
                return solve(DerivedFeatures::default(), self);
            }
            x = x.beside(derived::training_features(&found, rows, true, monitor)?);
            summaries.append(&mut found);
        }
        let kinds = derived::training_kinds(&summaries, &schema, x.ncols());
        solve(derived::learn(&summaries), Problem { x: &x.with_kinds(kinds)?, ..self })
    }

    /// One target or the classes as numbers, and which statistics a level gets of them.
    fn response(self, target: usize) -> Result<(Vec<f64>, Response)> {
        let Self { targets, weights, .. } = self;
        Ok(match targets {
            Targets::Values(values) | Targets::Several { values, .. } => {
                let y = column(values, targets.width(), target)?;
                let center = weights.mean(&y);
                (y, Response::Target { center })
            }
            Targets::Classes { labels, count, .. } => (
                memory::collect(labels.iter().map(|&class| f64::from(class)))?,
                Response::of_classes(&class_totals(labels, count, weights), weights.n_positive()),
            ),
        })
    }
}
