//! tuidao on the rows of `xtask/python/race/rows/linear.py`.

use anyhow::Result;
use tuidao::linear_models::{Lasso, LinearModel, LinearRegression, LogisticRegression, Ridge};
use tuidao::prelude::*;

use crate::bench::contender::{Entry, Race};

pub(super) const ROWS: &[(&str, Entry)] = &[
    ("ols", |race| regression(race, LinearRegression::new())),
    ("ridge", |race| regression(race, Ridge::new().alpha(race.setting("alpha")?))),
    ("lasso", |race| regression(race, Lasso::new().alpha(race.setting("alpha")?))),
    ("lasso-path", path),
    ("logistic", logistic),
    ("multinomial", logistic),
];

fn regression(race: &mut Race, settings: impl Fit<f64, Model = LinearModel>) -> Result<()> {
    let (x, y) = (race.load::<f64>("x")?, race.load::<f64>("y")?);
    let model = race.time(|| settings.fit(Matrix::from_rows(&x, x.rows(), x.columns())?, &y))?;
    save(race, &[model])
}

fn path(race: &mut Race) -> Result<()> {
    let (x, y) = (race.load::<f64>("x")?, race.load::<f64>("y")?);
    let (x, alphas) =
        (Matrix::from_rows(&x, x.rows(), x.columns())?, race.setting::<Vec<f64>>("alphas")?);
    let path = race.time(|| Lasso::new().path(&x, &y, None, alphas.clone()))?;
    save(race, &path.models)
}

fn save(race: &Race, models: &[LinearModel]) -> Result<()> {
    race.save("coef", &models.iter().map(LinearModel::coef).collect::<Vec<_>>().concat())?;
    race.save("intercept", &models.iter().map(LinearModel::intercept).collect::<Vec<_>>())
}

fn logistic(race: &mut Race) -> Result<()> {
    let (x, y) = (race.load::<f64>("x")?, race.load::<i32>("y")?);
    let settings = LogisticRegression::new().c(race.setting("C")?);
    let model = race.time(|| settings.fit(Matrix::from_rows(&x, x.rows(), x.columns())?, &y))?;
    race.save("coef", model.coef().transpose().as_slice())?;
    race.save("intercept", &model.intercept())
}
