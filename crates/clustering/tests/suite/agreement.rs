//! Known values, and scikit-learn's answers from `reference/make.py`.

use tuidao_clustering::prelude::*;
use tuidao_clustering::*;
use tuidao_contract::{Reference, assert_close};
use tuidao_datasets::{Blobs, Moons, iris, wine};

fn reference() -> Reference {
    Reference::new(include_str!("../reference/values.json"))
}

fn weights() -> Vec<f64> {
    (0..178).map(|i| f64::from(1 + i % 3)).collect()
}

fn floats(labels: &[i32]) -> Vec<f64> {
    labels.iter().map(|&label| label.into()).collect()
}

#[test]
fn iris_has_its_known_inertia_under_every_seed() {
    let x = iris().x;
    for seed in 0..30 {
        let inertia = KMeans::new().n_clusters(3).seed(seed).fit(&x).unwrap().inertia();
        assert!((inertia - 78.8514).abs() < 5e-5, "{inertia} under seed {seed}");
    }
}

#[test]
fn dbscan_separates_two_moons_and_kmeans_does_not() {
    let moons = Moons::new(400).noise(0.05).generate().unwrap();
    let dbscan = Dbscan::new().eps(0.2).min_samples(5).fit(&moons.x).unwrap();
    let kmeans = KMeans::new().n_clusters(2).fit(&moons.x).unwrap();
    assert_eq!(metrics::adjusted_rand(dbscan.labels(), &moons.y).unwrap(), 1.0);
    assert!(metrics::adjusted_rand(kmeans.labels(), &moons.y).unwrap() < 0.5);
}

#[test]
fn the_elbow_of_four_blobs_is_four() {
    for (seed, width) in (0..12).zip([2, 3, 10].into_iter().cycle()) {
        let blobs = Blobs::new(400, width, 4).cluster_std(0.2).seed(seed).generate().unwrap();
        let elbow = KMeans::new().elbow(&blobs.x, 1..=10, None).unwrap();
        assert_eq!(elbow.knee, Some(4), "{elbow:?} under seed {seed}");
        assert!(elbow.inertias.is_sorted_by(|a, b| a > b));
    }
    let cloud = Blobs::new(2000, 3, 1).generate().unwrap();
    assert_eq!(KMeans::new().elbow(&cloud.x, 1..=10, None).unwrap().knee, None);
}

#[test]
fn the_elbow_of_iris_is_not_a_wobble_in_its_tail() {
    for (seed, last) in (0..5).zip([6, 8, 10, 12, 20]) {
        assert_eq!(KMeans::new().seed(seed).elbow(iris().x, 1..=last, None).unwrap().knee, Some(3));
    }
}

#[test]
fn lloyd_takes_the_steps_of_scikit_learn() {
    let (x, reference) = (wine().x, reference());
    let from = |start: DMatrix<f64>| KMeans::new().n_clusters(start.nrows()).init(start).tol(0.0);
    let mut one_astray = x.select_rows(&[0, 1, 2, 0]);
    one_astray.row_mut(3).neg_mut();
    for (name, settings) in [
        ("lloyd", from(x.rows(0, 5).into())),
        ("three_iterations", from(x.rows(0, 5).into()).max_iter(3)),
        ("loose", from(x.rows(0, 5).into()).tol(0.5)),
        ("empty_cluster", from(one_astray)),
    ] {
        let model = settings.fit_weighted(&x, Some(&weights())).unwrap();
        let agrees = |found: &[f64], what: &str| {
            let path = format!("/{name}/{what}");
            assert_close(found, &reference.at(&path), 1e-9, &path);
        };
        agrees(model.cluster_centers().transpose().as_slice(), "centres");
        agrees(&floats(model.labels()), "labels");
        agrees(&[model.inertia()], "inertia");
        agrees(&[model.n_iter() as f64], "n_iter");
        agrees(model.transform(x.rows(0, 2)).unwrap().transpose().as_slice(), "distances");
        agrees(&[-model.inertia_of(x.rows(0, 50), None).unwrap()], "score");
        assert_eq!(model.converged(), name != "three_iterations");
    }
}

#[test]
fn mini_batches_take_the_steps_of_scikit_learn() {
    let (x, reference) = (wine().x, reference());
    let settings = MiniBatchKMeans::new().n_clusters(4).init(x.rows(0, 4).into_owned());
    let mut model = None;
    for first in 0..5 {
        let rows: Vec<usize> = (first..178).step_by(5).collect();
        let (batch, weights) = (x.select_rows(&rows), split::select(&weights(), &rows));
        let updated = settings.partial_fit(model.as_ref(), batch, Some(&weights)).unwrap();
        model = Some(KMeansModel::from_bytes(&updated.to_bytes().unwrap()).unwrap());
    }
    let model = model.unwrap();
    let centres = model.cluster_centers().transpose();
    assert_close(centres.as_slice(), &reference.at("/mini_batches/centres"), 1e-12, "centres");
    assert_close(&[model.inertia()], &reference.at("/mini_batches/inertia"), 1e-12, "inertia");
}

#[test]
fn dbscan_has_the_labels_of_scikit_learn() {
    let (wine, reference) = (wine().x, reference());
    let places = DMatrix::from_columns(&[wine.column(10).add_scalar(-1.0), wine.column(0).into()]);
    for (name, metric, x) in [
        ("euclidean", Metric::Euclidean, &wine),
        ("manhattan", Metric::Manhattan, &wine),
        ("cosine", Metric::Cosine, &wine),
        ("haversine", Metric::Haversine, &places),
    ] {
        let at = |what: &str| reference.at(&format!("/{name}/{what}"));
        let settings = Dbscan::new().metric(metric).eps(at("eps")[0]).min_samples(9);
        let model = settings.fit_weighted(x, Some(&weights())).unwrap();
        assert_eq!(floats(model.labels()), at("labels"), "{name}");
        let core: Vec<usize> = at("core").iter().map(|&row| row as usize).collect();
        assert_eq!(model.core_sample_indices(), core, "{name}");
        assert_eq!(model.components(), x.select_rows(&core));

        let curve = settings.k_distances(x).unwrap().distances;
        let ratios: Vec<f64> =
            curve.iter().step_by(10).zip(at("k_distances")).map(|(a, b)| a / b).collect();
        assert_close(&ratios, &[1.0; 18], 1e-9, name);
    }
}

#[test]
fn scores_agree_with_scikit_learn() {
    let (wine, reference) = (wine(), reference());
    let labels: Vec<i32> =
        wine.y.iter().map(|y| wine.y.iter().position(|z| z == y).unwrap() as i32 - 9).collect();
    for x in [&wine.x, &(&wine.x * 1e-200), &wine.x.add_scalar(1e5)] {
        let silhouettes = silhouette_samples(x, &labels, &Monitor::default()).unwrap();
        assert_close(&silhouettes, &reference.at("/silhouettes"), 1e-9, "silhouettes");
        for (name, score) in [
            ("/calinski_harabasz", calinski_harabasz(x, &labels)),
            ("/davies_bouldin", davies_bouldin(x, &labels)),
        ] {
            assert_close(&[score.unwrap()], &reference.at(name), 1e-9, name);
        }
    }
}

#[test]
fn scores_that_divide_by_zero() {
    let (on_their_means, labels) = ([[0.0], [0.0], [5.0], [5.0]], [0, 0, 1, 1]);
    assert_eq!(calinski_harabasz(on_their_means, &labels).unwrap(), f64::INFINITY);
    assert_eq!(calinski_harabasz_finite(on_their_means, &labels).unwrap(), 1.0);

    // The first two clusters share the mean 0, and the spreads are 1, 2 and 1.
    let (x, labels) = ([[-1.0], [1.0], [-2.0], [2.0], [9.0], [11.0]], [0, 0, 1, 1, 2, 2]);
    assert_eq!(davies_bouldin(x, &labels).unwrap(), f64::INFINITY);
    assert_close(&[davies_bouldin_finite(x, &labels).unwrap()], &[0.8 / 3.0], 1e-15, "score");
}
