//! What K-Means must satisfy on any data, and the data that is hardest on it.

use proptest::prelude::*;
use tuidao_clustering::prelude::*;
use tuidao_clustering::*;
use tuidao_contract::{EPOCH, assert_close, assert_error, seeded};
use tuidao_datasets::Blobs;

fn blobs(rows: usize, width: usize, centres: usize, seed: u64) -> DMatrix<f64> {
    Blobs::new(rows, width, centres).seed(seed).generate().unwrap().x
}

fn column(values: impl IntoIterator<Item = f64>) -> Vec<[f64; 1]> {
    values.into_iter().map(|value| [value]).collect()
}

/// The nearest centre of each row, and the inertia.
fn assign(x: &DMatrix<f64>, centres: &DMatrix<f64>) -> (Vec<i32>, f64) {
    let nearest = |i: usize| {
        let squares = centres.row_iter().map(|centre| (x.row(i) - centre).norm_squared());
        (0..).zip(squares).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
    };
    let (labels, squares): (_, Vec<f64>) = (0..x.nrows()).map(nearest).unzip();
    (labels, squares.iter().sum())
}

/// The mean of each cluster, unless one is empty.
fn means(x: &DMatrix<f64>, labels: &[i32], k: usize) -> Option<DMatrix<f64>> {
    let mean = |cluster| {
        let rows: Vec<usize> = (0..x.nrows()).filter(|&i| labels[i] == cluster).collect();
        (!rows.is_empty()).then(|| x.select_rows(&rows).row_mean())
    };
    Some(DMatrix::from_rows(&(0..k as i32).map(mean).collect::<Option<Vec<_>>>()?))
}

/// Round clusters of spread 1 on a square grid of step 6, and the inertia of the true partition.
fn grid(side: usize, per_cluster: usize) -> (DMatrix<f64>, f64) {
    let k = side * side;
    let mut x = blobs(k * per_cluster, 2, 1, 5);
    for (i, mut row) in x.row_iter_mut().enumerate() {
        row[0] += 6.0 * (i % k / side) as f64;
        row[1] += 6.0 * (i % side) as f64;
    }
    let labels: Vec<i32> = (0..x.nrows()).map(|i| (i % k) as i32).collect();
    let inertia = assign(&x, &means(&x, &labels, k).unwrap()).1;
    (x, inertia)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn iterations_are_the_plain_ones_and_never_raise_the_inertia(
        (rows, width, k, seed) in (50..400usize, 1..20usize, 1..40usize, any::<u64>()),
    ) {
        let x = blobs(rows, width, 5, seed);
        let mut centres = x.rows(0, k).into_owned();
        let settings = KMeans::new().n_clusters(k).init(centres.clone()).tol(0.0);
        let (mut labels, mut before) = assign(&x, &centres);
        for max_iter in 1..8 {
            let model = settings.clone().max_iter(max_iter).fit(&x).unwrap();
            prop_assert!(model.inertia() <= before * (1.0 + 1e-12));
            let Some(next) = means(&x, &labels, k) else { break };
            centres = next;
            (labels, before) = assign(&x, &centres);
            prop_assert_eq!(model.labels(), &labels);
            assert_close(model.cluster_centers().as_slice(), centres.as_slice(), 1e-12, "centres");
            assert_close(&[model.inertia()], &[before], 1e-10, "inertia");
        }
    }

    #[test]
    fn a_default_fit_is_a_fixed_point_and_no_worse_than_lloyd(
        (rows, width, k, seed) in (30..200usize, 1..12usize, 1..30usize, any::<u64>()),
    ) {
        let (x, settings) = (blobs(rows, width, 7, seed), KMeans::new().n_clusters(k).seed(seed));
        let model = settings.fit(&x).unwrap();
        let (centres, plain) = (model.cluster_centers(), settings.search(false).fit(&x).unwrap());
        prop_assert_eq!(model.labels(), assign(&x, &centres).0);
        prop_assert_eq!(model.labels(), model.predict(&x).unwrap());
        let means = means(&x, model.labels(), k).unwrap();
        assert_close(centres.as_slice(), means.as_slice(), 1e-12, "centres");
        prop_assert!(model.inertia() <= plain.inertia() * (1.0 + 1e-9));
    }
}

/// Rows this wide keep a bound for each centre. Few true dimensions make the bounds pay, and many
/// make the fit give them up.
#[test]
fn iterations_on_wide_rows_are_the_plain_ones() {
    let (n, width, k) = (700, 260, 36);
    for (dimensions, offset, unit) in
        [(3, 0.0, 1.0), (4, 1e9, 1.0), (2, 0.0, 1e-20), (260, 0.0, 1.0)]
    {
        let few = blobs(n, dimensions, 1, 5);
        let x = DMatrix::from_fn(n, width, |i, j| few[(i, j % dimensions)] * unit + offset);
        let settings = KMeans::new().n_clusters(k).init(x.rows(0, k).into_owned()).tol(0.0);
        let mut labels = assign(&x, &x.rows(0, k).into_owned()).0;
        for max_iter in 1..12 {
            let model = settings.clone().max_iter(max_iter).fit(&x).unwrap();
            let centres = means(&x, &labels, k).unwrap();
            assert_close(model.cluster_centers().as_slice(), centres.as_slice(), 1e-12, "centres");
            labels = assign(&x, &model.cluster_centers()).0;
            assert_eq!(model.labels(), labels, "{dimensions} dimensions, iteration {max_iter}");
        }
    }
}

#[test]
fn the_search_finds_every_cluster_of_a_grid() {
    // The second is large enough to be searched on a sample.
    for (side, per_cluster) in [(8, 40), (7, 300)] {
        let (x, truth) = grid(side, per_cluster);
        let fit = |seed, search| {
            KMeans::new()
                .n_clusters(side * side)
                .seed(seed)
                .search(search)
                .fit(&x)
                .unwrap()
                .inertia()
        };
        assert!((0..5).all(|seed| fit(seed, true) <= truth * 1.0001));
        assert!((0..5).any(|seed| fit(seed, false) > truth * 1.05));
    }
}

#[test]
fn a_few_far_rows_among_many_get_their_centre() {
    let mut x = blobs(50_000, 2, 3, 1);
    x.rows_mut(0, 2).add_scalar_mut(5e3);
    let model = KMeans::new().n_clusters(4).fit(&x).unwrap();
    assert_eq!(model.cluster_weights()[model.labels()[0] as usize], 2.0);
}

#[test]
fn more_starts_find_a_lower_inertia() {
    let (x, plain) = (grid(5, 20).0, KMeans::new().n_clusters(25).init(Init::Random).search(false));
    let inertias = [1, 5, 40].map(|n_init| plain.clone().n_init(n_init).fit(&x).unwrap().inertia());
    assert!(inertias[2] <= inertias[1] && inertias[1] <= inertias[0] && inertias[2] < inertias[0]);
}

#[test]
fn seeds_are_drawn_with_the_stated_probabilities() {
    let (x, weights) = (column([0.0, 1.0, 3.0, 50.0]), [6.0, 3.0, 1.0, 0.0]);
    let share_of = |settings: KMeans, pair: [usize; 2]| {
        let draw = |seed| settings.clone().n_clusters(2).seed(seed).seed_rows(&x, Some(&weights));
        let draws = (0..4000).map(|seed| draw(seed).unwrap());
        draws.filter(|rows| pair.iter().all(|row| rows.contains(row))).count() as f64 / 4000.0
    };
    let plain = share_of(KMeans::new().n_local_trials(1), [0, 1]);
    assert_close(&[plain], &[0.6 * 3.0 / 12.0 + 0.3 * 6.0 / 10.0], 0.025, "k-means++");
    // The best candidate after row 0 is row 2, and after row 1 it is row 0.
    let greedy = share_of(KMeans::new().n_local_trials(50), [0, 1]);
    assert_close(&[greedy], &[0.3], 0.025, "greedy k-means++");
    let random = share_of(KMeans::new().init(Init::Random), [0, 1]);
    assert_close(&[random], &[0.6 * 3.0 / 4.0 + 0.3 * 6.0 / 7.0], 0.025, "random");
}

#[test]
fn fewer_distinct_rows_than_clusters() {
    let x: Vec<[f64; 2]> = [[0.1, 0.2], [9.7, 0.3], [0.7, 4.1]].repeat(9);
    for (seed, init) in (0..10).zip([Init::KMeansPlusPlus, Init::Random].iter().cycle()) {
        let model = KMeans::new().n_clusters(6).init(init.clone()).seed(seed).fit(&x).unwrap();
        assert!(model.converged() && model.n_iter() < 10);
        assert_eq!(model.inertia(), 0.0);
        assert_eq!(model.cluster_weights().iter().filter(|&&weight| weight == 9.0).count(), 3);
    }
}

#[test]
fn rows_of_weight_zero_attract_no_centre() {
    let x = column([0.0, 4.0, 30.0, 34.0].into_iter().chain([900.0, 1e200].repeat(20)));
    let weights = [&[3.0, 1.0, 1.0, 3.0][..], &[0.0; 40]].concat();
    for init in
        [Init::KMeansPlusPlus, Init::Random, DMatrix::from_vec(2, 1, vec![0.0, 900.0]).into()]
    {
        let model =
            KMeans::new().n_clusters(2).init(init).fit_weighted(&x, Some(&weights)).unwrap();
        let centres = model.cluster_centers();
        assert_close(
            &[centres.min(), centres.max(), model.inertia()],
            &[1.0, 33.0, 24.0],
            1e-14,
            "fit",
        );
    }
}

#[test]
fn units_and_offsets_cost_nothing() {
    // Two groups of three clusters, in which each cluster is at c − 1, c and c + 1.
    let truth: Vec<usize> = (0..180).map(|i| i % 6).collect();
    for (unit, offset, apart) in [
        (1.0, EPOCH, 30.0),
        (1.0, 0.0, 1e13),
        (1e-9, 0.0, 1e9),
        (1e-200, 0.0, 30.0),
        (1e140, 0.0, 30.0),
    ] {
        let centre = |cluster: usize| (cluster % 3 * 10) as f64 + (cluster / 3) as f64 * apart;
        let x =
            column((0..180).map(|i| offset + unit * (centre(i % 6) + (i / 6 % 3) as f64 - 1.0)));
        let models = [
            KMeans::new().n_clusters(6).fit(&x).unwrap(),
            KMeans::new().n_clusters(6).init(Init::Random).fit(&x).unwrap(),
            MiniBatchKMeans::new().n_clusters(6).partial_fit(None, &x, None).unwrap(),
        ];
        for model in models {
            assert_eq!(
                metrics::adjusted_rand(model.labels(), &truth).unwrap(),
                1.0,
                "{unit} {apart}"
            );
            assert_eq!(model.predict(&x).unwrap(), model.labels());
            assert_eq!(model.predict_row(&x[4]).unwrap(), model.labels()[4]);
            assert!((model.inertia() - 120.0 * unit * unit).abs() <= 1e-4 * unit * unit);
            assert_close(
                &[model.transform(&x[..1]).unwrap().min() / unit],
                &[1.0],
                1e-6,
                "distance",
            );
        }
    }
}

#[test]
fn a_cluster_that_loses_far_or_heavy_rows_keeps_its_digits() {
    let x = column([1e-9, 3e-9, 1e9, 1e9 + 2.0, 4e9]);
    let start = DMatrix::from_vec(2, 1, vec![0.0, 4e9]);
    let settings = KMeans::new().n_clusters(2).init(start);
    let model = settings.fit_weighted(&x, Some(&[1.0, 1.0, 1e20, 1e20, 1.0])).unwrap();
    assert_eq!(model.labels(), [0, 0, 0, 0, 1]);

    let x = column([1e-9, 3e-9, 1.9e9, 2.1e9, 2.2e9]);
    let centres = settings.fit(&x).unwrap().cluster_centers();
    assert_close(&[centres[0] / 2e-9], &[1.0], 1e-14, "the small centre");
}

#[test]
fn mini_batches_come_close_to_the_optimum() {
    let (x, truth) = grid(5, 800);
    let settings = MiniBatchKMeans::new().n_clusters(25).batch_size(256);
    let model = settings.fit(&x).unwrap();
    assert!(model.converged() && model.inertia() < 1.01 * truth);
    assert_eq!(model.labels(), model.predict(&x).unwrap());

    let endless = settings.max_no_improvement(None).max_iter(2);
    let spent = endless.fit(&x).unwrap();
    assert_eq!((spent.converged(), spent.n_iter(), spent.n_steps()), (false, 2, 40_000 / 256));
    assert!(endless.tol(1e-3).fit(&x).unwrap().n_steps() < 50);
}

#[test]
fn a_starved_centre_is_reassigned_on_request() {
    let x = column((0..100).map(f64::from));
    let settings =
        MiniBatchKMeans::new().n_clusters(2).init(DMatrix::from_vec(2, 1, vec![0.0, 1e3]));
    let farthest = |ratio| {
        let model = settings.clone().reassignment_ratio(ratio).partial_fit(None, &x, None);
        model.unwrap().cluster_centers().max()
    };
    assert!(farthest(0.0) == 1e3 && farthest(0.01) < 100.0);
}

#[test]
fn bad_settings_are_named() {
    let (x, two) = (column([0.0, 1.0, 2.0]), || KMeans::new().n_clusters(2));
    assert_error(KMeans::new().fit(&x), &["n_clusters is 8", "3 rows"]);
    assert_error(two().fit_weighted(&x, Some(&[0.0, 1.0, 0.0])), &["n_clusters", "1 rows"]);
    assert_error(two().n_clusters(0).fit(&x), &["n_clusters"]);
    assert_error(two().n_init(0).fit(&x), &["n_init"]);
    assert_error(two().n_local_trials(usize::MAX).fit(&x), &["n_local_trials"]);
    assert_error(two().max_iter(0).fit(&x), &["max_iter"]);
    assert_error(two().tol(f64::NAN).fit(&x), &["tol"]);
    assert_error(two().init(DMatrix::zeros(3, 1)).fit(&x), &["init", "2 × 1", "3 × 1"]);
    assert_error(two().init(DMatrix::repeat(2, 1, f64::NAN)).fit(&x), &["init", "NaN"]);
    assert_error(two().init(DMatrix::zeros(2, 1)).elbow(&x, 1..3, None), &["init"]);
    assert_error(two().elbow(&x, 1.., None), &["n_clusters is 4"]);
    assert_error(two().elbow(&x, [], None), &["n_clusters"]);
    assert_error(two().fit(column([-1e300, 0.0, 1e300])), &["overflow"]);

    let batches = || MiniBatchKMeans::new().n_clusters(2);
    assert_error(batches().batch_size(0).fit(&x), &["batch_size"]);
    assert_error(batches().init_size(1).fit(&x), &["init_size"]);
    assert_error(batches().reassignment_ratio(2.0).fit(&x), &["reassignment_ratio"]);
    let model = batches().partial_fit(None, &x, None).unwrap();
    assert_error(batches().n_clusters(3).partial_fit(Some(&model), &x, None), &["n_clusters"]);
    assert_error(batches().partial_fit(Some(&model), [[0.0, 1.0]], None), &["2 columns"]);

    assert_error(davies_bouldin(&x, &[0, 1]), &["labels has 2 values"]);
    assert_error(calinski_harabasz(&x, &[4, 4, 4]), &["at least two clusters"]);
    assert_error(silhouette(&x, &[0, 1, 2], &Monitor::default()), &["more rows than clusters"]);
}

/// The fit from uneven batches, of which some are empty.
fn from_batches(settings: &KMeans, x: &DMatrix<f64>, weights: &[f64]) -> Result<KMeansModel> {
    let n = x.nrows();
    let ends = [0, 0, 1, n / 4, n / 4, n / 2, n, n];
    let batch = |pair: &[usize]| {
        Ok(Batch::new(x.rows_range(pair[0]..pair[1])).weights(&weights[pair[0]..pair[1]]))
    };
    settings.fit_batches(|| ends.windows(2).map(batch))
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn batches_take_the_steps_of_rows_in_memory(
        (n, width, k, seed) in (12..150usize, 1..5usize, 1..7usize, 0..1000u64),
        (unit, offset) in prop::sample::select(vec![(1.0, 0.0), (1.0, EPOCH), (1e-170, 0.0)]),
        // From a start that is far off, clusters run empty.
        away in prop::sample::select(vec![0.0, 30.0, 1e9]),
        weight_unit in prop::sample::select(vec![1.0, 1e-200]),
        tol in prop::sample::select(vec![None, Some(0.0), Some(1e-2)]),
        max_iter in prop::option::of(1..4usize),
    ) {
        let x = blobs(n, width, 4, seed).map(|value| value * unit + offset);
        let weight = |i: usize| if (1..n / 4).contains(&i) { 0.0 } else { weight_unit * (1 + i % 3) as f64 };
        let weights: Vec<f64> = (0..n).map(weight).collect();
        let start = x.rows(n - k, k).add_scalar(away * unit);
        let settings = KMeans::new().n_clusters(k).init(start).tol(tol).max_iter(max_iter);
        let (found, expected) = (from_batches(&settings, &x, &weights)?, settings.fit_weighted(&x, Some(&weights))?);
        let [a, b] = [&found, &expected].map(|model| model.cluster_centers() / unit);
        assert_close(a.as_slice(), b.as_slice(), 1e-12, "centres");
        // Short of the optimum, the last bit of a timestamp shows in the inertia.
        assert_close(&[found.inertia() / weight_unit], &[expected.inertia() / weight_unit], 1e-9 + 1e-15 * offset, "inertia");
        prop_assert_eq!((found.n_iter(), found.converged()), (expected.n_iter(), expected.converged()));
        prop_assert_eq!(found.predict(&x)?, expected.labels());
    }
}

#[test]
fn few_rows_in_batches_get_the_fit_in_memory() {
    let (x, settings) = (blobs(500, 3, 9, 1), KMeans::new().n_clusters(7).seed(3));
    let found = from_batches(&settings, &x, &[1.0; 500]).unwrap();
    assert_eq!(found.cluster_centers(), settings.fit(&x).unwrap().cluster_centers());
    assert!(found.labels().is_empty());
    assert_error(from_batches(&settings.n_clusters(501), &x, &[1.0; 500]), &["only 500 rows"]);
}

#[test]
fn the_search_finds_every_cluster_in_batches() {
    let (x, truth) = grid(7, 400);
    let weights = vec![1.0; x.nrows()];
    for (seed, init) in [(0, Init::KMeansPlusPlus), (1, Init::KMeansPlusPlus), (2, Init::Random)] {
        let settings = KMeans::new().n_clusters(49).init(init).seed(seed);
        let model = from_batches(&settings, &x, &weights).unwrap();
        assert!(model.inertia() <= truth, "{} is above {truth}", model.inertia());
        assert_close(
            &[model.inertia()],
            &[assign(&x, &model.cluster_centers()).1],
            1e-12,
            "inertia",
        );
    }
}

#[test]
fn seeding_from_batches_finds_rare_rows_at_every_distance() {
    let (mut x, far) = (blobs(200_000, 1, 1, 0), [1e4, 1e7, 1e10, 1e13]);
    far.iter().enumerate().for_each(|(at, &value)| x[40_000 * at + 17] = value);
    for search in [true, false] {
        let model =
            from_batches(&KMeans::new().n_clusters(5).search(search), &x, &vec![1.0; 200_000]);
        let mut centres = model.unwrap().cluster_centers().as_slice().to_vec();
        centres.sort_by(f64::total_cmp);
        assert_eq!(centres[1..], far);
    }
}

#[test]
fn batches_of_few_distinct_rows_or_one_heavy_row() {
    let (x, mut weights) = (DMatrix::from_fn(20_000, 1, |i, _| (i % 3) as f64), vec![1.0; 20_000]);
    for heaviest in [1.0, 1e30] {
        weights[5] = heaviest;
        for init in [Init::KMeansPlusPlus, Init::Random] {
            let model =
                from_batches(&KMeans::new().n_clusters(5).init(init).n_init(2), &x, &weights);
            assert_eq!(model.unwrap().inertia(), 0.0);
        }
    }
}

#[test]
fn a_short_budget_counts_iterations_from_the_seeds() {
    let (x, settings) = (blobs(600, 2, 1, 4), KMeans::new().n_clusters(12).max_iter(2));
    let seeds = x.select_rows(&settings.seed_rows(&x, None).unwrap());
    let step = |centres: &DMatrix<f64>| means(&x, &assign(&x, centres).0, 12).unwrap();
    let model = settings.fit(&x).unwrap();
    assert_close(model.cluster_centers().as_slice(), step(&step(&seeds)).as_slice(), 1e-12, "fit");
    assert_eq!((model.n_iter(), model.converged()), (2, false));

    let (x, weights) = (blobs(20_000, 2, 1, 4), vec![1.0; 20_000]);
    let [searched, plain] =
        [true, false].map(|search| from_batches(&settings.clone().search(search), &x, &weights));
    assert_eq!(searched.unwrap().cluster_centers(), plain.unwrap().cluster_centers());
}

#[test]
fn mini_batches_leave_no_cluster_empty() {
    let x = column((0..300).map(|i| f64::from(i % 3 * 10)));
    let start = DMatrix::from_vec(3, 1, vec![0.0, 15.0, 1e3]);
    let model = MiniBatchKMeans::new().n_clusters(3).init(start).fit(&x).unwrap();
    assert_eq!((model.cluster_weights(), model.inertia()), (&[100.0; 3][..], 0.0));
}

#[test]
fn the_elbow_is_not_put_at_the_edge_of_its_range() {
    let knee = |x: &DMatrix<f64>, ks| KMeans::new().elbow(x, ks, None).unwrap().knee;
    for (seed, width) in (0..18).zip([2, 3, 12].into_iter().cycle()) {
        let many = Blobs::new(150, width, 30).cluster_std(0.2).seed(seed).generate().unwrap().x;
        assert!(knee(&many, 1..=10).is_none_or(|k| k <= 5), "seed {seed}");
    }
    assert_eq!(knee(&blobs(400, 12, 9, 0), 1..=10), Some(9));
    // Ten distinct rows have an inertia of 0 at k = 10, clustered or not.
    assert_eq!(knee(&DMatrix::from_fn(10, 1, |i, _| i as f64), 1..=10), None);
    let three_values = DMatrix::from_fn(30, 1, |i, _| (i % 3) as f64);
    assert_eq!((knee(&three_values, 1..=10), knee(&three_values, 5..=10)), (Some(3), None));
}

#[test]
fn weights_of_any_scale_give_the_same_centres() {
    let x = blobs(5000, 3, 4, 2);
    let fits = |scale: f64| {
        let weights: Vec<f64> = (0..5000).map(|i| f64::from(i % 4) * scale).collect();
        let (weights, batches) = (Some(&weights[..]), MiniBatchKMeans::new().n_clusters(4));
        let first = batches.partial_fit(None, &x, weights).unwrap();
        [
            KMeans::new().n_clusters(4).fit_weighted(&x, weights),
            batches.fit_weighted(&x, weights),
            batches.partial_fit(Some(&first), &x, weights),
        ]
        .map(|model| model.unwrap().cluster_centers())
    };
    for scale in [2f64.powi(-27), 2f64.powi(27)] {
        for (found, expected) in fits(scale).iter().zip(fits(1.0)) {
            assert_close(found.as_slice(), expected.as_slice(), 1e-12, "centres");
        }
    }
}
