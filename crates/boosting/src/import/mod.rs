//! Models that XGBoost or LightGBM trained.
//!
//! Each reader turns its library's comparisons into ones of this crate that send every `f64` the
//! same way. Nothing in a file is trusted, and memory is taken only in proportion to its length.
//!
//! | File | Job |
//! |---|---|
//! | `xgboost/`, `lightgbm/` | One library's file, as a `ForeignModel` |
//! | `foreign.rs` | What both readers produce, and the assembly of a tree from its nodes |
//! | `json.rs`, `ubjson.rs` | Python's JSON, and XGBoost's binary JSON |
//! | `refusal.rs` | The errors |

mod foreign;
mod json;
mod lightgbm;
mod refusal;
mod ubjson;
mod xgboost;

use std::path::Path;

use foreign::{ForeignModel, Task};
use refusal::{refusal, refuse};
use tuidao_core::label::{AnyLabel, Class, Classes};
use tuidao_core::memory;
use tuidao_core::storage::{self, Valid};

use crate::Result;
use crate::booster::{Booster, BoostingClassifierModel, BoostingRegressorModel};

/// Room for the parsed lists and the trees made from them, for each byte of a file.
const MEMORY_PER_BYTE: usize = 4;

/// A model from XGBoost or LightGBM, whose classes, if it has any, are of the type `C`.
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
pub enum Imported<C = i64> {
    /// A model of a numeric target.
    Regressor(BoostingRegressorModel),
    /// A model of two or more classes.
    Classifier(BoostingClassifierModel<C>),
}

impl Imported {
    /// Reads XGBoost's JSON or UBJSON, or LightGBM's text, whichever the file holds.
    ///
    /// Classes are the file's labels if it has integer ones, and else are numbered from 0.
    /// Fails if the file is damaged, or uses a feature that is not supported, which it names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&storage::read(path.as_ref())?)
    }

    /// As [`load`](Self::load), from the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::new(read(bytes)?, |labels| {
            let integers = labels.iter().map(i64::from_any).collect::<Option<_>>();
            Classes::new(integers.unwrap_or_else(|| (0..labels.len() as i64).collect()))
        })
    }
}

impl<C: Class> Imported<C> {
    /// As [`load`](Imported::load), with the labels that XGBoost 1.x's `XGBClassifier` saved.
    ///
    /// Other files have the integers from 0. Fails too if the labels are not of the type `C`.
    ///
    /// ```
    /// use tuidao_boosting::{Imported, prelude::*};
    ///
    /// let path = "tests/reference/releases/xgboost-1.2.1-text-labels.json";
    /// let model = Imported::<String>::load_labelled(path)?.into_classifier()?;
    /// assert_eq!(model.classes()[..], ["high", "low", "middle"]);
    /// # Ok::<(), tuidao_boosting::Error>(())
    /// ```
    pub fn load_labelled(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes_labelled(&storage::read(path.as_ref())?)
    }

    /// As [`load_labelled`](Self::load_labelled), from the bytes of a file.
    pub fn from_bytes_labelled(bytes: &[u8]) -> Result<Self> {
        let typed = |label: &AnyLabel| {
            let wanted = std::any::type_name::<C>();
            C::from_any(label)
                .ok_or_else(|| refusal(format!("its label {label} is not a {wanted}")))
        };
        Self::new(read(bytes)?, |labels| {
            Classes::new(labels.iter().map(typed).collect::<Result<_>>()?)
        })
    }

    fn new(
        ForeignModel { ensemble, task }: ForeignModel,
        classes: impl FnOnce(&[AnyLabel]) -> Result<Classes<C>>,
    ) -> Result<Self> {
        let booster = Booster::new(Valid::loaded(ensemble)?);
        match task {
            Task::Regression => BoostingRegressorModel::new(booster).map(Self::Regressor),
            Task::Classification(labels) => {
                BoostingClassifierModel::new(classes(&labels)?, booster).map(Self::Classifier)
            }
        }
    }

    /// The regressor. Fails if it is a classifier.
    pub fn into_regressor(self) -> Result<BoostingRegressorModel> {
        match self {
            Self::Regressor(model) => Ok(model),
            Self::Classifier(_) => refuse("it is a classifier, not a regressor"),
        }
    }

    /// The classifier. Fails if it is a regressor.
    pub fn into_classifier(self) -> Result<BoostingClassifierModel<C>> {
        match self {
            Self::Classifier(model) => Ok(model),
            Self::Regressor(_) => refuse("it is a regressor, not a classifier"),
        }
    }
}

/// Tells the format from the first bytes.
fn read(bytes: &[u8]) -> Result<ForeignModel> {
    memory::ensure(bytes.len().saturating_mul(MEMORY_PER_BYTE))?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    match bytes {
        // In UBJSON, the type of the first key's length follows the brace.
        [b'{', b'L' | b'U' | b'i' | b'l' | b'I', ..] => xgboost::read_ubjson(bytes),
        [b'{', ..] => xgboost::read_json(bytes),
        _ if bytes.starts_with(b"tree") => lightgbm::read(bytes),
        _ if xgboost::is_old_binary(bytes) => refuse(
            "XGBoost's old binary format is not supported; load it in XGBoost 3.0 or earlier, and \
             save it under a name that ends in .json",
        ),
        [0x80, 2..=5, ..] => {
            refuse("a Python pickle is not supported; unpickle the model, and call its save_model")
        }
        _ => refuse("it is neither XGBoost's JSON or UBJSON nor LightGBM's text"),
    }
}
