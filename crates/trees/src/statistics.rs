//! The rows, impurity, gain and value of every node.
//!
//! Only leaves store statistics. A branch's follow from its children's, which have the shares a and
//! b of its weight: its value is v = a v_L + b v_R, and its variance is
//!
//! ```text
//! σ² = a σ_L² + b σ_R² + ab (v_L − v_R)².
//! ```
//!
//! The last term, times the weight, is the gain of the split. Summed over the classes, it is the
//! gain in Gini loss too. Several targets have the mean of their variances.

use std::borrow::Cow;

use tuidao_core::tree::{MAX_DENSE_WIDTH, Node, Tree};

use crate::sample::Criterion;

/// What the training data showed in every node of a [`Cart`](crate::Cart), by node number.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeStatistics {
    /// The number of distinct rows.
    pub rows: Vec<usize>,
    /// Their summed weight.
    pub weights: Vec<f64>,
    /// The Gini impurity, entropy or variance.
    pub impurities: Vec<f64>,
    /// How much the node's split lowers weight × impurity; 0 for a leaf.
    pub gains: Vec<f64>,
    /// The index of the largest value.
    classes: Vec<usize>,
    values: NodeValues,
}

#[derive(Clone, Debug, PartialEq)]
enum NodeValues {
    /// Node after node.
    Table(Vec<f64>),
    /// Nodes × classes would be large, so a node's value is summed from its leaves when it is read.
    FromLeaves(Tree),
}

/// An index into a node's value, with the number there.
type Entry = (usize, f64);

impl NodeStatistics {
    /// The class shares or the means of one node.
    pub fn value(&self, node: usize) -> Cow<'_, [f64]> {
        match &self.values {
            NodeValues::Table(values) => {
                let width = values.len() / self.rows.len();
                values[node * width..][..width].into()
            }
            NodeValues::FromLeaves(tree) => tree.mean_below(node).into(),
        }
    }

    /// [`value`](Self::value) as entries, which may leave zeros out.
    pub(crate) fn entries(&self, node: usize) -> Vec<Entry> {
        match &self.values {
            NodeValues::FromLeaves(tree) if !is_branch(tree, node) => {
                leaf_entries(tree, node).collect()
            }
            _ => self.value(node).iter().copied().enumerate().collect(),
        }
    }

    /// The index of the node's largest class.
    pub(crate) fn class(&self, node: usize) -> usize {
        self.classes[node]
    }

    /// `leaf_rows` and, in regression, `leaf_variances` have an entry for each leaf in node order.
    pub(crate) fn of(
        tree: &Tree,
        criterion: Option<Criterion>,
        leaf_rows: &[u32],
        leaf_variances: &[f64],
    ) -> Self {
        let (n, width, weights) = (tree.n_nodes(), tree.width(), tree.covers().to_vec());
        let (mut rows, mut impurities) = (vec![0; n], vec![0.0; n]);
        for (leaf, node) in (0..n).filter(|&node| !is_branch(tree, node)).enumerate() {
            rows[node] = leaf_rows[leaf] as usize;
            impurities[node] = match criterion {
                Some(criterion) => criterion.impurity(leaf_entries(tree, node).map(|(_, p)| p)),
                None => leaf_variances[leaf],
            };
        }

        let is_narrow = width <= MAX_DENSE_WIDTH || criterion.is_none();
        let mut table = vec![0.0; if is_narrow { n * width } else { 0 }];
        let (mut gains, mut classes) = (vec![0.0; n], vec![0; n]);
        visit_values(tree, |node, value, mut between| {
            if is_narrow {
                value.iter().for_each(|&(k, number)| table[node * width + k] = number);
            }
            classes[node] = largest(value);
            let Node::Branch { left, .. } = tree.node(node) else { return };
            let [a, b] = tree.child_shares(left);
            let within = a * impurities[left] + b * impurities[left + 1];
            if criterion == Some(Criterion::Entropy) {
                let entropy = Criterion::Entropy.impurity(value.iter().map(|&(_, share)| share));
                between = (entropy - within).max(0.0);
            } else if criterion.is_none() {
                between /= width as f64;
            }
            rows[node] = rows[left] + rows[left + 1];
            (impurities[node], gains[node]) = (within + between, weights[node] * between);
        });
        let values =
            if is_narrow { NodeValues::Table(table) } else { NodeValues::FromLeaves(tree.clone()) };
        Self { rows, weights, impurities, gains, classes, values }
    }
}

fn is_branch(tree: &Tree, node: usize) -> bool {
    matches!(tree.node(node), Node::Branch { .. })
}

/// The stored values of a leaf; none for a branch.
fn leaf_entries(tree: &Tree, node: usize) -> impl Iterator<Item = Entry> {
    let values = if let Node::Leaf(values) = tree.node(node) { Some(values) } else { None };
    values.into_iter().flat_map(|values| values.entries())
}

/// The index of the largest entry; of equal ones, the first.
fn largest(entries: &[Entry]) -> usize {
    let larger = |best: Entry, entry: &Entry| if entry.1 > best.1 { *entry } else { best };
    entries.iter().fold((0, f64::NEG_INFINITY), larger).0
}

/// Calls `visit(node, value, ab‖v_L − v_R‖²)` for each node, in post-order.
///
/// The values of the subtrees that wait for their parent lie on one stack, so there are never more
/// entries than the leaves have.
fn visit_values(tree: &Tree, mut visit: impl FnMut(usize, &[Entry], f64)) {
    let (mut entries, mut starts, mut merged) = (Vec::new(), Vec::new(), Vec::new());
    let mut pending = vec![(0, false)];
    while let Some((node, children_are_done)) = pending.pop() {
        match tree.node(node) {
            Node::Leaf(values) => {
                let start = entries.len();
                starts.push(start);
                entries.extend(values.entries());
                visit(node, &entries[start..], 0.0);
            }
            Node::Branch { left, .. } if !children_are_done => {
                pending.extend([(node, true), (left + 1, false), (left, false)]);
            }
            Node::Branch { left, .. } => {
                let (start, middle) = (starts[starts.len() - 2], starts[starts.len() - 1]);
                let children = [&entries[start..middle], &entries[middle..]];
                let between = merge(children, tree.child_shares(left), &mut merged);
                visit(node, &merged, between);
                starts.pop();
                entries.truncate(start);
                entries.append(&mut merged);
            }
        }
    }
}

/// Appends a v_L + b v_R to `merged`, and returns ab‖v_L − v_R‖².
fn merge([mut left, mut right]: [&[Entry]; 2], [a, b]: [f64; 2], merged: &mut Vec<Entry>) -> f64 {
    let mut between = 0.0;
    while let Some(k) = left.first().into_iter().chain(right.first()).map(|&(k, _)| k).min() {
        let [v_left, v_right] = [&mut left, &mut right].map(|side| match side.first() {
            Some(&(index, value)) if index == k => {
                *side = &side[1..];
                value
            }
            _ => 0.0,
        });
        // A step from the heavier child keeps the digits of values with a large offset.
        let value =
            if a > b { v_left + b * (v_right - v_left) } else { v_right + a * (v_left - v_right) };
        merged.push((k, value));
        between += a * b * (v_left - v_right).powi(2);
    }
    between
}
