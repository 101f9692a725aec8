//! Small trees applied to many rows at once, a byte for each row.
//!
//! Number a tree's leaves from left to right, and name a node by the first leaf below it. Going
//! left then keeps the name, so with parents taken before their children, a branch does only
//!
//! ```text
//! if leaf = its name and value > threshold, then leaf ← the name of its right child.
//! ```
//!
//! With each value replaced by its rank among the thresholds, that is three instructions on 64
//! rows. Every row meets every branch, which for some hundred of them is still faster than a walk.

use std::collections::BTreeMap;

use tuidao_core::simd::vectorized;
use tuidao_core::tree::{Node, Rule, Split, Tree};

use super::Ensemble;
use super::walk::Slot;
use crate::order::{Ladder, key};

/// The rows in a block: enough vectors that one's wait for a comparison is the others' turn.
const BLOCK: usize = 256;

#[derive(Clone, Copy)]
struct Gate {
    page: u32,
    /// A value of higher rank goes right.
    rank: u8,
    name: u8,
    right_name: u8,
}

#[derive(Clone)]
struct Mesh {
    gates: Vec<Gate>,
    /// The value of each leaf, from left to right.
    values: Vec<f64>,
    score: usize,
}

#[derive(Clone)]
pub struct Sieve {
    /// Up to 255 of a slot's thresholds, so that a rank fits a byte.
    pages: Vec<(Slot, Ladder)>,
    meshes: Vec<Mesh>,
    n_columns: usize,
    n_scores: usize,
}

impl Sieve {
    /// A block of fewer rows is better walked.
    pub const LEAST_ROWS: usize = 64;

    /// `None` if a tree has over 256 leaves or splits on categories, or if ranking would not pay.
    pub fn new(ensemble: &Ensemble) -> Option<Self> {
        let stages = || ensemble.stages_of(ensemble.rounds_in_use());
        let (mut slots, mut n_steps) = (BTreeMap::new(), 0);
        for (stage, _) in stages() {
            if stage.tree.n_leaves() > 256 {
                return None;
            }
            n_steps += stage.tree.depth();
            for node in stage.tree.nodes() {
                let Node::Branch { split, .. } = node else { continue };
                let Rule::Threshold(threshold) = split.rule else { return None };
                let slot = Slot::for_split(ensemble, split);
                slots.entry(slot.identity()).or_insert((slot, Vec::new())).1.push(key(threshold));
            }
        }
        let (mut pages, mut places) = (Vec::new(), BTreeMap::new());
        for (identity, (slot, mut keys)) in slots {
            keys.sort_unstable();
            keys.dedup();
            for keys in keys.chunks(255) {
                let page = pages.len() as u32;
                places.extend(
                    (0..=255).zip(keys).map(|(rank, &key)| ((identity, key), (page, rank))),
                );
                pages.push((slot, Ladder::new(keys)));
            }
        }
        let place = |split, threshold| {
            places[&(Slot::for_split(ensemble, split).identity(), key(threshold))]
        };
        let meshes = stages().map(|(stage, score)| Mesh::new(&stage.tree, score, place)).collect();
        let (n_columns, n_scores) = (ensemble.schema.n_columns(), ensemble.base.len());
        (4 * pages.len() < n_steps).then_some(Self { pages, meshes, n_columns, n_scores })
    }

    /// Adds the leaves of each row to its scores in `out`, with `add`, in the order of the trees.
    pub fn add(&self, rows: &[f64], out: &mut [f64], add: impl Fn(f64, f64) -> f64) {
        let (p, k) = (self.n_columns, self.n_scores);
        let (mut ranks, mut sums) = (vec![[0; BLOCK]; self.pages.len()], vec![[0.0; BLOCK]; k]);
        let (mut keys, mut values) = ([0; BLOCK], [0.0; 256]);
        for (rows, out) in rows.chunks(BLOCK * p).zip(out.chunks_mut(BLOCK * k)) {
            let n = out.len() / k;
            for ((slot, ladder), ranks) in self.pages.iter().zip(&mut ranks) {
                keys.iter_mut()
                    .zip(rows.chunks_exact(p))
                    .for_each(|(key, row)| *key = slot.read(row));
                ladder.rank(&keys[..n], &mut ranks[..n]);
            }
            for (row, out) in out.chunks_exact(k).enumerate() {
                sums.iter_mut().zip(out).for_each(|(sums, &out)| sums[row] = out);
            }
            for mesh in &self.meshes {
                // In an array that any byte can index, a look-up needs no check.
                values[..mesh.values.len()].copy_from_slice(&mesh.values);
                for (sum, &leaf) in sums[mesh.score][..n].iter_mut().zip(&sift(&mesh.gates, &ranks))
                {
                    *sum = add(*sum, values[usize::from(leaf)]);
                }
            }
            for (row, out) in out.chunks_exact_mut(k).enumerate() {
                sums.iter().zip(out).for_each(|(sums, out)| *out = sums[row]);
            }
        }
    }
}

/// The leaf of each row.
fn sift(gates: &[Gate], ranks: &[[u8; BLOCK]]) -> [u8; BLOCK] {
    vectorized(
        #[inline(always)]
        move || {
            let mut leaves = [0; BLOCK];
            for &Gate { page, rank, name, right_name } in gates {
                for (leaf, &own) in leaves.iter_mut().zip(&ranks[page as usize]) {
                    *leaf = if (*leaf == name) & (own > rank) { right_name } else { *leaf };
                }
            }
            leaves
        },
    )
}

impl Mesh {
    /// `place(split, threshold)` gives the threshold's page and rank.
    fn new<'a>(tree: &'a Tree, score: usize, place: impl Fn(Split<'a>, f64) -> (u32, u8)) -> Self {
        let mut n_leaves = vec![1; tree.n_nodes()];
        for (at, node) in tree.nodes().enumerate().rev() {
            if let Node::Branch { left, .. } = node {
                n_leaves[at] = n_leaves[left] + n_leaves[left + 1];
            }
        }
        let (mut gates, mut values) = (Vec::new(), vec![0.0; tree.n_leaves()]);
        let mut names = vec![0; tree.n_nodes()];
        for (at, node) in tree.nodes().enumerate() {
            match node {
                Node::Leaf(own) => values[names[at]] = own[0],
                Node::Branch { split, left } => {
                    let Rule::Threshold(threshold) = split.rule else { unreachable!("checked") };
                    (names[left], names[left + 1]) = (names[at], names[at] + n_leaves[left]);
                    let (page, rank) = place(split, threshold);
                    gates.push(Gate {
                        page,
                        rank,
                        name: names[at] as u8,
                        right_name: names[left + 1] as u8,
                    });
                }
            }
        }
        Self { gates, values, score }
    }
}
