//! What the command does, for Python's `tuidao.tabular`.

use std::io::Seek;
use std::path::PathBuf;

use pyo3::prelude::*;
use tuidao::prelude::Stored;
use tuidao::table::{Cell, CellType, OutputFormat, RowWriter};
use tuidao::tabular::{
    Algorithm, Components, Experiment, Exploration, PredictOptions, Recipe, Report, TableModel,
};
use tuidao::{Error, Result};
use tuidao_core::{file, memory};

use crate::files::{Input, ReadSettings};
use crate::model::add_functions;
use crate::run::{Runner, python_spelling, to_python};

/// The summary as text and as JSON, the report as HTML, and the model's file.
type Texts = (String, String, String, Vec<u8>);

fn texts(summary: Report, report: Report, model: &TableModel) -> Result<Texts> {
    Ok((summary.to_string(), summary.to_json(), report.to_html(), model.to_bytes()?))
}

#[derive(IntoPyObject)]
enum Values {
    Texts(Vec<Option<String>>),
    Numbers(Vec<f64>),
    Integers(Vec<i64>),
}

/// Rows of results as named columns.
#[derive(Default, IntoPyObject)]
struct Columns(Vec<(String, Values)>);

impl RowWriter for Columns {
    fn begin(&mut self, columns: &[(String, CellType)]) -> Result<()> {
        let empty = |cell_type: CellType| match cell_type {
            CellType::Number => Values::Numbers(Vec::new()),
            CellType::Integer => Values::Integers(Vec::new()),
            CellType::Text | CellType::NumericText => Values::Texts(Vec::new()),
        };
        self.0 =
            columns.iter().map(|(name, cell_type)| (name.clone(), empty(*cell_type))).collect();
        Ok(())
    }

    fn write_row(&mut self, cells: &[Cell]) -> Result<()> {
        fn push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
            memory::reserve(values, 1).map(|()| values.push(value))
        }
        self.0.iter_mut().zip(cells).try_for_each(|((name, values), &cell)| match (values, cell) {
            (Values::Texts(all), Cell::Text(text)) => {
                push(all, (!text.is_empty()).then(|| text.into()))
            }
            (Values::Numbers(all), Cell::Number(value)) => push(all, value),
            (Values::Integers(all), Cell::Integer(value)) => push(all, value),
            _ => Err(Error::input("a cell has another type than its column").named(&*name)),
        })
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Lets `write` fill the file `out`, or without one the columns that are returned.
fn rows_to(
    out: Option<&PathBuf>,
    write: impl FnOnce(&mut dyn RowWriter) -> Result<()>,
) -> Result<Option<Columns>> {
    let Some(path) = out else {
        let mut columns = Columns::default();
        return write(&mut columns).map(|()| Some(columns));
    };
    let format = OutputFormat::of_path(path)?;
    file::check_writable(path)?;
    let mut spool = file::spool_for(path)?;
    write(&mut *format.writer(&mut spool))?;
    spool.rewind().map_err(|source| Error::Io { path: path.clone(), source })?;
    file::write_atomically(path, spool).map(|()| None)
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct FitSettings {
    /// `None` compares all.
    model: Option<String>,
    /// Each value is JSON.
    settings: Vec<(String, String)>,
    balanced: bool,
    target: String,
    task: Option<String>,
    positive: Option<String>,
    folds: usize,
    group_by: Option<String>,
    order_by: Option<String>,
    weight_by: Option<String>,
    exposure: Option<String>,
    random_state: u64,
}

#[pyfunction]
fn tabular_fit(
    py: Python,
    input: Input,
    read: ReadSettings,
    given: FitSettings,
    runner: Runner,
) -> PyResult<Texts> {
    runner.run(py, |monitor| {
        let algorithm: Option<Algorithm> = given.model.map(|name| name.parse()).transpose()?;
        let task = given.task.map(|name| name.parse()).transpose()?;
        let experiment = Experiment::new(given.target)
            .task(task.or(algorithm.and_then(Algorithm::task)))
            .positive(given.positive)
            .folds(given.folds)
            .group_by(given.group_by)
            .order_by(given.order_by)
            .weight_by(given.weight_by)
            .exposure(given.exposure)
            .seed(given.random_state)
            .spelling(python_spelling)
            .monitor(monitor.clone());
        let table =
            input.read(&read.reader()?.keep(experiment.named_columns()).monitor(monitor))?;
        let problem = experiment.on(&table)?;
        let Some(algorithm) = algorithm else {
            let comparison = problem.compare()?;
            return texts(
                comparison.summary(),
                comparison.report()?,
                comparison.fit_best()?.model(),
            );
        };
        let recipe = Recipe::new(algorithm).balanced(given.balanced);
        let outcome = problem.fit(
            &given
                .settings
                .iter()
                .fold(recipe, |recipe, (name, value)| recipe.set_text(name, value)),
        )?;
        texts(outcome.summary(), outcome.report()?, outcome.model())
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ExploreSettings {
    method: String,
    /// Of clusters or of components.
    count: Option<usize>,
    eps: Option<f64>,
    min_samples: Option<usize>,
    variance: Option<f64>,
    standardize: bool,
    one_hot: bool,
    label: Option<String>,
    keep: Vec<String>,
    out: Option<PathBuf>,
    random_state: u64,
}

#[pyfunction]
fn tabular_explore(
    py: Python,
    input: Input,
    read: ReadSettings,
    given: ExploreSettings,
    runner: Runner,
) -> PyResult<(Texts, Option<Columns>)> {
    runner.run(py, |monitor| {
        let reader = read.reader()?.keep(&given.label).carry_identifiers(true).carry(given.keep);
        let table = input.read(&reader.monitor(monitor.clone()))?;
        let points = Exploration::new()
            .standardize(given.standardize)
            .one_hot(given.one_hot)
            .label(given.label)
            .seed(given.random_state)
            .spelling(python_spelling)
            .monitor(monitor)
            .on(&table)?;
        let components =
            given.count.map(Components::Count).or(given.variance.map(Components::Variance));
        let finding = match &*given.method {
            "kmeans" => points.kmeans(given.count),
            "dbscan" => points.dbscan(given.eps, given.min_samples),
            _ => points.pca(components.unwrap_or_default()),
        }?;
        let texts = texts(finding.summary()?, finding.report()?, finding.model())?;
        Ok((texts, rows_to(given.out.as_ref(), |out| finding.write_rows(out))?))
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PredictSettings {
    proba: bool,
    threshold: Option<f64>,
    explain: usize,
    contributions: bool,
    keep: Vec<String>,
    first_index: Option<u64>,
    out: Option<PathBuf>,
}

/// Each column that had categories which the model has not seen, and in how many rows.
type Unseen = Vec<(String, usize)>;

#[pyfunction]
fn tabular_predict(
    py: Python,
    model: Input,
    input: Input,
    read: ReadSettings,
    given: PredictSettings,
    runner: Runner,
) -> PyResult<(Option<Columns>, Unseen)> {
    runner.run(py, |monitor| {
        let model = match &model {
            Input::Bytes(bytes) => TableModel::from_bytes(bytes),
            Input::Path(path) => TableModel::load(path),
        }?;
        let reader =
            read.reader()?.first_index(given.first_index).carry_identifiers(true).carry(given.keep);
        let mut batches = input.batches(&reader.monitor(monitor), model.layout())?;
        let options = PredictOptions::new()
            .proba(given.proba)
            .threshold(given.threshold)
            .explain(given.explain)
            .contributions(given.contributions);
        let columns = rows_to(given.out.as_ref(), |out| {
            model.write_rows(&mut batches, &options, out).map(drop)
        })?;
        Ok((columns, batches.unseen()))
    })
}

#[pyfunction]
fn write_file(py: Python, path: PathBuf, content: &[u8]) -> PyResult<()> {
    py.detach(|| file::write_atomically(&path, content)).map_err(to_python)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module; tabular_fit, tabular_explore, tabular_predict, write_file,)
}
