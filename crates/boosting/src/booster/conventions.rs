//! How an imported model differs from one that was trained here.

use serde::{Deserialize, Serialize};
use tuidao_core::label::AnyLabel;
use tuidao_core::storage::ensure;
use tuidao_core::tree::predictor::Preprocessing;

/// What it takes to predict as the model's own library does. It is stored as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Conventions {
    /// The objective that the file names, under XGBoost's name if this crate has it too.
    pub objective: Option<String>,
    /// For each column.
    pub preprocessing: Vec<Preprocessing>,
    /// XGBoost rounds a score to `f32` after each tree.
    pub sums_in_f32: bool,
    /// XGBoost takes a value that a sparse table does not store for missing.
    #[serde(default)]
    pub absent_is_missing: bool,
    /// LightGBM multiplies the raw score by this before the link.
    pub sigmoid: f64,
    /// LightGBM's random forest divides the raw score by the rounds before the link.
    pub averages_rounds: bool,
    /// LightGBM's levels of each categorical column of a frame, which do not say of which column.
    pub pandas_categorical: Vec<Vec<AnyLabel>>,
}

impl Conventions {
    /// A model that differs only in its `preprocessing`.
    pub fn new(preprocessing: Vec<Preprocessing>) -> Self {
        Self {
            objective: None,
            preprocessing,
            sums_in_f32: false,
            absent_is_missing: false,
            sigmoid: 1.0,
            averages_rounds: false,
            pandas_categorical: Vec::new(),
        }
    }

    /// The factor on a raw score of `n_rounds`, before the link.
    pub fn link_scale(&self, n_rounds: usize) -> f64 {
        if self.averages_rounds { self.sigmoid / n_rounds.max(1) as f64 } else { self.sigmoid }
    }

    /// What still holds once rounds have been added here: how the columns are read.
    pub fn continued(self) -> Self {
        let Self { pandas_categorical, absent_is_missing, preprocessing, .. } = self;
        Self { pandas_categorical, absent_is_missing, ..Self::new(preprocessing) }
    }

    pub fn validate(&self, n_columns: usize) -> Result<(), String> {
        ensure(self.preprocessing.len() == n_columns, "its columns are not all described")?;
        ensure(self.sigmoid.is_finite() && self.sigmoid > 0.0, "its sigmoid is not positive")
    }
}
