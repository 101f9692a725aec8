//! Choosing the method by the table's shape and spectrum.
//!
//! | Table | Method |
//! |---|---|
//! | Large and sparse | products with the table itself (`implicit`) |
//! | Large both ways, few components | products with the table itself (`krylov`) |
//! | Tall | the eigenvectors of S; for large `f32` input, S is first tried in `f32` |
//! | Tall, with a wanted eigenvalue lost in S's rounding | the table's R, taken apart in `deflation` |
//! | Wide | the centred table, taken apart in `deflation` |
//!
//! A summary is taken as a tall table.

use tuidao_core::linalg::faer::{Accum, Mat, MatRef};
use tuidao_core::linalg::{self, Eigen, Scatter, absorb_rows, as_rows, plus, product};
use tuidao_core::matrix::Order;
use tuidao_core::moments::{Moments, Table};
use tuidao_core::stream::GramSource;
use tuidao_core::{Monitor, Remedy, blocks, memory, parallel};

use crate::krylov::{F32_RESIDUAL, Lanczos, RESIDUAL};
use crate::spectrum::{Axes, Columns, Options, Wanted};
use crate::{Error, Result, deflation, implicit, krylov};

/// S is rounded at ε times its largest eigenvalue. That may be this share of the smallest that is
/// kept: eight digits are left in `f64`, and four, at the very worst, in `f32`.
const F64_LOSS: f64 = 1e-8;
const F32_LOSS: f64 = 1e-4;
/// Below this many operations, S is formed in `f64` whatever the input.
const F32_WORK: u64 = 1 << 32;
/// Outside this range, products in `f32` overflow or underflow.
const F32_RANGE: std::ops::Range<f64> = 1e-20..1e30;

/// A very wide sparse table may be made dense, for most of its components, up to this many cells.
const MAX_SPARSE_CELLS: usize = 1 << 25;

/// The vectors that one pass over the table multiplies; fewer would take as long, waiting on memory.
const TABLE_BLOCK: usize = 16;
/// The rows of a centred tile. With the row that moves the mean, they make 32.
const TILE_ROWS: usize = 31;

/// The columns, and the wanted axes.
pub(crate) fn solve(options: Options, data: GramSource, wanted: Wanted) -> Result<(Columns, Axes)> {
    let found = data.implicit_if_sparse(options.centres, options.monitor, |data| {
        let GramSource::Implicit(gram) = data else { return Ok(None) };
        let columns = Columns::new(gram.moments.clone(), options);
        if !columns.total().is_finite() {
            return Err(Error::overflow());
        }
        Ok(implicit::axes(gram, &columns, wanted)?.map(|axes| (columns, axes)))
    })?;
    let advice = |error: Error| {
        error
            .with_remedy(Remedy::new("ask for few components with {}").setting_name("n_components"))
    };
    match (found, data) {
        (Some(found), _) => Ok(found),
        (None, GramSource::InMemory(table)) => {
            if table.x.nrows().saturating_mul(table.x.ncols()) > MAX_SPARSE_CELLS {
                table.x.check_covariance_fits().map_err(advice)?;
            }
            of_rows(options, table, wanted)
        }
        (None, GramSource::Summary(_)) => of_products(options, data, wanted),
        (None, GramSource::Implicit(_)) => of_products(options, data, wanted).map_err(advice),
    }
}

fn of_rows(options: Options, table: &Table, wanted: Wanted) -> Result<(Columns, Axes)> {
    let (n, p, monitor) = (table.weights.n_positive(), table.x.ncols(), options.monitor);
    let columns = || Moments::of(table, monitor).map(|moments| Columns::new(moments, options));
    // Forming the smaller Gram matrix costs about as much as multiplying this many vectors by S.
    let max_span = n.min(p) / 4;
    if krylov::usual_span(wanted.count, TABLE_BLOCK) <= max_span {
        let columns = columns()?;
        let multiply = |q: MatRef<f64>| scatter_times(table, &columns, q, monitor);
        let (count, block) = (wanted.count, TABLE_BLOCK);
        let lanczos =
            Lanczos { size: p, count, block, max_span, budget: max_span, residual: RESIDUAL };
        let found = lanczos.run(multiply)?.found();
        if let Some(axes) =
            found.and_then(|eigen| columns.accept(eigen, f64::EPSILON / F64_LOSS, wanted, p))
        {
            return Ok((columns, axes));
        }
    }
    // Centring takes one from the rank.
    if n < p + usize::from(options.centres && n > 64) {
        ensure_room(n, p)?;
        let columns = columns()?;
        let axes = deflation::axes(
            centred_rows(table, &columns, options.centres),
            &columns.lengths,
            1.0,
            wanted,
            monitor,
        )?;
        return Ok((columns, axes));
    }

    ensure_room(p, p)?;
    if table.x.is_f32()
        && (n as u64).saturating_mul(p as u64 * p as u64) >= F32_WORK
        && wanted.count < p
    {
        let scatter = Scatter::unchecked::<f32>(table, monitor)?;
        let squares = scatter.diagonal();
        // A zero may have underflowed, which matters only if the column is to be scaled up.
        let in_range =
            |&s: &f64| F32_RANGE.contains(&s) || (!options.standardize && s < F32_RANGE.start);
        if squares.iter().all(in_range) && F32_RANGE.contains(&squares.iter().sum::<f64>().sqrt()) {
            let rounding = f64::from(f32::EPSILON) / F32_LOSS;
            if let (columns, Some(axes)) =
                by_scatter(options, scatter, rounding, F32_RESIDUAL, wanted)?
            {
                return Ok((columns, axes));
            }
        }
    }
    of_products(options, GramSource::InMemory(table), wanted)
}

/// Requires memory for the dense steps on a matrix of this shape, which faer allocates infallibly.
fn ensure_room(nrows: usize, ncols: usize) -> Result<()> {
    /// The matrix, its scaled or rotated copy, the vectors, and the eigensolver's workspace.
    const COPIES: usize = 4;
    memory::ensure(nrows.saturating_mul(ncols).saturating_mul(COPIES * size_of::<f64>()))
}

fn of_products(options: Options, data: GramSource, wanted: Wanted) -> Result<(Columns, Axes)> {
    let monitor = options.monitor;
    let (columns, axes) =
        by_scatter(options, data.scatter(monitor)?, f64::EPSILON / F64_LOSS, RESIDUAL, wanted)?;
    let careful = || {
        let mut r = data.factor(monitor)?;
        if !options.centres {
            absorb_rows(&mut r, as_rows(&columns.offset_row, columns.offset_row.len()));
        }
        let rows = Mat::from_fn(r.ncols(), r.nrows(), |j, i| r[(i, j)] / columns.scales[j]);
        deflation::axes(rows, &columns.lengths, data.rounding_error_factor(), wanted, monitor)
    };
    let axes = axes.map_or_else(careful, Ok)?;
    Ok((columns, axes))
}

fn by_scatter(
    options: Options,
    scatter: Scatter,
    rounding: f64,
    residual: f64,
    wanted: Wanted,
) -> Result<(Columns, Option<Axes>)> {
    let columns =
        Columns::new(Moments { squares: scatter.diagonal(), mean: scatter.mean }, options);
    // Constant columns are left out, so that their eigenvalues of exactly 0 do not look lost.
    let p = columns.scales.len();
    let varying: Vec<usize> = (0..p).filter(|&j| columns.lengths[j] > 0.0).collect();
    let Columns { scales, offset_row, .. } = &columns;
    let entry = |i: usize, j: usize| {
        (scatter.matrix[(i, j)] + offset_row[i] * offset_row[j]) / scales[i] / scales[j]
    };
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
        let mean = table.centred_tiles(rows, TILE_ROWS, |tile: &[f64]| {
            add(&mut sum, tile);
            monitor.poll()
        })?;
        Ok((mean, sum))
    };
    let (_, mut sum) =
        blocks::summarise(table.x.nrows(), 8 * TILE_ROWS, block, |(mut mean, a), (other, b)| {
            let mut sum = plus(a, b);
            add(&mut sum, &mean.merge(&other));
            (mean, sum)
        })?;
    add(&mut sum, &columns.offset_row);
    Ok(unscale(sum.as_ref()))
}

/// A column for each row of positive weight: centred if `centres`, scaled, and times √w.
fn centred_rows(table: &Table, columns: &Columns, centres: bool) -> Mat<f64> {
    let (p, mean) = (table.x.ncols(), &columns.moments.mean);
    let (means, remainders) =
        if centres { (mean.values(), mean.remainders()) } else { (vec![0.0; p], vec![0.0; p]) };
    let kept: Vec<usize> = (0..table.x.nrows()).filter(|&i| table.weights.get(i) > 0.0).collect();
    let mut rows = Mat::zeros(p, kept.len());
    parallel::for_each(rows.col_iter_mut().zip(kept), 1, |(out, i)| {
        let (root, scratch) = (table.weights.get(i).sqrt(), &mut Vec::new());
        let values = table.x.block::<f64>(i..i + 1, 0..p, Order::RowMajor, scratch);
        for (j, out) in out.iter_mut().enumerate() {
            *out = root * ((values[j] - means[j]) - remainders[j]) / columns.scales[j];
        }
    });
    rows
}
