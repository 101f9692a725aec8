//! The fit that the three estimators share, from rows in memory or from batches.

use tuidao_core::loss::{Link, Tweedie};
use tuidao_core::moments::Table;
use tuidao_core::optimize::Stopping;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::stream::BatchSource;
use tuidao_core::{Error, Result, check};

use super::model::GlmModel;
use crate::dummies::{Dummies, SeenLevels};
use crate::glm::backend::GlmBackend;
use crate::glm::in_memory::{InMemory, Targets};
use crate::glm::remote::Remote;
use crate::glm::request::{Encoding, GlmRequest, Query};
use crate::glm::scaling::{ScaledTweedie, TargetStats};
use crate::glm::settings::{SolverName, SolverSettings};
use crate::glm::solve::{Divergence, solve};
use crate::model::{LinearModel, Solution};

/// The settings of any of the estimators.
#[derive(Clone)]
pub(super) struct Glm<'a> {
    pub name: &'static str,
    pub loss: Tweedie,
    /// Whether the variance is the mean itself, with no factor to estimate.
    pub is_poisson: bool,
    pub alpha: f64,
    pub l1_ratio: f64,
    pub fit_intercept: bool,
    pub standardize: bool,
    pub penalty_factors: Option<&'a [f64]>,
    pub stopping: Stopping,
    pub warm_start: Option<&'a GlmModel>,
    pub monitor: &'a Monitor,
    pub saved: SavedSettings,
}

/// What the first look at the rows decides.
struct Setup {
    schema: Schema,
    family: ScaledTweedie,
    dummies: Dummies,
}

impl Glm<'_> {
    fn check(&self) -> Result<()> {
        Tweedie::check_power("power", self.loss.power)?;
        check::non_negative("alpha", self.alpha)?;
        check::unit_interval("l1_ratio", self.l1_ratio)?;
        let mut factors = self.penalty_factors.into_iter().flatten();
        factors.try_for_each(|&factor| check::non_negative("penalty_factors", factor))?;
        self.stopping.check()
    }

    pub fn fit(&self, data: &TrainingData<f64>) -> Result<GlmModel> {
        self.fit_scaled(data).map(|(model, _)| model)
    }

    /// The model, and the units in which it was solved.
    pub fn fit_scaled(&self, data: &TrainingData<f64>) -> Result<(GlmModel, ScaledTweedie)> {
        self.check()?;
        let (x, y, weights, offsets) = (data.x(), data.y(), data.weights(), data.offsets());
        check::one_per_row("offset", offsets.map_or(y.len(), <[f64]>::len), y.len())?;
        let stats = TargetStats::of(self.loss, (y, offsets), weights, self.monitor)?;
        let setup = self.set_up(x.schema()?, &stats, SeenLevels::of(x, weights, Some(y))?)?;
        let (terms, family) = (setup.dummies.expand(x, weights)?, setup.family);
        let table = Table::new(terms.as_ref().unwrap_or(x), weights);
        let rows = InMemory::new(table, Targets::Values(y, family), offsets, self.monitor);
        Ok((self.solve(setup, GlmBackend::InMemory(rows))?, family))
    }

    pub fn fit_source(&self, source: &dyn BatchSource<GlmRequest>) -> Result<GlmModel> {
        self.check()?;
        let ask = |encoding, query| source.aggregate(GlmRequest { encoding, query }, self.monitor);
        let first = ask(Encoding::default(), Query::Targets(self.loss))?;
        let setup = self.set_up(source.schema()?, &first.targets, first.levels)?;
        let (family, dummies) = (Some(setup.family), setup.dummies.clone());
        let encoding = Encoding { family, dummies, ..Encoding::default() };
        let rows =
            Remote::new(source, encoding.clone(), &ask(encoding, Query::Stats)?, self.monitor)?;
        self.solve(setup, GlmBackend::Remote(Box::new(rows)))
    }

    fn set_up(&self, schema: Schema, stats: &TargetStats, levels: SeenLevels) -> Result<Setup> {
        let n_columns = schema.n_columns();
        if let Some(factors) = self.penalty_factors.filter(|factors| factors.len() != n_columns) {
            let problem = format!("has {} values for {n_columns} columns", factors.len());
            return Err(Error::parameter("penalty_factors", problem));
        }
        let family = ScaledTweedie::new(self.loss, stats, self.fit_intercept)?;
        let is_penalised = |column: usize| {
            self.alpha > 0.0 && self.penalty_factors.is_none_or(|all| all[column] > 0.0)
        };
        if self.loss.link == Link::Exponential
            && let Some([column, level]) = levels.all_zero(&schema, is_penalised)
        {
            return Err(Error::NotConverged(format!(
                "the estimate does not exist, as y is 0 in every row where {column} is {level}; give \
                 alpha a positive value, or merge that level with another"
            )));
        }
        Ok(Setup {
            dummies: Dummies::new(levels, self.fit_intercept, is_penalised),
            schema,
            family,
        })
    }

    fn solve(
        &self,
        Setup { schema, family, dummies }: Setup,
        backend: GlmBackend,
    ) -> Result<GlmModel> {
        let [l1, l2] =
            family.penalties(self.alpha * self.l1_ratio, self.alpha * (1.0 - self.l1_ratio));
        let of_terms = |factors: &[f64]| {
            dummies.sources(factors.len()).iter().map(|&(column, _)| factors[column]).collect()
        };
        let settings = SolverSettings {
            l1,
            l2,
            penalty_factors: self.penalty_factors.map(of_terms),
            standardize: self.standardize,
            fit_intercept: self.fit_intercept,
            penalised_intercept: None,
            solver: SolverName::Auto,
            learning_rate: None,
            stopping: self.stopping,
            monitor: self.monitor.clone(),
        };
        let start = self.warm_start.map(GlmModel::linear);
        if start.is_some_and(|it| it.n_features() != schema.n_columns() || *it.dummies() != dummies)
        {
            return Err(Error::parameter(
                "warm_start",
                "needs the columns and levels of the earlier fit",
            ));
        }
        let found =
            solve(&settings, backend, start.map(|it| vec![family.to_solver(it.function())]))?;
        if let Some(Divergence { feature }) =
            found.divergence.filter(|_| self.stopping.max_iter.is_none())
        {
            let name =
                feature.map_or("some column".into(), |j| dummies.names(&schema).swap_remove(j));
            return Err(Error::NotConverged(format!(
                "the estimate does not exist: {name} sets apart rows whose y is 0, so its coefficient \
                 grows without end; give alpha a positive value, or drop that column"
            )));
        }
        let advice = match self.loss.link {
            Link::Identity if self.loss.power != 0.0 => {
                "a mean may be falling to 0, so use the log link"
            }
            _ => "the estimate may not exist, so raise alpha, or a penalty factor that is 0",
        };
        let convergence = Some(self.stopping.accept(found.convergence, advice)?);
        let solution = Solution { convergence, ..Solution::new(family.to_model(&found.scores[0])) };
        GlmModel::new(
            self.loss,
            LinearModel::of_terms(schema, dummies, solution, self.saved.clone())?,
        )
    }
}
