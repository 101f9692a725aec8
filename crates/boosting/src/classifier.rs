//! Boosting for classes: one score of log odds for two, and a softmax of scores for more.

use tuidao_core::fit::checked_shapes;
use tuidao_core::label::{Class, Classes, Label};
use tuidao_core::prelude::*;
use tuidao_core::{Weights, check, setters};

use crate::objective::Goal;
use crate::settings::{Settings, shared_setters};
use crate::train::{Plan, boost_here};
use crate::{BoostingClassifierModel, Error, FitOptions, Objective, Result};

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
