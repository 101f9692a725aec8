//! Filling each missing value with a typical value of its column.

use serde::{Deserialize, Serialize};
use tuidao_core::cell::Value;
use tuidao_core::matrix::Missing;
use tuidao_core::model::{Evaluate, argmax, dense_outputs};
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::storage::format1::decode;
use tuidao_core::storage::{Valid, Validate, array, ensure, ensure_finite};
use tuidao_core::{check, quantile, setters};

use crate::columns::{Column, map_columns, map_sparse_rows};
use crate::{Error, Result, format1};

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
    fn fill(self, mut column: Column) -> Result<f64> {
        Ok(match self {
            Self::Constant(value) => value,
            _ if column.present.is_empty() => 0.0,
            Self::Mean => {
                let (values, weights): (Vec<f64>, Vec<f64>) = column.present.into_iter().unzip();
                Weights::new(Some(&weights), values.len())?.mean(&values)
            }
            Self::Median => quantile::weighted(&mut column.present, 0.5),
            Self::MostFrequent => {
                let (values, weights): (Vec<f64>, Vec<f64>) = column.tally().into_iter().unzip();
                values[argmax(&weights)]
            }
        })
    }
}

/// The name of a [`Strategy`] in a settings file, where the constant is `fill_value`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StrategyName {
    Mean,
    Median,
    MostFrequent,
    Constant,
}

/// Fills missing values. A category column gets its most frequent level, whatever the strategy, or else
/// [`fill_level`](Self::fill_level).
///
/// A column with no value at all in the fit is kept and filled with 0, unless
/// [`keep_empty_features`](Self::keep_empty_features) is off. Sparse rows stay sparse in a pipeline.
///
/// ```
/// use tuidao_workflow::{SimpleImputer, Strategy, prelude::*};
///
/// let x = [[1.0], [2.0], [9.0], [f64::NAN]];
/// let imputer = SimpleImputer::new().strategy(Strategy::Median).add_indicator(true).fit(&x)?;
/// assert_eq!(imputer.outputs(&[[f64::NAN]])?, [2.0, 1.0]);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimpleImputer {
    strategy: StrategyName,
    fill_value: Option<f64>,
    fill_level: Option<String>,
    add_indicator: bool,
    keep_empty_features: bool,
    #[serde(skip)]
    monitor: Monitor,
}

impl Default for SimpleImputer {
    fn default() -> Self {
        Self {
            strategy: StrategyName::Mean,
            fill_value: None,
            fill_level: None,
            add_indicator: false,
            keep_empty_features: true,
            monitor: Monitor::default(),
        }
    }
}

impl Settings for SimpleImputer {
    const ESTIMATOR: &str = "SimpleImputer";
}

impl SimpleImputer {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// What fills the gaps of a number column. Default: the mean.
    #[must_use]
    pub fn strategy(self, strategy: Strategy) -> Self {
        let (strategy, fill_value) = match strategy {
            Strategy::Mean => (StrategyName::Mean, None),
            Strategy::Median => (StrategyName::Median, None),
            Strategy::MostFrequent => (StrategyName::MostFrequent, None),
            Strategy::Constant(value) => (StrategyName::Constant, Some(value)),
        };
        Self { strategy, fill_value, ..self }
    }

    /// Fills each category that has levels with this one, such as "missing". It need not occur in the fit.
    #[must_use]
    pub fn fill_level(self, level: impl ToString) -> Self {
        Self { fill_level: Some(level.to_string()), ..self }
    }

    setters! {
        /// Whether a column that has no value in the fit stays in the output. Default: true.
        keep_empty_features: bool,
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
        let constant = self.fill_value.unwrap_or(0.0);
        check::require("fill_value", constant, constant.is_finite(), "finite")?;
        let for_numbers = match self.strategy {
            StrategyName::Mean => Strategy::Mean,
            StrategyName::Median => Strategy::Median,
            StrategyName::MostFrequent => Strategy::MostFrequent,
            StrategyName::Constant => Strategy::Constant(constant),
        };
        let (mut schema, level) = (x.schema()?, self.fill_level.as_slice());
        for j in 0..x.ncols() {
            schema = schema.with_more_levels(j, level);
        }
        let found = map_columns(x, weights, &self.monitor, |j, column| {
            let strategy = match level {
                [level] if schema.has_levels(j) => Strategy::Constant(
                    schema.convert(j, &[Value::Text(level.into())], false)?.numbers[0],
                ),
                _ if schema.kinds()[j] == ColumnKind::Category => Strategy::MostFrequent,
                _ => for_numbers,
            };
            let (has_gaps, is_empty) = (column.missing > 0.0, column.present.is_empty());
            Ok(ColumnFill { has_gaps, is_empty, value: strategy.fill(column)? })
        })?;
        let columns = || 0..x.ncols();
        let record = Record {
            settings: SavedSettings::of(self),
            statistics: found.iter().map(|column| column.value).collect(),
            indicated: columns().filter(|&j| self.add_indicator && found[j].has_gaps).collect(),
            dropped: columns()
                .filter(|&j| !self.keep_empty_features && found[j].is_empty)
                .collect(),
            schema,
        };
        if record.n_outputs() == 0 {
            return Err(Error::input("x has no value at all, so no column is left"));
        }
        Valid::fitted(record).map(ImputerModel)
    }
}

struct ColumnFill {
    has_gaps: bool,
    is_empty: bool,
    value: f64,
}

/// A fitted [`SimpleImputer`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ImputerModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    settings: SavedSettings,
    schema: Schema,
    #[serde(with = "array")]
    statistics: Vec<f64>,
    /// The columns whose gaps are marked by an appended column.
    indicated: Vec<usize>,
    /// The columns that are left out, in rising order.
    dropped: Vec<usize>,
}

impl Record {
    fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.statistics.len()).filter(|j| self.dropped.binary_search(j).is_err())
    }

    fn n_outputs(&self) -> usize {
        self.statistics.len() - self.dropped.len() + self.indicated.len()
    }
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        let p = self.schema.n_columns();
        ensure_finite("fill values", &self.statistics, p)?;
        let exist = self.indicated.iter().chain(&self.dropped).all(|&j| j < p);
        ensure(exist && self.dropped.is_sorted_by(|a, b| a < b), "it lists a column wrongly")?;
        ensure(self.n_outputs() > 0, "it yields no column")
    }
}

impl ImputerModel {
    /// What fills the gaps of each column.
    pub fn statistics(&self) -> &[f64] {
        &self.0.statistics
    }

    /// The columns whose gaps the appended columns mark, in order.
    pub fn indicated(&self) -> &[usize] {
        &self.0.indicated
    }

    /// The columns that had no value in the fit, and are left out.
    pub fn dropped(&self) -> &[usize] {
        &self.0.dropped
    }
}

impl Evaluate for ImputerModel {
    const MISSING: Missing = Missing::Allowed;

    fn takes_any_code(&self) -> bool {
        true
    }

    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        self.0.n_outputs()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        let filled =
            self.0.kept().map(|j| if row[j].is_nan() { self.0.statistics[j] } else { row[j] });
        let indicators = self.0.indicated.iter().map(|&j| f64::from(row[j].is_nan()));
        out.iter_mut().zip(filled.chain(indicators)).for_each(|(out, value)| *out = value);
    }
}

impl Transformer for ImputerModel {
    fn transform_to_matrix(&self, x: impl AsMatrix) -> Result<Matrix<'static>> {
        let (x, Record { statistics, indicated, dropped, .. }) =
            (x.as_matrix_like(self.schema())?, &*self.0);
        let first_indicator = statistics.len() - dropped.len();
        let sparse = map_sparse_rows(&x, self.schema(), self.n_outputs(), |row, entries| {
            row.for_each(|j, value| {
                if let Err(n_dropped) = dropped.binary_search(&j) {
                    entries
                        .push((j - n_dropped, if value.is_nan() { statistics[j] } else { value }));
                }
            });
            let gaps = row.iter().filter(|(_, value)| value.is_nan());
            let places = gaps.filter_map(|(j, _)| indicated.binary_search(&j).ok());
            entries.extend(places.map(|place| (first_indicator + place, 1.0)));
        })?;
        sparse.map_or_else(|| dense_outputs(self, &x), Ok)
    }

    fn output_schema(&self) -> Option<Schema> {
        let (schema, kept, indicated) =
            (self.schema(), || self.0.kept(), || self.indicated().iter());
        let kinds =
            kept().map(|j| schema.kinds()[j]).chain(indicated().map(|_| ColumnKind::Number));
        let names = schema.names().map(|names| {
            let indicators = indicated().map(|&j| format!("{} is missing", names[j]));
            kept().map(|j| names[j].clone()).chain(indicators).collect()
        });
        let levels = schema.levels().map(|levels| {
            kept().map(|j| levels[j].clone()).chain(indicated().map(|_| Vec::new())).collect()
        });
        Schema::with_levels(kinds.collect(), names, levels).ok()
    }
}

impl Stored for ImputerModel {
    fn kind() -> String {
        "simple-imputer".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: format1::Imputer = decode(payload)?;
        let record = Record {
            settings: SavedSettings::UNKNOWN,
            schema: old.schema.migrate()?,
            statistics: old.fills,
            indicated: old.indicated,
            dropped: Vec::new(),
        };
        Valid::loaded(record).map(Self)
    }
}
