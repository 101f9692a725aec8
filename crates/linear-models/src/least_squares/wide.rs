//! Least squares with more columns than rows, through the dual.
//!
//! The normal equations say αβ = Xᵀ(y − Xβ), so β is a combination of the rows, β = Xᵀa, and
//!
//! ```text
//! (XXᵀ + αI) a = y,
//! ```
//!
//! which has one unknown for each row. For α = 0 this is the exact fit of least ‖β‖. For α > 0,
//! with u = √α a, it is the shortest (β, u) that solves Xβ + √α u = y; QR solves that form.

use tuidao_core::Result;
use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{Cholesky, ensure_matrices};
use tuidao_core::moments::{Mean, Table};
use tuidao_core::row_span::RowSpan;
use tuidao_core::simd::{add_scaled, dot};

use super::centred::{CentredRows, Centring};
use super::min_norm::{self, SAFE_EIGENVALUE, noise_level};
use super::pivoted_qr::PivotedQr;
use super::settings::Ridge;
use crate::affine::Affine;
use crate::model::Solution;
use crate::vectors::{expand, moments_of};

pub(super) fn solve(settings: &Ridge, table: &Table) -> Result<Vec<Solution>> {
    let (moments, p) = (moments_of(table, &settings.monitor)?, table.x.ncols());
    let centring = Centring::new(settings, &moments, p);
    let ((span, targets), rows) =
        (centring.span(table), || centring.rows(table, 0..table.x.nrows()));
    // A solution holds its coefficients and the centre.
    ensure_matrices(3, table.targets.len(), p)?;
    let full_rank = span.rows.len() - usize::from(settings.fit_intercept);
    let (coefs, rank) = match by_cholesky(settings, &span, &targets)? {
        Some(coefs) => (coefs, full_rank),
        None if settings.alpha > 0.0 => (with_slack(settings, &rows()?)?, full_rank),
        None => by_qr(settings, &rows()?, &moments.mean, &centring.units)?,
    };
    let function = |(column, coef): (usize, Vec<f64>)| {
        let coef = coef.iter().zip(&centring.units).map(|(coef, unit)| coef / unit).collect();
        Affine::of_regression(&moments.mean, column, coef, settings.fit_intercept)
    };
    let rank = (settings.alpha == 0.0).then_some(rank);
    let solution = |function| Solution { rank, ..Solution::new(function) };
    Ok((p..).zip(coefs).map(function).map(solution).collect())
}

fn by_cholesky(
    settings: &Ridge,
    span: &RowSpan,
    targets: &[Vec<f64>],
) -> Result<Option<Vec<Vec<f64>>>> {
    let (monitor, roots) = (&settings.monitor, &Vec::from_iter(span.rows.iter().map(|row| row.1)));
    let kernel = span.kernel(monitor)?.lower()?;
    let m = roots.len();
    // Centring leaves XXᵀ singular along √w. y has no part there, so adding a multiple of √w√wᵀ
    // makes it definite and changes no solution.
    let typical = (0..m).map(|i| kernel[(i, i)]).sum::<f64>() / m as f64;
    let shift = if settings.fit_intercept { typical / dot(roots, roots) } else { 0.0 };
    let entry = |i, j| {
        kernel[(i, j)] + shift * roots[i] * roots[j] + if i == j { settings.alpha } else { 0.0 }
    };
    ensure_matrices(1, m, m)?;
    let factor = Cholesky::new(Mat::from_fn(m, m, entry), &settings.monitor)?;
    let factor = factor.map(|factor| (factor.smallest_eigenvalue(), factor));
    let Some((eigenvalue, factor)) = factor.filter(|found| found.0 >= SAFE_EIGENVALUE) else {
        return Ok(None);
    };
    let solve = |mut right_sides: Vec<f64>| {
        factor.solve_each(&mut right_sides);
        let duals = Vec::from_iter(right_sides.chunks(m).map(<[f64]>::to_vec));
        span.combinations(&duals, monitor).map(|coefs| (right_sides, coefs))
    };
    let y = targets.concat();
    let (mut duals, mut coefs) = solve(y.clone())?;
    // Each round of refinement multiplies the error by about this.
    let (shrinkage, mut error) = (f64::EPSILON / eigenvalue, f64::EPSILON / eigenvalue);
    while error > 64.0 * f64::EPSILON {
        let fitted = span.times(&coefs, monitor)?;
        let residual = |at: usize| y[at] - fitted[at] - settings.alpha * duals[at];
        let (of_duals, of_coefs) = solve((0..y.len()).map(residual).collect())?;
        add_scaled(&mut duals, 1.0, &of_duals);
        coefs.iter_mut().zip(of_coefs).for_each(|(coef, change)| add_scaled(coef, 1.0, &change));
        error *= shrinkage;
    }
    Ok(Some(coefs))
}

fn with_slack(settings: &Ridge, rows: &CentredRows) -> Result<Vec<Vec<f64>>> {
    let m = rows.root_weights.len();
    ensure_matrices(1, m, rows.width() + m)?;
    let equation =
        |(i, row): (usize, &[f64])| [row, &expand(&[settings.alpha.sqrt()], &[i], m)].concat();
    let qr =
        PivotedQr::new(rows.iter().enumerate().map(equation).collect(), m, 0.0, &settings.monitor)?;
    Ok(rows.targets.iter().map(|y| qr.min_norm_solution(y)[..rows.width()].to_vec()).collect())
}

fn by_qr(
    settings: &Ridge,
    rows: &CentredRows,
    mean: &Mean,
    units: &[f64],
) -> Result<(Vec<Vec<f64>>, usize)> {
    let p = rows.width();
    ensure_matrices(2, rows.root_weights.len(), p)?;
    let mut columns: Vec<Vec<f64>> =
        (0..p).map(|j| rows.iter().map(|row| row[j]).collect()).collect();
    let offsets =
        mean.values().into_iter().zip(units).map(|(m, unit)| mean.weight().sqrt() * m / unit);
    let noise: Vec<f64> = columns
        .iter()
        .zip(offsets)
        .map(|(c, offset)| noise_level(dot(c, c).sqrt(), offset, 1.0))
        .collect();
    columns.extend_from_slice(&rows.targets);
    let factorised = min_norm::factorise(columns, &noise, &settings.monitor)?;
    let shortest = |gamma: &Vec<f64>| {
        factorised.min_norm.as_ref().map_or_else(|| vec![0.0; p], |d| d.solve(gamma))
    };
    Ok((factorised.solutions.iter().map(shortest).collect(), factorised.basis.len()))
}
