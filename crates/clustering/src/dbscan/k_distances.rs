//! The k-distance curve, for choosing ε: each point's distance to its `min_samples`-th neighbour.
//!
//! A point is core exactly when that distance is at most ε. In rising order, the distances stay low
//! through the clusters and shoot up in the noise. The knee, where the curve lies farthest below
//! its chord, parts the two.

use tuidao_core::fit::checked_shapes;
use tuidao_core::prelude::*;
use tuidao_core::simd::vectorized;
use tuidao_core::{Weights, check, memory, parallel};

use super::index::build_index;
use super::kd_tree::{KdTree, Node};
use super::metric::{Metric, ReducedDistance, WHOLE_SPHERE};
use super::settings::Dbscan;
use crate::lanes::{lanes_where, set_lanes};
use crate::points::{Points, RowMajorCopy};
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
        let copy = &mut RowMajorCopy::default();
        x.check_dense("DBSCAN")?;
        let rows = Points::new(x, weights, copy)?;
        let tree = build_index(&rows, self.metric, 0.0, &self.monitor)
            .map_err(|error| error.with_column_names(x.names()))?;
        let reduced = self.metric.reduced(typical_extent(&tree));
        let is_zero = |&i: &usize| (0..rows.width).all(|j| rows.value(i, j) == 0.0);
        let n_zeros =
            if self.metric == Metric::Cosine { (0..rows.len).filter(is_zero).count() } else { 0 };

        let of_leaf = |leaf: usize| {
            let mut search = KnnSearch {
                tree: &tree,
                reduced,
                k,
                point: Vec::new(),
                sums: Vec::new(),
                kth_smallest: 0.0,
            };
            let of_point = |lane: usize| {
                search.start(tree.tile(leaf).iter().map(|column| column[lane]));
                if n_zeros > 0 {
                    search.correct_for_zero_rows(n_zeros);
                }
                self.monitor.poll().map(|()| self.metric.distance(reduced, search.kth_smallest))
            };
            set_lanes(tree.occupied(leaf)).map(of_point).collect::<Result<Vec<f64>>>()
        };
        // The distances of each leaf, and then all in one list.
        memory::ensure(2 * rows.len * size_of::<f64>())?;
        let mut distances = parallel::try_map(0..tree.leaves.len(), 1, of_leaf)?.concat();
        distances.sort_unstable_by(f64::total_cmp);
        if distances[distances.len() - 1].is_infinite() {
            return Err(Error::overflow());
        }
        Ok(KDistances { suggested_eps: knee(&distances), distances })
    }
}

/// The median size of the leaves, without those of size 0. Distances are scaled by it. An extreme
/// outlier may then overflow, which is an error, but cannot silently make the others underflow.
fn typical_extent(tree: &KdTree) -> f64 {
    let extent =
        |node| tree.bounds(node).iter().fold(0.0, |most, [low, high]| (high - low).max(most));
    let mut extents: Vec<f64> =
        tree.leaves.iter().map(|&leaf| extent(leaf)).filter(|&e| e > 0.0).collect();
    extents.sort_unstable_by(f64::total_cmp);
    extents.get(extents.len().saturating_sub(1) / 2).copied().unwrap_or(extent(tree.root()))
}

/// The search for the k nearest neighbours of one point, by their reduced distances.
struct KnnSearch<'a> {
    tree: &'a KdTree,
    reduced: ReducedDistance,
    k: usize,
    point: Vec<f64>,
    /// Reduced distances, among which are the k smallest so far.
    sums: Vec<f64>,
    /// The k-th smallest so far.
    kth_smallest: f64,
}

impl KnnSearch<'_> {
    fn start(&mut self, point: impl Iterator<Item = f64>) {
        self.point.clear();
        self.point.extend(point);
        self.sums.clear();
        self.kth_smallest = f64::INFINITY;
        self.visit(self.tree.root());
        self.trim();
    }

    fn visit(&mut self, node: Node) {
        let (tree, reduced) = (self.tree, self.reduced);
        if let Some(halves) = node.children() {
            let [a, b] =
                halves.map(|half| (reduced.min_to_box(&self.point, tree.bounds(half)), half));
            for (lower_bound, half) in if a.0 <= b.0 { [a, b] } else { [b, a] } {
                if lower_bound < self.kth_smallest {
                    self.visit(half);
                }
            }
            return;
        }
        let (sums, nearer) = vectorized(
            #[inline(always)]
            || {
                let sums = reduced.to_point(tree.tile(node.first_leaf), self.point.iter().copied());
                (sums, lanes_where(|lane| sums[lane] < self.kth_smallest))
            },
        );
        self.sums.extend(set_lanes(nearer & tree.occupied(node.first_leaf)).map(|lane| sums[lane]));
        if self.sums.len() > self.k + self.k / 2 {
            self.trim();
        }
    }

    fn trim(&mut self) {
        if self.sums.len() >= self.k {
            self.kth_smallest = *self.sums.select_nth_unstable_by(self.k - 1, f64::total_cmp).1;
            self.sums.truncate(self.k);
        }
    }

    /// Under the cosine distance, the tree has the rows of zeros far outside the sphere. Their true
    /// distance from every other row is 1, which is a reduced distance of 2.
    fn correct_for_zero_rows(&mut self, n_zeros: usize) {
        let is_zero_row = self.point[0] > 2.0;
        let n_others = if is_zero_row { self.k } else { n_zeros.min(self.k) };
        self.sums.retain(|&sum| sum < WHOLE_SPHERE);
        self.sums.extend(std::iter::repeat_n(2.0, n_others));
        self.trim();
    }
}

fn knee(distances: &[f64]) -> Option<f64> {
    // Duplicates say nothing of the scale. Distances over ten times the 90th percentile are left out
    // too, so that one outlier cannot set the chord.
    let positive = &distances[distances.partition_point(|&distance| distance == 0.0)..];
    let cap = 10.0 * positive.get(positive.len().saturating_sub(1) * 9 / 10)?;
    let curve = &positive[..positive.partition_point(|&distance| distance <= cap)];
    let slope = (curve[curve.len() - 1] - curve[0]) / curve.len().saturating_sub(1).max(1) as f64;
    let depth = |at: usize| slope * at as f64 - curve[at];
    let knee = (0..curve.len()).max_by(|&a, &b| depth(a).total_cmp(&depth(b)))?;
    // The margin keeps the points at the knee core, however their distances are rounded.
    Some(curve[knee] * (1.0 + 1e-9))
}
