//! Splits of rows that are independent of each other.

use rand::seq::SliceRandom;

use super::Split;
use crate::{Error, Result, check, random, setters};

/// One split, with a share of the rows held out. Splitting fails unless both sides get rows.
///
/// The [module](super) has an example.
#[derive(Clone, Debug)]
pub struct TrainTest {
    test_size: f64,
    shuffle: bool,
    seed: u64,
}

impl TrainTest {
    /// Holds out the share `test_size` of the rows, rounded up.
    pub fn new(test_size: f64) -> Self {
        Self { test_size, shuffle: true, seed: random::DEFAULT_SEED }
    }

    setters! {
        /// Whether to draw the test rows at random, or else take the last ones. Default: true.
        shuffle: bool,
        /// The seed of the shuffle.
        seed: u64,
    }

    /// Splits `n_rows` rows. Fails if either side would be empty.
    pub fn split(&self, n_rows: usize) -> Result<Split> {
        self.split_stratified(&vec![(); n_rows])
    }

    /// Splits so that each label has the same share of both sides, to within a row.
    pub fn split_stratified<L: Ord>(&self, y: &[L]) -> Result<Split> {
        let n = y.len();
        check::share("test_size", self.test_size)?;
        // 0.07 · 100 is 7.000000000000001, which is not meant as 8 rows.
        let n_test = (self.test_size * n as f64 * (1.0 - 4.0 * f64::EPSILON)).ceil() as usize;
        if n_test >= n {
            let problem = format!("of {} leaves none of the {n} rows to fit on", self.test_size);
            return Err(Error::parameter("test_size", problem));
        }
        let order = by_label(y, self.shuffle.then_some(self.seed));
        let (mut test, mut seen) = (Vec::new(), 0);
        for class in order.chunk_by(|&a, &b| y[a] == y[b]) {
            // Rounding the running total keeps every class, and the whole, within a row.
            seen += class.len();
            let count = (seen * n_test + n / 2) / n - test.len();
            test.extend(&class[class.len() - count..]);
        }
        Ok(Split::holding_out(n, test))
    }
}

/// `n_splits` splits, in which each row is held out once. Splitting fails unless they are from 2 to
/// the number of rows.
///
/// The [module](super) has an example.
#[derive(Clone, Debug)]
pub struct KFold {
    pub(super) n_splits: usize,
    pub(super) shuffle: bool,
    pub(super) seed: u64,
}

impl KFold {
    /// Folds of consecutive rows.
    pub fn new(n_splits: usize) -> Self {
        Self { n_splits, shuffle: false, seed: random::DEFAULT_SEED }
    }

    setters! {
        /// Whether to shuffle the rows first. Default: false.
        shuffle: bool,
        /// The seed of the shuffle.
        seed: u64,
    }

    /// Splits `n_rows` rows. Fails unless there are from 2 to `n_rows` folds.
    pub fn split(&self, n_rows: usize) -> Result<Vec<Split>> {
        self.split_stratified(&vec![(); n_rows])
    }

    /// Splits so that each label is spread evenly over the folds, to within a row.
    pub fn split_stratified<L: Ord>(&self, y: &[L]) -> Result<Vec<Split>> {
        let (n, k) = (y.len(), self.n_splits);
        check::require(
            "n_splits",
            k,
            (2..=n).contains(&k),
            &format!("from 2 to the {n} sample(s)"),
        )?;
        let order = by_label(y, self.shuffle.then_some(self.seed));
        let (mut tests, mut seen) = (vec![Vec::new(); k], 0);
        for class in order.chunk_by(|&a, &b| y[a] == y[b]) {
            // Dealing the rows round like cards gives the counts; sorting keeps each fold's together.
            let mut folds: Vec<usize> = (seen..seen + class.len()).map(|at| at % k).collect();
            folds.sort_unstable();
            folds.iter().zip(class).for_each(|(&fold, &row)| tests[fold].push(row));
            seen += class.len();
        }
        Ok(tests.into_iter().map(|test| Split::holding_out(n, test)).collect())
    }
}

/// Row numbers grouped by label, and shuffled within each label if there is a seed.
pub(super) fn by_label<L: Ord>(y: &[L], seed: Option<u64>) -> Vec<usize> {
    let mut order: Vec<usize> = (0..y.len()).collect();
    if let Some(seed) = seed {
        order.shuffle(&mut random::stream(seed, &[]));
    }
    order.sort_by_key(|&row| &y[row]);
    order
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn count(y: &[u8], rows: &[usize], label: u8) -> f64 {
        rows.iter().filter(|&&row| y[row] == label).count() as f64
    }

    proptest! {
        #[test]
        fn folds_partition_the_rows_and_balance_labels(
            y in prop::collection::vec(0..4u8, 7..80), k in 2..8usize, shuffle: bool, seed: u64,
        ) {
            let splits = KFold::new(k).shuffle(shuffle).seed(seed).split_stratified(&y)?;
            let mut all: Vec<usize> = splits.iter().flat_map(|split| split.test.clone()).collect();
            all.sort_unstable();
            prop_assert_eq!(&all, &(0..y.len()).collect::<Vec<_>>());
            for Split { train, test } in &splits {
                prop_assert_eq!(train.len() + test.len(), y.len());
                prop_assert!(test.len().abs_diff(y.len() / k) <= 1);
                for label in 0..4 {
                    let fair = count(&y, &all, label) / k as f64;
                    prop_assert!((count(&y, test, label) - fair).abs() < 1.0);
                }
            }
        }

        #[test]
        fn a_held_out_share_balances_labels(
            y in prop::collection::vec(0..4u8, 10..80), share in 0.1..0.8, seed: u64,
        ) {
            let Split { train, test } = TrainTest::new(share).seed(seed).split_stratified(&y)?;
            prop_assert_eq!(test.len(), (share * y.len() as f64).ceil() as usize);
            for label in 0..4 {
                let held_out = count(&y, &test, label);
                let all = held_out + count(&y, &train, label);
                prop_assert!((held_out - all * test.len() as f64 / y.len() as f64).abs() <= 1.0);
            }
        }
    }

    #[test]
    fn unshuffled_splits_are_consecutive() {
        let tests: Vec<_> = KFold::new(3).split(7).unwrap().into_iter().map(|s| s.test).collect();
        assert_eq!(tests, [vec![0, 1, 2], vec![3, 4], vec![5, 6]]);
        let last = TrainTest::new(0.07).shuffle(false).split(100).unwrap();
        assert_eq!(last.test, (93..100).collect::<Vec<_>>());
    }

    #[test]
    fn impossible_splits_name_the_setting() {
        assert!(KFold::new(9).split(8).unwrap_err().to_string().starts_with("n_splits"));
        assert!(TrainTest::new(0.5).split(1).unwrap_err().to_string().starts_with("test_size"));
    }
}
