//! TreeSHAP: exact path-dependent SHAP values of a sum of trees, by Gauss-Legendre quadrature.
//!
//! A tree that knows only the features in a set S follows the row at a split on one of them, and
//! at any other split averages its children by their covers. A leaf of value v then counts as
//! v Π_{j ∈ S} oⱼ Π_{j ∉ S} zⱼ, over the d features on its path: oⱼ is 1 if the row takes all of
//! the path's turns on feature j and else 0, and zⱼ is the product of those turns' shares of cover.
//!
//! Shapley's weight for a set of size s is s!(d − 1 − s)!/d! = ∫₀¹ tˢ(1 − t)ᵈ⁻¹⁻ˢ dt. Under the
//! integral the sum over all sets factors, so the leaf gives feature i
//!
//! ```text
//! v ∫₀¹ P(t) (oᵢ − zᵢ)/fᵢ(t) dt,    fⱼ = oⱼt + zⱼ(1 − t),    P = Πⱼ fⱼ.
//! ```
//!
//! An edge on feature i changes only fᵢ, so P is kept up on the way down. On the way back, the
//! edge adds to φᵢ its change in (oᵢ − zᵢ)/fᵢ times the sum of vP over the leaves below it; along
//! a path those changes add up to the leaf's own term. The integrand is a polynomial of degree
//! below d, so one walk at each of ⌈d/2⌉ Gauss-Legendre points is exact.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::ops::Range;

use super::layout::{Node, Tree};
use super::leaves::LeafValues;
use super::split::Split;
use crate::matrix::{Matrix, Missing};
use crate::simd::{add_scaled, vectorized};
use crate::sparse::SparseRows;
use crate::{Monitor, Result, blocks, memory};

/// The rows that walk a tree together, one in each lane of a vector. A lone row has a point in each.
const LANES: usize = 8;
type Lanes = [f64; LANES];

/// The steps along an edge that make a block of rows worth a thread's task: some tens of µs.
const STEPS_PER_BLOCK: usize = 1 << 13;

/// Groups of trees each sum a result of their own, if it has at most so many values.
const FEW_VALUES: usize = 1 << 14;
const GROUP_NODES: usize = 1 << 10;
const MAX_GROUPS: usize = 32;

/// One tree of a sum.
#[derive(Clone, Copy, Debug)]
pub struct Term<'a> {
    /// The tree.
    pub tree: &'a Tree,
    /// The output to which the first value of a leaf is added; its other values go to the next ones.
    pub first_output: usize,
    /// A factor on the leaves, such as 1/n in a forest of n trees.
    pub scale: f64,
}

/// How much each feature adds to each output of each row.
#[derive(Clone, Debug, PartialEq)]
pub struct ShapValues {
    values: Vec<f64>,
    n_outputs: usize,
    n_features: usize,
}

impl ShapValues {
    /// Takes `values` in the order of [`into_vec`](Self::into_vec).
    #[doc(hidden)]
    pub fn new(values: Vec<f64>, n_outputs: usize, n_features: usize) -> Self {
        Self { values, n_outputs, n_features }
    }

    /// A value for each feature and then the base value. Together they add up to the output.
    pub fn of(&self, row: usize, output: usize) -> &[f64] {
        assert!(output < self.n_outputs, "the model has no output {output}");
        let len = self.n_features + 1;
        &self.values[(row * self.n_outputs + output) * len..][..len]
    }

    /// The numbers of rows, of outputs, and of features plus one.
    pub fn shape(&self) -> [usize; 3] {
        let len = self.n_features + 1;
        [self.values.len() / (self.n_outputs * len), self.n_outputs, len]
    }

    /// All values, in the row-major order of [`shape`](Self::shape).
    pub fn into_vec(self) -> Vec<f64> {
        self.values
    }

    /// Drops the last features, one for each of `pairs`, whose two features each get half its value.
    pub(crate) fn sharing_last(mut self, pairs: &[[usize; 2]]) -> Self {
        let (len, kept) = (self.n_features + 1, self.n_features - pairs.len());
        let n_lists = self.values.len() / len;
        for list in 0..n_lists {
            let phi = &mut self.values[list * len..][..len];
            for (pair, at) in pairs.iter().zip(kept..) {
                pair.iter().for_each(|&feature| phi[feature] += phi[at] / 2.0);
            }
            phi[kept] = phi[len - 1];
            self.values.copy_within(list * len..=list * len + kept, list * (kept + 1));
        }
        self.values.truncate(n_lists * (kept + 1));
        Self { n_features: kept, ..self }
    }
}

/// The SHAP values of some columns, where those of the others are 0.
#[doc(hidden)]
pub struct CompactShapValues {
    pub(crate) values: ShapValues,
    /// The rising columns, and the number of all.
    pub(crate) columns: Vec<usize>,
    pub(crate) width: usize,
}

impl CompactShapValues {
    /// For each row and output, each column or the base value's place with its value, unless that is 0.
    fn lists(&self) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)>> {
        self.values.values.chunks_exact(self.columns.len() + 1).map(|list| {
            let places = self.columns.iter().copied().chain([self.width]);
            places.zip(list.iter().copied()).filter(|entry| entry.1 != 0.0)
        })
    }

    /// Those of all columns.
    pub fn dense(self) -> Result<ShapValues> {
        if self.columns.len() == self.width {
            return Ok(self.values);
        }
        let mut values = memory::zeros(self.lists().count().saturating_mul(self.width + 1))?;
        for (out, list) in values.chunks_exact_mut(self.width + 1).zip(self.lists()) {
            list.for_each(|(place, value)| out[place] = value);
        }
        Ok(ShapValues { values, n_features: self.width, ..self.values })
    }

    /// A row for each list of [`ShapValues::of`], in order.
    pub fn sparse(self) -> Result<SparseRows> {
        let mut rows = SparseRows::new(self.width + 1);
        self.lists().try_for_each(|list| rows.push_row(list)).map(|()| rows)
    }
}

/// The SHAP values of `offsets` plus the sum of `terms`, which has an output for each offset.
///
/// The caller has checked that `x` has the trees' columns. Fails if it holds infinity, or if the
/// values do not fit in memory.
pub fn explain<'a>(
    x: &Matrix,
    offsets: &[f64],
    terms: impl IntoIterator<Item = Term<'a>>,
) -> Result<ShapValues> {
    explain_players(x, &Vec::from_iter(0..x.ncols()), offsets, terms)
}

/// The same, where the columns of `x` that have one number in `players` count as one feature.
pub(crate) fn explain_players<'a>(
    x: &Matrix,
    players: &[usize],
    offsets: &[f64],
    terms: impl IntoIterator<Item = Term<'a>>,
) -> Result<ShapValues> {
    x.check_values(Missing::Allowed)?;
    let (n_features, n_outputs) = (players.iter().max().map_or(0, |last| last + 1), offsets.len());
    let row_len = n_outputs * (n_features + 1);
    let (terms, len) = (Vec::from_iter(terms), x.nrows().saturating_mul(row_len));
    let of_trees = |trees: Range<usize>| {
        let (mut values, mut sums) = (memory::zeros(len)?, vec![0.0; n_outputs]);
        let (mut places, mut column_places) = (vec![None; n_features], vec![None; x.ncols()]);
        let mut rules = BTreeMap::new();
        for &term in &terms[trees] {
            let list = EdgeList::new(term, players, &mut places, &mut column_places);
            let points =
                &*rules.entry(list.n_points).or_insert_with(|| gauss_legendre(list.n_points));
            let tree_sums = sums[term.first_output..].iter_mut();
            tree_sums.zip(&list.mean).for_each(|(sum, mean)| *sum += term.scale * mean);
            let block_len =
                LANES * blocks::rows_for(STEPS_PER_BLOCK, list.edges.len() * points.len());
            blocks::fill(&mut values, row_len, block_len, |rows, out| {
                let mut workspace = Workspace::new(&list, points)?;
                for (first, out) in rows.step_by(LANES).zip(out.chunks_mut(LANES * row_len)) {
                    workspace.explain(x, first, out, row_len)?;
                }
                Ok(())
            })?;
        }
        Ok([values, sums])
    };
    // Few rows give threads nothing to share, so they share the trees.
    let n_nodes: usize = terms.iter().map(|term| term.tree.n_nodes()).sum();
    let n_groups = if len <= FEW_VALUES { (n_nodes / GROUP_NODES).clamp(1, MAX_GROUPS) } else { 1 };
    let add = |mut sums: [Vec<f64>; 2], more: [Vec<f64>; 2]| {
        sums.iter_mut().zip(more).for_each(|(sums, more)| add_scaled(sums, 1.0, &more));
        sums
    };
    let [mut values, sums] =
        blocks::summarise(terms.len(), terms.len().div_ceil(n_groups), of_trees, add)?;
    for (phi, output) in values.chunks_exact_mut(n_features + 1).zip((0..n_outputs).cycle()) {
        phi[n_features] = offsets[output] + sums[output];
    }
    crate::model::check_outputs(&values, row_len)?;
    Ok(ShapValues { values, n_outputs, n_features })
}

/// The step from a branch to one of its children.
struct Edge<'a> {
    split: Split<'a>,
    is_left: bool,
    /// The child's depth, which is at least 1.
    depth: usize,
    /// The place of the split's feature in [`EdgeList::features`].
    place: usize,
    /// That of its column in [`EdgeList::columns`].
    column_place: usize,
    /// The depth of the nearest edge above on the same feature, or 0 if there is none.
    earlier: usize,
    /// The child's share of the cover.
    share: f64,
    /// The feature's z above this edge.
    z: f64,
    /// The child's values, if it is a leaf.
    leaf: Option<LeafValues<'a>>,
}

/// A tree as a list of edges, with all that does not depend on the row.
struct EdgeList<'a> {
    term: Term<'a>,
    /// In depth-first order.
    edges: Vec<Edge<'a>>,
    /// The features on which the tree splits, and the columns that hold them.
    features: Vec<usize>,
    columns: Vec<usize>,
    n_features: usize,
    depth: usize,
    /// The mean of the leaves, by cover.
    mean: Vec<f64>,
    n_points: usize,
}

/// A node that the depth-first pass has yet to visit.
struct Visit {
    node: usize,
    parent: usize,
    depth: usize,
    /// The parent's share of the root's cover.
    reach: f64,
    /// The number of distinct features on the edges down to the parent.
    distinct: usize,
}

impl<'a> EdgeList<'a> {
    /// The buffers have an entry for each feature and for each column, all `None` before and after.
    fn new(
        term: Term<'a>,
        players: &[usize],
        places: &mut [Option<usize>],
        column_places: &mut [Option<usize>],
    ) -> Self {
        let tree = term.tree;
        let mut edges = Vec::<Edge>::with_capacity(tree.n_nodes());
        let most = tree.n_leaves().min(column_places.len());
        let (mut features, mut columns) = (Vec::with_capacity(most), Vec::with_capacity(most));
        let (mut mean, mut deepest, mut most_distinct) = (vec![0.0; tree.width()], 0, 0);
        // The edges down to the current node, and each feature's last depth among them.
        let (mut path, mut latest) = (Vec::<usize>::with_capacity(16), Vec::with_capacity(most));
        let mut stack = vec![Visit { node: 0, parent: 0, depth: 0, reach: 1.0, distinct: 0 }];
        while let Some(Visit { node, parent, depth, mut reach, mut distinct }) = stack.pop() {
            let leaf = if let Node::Leaf(values) = tree.node(node) { Some(values) } else { None };
            if let (Node::Branch { split, left }, 1..) = (tree.node(parent), depth) {
                for edge in path.drain(depth - 1..).rev() {
                    latest[edges[edge].place] = edges[edge].earlier;
                }
                let column_place = *column_places[split.feature].get_or_insert_with(|| {
                    columns.push(split.feature);
                    columns.len() - 1
                });
                let place = *places[players[split.feature]].get_or_insert_with(|| {
                    features.push(players[split.feature]);
                    latest.push(0);
                    features.len() - 1
                });
                let earlier = std::mem::replace(&mut latest[place], depth);
                let above = earlier.checked_sub(1).map(|at| &edges[path[at]]);
                let z = above.map_or(1.0, |edge| edge.z * edge.share);
                let share = tree.child_shares(left)[node - left];
                (reach, distinct) = (reach * share, distinct + usize::from(earlier == 0));
                path.push(edges.len());
                let is_left = node == left;
                edges.push(Edge {
                    split,
                    is_left,
                    depth,
                    place,
                    column_place,
                    earlier,
                    share,
                    z,
                    leaf,
                });
            }
            (deepest, most_distinct) = (depth.max(deepest), distinct.max(most_distinct));
            match tree.node(node) {
                Node::Leaf(values) => values.entries().for_each(|(k, v)| mean[k] += reach * v),
                Node::Branch { left, .. } => {
                    let (parent, depth) = (node, depth + 1);
                    let visit = |node| Visit { node, parent, depth, reach, distinct };
                    stack.extend([left + 1, left].map(visit));
                }
            }
        }
        features.iter().for_each(|&feature| places[feature] = None);
        columns.iter().for_each(|&column| column_places[column] = None);

        Self {
            term,
            edges,
            features,
            columns,
            n_features: places.len(),
            depth: deepest,
            mean,
            n_points: points_for(most_distinct),
        }
    }
}

/// The points needed for `d` features on a path.
///
/// The integrand is a positive mixture of the tˢ(1 − t)ᵈ⁻¹⁻ˢ, on which m points err by about
/// exp(−4m²/d) of the result. So past √(12d) points nothing is left that `f64` can hold.
fn points_for(d: usize) -> usize {
    d.div_ceil(2).min((12 * d).isqrt() + 1)
}

/// The m-point Gauss-Legendre rule on [0, 1], by Newton's method on the Legendre polynomial.
fn gauss_legendre(m: usize) -> Vec<(f64, f64)> {
    let value_and_slope = |x: f64| {
        let (before, value) = (1..m).fold((1.0, x), |(before, value), k| {
            (value, ((2 * k + 1) as f64 * x * value - k as f64 * before) / (k + 1) as f64)
        });
        (value, m as f64 * (before - x * value) / ((1.0 - x) * (1.0 + x)))
    };
    let point = |k: usize| {
        let mut x = (PI * (k as f64 + 0.75) / (m as f64 + 0.5)).cos();
        // The first guess has two digits, and each of Newton's steps doubles them.
        for _ in 0..6 {
            let (value, slope) = value_and_slope(x);
            x -= value / slope;
        }
        ((1.0 + x) / 2.0, 1.0 / ((1.0 - x) * (1.0 + x) * value_and_slope(x).1.powi(2)))
    };
    (0..m).map(point).collect()
}

/// The state of one edge on the current path.
#[derive(Clone, Copy)]
struct Level {
    /// o of the edge's feature.
    follows: Lanes,
    /// P.
    product: Lanes,
    /// The edge's change in (o − z)/f.
    change: Lanes,
    place: usize,
}

/// The buffers for walks of one tree.
struct Workspace<'a> {
    list: &'a EdgeList<'a>,
    /// Each t, with its weight.
    points: &'a [(f64, f64)],
    /// The rows' values, by the place of their column.
    values: Vec<Lanes>,
    /// Whether each row takes each edge, once it is at the branch.
    takes: Vec<[bool; LANES]>,
    levels: Vec<Level>,
    /// Σ vP so far below each level, for each value of a leaf. Empty if the leaves are sparse.
    below: Vec<Lanes>,
    /// φ by place, for each value of a leaf.
    phi: Vec<Lanes>,
}

impl<'a> Workspace<'a> {
    fn new(list: &'a EdgeList<'a>, points: &'a [(f64, f64)]) -> Result<Self> {
        let (zeros, ones, width) = ([0.0; LANES], [1.0; LANES], list.mean.len());
        let is_sparse = list.term.tree.leaves.dense().is_none();
        Ok(Self {
            list,
            points,
            values: vec![zeros; list.columns.len()],
            takes: vec![[false; LANES]; list.edges.len()],
            levels: vec![
                Level { follows: ones, product: ones, change: zeros, place: 0 };
                list.depth + 1
            ],
            below: vec![zeros; if is_sparse { 0 } else { (list.depth + 1) * width }],
            phi: memory::zeros(list.features.len().saturating_mul(width))?,
        })
    }

    /// Adds the tree's values to `out`, which holds up to [`LANES`] rows of `x` from `first`.
    fn explain(&mut self, x: &Matrix, first: usize, out: &mut [f64], row_len: usize) -> Result<()> {
        let (list, last) = (self.list, x.nrows() - 1);
        for (values, &column) in self.values.iter_mut().zip(&list.columns) {
            *values = match last {
                0 => [x.get(0, column); LANES],
                _ => std::array::from_fn(|lane| x.get(last.min(first + lane), column)),
            };
        }
        self.phi.fill([0.0; LANES]);
        vectorized(
            #[inline(always)]
            || {
                for (takes, edge) in self.takes.iter_mut().zip(&list.edges) {
                    let values = &self.values[edge.column_place][..LANES.min(last + 1 - first)];
                    for (takes, &value) in takes.iter_mut().zip(values) {
                        *takes = edge.split.goes_left(value) == edge.is_left;
                    }
                    if last == 0 {
                        *takes = [takes[0]; LANES];
                    }
                }
                for points in self.points.chunks(if last == 0 { LANES } else { 1 }) {
                    // A small tree's whole block is short, and is polled before it starts.
                    if list.edges.len() > STEPS_PER_BLOCK {
                        Monitor::poll_thread()?;
                    }
                    let (mut t, mut weights) = ([points[0].0; LANES], [0.0; LANES]);
                    for (lane, point) in points.iter().enumerate() {
                        (t[lane], weights[lane]) = (point.0, point.1 * list.term.scale);
                    }
                    if last > 0 {
                        weights = [weights[0]; LANES];
                    }
                    match self.below.is_empty() {
                        true => self.walk::<true>(t, weights),
                        false => self.walk::<false>(t, weights),
                    }
                }
                Ok(())
            },
        )?;
        if last == 0 {
            self.phi.iter_mut().for_each(|phi| phi[0] = phi.iter().sum());
        }
        for (phi, feature) in self.phi.chunks_exact(list.mean.len()).zip(&list.features) {
            for (phi, output) in phi.iter().zip(list.term.first_output..) {
                let at = output * (list.n_features + 1) + feature;
                out.chunks_exact_mut(row_len).zip(phi).for_each(|(out, phi)| out[at] += phi);
            }
        }
        Ok(())
    }

    /// Adds the integrand at each lane's `t`, times its weight, to φ.
    ///
    /// Passing every value up from a `SPARSE` leaf would cost its full width at each edge. So such a
    /// leaf adds its few values to φ directly, once for each edge of its path.
    #[inline(always)]
    fn walk<const SPARSE: bool>(&mut self, t: Lanes, weights: Lanes) {
        // P only falls on the way down. Cutting it off here keeps slow subnormal numbers away.
        const NEGLIGIBLE: f64 = 1e-150;
        let (list, width, u) = (self.list, self.list.mean.len(), t.map(|t| 1.0 - t));
        // (o − z)/f where o = 0, whatever z is.
        let strayed = u.map(|u| -1.0 / u);
        let mut depth = 0;
        for (index, edge) in list.edges.iter().enumerate() {
            if !SPARSE {
                self.climb(depth, edge.depth - 1);
            }
            depth = edge.depth;
            let (z, z_new, takes) = (edge.z, edge.z * edge.share, self.takes[index]);

            let followed = self.levels[edge.earlier].follows;
            let mut level = Level { place: edge.place, ..self.levels[depth - 1] };
            for lane in 0..LANES {
                let (t, u) = (t[lane], u[lane]);
                let (over_f, f_new) = (1.0 / (t + z * u), t + z_new * u);
                let (stays, strays) = ((f_new, (1.0 - z_new) / f_new), (z_new * u, strayed[lane]));
                let (f_new, now) = if takes[lane] { stays } else { strays };
                let (factor, change) = (f_new * over_f, weights[lane] * (now - (1.0 - z) * over_f));
                let on_path = followed[lane] != 0.0;
                let product = level.product[lane] * if on_path { factor } else { edge.share };
                level.product[lane] = if product < NEGLIGIBLE { 0.0 } else { product };
                level.change[lane] = followed[lane] * change;
                level.follows[lane] = if takes[lane] { followed[lane] } else { 0.0 };
            }
            self.levels[depth] = level;
            if SPARSE {
                edge.leaf.into_iter().for_each(|values| self.add_sparse_leaf(values, depth));
                continue;
            }
            for (k, below) in self.below[depth * width..][..width].iter_mut().enumerate() {
                let value = edge.leaf.map_or(0.0, |values| values[k]);
                *below = level.product.map(|product| value * product);
            }
        }
        if !SPARSE {
            self.climb(depth, 0);
        }
    }

    #[inline(always)]
    fn add_sparse_leaf(&mut self, values: LeafValues, depth: usize) {
        let product = self.levels[depth].product;
        for &Level { change, place, .. } in &self.levels[1..=depth] {
            for (k, value) in values.entries() {
                let phi = &mut self.phi[place * values.width() + k];
                *phi = std::array::from_fn(|lane| phi[lane] + value * product[lane] * change[lane]);
            }
        }
    }

    /// Leaves the edges from depth `from` up to depth `to`, and adds each one's term to φ.
    #[inline(always)]
    fn climb(&mut self, from: usize, to: usize) {
        let width = self.list.mean.len();
        for depth in (to + 1..from + 1).rev() {
            let Level { change, place, .. } = self.levels[depth];
            for k in 0..width {
                let sum = self.below[depth * width + k];
                let above = &mut self.below[(depth - 1) * width + k];
                *above = std::array::from_fn(|lane| above[lane] + sum[lane]);
                let phi = &mut self.phi[place * width + k];
                *phi = std::array::from_fn(|lane| phi[lane] + sum[lane] * change[lane]);
            }
        }
    }
}
