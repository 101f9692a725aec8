//! The search for the elastic net's α and L1 share, along regularisation paths.

use tuidao_core::moments::Table;
use tuidao_core::split::{Grouping, Split};
use tuidao_core::stream::GramSource;
use tuidao_core::{Error, Result, check};

use super::folds::{FoldLoss, fold_losses};
use super::grid::{Grid, choose};
use super::settings::ElasticNetCv;
use crate::lasso::{Alphas, ElasticNet, PathSolver};
use crate::model::Solution;

/// The default grid grows by this many values at once, which is two decades.
const EXTENSION: usize = 66;
/// That reaches 10⁻¹⁵ of the largest α, where a penalty is lost in rounding.
const MAX_EXTENSIONS: usize = 6;
/// To reach a later part of a path, the solver takes every so many of the values before it.
const WARM_UP_STRIDE: usize = 11;

pub(super) fn search(
    settings: &ElasticNetCv,
    table: &Table,
    grouping: &Grouping,
) -> Result<Solution> {
    let (mut nets, fixed) = (settings.nets(), settings.fixed_alphas());
    check::require("l1_ratio", "empty", !nets.is_empty(), "at least one value")?;
    let monitor = nets[0].monitor.clone();
    nets.iter_mut().for_each(|net| net.monitor = monitor.silent());
    let splits = settings.cv.clone().unwrap_or_default().splits(table, grouping)?;

    let mut grids = Vec::new();
    for net in &nets {
        let mut solver = PathSolver::new(net, GramSource::InMemory(table), 0)?;
        let alphas = solver.alphas(&fixed.clone().unwrap_or_default())?;
        drop(solver);
        let losses = path_losses(net, table, &splits, &[], &alphas)?;
        grids.push(Grid { l1_ratio: net.l1_ratio, alphas, losses });
        monitor.report("L1 shares", grids.len(), Some(nets.len()))?;
    }
    let first_len = grids[0].alphas.len();
    if fixed.is_none() {
        extend(&mut grids, &nets, table, &splits)?;
    }

    let len = grids[0].alphas.len();
    let search = choose(grids, |loss| -loss);
    let (net, position) = (&nets[search.best / len], search.best % len);
    let skipped = if position < first_len { 0 } else { position };
    let before = &search.alphas[search.best - skipped..search.best];
    let best = solve_after(net, table, before, &[search.alpha()])?.remove(0);
    Ok(Solution { search: Some(search), ..best })
}

/// Lengthens all grids alike, while any of them ends too early.
fn extend(grids: &mut [Grid], nets: &[ElasticNet], table: &Table, splits: &[Split]) -> Result<()> {
    let ratio = Alphas::EPS.powf(1.0 / (Alphas::COUNT - 1) as f64);
    for _ in 0..MAX_EXTENSIONS {
        if !grids.iter().any(Grid::ends_too_early) {
            break;
        }
        let further = |(grid, net): (&Grid, &ElasticNet)| {
            let last = grid.alphas[grid.alphas.len() - 1];
            let alphas: Vec<f64> = (1..=EXTENSION as i32).map(|k| last * ratio.powi(k)).collect();
            Ok((path_losses(net, table, splits, &grid.alphas, &alphas)?, alphas))
        };
        let found = match grids.iter().zip(nets).map(further).collect::<Result<Vec<_>>>() {
            // On nearly collinear columns, so weak a penalty has no optimum that can be found.
            Err(Error::NotConverged(_)) => break,
            found => found?,
        };
        for (grid, (losses, alphas)) in grids.iter_mut().zip(found) {
            grid.losses.extend(losses);
            grid.alphas.extend(alphas);
        }
    }
    Ok(())
}

fn path_losses(
    net: &ElasticNet,
    table: &Table,
    splits: &[Split],
    before: &[f64],
    alphas: &[f64],
) -> Result<Vec<Vec<f64>>> {
    fold_losses(table, splits, FoldLoss::SquaredError, |fold| {
        solve_after(net, fold, before, alphas)
    })
}

/// The solutions for `alphas`, warm-started through some of the larger values `before` them.
fn solve_after(
    net: &ElasticNet,
    table: &Table,
    before: &[f64],
    alphas: &[f64],
) -> Result<Vec<Solution>> {
    let mut solver = PathSolver::new(net, GramSource::InMemory(table), 0)?;
    solver.path(&before.iter().step_by(WARM_UP_STRIDE).copied().collect::<Vec<f64>>())?;
    solver.path(alphas)
}
