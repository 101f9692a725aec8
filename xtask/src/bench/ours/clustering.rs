//! tuidao on the rows of `xtask/python/race/rows/clustering.py`.

use crate::bench::contender::Entry;

pub(super) const ROWS: &[(&str, Entry)] = &[];
