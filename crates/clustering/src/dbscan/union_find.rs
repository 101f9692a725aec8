//! Lock-free union–find with path halving: disjoint sets that many threads can join at once.
//!
//! A member's parent is never greater than itself, so there is no cycle. A root gets a parent only
//! by compare-and-swap, so no union is lost. The final sets do not depend on the order of the unions.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

pub struct UnionFind(Vec<AtomicU32>);

impl UnionFind {
    /// Each of `len` members in a set of its own.
    pub fn new(len: usize) -> Self {
        Self((0..len as u32).map(AtomicU32::new).collect())
    }

    /// The root of the set of `member`. Members with the same root are in one set for good.
    #[inline]
    pub fn find(&self, mut member: u32) -> u32 {
        loop {
            let parent = self.0[member as usize].load(Relaxed);
            let grandparent = self.0[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            self.0[member as usize].store(grandparent, Relaxed);
            member = grandparent;
        }
    }

    /// Joins the sets of `a` and `b`.
    #[inline]
    pub fn union(&self, mut a: u32, mut b: u32) {
        loop {
            (a, b) = (self.find(a), self.find(b));
            let (low, high) = (a.min(b), a.max(b));
            if a == b || self.0[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok()
            {
                return;
            }
        }
    }

    /// Puts `member`, which no other thread has touched, under the smaller `parent`.
    #[inline]
    pub fn attach(&self, member: u32, parent: u32) {
        self.0[member as usize].store(parent, Relaxed);
    }
}
