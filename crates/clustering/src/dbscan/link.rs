//! The second stage: joining core points that are neighbours.
//!
//! A subtree links each of its halves, and then the pairs across them. A subtree is *united* when
//! all its core points are known to be in one set. Two united subtrees of the same set have nothing
//! to add, however many neighbours they hold, so a large ε costs no more than a small one.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tuidao_core::{Monitor, Result};

use super::density::Kinds;
use super::neighbours::Neighbours;
use super::sets::Sets;
use super::tree::Node;
use crate::lanes::{LANES, members};

const NO_CORE: u32 = u32::MAX;

struct Linker<'a> {
    neighbours: &'a Neighbours<'a>,
    kinds: &'a [Kinds],
    monitor: &'a Monitor,
    sets: Sets,
    /// The position of the first core point of each node.
    delegates: Vec<u32>,
    united: Vec<AtomicBool>,
}

/// The clusters of core points, as sets of positions.
pub fn link(neighbours: &Neighbours, kinds: &[Kinds], monitor: &Monitor) -> Result<Sets> {
    let tree = neighbours.tree;
    let first_core =
        |leaf: usize| members(kinds[leaf].core).next().map(|lane| position(leaf, lane));
    let linker = Linker {
        neighbours,
        kinds,
        monitor,
        sets: Sets::new(tree.rows.len()),
        delegates: tree.fold(|leaf| first_core(leaf).unwrap_or(NO_CORE), u32::min),
        united: (0..tree.n_nodes()).map(|_| AtomicBool::new(false)).collect(),
    };
    linker.inside(tree.root()).map(|()| linker.sets)
}

fn position(leaf: usize, lane: usize) -> u32 {
    (leaf * LANES + lane) as u32
}

impl Linker<'_> {
    /// Links the pairs within `node`.
    fn inside(&self, node: Node) -> Result<()> {
        if self.delegates[node.id] == NO_CORE {
            return Ok(());
        }
        let Some([left, right]) = node.children() else {
            self.inside_leaf(node);
            return self.monitor.poll();
        };
        node.both(|| self.inside(left), || self.inside(right))?;
        self.across(left, right)?;
        self.review(node);
        Ok(())
    }

    fn inside_leaf(&self, node: Node) {
        let (leaf, core) = (node.first_leaf, self.kinds[node.first_leaf].core);
        let found = match self.neighbours.are_close(node, node) {
            true => [core; LANES],
            false => self.neighbours.between(leaf, core, leaf),
        };
        let mut left = core;
        while let Some(first) = members(left).next() {
            let (mut group, mut frontier) = (0, 1 << first);
            while frontier != 0 {
                group |= frontier;
                frontier =
                    members(frontier).fold(0, |next, lane| next | found[lane]) & core & !group;
            }
            members(group)
                .for_each(|lane| self.sets.attach(position(leaf, lane), position(leaf, first)));
            self.united[node.id].store(group == core, Relaxed);
            left &= !group;
        }
    }

    /// Links the pairs with one point in `a` and one in `b`.
    fn across(&self, a: Node, b: Node) -> Result<()> {
        let (of_a, of_b) = (self.delegates[a.id], self.delegates[b.id]);
        if of_a == NO_CORE || of_b == NO_CORE {
            return Ok(());
        }
        let are_united = self.is_united(a) && self.is_united(b);
        if are_united && self.sets.find(of_a) == self.sets.find(of_b)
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
                small.both(|| self.across(left, small), || self.across(right, small))?;
                self.review(large);
            }
        }
        Ok(())
    }

    fn across_leaves(&self, a: Node, b: Node) {
        // Only points outside the set of a united leaf have anything to gain from it.
        let (a, b) = if self.is_united(a) { (b, a) } else { (a, b) };
        let (from, to) = (a.first_leaf, b.first_leaf);
        let mut wanted = self.kinds[from].core & self.neighbours.reaching(a, b);
        if self.is_united(b) && !self.is_united(a) {
            let root = self.sets.find(self.delegates[b.id]);
            let joined =
                members(wanted).filter(|&lane| self.sets.find(position(from, lane)) == root);
            wanted = joined.fold(wanted, |wanted, lane| wanted & !(1 << lane));
        }
        if wanted == 0 {
            return;
        }
        let found = self.neighbours.between(from, wanted, to);
        let (once_each, mut linked) = (self.is_united(b), false);
        for lane in members(wanted) {
            for other in
                members(found[lane] & self.kinds[to].core).take(if once_each { 1 } else { LANES })
            {
                self.sets.union(position(from, lane), position(to, other));
                linked = true;
            }
            if linked && once_each && self.is_united(a) {
                return;
            }
        }
        if linked {
            self.review(a);
            self.review(b);
        }
    }

    fn is_united(&self, node: Node) -> bool {
        self.united[node.id].load(Relaxed)
    }

    /// Notes if `node` has become united.
    fn review(&self, node: Node) {
        if self.is_united(node) {
            return;
        }
        let root = self.sets.find(self.delegates[node.id]);
        let is_united = match node.children() {
            Some(halves) => halves.into_iter().all(|half| match self.delegates[half.id] {
                NO_CORE => true,
                delegate => self.is_united(half) && self.sets.find(delegate) == root,
            }),
            None => members(self.kinds[node.first_leaf].core)
                .all(|lane| self.sets.find(position(node.first_leaf, lane)) == root),
        };
        if is_united {
            self.united[node.id].store(true, Relaxed);
        }
    }
}
