//! Files of unknown kind.

use std::path::Path;

use tuidao::linear_models::LogisticRegression;
use tuidao::pca::Pca;
use tuidao::workflow::{Pipeline, StandardScaler};
use tuidao::{AnyModel, Error, prelude::*};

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
    assert_eq!(kinds.len(), 17, "each kind needs a stored file: {kinds:?}");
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
