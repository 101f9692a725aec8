//! Permutation importance: how far a score falls when one column is shuffled.
//!
//! Shuffling keeps a column's values and cuts their tie to the target. Measured on held-out rows it
//! does not favour columns with many values, as a tree's impurity importance does. Two columns that
//! say the same cover for each other, so both can look unimportant.

use rand::seq::SliceRandom;
use tuidao_core::matrix::Order;
use tuidao_core::prelude::*;
use tuidao_core::{check, random, setters};

use crate::{HeldOut, Result, Scores};

/// Measures what each column is worth to a fitted model.
///
/// ```
/// use tuidao_linear_models::Ridge;
/// use tuidao_workflow::{PermutationImportance, prelude::*, scoring};
///
/// let (train, test) = tuidao_datasets::diabetes().train_test(0.25, 7)?;
/// let model = Ridge::new().fit(&train.x, &train.y)?;
/// let importances = PermutationImportance::new().measure(&model, &test.x, &test.y, None, scoring::r2)?;
/// let (age, bmi) = (importances[0].mean(), importances[2].mean());
/// assert!(bmi > 0.1 && age.abs() < 0.02);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PermutationImportance {
    n_repeats: usize,
    seed: u64,
    monitor: Monitor,
}

impl Default for PermutationImportance {
    fn default() -> Self {
        Self { n_repeats: 5, seed: random::DEFAULT_SEED, monitor: Monitor::default() }
    }
}

impl PermutationImportance {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How often each column is shuffled. Default: 5.
        n_repeats: usize,
        /// The seed of the shuffles. Default: 0.
        seed: u64,
        /// A callback that can cancel the work.
        monitor: Monitor,
    }

    /// For each column, the fall in `score` under each shuffle of the rows of positive weight.
    ///
    /// Fails if the input is empty or mismatched, or if the score does.
    pub fn measure<Y: Sync, M: Sync>(
        &self,
        model: &M,
        x: impl AsMatrix,
        y: &[Y],
        weights: Option<&[f64]>,
        score: impl Fn(&M, &HeldOut<Y>) -> Result<f64> + Sync,
    ) -> Result<Vec<Scores>> {
        check::at_least("n_repeats", self.n_repeats, 1)?;
        let data = TrainingData::new(&x, y)?.with_weights(weights)?;
        let (x, held_out) = (data.x(), HeldOut::from(&data));
        let unshuffled = score(model, &held_out)?;

        let rows: Vec<usize> =
            (0..x.nrows()).filter(|&row| data.weights().get(row) > 0.0).collect();
        // The model needs the levels, as they may differ from its own.
        let (values, schema) = (x.try_to_dmatrix()?, x.kinds().map(|_| x.schema()).transpose()?);
        let columns: Vec<&[f64]> = values.as_slice().chunks(x.nrows()).collect();
        tuidao_core::parallel::try_map(columns.iter().enumerate(), 1, |(j, column)| {
            let decrease = |repeat: usize| {
                self.monitor.poll()?;
                let (mut from, mut shuffled) = (rows.clone(), column.to_vec());
                from.shuffle(&mut random::stream(self.seed, &[j as u64, repeat as u64]));
                rows.iter().zip(from).for_each(|(&to, from)| shuffled[to] = column[from]);
                let mut columns = columns.clone();
                columns[j] = &shuffled;
                let x = Matrix::from_slices(columns, Order::ColumnMajor)?;
                let x = &schema.iter().try_fold(x, |x, schema| x.with_schema(schema))?;
                Ok(unshuffled - score(model, &HeldOut { x, ..held_out })?)
            };
            (0..self.n_repeats).map(decrease).collect::<Result<_>>().map(Scores)
        })
    }
}
