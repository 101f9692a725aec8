//! The mathematics of each model, on random data that may be shifted and badly scaled.

use proptest::prelude::*;
use tuidao_contract::{EPOCH, assert_close, seeded};
use tuidao_core::random;
use tuidao_linear_models::prelude::*;
use tuidao_linear_models::*;

#[derive(Clone, Debug)]
struct Problem {
    x: DMatrix<f64>,
    /// `x` without its offsets, which were added exactly.
    plain: DMatrix<f64>,
    y: Vec<f64>,
    w: Vec<f64>,
}

fn draw(seed: u64, i: usize, j: usize) -> f64 {
    (random::hash(seed, &[i as u64, j as u64]) % 4096) as f64 / 1024.0 - 2.0
}

fn problem(n: usize, p: usize, seed: u64, wild: bool) -> Problem {
    let unit = |j: usize| if wild { [1.0, 2f64.powi(-30), 1.0, 2f64.powi(20)][j % 4] } else { 1.0 };
    let raw = DMatrix::from_fn(n, p, |i, j| draw(seed, i, j + 2) + 2.0 * draw(seed, i, 0));
    let plain = raw.map_with_location(|_, j, value| value * unit(j));
    let x = plain
        .map_with_location(|_, j, value| if wild && j % 4 == 0 { value + EPOCH } else { value });
    let y = (0..n).map(|i| raw[(i, 0)] - 0.5 * raw[(i, p - 1)] + draw(seed, i, 1)).collect();
    Problem { x, plain, y, w: (0..n).map(|i| 0.5 + (i % 3) as f64).collect() }
}

fn problems(
    rows: std::ops::Range<usize>,
    columns: std::ops::Range<usize>,
) -> impl Strategy<Value = Problem> {
    (rows, columns, any::<u64>(), any::<bool>())
        .prop_map(|(n, p, seed, wild)| problem(n, p, seed, wild))
}

impl Problem {
    fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        (0..self.y.len()).map(|i| self.w[i] * value(i)).sum::<f64>() / self.w.iter().sum::<f64>()
    }

    fn spread(&self, j: usize) -> f64 {
        let mean = self.mean(|i| self.plain[(i, j)]);
        self.mean(|i| (self.plain[(i, j)] - mean).powi(2)).sqrt()
    }

    fn fit<S: Fit<f64>>(&self, settings: S) -> S::Model {
        settings.fit_weighted(&self.x, &self.y, Some(&self.w)).unwrap()
    }

    fn residuals(&self, model: &LinearModel) -> Vec<f64> {
        self.y.iter().zip(model.predict(&self.x).unwrap()).map(|(y, fitted)| y - fitted).collect()
    }

    /// Requires that the penalty's subgradient balances each column's covariance with `r`.
    fn check_balance(
        &self,
        r: &[f64],
        coef: &[f64],
        l1: impl Fn(usize) -> f64,
        l2: f64,
        tolerance: f64,
    ) {
        assert!(self.mean(|i| r[i]).abs() < tolerance);
        for (j, &beta) in coef.iter().enumerate() {
            let g = self.mean(|i| r[i] * self.plain[(i, j)]) - l2 * beta;
            let left = if beta == 0.0 { g.abs() - l1(j) } else { (g - l1(j).copysign(beta)).abs() };
            assert!(
                left <= tolerance * self.spread(j).hypot(l2.sqrt()),
                "column {j} is off by {left}"
            );
        }
    }

    fn lasso_objective(&self, model: &LinearModel, alpha: f64, l1_ratio: f64) -> f64 {
        let r = self.residuals(model);
        let penalty =
            |beta: &f64| alpha * (l1_ratio * beta.abs() + (1.0 - l1_ratio) * beta * beta / 2.0);
        self.mean(|i| r[i] * r[i]) / 2.0 + model.coef().iter().map(penalty).sum::<f64>()
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn residuals_are_orthogonal_to_the_columns(data in problems(3..30, 1..20), alpha in prop_oneof![Just(0.0), 0.01..100.0]) {
        let model = data.fit(Ridge::new().alpha(alpha));
        let l2 = alpha / data.w.iter().sum::<f64>();

        data.check_balance(&data.residuals(&model), model.coef(), |_| 0.0, l2, 1e-9);
    }

    #[test]
    fn the_least_squares_solution_is_the_shortest(n in 3..12usize, p in 2..12usize, seed: u64) {
        let mut data = problem(n, p, seed, false);
        data.x = data.x.clone().insert_column(p, 0.0);
        let sum = data.x.column(0) - 4.0 * data.x.column(1);
        data.x.set_column(p, &sum);
        let model = LinearRegression::new().fit_intercept(false).fit(&data.x, &data.y)?;
        let shortest = data.x.clone().pseudo_inverse(1e-9).unwrap() * DVector::from_vec(data.y);
        assert_close(model.coef(), shortest.as_slice(), 1e-7, "against the pseudo-inverse");
        prop_assert_eq!(model.rank(), Some(n.min(p)));
    }

    #[test]
    fn the_elastic_net_is_optimal(
        data in problems(3..30, 1..40), power in -4.0..0.5, l1_ratio in prop_oneof![Just(1.0), 0.0..1.0],
    ) {
        let (alpha, p) = (10f64.powf(power), data.x.ncols());
        let model = data.fit(ElasticNet::new().alpha(alpha).l1_ratio(l1_ratio));
        data.check_balance(&data.residuals(&model), model.coef(), |_| alpha * l1_ratio, alpha * (1.0 - l1_ratio), 1e-7);

        let factors: Vec<f64> = (0..p).map(|j| if j == 1 { 0.0 } else { 1.0 + (j % 3) as f64 }).collect();
        let model = data.fit(Lasso::new().alpha(alpha).standardize(true).penalty_factors(factors.clone()));
        data.check_balance(&data.residuals(&model), model.coef(), |j| alpha * factors[j] * data.spread(j), 0.0, 1e-7);
    }

    #[test]
    fn the_true_gap_is_no_larger_than_the_reported_one(
        data in problems(5..30, 2..40), sweeps in 1..4usize, l1_ratio in prop_oneof![Just(1.0), 0.0..1.0], positive: bool,
    ) {
        let settings = ElasticNet::new().alpha(0.01).l1_ratio(l1_ratio).positive(positive);
        let (rough, best) = (data.fit(settings.clone().max_iter(sweeps)), data.fit(settings));
        let excess = data.lasso_objective(&rough, 0.01, l1_ratio) - data.lasso_objective(&best, 0.01, l1_ratio);
        prop_assert!(excess <= rough.convergence().unwrap().violation + 1e-12);
        prop_assert!(excess >= -1e-9 && (!positive || best.coef().iter().all(|&beta| beta >= 0.0)));
    }

    #[test]
    fn a_path_starts_empty_and_matches_single_fits(data in problems(5..30, 2..40)) {
        let lasso = Lasso::new().standardize(true);
        let path = lasso.path(&data.x, &data.y, Some(&data.w), Alphas::Grid { count: 12, eps: 0.01 })?;
        let support = |model: &LinearModel| model.coef().iter().filter(|&&beta| beta != 0.0).count();
        prop_assert!(support(&path.models[0]) == 0 && support(&path.models[1]) > 0);
        let single = data.fit(lasso.alpha(path.alphas[9]));
        assert_close(&data.residuals(&path.models[9]), &data.residuals(&single), 1e-7, "the path's tenth model");
    }

    #[test]
    fn leave_one_out_equals_refitting(data in problems(3..12, 1..14), fit_intercept: bool, standard: bool) {
        let x = if fit_intercept { &data.x } else { &data.plain };
        let ridge = Ridge::new().fit_intercept(fit_intercept).alpha(if standard { 1.0 } else { 1e-3 });
        let search = RidgeCv::new().ridge(ridge.clone()).alphas([if standard { 1.0 } else { 1e-3 }]);
        let found = search.fit_weighted(x, &data.y, Some(&data.w))?.search().unwrap().losses[0][0];
        let error = |left_out: usize| {
            let mut w = data.w.clone();
            w[left_out] = 0.0;
            let model = ridge.fit_weighted(x, &data.y, Some(&w)).unwrap();
            (model.predict(x).unwrap()[left_out] - data.y[left_out]).powi(2)
        };
        assert_close(&[found], &[data.mean(error)], 1e-6, "leave-one-out");
    }

    #[test]
    fn logistic_regression_is_optimal(
        data in problems(8..40, 1..25), k in 2..5usize, power in -2.0..4.0, l1_ratio in prop_oneof![Just(0.0), Just(1.0), 0.0..1.0], by_cg: bool,
    ) {
        let y: Vec<usize> = (0..data.y.len()).map(|i| if i < k { i } else { (data.y[i].abs() as usize) % k }).collect();
        let solver = if by_cg && l1_ratio == 0.0 { Solver::NewtonCg } else { Solver::Auto };
        let c = 10f64.powf(power);
        let model = LogisticRegression::new().c(c).l1_ratio(l1_ratio).solver(solver).fit_weighted(&data.x, &y, Some(&data.w))?;
        let (p, strength) = (model.predict_proba(&data.x)?, 1.0 / (c * data.w.iter().sum::<f64>()));
        for (class, coef) in (usize::from(k == 2)..).zip(model.coef().transpose().as_slice().chunks(data.x.ncols())) {
            let r: Vec<f64> = (0..y.len()).map(|i| f64::from(y[i] == class) - p[(i, class)]).collect();
            data.check_balance(&r, coef, |_| strength * l1_ratio, strength * (1.0 - l1_ratio), 1e-6);
        }
    }

    #[test]
    fn gradient_descent_never_raises_the_loss(data in problems(20..40, 1..5)) {
        let model = data.fit(GradientDescentRegressor::new());
        prop_assert!(model.loss_history().windows(2).all(|pair| pair[1] <= pair[0] * (1.0 + 1e-12)));
        data.check_balance(&data.residuals(&model), model.coef(), |_| 0.0, 0.0, 1e-6);
    }
}

#[test]
fn a_working_set_too_wide_for_a_gram_matrix_is_optimal() {
    let data = problem(20, 6000, 1, false);
    let model = data.fit(ElasticNet::new().alpha(0.01).l1_ratio(1e-5));
    assert!(model.coef().iter().filter(|&&beta| beta != 0.0).count() > 4000);
    data.check_balance(&data.residuals(&model), model.coef(), |_| 1e-7, 0.01 - 1e-7, 1e-6);
}

/// A strong penalty is fitted from the rows alone. A weak one turns to the scatter matrix after its first round.
#[test]
fn a_lasso_is_optimal_with_or_without_the_scatter_matrix() {
    let mut data = problem(4000, 700, 1, false);
    data.x.column_mut(0).add_scalar_mut(EPOCH);
    for (alpha, n_used) in [(0.1, 2..200), (1e-5, 690..701)] {
        let model = data.fit(Lasso::new().alpha(alpha));
        assert!(n_used.contains(&model.coef().iter().filter(|&&beta| beta != 0.0).count()));
        data.check_balance(&data.residuals(&model), model.coef(), |_| alpha, 0.0, 1e-7);
    }
}

#[test]
fn logistic_regression_on_far_more_columns_than_rows_is_optimal() {
    let data = problem(30, 3000, 1, false);
    let y: Vec<bool> = data.y.iter().map(|&y| y > 0.0).collect();
    let model = LogisticRegression::new().fit_weighted(&data.x, &y, Some(&data.w)).unwrap();
    let p = model.predict_proba(&data.x).unwrap();
    let r: Vec<f64> = (0..30).map(|i| f64::from(y[i]) - p[(i, 1)]).collect();
    data.check_balance(&r, model.coef().as_slice(), |_| 0.0, 1.0 / 45.0, 1e-7);
}

/// Plain columns are solved in the span of the rows alone. Mixed units spoil that fit, and need further steps.
#[test]
fn a_wide_softmax_is_optimal_in_any_units() -> Result<()> {
    for (wild, c) in [(false, 0.01), (false, 1.0), (false, 1e4), (true, 1.0)] {
        let (data, y) = (problem(24, 400, 2, wild), Vec::from_iter((0..24).map(|i| i / 2 % 3)));
        let model = LogisticRegression::new().c(c).fit_weighted(&data.x, &y, Some(&data.w))?;
        let p = model.predict_proba(&data.x)?;
        for (class, coef) in model.coef().transpose().as_slice().chunks(400).enumerate() {
            let r = Vec::from_iter((0..24).map(|i| f64::from(y[i] == class) - p[(i, class)]));
            data.check_balance(&r, coef, |_| 0.0, 1.0 / (36.0 * c), 1e-7);
        }
    }
    Ok(())
}
