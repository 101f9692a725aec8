//! Objectives: losses ℓ(y, z) of a target y and a raw score z, with their derivatives in z.
//!
//! Linear models and boosting differ in how they make z from x. Both take from the [`Loss`] its
//! g = ∂ℓ/∂z and h = ∂²ℓ/∂z², its link, its valid targets, its initial score and its metric.

mod functions;
mod link;
mod objective;
mod tweedie;

pub use functions::{Logistic, Pinball, Poisson, PseudoHuber, Squared};
pub use link::{Link, Softmax};
pub use objective::{InitialScore, Loss};
pub use tweedie::Tweedie;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const STEP: f64 = 1e-5;

    fn slope(f: impl Fn(f64) -> f64, z: f64) -> f64 {
        (f(z + STEP) - f(z - STEP)) / (2.0 * STEP)
    }

    proptest! {
        #[test]
        fn derivatives_match_finite_differences(y in 0.0..=1.0, z in -20.0..20.0) {
            for loss in [&Squared as &dyn Loss, &Logistic] {
                let (g, h) = loss.derivatives(y, z);
                prop_assert!((g - slope(|z| loss.value(y, z), z)).abs() < 1e-7);
                prop_assert!((h - slope(|z| loss.derivatives(y, z).0, z)).abs() < 1e-7);
            }
        }

        #[test]
        fn gradients_of_bounded_curvature_match_too(y in 0.0..9.0f64, z in -3.0..3.0f64) {
            prop_assume!((y - z).abs() > STEP);
            let (pinball, poisson) = (Pinball { alpha: 0.8, scale: 2.0 }, Poisson { max_step: 0.7 });
            for loss in [&pinball as &dyn Loss, &PseudoHuber { slope: 0.7 }, &poisson] {
                let (mut g, mut h) = ([0.0], [0.0]);
                loss.derivatives_into(&[y], &[z], &mut g, &mut h);
                prop_assert_eq!((g[0], h[0]), loss.derivatives(y, z));
                prop_assert!((g[0] - slope(|z| loss.value(y, z), z)).abs() < 1e-6);
            }
        }

        #[test]
        fn tweedie_derivatives_and_deviance_follow_from_its_value(y in 0.2..9.0f64, z in 0.3..2.0f64) {
            for power in [-1.0, 0.0, 1.0, 1.4, 2.0, 3.0] {
                for link in [Link::Exponential, Link::Identity] {
                    let (loss, mut mean) = (Tweedie { power, link }, [z]);
                    let near = |a: f64, b: f64| (a - b).abs() < 1e-6 * (1.0 + a.abs());
                    prop_assert!(near(loss.derivatives(y, z).0, slope(|z| loss.value(y, z), z)));
                    prop_assert!(near(loss.observed_curvature(y, z), slope(|z| loss.derivatives(y, z).0, z)));
                    link.apply(&mut mean);
                    prop_assert!(near(loss.expected_curvature(z), loss.observed_curvature(mean[0], z)));
                    let excess = loss.value(y, z) - loss.value(y, link.score_of(y));
                    prop_assert!(near(Tweedie::deviance(power, y, mean[0]), 2.0 * excess));
                }
            }
        }

        #[test]
        fn the_gradients_cancel_at_the_initial_score(y in prop::array::uniform5(0.01..0.99)) {
            for loss in [&Squared as &dyn Loss, &Logistic, &Poisson::default()] {
                prop_assert_eq!(loss.initial_score(), InitialScore::Mean);
                let z = loss.link().score_of(y.iter().sum::<f64>() / 5.0);
                prop_assert!(y.iter().map(|&y| loss.derivatives(y, z).0).sum::<f64>().abs() < 1e-12);
            }
        }

        #[test]
        fn softmax_gradient_matches_finite_differences(
            z in prop::array::uniform4(-9.0..9.0), y in 0..4usize, k in 0..4usize,
        ) {
            let value = |score| {
                let mut z = z;
                z[k] = score;
                Softmax::value_and_probabilities(y, &mut z)
            };
            let (mut p, mut g) = (z, [0.0; 4]);
            Softmax::probabilities(&mut p);
            Softmax::gradient(y, &p, &mut g);
            prop_assert!((g[k] - slope(value, z[k])).abs() < 1e-7);
        }
    }

    #[test]
    fn poisson_probabilities_add_up_to_1() {
        let probability = |count| (-Poisson::default().value(f64::from(count), 2.0)).exp();
        assert!(((0..60).map(probability).sum::<f64>() - 1.0).abs() < 1e-12);
    }

    #[test]
    fn far_scores_keep_their_precision() {
        let tiny = (-50f64).exp();
        assert!((Logistic.value(1.0, 50.0) / tiny - 1.0).abs() < 1e-14);
        assert!((Logistic.derivatives(1.0, 50.0).0 / tiny + 1.0).abs() < 1e-14);
        assert_eq!(Logistic.value(0.0, 1e6), 1e6);
        assert!(
            (Softmax::value_and_probabilities(0, &mut [1e3, 950.0]) / tiny - 1.0).abs() < 1e-14
        );
    }
}
