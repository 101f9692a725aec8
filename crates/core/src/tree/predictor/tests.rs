//! Every kernel against the plain walk.

use proptest::prelude::*;

use super::*;
use crate::tree::{Rule, Split, Tree, TreeBuilder};

const N_COLUMNS: usize = 2;

/// Which open node to split, on which column, by which rule, and whether missing values go left.
type SplitChoice = (usize, usize, u8, bool);

fn random_tree(splits: &[SplitChoice], width: usize) -> Tree {
    let (mut tree, mut open) = (TreeBuilder::new(width), vec![0]);
    for &(pick, feature, rule, missing_left) in splits {
        let rule = match rule {
            4 => Rule::Threshold(f64::MAX),
            5 => Rule::Threshold(2f64.next_down()),
            6 => Rule::Categories { codes: &[1, 3, 300], left: !missing_left },
            _ => Rule::Threshold(f64::from(rule)),
        };
        let node = open.swap_remove(pick % open.len());
        let left = tree.branch(node, Split { feature, rule, missing_left }, 1.0);
        open.extend([left, left + 1]);
    }
    for node in open {
        let values: Vec<f64> = (0..width).map(|k| ((node + k) as f64).sqrt()).collect();
        tree.leaf(node, &values, 1.0);
    }
    tree.finish().unwrap()
}

/// Up to 20 trees, whose rules are the first `n_rules` of those above.
fn tree_choices(n_rules: u8) -> impl Strategy<Value = Vec<Vec<SplitChoice>>> {
    let split = (0..99usize, 0..N_COLUMNS, 0..n_rules, any::<bool>());
    prop::collection::vec(prop::collection::vec(split, 0..60), 1..20)
}

fn rows() -> impl Strategy<Value = Vec<f64>> {
    let value = prop::sample::select(vec![-1.0, 0.0, 1.0, 1.5, 2.0, 3.0, 300.0, f64::NAN]);
    let n_rows = prop_oneof![1..10usize, 10..600usize];
    n_rows.prop_flat_map(move |n| prop::collection::vec(value.clone(), n * N_COLUMNS))
}

struct Sample {
    trees: Vec<Tree>,
    n_outputs: usize,
    boosted: Option<Boosted<'static>>,
}

impl TreeEnsemble for Sample {
    fn n_columns(&self) -> usize {
        N_COLUMNS
    }

    fn n_outputs(&self) -> usize {
        self.n_outputs
    }

    fn n_trees(&self) -> usize {
        self.trees.len()
    }

    fn tree(&self, index: usize) -> &Tree {
        &self.trees[index]
    }

    fn boosted(&self) -> Option<Boosted<'_>> {
        self.boosted
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_forest_reaches_the_leaves_of_the_plain_walk(
        choices in tree_choices(7),
        rows in rows(),
        (is_f32, step, width) in (any::<bool>(), 1..3usize, prop_oneof![Just(1), Just(20)]),
    ) {
        let trees = choices.iter().map(|splits| random_tree(splits, width)).collect();
        let forest = Predictor::new(Sample { trees, n_outputs: width, boosted: None });
        let (n, narrow) = (rows.len() / N_COLUMNS, Vec::from_iter(rows.iter().map(|&v| v as f32)));
        let x = match is_f32 {
            true => Matrix::from_rows(&narrow, n, N_COLUMNS).unwrap(),
            false => Matrix::from_rows(&rows, n, N_COLUMNS).unwrap(),
        };
        let is_chosen = |tree: usize, row: usize| (tree + row).is_multiple_of(step);
        let (mut leaves, mut sums) = (Vec::new(), vec![0.0; n * width]);
        for (index, tree) in forest.trees.iter().enumerate() {
            for (row, (node, values)) in rows.chunks(N_COLUMNS).map(|row| tree.leaf(row)).enumerate() {
                values.add_to(&mut sums[row * width..]);
                leaves.extend(is_chosen(index, row).then_some([index, row, node]));
            }
        }

        let mut found = Vec::new();
        let note = |tree, row, node, _: LeafValues| found.push([tree, row, node]);
        forest.visit_leaves(&x, 0..n, is_chosen, note).unwrap();
        prop_assert!(found.is_sorted_by_key(|&[tree, ..]| tree));
        found.sort_unstable();
        prop_assert_eq!(found, leaves);
        let (mut by_blocks, mut by_rows) = (vec![0.0; n * width], vec![0.0; n * width]);
        forest.fill(&x, &mut by_blocks, |rows, out| forest.add_block(&x, rows, out)).unwrap();
        forest.add_leaves(&rows, &mut by_rows);
        prop_assert!(by_blocks == sums && by_rows == sums);
    }

    #[test]
    fn boosted_trees_add_up_as_in_the_plain_walk(
        choices in (6..8u8).prop_flat_map(tree_choices),
        rows in rows(),
        (n_outputs, trees_per_output, sums_in_f32) in (1..4usize, 1..3usize, any::<bool>()),
        preprocessing in prop::sample::select(vec![
            &[][..],
            &[Preprocessing::ZeroAsMissing, Preprocessing::Truncate][..],
            &[Preprocessing::None, Preprocessing::FloorAsF32][..],
        ]),
    ) {
        let trees = choices.iter().map(|splits| random_tree(splits, 1)).collect();
        let boosted = Boosted { trees_per_output, preprocessing, sums_in_f32 };
        let booster = Predictor::new(Sample { trees, n_outputs, boosted: Some(boosted) });
        let mut expected = vec![0.25; rows.len() / N_COLUMNS * n_outputs];
        let mut found = expected.clone();
        BoostedTrees { ensemble: &*booster, boosted }.add_by_plain_walk(&rows, &mut expected);
        booster.add_leaves(&rows, &mut found);
        prop_assert_eq!(found, expected);
    }
}

#[test]
fn a_range_longer_than_a_block_keeps_its_row_numbers() {
    let splits: Vec<SplitChoice> = (0..40).map(|i| (i, i % 2, i as u8 % 7, i % 3 == 0)).collect();
    let forest = Predictor::new(Sample {
        trees: vec![random_tree(&splits, 1)],
        n_outputs: 1,
        boosted: None,
    });
    let n = 2 * MAX_BLOCK_ROWS + 9;
    let mut rows: Vec<f64> = (0..n * N_COLUMNS).map(|i| (i % 11 % 5) as f64).collect();
    let (mut found, mut expected) = (vec![0.0; n - 5], vec![0.0; n - 5]);
    forest.add_block(&Matrix::from_rows(&rows, n, N_COLUMNS).unwrap(), 5..n, &mut found).unwrap();
    forest.add_leaves(&rows[5 * N_COLUMNS..], &mut expected);
    assert!(found == expected);

    (rows[70_000 * N_COLUMNS + 1], rows[70_001 * N_COLUMNS]) = (f64::INFINITY, f64::INFINITY);
    let x = Matrix::from_rows(&rows, n, N_COLUMNS).unwrap();
    let error = forest.add_block(&x, 5..n, &mut found).unwrap_err().to_string();
    assert!(error.contains("row 70000, column 1"), "{error}");
}

#[test]
fn a_layout_is_compiled_when_it_is_first_needed() {
    let boosted = Boosted { trees_per_output: 1, preprocessing: &[], sums_in_f32: false };
    let trees = vec![random_tree(&[(0, 0, 1, true)], 1); 10];
    let booster = Predictor::new(Sample { trees, n_outputs: 1, boosted: Some(boosted) });
    assert!(booster.vpred.get().is_none());
    booster.add_leaves(&[0.0; N_COLUMNS], &mut [0.0]);
    assert!(matches!((booster.vpred.get(), booster.quickscorer.get()), (Some(Some(_)), None)));
    booster.add_leaves(&[0.0; 64 * N_COLUMNS], &mut [0.0; 64]);
    assert!(matches!(booster.quickscorer.get(), Some(Some(_))));
}
