//! The search for ridge's α.

use tuidao_core::moments::Table;
use tuidao_core::split::Grouping;
use tuidao_core::stream::GramSource;
use tuidao_core::{Error, Result, check};

use super::folds::{FoldLoss, Folds, fold_losses};
use super::grid::{Grid, choose};
use super::leave_one_out;
use super::settings::RidgeCv;
use crate::least_squares;
use crate::model::Solution;

/// scikit-learn's candidates.
const STARTING_ALPHAS: [f64; 3] = [0.1, 1.0, 10.0];
/// The grid grows by this many candidates at once, as they share a decomposition.
const EXTENSION: usize = 6;
/// From the default start this reaches 10^±49, which covers any units of x and of the weights.
const MAX_EXTENSIONS: usize = 8;

pub(super) fn search(settings: &RidgeCv, table: &Table, grouping: &Grouping) -> Result<Solution> {
    let ridge = settings.to_ridge();
    // A row that is left out alone would be predicted from its own group, or from its future.
    let folds = settings.cv.clone().or((*grouping != Grouping::Independent).then(Folds::default));
    let splits = folds.map(|folds| folds.splits(table, grouping)).transpose()?;
    let losses = |alphas: &[f64]| match &splits {
        Some(splits) => fold_losses(table, splits, FoldLoss::UnexplainedShare, |fold| {
            least_squares::solve_each(&ridge, GramSource::InMemory(fold), alphas)
        }),
        None => {
            Ok(leave_one_out::errors(&ridge, table, alphas)?.iter().map(|&e| vec![e]).collect())
        }
    };

    let alphas = first_candidates(settings, splits.is_some())?;
    let mut grid = Grid { l1_ratio: 0.0, losses: losses(&alphas)?, alphas };
    if settings.alphas.is_none() {
        // Each end in turn; the second reversal restores the order.
        for _ in 0..2 {
            extend(&mut grid, losses)?;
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

/// Goes on from the grid's last α, by the ratio of its last two.
fn extend(grid: &mut Grid, losses: impl Fn(&[f64]) -> Result<Vec<Vec<f64>>>) -> Result<()> {
    for _ in 0..MAX_EXTENSIONS {
        let &[.., before, last] = &grid.alphas[..] else { break };
        let further = (1..=EXTENSION as i32).map(|k| last * (last / before).powi(k));
        let further: Vec<f64> = further.filter(|alpha| alpha.is_normal()).collect();
        if further.is_empty() || !grid.ends_too_early() {
            break;
        }
        grid.losses.extend(losses(&further)?);
        grid.alphas.extend(further);
    }
    Ok(())
}
