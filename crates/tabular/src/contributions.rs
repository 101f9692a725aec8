//! Why a row got its prediction: each column's contribution to its score.

use tuidao_core::model::argmax;
use tuidao_core::prelude::*;
use tuidao_core::{Result, blocks, memory};

use crate::attribution::Attribution;
use crate::model::TableModel;

/// The most values that explaining some rows holds at once: 16 MB.
const VALUES_AT_ONCE: usize = 1 << 21;

/// How far each feature moves the score of each row from a base value. Together they are the score.
///
/// | Model | The score is |
/// |---|---|
/// | A regression | The prediction, or the first of several; under a log link its logarithm, for an exposure of 1 |
/// | A tree or forest of classes | The probability of the [class](Self::class) |
/// | Logistic regression and boosting | The log odds of that class; among more than two, its raw score |
///
/// ```
/// use tuidao_tabular::{Algorithm, Experiment, Recipe};
///
/// let table = tuidao_table::Reader::new().read("../datasets/data/diabetes.csv")?;
/// let problem = Experiment::new("progression").on(&table)?;
/// let (outcome, x) = (problem.fit(&Recipe::new(Algorithm::Ridge))?, table.features("progression")?);
/// let found = outcome.model().contributions(&x)?;
/// let score = found.base(0) + found.of(0).iter().sum::<f64>();
/// assert!((score - outcome.model().outputs(&x)?[0]).abs() < 1e-9);
/// # Ok::<(), tuidao_tabular::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Contributions {
    /// For each row, a value for each feature and then the base value.
    values: Vec<f64>,
    n_features: usize,
    /// Empty for a regression.
    classes: Vec<usize>,
}

impl Contributions {
    /// The contribution of each feature to the score of `row`. Panics if there is no such row.
    pub fn of(&self, row: usize) -> &[f64] {
        &self.values[row * (self.n_features + 1)..][..self.n_features]
    }

    /// The score of an average training row, to which the contributions of `row` are added.
    pub fn base(&self, row: usize) -> f64 {
        self.values[row * (self.n_features + 1) + self.n_features]
    }

    /// The index of the class whose score this is: the [positive](TableModel::positive_class) one of
    /// two, or else the predicted one. `None` for a regression.
    pub fn class(&self, row: usize) -> Option<usize> {
        self.classes.get(row).copied()
    }

    /// Up to `count` features that moved `row` at all, from the one that moved it most.
    pub fn largest(&self, row: usize, count: usize) -> Vec<usize> {
        let values = self.of(row);
        let mut order: Vec<usize> = (0..values.len()).filter(|&j| values[j] != 0.0).collect();
        let by_size =
            |a: &usize, b: &usize| values[*b].abs().total_cmp(&values[*a].abs()).then(a.cmp(b));
        if count < order.len() {
            order.select_nth_unstable_by(count, by_size);
            order.truncate(count);
        }
        order.sort_unstable_by(by_size);
        order
    }
}

impl TableModel {
    /// Each feature's contribution to each row of `x`, which is as for [`outputs`](Self::outputs).
    ///
    /// # Errors
    /// If the model has no target, if a step such as PCA mixes its columns, or if `outputs` fails.
    pub fn contributions(&self, x: impl AsMatrix) -> Result<Contributions> {
        let (attribution, x) = (Attribution::new(self.pipeline())?, self.read(&x)?);
        let (features, _) = self.split_exposure(&x)?;
        let mut all =
            Contributions { values: vec![], n_features: features.ncols(), classes: vec![] };
        for rows in blocks::ranges(0..x.nrows(), block_len(&attribution)) {
            let block = features.slice_rows(rows.clone());
            let some = self
                .pipeline()
                .outputs(&block)
                .and_then(|outputs| self.explain(&attribution, &block, &outputs));
            let some = some.map_err(|why| why.map_row(|row| rows.start + row))?;
            memory::reserve(&mut all.values, some.values.len())?;
            all.values.extend(some.values);
            all.classes.extend(some.classes);
        }
        Ok(all)
    }

    /// The same for some `features`, for which the pipeline gives `outputs`.
    pub(crate) fn explain(
        &self,
        attribution: &Attribution,
        features: &Matrix,
        outputs: &[f64],
    ) -> Result<Contributions> {
        let (parts, n_outputs) = (attribution.parts(features)?, self.pipeline().last().n_outputs());
        let (mut values, mut classes) = (Vec::new(), Vec::new());
        for (row, outputs) in outputs.chunks_exact(n_outputs).enumerate() {
            let class =
                self.classes().map(|_| self.positive_class().unwrap_or_else(|| argmax(outputs)));
            // The one score of two classes is the log odds of the second.
            let (score, sign) = match class {
                Some(class) if parts.n_scores < n_outputs => {
                    (0, if class == 1 { 1.0 } else { -1.0 })
                }
                _ => (class.unwrap_or(0), 1.0),
            };
            values.extend(parts.of(row, score).iter().map(|part| sign * part + 0.0));
            classes.extend(class);
        }
        Ok(Contributions { values, n_features: features.ncols(), classes })
    }
}

/// How many rows to explain at a time.
pub(crate) fn block_len(attribution: &Attribution) -> usize {
    (VALUES_AT_ONCE / attribution.values_per_row()).max(1)
}
