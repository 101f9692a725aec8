//! Default logistic regression on random problems of mixed units and of weights that span 10^±8.
//!
//! Large units leave next to no penalty, so most of these problems are all but separable.

use tuidao_core::random::hash;
use tuidao_linear_models::prelude::*;
use tuidao_linear_models::{LogisticModel, LogisticRegression};

struct Draws {
    seed: u64,
    count: u64,
}

impl Draws {
    fn uniform(&mut self) -> f64 {
        self.count += 1;
        ((hash(self.seed, &[self.count]) >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    fn choice<T: Copy>(&mut self, values: &[T]) -> T {
        values[(self.uniform() * values.len() as f64) as usize]
    }
}

struct Problem {
    x: DMatrix<f64>,
    y: Vec<usize>,
    weights: Vec<f64>,
}

fn problem(seed: u64) -> Problem {
    let draws = &mut Draws { seed, count: 0 };
    let (n, p) = (draws.choice(&[20, 100, 500]), draws.choice(&[3, 10, 30]));
    let (k, skew, noise) =
        (draws.choice(&[2, 3, 10]), draws.choice(&[0.0, 0.0, 1.0, 2.0]), draws.choice(&[0.0, 1.0]));
    let skewed = |z: f64| if skew > 0.0 { (skew * z).exp() } else { z };
    let mut x = DMatrix::from_fn(n, p, |_, _| skewed(draws.normal()));
    let scores = &x * DMatrix::from_fn(p, k, |_, _| draws.normal())
        + DMatrix::from_fn(n, k, |_, _| -noise * (-draws.uniform().ln()).ln());
    let mut y: Vec<usize> = scores.row_iter().map(|row| row.transpose().argmax().0).collect();
    (y[0], y[1]) = (0, 1);
    let decades = draws.choice(&[1.0, 4.0, 7.0, 10.0]);
    for mut column in x.column_iter_mut() {
        column *= 10f64.powf((decades * draws.uniform()).floor());
    }
    let weight = |_| match seed % 4 {
        0 => 1.0,
        1 => 1e8,
        _ => 10f64.powf(16.0 * draws.uniform() - 8.0),
    };
    let weights = (0..n).map(weight).collect();
    Problem { x, y, weights }
}

/// The largest entry of the objective's gradient over Σw, on standardised features, by the formula.
fn largest_gradient(problem: &Problem, model: &LogisticModel<usize>, l1_ratio: f64) -> f64 {
    let Problem { x, y, weights } = problem;
    let (p, coef) = (model.predict_proba(x).unwrap(), model.coef());
    let total: f64 = weights.iter().sum();
    let mean = |value: &dyn Fn(usize) -> f64| {
        (0..y.len()).map(|i| weights[i] / total * value(i)).sum::<f64>()
    };
    let mut largest = 0.0f64;
    for (score, class) in (p.ncols() - coef.nrows()..p.ncols()).enumerate() {
        let residual = |i: usize| p[(i, class)] - f64::from(y[i] == model.classes()[class]);
        largest = largest.max(mean(&residual).abs());
        for (j, column) in x.column_iter().enumerate() {
            let (centre, beta) = (mean(&|i| column[i]), coef[(score, j)]);
            let smooth =
                mean(&|i| residual(i) * (column[i] - centre)) + (1.0 - l1_ratio) * beta / total;
            let left = match beta {
                0.0 => (smooth.abs() - l1_ratio / total).max(0.0),
                _ => (smooth + l1_ratio / total * beta.signum()).abs(),
            };
            let variance = mean(&|i| (column[i] - centre).powi(2));
            largest = largest.max(left / (variance + (1.0 - l1_ratio) / total).sqrt());
        }
    }
    largest
}

#[test]
fn every_problem_is_solved() {
    // In the last four, steps that are not damped, or not taken to the line's minimum, jam.
    for seed in (0..120).chain([619, 727, 1287, 1458]) {
        let problem = problem(seed);
        let n_classes = problem.y.iter().max().unwrap() + 1;
        if problem.x.len() * n_classes > 3000 {
            continue;
        }
        for l1_ratio in [0.0, 1.0] {
            let settings = LogisticRegression::new().l1_ratio(l1_ratio);
            let model = settings.fit_weighted(&problem.x, &problem.y, Some(&problem.weights));
            let model = model.unwrap_or_else(|why| panic!("seed {seed}, {l1_ratio}: {why}"));
            let gradient = largest_gradient(&problem, &model, l1_ratio);
            assert!(gradient < 1e-6, "seed {seed}, {l1_ratio}: the gradient is {gradient:e}");
        }
    }
}
