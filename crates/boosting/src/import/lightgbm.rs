//! LightGBM's text.
//!
//! LightGBM sends a value left if it is at most the threshold, in `f64`, and listed categories go
//! left. The base score is part of the first trees, and a saved model ends at its best round.

use std::collections::BTreeMap;
use std::str::FromStr;

use tuidao_core::prelude::*;
use tuidao_core::storage::ensure;

use super::{
    Foreign, Reason, Test, assemble, n_scores, number, number_columns, schema, unsupported,
};
use crate::Link;
use crate::booster::{Ensemble, Reading, Stage};

/// The `key=value` lines of the header or of one tree.
#[derive(Default)]
struct Section<'a>(BTreeMap<&'a str, &'a str>);

impl Section<'_> {
    fn text(&self, key: &str) -> Reason<&str> {
        self.0.get(key).copied().ok_or_else(|| format!("it lacks {key}"))
    }

    fn one<T: FromStr>(&self, key: &str) -> Reason<T> {
        number(key, self.text(key)?)
    }

    fn list<T: FromStr>(&self, key: &str, len: usize) -> Reason<Vec<T>> {
        let items = self.text(key)?.split_ascii_whitespace().map(|item| number(key, item));
        let items: Vec<T> = items.collect::<Reason<_>>()?;
        ensure(items.len() == len, &format!("a tree's {key} has the wrong length")).map(|()| items)
    }
}

/// The ensemble, and whether it is a classifier.
pub fn read(bytes: &[u8]) -> Reason<(Ensemble, bool)> {
    let text = std::str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?;
    let (body, _) = text.split_once("\nend of trees").ok_or("it is cut short")?;
    let (mut header, mut trees) = (Section::default(), Vec::new());
    for (key, value) in body.lines().map(|line| line.split_once('=').unwrap_or((line, ""))) {
        if key == "Tree" {
            ensure(
                number("Tree", value) == Ok(trees.len()),
                "its trees are not numbered in order",
            )?;
            trees.push(Section::default());
        }
        trees.last_mut().unwrap_or(&mut header).0.insert(key, value);
    }
    let version = header.text("version")?;
    if !["v2", "v3", "v4"].contains(&version) {
        return unsupported(format!("LightGBM's format {version:.40}"));
    }
    let listed = header.text("tree_sizes").map(|sizes| sizes.split_ascii_whitespace().count());
    ensure(
        listed.unwrap_or(trees.len()) == trees.len(),
        "it does not have as many trees as it says",
    )?;

    // A model trained with the user's own objective names none, and predicts its raw score.
    let objective = header.text("objective").unwrap_or("custom");
    let (link, is_classifier, mut scale) = link(objective)?;
    let k = n_scores(link, header.one("num_tree_per_iteration")?)?;
    if header.0.contains_key("average_output") {
        scale /= (trees.len() / k).max(1) as f64;
    }
    let mut kinds = number_columns(header.one::<usize>("max_feature_idx")?.saturating_add(1))?;
    let mut readings = vec![None; kinds.len()];
    let stages =
        trees.iter().map(|tree| stage(tree, scale, &mut readings)).collect::<Reason<_>>()?;

    // A number column is described by its range in brackets, and a category by its codes.
    let infos = header.text("feature_infos")?.split_ascii_whitespace();
    for (kind, _) in
        kinds.iter_mut().zip(infos).filter(|(_, info)| !info.starts_with('[') && *info != "none")
    {
        *kind = ColumnKind::Category;
    }
    let names: Vec<String> = header.text("feature_names")?.split(' ').map(Into::into).collect();
    let are_given =
        names.iter().enumerate().any(|(column, name)| *name != format!("Column_{column}"));
    let readings = readings.into_iter().map(|reading| reading.unwrap_or(Reading::AsItIs)).collect();
    let empty = Ensemble::new(schema(kinds, are_given.then_some(names))?, link, vec![0.0; k]);
    Ok((Ensemble { stages, readings, ..empty }, is_classifier))
}

/// The link, whether the model is a classifier, and the factor on its raw score.
fn link(objective: &str) -> Reason<(Link, bool, f64)> {
    let words: Vec<&str> = objective.split(' ').collect();
    Ok(match words[..] {
        [
            "regression" | "regression_l1" | "huber" | "fair" | "quantile" | "mape" | "lambdarank"
            | "rank_xendcg" | "custom",
        ] => (Link::Identity, false, 1.0),
        ["poisson" | "gamma" | "tweedie"] => (Link::Exponential, false, 1.0),
        ["cross_entropy"] => (Link::Logistic, false, 1.0),
        ["binary", sigmoid] => {
            (Link::Logistic, true, number("sigmoid", sigmoid.trim_start_matches("sigmoid:"))?)
        }
        ["multiclass", _] => (Link::Softmax, true, 1.0),
        _ => return unsupported(format!("LightGBM's objective {objective:.60}")),
    })
}

/// One tree. Notes in `readings` how it reads each column.
fn stage(tree: &Section, scale: f64, readings: &mut [Option<Reading>]) -> Reason<Stage> {
    if tree.text("is_linear").is_ok_and(|flag| flag != "0") {
        return unsupported("linear_tree");
    }
    let n_leaves: usize = tree.one("num_leaves")?;
    let values: Vec<f64> = tree.list("leaf_value", n_leaves)?;
    let n = n_leaves.checked_sub(1).ok_or("a tree has no leaves")?;
    if n == 0 {
        return assemble(1, readings.len(), |_| Ok((Foreign::Leaf(values[0] * scale), 1.0)));
    }
    let (features, decisions) =
        (tree.list::<usize>("split_feature", n)?, tree.list::<u8>("decision_type", n)?);
    let (thresholds, gains) =
        (tree.list::<f64>("threshold", n)?, tree.list::<f64>("split_gain", n)?);
    let children = [tree.list::<i32>("left_child", n)?, tree.list("right_child", n)?];
    let covers =
        [tree.list::<f64>("internal_count", n)?, tree.list("leaf_count", n_leaves)?].concat();
    let mut sets = category_sets(tree)?;

    // Branches are numbered from 0. Leaves follow them here, and are written as −1, −2 and so on.
    let place = |child: i32| match usize::try_from(child) {
        Ok(branch) if branch >= n => usize::MAX,
        Ok(branch) => branch,
        Err(_) => n + !child as usize,
    };
    assemble(n + n_leaves, readings.len(), |at| {
        if at >= n {
            return Ok((Foreign::Leaf(values[at - n] * scale), covers[at]));
        }
        let (threshold, default_left) = (thresholds[at], decisions[at] & 2 != 0);
        let (test, missing_left, reading) = match (decisions[at] & 1, decisions[at] >> 2) {
            (1, _) => {
                let codes = sets.get_mut(threshold as usize).and_then(Option::take);
                let codes = codes.ok_or("a tree lacks categories")?;
                (Test::Listed { codes, left: true }, false, Reading::Truncated)
            }
            // In a column that had no missing values, NaN counts as zero.
            (_, 0) => (around_zero(threshold), 0.0 <= threshold, Reading::AsItIs),
            (_, 1) => (Test::AtMost(threshold), default_left, Reading::ZeroIsMissing),
            (_, 2) => (around_zero(threshold), default_left, Reading::AsItIs),
            _ => return Err("a tree has an unknown decision_type".into()),
        };
        if readings.get_mut(features[at]).is_some_and(|own| *own.get_or_insert(reading) != reading)
        {
            return unsupported(
                "a column that is a category, or has zero_as_missing, in only some splits",
            );
        }
        let children = [place(children[0][at]), place(children[1][at])];
        Ok((
            Foreign::Branch {
                feature: features[at],
                test,
                missing_left,
                children,
                gain: gains[at],
            },
            covers[at],
        ))
    })
}

/// The test that sends all values that LightGBM takes for zero the way of zero.
fn around_zero(threshold: f64) -> Test {
    Test::AtMost(match threshold.abs() <= Reading::ZERO {
        true if threshold < 0.0 => (-Reading::ZERO).next_down(),
        true => Reading::ZERO,
        false => threshold,
    })
}

/// The codes of each split on categories, from their bit sets.
fn category_sets(tree: &Section) -> Reason<Vec<Option<Vec<u32>>>> {
    let n_sets: usize = tree.one("num_cat")?;
    if n_sets == 0 {
        return Ok(Vec::new());
    }
    let ends: Vec<usize> = tree.list("cat_boundaries", n_sets.saturating_add(1))?;
    let words: Vec<u32> = tree.list("cat_threshold", ends[n_sets])?;
    ensure(ends.is_sorted() && words.len() < 1 << 26, "a tree's cat_boundaries are wrong")?;
    let codes = |ends: &[usize]| {
        let words = &words[ends[0]..ends[1]];
        let listed = |&code: &u32| words[code as usize / 32] >> (code % 32) & 1 == 1;
        Some((0..32 * words.len() as u32).filter(listed).collect())
    };
    Ok(ends.windows(2).map(codes).collect())
}
