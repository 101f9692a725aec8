//! Fits least squares and PCA in one pass over rows that are made as they are needed.
//!
//!     cargo run --release --example stream -- 20    # gigabytes; the default is 0.2

use tuidao::linear_models::LinearRegression;
use tuidao::matrix::Order;
use tuidao::pca::Pca;
use tuidao::prelude::stream::TableSummary;
use tuidao::prelude::*;

const COLUMNS: usize = 50;
/// 8 MB of features.
const BATCH_ROWS: usize = 20_000;
const FIRST_SECOND: f64 = 1.75e9;

/// Rows in which column j is uniform with spread j + 1, and y = Σⱼ xⱼ / (j + 1) + noise.
///
/// Column 0 holds timestamps. A real program would read a file or a database here.
fn batch(state: &mut u64) -> tuidao::Result<Batch<Matrix<'static>, f64>> {
    let mut uniform = || {
        *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (*state as i64) as f64 / i64::MAX as f64 * 3f64.sqrt()
    };
    let (mut x, mut y) = (vec![0.0; BATCH_ROWS * COLUMNS], vec![0.0; BATCH_ROWS]);
    for (row, y) in x.chunks_exact_mut(COLUMNS).zip(&mut y) {
        *y = uniform();
        for (x, spread) in row.iter_mut().zip(1..) {
            let draw = uniform();
            (*x, *y) = (draw * f64::from(spread), *y + draw);
        }
        row[0] += FIRST_SECOND;
    }
    Ok(Batch::new(Matrix::new(x, BATCH_ROWS, COLUMNS, Order::RowMajor)?).target(&y))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gigabytes: f64 = std::env::args().nth(1).map_or(Ok(0.2), |text| text.parse())?;
    let n_batches = (gigabytes * 1e9 / (8 * COLUMNS * BATCH_ROWS) as f64).ceil() as usize;

    let (mut summary, mut state) = (TableSummary::new(), 0);
    for _ in 0..n_batches {
        summary.update(&batch(&mut state)?)?;
    }
    let (n_rows, n_bytes) = (summary.columns().n_rows(), summary.to_bytes()?.len());
    println!("{n_rows} rows of {COLUMNS} columns, summarised in {n_bytes} bytes");

    let model = LinearRegression::new().fit_summary(&summary)?;
    println!("the first coefficients, which should be 1, 1/2, 1/3: {:.4?}", &model.coef()[..3]);
    let pca = Pca::new().n_components(3).fit_summary(&summary)?;
    let spreads: Vec<f64> = pca.explained_variance().iter().map(|v| v.sqrt()).collect();
    println!("the widest spreads, which should be 50, 49, 48: {spreads:.2?}");
    Ok(())
}
