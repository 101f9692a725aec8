//! Boosting for classes: one score of log odds for two, and a softmax of scores for more.

use tuidao_core::label::{Class, Classes, Label};
use tuidao_core::loss::Link;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::{check, setters};

use crate::booster::BoostingClassifierModel;
use crate::objective::{Objective, ResolvedObjective};
use crate::options::FitOptions;
use crate::settings::{BoostingClassifier, ObjectiveName};
use crate::train::{ClassFactors, TrainingPlan};
use crate::{Error, Result};

impl BoostingClassifier {
    /// The log loss, or with two classes an [`Objective::custom`]. Default: the log loss, or in a
    /// continued fit the earlier model's loss.
    #[must_use]
    pub fn objective(mut self, objective: Objective) -> Self {
        self.objective = Some(ObjectiveName::of(objective, "binary:logistic"));
        self
    }

    setters! {
        /// The number of classes that `y` must have. Default: any.
        num_class: impl Into<Option<usize>>,
        /// A factor on the weights of each class's rows. Default: 1 for all.
        class_weight: ClassWeight,
        /// With two classes, a further factor on the rows of the second. Default: 1.
        scale_pos_weight: f64,
    }

    /// Fits with weights, validation sets or a model to go on from.
    ///
    /// Fails as [`fit`](Fit::fit) does, or if one of those has other columns or classes.
    pub fn fit_with<L: Label>(
        &self,
        x: impl AsMatrix,
        y: &[L],
        options: FitOptions<L, BoostingClassifierModel<L::Class>>,
    ) -> Result<BoostingClassifierModel<L::Class>> {
        self.fit_data_with(&TrainingData::new(&x, y)?, options)
    }

    /// As [`fit_with`](Self::fit_with), for rows that may have groups, times or offsets.
    pub fn fit_data_with<L: Label>(
        &self,
        data: &TrainingData<L>,
        options: FitOptions<L, BoostingClassifierModel<L::Class>>,
    ) -> Result<BoostingClassifierModel<L::Class>> {
        let (classes, y) = match options.start {
            Some(start) => (start.classes().clone(), start.classes().indices(data.y())?),
            None => Classes::of(data.y())?,
        };
        let plan = self.local_plan(data.x(), &classes, options.n_sets(), options.start)?;
        let numbers = |y: Vec<u32>| y.into_iter().map(f64::from).collect();
        let booster = options.train(plan, data, numbers(y), |y| classes.indices(y).map(numbers))?;
        BoostingClassifierModel::new(classes, booster)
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
    ) -> Result<TrainingPlan> {
        self.local_plan(&x.as_matrix()?, classes, n_sets, start)?.for_cluster()
    }

    fn local_plan<C: Class>(
        &self,
        x: &Matrix,
        classes: &Classes<C>,
        n_sets: usize,
        start: Option<&BoostingClassifierModel<C>>,
    ) -> Result<TrainingPlan> {
        if start.is_some_and(|start| start.classes() != classes) {
            return Err(Error::input("the model to continue has other classes"));
        }
        let (start, n_classes) = (start.map(BoostingClassifierModel::booster), classes.len());
        if let Some(given) = self.num_class.filter(|&given| given != n_classes) {
            let problem = format!("is {given}, but y has {n_classes} classes");
            return Err(Error::parameter("num_class", problem));
        }
        let mut settings = self.clone();
        if let Some(earlier) = start.and_then(|start| start.settings().get::<Self>().ok()) {
            settings.objective = settings.objective.or(earlier.objective);
        }
        let objective = match &settings.objective {
            Some(name) => name.parse(Default::default())?,
            None if start.is_some_and(|start| start.link() == Link::Softmax) => Objective::Softmax,
            None => Objective::Logistic,
        };
        let params = settings.params();
        let objective =
            ResolvedObjective::classification(&objective, n_classes, params.named.max_delta_step)?;
        let plan =
            TrainingPlan::new(params, SavedSettings::of(&settings), objective, x, n_sets, start)?;
        Ok(TrainingPlan { classes: Some(self.class_factors(classes)?), ..plan })
    }

    fn class_factors<C: Class>(&self, classes: &Classes<C>) -> Result<ClassFactors> {
        let (name, scale) = ("scale_pos_weight", self.scale_pos_weight);
        check::positive(name, scale)?;
        if scale != 1.0 && classes.len() > 2 {
            return Err(Error::parameter(name, "is for two classes; use class_weight"));
        }
        // Equal totals leave out the balancing, which waits until the rows have been counted.
        let mut given = self.class_weight.factors(classes, &vec![1.0; classes.len()])?;
        given[1] *= scale;
        Ok(ClassFactors { given, balances: self.class_weight == ClassWeight::Balanced })
    }
}

impl<L: Label> Fit<L> for BoostingClassifier {
    type Model = BoostingClassifierModel<L::Class>;

    fn fit_data(&self, data: &TrainingData<L>) -> Result<Self::Model> {
        self.fit_data_with(data, FitOptions::new())
    }
}
