//! The algorithms, and the options that each takes.

use std::fmt;
use std::str::FromStr;

use tuidao_core::setters;

use super::Task;
use crate::{Error, Result};

/// A kind of model to fit to a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

use Algorithm::{Boosting, Forest, Lasso, Linear, Logistic, Ridge, Tree};

impl Algorithm {
    /// All of them, from the simplest on.
    pub const ALL: [Self; 7] = [Linear, Ridge, Lasso, Logistic, Tree, Forest, Boosting];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["linear", "ridge", "lasso", "logistic", "tree", "forest", "boosting"][self as usize]
    }

    /// The one task that it can do, or `None` if it does both.
    pub fn task(self) -> Option<Task> {
        match self {
            Linear | Ridge | Lasso => Some(Task::Regression),
            Logistic => Some(Task::Classification),
            Tree | Forest | Boosting => None,
        }
    }

    pub(super) fn suits(self, task: Task) -> bool {
        self.task().is_none_or(|own| own == task)
    }

    /// Whether it takes categories and gaps as they are.
    pub(super) fn grows_trees(self) -> bool {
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
        let found = Self::ALL.into_iter().find(|one| one.name().eq_ignore_ascii_case(name));
        let names = || Self::ALL.map(Self::name).join(", ");
        found.ok_or_else(|| Error::parameter("the model", format!("must be one of {}", names())))
    }
}

/// An algorithm with its options. A penalty, or a number of rounds, that is not given is tuned.
///
/// Penalties act on standardised features. An option that the algorithm lacks is an error.
///
/// ```
/// use tuidao::tabular::{Algorithm, Recipe};
///
/// Recipe::new(Algorithm::Logistic).c(0.5).check(None)?;
/// assert!(Recipe::new(Algorithm::Logistic).max_depth(3).check(None).is_err());
/// # Ok::<(), tuidao::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Recipe {
    pub(super) algorithm: Algorithm,
    pub(super) given: Given,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Given {
    pub alpha: Option<f64>,
    pub c: Option<f64>,
    pub l1_ratio: Option<f64>,
    pub ccp_alpha: Option<f64>,
    pub max_depth: Option<usize>,
    pub min_samples_leaf: Option<usize>,
    pub max_features: Option<f64>,
    pub n_estimators: Option<usize>,
    pub learning_rate: Option<f64>,
    pub subsample: Option<f64>,
    pub reg_lambda: Option<f64>,
    pub balanced: bool,
}

impl Recipe {
    /// `algorithm`, with no option given.
    pub fn new(algorithm: Algorithm) -> Self {
        Self { algorithm, given: Given::default() }
    }

    setters! {
        in given;
        /// The penalty of ridge or the lasso. Default: tuned.
        alpha: impl Into<Option<f64>>,
        /// The inverse penalty of logistic regression. Default: tuned.
        c: impl Into<Option<f64>>,
        /// The L1 share of logistic regression's penalty. Default: 0.
        l1_ratio: impl Into<Option<f64>>,
        /// The price of a leaf in a tree. Default: tuned.
        ccp_alpha: impl Into<Option<f64>>,
        /// The most splits from root to leaf. Default: 6 in boosting, else no limit.
        max_depth: impl Into<Option<usize>>,
        /// The fewest rows in a leaf of a tree or forest. Default: 1.
        min_samples_leaf: impl Into<Option<usize>>,
        /// The share of the columns that a node of a forest or of boosting looks at. Default: √p of
        /// p in a classification forest, else all.
        max_features: impl Into<Option<f64>>,
        /// The trees of a forest, by default 100; or the rounds of boosting, by default tuned.
        n_estimators: impl Into<Option<usize>>,
        /// Boosting's factor on each leaf. Default: 0.1.
        learning_rate: impl Into<Option<f64>>,
        /// The share of the rows that a round of boosting learns from. Default: 1.
        subsample: impl Into<Option<f64>>,
        /// Boosting's L2 penalty on leaves. Default: 1.
        reg_lambda: impl Into<Option<f64>>,
        /// Whether every class weighs the same in the fit, however rare. Default: false.
        balanced: bool,
    }

    /// Each option's name, its value if given, and the algorithms that take it.
    fn options(&self) -> [(&'static str, Option<f64>, &'static [Algorithm]); 12] {
        let (given, count) = (&self.given, |count: Option<usize>| count.map(|n| n as f64));
        [
            ("alpha", given.alpha, &[Ridge, Lasso]),
            ("c", given.c, &[Logistic]),
            ("l1_ratio", given.l1_ratio, &[Logistic]),
            ("ccp_alpha", given.ccp_alpha, &[Tree]),
            ("max_depth", count(given.max_depth), &[Tree, Forest, Boosting]),
            ("min_samples_leaf", count(given.min_samples_leaf), &[Tree, Forest]),
            ("max_features", given.max_features, &[Forest, Boosting]),
            ("n_estimators", count(given.n_estimators), &[Forest, Boosting]),
            ("learning_rate", given.learning_rate, &[Boosting]),
            ("subsample", given.subsample, &[Boosting]),
            ("reg_lambda", given.reg_lambda, &[Boosting]),
            ("balanced", given.balanced.then_some(1.0), &[Logistic, Tree, Forest, Boosting]),
        ]
    }

    /// The options that were given, as `name = value`.
    pub(super) fn settings(&self) -> Vec<String> {
        let given = self.options().into_iter().filter_map(|(name, value, _)| match name {
            "balanced" => value.map(|_| "balanced classes".into()),
            _ => value.map(|value| format!("{name} = {value}")),
        });
        given.collect()
    }

    /// Requires that the algorithm takes every given option and, if one is known, suits the `task`.
    pub fn check(&self, task: Option<Task>) -> Result<()> {
        let algorithm = self.algorithm;
        for (name, value, takers) in self.options() {
            if value.is_some() && !takers.contains(&algorithm) {
                let takers: Vec<&str> = takers.iter().map(|taker| taker.name()).collect();
                let problem =
                    format!("is not an option of {algorithm}, only of {}", takers.join(", "));
                return Err(Error::parameter(name, problem));
            }
        }
        match task {
            Some(task) if !algorithm.suits(task) => {
                Err(Error::parameter("task", format!("is {task}, which {algorithm} cannot do")))
            }
            Some(Task::Regression) if self.given.balanced => {
                Err(Error::parameter("balanced", "needs classes, but the task is regression"))
            }
            _ => Ok(()),
        }
    }
}
