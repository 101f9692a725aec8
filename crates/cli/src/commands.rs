//! Each command: read, call the library, write.

use std::io;
use std::path::{Path, PathBuf};

use tuidao::Result;
use tuidao::prelude::Stored;
use tuidao::table::{Reader, Table};
use tuidao::tabular::{Components, Finding, Points, Recipe, Report, TableModel};

use crate::arguments::{Clustering, Command, Data, Study, Survey};
use crate::files::{self, check_outputs, is_standard};
use crate::terminal::Terminal;

pub fn run(command: Command, terminal: &Terminal) -> Result<()> {
    match command {
        Command::Fit { model, mut study, options } => {
            let recipe = options.recipe(model);
            study.task = study.task.or(model.task());
            recipe.check(study.task)?;
            supervise(&study, Some(&recipe), terminal)
        }
        Command::Compare(study) => supervise(&study, None, terminal),
        Command::Predict { file, proba, out, data } => predict(&file, &data, proba, &out, terminal),
        Command::Cluster(Clustering::Kmeans { k, survey }) => {
            explore(&survey, terminal, |points| points.kmeans(k))
        }
        Command::Cluster(Clustering::Dbscan { eps, min_samples, survey }) => {
            explore(&survey, terminal, |points| points.dbscan(eps, min_samples))
        }
        Command::Pca { components, variance, survey } => {
            let keep = components.map(Components::Count).or(variance.map(Components::Variance));
            explore(&survey, terminal, |points| points.pca(keep.unwrap_or_default()))
        }
        Command::Show { file, json } => {
            show(&TableModel::load(file)?.summary(), json, &[], terminal)
        }
    }
}

fn read(reader: Reader, path: &Path, terminal: &Terminal) -> Result<Table> {
    terminal.begin("Reading");
    let reader = reader.monitor(terminal.monitor());
    let table = if is_standard(path) { reader.read_from(io::stdin()) } else { reader.read(path) }?;
    terminal.note(&table);
    Ok(table)
}

/// Fits `recipe`, or without one compares all.
fn supervise(study: &Study, recipe: Option<&Recipe>, terminal: &Terminal) -> Result<()> {
    let (path, page) = (&study.source.data.path, &study.showing.report);
    check_outputs(&[path], &[("out", &study.out), ("report", page)])?;
    let experiment = study.experiment().monitor(terminal.monitor());
    let table = read(study.source.reader().keep(experiment.named_columns()), path, terminal)?;
    let problem = experiment.on(&table)?;
    terminal.note(&problem);

    terminal.begin("Fitting");
    let summary = if let Some(recipe) = recipe {
        let outcome = problem.fit(recipe)?;
        save(&study.out, "the model", terminal, || outcome.model().to_bytes())?;
        save(page, "the report", terminal, || Ok(outcome.report()?.to_html().into()))?;
        outcome.summary()
    } else {
        let comparison = problem.compare()?;
        save(&study.out, "the best model", terminal, || comparison.fit_best()?.model().to_bytes())?;
        save(page, "the report", terminal, || Ok(comparison.report()?.to_html().into()))?;
        comparison.summary()
    };
    show(&summary, study.showing.json, &[&study.out, page], terminal)
}

fn explore(
    survey: &Survey,
    terminal: &Terminal,
    find: impl for<'p> FnOnce(&'p Points<'p>) -> Result<Finding<'p>>,
) -> Result<()> {
    let (path, page) = (&survey.source.data.path, &survey.showing.report);
    check_outputs(&[path], &[("out", &survey.out), ("save", &survey.save), ("report", page)])?;
    let table = read(survey.source.reader().keep(&survey.label), path, terminal)?;
    let points = survey.exploration().monitor(terminal.monitor()).on(&table)?;
    terminal.note(&points);

    terminal.begin("Fitting");
    let finding = find(&points)?;
    save(&survey.save, "the model", terminal, || finding.model().to_bytes())?;
    save(page, "the report", terminal, || Ok(finding.report()?.to_html().into()))?;
    let summary = finding.summary()?;
    terminal.clear();
    if let Some(out) = &survey.out {
        files::stream(out, |out| finding.write_csv(out))?;
        terminal.note(format!("Wrote {} rows to {}.", table.n_rows(), out.display()));
    }
    show(&summary, survey.showing.json, &[&survey.out, &survey.save, page], terminal)
}

fn predict(
    file: &Path,
    data: &Data,
    proba: bool,
    out: &Option<PathBuf>,
    terminal: &Terminal,
) -> Result<()> {
    check_outputs(&[file, &data.path], &[("out", out)])?;
    let (model, out) = (TableModel::load(file)?, out.as_deref().unwrap_or("-".as_ref()));
    let mut reader = data.reader();
    // Rows on standard output show the progress themselves, and a bar would garble them.
    if !is_standard(out) {
        terminal.begin("Predicting");
        reader = reader.monitor(terminal.monitor());
    }
    let mut batches = match is_standard(&data.path) {
        true => reader.batches_from(io::stdin(), model.layout()),
        false => reader.batches(&data.path, model.layout()),
    }?;
    let n_rows = files::stream(out, |out| model.write_predictions(&mut batches, proba, out))?;
    for (column, count) in batches.unseen() {
        terminal.warning(format!(
            "{count} of {n_rows} rows have a category in {column:?} that the model has not seen, which counts as missing"
        ));
    }
    if !is_standard(out) {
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
    files::put(path, &content()?[..])?;
    terminal.note(format!("Wrote {what} to {}.", path.display()));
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
    if outputs.iter().any(|path| path.as_deref().is_some_and(is_standard)) {
        terminal.note(text);
        return Ok(());
    }
    files::put("-".as_ref(), text.as_bytes())
}
