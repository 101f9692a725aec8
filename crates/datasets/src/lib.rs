//! Small classic data sets, and seeded generators of synthetic ones.
//!
//! ```
//! let iris = tuidao_datasets::iris();
//! assert_eq!(iris.x.shape(), (150, 4));
//! assert_eq!(iris.y[0], "setosa");
//!
//! let (train, test) = iris.train_test(0.2, 7)?;
//! assert_eq!((train.y.len(), test.y.len()), (120, 30));
//! # Ok::<(), tuidao_datasets::Error>(())
//! ```

mod bundled;
mod generators;

pub use bundled::{breast_cancer, diabetes, digits, iris, wine};
pub use generators::{Blobs, Classification, Moons, Regression};
use tuidao_core::prelude::*;
pub use tuidao_core::{Error, Result, prelude};

/// Features with a target or label for each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset<Y> {
    /// The features, a row for each sample.
    pub x: DMatrix<f64>,
    /// The target or label of each row.
    pub y: Vec<Y>,
    /// The name of each column of `x`.
    pub feature_names: Vec<String>,
}

impl<Y: Clone> Dataset<Y> {
    /// The features with their names, for a model to keep.
    pub fn named(&self) -> Result<Matrix<'_>> {
        self.x.as_matrix()?.with_names(&self.feature_names)
    }

    /// A copy of the given rows. Panics on a row that does not exist.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        let (x, y) = (self.x.select_rows(rows), split::select(&self.y, rows));
        Self { x, y, feature_names: self.feature_names.clone() }
    }

    /// A random training part and test part, the latter with the share `test_size` of the rows.
    ///
    /// Fails unless the share leaves rows in both parts.
    pub fn train_test(&self, test_size: f64, seed: u64) -> Result<(Self, Self)> {
        let rows = split::TrainTest::new(test_size).seed(seed).split(self.y.len())?;
        Ok((self.select(&rows.train), self.select(&rows.test)))
    }
}
