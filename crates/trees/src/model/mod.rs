//! Fitted trees and forests. Each is written once, over what it predicts.

mod forest;
mod tree;

use std::fmt::Debug;

pub(crate) use forest::FittedForest;
pub use forest::ForestModel;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub(crate) use tree::FittedTree;
pub use tree::TreeModel;
use tuidao_core::Result;
use tuidao_core::label::{Class, Classes};
use tuidao_core::matrix::Schema;
use tuidao_core::prelude::*;
use tuidao_core::tree::MAX_DENSE_WIDTH;

/// A fitted [`DecisionTreeClassifier`](crate::DecisionTreeClassifier) with labels of type `C`.
pub type TreeClassifierModel<C> = TreeModel<Classes<C>>;

/// A fitted [`DecisionTreeRegressor`](crate::DecisionTreeRegressor).
pub type TreeRegressorModel = TreeModel<Quantity>;

/// A fitted random forest or extra trees, with labels of type `C`.
pub type ForestClassifierModel<C> = ForestModel<Classes<C>>;

/// A fitted random forest or extra trees that predict a number.
pub type ForestRegressorModel = ForestModel<Quantity>;

/// What a model predicts: one of some [`Classes`], or a [`Quantity`].
pub trait Target: Clone + Debug + PartialEq + Send + Sync + Serialize + DeserializeOwned {
    /// The end of the model's kind in a file.
    const KIND: &str;

    /// The number of values in a leaf.
    fn width(&self) -> usize;

    /// What a node with these values predicts, in words.
    fn describe(&self, values: &[f64]) -> String;
}

/// The target of a regression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quantity;

impl Target for Quantity {
    const KIND: &str = "regressor";

    fn width(&self) -> usize {
        1
    }

    fn describe(&self, values: &[f64]) -> String {
        format!("value = {:?}", values[0])
    }
}

impl<C: Class> Target for Classes<C> {
    const KIND: &str = "classifier";

    fn width(&self) -> usize {
        self.len()
    }

    fn describe(&self, values: &[f64]) -> String {
        let class = &self[tuidao_core::model::argmax(values)];
        if values.len() <= MAX_DENSE_WIDTH {
            let shares: Vec<String> = values.iter().map(|share| format!("{share:.3}")).collect();
            return format!("class = {class}\nshares = [{}]", shares.join(", "));
        }
        // Of many classes, only the largest shares are listed, each with its label.
        let mut present: Vec<usize> = (0..values.len()).filter(|&k| values[k] > 0.0).collect();
        present.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        let listed = present.iter().take(MAX_DENSE_WIDTH);
        let mut shares: Vec<String> =
            listed.map(|&k| format!("{}: {:.3}", self[k], values[k])).collect();
        shares.extend((present.len() > shares.len()).then(|| "...".into()));
        format!("class = {class}\nshares = {{{}}}", shares.join(", "))
    }
}

/// A view of `x`, which must have the columns of `schema`.
fn matching<'a>(schema: &Schema, x: &'a impl AsMatrix) -> Result<Matrix<'a>> {
    let x = x.as_matrix()?;
    schema.check_matches(&x)?;
    Ok(x)
}
