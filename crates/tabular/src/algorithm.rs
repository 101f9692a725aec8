//! The kinds of model that can be fitted to a table.

use std::fmt;
use std::str::FromStr;

use tuidao_core::{Error, Result};

use crate::target::Task;

/// A kind of model to fit to a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// Least squares.
    Linear,
    /// Ridge regression.
    Ridge,
    /// The lasso.
    Lasso,
    /// Logistic regression.
    Logistic,
    /// One pruned decision tree.
    Tree,
    /// A random forest.
    Forest,
    /// Gradient-boosted trees.
    Boosting,
    /// Poisson regression, for counts.
    Poisson,
    /// Gamma regression, for positive amounts.
    Gamma,
    /// Tweedie regression, for amounts of which many are 0.
    Tweedie,
}

use Algorithm::{Boosting, Forest, Gamma, Lasso, Linear, Logistic, Poisson, Ridge, Tree, Tweedie};

impl Algorithm {
    /// All of them, from the simplest on.
    pub const ALL: [Self; 10] =
        [Linear, Ridge, Lasso, Logistic, Poisson, Gamma, Tweedie, Tree, Forest, Boosting];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Linear => "linear",
            Ridge => "ridge",
            Lasso => "lasso",
            Logistic => "logistic",
            Poisson => "poisson",
            Gamma => "gamma",
            Tweedie => "tweedie",
            Tree => "tree",
            Forest => "forest",
            Boosting => "boosting",
        }
    }

    /// Its name in a sentence.
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Linear => "linear regression",
            Ridge => "ridge regression",
            Lasso => "lasso regression",
            Logistic => "logistic regression",
            Poisson => "Poisson regression",
            Gamma => "gamma regression",
            Tweedie => "Tweedie regression",
            Tree => "one decision tree",
            Forest => "a random forest",
            Boosting => "gradient-boosted trees",
        }
    }

    /// The one task that it can do, or `None` if it does both.
    pub fn task(self) -> Option<Task> {
        match self {
            Linear | Ridge | Lasso | Poisson | Gamma | Tweedie => Some(Task::Regression),
            Logistic => Some(Task::Classification),
            Tree | Forest | Boosting => None,
        }
    }

    pub(crate) fn suits(self, task: Task) -> bool {
        self.task().is_none_or(|only| only == task)
    }

    /// Whether it is a generalised linear model of the Tweedie family.
    pub(crate) fn is_glm(self) -> bool {
        matches!(self, Poisson | Gamma | Tweedie)
    }

    pub(crate) fn takes_exposure(self) -> bool {
        self.is_glm() || self == Boosting
    }

    /// Whether it takes categories and gaps as they are.
    pub(crate) fn is_tree_based(self) -> bool {
        matches!(self, Tree | Forest | Boosting)
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
        let names = || Self::ALL.map(Self::name).join(", ");
        found.ok_or_else(|| Error::parameter("the model", format!("must be one of {}", names())))
    }
}
