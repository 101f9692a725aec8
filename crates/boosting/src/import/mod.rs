//! Models that XGBoost or LightGBM trained.
//!
//! Each reader turns its library's comparisons into ones of this crate that send every `f64` the
//! same way. Nothing in a file is trusted, and memory is taken only in proportion to its length.

mod lightgbm;
mod xgboost;

use std::collections::VecDeque;
use std::path::Path;

use tuidao_core::label::{Classes, MAX_CLASSES};
use tuidao_core::matrix::Schema;
use tuidao_core::prelude::*;
use tuidao_core::storage::{self, Valid, ensure};
use tuidao_core::tree::{Rule, Split, TreeBuilder};

use crate::booster::Stage;
use crate::{Booster, BoostingClassifierModel, BoostingRegressorModel, Error, Link, Result};

/// The most columns that a file may claim.
const MAX_COLUMNS: usize = 1 << 24;

/// A model from XGBoost or LightGBM. Its classes are numbered from 0, as they are there.
///
/// ```
/// use tuidao_boosting::{Imported, prelude::*};
///
/// let model = Imported::load("tests/reference/xgboost-binary.json")?.into_classifier()?;
/// let mut probabilities = [0.0; 2];
/// model.predict_proba_row(&[0.5, f32::NAN, 0.0, 3.0], &mut probabilities)?;
/// # Ok::<(), tuidao_boosting::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Imported {
    /// A model of a numeric target.
    Regressor(BoostingRegressorModel),
    /// A model of two or more classes.
    Classifier(BoostingClassifierModel<i64>),
}

impl Imported {
    /// Reads XGBoost's JSON or LightGBM's text, whichever the file holds.
    ///
    /// Fails if the file is damaged, or uses a feature that is not supported, which it names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&storage::read(path.as_ref())?)
    }

    /// As [`load`](Self::load), from the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        let read = match bytes {
            [b'{', b'L' | b'U' | b'i' | b'l' | b'I', ..] => Err(
                "XGBoost's UBJSON is not supported; save the model under a name that ends in .json"
                    .into(),
            ),
            [b'{', ..] => xgboost::read(bytes),
            _ if bytes.starts_with(b"tree") => lightgbm::read(bytes),
            _ => Err("it is neither XGBoost's JSON nor LightGBM's text".into()),
        };
        let (ensemble, is_classifier) = read.map_err(Error::Storage)?;
        let booster = Booster::new(Valid::checked(ensemble).map_err(Error::Storage)?);
        if !is_classifier {
            return BoostingRegressorModel::new(booster).map(Self::Regressor);
        }
        let classes = Classes::new((0..booster.n_scores().max(2) as i64).collect())?;
        BoostingClassifierModel::new(classes, booster).map(Self::Classifier)
    }

    /// The regressor. Fails if it is a classifier.
    pub fn into_regressor(self) -> Result<BoostingRegressorModel> {
        match self {
            Self::Regressor(model) => Ok(model),
            Self::Classifier(_) => {
                Err(Error::Storage("it is a classifier, not a regressor".into()))
            }
        }
    }

    /// The classifier. Fails if it is a regressor.
    pub fn into_classifier(self) -> Result<BoostingClassifierModel<i64>> {
        match self {
            Self::Classifier(model) => Ok(model),
            Self::Regressor(_) => Err(Error::Storage("it is a regressor, not a classifier".into())),
        }
    }
}

/// A result whose error is a clause about the file.
type Reason<T> = Result<T, String>;

fn unsupported<T>(what: impl std::fmt::Display) -> Reason<T> {
    Err(format!("{what} is not supported"))
}

fn number<T: std::str::FromStr>(name: &str, text: &str) -> Reason<T> {
    text.trim()
        .parse()
        .map_err(|_| format!("its {name} holds {text:.40?}, which is not a valid number"))
}

/// The number of raw scores of a model that claims `n_classes`.
fn n_scores(link: Link, n_classes: usize) -> Reason<usize> {
    let allowed = if link == Link::Softmax { 2..=MAX_CLASSES } else { 0..=1 };
    ensure(allowed.contains(&n_classes), "its number of classes does not suit its objective")?;
    Ok(n_classes.max(1))
}

/// A kind for each of the `n_columns` that a file claims, all numbers at first.
fn number_columns(n_columns: usize) -> Reason<Vec<ColumnKind>> {
    ensure((1..=MAX_COLUMNS).contains(&n_columns), "its number of features is out of range")?;
    Ok(vec![ColumnKind::Number; n_columns])
}

fn schema(kinds: Vec<ColumnKind>, names: Option<Vec<String>>) -> Reason<Schema> {
    Schema::new(kinds, names).map_err(|why| why.to_string())
}

/// A node of a foreign tree.
enum Foreign {
    Leaf(f64),
    Branch { feature: usize, test: Test, missing_left: bool, children: [usize; 2], gain: f64 },
}

enum Test {
    AtMost(f64),
    Listed { codes: Vec<u32>, left: bool },
}

/// The tree below node 0 of `n_nodes`, where `node(number)` gives a node and its cover.
fn assemble(
    n_nodes: usize,
    n_columns: usize,
    mut node: impl FnMut(usize) -> Reason<(Foreign, f64)>,
) -> Reason<Stage> {
    let (mut builder, mut gains) = (TreeBuilder::new(1), Vec::new());
    let (mut seen, mut queue) = (vec![false; n_nodes], VecDeque::from([0]));
    while let Some(at) = queue.pop_front() {
        let seen = seen.get_mut(at).ok_or("a tree has a child that does not exist")?;
        ensure(!std::mem::replace(seen, true), "a tree has a node with two parents")?;
        let (node, cover) = node(at)?;
        ensure(cover >= 0.0, "a tree's covers are wrong")?;
        match node {
            Foreign::Leaf(value) => {
                builder.leaf(gains.len(), &[value], cover);
                gains.push(0.0);
            }
            Foreign::Branch { feature, mut test, missing_left, children, gain } => {
                ensure(feature < n_columns, "a tree splits on a column that does not exist")?;
                let rule = match &mut test {
                    Test::AtMost(threshold) if threshold.is_nan() => {
                        return Err("a threshold is NaN".into());
                    }
                    Test::AtMost(threshold) => Rule::Threshold(threshold.clamp(f64::MIN, f64::MAX)),
                    Test::Listed { codes, left } => {
                        codes.sort_unstable();
                        codes.dedup();
                        Rule::Categories { codes, left: *left }
                    }
                };
                builder.branch(gains.len(), Split { feature, rule, missing_left }, cover);
                gains.push(gain.clamp(f64::MIN, f64::MAX));
                queue.extend(children);
            }
        }
    }
    let tree = builder.finish().map_err(|_| "a tree holds a number that is not finite")?;
    Ok(Stage { tree, gains })
}
