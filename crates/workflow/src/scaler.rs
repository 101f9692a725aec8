//! Standardising: z = (x − mean) / standard deviation, for each feature.
//!
//! No threshold decides that a feature is constant. Its sum of squares is exactly 0 if it is, and
//! a real spread survives however small it is, or however far from the origin.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Missing, Order};
use tuidao_core::model::{Evaluate, check_kept, dense_outputs, fill_by_rows, to_dmatrix};
use tuidao_core::moments::{Moments, Table};
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::storage::format1::decode;
use tuidao_core::storage::{Valid, Validate, array, ensure, ensure_finite};
use tuidao_core::stream::{BatchSource, ColumnSummary};
use tuidao_core::{Remedy, memory, setters};

use crate::columns::map_sparse_rows;
use crate::present_moments::{ByColumn, PresentMoments, ScalerRequest};
use crate::{Error, Result, format1};

/// Gives each feature mean 0 and variance 1. A constant feature is only centred.
///
/// Missing values are left out of the fit, and stay missing. So does a feature that had no value.
///
/// ```
/// use tuidao_workflow::{StandardScaler, prelude::*};
///
/// let scaler = StandardScaler::new().fit(&[[10.0], [30.0]])?;
/// assert_eq!(scaler.transform(&[[40.0]])?[0], 2.0);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StandardScaler {
    with_mean: bool,
    with_std: bool,
    #[serde(skip)]
    monitor: Monitor,
}

impl Default for StandardScaler {
    fn default() -> Self {
        Self { with_mean: true, with_std: true, monitor: Monitor::default() }
    }
}

impl Settings for StandardScaler {
    const ESTIMATOR: &str = "StandardScaler";
}

impl StandardScaler {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Whether to subtract the mean. Sparse rows need false, and then stay sparse. Default: true.
        with_mean: bool,
        /// Whether to divide by the standard deviation. Default: true.
        with_std: bool,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// Fits the rows that a [`ColumnSummary`] or a `TableSummary` has seen. Fails if there are none.
    ///
    /// ```
    /// use tuidao_workflow::{StandardScaler, prelude::*};
    ///
    /// let mut summary = stream::ColumnSummary::new();
    /// for rows in [[[10.0]], [[30.0]]] {
    ///     summary.update(&Batch::new(rows))?;
    /// }
    /// assert_eq!(StandardScaler::new().fit_summary(&summary)?.scales(), [10.0]);
    /// # Ok::<(), tuidao_workflow::Error>(())
    /// ```
    pub fn fit_summary(&self, summary: &impl AsRef<ColumnSummary>) -> Result<ScalerModel> {
        self.model(ByColumn::of_summary(summary.as_ref())?)
    }

    fn model(&self, ByColumn { schema, total_weight, columns }: ByColumn) -> Result<ScalerModel> {
        let each = |value: fn(&Moments) -> f64| Vec::from_iter(columns.iter().map(value));
        let weights = each(|column| column.mean.weight());
        let variances =
            each(|column| column.squares[0] / column.mean.weight().max(f64::MIN_POSITIVE));
        let fitted = Record {
            settings: SavedSettings::of(self),
            schema,
            mean: each(|column| column.mean.values()[0]),
            mean_remainder: each(|column| column.mean.remainders()[0]),
            scales: variances
                .iter()
                .map(|&v| if self.with_std && v > 0.0 { v.sqrt() } else { 1.0 })
                .collect(),
            variances,
            total_weight,
            present_weights: if weights.iter().all(|&w| w == total_weight) {
                vec![]
            } else {
                weights
            },
            with_mean: self.with_mean,
            with_std: self.with_std,
        };
        Valid::fitted(fitted).map(ScalerModel)
    }
}

impl FitUnsupervised for StandardScaler {
    type Model = ScalerModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<ScalerModel> {
        x.check_numbers()?;
        if self.with_mean && x.is_sparse() {
            let remedy = Remedy::new("give {}").setting("with_mean", false);
            return Err(Error::input("centring would make a sparse x dense").with_remedy(remedy));
        }
        self.model(PresentMoments::of(&Table::new(x, weights), &self.monitor)?.by_column()?)
    }
}

/// One pass.
impl FitBatches for StandardScaler {
    type Model = ScalerModel;
    type Request = ScalerRequest;

    fn fit_source(&self, source: &dyn BatchSource<ScalerRequest>) -> Result<ScalerModel> {
        self.model(source.aggregate(ScalerRequest, &self.monitor)?.by_column()?)
    }
}

/// A fitted [`StandardScaler`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ScalerModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    settings: SavedSettings,
    schema: Schema,
    #[serde(with = "array")]
    mean: Vec<f64>,
    /// What rounding dropped from each mean.
    #[serde(with = "array")]
    mean_remainder: Vec<f64>,
    #[serde(with = "array")]
    scales: Vec<f64>,
    #[serde(with = "array")]
    variances: Vec<f64>,
    total_weight: f64,
    /// Σw over the values of each column; none if there were no gaps.
    #[serde(default, with = "array")]
    present_weights: Vec<f64>,
    with_mean: bool,
    with_std: bool,
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        for values in [&self.mean, &self.mean_remainder, &self.scales, &self.variances] {
            ensure_finite("moments", values, self.schema.n_columns())?;
        }
        if !self.present_weights.is_empty() {
            ensure_finite("weights", &self.present_weights, self.schema.n_columns())?;
        }
        ensure(
            self.total_weight.is_finite() && self.scales.iter().all(|&scale| scale > 0.0),
            "its scales are not positive",
        )
    }
}

impl ScalerModel {
    /// The mean of each feature.
    pub fn mean(&self) -> &[f64] {
        &self.0.mean
    }

    /// The variance of each feature, with Σw as the divisor.
    pub fn variances(&self) -> &[f64] {
        &self.0.variances
    }

    /// What each feature is divided by.
    pub fn scales(&self) -> &[f64] {
        &self.0.scales
    }

    /// Σw over the rows of the fit.
    pub fn total_weight(&self) -> f64 {
        self.0.total_weight
    }

    /// Σw over the values of each feature, if the fit saw gaps.
    pub fn present_weights(&self) -> Option<&[f64]> {
        Some(&self.0.present_weights[..]).filter(|weights| !weights.is_empty())
    }

    /// Whether the mean is subtracted.
    pub fn with_mean(&self) -> bool {
        self.0.with_mean
    }

    /// Whether features are divided by their standard deviation.
    pub fn with_std(&self) -> bool {
        self.0.with_std
    }

    /// Standardised rows back in their own units.
    ///
    /// Fails if `z` has another number of columns than the fit, or holds infinity.
    pub fn inverse_transform(&self, z: impl AsMatrix) -> Result<DMatrix<f64>> {
        let (z, p) = (z.as_matrix()?, self.n_features());
        self.schema().check_matches(&z)?;
        let mut out = memory::zeros(z.nrows() * p)?;
        fill_by_rows(&z, Missing::Allowed, &mut out, |rows, out| {
            for ((out, z), (mean, remainder, scale)) in
                out.iter_mut().zip(rows).zip(self.steps().cycle())
            {
                *out = mean + (remainder + z * scale);
            }
        })?;
        check_kept(&out, p, true)?;
        to_dmatrix(out, p)
    }

    /// The same, as rows that are sparse if `z` is and nothing was centred.
    pub fn inverse_transform_to_matrix(&self, z: impl AsMatrix) -> Result<Matrix<'static>> {
        let z = z.as_matrix()?;
        let dense = || {
            let values: Vec<f64> = self.inverse_transform(&z)?.data.into();
            Matrix::new(values, z.nrows(), z.ncols(), Order::ColumnMajor)
        };
        self.map_sparse(&z, |value, scale| value * scale)?.map_or_else(dense, Ok)
    }

    /// `f(value, scale)` for each stored value, if `x` is sparse and its zeros stay zero.
    fn map_sparse(&self, x: &Matrix, f: fn(f64, f64) -> f64) -> Result<Option<Matrix<'static>>> {
        if self.with_mean() || self.0.present_weights.contains(&0.0) {
            return Ok(None);
        }
        map_sparse_rows(x, self.schema(), self.n_features(), |row, entries| {
            row.for_each(|j, value| entries.push((j, f(value, self.0.scales[j]))));
        })
    }

    /// For each feature, the two parts that are subtracted and the divisor.
    #[doc(hidden)]
    pub fn steps(&self) -> impl Iterator<Item = (f64, f64, f64)> + Clone {
        let (fitted, on) = (&self.0, f64::from(self.0.with_mean));
        let parts = fitted.mean.iter().zip(&fitted.mean_remainder).zip(&fitted.scales);
        parts.map(move |((mean, remainder), &scale)| (on * mean, on * remainder, scale))
    }
}

impl Evaluate for ScalerModel {
    const MISSING: Missing = Missing::Allowed;
    const KEEPS_MISSING: bool = true;

    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        self.0.schema.n_columns()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        for ((out, x), (mean, remainder, scale)) in out.iter_mut().zip(row).zip(self.steps()) {
            *out = ((x - mean) - remainder) / scale;
        }
        let valueless =
            out.iter_mut().zip(&self.0.present_weights).filter(|(_, weight)| **weight == 0.0);
        valueless.for_each(|(out, _)| *out = f64::NAN);
    }
}

impl Transformer for ScalerModel {
    fn transform_to_matrix(&self, x: impl AsMatrix) -> Result<Matrix<'static>> {
        let x = x.as_matrix_like(self.schema())?;
        let sparse = self.map_sparse(&x, |value, scale| value / scale)?;
        sparse.map_or_else(|| dense_outputs(self, &x), Ok)
    }
}

impl Stored for ScalerModel {
    fn kind() -> String {
        "standard-scaler".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: format1::Scaler = decode(payload)?;
        let record = Record {
            settings: SavedSettings::UNKNOWN,
            schema: old.schema.migrate()?,
            mean: old.mean,
            mean_remainder: old.mean_remainder,
            scales: old.scales,
            variances: old.variances,
            total_weight: old.total_weight,
            present_weights: Vec::new(),
            with_mean: old.with_mean,
            with_std: old.with_std,
        };
        Valid::loaded(record).map(Self)
    }
}
