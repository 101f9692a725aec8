//! Derived features against their formulas.

use tuidao_contract::assert_close;
use tuidao_core::derived::{self, Response, Summary, TrainingRows};
use tuidao_core::matrix::Order;
use tuidao_core::prelude::*;
use tuidao_core::random::hash;
use tuidao_core::split::Grouping;
use tuidao_core::tree::shap::Term;
use tuidao_core::tree::{Rule, Split, TreeBuilder};

const N: usize = 1200;
const LEVELS: usize = 40;

fn uniform(row: usize, key: u64) -> f64 {
    hash(key, &[row as u64]) as f64 / 2f64.powi(64)
}

/// A category that moves the target, one that does not, and two numbers.
fn data() -> (Matrix<'static>, Vec<f64>) {
    use ColumnKind::{Category, Number};
    let row = |i| {
        [(i % LEVELS) as f64, (uniform(i, 1) * 30.0).floor(), uniform(i, 2), 9.0 * uniform(i, 3)]
    };
    let x = Matrix::new(Vec::from_iter((0..N).flat_map(row)), N, 4, Order::RowMajor).unwrap();
    let y = (0..N).map(|i| 0.5 * uniform(i % LEVELS, 4) + uniform(i, 5)).collect();
    (x.with_kinds([Category, Category, Number, Number]).unwrap(), y)
}

fn rows<'a>(x: &'a Matrix, y: &'a [f64]) -> TrainingRows<'a> {
    TrainingRows { x, y, weights: None, first_row: 0, grouping: &Grouping::Independent }
}

fn summaries(sources: &[&[usize]], rows: TrainingRows) -> Vec<Summary> {
    let (sources, response) =
        (sources.iter().map(|s| s.to_vec()), Response::Target { center: 0.7 });
    let schema = rows.x.schema().unwrap();
    Summary::of_each(&sources.collect::<Vec<_>>(), &schema, &response, rows, &Monitor::default())
        .unwrap()
}

fn column(x: &Matrix, j: usize) -> Vec<f64> {
    (0..x.nrows()).map(|row| x.get(row, j)).collect()
}

#[test]
fn a_level_gets_the_estimate_of_a_balanced_random_effects_model() {
    let (x, y) = data();
    let (size, mean) = ((N / LEVELS) as f64, y.iter().sum::<f64>() / N as f64);
    let effect = |level| y.iter().skip(level).step_by(LEVELS).sum::<f64>() / size - mean;
    let variance = y.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / N as f64;
    let mean_square =
        (0..LEVELS).map(|l| size * effect(l).powi(2)).sum::<f64>() / (LEVELS - 1) as f64;
    let between = (mean_square - variance) / (size - 1.0);
    let trust = size / (size + (variance - between) / between);

    let features = derived::learn(&summaries(&[&[0]], rows(&x, &y)));
    let found = features.extended(x.as_matrix().unwrap()).unwrap();
    let expected = Vec::from_iter((0..N).map(|i| mean + trust * effect(i % LEVELS)));
    assert_close(&column(&found, 4), &expected, 1e-12, "means");
    assert_eq!(column(&found, 5), [size; N]);
    for unseen in [99.0, f64::NAN] {
        let row = features.with_extended(&[unseen, 0.0, 0.0, 0.0], 4, <[f64]>::to_vec);
        assert_close(&row[4..], &[mean, 0.0], 1e-12, "unseen");
    }
}

#[test]
fn a_meaningless_category_gets_no_mean_at_any_weights() {
    let (x, y) = data();
    let weights = Vec::from_iter((0..N).map(|i| 1e6 * uniform(i, 6).powi(4)));
    for weights in [None, Some(&weights[..])] {
        let features =
            derived::learn(&summaries(&[&[0], &[1]], TrainingRows { weights, ..rows(&x, &y) }));
        let schema = features.schema(&x.schema().unwrap());
        assert_eq!(schema.names().unwrap()[4..], ["mean_target(x0)", "count(x0)", "count(x1)"]);
    }
}

#[test]
fn a_training_row_sees_neither_its_own_target_nor_that_of_its_group() {
    let (x, y) = data();
    let groups = Grouping::Groups((0..N).map(|i| i / (2 * LEVELS)).collect());
    // Two rows of one level and group trade some of their targets, which keeps every overall sum.
    let (a, b) = (3, 3 + LEVELS);
    let means = |y: &[f64], grouping| {
        let rows = TrainingRows { grouping, ..rows(&x, y) };
        column(
            &derived::training_features(&summaries(&[&[0]], rows), rows, true, &Monitor::default())
                .unwrap(),
            0,
        )
    };
    let mut raised = y.clone();
    raised[a] += 0.5;
    for (grouping, unmoved) in [(&Grouping::Independent, a), (&groups, b)] {
        let (before, after) = (means(&y, grouping), means(&raised, grouping));
        let moves = (a..N).step_by(LEVELS).map(|i| after[i] - before[i]);
        // Only the overall mean and m, which all rows share, carry a trace of it.
        assert!((after[unmoved] - before[unmoved]).abs() < 0.1 * moves.fold(0.0, f64::max));
    }
}

#[test]
fn merged_summaries_give_the_features_of_the_whole() {
    let (x, y) = data();
    let sources: [&[usize]; 3] = [&[0], &[0, 1], &[2, 3]];
    let part = |ends: &[usize]| {
        let (x, first_row) = (x.slice_rows(ends[0]..ends[1]), ends[0]);
        summaries(&sources, TrainingRows { first_row, ..rows(&x, &y[ends[0]..ends[1]]) })
    };
    let merged = Summary::merge_all([0, 0, 7, 500, N].windows(2).map(part).collect()).unwrap();
    let [found, expected] = [merged, summaries(&sources, rows(&x, &y))].map(|all| {
        derived::training_features(&all, rows(&x, &y), true, &Monitor::default())
            .unwrap()
            .to_dmatrix()
    });
    assert_close(found.as_slice(), expected.as_slice(), 1e-12, "features");
}

#[test]
fn a_pair_of_numbers_is_brought_to_one_scale() {
    let (x, y) = data();
    let features = derived::learn(&summaries(&[&[2, 3]], rows(&x, &y)));
    let all = features.extended(x.as_matrix().unwrap()).unwrap();
    let dense = all.to_dmatrix();
    let factor = (dense.column(2).variance() / dense.column(3).variance()).sqrt();
    for (j, sign) in [(4, -1.0), (5, 1.0)] {
        let expected = dense.column(2) + sign * factor * dense.column(3);
        assert_close(&column(&all, j), expected.as_slice(), 1e-12, "diagonal");
    }
    assert_eq!(all.get(9, 6), dense[(9, 2)] / dense[(9, 3)]);
    let (view, scratch) = (all.slice_rows(5..9), &mut Vec::new());
    let by_rows: &[f64] = view.block(1..3, 3..5, Order::RowMajor, scratch);
    assert_eq!(by_rows, [dense[(6, 3)], dense[(6, 4)], dense[(7, 3)], dense[(7, 4)]]);
}

#[test]
fn a_column_and_its_statistics_are_one_player() {
    let (x, y) = data();
    let features = derived::learn(&summaries(&[&[0], &[2, 3]], rows(&x, &y)));
    // 8 for a row that goes left thrice: on a code, on its count, and on the sum of the numbers.
    let mut tree = TreeBuilder::new(1);
    let mut node = 0;
    for (feature, cover) in [(0, 8.0), (5, 4.0), (7, 2.0)] {
        node = tree.branch(
            node,
            Split { feature, rule: Rule::Threshold(99.0), missing_left: true },
            cover,
        );
        tree.leaf(node + 1, &[0.0], cover / 2.0);
    }
    tree.leaf(node, &[8.0], 1.0);
    let term = Term { tree: &tree.finish().unwrap(), first_output: 0, scale: 1.0 };
    let found = features.shap_values(x.slice_rows(0..2), &[0.0], [term]).unwrap();
    // No player gives 1, the category 4, the pair 2, and both 8.
    let (category, pair) = (((4.0 - 1.0) + (8.0 - 2.0)) / 2.0, ((2.0 - 1.0) + (8.0 - 4.0)) / 2.0);
    assert_close(
        found.dense().unwrap().of(1, 0),
        &[category, 0.0, pair / 2.0, pair / 2.0, 1.0],
        1e-12,
        "SHAP",
    );
}
