//! The stored form of a table model, in format 2.

use serde::{Deserialize, Serialize};
use tuidao_core::storage::{Validate, ensure};
use tuidao_models::AnyPipeline;
use tuidao_table::Layout;

use crate::scores::Score;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TableModelRecord {
    pub layout: Layout,
    /// The columns of `layout` and then the exposure, by which each prediction is multiplied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout_with_exposure: Option<Layout>,
    /// The whole file of each step. A pipeline's record has the same field, so `AnyPipeline` reads both.
    pub steps: AnyPipeline,
    pub provenance: Provenance,
}

/// How a model came about, as far as that is known.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Provenance {
    pub target: Option<String>,
    pub n_rows: Option<usize>,
    /// The settings that were given or tuned, in words. The steps hold all their settings.
    pub choices: Vec<String>,
    /// The folds of `scores`, in words.
    pub folds: String,
    pub scores: Vec<Score>,
    /// Whether the first of two classes is the positive one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub first_is_positive: bool,
}

impl Validate for TableModelRecord {
    fn validate(&self) -> Result<(), String> {
        let width = self.layout.columns().len();
        ensure(self.steps.schema().n_columns() == width, "its steps do not take its columns")?;
        if let Some(wider) = &self.layout_with_exposure {
            let is_one_more =
                wider.columns().eq(self.layout.columns().chain(wider.columns().last()));
            let is_rate = self.steps.last().n_outputs() == 1;
            ensure(is_one_more && is_rate, "its exposure does not fit its columns and steps")?;
        }
        let mut values = self.provenance.scores.iter().flat_map(|s| [s.mean, s.std, s.baseline]);
        ensure(values.all(f64::is_finite), "its scores are not finite")
    }
}
