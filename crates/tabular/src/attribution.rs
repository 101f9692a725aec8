//! Additive attribution: how much each input column of a pipeline adds to each of its scores.
//!
//! Trees give exact SHAP values. A linear model gives β (z − mean of z) for each term z, which is its
//! SHAP value if the columns are taken as independent. The parts of the terms that one column became,
//! such as its levels and the mark of its gaps, are added up.

use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, memory};
use tuidao_linear_models::{Effect, Effects};
use tuidao_models::{AnyModel, AnyPipeline};

/// For each row and each score, a part for each column and then the base value.
pub(crate) struct Parts {
    values: Vec<f64>,
    pub n_scores: usize,
    len: usize,
}

impl Parts {
    fn zeros(n_rows: usize, n_scores: usize, n_columns: usize) -> Result<Self> {
        let len = n_columns + 1;
        Ok(Self {
            values: memory::zeros(n_rows.saturating_mul(n_scores).saturating_mul(len))?,
            n_scores,
            len,
        })
    }

    pub fn of(&self, row: usize, score: usize) -> &[f64] {
        &self.values[(row * self.n_scores + score) * self.len..][..self.len]
    }

    fn of_mut(&mut self, row: usize, score: usize) -> &mut [f64] {
        &mut self.values[(row * self.n_scores + score) * self.len..][..self.len]
    }
}

/// Traces the scores of a supervised pipeline back to its input.
pub(crate) struct Attribution<'m> {
    pipeline: &'m AnyPipeline,
    /// For each column that the last step takes, the input column from which it comes.
    sources: Vec<usize>,
    /// For each score, if the last step is linear.
    effects: Vec<Effects>,
}

impl<'m> Attribution<'m> {
    /// Fails if the model is not supervised, or a step mixes columns.
    pub fn new(pipeline: &'m AnyPipeline) -> Result<Self> {
        use AnyModel::*;
        let refuse = |problem: String| Error::parameter("explain", problem);
        let effects = match pipeline.last() {
            Linear(model) => model.effects(),
            MultiLinear(model) => model.effects(),
            Glm(model) => model.linear().effects(),
            Logistic(model) => model.effects(),
            TreeClassifier(_) | TreeRegressor(_) | ForestClassifier(_) | ForestRegressor(_) => {
                vec![]
            }
            BoostingClassifier(_) | BoostingRegressor(_) => vec![],
            other => {
                return Err(refuse(format!(
                    "needs a model of a target, but this is a {}",
                    other.kind()
                )));
            }
        };
        let mut sources: Vec<usize> = (0..pipeline.schema().n_columns()).collect();
        for step in &pipeline.steps()[..pipeline.steps().len() - 1] {
            let mixes = || refuse(format!("cannot trace columns through a {}", step.kind()));
            sources = split::select(&sources, &step_sources(step).ok_or_else(mixes)?);
        }
        Ok(Self { pipeline, sources, effects })
    }

    pub fn is_linear(&self) -> bool {
        !self.effects.is_empty()
    }

    /// About how many values the work holds for each row.
    pub fn values_per_row(&self) -> usize {
        let width = self.pipeline.schema().n_columns() + 1;
        self.pipeline.last().n_outputs().saturating_mul(width).saturating_add(self.sources.len())
    }

    /// Fails on rows that the pipeline refuses.
    pub fn parts(&self, x: &Matrix) -> Result<Parts> {
        let z = self.pipeline.last_input(x)?;
        if let Some(parts) = self.sparse_linear_parts(&z, x.ncols())? {
            return Ok(parts);
        }
        let shap = match self.pipeline.last() {
            AnyModel::Linear(model) => model.shap_values(&z),
            AnyModel::MultiLinear(model) => model.shap_values(&z),
            AnyModel::Glm(model) => model.shap_values(&z),
            AnyModel::Logistic(model) => model.shap_values(&z),
            AnyModel::TreeClassifier(model) => model.shap_values(&z),
            AnyModel::TreeRegressor(model) => model.shap_values(&z),
            AnyModel::ForestClassifier(model) => model.shap_values(&z),
            AnyModel::ForestRegressor(model) => model.shap_values(&z),
            AnyModel::BoostingClassifier(model) => model.booster().shap_values(&z),
            AnyModel::BoostingRegressor(model) => model.booster().shap_values(&z),
            _ => unreachable!("`new` has refused the other kinds"),
        }?;
        let mut parts = Parts::zeros(x.nrows(), shap.shape()[1], x.ncols())?;
        for row in 0..x.nrows() {
            for score in 0..parts.n_scores {
                let (places, out) =
                    (self.sources.iter().copied().chain([x.ncols()]), parts.of_mut(row, score));
                places.zip(shap.of(row, score)).for_each(|(place, value)| out[place] += value);
            }
        }
        Ok(parts)
    }

    /// The parts of a linear model from the stored values alone, if `z` is sparse and has only numbers.
    fn sparse_linear_parts(&self, z: &Matrix, n_columns: usize) -> Result<Option<Parts>> {
        let Some(sparse) = z.sparse().filter(|_| self.is_linear()) else { return Ok(None) };
        self.pipeline.last().outputs(z)?;
        let mut parts = Parts::zeros(z.nrows(), self.effects.len(), n_columns)?;
        for (score, Effects { base, columns }) in self.effects.iter().enumerate() {
            let (mut start, mut coefs) = (vec![0.0; n_columns], Vec::new());
            for (effect, &source) in columns.iter().zip(&self.sources) {
                let Effect::Slope { mean, coef } = *effect else { return Ok(None) };
                start[source] -= coef * mean;
                coefs.push(coef);
            }
            start.push(*base);
            (0..z.nrows()).for_each(|row| parts.of_mut(row, score).copy_from_slice(&start));
            sparse.for_each(|row, j, value| {
                parts.of_mut(row, score)[self.sources[j]] += coefs[j] * value
            });
        }
        Ok(Some(parts))
    }
}

/// For each output of `step`, the column from which it comes; `None` if it mixes columns.
fn step_sources(step: &AnyModel) -> Option<Vec<usize>> {
    let columns = 0..step.schema().n_columns();
    let sources: Vec<usize> = match step {
        AnyModel::Scaler(_) | AnyModel::MinMax(_) | AnyModel::Ordinal(_) => columns.collect(),
        AnyModel::OneHot(encoder) => encoder.sources().into_iter().map(|source| source.0).collect(),
        AnyModel::Imputer(imputer) => {
            let kept = columns.filter(|j| imputer.dropped().binary_search(j).is_err());
            kept.chain(imputer.indicated().iter().copied()).collect()
        }
        // With several classes, each category becomes a column for every class.
        AnyModel::TargetEncoder(_) => {
            let is_category = |j: usize| step.schema().kinds()[j] == ColumnKind::Category;
            let n_categories = step.schema().category_columns().count();
            let more = step.n_outputs().saturating_sub(columns.len()) / n_categories.max(1);
            columns.flat_map(|j| vec![j; 1 + if is_category(j) { more } else { 0 }]).collect()
        }
        _ => return None,
    };
    (sources.len() == step.n_outputs()).then_some(sources)
}
