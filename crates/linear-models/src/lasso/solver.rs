//! The working-set method: solve on a few features, check all of them, and add those that violate the
//! optimality conditions the most.
//!
//! Along a path each fit starts from the last. The strong rule guesses which will join: a feature's
//! covariance with the residual seldom moves faster than the penalty does.

use tuidao_core::linalg::ensure_matrices;
use tuidao_core::optimize::Convergence;
use tuidao_core::split::select;
use tuidao_core::stream::GramSource;
use tuidao_core::{Error, Result, check};

use super::columns::Columns;
use super::coordinate::minimise;
use super::covariances::{Covariances, FIRST_FEATURES, WorkingColumns};
use super::gap::duality_gap;
use super::gram::Gram;
use super::settings::{Alphas, ElasticNet};
use crate::affine::Affine;
use crate::model::Solution;
use crate::penalty::{Penalty, penalty_unit};
use crate::vectors::expand;

/// A round usually adds up to [`FIRST_FEATURES`], or as many as are in use. A set that is held as columns, in
/// which a feature costs little, takes this many.
const COLUMNS_GROWTH: usize = 2000;
/// Features count as few up to this share of those in use. So many more add 8% to the products.
const FEW_SHARE: f64 = 0.04;
/// Features that join move the others, and often make a few more violate the conditions: by about this
/// share of their own violation. From 0.1 to 1, the time of a fit hardly changes.
const KNOCK_ON_SHARE: f64 = 0.1;
/// The sweeps in a round, after which rounding errors are cleared and all features are checked.
const ROUND_SWEEPS: usize = 1000;
/// The fit gives up after this many rounds in which no feature joins and the gap does not halve.
const STALLED_ROUNDS: usize = 8;
/// The strong rule admits no feature whose slope is under this share of its L1 penalty.
const MIN_ADMISSION: f64 = 0.9;
/// The most rounding error that the gap allows a covariance, as a correlation with the target.
const MAX_ROUNDING: f64 = 1e-10;

pub(crate) struct PathSolver<'a> {
    settings: &'a ElasticNet,
    covariances: Covariances<'a>,
    /// The coefficients from which a path starts, if not from 0.
    start: Option<&'a [f64]>,
    /// The features of the working set, and their coefficients.
    working: Vec<usize>,
    beta: Vec<f64>,
    /// The working set's Gram matrix, until that grows too large.
    gram: Option<Gram>,
    /// The residual's covariance with every feature, and its mean square.
    g: Vec<f64>,
    mean_square: f64,
}

impl<'a> PathSolver<'a> {
    /// Calls `work` with the solver for one `target`.
    pub fn run<R>(
        settings: &ElasticNet,
        data: GramSource,
        target: usize,
        work: impl FnOnce(&mut PathSolver) -> Result<R>,
    ) -> Result<R> {
        settings.check()?;
        data.implicit_if_sparse(settings.fit_intercept, &settings.monitor, |data| {
            work(&mut PathSolver::new(settings, data, target)?)
        })
    }

    fn new(settings: &'a ElasticNet, data: GramSource<'a>, target: usize) -> Result<Self> {
        let p = data.schema()?.n_columns();
        for (name, values, needed) in [
            ("penalty_factors", &settings.penalty_factors, p),
            ("coef_init", &settings.coef_init, p * data.n_targets()),
        ] {
            if let Some(values) = values.as_ref().filter(|values| values.len() != needed) {
                let problem = format!("has {} values for {needed} columns", values.len());
                return Err(Error::parameter(name, problem));
            }
        }
        let covariances =
            Covariances::new(data, target, settings.fit_intercept, &settings.monitor)?;
        let (g, mean_square) = covariances.residual_products(&[], &[])?;
        let (working, beta, gram) = (Vec::new(), Vec::new(), Some(Gram::default()));
        let start = settings.coef_init.as_ref().map(|all| &all[target * p..][..p]);
        Ok(Self { settings, covariances, start, working, beta, gram, g, mean_square })
    }

    /// Moves to the coefficients `start`.
    fn warm_start(&mut self, start: &[f64]) -> Result<()> {
        let start: Vec<f64> = start
            .iter()
            .map(|&beta| if self.settings.positive { beta.max(0.0) } else { beta })
            .collect();
        let is_in = self.membership();
        let joins = |&j: &usize| !is_in[j] && start[j] != 0.0 && self.covariances.squares[j] > 0.0;
        self.add_features((0..start.len()).filter(joins).collect())?;
        self.beta = select(&start, &self.working);
        (self.g, self.mean_square) =
            self.covariances.residual_products(&self.working, &self.beta)?;
        Ok(())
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
            let held_at_zero = |&penalty: &Penalty| {
                if penalty.l1 > 0.0 { Penalty { l1: f64::MAX, ..penalty } } else { penalty }
            };
            self.solve(&unit.iter().map(held_at_zero).collect::<Vec<_>>(), 1.0)?;
        }
        let penalised = unit.iter().zip(&self.g).filter(|(penalty, _)| penalty.l1 > 0.0);
        // A few units in the last place more, so that rounding leaves no coefficient just above 0.
        Ok(penalised
            .map(|(penalty, &g)| penalty.feasible_slope(g) / penalty.l1)
            .fold(0.0, f64::max)
            * (1.0 + 4.0 * f64::EPSILON))
    }

    /// The fit for each of `alphas`, which fall.
    pub fn path(&mut self, alphas: &[f64]) -> Result<Vec<Solution>> {
        let (p, mut fits) = (self.g.len(), Vec::with_capacity(alphas.len()));
        // A solution holds its coefficients and the centre.
        ensure_matrices(2, alphas.len(), p)?;
        if let Some(start) = self.start.take() {
            self.warm_start(start)?;
        }
        if alphas.len() > 1 {
            self.covariances.expect_many_rounds();
            self.covariances.expect(FIRST_FEATURES, alphas.len(), &self.settings.monitor)?;
        }
        for (k, &alpha) in alphas.iter().enumerate() {
            let strong_rule = (2.0 - alphas[k.saturating_sub(1)] / alpha).max(MIN_ADMISSION);
            let convergence = Some(self.solve(&self.penalties(alpha), strong_rule)?);
            let coef = expand(&self.beta, &self.working, p);
            let function = Affine::of_regression(
                &self.covariances.mean,
                self.covariances.target,
                coef,
                self.settings.fit_intercept,
            );
            fits.push(Solution { convergence, ..Solution::new(function) });
            self.settings.monitor.report("penalties", k + 1, Some(alphas.len()))?;
        }
        Ok(fits)
    }

    fn penalties(&self, alpha: f64) -> Vec<Penalty> {
        let ElasticNet { l1_ratio, standardize, positive, ref penalty_factors, .. } =
            *self.settings;
        let penalty = |j: usize| {
            let strength = alpha * penalty_factors.as_ref().map_or(1.0, |factors| factors[j]);
            let unit = penalty_unit(standardize, self.covariances.variances[j]);
            Penalty {
                l1: strength * l1_ratio * unit,
                l2: strength * (1.0 - l1_ratio) * unit * unit,
                positive,
            }
        };
        (0..self.g.len()).map(penalty).collect()
    }

    /// Features whose slope exceeds `admission` times their L1 penalty may join the working set.
    fn solve(&mut self, penalties: &[Penalty], admission: f64) -> Result<Convergence> {
        let stopping = self.settings.stopping();
        let target_square = self.covariances.squares[self.g.len()];
        let gap_tol = stopping.tol.max(8.0 * f64::EPSILON) * target_square;
        if let Some(gram) = self.gram.as_mut().filter(|_| self.settings.l1_ratio < 1.0) {
            gram.forget_factor();
        }
        let (mut n_iter, mut best, mut stalled, mut caution) = (0, f64::INFINITY, 0, 0.1);
        loop {
            let before = self.working.len();
            let expected_violation = self.grow_working_set(penalties, admission)?;
            // While features that violate the conditions are left out, an exact solve is wasted.
            // Without them, solve down to the rounding error of a covariance.
            let target = (0.1 * expected_violation)
                .max(1e-14 * target_square.sqrt())
                .max(self.sufficient_violation(gap_tol * caution));
            let budget =
                stopping.max_iter.map_or(ROUND_SWEEPS, |limit| (limit - n_iter).min(ROUND_SWEEPS));
            n_iter += self.minimise(&select(penalties, &self.working), target, budget)?;
            (self.g, self.mean_square) =
                self.covariances.residual_products(&self.working, &self.beta)?;

            let violation = self.gap(penalties);
            if !violation.is_finite() {
                return Err(Error::overflow());
            }
            stalled =
                if self.working.len() > before || violation < 0.5 * best { 0 } else { stalled + 1 };
            best = best.min(violation);
            caution *= if self.working.len() > before { 1.0 } else { 0.1 };
            if let Some(gram) = self.gram.as_mut().filter(|_| stalled > 0) {
                // Its updates may have gathered rounding errors.
                gram.forget_factor();
            }
            let converged = violation <= gap_tol;
            if converged || stalled >= STALLED_ROUNDS || Some(n_iter) == stopping.max_iter {
                let advice = "some columns are too nearly collinear for so weak a penalty; raise alpha or tol, or use Ridge";
                return stopping.accept(Convergence { n_iter, violation, converged }, advice);
            }
        }
    }

    /// For each feature, whether it is in the working set.
    fn membership(&self) -> Vec<bool> {
        let mut is_in = vec![false; self.g.len()];
        self.working.iter().for_each(|&j| is_in[j] = true);
        is_in
    }

    /// Adds the features of the largest violations. Returns the largest that is expected outside the set
    /// at the next check.
    fn grow_working_set(&mut self, penalties: &[Penalty], admission: f64) -> Result<f64> {
        let (is_in, squares) = (self.membership(), &self.covariances.squares);
        let slope = |j: usize| penalties[j].feasible_slope(self.g[j]);
        let mut candidates: Vec<(f64, usize)> = (0..self.g.len())
            .filter(|&j| !is_in[j] && squares[j] > 0.0 && slope(j) > admission * penalties[j].l1)
            .map(|j| ((slope(j) - penalties[j].l1) / (squares[j] + penalties[j].l2).sqrt(), j))
            .collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let growth =
            if self.covariances.prefers_columns(0) { COLUMNS_GROWTH } else { FIRST_FEATURES };
        let in_use = self.beta.iter().filter(|&&beta| beta != 0.0).count();
        if in_use > 0 {
            // Until something is fitted, noise in the target makes many features look needed.
            let size = self.working.len() + candidates.len();
            self.covariances.expect(size, 2, &self.settings.monitor)?;
        }
        // A round costs passes over the table. So if nearly all that have joined are in use, the last
        // candidates do not wait for a round of their own.
        let is_few = |count: usize| count as f64 <= FEW_SHARE * in_use as f64;
        let mut room = in_use.max(growth);
        if is_few(self.working.len() - in_use) && candidates.len() <= room + in_use {
            room = candidates.len();
        }
        let mut joining = Vec::from_iter(candidates.iter().take(room).map(|&(_, j)| j));
        let outside = (0..self.g.len()).filter(|&j| !is_in[j] && self.covariances.squares[j] > 0.0);
        if !joining.is_empty() && is_few(outside.clone().count() - joining.len()) {
            // Nor do the last features, some of which may yet become candidates.
            joining = outside.collect();
            candidates.clear();
        }
        self.add_features(joining)?;
        Ok(match (candidates.get(room), candidates.first()) {
            (Some(&(left_out, _)), _) => left_out,
            (None, Some(&(largest, _))) if self.covariances.is_check_cheap(self.working.len()) => {
                largest * KNOCK_ON_SHARE
            }
            _ => 0.0,
        })
    }

    fn add_features(&mut self, mut features: Vec<usize>) -> Result<()> {
        let first = self.working.len();
        features.sort_unstable();
        self.working.extend(features);
        self.beta.resize(self.working.len(), 0.0);
        self.covariances.gather(&self.working, first)?;
        if self.covariances.prefers_columns(self.working.len()) {
            self.gram = None;
        }
        if let Some(gram) = &mut self.gram {
            gram.columns.extend(self.covariances.products(
                &self.working,
                first,
                &self.settings.monitor,
            )?);
        }
        Ok(())
    }

    fn minimise(&mut self, penalties: &[Penalty], target: f64, budget: usize) -> Result<usize> {
        let monitor = &self.settings.monitor;
        if let Some(gram) = &mut self.gram {
            gram.neg_gradient = select(&self.g, &self.working);
            return minimise(gram, &mut self.beta, penalties, target, budget, monitor);
        }
        let (g, beta) = (select(&self.g, &self.working), &mut self.beta);
        match self.covariances.columns(&self.working) {
            Some(WorkingColumns::Dense(columns)) => {
                minimise(&mut Columns::new(columns, g), beta, penalties, target, budget, monitor)
            }
            Some(WorkingColumns::Sparse(columns)) => {
                minimise(&mut Columns::new(columns, g), beta, penalties, target, budget, monitor)
            }
            None => unreachable!("only rows in memory drop their Gram matrix"),
        }
    }

    /// The violation that would about leave the gap `allowed`, or 0 if it costs little to go on.
    fn sufficient_violation(&self, allowed: f64) -> f64 {
        let term = |(&j, beta): (&usize, &f64)| self.covariances.squares[j].sqrt() * beta.abs();
        let size: f64 = self.working.iter().zip(&self.beta).map(term).sum();
        if self.gram.is_none() && size > 0.0 { allowed / size } else { 0.0 }
    }

    fn gap(&self, penalties: &[Penalty]) -> f64 {
        let (p, length) = (self.g.len(), |j: usize| self.covariances.squares[j].sqrt());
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
            &expand(&self.beta, &self.working, p),
            &self.g,
            self.mean_square,
            penalties,
            |j| noise * length(j),
        )
    }
}
