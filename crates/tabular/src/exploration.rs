//! A table's rows as points, for clustering and PCA.

use std::fmt;

use rand::seq::index::sample;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Remedy, Result, random, rust_spelling, setters};
use tuidao_models::AnyModel;
use tuidao_table::{Column, ColumnType, Layout, Table};
use tuidao_workflow::StandardScaler;

use crate::cluster_count::mean_silhouette;
use crate::preprocessing::Preprocessed;
use crate::report::SettingSpelling;

/// An unused category column of at most this many levels may be taken for known classes.
const MAX_LABEL_LEVELS: usize = 10;
/// A silhouette takes quadratic time, so it is measured on at most this many rows.
const MAX_SAMPLE_ROWS: usize = 4000;

/// How a table's rows become points.
///
/// ```
/// use tuidao_table::Reader;
/// use tuidao_tabular::Exploration;
///
/// let table = Reader::new().read("../datasets/data/iris.csv")?;
/// let points = Exploration::new().on(&table)?;
/// assert_eq!(points.kmeans(Some(3))?.outputs().len(), 150);
/// # Ok::<(), tuidao_tabular::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Exploration {
    standardize: bool,
    one_hot: bool,
    label: Option<String>,
    pub(crate) seed: u64,
    pub(crate) monitor: Monitor,
    pub(crate) spelling: SettingSpelling,
}

impl Default for Exploration {
    fn default() -> Self {
        Self {
            standardize: true,
            one_hot: false,
            label: None,
            seed: random::DEFAULT_SEED,
            monitor: Monitor::default(),
            spelling: rust_spelling,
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
        /// How notes and reports write a setting. Default: as a call of its method.
        spelling: SettingSpelling,
    }

    /// Makes a point of each row of `table`. A gap gets its column's median.
    ///
    /// # Errors
    /// If the label column is absent, no column is left, or there are fewer than two rows.
    pub fn on<'t>(&self, table: &'t Table) -> Result<Points<'t>> {
        let label = self.label.as_ref().map(|name| table.column(name)).transpose()?;
        let is_libsvm = table.indexed_features().is_some();
        let is_feature =
            |column: &&Column| !is_libsvm && Some(column.name()) != label.map(Column::name);
        let others = table.columns().iter().filter(is_feature);
        let is_category = |column: &Column| column.column_type() == ColumnType::Category;
        let takes_all = self.one_hot || others.clone().all(is_category);
        let (used, unused): (Vec<&Column>, Vec<_>) =
            others.partition(|column| takes_all || !is_category(column));
        if (used.is_empty() && !is_libsvm) || table.n_rows() < 2 {
            return Err(Error::input("the table needs two rows, and a column besides the label"));
        }
        let names: Vec<&str> = used.iter().map(|column| column.name()).collect();
        let (x, layout) = table.model_input(&names)?;
        let mut prepared = Preprocessed::for_points(&x, &self.monitor)?;
        if self.standardize {
            // Centring moves no point against another, so sparse rows do without it.
            let scaler = StandardScaler::new().with_mean(!x.is_sparse());
            let scaler = scaler.monitor(self.monitor.clone()).fit(&prepared.x)?;
            prepared = prepared.then(scaler)?;
        }
        Ok(Points {
            label: label.or_else(|| {
                unused
                    .iter()
                    .copied()
                    .rfind(|column| (2..=MAX_LABEL_LEVELS).contains(&column.levels().len()))
            }),
            layout,
            settings: self.clone(),
            table,
            used,
            unused,
            steps: prepared.steps,
            x: prepared.x,
        })
    }
}

/// A table's rows as points.
#[derive(Debug)]
pub struct Points<'t> {
    pub(crate) table: &'t Table,
    pub(crate) used: Vec<&'t Column>,
    pub(crate) label: Option<&'t Column>,
    /// The rows after `steps`.
    pub(crate) x: Matrix<'static>,
    pub(crate) unused: Vec<&'t Column>,
    pub(crate) layout: Layout,
    pub(crate) steps: Vec<AnyModel>,
    pub(crate) settings: Exploration,
}

impl Points<'_> {
    /// At most a few thousand of `rows`, drawn at random, and their points.
    pub(crate) fn sample(&self, rows: Vec<usize>) -> Result<(Vec<usize>, Matrix<'static>)> {
        let rng = &mut random::stream(self.settings.seed, &[]);
        let mut drawn = sample(rng, rows.len(), rows.len().min(MAX_SAMPLE_ROWS)).into_vec();
        drawn.sort_unstable();
        let rows = split::select(&rows, &drawn);
        self.x.select_rows(&rows).map(|points| (rows, points))
    }

    /// The silhouette of the rows that are not noise; `None` for one cluster, or one for each row.
    pub(crate) fn silhouette(&self, labels: &[i32]) -> Result<Option<f64>> {
        let (rows, points) =
            self.sample((0..labels.len()).filter(|&row| labels[row] >= 0).collect())?;
        mean_silhouette(&points, &split::select(labels, &rows), &self.settings.monitor)
    }

    /// The name of a coordinate, with its unit.
    pub(crate) fn axis(&self, column: usize) -> String {
        let name = &self.x.names().unwrap_or_default()[column];
        if self.settings.standardize { format!("{name}, standardised") } else { name.clone() }
    }
}

impl fmt::Display for Points<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = if self.settings.standardize { "standardised" } else { "in their own units" };
        write!(
            f,
            "Points: {} rows of {} columns, {units}.",
            self.x.nrows(),
            self.layout.columns().len()
        )?;
        let numbers =
            self.used.iter().filter(|column| column.column_type() != ColumnType::Category);
        let gaps: usize = numbers.map(|column| column.n_missing()).sum();
        if gaps > 0 {
            write!(f, " Filled with their column's median: {gaps} missing cell(s).")?;
        }
        if !self.unused.is_empty() {
            let names: Vec<&str> = self.unused.iter().map(|column| column.name()).collect();
            let note = Remedy::new("Categories count only with {}").setting("one_hot", true);
            write!(f, " {}, so these do not: {names:?}.", note.spelled(&self.settings.spelling))?;
        }
        Ok(())
    }
}
