//! Files of unknown kind.

use std::path::Path;

use tuidao::linear_models::LogisticRegression;
use tuidao::pca::Pca;
use tuidao::table::Reader;
use tuidao::tabular::{Algorithm, Experiment, Recipe, TableModel};
use tuidao::workflow::{Pipeline, StandardScaler};
use tuidao::{AnyModel, AnyPipeline, Error, prelude::*};
use tuidao_contract::{assert_close, assert_error};
use tuidao_core::storage::{Container, FORMAT_VERSION};

#[test]
fn every_stored_model_of_every_crate_opens() {
    let crates =
        Path::new("..").read_dir().unwrap().map(|entry| entry.unwrap().path().join("tests/stored"));
    let files =
        crates.flat_map(|folder| folder.read_dir()).flatten().map(|entry| entry.unwrap().path());
    let models =
        files.filter(|file| file.extension().is_some_and(|extension| extension == "tuidao"));
    let mut kinds: Vec<String> = models
        .flat_map(|file| AnyModel::load_steps(file).unwrap())
        .map(|model| model.kind())
        .collect();
    kinds.sort();
    kinds.dedup();
    assert_eq!(kinds.len(), 20, "each kind needs a stored file: {kinds:?}");
}

#[test]
fn a_pipeline_opens_as_its_steps() {
    let (iris, folder) = (tuidao::datasets::iris(), tempfile::tempdir().unwrap());
    let settings = Pipeline::new(StandardScaler::new(), Pca::new().n_components(2))
        .then(LogisticRegression::new());
    let (model, path) = (settings.fit(&iris.x, &iris.y).unwrap(), folder.path().join("model"));
    model.save(&path).unwrap();

    let steps = AnyModel::load_steps(&path).unwrap();
    let apply = |x: Vec<f64>, step: &AnyModel| {
        step.outputs(Matrix::from_rows(&x, 150, x.len() / 150).unwrap()).unwrap()
    };
    assert_eq!(
        steps.iter().fold(iris.x.transpose().as_slice().to_vec(), apply),
        model.outputs(&iris.x).unwrap()
    );
    assert_eq!(steps[2].classes().unwrap()[0].to_string(), "setosa");
    assert!(
        matches!(AnyModel::load(&path), Err(Error::Storage(why)) if why.contains("load_steps"))
    );
}

#[test]
fn a_dynamic_pipeline_gives_the_typed_one_s_outputs_in_every_way() {
    let iris = tuidao::datasets::iris();
    let settings = Pipeline::new(StandardScaler::new(), LogisticRegression::new().c(0.5));
    let model = settings.fit(&iris.x, &iris.y).unwrap();
    let pipeline = AnyPipeline::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let (expected, mut by_row, mut first) = (model.outputs(&iris.x).unwrap(), Vec::new(), [0.0; 3]);
    let collect = |outputs: &[f64]| {
        by_row.extend_from_slice(outputs);
        Ok(())
    };
    pipeline.for_each_row(&iris.x, collect).unwrap();
    assert_eq!([&pipeline.outputs(&iris.x).unwrap(), &by_row], [&expected; 2]);
    AnyModel::steps_row(pipeline.steps(), &[5.1, 3.5, 1.4, 0.2], &mut first).unwrap();
    assert_eq!(first, expected[..3]);
    assert_eq!(pipeline.last().saved_settings().estimator(), Some("LogisticRegression"));

    let backwards = pipeline.into_steps().into_iter().rev().collect();
    assert_error(AnyPipeline::new(backwards), &["fit together"]);
    assert_error(AnyPipeline::new(Vec::new()), &["steps"]);
}

/// A ridge model of shirts, whose price is 10 for each unit of size and 50 more in red.
fn table_model() -> TableModel {
    let row = |i: usize| {
        let (colour, size) = (["red", "blue", "green"][i % 3], i % 7);
        let price = 10 * size + if colour == "red" { 50 } else { 0 };
        format!("{colour},{},{price}\n", if size == 3 { "NA".into() } else { size.to_string() })
    };
    let text = (0..90).map(row).fold("colour,size,price\n".to_owned(), |text, row| text + &row);
    let table = Reader::new().read_from(text.as_bytes()).unwrap();
    let problem = Experiment::new("price").on(&table).unwrap();
    problem.fit(&Recipe::new(Algorithm::Ridge)).unwrap().model().clone()
}

#[test]
fn stored_table_models_of_every_version_predict_the_same() {
    let predictions = |model: &TableModel| {
        let rows = "colour,size\nred,2\nblue,\npink,5\n".as_bytes();
        let mut batches = Reader::new().batches_from(rows, model.layout()).unwrap();
        model.outputs(batches.next().unwrap().unwrap().matrix().unwrap()).unwrap()
    };
    for version in 1..=FORMAT_VERSION {
        let path = Path::new("tests/stored").join(format!("table-model.v{version}.tuidao"));
        if version == FORMAT_VERSION && !path.exists() {
            if std::env::var_os("TUIDAO_STORE").is_none() {
                continue;
            }
            let cells = serde_json::json!([["red", 2], ["blue", null], ["pink", 5]]);
            let record = serde_json::json!([cells, predictions(&table_model())]);
            std::fs::write(path.with_extension("json"), record.to_string()).unwrap();
            table_model().save(&path).unwrap();
        }
        let record = std::fs::read(path.with_extension("json")).unwrap();
        let (_, expected): (serde_json::Value, Vec<f64>) = serde_json::from_slice(&record).unwrap();
        let stored = TableModel::load(&path).unwrap();
        assert_eq!(stored.saved_settings().estimator(), (version > 1).then_some("Ridge"));
        let saved_again = TableModel::from_bytes(&stored.to_bytes().unwrap()).unwrap();
        assert_eq!(saved_again.summary().to_json(), stored.summary().to_json());
        for model in [stored, saved_again] {
            assert_close(&predictions(&model), &expected, 1e-13, "stored");
        }
    }
}

#[test]
fn a_table_model_opens_as_its_steps_and_a_damaged_one_does_not_panic() {
    let bytes = table_model().to_bytes().unwrap();
    let kinds: Vec<String> =
        AnyModel::steps_from_bytes(&bytes).unwrap().iter().map(AnyModel::kind).collect();
    assert_eq!((kinds.len(), &kinds[2][..]), (3, "linear-regression"));
    let whole = Container::parse(&bytes).unwrap();
    for at in 0..whole.payload.len() {
        let mut payload = whole.payload.to_vec();
        payload[at] ^= 1 << (at % 8);
        let damaged = Container { payload: &payload, ..whole }.to_bytes().unwrap();
        if let Ok(model) = TableModel::from_bytes(&damaged) {
            assert!(!model.summary().to_string().is_empty());
        }
    }
}
