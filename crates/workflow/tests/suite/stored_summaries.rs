//! A summary that a release saved still opens and takes more rows, and a damaged one never panics.

use std::path::PathBuf;

use tuidao_contract::assert_close;
use tuidao_core::storage::{Container, FORMAT_VERSION};
use tuidao_linear_models::{Lasso, LinearRegression};
use tuidao_pca::Pca;
use tuidao_workflow::StandardScaler;
use tuidao_workflow::prelude::stream::{ColumnSummary, TableSummary};
use tuidao_workflow::prelude::*;

/// Weighted rows of y = 1 + 2x₀ − 3x₁. Neither batch alone determines all three terms.
fn batch(number: usize) -> Batch<[[f64; 2]; 2], f64> {
    let x = [[[0.0, 1.0], [2.0, 1.0]], [[4.0, 3.0], [6.0, 3.0]]][number];
    Batch::new(x).target(&x.map(|[a, b]| 1.0 + 2.0 * a - 3.0 * b)).weights([1.0, 3.0])
}

fn first_summary() -> TableSummary {
    let mut summary = TableSummary::new();
    summary.update(&batch(0)).unwrap();
    summary
}

/// The stored summaries of each format version. `TUIDAO_STORE=1` writes a missing one of today's.
fn stored<S: Stored>(today: &S) -> Vec<S> {
    let file = |version| PathBuf::from(format!("tests/stored/{}.v{version}.bin", S::kind()));
    if std::env::var_os("TUIDAO_STORE").is_some() && !file(FORMAT_VERSION).exists() {
        today.save(file(FORMAT_VERSION)).unwrap();
    }
    (1..=FORMAT_VERSION).map(|version| S::load(file(version)).unwrap()).collect()
}

#[test]
fn stored_summaries_take_more_rows() {
    for mut table in stored(&first_summary()) {
        table.update(&batch(1)).unwrap();
        let model = LinearRegression::new().fit_summary(&table).unwrap();
        let terms = [&[model.intercept()], model.coef()].concat();
        assert_close(&terms, &[1.0, 2.0, -3.0], 1e-13, "terms");
    }
    for mut columns in stored(first_summary().columns()) {
        columns.update(&batch(1)).unwrap();
        assert_eq!((columns.n_rows(), columns.total_weight()), (4, 8.0));
        assert_close(&columns.means(), &[3.5, 2.0, 2.0], 1e-14, "means");
        assert_close(&columns.variances(), &[4.75, 1.0, 4.0], 1e-14, "variances");
    }
}

/// Those of `summary`'s copies with one byte changed, behind a matching checksum, that load.
fn damaged<S: Stored>(summary: &S) -> Vec<S> {
    let bytes = summary.to_bytes().unwrap();
    let Container { kind, payload, .. } = Container::parse(&bytes).unwrap();
    let changes = (0..payload.len()).flat_map(|at| [0, 1, 2, 3, 0x7F, 0xFF].map(|byte| (at, byte)));
    let load = |(at, byte): (usize, u8)| {
        let mut payload = payload.to_vec();
        payload[at] = byte;
        S::from_bytes(&Container::new(kind, &payload).to_bytes().unwrap()).ok()
    };
    changes.filter_map(load).collect()
}

#[test]
fn a_damaged_summary_is_refused_or_fits_to_finite_numbers() {
    let finite = |values: &[f64]| assert!(values.iter().all(|value| value.is_finite()));
    for mut table in damaged(&first_summary()) {
        for _ in 0..2 {
            LinearRegression::new().fit_summary(&table).iter().for_each(|m| finite(m.coef()));
            Lasso::new().fit_summary(&table).iter().for_each(|m| finite(m.coef()));
            Pca::new().fit_summary(&table).iter().for_each(|m| finite(m.explained_variance()));
            drop((table.update(&batch(1)), table.merge(&first_summary())));
        }
    }
    for mut columns in damaged::<ColumnSummary>(first_summary().columns()) {
        drop(columns.update(&batch(1)));
        StandardScaler::new().fit_summary(&columns).iter().for_each(|m| finite(m.scales()));
    }
}
