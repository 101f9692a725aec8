//! DBSCAN against its definition, and on the data that is hardest on it.

use proptest::prelude::*;
use proptest::sample::select;
use tuidao_clustering::prelude::*;
use tuidao_clustering::*;
use tuidao_contract::{EPOCH, assert_close, assert_error, seeded};
use tuidao_datasets::{Blobs, Moons};

/// The textbook algorithm: grow each cluster to its end, in the order of the rows.
fn brute_force(
    weights: &[f64],
    min_samples: usize,
    near: impl Fn(usize, usize) -> bool,
) -> Vec<i32> {
    let n = weights.len();
    let lists: Vec<Vec<usize>> =
        (0..n).map(|i| (0..n).filter(|&j| i == j || near(i, j)).collect()).collect();
    let is_core = |i: usize| {
        weights[i] > 0.0 && lists[i].iter().map(|&j| weights[j]).sum::<f64>() >= min_samples as f64
    };
    let (mut labels, mut next) = (vec![-1; n], 0);
    for first in (0..n).filter(|&i| is_core(i)) {
        let (mut stack, is_new) = (vec![first], labels[first] == -1);
        while let Some(i) = stack.pop() {
            if labels[i] == -1 {
                labels[i] = next;
                stack.extend(lists[i].iter().take(if is_core(i) { n } else { 0 }));
            }
        }
        next += i32::from(is_new);
    }
    labels
}

/// Rows of small integers, so that duplicates and equal distances abound. Most columns of a wide
/// row repeat the first three, which keeps its neighbourhoods as varied as in three dimensions.
fn lattice() -> impl Strategy<Value = Vec<Vec<f64>>> {
    (select(vec![1, 2, 3, 5, 12, 60]), 1..14).prop_flat_map(|(width, reach): (usize, i32)| {
        let row = prop::collection::vec(-reach..=reach, width.min(3));
        let row = row.prop_map(move |row| (0..width).map(|j| f64::from(row[j % 3])).collect());
        prop::collection::vec(row, 1..500)
    })
}

fn sum(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| term(a, b)).sum()
}

fn cosine(a: &[f64], b: &[f64]) -> f64 {
    let dot = |a, b| sum(a, b, |a, b| a * b);
    if dot(a, b) == 0.0 { 1.0 } else { 1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt() }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn labels_are_those_of_the_definition(
        x in lattice(),
        (steps, min_samples) in (1..5, select(vec![1, 2, 3, 5, 9, 20, 70, 150])),
        (manhattan, weighted) in (any::<bool>(), any::<bool>()),
        (unit, offset) in select(vec![(0, 0.0), (0, 1e15), (900, 0.0), (-1000, 0.0)]),
        apart in select(vec![0.0, 0.0, 1e4, 1e14]),
    ) {
        let repeats = x[0].len().div_ceil(3) as f64;
        let eps = f64::from(steps) * if manhattan { repeats } else { repeats.sqrt() };
        let mut x = x;
        x.iter_mut().step_by(2).for_each(|row| row[0] += apart);
        let weight = |i: usize| if weighted { [1.0, 0.0, 2.5, 0.5][i % 4] } else { 1.0 };
        let weights: Vec<f64> = (0..x.len()).map(weight).collect();
        let expected = brute_force(&weights, min_samples, |i, j| match manhattan {
            true => sum(&x[i], &x[j], |a, b| (a - b).abs()) <= eps,
            false => sum(&x[i], &x[j], |a, b| (a - b) * (a - b)) <= eps * eps,
        });

        let unit = 2f64.powi(unit);
        x.iter_mut().flatten().for_each(|value| *value = *value * unit + offset);
        let metric = if manhattan { Metric::Manhattan } else { Metric::Euclidean };
        let settings = Dbscan::new().metric(metric).eps(eps * unit).min_samples(min_samples);
        let model = settings.fit_weighted(&x, Some(&weights)).unwrap();
        prop_assert_eq!(model.labels(), &expected);
        prop_assert_eq!(&model.predict(&x).unwrap(), &expected);
        let loaded = DbscanModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
        prop_assert_eq!(loaded.predict(&x).unwrap(), expected);
    }

    #[test]
    fn tenths_are_rounded_as_in_the_plain_sum(mut x in lattice(), steps in 1..6, min_samples in 1..9usize) {
        x.iter_mut().flatten().for_each(|value| *value *= 0.1);
        let eps = 0.1 * f64::from(steps);
        let near = |i: usize, j: usize| sum(&x[i], &x[j], |a, b| (a - b) * (a - b)) <= eps * eps;
        let model = Dbscan::new().eps(eps).min_samples(min_samples).fit(&x).unwrap();
        prop_assert_eq!(model.labels(), brute_force(&vec![1.0; x.len()], min_samples, near));
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn cosine_labels_and_k_distances_are_those_of_the_definition(
        x in lattice(),
        eps in select(vec![1e-3, 0.02, 0.5, 1.0, 2.0]),
        k in select(vec![1, 2, 5, 40, 300]),
    ) {
        let (n, settings) = (x.len(), Dbscan::new().metric(Metric::Cosine).eps(eps).min_samples(k));
        let expected = brute_force(&vec![1.0; n], k, |i, j| cosine(&x[i], &x[j]) <= eps + 1e-14);
        let model = settings.fit(&x).unwrap();
        prop_assert_eq!(model.labels(), expected);

        let kth = |i: usize| {
            let mut all: Vec<f64> = (0..n).map(|j| if i == j { 0.0 } else { cosine(&x[i], &x[j]) }).collect();
            *all.select_nth_unstable_by(k - 1, f64::total_cmp).1
        };
        if k <= n {
            let mut curve: Vec<f64> = (0..n).map(kth).collect();
            curve.sort_by(f64::total_cmp);
            assert_close(&settings.k_distances(&x).unwrap().distances, &curve, 1e-14, "the curve");
        }
    }
}

#[test]
fn trees_large_enough_for_threads_agree_with_the_definition() {
    for (width, eps) in [(2, 0.12), (16, 3.4)] {
        let x = Blobs::new(5000, width, 6).generate().unwrap().x.transpose();
        let rows: Vec<Vec<f64>> = x.as_slice().chunks(width).map(Vec::from).collect();
        let near =
            |i: usize, j: usize| sum(&rows[i], &rows[j], |a, b| (a - b) * (a - b)) <= eps * eps;
        let model = Dbscan::new().eps(eps).fit(&rows).unwrap();
        assert_eq!(model.labels(), brute_force(&[1.0; 5000], 5, near));
        assert!(model.n_clusters() >= 6 && model.labels().contains(&-1));
    }
}

#[test]
fn chains_of_timestamps_among_many_columns() {
    let times = (0..8).chain(13..21).chain([40]).map(|second| EPOCH + f64::from(second));
    let x: Vec<Vec<f64>> = times.map(|time| [vec![time], vec![0.0; 24]].concat()).collect();
    let model = Dbscan::new().eps(1.25).min_samples(3).fit(&x).unwrap();
    assert_eq!(model.labels(), [&[0; 8][..], &[1; 8], &[-1]].concat());
}

#[test]
fn coordinates_whose_differences_overflow() {
    let x = [[f64::MAX], [f64::MIN], [0.0], [f64::MAX], [1e-300], [f64::MIN]];
    for (eps, labels) in
        [(1e-301, [0, 1, -1, 0, -1, 1]), (1.0, [0, 1, 2, 0, 2, 1]), (f64::MAX, [0; 6])]
    {
        assert_eq!(Dbscan::new().eps(eps).min_samples(2).fit(x).unwrap().labels(), labels);
    }
}

/// Lists of neighbours would take 10¹¹ entries here.
#[test]
fn an_eps_that_covers_everything_and_a_pile_of_duplicates() {
    let mut x = Blobs::new(300_000, 2, 3).generate().unwrap().x;
    x.rows_mut(0, 100_000).fill(0.5);
    for min_samples in [5, 300_000] {
        let model = Dbscan::new().eps(100.0).min_samples(min_samples).fit(&x).unwrap();
        assert_eq!((model.n_clusters(), model.core_sample_indices().len()), (1, 300_000));
    }
    assert_eq!(Dbscan::new().eps(1e-9).fit(&x).unwrap().core_sample_indices().len(), 100_000);
}

#[test]
fn places_meet_across_the_date_line_and_the_pole() {
    let degrees = [[0.0, 179.9], [0.0, -179.9], [89.9, 0.0], [89.9, 180.0], [0.0, 179.6]];
    let settings =
        Dbscan::new().metric(Metric::Haversine).eps(0.2001f64.to_radians()).min_samples(2);
    let model = settings.fit(degrees.map(|place| place.map(f64::to_radians))).unwrap();
    assert_eq!(model.labels(), [0, 0, 1, 1, -1]);
    assert_eq!(model.predict_row(&[std::f32::consts::FRAC_PI_2, 1.0]).unwrap(), 1);
    assert_error(settings.fit(degrees), &["latitude 89.9", "row 2", "radians"]);
    assert_error(model.predict(degrees), &["latitude 89.9", "row 2", "radians"]);
    assert_error(settings.fit([[0.0; 3]]), &["3 columns"]);
}

#[test]
fn the_suggested_eps_separates_moons_from_noise() {
    for seed in 0..5 {
        let mut moons = Moons::new(1000).noise(0.05).seed(seed).generate().unwrap();
        for i in 0..30 {
            let (up, along) = (0.21 * i as f64).sin_cos();
            moons.x.row_mut(33 * i).copy_from_slice(&[0.5 + 2.2 * along, 1.8 * up]);
            moons.y[33 * i] = 2;
        }
        moons.x[(0, 0)] = 1e6;
        let settings = Dbscan::new();
        let eps = settings.k_distances(&moons.x).unwrap().suggested_eps.unwrap();
        let model = settings.eps(eps).fit(&moons.x).unwrap();
        assert!(metrics::adjusted_rand(model.labels(), &moons.y).unwrap() > 0.97, "ε = {eps}");
    }
    assert_eq!(Dbscan::new().k_distances([[1.0]; 9]).unwrap().suggested_eps, None);
}

#[test]
fn k_distances_in_any_units() {
    let settings = Dbscan::new().min_samples(2);
    for unit in [2f64.powi(-900), 2f64.powi(900)] {
        let x: Vec<[f64; 1]> = (0..200).map(|i| [f64::from(i) * unit]).collect();
        assert_eq!(settings.k_distances(&x).unwrap().distances, [unit; 200]);
    }
    let with_sentinel: Vec<[f64; 1]> = (0..200).map(|i| [i.into()]).chain([[f64::MAX]]).collect();
    assert_error(settings.k_distances(&with_sentinel), &["overflow"]);
}

#[test]
fn bad_settings_are_named() {
    let x = [[0.0], [1.0]];
    for eps in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_error(Dbscan::new().eps(eps).fit(x), &["eps"]);
    }
    assert_error(Dbscan::new().min_samples(0).fit(x), &["min_samples"]);
    assert_error(Dbscan::new().k_distances(x), &["min_samples", "2 rows"]);
}

#[test]
fn a_row_of_weight_zero_joins_clusters_only_if_it_may_be_core() {
    let (x, weights) = ([[0.0], [1.0], [2.0]], Some(&[3.0, 0.0, 3.0][..]));
    let settings = Dbscan::new().eps(1.0).min_samples(3);
    assert_eq!(settings.fit_weighted(x, weights).unwrap().labels(), [0, 0, 1]);
    let bridged = settings.core_needs_weight(false).fit_weighted(x, weights).unwrap();
    assert_eq!((bridged.labels(), bridged.core_sample_indices()), (&[0; 3][..], &[0, 1, 2][..]));
}

#[test]
fn weights_count_as_rows_whatever_their_sum() {
    let labels = |weight| {
        Dbscan::new().fit_weighted([[0.0]; 2], Some(&[weight; 2])).unwrap().labels().to_vec()
    };
    assert_eq!([labels(0.5), labels(2.5)], [[-1, -1], [0, 0]]);
}
