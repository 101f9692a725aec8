//! VPred: predicated walks, many of them interleaved.
//!
//! All trees are compiled into one array of nodes. A step is `node = left + (slot > threshold)`,
//! with no branch that depends on the data, and a leaf steps to itself. One walk is a chain of
//! dependent loads, so many advance in turn: the rows of a block in one tree, or one row in many.

use std::collections::BTreeMap;

use super::ensemble::{BoostedTrees, add_in_f32, add_in_f64};
use super::slot::Slot;
use crate::memory;
use crate::model::with_scratch;
use crate::ordered::key_f64;
use crate::tree::layout::Node;
use crate::tree::split::Rule;

/// The walks that advance in turn.
const LANES: usize = 64;

/// Fewer rows than this fill the lanes better with their trees.
const MIN_BLOCK_ROWS: usize = 8;

/// From this depth on, it pays to look whether all walks have ended.
const EARLY_EXIT_DEPTH: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(16))]
struct CompiledNode {
    /// The ordered key of the threshold, the number of a set of categories, or the bits of a leaf.
    operand: i64,
    /// With [`Self::CATEGORIES`] added in a split on categories. A leaf reads slot 0, which holds
    /// the least integer.
    slot: u32,
    left: u32,
}

impl CompiledNode {
    const CATEGORIES: u32 = 1 << 31;
}

#[derive(Clone, Copy)]
struct Root {
    node: usize,
    depth: usize,
    output: usize,
}

/// A split on categories.
#[derive(Clone)]
struct CategorySet {
    /// A bit for each code below 256 that is listed.
    small: [u64; 4],
    /// The other listed codes, in rising order.
    large: Vec<u32>,
    listed_left: bool,
    missing_left: bool,
}

impl CategorySet {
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
pub struct VPred {
    nodes: Vec<CompiledNode>,
    roots: Vec<Root>,
    /// From slot 1 on.
    slots: Vec<Slot>,
    sets: Vec<CategorySet>,
    n_columns: usize,
    n_outputs: usize,
}

impl VPred {
    /// `None` if the nodes are too many to number, or to hold.
    pub fn new(trees: BoostedTrees) -> Option<Self> {
        let n_nodes = Some(trees.n_nodes()).filter(|&n| n < CompiledNode::CATEGORIES as usize)?;
        let mut vpred = Self {
            nodes: memory::with_capacity(n_nodes).ok()?,
            n_columns: trees.ensemble.n_columns(),
            n_outputs: trees.ensemble.n_outputs(),
            ..Self::default()
        };
        let mut slot_numbers = BTreeMap::new();
        for (tree, output) in trees.iter() {
            let first = vpred.nodes.len();
            vpred.roots.push(Root { node: first, depth: tree.depth(), output });
            for (index, node) in tree.nodes().enumerate() {
                let (split, left) = match node {
                    Node::Branch { split, left } => (split, (first + left) as u32),
                    Node::Leaf(values) => {
                        let (operand, left) = (values[0].to_bits() as i64, (first + index) as u32);
                        vpred.nodes.push(CompiledNode { operand, slot: 0, left });
                        continue;
                    }
                };
                let slot = Slot::for_split(trees, split);
                let slot = *slot_numbers.entry(slot.id()).or_insert_with(|| {
                    vpred.slots.push(slot);
                    vpred.slots.len() as u32
                });
                let (operand, slot) = match split.rule {
                    Rule::Threshold(threshold) => (key_f64(threshold), slot),
                    Rule::Categories { codes, left: listed_left } => {
                        memory::reserve(&mut vpred.sets, 1).ok()?;
                        vpred.sets.push(CategorySet::new(codes, listed_left, split.missing_left));
                        (vpred.sets.len() as i64 - 1, slot + CompiledNode::CATEGORIES)
                    }
                };
                vpred.nodes.push(CompiledNode { operand, slot, left });
            }
        }
        Some(vpred)
    }

    /// Adds the leaves of each row to its outputs in `out`, in the order of the trees.
    pub fn add_leaves(&self, rows: &[f64], out: &mut [f64], sums_in_f32: bool) {
        if sums_in_f32 { self.add(rows, out, add_in_f32) } else { self.add(rows, out, add_in_f64) }
    }

    fn add(&self, rows: &[f64], out: &mut [f64], add: impl Fn(f64, f64) -> f64 + Copy) {
        let (p, k) = (self.n_columns, self.n_outputs);
        if out.len() < MIN_BLOCK_ROWS * k {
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
                let walks = &mut [root.node; LANES][..out.len() / k];
                self.descend(walks, root.depth, &slots);
                for (out, &leaf) in out.chunks_exact_mut(k).zip(&*walks) {
                    out[root.output] = add(out[root.output], self.value(leaf));
                }
            }
        }
    }

    fn add_row(&self, row: &[f64], out: &mut [f64], add: impl Fn(f64, f64) -> f64) {
        with_scratch(1 + self.slots.len(), |slots| {
            let slots: &mut [[i64; 1]] = bytemuck::cast_slice_mut(slots);
            slots[0] = [i64::MIN];
            slots[1..].iter_mut().zip(&self.slots).for_each(|(key, slot)| *key = [slot.read(row)]);
            let mut walks = [0; LANES];
            for roots in self.roots.chunks(LANES) {
                let (walks, mut depth) = (&mut walks[..roots.len()], 0);
                for (node, root) in walks.iter_mut().zip(roots) {
                    (*node, depth) = (root.node, root.depth.max(depth));
                }
                self.descend(walks, depth, slots);
                let values =
                    roots.iter().zip(walks).map(|(root, leaf)| (root.output, self.value(*leaf)));
                match out {
                    [sum] => *sum = values.fold(*sum, |sum, (_, value)| add(sum, value)),
                    _ => values.for_each(|(output, value)| out[output] = add(out[output], value)),
                }
            }
        });
    }

    #[inline]
    fn value(&self, leaf: usize) -> f64 {
        f64::from_bits(self.nodes[leaf].operand as u64)
    }

    /// Moves the `walks` down to their leaves, none deeper than `depth`. Each has a row of its own
    /// in `slots`, or all share one.
    fn descend<const ROWS: usize>(&self, walks: &mut [usize], depth: usize, slots: &[[i64; ROWS]]) {
        for level in 1..depth + 1 {
            if self.sets.is_empty() {
                step::<false, ROWS>(walks, &self.nodes, &self.sets, slots);
            } else {
                step::<true, ROWS>(walks, &self.nodes, &self.sets, slots);
            }
            // In a lopsided tree, most walks end long before the deepest leaf.
            if level >= EARLY_EXIT_DEPTH && walks.iter().all(|&node| self.nodes[node].slot == 0) {
                break;
            }
        }
    }
}

/// Moves each walk down one level. Inlined, it would lose its registers to the loops around it.
#[inline(never)]
fn step<const SETS: bool, const ROWS: usize>(
    walks: &mut [usize],
    nodes: &[CompiledNode],
    sets: &[CategorySet],
    slots: &[[i64; ROWS]],
) {
    for (lane, node) in (0..LANES).zip(walks) {
        let CompiledNode { operand, slot, left } = nodes[*node];
        let goes_right = if SETS && slot >= CompiledNode::CATEGORIES {
            let bits = slots[(slot - CompiledNode::CATEGORIES) as usize][lane % ROWS];
            !sets[operand as usize].goes_left(f64::from_bits(bits as u64))
        } else {
            slots[slot as usize][lane % ROWS] > operand
        };
        *node = left as usize + usize::from(goes_right);
    }
}
