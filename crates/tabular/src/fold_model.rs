//! The model of one fold: its held-out predictions, and the permutation importance of each feature.
//!
//! Shuffling a column and predicting again reads every column, so all of them cost the square of
//! their number. In a linear model a shuffle only swaps that column's part of the score between rows.

use rand::seq::SliceRandom;
use tuidao_core::loss::Link;
use tuidao_core::metrics::Metric;
use tuidao_core::model::argmax;
use tuidao_core::prelude::*;
use tuidao_core::{Result, parallel, random};
use tuidao_models::{AnyModel, AnyPipeline};
use tuidao_workflow::{HeldOut, PermutationImportance, Scores};

use crate::attribution::Attribution;
use crate::exposure;
use crate::scores::{self, HeldOutPredictions, Prediction, log_odds_ratio};
use crate::target::is_constant;

/// The held-out rows of a fold on which importance is measured.
const MAX_PERMUTED_ROWS: usize = 2000;
/// Fewer rows are shuffled repeatedly, but at most this often.
const MAX_PERMUTATIONS: usize = 5;
/// The most parts of a linear model's scores that are held: 128 MB.
const MAX_PARTS: usize = 1 << 24;

/// A fold's fitted pipeline, which may have seen only some of the classes.
pub(crate) struct FoldModel {
    pub pipeline: AnyPipeline,
    /// The index of each of the pipeline's classes among all. Empty for a regression.
    pub class_indices: Vec<usize>,
    /// The share of the second class in the fit.
    pub prior: f64,
}

impl FoldModel {
    fn prediction(&self, outputs: &[f64], y: f64, exposure: f64) -> Prediction {
        if self.class_indices.is_empty() {
            return Prediction {
                value: outputs[0] * exposure,
                rate: outputs[0],
                ..Prediction::default()
            };
        }
        let predicted = argmax(outputs);
        Prediction {
            value: self.class_indices[predicted] as f64,
            likelihood: self.class_indices.binary_search(&(y as usize)).map_or(0.0, |k| outputs[k]),
            rate: outputs[predicted],
            evidence: log_odds_ratio(outputs[1], self.prior),
        }
    }

    /// The predictions for `rows`, with the features `x` in place of their own.
    pub fn predict(&self, x: &Matrix, rows: &TrainingData<f64>) -> Result<HeldOutPredictions> {
        let (y, exposures, mut predictions) = (rows.y(), exposure::of(rows), Vec::new());
        self.pipeline.for_each_row(x, |outputs| {
            let row = predictions.len();
            predictions.push(self.prediction(outputs, y[row], exposures[row]));
            Ok(())
        })?;
        Ok(HeldOutPredictions::new(y, rows.weights().as_slice(), predictions))
    }

    /// For each feature, how much worse `metric` gets when it is shuffled; `None` if the rows of `test`
    /// are too alike to have that score.
    pub fn importances(
        &self,
        test: &TrainingData<f64>,
        metric: Metric,
        seed: u64,
        monitor: &Monitor,
    ) -> Result<Option<Vec<f64>>> {
        let n = test.n_rows();
        let sample =
            test.select_rows(&Vec::from_iter((0..n).step_by(n.div_ceil(MAX_PERMUTED_ROWS))))?;
        if scores::min_distinct(metric) > 1 && is_constant(sample.y()) {
            return Ok(None);
        }
        let n_repeats = (MAX_PERMUTED_ROWS / 2 / sample.n_rows()).clamp(1, MAX_PERMUTATIONS);
        let shuffling = Shuffling { model: self, rows: &sample, metric, n_repeats, seed, monitor };
        let attribution = Attribution::new(&self.pipeline)?;
        let n_parts =
            (sample.x().ncols() * self.pipeline.last().n_outputs()).saturating_mul(sample.n_rows());
        match attribution.is_linear() && n_parts <= MAX_PARTS {
            true => shuffling.of_parts(&attribution).map(Some),
            false => shuffling.of_columns().map(Some),
        }
    }
}

struct Shuffling<'a> {
    model: &'a FoldModel,
    rows: &'a TrainingData<'a, f64>,
    metric: Metric,
    n_repeats: usize,
    seed: u64,
    monitor: &'a Monitor,
}

impl Shuffling<'_> {
    fn score(&self, predictions: HeldOutPredictions) -> Result<f64> {
        Ok(scores::oriented(self.metric, predictions.accumulate(self.metric)?.score()?))
    }

    fn of_columns(&self) -> Result<Vec<f64>> {
        let rows = self.rows;
        let score = |model: &FoldModel, shuffled: &HeldOut<f64>| {
            self.score(model.predict(shuffled.x, rows)?)
        };
        let importances = PermutationImportance::new()
            .n_repeats(self.n_repeats)
            .seed(self.seed)
            .monitor(self.monitor.silent())
            .measure(self.model, rows.x(), rows.y(), rows.weights().as_slice(), score)?;
        Ok(importances.iter().map(Scores::mean).collect())
    }

    /// The same values, by the same shuffles, for a linear model.
    fn of_parts(&self, attribution: &Attribution) -> Result<Vec<f64>> {
        let (parts, y, exposures) =
            (attribution.parts(self.rows.x())?, self.rows.y(), exposure::of(self.rows));
        let (last, k) = (self.model.pipeline.last(), parts.n_scores);
        let sums: Vec<f64> =
            (0..y.len() * k).map(|at| parts.of(at / k, at % k).iter().sum()).collect();
        let score = |column: usize, from: &[usize]| {
            // The one score of two classes is set against a score of 0 for the first.
            let mut z = vec![0.0; last.n_outputs()];
            let first = z.len() - k;
            let predict = |row: usize| {
                z[0] = 0.0;
                for score in 0..k {
                    let change = parts.of(from[row], score)[column] - parts.of(row, score)[column];
                    z[first + score] = sums[row * k + score] + change;
                }
                match last {
                    AnyModel::Logistic(_) => Link::Softmax.apply(&mut z),
                    AnyModel::Glm(model) => model.family().link.apply(&mut z),
                    _ => {}
                }
                self.model.prediction(&z, y[row], exposures[row])
            };
            self.score(HeldOutPredictions::new(
                y,
                self.rows.weights().as_slice(),
                (0..y.len()).map(predict).collect(),
            ))
        };
        let in_place: Vec<usize> = (0..y.len()).collect();
        let unshuffled = score(0, &in_place)?;
        let importance = |column: usize| {
            let decrease = |repeat: usize| {
                self.monitor.poll()?;
                let mut from = in_place.clone();
                from.shuffle(&mut random::stream(self.seed, &[column as u64, repeat as u64]));
                Ok(unshuffled - score(column, &from)?)
            };
            Ok(Scores((0..self.n_repeats).map(decrease).collect::<Result<_>>()?).mean())
        };
        parallel::try_map(0..self.rows.x().ncols(), 1, importance)
    }
}

#[cfg(test)]
mod tests {
    use tuidao_linear_models::{LogisticRegression, PoissonRegressor};

    use super::*;
    use crate::preprocessing::Preprocessed;

    #[test]
    fn swapping_parts_gives_the_importances_of_shuffling_columns() {
        let draw =
            |row: usize, j: u64, levels: u64| (random::hash(1, &[row as u64, j]) % levels) as f64;
        let cell = |row: usize, j: usize| match j {
            0 => draw(row, 0, 4),
            1 if row.is_multiple_of(7) => f64::NAN,
            _ => draw(row, j as u64, 1000) / 100.0,
        };
        let values = DMatrix::from_fn(150, 3, cell);
        let kinds = [ColumnKind::Category, ColumnKind::Number, ColumnKind::Number];
        let (x, monitor) =
            (values.as_matrix().unwrap().with_kinds(kinds).unwrap(), Monitor::default());
        for (n_classes, metric) in
            [(0, Metric::Deviance { power: 1.0 }), (2, Metric::Auc), (3, Metric::LogLoss)]
        {
            let signal = |row| (cell(row, 0) + cell(row, 2) + draw(row, 9, 6)) as usize;
            let y: Vec<usize> =
                (0..150).map(|row| (signal(row) / 7).min((n_classes + 9) % 10)).collect();
            let labels: Vec<AnyLabel> = y.iter().map(|&y| AnyLabel::Integer(y as i128)).collect();
            let y: Vec<f64> = y.iter().map(|&y| y as f64).collect();
            let Preprocessed { mut steps, x: z } =
                Preprocessed::for_linear(&x, &Weights::uniform(150), &monitor).unwrap();
            steps.push(match n_classes {
                0 => PoissonRegressor::new().alpha(0.01).fit(&z, &y).unwrap().into(),
                _ => LogisticRegression::new().fit(&z, &labels).unwrap().into(),
            });
            let pipeline = AnyPipeline::new(steps).unwrap();
            let model =
                &FoldModel { pipeline, class_indices: (0..n_classes).collect(), prior: 0.5 };
            let rows = &TrainingData::new(&x, &y).unwrap();
            let shuffling =
                Shuffling { model, rows, metric, n_repeats: 2, seed: 3, monitor: &monitor };
            let fast = shuffling.of_parts(&Attribution::new(&model.pipeline).unwrap()).unwrap();
            tuidao_contract::assert_close(
                &fast,
                &shuffling.of_columns().unwrap(),
                1e-9,
                metric.name(),
            );
            assert!(fast[2] > 0.05, "{fast:?}");
        }
    }
}
