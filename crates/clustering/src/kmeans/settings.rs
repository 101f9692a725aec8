//! The settings of K-Means, and their checks.

use serde::{Deserialize, Serialize};
use tuidao_core::prelude::*;
use tuidao_core::random::DEFAULT_SEED;
use tuidao_core::settings::Settings;
use tuidao_core::{check, setters};

use super::init::{Init, NInit};
use crate::points::Scaling;
use crate::{Error, Result};

/// What `n_init = "auto"` means for random rows, as in scikit-learn.
const AUTO_RANDOM_STARTS: usize = 10;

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
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KMeans {
    pub(super) n_clusters: usize,
    pub(super) init: Init,
    pub(super) n_init: NInit,
    pub(super) n_local_trials: Option<usize>,
    pub(super) search: bool,
    pub(super) max_iter: Option<usize>,
    pub(super) tol: Option<f64>,
    #[serde(rename = "random_state", alias = "seed")]
    pub(super) seed: u64,
    #[serde(skip)]
    pub(super) monitor: Monitor,
}

impl Default for KMeans {
    fn default() -> Self {
        Self {
            n_clusters: 8,
            init: Init::default(),
            n_init: NInit::Count(1),
            n_local_trials: None,
            search: true,
            max_iter: None,
            tol: None,
            seed: DEFAULT_SEED,
            monitor: Monitor::default(),
        }
    }
}

impl Settings for KMeans {
    const ESTIMATOR: &str = "KMeans";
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
        /// A budget for the iterations on all rows. If it is below 25 and plain Lloyd spends it, no
        /// search follows. Default: none.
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

    pub(super) fn n_starts(&self) -> usize {
        self.n_init.count(&self.init, AUTO_RANDOM_STARTS)
    }

    pub(super) fn require_random_init(&self, purpose: &str) -> Result<()> {
        match self.init {
            Init::Centers(_) => {
                Err(Error::parameter("init", format!("must be k-means++ or random {purpose}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_without_data(&self) -> Result<()> {
        let (k, trials) = (self.n_clusters, self.n_local_trials.unwrap_or(1));
        check::at_least("n_clusters", k, 1)?;
        check::at_least("n_init", self.n_starts(), 1)?;
        check::require("n_local_trials", trials, (1..=1000).contains(&trials), "from 1 to 1000")?;
        check::at_least("max_iter", self.max_iter.unwrap_or(1), 1)?;
        check::non_negative("tol", self.tol.unwrap_or(0.0))
    }

    pub(super) fn check(&self, width: usize, n_rows: usize) -> Result<()> {
        self.check_without_data()?;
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

    /// The given centres, one after another, in `scaling`.
    pub(super) fn given_centres(&self, scaling: Scaling) -> Option<Vec<f64>> {
        let Init::Centers(centres) = &self.init else { return None };
        Some((centres.transpose() * scaling.scale).as_slice().to_vec())
    }
}
