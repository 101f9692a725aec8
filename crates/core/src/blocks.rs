//! Parallel work on blocks of rows, with the same bits on any number of threads.
//!
//! Floating-point addition is not associative, so a sum depends on how it is bracketed. Here the
//! brackets depend on the shape alone: rows are cut into blocks of a given length, and the blocks'
//! summaries merge up a fixed binary tree. Threads only decide who computes which subtree.
//! A single block runs on the calling thread and wakes no pool. Before each block, the monitor that
//! [watches the thread](Monitor::watch_thread) may cancel the work.

use std::ops::Range;

use crate::{Monitor, Result, parallel};

/// The rows that make a block of about `cells` values, for rows of `width` values.
pub fn rows_for(cells: usize, width: usize) -> usize {
    (cells / width.max(1)).max(1)
}

/// Cuts `rows` into consecutive ranges of at most `len`.
pub fn ranges(rows: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(len).map(move |start| start..end.min(start + len))
}

/// Summarises each block of `block_len` rows, and merges the summaries in row order.
///
/// At most a few summaries per thread are alive at once. Of several errors, the one from the
/// earliest block is returned.
///
/// ```
/// let values: Vec<f64> = (0..1000).map(f64::from).collect();
/// let sum = |rows: std::ops::Range<usize>| Ok(values[rows].iter().sum::<f64>());
/// assert_eq!(tuidao_core::blocks::summarise(1000, 64, sum, |a, b| a + b)?, 499_500.0);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
pub fn summarise<S: Send>(
    n_rows: usize,
    block_len: usize,
    summary: impl Fn(Range<usize>) -> Result<S> + Sync,
    merge: impl Fn(S, S) -> S + Sync,
) -> Result<S> {
    halve(0..n_rows, block_len, &summary, &merge)
}

fn halve<S: Send>(
    rows: Range<usize>,
    block_len: usize,
    summary: &(dyn Fn(Range<usize>) -> Result<S> + Sync),
    merge: &(dyn Fn(S, S) -> S + Sync),
) -> Result<S> {
    if rows.len() <= block_len {
        Monitor::poll_thread()?;
        return summary(rows);
    }
    let middle = rows.start + rows.len().div_ceil(block_len) / 2 * block_len;
    let (first, second) = parallel::join(
        || halve(rows.start..middle, block_len, summary, merge),
        || halve(middle..rows.end, block_len, summary, merge),
    );
    Ok(merge(first?, second?))
}

/// Fills `out`, which has `width` values a row, block by block.
///
/// Of several errors, the one from the earliest block is returned.
pub fn fill<T: Send>(
    out: &mut [T],
    width: usize,
    block_len: usize,
    write: impl Fn(Range<usize>, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    fill_blocks(out, width, block_len, &write)
}

/// Takes a trait object, so that it is compiled once for each type of value.
fn fill_blocks<T: Send>(
    out: &mut [T],
    width: usize,
    block_len: usize,
    write: Write<T>,
) -> Result<()> {
    let block = |(index, out): (usize, &mut [T])| {
        Monitor::poll_thread()?;
        write(index * block_len..index * block_len + out.len() / width, out)
    };
    if out.is_empty() {
        return Ok(());
    }
    if out.len() <= block_len * width {
        return block((0, out));
    }
    parallel::try_for_each(out.chunks_mut(block_len * width).enumerate(), 1, block)
}

type Write<'a, T> = &'a (dyn Fn(Range<usize>, &mut [T]) -> Result<()> + Sync);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn every_row_is_seen_once_and_in_order() {
        for (n, len) in [(0, 3), (1, 3), (3, 3), (4, 3), (1000, 7)] {
            let seen = summarise(n, len, |rows| Ok(rows.collect()), |a: Vec<_>, b| [a, b].concat());
            assert_eq!(seen.unwrap(), (0..n).collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_earliest_error_wins() {
        let fail_from_40 = |rows: Range<usize>| match rows.start {
            0..40 => Ok(()),
            start => Err(Error::input(start.to_string())),
        };
        assert_eq!(summarise(1000, 10, fail_from_40, |(), ()| ()).unwrap_err().to_string(), "40");
        let filled = fill(&mut [0; 2000], 2, 10, |rows, _| fail_from_40(rows));
        assert_eq!(filled.unwrap_err().to_string(), "40");
    }
}
