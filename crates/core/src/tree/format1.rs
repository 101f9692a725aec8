//! A tree in format 1, frozen: no field or variant may be added, removed or moved.

use serde::Deserialize;

use super::assemble::Assembler;
use super::layout;
use super::leaves::LeafTable;
use super::split::{Rule, Split};
use crate::storage::ensure;
use crate::{Error, Result};

/// One tree.
#[derive(Debug, Deserialize)]
pub struct Tree {
    nodes: Vec<Node>,
    covers: Vec<f64>,
    /// Equally many for each leaf, in node order.
    values: Vec<f64>,
}

#[derive(Debug, Deserialize)]
enum Node {
    Leaf,
    Threshold { feature: u32, threshold: f64, missing_left: bool, left: u32 },
    Categories { feature: u32, codes: Vec<u32>, listed_left: bool, missing_left: bool, left: u32 },
}

impl Tree {
    /// The present type. Fails unless the nodes form a tree.
    pub fn migrate(self) -> Result<layout::Tree> {
        self.assemble().map_err(Error::Storage)
    }

    fn assemble(self) -> Result<layout::Tree, String> {
        let mut assembler = Assembler::new(self.nodes.len());
        for node in &self.nodes {
            let (feature, rule, missing_left, left) = match *node {
                Node::Leaf => {
                    assembler.leaf();
                    continue;
                }
                Node::Threshold { feature, threshold, missing_left, left } => {
                    (feature, Rule::Threshold(threshold), missing_left, left)
                }
                Node::Categories { feature, ref codes, listed_left, missing_left, left } => {
                    (feature, Rule::Categories { codes, left: listed_left }, missing_left, left)
                }
            };
            assembler.branch(Split { feature: feature as usize, rule, missing_left }, left)?;
        }
        let (n_values, n_leaves) = (self.values.len(), assembler.n_leaves());
        let width = n_values / n_leaves.max(1);
        ensure(width > 0 && n_values == width * n_leaves, "a tree's leaves lack values")?;
        assembler.finish(self.covers, LeafTable::from_dense(width, self.values))
    }
}
