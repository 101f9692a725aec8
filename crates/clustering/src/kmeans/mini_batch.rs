//! Mini-batch K-Means (Sculley): each centre is the running mean of all rows ever assigned to it.
//!
//! If a centre has so far been assigned the weight N, and a batch brings it rows of weight W, then
//!
//! ```text
//! c ← c + Σw(x − c) / (N + W),    N ← N + W.
//! ```
//!
//! The steps shrink as 1/N, so the centres settle though each batch is only a sample.

use serde::{Deserialize, Serialize};
use tuidao_core::fit::checked_shapes;
use tuidao_core::prelude::*;
use tuidao_core::random::{self, DEFAULT_SEED};
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::{Weights, check, setters};

use super::fit::absolute_tolerance;
use super::init::{Init, NInit};
use super::lloyd::{Lloyd, StoppingRule};
use super::model::{KMeansModel, KMeansRecord};
use super::sampling::{Sampler, random_rows};
use super::settings::KMeans;
use super::sums::ClusterSums;
use crate::Result;
use crate::distance::squared;
use crate::points::{Points, RowMajorCopy};

/// K-Means from small batches: drawn from a table by `fit`, or handed over by
/// [`partial_fit`](Self::partial_fit).
///
/// ```
/// use tuidao_clustering::{MiniBatchKMeans, prelude::*};
///
/// let settings = MiniBatchKMeans::new().n_clusters(2);
/// let model = settings.partial_fit(None, &[[0.0], [10.0]], None)?;
/// let model = settings.partial_fit(Some(&model), &[[2.0], [12.0]], None)?;
/// assert_eq!(model.cluster_centers().max(), 11.0);
/// # Ok::<(), tuidao_clustering::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MiniBatchKMeans {
    n_clusters: usize,
    init: Init,
    n_init: NInit,
    search: bool,
    batch_size: usize,
    init_size: Option<usize>,
    max_iter: Option<usize>,
    tol: f64,
    max_no_improvement: Option<usize>,
    reassignment_ratio: f64,
    #[serde(rename = "random_state", alias = "seed")]
    seed: u64,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for MiniBatchKMeans {
    const ESTIMATOR: &str = "MiniBatchKMeans";
}

impl Default for MiniBatchKMeans {
    fn default() -> Self {
        Self {
            n_clusters: 8,
            init: Init::default(),
            n_init: NInit::Count(1),
            search: true,
            batch_size: 1024,
            init_size: None,
            max_iter: Some(100),
            tol: 0.0,
            max_no_improvement: Some(10),
            reassignment_ratio: 0.0,
            seed: DEFAULT_SEED,
            monitor: Monitor::default(),
        }
    }
}

/// The centres, the weight that has been assigned to each, and the batches so far.
struct RunningMeans {
    centres: Vec<f64>,
    totals: Vec<f64>,
    n_steps: usize,
}

/// What one batch did.
struct Step {
    /// The batch's inertia before the update.
    inertia: f64,
    /// The sum of the centres' squared steps.
    shift: f64,
}

/// The rows for each cluster after which light centres are reassigned again, as in scikit-learn.
const ROWS_BETWEEN_REASSIGNMENTS: usize = 10;

/// What `n_init = "auto"` means for random rows, as in scikit-learn.
const AUTO_RANDOM_STARTS: usize = 3;

impl MiniBatchKMeans {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// k. Default: 8.
        n_clusters: usize,
        /// How [`KMeans`] is seeded on the first sample, or a matrix of centres to take in place of
        /// that fit. Default: k-means++.
        init: impl Into<Init>,
        /// How many seedings to fit the first sample from. Default: 1.
        n_init: usize,
        /// Whether the fit of the first sample searches for a better optimum. Default: true.
        search: bool,
        /// The seed.
        seed: u64,
        /// A callback that hears of progress and can cancel the fit.
        monitor: Monitor,
        /// The rows in each batch that `fit` draws. Default: 1,024.
        batch_size: usize,
        /// The rows in the first sample, at least k. Default: three batches, or 10k if that is more.
        init_size: impl Into<Option<usize>>,
        /// `fit` draws at most this many times as many rows as there are. Default: 100.
        max_iter: impl Into<Option<usize>>,
        /// `fit` stops when the centres' squared steps sum to at most this times the features' mean
        /// variance. Default: 0.
        tol: f64,
        /// `fit` stops when the smoothed inertia of the batches has set no record for this many.
        /// Default: 10.
        max_no_improvement: impl Into<Option<usize>>,
        /// A centre with less than this share of the heaviest one's weight is moved to a random row.
        /// Default: 0, which keeps the centres of small clusters.
        reassignment_ratio: f64,
    }

    /// Updates `model` with one batch, or with `None` starts from this batch.
    ///
    /// The labels and inertia of the result are those of the batch. Fails if a first batch has
    /// fewer rows than clusters, or `model` has other columns or another number of clusters.
    pub fn partial_fit(
        &self,
        model: Option<&KMeansModel>,
        x: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<KMeansModel> {
        let x = model.map_or_else(|| x.as_matrix(), |model| x.as_matrix_like(model.schema()))?;
        let (x, weights) = checked_shapes(&x, weights)?;
        self.partial_fit_checked(model, &x, &weights)
    }

    fn partial_fit_checked(
        &self,
        model: Option<&KMeansModel>,
        x: &Matrix,
        weights: &Weights,
    ) -> Result<KMeansModel> {
        let k = self.n_clusters;
        if let Some(model) = model {
            model.schema().check_matches(x)?;
            let rule = format!("{}, as in the model so far", model.n_clusters());
            check::require("n_clusters", k, k == model.n_clusters(), &rule)?;
        }
        let seeds_here = model.is_none() && !matches!(self.init, Init::Centers(_));
        self.check(x.ncols(), if seeds_here { weights.n_positive() } else { k })?;
        let copy = &mut RowMajorCopy::default();
        let rows = Points::new(x, weights, copy)?;
        let rows = if seeds_here { rows.rescaled_if_tiny()? } else { rows };
        let mut running = match model.map(|model| &model.0) {
            Some(old) => RunningMeans {
                centres: old.centres.clone(),
                totals: old.weights.clone(),
                n_steps: old.n_steps,
            },
            None => RunningMeans {
                totals: vec![0.0; k],
                ..self.initialise(&rows, &Sampler::new(&rows)?)?
            },
        };
        self.step(&mut running, &rows)?;
        let schema = model.map_or_else(|| x.schema(), |model| Ok(model.schema().clone()))?;
        KMeansRecord {
            weights: running.totals.iter().map(|total| total / rows.scaling.weight_scale).collect(),
            n_iter: running.n_steps,
            n_steps: running.n_steps,
            converged: true,
            ..KMeansRecord::new(schema, Lloyd::new(&rows, running.centres, &self.monitor)?)?
        }
        .into_model(SavedSettings::of(self))
    }

    /// The settings that fit the first sample.
    fn initial_kmeans(&self) -> KMeans {
        KMeans::new()
            .n_clusters(self.n_clusters)
            .init(self.init.clone())
            .n_init(self.n_init.count(&self.init, AUTO_RANDOM_STARTS))
            .search(self.search)
            .seed(self.seed)
            .monitor(self.monitor.silent())
    }

    fn check(&self, width: usize, n_rows: usize) -> Result<()> {
        self.initial_kmeans().check(width, n_rows)?;
        check::at_least("batch_size", self.batch_size, 1)?;
        check::at_least("init_size", self.init_size.unwrap_or(usize::MAX), self.n_clusters)?;
        check::at_least("max_iter", self.max_iter.unwrap_or(1), 1)?;
        let ends = self.max_iter.is_some() || self.max_no_improvement.is_some();
        check::require("max_iter", "None", ends, "given if max_no_improvement is not")?;
        check::non_negative("tol", self.tol)?;
        check::unit_interval("reassignment_ratio", self.reassignment_ratio)
    }

    /// The given centres, or those of a full fit of the first sample. Totals count drawn rows.
    fn initialise(&self, rows: &Points, sampler: &Sampler) -> Result<RunningMeans> {
        let (k, kmeans) = (self.n_clusters, self.initial_kmeans());
        if let Some(centres) = kmeans.given_centres(rows.scaling) {
            return Ok(RunningMeans { centres, totals: vec![0.0; k], n_steps: 0 });
        }
        let size = self.init_size.unwrap_or(self.batch_size.saturating_mul(3).max(10 * k));
        let rng = &mut random::stream(self.seed, &[0, 0]);
        let sample = (size < sampler.len()).then(|| sampler.draw(size, rng)).transpose()?;
        let fit = kmeans.solve(sample.as_ref().unwrap_or(rows))?;
        let totals = fit.sums.clusters.iter().map(|cluster| cluster.count as f64).collect();
        Ok(RunningMeans { centres: fit.centres, totals, n_steps: 0 })
    }

    /// Updates the centres with one batch.
    fn step(&self, running: &mut RunningMeans, batch: &Points) -> Result<Step> {
        let mut assigned = Lloyd::new(batch, running.centres.clone(), &self.monitor)?;
        let (inertia, had_empty_cluster) =
            (assigned.sums.inertia()?, running.totals.contains(&0.0));
        assigned.sums.recentre(&mut running.centres, |cluster| running.totals[cluster]);
        running
            .totals
            .iter_mut()
            .zip(&assigned.sums.clusters)
            .for_each(|(total, c)| *total += c.weight);
        running.n_steps = running.n_steps.saturating_add(1);
        // As in scikit-learn: at once if a centre has had no row, and else after enough new rows.
        let interval = (ROWS_BETWEEN_REASSIGNMENTS * assigned.k()).div_ceil(batch.len);
        if had_empty_cluster || running.n_steps.is_multiple_of(interval) {
            self.reassign(running, batch)?;
        }
        Ok(Step { inertia, shift: squared(&assigned.centres, &running.centres) })
    }

    /// Moves the lightest centres to rows of the batch, but no more of them than half its rows.
    fn reassign(&self, running: &mut RunningMeans, batch: &Points) -> Result<()> {
        let totals = &mut running.totals;
        let threshold = self.reassignment_ratio * tuidao_core::simd::max_abs(totals);
        let mut light: Vec<usize> = (0..totals.len()).filter(|&c| totals[c] < threshold).collect();
        light.sort_by(|&a, &b| totals[a].total_cmp(&totals[b]));
        light.truncate(batch.positive_rows().count() / 2);
        if light.is_empty() {
            return Ok(());
        }
        let rng = &mut random::stream(self.seed, &[running.n_steps as u64, 1]);
        let reset_weight =
            totals.iter().copied().filter(|&total| total >= threshold).fold(f64::MAX, f64::min);
        for (&cluster, row) in light.iter().zip(random_rows(batch, light.len(), rng)?) {
            running.centres[cluster * batch.width..][..batch.width]
                .copy_from_slice(&batch.gather(&[row])?);
            totals[cluster] = reset_weight;
        }
        Ok(())
    }

    /// Draws batches until a stopping rule holds, then labels all rows.
    fn solve(&self, x: &Matrix, rows: &Points) -> Result<KMeansRecord> {
        let (sampler, monitor) = (Sampler::new(rows)?, &self.monitor);
        let (n, size) = (sampler.len(), self.batch_size.min(sampler.len()));
        let budget = self.max_iter.map(|passes| passes.saturating_mul(n) / size);
        let tolerance = absolute_tolerance(self.tol, || ClusterSums::of_all(rows, monitor))?;
        // The exponential moving average spans about half a pass over the rows.
        let smoothing = (2.0 * size as f64 / (n + 1) as f64).min(1.0);
        let (mut smoothed, mut best, mut n_without_improvement) = (None, f64::INFINITY, 0);

        let (mut running, mut converged) = (self.initialise(rows, &sampler)?, false);
        while !converged && budget.is_none_or(|budget| running.n_steps < budget) {
            let rng = &mut random::stream(self.seed, &[running.n_steps as u64, 2]);
            let Step { inertia, shift } = self.step(&mut running, &sampler.draw(size, rng)?)?;
            monitor.report("batches", running.n_steps, budget)?;
            // The first inertia is that of the start, which may be far off.
            if running.n_steps > 1 {
                let now = smoothed.map_or(inertia, |old| old + smoothing * (inertia - old));
                n_without_improvement = if now < best { 0 } else { n_without_improvement + 1 };
                (smoothed, best) = (Some(now), best.min(now));
                converged = self.tol > 0.0 && shift <= tolerance
                    || self.max_no_improvement.is_some_and(|most| n_without_improvement >= most);
            }
        }
        let RunningMeans { centres, n_steps, .. } = running;
        let mut labelled = Lloyd::new(rows, centres, monitor)?;
        // No batch can move a centre that is nearest to no row. Lloyd's algorithm relocates it.
        let silent = monitor.silent();
        if labelled.sums.clusters.iter().any(|cluster| cluster.count == 0) {
            labelled = Lloyd::new(rows, labelled.centres, &silent)?.run(StoppingRule::SHORT)?;
        }
        let fitted = KMeansRecord::new(x.schema()?, labelled)?;
        Ok(KMeansRecord { n_iter: (n_steps * size).div_ceil(n), n_steps, converged, ..fitted })
    }
}

impl FitUnsupervised for MiniBatchKMeans {
    type Model = KMeansModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<KMeansModel> {
        self.check(x.ncols(), weights.n_positive())?;
        let copy = &mut RowMajorCopy::default();
        let rows = Points::new(x, weights, copy)?.rescaled_if_tiny()?;
        rows.in_pool(|| self.solve(x, &rows))?.into_model(SavedSettings::of(self))
    }
}
