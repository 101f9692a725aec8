//! tuidao on the rows of `xtask/python/race/rows/trees.py`.

use anyhow::Result;
use tuidao::matrix::Float;
use tuidao::prelude::*;
use tuidao::trees::{DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor};

use crate::bench::contender::{Array, Element, Entry, Race};

pub(super) const ROWS: &[(&str, Entry)] = &[
    ("tree", |race| classify(race, DecisionTreeClassifier::new())),
    ("forest", |race| classify(race, forest(race)?)),
    ("forest-wide", |race| classify(race, forest(race)?)),
    ("forest-regression", regress),
    ("forest-predict", predict),
];

fn view<T: Element + Float>(x: &Array<T>) -> tuidao::Result<Matrix<'_>> {
    Matrix::from_rows(x, x.rows(), x.columns())
}

fn forest(race: &Race) -> Result<RandomForestClassifier> {
    Ok(RandomForestClassifier::new().n_estimators(race.setting("n_estimators")?))
}

fn classify(race: &mut Race, settings: impl Fit<i32, Model: Model>) -> Result<()> {
    let (x, y, xt) = (race.load::<f32>("x")?, race.load::<i32>("y")?, race.load::<f32>("xt")?);
    let model = race.time(|| settings.fit(view(&x)?, &y))?;
    race.save("proba", &model.outputs(view(&xt)?)?)
}

fn regress(race: &mut Race) -> Result<()> {
    let (x, y, xt) = (race.load::<f64>("x")?, race.load::<f64>("y")?, race.load::<f64>("xt")?);
    let settings = RandomForestRegressor::new()
        .n_estimators(race.setting("n_estimators")?)
        .max_features(race.setting::<usize>("max_features")?);
    let model = race.time(|| settings.fit(view(&x)?, &y))?;
    race.save("predicted", &model.predict(view(&xt)?)?)
}

fn predict(race: &mut Race) -> Result<()> {
    let (x, y, xt) = (race.load::<f32>("x")?, race.load::<i32>("y")?, race.load::<f32>("xt")?);
    let model = forest(race)?.fit(view(&x)?, &y)?;
    let proba = race.time(|| model.predict_proba(view(&xt)?))?;
    race.save("proba", proba.transpose().as_slice())
}
