//! The log density of a Tweedie distribution with the variance φμᵖ.
//!
//! It is that at μ = y, less the deviance over 2φ. The first part has a closed form for the powers 0, 1,
//! 2 and 3. Between 1 and 2, y is a sum of j gamma amounts, where j is Poisson, and the density is a sum
//! over j, of which only the terms near the largest matter (Dunn and Smyth, 2005).

use std::f64::consts::TAU;

use statrs::function::gamma::ln_gamma;
use tuidao_core::loss::Tweedie;

/// A term this far below the largest in its logarithm adds nothing.
const NEGLIGIBLE: f64 = 37.0;

/// With more amounts in the largest term, the saddlepoint approximation is right to its inverse.
const MAX_AMOUNTS: f64 = 1e6;

/// ln f(y), or `None` for a power whose density has no usable form. For the power 1, φ must be 1.
pub(super) fn log_density(power: f64, y: f64, mean: f64, dispersion: f64) -> Option<f64> {
    let saddlepoint =
        || -0.5 * ((TAU * dispersion).ln() + if power == 0.0 { 0.0 } else { power * y.ln() });
    let at_y = match power {
        0.0 | 3.0 => saddlepoint(),
        1.0..2.0 if y == 0.0 => 0.0,
        1.0 => y * y.ln() - y - ln_gamma(y + 1.0),
        2.0 => {
            let shape = dispersion.recip();
            shape * (shape.ln() - 1.0) - ln_gamma(shape) - y.ln()
        }
        1.0..2.0 => compound(power, y, dispersion).unwrap_or_else(saddlepoint),
        _ => return None,
    };
    Some(at_y - Tweedie::deviance(power, y, mean) / (2.0 * dispersion))
}

/// ln f(y) at μ = y for 1 < p < 2, unless there are too many amounts to sum over.
fn compound(power: f64, y: f64, dispersion: f64) -> Option<f64> {
    // The count of amounts has the mean λ. Each has this shape, and y is `scaled` times its scale.
    let (lambda, shape) =
        (y.powf(2.0 - power) / (dispersion * (2.0 - power)), (2.0 - power) / (power - 1.0));
    if lambda > MAX_AMOUNTS {
        return None;
    }
    let scaled = lambda * shape;
    let per_amount = lambda.ln() + shape * scaled.ln();
    let term =
        |j: usize| j as f64 * per_amount - ln_gamma(j as f64 + 1.0) - ln_gamma(j as f64 * shape);
    let first = (lambda as usize).max(1);
    let largest = term(first).max(term(first + 1));
    let sum = |counts: &mut dyn Iterator<Item = usize>| -> f64 {
        counts.map(|j| term(j) - largest).take_while(|&gap| gap > -NEGLIGIBLE).map(f64::exp).sum()
    };
    let total = sum(&mut (1..=first).rev()) + sum(&mut (first + 1..));
    Some(largest + total.ln() - lambda - scaled - y.ln())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compound_density_has_mass_1_and_its_mean_and_variance() {
        let (power, mean, dispersion, step) = (1.3, 2.0, 0.7, 1e-3);
        let mut moments = [log_density(power, 0.0, mean, dispersion).unwrap().exp(), 0.0, 0.0];
        for y in (0..40_000).map(|at| (f64::from(at) + 0.5) * step) {
            let mass = step * log_density(power, y, mean, dispersion).unwrap().exp();
            (0..3).for_each(|k| moments[k] += mass * y.powi(k as i32));
        }
        let expected = [1.0, mean, mean * mean + dispersion * mean.powf(power)];
        assert!((0..3).all(|k| (moments[k] - expected[k]).abs() < 1e-6), "{moments:?}");
    }
}
