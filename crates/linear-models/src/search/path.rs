//! The search for the elastic net's α and L1 share, along regularisation paths.

use tuidao_core::moments::Table;
use tuidao_core::split::{Grouping, Split};
use tuidao_core::stream::GramSource;
use tuidao_core::{Error, Result, blocks, check};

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
/// The coefficients that a fold holds at once: 16 MB.
const MAX_COEFFICIENTS: usize = 1 << 21;

pub(super) fn search(
    settings: &ElasticNetCv,
    table: &Table,
    grouping: &Grouping,
) -> Result<Solution> {
    let (mut nets, fixed) = (settings.nets(), settings.fixed_alphas());
    check::require("l1_ratio", "empty", !nets.is_empty(), "at least one value")?;
    let monitor = nets[0].monitor.clone();
    nets.iter_mut().for_each(|net| net.monitor = monitor.silent());
    let splits = settings.cv.clone().unwrap_or_default().splits(
        &vec![(); table.x.nrows()],
        table.weights,
        grouping,
    )?;

    let mut grids = Vec::new();
    for net in &nets {
        let grid = |solver: &mut PathSolver| solver.alphas(&fixed.clone().unwrap_or_default());
        let alphas = PathSolver::run(net, GramSource::InMemory(table), 0, grid)?;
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
    let best = PathSolver::run(net, GramSource::InMemory(table), 0, |solver| {
        warm_up(solver, before)?;
        Ok(solver.path(&[search.alpha()])?.remove(0))
    })?;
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
    // Each model is scored as it comes, since all those of a path may outweigh a sparse table.
    let at_once = blocks::rows_for(MAX_COEFFICIENTS, table.x.ncols());
    fold_losses(table, splits, FoldLoss::SquaredError, |fold, score| {
        PathSolver::run(net, GramSource::InMemory(fold), 0, |solver| {
            warm_up(solver, before)?;
            let losses = alphas.chunks(at_once).map(|alphas| score(&solver.path(alphas)?));
            Ok(losses.collect::<Result<Vec<_>>>()?.concat())
        })
    })
}

/// Takes `solver` through some of the larger values `before` those that are wanted.
fn warm_up(solver: &mut PathSolver, before: &[f64]) -> Result<()> {
    solver.path(&before.iter().step_by(WARM_UP_STRIDE).copied().collect::<Vec<f64>>()).map(drop)
}
