//! Scaling to a range: z = low + (high − low) · (x − min) / (max − min), for each feature.
//!
//! The minimum is subtracted before anything is multiplied, so an offset costs no digits.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::Missing;
use tuidao_core::model::{Evaluate, fill_by_rows, to_dmatrix};
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::storage::format1::decode;
use tuidao_core::storage::{Valid, Validate, array, ensure, ensure_finite};
use tuidao_core::{check, memory, setters};

use crate::columns::map_columns;
use crate::{Error, Result, format1};

/// Maps each feature's least value to 0 and its greatest to 1. A constant feature is only shifted.
///
/// Missing values stay missing.
///
/// ```
/// use tuidao_workflow::{MinMaxScaler, prelude::*};
///
/// let scaler = MinMaxScaler::new().fit(&[[10.0], [30.0]])?;
/// assert_eq!(scaler.transform(&[[15.0]])?[0], 0.25);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MinMaxScaler {
    feature_range: (f64, f64),
    clip: bool,
    #[serde(skip)]
    monitor: Monitor,
}

impl Default for MinMaxScaler {
    fn default() -> Self {
        Self { feature_range: (0.0, 1.0), clip: false, monitor: Monitor::default() }
    }
}

impl Settings for MinMaxScaler {
    const ESTIMATOR: &str = "MinMaxScaler";
}

impl MinMaxScaler {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Where the least and the greatest value go. Default: (0, 1).
        feature_range: (f64, f64),
        /// Whether later values outside that range are moved to its ends. Default: false.
        clip: bool,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }
}

fn is_range((low, high): (f64, f64)) -> bool {
    low < high && (high - low).is_finite()
}

impl FitUnsupervised for MinMaxScaler {
    type Model = MinMaxModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<MinMaxModel> {
        let range = self.feature_range;
        check::require(
            "feature_range",
            format!("{range:?}"),
            is_range(range),
            "finite and rising",
        )?;
        x.check_numbers()?;
        x.check_dense("MinMaxScaler")?;
        let extremes = map_columns(x, weights, &self.monitor, |_, column| {
            let ends = column.present.iter().map(|&(value, _)| (value, value));
            Ok(ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default())
        })?;
        let (min, max) = extremes.into_iter().unzip();
        let fitted = Record {
            settings: SavedSettings::of(self),
            schema: x.schema()?,
            min,
            max,
            range,
            clip: self.clip,
        };
        Valid::fitted(fitted).map(MinMaxModel)
    }
}

/// A fitted [`MinMaxScaler`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MinMaxModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    settings: SavedSettings,
    schema: Schema,
    #[serde(with = "array")]
    min: Vec<f64>,
    #[serde(with = "array")]
    max: Vec<f64>,
    range: (f64, f64),
    clip: bool,
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        ensure_finite("minima", &self.min, self.schema.n_columns())?;
        ensure_finite("maxima", &self.max, self.schema.n_columns())?;
        let mut ends = self.min.iter().zip(&self.max);
        let sound = ends.all(|(&min, &max)| min == max || is_range((min, max)));
        ensure(sound && is_range(self.range), "its ranges are not finite and rising")
    }
}

impl MinMaxModel {
    /// The least value of each feature in the fit; 0 if all were missing.
    pub fn data_min(&self) -> &[f64] {
        &self.0.min
    }

    /// The greatest value of each feature in the fit; 0 if all were missing.
    pub fn data_max(&self) -> &[f64] {
        &self.0.max
    }

    /// Where the least and the greatest value of each feature go.
    pub fn feature_range(&self) -> (f64, f64) {
        self.0.range
    }

    /// Whether later values outside that range are moved to its ends.
    pub fn clips(&self) -> bool {
        self.0.clip
    }

    /// For each feature, the factor and the offset in z = factor · x + offset.
    ///
    /// Prefer [`transform`](Transformer::transform), as that formula loses digits far from 0.
    pub fn factors_and_offsets(&self) -> (Vec<f64>, Vec<f64>) {
        let (low, high) = self.0.range;
        let factors = self.spans().map(|(min, span)| (min, (high - low) / span));
        factors.map(|(min, factor)| (factor, low - min * factor)).unzip()
    }

    /// Scaled rows back in their own units. Fails on other columns, infinity or overflow.
    pub fn inverse_transform(&self, z: impl AsMatrix) -> Result<DMatrix<f64>> {
        let (z, (low, high)) = (z.as_matrix()?, self.0.range);
        self.schema().check_matches(&z)?;
        let mut out = memory::zeros(z.nrows() * z.ncols())?;
        fill_by_rows(&z, Missing::Allowed, &mut out, |rows, out| {
            for ((out, z), (min, span)) in out.iter_mut().zip(rows).zip(self.spans().cycle()) {
                *out = min + (z - low) / (high - low) * span;
            }
        })?;
        if out.iter().any(|value| value.is_infinite()) {
            return Err(Error::overflow());
        }
        to_dmatrix(out, z.ncols())
    }

    /// For each feature, what is subtracted and the divisor.
    #[doc(hidden)]
    pub fn spans(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        let ends = self.0.min.iter().zip(&self.0.max);
        ends.map(|(&min, &max)| (min, if max > min { max - min } else { 1.0 }))
    }
}

impl Evaluate for MinMaxModel {
    const MISSING: Missing = Missing::Allowed;
    const KEEPS_MISSING: bool = true;

    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        self.0.min.len()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        let (low, high) = self.0.range;
        for ((out, x), (min, span)) in out.iter_mut().zip(row).zip(self.spans()) {
            let z = low + (high - low) * ((x - min) / span);
            *out = if self.0.clip { z.clamp(low, high) } else { z };
        }
    }
}

impl Transformer for MinMaxModel {}

impl Stored for MinMaxModel {
    fn kind() -> String {
        "min-max-scaler".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: format1::MinMax = decode(payload)?;
        let record = Record {
            settings: SavedSettings::UNKNOWN,
            schema: old.schema.migrate()?,
            min: old.min,
            max: old.max,
            range: old.range,
            clip: old.clip,
        };
        Valid::loaded(record).map(Self)
    }
}
