//! Additive attribution: how much each input column of a pipeline adds to each of its scores.
//!
//! Trees give exact SHAP values. A linear model gives β (z − mean of z) for each term z, which is its
//! SHAP value if the columns are taken as independent. The parts of the terms that one column became,
//! such as its levels and the mark of its gaps, are added up.

use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, memory};
use tuidao_linear_models::Terms;
use tuidao_models::{AnyModel, AnyPipeline};

/// The code of the level that stands for gaps.
const GAP: u32 = u32::MAX;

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
    terms: Vec<Terms<'m>>,
}

impl<'m> Attribution<'m> {
    /// Fails if the model is not supervised, or a step mixes columns.
    pub fn new(pipeline: &'m AnyPipeline) -> Result<Self> {
        use AnyModel::*;
        let refuse = |problem: String| Error::parameter("explain", problem);
        let terms = match pipeline.last() {
            Linear(model) => vec![model.terms()],
            MultiLinear(model) => model.targets().iter().map(|target| target.terms()).collect(),
            Glm(model) => vec![model.linear().terms()],
            Logistic(model) => model.terms(),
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
        Ok(Self { pipeline, sources, terms })
    }

    pub fn is_linear(&self) -> bool {
        !self.terms.is_empty()
    }

    /// About how many values the work holds for each row.
    pub fn values_per_row(&self) -> usize {
        let width = self.pipeline.schema().n_columns() + 1;
        self.pipeline.last().n_outputs().saturating_mul(width).saturating_add(self.sources.len())
    }

    /// Fails on rows that the pipeline refuses.
    pub fn parts(&self, x: &Matrix) -> Result<Parts> {
        let z = self.pipeline.last_input(x)?;
        let shap = match self.pipeline.last() {
            AnyModel::TreeClassifier(model) => model.shap_values(&z),
            AnyModel::TreeRegressor(model) => model.shap_values(&z),
            AnyModel::ForestClassifier(model) => model.shap_values(&z),
            AnyModel::ForestRegressor(model) => model.shap_values(&z),
            AnyModel::BoostingClassifier(model) => model.booster().shap_values(&z),
            AnyModel::BoostingRegressor(model) => model.booster().shap_values(&z),
            linear => return linear.outputs(&z).and_then(|_| self.linear_parts(&z, x.ncols())),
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

    fn linear_parts(&self, z: &Matrix, n_columns: usize) -> Result<Parts> {
        let mut parts = Parts::zeros(z.nrows(), self.terms.len(), n_columns)?;
        for (score, Terms { sources, coef, centre, at_centre }) in self.terms.iter().enumerate() {
            let mut start = vec![0.0; n_columns];
            start.push(*at_centre);
            let has_levels =
                sources.iter().any(|source| source.1.is_some()) || sources.len() != z.ncols();
            if let Some(sparse) = z.sparse().filter(|_| !has_levels) {
                (0..coef.len()).for_each(|j| start[self.sources[j]] -= coef[j] * centre[j]);
                (0..z.nrows()).for_each(|row| parts.of_mut(row, score).copy_from_slice(&start));
                sparse.for_each(|row, j, value| {
                    parts.of_mut(row, score)[self.sources[j]] += coef[j] * value
                });
                continue;
            }
            z.for_each_row(0..z.nrows(), Missing::Allowed, |row, values| {
                let out = parts.of_mut(row, score);
                out.copy_from_slice(&start);
                for (term, &(column, code)) in sources.iter().enumerate() {
                    let value = match code {
                        None => values[column],
                        Some(GAP) => values[column].is_nan().into(),
                        Some(code) => (values[column] == f64::from(code)).into(),
                    };
                    out[self.sources[column]] += coef[term] * (value - centre[term]);
                }
                Ok(())
            })?;
        }
        Ok(parts)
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
