//! Which nodes of a tree are drawn, and where.
//!
//! As in Reingold and Tilford's method, two subtrees are pushed together until they are one box
//! apart on some level, and their parent goes midway between their roots.

use tuidao_core::tree::{Node, Tree};

use crate::number::extent;

pub const MOST_BOXES: usize = 255;

/// The place of a drawn node.
pub struct Slot {
    pub node: usize,
    pub depth: usize,
    /// The slot of its left child, which the right one follows, if they are drawn.
    pub left: Option<usize>,
    /// In boxes from the left edge.
    pub x: f64,
}

/// The drawn nodes, level by level and from left to right.
pub fn lay_out(tree: &Tree, max_depth: usize) -> Vec<Slot> {
    let mut slots = select(tree, max_depth);
    // For each level of a subtree, its leftmost and rightmost box, from its root.
    let mut outlines = vec![vec![(0.0, 0.0)]; slots.len()];
    let mut half_gaps = vec![0.0; slots.len()];
    for i in (0..slots.len()).rev() {
        let Some(left) = slots[i].left else { continue };
        let [a, b] = [left, left + 1].map(|child| std::mem::take(&mut outlines[child]));
        let half = a.iter().zip(&b).map(|(a, b)| (a.1 - b.0 + 1.0) / 2.0).fold(0.0, f64::max);
        for level in 0..a.len().max(b.len()) {
            let sides = [(a.get(level), -half), (b.get(level), half)].into_iter();
            let ends = sides.filter_map(|(ends, by)| ends.map(|(low, high)| [low + by, high + by]));
            outlines[i].push(extent(ends.flatten()));
        }
        half_gaps[i] = half;
    }
    slots[0].x = -extent(outlines[0].iter().map(|ends| ends.0)).0;
    for (i, half) in half_gaps.into_iter().enumerate() {
        if let Some(left) = slots[i].left {
            (slots[left].x, slots[left + 1].x) = (slots[i].x - half, slots[i].x + half);
        }
    }
    slots
}

fn select(tree: &Tree, max_depth: usize) -> Vec<Slot> {
    let mut slots = vec![Slot { node: 0, depth: 0, left: None, x: 0.0 }];
    let mut level = 0..1;
    for depth in 1..=max_depth {
        let branch = |i: usize| match tree.node(slots[i].node) {
            Node::Branch { left, .. } => Some((i, left)),
            Node::Leaf(_) => None,
        };
        let branches: Vec<_> = level.clone().filter_map(branch).collect();
        if branches.is_empty() || slots.len() + 2 * branches.len() > MOST_BOXES {
            break;
        }
        for (i, left) in branches {
            slots[i].left = Some(slots.len());
            slots.extend([left, left + 1].map(|node| Slot { node, depth, left: None, x: 0.0 }));
        }
        level = level.end..slots.len();
    }
    slots
}
