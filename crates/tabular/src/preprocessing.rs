//! One-hot encoding and imputing, for the models that take only numbers.

use tuidao_core::prelude::*;
use tuidao_core::step::transformed;
use tuidao_core::{Error, Result};
use tuidao_models::AnyModel;
use tuidao_workflow::{OneHotEncoder, SimpleImputer, Strategy};

/// The most one-hot columns for one feature; its rarer categories share the last.
const MAX_CATEGORIES: usize = 100;
/// The most values in a one-hot encoded table: 4 GB.
const MAX_CELLS: usize = 500_000_000;

/// Fitted steps, and what they make of their training rows.
#[derive(Debug)]
pub(crate) struct Preprocessed<'x> {
    pub steps: Vec<AnyModel>,
    pub x: Matrix<'x>,
}

impl<'x> Preprocessed<'x> {
    /// No steps.
    pub fn unchanged(x: &'x Matrix) -> Result<Self> {
        Ok(Self { steps: Vec::new(), x: x.as_matrix()? })
    }

    /// One-hot encodes the categories of `x`, and fills its gaps with medians.
    pub fn numeric(
        x: &Matrix,
        weights: &Weights,
        add_indicator: bool,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (levels, weights) = (x.levels().unwrap_or_default(), weights.as_slice());
        let width: usize = levels.iter().map(|list| list.len().clamp(1, MAX_CATEGORIES)).sum();
        if width > x.ncols() && width.saturating_mul(x.nrows()) > MAX_CELLS {
            let problem = format!(
                "one-hot encoding gives {} rows of {width} columns, and the limit is {MAX_CELLS} \
                 values",
                x.nrows()
            );
            let remedy = "drop columns of many categories, or choose a tree model";
            return Err(Error::input(problem).with_remedy(remedy));
        }
        let mut encoded = Preprocessed::unchanged(x)?;
        if x.kinds().unwrap_or_default().contains(&ColumnKind::Category) {
            let encoder = OneHotEncoder::new().max_categories(MAX_CATEGORIES);
            encoded = encoded.then(encoder.monitor(monitor.clone()).fit_weighted(x, weights)?)?;
        }
        // Also where the fit has no gaps, since later rows may.
        let imputer = SimpleImputer::new().strategy(Strategy::Median).add_indicator(add_indicator);
        let imputer = imputer.monitor(monitor.clone()).fit_weighted(&encoded.x, weights)?;
        encoded.then(imputer)
    }

    /// These steps, and then `step`.
    pub fn then<'z>(mut self, step: impl Transformer + Into<AnyModel>) -> Result<Preprocessed<'z>> {
        let x = transformed(&step, &self.x)?;
        self.steps.push(step.into());
        Ok(Preprocessed { steps: self.steps, x })
    }
}
