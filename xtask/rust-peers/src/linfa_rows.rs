//! linfa on the rows that it has a model for.

use anyhow::{Context, Result};
use linfa::DatasetBase;
use linfa::traits::{Fit, Predict};
use linfa_clustering::{Dbscan, KMeans, KMeansInit};
use linfa_elasticnet::ElasticNet;
use linfa_linear::LinearRegression;
use linfa_logistic::{LogisticRegression, MultiLogisticRegression};
use linfa_next::traits::{Fit as _, Transformer};
use linfa_reduction::Pca;
use linfa_trees::DecisionTree;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, ShapeBuilder};

use crate::Rows;
use crate::contender::{Array, Element, Race};
use crate::tree_data::TreeData;

pub const ROWS: Rows = &[
    ("ols", "linfa-linear", ols),
    ("lasso", "linfa-elasticnet", lasso),
    ("logistic", "linfa-logistic", logistic),
    ("multinomial", "linfa-logistic", multinomial),
    ("tree", "linfa-trees", tree),
    ("kmeans", "linfa-clustering", kmeans),
    ("kmeans-wide", "linfa-clustering", kmeans),
    ("dbscan", "linfa-clustering", dbscan),
    ("dbscan-3d", "linfa-clustering", dbscan),
    ("dbscan-16d", "linfa-clustering", dbscan),
    ("pca", "linfa-reduction", pca),
];

fn matrix<T: Element>(x: &Array<T>) -> Result<ArrayView2<'_, T>> {
    Ok(ArrayView2::from_shape((x.rows(), x.columns()), x)?)
}

fn ols(race: &mut Race) -> Result<()> {
    let (x, y) = (race.load::<f64>("x")?, race.load::<f64>("y")?);
    let data = DatasetBase::new(matrix(&x)?, ArrayView1::from(&*y));
    let model = race.time(|| LinearRegression::new().fit(&data))?;
    race.save("coef", &model.params().to_vec())?;
    race.save("intercept", &[model.intercept()])
}

fn lasso(race: &mut Race) -> Result<()> {
    let (x, y) = (race.load::<f64>("x")?, race.load::<f64>("y")?);
    let x = matrix(&x)?;
    // linfa divides the gap by ‖y − ȳ‖²/n, which is twice the objective at w = 0.
    let settings = ElasticNet::lasso()
        .penalty(race.setting("alpha")?)
        .tolerance(race.setting::<f64>("gap")? / 2.0)
        .max_iterations(100_000);
    let (model, mean) = race.time(|| {
        // linfa centres y alone, which fits the intercept only if the columns are centred too.
        let mean = x.mean_axis(Axis(0)).context("x is empty")?;
        let mut centred = Array2::zeros(x.raw_dim().f());
        centred.assign(&x);
        centred -= &mean;
        anyhow::Ok((settings.fit(&DatasetBase::new(centred, ArrayView1::from(&*y)))?, mean))
    })?;
    race.save("coef", &model.hyperplane().to_vec())?;
    race.save("intercept", &[model.intercept() - mean.dot(model.hyperplane())])
}

fn logistic(race: &mut Race) -> Result<()> {
    let (x, y) = (race.load::<f64>("x")?, race.load::<i32>("y")?);
    let data = DatasetBase::new(matrix(&x)?, ArrayView1::from(&*y));
    let settings = LogisticRegression::new()
        .alpha(1.0 / race.setting::<f64>("C")?)
        .gradient_tolerance(summed_tolerance(&x))
        .max_iterations(10_000);
    let model = race.time(|| settings.fit(&data))?;
    let sign = if model.labels().pos.class == 1 { 1.0 } else { -1.0 };
    race.save("coef", &(model.params() * sign).to_vec())?;
    race.save("intercept", &[model.intercept() * sign])
}

fn multinomial(race: &mut Race) -> Result<()> {
    let (x, y) = (race.load::<f64>("x")?, race.load::<i32>("y")?);
    let data = DatasetBase::new(matrix(&x)?, ArrayView1::from(&*y));
    let settings = MultiLogisticRegression::new()
        .alpha(1.0 / race.setting::<f64>("C")?)
        .gradient_tolerance(summed_tolerance(&x))
        .max_iterations(10_000);
    let model = race.time(|| settings.fit(&data))?;
    race.save("coef", &model.params().t().iter().copied().collect::<Vec<_>>())?;
    race.save("intercept", &model.intercept().to_vec())
}

/// scikit-learn's default tolerance on the mean loss, for a loss that is summed over the rows.
fn summed_tolerance(x: &Array<f64>) -> f64 {
    1e-4 * x.rows() as f64
}

fn tree(race: &mut Race) -> Result<()> {
    let data = TreeData::load(race)?;
    let view = |x| ArrayView2::from_shape((<[f32]>::len(x) / data.columns, data.columns), x);
    let train = DatasetBase::new(view(&data.x)?, ArrayView1::from(&data.y));
    let model = race.time(|| DecisionTree::params().fit(&train))?;
    data.save_labels(race, model.predict(&view(&data.xt)?))
}

fn kmeans(race: &mut Race) -> Result<()> {
    let x = race.load::<f32>("x")?;
    let k: usize = race.setting("n_clusters")?;
    let start = Array2::from_shape_vec((k, x.columns()), x.first_rows(k).into())?;
    let view = matrix(&x)?;
    let settings = KMeans::params(k)
        .init_method(KMeansInit::Precomputed(start))
        .n_runs(1)
        .max_n_iterations(race.setting("max_iter")?)
        .tolerance(f32::MIN_POSITIVE);
    let model = race.time(|| settings.fit(&linfa_next::DatasetBase::from(view)))?;
    race.save("centres", &model.centroids().iter().copied().collect::<Vec<_>>())
}

fn dbscan(race: &mut Race) -> Result<()> {
    let x = race.load::<f64>("x")?;
    let view = matrix(&x)?;
    let settings = Dbscan::params(race.setting("min_samples")?).tolerance(race.setting("eps")?);
    let clusters = race.time(|| settings.transform(&view))?;
    let labels: Vec<i64> = clusters.iter().map(|c| c.map_or(-1, |c| c as i64)).collect();
    race.save("labels", &labels)
}

fn pca(race: &mut Race) -> Result<()> {
    let x = race.load::<f32>("x")?;
    let (view, settings) = (matrix(&x)?, Pca::params(race.setting("n_components")?));
    // linfa's PCA takes f64 only.
    let model = race.time(|| settings.fit(&DatasetBase::from(view.mapv(f64::from))))?;
    // Its `explained_variance` divides by the number of components, not of rows.
    let variance = model.singular_values().mapv(|sigma| sigma * sigma / (x.rows() - 1) as f64);
    race.save("components", &model.components().iter().copied().collect::<Vec<_>>())?;
    race.save("explained_variance", &variance.to_vec())
}
