//! The second stage: a dual-tree traversal that joins neighbouring core points by union–find.
//!
//! A subtree links each of its halves, and then the pairs across them. A subtree is *connected*
//! when all its core points are known to be in one set. Two connected subtrees of the same set have
//! nothing to add, however many neighbours they hold, so a large ε costs no more than a small one.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tuidao_core::{Monitor, Result};

use super::density::PointTypes;
use super::kd_tree::Node;
use super::neighbours::Neighbours;
use super::union_find::UnionFind;
use crate::lanes::{LANES, set_lanes};

const NO_CORE: u32 = u32::MAX;

struct Linker<'a> {
    neighbours: &'a Neighbours<'a>,
    types: &'a [PointTypes],
    monitor: &'a Monitor,
    sets: UnionFind,
    /// The position of the first core point of each node.
    representatives: Vec<u32>,
    connected: Vec<AtomicBool>,
}

/// The clusters of core points, as sets of positions.
pub fn link(neighbours: &Neighbours, types: &[PointTypes], monitor: &Monitor) -> Result<UnionFind> {
    let tree = neighbours.tree;
    let first_core =
        |leaf: usize| set_lanes(types[leaf].core).next().map(|lane| position(leaf, lane));
    let linker = Linker {
        neighbours,
        types,
        monitor,
        sets: UnionFind::new(tree.rows.len()),
        representatives: tree.fold(|leaf| first_core(leaf).unwrap_or(NO_CORE), u32::min),
        connected: (0..tree.n_nodes()).map(|_| AtomicBool::new(false)).collect(),
    };
    linker.inside(tree.root()).map(|()| linker.sets)
}

fn position(leaf: usize, lane: usize) -> u32 {
    (leaf * LANES + lane) as u32
}

impl Linker<'_> {
    /// Links the pairs within `node`.
    fn inside(&self, node: Node) -> Result<()> {
        if self.representatives[node.id] == NO_CORE {
            return Ok(());
        }
        let Some([left, right]) = node.children() else {
            self.inside_leaf(node);
            return self.monitor.poll();
        };
        node.join(|| self.inside(left), || self.inside(right))?;
        self.across(left, right)?;
        self.update_connected(node);
        Ok(())
    }

    fn inside_leaf(&self, node: Node) {
        let (leaf, core) = (node.first_leaf, self.types[node.first_leaf].core);
        let found = match self.neighbours.are_close(node, node) {
            true => [core; LANES],
            false => self.neighbours.between(leaf, core, leaf),
        };
        let mut left = core;
        while let Some(first) = set_lanes(left).next() {
            let (mut group, mut frontier) = (0, 1 << first);
            while frontier != 0 {
                group |= frontier;
                frontier =
                    set_lanes(frontier).fold(0, |next, lane| next | found[lane]) & core & !group;
            }
            set_lanes(group)
                .for_each(|lane| self.sets.attach(position(leaf, lane), position(leaf, first)));
            self.connected[node.id].store(group == core, Relaxed);
            left &= !group;
        }
    }

    /// Links the pairs with one point in `a` and one in `b`.
    fn across(&self, a: Node, b: Node) -> Result<()> {
        let (of_a, of_b) = (self.representatives[a.id], self.representatives[b.id]);
        if of_a == NO_CORE || of_b == NO_CORE {
            return Ok(());
        }
        let are_connected = self.is_connected(a) && self.is_connected(b);
        if are_connected && self.sets.find(of_a) == self.sets.find(of_b)
            || self.neighbours.are_apart(a, b)
        {
            return Ok(());
        }
        let (large, small) = if a.n_leaves >= b.n_leaves { (a, b) } else { (b, a) };
        match large.children() {
            None => self.across_leaves(a, b),
            Some([left, right]) => {
                if large.n_leaves >= 8 {
                    self.monitor.poll()?;
                }
                small.join(|| self.across(left, small), || self.across(right, small))?;
                self.update_connected(large);
            }
        }
        Ok(())
    }

    fn across_leaves(&self, a: Node, b: Node) {
        // Only points outside the set of a connected leaf have anything to gain from it.
        let (a, b) = if self.is_connected(a) { (b, a) } else { (a, b) };
        let (from, to) = (a.first_leaf, b.first_leaf);
        let mut wanted = self.types[from].core & self.neighbours.may_reach(a, b);
        if self.is_connected(b) && !self.is_connected(a) {
            let root = self.sets.find(self.representatives[b.id]);
            let joined =
                set_lanes(wanted).filter(|&lane| self.sets.find(position(from, lane)) == root);
            wanted = joined.fold(wanted, |wanted, lane| wanted & !(1 << lane));
        }
        if wanted == 0 {
            return;
        }
        let found = self.neighbours.between(from, wanted, to);
        let (once_each, mut linked) = (self.is_connected(b), false);
        for lane in set_lanes(wanted) {
            for other in
                set_lanes(found[lane] & self.types[to].core).take(if once_each { 1 } else { LANES })
            {
                self.sets.union(position(from, lane), position(to, other));
                linked = true;
            }
            if linked && once_each && self.is_connected(a) {
                return;
            }
        }
        if linked {
            self.update_connected(a);
            self.update_connected(b);
        }
    }

    fn is_connected(&self, node: Node) -> bool {
        self.connected[node.id].load(Relaxed)
    }

    /// Notes if `node` has become connected.
    fn update_connected(&self, node: Node) {
        if self.is_connected(node) {
            return;
        }
        let root = self.sets.find(self.representatives[node.id]);
        let is_connected = match node.children() {
            Some(halves) => halves.into_iter().all(|half| match self.representatives[half.id] {
                NO_CORE => true,
                representative => self.is_connected(half) && self.sets.find(representative) == root,
            }),
            None => set_lanes(self.types[node.first_leaf].core)
                .all(|lane| self.sets.find(position(node.first_leaf, lane)) == root),
        };
        if is_connected {
            self.connected[node.id].store(true, Relaxed);
        }
    }
}
