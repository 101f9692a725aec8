//! The mathematics of PCA, on every solver and on shifted and badly scaled data.

use proptest::prelude::*;
use tuidao_contract::{EPOCH, assert_close, seeded};
use tuidao_core::random;
use tuidao_pca::prelude::*;
use tuidao_pca::{Pca, PcaModel};

fn draw(seed: u64, i: usize, j: usize) -> f64 {
    (random::hash(seed, &[i as u64, j as u64]) % 4096) as f64 / 1024.0 - 2.0
}

fn table(n: usize, p: usize, seed: u64, wild: bool) -> DMatrix<f64> {
    DMatrix::from_fn(n, p, |i, j| match (wild, j % 5, draw(seed, i, j + 1) + draw(seed, i, 0)) {
        (true, 0, value) => value + EPOCH,
        (true, 1, value) => value * 1e-9,
        (true, 2, value) => value * 1e9,
        (true, 4, _) => 0.7,
        (_, _, value) => value,
    })
}

/// Components are orthonormal; scores are uncorrelated, with the stated variances.
fn check(pca: &PcaModel, x: &DMatrix<f64>, tolerance: f64) {
    let (v, k) = (pca.components(), pca.n_components());
    assert_close((&v * v.transpose()).as_slice(), DMatrix::identity(k, k).as_slice(), 1e-9, "VVᵀ");
    let (scores, variances) = (pca.transform(x).unwrap(), pca.explained_variance());
    let covariance = scores.transpose() * &scores / (x.nrows() - 1) as f64;
    assert!(variances.is_sorted_by(|a, b| a >= b));
    let varying = variances.iter().filter(|&&variance| variance > 0.0).count();
    let relative = DMatrix::from_fn(varying, varying, |a, b| {
        covariance[(a, b)] / variances[a].sqrt() / variances[b].sqrt()
    });
    assert_close(
        relative.as_slice(),
        DMatrix::identity(varying, varying).as_slice(),
        tolerance,
        "the scores' covariance",
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn components_are_orthonormal_and_scores_uncorrelated(n in 2..25usize, p in 1..25usize, seed: u64, wild: bool, standardize: bool) {
        let x = table(n, p, seed, wild);
        let pca = Pca::new().standardize(standardize).fit(&x)?;
        check(&pca, &x, 1e-6);
        let varying = if wild { p - p / 5 } else { p };
        prop_assert_eq!(pca.explained_variance().iter().filter(|&&variance| variance > 0.0).count(), varying.min(n - 1));
        let restored = pca.inverse_transform(pca.transform(&x)?)?;
        for (restored, column) in restored.column_iter().zip(x.column_iter()) {
            prop_assert!((restored - column).amax() <= 1e-9 * column.amax());
        }
    }

    #[test]
    fn the_reconstruction_error_is_the_variance_that_is_left(n in 5..25usize, p in 4..25usize, seed: u64, wild: bool) {
        let x = table(n, p, seed, wild);
        let (pca, all) = (Pca::new().n_components(2).fit(&x)?, Pca::new().fit(&x)?);
        let left: f64 = all.explained_variance()[2..].iter().sum();
        let error = pca.reconstruction_errors(&x)?.iter().sum::<f64>() / (n - 1) as f64;
        assert_close(&[error / left, pca.noise_variance() * (n.min(p) - 2) as f64 / left], &[1.0; 2], 1e-6, "what is left");
    }

    #[test]
    fn correlations_are_those_of_scores_and_features(n in 6..25usize, p in 2..10usize, seed: u64, standardize: bool) {
        let x = table(n, p, seed, false);
        let pca = Pca::new().n_components(2).standardize(standardize).fit(&x)?;
        let (scores, last) = (pca.transform(&x)?, x.column(p - 1).add_scalar(-x.column(p - 1).mean()));
        let expected = scores.column(1).normalize().dot(&last.normalize());
        assert_close(&[pca.correlations()[(1, p - 1)]], &[expected], 1e-9, "a correlation");
    }
}

#[test]
fn known_axes_survive_a_timestamp() {
    let sign = |i: usize, bit: usize| if (i >> bit) & 1 == 1 { 1.0 } else { -1.0 };
    let x = DMatrix::from_fn(256, 2, |i, j| {
        EPOCH + sign(i, 0) * [6.0, 8.0][j] + sign(i, 1) * [-4.0, 3.0][j]
    });
    let pca = Pca::new().fit(&x).unwrap();
    assert_close(
        pca.explained_variance(),
        &[100.0, 25.0].map(|v| v * 256.0 / 255.0),
        1e-14,
        "variances",
    );
    assert_close(pca.components().as_slice(), &[0.6, 0.8, 0.8, -0.6], 1e-14, "components");
}

/// Columns whose spread falls as a power of their number, mixed a little.
fn decaying(n: usize, p: usize) -> DMatrix<f64> {
    DMatrix::from_fn(n, p, |i, j| (draw(1, i, j) + 0.5 * draw(1, i, j + 1)) / (1 + j) as f64)
}

#[test]
fn a_few_components_of_a_large_table_are_the_leading_ones() {
    for (n, p) in [(1000, 940), (940, 1000), (500, 400), (400, 500)] {
        let x = decaying(n, p).add_scalar(1e4);
        let pca = Pca::new().n_components(3).fit(&x).unwrap();
        check(&pca, &x, 1e-9);
        let leading =
            Pca::new().variance_share(pca.cumulative_variance_ratio()[2] - 1e-6).fit(&x).unwrap();
        assert_close(
            pca.components().as_slice(),
            leading.components().as_slice(),
            1e-9,
            "against the full decomposition",
        );
    }
}

#[test]
fn large_f32_input_is_summed_in_f32_only_where_that_is_harmless() {
    for first_unit in [1.0, 1e4, 1e25] {
        let x = decaying(48_000, 300)
            .map_with_location(|_, j, v| (if j == 0 { v * first_unit } else { v + 100.0 }) as f32);
        let (narrow, wide) = (
            Pca::new().n_components(5).fit(&x).unwrap(),
            Pca::new().n_components(5).fit(x.map(f64::from)).unwrap(),
        );
        let ratios: Vec<f64> = narrow
            .explained_variance()
            .iter()
            .zip(wide.explained_variance())
            .map(|(a, b)| a / b)
            .collect();
        assert_close(&ratios, &[1.0; 5], if first_unit == 1.0 { 1e-6 } else { 1e-12 }, "variances");
    }
}

#[test]
fn a_repeated_eigenvalue_is_found_as_often_as_it_occurs() {
    // Each feature varies on two rows of its own, and twenty share the largest spread.
    let spread = |j: usize| if j < 20 { 3.0 } else { 1.0 / j as f64 };
    let x =
        DMatrix::from_fn(
            1000,
            500,
            |i, j| if i / 2 == j { [1.0, -1.0][i % 2] * spread(j) } else { 0.0 },
        );
    let pca = Pca::new().n_components(15).fit(&x).unwrap();
    assert_close(pca.explained_variance(), &[18.0 / 999.0; 15], 1e-12, "variances");
}
