//! What the optimisers share: the objective, the stopping rule and the outcome.

use serde::{Deserialize, Serialize};

use crate::{Error, Result, check};

/// A function to minimise.
pub trait Objective {
    /// The value at `w`. Also writes the gradient there.
    fn evaluate(&mut self, w: &[f64], gradient: &mut [f64]) -> Result<f64>;
}

impl<F: FnMut(&[f64], &mut [f64]) -> f64> Objective for F {
    fn evaluate(&mut self, w: &[f64], gradient: &mut [f64]) -> Result<f64> {
        Ok(self(w, gradient))
    }
}

/// When an iteration ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stopping {
    /// The optimality violation that counts as converged.
    pub tol: f64,
    /// A budget of iterations. `None` runs until converged, or fails.
    pub max_iter: Option<usize>,
}

/// How an iterative fit ended, and how near to optimal it is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Convergence {
    /// The number of iterations.
    pub n_iter: usize,
    /// How far from optimal the result is: a scaled gradient's largest entry, or a duality gap.
    pub violation: f64,
    /// Whether the tolerance was met. It is false only if a budget of iterations was given.
    pub converged: bool,
}

impl Stopping {
    /// Checks the two settings.
    pub fn check(&self) -> Result<()> {
        check::non_negative("tol", self.tol)?;
        check::at_least("max_iter", self.max_iter.unwrap_or(1), 1)
    }

    /// Passes an outcome that converged or spent a given budget, and fails on any other.
    pub fn accept(&self, outcome: Convergence, advice: &str) -> Result<Convergence> {
        if outcome.converged || self.max_iter.is_some() {
            return Ok(outcome);
        }
        Err(Error::NotConverged(format!(
            "after {} iterations the fit is still {:.1e} from optimal, and tol is {:e}; {advice}",
            outcome.n_iter, outcome.violation, self.tol
        )))
    }
}

/// A point, with the objective's value and gradient there.
pub(super) struct Point {
    pub w: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
}

impl Point {
    fn at(objective: &mut impl Objective, w: Vec<f64>) -> Result<Self> {
        let mut gradient = vec![0.0; w.len()];
        let value = objective.evaluate(&w, &mut gradient)?;
        Ok(Self { w, value, gradient })
    }

    /// The point `length` along `direction`.
    pub fn moved(
        &self,
        objective: &mut impl Objective,
        length: f64,
        direction: &[f64],
    ) -> Result<Self> {
        Self::at(objective, self.w.iter().zip(direction).map(|(w, d)| w + length * d).collect())
    }

    /// The first point of a run, which must be finite.
    pub fn start(objective: &mut impl Objective, w: &[f64]) -> Result<Self> {
        let point = Self::at(objective, w.to_vec())?;
        let finite = point.gradient.iter().chain([&point.value]).all(|value| value.is_finite());
        if finite { Ok(point) } else { Err(Error::overflow()) }
    }
}
