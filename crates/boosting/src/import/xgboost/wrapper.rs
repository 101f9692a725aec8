//! The attribute `scikit_learn`, in which `XGBRegressor` and its kin describe themselves.
//!
//! Since 2.0 it holds only the estimator's type. Before, it held all the estimator's attributes.

use serde::Deserialize;
use serde_json::Value;

use crate::import::foreign::Task;
use crate::import::json::{self, Infinities};
use crate::import::refusal::{refusal, refuse, unsupported};
use crate::{Link, Result};

/// All fields are absent for a plain `Booster`.
#[derive(Default, Deserialize)]
pub struct Wrapper {
    /// "classifier", "regressor" or "ranker".
    #[serde(rename = "_estimator_type")]
    estimator_type: Option<String>,
    /// In its place in the first releases, the name of the Python class.
    #[serde(rename = "type")]
    class_name: Option<String>,
    #[serde(rename = "classes_")]
    labels: Option<Vec<Value>>,
    /// The value that stands for a missing one, unless that is NaN.
    missing: Option<f64>,
    pub best_ntree_limit: Option<usize>,
}

impl Wrapper {
    pub fn parse(attribute: Option<&String>) -> Result<Self> {
        let Some(text) = attribute else { return Ok(Self::default()) };
        let wrapper: Self = json::from_slice(text.as_bytes(), Infinities::AS_NUMBERS)
            .map_err(|why| refusal(format!("its attribute scikit_learn is damaged: {why}")))?;
        match wrapper.missing {
            Some(value) => refuse(format!(
                "missing={value} is not supported; save the estimator's get_booster(), and give \
                 NaN in place of {value}"
            )),
            None => Ok(wrapper),
        }
    }

    /// Whether a classifier wrote the file, if it says.
    pub fn is_classifier(&self) -> Option<bool> {
        match (&self.estimator_type, &self.class_name) {
            (Some(kind), _) => Some(kind == "classifier"),
            // The class may be a user's own, of any name. But only a classifier has labels.
            (None, Some(name)) => Some(self.labels.is_some() || name.ends_with("Classifier")),
            (None, None) => self.labels.as_ref().map(|_| true),
        }
    }

    /// What the model predicts: as the estimator says, or else as its `objective` does.
    pub fn task(&self, objective: &str, link: Link, n_scores: usize) -> Result<Task> {
        let is_classifier = self.is_classifier().unwrap_or(objective == "binary:logistic");
        match link {
            Link::Softmax => {}
            _ if !is_classifier => return Ok(Task::Regression),
            Link::Logistic => {}
            _ => {
                return refuse(format!(
                    "a classifier with the objective {objective}, which gives no probabilities, is \
                     not supported; save its get_booster() to import the scores as a regressor"
                ));
            }
        }
        match &self.labels {
            None => Ok(Task::numbered_classes(n_scores)),
            // A fit on one class only, which XGBoost takes for class 0 of two.
            Some(labels) if labels == &[0] => Ok(Task::numbered_classes(n_scores)),
            Some(labels) if labels.len() != n_scores.max(2) => {
                refuse("it has not one label for each class")
            }
            Some(labels) => match labels.iter().map(json::label).collect() {
                Some(labels) => Ok(Task::Classification(labels)),
                None => unsupported("a class label that is not an integer, boolean or string"),
            },
        }
    }
}
