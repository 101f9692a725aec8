//! DBSCAN: clusters are the connected regions of high density.
//!
//! Two points are *neighbours* if they are at most ε apart, and each is its own. A point is *core*
//! if its neighbours weigh at least `min_samples`. Core points that are neighbours share a cluster.
//! Any other point is a *border* point of a core neighbour's cluster, or else *noise*.
//!
//! Lists of neighbours can take memory quadratic in the points, so none is made. Instead `density`,
//! `link` and `border` each walk one `tree`, and skip what cannot change their own answer.

mod border;
mod density;
mod k_distances;
mod link;
mod metric;
mod model;
mod neighbours;
mod sets;
mod tree;

use border::{CoreLabels, NOISE};
pub use k_distances::KDistances;
pub use metric::Metric;
pub(crate) use metric::Norm;
pub use model::DbscanModel;
use model::Fitted;
use neighbours::Neighbours;
use tree::Tree;
use tuidao_core::prelude::*;
use tuidao_core::{Weights, blocks, check, setters};

use crate::Result;
use crate::lanes::{LANES, members};
use crate::rows::{Rows, Spare, Values};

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
#[derive(Clone, Debug)]
pub struct Dbscan {
    eps: f64,
    min_samples: usize,
    metric: Metric,
    monitor: Monitor,
}

impl Default for Dbscan {
    fn default() -> Self {
        Self { eps: 0.5, min_samples: 5, metric: Metric::default(), monitor: Monitor::default() }
    }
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
        /// A callback that hears of progress and can cancel the fit.
        monitor: Monitor,
    }

    fn solve(&self, x: &Matrix, rows: &Rows) -> Result<DbscanModel> {
        let (monitor, norm) = (&self.monitor, self.metric.norm(self.eps));
        let finished = |stage| monitor.report("stages", stage, Some(4));
        let tree = plant(rows, self.metric, self.eps, monitor)?;
        let neighbours = Neighbours::new(&tree, norm, self.metric.limit(norm, self.eps));
        finished(1)?;
        let kinds = density::classify(&neighbours, rows, self.min_samples, monitor)?;
        finished(2)?;
        let sets = link::link(&neighbours, &kinds, monitor)?;
        finished(3)?;

        // Clusters are numbered in the order of their first core rows.
        let mut labels = vec![NOISE; rows.len];
        for (leaf, kinds) in kinds.iter().enumerate() {
            for position in members(kinds.core).map(|lane| leaf * LANES + lane) {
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
        core_labels.label_fringe(&neighbours, &kinds, &mut labels, monitor)?;
        drop(neighbours);
        finished(4)?;
        let fitted = Fitted {
            schema: x.schema()?,
            eps: self.eps,
            metric: self.metric,
            labels: labels.into_iter().map(|label| label as i32).collect(),
            components: rows.gather(&core_rows),
            core_rows,
        };
        DbscanModel::new(fitted, tree, core_labels)
    }
}

impl FitUnsupervised for Dbscan {
    type Model = DbscanModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<DbscanModel> {
        check::positive("eps", self.eps)?;
        check::at_least("min_samples", self.min_samples, 1)?;
        let spare = &mut Spare::default();
        let rows = Rows::new(x, weights, spare)?;
        rows.in_pool(|| self.solve(x, &rows))
    }
}

/// Under the cosine distance, the rows of zeros lie this far apart, beside the unit sphere. With
/// ε < 1 each then has no neighbour. From 1 on they lie at the origin, and neighbour every row.
fn spacing_of_zeros(eps: f64) -> f64 {
    if eps < 1.0 { 4.0 } else { 0.0 }
}

/// The tree of the points that stand for `rows`.
fn plant(rows: &Rows, metric: Metric, eps: f64, monitor: &Monitor) -> Result<Tree> {
    if !metric.is_angular() {
        return Tree::new(rows, monitor);
    }
    let width = metric.dimensions(rows.width);
    let mut points = vec![0.0; rows.len * width];
    blocks::fill(&mut points, width, blocks::rows_for(1 << 14, width), |block, points| {
        let buffer = &mut Vec::new();
        for (i, point) in block.zip(points.chunks_exact_mut(width)) {
            let row = rows.get(i, buffer);
            metric.check(row, i)?;
            metric.place(row, spacing_of_zeros(eps) * (i + 1) as f64, point);
        }
        monitor.poll()
    })?;
    Tree::new(&Rows::of(Values::F64(points.into()), width, None), monitor)
}
