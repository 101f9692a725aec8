//! The values of a tree's leaves: a dense table if a leaf has few, else compressed sparse rows.
//!
//! A leaf of a classifier has a share for every class, but holds rows of only a few. Without the
//! zeros, a tree's size grows with its training rows and not with rows × classes.

use std::ops::Index;

use crate::simd::prefetch;
use crate::storage::ensure;

/// A leaf of up to this many values stores them all, and a wider one only those that are not 0.
///
/// Sixteen values fill two cache lines, and reading a sparse leaf takes three.
pub const MAX_DENSE_WIDTH: usize = 16;

/// The values of one leaf. `values[k]` reads any of them, stored or not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeafValues<'a> {
    width: usize,
    /// For a sparse leaf, the index of each of `stored`, in rising order.
    indices: Option<&'a [u32]>,
    stored: &'a [f64],
}

impl<'a> LeafValues<'a> {
    /// The number of values, zeros included.
    #[inline]
    pub fn width(self) -> usize {
        self.width
    }

    /// The stored values with their indices, in rising order of the index. All others are 0.
    #[inline]
    pub fn entries(self) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + use<'a> {
        let index = move |at: usize| self.indices.map_or(at, |indices| indices[at] as usize);
        self.stored.iter().enumerate().map(move |(at, &value)| (index(at), value))
    }

    /// Adds the values to the first [`width`](Self::width) of `sums`.
    #[inline(always)]
    pub fn add_to(self, sums: &mut [f64]) {
        match (self.indices, self.stored) {
            // A loop would spend longer on its ends than on so few values.
            (None, &[value]) => sums[0] += value,
            (None, &[first, second]) => (sums[0], sums[1]) = (sums[0] + first, sums[1] + second),
            (None, _) => sums.iter_mut().zip(self.stored).for_each(|(sum, value)| *sum += value),
            (Some(indices), _) => {
                indices.iter().zip(self.stored).for_each(|(&k, value)| sums[k as usize] += value);
            }
        }
    }

    /// All values, zeros included.
    pub fn to_vec(self) -> Vec<f64> {
        let mut values = vec![0.0; self.width];
        self.entries().for_each(|(k, value)| values[k] = value);
        values
    }
}

impl Index<usize> for LeafValues<'_> {
    type Output = f64;

    #[inline]
    fn index(&self, index: usize) -> &f64 {
        let Some(indices) = self.indices else { return &self.stored[index] };
        assert!(index < self.width, "the leaf has no value {index}");
        indices.binary_search(&(index as u32)).map_or(&0.0, |at| &self.stored[at])
    }
}

/// The values of all leaves of a tree, by the leaf's number.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct LeafTable {
    width: usize,
    /// Leaf after leaf.
    values: Vec<f64>,
    /// `None` if the table is dense.
    sparse: Option<Box<SparseIndex>>,
}

#[derive(Clone, Debug, PartialEq)]
struct SparseIndex {
    /// Leaf i has the values from `starts[i]` to `starts[i + 1]`.
    starts: Vec<usize>,
    /// Each value's index in its leaf.
    indices: Vec<u32>,
}

impl LeafTable {
    /// A table with no leaves yet.
    pub fn new(width: usize) -> Self {
        let sparse = || Box::new(SparseIndex { starts: vec![0], indices: Vec::new() });
        Self { width, values: Vec::new(), sparse: (width > MAX_DENSE_WIDTH).then(sparse) }
    }

    /// An empty table with exactly the room for this one's leaves.
    pub fn empty_like(&self) -> Self {
        let mut table = Self::new(self.width);
        table.values.reserve_exact(self.values.len());
        if let Some(sparse) = &mut table.sparse {
            sparse.starts.reserve_exact(self.len());
            sparse.indices.reserve_exact(self.values.len());
        }
        table
    }

    /// A table of `values`, which has `width` for each leaf.
    pub fn from_dense(width: usize, values: Vec<f64>) -> Self {
        let mut table = Self::new(width);
        match table.sparse {
            None => table.values = values,
            Some(_) => {
                values.chunks(width).for_each(|leaf| table.push(leaf.iter().copied().enumerate()));
            }
        }
        table
    }

    /// Appends a leaf from a file, unless its `indices` are out of order or range.
    pub fn push_checked(&mut self, indices: &[u32], values: &[f64]) -> Result<(), String> {
        let in_range = indices.last().is_none_or(|&last| (last as usize) < self.width);
        let in_order = indices.is_sorted_by(|a, b| a < b);
        ensure(in_range && in_order, "a leaf's values are out of place")?;
        self.push(indices.iter().map(|&k| k as usize).zip(values.iter().copied()));
        Ok(())
    }

    /// Appends a leaf that is 0 but for `entries`, whose indices rise.
    pub fn push(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        let Some(sparse) = &mut self.sparse else {
            let start = self.values.len();
            self.values.resize(start + self.width, 0.0);
            entries.into_iter().for_each(|(k, value)| self.values[start + k] = value);
            return;
        };
        let mut least = 0;
        for (k, value) in entries.into_iter().filter(|&(_, value)| value != 0.0) {
            assert!((least..self.width).contains(&k), "a leaf's indices must rise to its width");
            least = k + 1;
            sparse.indices.push(k as u32);
            self.values.push(value);
        }
        sparse.starts.push(self.values.len());
    }

    /// Appends a leaf of another table of the same width.
    pub fn push_copy(&mut self, leaf: LeafValues) {
        self.values.extend_from_slice(leaf.stored);
        if let (Some(sparse), Some(indices)) = (&mut self.sparse, leaf.indices) {
            sparse.indices.extend_from_slice(indices);
            sparse.starts.push(self.values.len());
        }
    }

    /// The number of leaves.
    pub fn len(&self) -> usize {
        match &self.sparse {
            None => self.values.len() / self.width,
            Some(sparse) => sparse.starts.len() - 1,
        }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The stored values, leaf after leaf.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// `width` values for each leaf, unless the table is sparse.
    #[inline(always)]
    pub fn dense(&self) -> Option<&[f64]> {
        self.sparse.is_none().then_some(&self.values)
    }

    #[inline(always)]
    pub fn get(&self, leaf: usize) -> LeafValues<'_> {
        let width = self.width;
        match &self.sparse {
            None => {
                LeafValues { width, indices: None, stored: &self.values[leaf * width..][..width] }
            }
            Some(sparse) => {
                let range = sparse.starts[leaf]..sparse.starts[leaf + 1];
                let indices = Some(&sparse.indices[range.clone()]);
                LeafValues { width, indices, stored: &self.values[range] }
            }
        }
    }

    /// Starts to load what [`get`](Self::get) reads first. Any number is allowed.
    #[inline(always)]
    pub fn prefetch(&self, leaf: usize) {
        match &self.sparse {
            None => prefetch(&self.values, leaf.wrapping_mul(self.width)),
            Some(sparse) => prefetch(&sparse.starts, leaf),
        }
    }
}
