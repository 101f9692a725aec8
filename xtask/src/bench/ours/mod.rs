//! tuidao's side of each row, a file per family.
//!
//! A row is declared in `xtask/python/race/rows/FAMILY.py`, which names its inputs, its settings
//! and the arrays to save. Here it is one function and one line in the family's `ROWS`; see
//! [`Race`](super::contender::Race) for an example. A row with no line shows tuidao as missing.

mod boosting;
mod clustering;
mod linear;
mod pca;
mod tables;
mod trees;

use super::contender::Entry;

/// The function that runs `row`, if there is one.
pub fn find(row: &str) -> Option<Entry> {
    let families =
        [linear::ROWS, trees::ROWS, boosting::ROWS, clustering::ROWS, pca::ROWS, tables::ROWS];
    families.into_iter().flatten().find(|(name, _)| *name == row).map(|&(_, entry)| entry)
}
