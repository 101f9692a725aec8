//! smartcore on the linear and tree rows. Its matrix owns its values; that copy is not timed.

use anyhow::Result;
use smartcore::ensemble::random_forest_classifier::{
    RandomForestClassifier, RandomForestClassifierParameters,
};
use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linear::linear_regression::LinearRegression;
use smartcore::linear::logistic_regression::{LogisticRegression, LogisticRegressionParameters};
use smartcore::linear::ridge_regression::{RidgeRegression, RidgeRegressionParameters};
use smartcore::tree::decision_tree_classifier::DecisionTreeClassifier;

use crate::Rows;
use crate::contender::Race;
use crate::tree_data::TreeData;

pub const ROWS: Rows = &[
    ("ols", "smartcore", ols),
    ("ridge", "smartcore", ridge),
    ("logistic", "smartcore", logistic),
    ("tree", "smartcore", tree),
    ("forest", "smartcore", forest),
    ("forest-wide", "smartcore", forest),
];

fn matrix<T: Copy + std::fmt::Debug + std::fmt::Display>(
    values: &[T],
    columns: usize,
) -> Result<DenseMatrix<T>> {
    Ok(DenseMatrix::new(values.len() / columns, columns, values.into(), false)?)
}

fn features(race: &Race) -> Result<DenseMatrix<f64>> {
    let x = race.load::<f64>("x")?;
    matrix(&x, x.columns())
}

fn flat(matrix: &DenseMatrix<f64>) -> Vec<f64> {
    matrix.iterator(0).copied().collect()
}

fn ols(race: &mut Race) -> Result<()> {
    let (x, y) = (features(race)?, race.load::<f64>("y")?.to_vec());
    let model = race.time(|| LinearRegression::fit(&x, &y, Default::default()))?;
    race.save("coef", &flat(model.coefficients()))?;
    race.save("intercept", &[*model.intercept()])
}

fn ridge(race: &mut Race) -> Result<()> {
    let (x, y) = (race.load::<f64>("x")?, race.load::<f64>("y")?);
    let (n, p) = (x.rows() as f64, x.columns());
    let settings = RidgeRegressionParameters::default()
        .with_alpha(race.setting("alpha")?)
        .with_normalize(false);
    let (model, mean) = race.time(|| {
        // smartcore fits an intercept only if it also rescales, which changes the objective.
        let mut mean = vec![0.0; p];
        for row in x.chunks(p) {
            mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / n);
        }
        let centred = x.iter().zip(mean.iter().cycle()).map(|(value, mean)| value - mean);
        let centred = DenseMatrix::new(x.rows(), p, centred.collect(), false)?;
        anyhow::Ok((RidgeRegression::fit(&centred, &y.to_vec(), settings.clone())?, mean))
    })?;
    let coef = flat(model.coefficients());
    let offset: f64 = coef.iter().zip(mean).map(|(w, mean)| w * mean).sum();
    race.save("coef", &coef)?;
    race.save("intercept", &[y.iter().sum::<f64>() / n - offset])
}

fn logistic(race: &mut Race) -> Result<()> {
    let (x, y) = (features(race)?, race.load::<i32>("y")?.to_vec());
    let alpha = 1.0 / race.setting::<f64>("C")?;
    let settings = LogisticRegressionParameters::default().with_alpha(alpha);
    let model = race.time(|| LogisticRegression::fit(&x, &y, settings.clone()))?;
    race.save("coef", &flat(model.coefficients()))?;
    race.save("intercept", &flat(model.intercept()))
}

fn tree(race: &mut Race) -> Result<()> {
    let data = TreeData::load(race)?;
    let x = matrix(&data.x, data.columns)?;
    let model = race.time(|| DecisionTreeClassifier::fit(&x, &data.y, Default::default()))?;
    race.save("proba", &flat(&model.predict_proba(&matrix(&data.xt, data.columns)?)?))
}

fn forest(race: &mut Race) -> Result<()> {
    let data = TreeData::load(race)?;
    let x = matrix(&data.x, data.columns)?;
    let settings =
        RandomForestClassifierParameters::default().with_n_trees(race.setting("n_estimators")?);
    let model = race.time(|| RandomForestClassifier::fit(&x, &data.y, settings.clone()))?;
    data.save_labels(race, model.predict(&matrix(&data.xt, data.columns)?)?)
}
