//! The contract that every model keeps.

use tuidao_clustering::prelude::*;
use tuidao_clustering::*;
use tuidao_contract::{Contract, Task};

fn kmeans(monitor: Monitor) -> KMeans {
    KMeans::new().n_clusters(3).monitor(monitor)
}

#[test]
fn kmeans_by_default() {
    Contract::unsupervised(kmeans).draws_rows().depends_on_units().stored_as("k-means").run();
}

#[test]
fn kmeans_from_random_rows() {
    let settings = |monitor| kmeans(monitor).init(Init::Random).search(false).n_init(3).tol(1e-4);
    Contract::unsupervised(settings).draws_rows().depends_on_units().run();
}

#[test]
fn kmeans_from_given_centres() {
    let settings = |monitor| kmeans(monitor).init(DMatrix::identity(3, 4));
    let fit = move |monitor, x: &Matrix, _: &[f64], w: Option<&[f64]>| {
        settings(monitor).fit_weighted(x, w)
    };
    Contract::new(Task::Unsupervised, fit).depends_on_origin().depends_on_units().run();
}

#[test]
fn mini_batch_kmeans() {
    let settings = |monitor| MiniBatchKMeans::new().n_clusters(3).batch_size(24).monitor(monitor);
    Contract::unsupervised(settings).draws_rows().depends_on_units().run();
    Contract::new(Task::Unsupervised, move |monitor, x, _, weights| {
        let settings = settings(monitor);
        settings.partial_fit(Some(&settings.partial_fit(None, x, weights)?), x, weights)
    })
    .draws_rows()
    .depends_on_units()
    .run();
}

#[test]
fn dbscan() {
    let settings =
        |metric, eps| move |monitor| Dbscan::new().metric(metric).eps(eps).monitor(monitor);
    Contract::unsupervised(settings(Metric::Euclidean, 1.6))
        .needs_dense()
        .depends_on_units()
        .stored_as("dbscan")
        .run();
    Contract::unsupervised(settings(Metric::Manhattan, 2.2)).needs_dense().depends_on_units().run();
    Contract::unsupervised(settings(Metric::Cosine, 0.03))
        .needs_dense()
        .depends_on_origin()
        .depends_on_units()
        .run();
}

#[test]
fn a_watched_thread_cancels_predictions_and_scores() {
    let x = tuidao_datasets::iris().x;
    let (kmeans, dbscan) = (KMeans::new().fit(&x).unwrap(), Dbscan::new().fit(&x).unwrap());
    Monitor::new(|_| std::ops::ControlFlow::Break(())).watch_thread();
    let outcomes = [
        kmeans.predict(&x).map(drop),
        kmeans.transform(&x).map(drop),
        kmeans.inertia_of(&x, None).map(drop),
        dbscan.predict(x.rows(0, 10)).map(drop),
        davies_bouldin(&x, kmeans.labels()).map(drop),
    ];
    Monitor::default().watch_thread();
    assert!(
        outcomes.iter().all(|outcome| matches!(outcome, Err(Error::Cancelled))),
        "{outcomes:?}"
    );
}
