//! The search for ridge's α.

use tuidao_core::moments::Table;
use tuidao_core::split::Grouping;
use tuidao_core::stream::{GramSource, ImplicitGram};
use tuidao_core::{Error, Result, check};

use super::folds::{FoldLoss, fold_losses};
use super::grid::{Grid, choose};
use super::leave_one_out::LeaveOneOut;
use super::settings::RidgeCv;
use crate::least_squares;
use crate::model::Solution;

/// scikit-learn's candidates.
const STARTING_ALPHAS: [f64; 3] = [0.1, 1.0, 10.0];
/// The grid grows by this many candidates at once, as they share a decomposition.
const EXTENSION: usize = 6;

pub(super) fn search(settings: &RidgeCv, table: &Table, grouping: &Grouping) -> Result<Solution> {
    let ridge = settings.to_ridge();
    // A row that is left out alone would be predicted from its own group, or from its future.
    let leaves_one_out = settings.cv.is_none() && *grouping == Grouping::Independent;
    let alphas = first_candidates(settings, !leaves_one_out)?;
    let closed_form =
        leaves_one_out.then(|| LeaveOneOut::new(&ridge, table)).transpose()?.flatten();
    let one_out = |alphas: &[f64]| -> Result<Option<Vec<Vec<f64>>>> {
        let errors = closed_form.as_ref().map(|form| form.errors(alphas)).transpose()?.flatten();
        Ok(errors.map(|errors| errors.into_iter().map(|error| vec![error]).collect()))
    };
    let first = one_out(&alphas)?;
    let folds = first.is_none().then(|| settings.cv.clone().unwrap_or_default());
    let strata = vec![(); table.x.nrows()];
    let splits = folds.map(|folds| folds.splits(&strata, table.weights, grouping)).transpose()?;
    let losses = |alphas: &[f64]| match &splits {
        Some(splits) => fold_losses(table, splits, FoldLoss::UnexplainedShare, |fold, score| {
            score(&least_squares::solve_each(&ridge, GramSource::InMemory(fold), alphas)?)
        })
        .map(Some),
        None => one_out(alphas),
    };

    let first = if first.is_some() { first } else { losses(&alphas)? };
    let mut grid = Grid { l1_ratio: 0.0, losses: first.unwrap_or_default(), alphas };
    if settings.alphas.is_none() {
        // Each end in turn; the second reversal restores the order.
        for _ in 0..2 {
            // A decomposition serves many candidates, where an iterative fit costs each the same.
            grid.extend(
                if ImplicitGram::suits(table.x) && splits.is_some() { 1 } else { EXTENSION },
                losses,
            )?;
            grid.reverse();
        }
    }
    let mean_weight = table.weights.total() / table.x.nrows() as f64;
    let search =
        choose(vec![grid], |loss| if splits.is_some() { 1.0 - loss } else { -loss * mean_weight });
    let best = least_squares::solve_each(&ridge, GramSource::InMemory(table), &[search.alpha()])?
        .remove(0);
    Ok(Solution { search: Some(search), ..best })
}

fn first_candidates(settings: &RidgeCv, has_folds: bool) -> Result<Vec<f64>> {
    if let Some(alphas) = &settings.alphas {
        if settings.starting_alphas.is_some() {
            return Err(Error::parameter(
                "starting_alphas",
                "cannot be given together with alphas",
            ));
        }
        check::at_least("alphas", alphas.len(), 1)?;
        // With no penalty, the closed form of leave-one-out may be 0/0.
        let check = if has_folds { check::non_negative } else { check::positive };
        alphas.iter().try_for_each(|&alpha| check("alphas", alpha))?;
        return Ok(alphas.clone());
    }
    let mut alphas = settings.starting_alphas.clone().unwrap_or(STARTING_ALPHAS.into());
    alphas.iter().try_for_each(|&alpha| check::positive("starting_alphas", alpha))?;
    alphas.sort_by(f64::total_cmp);
    alphas.dedup();
    check::require(
        "starting_alphas",
        alphas.len(),
        alphas.len() >= 2,
        "at least 2 different values",
    )?;
    Ok(alphas)
}
