//! Least squares and ridge:  min Σ wᵢ(yᵢ − b − xᵢᵀβ)² + α‖β‖².
//!
//! The derivative in b is zero at b = ȳ − x̄ᵀβ, so centring x and y removes b. With X and y centred
//! and each row scaled by √wᵢ, the derivative in β is zero where
//!
//! ```text
//! (XᵀX + αI) β = Xᵀy.
//! ```
//!
//! `tall` solves these normal equations, and `wide` their dual when columns outnumber rows. Each
//! checks what its fast method loses, and falls back on the QR factorisation in `min_norm`. `refine`
//! wins back the last digits, and `request` is what a fit asks of rows that are not in memory.
//! A large sparse table takes `iterative`.

mod centred;
mod inference;
mod iterative;
mod min_norm;
mod pivoted_qr;
mod refine;
mod request;
mod settings;
mod tall;
mod wide;

use tuidao_core::moments::Table;
use tuidao_core::stream::{BatchSource, GramSource, ImplicitGram};
use tuidao_core::{Result, check};

pub(crate) use self::centred::{CentredRows, Centring};
pub use self::inference::LeastSquaresSummary;
pub(crate) use self::min_norm::noise_level;
pub(crate) use self::request::GramPasses;
pub use self::request::LeastSquaresRequest;
pub use self::settings::{LinearRegression, Ridge};
use self::tall::NormalEquations;
use crate::lasso::{self, ElasticNet};
use crate::model::Solution;

/// A scatter matrix also holds the products of its targets with each other, which nothing needs. So
/// many targets are solved in groups of this size, or of the number of features.
const TARGETS_AT_ONCE: usize = 96;

/// Whether the equations are fewer than the unknowns. An intercept uses one up, which a penalty makes up for.
fn is_wide(settings: &Ridge, n_rows: usize, n_features: usize) -> bool {
    n_features + usize::from(settings.fit_intercept && settings.alpha == 0.0 && n_rows > 64)
        > n_rows
}

/// The solution for each target.
pub(crate) fn solve(settings: &Ridge, data: GramSource) -> Result<Vec<Solution>> {
    let table = match data {
        GramSource::InMemory(table)
            if !is_wide(settings, data.n_rows(), table.x.ncols())
                && !ImplicitGram::suits(table.x) =>
        {
            table
        }
        _ => return solve_each(settings, data, &[settings.alpha]),
    };
    let mut solutions = Vec::new();
    for targets in table.targets.chunks(table.x.ncols().max(TARGETS_AT_ONCE)) {
        let some = GramSource::InMemory(&Table { targets, ..*table });
        solutions.extend(solve_each(settings, some, &[settings.alpha])?);
    }
    Ok(solutions)
}

/// The solution for each target, for each of `alphas` in turn.
pub(crate) fn solve_each(
    settings: &Ridge,
    data: GramSource,
    alphas: &[f64],
) -> Result<Vec<Solution>> {
    alphas.iter().try_for_each(|&alpha| check::non_negative("alpha", alpha))?;
    let each = |solve: &dyn Fn(&Ridge) -> Result<Vec<Solution>>| {
        let mut solutions = Vec::new();
        for &alpha in alphas {
            solutions.extend(solve(&settings.clone().alpha(alpha))?);
        }
        Ok(solutions)
    };
    let n_features = data.schema()?.n_columns();
    data.implicit_if_sparse(settings.fit_intercept, &settings.monitor, |data| match data {
        _ if settings.positive => each(&|settings| solve_non_negative(settings, data)),
        GramSource::Implicit(gram) => each(&|settings| iterative::solve(settings, gram)),
        GramSource::InMemory(table) if is_wide(settings, data.n_rows(), n_features) => {
            each(&|settings| wide::solve(settings, table))
        }
        _ => {
            let scatter = data.scatter(&settings.monitor)?;
            each(&|settings| NormalEquations::new(settings, data, &scatter)?.solve())
        }
    })
}

/// The solution for each target of a summary, refined on the rows behind it if that is needed.
pub(crate) fn solve_with_source(
    settings: &Ridge,
    summary: GramSource,
    source: &dyn BatchSource<LeastSquaresRequest>,
) -> Result<Vec<Solution>> {
    if settings.positive || matches!(summary, GramSource::Implicit(_)) {
        return solve(settings, summary);
    }
    let scatter = summary.scatter(&settings.monitor)?;
    NormalEquations::new(settings, summary, &scatter)?.with_source(source).solve()
}

/// With β ≥ 0 there is no closed form. The problem is the elastic net's with no L1 penalty.
fn solve_non_negative(settings: &Ridge, data: GramSource) -> Result<Vec<Solution>> {
    let net = ElasticNet::new()
        .alpha(settings.alpha / data.total_weight())
        .l1_ratio(0.0)
        .positive(true)
        .fit_intercept(settings.fit_intercept)
        .standardize(settings.standardize)
        .monitor(settings.monitor.silent());
    lasso::solve(&net, data)
}
