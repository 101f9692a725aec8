//! Rows side by side, one in each lane of a vector.
//!
//! A *tile* holds 32 rows, column after column. Whatever is done to one row is then done to all 32
//! by whole vector instructions, however few the columns, and a set of its rows is one `u32`.

use std::ops::{Deref, DerefMut};

/// The rows in a tile.
pub const LANES: usize = 32;

/// One value for each row of a tile, aligned so that no vector straddles two cache lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Lanes<T>(pub [T; LANES]);

impl<T> Deref for Lanes<T> {
    type Target = [T; LANES];

    #[inline(always)]
    fn deref(&self) -> &[T; LANES] {
        &self.0
    }
}

impl<T> DerefMut for Lanes<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T; LANES] {
        &mut self.0
    }
}

/// The set of lanes for which `holds`.
#[inline(always)]
pub fn lanes_where(holds: impl Fn(usize) -> bool) -> u32 {
    let mut set = 0;
    for lane in 0..LANES {
        set |= u32::from(holds(lane)) << lane;
    }
    set
}

/// The set of the first `count` lanes, or of all if there are fewer.
#[inline(always)]
pub fn first_lanes(count: usize) -> u32 {
    if count >= LANES { u32::MAX } else { (1 << count) - 1 }
}

/// The lanes in `set`, in rising order.
#[inline(always)]
pub fn set_lanes(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lane
    })
}
