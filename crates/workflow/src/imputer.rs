//! Filling each missing value with a typical value of its column.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Missing, Schema};
use tuidao_core::model::{Evaluate, argmax};
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate, ensure, ensure_finite};
use tuidao_core::{Weights, check, setters};

use crate::Result;
use crate::columns::{Column, map_columns};

/// What fills the gaps of a number column. Row weights count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Strategy {
    /// The mean.
    #[default]
    Mean,
    /// The median; midway between two values if each side has half of the weight.
    Median,
    /// The most frequent value; of equally frequent ones, the least.
    MostFrequent,
    /// This value.
    Constant(f64),
}

impl Strategy {
    fn fill(self, column: Column) -> Result<f64> {
        Ok(match self {
            Self::Constant(value) => value,
            _ if column.present.is_empty() => 0.0,
            Self::Mean => {
                let (values, weights): (Vec<f64>, Vec<f64>) = column.present.into_iter().unzip();
                Weights::new(Some(&weights), values.len())?.mean(&values)
            }
            Self::Median => median(&column.tally()),
            Self::MostFrequent => {
                let (values, weights): (Vec<f64>, Vec<f64>) = column.tally().into_iter().unzip();
                values[argmax(&weights)]
            }
        })
    }
}

/// The mean of the values at which half of the weight is reached from below, and from above.
fn median(tally: &[(f64, f64)]) -> f64 {
    // Weights such as 0.1 add up to an exact half only within rounding.
    let half = tally.iter().map(|(_, weight)| weight).sum::<f64>() * (0.5 - 1e-13);
    let reached = |order: &mut dyn Iterator<Item = &(f64, f64)>| {
        let mut seen = 0.0;
        let mut passed = order.map(|&(value, weight)| {
            seen += weight;
            (value, seen)
        });
        passed.find(|&(_, seen)| seen >= half).map_or(0.0, |(value, _)| value)
    };
    reached(&mut tally.iter()).midpoint(reached(&mut tally.iter().rev()))
}

/// Fills missing values. A category column gets its most frequent code, whatever the strategy.
///
/// A column with no value at all in the fit is kept, and filled with 0.
///
/// ```
/// use tuidao_workflow::{SimpleImputer, Strategy, prelude::*};
///
/// let x = [[1.0], [2.0], [9.0], [f64::NAN]];
/// let imputer = SimpleImputer::new().strategy(Strategy::Median).add_indicator(true).fit(&x)?;
/// assert_eq!(imputer.outputs(&[[f64::NAN]])?, [2.0, 1.0]);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct SimpleImputer {
    strategy: Strategy,
    add_indicator: bool,
    monitor: Monitor,
}

impl SimpleImputer {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// What fills the gaps of a number column. Default: the mean.
        strategy: Strategy,
        /// Whether to append, for each column that had gaps in the fit, one that is 1 at a gap and
        /// else 0. That a value is missing often says something. Default: false.
        add_indicator: bool,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }
}

impl FitUnsupervised for SimpleImputer {
    type Model = ImputerModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<ImputerModel> {
        if let Strategy::Constant(value) = self.strategy {
            check::require("fill_value", value, value.is_finite(), "finite")?;
        }
        let schema = x.schema()?;
        let found = map_columns(x, weights, &self.monitor, |j, column| {
            let is_category = schema.kinds()[j] == ColumnKind::Category;
            let strategy = if is_category { Strategy::MostFrequent } else { self.strategy };
            Ok((self.add_indicator && column.missing > 0.0, strategy.fill(column)?))
        })?;
        let indicated = (0..x.ncols()).filter(|&j| found[j].0).collect();
        let fills = found.iter().map(|&(_, fill)| fill).collect();
        Valid::fitted(Fitted { schema, fills, indicated }).map(ImputerModel)
    }
}

/// A fitted [`SimpleImputer`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ImputerModel(Valid<Fitted>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Fitted {
    schema: Schema,
    fills: Vec<f64>,
    indicated: Vec<usize>,
}

impl Validate for Fitted {
    fn validate(&self) -> Result<(), String> {
        let p = self.schema.n_columns();
        ensure_finite("fill values", &self.fills, p)?;
        ensure(self.indicated.iter().all(|&j| j < p), "it marks the gaps of no column")
    }
}

impl ImputerModel {
    /// What fills the gaps of each column.
    pub fn statistics(&self) -> &[f64] {
        &self.0.fills
    }

    /// The columns whose gaps the appended columns mark, in order.
    pub fn indicated(&self) -> &[usize] {
        &self.0.indicated
    }
}

impl Evaluate for ImputerModel {
    const MISSING: Missing = Missing::Allowed;

    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        self.0.fills.len() + self.0.indicated.len()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        let filled =
            row.iter().zip(&self.0.fills).map(|(x, fill)| if x.is_nan() { fill } else { x });
        let marks = self.0.indicated.iter().map(|&j| f64::from(row[j].is_nan()));
        out.iter_mut().zip(filled.copied().chain(marks)).for_each(|(out, value)| *out = value);
    }
}

impl Transformer for ImputerModel {
    fn output_schema(&self) -> Option<Schema> {
        let (schema, marks) = (self.schema(), || self.indicated().iter());
        let kinds = schema.kinds().iter().copied().chain(marks().map(|_| ColumnKind::Number));
        let names = schema.names().map(|names| {
            names
                .iter()
                .cloned()
                .chain(marks().map(|&j| format!("{} is missing", names[j])))
                .collect()
        });
        let levels = (schema.levels())
            .map(|levels| levels.iter().cloned().chain(marks().map(|_| Vec::new())).collect());
        Schema::with_levels(kinds.collect(), names, levels).ok()
    }
}

impl Stored for ImputerModel {
    fn kind() -> String {
        "simple-imputer".into()
    }
}
