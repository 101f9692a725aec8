//! Radius queries between leaves: which points of one are within ε of which points of another.
//!
//! The result is a bit set for each point, which is used at once and not kept. With few coordinates
//! the sums are computed outright. With many, boxes rule out little and nearly all the work is
//! here, so [`gemm_distance`](crate::expanded) distances settle the pairs that are not close to ε.

use tuidao_core::simd::vectorized;
use tuidao_core::{memory, parallel};

use super::kd_tree::{KdTree, Node};
use super::metric::ReducedDistance;
use crate::distance::scale_to_one;
use crate::gemm_distance::{self, ErrorBound};
use crate::lanes::{LANES, Lanes, lanes_where, set_lanes};

/// From this many coordinates on, estimates are faster than sums.
const ESTIMATE_FROM: usize = 10;

/// Beyond this many coordinates, testing each point against a box costs more than it saves.
const POINTWISE_UP_TO: usize = 48;

/// The relation "within ε" on the points of a tree.
pub struct Neighbours<'a> {
    pub tree: &'a KdTree,
    reduced: ReducedDistance,
    radius: f64,
    estimates: Option<Estimates>,
}

/// The leaves as `f32` tiles, and the reduced radius in their units, rounded down and up.
struct Estimates {
    tiles: Vec<Vec<Lanes<f32>>>,
    radii: [f32; 2],
}

impl Estimates {
    fn new(tree: &KdTree, radius: f64) -> Self {
        let median = |j: usize| {
            let leaves = (0..tree.leaves.len()).step_by(tree.leaves.len().div_ceil(31));
            let mut sample: Vec<f64> = leaves.map(|leaf| tree.tile(leaf)[j][0]).collect();
            sample.sort_unstable_by(f64::total_cmp);
            sample[sample.len() / 2]
        };
        let origin: Vec<f64> = parallel::map(0..tree.width, 1024, median);
        let scale = scale_to_one(radius.sqrt());
        let narrow = |leaf: usize| {
            let columns = tree.tile(leaf).iter().zip(&origin);
            gemm_distance::tile_of(
                columns.map(|(x, origin)| x.map(|x| ((x - origin) * scale) as f32)),
            )
        };
        let tiles = parallel::map(0..tree.leaves.len(), tree.leaves_per_task(16), narrow);
        let radius = (radius * scale * scale) as f32;
        Self { tiles, radii: [radius.next_down(), radius.next_up()] }
    }
}

impl<'a> Neighbours<'a> {
    pub fn new(tree: &'a KdTree, reduced: ReducedDistance, radius: f64) -> Self {
        // The estimates only save time, so the fit goes on without them if they do not fit in memory.
        let estimate = matches!(reduced, ReducedDistance::Squares)
            && tree.width >= ESTIMATE_FROM
            && memory::ensure(tree.leaves.len() * (tree.width + 1) * size_of::<Lanes<f32>>())
                .is_ok();
        Self { tree, reduced, radius, estimates: estimate.then(|| Estimates::new(tree, radius)) }
    }

    /// Whether the boxes prove that no point of `a` is a neighbour of one of `b`.
    #[inline]
    pub fn are_apart(&self, a: Node, b: Node) -> bool {
        self.reduced.min_between_boxes(self.tree.bounds(a), self.tree.bounds(b)) > self.radius
    }

    /// Whether the boxes prove that every point of `a` is a neighbour of every one of `b`.
    #[inline]
    pub fn are_close(&self, a: Node, b: Node) -> bool {
        self.reduced.max_between_boxes(self.tree.bounds(a), self.tree.bounds(b)) <= self.radius
    }

    /// The points of `leaf` that may have a neighbour in `node`.
    pub fn may_reach(&self, leaf: Node, node: Node) -> u32 {
        if self.tree.width > POINTWISE_UP_TO {
            // A wide box takes as long to read as an eighth of a leaf, so small subtrees go untested.
            return if node.n_leaves >= 4 && self.are_apart(leaf, node) { 0 } else { u32::MAX };
        }
        let (tile, bounds) = (self.tree.tile(leaf.first_leaf), self.tree.bounds(node));
        vectorized(
            #[inline(always)]
            || self.within(&self.reduced.tile_min_to_box(tile, bounds)),
        )
    }

    /// Points of `leaf` that have all of `node` as neighbours.
    pub fn covers(&self, leaf: Node, node: Node) -> u32 {
        let (tile, bounds) = (self.tree.tile(leaf.first_leaf), self.tree.bounds(node));
        vectorized(
            #[inline(always)]
            || self.within(&self.reduced.tile_max_to_box(tile, bounds)),
        )
    }

    /// For each point in `wanted` of leaf `from`, its neighbours in leaf `to`.
    pub fn between(&self, from: usize, wanted: u32, to: usize) -> [u32; LANES] {
        let (mut found, occupied) = ([0; LANES], self.tree.occupied(to));
        let undecided = match &self.estimates {
            Some(estimates) => self.estimate(estimates, from, wanted, to, &mut found),
            None => wanted,
        };
        let (points, tile) = (self.tree.tile(from), self.tree.tile(to));
        vectorized(
            #[inline(always)]
            || {
                for lane in set_lanes(undecided) {
                    let point = points.iter().map(|column| column[lane]);
                    found[lane] = self.within(&self.reduced.to_point(tile, point)) & occupied;
                }
            },
        );
        found
    }

    /// Fills in `found` from estimates. Returns the points for which the error bound leaves some pair undecided.
    fn estimate(
        &self,
        estimates: &Estimates,
        from: usize,
        wanted: u32,
        to: usize,
        found: &mut [u32; LANES],
    ) -> u32 {
        let (points, tile) = (&estimates.tiles[from], &estimates.tiles[to]);
        let mut squares = [Lanes::default(); LANES];
        gemm_distance::estimate(tile, points, wanted, &mut squares);
        let (rounding, norms) = (ErrorBound::new(self.tree.width), tile[self.tree.width]);
        let ([low, high], mut undecided) = (estimates.radii, 0);
        vectorized(
            #[inline(always)]
            || {
                for point in set_lanes(wanted) {
                    let squares = &squares[point];
                    let outside = lanes_where(|at| rounding.lower(squares[at], norms[at]) > high);
                    if outside != u32::MAX {
                        let inside = lanes_where(|at| rounding.upper(squares[at], norms[at]) < low);
                        found[point] = inside & self.tree.occupied(to);
                        undecided |= u32::from(inside | outside != u32::MAX) << point;
                    }
                }
            },
        );
        undecided
    }

    #[inline(always)]
    fn within(&self, sums: &[f64; LANES]) -> u32 {
        lanes_where(|lane| sums[lane] <= self.radius)
    }
}
