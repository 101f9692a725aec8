//! The elbow method: choosing k from the curve of inertia against k.
//!
//! On data with no clusters the inertia falls as a power of k, a straight line on logarithmic axes.
//! While true clusters are still being parted it falls faster. So the knee is the k whose slope on
//! those axes is the largest multiple of the steepest slope after it. Unlike a distance from the
//! chord, that does not depend on how unevenly the clusters are spaced. A few later slopes can all
//! be gentle by chance, so with m of them the multiple is discounted to its power m/(m + 2).

use tuidao_core::fit::checked_shapes;
use tuidao_core::prelude::*;
use tuidao_core::{Weights, check};

use super::settings::KMeans;
use crate::Result;
use crate::points::{Points, RowMajorCopy, Scaling};

/// The least discounted multiple that makes a knee.
const MIN_BEND: f64 = 1.25;

/// The same for a k above half of the largest that was tried. Before the true k, the slopes are
/// uneven, and a few gentle ones at the end of the range are common.
const MIN_BEND_NEAR_EDGE: f64 = 2.0;

/// The inertia for each of several k.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Elbow {
    /// Each k, in rising order.
    pub n_clusters: Vec<usize>,
    /// The inertia of its fit.
    pub inertias: Vec<f64>,
    /// The k after which more clusters gain much less. If it is `None`, the data has no clusters,
    /// or more than the range can show.
    pub knee: Option<usize>,
}

impl KMeans {
    /// Fits each of `n_clusters` with these settings, and finds the knee.
    ///
    /// A bend needs a point on each side, so try from 1 to twice the k that you expect.
    /// Fails if `n_clusters` is empty, or as any of the fits does.
    ///
    /// ```
    /// use tuidao_clustering::KMeans;
    ///
    /// let blobs = tuidao_datasets::Blobs::new(400, 5, 4).generate()?;
    /// assert_eq!(KMeans::new().elbow(&blobs.x, 1..=10, None)?.knee, Some(4));
    /// # Ok::<(), tuidao_clustering::Error>(())
    /// ```
    pub fn elbow(
        &self,
        x: impl AsMatrix,
        n_clusters: impl IntoIterator<Item = usize>,
        weights: Option<&[f64]>,
    ) -> Result<Elbow> {
        let (x, weights) = checked_shapes(&x, weights)?;
        self.elbow_checked(&x, &mut n_clusters.into_iter(), &weights)
    }

    fn elbow_checked(
        &self,
        x: &Matrix,
        wanted: &mut dyn Iterator<Item = usize>,
        weights: &Weights,
    ) -> Result<Elbow> {
        self.require_random_init("for an elbow curve")?;
        let with = |k| self.clone().n_clusters(k).monitor(self.monitor.silent());
        let checked = wanted.map(|k| with(k).check(x.ncols(), weights.n_positive()).map(|()| k));
        let mut n_clusters = checked.collect::<Result<Vec<_>>>()?;
        check::require("n_clusters", "empty", !n_clusters.is_empty(), "one or more values")?;
        n_clusters.sort_unstable();
        n_clusters.dedup();

        let (copy, mut inertias) = (&mut RowMajorCopy::default(), Vec::new());
        let rows = Points::new(x, weights, copy)?.rescaled_if_tiny()?;
        let mut n_distinct = None;
        for &k in &n_clusters {
            let sums = rows.in_pool(|| with(k).solve(&rows).map(|fit| fit.sums))?;
            inertias.push(sums.inertia()?);
            if inertias.last() == Some(&0.0) {
                n_distinct = Some(sums.clusters.iter().filter(|c| c.count > 0).count());
            }
            self.monitor.report("fits", inertias.len(), Some(n_clusters.len()))?;
        }
        let Scaling { scale, weight_scale } = rows.scaling;
        // An inertia of 0 marks clusters only if rows repeat: any table has it at k = n.
        let n_inexact = inertias.iter().take_while(|&&inertia| inertia > 0.0).count();
        let knee = n_distinct
            .filter(|k| 2 * k <= weights.n_positive() && n_clusters.contains(k))
            .or_else(|| knee(&n_clusters[..n_inexact], &inertias));
        inertias.iter_mut().for_each(|sum| *sum = *sum / scale / scale / weight_scale);
        Ok(Elbow { n_clusters, inertias, knee })
    }
}

/// The k of the sharpest bend, given positive inertias.
fn knee(ks: &[usize], inertias: &[f64]) -> Option<usize> {
    let largest = *ks.last()?;
    let slope_into = |at: usize| {
        (inertias[at - 1] / inertias[at]).ln() / (ks[at] as f64 / ks[at - 1] as f64).ln()
    };
    let (mut knee, mut sharpest, mut steepest_after) = (None, MIN_BEND, 0.0);
    for at in (1..ks.len() - 1).rev() {
        steepest_after = slope_into(at + 1).max(steepest_after);
        let later = (ks.len() - 1 - at) as f64;
        let bend = (slope_into(at) / steepest_after).powf(later / (later + 2.0));
        let is_confirmed = 2 * ks[at] <= largest || bend >= MIN_BEND_NEAR_EDGE;
        if steepest_after > 0.0 && bend >= sharpest && is_confirmed {
            (knee, sharpest) = (Some(ks[at]), bend);
        }
    }
    knee
}
