//! tuidao on the rows of `xtask/python/race/rows/boosting.py`.

use anyhow::Result;
use tuidao::boosting::prelude::*;
use tuidao::boosting::{BoostingClassifier, BoostingClassifierModel, BoostingRegressor};
use tuidao::matrix::Float;

use crate::bench::contender::{Array, Element, Entry, Race};

pub(super) const ROWS: &[(&str, Entry)] = &[
    ("boosting", classify::<f32>),
    ("boosting-tall", classify::<f64>),
    ("boosting-multiclass", classify::<f32>),
    ("boosting-deep", regress),
    ("boosting-predict", predict_batch),
    ("boosting-row", predict_singly),
];

/// The row's settings on a classifier or a regressor, which share their setters but no trait.
macro_rules! settings {
    ($kind:ty, $race:expr) => {
        <$kind>::new()
            .n_estimators($race.setting("n_estimators")?)
            .max_depth($race.setting::<usize>("max_depth")?)
            .learning_rate($race.setting("learning_rate")?)
            .max_bin($race.setting("max_bin")?)
            .reg_lambda($race.setting("reg_lambda")?)
            .min_child_weight($race.setting("min_child_weight")?)
    };
}

fn view<T: Element + Float>(x: &Array<T>) -> tuidao::Result<Matrix<'_>> {
    Matrix::from_rows(x, x.rows(), x.columns())
}

/// Saves all probabilities, or of two classes those of the second.
fn save_probabilities(race: &Race, all: &[f64], n_classes: usize) -> Result<()> {
    let second = || all.iter().skip(1).step_by(2).copied().collect();
    race.save("proba", &if n_classes == 2 { second() } else { all.to_vec() })
}

fn classify<T: Element + Float>(race: &mut Race) -> Result<()> {
    let (x, y, settings) =
        (race.load::<T>("x")?, race.load::<i32>("y")?, settings!(BoostingClassifier, race));
    let model = race.time(|| settings.fit(view(&x)?, &y))?;
    save_probabilities(race, &model.outputs(view(&race.load::<T>("xt")?)?)?, model.classes().len())
}

fn regress(race: &mut Race) -> Result<()> {
    let (x, y, settings) =
        (race.load::<f32>("x")?, race.load::<f32>("y")?, settings!(BoostingRegressor, race));
    let model = race.time(|| settings.fit(view(&x)?, &y))?;
    race.save("prediction", &model.predict(view(&race.load::<f32>("xt")?)?)?)
}

fn model_and_rows(race: &Race) -> Result<(BoostingClassifierModel<i32>, Array<f32>)> {
    let (x, y) = (race.load::<f32>("x")?, race.load::<i32>("y")?);
    Ok((settings!(BoostingClassifier, race).fit(view(&x)?, &y)?, race.load("xt")?))
}

fn predict_batch(race: &mut Race) -> Result<()> {
    let (model, x) = model_and_rows(race)?;
    let probabilities = race.time(|| model.predict_proba(view(&x)?))?;
    race.save("proba", probabilities.column(1).as_slice())
}

fn predict_singly(race: &mut Race) -> Result<()> {
    let (model, x) = model_and_rows(race)?;
    let mut all = vec![0.0; 2 * x.rows()];
    race.time(|| {
        let mut rows = x.chunks_exact(x.columns()).zip(all.chunks_exact_mut(2));
        rows.try_for_each(|(row, out)| model.predict_proba_row(row, out))
    })?;
    save_probabilities(race, &all, 2)
}
