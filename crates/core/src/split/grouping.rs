//! How rows are related, and the splits that respect it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::random::by_label;
use super::structured::runs;
use super::{KFold, Split, TimeSeriesSplit, TrainTest, select};
use crate::{Error, Result, check};

/// How rows are related. A score is honest only if no test row has a relative among the training
/// rows, so every fold or hold-out that a model makes for itself comes from here.
///
/// ```
/// use tuidao_core::split::{Grouping, KFold};
///
/// let patients = Grouping::groups(&["ann", "bo", "ann", "bo"])?;
/// assert_eq!(patients.k_fold(&KFold::new(2), &[(); 4])?[0].test, [0, 2]);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// Rows are independent.
    #[default]
    Independent,
    /// A number for each row. Rows of one number are never parted.
    Groups(Vec<usize>),
    /// A time step for each row. Only earlier rows are fitted on, and equal ones are never parted.
    Times(Vec<usize>),
}

/// The rank of each of `keys` among the distinct ones.
fn dense_ranks<K: PartialOrd>(name: &str, keys: &[K]) -> Result<Vec<usize>> {
    let (order, starts) = runs(name, keys)?;
    let mut ranks = vec![0; keys.len()];
    for (rank, run) in starts.windows(2).enumerate() {
        order[run[0]..run[1]].iter().for_each(|&row| ranks[row] = rank);
    }
    Ok(ranks)
}

/// The rows of each distinct key, from the least key up.
fn members(keys: &[usize]) -> Vec<Vec<usize>> {
    by_label(keys, None).chunk_by(|&a, &b| keys[a] == keys[b]).map(Vec::from).collect()
}

/// For each group, the rarest stratum among its rows, as that is the one that a fold could lack.
fn rarest_strata<'a, L: Ord>(groups: &[Vec<usize>], strata: &'a [L]) -> Vec<Option<&'a L>> {
    let mut counts = BTreeMap::new();
    strata.iter().for_each(|stratum| *counts.entry(stratum).or_insert(0usize) += 1);
    let rarest =
        |rows: &Vec<usize>| rows.iter().map(|&row| &strata[row]).min_by_key(|&s| (counts[s], s));
    groups.iter().map(rarest).collect()
}

impl Grouping {
    /// Rows of equal `groups` belong together. Fails on NaN.
    pub fn groups<G: PartialOrd>(groups: &[G]) -> Result<Self> {
        dense_ranks("groups", groups).map(Self::Groups)
    }

    /// Rows follow one another by `times`, which may be in any order. Fails on NaN.
    pub fn times<T: PartialOrd>(times: &[T]) -> Result<Self> {
        dense_ranks("times", times).map(Self::Times)
    }

    /// The grouping of the given rows. Panics on a row that does not exist, as indexing does.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Independent => Self::Independent,
            Self::Groups(groups) => Self::Groups(select(groups, rows)),
            Self::Times(times) => Self::Times(select(times, rows)),
        }
    }

    /// Requires a group or a time for each of `n_rows` rows, if there are any.
    pub fn check_len(&self, n_rows: usize) -> Result<()> {
        match self {
            Self::Independent => Ok(()),
            Self::Groups(groups) => check::one_per_row("groups", groups.len(), n_rows),
            Self::Times(times) => check::one_per_row("times", times.len(), n_rows),
        }
    }

    /// The folds of `k_fold`, with each row's class, or `()`, in `strata`.
    ///
    /// Groups are spread so that the folds have about equally many rows of each stratum. Times give
    /// the folds of [`TimeSeriesSplit`]. Few groups or steps give fewer folds, and under two fail.
    pub fn k_fold<L: Ord>(&self, k_fold: &KFold, strata: &[L]) -> Result<Vec<Split>> {
        self.check_len(strata.len())?;
        match self {
            Self::Independent => k_fold.split_stratified(strata),
            Self::Groups(groups) => stratified_group_folds(k_fold, &members(groups), strata),
            Self::Times(times) => {
                let most = members(times).len().saturating_sub(1).max(2);
                TimeSeriesSplit::new(k_fold.n_splits.min(most)).split_by(times)
            }
        }
    }

    /// The split of `train_test`, with each row's class, or `()`, in `strata`.
    ///
    /// It holds out that share of the rows, of the groups or of the latest time steps.
    pub fn hold_out<L: Ord>(&self, train_test: &TrainTest, strata: &[L]) -> Result<Split> {
        self.check_len(strata.len())?;
        let (Self::Groups(keys) | Self::Times(keys)) = self else {
            return train_test.split_stratified(strata);
        };
        let groups = members(keys);
        check_several(&groups)?;
        let of_groups = match self {
            Self::Times(_) => train_test.clone().shuffle(false).split(groups.len()),
            _ => train_test.split_stratified(&rarest_strata(&groups, strata)),
        }?;
        let rows = of_groups.test.iter().flat_map(|&group| groups[group].iter().copied());
        Ok(Split::holding_out(strata.len(), rows))
    }
}

fn check_several(groups: &[Vec<usize>]) -> Result<()> {
    if groups.len() < 2 {
        return Err(Error::input("all rows have one group or time, so none can be held out"));
    }
    Ok(())
}

/// Gives each group, from the largest down, to the fold with the fewest rows of its stratum.
fn stratified_group_folds<L: Ord>(
    k_fold: &KFold,
    groups: &[Vec<usize>],
    strata: &[L],
) -> Result<Vec<Split>> {
    check::at_least("n_splits", k_fold.n_splits, 2)?;
    check_several(groups)?;
    let k = k_fold.n_splits.min(groups.len());
    let rarest = rarest_strata(groups, strata);
    let mut order = by_label(&vec![(); groups.len()], k_fold.shuffle.then_some(k_fold.seed));
    order.sort_by_key(|&group| Reverse(groups[group].len()));

    let (mut tests, mut counts) = (vec![Vec::new(); k], BTreeMap::new());
    for group in order {
        let of_stratum: &mut Vec<usize> = counts.entry(rarest[group]).or_insert_with(|| vec![0; k]);
        let fold = (0..k).min_by_key(|&fold| (of_stratum[fold], tests[fold].len())).unwrap_or(0);
        of_stratum[fold] += groups[group].len();
        tests[fold].extend_from_slice(&groups[group]);
    }
    Ok(tests.into_iter().map(|test| Split::holding_out(strata.len(), test)).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_group_is_parted_and_no_future_is_fitted_on(
            rows in prop::collection::vec((0..9u8, 0..3u8), 30..80), k in 2..12usize, seed: u64,
        ) {
            let (keys, y): (Vec<u8>, Vec<u8>) = rows.into_iter().unzip();
            let (k_fold, fifth) = (KFold::new(k).shuffle(true).seed(seed), TrainTest::new(0.2).seed(seed));
            let (groups, times) = (Grouping::groups(&keys)?, Grouping::times(&keys)?);
            let folds = groups.k_fold(&k_fold, &y)?;
            prop_assert_eq!(folds.iter().map(|fold| fold.test.len()).sum::<usize>(), y.len());
            for Split { train, test } in folds.into_iter().chain([groups.hold_out(&fifth, &y)?]) {
                prop_assert!(!train.is_empty() && !test.is_empty());
                prop_assert!(test.iter().all(|&a| train.iter().all(|&b| keys[a] != keys[b])));
            }
            for Split { train, test } in times.k_fold(&k_fold, &y)?.into_iter().chain([times.hold_out(&fifth, &y)?]) {
                prop_assert!(select(&keys, &train).iter().max() < select(&keys, &test).iter().min());
            }
        }
    }

    #[test]
    fn groups_of_a_rare_class_reach_every_fold() {
        let groups: Vec<usize> = (0..300).map(|row| row / 3).collect();
        let y: Vec<bool> = groups.iter().map(|group| group % 20 == 0).collect();
        for fold in Grouping::groups(&groups).unwrap().k_fold(&KFold::new(5), &y).unwrap() {
            assert_eq!((fold.test.len(), fold.test.iter().filter(|&&row| y[row]).count()), (60, 3));
        }
    }
}
