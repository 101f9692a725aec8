//! One-hot encoding and imputing, for the models that take only numbers.

use tuidao_core::prelude::*;
use tuidao_core::step::transformed;
use tuidao_core::{Error, Result};
use tuidao_models::AnyModel;
use tuidao_workflow::{OneHotEncoder, SimpleImputer, Strategy};

/// One-hot rows are sparse if they have more than this many columns for each feature.
const MAX_DENSE_WIDTH_PER_FEATURE: usize = 16;
/// They are also sparse if all features together have more levels than this.
const MAX_DENSE_LEVELS: usize = 1000;
/// The most one-hot columns for one feature of a point; its rarer categories share the last.
const MAX_POINT_CATEGORIES: usize = 100;
/// The most values in a table of one-hot encoded points: 4 GB.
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

    /// For a linear model: a column for every level, and for each column with gaps one that marks them.
    pub fn for_linear(x: &Matrix, weights: &Weights, monitor: &Monitor) -> Result<Self> {
        let width: usize = x.levels().unwrap_or_default().iter().map(Vec::len).sum();
        let is_sparse = width > MAX_DENSE_WIDTH_PER_FEATURE * x.ncols();
        let encoder = OneHotEncoder::new().sparse_output(is_sparse || width > MAX_DENSE_LEVELS);
        Self::numeric(x, weights.as_slice(), encoder, true, monitor)
    }

    /// For distances, which need the columns centred and so dense.
    pub fn for_points(x: &Matrix, monitor: &Monitor) -> Result<Self> {
        let levels = x.levels().unwrap_or_default().iter();
        let width: usize = levels.map(|list| list.len().clamp(1, MAX_POINT_CATEGORIES)).sum();
        if width > x.ncols() && width.saturating_mul(x.nrows()) > MAX_CELLS {
            let problem = format!(
                "one-hot encoding gives {} rows of {width} columns, and the limit is {MAX_CELLS} \
                 values",
                x.nrows()
            );
            return Err(Error::input(problem).with_remedy("drop columns of many categories"));
        }
        let encoder = OneHotEncoder::new().max_categories(MAX_POINT_CATEGORIES);
        Self::numeric(x, None, encoder, false, monitor)
    }

    /// One-hot encodes the categories of `x`, and fills its gaps with medians.
    fn numeric(
        x: &Matrix,
        weights: Option<&[f64]>,
        encoder: OneHotEncoder,
        add_indicator: bool,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut encoded = Preprocessed::unchanged(x)?;
        if x.kinds().unwrap_or_default().contains(&ColumnKind::Category) {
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
