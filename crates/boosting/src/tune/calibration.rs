//! Conformal calibration of quantiles (Romano, Patterson and Candès, 2019), across folds.
//!
//! Trees that have learned a quantile of their own rows lie too close to the median for new rows. So the
//! same fit is made without each of some folds. The α-quantile of the held-out residuals is what the
//! α-quantile's predictions lack, and it is added to their base score.

use tuidao_core::{parallel, quantile};

use super::folds::Fold;
use super::sample::Sample;
use crate::Result;
use crate::booster::Booster;
use crate::objective::LeafRule;
use crate::settings::{Hyperparameters, Named};
use crate::train::{boost, in_memory};

/// Shifts change which scores cross, and so the residuals. This many steps settle that.
const N_STEPS: usize = 4;

/// What to add to each base score of a fit with these `settings`; nothing if no rows can be held out.
pub fn shifts(sample: &Sample, settings: Hyperparameters) -> Result<Vec<f64>> {
    let mut plan = sample.plan.clone();
    (plan.n_sets, plan.params.early_stopping_rounds, plan.params.on_round) = (0, None, None);
    (plan.params.named, plan.params.monitor) = (Named::all(settings), plan.params.monitor.silent());
    let folds = Fold::all(sample, false)?;
    let predict = |fold: &Fold| {
        let model =
            in_memory(&plan, vec![fold.training(sample)?], |backend| boost(&plan, backend))?;
        Booster::fitted(model)?.raw_scores(&fold.x)
    };
    let scores = parallel::try_map(folds.iter(), 1, predict)?;

    let mut shifts = vec![0.0; plan.objective.n_outputs];
    for _ in 0..N_STEPS {
        let mut residuals = vec![Vec::new(); shifts.len()];
        for (fold, scores) in folds.iter().zip(&scores) {
            for (row, scores) in scores.row_iter().enumerate() {
                let y =
                    fold.y[row] - fold.extras.offsets.as_ref().map_or(0.0, |offsets| offsets[row]);
                let mut predicted =
                    Vec::from_iter(scores.iter().zip(&shifts).map(|(z, shift)| z + shift));
                predicted.sort_unstable_by(f64::total_cmp);
                let weight = fold.held_out_weights[row];
                residuals.iter_mut().zip(predicted).for_each(|(all, z)| all.push((y - z, weight)));
            }
        }
        for (output, (shift, residuals)) in shifts.iter_mut().zip(&mut residuals).enumerate() {
            if let LeafRule::Quantile(alpha) = plan.objective.for_output(output).leaf_rule {
                *shift += quantile::weighted(residuals, alpha);
            }
        }
    }
    Ok(shifts)
}
