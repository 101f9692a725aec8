//! Dictionary encoding: a column's distinct values, and each row's index among them.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::cell::Value;
use crate::{Error, Result, memory};

/// The index of a missing value.
pub const GAP: u32 = u32::MAX;

/// The heap memory of a distinct value, with room for short text and its place in the hash table.
const BYTES_PER_VALUE: usize = 128;

/// A column of any values. Converting it costs one conversion for each distinct value.
#[derive(Clone, Default)]
pub struct Dictionary {
    values: Vec<Value<'static>>,
    indices: Vec<u32>,
    table: HashTable<u32>,
    hasher: RandomState,
}

impl Dictionary {
    /// An empty column with room for `n_rows`.
    pub fn with_capacity(n_rows: usize) -> Result<Self> {
        Ok(Self { indices: memory::with_capacity(n_rows)?, ..Self::default() })
    }

    /// The column of `values`, which are `n_rows`.
    pub fn of<'a>(n_rows: usize, values: impl Iterator<Item = Option<Value<'a>>>) -> Result<Self> {
        let mut dictionary = Self::with_capacity(n_rows)?;
        values.into_iter().try_for_each(|value| dictionary.push(value).map(drop))?;
        Ok(dictionary)
    }

    /// Adds a row, and returns the index of its value.
    #[inline]
    pub fn push(&mut self, value: Option<Value>) -> Result<u32> {
        let index = match value {
            None => GAP,
            Some(value) => {
                let hash = self.hasher.hash_one(&value);
                match self.table.find(hash, |&index| self.values[index as usize] == value) {
                    Some(&index) => index,
                    None => self.insert(value, hash)?,
                }
            }
        };
        self.push_index(index).map(|()| index)
    }

    #[inline]
    pub(super) fn push_index(&mut self, index: u32) -> Result<()> {
        memory::reserve(&mut self.indices, 1).map(|()| self.indices.push(index))
    }

    /// Adds rows that are `codes` below `n_levels`. `level` is called once for each code that occurs.
    pub fn extend_coded<'a, E: From<Error>>(
        &mut self,
        codes: impl Iterator<Item = Option<usize>>,
        n_levels: usize,
        mut level: impl FnMut(usize) -> Result<Option<Value<'a>>, E>,
    ) -> Result<(), E> {
        // One more than each code's index, so that 0 stands for a code that has not yet occurred.
        let mut known = memory::zeros::<u64>(n_levels)?;
        for code in codes {
            match code.map(|code| (code, known.get_mut(code))) {
                None => self.push_index(GAP)?,
                Some((code, Some(slot @ 0))) => *slot = u64::from(self.push(level(code)?)?) + 1,
                Some((_, Some(slot))) => self.push_index((*slot - 1) as u32)?,
                Some((code, None)) => {
                    let problem = format!("x has the code {code} for {n_levels} categories");
                    return Err(Error::input(problem).at_row(self.indices.len()).into());
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn insert(&mut self, value: Value, hash: u64) -> Result<u32> {
        let count = self.values.len();
        if count >= GAP as usize {
            return Err(Error::input(format!("x has more than {GAP} different values")));
        }
        // Values are allocated one by one, which cannot fail gently.
        if count.is_power_of_two() && count >= 1 << 12 {
            memory::ensure(count.saturating_mul(2 * BYTES_PER_VALUE))?;
        }
        self.values.push(value.into_owned());
        let rehash = |&index: &u32| self.hasher.hash_one(&self.values[index as usize]);
        self.table.insert_unique(hash, count as u32, rehash);
        Ok(count as u32)
    }

    /// The distinct values, in the order of their first rows.
    pub fn values(&self) -> &[Value<'static>] {
        &self.values
    }

    /// Each row's index among the values, or [`GAP`].
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// The first row that has the value of this index.
    pub(super) fn first_row(&self, index: usize) -> usize {
        self.indices.iter().position(|&other| other as usize == index).unwrap_or_default()
    }

    /// For each row, the entry of `by_value` for its value, or else `gap`.
    pub(super) fn decode<T: Copy>(&self, by_value: &[T], gap: T) -> Result<Vec<T>> {
        memory::collect(self.indices.iter().map(|&at| *by_value.get(at as usize).unwrap_or(&gap)))
    }
}
