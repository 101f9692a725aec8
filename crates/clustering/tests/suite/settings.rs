//! Settings as data, and errors as fields.

use serde_json::{from_value, json, to_value};
use tuidao_clustering::prelude::*;
use tuidao_clustering::*;
use tuidao_datasets::iris;

#[test]
fn settings_are_read_with_scikit_learns_names_and_defaults_for_the_rest() {
    let x = iris().x;
    let read =
        json!({"n_clusters": 5, "init": "random", "n_init": "auto", "search": false, "seed": 3});
    let built = KMeans::new().n_clusters(5).init(Init::Random).n_init(10).search(false).seed(3);
    let read: KMeans = from_value(read).unwrap();
    assert_eq!(read.fit(&x).unwrap().labels(), built.fit(&x).unwrap().labels());

    let read: KMeans = from_value(json!({"n_clusters": 2, "init": [[1, 2], [3, 4.5]]})).unwrap();
    let centres = DMatrix::from_row_slice(2, 2, &[1.0, 2.0, 3.0, 4.5]);
    assert_eq!(
        to_value(read).unwrap(),
        to_value(KMeans::new().n_clusters(2).init(centres)).unwrap()
    );

    let read: Dbscan = from_value(json!({"metric": "cityblock"})).unwrap();
    assert_eq!(read.fit(&x).unwrap(), Dbscan::new().metric(Metric::Manhattan).fit(&x).unwrap());
}

#[test]
fn bad_settings_are_named() {
    for (settings, word) in [
        (json!({"k": 3}), "unknown field `k`"),
        (json!({"init": "kmeans++"}), "init must be"),
        (json!({"init": [[1], [2, 3]]}), "same length"),
        (json!({"n_init": "many"}), "n_init must be"),
    ] {
        let error = from_value::<MiniBatchKMeans>(settings).unwrap_err().to_string();
        assert!(error.contains(word), "{error}");
    }
}

#[test]
fn a_loaded_model_has_the_settings_that_fit_it_again() {
    let x = iris().x;
    let model = MiniBatchKMeans::new().n_clusters(4).batch_size(20).seed(7).fit(&x).unwrap();
    let loaded = KMeansModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(loaded.settings::<MiniBatchKMeans>().unwrap().fit(&x).unwrap(), model);
    assert!(loaded.settings::<KMeans>().is_err());
    assert!(
        KMeansModel::load("tests/stored/k-means.v1.tuidao").unwrap().settings::<KMeans>().is_err()
    );
}

#[test]
fn a_bad_latitude_has_its_row_and_column() {
    let places =
        |values| Matrix::from_rows(values, 2, 2).unwrap().with_names(["lat", "lon"]).unwrap();
    let (good, bad) = (places(&[0.1, 0.2, 0.3, 0.4]), places(&[0.1, 0.2, 48.0, 2.0]));
    let settings = Dbscan::new().metric(Metric::Haversine);
    let model = settings.fit(&good).unwrap();
    for error in [settings.fit(&bad).unwrap_err(), model.predict(&bad).unwrap_err()] {
        let Error::Input(input) = error else { panic!("{error}") };
        assert_eq!((input.row, input.column_name.as_deref()), (Some(1), Some("lat")));
    }
    assert!(model.predict_row(&[48.0, 2.0]).unwrap_err().to_string().contains("latitude 48"));
}
