//! What a tree model predicts: classes or a number.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tuidao_core::Result;
use tuidao_core::label::{Class, Classes};
use tuidao_core::storage::format1;
use tuidao_core::tree::MAX_DENSE_WIDTH;

/// What a model predicts: one of some [`Classes`], or a [`Quantity`].
pub trait Target: Clone + Debug + PartialEq + Send + Sync + Serialize + DeserializeOwned {
    /// The end of the model's kind in a file.
    const KIND: &str;

    /// `None` in regression.
    fn n_classes(&self) -> Option<usize>;

    /// What a node with these values predicts, in words.
    fn describe(&self, values: &[f64]) -> String;

    /// Reads the target from the front of a format 1 payload.
    #[doc(hidden)]
    fn from_format_1(payload: &mut &[u8]) -> Result<Self>;
}

/// The target of a regression: one number, or several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quantity;

impl Target for Quantity {
    const KIND: &str = "regressor";

    fn from_format_1(_: &mut &[u8]) -> Result<Self> {
        Ok(Self)
    }

    fn n_classes(&self) -> Option<usize> {
        None
    }

    fn describe(&self, values: &[f64]) -> String {
        match values {
            [value] => format!("value = {value:?}"),
            _ => format!("value = {values:?}"),
        }
    }
}

impl<C: Class> Target for Classes<C> {
    const KIND: &str = "classifier";

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        format1::decode::<format1::Classes>(payload)?.migrate()
    }

    fn n_classes(&self) -> Option<usize> {
        Some(self.len())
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
