//! Boosting for a numeric target.

use tuidao_core::fit::targets;
use tuidao_core::matrix::Float;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;

use crate::booster::{Booster, BoostingRegressorModel};
use crate::objective::{Objective, ResolvedObjective};
use crate::options::FitOptions;
use crate::settings::{BoostingRegressor, ObjectiveName};
use crate::train::TrainingPlan;
use crate::{Error, Result};

impl BoostingRegressor {
    /// The loss. Default: squared error, or in a continued fit the earlier model's loss.
    #[must_use]
    pub fn objective(mut self, objective: Objective) -> Self {
        match objective {
            Objective::Huber { slope } => self.huber_slope = Some(slope),
            Objective::Quantile { alpha } => self.quantile_alpha = Some(alpha),
            _ => {}
        }
        self.objective = Some(ObjectiveName::of(objective, "reg:logistic"));
        self
    }

    /// Fits with weights, validation sets or a model to go on from.
    ///
    /// Fails as [`fit`](Fit::fit) does, or if one of those does not suit the data or the objective.
    pub fn fit_with<T: Float>(
        &self,
        x: impl AsMatrix,
        y: &[T],
        options: FitOptions<T, BoostingRegressorModel>,
    ) -> Result<BoostingRegressorModel> {
        self.fit_data_with(&TrainingData::new(&x, y)?, options)
    }

    /// As [`fit_with`](Self::fit_with), for rows that may have groups or times.
    pub fn fit_data_with<T: Float>(
        &self,
        data: &TrainingData<T>,
        options: FitOptions<T, BoostingRegressorModel>,
    ) -> Result<BoostingRegressorModel> {
        let plan = self.local_plan(data.x(), options.n_sets(), options.start)?;
        BoostingRegressorModel::new(options.train(plan, data, targets(data.y())?, targets)?)
    }

    /// The plan of a fit on a [cluster](crate::cluster), with `n_sets` validation sets.
    ///
    /// Only the columns of `x` matter. Fails if a setting is out of range.
    pub fn plan(
        &self,
        x: impl AsMatrix,
        n_sets: usize,
        start: Option<&BoostingRegressorModel>,
    ) -> Result<TrainingPlan> {
        self.local_plan(&x.as_matrix()?, n_sets, start)?.for_cluster()
    }

    fn local_plan(
        &self,
        x: &Matrix,
        n_sets: usize,
        start: Option<&BoostingRegressorModel>,
    ) -> Result<TrainingPlan> {
        let start = start.map(BoostingRegressorModel::booster);
        let settings = start.map_or_else(|| Ok(self.clone()), |start| self.continuing(start))?;
        let parse =
            |name: &ObjectiveName| name.parse(settings.huber_slope, settings.quantile_alpha);
        let objective = settings.objective.as_ref().map(parse).transpose()?.unwrap_or_default();
        let params = settings.params();
        let objective = ResolvedObjective::regression(&objective, params.named.max_delta_step)?;
        TrainingPlan::new(params, SavedSettings::of(&settings), objective, x, n_sets, start)
    }

    /// These settings, with what they leave open of the objective taken from `start`.
    fn continuing(&self, start: &Booster) -> Result<Self> {
        let mut settings = self.clone();
        if let Ok(earlier) = start.settings().get::<Self>() {
            settings.objective = settings.objective.or(earlier.objective);
            settings.huber_slope = settings.huber_slope.or(earlier.huber_slope);
            settings.quantile_alpha = settings.quantile_alpha.or(earlier.quantile_alpha);
        } else if settings.objective.is_none() {
            // An imported model gives the name of its loss, but not a slope or a quantile.
            let is_whole = |name: &ObjectiveName| {
                use Objective::{Absolute, Logistic, Poisson, Squared};
                matches!(name.parse(None, None), Ok(Squared | Absolute | Poisson | Logistic))
            };
            let name = start.imported_objective().map(ObjectiveName::new).filter(is_whole);
            let problem = "must be given, as the loss of the model to continue is not known";
            settings.objective = Some(name.ok_or_else(|| Error::parameter("objective", problem))?);
        }
        Ok(settings)
    }
}

impl<T: Float> Fit<T> for BoostingRegressor {
    type Model = BoostingRegressorModel;

    fn fit_data(&self, data: &TrainingData<T>) -> Result<Self::Model> {
        self.fit_data_with(data, FitOptions::new())
    }
}
