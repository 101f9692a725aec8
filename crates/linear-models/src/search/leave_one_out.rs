//! Ridge's leave-one-out error (Allen's PRESS) for many α, from one decomposition.
//!
//! The fit is linear in y: ŷ = Hy. Leaving out row i gives the same model as replacing yᵢ by that
//! model's own prediction, and so its error on the row is
//!
//! ```text
//! eᵢ = (yᵢ − ŷᵢ) / (1 − Hᵢᵢ).
//! ```
//!
//! With the centred X = UΣVᵀ, H = U diag(σ² / (σ² + α)) Uᵀ, plus wᵢ/Σw on the diagonal for the
//! intercept. Only the middle factor depends on α.

use tuidao_core::linalg::faer::{Mat, MatRef};
use tuidao_core::linalg::{Triangle, absorb_rows, as_rows, ensure_matrices, graded_svd, product};
use tuidao_core::moments::Table;
use tuidao_core::simd::dot;
use tuidao_core::{Result, blocks, check};

use crate::least_squares::{CentredRows, Centring, Ridge};
use crate::vectors::{moments_of, sum};

/// The weighted mean of eᵢ² for each of `alphas`.
pub(super) fn errors(settings: &Ridge, table: &Table, alphas: &[f64]) -> Result<Vec<f64>> {
    table.x.check_numbers()?;
    check::require(
        "positive",
        settings.positive,
        !settings.positive,
        "false for leave-one-out in closed form",
    )?;
    let rows = table.weights.n_positive();
    check::require("x", format!("{rows} sample"), rows >= 2, "at least 2 rows for leave-one-out")?;
    let sums = if table.x.ncols() + 1 >= rows {
        wide(settings, table, alphas)
    } else {
        tall(settings, table, alphas)
    }?;
    Ok(sums.iter().map(|squares| squares / table.weights.total()).collect())
}

/// For each α, the sum over the rows of `u` of (residual / (1 − Hᵢᵢ))², where α has a column of
/// `factors`. The residuals are U(`projection` ⊙ factors), and the 1 − Hᵢᵢ are (U ⊙ U) factors; `base(i)`
/// is added to the two.
fn sum_errors(
    u: MatRef<f64>,
    projection: &[f64],
    factors: &Mat<f64>,
    base: impl Fn(usize) -> (f64, f64),
) -> Vec<f64> {
    let weighted =
        Mat::from_fn(factors.nrows(), factors.ncols(), |k, a| projection[k] * factors[(k, a)]);
    let squares = Mat::from_fn(u.nrows(), u.ncols(), |i, k| u[(i, k)].powi(2));
    let (residuals, denominators) =
        (product(u, weighted.as_ref()), product(squares.as_ref(), factors.as_ref()));
    let error = |i, a| {
        ((base(i).0 + residuals[(i, a)])
            / (base(i).1 + denominators[(i, a)]).max(f64::EPSILON.powi(2)))
        .powi(2)
    };
    (0..factors.ncols()).map(|a| (0..u.nrows()).map(|i| error(i, a)).sum()).collect()
}

/// V comes from the table's R, and UΣ = XV is formed a block at a time.
fn tall(settings: &Ridge, table: &Table, alphas: &[f64]) -> Result<Vec<f64>> {
    let (p, monitor) = (table.x.ncols(), &settings.monitor);
    let centring = Centring::new(settings, &moments_of(table, monitor)?, p);
    let Triangle { mean, factor: mut r } = Triangle::of(table, monitor)?;
    if !settings.fit_intercept {
        let offsets: Vec<f64> = mean.values().iter().map(|m| mean.weight().sqrt() * m).collect();
        absorb_rows(&mut r, as_rows(&offsets, p + 1));
    }
    // The scaled R, its decomposition of three times that size, and their product.
    ensure_matrices(5, p, p)?;
    let scaled = Mat::from_fn(p, p, |i, j| r[(i, j)] / centring.units[j]);
    let svd = graded_svd(scaled.as_ref(), monitor)?;
    let v =
        svd.vectors.as_ref().subcols(0, svd.values.iter().filter(|&&value| value > 0.0).count());
    let rotated = product(scaled.as_ref(), v);
    let projection: Vec<f64> =
        (0..v.ncols()).map(|k| dot(rotated.col_as_slice(k), &r.col_as_slice(p)[..p])).collect();
    let factors =
        Mat::from_fn(v.ncols(), alphas.len(), |k, a| -1.0 / (svd.values[k].powi(2) + alphas[a]));

    let block = |range: std::ops::Range<usize>| {
        let rows = centring.rows(table, range)?;
        let intercept = |i: usize| {
            if settings.fit_intercept { rows.root_weights[i].powi(2) / mean.weight() } else { 0.0 }
        };
        let u = product(as_rows(&rows.x, p), v);
        monitor.poll()?;
        Ok(sum_errors(u.as_ref(), &projection, &factors, |i| {
            (rows.targets[0][i], 1.0 - intercept(i))
        }))
    };
    blocks::summarise(table.x.nrows(), 512, block, sum)
}

/// Here U is square, so I − H = U diag(α / (σ² + α)) Uᵀ, which does not cancel as H nears I.
fn wide(settings: &Ridge, table: &Table, alphas: &[f64]) -> Result<Vec<f64>> {
    let (p, monitor) = (table.x.ncols(), &settings.monitor);
    let CentredRows { x, targets, root_weights } =
        Centring::new(settings, &moments_of(table, monitor)?, p).rows(table, 0..table.x.nrows())?;
    let m = root_weights.len();
    // R, its decomposition of three times that size, and the squares of U.
    ensure_matrices(5, m, m)?;
    let mut r = Mat::zeros(m, m);
    for columns in blocks::ranges(0..p, 512) {
        absorb_rows(&mut r, as_rows(&x, p).subcols(columns.start, columns.len()).transpose());
        monitor.poll()?;
    }
    // The intercept is a feature that is never shrunk. Its direction √w gets the largest σ, and so
    // comes first, where it is left out.
    let skipped = usize::from(settings.fit_intercept);
    if settings.fit_intercept {
        let length =
            (2.0 * r.norm_l2()).max(f64::MIN_POSITIVE.powf(0.25)) / table.weights.total().sqrt();
        absorb_rows(
            &mut r,
            as_rows(&root_weights.iter().map(|root| length * root).collect::<Vec<f64>>(), m),
        );
    }
    let svd = graded_svd(r.as_ref(), monitor)?;
    let projection: Vec<f64> =
        (skipped..m).map(|k| dot(svd.vectors.col_as_slice(k), &targets[0])).collect();
    let smallest = svd.values[m - 1].powi(2);
    let factor =
        |k: usize, a: usize| (smallest + alphas[a]) / (svd.values[skipped + k].powi(2) + alphas[a]);
    let u = svd.vectors.as_ref().subcols(skipped, m - skipped);
    Ok(sum_errors(u, &projection, &Mat::from_fn(m - skipped, alphas.len(), factor), |_| (0.0, 0.0)))
}
