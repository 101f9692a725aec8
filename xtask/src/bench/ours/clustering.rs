//! tuidao on the rows of `xtask/python/race/rows/clustering.py`.

use anyhow::Result;
use tuidao::clustering::prelude::*;
use tuidao::clustering::{Dbscan, KMeans, KMeansModel};

use crate::bench::contender::{Entry, Race};

pub(super) const ROWS: &[(&str, Entry)] = &[
    ("kmeans", lloyd),
    ("kmeans-wide", lloyd),
    ("kmeans-seeding", seeding),
    ("kmeans-default", default_fit),
    ("kmeans-default-wide", default_fit),
    ("kmeans-default-grid", default_fit_f64),
    ("dbscan", dbscan),
    ("dbscan-3d", dbscan),
    ("dbscan-16d", dbscan),
];

fn save_centres(race: &Race, model: &KMeansModel) -> Result<()> {
    race.save("centres", model.cluster_centers().transpose().as_slice())
}

fn lloyd(race: &mut Race) -> Result<()> {
    let (values, k) = (race.load::<f32>("x")?, race.setting("n_clusters")?);
    let x = Matrix::from_rows(&values, values.rows(), values.columns())?;
    let start = DMatrix::from_fn(k, x.ncols(), |i, j| x.get(i, j));
    let max_iter: usize = race.setting("max_iter")?;
    let settings = KMeans::new().n_clusters(k).init(start).max_iter(max_iter).tol(0.0);
    let model = race.time(|| settings.fit(&x))?;
    save_centres(race, &model)
}

fn seeding(race: &mut Race) -> Result<()> {
    let (values, trials) = (race.load::<f32>("x")?, race.setting::<usize>("n_local_trials")?);
    let x = Matrix::from_rows(&values, values.rows(), values.columns())?;
    let settings = KMeans::new().n_clusters(race.setting("n_clusters")?).n_local_trials(trials);
    let centres = race.time(|| x.select_rows(&settings.seed_rows(&x, None)?))?;
    race.save("centres", centres.to_dmatrix().transpose().as_slice())
}

fn default_fit(race: &mut Race) -> Result<()> {
    let values = race.load::<f32>("x")?;
    fit_by_default(race, &Matrix::from_rows(&values, values.rows(), values.columns())?)
}

fn default_fit_f64(race: &mut Race) -> Result<()> {
    let values = race.load::<f64>("x")?;
    fit_by_default(race, &Matrix::from_rows(&values, values.rows(), values.columns())?)
}

fn fit_by_default(race: &mut Race, x: &Matrix) -> Result<()> {
    let settings = KMeans::new().n_clusters(race.setting("n_clusters")?);
    let model = race.time(|| settings.fit(x))?;
    save_centres(race, &model)
}

fn dbscan(race: &mut Race) -> Result<()> {
    let values = race.load::<f64>("x")?;
    let x = Matrix::from_rows(&values, values.rows(), values.columns())?;
    let settings =
        Dbscan::new().eps(race.setting("eps")?).min_samples(race.setting("min_samples")?);
    let model = race.time(|| settings.fit(&x))?;
    race.save("labels", model.labels())
}
