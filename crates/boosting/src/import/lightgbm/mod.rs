//! LightGBM's text, in the formats v2 to v4.
//!
//! The base score is part of the first trees, and a saved model ends at its best round.

mod categories;
mod section;
mod tree;

use section::Section;
use tuidao_core::prelude::*;

use super::foreign::{ForeignModel, Task, n_scores, number_columns, schema};
use super::refusal::{parse, refusal, require, unsupported};
use crate::booster::{Conventions, Ensemble};
use crate::{Link, Result};

pub fn read(bytes: &[u8]) -> Result<ForeignModel> {
    let text = str::from_utf8(bytes).map_err(|_| refusal("it is not UTF-8 text"))?;
    let (body, footer) = text.split_once("\nend of trees").unwrap_or((text, ""));
    let (header, trees) = Section::split(body)?;
    let version = header.text("version")?;
    if !["v2", "v3", "v4"].contains(&version) {
        return unsupported(format!("LightGBM's format {version:.40}"));
    }
    require(body.len() < text.len(), "it is cut short")?;
    let n_listed = header.get("tree_sizes").map(|sizes| sizes.split_ascii_whitespace().count());
    let has_all_trees = n_listed.is_none_or(|n_listed| n_listed == trees.len());
    require(has_all_trees, "it does not have as many trees as it says")?;

    let trees_per_round = header.number("num_tree_per_iteration")?;
    // A model that was trained with the user's own objective may name none.
    let objective_text = header.get("objective").unwrap_or("custom");
    let objective = Objective::parse(objective_text, trees_per_round)?;
    let n_scores = n_scores(objective.link, trees_per_round)?;

    let mut kinds = number_columns(header.number::<usize>("max_feature_idx")?.saturating_add(1))?;
    let mut preprocessing = vec![None; kinds.len()];
    let trees = trees.iter().map(|tree| tree::convert(tree, &mut preprocessing));
    let trees = trees.collect::<Result<_>>()?;

    let infos = categories::feature_infos(header.text("feature_infos")?, footer);
    require(infos.len() == kinds.len(), "its feature_infos do not describe each column")?;
    for (kind, _) in kinds.iter_mut().zip(&infos).filter(|(_, info)| info.is_category) {
        *kind = ColumnKind::Category;
    }
    let pandas_categorical = categories::pandas_categorical(footer)?;
    let levels = categories::align(&pandas_categorical, &infos)?;
    let schema = schema(kinds, names(header.text("feature_names")?), levels)?;

    let conventions = Conventions {
        objective: objective_text.split(' ').next().map(|name| xgboost_name(name).into()),
        sigmoid: objective.sigmoid,
        averages_rounds: header.get("average_output").is_some(),
        pandas_categorical,
        ..Conventions::new(preprocessing.into_iter().map(Option::unwrap_or_default).collect())
    };
    let empty = Ensemble::new(schema, objective.link, vec![0.0; n_scores]);
    let task =
        if objective.is_classifier { Task::numbered_classes(n_scores) } else { Task::Regression };
    Ok(ForeignModel { ensemble: Ensemble { trees, conventions: Some(conventions), ..empty }, task })
}

/// The columns' names, unless they are those that LightGBM makes up.
fn names(text: &str) -> Option<Vec<String>> {
    let names: Vec<String> = text.split(' ').map(Into::into).collect();
    let are_made_up = names.iter().zip(0..).all(|(name, index)| *name == format!("Column_{index}"));
    (!are_made_up).then_some(names)
}

/// XGBoost's name for an objective that is the same there and has no parameter, or else `name`.
fn xgboost_name(name: &str) -> &str {
    match name {
        "regression" => "reg:squarederror",
        "regression_l1" => "reg:absoluteerror",
        "poisson" => "count:poisson",
        "cross_entropy" | "xentropy" => "reg:logistic",
        "binary" => "binary:logistic",
        "multiclass" => "multi:softprob",
        _ => name,
    }
}

struct Objective {
    link: Link,
    is_classifier: bool,
    /// The factor on the raw score, before the link.
    sigmoid: f64,
}

impl Objective {
    fn parse(text: &str, trees_per_round: usize) -> Result<Self> {
        let regressor = |link| Self { link, is_classifier: false, sigmoid: 1.0 };
        let classifier = |link| Self { link, is_classifier: true, sigmoid: 1.0 };
        Ok(match text.split(' ').collect::<Vec<_>>()[..] {
            ["multiclass", _] => classifier(Link::Softmax),
            ["custom"] if trees_per_round > 1 => classifier(Link::Softmax),
            [
                "regression" | "regression_l1" | "huber" | "fair" | "quantile" | "mape"
                | "lambdarank" | "rank_xendcg" | "custom",
            ] => regressor(Link::Identity),
            ["poisson" | "gamma" | "tweedie"] => regressor(Link::Exponential),
            ["cross_entropy" | "xentropy"] => regressor(Link::Logistic),
            ["binary", sigmoid] => Self {
                sigmoid: parse("sigmoid", sigmoid.trim_start_matches("sigmoid:"))?,
                ..classifier(Link::Logistic)
            },
            _ => return unsupported(format!("LightGBM's objective {text:.60}")),
        })
    }
}
