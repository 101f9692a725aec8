//! A node's histogram in sparse columns: a list of the bins that its stored values fall into.
//!
//! The bin of a column's absent values is not listed, as it is the node's total less the others. So
//! building, subtracting and searching a histogram all cost as much as the node's stored values, however
//! many columns there are.

use tuidao_core::memory;

use super::binned::FeatureGroup;
use super::fixed_point::GradientPair;
use super::sparse_codes::BinKey;
use crate::Result;

#[derive(Default)]
pub struct SparseHistogram {
    /// The sums of all the node's rows.
    pub total: GradientPair,
    /// The rising keys of the bins that are not empty.
    pub keys: Vec<BinKey>,
    pub bins: Vec<GradientPair>,
}

impl SparseHistogram {
    /// That of `rows`, each with its bins in `group`.
    pub fn of<'a>(
        group: &FeatureGroup,
        rows: impl Iterator<Item = (&'a [u32], GradientPair)>,
    ) -> Result<Self> {
        // A sparse group's pool keeps buffers that are all zeros.
        let mut sums = group.pool.lock().ok().and_then(|mut pool| pool.pop()).unwrap_or_default();
        let more = group.n_bins - sums.len();
        memory::reserve(&mut sums, more)?;
        sums.resize(group.n_bins, GradientPair::default());
        let (mut is_used, mut total) =
            (vec![0u64; group.n_bins.div_ceil(64)], GradientPair::default());
        for (bins, pair) in rows {
            total += pair;
            for bin in bins.iter().map(|&bin| bin as usize) {
                sums[bin] += pair;
                is_used[bin / 64] |= 1 << (bin % 64);
            }
        }
        let count = is_used.iter().map(|word| word.count_ones() as usize).sum();
        let (mut keys, mut bins) = (memory::with_capacity(count)?, memory::with_capacity(count)?);
        for (at, mut word) in is_used.into_iter().enumerate() {
            while word != 0 {
                let bin = 64 * at + word.trailing_zeros() as usize;
                keys.push(group.keys[bin]);
                bins.push(std::mem::take(&mut sums[bin]));
                word &= word - 1;
            }
        }
        if let Ok(mut pool) = group.pool.lock() {
            pool.push(sums);
        }
        Ok(Self { total, keys, bins })
    }

    /// Adds the bins of other rows.
    pub fn add(&mut self, other: &Self) {
        let (mut sum, mut others) = (
            Self { total: self.total + other.total, ..Self::default() },
            other.entries().peekable(),
        );
        for (key, mut bin) in self.entries() {
            while let Some(earlier) = others.next_if(|other| other.0 < key) {
                sum.push(earlier);
            }
            bin += others.next_if(|other| other.0 == key).map(|other| other.1).unwrap_or_default();
            sum.push((key, bin));
        }
        others.for_each(|later| sum.push(later));
        *self = sum;
    }

    /// Turns a parent's bins into those of the sibling of `child`.
    pub fn subtract(&mut self, child: &Self) {
        let (mut next, mut kept) = (0, 0);
        for at in 0..self.keys.len() {
            let (key, mut bin) = (self.keys[at], self.bins[at]);
            if child.keys.get(next) == Some(&key) {
                bin -= child.bins[next];
                next += 1;
            }
            (self.keys[kept], self.bins[kept]) = (key, bin);
            kept += usize::from(bin.h > 0);
        }
        self.total -= child.total;
        self.keys.truncate(kept);
        self.bins.truncate(kept);
    }

    fn entries(&self) -> impl Iterator<Item = (BinKey, GradientPair)> {
        self.keys.iter().copied().zip(self.bins.iter().copied())
    }

    fn push(&mut self, (key, bin): (BinKey, GradientPair)) {
        self.keys.push(key);
        self.bins.push(bin);
    }

    /// Appends three words for the count and the total, and three for each bin.
    pub fn write(&self, bytes: &mut Vec<u8>) {
        let lines =
            [(BinKey(self.keys.len() as u64), self.total)].into_iter().chain(self.entries());
        bytes.extend(
            lines.flat_map(|(key, bin)| [key.0 as i64, bin.g, bin.h]).flat_map(i64::to_le_bytes),
        );
    }

    /// Takes what [`write`](Self::write) wrote off the front of `bytes`, and adds it. `None` if they are too few.
    pub fn add_from_bytes(&mut self, bytes: &mut &[u8]) -> Option<()> {
        let mut line = || {
            let line: &[u8; 24];
            (line, *bytes) = bytes.split_first_chunk()?;
            let [key, g, h] = bytemuck::cast::<_, [i64; 3]>(*line).map(i64::from_le);
            Some((BinKey(key as u64), GradientPair { g, h }))
        };
        let (count, total) = line()?;
        let mut other = Self { total, ..Self::default() };
        (0..count.0).try_for_each(|_| line().map(|entry| other.push(entry)))?;
        self.add(&other);
        Some(())
    }
}
