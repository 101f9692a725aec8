//! K-Means: k centres that minimise the *inertia*  Σᵢ wᵢ minⱼ ‖xᵢ − cⱼ‖².
//!
//! A default fit has three stages. `seeding` picks rows that are far apart. `breathing` searches
//! for a better arrangement, on a `coreset` if the rows are many. `lloyd` then descends to the
//! nearby optimum on all rows, helped by `hartigan` if they are few. `far` does the same for rows
//! that are not in memory, by the passes in `request`.

mod assign;
mod bounds;
mod breathing;
mod coreset;
mod elbow;
mod far;
mod hartigan;
mod held;
mod lloyd;
mod mini_batch;
mod model;
mod potential;
mod request;
mod seeding;
mod sums;
mod tile;

pub use elbow::Elbow;
use lloyd::{Lloyd, Stop};
pub use mini_batch::MiniBatchKMeans;
use model::Fitted;
pub use model::KMeansModel;
pub use request::KMeansRequest;
pub(crate) use sums::Sums;
use tuidao_core::fit::checked_shapes;
use tuidao_core::prelude::*;
use tuidao_core::random::{self, DEFAULT_SEED, Generator};
use tuidao_core::{Weights, check, setters};

use crate::rows::{Rows, Spare, Units};
use crate::{Error, Result};

/// Where the centres start.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Init {
    /// At rows that are far apart, by greedy k-means++.
    #[default]
    KMeansPlusPlus,
    /// At rows drawn in proportion to their weights.
    Random,
    /// At the rows of this matrix. No search follows.
    Centers(DMatrix<f64>),
}

impl From<DMatrix<f64>> for Init {
    fn from(centers: DMatrix<f64>) -> Self {
        Self::Centers(centers)
    }
}

/// K-Means, which by default searches past the local optimum of Lloyd's iterations.
///
/// Fitting fails if there are more clusters than rows of positive weight.
///
/// ```
/// use tuidao_clustering::{KMeans, prelude::*};
///
/// let x = [[0.0], [2.0], [10.0], [14.0]];
/// let start = DMatrix::from_row_slice(2, 1, &[0.0, 2.0]);
/// let model = KMeans::new().n_clusters(2).init(start).fit(&x)?;
/// assert_eq!(model.cluster_centers().as_slice(), [1.0, 12.0]);
/// # Ok::<(), tuidao_clustering::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct KMeans {
    n_clusters: usize,
    init: Init,
    n_init: usize,
    n_local_trials: Option<usize>,
    search: bool,
    max_iter: Option<usize>,
    tol: Option<f64>,
    seed: u64,
    monitor: Monitor,
}

impl Default for KMeans {
    fn default() -> Self {
        Self {
            n_clusters: 8,
            init: Init::default(),
            n_init: 1,
            n_local_trials: None,
            search: true,
            max_iter: None,
            tol: None,
            seed: DEFAULT_SEED,
            monitor: Monitor::default(),
        }
    }
}

impl KMeans {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// k. Default: 8.
        n_clusters: usize,
        /// An [`Init`], or a matrix with a row for each centre. Default: k-means++.
        init: impl Into<Init>,
        /// How many seedings to fit from; the least inertia wins. Given centres are fitted once.
        /// Default: 1.
        n_init: usize,
        /// How many candidates k-means++ tries for each centre, up to 1,000. Default: 2 + ln k.
        n_local_trials: impl Into<Option<usize>>,
        /// Whether to search for a better optimum, or run plain Lloyd. Default: true.
        search: bool,
        /// A budget for the iterations on all rows. Default: none.
        max_iter: impl Into<Option<usize>>,
        /// Stop when the centres' squared steps sum to at most this times the features' mean
        /// variance; with 0, when no label changes. Default: when the steps gain less than 10⁻⁸ of
        /// the inertia, which suits clusters that are tight for their distance too.
        tol: impl Into<Option<f64>>,
        /// The seed.
        seed: u64,
        /// A callback that hears of progress and can cancel the fit.
        monitor: Monitor,
    }

    /// The rows of `x` at which a fit would start its centres. Fails if the centres are given.
    pub fn seed_rows(&self, x: impl AsMatrix, weights: Option<&[f64]>) -> Result<Vec<usize>> {
        let (x, weights) = checked_shapes(&x, weights)?;
        self.seed_rows_checked(&x, &weights)
    }

    fn seed_rows_checked(&self, x: &Matrix, weights: &Weights) -> Result<Vec<usize>> {
        self.check_drawn("to choose rows")?;
        self.check(x.ncols(), weights.n_positive())?;
        let spare = &mut Spare::default();
        let rows = Rows::new(x, weights, spare)?.magnified();
        rows.in_pool(|| self.draw_seeds(&rows, &mut random::stream(self.seed, &[0])))
    }

    fn check_drawn(&self, purpose: &str) -> Result<()> {
        match self.init {
            Init::Centers(_) => {
                Err(Error::parameter("init", format!("must be k-means++ or random {purpose}")))
            }
            _ => Ok(()),
        }
    }

    fn check_alone(&self) -> Result<()> {
        let (k, trials) = (self.n_clusters, self.n_local_trials.unwrap_or(1));
        check::at_least("n_clusters", k, 1)?;
        check::at_least("n_init", self.n_init, 1)?;
        check::require("n_local_trials", trials, (1..=1000).contains(&trials), "from 1 to 1000")?;
        check::at_least("max_iter", self.max_iter.unwrap_or(1), 1)?;
        check::non_negative("tol", self.tol.unwrap_or(0.0))
    }

    fn check(&self, width: usize, n_rows: usize) -> Result<()> {
        self.check_alone()?;
        let k = self.n_clusters;
        if k > n_rows {
            let problem = format!(
                "is {k}, but x has only {n_rows} rows of positive weight (n_samples={n_rows}); \
                 ask for fewer clusters"
            );
            return Err(Error::parameter("n_clusters", problem));
        }
        let Init::Centers(centres) = &self.init else { return Ok(()) };
        let shape = format!("{} × {}", centres.nrows(), centres.ncols());
        let rule = format!("{k} × {width}, with a row for each cluster");
        check::require("init", shape, centres.shape() == (k, width), &rule)?;
        let unusable = centres.iter().find(|value| !value.is_finite());
        unusable.map_or(Ok(()), |value| check::require("init", value, false, "finite"))
    }

    fn draw_seeds(&self, rows: &Rows, rng: &mut Generator) -> Result<Vec<usize>> {
        let k = self.n_clusters;
        if self.init == Init::Random {
            return Ok(seeding::at_random(rows, k, rng));
        }
        let trials = self.n_local_trials.unwrap_or(2 + (k as f64).ln() as usize);
        seeding::plus_plus(rows, k, trials, rng, &self.monitor)
    }

    /// The given centres, one after another, in `units`.
    fn given_centres(&self, units: Units) -> Option<Vec<f64>> {
        let Init::Centers(centres) = &self.init else { return None };
        Some((centres.transpose() * units.scale).as_slice().to_vec())
    }

    /// `all` gives the sums of all rows as one cluster, about their mean.
    fn stop(&self, all: impl FnOnce() -> Result<Sums>) -> Result<Stop> {
        Ok(Stop {
            max_iter: self.max_iter.unwrap_or(usize::MAX),
            shift: shift_for(self.tol.unwrap_or(0.0), all)?,
            gain: if self.tol.is_some() { 0.0 } else { 1e-8 },
        })
    }

    fn solve<'a>(&'a self, rows: &'a Rows<'a>) -> Result<Lloyd<'a>> {
        let stop = self.stop(|| Sums::of_all(rows, &self.monitor))?;
        match self.given_centres(rows.units) {
            Some(centres) => Lloyd::new(rows, centres, &self.monitor)?.run(stop),
            None => self.best_of_starts(|start| self.solve_once(rows, stop, start)),
        }
    }

    /// The best of the fits from each seeding.
    fn best_of_starts<'a, M>(
        &self,
        fit: impl Fn(u64) -> Result<Lloyd<'a, M>>,
    ) -> Result<Lloyd<'a, M>> {
        let mut best = fit(0)?;
        for start in 1..self.n_init {
            let other = fit(start as u64)?;
            if other.sums.inertia()? < best.sums.inertia()? * (1.0 - 1e-9) {
                best = other;
            }
        }
        Ok(best)
    }

    fn solve_once<'a>(&'a self, rows: &'a Rows<'a>, stop: Stop, start: u64) -> Result<Lloyd<'a>> {
        let rng = &mut random::stream(self.seed, &[start]);
        let seeds = rows.gather(&self.draw_seeds(rows, rng)?);
        if !self.search || self.n_clusters == 1 {
            return Lloyd::new(rows, seeds, &self.monitor)?.run(stop);
        }
        let (silent, size) = (self.monitor.silent(), coreset::size_for(self.n_clusters));
        let rough = Lloyd::new(rows, seeds, &silent)?;
        if rows.weighty().count() <= size {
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
        let spare = &mut Spare::default();
        let rows = Rows::new(x, weights, spare)?.magnified();
        Fitted::new(x.schema()?, rows.in_pool(|| self.solve(&rows))?)?.into_model()
    }
}

/// What scikit-learn's `tol` allows for Σ‖step‖²: `tol` times the mean variance of the features.
fn shift_for(tol: f64, all: impl FnOnce() -> Result<Sums>) -> Result<f64> {
    if tol == 0.0 {
        return Ok(0.0);
    }
    let all = all()?;
    Ok(tol * all.inertia()? / all.clusters[0].weight / all.width as f64)
}
