//! tuidao on the rows of `xtask/python/race/rows/pca.py`.

use crate::bench::contender::Entry;

pub(super) const ROWS: &[(&str, Entry)] = &[];
