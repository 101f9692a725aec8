use tuidao_clustering::prelude::*;
use tuidao_clustering::{sampled_silhouette, silhouette};

#[test]
fn a_sampled_silhouette_is_that_of_some_distinct_rows() {
    let (x, labels) = ([[0.0], [1.0], [3.0], [10.0], [14.0], [19.0]], [0, 0, 0, 1, 1, 1]);
    let monitor = &Monitor::default();
    let without = |left_out: usize| {
        let rows = Vec::from_iter((0..6).filter(|&row| row != left_out));
        silhouette(split::select(&x, &rows), &split::select(&labels, &rows), monitor).unwrap()
    };
    let mut is_drawn = [false; 6];
    for seed in 0..60 {
        let score = sampled_silhouette(x, &labels, 5, seed, monitor).unwrap();
        is_drawn[(0..6).position(|row| without(row) == score).unwrap()] = true;
    }
    assert_eq!(is_drawn, [true; 6]);
    let whole = silhouette(x, &labels, monitor).unwrap();
    assert_eq!(sampled_silhouette(x, &labels, 99, 0, monitor).unwrap(), whole);
    assert!(sampled_silhouette(x, &labels, 2, 0, monitor).is_err());
    assert!(sampled_silhouette(x, &labels[1..], 5, 0, monitor).is_err());
}
