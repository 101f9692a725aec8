//! The fields of XGBoost's model file that matter here, under XGBoost's names.
//!
//! JSON and UBJSON hold the same fields. Parameters are numbers written as strings.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct File {
    pub learner: Learner,
    pub version: Version,
}

/// The release that wrote a file.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(transparent)]
pub struct Version(pub [u32; 3]);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "XGBoost {major}.{minor}.{patch}")
    }
}

#[derive(Deserialize)]
pub struct Learner {
    #[serde(default)]
    pub attributes: BTreeMap<String, String>,
    #[serde(default)]
    pub feature_names: Vec<String>,
    #[serde(default)]
    pub feature_types: Vec<String>,
    pub gradient_booster: GradientBooster,
    pub learner_model_param: LearnerParameters,
    pub objective: Objective,
}

#[derive(Deserialize)]
pub struct Objective {
    pub name: String,
}

#[derive(Deserialize)]
pub struct LearnerParameters {
    pub base_score: String,
    pub num_class: String,
    pub num_feature: String,
    pub num_target: Option<String>,
}

#[derive(Deserialize)]
pub struct GradientBooster {
    pub name: String,
    pub model: Option<GbTree>,
    /// Where the booster is named `dart`, the trees are in here.
    pub gbtree: Option<Box<GradientBooster>>,
    pub weight_drop: Option<Vec<f32>>,
}

#[derive(Deserialize)]
pub struct GbTree {
    #[serde(default)]
    pub gbtree_model_param: BTreeMap<String, String>,
    #[serde(default)]
    pub trees: Vec<Tree>,
    /// The score to which each tree adds.
    #[serde(default)]
    pub tree_info: Vec<usize>,
    /// Since 2.0, the first tree of each round, and then the number of trees.
    #[serde(default)]
    pub iteration_indptr: Vec<usize>,
    /// After dropout, a factor on each tree.
    pub weight_drop: Option<Vec<f32>>,
    /// Since 3.1, the levels of a frame's categorical columns.
    pub cats: Option<Categories>,
}

#[derive(Deserialize)]
pub struct Categories {
    /// An entry for each column, or none at all.
    pub enc: Vec<ColumnLevels>,
}

/// Integers, or strings as in Arrow: UTF-8 bytes, cut at offsets.
#[derive(Deserialize)]
pub struct ColumnLevels {
    pub offsets: Option<Vec<usize>>,
    /// The integers, or the bytes, which have their own name since 3.5.
    #[serde(alias = "utf8_bytes")]
    pub values: Vec<i64>,
    /// XGBoost's number for the type of the integers.
    #[serde(rename = "type")]
    pub value_kind: Option<u8>,
}

#[derive(Deserialize)]
pub struct Tree {
    pub tree_param: BTreeMap<String, String>,
    pub left_children: Vec<i64>,
    pub right_children: Vec<i64>,
    pub split_indices: Vec<usize>,
    /// A threshold, or a leaf's value. Old releases write NaN for a split on categories.
    pub split_conditions: Vec<Option<f32>>,
    pub default_left: Vec<Flag>,
    #[serde(default)]
    pub loss_changes: Vec<f32>,
    #[serde(default)]
    pub sum_hessian: Vec<f32>,
    #[serde(default)]
    pub split_type: Vec<u8>,
    #[serde(default)]
    pub categories: Vec<u32>,
    #[serde(default)]
    pub categories_nodes: Vec<usize>,
    #[serde(default)]
    pub categories_sizes: Vec<usize>,
}

/// Old releases write booleans, and later ones 0 and 1.
#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
pub enum Flag {
    Number(u8),
    Bool(bool),
}

impl Flag {
    pub fn is_set(self) -> bool {
        !matches!(self, Self::Number(0) | Self::Bool(false))
    }
}
