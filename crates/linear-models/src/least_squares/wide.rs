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
use tuidao_core::linalg::{Cholesky, as_rows, ensure_matrices, gram};
use tuidao_core::moments::{Mean, Table};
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
    let rows = centring.rows(table, 0..table.x.nrows())?;
    // A solution holds its coefficients and the centre.
    ensure_matrices(3, table.targets.len(), p)?;
    let full_rank = rows.root_weights.len() - usize::from(settings.fit_intercept);
    let (coefs, rank) = match by_cholesky(settings, &rows)? {
        Some(coefs) => (coefs, full_rank),
        None if settings.alpha > 0.0 => (with_slack(settings, &rows)?, full_rank),
        None => by_qr(settings, &rows, &moments.mean, &centring.units)?,
    };
    let function = |(column, coef): (usize, Vec<f64>)| {
        let coef = coef.iter().zip(&centring.units).map(|(coef, unit)| coef / unit).collect();
        Affine::of_regression(&moments.mean, column, coef, settings.fit_intercept)
    };
    let rank = (settings.alpha == 0.0).then_some(rank);
    let solution = |function| Solution { rank, ..Solution::new(function) };
    Ok((p..).zip(coefs).map(function).map(solution).collect())
}

fn by_cholesky(settings: &Ridge, rows: &CentredRows) -> Result<Option<Vec<Vec<f64>>>> {
    let (kernel, roots) =
        (gram(as_rows(&rows.x, rows.width()).transpose(), &settings.monitor)?, &rows.root_weights);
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
    let Some(factor) = factor.filter(|factor| factor.smallest_eigenvalue() >= SAFE_EIGENVALUE)
    else {
        return Ok(None);
    };
    let solve = |y: &Vec<f64>| {
        let (mut dual, mut coef) = (vec![0.0; m], vec![0.0; rows.width()]);
        // The first round solves, and the others refine.
        for _ in 0..3 {
            let residual = |(row, (y, a))| y - dot(row, &coef) - settings.alpha * a;
            let mut change: Vec<f64> = rows.iter().zip(y.iter().zip(&dual)).map(residual).collect();
            factor.solve(&mut change);
            add_scaled(&mut dual, 1.0, &change);
            rows.iter().zip(change).for_each(|(row, change)| add_scaled(&mut coef, change, row));
        }
        settings.monitor.poll().map(|()| coef)
    };
    rows.targets.iter().map(solve).collect::<Result<_>>().map(Some)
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
