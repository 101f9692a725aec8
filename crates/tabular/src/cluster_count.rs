//! Choosing k for K-Means, by the elbow method and by silhouettes.
//!
//! Every k up to 20 is fitted first. Unless that shows a clear best, a geometric series of larger k
//! is searched for a bend, which is then narrowed down to one k. Silhouettes decide between the two
//! candidates. With neither, k is the least whose silhouette is about the best.

use std::collections::{BTreeMap, BTreeSet};

use tuidao_clustering::{KMeans, silhouette};
use tuidao_core::Result;
use tuidao_core::prelude::*;

use crate::duplicates::row_hashes;

/// Every k up to this is on the elbow curve.
const DENSE_RANGE: usize = 20;
/// The geometric series starts low enough to show a bend that the end of that curve hides.
const SERIES_START: usize = 5;
const SERIES_RATIO: f64 = 1.4;
/// At a bend, the inertia falls this many times as steeply before as after, on logarithmic axes.
/// Without clusters it falls ever more steeply, as k nears the number of rows.
const MIN_BEND: f64 = 2.0;
/// Each pass that narrows a bend down divides its range into this many parts.
const NARROWING_PARTS: usize = 8;
/// Silhouettes are compared up to this k, and further while the last one is the best.
const MIN_SILHOUETTE_RANGE: usize = 10;
/// On one cloud of points, silhouettes differ by about this share from one k to another.
const SILHOUETTE_TOLERANCE: f64 = 0.15;

/// A chosen k.
pub(crate) struct ClusterCount {
    pub k: usize,
    /// As a phrase, such as "the knee of the elbow curve".
    pub reason: &'static str,
    /// The inertia on all rows, by k.
    pub inertias: BTreeMap<usize, f64>,
}

/// The silhouette of `labels`; `None` for one cluster, or one for each row.
pub(crate) fn mean_silhouette(
    x: &Matrix,
    labels: &[i32],
    monitor: &Monitor,
) -> Result<Option<f64>> {
    let n_clusters = labels.iter().collect::<BTreeSet<_>>().len();
    let is_defined = (2..labels.len()).contains(&n_clusters);
    is_defined.then(|| silhouette(x, labels, &monitor.silent())).transpose()
}

/// Chooses k for the rows of `x`. Silhouettes and large k are tried on `sample`, some of those rows.
pub(crate) fn choose(
    kmeans: &KMeans,
    x: &Matrix,
    sample: &Matrix,
    monitor: &Monitor,
) -> Result<ClusterCount> {
    let dense_end = DENSE_RANGE.min(x.nrows() / 2).max(2);
    let elbow = kmeans.elbow(x, 1..=dense_end, None)?;
    let mut inertias: BTreeMap<_, _> = elbow.n_clusters.into_iter().zip(elbow.inertias).collect();
    let search = Search { kmeans: kmeans.clone().monitor(monitor.silent()), sample, monitor };

    let knee_score = elbow.knee.map_or(Ok(None), |k| search.silhouette(k))?;
    let is_settled = elbow.knee.is_some() && knee_score >= search.silhouette(dense_end)?;
    let (k, reason) = match (if is_settled { None } else { search.bend()? }, elbow.knee) {
        (Some(k), _) if search.silhouette(k)? > knee_score => {
            let around = [k * 3 / 4, k - 1, k, k + 1, k * 5 / 4, k * 3 / 2];
            let further = kmeans.elbow(x, around, None)?;
            inertias.extend(further.n_clusters.into_iter().zip(further.inertias));
            (k, "the knee of the elbow curve")
        }
        (_, Some(k)) => (k, "the knee of the elbow curve"),
        _ => (search.best_silhouette()?, "the best silhouette, as the elbow curve has no knee"),
    };
    Ok(ClusterCount { k, reason, inertias })
}

struct Search<'a> {
    kmeans: KMeans,
    sample: &'a Matrix<'a>,
    monitor: &'a Monitor,
}

impl Search<'_> {
    fn silhouette(&self, k: usize) -> Result<Option<f64>> {
        let model = self.kmeans.clone().n_clusters(k).fit(self.sample)?;
        mean_silhouette(self.sample, model.labels(), self.monitor)
    }

    /// The least k whose silhouette is about the best.
    fn best_silhouette(&self) -> Result<usize> {
        let (mut scores, mut best) = (Vec::new(), 0.0);
        for k in 2..=self.max_k()? {
            let score = self.silhouette(k)?.unwrap_or_default();
            scores.push(score);
            if k >= MIN_SILHOUETTE_RANGE && score <= best {
                break;
            }
            best = score.max(best);
        }
        let best = scores.iter().copied().fold(0.0, f64::max);
        let is_about_best = |&score: &f64| score >= (1.0 - SILHOUETTE_TOLERANCE) * best;
        Ok(2 + scores.iter().position(is_about_best).unwrap_or_default())
    }

    /// Half the distinct rows: beyond that, a cluster is a row and its repeats.
    fn max_k(&self) -> Result<usize> {
        Ok(BTreeSet::from_iter(row_hashes(self.sample, self.monitor)?).len() / 2)
    }

    fn log_inertias(&self, kmeans: &KMeans, ks: &[usize]) -> Result<Vec<f64>> {
        let curve = kmeans.elbow(self.sample, ks.iter().copied(), None)?;
        Ok(curve.inertias.into_iter().map(f64::ln).collect())
    }

    /// The k at the sharpest bend of the inertia along the geometric series, if there is a bend.
    fn bend(&self) -> Result<Option<usize>> {
        let max_k = self.max_k()?;
        let next = |&k: &usize| (k < max_k).then(|| max_k.min((k as f64 * SERIES_RATIO) as usize));
        let ks: Vec<usize> = std::iter::successors(Some(SERIES_START), next).collect();
        if ks.len() < 4 {
            return Ok(None);
        }
        // Plain k-means++ is precise enough to show a bend, and much faster at large k.
        let inertias = self.log_inertias(&self.kmeans.clone().search(false), &ks)?;
        let slope = |from: usize, to: usize| {
            (inertias[from] - inertias[to]) / (ks[to] as f64 / ks[from] as f64).ln()
        };
        let (mut sharpest, mut range) = (MIN_BEND, None);
        for at in 2..ks.len() - 1 {
            let bend = slope(at - 2, at) / slope(at, (at + 2).min(ks.len() - 1));
            if bend > sharpest {
                (sharpest, range) = (bend, Some((ks[at - 2], ks[at + 1])));
            }
        }
        range.map(|(low, high)| self.narrow(low, high)).transpose()
    }

    /// The k between `low` and `high` whose log inertia lies farthest below the chord (Kneedle).
    fn narrow(&self, mut low: usize, mut high: usize) -> Result<usize> {
        loop {
            let step = (high - low).div_ceil(NARROWING_PARTS);
            let ks: Vec<usize> = (low..high).step_by(step).chain([high]).collect();
            let inertias = self.log_inertias(&self.kmeans, &ks)?;
            let chord_slope = (inertias[ks.len() - 1] - inertias[0]) / (high - low) as f64;
            let height = |at: usize| inertias[at] - chord_slope * (ks[at] - low) as f64;
            let inner = 1..ks.len() - 1;
            let at = inner.min_by(|&a, &b| height(a).total_cmp(&height(b))).unwrap_or(0);
            if step == 1 {
                return Ok(ks[at]);
            }
            // One more on each side keeps the corner inside, should it lie at a neighbour.
            (low, high) = (ks[at - 1] - 1, ks[at + 1] + 1);
        }
    }
}
