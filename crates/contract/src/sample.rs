//! The data on which the contract is checked.

use rand::RngExt;
use tuidao_core::prelude::DMatrix;
use tuidao_core::{random, split};

/// A Unix time in seconds. `f32` steps by 128 here.
pub const EPOCH: f64 = 1_750_000_000.0;

/// What a model learns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// A positive number.
    Regression,
    /// One of this many classes.
    Classification(usize),
    /// No target.
    Unsupervised,
}

/// Three loose clusters in four features, with a noisy target.
///
/// Every value is a multiple of 2⁻¹⁰, so it is exact in `f32` and after adding [`EPOCH`].
#[derive(Clone, Debug)]
pub struct Sample {
    /// The features.
    pub x: DMatrix<f64>,
    /// The target, or the class number.
    pub y: Vec<f64>,
    /// The row weights.
    pub weights: Option<Vec<f64>>,
}

impl Sample {
    /// `n` rows for `task`.
    pub fn new(task: Task, n: usize, seed: u64) -> Self {
        const CENTRES: [[f64; 4]; 3] =
            [[0.0, 0.0, 0.0, 0.0], [6.0, 1.0, -2.0, 0.5], [2.0, 5.0, 1.0, -0.5]];
        let rng = &mut random::stream(seed, &[]);
        let exact = |value: f64| (value * 1024.0).round() / 1024.0;
        let mut noise = || rng.random_range(-1.0..1.0) + rng.random_range(-1.0..1.0);
        let x = DMatrix::from_fn(n, 4, |i, j| exact(CENTRES[i % 3][j] + noise()));
        let signal: Vec<f64> = (x.row_iter())
            .map(|row| exact(12.0 + 0.5 * row[0] - row[1] + row[2].abs() + 2.0 * noise()))
            .collect();
        let y = match task {
            Task::Classification(k) => {
                let mut sorted = signal.clone();
                sorted.sort_by(f64::total_cmp);
                let class = |value: &f64| sorted.partition_point(|other| other < value) * k / n;
                signal.iter().map(|value| class(value) as f64).collect()
            }
            _ => signal,
        };
        Self { x, y, weights: None }
    }

    /// The given rows, unweighted.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        Self { x: self.x.select_rows(rows), y: split::select(&self.y, rows), weights: None }
    }

    /// A copy with `change(value, column)` in place of each feature value.
    #[must_use]
    pub fn map_x(&self, change: impl Fn(f64, usize) -> f64) -> Self {
        Self { x: self.x.map_with_location(|_, j, value| change(value, j)), ..self.clone() }
    }

    /// The rows of `x`.
    pub fn rows(&self) -> Vec<Vec<f64>> {
        self.x.row_iter().map(|row| row.iter().copied().collect()).collect()
    }
}
