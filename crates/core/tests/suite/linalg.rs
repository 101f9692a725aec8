//! The summaries of a table, against the plain formula on the same data without its offset.

use proptest::prelude::*;
use tuidao_contract::{EPOCH, assert_close, seeded};
use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{Scatter, Triangle, graded_svd, product};
use tuidao_core::moments::{Moments, Table};
use tuidao_core::prelude::*;
use tuidao_core::{Weights, random};

fn draw(seed: u64, i: usize, j: usize) -> f64 {
    (random::hash(seed, &[i as u64, j as u64]) % 64) as f64 / 8.0
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn summaries_equal_the_plain_formula(n in prop_oneof![1..30usize, 30_000..50_000usize], p in 1..6usize, seed: u64) {
        // The mean drifts, so that the terms between tiles matter, and some tiles weigh nothing.
        let plain = DMatrix::from_fn(n, p, |i, j| draw(seed, i, j) + (i / 1000) as f64);
        let w = DVector::from_fn(n, |i, _| if i / 9000 == 1 { 0.0 } else { 1.0 + draw(seed, i, 9) });
        let mean = plain.tr_mul(&w) / w.sum();
        let centred = plain.map_with_location(|i, j, value| w[i].sqrt() * (value - mean[j]));
        let expected = centred.tr_mul(&centred) / w.sum();

        let (shifted, monitor) = (plain.add_scalar(EPOCH), Monitor::default());
        let (x, weights) = (shifted.as_matrix()?, Weights::new(Some(w.as_slice()), n)?);
        let table = Table::new(&x, &weights);
        let (moments, r) = (Moments::of(&table, &monitor)?, Triangle::of(&table, &monitor)?.factor);
        let found: Vec<f64> = (0..p).map(|j| (moments.mean.values()[j] - EPOCH) + moments.mean.remainders()[j]).collect();
        assert_close(&found, mean.as_slice(), 1e-12, "means");
        assert_close(&moments.variances(), expected.diagonal().as_slice(), 1e-12, "variances");
        for s in [Scatter::of(&table, &monitor)?.matrix, product(r.transpose(), r.as_ref())] {
            assert_close(DMatrix::from_fn(p, p, |i, j| s[(i, j)] / w.sum()).as_slice(), expected.as_slice(), 1e-11, "covariances");
        }
    }

    #[test]
    fn graded_singular_values_multiply_to_the_determinant(p in 1..8usize, seed: u64) {
        let unit = |j: usize| 1e6f64.powi((3 * j % 5) as i32 - 2);
        let plain = DMatrix::from_fn(p, p, |i, j| draw(seed, i, j) + 30.0 * f64::from(i == j));
        let svd = graded_svd(Mat::from_fn(p, p, |i, j| plain[(i, j)] * unit(j)).as_ref(), &Monitor::default())?;
        let volume = svd.values.iter().product::<f64>() / (0..p).map(unit).product::<f64>();
        assert_close(&[volume / plain.determinant().abs()], &[1.0], 1e-12, "the volume");
        prop_assert!((product(svd.vectors.transpose(), svd.vectors.as_ref()) - Mat::<f64>::identity(p, p)).norm_max() < 1e-14);
    }
}
