//! Out-of-bag predictions for every training row.
//!
//! A row with the share p of the weight is missed by d draws with the chance (1 − p)ᵈ ≈ e^(−pd).
//! That is 37% for equal weights, but next to nothing for a heavy row, such as one of a rare class
//! under balanced weights. A score that left those rows out would flatter the forest.
//!
//! So the rows that are seldom or never out of bag are cross-validated. They are dealt into folds,
//! and for each fold a tree is grown like the forest's own, but without that fold. These trees add
//! their predictions for the fold, and are then dropped: the forest does not change.
//!
//! If rows have groups or times, the forest's trees have all seen a row's relatives. Then every row
//! is cross-validated, by folds that respect the grouping.

use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, select};
use tuidao_core::{Result, memory, parallel, random};

use super::trainer::{Trainer, row_stream};
use crate::bootstrap::{Bootstrap, balance};
use crate::cart::Cart;
use crate::ensemble::{self, RowSet};
use crate::out_of_bag::OutOfBag;
use crate::problem::Problem;
use crate::sample::{Sample, class_weights, folds, total_weight};
use crate::settings::Params;

/// A row that is out of bag less often than this has too few trees for a steady prediction.
const MIN_OUT_OF_BAG_CHANCE: f64 = 0.1;

/// A fold holds out about a fifth of a class's weight at most. With a fifth as many rounds of folds
/// as the forest has trees, cross-validation never grows more trees than the fit did.
const MAX_FOLDS: usize = 5;

/// Tells the random streams of cross-validation from those of the forest's trees, which end in 0 or 1.
const STREAM: u64 = 2;

/// The predictions for the `problem` on which `trees` were grown, with `trainer` if it is still there.
pub fn predict(
    params: &Params,
    trees: &[Cart],
    problem: Problem,
    trainer: Option<&Trainer>,
) -> Result<OutOfBag> {
    let Problem { x, targets, weights, grouping, .. } = problem;
    let (draws, samples) = (params.draws(weights)?, targets.samples(weights)?);
    let mut sums = ensemble::Sums::new(x.nrows(), targets.width())?;
    let to_validate = if *grouping == Grouping::Independent {
        let bootstrap = Bootstrap::new(&samples)?;
        let missed = |index: usize| {
            params.monitor.poll()?;
            let drawn = bootstrap.draw(draws, &mut row_stream(params, index))?;
            Ok(RowSet::of(&drawn, x.nrows())?.complement())
        };
        let missed = parallel::try_map(0..trees.len(), 1, missed)?;
        sums.add(trees, &missed, x, &params.monitor)?;
        seldom_out_of_bag(&samples, draws, &sums)
    } else {
        samples.clone()
    };

    if !to_validate.is_empty() {
        let new_trainer;
        let trainer = match trainer {
            Some(trainer) => trainer,
            None => {
                new_trainer = Trainer::new(params, problem)?;
                &new_trainer
            }
        };
        let validation = Validation { params, problem, trainer, samples: &samples, draws };
        validation.add_predictions(&to_validate, &mut sums)?;
    }
    OutOfBag::new(sums, targets, problem.row_weights)
}

fn seldom_out_of_bag(samples: &[Sample], draws: usize, sums: &ensemble::Sums) -> Vec<Sample> {
    let total = total_weight(samples);
    // The share of the weight at which (1 − p)ᵈ falls to the least chance.
    let heavy_share = -(MIN_OUT_OF_BAG_CHANCE.ln() / draws as f64).exp_m1();
    let is_seldom = |sample: &Sample| {
        sample.weight > heavy_share * total || sums.count(sample.row as usize) == 0
    };
    samples.iter().copied().filter(is_seldom).collect()
}

struct Validation<'a> {
    params: &'a Params,
    problem: Problem<'a>,
    trainer: &'a Trainer<'a>,
    /// All rows of positive weight.
    samples: &'a [Sample],
    draws: usize,
}

impl Validation<'_> {
    fn add_predictions(&self, to_validate: &[Sample], sums: &mut ensemble::Sums) -> Result<()> {
        let (n_folds, n_rounds) =
            (self.n_folds(to_validate), self.params.n_estimators.div_ceil(MAX_FOLDS));
        let round = |round: usize| {
            self.round(
                to_validate,
                n_folds,
                random::hash(self.params.seed, &[round as u64, STREAM]),
            )
        };
        // Only a few rounds' trees are alive at once. Rows add them in order, whatever the batch.
        for rounds in tuidao_core::blocks::ranges(0..n_rounds, rayon::current_num_threads()) {
            let grown = parallel::try_map(rounds, 1, round)?;
            let (trees, held_out): (Vec<_>, Vec<_>) = grown.into_iter().flatten().unzip();
            sums.add(&trees, &held_out, self.problem.x, &self.params.monitor)?;
        }
        Ok(())
    }

    /// As few folds as leave most of each class's weight to learn from.
    fn n_folds(&self, to_validate: &[Sample]) -> usize {
        let [part, whole] = [to_validate, self.samples]
            .map(|rows| class_weights(rows, self.problem.targets.width()));
        let share = part.iter().zip(whole).map(|(part, whole)| part / whole).fold(0.0, f64::max);
        ((share * MAX_FOLDS as f64).ceil() as usize).clamp(1, MAX_FOLDS).min(to_validate.len())
    }

    /// One tree for each fold of `to_validate`, with the rows that it is to predict.
    fn round(
        &self,
        to_validate: &[Sample],
        n_folds: usize,
        seed: u64,
    ) -> Result<Vec<(Cart, RowSet)>> {
        let Problem { x, grouping, .. } = self.problem;
        let splits = match n_folds {
            1 => vec![split::Split { train: Vec::new(), test: (0..to_validate.len()).collect() }],
            _ => folds(to_validate, grouping, n_folds, seed)?,
        };
        let grow = |(fold, split): (usize, split::Split)| {
            let held_out = RowSet::of(&select(to_validate, &split.test), x.nrows())?;
            let train = if *grouping == Grouping::Independent {
                let mut train = memory::collect(self.samples.iter().copied())?;
                train.retain(|sample| !held_out.contains(sample.row as usize));
                train
            } else {
                select(to_validate, &split.train)
            };
            let seed = random::hash(seed, &[fold as u64]);
            (!train.is_empty()).then(|| Ok((self.grow(train, seed)?, held_out))).transpose()
        };
        Ok(parallel::try_map(splits.into_iter().enumerate(), 1, grow)?
            .into_iter()
            .flatten()
            .collect())
    }

    /// A tree such as a forest fitted on `train` alone would have.
    fn grow(&self, mut train: Vec<Sample>, seed: u64) -> Result<Cart> {
        self.params.monitor.poll()?;
        if self.params.class_weight == ClassWeight::Balanced {
            balance(&mut train, self.problem.targets.width());
        }
        let share = train.len() as f64 / self.samples.len() as f64;
        let draws = (share * self.draws as f64).ceil() as usize;
        let mut drawn = Bootstrap::new(&train)?.draw(draws, &mut random::stream(seed, &[0]))?;
        self.trainer.grow_member(&mut drawn, random::hash(seed, &[1]))
    }
}
