//! Each command: read, call the library, write.

use std::io;
use std::path::{Path, PathBuf};

use tuidao::prelude::Stored;
use tuidao::table::{OutputFormat, Reader, Table};
use tuidao::tabular::{Components, Finding, Points, Recipe, Report, TableModel};
use tuidao::{Error, Result};

use crate::arguments::{
    Clustering, Command, PredictArguments, SupervisedOptions, UnsupervisedOptions, as_flag,
};
use crate::export;
use crate::files::{self, check_outputs, is_dash, is_standard_output};
use crate::terminal::Terminal;

pub fn run(command: Command, terminal: &Terminal) -> Result<()> {
    match command {
        Command::Fit { model, mut supervised, options } => {
            let recipe = options.recipe(model);
            supervised.task = supervised.task.or(model.task());
            recipe.check(supervised.task)?;
            fit_or_compare(&supervised, Some(&recipe), terminal)
        }
        Command::Compare(supervised) => fit_or_compare(&supervised, None, terminal),
        Command::Predict(arguments) => predict(&arguments, terminal),
        Command::Cluster(Clustering::Kmeans { k, unsupervised }) => {
            explore(&unsupervised, terminal, |points| points.kmeans(k))
        }
        Command::Cluster(Clustering::Dbscan { eps, min_samples, unsupervised }) => {
            explore(&unsupervised, terminal, |points| points.dbscan(eps, min_samples))
        }
        Command::Pca { components, variance, unsupervised } => {
            let keep = components.map(Components::Count).or(variance.map(Components::Variance));
            explore(&unsupervised, terminal, |points| points.pca(keep.unwrap_or_default()))
        }
        Command::Export { file, out, f32_input } => {
            check_outputs(&[&file], &[("out", Some(&out))])?;
            save(&Some(out), "the ONNX model", terminal, || export::to_onnx(&file, f32_input))
        }
        Command::Show { file, json } => {
            show(&TableModel::load(file)?.summary(), json, &[], terminal)
        }
    }
}

fn read(reader: Reader, path: &Path, terminal: &Terminal) -> Result<Table> {
    terminal.begin("Reading");
    let reader = reader.monitor(terminal.monitor());
    let table = if is_dash(path) { reader.read_from(io::stdin()) } else { reader.read(path) }?;
    terminal.note(table.account(&as_flag));
    Ok(table)
}

/// Fits `recipe`, or without one compares all.
fn fit_or_compare(
    supervised: &SupervisedOptions,
    recipe: Option<&Recipe>,
    terminal: &Terminal,
) -> Result<()> {
    let (path, page) = (&supervised.columns.data.path, &supervised.reporting.report);
    check_outputs(&[path], &[("out", supervised.out.as_deref()), ("report", page.as_deref())])?;
    let experiment = supervised.experiment().monitor(terminal.monitor());
    let kept = experiment.named_columns().skip(usize::from(supervised.target.is_none()));
    let table = read(supervised.columns.reader().keep(kept), path, terminal)?;
    if supervised.target.is_none() && table.indexed_features().is_none() {
        return Err(Error::parameter("target", "is needed, to name the column to predict"));
    }
    let problem = experiment.on(&table)?;
    terminal.note(&problem);

    terminal.begin("Fitting");
    let summary = if let Some(recipe) = recipe {
        let outcome = problem.fit(recipe)?;
        outcome.warnings().iter().for_each(|text| terminal.warning(text));
        save(&supervised.out, "the model", terminal, || outcome.model().to_bytes())?;
        save(page, "the report", terminal, || Ok(outcome.report()?.to_html().into()))?;
        outcome.summary()
    } else {
        let comparison = problem.compare()?;
        comparison.warnings().iter().for_each(|text| terminal.warning(text));
        save(&supervised.out, "the best model", terminal, || {
            comparison.fit_best()?.model().to_bytes()
        })?;
        save(page, "the report", terminal, || Ok(comparison.report()?.to_html().into()))?;
        comparison.summary()
    };
    show(&summary, supervised.reporting.json, &[&supervised.out, page], terminal)
}

fn explore(
    unsupervised: &UnsupervisedOptions,
    terminal: &Terminal,
    find: impl for<'p> FnOnce(&'p Points<'p>) -> Result<Finding<'p>>,
) -> Result<()> {
    let (path, page) = (&unsupervised.columns.data.path, &unsupervised.reporting.report);
    let outputs = [("out", &unsupervised.out), ("save", &unsupervised.save), ("report", page)];
    check_outputs(&[path], &outputs.map(|(option, path)| (option, path.as_deref())))?;
    let format = OutputFormat::of_path(unsupervised.out.as_deref().unwrap_or("-".as_ref()))?;
    let table = read(unsupervised.reader(), path, terminal)?;
    let points = unsupervised.exploration().monitor(terminal.monitor()).on(&table)?;
    terminal.note(&points);

    terminal.begin("Fitting");
    let finding = find(&points)?;
    finding.warnings().iter().for_each(|text| terminal.warning(text));
    save(&unsupervised.save, "the model", terminal, || finding.model().to_bytes())?;
    save(page, "the report", terminal, || Ok(finding.report()?.to_html().into()))?;
    let summary = finding.summary()?;
    terminal.clear();
    if let Some(out) = &unsupervised.out
        && files::stream(out, |out| finding.write_rows(&mut *format.writer(out)))?.is_some()
    {
        terminal.note(format!("Wrote {} rows to {}.", table.n_rows(), out.display()));
    }
    show(
        &summary,
        unsupervised.reporting.json,
        &[&unsupervised.out, &unsupervised.save, page],
        terminal,
    )
}

fn predict(arguments: &PredictArguments, terminal: &Terminal) -> Result<()> {
    let (file, path, mut reader) = (&arguments.file, &arguments.data.path, arguments.reader());
    let out = arguments.out.as_deref().unwrap_or("-".as_ref());
    let (format, options) = (OutputFormat::of_path(out)?, arguments.options());
    check_outputs(&[file, path], &[("out", Some(out))])?;
    let model = TableModel::load(file)?;
    // Rows on standard output show the progress themselves, and a bar would garble them.
    if !is_standard_output(out) {
        terminal.begin("Predicting");
        reader = reader.monitor(terminal.monitor());
    }
    let mut batches = match is_dash(path) {
        true => reader.batches_from(io::stdin(), model.layout()),
        false => reader.batches(path, model.layout()),
    }?;
    let written = files::stream(out, |out| {
        model.write_rows(&mut batches, &options, &mut *format.writer(out))
    })?;
    let Some(n_rows) = written else { return Ok(()) };
    for (column, count) in batches.unseen() {
        terminal.warning(format!(
            "{count} of {n_rows} rows have a category in {column:?} that the model has not seen, which counts as missing"
        ));
    }
    if !is_standard_output(out) {
        terminal.note(format!("Wrote {n_rows} predictions to {}.", out.display()));
    }
    Ok(())
}

fn save(
    path: &Option<PathBuf>,
    what: &str,
    terminal: &Terminal,
    content: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    if files::put(path, &content()?)?.is_some() {
        terminal.note(format!("Wrote {what} to {}.", path.display()));
    }
    Ok(())
}

/// Prints the summary: on standard output, unless one of `outputs` has taken that.
fn show(
    summary: &Report,
    json: bool,
    outputs: &[&Option<PathBuf>],
    terminal: &Terminal,
) -> Result<()> {
    terminal.clear();
    let text = if json { summary.to_json() + "\n" } else { summary.to_string() };
    if outputs.iter().any(|path| path.as_deref().is_some_and(is_standard_output)) {
        terminal.note(text);
        return Ok(());
    }
    files::put("-".as_ref(), text.as_bytes()).map(drop)
}
