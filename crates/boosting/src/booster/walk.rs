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
use crate::order::key;

/// The walks that advance in turn.
const LANES: usize = 64;

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Step {
    /// The [`key`] of the threshold, the number of a set of categories, or the bits of a leaf.
    operand: i64,
    /// With [`Step::CATEGORIES`] added in a split on categories. A leaf reads slot 0, which holds
    /// the least integer.
    slot: u32,
    left: u32,
}

impl Step {
    const CATEGORIES: u32 = 1 << 31;
}

/// One way to read a column.
#[derive(Clone, Copy)]
pub struct Slot {
    column: usize,
    reading: Reading,
    /// What NaN becomes: ±∞, or for categories NaN.
    missing: f64,
}

impl Slot {
    pub fn for_split(ensemble: &Ensemble, split: Split) -> Self {
        let missing = match split.rule {
            Rule::Categories { .. } => f64::NAN,
            Rule::Threshold(_) if split.missing_left => f64::NEG_INFINITY,
            Rule::Threshold(_) => f64::INFINITY,
        };
        Self { column: split.feature, reading: ensemble.reading(split.feature), missing }
    }

    /// What tells it from the ensemble's other slots.
    pub fn identity(&self) -> (usize, u64) {
        (self.column, self.missing.to_bits())
    }

    /// The [`key`] of its value in `row`, or for categories the value's bits.
    #[inline(always)]
    pub fn read(&self, row: &[f64]) -> i64 {
        let value = row[self.column];
        let value = if self.reading == Reading::AsItIs { value } else { self.reading.apply(value) };
        if self.missing.is_nan() {
            return value.to_bits() as i64;
        }
        std::hint::select_unpredictable(value.is_nan(), key(self.missing), key(value))
    }
}

#[derive(Clone, Copy)]
struct Root {
    step: usize,
    depth: usize,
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
    roots: Vec<Root>,
    /// From slot 1 on.
    slots: Vec<Slot>,
    sets: Vec<Set>,
    n_columns: usize,
    n_scores: usize,
}

impl Walker {
    pub fn new(ensemble: &Ensemble) -> Self {
        let (n_columns, n_scores) = (ensemble.schema.n_columns(), ensemble.base.len());
        let (mut walker, mut numbers) =
            (Self { n_columns, n_scores, ..Self::default() }, BTreeMap::new());
        for (stage, score) in ensemble.stages_of(ensemble.rounds_in_use()) {
            let first = walker.steps.len();
            walker.roots.push(Root { step: first, depth: stage.tree.depth(), score });
            for (at, node) in stage.tree.nodes().enumerate() {
                let (operand, slot, left) = match node {
                    Node::Leaf(values) => (values[0].to_bits() as i64, 0, at),
                    Node::Branch { split, left } => {
                        let slot = Slot::for_split(ensemble, split);
                        let slot = *numbers.entry(slot.identity()).or_insert_with(|| {
                            walker.slots.push(slot);
                            walker.slots.len() as u32
                        });
                        match split.rule {
                            Rule::Threshold(threshold) => (key(threshold), slot, left),
                            Rule::Categories { codes, left: listed_left } => {
                                walker.sets.push(Set::new(codes, listed_left, split.missing_left));
                                (walker.sets.len() as i64 - 1, slot + Step::CATEGORIES, left)
                            }
                        }
                    }
                };
                walker.steps.push(Step { operand, slot, left: (first + left) as u32 });
            }
        }
        walker
    }

    /// Adds the leaves of each row to its scores in `out`, with `add`, in the order of the trees.
    pub fn add(&self, rows: &[f64], out: &mut [f64], add: impl Fn(f64, f64) -> f64 + Copy) {
        let (p, k) = (self.n_columns, self.n_scores);
        if out.len() < 8 * k {
            let rows = rows.chunks_exact(p).zip(out.chunks_exact_mut(k));
            return rows.for_each(|(row, out)| self.add_row(row, out, add));
        }
        let mut slots = vec![[i64::MIN; LANES]; 1 + self.slots.len()];
        for (rows, out) in rows.chunks(LANES * p).zip(out.chunks_mut(LANES * k)) {
            for (keys, slot) in slots[1..].iter_mut().zip(&self.slots) {
                keys.iter_mut()
                    .zip(rows.chunks_exact(p))
                    .for_each(|(key, row)| *key = slot.read(row));
            }
            for root in &self.roots {
                let at = &mut [root.step; LANES][..out.len() / k];
                self.descend(at, root.depth, &slots);
                for (out, &leaf) in out.chunks_exact_mut(k).zip(&*at) {
                    out[root.score] = add(out[root.score], self.value(leaf));
                }
            }
        }
    }

    fn add_row(&self, row: &[f64], out: &mut [f64], add: impl Fn(f64, f64) -> f64) {
        with_scratch(1 + self.slots.len(), |slots| {
            let slots: &mut [[i64; 1]] = bytemuck::cast_slice_mut(slots);
            slots[0] = [i64::MIN];
            slots[1..].iter_mut().zip(&self.slots).for_each(|(key, slot)| *key = [slot.read(row)]);
            let mut at = [0; LANES];
            for roots in self.roots.chunks(LANES) {
                let (at, mut depth) = (&mut at[..roots.len()], 0);
                for (at, root) in at.iter_mut().zip(roots) {
                    (*at, depth) = (root.step, root.depth.max(depth));
                }
                self.descend(at, depth, slots);
                let values =
                    roots.iter().zip(at).map(|(root, leaf)| (root.score, self.value(*leaf)));
                match out {
                    [sum] => *sum = values.fold(*sum, |sum, (_, value)| add(sum, value)),
                    _ => values.for_each(|(score, value)| out[score] = add(out[score], value)),
                }
            }
        });
    }

    #[inline]
    fn value(&self, leaf: usize) -> f64 {
        f64::from_bits(self.steps[leaf].operand as u64)
    }

    /// Moves the walks `at` down to their leaves, none deeper than `depth`. Each has a row of its
    /// own in `slots`, or all share one.
    fn descend<const ROWS: usize>(&self, at: &mut [usize], depth: usize, slots: &[[i64; ROWS]]) {
        for level in 1..depth + 1 {
            if self.sets.is_empty() {
                step::<false, ROWS>(at, &self.steps, &self.sets, slots);
            } else {
                step::<true, ROWS>(at, &self.steps, &self.sets, slots);
            }
            // In a lopsided tree, most walks end long before the deepest leaf.
            if level >= 8 && at.iter().all(|&at| self.steps[at].slot == 0) {
                break;
            }
        }
    }
}

/// Moves each walk down one level. Inlined, it would lose its registers to the loops around it.
#[inline(never)]
fn step<const SETS: bool, const ROWS: usize>(
    at: &mut [usize],
    steps: &[Step],
    sets: &[Set],
    slots: &[[i64; ROWS]],
) {
    for (lane, at) in (0..LANES).zip(at) {
        let Step { operand, slot, left } = steps[*at];
        let goes_right = if SETS && slot >= Step::CATEGORIES {
            let bits = slots[(slot - Step::CATEGORIES) as usize][lane % ROWS];
            !sets[operand as usize].goes_left(f64::from_bits(bits as u64))
        } else {
            slots[slot as usize][lane % ROWS] > operand
        };
        *at = left as usize + usize::from(goes_right);
    }
}
