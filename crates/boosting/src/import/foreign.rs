//! Another library's model in this crate's terms: what both readers produce.

use std::collections::VecDeque;

use tuidao_core::label::{AnyLabel, MAX_CLASSES};
use tuidao_core::matrix::Schema;
use tuidao_core::prelude::*;
use tuidao_core::tree::{Rule, Split, TreeBuilder};

use super::refusal::{refusal, refuse, require};
use crate::booster::{BoostedTree, Ensemble};
use crate::{Link, Result};

/// The most columns that a file may claim.
const MAX_COLUMNS: usize = 1 << 24;

pub struct ForeignModel {
    pub ensemble: Ensemble,
    pub task: Task,
}

pub enum Task {
    Regression,
    /// With the label of each class.
    Classification(Vec<AnyLabel>),
}

impl Task {
    /// Classes numbered from 0. One score stands for two classes.
    pub fn numbered_classes(n_scores: usize) -> Self {
        Self::Classification((0..n_scores.max(2) as i128).map(AnyLabel::Integer).collect())
    }
}

/// The number of raw scores of a model that claims `n_classes`.
pub fn n_scores(link: Link, n_classes: usize) -> Result<usize> {
    let allowed = if link == Link::Softmax { 2..=MAX_CLASSES } else { 0..=1 };
    require(allowed.contains(&n_classes), "its number of classes does not suit its objective")?;
    Ok(n_classes.max(1))
}

/// A kind for each of the `n_columns` that a file claims, all numbers at first.
pub fn number_columns(n_columns: usize) -> Result<Vec<ColumnKind>> {
    require((1..=MAX_COLUMNS).contains(&n_columns), "its number of features is out of range")?;
    Ok(vec![ColumnKind::Number; n_columns])
}

/// A column that has `levels` is a category. No `levels` at all, or only empty lists, mean unknown.
pub fn schema(
    mut kinds: Vec<ColumnKind>,
    names: Option<Vec<String>>,
    levels: Vec<Vec<AnyLabel>>,
) -> Result<Schema> {
    for (kind, _) in kinds.iter_mut().zip(&levels).filter(|(_, levels)| !levels.is_empty()) {
        *kind = ColumnKind::Category;
    }
    let levels = Some(levels).filter(|lists| lists.iter().any(|levels| !levels.is_empty()));
    Schema::with_levels(kinds, names, levels).map_err(|why| refusal(why.to_string()))
}

/// A node as its library numbers it.
pub enum ForeignNode {
    Leaf {
        value: f64,
        cover: f64,
    },
    Branch {
        feature: usize,
        condition: Condition,
        missing_left: bool,
        children: [usize; 2],
        gain: f64,
        cover: f64,
    },
}

pub enum Condition {
    /// A value at most this goes left.
    AtMost(f64),
    /// These codes, in any order, go one way, and all others go the other.
    Categories { codes: Vec<u32>, left: bool },
}

/// The tree below node 0 of `n_nodes`, built breadth first from `node(number)`.
pub fn assemble(
    n_nodes: usize,
    n_columns: usize,
    mut node: impl FnMut(usize) -> Result<ForeignNode>,
) -> Result<BoostedTree> {
    Monitor::poll_thread()?;
    let (mut builder, mut gains) = (TreeBuilder::new(1), Vec::new());
    let (mut seen, mut queue) = (vec![false; n_nodes], VecDeque::from([0]));
    while let Some(number) = queue.pop_front() {
        require(number < n_nodes, "a tree has a child that does not exist")?;
        let was_seen = std::mem::replace(&mut seen[number], true);
        require(!was_seen, "a tree has a node with two parents")?;
        let node = node(number)?;
        let (ForeignNode::Leaf { cover, .. } | ForeignNode::Branch { cover, .. }) = node;
        require(cover >= 0.0, "a tree's covers are wrong")?;
        match node {
            ForeignNode::Leaf { value, .. } => {
                builder.leaf(gains.len(), &[value], cover);
                gains.push(0.0);
            }
            ForeignNode::Branch {
                feature, mut condition, missing_left, children, gain, ..
            } => {
                require(feature < n_columns, "a tree splits on a column that does not exist")?;
                let split = Split { feature, rule: condition.as_rule()?, missing_left };
                builder.branch(gains.len(), split, cover);
                gains.push(gain.clamp(f64::MIN, f64::MAX));
                queue.extend(children);
            }
        }
    }
    let tree = builder.finish().map_err(|_| refusal("a tree holds a number that is not finite"))?;
    Ok(BoostedTree { tree, gains })
}

impl Condition {
    fn as_rule(&mut self) -> Result<Rule<'_>> {
        match self {
            Self::AtMost(threshold) if threshold.is_nan() => refuse("a threshold is NaN"),
            Self::AtMost(threshold) => Ok(Rule::Threshold(threshold.clamp(f64::MIN, f64::MAX))),
            Self::Categories { codes, left } => {
                codes.sort_unstable();
                codes.dedup();
                Ok(Rule::Categories { codes, left: *left })
            }
        }
    }
}
