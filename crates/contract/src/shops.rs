//! A table with a category of many levels.

use std::ops::Range;

use tuidao_core::matrix::Order;
use tuidao_core::prelude::*;
use tuidao_core::random::hash;

/// A number from 0 to 1 that depends only on its arguments.
pub fn uniform(row: usize, key: u64) -> f64 {
    hash(key, &[row as u64]) as f64 / 2f64.powi(64)
}

/// Two numbers and one of 400 shops, whose effects on the target have the given `size`.
pub fn shops(rows: Range<usize>, size: f64) -> (Matrix<'static>, Vec<f64>) {
    use ColumnKind::{Category, Number};
    let row = |i| [uniform(i, 0), uniform(i, 1), (400.0 * uniform(i, 2)).floor()];
    let target = |i| {
        let [a, b, shop] = row(i);
        a + a * b + size * uniform(shop as usize, 3) + uniform(i, 4)
    };
    let values = Vec::from_iter(rows.clone().flat_map(row));
    let x = Matrix::new(values, rows.len(), 3, Order::RowMajor).unwrap();
    (x.with_kinds([Number, Number, Category]).unwrap(), rows.map(target).collect())
}

/// The first `count` columns of `x`, as plain numbers.
pub fn first_columns(x: &Matrix, count: usize) -> DMatrix<f64> {
    x.to_dmatrix().columns(0, count).into()
}
