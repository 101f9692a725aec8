//! The storage behind a matrix of one type: lanes of adjacent values, each a row or each a column.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::simd::{read_ahead, vectorized};

#[derive(Clone)]
pub enum Dense<'a> {
    F32(Lanes<'a, f32>),
    F64(Lanes<'a, f64>),
}

#[derive(Clone)]
pub enum Lanes<'a, T: Clone> {
    /// One lane after another, each of `len` values.
    Packed { values: Cow<'a, [T]>, len: usize },
    /// Lanes anywhere in memory: a list of rows, or a window on a larger matrix.
    Scattered(Arc<[&'a [T]]>),
}

/// Moves between a typed slice and the untyped storage of a matrix.
pub trait Sealed: Copy + Into<f64> + 'static {
    fn nearest(value: f64) -> Self;
    fn wrap(lanes: Lanes<'_, Self>) -> Dense<'_>;
    fn unwrap<'v, 'a>(values: &'v Dense<'a>) -> Option<&'v Lanes<'a, Self>>;
}

impl Sealed for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value as f32
    }

    fn wrap(lanes: Lanes<'_, Self>) -> Dense<'_> {
        Dense::F32(lanes)
    }

    fn unwrap<'v, 'a>(values: &'v Dense<'a>) -> Option<&'v Lanes<'a, Self>> {
        if let Dense::F32(lanes) = values { Some(lanes) } else { None }
    }
}

impl Sealed for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }

    fn wrap(lanes: Lanes<'_, Self>) -> Dense<'_> {
        Dense::F64(lanes)
    }

    fn unwrap<'v, 'a>(values: &'v Dense<'a>) -> Option<&'v Lanes<'a, Self>> {
        if let Dense::F64(lanes) = values { Some(lanes) } else { None }
    }
}

impl<T: Sealed> Lanes<'_, T> {
    #[inline(always)]
    pub fn lane(&self, index: usize) -> &[T] {
        match self {
            Self::Packed { values, len } => &values[index * len..][..*len],
            Self::Scattered(lanes) => lanes[index],
        }
    }

    pub fn borrowed(&self) -> Lanes<'_, T> {
        match self {
            Self::Packed { values, len } => Lanes::Packed { values: values[..].into(), len: *len },
            Self::Scattered(lanes) => Lanes::Scattered(lanes.clone()),
        }
    }

    /// A view of the positions `within` of the given lanes.
    pub fn window(&self, lanes: Range<usize>, within: Range<usize>) -> Lanes<'_, T> {
        match self.contiguous(&lanes, &within) {
            Some(values) => Lanes::Packed { values: values.into(), len: within.len() },
            None => Lanes::Scattered(lanes.map(|lane| &self.lane(lane)[within.clone()]).collect()),
        }
    }

    /// The positions `within` of the given lanes as one slice, if they lie so in memory.
    pub fn contiguous(&self, lanes: &Range<usize>, within: &Range<usize>) -> Option<&[T]> {
        match self {
            _ if lanes.len() == 1 => Some(&self.lane(lanes.start)[within.clone()]),
            Self::Packed { values, len } if within.len() == *len => {
                Some(&values[lanes.start * len..lanes.end * len])
            }
            _ => None,
        }
    }

    /// Copies the positions `within` of the given lanes, lane after lane.
    pub fn copy<U: Sealed>(&self, lanes: Range<usize>, within: Range<usize>, out: &mut [U]) {
        vectorized(
            #[inline(always)]
            || {
                for (lane, out) in lanes.zip(out.chunks_exact_mut(within.len())) {
                    for (out, &value) in out.iter_mut().zip(&self.lane(lane)[within.clone()]) {
                        *out = U::nearest(value.into());
                    }
                }
            },
        );
    }

    /// Copies the positions `within` of the given lanes, position after position.
    pub fn transpose<U: Sealed>(&self, lanes: Range<usize>, within: Range<usize>, out: &mut [U]) {
        // Reading eight lanes at once makes each write a whole cache line.
        const GROUP: usize = 8;
        const MAX_SHORT_LANE: usize = 128;
        let (count, len) = (lanes.len(), within.len());
        let lane = |k: usize| &self.lane(lanes.start + k)[within.start..][..len];
        for first in (0..count - count % GROUP).step_by(GROUP) {
            let group: [&[T]; GROUP] = std::array::from_fn(|k| lane(first + k));
            // Whole lanes that are short follow each other in memory, too fast for the prefetcher.
            if len <= MAX_SHORT_LANE && len == self.lane(lanes.start).len() {
                group.iter().for_each(|lane| read_ahead(lane));
            }
            for (position, out) in (0..len).zip(out.chunks_exact_mut(count)) {
                for (out, lane) in out[first..first + GROUP].iter_mut().zip(&group) {
                    *out = U::nearest(lane[position].into());
                }
            }
        }
        for k in count - count % GROUP..count {
            for (out, &value) in out.chunks_exact_mut(count).zip(lane(k)) {
                out[k] = U::nearest(value.into());
            }
        }
    }
}
