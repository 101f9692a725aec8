//! The fit of rows in memory: k-means++, the breathing search, and Lloyd's algorithm.

use tuidao_core::Weights;
use tuidao_core::fit::checked_shapes;
use tuidao_core::prelude::*;
use tuidao_core::random::{self, Generator};
use tuidao_core::settings::SavedSettings;

use super::init::Init;
use super::lloyd::{Lloyd, StoppingRule};
use super::model::{KMeansModel, KMeansRecord};
use super::settings::KMeans;
use super::sums::ClusterSums;
use super::{breathing, coreset, hartigan, sampling, seeding, wide};
use crate::Result;
use crate::points::{Points, RowMajorCopy};

/// Without `tol`, the iterations stop when a step lowers the inertia by less than this share.
const DEFAULT_MIN_GAIN: f64 = 1e-8;

/// A later start replaces the best one only if it gains this share, which is above rounding error.
const RESTART_MIN_GAIN: f64 = 1e-9;

impl KMeans {
    /// The rows of `x` at which a fit would start its centres. Fails if the centres are given.
    pub fn seed_rows(&self, x: impl AsMatrix, weights: Option<&[f64]>) -> Result<Vec<usize>> {
        let (x, weights) = checked_shapes(&x, weights)?;
        self.seed_rows_checked(&x, &weights)
    }

    fn seed_rows_checked(&self, x: &Matrix, weights: &Weights) -> Result<Vec<usize>> {
        self.require_random_init("to choose rows")?;
        self.check(x.ncols(), weights.n_positive())?;
        let copy = &mut RowMajorCopy::default();
        let rows = Points::new(x, weights, copy)?.rescaled_if_tiny()?;
        rows.in_pool(|| self.draw_seeds(&rows, &mut random::stream(self.seed, &[0])))
    }

    pub(super) fn draw_seeds(&self, rows: &Points, rng: &mut Generator) -> Result<Vec<usize>> {
        let k = self.n_clusters;
        if self.init == Init::Random {
            return sampling::random_rows(rows, k, rng);
        }
        let trials = self.n_local_trials.unwrap_or(2 + (k as f64).ln() as usize);
        seeding::kmeans_plusplus(rows, k, trials, rng, &self.monitor)
    }

    /// `all` gives the sums of all rows as one cluster, about their mean.
    pub(super) fn stopping_rule(
        &self,
        all: impl FnOnce() -> Result<ClusterSums>,
    ) -> Result<StoppingRule> {
        Ok(StoppingRule {
            max_iter: self.max_iter.unwrap_or(usize::MAX),
            tolerance: absolute_tolerance(self.tol.unwrap_or(0.0), all)?,
            min_gain: if self.tol.is_some() { 0.0 } else { DEFAULT_MIN_GAIN },
        })
    }

    pub(super) fn solve<'a>(&'a self, rows: &'a Points<'a>) -> Result<Lloyd<'a>> {
        let stop = self.stopping_rule(|| ClusterSums::of_all(rows, &self.monitor))?;
        let mut centres = self.given_centres(rows.scaling);
        if centres.is_none()
            && self.search
            && self.n_clusters > 1
            && !stop.is_too_short_for_search()
        {
            let quiet = Self { monitor: self.monitor.silent(), ..self.clone() };
            centres = wide::centres(rows, self.n_clusters, &self.monitor, |points| {
                let best = quiet.best_of_starts(|start| quiet.solve_once(points, stop, start))?;
                Ok((best.backend.labels.clone(), best.sums.inertia()?))
            })?;
        }
        match centres {
            Some(centres) => Lloyd::new(rows, centres, &self.monitor)?.run(stop),
            None => self.best_of_starts(|start| self.solve_once(rows, stop, start)),
        }
    }

    /// The best of the fits from each seeding.
    pub(super) fn best_of_starts<'a, B>(
        &self,
        fit: impl Fn(u64) -> Result<Lloyd<'a, B>>,
    ) -> Result<Lloyd<'a, B>> {
        let mut best = fit(0)?;
        for start in 1..self.n_starts() {
            let other = fit(start as u64)?;
            if other.sums.inertia()? < best.sums.inertia()? * (1.0 - RESTART_MIN_GAIN) {
                best = other;
            }
        }
        Ok(best)
    }

    fn solve_once<'a>(
        &'a self,
        rows: &'a Points<'a>,
        stop: StoppingRule,
        start: u64,
    ) -> Result<Lloyd<'a>> {
        let rng = &mut random::stream(self.seed, &[start]);
        let seeds = rows.gather(&self.draw_seeds(rows, rng)?)?;
        if !self.search || self.n_clusters == 1 {
            return Lloyd::new(rows, seeds, &self.monitor)?.run(stop);
        }
        if stop.is_too_short_for_search() {
            let plain = Lloyd::new(rows, seeds.clone(), &self.monitor)?.run(stop)?;
            if !plain.converged {
                return Ok(plain);
            }
        }
        let (silent, size) = (self.monitor.silent(), coreset::size_for(self.n_clusters));
        let rough = Lloyd::new(rows, seeds, &silent)?;
        if rows.positive_rows().count() <= size {
            let centres = breathing::search(rough, rng)?;
            return hartigan::polish(Lloyd::new(rows, centres, &self.monitor)?.run(stop)?, stop);
        }
        let sample = coreset::sample(&rough, size, rng)?;
        let centres = breathing::search(Lloyd::new(&sample, rough.centres, &silent)?, rng)?;
        Lloyd::new(rows, centres, &self.monitor)?.run(stop)
    }
}

impl FitUnsupervised for KMeans {
    type Model = KMeansModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<KMeansModel> {
        self.check(x.ncols(), weights.n_positive())?;
        let copy = &mut RowMajorCopy::default();
        let rows = Points::new(x, weights, copy)?.rescaled_if_tiny()?;
        KMeansRecord::new(x.schema()?, rows.in_pool(|| self.solve(&rows))?)?
            .into_model(SavedSettings::of(self))
    }
}

/// What scikit-learn's `tol` allows for Σ‖step‖²: `tol` times the mean variance of the features.
pub(super) fn absolute_tolerance(
    tol: f64,
    all: impl FnOnce() -> Result<ClusterSums>,
) -> Result<f64> {
    if tol == 0.0 {
        return Ok(0.0);
    }
    let all = all()?;
    Ok(tol * all.inertia()? / all.clusters[0].weight / all.width as f64)
}
