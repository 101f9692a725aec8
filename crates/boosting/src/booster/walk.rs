//! The trees laid out for prediction, and walked with no branch that depends on the data.
//!
//! A row is first copied into *slots*: a column has one slot in which NaN became −∞ and one in which
//! it became +∞, and each split reads the one that sends missing values its way. A step is then
//! `node = left + (slot > threshold)`, and a leaf steps to itself. One walk is a chain of dependent
//! loads, so many advance in turn: the rows of a block in one tree, or one row in many trees.

use std::collections::BTreeMap;

use tuidao_core::model::with_scratch;
use tuidao_core::tree::{Node, Rule, Split};

use super::{Ensemble, Reading};

/// The walks that advance in turn.
const LANES: usize = 16;

/// The rows that pass through a tree while it is in cache.
const BLOCK: usize = 64;

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Step {
    /// +∞ in a leaf, and the number of its set in a split on categories.
    threshold: f64,
    /// The slot, with [`Step::CATEGORIES`] added in a split on categories.
    slot: u32,
    left: u32,
}

impl Step {
    const CATEGORIES: u32 = 1 << 31;
}

#[derive(Clone, Copy)]
struct Slot {
    column: usize,
    reading: Reading,
    /// What NaN becomes: ±∞, or for categories NaN.
    missing: f64,
}

#[derive(Clone, Copy)]
struct Root {
    step: u32,
    depth: u32,
    score: usize,
}

/// A split on categories.
#[derive(Clone)]
struct Set {
    /// A bit for each small code that is listed.
    small: [u64; 4],
    /// The other listed codes, in rising order.
    large: Vec<u32>,
    listed_left: bool,
    missing_left: bool,
}

impl Set {
    fn new(codes: &[u32], listed_left: bool, missing_left: bool) -> Self {
        let (few, large) = codes.split_at(codes.partition_point(|&code| code < 256));
        let mut small = [0; 4];
        few.iter().for_each(|&code| small[code as usize / 64] |= 1 << (code % 64));
        Self { small, large: large.to_vec(), listed_left, missing_left }
    }

    #[inline(always)]
    fn goes_left(&self, value: f64) -> bool {
        let code = value as u32;
        let listed = match self.small.get(code as usize / 64) {
            Some(word) => word >> (code % 64) & 1 == 1,
            None => self.large.binary_search(&code).is_ok(),
        };
        let known = (listed & (f64::from(code) == value)) == self.listed_left;
        if value.is_nan() { self.missing_left } else { known }
    }
}

#[derive(Clone, Default)]
pub struct Walker {
    steps: Vec<Step>,
    /// The value of each step that is a leaf.
    values: Vec<f64>,
    roots: Vec<Root>,
    slots: Vec<Slot>,
    sets: Vec<Set>,
    n_columns: usize,
    n_scores: usize,
}

impl Walker {
    pub fn new(ensemble: &Ensemble) -> Self {
        let (n_columns, n_scores) = (ensemble.schema.n_columns(), ensemble.base.len());
        let mut walker = Self { n_columns, n_scores, ..Self::default() };
        let mut numbers = BTreeMap::new();
        let mut slot = |slots: &mut Vec<Slot>, column: usize, missing: f64| {
            *numbers.entry((column, missing.to_bits())).or_insert_with(|| {
                slots.push(Slot { column, reading: ensemble.reading(column), missing });
                slots.len() as u32 - 1
            })
        };
        for (stage, score) in ensemble.stages_of(ensemble.rounds_in_use()) {
            let first = walker.steps.len();
            walker.roots.push(Root { step: first as u32, depth: stage.tree.depth() as u32, score });
            for (at, node) in stage.tree.nodes().enumerate() {
                let (threshold, slot, left, value) = match node {
                    Node::Leaf(values) => (f64::INFINITY, 0, at, values[0]),
                    Node::Branch { split: Split { feature, rule, missing_left }, left } => {
                        match rule {
                            Rule::Threshold(threshold) => {
                                let missing =
                                    if missing_left { f64::NEG_INFINITY } else { f64::INFINITY };
                                (threshold, slot(&mut walker.slots, feature, missing), left, 0.0)
                            }
                            Rule::Categories { codes, left: listed_left } => {
                                walker.sets.push(Set::new(codes, listed_left, missing_left));
                                let slot =
                                    slot(&mut walker.slots, feature, f64::NAN) | Step::CATEGORIES;
                                ((walker.sets.len() - 1) as f64, slot, left, 0.0)
                            }
                        }
                    }
                };
                walker.steps.push(Step { threshold, slot, left: (first + left) as u32 });
                walker.values.push(value);
            }
        }
        walker
    }

    /// Adds the leaves of each row to its scores in `out`, with `add`, in the order of the trees.
    pub fn add(&self, rows: &[f64], out: &mut [f64], add: impl Fn(f64, f64) -> f64 + Copy) {
        if self.sets.is_empty() {
            self.add_rows::<false>(rows, out, add);
        } else {
            self.add_rows::<true>(rows, out, add);
        }
    }

    fn add_rows<const SETS: bool>(
        &self,
        rows: &[f64],
        out: &mut [f64],
        add: impl Fn(f64, f64) -> f64 + Copy,
    ) {
        let (p, k) = (self.n_columns, self.n_scores);
        let whole = out.len() / k / LANES * LANES;
        let ((rows, last_rows), (out, last_out)) =
            (rows.split_at(whole * p), out.split_at_mut(whole * k));
        if whole > 0 {
            let mut slots = vec![[0.0; BLOCK]; self.slots.len()];
            for (rows, out) in rows.chunks(BLOCK * p).zip(out.chunks_mut(BLOCK * k)) {
                for (values, slot) in slots.iter_mut().zip(&self.slots) {
                    values
                        .iter_mut()
                        .zip(rows.chunks_exact(p))
                        .for_each(|(v, row)| *v = slot.read(row));
                }
                self.add_block::<SETS>(&slots, out, add);
            }
        }
        for (row, out) in last_rows.chunks_exact(p).zip(last_out.chunks_exact_mut(k)) {
            with_scratch(self.slots.len(), |slots| {
                slots.iter_mut().zip(&self.slots).for_each(|(value, slot)| *value = slot.read(row));
                self.add_row::<SETS>(slots, out, add);
            });
        }
    }

    fn add_block<const SETS: bool>(
        &self,
        slots: &[[f64; BLOCK]],
        out: &mut [f64],
        add: impl Fn(f64, f64) -> f64,
    ) {
        let k = self.n_scores;
        for root in &self.roots {
            for (out, part) in out.chunks_exact_mut(LANES * k).zip(0..BLOCK / LANES) {
                let value = |lane: usize, slot: usize| slots[slot][part * LANES + lane];
                let leaves = self.descend::<SETS>([root.step; LANES], root.depth, value);
                for (lane, leaf) in leaves.into_iter().enumerate() {
                    let sum = &mut out[lane * k + root.score];
                    *sum = add(*sum, self.values[leaf as usize]);
                }
            }
        }
    }

    fn add_row<const SETS: bool>(
        &self,
        slots: &[f64],
        out: &mut [f64],
        add: impl Fn(f64, f64) -> f64,
    ) {
        for roots in self.roots.chunks(LANES) {
            let starts = std::array::from_fn(|lane| roots[lane.min(roots.len() - 1)].step);
            let depth = roots.iter().map(|root| root.depth).max().unwrap_or(0);
            let leaves = self.descend::<SETS>(starts, depth, |_, slot| slots[slot]);
            let values = roots
                .iter()
                .zip(leaves)
                .map(|(root, leaf)| (root.score, self.values[leaf as usize]));
            match out {
                [sum] => *sum = values.fold(*sum, |sum, (_, value)| add(sum, value)),
                _ => values.for_each(|(score, value)| out[score] = add(out[score], value)),
            }
        }
    }

    /// The leaves below the steps `at`, none deeper than `depth`. `value(lane, slot)` is the input.
    #[inline(always)]
    fn descend<const SETS: bool>(
        &self,
        mut at: [u32; LANES],
        depth: u32,
        value: impl Fn(usize, usize) -> f64,
    ) -> [u32; LANES] {
        let steps = &self.steps[..];
        for level in 1..depth + 1 {
            for (lane, at) in at.iter_mut().enumerate() {
                let Step { threshold, slot, left } = steps[*at as usize];
                let goes_right = if SETS && slot >= Step::CATEGORIES {
                    let value = value(lane, (slot - Step::CATEGORIES) as usize);
                    !self.sets[threshold as usize].goes_left(value)
                } else {
                    value(lane, slot as usize) > threshold
                };
                *at = left + u32::from(goes_right);
            }
            // In a lopsided tree, most walks end long before the deepest leaf.
            if level >= 8 && level % 4 == 0 && at.iter().all(|&at| steps[at as usize].left == at) {
                break;
            }
        }
        at
    }
}

impl Slot {
    #[inline(always)]
    fn read(&self, row: &[f64]) -> f64 {
        let value = row[self.column];
        let value = if self.reading == Reading::AsItIs { value } else { self.reading.apply(value) };
        if value.is_nan() { self.missing } else { value }
    }
}
