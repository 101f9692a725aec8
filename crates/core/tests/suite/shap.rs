//! SHAP values against Shapley's definition and closed forms.

use proptest::prelude::*;
use rand::RngExt;
use tuidao_core::prelude::*;
use tuidao_core::random;
use tuidao_core::tree::shap::{ShapValues, Term, explain};
use tuidao_core::tree::{Node, Rule, Split, Tree, TreeBuilder};

const FEATURES: usize = 5;

/// Two values a leaf that are not 0, categories in the last column, and some nodes that nothing
/// reached.
fn random_tree(width: usize, rng: &mut random::Generator) -> Tree {
    let (mut builder, mut open) = (TreeBuilder::new(width), vec![(0, 0, 100.0)]);
    while let Some((node, depth, cover)) = open.pop() {
        if depth == 7 || rng.random_bool(0.2) {
            let entries = [(0, rng.random_range(-1.0..1.0)), (rng.random_range(1..width), 0.7)];
            builder.sparse_leaf(node, entries, cover);
            continue;
        }
        let (feature, codes) = (rng.random_range(0..FEATURES), [rng.random_range(0..2), 3]);
        let rule = match feature {
            4 => Rule::Categories { codes: &codes, left: rng.random() },
            _ => Rule::Threshold(rng.random_range(0..4).into()),
        };
        let left = builder.branch(node, Split { feature, rule, missing_left: rng.random() }, cover);
        let share = f64::from(rng.random_range(0..=10)) / 10.0;
        open.extend([
            (left, depth + 1, cover * share),
            (left + 1, depth + 1, cover * (1.0 - share)),
        ]);
    }
    builder.finish().unwrap()
}

/// The output of the subtree at `node` when only the features in the bit set `known` are known.
fn expectation(tree: &Tree, node: usize, row: &[f64], known: usize, output: usize) -> f64 {
    let (split, left) = match tree.node(node) {
        Node::Leaf(values) => return values[output],
        Node::Branch { split, left } => (split, left),
    };
    let share = match tree.covers()[node] {
        _ if known >> split.feature & 1 == 1 => f64::from(split.goes_left(row[split.feature])),
        0.0 => 0.5,
        cover => tree.covers()[left] / cover,
    };
    let child = |node| expectation(tree, node, row, known, output);
    share * child(left) + (1.0 - share) * child(left + 1)
}

fn shapley(value: impl Fn(usize) -> f64, feature: usize) -> f64 {
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    let term = |set: usize| {
        let size = set.count_ones() as usize;
        let weight = factorial(size) * factorial(FEATURES - 1 - size) / factorial(FEATURES);
        weight * (value(set | 1 << feature) - value(set))
    };
    (0..1 << FEATURES).filter(|set| set >> feature & 1 == 0).map(term).sum()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(40))]

    #[test]
    fn values_equal_brute_force(seed: u64, width in prop::sample::select(&[2, 2, 2, 2, 2, 2, 2, 17])) {
        let rng = &mut random::stream(seed, &[]);
        let trees = [random_tree(width, rng), random_tree(width, rng)];
        let mut cell = |_| [0.0, 1.0, 2.0, 3.0, 7.0, f64::NAN][rng.random_range(0..6)];
        let rows: Vec<[f64; FEATURES]> = (0..11).map(|_| std::array::from_fn(&mut cell)).collect();
        let terms = [0, 1].map(|k| Term { tree: &trees[k], first_output: k, scale: 0.5 });
        let offsets: Vec<f64> = (0..=width).map(|k| 3.0 + k as f64).collect();
        let found = explain(&rows.as_matrix().unwrap(), &offsets, terms).unwrap();
        prop_assert_eq!(found.shape(), [11, width + 1, FEATURES + 1]);
        for (index, row) in rows.iter().enumerate() {
            for (output, offset) in offsets.iter().enumerate().step_by(1 + width / 4) {
                let value = |known| {
                    let terms_here = (0..2).filter(|&k| (k..k + width).contains(&output));
                    let each = terms_here.map(|k| 0.5 * expectation(&trees[k], 0, row, known, output - k));
                    offset + each.sum::<f64>()
                };
                let expected = (0..FEATURES).map(|feature| shapley(value, feature)).chain([value(0)]);
                for (found, expected) in found.of(index, output).iter().zip(expected) {
                    prop_assert!((found - expected).abs() < 1e-13, "{found} is not {expected}");
                }
            }
        }
    }
}

/// Explains a row that passes every split of a chain. Each split keeps `share` of the cover, and
/// only the last leaf is not 0.
fn explain_chain(depth: usize, n_features: usize, share: f64) -> ShapValues {
    let (mut builder, mut node, mut cover) = (TreeBuilder::new(1), 0, 1e100);
    for level in 0..depth {
        let rule = Rule::Threshold(0.0);
        let split = Split { feature: level % n_features, rule, missing_left: false };
        let left = builder.branch(node, split, cover);
        builder.leaf(left, &[0.0], cover * (1.0 - share));
        (node, cover) = (left + 1, cover * share);
    }
    builder.leaf(node, &[1.0], cover);
    let term = Term { tree: &builder.finish().unwrap(), first_output: 0, scale: 1.0 };
    explain(&[vec![1.0; n_features]].as_matrix().unwrap(), &[0.0], [term]).unwrap()
}

#[test]
fn the_features_of_a_deep_chain_share_alike() {
    let chains =
        [(100_000, 4, 0.99999), (20_000, 20_000, 0.9999), (3000, 3000, 0.9), (60, 60, 0.01)];
    for (depth, n_features, share) in chains {
        let values = explain_chain(depth, n_features, share);
        let (base, each) = values.of(0, 0).split_last().unwrap();
        assert!((base - share.powi(depth as i32)).abs() < 1e-10);
        let expected = (1.0 - base) / n_features as f64;
        assert!(each.iter().all(|found| (found / expected - 1.0).abs() < 1e-9), "{depth} levels");
    }
}
