//! Each optimizer reaches a minimum that is known in closed form.

use tuidao_contract::{assert_close, assert_error};
use tuidao_core::optimize::*;
use tuidao_core::{Monitor, Result};

const UNTIL_DONE: Stopping = Stopping { tol: 1e-10, max_iter: None };

/// Σ (exp wⱼ − (j + 2) wⱼ), which is least at wⱼ = ln(j + 2).
struct Exponentials;

impl Objective for Exponentials {
    fn evaluate(&mut self, w: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let term = |(j, (w, g)): (usize, (&f64, &mut f64))| {
            *g = w.exp() - (j + 2) as f64;
            w.exp() - (j + 2) as f64 * w
        };
        Ok(w.iter().zip(gradient).enumerate().map(term).sum())
    }
}

impl Curvature for Exponentials {
    fn newton_step(
        &mut self,
        w: &[f64],
        gradient: &[f64],
        damping: f64,
        step: &mut [f64],
    ) -> Result<()> {
        let multiply = |v: &[f64], out: &mut [f64]| {
            (0..v.len()).for_each(|j| out[j] = (w[j].exp() + damping) * v[j]);
            Ok(())
        };
        let descent: Vec<f64> = gradient.iter().map(|g| -g).collect();
        conjugate_gradient(multiply, |_| (), &descent, step, 1e-12, 10).map(drop)
    }
}

#[test]
fn all_reach_the_minimum() {
    let (monitor, mut starts) = (&Monitor::default(), [[-5.0; 3]; 3]);
    let (descended, history) =
        gradient_descent(&mut Exponentials, &mut starts[0], 0.2, UNTIL_DONE, monitor).unwrap();
    let quasi = lbfgs(&mut Exponentials, &mut starts[1], UNTIL_DONE, monitor).unwrap();
    let exact = newton(&mut Exponentials, &mut starts[2], UNTIL_DONE, monitor).unwrap();
    for (w, outcome) in starts.iter().zip([descended, quasi, exact]) {
        assert!(outcome.converged && outcome.violation <= 1e-10);
        assert_close(w, &[2.0, 3.0, 4.0].map(f64::ln), 1e-9, "the minimum");
    }
    assert!(exact.n_iter < quasi.n_iter && quasi.n_iter < descended.n_iter);
    assert_eq!(history.len(), descended.n_iter + 1);
}

#[test]
fn gradient_descent_diverges_just_above_two_over_the_curvature() {
    let mut parabola = |w: &[f64], gradient: &mut [f64]| {
        gradient[0] = 4.0 * w[0];
        2.0 * w[0] * w[0]
    };
    let mut run =
        |rate| gradient_descent(&mut parabola, &mut [1.0], rate, UNTIL_DONE, &Monitor::default());
    assert!(run(0.49).unwrap().0.converged);
    assert_error(run(0.51), &["learning_rate of 0.51"]);
}

#[test]
fn falling_short_is_an_error_unless_there_was_a_budget() {
    let short = Convergence { n_iter: 3, violation: 0.5, converged: false };
    assert_error(UNTIL_DONE.accept(short, "try this"), &["3 iterations", "try this"]);
    assert_eq!(Stopping { max_iter: Some(3), ..UNTIL_DONE }.accept(short, "").unwrap(), short);
}
