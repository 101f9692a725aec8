//! Tasks on rayon's threads, with results and errors in the order of the items.
//!
//! rayon's parallel iterators are compiled anew for each closure, at tens of kilobytes of machine code
//! a use. These functions hand rayon trait objects, so it is compiled once. That costs an indirect call
//! for each item, so an item should be a block of work and not a single value.
//!
//! A thread that waits here takes up other tasks. So never call these while holding a lock.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Result, memory};

/// A thread gets at most about this many tasks from one call: enough to even out unequal ones.
const TASKS_PER_THREAD: usize = 64;

type Task<'a> = &'a mut (dyn FnMut() + Send);

fn join_tasks(first: Task, second: Task) {
    rayon::join(first, second);
}

fn enter_pool(task: Task) {
    rayon::scope(|_| task());
}

/// Both results, which two threads may compute.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut first, mut second, mut a, mut b) = (Some(first), Some(second), None, None);
    join_tasks(&mut || a = first.take().map(|run| run()), &mut || {
        b = second.take().map(|run| run())
    });
    a.zip(b).expect("both tasks have run")
}

/// Runs `work` on a thread of the pool, from where its parallel steps cost no wake-up call.
pub fn in_pool<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let (mut work, mut result) = (Some(work), None);
    enter_pool(&mut || result = work.take().map(|run| run()));
    result.expect("the task has run")
}

/// Calls `work` with each item. A task has at least `min_len` of them, and a lone task wakes no pool.
pub fn for_each<T: Send>(
    items: impl IntoIterator<Item = T>,
    min_len: usize,
    work: impl Fn(T) + Sync,
) {
    map(items, min_len, work);
}

/// The result of `work` for each item, likewise.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    min_len: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut items: Vec<_> = items.into_iter().map(Some).collect();
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    run(&mut items, &mut results, min_len, &|_, item| Some(work(item)));
    results.into_iter().map(|result| result.expect("every item has run")).collect()
}

/// The same, or the error of the earliest item that fails. Items after a failed one are not started.
pub fn try_map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    min_len: usize,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let failed = AtomicUsize::new(usize::MAX);
    let attempt = |at: usize, item: T| {
        let result = (at < failed.load(Ordering::Relaxed)).then(|| work(item))?;
        Some(result.inspect_err(|_| _ = failed.fetch_min(at, Ordering::Relaxed)))
    };
    // The work may use up the memory, so all else is allocated first, and may fail.
    let mut slots = Vec::new();
    for item in items {
        memory::reserve(&mut slots, 1)?;
        slots.push(Some(item));
    }
    let mut results = memory::collect(slots.iter().map(|_| None))?;
    let mut values = memory::with_capacity(slots.len())?;
    run(&mut slots, &mut results, min_len, &attempt);
    for result in results.into_iter().flatten() {
        values.push(result?);
    }
    Ok(values)
}

/// As [`try_map`], for work that gives no value.
pub fn try_for_each<T: Send>(
    items: impl IntoIterator<Item = T>,
    min_len: usize,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    try_map(items, min_len, work).map(drop)
}

/// Takes an item and its position.
type Work<'a, T, R> = &'a (dyn Fn(usize, T) -> Option<R> + Sync);

fn run<T: Send, R: Send>(
    items: &mut [Option<T>],
    results: &mut [Option<R>],
    min_len: usize,
    work: Work<T, R>,
) {
    let (n, mut min_len) = (items.len(), min_len.max(1));
    // Asking for the number of threads starts the pool.
    if n / 2 >= min_len {
        min_len = min_len.max(n / (TASKS_PER_THREAD * rayon::current_num_threads()));
    }
    halve(0, items, results, min_len, work);
}

fn halve<T: Send, R: Send>(
    first: usize,
    items: &mut [Option<T>],
    results: &mut [Option<R>],
    min_len: usize,
    work: Work<T, R>,
) {
    let half = items.len() / 2;
    if half < min_len {
        for (at, (item, result)) in (first..).zip(items.iter_mut().zip(results)) {
            *result = item.take().and_then(|item| work(at, item));
        }
        return;
    }
    let ((items, later_items), (results, later_results)) =
        (items.split_at_mut(half), results.split_at_mut(half));
    join_tasks(&mut || halve(first, items, results, min_len, work), &mut || {
        halve(first + half, later_items, later_results, min_len, work)
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn results_keep_the_order_of_the_items() {
        for (n, min_len) in [(0, 1), (1, 0), (7, 2), (1000, 1), (1000, usize::MAX)] {
            assert_eq!(map(0..n, min_len, |i| 2 * i), Vec::from_iter((0..2 * n).step_by(2)));
        }
    }

    #[test]
    fn the_earliest_error_wins() {
        let work = |i: usize| if i % 40 == 39 { Err(Error::input(i.to_string())) } else { Ok(i) };
        assert_eq!(try_map(0..1000, 1, work).unwrap_err().to_string(), "39");
    }
}
