//! Choosing the method by the table's shape and spectrum.
//!
//! | Table | Method |
//! |---|---|
//! | Large both ways, few components | products with the table itself (`krylov`) |
//! | Tall | the eigenvectors of S; for large `f32` input, S is first tried in `f32` |
//! | Tall, with a wanted eigenvalue lost in S's rounding | the table's R, taken apart in `levels` |
//! | Wide | the centred table, taken apart in `levels` |
//!
//! A summary is taken as a tall table.

use rayon::prelude::*;
use tuidao_core::linalg::faer::{Accum, Mat, MatRef};
use tuidao_core::linalg::{self, Scatter, as_rows, plus, product};
use tuidao_core::matrix::Order;
use tuidao_core::moments::{Moments, Table};
use tuidao_core::stream::Data;
use tuidao_core::{Monitor, blocks};

use crate::eigen::Eigen;
use crate::krylov::{F32_RESIDUAL, RESIDUAL};
use crate::settings::Wanted;
use crate::{Pca, Result, krylov, levels};

/// S is rounded at ε times its largest eigenvalue. That may be this share of the smallest that is
/// kept: eight digits are left in `f64`, and four, at the very worst, in `f32`.
const F64_LOSS: f64 = 1e-8;
const F32_LOSS: f64 = 1e-4;
/// Below this many operations, S is formed in `f64` whatever the input.
const F32_WORK: usize = 1 << 32;
/// Outside this range, products in `f32` overflow or underflow.
const F32_RANGE: std::ops::Range<f64> = 1e-20..1e30;

/// The vectors that one pass over the table multiplies; fewer would take as long, waiting on memory.
const TABLE_BLOCK: usize = 16;

/// What is learned of each feature.
pub(crate) struct Columns {
    pub moments: Moments,
    /// What the feature is divided by.
    pub scales: Vec<f64>,
    /// The root of its sum of squares, after that division.
    pub lengths: Vec<f64>,
}

/// The components that are kept.
pub(crate) struct Axes {
    /// The sum of squares along each.
    pub squares: Vec<f64>,
    /// A column for each.
    pub vectors: Mat<f64>,
    /// The sum of squares that they leave.
    pub left: f64,
}

impl Columns {
    fn new(moments: Moments, standardize: bool) -> Self {
        let scale =
            |variance: f64| if standardize && variance > 0.0 { variance.sqrt() } else { 1.0 };
        let scales: Vec<f64> = moments.variances().into_iter().map(scale).collect();
        let lengths = moments
            .squares
            .iter()
            .zip(&scales)
            .map(|(squares, scale)| squares.sqrt() / scale)
            .collect();
        Self { moments, scales, lengths }
    }

    pub fn total(&self) -> f64 {
        self.lengths.iter().map(|length| length * length).sum()
    }

    /// The axes from eigenpairs that are known to `rounding` times the largest, if that is enough.
    fn accept(&self, eigen: Eigen, rounding: f64, wanted: Wanted, varying: usize) -> Option<Axes> {
        let Eigen { mut values, vectors } = eigen;
        let (total, possible) = (self.total(), wanted.possible.min(varying));
        values.truncate(wanted.of(&values, total).min(possible));
        let left = if values.len() == possible { 0.0 } else { total - values.iter().sum::<f64>() };
        let smallest = values
            .iter()
            .copied()
            .chain((values.len() < possible).then_some(left))
            .fold(f64::MAX, f64::min);
        let is_sound = values.first().is_none_or(|largest| rounding * largest <= smallest);
        is_sound.then(|| Axes::completed(values, vectors, left, total, wanted))
    }
}

pub(crate) fn of_rows(settings: &Pca, table: &Table, wanted: Wanted) -> Result<(Columns, Axes)> {
    let (n, p, monitor) = (table.weights.n_positive(), table.x.ncols(), &settings.monitor);
    let columns =
        || Moments::of(table, monitor).map(|moments| Columns::new(moments, settings.standardize));
    // Forming the smaller Gram matrix costs as much as multiplying this many vectors by S.
    let max_span = n.min(p) / 4;
    if krylov::usual_span(wanted.count, TABLE_BLOCK) <= max_span {
        let columns = columns()?;
        let multiply = |q: MatRef<f64>| scatter_times(table, &columns, q, monitor);
        let found = krylov::leading(multiply, p, wanted.count, TABLE_BLOCK, max_span, RESIDUAL)?;
        if let Some(axes) =
            found.and_then(|eigen| columns.accept(eigen, f64::EPSILON / F64_LOSS, wanted, p))
        {
            return Ok((columns, axes));
        }
    }
    if n < p {
        let columns = columns()?;
        let axes =
            levels::axes(centred_rows(table, &columns), &columns.lengths, 1.0, wanted, monitor)?;
        return Ok((columns, axes));
    }

    if table.x.is_f32() && n.saturating_mul(p * p) >= F32_WORK && wanted.count < p {
        let scatter = Scatter::unchecked::<f32>(table, monitor)?;
        let squares = scatter.diagonal();
        // A zero may have underflowed, which matters only if the column is to be scaled up.
        let in_range =
            |&s: &f64| F32_RANGE.contains(&s) || (!settings.standardize && s < F32_RANGE.start);
        if squares.iter().all(in_range) && F32_RANGE.contains(&squares.iter().sum::<f64>().sqrt()) {
            let rounding = f64::from(f32::EPSILON) / F32_LOSS;
            if let (columns, Some(axes)) =
                by_scatter(settings, scatter, rounding, F32_RESIDUAL, wanted)?
            {
                return Ok((columns, axes));
            }
        }
    }
    of_products(settings, Data::Rows(table), wanted)
}

pub(crate) fn of_products(settings: &Pca, data: Data, wanted: Wanted) -> Result<(Columns, Axes)> {
    let monitor = &settings.monitor;
    let (columns, axes) =
        by_scatter(settings, data.scatter(monitor)?, f64::EPSILON / F64_LOSS, RESIDUAL, wanted)?;
    let careful = || {
        let r = data.factor(monitor)?;
        let rows = Mat::from_fn(r.ncols(), r.nrows(), |j, i| r[(i, j)] / columns.scales[j]);
        levels::axes(rows, &columns.lengths, data.wear(), wanted, monitor)
    };
    let axes = axes.map_or_else(careful, Ok)?;
    Ok((columns, axes))
}

fn by_scatter(
    settings: &Pca,
    scatter: Scatter,
    rounding: f64,
    residual: f64,
    wanted: Wanted,
) -> Result<(Columns, Option<Axes>)> {
    let columns = Columns::new(
        Moments { squares: scatter.diagonal(), mean: scatter.mean },
        settings.standardize,
    );
    // Constant columns are left out, so that their eigenvalues of exactly 0 do not look lost.
    let p = columns.scales.len();
    let varying: Vec<usize> = (0..p).filter(|&j| columns.lengths[j] > 0.0).collect();
    let entry = |i: usize, j: usize| scatter.matrix[(i, j)] / columns.scales[i] / columns.scales[j];
    let s = Mat::from_fn(varying.len(), varying.len(), |i, j| entry(varying[i], varying[j]));
    let Eigen { values, vectors: short } =
        krylov::leading_of_matrix(s.as_ref(), wanted.count, residual)?;
    let mut vectors = Mat::zeros(p, values.len().min(wanted.count));
    for k in 0..vectors.ncols() {
        varying.iter().zip(short.col_as_slice(k)).for_each(|(&j, &value)| vectors[(j, k)] = value);
    }
    let axes = columns.accept(Eigen { values, vectors }, rounding, wanted, varying.len());
    Ok((columns, axes))
}

/// SQ in one pass, with no S.
fn scatter_times(
    table: &Table,
    columns: &Columns,
    q: MatRef<f64>,
    monitor: &Monitor,
) -> Result<Mat<f64>> {
    let (p, width) = q.shape();
    let unscale = |a: MatRef<f64>| Mat::from_fn(p, width, |j, k| a[(j, k)] / columns.scales[j]);
    let q = unscale(q);
    let add = |sum: &mut Mat<f64>, tile: &[f64]| {
        let tile = as_rows(tile, p);
        linalg::multiply(
            sum.as_mut(),
            Accum::Add,
            tile.transpose(),
            product(tile, q.as_ref()).as_ref(),
        );
    };
    let block = |rows| {
        let mut sum = Mat::zeros(p, width);
        let mean = table.centred_tiles(rows, 31, |tile: &[f64]| {
            add(&mut sum, tile);
            monitor.poll()
        })?;
        Ok((mean, sum))
    };
    let (_, sum) =
        blocks::summarise(table.x.nrows(), 31 * 8, block, |(mut mean, a), (other, b)| {
            let mut sum = plus(a, b);
            add(&mut sum, &mean.absorb(&other));
            (mean, sum)
        })?;
    Ok(unscale(sum.as_ref()))
}

/// A column for each row of positive weight: centred, scaled, and times √w.
fn centred_rows(table: &Table, columns: &Columns) -> Mat<f64> {
    let (p, mean) = (table.x.ncols(), &columns.moments.mean);
    let (means, remainders) = (mean.values(), mean.remainders());
    let kept: Vec<usize> = (0..table.x.nrows()).filter(|&i| table.weights.get(i) > 0.0).collect();
    let mut rows = Mat::zeros(p, kept.len());
    rows.col_iter_mut().zip(kept).collect::<Vec<_>>().into_par_iter().for_each(|(out, i)| {
        let (root, scratch) = (table.weights.get(i).sqrt(), &mut Vec::new());
        let values = table.x.block::<f64>(i..i + 1, 0..p, Order::RowMajor, scratch);
        for (j, out) in out.iter_mut().enumerate() {
            *out = root * ((values[j] - means[j]) - remainders[j]) / columns.scales[j];
        }
    });
    rows
}
