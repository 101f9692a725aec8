//! Cox's partial likelihood, with Breslow's rule for ties.
//!
//! A row's hazard is a common baseline times eᶻ. Given that one of the rows still at risk has its event
//! at time t, it is row i with the chance exp zᵢ / S(t), where S(t) sums w eᶻ over those rows. So
//!
//! ```text
//! ℓ = Σ_events w (ln S(t) − z),    gᵢ = exp(zᵢ) Rᵢ − [i is an event],    hᵢ = exp(zᵢ) Rᵢ − exp(2zᵢ) Qᵢ,
//! ```
//!
//! where Rᵢ and Qᵢ sum w/S(t) and w/S(t)² over the events up to row i's time.

use tuidao_core::memory;
use tuidao_core::simd::exp;

use super::CoupledRows;
use crate::{Error, Result};

/// The rows of one time.
struct Time<'a> {
    rows: &'a [usize],
    /// Σw of its events.
    events: f64,
    /// S(t).
    at_risk: f64,
}

/// Each row's z less the largest, which changes no chance; and the times in their order.
fn times<'a>(rows: CoupledRows<'a>) -> (Vec<f64>, Vec<Time<'a>>) {
    /// Lower scores count as this, so that S² stays within the range of `f64`.
    const LOWEST: f64 = -300.0;
    let CoupledRows { y, scores, order, .. } = rows;
    let largest = order.iter().map(|&row| scores[row]).fold(f64::MIN, f64::max);
    let z = Vec::from_iter(scores.iter().map(|z| (z - largest).clamp(LOWEST, 0.0)));
    let (mut times, mut at_risk) = (Vec::new(), 0.0);
    for tied in order.chunk_by(|&a, &b| y[a].abs() == y[b].abs()).rev() {
        at_risk += tied.iter().map(|&row| rows.weight(row) * exp(z[row])).sum::<f64>();
        let events = tied.iter().filter(|&&row| y[row] > 0.0).map(|&row| rows.weight(row)).sum();
        times.push(Time { rows: tied, events, at_risk });
    }
    times.reverse();
    (z, times)
}

pub(super) fn derivatives(rows: CoupledRows) -> Result<[Vec<f64>; 2]> {
    let (mut g, mut h) = (memory::zeros(rows.y.len())?, memory::zeros(rows.y.len())?);
    let ((z, times), mut r, mut q) = (times(rows), 0.0, 0.0);
    for Time { rows: tied, events, at_risk } in times {
        (r, q) = (r + events / at_risk, q + events / at_risk / at_risk);
        for &row in tied {
            let (weight, hazard) = (rows.weight(row), exp(z[row]));
            g[row] = weight * (hazard * r - f64::from(rows.y[row] > 0.0));
            // A row of weight 2 is two rows, each with its own h. A lighter row is less than one.
            h[row] = (weight * hazard * (r - weight.min(1.0) * hazard * q)).max(1e-16 * weight);
        }
    }
    if r == 0.0 {
        return Err(Error::input("y has no event, as no value is positive")
            .with_remedy("give the time of an event, and minus the time for a censored row"));
    }
    Ok([g, h])
}

/// ℓ over the weight of the events.
pub(super) fn mean_loss(rows: CoupledRows) -> f64 {
    let (z, times) = times(rows);
    let events = rows.order.iter().filter(|&&row| rows.y[row] > 0.0);
    let of_scores: f64 = events.map(|&row| rows.weight(row) * z[row]).sum();
    let of_risks: f64 = times.iter().map(|time| time.events * time.at_risk.ln()).sum();
    (of_risks - of_scores) / times.iter().map(|time| time.events).sum::<f64>()
}
