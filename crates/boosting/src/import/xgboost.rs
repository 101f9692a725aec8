//! XGBoost's JSON.
//!
//! XGBoost rounds a value to `f32` and sends it left if that is below the threshold. Listed
//! categories go right. It adds the leaves to the base score one by one in `f32`, and stores that
//! score as a prediction, not a raw score, but for softmax.

use std::collections::BTreeMap;

use serde::Deserialize;
use tuidao_core::prelude::*;
use tuidao_core::storage::ensure;

use super::{
    Foreign, Reason, Test, assemble, n_scores, number, number_columns, schema, unsupported,
};
use crate::Link;
use crate::booster::{Best, Ensemble, Reading, Stage};

#[derive(Deserialize)]
struct File {
    learner: Learner,
}

#[derive(Deserialize)]
struct Learner {
    #[serde(default)]
    attributes: BTreeMap<String, String>,
    #[serde(default)]
    feature_names: Vec<String>,
    #[serde(default)]
    feature_types: Vec<String>,
    gradient_booster: GradientBooster,
    learner_model_param: Parameters,
    objective: Named,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Parameters {
    base_score: String,
    num_class: String,
    num_feature: String,
    num_target: Option<String>,
}

#[derive(Deserialize)]
struct GradientBooster {
    name: String,
    model: Option<Trees>,
    /// Where the booster is named `dart`, the trees are in here.
    gbtree: Option<Box<GradientBooster>>,
    weight_drop: Option<Vec<f32>>,
}

#[derive(Deserialize)]
struct Trees {
    gbtree_model_param: Option<BTreeMap<String, String>>,
    #[serde(default)]
    trees: Vec<Tree>,
    #[serde(default)]
    tree_info: Vec<usize>,
    weight_drop: Option<Vec<f32>>,
}

#[derive(Deserialize)]
struct Tree {
    tree_param: BTreeMap<String, String>,
    left_children: Vec<i64>,
    right_children: Vec<i64>,
    split_indices: Vec<usize>,
    /// A threshold, or a leaf's value. Old releases write NaN for a split on categories.
    split_conditions: Vec<Option<f32>>,
    default_left: Vec<Flag>,
    #[serde(default)]
    loss_changes: Vec<f32>,
    #[serde(default)]
    sum_hessian: Vec<f32>,
    #[serde(default)]
    split_type: Vec<u8>,
    #[serde(default)]
    categories: Vec<u32>,
    #[serde(default)]
    categories_nodes: Vec<usize>,
    #[serde(default)]
    categories_sizes: Vec<usize>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Flag {
    Number(u8),
    Bool(bool),
}

/// The ensemble, and whether it is a classifier.
pub fn read(bytes: &[u8]) -> Reason<(Ensemble, bool)> {
    let File { learner } = serde_json::from_slice(&without_nan(bytes)).map_err(|why| {
        format!("it is not a model that XGBoost's save_model wrote, or it is damaged: {why}")
    })?;
    let (link, is_classifier) = link(&learner.objective.name)?;
    let parameters = &learner.learner_model_param;
    if number::<usize>("num_target", parameters.num_target.as_deref().unwrap_or("1"))? != 1 {
        return unsupported("a model of several targets or quantiles");
    }
    let k = n_scores(link, number("num_class", &parameters.num_class)?)?;
    let mut kinds = number_columns(number("num_feature", &parameters.num_feature)?)?;
    for (kind, _) in kinds.iter_mut().zip(&learner.feature_types).filter(|(_, name)| *name == "c") {
        *kind = ColumnKind::Category;
    }
    let (stages, parallel) = learner.gradient_booster.stages(k, kinds.len())?;
    let reading = |&kind| {
        if kind == ColumnKind::Category { Reading::NarrowedAndFloored } else { Reading::AsItIs }
    };
    let readings = kinds.iter().map(reading).collect();
    let best =
        match (learner.attributes.get("best_iteration"), learner.attributes.get("best_score")) {
            (Some(round), Some(score)) => Some(Best {
                round: number("best_iteration", round)?,
                score: number("best_score", score)?,
            }),
            (Some(_), None) => return Err("it has a best_iteration but no best_score".into()),
            (None, _) => None,
        };
    let names = Some(learner.feature_names).filter(|names| !names.is_empty());
    let empty = Ensemble::new(schema(kinds, names)?, link, base(&parameters.base_score, link, k)?);
    Ok((Ensemble { stages, parallel, readings, sums_in_f32: true, best, ..empty }, is_classifier))
}

/// The text with `null` for each `NaN` outside a string, which XGBoost may write and JSON forbids.
fn without_nan(bytes: &[u8]) -> Vec<u8> {
    let (mut json, mut in_string, mut escaped) = (Vec::with_capacity(bytes.len()), false, false);
    for &byte in bytes {
        json.push(byte);
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        if byte == b'N' && !in_string && json.ends_with(b"NaN") {
            json.splice(json.len() - 3.., *b"null");
        }
    }
    json
}

fn link(objective: &str) -> Reason<(Link, bool)> {
    Ok(match objective {
        "reg:squarederror"
        | "reg:linear"
        | "reg:squaredlogerror"
        | "reg:absoluteerror"
        | "reg:pseudohubererror"
        | "reg:quantileerror"
        | "binary:logitraw"
        | "rank:pairwise"
        | "rank:ndcg"
        | "rank:map" => (Link::Identity, false),
        "count:poisson" | "reg:gamma" | "reg:tweedie" => (Link::Exponential, false),
        "reg:logistic" => (Link::Logistic, false),
        "binary:logistic" => (Link::Logistic, true),
        "multi:softprob" | "multi:softmax" => (Link::Softmax, true),
        other => return unsupported(format!("XGBoost's objective {other:.40}")),
    })
}

/// The raw base scores, from one number or a list in brackets.
fn base(text: &str, link: Link, n_scores: usize) -> Reason<Vec<f64>> {
    let raw = |text: &str| {
        let score: f32 = number("base_score", text)?;
        Ok(f64::from(match link {
            Link::Exponential => score.ln(),
            Link::Logistic => -(1.0 / score - 1.0).ln(),
            _ => score,
        }))
    };
    let scores: Vec<f64> =
        text.trim_matches(['[', ']']).split(',').map(raw).collect::<Reason<_>>()?;
    ensure([1, n_scores].contains(&scores.len()), "it has the wrong number of base scores")?;
    Ok(scores.into_iter().cycle().take(n_scores).collect())
}

impl GradientBooster {
    /// The trees, and how many a round has for each score.
    fn stages(self, n_scores: usize, n_columns: usize) -> Reason<(Vec<Stage>, usize)> {
        let model = match self.name.as_str() {
            "gbtree" => self.model,
            "dart" => self.gbtree.and_then(|inner| inner.model),
            other => return unsupported(format!("XGBoost's booster {other:.40}")),
        };
        let Trees { gbtree_model_param, trees, tree_info, weight_drop } =
            model.ok_or("it has no trees")?;
        let parameters = gbtree_model_param.ok_or("it has no gbtree_model_param")?;
        let count = |name| parameters.get(name).map(|text| number::<usize>(name, text)).transpose();
        let weights = weight_drop.or(self.weight_drop).unwrap_or_else(|| vec![1.0; trees.len()]);
        let counts = [count("num_trees")?.unwrap_or(0), tree_info.len(), weights.len()];
        ensure(counts == [trees.len(); 3], "it does not have as many trees as it says")?;
        let stages = trees.iter().zip(weights).map(|(tree, weight)| tree.stage(n_columns, weight));
        let stages = stages.collect::<Reason<_>>()?;
        let parallel = count("num_parallel_tree")?.unwrap_or(1).max(1);
        let in_order =
            tree_info.iter().enumerate().all(|(at, &score)| score == at / parallel % n_scores);
        ensure(in_order, "its trees are not in the order of rounds and classes")?;
        Ok((stages, parallel))
    }
}

impl Tree {
    fn stage(&self, n_columns: usize, weight: f32) -> Reason<Stage> {
        if self.tree_param.get("size_leaf_vector").is_some_and(|size| size != "0" && size != "1") {
            return unsupported("multi_strategy=\"multi_output_tree\"");
        }
        let n = self.left_children.len();
        let lengths = [
            self.right_children.len(),
            self.split_indices.len(),
            self.split_conditions.len(),
            self.default_left.len(),
            self.loss_changes.len(),
            self.sum_hessian.len(),
        ];
        ensure(
            lengths == [n; 6] && [0, n].contains(&self.split_type.len()),
            "a tree's lists differ in length",
        )?;
        let (mut sets, mut rest) = (BTreeMap::new(), &self.categories[..]);
        for (&node, &size) in self.categories_nodes.iter().zip(&self.categories_sizes) {
            let (own, others) = rest.split_at_checked(size).ok_or("a tree lacks categories")?;
            sets.insert(node, own);
            rest = others;
        }
        assemble(n, n_columns, |at| {
            let (condition, cover) =
                (self.split_conditions[at].unwrap_or(f32::NAN), self.sum_hessian[at].into());
            if self.left_children[at] == -1 {
                return Ok((Foreign::Leaf((condition * weight).into()), cover));
            }
            let test = match self.split_type.get(at) {
                None | Some(0) => Test::AtMost(largest_below(condition)),
                Some(_) => Test::Listed {
                    codes: sets.get(&at).ok_or("a tree lacks categories")?.to_vec(),
                    left: false,
                },
            };
            let branch = Foreign::Branch {
                feature: self.split_indices[at],
                test,
                missing_left: match self.default_left[at] {
                    Flag::Number(flag) => flag != 0,
                    Flag::Bool(flag) => flag,
                },
                children: [self.left_children[at], self.right_children[at]]
                    .map(|child| child as usize),
                gain: self.loss_changes[at].into(),
            };
            Ok((branch, cover))
        })
    }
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

    #[test]
    fn nan_is_replaced_outside_strings_only() {
        assert_eq!(without_nan(br#"["a\"NaN\\",NaN]"#), br#"["a\"NaN\\",null]"#);
    }
}
