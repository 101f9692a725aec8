use tuidao_core::label::AnyLabel;
use tuidao_core::matrix::{ColumnKind, Schema};
use tuidao_core::tree::{Rule, Split, Tree, TreeBuilder};
use tuidao_plot::*;

use crate::reader::*;

fn schema(names: &[impl ToString]) -> Schema {
    let levels = ["red", "green", "blue"].map(|level| AnyLabel::Text(level.into())).to_vec();
    let (n, names) = (names.len(), names.iter().map(ToString::to_string).collect());
    Schema::with_levels(vec![ColumnKind::Number; n], Some(names), Some(vec![levels; n])).unwrap()
}

/// A tree with the given splits, each in the right child of the one before.
fn chain<'a>(splits: impl IntoIterator<Item = (usize, Rule<'a>)>) -> Tree {
    let (mut tree, mut node) = (TreeBuilder::new(1), 0);
    for (feature, rule) in splits {
        let left = tree.branch(node, Split { feature, rule, missing_left: false }, 1.0);
        tree.leaf(left, &[0.0], 1.0);
        node = left + 1;
    }
    tree.leaf(node, &[1.0], 1.0);
    tree.finish().unwrap()
}

/// The diagram of a tree that splits once on each of `names`.
pub fn comb(names: &[String]) -> Result<Figure> {
    let tree = chain((0..names.len()).map(|feature| (feature, Rule::Threshold(0.5))));
    TreeDiagram::new(&tree, &schema(names)).max_depth(None).figure()
}

fn stump(left: &[f64], right: &[f64]) -> Tree {
    let mut tree = TreeBuilder::new(left.len());
    tree.branch(0, Split { feature: 0, rule: Rule::Threshold(0.1 + 0.2), missing_left: true }, 4.0);
    tree.leaf(1, left, 1.0);
    tree.leaf(2, right, 3.0);
    tree.finish().unwrap()
}

fn lines(svg: &Svg) -> Vec<String> {
    svg.all("node").into_iter().map(|node| contents(node, "text").join("; ")).collect()
}

#[test]
fn a_node_has_its_split_impurity_samples_and_shares() {
    let (tree, schema) = (stump(&[1.0, 0.0], &[0.0, 1.0]), schema(&["x"]));
    let diagram =
        TreeDiagram::new(&tree, &schema).classes(&["a", "b"]).samples(&[4000, 1000, 3000]);
    let svg = read(diagram.impurities("gini", &[0.375, 0.0, 0.0]).figure());
    let expected = [
        "x ≤ 0.3; gini = 0.375; samples = 4,000; b; 75%; a; 25%",
        "gini = 0; samples = 1,000; a; 100%",
        "gini = 0; samples = 3,000; b; 100%",
    ];
    assert_eq!(lines(&svg), expected);
    assert_eq!(contents(svg.all("node")[0], "title"), ["x <= 0.3 or missing"]);
    let [root, left, right] = [0, 1, 2].map(|i| number(tagged(svg.all("node")[i], "rect")[0], "x"));
    assert!(left < root);
    assert_near(root, (left + right) / 2.0);
    let dot = vertices(tagged(svg.root(), "path")[1])[0];
    assert!(dot.0 < right, "missing values go left");
}

#[test]
fn timestamps_keep_the_digits_that_differ() {
    let svg = read(TreeDiagram::new(&stump(&[1.75e9], &[1.75e9 + 1.0]), &schema(&["x"])).figure());
    assert_eq!(lines(&svg)[0], "x ≤ 0.3; cover = 4; value = 1750000000.75");
}

#[test]
fn every_kind_of_split_reads_rightly() {
    let rules = [
        (Rule::Threshold(1.75e9 + 0.5), "x ≤ 1750000000.5"),
        (Rule::Threshold(1.000_000_01), "x ≤ 1.00000001"),
        (Rule::Threshold(1.000_000_02), "x ≤ 1.00000002"),
        (Rule::Threshold(-2.5e-9), "x ≤ −2.5e-9"),
        (Rule::Threshold(f64::MAX), "x is not missing"),
        (Rule::Categories { codes: &[0, 2], left: true }, "x in {red, blue}"),
        (Rule::Categories { codes: &[1], left: false }, "x not in {green}"),
    ];
    let tree = chain(rules.map(|(rule, _)| (0, rule)));
    let svg = read(TreeDiagram::new(&tree, &schema(&["x"])).max_depth(None).figure());
    let asked = svg.texts("node").into_iter().filter(|line| line.starts_with('x'));
    assert_eq!(Vec::from_iter(asked), rules.map(|(_, text)| text));
}

#[test]
fn many_classes_are_summed_up() {
    let shares = Vec::from_iter((0..100).map(|k| if k == 7 { 0.505 } else { 0.005 }));
    let svg = read(TreeDiagram::new(&stump(&shares, &shares), &schema(&["x"])).figure());
    assert_eq!(
        lines(&svg)[1],
        "cover = 1; class 7; 50.5%; class 0; 0.5%; class 1; 0.5%; 97 more; 48.5%"
    );
}

#[test]
fn large_trees_are_cut_and_no_boxes_meet() {
    let mut bushy = TreeBuilder::new(1);
    let (mut node, mut end) = (0, 1);
    while node < end {
        let split = Split { feature: 0, rule: Rule::Threshold(0.0), missing_left: false };
        match end < 2000 && node % 7 % 3 != 2 {
            true => end = bushy.branch(node, split, 1.0) + 2,
            false => bushy.leaf(node, &[0.0], 1.0),
        }
        node += 1;
    }
    let (deep, schema) = (chain((0..100_000).map(|_| (0, Rule::Threshold(0.0)))), schema(&["x"]));
    let svg = read(TreeDiagram::new(&deep, &schema).figure());
    assert!(svg.notes().contains("7 of 200,001 nodes are drawn, to depth 3 of 100,000"));
    for tree in [deep, bushy.finish().unwrap()] {
        let svg = read(TreeDiagram::new(&tree, &schema).max_depth(None).figure());
        let frames =
            Vec::from_iter(svg.all("node").into_iter().map(|node| tagged(node, "rect")[0]));
        assert!((128..=255).contains(&frames.len()));
        assert!(frames.iter().any(|frame| frame.has_attribute("stroke-dasharray")));
        let boxes = Vec::from_iter(
            frames.iter().map(|&f| ["x", "y", "width", "height"].map(|a| number(f, a))),
        );
        for (i, &[x, y, width, height]) in boxes.iter().enumerate() {
            assert!(x >= 0.0 && x + width < number(svg.root(), "width"));
            assert!(y + height < number(svg.root(), "height"));
            assert!(boxes[i + 1..].iter().all(|next| next[0] > x + width || next[1] > y + height));
        }
    }
}

#[test]
fn statistics_must_suit_the_tree() {
    let (tree, own, narrow) =
        (chain([(1, Rule::Threshold(0.0))]), schema(&["x", "y"]), schema(&["x"]));
    let diagram = || TreeDiagram::new(&tree, &own);
    let cases = [
        (TreeDiagram::new(&tree, &narrow), "a column that does not exist"),
        (diagram().classes(&["a", "b"]), "classes has 2 values"),
        (diagram().samples(&[1]), "samples has 1 values"),
        (diagram().impurities("gini", &[0.0]), "impurities has 1 values"),
        (diagram().impurities("gini", &[0.0, f64::NAN, 0.0]), "impurities has NaN"),
    ];
    for (diagram, words) in cases {
        assert!(diagram.figure().unwrap_err().to_string().contains(words), "{words}");
    }
}
