//! Folds for rows that are not independent of each other.
//!
//! Shuffled folds flatter a model if a test row has relatives among the training rows: another visit
//! of the same patient, or the next hour of the same series. These folds keep such rows apart.

use std::cmp::Reverse;

use super::Split;
use crate::{Error, Result, check, setters};

/// The rows in rising order of `keys`, and where each run of equal keys starts; then their end.
pub(super) fn runs<K: PartialOrd>(name: &str, keys: &[K]) -> Result<(Vec<usize>, Vec<usize>)> {
    if let Some(row) = keys.iter().position(|key| key.partial_cmp(key).is_none()) {
        let error = Error::input(format!("{name} has NaN")).at_row(row);
        return Err(error.with_remedy("fill it in or drop the row"));
    }
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| keys[a].partial_cmp(&keys[b]).unwrap_or(std::cmp::Ordering::Equal));
    let starts = (0..keys.len()).filter(|&at| at == 0 || keys[order[at - 1]] != keys[order[at]]);
    let starts = starts.chain([keys.len()]).collect();
    Ok((order, starts))
}

/// Folds that never part the rows of one group.
///
/// ```
/// use tuidao_core::split::GroupKFold;
///
/// let patients = ["ann", "bo", "ann", "cy"];
/// assert_eq!(GroupKFold::new(2).split(&patients)?[0].test, [0, 2]);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GroupKFold {
    n_splits: usize,
}

impl GroupKFold {
    /// `n_splits` folds of about equally many rows.
    pub fn new(n_splits: usize) -> Self {
        Self { n_splits }
    }

    /// Gives each group, from the largest down, to the fold with the fewest rows so far.
    ///
    /// Fails on NaN, and unless there are at least 2 folds and as many groups.
    pub fn split<G: PartialOrd>(&self, groups: &[G]) -> Result<Vec<Split>> {
        let (order, starts) = runs("groups", groups)?;
        let mut members: Vec<&[usize]> = starts.windows(2).map(|at| &order[at[0]..at[1]]).collect();
        let (k, rule) = (self.n_splits, format!("from 2 to the {} group(s)", members.len()));
        check::require("n_splits", k, (2..=members.len()).contains(&k), &rule)?;
        // Of equally large groups the later comes first, as in scikit-learn.
        members.reverse();
        members.sort_by_key(|rows| Reverse(rows.len()));
        let (mut sizes, mut fold_of) = (vec![0; k], vec![0; groups.len()]);
        for rows in members {
            let fold = (0..k).min_by_key(|&fold| sizes[fold]).unwrap_or_default();
            sizes[fold] += rows.len();
            rows.iter().for_each(|&row| fold_of[row] = fold);
        }
        let split = |fold| {
            let (test, train) = (0..groups.len()).partition(|&row| fold_of[row] == fold);
            Split { train, test }
        };
        Ok((0..k).map(split).collect())
    }
}

/// Folds that fit on the past and score on what follows it.
///
/// ```
/// use tuidao_core::split::TimeSeriesSplit;
///
/// let folds = TimeSeriesSplit::new(2).split(6)?;
/// assert_eq!((&folds[1].train[..], &folds[1].test[..]), (&[0, 1, 2, 3][..], &[4, 5][..]));
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TimeSeriesSplit {
    n_splits: usize,
    test_size: Option<usize>,
    max_train_size: Option<usize>,
    gap: usize,
}

impl TimeSeriesSplit {
    /// `n_splits` test stretches, the last of which ends with the series.
    pub fn new(n_splits: usize) -> Self {
        Self { n_splits, test_size: None, max_train_size: None, gap: 0 }
    }

    setters! {
        /// The steps in a test stretch. Default: all steps over `n_splits` + 1, rounded down.
        test_size: impl Into<Option<usize>>,
        /// The most steps to fit on. Default: all the past.
        max_train_size: impl Into<Option<usize>>,
        /// The steps left out between fitting and scoring. Default: 0.
        gap: usize,
    }

    /// Splits rows that are in order of time, a step each. Fails if they are too few.
    pub fn split(&self, n_rows: usize) -> Result<Vec<Split>> {
        self.split_by(&(0..n_rows).collect::<Vec<_>>())
    }

    /// Splits rows in any order by their `times`. Rows of one time are one step, and never parted.
    ///
    /// Fails on NaN, or if the steps are too few.
    pub fn split_by<T: PartialOrd>(&self, times: &[T]) -> Result<Vec<Split>> {
        check::at_least("n_splits", self.n_splits, 2)?;
        check::at_least("test_size", self.test_size.unwrap_or(1), 1)?;
        check::at_least("max_train_size", self.max_train_size.unwrap_or(1), 1)?;
        let (order, starts) = runs("times", times)?;
        let (n, k) = (starts.len() - 1, self.n_splits);
        let len = self.test_size.unwrap_or(n / k.saturating_add(1));
        if len == 0 || len.saturating_mul(k).saturating_add(self.gap) >= n {
            let problem = format!("of {k} leaves none of the {n} time step(s) to fit on");
            return Err(Error::parameter("n_splits", problem));
        }
        let rows = |from: usize, to: usize| {
            let mut rows = order[starts[from]..starts[to]].to_vec();
            rows.sort_unstable();
            rows
        };
        let split = |first: usize| {
            let end = first - self.gap;
            let start = self.max_train_size.map_or(0, |most| end.saturating_sub(most));
            Split { train: rows(start, end), test: rows(first, first + len) }
        };
        Ok((n - k * len..n).step_by(len).map(split).collect())
    }
}
