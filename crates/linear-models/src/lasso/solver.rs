//! Working sets: solve on a few features, check all of them, and add those that pull the hardest.
//!
//! Along a path each fit starts from the last. The strong rule guesses who will join: a feature's
//! covariance with the residual seldom moves faster than the penalty does.

use tuidao_core::check;
use tuidao_core::matrix::Schema;
use tuidao_core::optimize::Convergence;
use tuidao_core::split::select;
use tuidao_core::stream::Data;

use super::columns::Columns;
use super::coordinate::{Penalty, minimise};
use super::gap::duality_gap;
use super::gram::Gram;
use super::source::Source;
use super::{Alphas, ElasticNet};
use crate::affine::Affine;
use crate::least_squares::{penalty_unit, spread};
use crate::model::Fitted;
use crate::{Error, Result};

/// A round adds at most this many features, or as many as are in use.
const NEWCOMERS: usize = 200;
/// The sweeps in a round, after which rounding errors are cleared and all features are checked.
const ROUND_SWEEPS: usize = 1000;
/// The fit gives up after this many rounds in which no feature joins and the gap does not halve.
const IDLE_ROUNDS: usize = 8;
/// A working set keeps a Gram matrix up to this size, or to three times the number of rows.
const GRAM_FEATURES: usize = 2048;
/// The most rounding error that a covariance is forgiven, as a correlation with the target.
const MAX_ROUNDING: f64 = 1e-10;

pub(super) struct Solver<'a> {
    settings: &'a ElasticNet,
    schema: Schema,
    source: Source<'a>,
    /// The features of the working set, and their weights.
    working: Vec<usize>,
    beta: Vec<f64>,
    /// The working set's Gram matrix, until that grows too large.
    gram: Option<Gram>,
    /// The residual's covariance with every feature, and its mean square.
    g: Vec<f64>,
    mean_square: f64,
}

impl<'a> Solver<'a> {
    pub fn new(settings: &'a ElasticNet, data: Data<'a>, target: usize) -> Result<Self> {
        let schema = data.schema()?;
        settings.check(Some(schema.n_columns()))?;
        let source = Source::new(data, target, settings.fit_intercept, &settings.monitor)?;
        let (g, mean_square) = source.residual_products(&[], &[])?;
        let (working, beta, gram) = (Vec::new(), Vec::new(), Some(Gram::default()));
        Ok(Self { settings, schema, source, working, beta, gram, g, mean_square })
    }

    /// The values that `alphas` stands for, from the largest down.
    pub fn alphas(&mut self, alphas: &Alphas) -> Result<Vec<f64>> {
        match *alphas {
            Alphas::Given(ref given) => {
                check::at_least("alphas", given.len(), 1)?;
                given.iter().try_for_each(|&alpha| check::non_negative("alphas", alpha))?;
                let mut sorted = given.clone();
                sorted.sort_by(|a, b| b.total_cmp(a));
                Ok(sorted)
            }
            Alphas::Grid { count, eps } => {
                check::require(
                    "alphas",
                    count,
                    (1..=100_000).contains(&count),
                    "from 1 to 100000 values",
                )?;
                check::share("eps", eps)?;
                let largest = self.largest_alpha()?;
                Ok((0..count)
                    .map(|k| largest * eps.powf(k as f64 / (count - 1).max(1) as f64))
                    .collect())
            }
        }
    }

    /// With the unpenalised features fitted and the others at 0, the α at which the first one moves.
    fn largest_alpha(&mut self) -> Result<f64> {
        if self.settings.l1_ratio == 0.0 {
            return Err(Error::parameter(
                "l1_ratio",
                "of 0 zeroes no coefficient, so there is no grid; give the alphas",
            ));
        }
        let unit = self.penalties(1.0);
        if unit.iter().any(|penalty| penalty.l1 == 0.0) {
            let barred = |&penalty: &Penalty| {
                if penalty.l1 > 0.0 { Penalty { l1: f64::MAX, ..penalty } } else { penalty }
            };
            self.solve(&unit.iter().map(barred).collect::<Vec<_>>(), 1.0)?;
        }
        let penalised = unit.iter().zip(&self.g).filter(|(penalty, _)| penalty.l1 > 0.0);
        // A few units in the last place more, so that rounding leaves no coefficient just above 0.
        Ok(penalised.map(|(penalty, &g)| penalty.pull(g) / penalty.l1).fold(0.0, f64::max)
            * (1.0 + 4.0 * f64::EPSILON))
    }

    /// The fit for each of `alphas`, which fall.
    pub fn path(&mut self, alphas: &[f64]) -> Result<Vec<Fitted>> {
        let (schema, p) = (self.schema.clone(), self.g.len());
        let mut fits = Vec::with_capacity(alphas.len());
        for (k, &alpha) in alphas.iter().enumerate() {
            let strong_rule = (2.0 - alphas[k.saturating_sub(1)] / alpha).max(0.9);
            let convergence = Some(self.solve(&self.penalties(alpha), strong_rule)?);
            let coef = spread(&self.beta, &self.working, p);
            let function = Affine::of_regression(
                &self.source.mean,
                self.source.target,
                coef,
                self.settings.fit_intercept,
            );
            fits.push(Fitted { convergence, ..Fitted::new(schema.clone(), function) });
            self.settings.monitor.report("penalties", k + 1, Some(alphas.len()))?;
        }
        Ok(fits)
    }

    fn penalties(&self, alpha: f64) -> Vec<Penalty> {
        let ElasticNet { l1_ratio, standardize, positive, ref penalty_factors, .. } =
            *self.settings;
        let penalty = |j: usize| {
            let strength = alpha * penalty_factors.as_ref().map_or(1.0, |factors| factors[j]);
            let unit = penalty_unit(standardize, self.source.variances[j]);
            Penalty {
                l1: strength * l1_ratio * unit,
                l2: strength * (1.0 - l1_ratio) * unit * unit,
                positive,
            }
        };
        (0..self.g.len()).map(penalty).collect()
    }

    /// Features whose pull exceeds `admission` times their L1 penalty may join the working set.
    fn solve(&mut self, penalties: &[Penalty], admission: f64) -> Result<Convergence> {
        let stopping = self.settings.stopping();
        let target_square = self.source.squares[self.g.len()];
        let enough = stopping.tol.max(8.0 * f64::EPSILON) * target_square;
        if let Some(gram) = self.gram.as_mut().filter(|_| self.settings.l1_ratio < 1.0) {
            gram.forget_factor();
        }
        let (mut n_iter, mut best, mut idle) = (0, f64::INFINITY, 0);
        loop {
            let before = self.working.len();
            let waiting = self.admit(penalties, admission)?;
            // While features wait, an exact solve on the others is wasted.
            let target = (0.1 * waiting).max(1e-14 * target_square.sqrt());
            let budget =
                stopping.max_iter.map_or(ROUND_SWEEPS, |limit| (limit - n_iter).min(ROUND_SWEEPS));
            n_iter += self.minimise(&select(penalties, &self.working), target, budget)?;
            (self.g, self.mean_square) =
                self.source.residual_products(&self.working, &self.beta)?;

            let violation = self.gap(penalties);
            if !violation.is_finite() {
                return Err(Error::overflow());
            }
            idle = if self.working.len() > before || violation < 0.5 * best { 0 } else { idle + 1 };
            best = best.min(violation);
            if let Some(gram) = self.gram.as_mut().filter(|_| idle > 0) {
                // Its updates may have gathered rounding errors.
                gram.forget_factor();
            }
            let converged = violation <= enough;
            if converged || idle >= IDLE_ROUNDS || Some(n_iter) == stopping.max_iter {
                let advice = "some columns are too nearly collinear for so weak a penalty; raise alpha or tol, or use Ridge";
                return stopping.accept(Convergence { n_iter, violation, converged }, advice);
            }
        }
    }

    /// Adds the features that pull hardest. Returns the largest violation among those left out.
    fn admit(&mut self, penalties: &[Penalty], admission: f64) -> Result<f64> {
        let (first, squares) = (self.working.len(), &self.source.squares);
        let mut is_working = vec![false; self.g.len()];
        self.working.iter().for_each(|&j| is_working[j] = true);
        let pull = |j: usize| penalties[j].pull(self.g[j]);
        let mut candidates: Vec<(f64, usize)> = (0..self.g.len())
            .filter(|&j| {
                !is_working[j] && squares[j] > 0.0 && pull(j) > admission * penalties[j].l1
            })
            .map(|j| ((pull(j) - penalties[j].l1) / (squares[j] + penalties[j].l2).sqrt(), j))
            .collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let room = self.beta.iter().filter(|&&beta| beta != 0.0).count().max(NEWCOMERS);
        self.working.extend(candidates.iter().take(room).map(|&(_, j)| j));
        self.working[first..].sort_unstable();
        self.beta.resize(self.working.len(), 0.0);

        self.source.gather(&self.working, first)?;
        if self.source.n_kept_rows().is_some_and(|n| self.working.len() > GRAM_FEATURES.max(3 * n))
        {
            self.gram = None;
        }
        if let Some(gram) = &mut self.gram {
            gram.extend(self.source.products(&self.working, first, &self.settings.monitor)?);
        }
        Ok(candidates.get(room).map_or(0.0, |&(violation, _)| violation))
    }

    fn minimise(&mut self, penalties: &[Penalty], target: f64, budget: usize) -> Result<usize> {
        let monitor = &self.settings.monitor;
        if let Some(gram) = &mut self.gram {
            gram.descents = select(&self.g, &self.working);
            return minimise(gram, &mut self.beta, penalties, target, budget, monitor);
        }
        let (columns, residual) =
            self.source.columns_and_residual(&self.beta).expect("a wide source keeps its rows");
        minimise(
            &mut Columns::new(columns, residual),
            &mut self.beta,
            penalties,
            target,
            budget,
            monitor,
        )
    }

    fn gap(&self, penalties: &[Penalty]) -> f64 {
        let (p, length) = (self.g.len(), |j: usize| self.source.squares[j].sqrt());
        // The residual is a difference of terms this large, each rounded.
        let terms = length(p)
            + self
                .working
                .iter()
                .zip(&self.beta)
                .map(|(&j, beta)| length(j) * beta.abs())
                .sum::<f64>();
        let noise = (64.0 * f64::EPSILON * terms).min(MAX_ROUNDING * length(p));
        duality_gap(
            &spread(&self.beta, &self.working, p),
            &self.g,
            self.mean_square,
            penalties,
            |j| noise * length(j),
        )
    }
}
