//! The settings of DBSCAN, and the fit that runs its stages.

use serde::{Deserialize, Serialize};
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::{Weights, check, memory, setters};

use super::border::{CoreLabels, NOISE};
use super::index::build_index;
use super::metric::Metric;
use super::model::{DbscanModel, DbscanRecord};
use super::neighbours::Neighbours;
use super::{density, link};
use crate::Result;
use crate::lanes::{LANES, set_lanes};
use crate::points::{Points, RowMajorCopy};

/// What the stages hold for each point, at most: a weight, a set, three labels and a core row.
const STAGE_BYTES_PER_POINT: usize = 32;

/// DBSCAN, with scikit-learn's labels, in memory linear in the rows.
///
/// ```
/// use tuidao_clustering::{Dbscan, Metric, prelude::*};
///
/// let places = [[48.85, 2.35], [48.80, 2.13], [51.51, -0.13]].map(|p| p.map(f64::to_radians));
/// let within_50_km = Dbscan::new().metric(Metric::Haversine).eps(50.0 / 6371.0);
/// assert_eq!(within_50_km.min_samples(2).fit(&places)?.labels(), [0, 0, -1]);
/// # Ok::<(), tuidao_clustering::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dbscan {
    eps: f64,
    pub(super) min_samples: usize,
    pub(super) metric: Metric,
    core_needs_weight: bool,
    #[serde(skip)]
    pub(super) monitor: Monitor,
}

impl Default for Dbscan {
    fn default() -> Self {
        Self {
            eps: 0.5,
            min_samples: 5,
            metric: Metric::default(),
            core_needs_weight: true,
            monitor: Monitor::default(),
        }
    }
}

impl Settings for Dbscan {
    const ESTIMATOR: &str = "DBSCAN";
}

impl Dbscan {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// ε, the greatest distance between neighbours. [`k_distances`](Self::k_distances) suggests
        /// one. Default: 0.5.
        eps: f64,
        /// The weight of neighbours, the point's own included, that makes a point core. Default: 5.
        min_samples: usize,
        /// The distance. Default: Euclidean.
        metric: Metric,
        /// Whether only rows of positive weight can be core, so that a weight of 0 leaves a row out.
        /// In scikit-learn any row can, and then joins the clusters around it. Default: true.
        core_needs_weight: bool,
        /// A callback that hears of progress and can cancel the fit.
        monitor: Monitor,
    }

    fn solve(&self, x: &Matrix, rows: &Points) -> Result<DbscanModel> {
        let (monitor, reduced) = (&self.monitor, self.metric.reduced(self.eps));
        let finished = |stage| monitor.report("stages", stage, Some(4));
        let tree = build_index(rows, self.metric, self.eps, monitor)
            .map_err(|error| error.with_column_names(x.names()))?;
        let neighbours = Neighbours::new(&tree, reduced, self.metric.radius(reduced, self.eps));
        memory::ensure(rows.len * STAGE_BYTES_PER_POINT)?;
        finished(1)?;
        let types = density::classify(
            &neighbours,
            rows,
            self.min_samples,
            self.core_needs_weight,
            monitor,
        )?;
        finished(2)?;
        let sets = link::link(&neighbours, &types, monitor)?;
        finished(3)?;

        // Clusters are numbered in the order of their first core rows.
        let mut labels = vec![NOISE; rows.len];
        for (leaf, types) in types.iter().enumerate() {
            for position in set_lanes(types.core).map(|lane| leaf * LANES + lane) {
                labels[tree.rows[position] as usize] = sets.find(position as u32);
            }
        }
        drop(sets);
        let core_rows: Vec<usize> = (0..rows.len).filter(|&row| labels[row] != NOISE).collect();
        let (mut label_of_root, mut n_clusters) = (vec![NOISE; rows.len], 0);
        for &row in &core_rows {
            let label = &mut label_of_root[labels[row] as usize];
            if *label == NOISE {
                (*label, n_clusters) = (n_clusters, n_clusters + 1);
            }
            labels[row] = *label;
        }
        drop(label_of_root);

        let core_labels = CoreLabels::new(&tree, |row| labels[row]);
        core_labels.label_border_points(&neighbours, &types, &mut labels, monitor)?;
        drop(neighbours);
        finished(4)?;
        let record = DbscanRecord {
            settings: SavedSettings::of(self),
            schema: x.schema()?,
            eps: self.eps,
            metric: self.metric,
            labels: labels.into_iter().map(|label| label as i32).collect(),
            components: rows.gather(&core_rows)?,
            core_rows,
        };
        DbscanModel::new(record, tree, core_labels)
    }
}

impl FitUnsupervised for Dbscan {
    type Model = DbscanModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<DbscanModel> {
        check::positive("eps", self.eps)?;
        check::at_least("min_samples", self.min_samples, 1)?;
        let copy = &mut RowMajorCopy::default();
        x.check_dense("DBSCAN")?;
        let rows = Points::new(x, weights, copy)?;
        rows.in_pool(|| self.solve(x, &rows))
    }
}
