//! Clusters and components of a table that has no target.

use rand::seq::index::sample;
use tuidao_core::prelude::*;
use tuidao_core::{Weights, check, random, setters};

use super::TableModel;
use super::finding::{Choice, Finding};
use super::model::Origin;
use super::plan::Steps;
use super::report::{number, percent};
use crate::clustering::{Dbscan, KMeans, silhouette};
use crate::pca::Pca;
use crate::table::{Column, ColumnType, Layout, Table};
use crate::workflow::StandardScaler;
use crate::{AnyModel, Error, Result};

/// The greatest k that is tried when none is given.
const MOST_CLUSTERS: usize = 20;
/// A silhouette takes quadratic time, so it is measured on at most this many rows.
const MOST_SILHOUETTE_ROWS: usize = 4000;

/// How a table's rows become points.
///
/// ```
/// use tuidao::table::Reader;
/// use tuidao::tabular::Exploration;
///
/// let table = Reader::new().read("../datasets/data/iris.csv")?;
/// let points = Exploration::new().on(&table)?;
/// assert_eq!(points.kmeans(Some(3))?.outputs().len(), 150);
/// # Ok::<(), tuidao::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Exploration {
    standardize: bool,
    one_hot: bool,
    label: Option<String>,
    seed: u64,
    monitor: Monitor,
}

impl Default for Exploration {
    fn default() -> Self {
        Self {
            standardize: true,
            one_hot: false,
            label: None,
            seed: random::DEFAULT_SEED,
            monitor: Monitor::default(),
        }
    }
}

impl Exploration {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Whether to give each column variance 1, as columns come in different units. Default: true.
        standardize: bool,
        /// Whether category columns count too. Default: only in a table that has no others.
        one_hot: bool,
        /// A column of known classes. It is not a feature; it colours the figures, and clusters are
        /// held against it. Default: the last unused category column of at most ten classes.
        label: impl Into<Option<String>>,
        /// The seed of K-Means. Default: 0.
        seed: u64,
        /// A callback that hears of progress and can cancel the work.
        monitor: Monitor,
    }

    /// Makes a point of each row of `table`. A gap gets its column's median.
    ///
    /// # Errors
    /// If the label column is absent, no column is left, or there are fewer than two rows.
    pub fn on<'t>(&self, table: &'t Table) -> Result<Points<'t>> {
        let label = self.label.as_ref().map(|name| table.column(name)).transpose()?;
        let others =
            table.columns().iter().filter(|column| Some(column.name()) != label.map(Column::name));
        let is_category = |column: &Column| column.column_type() == ColumnType::Category;
        let takes_all = self.one_hot || others.clone().all(is_category);
        let (used, unused): (Vec<&Column>, Vec<_>) =
            others.partition(|column| takes_all || !is_category(column));
        if used.is_empty() || table.n_rows() < 2 {
            return Err(Error::input("the table needs two rows, and a column besides the label"));
        }
        let names: Vec<&str> = used.iter().map(|column| column.name()).collect();
        let (x, weights) = (table.matrix(&names)?, Weights::uniform(table.n_rows()));
        let (mut steps, mut z) = Steps::prepare(&x, &weights, false, &self.monitor)?;
        if self.standardize {
            z = steps.add(StandardScaler::new().monitor(self.monitor.clone()).fit(&z)?, &z)?;
        }
        Ok(Points {
            label: label.or_else(|| {
                unused.iter().copied().rfind(|column| (2..=10).contains(&column.levels().len()))
            }),
            layout: table.layout(&names)?,
            settings: self.clone(),
            table,
            used,
            unused,
            steps,
            z,
        })
    }
}

/// How many principal components to keep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Components {
    /// This many.
    Count(usize),
    /// The fewest that hold more than this share of the variance.
    Variance(f64),
}

impl Default for Components {
    fn default() -> Self {
        Self::Variance(0.9)
    }
}

/// A table's rows as points.
#[derive(Debug)]
pub struct Points<'t> {
    pub(super) table: &'t Table,
    pub(super) used: Vec<&'t Column>,
    pub(super) label: Option<&'t Column>,
    pub(super) z: Matrix<'static>,
    unused: Vec<&'t Column>,
    layout: Layout,
    steps: Steps,
    settings: Exploration,
}

impl Points<'_> {
    /// K-Means. Without `k`, it is the knee of the elbow curve up to 20 or, if that has none, the k
    /// of the best silhouette.
    ///
    /// # Errors
    /// If `k` is 0 or above the number of rows.
    pub fn kmeans(&self, k: Option<usize>) -> Result<Finding<'_>> {
        let (n, kmeans) = (
            self.z.nrows(),
            KMeans::new().seed(self.settings.seed).monitor(self.settings.monitor.clone()),
        );
        let (k, setting, choice) = match k {
            Some(k) => {
                check::require("k", k, (1..=n).contains(&k), &format!("from 1 to the {n} rows"))?;
                (k, format!("k = {k}"), Choice::Given)
            }
            None => {
                let most = MOST_CLUSTERS.min(n / 2).max(2);
                let elbow = kmeans.elbow(&self.z, 1..=most, None)?;
                let (k, reason) = match elbow.knee {
                    Some(k) => (k, "the knee of the elbow curve"),
                    None => (
                        self.best_silhouette(&kmeans, most)?,
                        "the best silhouette, as the elbow curve has no knee",
                    ),
                };
                (k, format!("k = {k}, {reason}"), Choice::Elbow(elbow))
            }
        };
        let model = kmeans.n_clusters(k).fit(&self.z)?;
        self.found(
            model.labels().iter().map(|&label| label.into()).collect(),
            model.into(),
            setting,
            choice,
        )
    }

    fn best_silhouette(&self, kmeans: &KMeans, most: usize) -> Result<usize> {
        let (_, some) = self.some_of((0..self.z.nrows()).collect())?;
        let mut best = (2, f64::NEG_INFINITY);
        for k in 2..=most.min(MOST_CLUSTERS / 2) {
            let model =
                kmeans.clone().n_clusters(k).monitor(self.settings.monitor.silent()).fit(&some)?;
            let score = self.silhouette_of(&some, model.labels())?;
            best = score.filter(|&score| score > best.1).map_or(best, |score| (k, score));
        }
        Ok(best.0)
    }

    /// At most a few thousand of `rows`, drawn at random, and their points.
    fn some_of(&self, rows: Vec<usize>) -> Result<(Vec<usize>, Matrix<'static>)> {
        let rng = &mut random::stream(self.settings.seed, &[]);
        let mut drawn = sample(rng, rows.len(), rows.len().min(MOST_SILHOUETTE_ROWS)).into_vec();
        drawn.sort_unstable();
        let rows = split::select(&rows, &drawn);
        self.z.select_rows(&rows).map(|points| (rows, points))
    }

    /// The silhouette of the rows that are not noise; `None` for one cluster, or one for each row.
    pub(super) fn silhouette(&self, labels: &[i32]) -> Result<Option<f64>> {
        let (rows, some) =
            self.some_of((0..labels.len()).filter(|&row| labels[row] >= 0).collect())?;
        self.silhouette_of(&some, &split::select(labels, &rows))
    }

    fn silhouette_of(&self, points: &Matrix, labels: &[i32]) -> Result<Option<f64>> {
        let count = labels.iter().collect::<std::collections::BTreeSet<_>>().len();
        let is_defined = (2..labels.len()).contains(&count);
        is_defined.then(|| silhouette(points, labels, &self.settings.monitor.silent())).transpose()
    }

    /// DBSCAN. Without `eps`, it is the knee of the k-distance curve. `min_samples` is 5 by default.
    ///
    /// # Errors
    /// If a setting is out of range, or `eps` is not given and the curve has no knee.
    pub fn dbscan(&self, eps: Option<f64>, min_samples: Option<usize>) -> Result<Finding<'_>> {
        let min_samples = min_samples.unwrap_or(5);
        let dbscan = Dbscan::new().min_samples(min_samples).monitor(self.settings.monitor.clone());
        let (eps, reason, choice) = match eps {
            Some(eps) => (eps, "", Choice::Given),
            None => {
                let curve = dbscan.k_distances(&self.z)?;
                let problem = "must be given, as the k-distance curve has no knee to choose it by";
                let eps = curve.suggested_eps.ok_or_else(|| Error::parameter("eps", problem))?;
                (eps, ", the knee of the k-distance curve", Choice::KDistances(curve))
            }
        };
        let model = dbscan.eps(eps).fit(&self.z)?;
        let setting = format!("min_samples = {min_samples}; eps = {}{reason}", number(eps));
        self.found(
            model.labels().iter().map(|&label| label.into()).collect(),
            model.into(),
            setting,
            choice,
        )
    }

    /// Principal components.
    ///
    /// # Errors
    /// If the count or the share is out of range.
    pub fn pca(&self, keep: Components) -> Result<Finding<'_>> {
        let (pca, most) =
            (Pca::new().monitor(self.settings.monitor.clone()), self.z.nrows().min(self.z.ncols()));
        let (pca, reason) = match keep {
            Components::Count(count) => {
                check::require(
                    "components",
                    count,
                    (1..=most).contains(&count),
                    &format!("from 1 to {most}"),
                )?;
                (pca.n_components(count), String::new())
            }
            Components::Variance(share) => {
                check::share("variance", share)?;
                (
                    pca.variance_share(share),
                    format!(", the fewest that hold {} of the variance", percent(share)),
                )
            }
        };
        let model = pca.fit(&self.z)?;
        let setting = format!("components = {}{reason}", model.n_components());
        self.found(model.outputs(&self.z)?, model.into(), setting, Choice::Given)
    }

    /// The name of a coordinate, with its unit.
    pub(super) fn axis(&self, column: usize) -> String {
        let name = &self.z.names().unwrap_or_default()[column];
        if self.settings.standardize { format!("{name}, standardised") } else { name.clone() }
    }

    fn found(
        &self,
        outputs: Vec<f64>,
        model: AnyModel,
        setting: String,
        choice: Choice,
    ) -> Result<Finding<'_>> {
        let steps = Steps(self.steps.0.iter().cloned().chain([model]).collect());
        let origin =
            Origin { n_rows: Some(self.z.nrows()), settings: vec![setting], ..Origin::default() };
        Ok(Finding {
            points: self,
            model: TableModel::new(self.layout.clone(), steps, origin)?,
            outputs,
            choice,
        })
    }
}

impl std::fmt::Display for Points<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let units = if self.settings.standardize { "standardised" } else { "in their own units" };
        write!(f, "Points: {} rows of {} columns, {units}.", self.z.nrows(), self.used.len())?;
        let numbers =
            self.used.iter().filter(|column| column.column_type() != ColumnType::Category);
        let gaps: usize = numbers.map(|column| column.n_missing()).sum();
        if gaps > 0 {
            write!(f, " Filled with their column's median: {gaps} missing cell(s).")?;
        }
        if !self.unused.is_empty() {
            let names: Vec<&str> = self.unused.iter().map(|column| column.name()).collect();
            write!(f, " Categories count only with --one-hot, so these do not: {names:?}.")?;
        }
        Ok(())
    }
}
