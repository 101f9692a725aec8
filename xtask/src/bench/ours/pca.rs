//! tuidao on the rows of `xtask/python/race/rows/pca.py`.

use anyhow::Result;
use tuidao::matrix::Float;
use tuidao::pca::Pca;
use tuidao::prelude::*;

use crate::bench::contender::{Element, Entry, Race};

pub(super) const ROWS: &[(&str, Entry)] =
    &[("pca", pca::<f32>), ("pca-tall", pca::<f64>), ("pca-wide", pca::<f64>)];

fn pca<T: Float + Element>(race: &mut Race) -> Result<()> {
    let x = race.load::<T>("x")?;
    let settings = Pca::new().n_components(race.setting::<usize>("n_components")?);
    let model = race.time(|| settings.fit(Matrix::from_rows(&x, x.rows(), x.columns())?))?;
    race.save("components", model.components().transpose().as_slice())?;
    race.save("explained_variance", model.explained_variance())
}
