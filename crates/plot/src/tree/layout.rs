//! Which nodes of a tree are drawn, and where.
//!
//! As in Reingold and Tilford's method, two subtrees are pushed together until they are one box
//! apart on some level, and their parent goes midway between their roots.

use tuidao_core::tree::{Node, Tree};

use crate::number::extent;

pub const MAX_BOXES: usize = 255;

/// The place of a drawn node.
pub struct PlacedNode {
    pub node: usize,
    pub depth: usize,
    /// The index among the drawn nodes of its left child, which the right one follows, if they are drawn.
    pub left: Option<usize>,
    /// In boxes from the left edge.
    pub x: f64,
}

/// The drawn nodes, level by level and from left to right.
pub fn lay_out(tree: &Tree, max_depth: usize) -> Vec<PlacedNode> {
    let mut placed = select(tree, max_depth);
    // For each level of a subtree, its leftmost and rightmost box, from its root.
    let mut contours = vec![vec![(0.0, 0.0)]; placed.len()];
    let mut half_gaps = vec![0.0; placed.len()];
    for i in (0..placed.len()).rev() {
        let Some(left) = placed[i].left else { continue };
        let [a, b] = [left, left + 1].map(|child| std::mem::take(&mut contours[child]));
        let half = a.iter().zip(&b).map(|(a, b)| (a.1 - b.0 + 1.0) / 2.0).fold(0.0, f64::max);
        for level in 0..a.len().max(b.len()) {
            let sides = [(a.get(level), -half), (b.get(level), half)].into_iter();
            let ends = sides.filter_map(|(ends, by)| ends.map(|(low, high)| [low + by, high + by]));
            contours[i].push(extent(ends.flatten()));
        }
        half_gaps[i] = half;
    }
    placed[0].x = -extent(contours[0].iter().map(|ends| ends.0)).0;
    for (i, half) in half_gaps.into_iter().enumerate() {
        if let Some(left) = placed[i].left {
            (placed[left].x, placed[left + 1].x) = (placed[i].x - half, placed[i].x + half);
        }
    }
    placed
}

fn select(tree: &Tree, max_depth: usize) -> Vec<PlacedNode> {
    let mut placed = vec![PlacedNode { node: 0, depth: 0, left: None, x: 0.0 }];
    let mut level = 0..1;
    for depth in 1..=max_depth {
        let branch = |i: usize| match tree.node(placed[i].node) {
            Node::Branch { left, .. } => Some((i, left)),
            Node::Leaf(_) => None,
        };
        let branches: Vec<_> = level.clone().filter_map(branch).collect();
        if branches.is_empty() || placed.len() + 2 * branches.len() > MAX_BOXES {
            break;
        }
        for (i, left) in branches {
            placed[i].left = Some(placed.len());
            placed.extend([left, left + 1].map(|node| PlacedNode {
                node,
                depth,
                left: None,
                x: 0.0,
            }));
        }
        level = level.end..placed.len();
    }
    placed
}
