//! The map and the reduce of a pass: a [`Request`] summarises one batch, and summaries [`Merge`].

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::batch::{Accepts, CheckedBatch};
use crate::{Monitor, Result};

/// For implementors: a summary that each batch can compute by itself.
pub trait Request: Serialize + DeserializeOwned {
    /// The name of this kind of request in a message.
    const KIND: &'static str;

    /// What a batch may hold.
    const ACCEPTS: Accepts = Accepts::NUMBERS;

    /// The summary of one batch, or of several.
    type Summary: Merge + Serialize + DeserializeOwned;

    /// The summary of `batch`.
    fn summarise(&self, batch: &CheckedBatch, monitor: &Monitor) -> Result<Self::Summary>;
}

/// For implementors: a summary that can be merged with another.
pub trait Merge {
    /// Makes this the summary of its rows and then those of `later`.
    fn merge(&mut self, later: Self) -> Result<()>;
}

/// Element-wise sums.
impl Merge for Vec<f64> {
    fn merge(&mut self, later: Self) -> Result<()> {
        self.iter_mut().zip(later).for_each(|(sum, term)| *sum += term);
        Ok(())
    }
}

/// `None` stands for no rows.
impl<S: Merge> Merge for Option<S> {
    fn merge(&mut self, later: Self) -> Result<()> {
        match (self, later) {
            (Some(earlier), Some(later)) => earlier.merge(later)?,
            (earlier @ None, later) => *earlier = later,
            (_, None) => {}
        }
        Ok(())
    }
}
