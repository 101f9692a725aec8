//! The rounds and the rate of the final fit.
//!
//! How far a booster has gone is about its rate times its rounds. Going as far in smaller steps
//! averages over more trees, which predicts better.

use super::race::{PATIENCE, Trial};
use super::sample::Sample;
use crate::Link;
use crate::settings::Hyperparameters;

/// The best length grows with this power of the rows.
const GROWTH_POWER: f64 = 0.4;

/// The rounds to aim at, and the most, as multiples of those that the candidate had for its trial.
/// So a fit takes about as long whatever the size of its trees.
const AIM: f64 = 3.0;
const MOST: f64 = 4.0;

/// The most rounds at a rate that the user names.
const MAX_ROUNDS: f64 = 10_000.0;

/// The final rate lies between these shares of the search's, unless that takes too many rounds.
const RATE_SHARES: (f64, f64) = (0.05, 0.5);

/// With a validation set, the fit may go so much further before that stops it.
const ROOM_TO_STOP: f64 = 1.5;

/// The hyperparameters with which all rows go as far as the `winner` should.
pub fn for_all_rows(winner: &Trial, sample: &Sample) -> Hyperparameters {
    let (plan, fast) = (&sample.plan, winner.candidate.learning_rate);
    let best_rounds = winner.rounds as f64 * extension(winner, plan.objective.link);
    let length = best_rounds * fast * sample.growth.powf(GROWTH_POWER);
    let (learning_rate, most) = match plan.params.named.learning_rate {
        Some(rate) => (rate, MAX_ROUNDS),
        None => {
            let [aim, most] = [AIM, MOST].map(|k| k * winner.candidate.n_estimators as f64);
            let rate = (length / aim).clamp(RATE_SHARES.0 * fast, RATE_SHARES.1 * fast);
            ((1e3 * rate.max(length / most).min(fast)).round() / 1e3, most)
        }
    };
    let room = if sample.validation_set().is_some() { ROOM_TO_STOP } else { 1.0 };
    let n_estimators = (room * (length / learning_rate).min(most)).ceil() as usize;
    Hyperparameters { n_estimators, learning_rate, ..winner.candidate.clone() }
}

/// The factor on the rounds of a trial that ran out of them, by what its last quarter still gained.
fn extension(Trial { candidate, losses, rounds, .. }: &Trial, link: Link) -> f64 {
    const MAX_EXTENSION: f64 = 3.0;
    if rounds + PATIENCE <= candidate.n_estimators {
        return 1.0;
    }
    // A regression gains little but long, while a log loss soon turns up again.
    let per_gain = if link == Link::Identity { 200.0 } else { 30.0 };
    let (earlier, last) = (losses[rounds * 3 / 4], losses[rounds - 1]);
    (1.0 + per_gain * (earlier - last) / last.abs()).min(MAX_EXTENSION)
}

/// The rounds without a better score after which the final fit stops: as far as a trial waits.
pub fn patience(chosen: &Hyperparameters) -> usize {
    const LENGTH: f64 = 3.0;
    PATIENCE.max((LENGTH / chosen.learning_rate) as usize)
}
