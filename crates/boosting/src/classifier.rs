//! Boosting for classes: one score of log odds for two, and a softmax of scores for more.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::fit::checked_shapes;
use tuidao_core::label::{Class, Classes, Label};
use tuidao_core::loss::{Logistic, Softmax};
use tuidao_core::matrix::{Missing, Schema};
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate, ensure};
use tuidao_core::{Weights, check, setters};

use crate::objective::Goal;
use crate::settings::{Settings, shared_setters};
use crate::train::{Plan, boost_here};
use crate::{Booster, Error, FitOptions, Link, Objective, Result};

/// Gradient-boosted trees for classes, with XGBoost's parameters.
///
/// ```
/// use tuidao_boosting::{BoostingClassifier, prelude::*};
///
/// let (train, test) = tuidao_datasets::wine().train_test(0.25, 7)?;
/// let model = BoostingClassifier::new().max_depth(3).fit(&train.x, &train.y)?;
/// assert!(model.score(&test.x, &test.y)? > 0.9);
/// # Ok::<(), tuidao_boosting::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BoostingClassifier {
    shared: Settings,
    objective: Objective,
    class_weight: ClassWeight,
    scale_pos_weight: f64,
}

impl Default for BoostingClassifier {
    fn default() -> Self {
        Self {
            shared: Settings::default(),
            objective: Objective::Logistic,
            class_weight: ClassWeight::Uniform,
            scale_pos_weight: 1.0,
        }
    }
}

impl BoostingClassifier {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The log loss, or with two classes an [`Objective::custom`]. Default: the log loss.
        objective: Objective,
        /// A factor on the weights of each class's rows. Default: 1 for all.
        class_weight: ClassWeight,
        /// With two classes, a further factor on the rows of the second. Default: 1.
        scale_pos_weight: f64,
    }

    shared_setters!();

    /// Fits with weights, validation sets or a model to go on from.
    ///
    /// Fails as [`fit`](Fit::fit) does, or if one of those has other columns or classes.
    pub fn fit_with<L: Label>(
        &self,
        x: impl AsMatrix,
        y: &[L],
        options: FitOptions<L, BoostingClassifierModel<L::Class>>,
    ) -> Result<BoostingClassifierModel<L::Class>> {
        let (x, weights) = checked_shapes(&x, options.weights)?;
        check::one_per_row("y", y.len(), x.nrows())?;
        let (classes, y) = match options.start {
            Some(start) => (start.classes().clone(), start.classes().indices(y)?),
            None => Classes::encode(y, &weights)?,
        };
        let plan = self.plan(&x, &classes, options.n_sets(), options.start)?;
        let numbers = |y: Vec<u32>| y.into_iter().map(f64::from).collect();
        let parts = options.parts((x, numbers(y)), |y| classes.indices(y).map(numbers))?;
        BoostingClassifierModel::new(classes, boost_here(&plan, parts)?)
    }

    /// The plan of a fit on a [cluster](crate::cluster), with `n_sets` validation sets.
    ///
    /// Only the columns of `x` matter. Fails if a setting is out of range, or if `start` has other
    /// classes.
    pub fn plan<C: Class>(
        &self,
        x: impl AsMatrix,
        classes: &Classes<C>,
        n_sets: usize,
        start: Option<&BoostingClassifierModel<C>>,
    ) -> Result<Plan> {
        if start.is_some_and(|start| start.classes() != classes) {
            return Err(Error::input("the model to continue has other classes"));
        }
        let factors = self.factors(classes)?;
        let goal =
            Goal::classification(&self.objective, classes.len(), self.shared.max_delta_step)?;
        let start = start.map(BoostingClassifierModel::booster);
        let plan = Plan::new(&self.shared, goal, &x.as_matrix()?, n_sets, start)?;
        Ok(Plan { factors, balances: self.class_weight == ClassWeight::Balanced, ..plan })
    }

    /// The weight of each class if it had one row, of weight 1.
    fn factors<C: Class>(&self, classes: &Classes<C>) -> Result<Vec<f64>> {
        let (n, name, scale) = (classes.len(), "scale_pos_weight", self.scale_pos_weight);
        let indices: Vec<u32> = (0..n as u32).collect();
        let given = self.class_weight.apply(classes, &indices, &Weights::uniform(n))?;
        check::positive(name, scale)?;
        if scale != 1.0 && n > 2 {
            return Err(Error::parameter(name, "is for two classes; use class_weight"));
        }
        Ok((0..n).map(|class| given.get(class) * if class == 1 { scale } else { 1.0 }).collect())
    }
}

impl<L: Label> Fit<L> for BoostingClassifier {
    type Model = BoostingClassifierModel<L::Class>;

    fn fit_checked(&self, x: &Matrix, y: &[L], weights: &Weights) -> Result<Self::Model> {
        self.fit_with(x, y, FitOptions::new().weights(weights.as_slice()))
    }
}

/// A fitted or imported boosted classifier, with labels of type `C`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent, bound = "C: Class")]
pub struct BoostingClassifierModel<C>(Valid<Fitted<C>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "C: Class")]
struct Fitted<C> {
    classes: Classes<C>,
    booster: Booster,
}

impl<C> Validate for Fitted<C> {
    fn validate(&self) -> Result<(), String> {
        let n_classes = match self.booster.link() {
            Link::Logistic => 2,
            Link::Softmax => self.booster.n_scores(),
            Link::Identity | Link::Exponential => 0,
        };
        ensure(n_classes == self.classes.len(), "its scores do not match its classes")
    }
}

impl<C: Class> BoostingClassifierModel<C> {
    /// The model that predicts `classes` with `booster`. Fails unless its scores suit them.
    pub fn new(classes: Classes<C>, booster: Booster) -> Result<Self> {
        Valid::checked(Fitted { classes, booster }).map(Self).map_err(Error::Storage)
    }

    /// The trees, with their importances, SHAP values and validation history.
    pub fn booster(&self) -> &Booster {
        &self.0.booster
    }

    /// The model of the first `n` rounds. Fails if there are fewer.
    pub fn first_rounds(&self, n: usize) -> Result<Self> {
        self.slice(0..n)
    }

    /// The model of the base scores and `rounds` alone. Fails if there are no such rounds.
    pub fn slice(&self, rounds: Range<usize>) -> Result<Self> {
        Self::new(self.classes().clone(), self.booster().slice(rounds)?)
    }

    /// The same model with other `labels`, such as names for the numbers of an imported model.
    ///
    /// Fails unless there is one for each class, in sorted order.
    pub fn with_labels<L: Label>(self, labels: &[L]) -> Result<BoostingClassifierModel<L::Class>> {
        let (given, needed) = (labels.len(), self.classes().len());
        if given != needed {
            return Err(Error::input(format!("{given} labels for {needed} classes")));
        }
        let classes = Classes::new(labels.iter().map(Label::to_class).collect())?;
        BoostingClassifierModel::new(classes, self.0.into_inner().booster)
    }
}

fn probabilities(booster: &Booster, rows: &[f64], out: &mut [f64]) {
    if booster.link() == Link::Softmax {
        booster.score(rows, out);
        return out.chunks_exact_mut(booster.n_scores()).for_each(Softmax::probabilities);
    }
    // The scores wait in the second half, which the pairs never overtake.
    let n = out.len() / 2;
    booster.score(rows, &mut out[n..]);
    for row in 0..n {
        (out[2 * row], out[2 * row + 1]) = Logistic::probabilities(out[n + row]);
    }
}

impl<C: Class> Evaluate for BoostingClassifierModel<C> {
    const MISSING: Missing = Missing::Allowed;

    fn input_schema(&self) -> &Schema {
        self.booster().schema()
    }

    fn n_outputs(&self) -> usize {
        self.0.classes.len()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        probabilities(self.booster(), row, out);
    }

    fn evaluate_rows(&self, rows: &[f64], out: &mut [f64]) {
        probabilities(self.booster(), rows, out);
    }
}

impl<C: Class> Classifier for BoostingClassifierModel<C> {
    type Class = C;

    fn classes(&self) -> &Classes<C> {
        &self.0.classes
    }
}

impl<C: Class> Stored for BoostingClassifierModel<C> {
    fn kind() -> String {
        "boosting-classifier".into()
    }
}
