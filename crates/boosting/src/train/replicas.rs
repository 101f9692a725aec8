//! Growing the trees of a round side by side, for several classes, targets or quantiles.
//!
//! Each of them depends only on the scores at the start of the round. So a thread can grow whole trees
//! on a replica of the rows, which shares their bins. It then waits for no other thread between levels,
//! and its histograms stay in its own cache. The trees are those that one thread would grow.

use std::sync::atomic::{AtomicUsize, Ordering};

use tuidao_core::{memory, parallel};

use super::histogram::BIN_BYTES;
use super::local::LocalData;
use crate::Result;

/// The bytes still free for replicas and their histograms. All fits of the process share them, as a
/// search runs many at once.
static FREE_BYTES: AtomicUsize = AtomicUsize::new(256 << 20);

/// The histograms that a depth-wise tree keeps for each level.
const HISTOGRAMS_PER_LEVEL: usize = 3;

/// The depth that is assumed for a tree with no limit.
const USUAL_DEPTH: usize = 20;

/// Room for some replicas, which returns to its budget when this is dropped.
struct Reservation<'a> {
    free_bytes: &'a AtomicUsize,
    count: usize,
    bytes_each: usize,
}

impl<'a> Reservation<'a> {
    /// Room for as many as fit, up to `wanted`. `None` if that is fewer than two, which would not help.
    fn new(free_bytes: &'a AtomicUsize, wanted: usize, bytes_each: usize) -> Option<Self> {
        let count = |free: usize| wanted.min(free / bytes_each);
        let take = |free| (count(free) >= 2).then(|| free - count(free) * bytes_each);
        let before = free_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).ok()?;
        Some(Self { free_bytes, count: count(before), bytes_each })
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.free_bytes.fetch_add(self.count * self.bytes_each, Ordering::Relaxed);
    }
}

/// Two or more copies of a fit's rows.
pub struct Replicas {
    copies: Vec<LocalData>,
    _room: Reservation<'static>,
}

/// A replica of `data` for each thread, as far as they help and fit.
pub fn replicate(data: &LocalData) -> Option<Replicas> {
    let (params, objective) = (&data.plan.params, &data.plan.objective);
    // A loss of the user's own is called by one thread at a time.
    if objective.n_outputs == 1 || objective.is_joint {
        return None;
    }
    let n_histograms = match (params.max_leaves, params.max_depth) {
        (0, 0) => HISTOGRAMS_PER_LEVEL * USUAL_DEPTH,
        (0, depth) => HISTOGRAMS_PER_LEVEL.saturating_mul(depth),
        (n_leaves, _) => n_leaves,
    };
    let groups = data.rows.layout.groups.iter();
    let histogram_bytes = BIN_BYTES * groups.map(|group| group.n_bins).sum::<usize>();
    let bytes = histogram_bytes.saturating_mul(n_histograms).saturating_add(data.rows.own_bytes());
    let wanted = rayon::current_num_threads().min(objective.n_outputs);
    let room = Reservation::new(&FREE_BYTES, wanted, bytes)?;
    // A clone that finds no memory would end the process.
    memory::ensure(room.count * bytes).ok()?;
    Some(Replicas { copies: (0..room.count).map(|_| data.clone()).collect(), _room: room })
}

/// Calls `grow` for each output, with a replica, and brings the scores that it changes back to `data`.
pub fn for_each_output<T: Send>(
    data: &mut LocalData,
    Replicas { copies: replicas, .. }: &mut Replicas,
    grow: impl Fn(&mut LocalData, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (n_outputs, next) = (data.plan.objective.n_outputs, AtomicUsize::new(0));
    let grow_some = |replica: &mut LocalData| {
        let untaken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let grow_one = |output| {
            replica.rows.copy_scores(&data.rows, output);
            (output, grow(replica, output))
        };
        Vec::from_iter(untaken.take_while(|&output| output < n_outputs).map(grow_one))
    };
    let mut grown = Vec::with_capacity(n_outputs);
    for (trees, replica) in parallel::map(&mut *replicas, 1, grow_some).into_iter().zip(&*replicas)
    {
        trees.iter().for_each(|&(output, _)| data.rows.copy_scores(&replica.rows, output));
        grown.extend(trees);
    }
    grown.sort_by_key(|&(output, _)| output);
    grown.into_iter().map(|(_, tree)| tree).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fits_share_one_budget_and_give_it_back() {
        let free = AtomicUsize::new(100);
        let reserve = |wanted| Reservation::new(&free, wanted, 15);
        let held = [1, 4, 4, 4].map(reserve);
        let counts = held.each_ref().map(|room| room.as_ref().map(|room| room.count));
        assert_eq!(counts, [None, Some(4), Some(2), None]);
        drop(held);
        assert_eq!(free.load(Ordering::Relaxed), 100);
    }
}
