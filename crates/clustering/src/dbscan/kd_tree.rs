//! A k-d tree whose leaves are tiles of 32 points.
//!
//! Each node halves its leaves, at the median of the coordinate that varies most. So the shape
//! follows from the number of points alone and is not stored, the depth is logarithmic whatever the
//! duplicates, and every leaf but the last is full. A point's *position* is 32 · leaf + lane.

use tuidao_core::{Error, Monitor, Result, memory, ordered, parallel};

use super::metric::BoundingBox;
use crate::lanes::{LANES, Lanes, first_lanes};
use crate::points::Points;

/// Labels are `i32`, and each point may be a cluster.
const MAX_POINTS: usize = i32::MAX as usize;

/// A subtree with fewer leaves is not worth a task of its own.
const LEAVES_FOR_A_TASK: usize = 32;

/// A subtree: its number in preorder, and its leaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    pub id: usize,
    pub first_leaf: usize,
    pub n_leaves: usize,
}

impl Node {
    /// The two halves, unless this is a leaf.
    #[inline(always)]
    pub fn children(self) -> Option<[Self; 2]> {
        let (Self { id, first_leaf, n_leaves }, half) = (self, self.n_leaves / 2);
        let left = Self { id: id + 1, first_leaf, n_leaves: half };
        let right =
            Self { id: id + 2 * half, first_leaf: first_leaf + half, n_leaves: n_leaves - half };
        (half > 0).then_some([left, right])
    }

    /// Does two pieces of work on this subtree, in parallel if it is large.
    pub fn join(
        self,
        first: impl FnOnce() -> Result<()> + Send,
        second: impl FnOnce() -> Result<()> + Send,
    ) -> Result<()> {
        if self.n_leaves < LEAVES_FOR_A_TASK {
            return first().and_then(|()| second());
        }
        let (first, second) = parallel::join(first, second);
        first.and(second)
    }
}

/// Points in the order of the tree, and the box around each subtree.
#[derive(Clone, Debug)]
pub struct KdTree {
    pub width: usize,
    /// The row at each position.
    pub rows: Vec<u32>,
    /// The node of each leaf.
    pub leaves: Vec<Node>,
    /// `width` columns for each leaf. Spare lanes repeat the last point.
    tiles: Vec<Lanes<f64>>,
    /// `width` intervals for each node.
    bounds: Vec<[f64; 2]>,
}

impl KdTree {
    /// The tree of one or more points.
    pub fn new(points: &Points, monitor: &Monitor) -> Result<Self> {
        let (len, width, n_leaves) = (points.len, points.width, points.len.div_ceil(LANES));
        if len > MAX_POINTS {
            return Err(Error::input(format!("x has {len} rows"))
                .with_remedy(format!("DBSCAN takes up to {MAX_POINTS}")));
        }
        // For each leaf: its tile, the boxes of two nodes, and the entry and row of each point.
        let leaf_bytes = width * (size_of::<Lanes<f64>>() + 2 * size_of::<[f64; 2]>())
            + LANES * (size_of::<u64>() + size_of::<u32>());
        memory::ensure(n_leaves * leaf_bytes)?;
        let root = Node { id: 0, first_leaf: 0, n_leaves };
        let mut entries: Vec<u64> = (0..len as u64).collect();
        partition(points, root, &mut entries, monitor)?;
        let rows: Vec<u32> = entries.iter().map(|&entry| entry as u32).collect();
        drop(entries);

        let mut tiles = memory::filled(n_leaves * width, Lanes::default())?;
        let leaves = tiles.chunks_mut(width).enumerate();
        parallel::for_each(leaves, 256usize.div_ceil(width), |(leaf, tile)| {
            // A few columns at a time stay in the cache while the rows pass.
            for (first, columns) in (0..).step_by(64).zip(tile.chunks_mut(64)) {
                for lane in 0..LANES {
                    let row = rows[(leaf * LANES + lane).min(len - 1)] as usize;
                    for (j, column) in (first..).zip(&mut *columns) {
                        column[lane] = points.value(row, j);
                    }
                }
            }
        });
        let bounds = vec![[0.0; 2]; (2 * n_leaves - 1) * width];
        let mut tree = Self { width, rows, leaves: Vec::with_capacity(n_leaves), tiles, bounds };
        tree.compute_boxes(root);
        Ok(tree)
    }

    /// Lists the leaves under `node`, and finds its boxes.
    fn compute_boxes(&mut self, node: Node) {
        let children = node.children();
        match children {
            Some(children) => children.into_iter().for_each(|child| self.compute_boxes(child)),
            None => self.leaves.push(node),
        }
        let union = |a: [f64; 2], b: [f64; 2]| {
            [if a[0] < b[0] { a[0] } else { b[0] }, if a[1] > b[1] { a[1] } else { b[1] }]
        };
        for j in 0..self.width {
            self.bounds[node.id * self.width + j] = match children {
                Some([left, right]) => union(self.bounds(left)[j], self.bounds(right)[j]),
                None => {
                    // Four intervals, so that no comparison waits for the last.
                    let values = self.tile(node.first_leaf)[j].as_chunks::<4>().0;
                    let widen = |all: [[f64; 2]; 4], x: &[f64; 4]| {
                        std::array::from_fn(|k| union(all[k], [x[k]; 2]))
                    };
                    let [a, b, c, d] = values.iter().fold(values[0].map(|x| [x; 2]), widen);
                    union(union(a, b), union(c, d))
                }
            };
        }
    }

    /// The leaves that are worth a task, if `narrow` of them are where the points have few coordinates.
    pub fn leaves_per_task(&self, narrow: usize) -> usize {
        (narrow * 256 / self.width).clamp(1, narrow)
    }

    pub fn root(&self) -> Node {
        Node { id: 0, first_leaf: 0, n_leaves: self.leaves.len() }
    }

    pub fn n_nodes(&self) -> usize {
        2 * self.leaves.len() - 1
    }

    #[inline(always)]
    pub fn tile(&self, leaf: usize) -> &[Lanes<f64>] {
        &self.tiles[leaf * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn bounds(&self, node: Node) -> &BoundingBox {
        &self.bounds[node.id * self.width..][..self.width]
    }

    /// The lanes of `leaf` that hold a point.
    #[inline(always)]
    pub fn occupied(&self, leaf: usize) -> u32 {
        first_lanes(self.rows.len() - leaf * LANES)
    }

    /// A value for each node: `of_leaf` at the leaves, and above them `merge` of the two halves.
    pub fn fold<T: Copy + Default>(
        &self,
        of_leaf: impl Fn(usize) -> T,
        merge: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut nodes = vec![self.root(); self.n_nodes()];
        for id in 0..nodes.len() {
            nodes[id].children().into_iter().flatten().for_each(|child| nodes[child.id] = child);
        }
        let mut values = vec![T::default(); nodes.len()];
        for node in nodes.into_iter().rev() {
            values[node.id] = match node.children() {
                Some([left, right]) => merge(values[left.id], values[right.id]),
                None => of_leaf(node.first_leaf),
            };
        }
        values
    }
}

/// Puts the points of `node` in order. An entry is a row in its low half, and a key in its high.
fn partition(points: &Points, node: Node, entries: &mut [u64], monitor: &Monitor) -> Result<()> {
    let Some([left, right]) = node.children() else { return Ok(()) };
    if node.n_leaves >= LEAVES_FOR_A_TASK {
        monitor.poll()?;
    }
    let row = |entry: u64| entry as u32 as usize;
    let (j, pivot) = widest_column(points, &|at| row(entries[at]), entries.len());
    for entry in entries.iter_mut() {
        // Dropping the low half of the key only makes the split less exact, and no box wrong.
        let key = ordered::unsigned_key_f64(points.value(row(*entry), j) - pivot);
        *entry = key >> 32 << 32 | row(*entry) as u64;
    }
    entries.select_nth_unstable(left.n_leaves * LANES);
    let (low, high) = entries.split_at_mut(left.n_leaves * LANES);
    node.join(|| partition(points, left, low, monitor), || partition(points, right, high, monitor))
}

/// The coordinate that varies most in a sample of `len` rows, and its value in one of them.
fn widest_column(points: &Points, row_at: &dyn Fn(usize) -> usize, len: usize) -> (usize, f64) {
    const PAIRS: usize = 16;
    let pairs: [_; PAIRS] = std::array::from_fn(|pair| {
        let at = pair * len / (2 * PAIRS);
        (row_at(at), row_at(len - 1 - at))
    });
    let (mut widest_column, mut most) = (0, 0.0);
    for j in 0..points.width {
        let gaps = pairs.iter().map(|&(a, b)| (points.value(a, j) - points.value(b, j)).abs());
        let spread: f64 = gaps.sum();
        if spread > most {
            (widest_column, most) = (j, spread);
        }
    }
    (widest_column, points.value(row_at(len / 2), widest_column))
}
