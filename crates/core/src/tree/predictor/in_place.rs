//! One row through the trees' own nodes. It walks several trees in turn, so that their loads overlap.

use super::ensemble::TreeEnsemble;
use crate::blocks;
use crate::tree::layout::Node;
use crate::tree::leaves::LeafValues;

/// The trees that one row walks in turn.
const TREES_IN_TURN: usize = 16;

/// Adds the leaves that one row reaches to `out`, in the order of the trees.
pub fn add_row(ensemble: &impl TreeEnsemble, row: &[f64], out: &mut [f64]) {
    visit_row(ensemble, |column| row[column], |_, leaf| leaf.add_to(out));
}

/// Calls `visit(tree, leaf)` in the order of the trees, for the row that has `value(column)`.
#[inline(always)]
pub fn visit_row(
    ensemble: &impl TreeEnsemble,
    value: impl Fn(usize) -> f64,
    mut visit: impl FnMut(usize, LeafValues),
) {
    for group in blocks::ranges(0..ensemble.n_trees(), TREES_IN_TURN) {
        let trees = || group.clone().map(|index| ensemble.tree(index));
        let (mut nodes, mut has_moved) = ([0; TREES_IN_TURN], true);
        while std::mem::take(&mut has_moved) {
            for (tree, node) in trees().zip(&mut nodes) {
                if let Node::Branch { split, left } = tree.node(*node) {
                    *node = left + usize::from(!split.goes_left(value(split.feature)));
                    has_moved = true;
                }
            }
        }
        for (index, (tree, node)) in group.clone().zip(trees().zip(nodes)) {
            if let Node::Leaf(values) = tree.node(node) {
                visit(index, values);
            }
        }
    }
}
