//! The lasso and the elastic net:
//!
//! ```text
//! min  Σ wᵢ(yᵢ − b − xᵢᵀβ)² / 2Σw  +  α Σⱼ fⱼ (ρ|βⱼ| + (1 − ρ) βⱼ² / 2),
//! ```
//!
//! where ρ is `l1_ratio` and fⱼ a feature's penalty factor. As in least squares, centring removes b.
//!
//! `coordinate` derives the coordinate descent update and `gap` the duality gap. `solver` applies them
//! to a working set of features, which `gram` or `columns` holds, with products from `covariances`.

pub(crate) mod columns;
pub(crate) mod coordinate;
mod covariances;
mod gap;
pub(crate) mod gram;
mod settings;
mod solver;
mod support;

use tuidao_core::Result;
use tuidao_core::settings::Settings;
use tuidao_core::stream::GramSource;

pub use self::settings::{Alphas, ElasticNet, Lasso};
pub(crate) use self::solver::PathSolver;
use crate::model::{LinearModel, Solution};

/// The models along a regularisation path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Path {
    /// The values of α, from the largest down.
    pub alphas: Vec<f64>,
    /// The model for each.
    pub models: Vec<LinearModel>,
}

/// The solution for each target.
pub(crate) fn solve(settings: &ElasticNet, data: GramSource) -> Result<Vec<Solution>> {
    let solve =
        |target| PathSolver::run(settings, data, target, |solver| solver.path(&[settings.alpha]));
    (0..data.n_targets()).map(|target| Ok(solve(target)?.remove(0))).collect()
}

/// The path of the first target. Each model keeps the settings that `saved` makes of its α.
pub(crate) fn path<S: Settings>(
    settings: &ElasticNet,
    data: GramSource,
    alphas: &Alphas,
    saved: impl Fn(f64) -> S,
) -> Result<Path> {
    let (alphas, solutions) = PathSolver::run(settings, data, 0, |solver| {
        let alphas = solver.alphas(alphas)?;
        solver.path(&alphas).map(|solutions| (alphas, solutions))
    })?;
    let schema = data.schema()?;
    let model = |(solution, &alpha)| LinearModel::new(schema.clone(), solution, &saved(alpha));
    let models = solutions.into_iter().zip(&alphas).map(model).collect::<Result<_>>()?;
    Ok(Path { alphas, models })
}
