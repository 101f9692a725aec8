//! Compressed sparse storage: lanes of stored values, each a row (CSR) or each a column (CSC).

use std::borrow::Cow;
use std::ops::Range;

use super::{Float, SparseVector};
use crate::simd::{add_scaled, vectorized};
use crate::{Result, blocks, memory, parallel};

/// The stored values of one task of a product: some tens of microseconds.
const TASK_VALUES: usize = 1 << 15;

/// A block that adds into sums of its own has this many values for each sum, or it would mostly
/// clear and merge them.
const VALUES_PER_SUM: usize = 8;
const MAX_BLOCKS: usize = 16;

/// Lanes whose indices rise, and lie below one length.
#[derive(Clone, Debug)]
pub struct Compressed<'a> {
    /// Where each lane starts among the values, and where the last ends.
    starts: Cow<'a, [usize]>,
    indices: Cow<'a, [u32]>,
    values: Values<'a>,
    lane_len: usize,
}

#[derive(Clone, Debug)]
enum Values<'a> {
    F32(Cow<'a, [f32]>),
    F64(Cow<'a, [f64]>),
}

impl<'a> Compressed<'a> {
    /// Arrays that are known to be sound.
    pub fn new<T: Float>(
        starts: impl Into<Cow<'a, [usize]>>,
        indices: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Cow<'a, [T]>>,
        lane_len: usize,
    ) -> Self {
        fn cast<'a, T: Float, U: Float>(values: Cow<'a, [T]>) -> Cow<'a, [U]> {
            match values {
                Cow::Borrowed(values) => bytemuck::cast_slice(values).into(),
                Cow::Owned(values) => bytemuck::cast_vec(values).into(),
            }
        }
        let values = match size_of::<T>() {
            4 => Values::F32(cast(values.into())),
            _ => Values::F64(cast(values.into())),
        };
        Self { starts: starts.into(), indices: indices.into(), values, lane_len }
    }

    /// The number of lanes.
    pub fn n_lanes(&self) -> usize {
        self.starts.len() - 1
    }

    /// The length of a lane, with the values that are not stored.
    pub fn lane_len(&self) -> usize {
        self.lane_len
    }

    /// The number of stored values.
    pub fn n_stored(&self) -> usize {
        self.starts[self.n_lanes()] - self.starts[0]
    }

    /// Whether they are `f32`.
    pub fn is_f32(&self) -> bool {
        matches!(self.values, Values::F32(_))
    }

    /// One lane.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> SparseVector<'_> {
        self.span(lane..lane + 1)
    }

    /// The values of adjacent lanes, as if they were one.
    #[inline(always)]
    pub(super) fn span(&self, lanes: Range<usize>) -> SparseVector<'_> {
        let all = match &self.values {
            Values::F32(values) => SparseVector::new(&self.indices, values),
            Values::F64(values) => SparseVector::new(&self.indices, values),
        };
        all.part(self.starts[lanes.start]..self.starts[lanes.end])
    }

    /// A view of adjacent lanes.
    pub fn slice(&self, lanes: Range<usize>) -> Compressed<'_> {
        let (starts, indices) = (&self.starts[lanes.start..=lanes.end], &self.indices[..]);
        match &self.values {
            Values::F32(values) => Compressed::new(starts, indices, &values[..], self.lane_len),
            Values::F64(values) => Compressed::new(starts, indices, &values[..], self.lane_len),
        }
    }

    /// A copy of the given lanes.
    pub fn select(&self, lanes: &[usize]) -> Result<Compressed<'static>> {
        let lanes = lanes.iter().map(|&lane| self.lane(lane));
        Self::of_lanes(lanes, self.is_f32(), 0..self.lane_len)
    }

    /// A copy of the part of each lane that lies `within` a range, whose start becomes 0.
    pub(super) fn window(&self, within: Range<usize>) -> Compressed<'static> {
        let lanes = (0..self.n_lanes()).map(|lane| self.lane(lane).within(within.clone()));
        Self::of_lanes(lanes, self.is_f32(), within.clone())
            .expect("a part fits where the whole does")
    }

    fn of_lanes<'v>(
        lanes: impl ExactSizeIterator<Item = SparseVector<'v>> + Clone,
        is_f32: bool,
        within: Range<usize>,
    ) -> Result<Compressed<'static>> {
        fn copy<'v, T: Float>(
            lanes: impl ExactSizeIterator<Item = SparseVector<'v>> + Clone,
            within: Range<usize>,
        ) -> Result<Compressed<'static>> {
            let count = lanes.clone().map(|lane| lane.indices.len()).sum();
            let mut starts = memory::with_capacity(lanes.len() + 1)?;
            let (mut indices, mut values) =
                (memory::with_capacity(count)?, memory::with_capacity(count)?);
            starts.push(0);
            for lane in lanes {
                indices.extend(lane.indices.iter().map(|index| index - within.start as u32));
                lane.for_each(|_, value| values.push(T::from_f64(value)));
                starts.push(indices.len());
            }
            Ok(Compressed::new::<T>(starts, indices, values, within.len()))
        }
        if is_f32 { copy::<f32>(lanes, within) } else { copy::<f64>(lanes, within) }
    }

    /// A copy in which each value is `f(lane, index, value)`.
    pub fn map(&self, f: impl Fn(usize, usize, f64) -> f64) -> Result<Compressed<'static>> {
        let mut values = memory::with_capacity(self.n_stored())?;
        for lane in 0..self.n_lanes() {
            self.lane(lane).for_each(|index, value| values.push(f(lane, index, value)));
        }
        let starts = memory::collect(self.starts.iter().map(|start| start - self.starts[0]))?;
        let indices = memory::collect(self.span(0..self.n_lanes()).indices.iter().copied())?;
        Ok(Compressed::new::<f64>(starts, indices, values, self.lane_len))
    }

    /// The same table in the other order, by a counting sort.
    ///
    /// It uses no other thread. Its caller holds a lock, on which a task taken up meanwhile could wait for ever.
    pub(super) fn transposed(&self) -> Result<Compressed<'static>> {
        match self.is_f32() {
            true => self.transposed_as::<f32>(false),
            false => self.transposed_as::<f64>(false),
        }
    }

    /// A lane for each of some different `chosen` indices, in their order.
    pub(super) fn transposed_part(&self, chosen: &[usize]) -> Result<Compressed<'static>> {
        let mut places = memory::zeros::<u32>(self.lane_len)?;
        let mut is_chosen = memory::zeros::<bool>(self.lane_len)?;
        for (&index, place) in chosen.iter().zip(0..) {
            (places[index], is_chosen[index]) = (place, true);
        }
        let parts = blocks::ranges(0..self.n_lanes(), self.lanes_per_task(1));
        let parts = parallel::try_map(parts, 1, |lanes| {
            // Which values are chosen cannot be foreseen, so each is noted, and only those are counted.
            let (stored, mut count) = (self.span(lanes.clone()), 0);
            let (mut kept, mut ends) = (memory::zeros(stored.indices.len() + 1)?, Vec::new());
            memory::reserve(&mut ends, lanes.len())?;
            let mut at = 0;
            for lane in lanes {
                for &index in self.lane(lane).indices {
                    kept[count] = at;
                    (count, at) = (count + usize::from(is_chosen[index as usize]), at + 1);
                }
                ends.push(count);
            }
            let indices = kept[..count].iter().map(|&at| places[stored.indices[at] as usize]);
            let values = kept[..count].iter().map(|&at| stored.value(at));
            Ok((ends, memory::collect(indices)?, memory::collect(values)?))
        })?;
        let count = parts.iter().map(|part| part.1.len()).sum();
        let mut starts = memory::with_capacity(self.n_lanes() + 1)?;
        let (mut indices, mut values) =
            (memory::with_capacity(count)?, memory::with_capacity(count)?);
        starts.push(0);
        for part in parts {
            starts.extend(part.0.iter().map(|end| indices.len() + end));
            indices.extend(part.1);
            values.extend(part.2);
        }
        // These lanes' indices need not rise, which the counting sort does not mind.
        Compressed::new::<f64>(starts, indices, values, chosen.len()).transposed_as::<f64>(true)
    }

    fn transposed_as<T: Float>(&self, in_parallel: bool) -> Result<Compressed<'static>> {
        let count = self.lane_len;
        // Each part of the lanes counts its values, and then fills its own stretch of each new lane.
        let most_parts = self.n_stored() / (VALUES_PER_SUM * count).max(TASK_VALUES);
        let n_parts = if in_parallel && most_parts > 1 {
            most_parts.min(rayon::current_num_threads())
        } else {
            1
        };
        let parts = || blocks::ranges(0..self.n_lanes(), self.n_lanes().div_ceil(n_parts).max(1));
        let counts = parallel::try_map(parts(), 1, |lanes| {
            let mut counts = memory::zeros::<u32>(count)?;
            self.span(lanes).indices.iter().for_each(|&index| counts[index as usize] += 1);
            Ok(counts)
        })?;
        let mut starts = memory::zeros::<usize>(count + 1)?;
        for lane in 0..count {
            starts[lane + 1] =
                starts[lane] + counts.iter().map(|part| part[lane] as usize).sum::<usize>();
        }
        let (mut indices, mut values) =
            (memory::zeros(starts[count])?, memory::zeros::<T>(starts[count])?);
        let mut stretches =
            counts.iter().map(|_| memory::with_capacity(count)).collect::<Result<Vec<_>>>()?;
        let mut rest = (&mut indices[..], &mut values[..]);
        for lane in 0..count {
            for (stretches, counts) in stretches.iter_mut().zip(&counts) {
                let len = counts[lane] as usize;
                let (indices, values) = (rest.0.split_at_mut(len), rest.1.split_at_mut(len));
                stretches.push((indices.0.iter_mut(), values.0.iter_mut()));
                rest = (indices.1, values.1);
            }
        }
        parallel::for_each(parts().zip(stretches), 1, |(lanes, mut stretches)| {
            for lane in lanes {
                self.lane(lane).for_each(|index, value| {
                    let (indices, values) = &mut stretches[index];
                    if let (Some(to_index), Some(to_value)) = (indices.next(), values.next()) {
                        (*to_index, *to_value) = (lane as u32, T::from_f64(value));
                    }
                });
            }
        });
        Ok(Compressed::new::<T>(starts, indices, values, self.n_lanes()))
    }

    /// The lanes that make a task of a product with `k` vectors.
    pub fn lanes_per_task(&self, k: usize) -> usize {
        blocks::rows_for(TASK_VALUES, (1 + self.n_stored() / self.n_lanes().max(1)) * k.isqrt())
    }

    /// Each lane times V. V and the result have rows of `k` values.
    pub fn gather_product(&self, v: &[f64], k: usize) -> Result<Vec<f64>> {
        let mut out = memory::zeros(self.n_lanes().saturating_mul(k))?;
        blocks::fill(&mut out, k, self.lanes_per_task(k), |lanes, out| {
            vectorized(
                #[inline(always)]
                || {
                    for (lane, out) in lanes.zip(out.chunks_exact_mut(k)) {
                        self.lane(lane).add_times(v, out);
                    }
                },
            );
            Ok(())
        })?;
        Ok(out)
    }

    /// Σ f(lane) uᵀ over the lanes, each with its row u of `k` values. The result has such rows too.
    pub fn scatter_product(
        &self,
        f: impl Fn(f64) -> f64 + Copy + Sync,
        u: &[f64],
        k: usize,
    ) -> Result<Vec<f64>> {
        self.scatter(self.lane_len.saturating_mul(k), |lanes, sums| {
            vectorized(
                #[inline(always)]
                || {
                    for lane in lanes {
                        let u = &u[lane * k..][..k];
                        if u.iter().any(|&u| u != 0.0) {
                            self.lane(lane).add_outer(f, u, sums);
                        }
                    }
                },
            );
        })
    }

    /// `len` sums, to which `add` adds the terms of some lanes. The blocks of lanes have about equally
    /// many values, and depend on the table alone.
    pub fn scatter(
        &self,
        len: usize,
        add: impl Fn(Range<usize>, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>> {
        let (n_stored, n_lanes) = (self.n_stored(), self.n_lanes());
        let n_blocks = match n_stored < self.lane_len.max(2 * TASK_VALUES) {
            true => 1,
            false => {
                (n_stored / (VALUES_PER_SUM * self.lane_len.max(len / 2)).max(TASK_VALUES))
                    .clamp(2, MAX_BLOCKS)
                    & !1
            }
        };
        let first_lane = |block: usize| match block == n_blocks {
            true => n_lanes,
            false => {
                let first = self.starts[0] + n_stored / n_blocks * block;
                self.starts.partition_point(|&start| start < first)
            }
        };
        let block = |blocks: Range<usize>| {
            let mut sums = memory::zeros(len)?;
            add(first_lane(blocks.start)..first_lane(blocks.end), &mut sums);
            Ok(sums)
        };
        blocks::summarise(n_blocks, 1, block, |mut sums, more| {
            add_scaled(&mut sums, 1.0, &more);
            sums
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transposition_in_parts_keeps_the_order_of_the_lanes() {
        let n = 3 * TASK_VALUES;
        let indices: Vec<u32> = (0..n as u32).flat_map(|lane| [lane % 3, 3]).collect();
        let values: Vec<f64> = (0..2 * n).map(|at| at as f64).collect();
        let rows =
            Compressed::new::<f64>(Vec::from_iter((0..=2 * n).step_by(2)), indices, values, 4);
        let columns = rows.transposed_part(&[2, 1, 0]).unwrap();
        for column in 0..3 {
            let mut found = Vec::new();
            columns.lane(2 - column).for_each(|row, value| found.push((row, value)));
            assert!(
                found.into_iter().eq((column..n).step_by(3).map(|row| (row, 2.0 * row as f64)))
            );
        }
    }
}
