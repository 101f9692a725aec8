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
//!
//! U or V comes from the eigenvectors of the smaller Gram matrix. Its eigenvalues are rounded at ε
//! times the largest, so where σ² + α is not far above that, the SVD of a QR factor takes over.

use std::cell::OnceCell;

use tuidao_core::linalg::faer::{Mat, MatRef};
use tuidao_core::linalg::{
    Eigen, Scatter, Triangle, absorb_rows, as_rows, ensure_matrices, graded_svd, mirror_lower,
    product,
};
use tuidao_core::moments::{Centre, CentredSparse, Moments, Table};
use tuidao_core::simd::dot;
use tuidao_core::stream::ImplicitGram;
use tuidao_core::{Result, blocks, check, memory};

use crate::least_squares::{CentredRows, Centring, Ridge};
use crate::vectors::{moments_of, sum};

/// The least σ² + α, as a share of the largest σ², for which the Gram matrix leaves eight digits.
const SAFE_SHARE: f64 = 1e-8;
/// A sparse table may have this many rows, or this many columns. The decomposition then takes 10¹² operations.
const MAX_SPARSE_SIDE: usize = 4096;
/// The careful method may make a sparse table of this many cells dense.
const MAX_SPARSE_CELLS: usize = 1 << 24;

/// σ², with U for a wide table and else with V.
struct Decomposition {
    squares: Vec<f64>,
    vectors: Mat<f64>,
    /// Uᵀy, or ΣUᵀy.
    projection: Vec<f64>,
}

pub(super) struct LeaveOneOut<'a> {
    settings: &'a Ridge,
    table: &'a Table<'a>,
    moments: Moments,
    centring: Centring,
    is_wide: bool,
    quick: Decomposition,
    careful: OnceCell<Decomposition>,
}

impl<'a> LeaveOneOut<'a> {
    /// `None` if the table is sparse, and too large both ways.
    pub fn new(settings: &'a Ridge, table: &'a Table<'a>) -> Result<Option<Self>> {
        table.x.check_numbers()?;
        let rule = "false for leave-one-out in closed form";
        check::require("positive", settings.positive, !settings.positive, rule)?;
        let (n, p) = (table.weights.n_positive(), table.x.ncols());
        check::require("x", format!("{n} sample"), n >= 2, "at least 2 rows for leave-one-out")?;
        if table.x.is_sparse() && n.min(p) > MAX_SPARSE_SIDE {
            return Ok(None);
        }
        let (moments, is_wide) = (moments_of(table, &settings.monitor)?, p + 1 >= n);
        let centring = Centring::new(settings, &moments, p);
        // The Gram matrix, its scaled copy, the vectors, and the eigensolver's workspace.
        ensure_matrices(5, n.min(p), n.min(p))?;
        let quick =
            Decomposition { squares: Vec::new(), vectors: Mat::new(), projection: Vec::new() };
        let this =
            Self { settings, table, moments, centring, is_wide, quick, careful: OnceCell::new() };
        let quick = if is_wide { this.of_kernel() } else { this.of_scatter() }?;
        Ok(Some(Self { quick, ..this }))
    }

    /// The weighted mean of eᵢ² for each of `alphas`. `None` if a large sparse table is too badly
    /// conditioned for them.
    pub fn errors(&self, alphas: &[f64]) -> Result<Option<Vec<f64>>> {
        let (x, mut decomposition) = (self.table.x, &self.quick);
        let least = |values: &[f64]| values.iter().copied().fold(f64::MAX, f64::min);
        if least(&decomposition.squares) + least(alphas) < SAFE_SHARE * decomposition.squares[0] {
            if x.is_sparse() && x.nrows().saturating_mul(x.ncols()) > MAX_SPARSE_CELLS {
                return Ok(None);
            }
            decomposition = match self.careful.get() {
                Some(careful) => careful,
                None => {
                    let careful =
                        if self.is_wide { self.of_wide_factor() } else { self.of_tall_factor() }?;
                    self.careful.get_or_init(|| careful)
                }
            };
        }
        let sums = if self.is_wide {
            wide_sums(decomposition, alphas)
        } else {
            self.tall_sums(decomposition, alphas)?
        };
        Ok(Some(sums.iter().map(|squares| squares / self.table.weights.total()).collect()))
    }

    fn of_scatter(&self) -> Result<Decomposition> {
        let (p, units) = (self.table.x.ncols(), &self.centring.units);
        let Scatter { mean, matrix } = Scatter::of(self.table, &self.settings.monitor)?;
        let (weight, means) =
            (if self.settings.fit_intercept { 0.0 } else { mean.weight() }, mean.values());
        let entry = |i: usize, j: usize| (matrix[(i, j)] + weight * means[i] * means[j]) / units[j];
        let Eigen { values, vectors } =
            Eigen::of(Mat::from_fn(p, p, |i, j| entry(i, j) / units[i]).as_ref())?;
        let with_target: Vec<f64> = (0..p).map(|j| entry(p, j)).collect();
        let projection = (0..p).map(|k| dot(vectors.col_as_slice(k), &with_target)).collect();
        Ok(Decomposition { squares: values, vectors, projection })
    }

    /// V from the table's R.
    fn of_tall_factor(&self) -> Result<Decomposition> {
        let (p, monitor) = (self.table.x.ncols(), &self.settings.monitor);
        let Triangle { mean, factor: mut r } = Triangle::of(self.table, monitor)?;
        if !self.settings.fit_intercept {
            let offsets: Vec<f64> =
                mean.values().iter().map(|m| mean.weight().sqrt() * m).collect();
            absorb_rows(&mut r, as_rows(&offsets, p + 1));
        }
        let scaled = Mat::from_fn(p, p, |i, j| r[(i, j)] / self.centring.units[j]);
        let svd = graded_svd(scaled.as_ref(), monitor)?;
        let squares: Vec<f64> =
            svd.values.iter().filter(|&&value| value > 0.0).map(|value| value * value).collect();
        let vectors = svd.vectors.as_ref().subcols(0, squares.len()).to_owned();
        let rotated = product(scaled.as_ref(), vectors.as_ref());
        let projection = (0..squares.len())
            .map(|k| dot(rotated.col_as_slice(k), &r.col_as_slice(p)[..p]))
            .collect();
        Ok(Decomposition { squares, vectors, projection })
    }

    /// UΣ = XV is formed a block at a time.
    fn tall_sums(&self, decomposition: &Decomposition, alphas: &[f64]) -> Result<Vec<f64>> {
        let (
            Self { settings, table, centring, moments, .. },
            Decomposition { squares, vectors, projection },
        ) = (self, decomposition);
        let ((p, rank), total) = (vectors.shape(), table.weights.total());
        let factors = Mat::from_fn(rank, alphas.len(), |k, a| -1.0 / (squares[k] + alphas[a]));
        let is_sparse = ImplicitGram::suits(table.x) && rank > 0;
        // For sparse rows: V row after row, in the units of the input, with a row of zeros for the target.
        let mut by_row = memory::zeros(if is_sparse { (p + 1) * rank } else { 0 })?;
        for (j, row) in by_row.chunks_mut(rank.max(1)).take(p).enumerate() {
            row.iter_mut()
                .zip(vectors.row(j).iter())
                .for_each(|(out, v)| *out = v / centring.units[j]);
        }
        let block = |range: std::ops::Range<usize>| {
            let (part, targets) =
                (table.x.slice_rows(range.clone()), &table.targets[0][range.clone()]);
            let (u, y, roots) = if let Some(x) = part.sparse().filter(|_| is_sparse) {
                let x = CentredSparse::new(
                    x,
                    &[targets],
                    Centre::new(moments, p, settings.fit_intercept),
                )?;
                let roots: Vec<f64> = range.map(|i| table.weights.get(i).sqrt()).collect();
                let (u, y) =
                    (x.times(&by_row, rank)?, x.explicit().last().map_or(targets, |y| y.1));
                let y = y.iter().zip(&roots).map(|(y, root)| y * root).collect();
                (Mat::from_fn(roots.len(), rank, |i, k| roots[i] * u[i * rank + k]), y, roots)
            } else {
                let CentredRows { x, mut targets, root_weights } = centring.rows(table, range)?;
                (product(as_rows(&x, p), vectors.as_ref()), targets.remove(0), root_weights)
            };
            let intercept =
                |i: usize| if settings.fit_intercept { roots[i].powi(2) / total } else { 0.0 };
            settings.monitor.poll()?;
            Ok(sum_errors(u.as_ref(), projection, &factors, |i| (y[i], 1.0 - intercept(i))))
        };
        blocks::summarise(table.x.nrows(), 512, block, sum)
    }

    /// U from XXᵀ.
    fn of_kernel(&self) -> Result<Decomposition> {
        let Self { settings, table, centring, .. } = self;
        let (mut kernel, y, roots) = match table.x.sparse() {
            Some(x) => {
                let centre = Centre::new(&self.moments, table.x.ncols(), settings.fit_intercept);
                sparse_kernel(
                    &CentredSparse::new(x, table.targets, centre)?,
                    table,
                    &centring.units,
                )?
            }
            None => {
                let (span, mut targets) = centring.span(table);
                let roots = span.rows.iter().map(|row| row.1).collect();
                let mut kernel = span.kernel(&settings.monitor)?.lower()?;
                mirror_lower(&mut kernel);
                (kernel, targets.remove(0), roots)
            }
        };
        if settings.fit_intercept {
            let factor = self.intercept_scale(kernel.norm_l2().sqrt()).powi(2);
            kernel += Mat::from_fn(y.len(), y.len(), |i, j| factor * roots[i] * roots[j]);
        }
        let Eigen { values, vectors } = Eigen::of(kernel.as_ref())?;
        Ok(self.without_intercept(values, &vectors, &y))
    }

    /// U from the R of Xᵀ.
    fn of_wide_factor(&self) -> Result<Decomposition> {
        let (p, monitor) = (self.table.x.ncols(), &self.settings.monitor);
        let CentredRows { x, targets, root_weights } =
            self.centring.rows(self.table, 0..self.table.x.nrows())?;
        let mut r = Mat::zeros(root_weights.len(), root_weights.len());
        for columns in blocks::ranges(0..p, 512) {
            absorb_rows(&mut r, as_rows(&x, p).subcols(columns.start, columns.len()).transpose());
            monitor.poll()?;
        }
        if self.settings.fit_intercept {
            let scale = self.intercept_scale(r.norm_l2());
            let column: Vec<f64> = root_weights.iter().map(|root| scale * root).collect();
            absorb_rows(&mut r, as_rows(&column, column.len()));
        }
        let svd = graded_svd(r.as_ref(), monitor)?;
        let squares = svd.values.iter().map(|value| value * value).collect();
        Ok(self.without_intercept(squares, &svd.vectors, &targets[0]))
    }

    /// The intercept is a feature that is never shrunk. Its column √w times this gets the largest σ, if
    /// no other is above `bound`. So it comes first, where it is left out.
    fn intercept_scale(&self, bound: f64) -> f64 {
        (2.0 * bound).max(f64::MIN_POSITIVE.powf(0.25)) / self.table.weights.total().sqrt()
    }

    fn without_intercept(&self, mut squares: Vec<f64>, u: &Mat<f64>, y: &[f64]) -> Decomposition {
        let first = usize::from(self.settings.fit_intercept);
        let squares = squares.split_off(first);
        let projection = (first..y.len()).map(|k| dot(u.col_as_slice(k), y)).collect();
        Decomposition { vectors: u.subcols(first, squares.len()).to_owned(), squares, projection }
    }
}

/// XXᵀ for the rows of positive weight, their targets, and their √w.
fn sparse_kernel(
    x: &CentredSparse,
    table: &Table,
    units: &[f64],
) -> Result<(Mat<f64>, Vec<f64>, Vec<f64>)> {
    let kept: Vec<usize> = (0..x.nrows()).filter(|&i| table.weights.get(i) > 0.0).collect();
    let (m, mut places) = (kept.len(), vec![0; x.nrows()]);
    kept.iter().enumerate().for_each(|(place, &i)| places[i] = place);
    let columns =
        x.columns(&Vec::from_iter(0..units.len()), |j, i| table.weights.get(i).sqrt() / units[j])?;
    // The products of the stored values, those with the means μ, and μᵀμ.
    let (mut kernel, mut with_means, mut square) = (Mat::<f64>::zeros(m, m), vec![0.0; m], 0.0);
    for (j, unit) in units.iter().enumerate() {
        let (column, mean) = (columns.lane(j), x.centre().implicit()[j] / unit);
        square += mean * mean;
        column.for_each(|i, value| {
            with_means[places[i]] += value * mean;
            let sums = kernel.col_as_slice_mut(places[i]);
            column
                .within(i..x.nrows())
                .for_each(|later, other| sums[places[later]] += value * other);
        });
    }
    let roots: Vec<f64> = kept.iter().map(|&i| table.weights.get(i).sqrt()).collect();
    let centred = |i: usize, j: usize| {
        kernel[(i.max(j), i.min(j))]
            - with_means[i] * roots[j]
            - roots[i] * (with_means[j] - square * roots[j])
    };
    let y = x.explicit().last().map_or(&[][..], |y| y.1);
    Ok((
        Mat::from_fn(m, m, centred),
        kept.iter().zip(&roots).map(|(&i, root)| root * y[i]).collect(),
        roots,
    ))
}

/// Here U is square, so I − H = U diag(α / (σ² + α)) Uᵀ, which does not cancel as H nears I.
fn wide_sums(
    Decomposition { squares, vectors, projection }: &Decomposition,
    alphas: &[f64],
) -> Vec<f64> {
    let smallest = squares[squares.len() - 1];
    let factor = |k: usize, a: usize| (smallest + alphas[a]) / (squares[k] + alphas[a]);
    sum_errors(
        vectors.as_ref(),
        projection,
        &Mat::from_fn(squares.len(), alphas.len(), factor),
        |_| (0.0, 0.0),
    )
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
