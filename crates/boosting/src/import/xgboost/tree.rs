//! One tree of XGBoost's.
//!
//! XGBoost rounds a value to `f32`, and sends it left if that is below the threshold. Listed
//! categories go right.

use std::collections::BTreeMap;

use super::file::Tree;
use crate::Result;
use crate::booster::BoostedTree;
use crate::import::foreign::{Condition, ForeignNode, assemble};
use crate::import::refusal::{refusal, require, unsupported};

/// The tree, with `weight` as a factor on its leaves.
pub fn convert(tree: &Tree, n_columns: usize, weight: f32) -> Result<BoostedTree> {
    if tree.tree_param.get("size_leaf_vector").is_some_and(|size| size != "0" && size != "1") {
        return unsupported("multi_strategy=\"multi_output_tree\"");
    }
    let n_nodes = tree.left_children.len();
    let lengths = [
        tree.right_children.len(),
        tree.split_indices.len(),
        tree.split_conditions.len(),
        tree.default_left.len(),
        tree.loss_changes.len(),
        tree.sum_hessian.len(),
    ];
    require(
        lengths == [n_nodes; 6] && [0, n_nodes].contains(&tree.split_type.len()),
        "a tree's lists differ in length",
    )?;
    let no_categories = || refusal("a tree lacks categories");
    let (mut category_sets, mut rest) = (BTreeMap::new(), &tree.categories[..]);
    for (&node, &size) in tree.categories_nodes.iter().zip(&tree.categories_sizes) {
        category_sets.insert(node, rest.split_off(..size).ok_or_else(no_categories)?);
    }
    assemble(n_nodes, n_columns, |node| {
        let number = tree.split_conditions[node].unwrap_or(f32::NAN);
        let children = [tree.left_children[node], tree.right_children[node]];
        let cover = tree.sum_hessian[node].into();
        if children[0] == -1 {
            return Ok(ForeignNode::Leaf { value: (number * weight).into(), cover });
        }
        let condition = match tree.split_type.get(node) {
            None | Some(0) => Condition::AtMost(largest_below(number)),
            Some(_) => Condition::Categories {
                codes: category_sets.get(&node).ok_or_else(no_categories)?.to_vec(),
                left: false,
            },
        };
        Ok(ForeignNode::Branch {
            feature: tree.split_indices[node],
            condition,
            missing_left: tree.default_left[node].is_set(),
            children: children.map(|child| child as usize),
            gain: tree.loss_changes[node].into(),
            cover,
        })
    })
}

/// The largest `f64` that rounds to an `f32` below `threshold`.
fn largest_below(threshold: f32) -> f64 {
    let middle = f64::from(threshold.next_down()).midpoint(threshold.into());
    if (middle as f32) < threshold { middle } else { middle.next_down() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_threshold_parts_f64_as_rounding_would(threshold in prop_oneof![Just(0f32), Just(1f32), -1e30f32..1e30]) {
            let last = largest_below(threshold);
            prop_assert!((last as f32) < threshold && last.next_up() as f32 >= threshold);
        }
    }
}
