//! The nodes of a tree that is still growing.

use tuidao_core::random::hash;

use crate::split::RankRule;

/// The split that a node will get.
#[derive(Clone, Debug)]
pub struct BestSplit {
    pub feature: usize,
    pub rule: RankRule,
    /// The fall in loss, in the user's units.
    pub gain: f64,
}

/// A node of a growing tree. Children are adjacent, and come after their parent.
pub struct GrowingNode {
    pub start: u32,
    pub end: u32,
    pub branch: Option<Branch>,
}

pub struct Branch {
    pub feature: u32,
    pub left: u32,
    pub rule: RankRule,
}

/// A node that may yet be split.
#[derive(Clone, Copy)]
pub struct OpenNode {
    pub index: usize,
    pub start: usize,
    pub len: usize,
    pub depth: usize,
    pub seed: u64,
    /// How many of the workspace's constant features were found above this node.
    pub constants: usize,
}

impl OpenNode {
    pub fn to_node(self) -> GrowingNode {
        GrowingNode { start: self.start as u32, end: (self.start + self.len) as u32, branch: None }
    }

    /// Makes this node a branch with `n_left` samples on its left, and returns its children.
    pub fn branch(
        &self,
        best: BestSplit,
        n_left: usize,
        nodes: &mut Vec<GrowingNode>,
    ) -> [Self; 2] {
        let (left, BestSplit { feature, rule, .. }) = (nodes.len(), best);
        nodes[self.index].branch =
            Some(Branch { feature: feature as u32, left: left as u32, rule });
        let child = |side: usize, start, len| {
            let seed = hash(!self.seed, &[side as u64]);
            Self { index: left + side, start, len, depth: self.depth + 1, seed, constants: 0 }
        };
        let children =
            [child(0, self.start, n_left), child(1, self.start + n_left, self.len - n_left)];
        nodes.extend(children.map(Self::to_node));
        children
    }
}
