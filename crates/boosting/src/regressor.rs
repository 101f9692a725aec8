//! Boosting for a numeric target.

use tuidao_core::fit::targets;
use tuidao_core::matrix::Float;
use tuidao_core::prelude::*;
use tuidao_core::setters;
use tuidao_core::settings::SavedSettings;

use crate::booster::{Booster, BoostingRegressorModel};
use crate::objective::{Objective, ResolvedObjective};
use crate::options::FitOptions;
use crate::settings::{BoostingRegressor, ObjectiveName, ObjectiveParams, QuantileAlpha};
use crate::train::TrainingPlan;
use crate::{Error, Result};

impl BoostingRegressor {
    /// The loss. Default: squared error, or in a continued fit the earlier model's loss.
    #[must_use]
    pub fn objective(mut self, objective: Objective) -> Self {
        match objective {
            Objective::Huber { slope } => self.huber_slope = Some(slope),
            Objective::Quantile { alpha } => self.quantile_alpha = Some(QuantileAlpha::One(alpha)),
            Objective::Quantiles { ref alphas } => {
                self.quantile_alpha = Some(QuantileAlpha::Several(alphas.clone()));
            }
            Objective::Tweedie { power } => self.tweedie_variance_power = Some(power),
            _ => {}
        }
        self.objective = Some(ObjectiveName::of(objective, "reg:logistic"));
        self
    }

    setters! {
        /// Whether quantiles are shifted so that they cover their shares of held-out rows, which takes up
        /// to five more fits. Default: those of [`Objective::Quantiles`] are.
        calibrate_quantiles: impl Into<Option<bool>>,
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

    /// As [`fit_with`](Self::fit_with), for rows that may have groups, times or offsets.
    pub fn fit_data_with<T: Float>(
        &self,
        data: &TrainingData<T>,
        options: FitOptions<T, BoostingRegressorModel>,
    ) -> Result<BoostingRegressorModel> {
        let plan = self.local_plan(data.x(), 1, options.n_sets(), options.start)?;
        BoostingRegressorModel::new(options.train(plan, data, targets(data.y())?, targets)?)
    }

    /// Fits each column of `y`, with a tree for each in a round. Fails as [`fit`](Fit::fit) does.
    pub fn fit_targets(
        &self,
        x: impl AsMatrix,
        y: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<BoostingRegressorModel> {
        tuidao_core::fit::with_target_rows(x, y, weights, |data| {
            self.fit_targets_with(data, FitOptions::new())
        })
    }

    /// As [`fit_data_with`](Self::fit_data_with), where each row's target is a list of numbers.
    pub fn fit_targets_with<Y: AsRef<[f64]>>(
        &self,
        data: &TrainingData<Y>,
        options: FitOptions<Y, BoostingRegressorModel>,
    ) -> Result<BoostingRegressorModel> {
        let width = data.y()[0].as_ref().len();
        let plan = self.local_plan(data.x(), width, options.n_sets(), options.start)?;
        let joined = |y: &[Y]| tuidao_core::fit::joined_targets(y, width);
        let y = joined(data.y())?.into();
        BoostingRegressorModel::new(options.train(plan, data, y, |y| joined(y).map(Into::into))?)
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
        self.plan_for_targets(x, 1, n_sets, start)
    }

    /// The same for `n_targets`, which a partition has for one row after another.
    pub fn plan_for_targets(
        &self,
        x: impl AsMatrix,
        n_targets: usize,
        n_sets: usize,
        start: Option<&BoostingRegressorModel>,
    ) -> Result<TrainingPlan> {
        self.local_plan(&x.as_matrix()?, n_targets, n_sets, start)?.for_cluster()
    }

    fn local_plan(
        &self,
        x: &Matrix,
        n_targets: usize,
        n_sets: usize,
        start: Option<&BoostingRegressorModel>,
    ) -> Result<TrainingPlan> {
        let start = start.map(BoostingRegressorModel::booster);
        let settings = start.map_or_else(|| Ok(self.clone()), |start| self.continuing(start))?;
        let parse = |name: &ObjectiveName| {
            let Self { huber_slope, ref quantile_alpha, tweedie_variance_power, .. } = settings;
            name.parse(ObjectiveParams {
                huber_slope,
                quantile_alpha: quantile_alpha.as_ref(),
                tweedie_variance_power,
            })
        };
        let named = settings.objective.as_ref().map(parse).transpose()?.unwrap_or_default();
        let params = settings.params();
        let objective = ResolvedObjective::regression(&named, params.named.max_delta_step)?
            .for_targets(n_targets)?;
        let is_list = matches!(named, Objective::Quantiles { .. });
        let can_calibrate =
            n_targets == 1 && (is_list || matches!(named, Objective::Quantile { .. }));
        if settings.calibrate_quantiles == Some(true) && (!can_calibrate || start.is_some()) {
            return Err(Error::parameter(
                "calibrate_quantiles",
                "needs a new fit of one target's quantiles",
            ));
        }
        let calibrates = settings.calibrate_quantiles.unwrap_or(is_list && start.is_none());
        let plan =
            TrainingPlan::new(params, SavedSettings::of(&settings), objective, x, n_sets, start)?;
        Ok(TrainingPlan { calibrates, ..plan })
    }

    /// These settings, with what they leave open of the objective taken from `start`.
    fn continuing(&self, start: &Booster) -> Result<Self> {
        let mut settings = self.clone();
        if let Ok(earlier) = start.settings().get::<Self>() {
            settings.objective = settings.objective.or(earlier.objective);
            settings.huber_slope = settings.huber_slope.or(earlier.huber_slope);
            settings.quantile_alpha = settings.quantile_alpha.or(earlier.quantile_alpha);
            settings.tweedie_variance_power =
                settings.tweedie_variance_power.or(earlier.tweedie_variance_power);
        } else if settings.objective.is_none() {
            // An imported model gives the name of its loss, but not a slope, a power or a quantile.
            let is_whole = |name: &ObjectiveName| {
                use Objective::{Absolute, Gamma, Logistic, Poisson, Squared};
                matches!(
                    name.parse(ObjectiveParams::default()),
                    Ok(Squared | Absolute | Poisson | Gamma | Logistic)
                )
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
