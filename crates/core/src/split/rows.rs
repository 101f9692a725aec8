//! The rows of one split.

/// Row numbers to fit on and to score on, each in rising order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The rows to fit on.
    pub train: Vec<usize>,
    /// The rows to score on.
    pub test: Vec<usize>,
}

impl Split {
    pub(super) fn holding_out(n_rows: usize, test: impl IntoIterator<Item = usize>) -> Self {
        let mut held_out = vec![false; n_rows];
        test.into_iter().for_each(|row| held_out[row] = true);
        let (test, train) = (0..n_rows).partition(|&row| held_out[row]);
        Self { train, test }
    }
}

/// The values at `rows`. For a table, see [`Matrix::select_rows`](crate::matrix::Matrix::select_rows).
pub fn select<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row].clone()).collect()
}

/// The same for `values` that are `n_rows` rows of one width, one after another.
#[doc(hidden)]
pub fn select_rows<T: Clone>(values: &[T], n_rows: usize, rows: &[usize]) -> Vec<T> {
    let width = values.len() / n_rows.max(1);
    rows.iter().flat_map(|&row| &values[row * width..][..width]).cloned().collect()
}
