//! Synthetic data whose structure is known. Rows take the classes in turn: 0, 1, …, 0, 1, ….

use rand::RngExt;
use rand_distr::StandardNormal;
use tuidao_core::prelude::DMatrix;
use tuidao_core::random::{self, DEFAULT_SEED, Generator};
use tuidao_core::{Result, check, memory, setters};

use crate::Dataset;

/// Round Gaussian clusters.
///
/// ```
/// let data = tuidao_datasets::Blobs::new(6, 2, 3).cluster_std(0.5).generate()?;
/// assert_eq!((data.x.shape(), data.y), ((6, 2), vec![0, 1, 2, 0, 1, 2]));
/// # Ok::<(), tuidao_datasets::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Blobs {
    n_samples: usize,
    n_features: usize,
    n_centers: usize,
    cluster_std: f64,
    seed: u64,
}

impl Blobs {
    /// `n_samples` rows around `n_centers` centres, drawn from −10 to 10 in each feature.
    pub fn new(n_samples: usize, n_features: usize, n_centers: usize) -> Self {
        Self { n_samples, n_features, n_centers, cluster_std: 1.0, seed: DEFAULT_SEED }
    }

    setters! {
        /// The standard deviation of a cluster in each feature. Default: 1.
        cluster_std: f64,
        /// The seed.
        seed: u64,
    }

    /// The rows, labelled by cluster.
    ///
    /// Fails if a setting is out of range.
    pub fn generate(&self) -> Result<Dataset<usize>> {
        check::at_least("n_centers", self.n_centers, 1)?;
        check::non_negative("cluster_std", self.cluster_std)?;
        check_memory(self.n_samples.saturating_add(self.n_centers), self.n_features)?;
        let rng = &mut random::stream(self.seed, &[]);
        let centres =
            DMatrix::from_fn(self.n_centers, self.n_features, |_, _| rng.random_range(-10.0..10.0));
        Ok(gaussian_clusters(&centres, self.n_samples, self.cluster_std, rng))
    }
}

/// Two interleaved half circles, which no straight line separates.
///
/// ```
/// let data = tuidao_datasets::Moons::new(100).noise(0.05).generate()?;
/// assert_eq!(data.x.shape(), (100, 2));
/// # Ok::<(), tuidao_datasets::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Moons {
    n_samples: usize,
    noise: f64,
    seed: u64,
}

impl Moons {
    /// `n_samples` points in the plane, evenly spaced on two half circles of radius 1.
    pub fn new(n_samples: usize) -> Self {
        Self { n_samples, noise: 0.0, seed: DEFAULT_SEED }
    }

    setters! {
        /// The standard deviation of the Gaussian noise on each coordinate. Default: 0.
        noise: f64,
        /// The seed.
        seed: u64,
    }

    /// The points, labelled 0 on the upper moon and 1 on the lower.
    ///
    /// Fails if a setting is out of range.
    pub fn generate(&self) -> Result<Dataset<usize>> {
        check::non_negative("noise", self.noise)?;
        check_memory(self.n_samples, 2)?;
        let (n, rng) = (self.n_samples, &mut random::stream(self.seed, &[]));
        let x = DMatrix::from_fn(n, 2, |i, j| {
            let angle = std::f64::consts::PI * (i / 2) as f64 / ((n - 1) / 2).max(1) as f64;
            let upper = [angle.cos(), angle.sin()][j];
            (if i % 2 == 0 { upper } else { [1.0, 0.5][j] - upper }) + self.noise * normal(rng)
        });
        Ok(dataset(x, (0..n).map(|i| i % 2).collect()))
    }
}

/// Gaussian classes that differ in some features; the others are noise.
///
/// ```
/// let data = tuidao_datasets::Classification::new(100, 10, 2).n_informative(3).generate()?;
/// assert_eq!((data.x.shape(), data.y.iter().sum::<usize>()), ((100, 10), 50));
/// # Ok::<(), tuidao_datasets::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Classification {
    n_samples: usize,
    n_features: usize,
    n_classes: usize,
    n_informative: usize,
    class_sep: f64,
    seed: u64,
}

impl Classification {
    /// `n_samples` rows of unit variance, with each class at its own corner of a cube.
    pub fn new(n_samples: usize, n_features: usize, n_classes: usize) -> Self {
        Self {
            n_samples,
            n_features,
            n_classes,
            n_informative: n_features,
            class_sep: 1.0,
            seed: DEFAULT_SEED,
        }
    }

    setters! {
        /// How many leading features the cube spans. Default: all.
        n_informative: usize,
        /// Half the side of the cube; more is easier. Default: 1.
        class_sep: f64,
        /// The seed.
        seed: u64,
    }

    /// The rows, labelled by class.
    ///
    /// Fails if a setting is out of range.
    pub fn generate(&self) -> Result<Dataset<usize>> {
        check::at_least("n_classes", self.n_classes, 2)?;
        check::non_negative("class_sep", self.class_sep)?;
        let bits = (self.n_classes - 1).ilog2() as usize + 1;
        check_informative(self.n_informative, bits, self.n_features)?;
        check_memory(self.n_samples.saturating_add(self.n_classes), self.n_features)?;
        // Feature j shows one bit of the class number, so no two classes share a corner.
        let centres = DMatrix::from_fn(self.n_classes, self.n_features, |class, j| {
            let side = if (class >> (j % bits)) & 1 == 1 { 1.0 } else { -1.0 };
            if j < self.n_informative { side * self.class_sep } else { 0.0 }
        });
        Ok(gaussian_clusters(&centres, self.n_samples, 1.0, &mut random::stream(self.seed, &[])))
    }
}

/// A linear target of standard normal features.
///
/// ```
/// let settings = tuidao_datasets::Regression::new(100, 3).n_informative(1);
/// let (data, coef) = (settings.generate()?, settings.coef());
/// assert!((data.y[0] - coef[0] * data.x[(0, 0)]).abs() < 1e-12);
/// # Ok::<(), tuidao_datasets::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Regression {
    n_samples: usize,
    n_features: usize,
    n_informative: usize,
    bias: f64,
    noise: f64,
    seed: u64,
}

impl Regression {
    /// `n_samples` rows with y = bias + Xβ + noise.
    pub fn new(n_samples: usize, n_features: usize) -> Self {
        Self {
            n_samples,
            n_features,
            n_informative: n_features,
            bias: 0.0,
            noise: 0.0,
            seed: DEFAULT_SEED,
        }
    }

    setters! {
        /// How many leading features have a coefficient other than 0. Default: all.
        n_informative: usize,
        /// The intercept. Default: 0.
        bias: f64,
        /// The standard deviation of the Gaussian noise on y. Default: 0.
        noise: f64,
        /// The seed.
        seed: u64,
    }

    /// The true β: from 1 to 10 on the informative features, and 0 on the others.
    pub fn coef(&self) -> Vec<f64> {
        let rng = &mut random::stream(self.seed, &[0]);
        let draw = |j| if j < self.n_informative { rng.random_range(1.0..10.0) } else { 0.0 };
        (0..self.n_features).map(draw).collect()
    }

    /// The rows and their targets.
    ///
    /// Fails if a setting is out of range.
    pub fn generate(&self) -> Result<Dataset<f64>> {
        check_informative(self.n_informative, 0, self.n_features)?;
        check::non_negative("noise", self.noise)?;
        check::require("bias", self.bias, self.bias.is_finite(), "finite")?;
        check_memory(self.n_samples, self.n_features)?;
        let rng = &mut random::stream(self.seed, &[]);
        let x = DMatrix::from_fn(self.n_samples, self.n_features, |_, _| normal(rng));
        let signal = &x * DMatrix::from_vec(self.n_features, 1, self.coef());
        Ok(dataset(x, signal.iter().map(|s| self.bias + s + self.noise * normal(rng)).collect()))
    }
}

fn check_informative(given: usize, min: usize, n_features: usize) -> Result<()> {
    let rule = format!("from {min} to the {n_features} features");
    check::require("n_informative", given, (min..=n_features).contains(&given), &rule)
}

/// Requires memory for the features, two more values a row, and the name of each feature.
fn check_memory(n_rows: usize, n_features: usize) -> Result<()> {
    // A name takes as much as eight values.
    let values = n_rows.saturating_add(8).saturating_mul(n_features.saturating_add(2));
    memory::ensure(values.saturating_mul(size_of::<f64>()))
}

fn normal(rng: &mut Generator) -> f64 {
    rng.sample(StandardNormal)
}

fn gaussian_clusters(
    centres: &DMatrix<f64>,
    n: usize,
    std: f64,
    rng: &mut Generator,
) -> Dataset<usize> {
    let y: Vec<usize> = (0..n).map(|i| i % centres.nrows()).collect();
    dataset(DMatrix::from_fn(n, centres.ncols(), |i, j| centres[(y[i], j)] + std * normal(rng)), y)
}

fn dataset<Y>(x: DMatrix<f64>, y: Vec<Y>) -> Dataset<Y> {
    let feature_names = (0..x.ncols()).map(|j| format!("x{j}")).collect();
    Dataset { x, y, feature_names }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class_column(data: &Dataset<usize>, class: usize, column: usize) -> DMatrix<f64> {
        let rows: Vec<usize> = (0..data.y.len()).filter(|&i| data.y[i] == class).collect();
        data.select(&rows).x.columns(column, 1).into()
    }

    #[test]
    fn blobs_have_the_given_spread_and_follow_the_seed() {
        let blobs = Blobs::new(9000, 2, 3).cluster_std(0.5);
        let data = blobs.generate().unwrap();
        assert!((class_column(&data, 2, 1).variance().sqrt() - 0.5).abs() < 0.03);
        assert_eq!(data, blobs.generate().unwrap());
        assert_ne!(data, blobs.seed(1).generate().unwrap());
    }

    #[test]
    fn more_than_memory_holds_is_an_error() {
        let rows = usize::MAX / 4;
        let errors = [
            Blobs::new(rows, 2, 3).generate().unwrap_err(),
            Moons::new(rows).generate().unwrap_err(),
            Classification::new(9, rows, 2).generate().unwrap_err(),
            Regression::new(rows, 3).generate().unwrap_err(),
        ];
        assert!(errors.iter().all(|error| matches!(error, crate::Error::OutOfMemory { .. })));
    }

    #[test]
    fn moons_lie_on_their_circles() {
        let data = Moons::new(101).generate().unwrap();
        for (row, &moon) in data.x.row_iter().zip(&data.y) {
            let [cx, cy] = [[0.0, 0.0], [1.0, 0.5]][moon];
            assert!(((row[0] - cx).hypot(row[1] - cy) - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn classes_differ_only_in_informative_features() {
        let data =
            Classification::new(9000, 3, 3).n_informative(2).class_sep(2.0).generate().unwrap();
        for (class, centre) in
            [[-2.0, -2.0, 0.0], [2.0, -2.0, 0.0], [-2.0, 2.0, 0.0]].iter().enumerate()
        {
            assert!((0..3).all(|j| (class_column(&data, class, j).mean() - centre[j]).abs() < 0.1));
        }
        assert!(Classification::new(9, 1, 3).generate().is_err());
    }

    #[test]
    fn regression_follows_its_coefficients() {
        let settings = Regression::new(20, 3).n_informative(1).bias(4.0);
        let (data, coef) = (settings.generate().unwrap(), settings.coef());
        assert!((0..20).all(|i| (data.y[i] - 4.0 - coef[0] * data.x[(i, 0)]).abs() < 1e-12));
    }
}
