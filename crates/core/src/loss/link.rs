//! Link functions, and the sigmoid and softmax behind them.

use serde::{Deserialize, Serialize};

use crate::simd::exp_of_negative;
use crate::{Error, Result, check};

/// How raw scores become predictions: the inverse link of a generalised linear model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Link {
    /// The score itself.
    Identity,
    /// eᶻ.
    Exponential,
    /// 1/(1 + e⁻ᶻ).
    Logistic,
    /// exp zₖ / Σⱼ exp zⱼ.
    Softmax,
}

impl Link {
    /// Turns one row's scores into predictions.
    #[inline]
    pub fn apply(self, z: &mut [f64]) {
        match self {
            Self::Identity => {}
            Self::Exponential => z.iter_mut().for_each(|z| *z = z.exp()),
            Self::Logistic => z.iter_mut().for_each(|z| *z = sigmoid(*z).1),
            Self::Softmax => Softmax::probabilities(z),
        }
    }

    /// Adds offsets to the scores behind `outputs`, which have `width` values for each row.
    ///
    /// A row has an offset for each output, or one for all. Under softmax, one is for the log odds of
    /// the second of two classes.
    #[doc(hidden)]
    pub fn add_offsets(self, outputs: &mut [f64], width: usize, offsets: &[f64]) -> Result<()> {
        let n_rows = outputs.len() / width;
        let is_shared = offsets.len() != outputs.len();
        if is_shared && self == Self::Softmax && width > 2 {
            let problem =
                format!("offset needs a value for each of {n_rows} rows and {width} classes");
            return Err(Error::input(problem));
        } else if is_shared {
            check::one_per_row("offset", offsets.len(), n_rows)?;
        }
        let per_row = if is_shared { 1 } else { width };
        check::finite("offset", offsets).map_err(|error| error.map_row(|at| at / per_row))?;
        for (out, offsets) in outputs.chunks_exact_mut(width).zip(offsets.chunks_exact(per_row)) {
            let first = usize::from(is_shared && self == Self::Softmax);
            out.iter_mut().for_each(|out| *out = self.score_of(*out));
            out[first..]
                .iter_mut()
                .zip(offsets.iter().cycle())
                .for_each(|(z, offset)| *z += offset);
            self.apply(out);
        }
        match outputs.iter().position(|output| !output.is_finite()) {
            None => Ok(()),
            Some(at) => Err(Self::offset_overflow().at_row(at / width)),
        }
    }

    /// The error for an offset whose exponential is too large, as it is when a logarithm was forgotten.
    #[doc(hidden)]
    pub fn offset_overflow() -> Error {
        Error::input("offset is so large that the prediction overflows")
            .with_remedy("it is added to the raw score, so give the logarithm of an exposure")
    }

    /// The raw score that gives `prediction`. It is not finite if no score does.
    pub fn score_of(self, prediction: f64) -> f64 {
        match self {
            Self::Identity => prediction,
            Self::Exponential | Self::Softmax => prediction.ln(),
            Self::Logistic => (prediction / (1.0 - prediction)).ln(),
        }
    }
}

/// (1 − σ(z), σ(z)).
#[inline(always)]
pub(super) fn sigmoid(z: f64) -> (f64, f64) {
    let odds = exp_of_negative(-z.abs());
    let likelier = 1.0 / (1.0 + odds);
    if z >= 0.0 { (odds * likelier, likelier) } else { (likelier, odds * likelier) }
}

/// The negative log likelihood of class y when pₖ = exp zₖ / Σⱼ exp zⱼ:
///
/// ```text
/// ℓ = ln Σⱼ exp zⱼ − z_y,    ∂ℓ/∂zₖ = pₖ − [k = y],    ∂²ℓ/∂zₖ∂zⱼ = pₖ([k = j] − pⱼ).
/// ```
///
/// It has a score for each class, so it is not a [`Loss`](super::Loss).
#[derive(Clone, Copy, Debug, Default)]
pub struct Softmax;

impl Softmax {
    /// Turns one row's scores into probabilities.
    #[inline]
    pub fn probabilities(z: &mut [f64]) {
        Self::value_and_probabilities(0, z);
    }

    /// Returns ℓ for class `y`, and turns the scores into probabilities.
    #[inline(always)]
    pub fn value_and_probabilities(y: usize, z: &mut [f64]) -> f64 {
        // Shifting all scores by the largest changes nothing, and keeps exp from overflowing.
        let top = crate::ordered::argmax(z);
        let (largest, true_score) = (z[top], z[y]);
        for z in z.iter_mut() {
            *z = exp_of_negative(*z - largest);
        }
        let others = z[..top].iter().chain(&z[top + 1..]).sum::<f64>();
        for z in z.iter_mut() {
            *z /= 1.0 + others;
        }
        (largest - true_score) + others.ln_1p()
    }

    /// Writes ∂ℓ/∂z for class `y` from the probabilities.
    #[inline(always)]
    pub fn gradient(y: usize, p: &[f64], g: &mut [f64]) {
        g.copy_from_slice(p);
        // p_y − 1 as minus the other probabilities, which stays exact as p_y nears 1.
        g[y] = 0.0;
        g[y] = -g.iter().sum::<f64>();
    }
}
