//! The silhouette, Calinski–Harabasz and Davies–Bouldin scores, which need no true labels.
//!
//! Distances are Euclidean. Every distinct label is a cluster, so leave DBSCAN's noise out first.

use tuidao_core::fit::checked_shapes;
use tuidao_core::matrix::{Compressed, Order};
use tuidao_core::prelude::*;
use tuidao_core::simd::vectorized;
use tuidao_core::{Weights, blocks, check, memory};

use crate::distance::{distance, squared};
use crate::kmeans::ClusterSums;
use crate::lanes::{LANES, Lanes};
use crate::points::{Points, RowMajorCopy};
use crate::sparse_distance::{CANCELLED, CentreIndex, norm, squared_between};
use crate::{Error, Result};

/// The mean of [`silhouette_samples`]: near 1 for tight clusters that are far apart. It fails
/// as they do.
///
/// ```
/// let x = [[0.0], [1.0], [10.0], [11.0]];
/// let score = tuidao_clustering::silhouette(&x, &[0, 0, 1, 1], &Default::default())?;
/// assert!((score - (9.5 / 10.5 + 8.5 / 9.5) / 2.0).abs() < 1e-15);
/// # Ok::<(), tuidao_clustering::Error>(())
/// ```
pub fn silhouette(x: impl AsMatrix, labels: &[i32], monitor: &Monitor) -> Result<f64> {
    Ok(silhouette_samples(x, labels, monitor)?.iter().sum::<f64>() / labels.len() as f64)
}

/// The [`silhouette`] of `sample_size` rows that `seed` draws without replacement, or of all if there
/// are no more. Its time is quadratic in `sample_size`. It fails as `silhouette` does on those rows.
pub fn sampled_silhouette(
    x: impl AsMatrix,
    labels: &[i32],
    sample_size: usize,
    seed: u64,
    monitor: &Monitor,
) -> Result<f64> {
    let x = x.as_matrix()?;
    check::at_least("sample_size", sample_size, 3)?;
    check::one_per_row("labels", labels.len(), x.nrows())?;
    let (n, generator) = (labels.len(), &mut tuidao_core::random::stream(seed, &[]));
    let mut rows = rand::seq::index::sample(generator, n, sample_size.min(n)).into_vec();
    rows.sort_unstable();
    silhouette(x.select_rows(&rows)?, &tuidao_core::split::select(labels, &rows), monitor)
        .map_err(|error| error.map_row(|at| rows[at]))
}

/// For each row, (b − a)/max(a, b): a is its mean distance to the rest of its cluster, and b the
/// least of its mean distances to another cluster. It is 0 for a row that is alone in its cluster.
///
/// The memory is linear in the rows. The time is quadratic, so `monitor` can cancel it.
///
/// Fails unless `x` is finite and has a label for each row, with two clusters or more and
/// more rows than clusters.
pub fn silhouette_samples(x: impl AsMatrix, labels: &[i32], monitor: &Monitor) -> Result<Vec<f64>> {
    with_clustering(&x, labels, |clustering| clustering.silhouettes(monitor))
}

/// The scatter between clusters over that within, each per degree of freedom. Higher is better.
///
/// It is infinite if every row lies on its cluster's mean, unless the means coincide too.
///
/// Fails as [`silhouette_samples`] does.
pub fn calinski_harabasz(x: impl AsMatrix, labels: &[i32]) -> Result<f64> {
    with_clustering(&x, labels, |clustering| clustering.calinski_harabasz(ZeroDivision::Infinite))
}

/// [`calinski_harabasz`] as scikit-learn has it: 1 if every row lies on its cluster's mean.
pub fn calinski_harabasz_finite(x: impl AsMatrix, labels: &[i32]) -> Result<f64> {
    with_clustering(&x, labels, |clustering| clustering.calinski_harabasz(ZeroDivision::Finite))
}

/// The mean over clusters of the greatest (sᵢ + sⱼ)/‖cᵢ − cⱼ‖, where s is the mean distance of a
/// cluster's rows to its mean c. Lower is better; it is infinite if two clusters overlap so fully
/// that their means coincide.
///
/// Fails as [`silhouette_samples`] does.
pub fn davies_bouldin(x: impl AsMatrix, labels: &[i32]) -> Result<f64> {
    with_clustering(&x, labels, |clustering| clustering.davies_bouldin(ZeroDivision::Infinite))
}

/// [`davies_bouldin`] as scikit-learn has it: two clusters whose means coincide are not compared.
pub fn davies_bouldin_finite(x: impl AsMatrix, labels: &[i32]) -> Result<f64> {
    with_clustering(&x, labels, |clustering| clustering.davies_bouldin(ZeroDivision::Finite))
}

/// What a score gives where its formula divides by zero.
#[derive(Clone, Copy, PartialEq)]
enum ZeroDivision {
    /// The limit of the formula.
    Infinite,
    /// scikit-learn's value.
    Finite,
}

/// Rows, with their clusters numbered from 0.
struct Clustering<'a> {
    rows: Points<'a>,
    labels: Vec<u32>,
    members: Vec<Vec<usize>>,
}

fn with_clustering<R>(
    x: &impl AsMatrix,
    labels: &[i32],
    score: impl FnOnce(&Clustering) -> Result<R>,
) -> Result<R> {
    let (x, weights) = checked_shapes(x, None)?;
    score(&Clustering::new(&x, &weights, labels, &mut RowMajorCopy::default())?)
}

impl<'a> Clustering<'a> {
    fn new(
        x: &'a Matrix,
        weights: &'a Weights,
        labels: &[i32],
        copy: &'a mut RowMajorCopy,
    ) -> Result<Self> {
        check::one_per_row("labels", labels.len(), x.nrows())?;
        // The order, the members of each cluster and a copy of them, and two arrays of labels.
        memory::ensure(labels.len() * 4 * size_of::<usize>())?;
        let mut order: Vec<usize> = (0..labels.len()).collect();
        order.sort_by_key(|&i| labels[i]);
        let members: Vec<_> =
            order.chunk_by(|&a, &b| labels[a] == labels[b]).map(Vec::from).collect();
        let (k, n) = (members.len(), labels.len());
        if k < 2 || k == n {
            return Err(Error::input(format!("labels has {k} distinct values for {n} rows"))
                .with_remedy("a score needs at least two clusters, and more rows than clusters"));
        }
        let mut labels = vec![0; n];
        for (cluster, members) in (0..).zip(&members) {
            members.iter().for_each(|&i| labels[i] = cluster);
        }
        Ok(Self { rows: Points::new(x, weights, copy)?.rescaled_if_tiny()?, labels, members })
    }

    fn silhouettes(&self, monitor: &Monitor) -> Result<Vec<f64>> {
        let rows = &self.rows;
        if let Some(stored) = rows.sparse() {
            return self.sparse_silhouettes(stored, monitor);
        }
        // A copy in cluster order is read straight through by every tile.
        let sorted = rows.gather(&self.members.concat())?;
        let mut scores = memory::zeros(rows.len)?;
        blocks::fill(&mut scores, 1, LANES, |block, scores| {
            let row = |lane: usize| (block.start + lane).min(block.end - 1);
            let column = |j| Lanes(std::array::from_fn(|lane| rows.value(row(lane), j)));
            let tile: Vec<_> = (0..rows.width).map(column).collect();
            let (mut intra, mut inter, mut rest) =
                ([0.0; LANES], [f64::INFINITY; LANES], &sorted[..]);
            for (cluster, members) in (0..).zip(&self.members) {
                let points;
                (points, rest) = rest.split_at(members.len() * rows.width);
                let (sums, size) = (sum_distances(&tile, points), members.len() as f64);
                if sums.iter().any(|sum| sum.is_infinite()) {
                    return Err(Error::overflow());
                }
                for lane in 0..block.len() {
                    if self.labels[row(lane)] == cluster {
                        intra[lane] = sums[lane] / (size - 1.0);
                    } else {
                        inter[lane] = inter[lane].min(sums[lane] / size);
                    }
                }
            }
            for ((score, a), b) in scores.iter_mut().zip(intra).zip(inter) {
                *score = silhouette_of(a, b);
            }
            monitor.poll()
        })?;
        Ok(scores)
    }

    /// A row's products with all others come from its columns, so rows that share none cost little.
    fn sparse_silhouettes(&self, rows: &Compressed, monitor: &Monitor) -> Result<Vec<f64>> {
        let x = Matrix::of_compressed(rows.slice(0..self.rows.len), Order::RowMajor);
        let columns = x.sparse().expect("it was made so").columns()?;
        let norms: Vec<f64> = (0..x.nrows()).map(|i| norm(rows.lane(i))).collect();
        if !norms.iter().sum::<f64>().is_finite() {
            return Err(Error::overflow());
        }
        let mut scores = memory::zeros(x.nrows())?;
        blocks::fill(&mut scores, 1, LANES, |block, scores| {
            let mut products = vec![0.0; norms.len()];
            for (i, score) in block.zip(scores) {
                rows.lane(i)
                    .for_each(|j, value| columns.lane(j).add_outer(|x| x, &[value], &mut products));
                let mut sums = vec![0.0; self.members.len()];
                for (other, product) in products.iter_mut().enumerate() {
                    let terms = norms[i] + norms[other];
                    let mut square = terms - 2.0 * std::mem::take(product);
                    if square < CANCELLED * terms {
                        square = squared_between(rows.lane(i), rows.lane(other));
                    }
                    sums[self.labels[other] as usize] += square.sqrt();
                }
                let (label, size) =
                    (self.labels[i] as usize, |k: usize| self.members[k].len() as f64);
                let others = (0..sums.len()).filter(|&k| k != label).map(|k| sums[k] / size(k));
                *score = silhouette_of(
                    sums[label] / (size(label) - 1.0),
                    others.fold(f64::INFINITY, f64::min),
                );
            }
            monitor.poll()
        })?;
        Ok(scores)
    }

    fn calinski_harabasz(&self, zero_division: ZeroDivision) -> Result<f64> {
        let (rows, k, monitor) = (&self.rows, self.members.len(), &Monitor::default());
        let (means, sums) = ClusterSums::about_means(rows, k, &self.labels, monitor)?;
        let (middle, all) = ClusterSums::about_means(rows, 1, &vec![0; rows.len], monitor)?;
        all.inertia()?;
        let clusters = means.chunks_exact(rows.width).zip(&sums.clusters);
        let between: f64 = clusters.map(|(mean, c)| c.weight * squared(mean, &middle)).sum();
        let within = sums.inertia()? / (rows.len - k) as f64;
        if within == 0.0 && zero_division == ZeroDivision::Finite {
            return Ok(1.0);
        }
        Ok(if between == 0.0 { 0.0 } else { between / (k - 1) as f64 / within })
    }

    fn davies_bouldin(&self, zero_division: ZeroDivision) -> Result<f64> {
        let (rows, k, buffer) = (&self.rows, self.members.len(), &mut Vec::new());
        let (means, sums) = ClusterSums::about_means(rows, k, &self.labels, &Monitor::default())?;
        sums.inertia()?;
        let (all, means): (&[f64], Vec<&[f64]>) =
            (&means, means.chunks_exact(rows.width).collect());
        let sparse = rows.sparse().map(|stored| (stored, CentreIndex::new(all, rows.width)));
        let mut spreads = vec![0.0; k];
        for (i, cluster) in self.labels.iter().map(|&label| label as usize).enumerate() {
            let size = self.members[cluster].len() as f64;
            let to_mean = match &sparse {
                Some((stored, index)) => index.squared(stored.lane(i), all, cluster).sqrt(),
                None => distance(rows.get(i, buffer), means[cluster]),
            };
            spreads[cluster] += to_mean / size;
        }
        let ratio = |i: usize, j: usize| match distance(means[i], means[j]) {
            0.0 if zero_division == ZeroDivision::Finite => 0.0,
            separation => (spreads[i] + spreads[j]) / separation,
        };
        let worst = |i| (0..k).filter(|&j| j != i).map(|j| ratio(i, j)).fold(0.0, f64::max);
        let total =
            (0..k).map(|i| Monitor::poll_thread().map(|()| worst(i))).sum::<Result<f64>>()?;
        Ok(total / k as f64)
    }
}

/// For each row of `tile`, the sum of its distances to `points`.
fn sum_distances(tile: &[Lanes<f64>], points: &[f64]) -> [f64; LANES] {
    vectorized(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            // A wide tile does not fit the first-level cache, so each pass over it serves two points.
            for pair in points.chunks(2 * tile.len()) {
                let (first, second) = (&pair[..tile.len()], &pair[pair.len() - tile.len()..]);
                let mut squares = [[0.0; LANES]; 2];
                for (column, (a, b)) in tile.iter().zip(first.iter().zip(second)) {
                    for lane in 0..LANES {
                        squares[0][lane] += (column[lane] - a) * (column[lane] - a);
                        squares[1][lane] += (column[lane] - b) * (column[lane] - b);
                    }
                }
                if pair.len() == tile.len() {
                    squares[1] = [0.0; LANES];
                }
                for lane in 0..LANES {
                    sums[lane] = sums[lane] + squares[0][lane].sqrt() + squares[1][lane].sqrt();
                }
            }
            sums
        },
    )
}

/// From a row's mean distance within its cluster, which is NaN if it is alone, and to the nearest other.
fn silhouette_of(a: f64, b: f64) -> f64 {
    if a.is_nan() || a == b { 0.0 } else { (b - a) / a.max(b) }
}
