//! XGBoost's JSON and UBJSON, from release 1.0 on.
//!
//! XGBoost adds the leaves to the base score one by one in `f32`. It stores that score as a
//! prediction, not as a raw score, except under softmax.

mod categories;
mod file;
mod rounds;
mod tree;
mod wrapper;

use std::fmt::Display;
use std::ops::Range;

use file::{File, GbTree, GradientBooster, Version};
use rounds::{Rounds, Stopping};
use serde::Deserialize;
use tuidao_core::prelude::*;
use tuidao_core::tree::predictor::Preprocessing;
use wrapper::Wrapper;

use super::foreign::{ForeignModel, Task, n_scores, number_columns, schema};
use super::json::{self, Infinities};
use super::refusal::{parse, refusal, refuse, require, unsupported};
use super::ubjson;
use crate::booster::{BoostedTree, Conventions, Ensemble};
use crate::{Link, Result};

/// The releases that are read. A new major release may change what a field means.
const VERSIONS: Range<Version> = Version([1, 0, 0])..Version([4, 0, 0]);

/// XGBoost's `kRtEps`, by which it keeps a base score inside the domain of its link.
const BASE_SCORE_MARGIN: f32 = 1e-6;

/// A file's version alone, which can be read whatever has become of the other fields.
#[derive(Deserialize)]
struct Header {
    version: Version,
}

pub fn read_json(bytes: &[u8]) -> Result<ForeignModel> {
    let header = || json::from_slice(bytes, Infinities::AS_NUMBERS).ok();
    convert(json::from_slice(bytes, Infinities::AS_NUMBERS).or_else(|why| explain(why, header()))?)
}

pub fn read_ubjson(bytes: &[u8]) -> Result<ForeignModel> {
    convert(ubjson::from_slice(bytes).or_else(|why| explain(why, ubjson::from_slice(bytes).ok()))?)
}

/// The default format before 2.1 has a fixed header, and then the objective's and booster's names.
pub fn is_old_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(256)];
    let has = |name: &[u8]| start.windows(name.len()).any(|window| window == name);
    start.starts_with(b"binf") || has(b"\0gbtree") || has(b"\0gblinear") || has(b"\0dart")
}

/// The error for a file that does not have the expected fields.
fn explain(why: impl Display, header: Option<Header>) -> Result<File> {
    header.map_or(Ok(()), |header| check_version(header.version))?;
    refuse(format!("it is not a model that XGBoost's save_model wrote, or it is damaged: {why}"))
}

fn check_version(version: Version) -> Result<()> {
    if VERSIONS.contains(&version) { Ok(()) } else { unsupported(format!("a file of {version}")) }
}

fn convert(File { learner, version }: File) -> Result<ForeignModel> {
    check_version(version)?;
    let (objective, parameters) = (&learner.objective.name[..], &learner.learner_model_param);
    let link = link(objective)?;
    if parse::<usize>("num_target", parameters.num_target.as_deref().unwrap_or("1"))? != 1 {
        return unsupported("a model of several targets or quantiles");
    }
    let n_scores = n_scores(link, parse("num_class", &parameters.num_class)?)?;
    let mut kinds = number_columns(parse("num_feature", &parameters.num_feature)?)?;
    for (kind, _) in kinds.iter_mut().zip(&learner.feature_types).filter(|(_, name)| *name == "c") {
        *kind = ColumnKind::Category;
    }

    let model = gbtree(learner.gradient_booster)?;
    let mut trees = trees(&model, kinds.len())?;
    let attributes = &learner.attributes;
    let wrapper = &Wrapper::parse(attributes.get("scikit_learn"))?;
    let rounds = Rounds { model: &model, attributes, wrapper, version, n_scores };
    let num_parallel_tree = rounds.num_parallel_tree()?;
    let best = match rounds.stopping()? {
        Stopping::AllRounds => None,
        Stopping::Best(best) => Some(best),
        Stopping::Unscored(last) => {
            let per_round = num_parallel_tree.saturating_mul(n_scores);
            trees.truncate(per_round.saturating_mul(last.saturating_add(1)));
            None
        }
    };

    let columns = model.cats.iter().flat_map(|cats| &cats.enc);
    let levels = columns.map(|column| categories::levels(column, version));
    let names = Some(learner.feature_names).filter(|names| !names.is_empty());
    let schema = schema(kinds, names, levels.collect::<Result<_>>()?)?;
    let preprocessing = schema.kinds().iter().map(|kind| match kind {
        ColumnKind::Category => Preprocessing::FloorAsF32,
        ColumnKind::Number => Preprocessing::None,
    });
    let task = wrapper.task(objective, link, n_scores)?;
    let conventions = Conventions {
        objective: Some(canonical_name(objective, link, &task).into()),
        sums_in_f32: true,
        absent_is_missing: true,
        ..Conventions::new(preprocessing.collect())
    };

    let base_scores = base_scores(&parameters.base_score, n_scores)?.into_iter();
    let base_scores = base_scores.map(|score| raw_score(score, objective, link, version).into());
    let empty = Ensemble::new(schema, link, base_scores.collect());
    let ensemble =
        Ensemble { trees, num_parallel_tree, best, conventions: Some(conventions), ..empty };
    Ok(ForeignModel { ensemble, task })
}

fn link(objective: &str) -> Result<Link> {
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
        | "rank:map" => Link::Identity,
        "count:poisson" | "reg:gamma" | "reg:tweedie" => Link::Exponential,
        "reg:logistic" | "binary:logistic" => Link::Logistic,
        "multi:softprob" | "multi:softmax" => Link::Softmax,
        other => return unsupported(format!("XGBoost's objective {other:.40}")),
    })
}

/// One name for the objectives that have several.
fn canonical_name<'a>(objective: &'a str, link: Link, task: &Task) -> &'a str {
    match (link, task) {
        (Link::Softmax, _) => "multi:softprob",
        (Link::Logistic, Task::Regression) => "reg:logistic",
        (Link::Logistic, Task::Classification(_)) => "binary:logistic",
        _ if objective == "reg:linear" => "reg:squarederror",
        _ => objective,
    }
}

/// The stored base scores, from one number or a list in brackets.
fn base_scores(text: &str, n_scores: usize) -> Result<Vec<f32>> {
    let scores = text.trim_matches(['[', ']']).split(',').map(|text| parse("base_score", text));
    let scores: Vec<f32> = scores.collect::<Result<_>>()?;
    require([1, n_scores].contains(&scores.len()), "it has the wrong number of base scores")?;
    Ok(scores.into_iter().cycle().take(n_scores).collect())
}

/// A stored base score as a raw score: XGBoost's `ProbToMargin`, as it was in `version`.
fn raw_score(score: f32, objective: &str, link: Link, version: Version) -> f32 {
    let logit = |probability: f32| -(1.0 / probability - 1.0).ln();
    match link {
        Link::Identity if objective == "binary:logitraw" && version < Version([1, 3, 1]) => {
            logit(score)
        }
        // Earlier releases do not bound it, but cannot have written 0 or 1.
        Link::Logistic if version >= Version([3, 2, 0]) || score == 0.0 || score == 1.0 => {
            logit(score.clamp(BASE_SCORE_MARGIN, 1.0 - BASE_SCORE_MARGIN))
        }
        Link::Logistic => logit(score),
        Link::Exponential if version >= Version([3, 5, 0]) && objective != "reg:gamma" => {
            score.clamp(BASE_SCORE_MARGIN, f32::MAX).ln()
        }
        // XGBoost's ln 0 = −∞ predicts 0, and so, to within 10⁻³⁷, does this.
        Link::Exponential if score == 0.0 => f32::MIN_POSITIVE.ln(),
        Link::Exponential => score.ln(),
        _ => score,
    }
}

/// The trees' record, with their dropout weights, wherever the release keeps them.
fn gbtree(booster: GradientBooster) -> Result<GbTree> {
    let model = match booster.name.as_str() {
        "gbtree" => booster.model,
        "dart" => booster.gbtree.and_then(|inner| inner.model),
        other => return unsupported(format!("XGBoost's booster {other:.40}")),
    };
    let model = model.ok_or_else(|| refusal("it has no trees"))?;
    Ok(GbTree { weight_drop: model.weight_drop.or(booster.weight_drop), ..model })
}

fn trees(model: &GbTree, n_columns: usize) -> Result<Vec<BoostedTree>> {
    let weights = model.weight_drop.clone().unwrap_or_else(|| vec![1.0; model.trees.len()]);
    require(weights.len() == model.trees.len(), "it has not one dropout weight for each tree")?;
    let weighted = model.trees.iter().zip(weights);
    weighted.map(|(tree, weight)| tree::convert(tree, n_columns, weight)).collect()
}
