//! Choosing ε from the distance of each point to its k-th neighbour, for k = `min_samples`.
//!
//! A point is core exactly when that distance is at most ε. In rising order, the distances stay low
//! through the clusters and shoot up in the noise. The knee, where the curve lies farthest below
//! its chord, parts the two.

use rayon::prelude::*;
use tuidao_core::fit::checked_shapes;
use tuidao_core::prelude::*;
use tuidao_core::simd::vectorized;
use tuidao_core::{Weights, check};

use super::tree::{Node, Tree};
use super::{Dbscan, Metric, Norm, plant};
use crate::lanes::{lanes_where, members};
use crate::rows::{Rows, Spare};
use crate::{Error, Result};

/// The k-distance curve.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KDistances {
    /// For each row, the least ε at which it is core; in rising order.
    pub distances: Vec<f64>,
    /// The ε at the knee, unless every distance is 0.
    pub suggested_eps: Option<f64>,
}

impl Dbscan {
    /// The k-distance curve under this metric and `min_samples`, which counts the point itself.
    ///
    /// Fails if `x` has fewer rows than `min_samples`.
    ///
    /// ```
    /// use tuidao_clustering::Dbscan;
    ///
    /// let curve = Dbscan::new().min_samples(2).k_distances(&[[0.0], [1.0], [2.0], [3.0], [9.0]])?;
    /// assert_eq!(curve.distances, [1.0, 1.0, 1.0, 1.0, 6.0]);
    /// assert!((1.0..6.0).contains(&curve.suggested_eps.unwrap()));
    /// # Ok::<(), tuidao_clustering::Error>(())
    /// ```
    pub fn k_distances(&self, x: impl AsMatrix) -> Result<KDistances> {
        let (x, weights) = checked_shapes(&x, None)?;
        self.k_distances_checked(&x, &weights)
    }

    fn k_distances_checked(&self, x: &Matrix, weights: &Weights) -> Result<KDistances> {
        let (k, rule) = (self.min_samples, format!("from 1 to the {} rows of x", x.nrows()));
        check::require("min_samples", k, (1..=x.nrows()).contains(&k), &rule)?;
        let spare = &mut Spare::default();
        let rows = Rows::new(x, weights, spare)?;
        let tree = plant(&rows, self.metric, 0.0, &self.monitor)?;
        let norm = self.metric.norm(typical_extent(&tree));
        let is_zero = |&i: &usize| (0..rows.width).all(|j| rows.value(i, j) == 0.0);
        let n_zeros =
            if self.metric == Metric::Cosine { (0..rows.len).filter(is_zero).count() } else { 0 };

        let of_leaf = |leaf: usize| {
            let mut search =
                Search { tree: &tree, norm, k, point: Vec::new(), sums: Vec::new(), reach: 0.0 };
            let of_point = |lane: usize| {
                search.start(tree.tile(leaf).iter().map(|column| column[lane]));
                if n_zeros > 0 {
                    search.mend_zeros(n_zeros);
                }
                self.monitor.poll().map(|()| self.metric.distance(norm, search.reach))
            };
            members(tree.occupied(leaf)).map(of_point).collect::<Result<Vec<f64>>>()
        };
        let leaves = (0..tree.leaves.len()).into_par_iter().map(of_leaf);
        let mut distances = leaves.collect::<Result<Vec<_>>>()?.concat();
        distances.par_sort_unstable_by(f64::total_cmp);
        if distances[distances.len() - 1].is_infinite() {
            return Err(Error::overflow());
        }
        Ok(KDistances { suggested_eps: knee(&distances), distances })
    }
}

/// The median size of the leaves that have one. In its units, a wild point may overflow, which is
/// an error, but cannot make the other distances underflow unseen.
fn typical_extent(tree: &Tree) -> f64 {
    let extent =
        |node| tree.bounds(node).iter().fold(0.0, |most, [low, high]| (high - low).max(most));
    let mut extents: Vec<f64> =
        tree.leaves.iter().map(|&leaf| extent(leaf)).filter(|&e| e > 0.0).collect();
    extents.sort_unstable_by(f64::total_cmp);
    extents.get(extents.len().saturating_sub(1) / 2).copied().unwrap_or(extent(tree.root()))
}

/// The search for the k least sums from one point.
struct Search<'a> {
    tree: &'a Tree,
    norm: Norm,
    k: usize,
    point: Vec<f64>,
    /// The k least so far, among others.
    sums: Vec<f64>,
    /// The k-th least so far.
    reach: f64,
}

impl Search<'_> {
    fn start(&mut self, point: impl Iterator<Item = f64>) {
        self.point.clear();
        self.point.extend(point);
        self.sums.clear();
        self.reach = f64::INFINITY;
        self.visit(self.tree.root());
        self.trim();
    }

    fn visit(&mut self, node: Node) {
        let (tree, norm) = (self.tree, self.norm);
        if let Some(halves) = node.children() {
            let [a, b] = halves.map(|half| (norm.least_from(&self.point, tree.bounds(half)), half));
            for (least, half) in if a.0 <= b.0 { [a, b] } else { [b, a] } {
                if least < self.reach {
                    self.visit(half);
                }
            }
            return;
        }
        let (sums, nearer) = vectorized(
            #[inline(always)]
            || {
                let sums = norm.to_point(tree.tile(node.first_leaf), self.point.iter().copied());
                (sums, lanes_where(|lane| sums[lane] < self.reach))
            },
        );
        self.sums.extend(members(nearer & tree.occupied(node.first_leaf)).map(|lane| sums[lane]));
        if self.sums.len() > self.k + self.k / 2 {
            self.trim();
        }
    }

    fn trim(&mut self) {
        if self.sums.len() >= self.k {
            self.reach = *self.sums.select_nth_unstable_by(self.k - 1, f64::total_cmp).1;
            self.sums.truncate(self.k);
        }
    }

    /// Under the cosine distance the rows of zeros lie far off, but stand for a sum of 2.
    fn mend_zeros(&mut self, n_zeros: usize) {
        let n_others = if self.point[0] > 2.0 { self.k } else { n_zeros.min(self.k) };
        self.sums.retain(|&sum| sum < 5.0);
        self.sums.extend(std::iter::repeat_n(2.0, n_others));
        self.trim();
    }
}

fn knee(distances: &[f64]) -> Option<f64> {
    // Duplicates say nothing of the scale, and one wild point must not set the chord.
    let positive = &distances[distances.partition_point(|&distance| distance == 0.0)..];
    let cap = 10.0 * positive.get(positive.len().saturating_sub(1) * 9 / 10)?;
    let curve = &positive[..positive.partition_point(|&distance| distance <= cap)];
    let slope = (curve[curve.len() - 1] - curve[0]) / curve.len().saturating_sub(1).max(1) as f64;
    let depth = |at: usize| slope * at as f64 - curve[at];
    let knee = (0..curve.len()).max_by(|&a, &b| depth(a).total_cmp(&depth(b)))?;
    // The margin keeps the points at the knee core, however their distances are rounded.
    Some(curve[knee] * (1.0 + 1e-9))
}
