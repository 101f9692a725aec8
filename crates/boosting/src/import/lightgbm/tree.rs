//! One tree of LightGBM's.
//!
//! LightGBM sends a value left if it is at most the threshold, in `f64`. Listed categories go left.

use tuidao_core::tree::predictor::Preprocessing;

use super::section::Section;
use crate::Result;
use crate::booster::BoostedTree;
use crate::import::foreign::{Condition, ForeignNode, assemble};
use crate::import::refusal::{refusal, refuse, require, unsupported};

// A `decision_type` has these two flags, and above them what the split takes for missing.
const CATEGORICAL: u8 = 1;
const DEFAULT_LEFT: u8 = 2;
const MISSING_NONE: u8 = 0;
const MISSING_ZERO: u8 = 1;
const MISSING_NAN: u8 = 2;

/// The most 32-bit words of a tree's category sets, so that every code fits a `u32`.
const MAX_WORDS: usize = 1 << 26;

/// The tree. Notes in `preprocessing` what it needs of each column that it splits on.
pub fn convert(tree: &Section, preprocessing: &mut [Option<Preprocessing>]) -> Result<BoostedTree> {
    if tree.get("is_linear").is_some_and(|flag| flag != "0") {
        return unsupported("linear_tree");
    }
    let (n_leaves, n_columns) = (tree.number::<usize>("num_leaves")?, preprocessing.len());
    let values: Vec<f64> = tree.list("leaf_value", n_leaves)?;
    let n_branches = n_leaves.checked_sub(1).ok_or_else(|| refusal("a tree has no leaves"))?;
    if n_branches == 0 {
        return assemble(1, n_columns, |_| Ok(ForeignNode::Leaf { value: values[0], cover: 1.0 }));
    }
    let features: Vec<usize> = tree.list("split_feature", n_branches)?;
    let decisions: Vec<u8> = tree.list("decision_type", n_branches)?;
    let thresholds: Vec<f64> = tree.list("threshold", n_branches)?;
    let gains: Vec<f64> = tree.list("split_gain", n_branches)?;
    let lefts: Vec<i32> = tree.list("left_child", n_branches)?;
    let rights: Vec<i32> = tree.list("right_child", n_branches)?;
    let mut covers: Vec<f64> = tree.list("internal_count", n_branches)?;
    covers.extend(tree.list::<f64>("leaf_count", n_leaves)?);
    let mut category_sets = category_sets(tree)?;

    // Branches are numbered from 0. Leaves follow them here, and are written as −1, −2 and so on.
    let node_number = |child: i32| match usize::try_from(child) {
        Ok(branch) if branch >= n_branches => usize::MAX,
        Ok(branch) => branch,
        Err(_) => n_branches + !child as usize,
    };
    assemble(n_branches + n_leaves, n_columns, |node| {
        let cover = covers[node];
        if node >= n_branches {
            return Ok(ForeignNode::Leaf { value: values[node - n_branches], cover });
        }
        let (feature, threshold, decision) = (features[node], thresholds[node], decisions[node]);
        let default_left = decision & DEFAULT_LEFT != 0;
        let (condition, missing_left, needed) = match decision >> 2 {
            _ if decision & CATEGORICAL != 0 => {
                let codes = category_sets.get_mut(threshold as usize).and_then(Option::take);
                let codes = codes.ok_or_else(|| refusal("a tree lacks categories"))?;
                (Condition::Categories { codes, left: true }, false, Preprocessing::Truncate)
            }
            // In a column that had no missing values, NaN counts as zero.
            MISSING_NONE => (around_zero(threshold), 0.0 <= threshold, Preprocessing::None),
            MISSING_ZERO => {
                (Condition::AtMost(threshold), default_left, Preprocessing::ZeroAsMissing)
            }
            MISSING_NAN => (around_zero(threshold), default_left, Preprocessing::None),
            _ => return refuse("a tree has an unknown decision_type"),
        };
        let noted = preprocessing.get_mut(feature).map(|noted| *noted.get_or_insert(needed));
        if noted.is_some_and(|noted| noted != needed) {
            return unsupported(
                "a column that is a category, or has zero_as_missing, in only some splits",
            );
        }
        let (children, gain) = ([lefts[node], rights[node]].map(node_number), gains[node]);
        Ok(ForeignNode::Branch { feature, condition, missing_left, children, gain, cover })
    })
}

/// The condition that sends all values that LightGBM takes for zero the way of zero.
fn around_zero(threshold: f64) -> Condition {
    const ZERO: f64 = Preprocessing::ZERO_THRESHOLD;
    Condition::AtMost(match threshold.abs() <= ZERO {
        true if threshold < 0.0 => (-ZERO).next_down(),
        true => ZERO,
        false => threshold,
    })
}

/// The codes of each split on categories, from their bit sets.
fn category_sets(tree: &Section) -> Result<Vec<Option<Vec<u32>>>> {
    let n_sets: usize = tree.number("num_cat")?;
    if n_sets == 0 {
        return Ok(Vec::new());
    }
    let ends: Vec<usize> = tree.list("cat_boundaries", n_sets.saturating_add(1))?;
    let words: Vec<u32> = tree.list("cat_threshold", ends[n_sets])?;
    require(ends.is_sorted() && words.len() < MAX_WORDS, "a tree's cat_boundaries are wrong")?;
    let codes = |ends: &[usize]| {
        let words = &words[ends[0]..ends[1]];
        let is_listed = |&code: &u32| words[code as usize / 32] >> (code % 32) & 1 == 1;
        Some((0..32 * words.len() as u32).filter(is_listed).collect())
    };
    Ok(ends.windows(2).map(codes).collect())
}
