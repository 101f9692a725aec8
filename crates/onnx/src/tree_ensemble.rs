//! Trees as ONNX's `TreeEnsemble`, whose thresholds and sums are `f64`.
//!
//! That operator gives a leaf one value, and adds its trees in any order. Where a leaf has several values
//! or the order counts, it only finds each tree's leaf. `Gather` then takes the values, and `CumSum` adds
//! them from the first tree to the last.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tuidao_core::Result;
use tuidao_core::tree::{LeafValues, Node, Rule, Split, Tree};

use crate::columns::{Column, column_of};
use crate::graph::{Graph, MAX_FILE_BYTES, Tensor, too_large};
use crate::proto::{AttributeProto, DataType, TensorProto};

/// Two of the operator's `nodes_modes`.
const BRANCH_LEQ: u8 = 0;
const BRANCH_MEMBER: u8 = 6;

/// It joins every set of categories, and no value equals it. ONNX Runtime rewrites a set of small
/// places into a chain of tests, and cannot load an empty one; with this member it keeps the set.
const NO_PLACE: f64 = -1.0;

/// A run holds at most about this many leaf values for each row at once.
const VALUES_AT_ONCE: usize = 1 << 10;

/// Where a branch leads: a leaf or a branch, each by its number in the whole ensemble.
#[derive(Clone, Copy)]
struct Child {
    is_leaf: bool,
    number: i64,
}

struct CategorySet {
    feature: usize,
    codes: Vec<u32>,
    has_gap: bool,
}

/// The operator's attributes, as trees are added.
#[derive(Default)]
struct Ensemble {
    roots: Vec<i64>,
    /// For each branch.
    features: Vec<usize>,
    modes: Vec<u8>,
    thresholds: Vec<f64>,
    gap_is_true: Vec<i64>,
    if_true: Vec<Child>,
    if_false: Vec<Child>,
    /// For each branch that tests a set.
    sets: Vec<CategorySet>,
    /// For each leaf.
    targets: Vec<i64>,
    weights: Vec<f64>,
}

impl Ensemble {
    fn leaf(&mut self, target: usize, weight: f64) -> Child {
        self.targets.push(target as i64);
        self.weights.push(weight);
        Child { is_leaf: true, number: self.weights.len() as i64 - 1 }
    }

    fn branch(&mut self, split: Split, [left, right]: [Child; 2]) {
        let (mode, threshold, true_is_left) = match split.rule {
            Rule::Threshold(threshold) => (BRANCH_LEQ, threshold, true),
            Rule::Categories { codes, left } => {
                let has_gap = split.missing_left == left;
                self.sets.push(CategorySet {
                    feature: split.feature,
                    codes: codes.into(),
                    has_gap,
                });
                (BRANCH_MEMBER, 0.0, left)
            }
        };
        self.features.push(split.feature);
        self.modes.push(mode);
        self.thresholds.push(threshold);
        self.gap_is_true.push((split.missing_left == true_is_left).into());
        self.if_true.push(if true_is_left { left } else { right });
        self.if_false.push(if true_is_left { right } else { left });
    }

    /// Adds a tree that gives every row `weight`. A root must be a branch, so it has two such leaves.
    fn add_constant(&mut self, target: usize, weight: f64) {
        self.roots.push(self.modes.len() as i64);
        let leaves = [self.leaf(target, weight), self.leaf(target, weight)];
        self.branch(Split { feature: 0, rule: Rule::Threshold(0.0), missing_left: true }, leaves);
    }

    /// Adds a tree, each of whose leaves adds its `weight` to the output `target`.
    fn add(&mut self, tree: &Tree, target: usize, mut weight: impl FnMut(LeafValues) -> f64) {
        if let Node::Leaf(values) = tree.node(0) {
            return self.add_constant(target, weight(values));
        }
        let mut next_branch = self.modes.len() as i64;
        self.roots.push(next_branch);
        let child = |node| match node {
            Node::Leaf(values) => self.leaf(target, weight(values)),
            Node::Branch { .. } => {
                next_branch += 1;
                Child { is_leaf: false, number: next_branch - 1 }
            }
        };
        let mut children = Vec::from_iter(tree.nodes().map(child));
        // ONNX Runtime 1.23 takes a root for a leaf if its two children, a leaf and a branch, have the same
        // number. A copy of the leaf has another.
        if children[1].number == children[2].number {
            let at = if children[1].is_leaf { 1 } else { 2 };
            children[at] = self.leaf(target, self.weights[children[at].number as usize]);
        }
        for node in tree.nodes() {
            if let Node::Branch { split, left } = node {
                self.branch(split, [children[left], children[left + 1]]);
            }
        }
    }

    /// The operator's input, each branch's column in it, and the members of the sets, each closed by NaN.
    ///
    /// The input has only the `features` that a branch reads. ONNX Runtime casts a value to an integer to
    /// look for it in a set, which is undefined for NaN. So a set reads its feature as the value's place
    /// among the codes that any set lists, where a gap has a place too.
    fn input(&self, graph: &mut Graph, features: &[Column]) -> (Tensor, Vec<i64>, Vec<f64>) {
        let mut listed = BTreeMap::<usize, Vec<u32>>::new();
        self.sets.iter().for_each(|set| listed.entry(set.feature).or_default().extend(&set.codes));
        for codes in listed.values_mut() {
            codes.sort_unstable();
            codes.dedup();
        }
        let mut members = Vec::new();
        for set in &self.sets {
            let all = &listed[&set.feature];
            let places = set.codes.iter().map(|code| all.partition_point(|other| other < code));
            members.extend(places.chain(set.has_gap.then_some(all.len())).map(|at| at as f64));
            members.extend([NO_PLACE, f64::NAN]);
        }

        let reads = || self.modes.iter().copied().zip(self.features.iter().copied());
        let distinct = Vec::from_iter(BTreeSet::from_iter(reads()));
        let column = |&(mode, j): &(u8, usize)| {
            if mode == BRANCH_LEQ {
                return features[j];
            }
            let codes = Vec::from_iter(listed[&j].iter().map(|&code| f64::from(code)));
            let places = graph.places(features[j], &codes);
            let places = graph.on_second_axis("Unsqueeze", places);
            column_of(graph.cast(places, DataType::Double))
        };
        let columns = Vec::from_iter(distinct.iter().map(column));
        let place = |read| distinct.partition_point(|&other| other < read) as i64;
        (graph.matrix(&columns), reads().map(place).collect(), members)
    }

    fn finish(self, graph: &mut Graph, features: &[Column], n_targets: usize) -> Tensor {
        let (x, columns, members) = self.input(graph, features);
        let numbers = |children: &[Child]| children.iter().map(|child| child.number).collect();
        let leaves = |children: &[Child]| children.iter().map(|it| it.is_leaf.into()).collect();
        let mut attributes = vec![
            AttributeProto::int("n_targets", n_targets as i64),
            AttributeProto::ints("tree_roots", self.roots),
            AttributeProto::ints("nodes_featureids", columns),
            AttributeProto::tensor("nodes_modes", TensorProto::bytes(DataType::Uint8, self.modes)),
            AttributeProto::tensor("nodes_splits", TensorProto::doubles(&self.thresholds)),
            AttributeProto::ints("nodes_missing_value_tracks_true", self.gap_is_true),
            AttributeProto::ints("nodes_truenodeids", numbers(&self.if_true)),
            AttributeProto::ints("nodes_trueleafs", leaves(&self.if_true)),
            AttributeProto::ints("nodes_falsenodeids", numbers(&self.if_false)),
            AttributeProto::ints("nodes_falseleafs", leaves(&self.if_false)),
            AttributeProto::ints("leaf_targetids", self.targets),
            AttributeProto::tensor("leaf_weights", TensorProto::doubles(&self.weights)),
        ];
        if !members.is_empty() {
            let members = TensorProto::doubles(&members);
            attributes.push(AttributeProto::tensor("membership_values", members));
        }
        graph.node("TreeEnsemble", &[x], attributes)
    }
}

/// For each list of `trees` with one value in a leaf, their sum.
pub fn sums(graph: &mut Graph, features: &[Column], trees: &[Vec<&Tree>]) -> Tensor {
    let mut ensemble = Ensemble::default();
    for (target, list) in trees.iter().enumerate() {
        list.iter().for_each(|tree| ensemble.add(tree, target, |values| values[0]));
        if list.is_empty() {
            ensemble.add_constant(target, 0.0);
        }
    }
    ensemble.finish(graph, features, trees.len())
}

/// `start` plus the leaves of one or more `trees`, added in their order in the type `Float` or `Double`.
pub fn ordered_sum(
    graph: &mut Graph,
    features: &[Column],
    trees: &[&Tree],
    (start, sum_type): (&[f64], DataType),
) -> Result<Tensor> {
    let width = start.len();
    let typed =
        if sum_type == DataType::Float { TensorProto::floats } else { TensorProto::doubles };
    let (axis, mut sum, mut n_values) = (graph.integer(1), None, 0usize);
    for trees in trees.chunks((VALUES_AT_ONCE / width).max(1)) {
        // Equal leaves share a row of the table. Most leaves of a classifier have a single class.
        let (mut ensemble, mut rows) = (Ensemble::default(), HashMap::new());
        for (target, tree) in trees.iter().enumerate() {
            ensemble.add(tree, target, |leaf| {
                let (key, next) = (leaf.entries().map(|(k, it)| (k, it.to_bits())), rows.len());
                *rows.entry(Vec::from_iter(key)).or_insert(next) as f64
            });
        }
        n_values = n_values.saturating_add(rows.len().saturating_mul(width));
        if n_values > MAX_FILE_BYTES / size_of::<f64>() {
            return Err(too_large());
        }
        let mut table = tuidao_core::memory::zeros(rows.len() * width)?;
        for (entries, row) in &rows {
            entries.iter().for_each(|&(k, bits)| table[row * width + k] = f64::from_bits(bits));
        }
        let table = graph.constant(typed(&table).shaped(&[rows.len(), width]));
        let leaves = ensemble.finish(graph, features, trees.len());
        let leaves = graph.cast(leaves, DataType::Int64);
        // [n, trees, width], behind the sum so far, which is [n, 1, width].
        let values = graph.op("Gather", &[table, leaves]);
        let so_far = sum.unwrap_or_else(|| {
            let of_one_tree = graph.select(values, TensorProto::integers([0]));
            let (start, shape) = (graph.constant(typed(start)), graph.op("Shape", &[of_one_tree]));
            graph.op("Expand", &[start, shape])
        });
        let terms = graph.concat(&[so_far, values]);
        let running = graph.op("CumSum", &[terms, axis]);
        sum = Some(graph.select(running, TensorProto::integers([trees.len() as i64])));
    }
    let sum = graph.on_second_axis("Squeeze", sum.expect("there is a tree"));
    Ok(if sum_type == DataType::Double { sum } else { graph.cast(sum, DataType::Double) })
}
