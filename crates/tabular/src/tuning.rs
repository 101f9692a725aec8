//! Choosing a penalty by cross-validation.
//!
//! A search whose best candidate is the last of its range goes on, until the score levels off.

use std::sync::{Mutex, PoisonError};

use tuidao_core::label::{Classes, class_totals};
use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, Split};
use tuidao_core::{Error, Result, parallel};
use tuidao_linear_models::{
    AlphaSearch, GlmModel, Lasso, LassoCv, LinearModel, LogisticRegression, Ridge, RidgeCv,
};
use tuidao_workflow::{HeldOut, Scores, scoring};

use crate::exposure;
use crate::folds::MANY_ROWS;

/// A score that changes by less than this share has levelled off.
const LEVEL: f64 = 1e-3;

fn search_of(model: &LinearModel) -> Result<AlphaSearch> {
    let search = model.search().cloned();
    search.ok_or_else(|| Error::parameter("alpha", "could not be tuned, and must be given"))
}

/// Ridge's α, on a grid of half decades. Few independent rows use leave-one-out in place of `splits`.
pub(crate) fn ridge_search(
    ridge: &Ridge,
    data: &TrainingData<f64>,
    splits: Vec<Split>,
) -> Result<AlphaSearch> {
    /// The first grid, in half decades. It starts low enough to free the difference of two nearly
    /// equal columns, before which the score can be level. The search extends it at either end.
    const STEPS: std::ops::RangeInclusive<i32> = -26..=4;
    // On standardised features, α = Σw halves the coefficient of a lone feature.
    let alpha = |step: i32| data.weights().total() * 10f64.powf(f64::from(step) / 2.0);
    let mut search =
        RidgeCv::new().ridge(ridge.clone()).starting_alphas(STEPS.map(alpha).collect::<Vec<_>>());
    if *data.grouping() != Grouping::Independent || data.n_rows() >= MANY_ROWS {
        search = search.cv(splits);
    }
    search_of(&search.fit_data(data)?)
}

/// The lasso's α, along its regularisation path.
pub(crate) fn lasso_search(
    lasso: &Lasso,
    data: &TrainingData<f64>,
    splits: Vec<Split>,
) -> Result<AlphaSearch> {
    search_of(&LassoCv::new().lasso(lasso.clone()).cv(splits).fit_data(data)?)
}

/// Logistic regression's C: from 0.1 up or down by factors of ten, while the held-out log loss falls.
pub(crate) fn logistic_c(
    settings: &LogisticRegression,
    data: &TrainingData<&AnyLabel>,
    splits: Vec<Split>,
) -> Result<f64> {
    const FIRST_POWER: i32 = -1;
    /// Almost no penalty. The loss can be level for many decades and only then fall, if the signal
    /// lies in the difference of two nearly equal columns.
    const FAR_POWER: i32 = 8;
    /// With fewer rows for each coefficient, almost no penalty only overfits, and slowly.
    const MIN_ROWS_PER_COEFFICIENT: usize = 20;
    let (weights, (classes, y)) = (data.weights(), Classes::of(data.y())?);
    // Each fold starts from its last fit, which saves most of Newton's steps.
    let starts: Vec<_> = splits.iter().map(|_| Mutex::new(settings.clone())).collect();
    let fold_score = |split: &Split, start: &Mutex<LogisticRegression>, c: f64| {
        let mut start = start.lock().unwrap_or_else(PoisonError::into_inner);
        let model = start.clone().c(c).fit_data(&data.select_rows(&split.train)?)?;
        *start = settings.clone().warm_start(&model);
        scoring::neg_log_loss(&model, &HeldOut::from(&data.select_rows(&split.test)?))
    };
    // Weights that add up to more rows than there are would only weaken the penalty.
    let c = |power: i32| data.n_rows() as f64 / weights.total() * 10f64.powi(power);
    let score = |power: i32| {
        let folds = splits.iter().zip(&starts);
        let scores =
            parallel::try_map(folds, 1, |(split, start)| fold_score(split, start, c(power)));
        match scores.map(Scores) {
            // A penalty too weak for the fit to converge loses to every other.
            Err(Error::NotConverged(_)) if power > FIRST_POWER => Ok(f64::MIN),
            scores => scores.map(|scores| scores.mean()),
        }
    };
    // Gains are measured against the log loss of the class shares, which is small if a class is rare.
    let shares = class_totals(&y, classes.len(), weights).into_iter().map(|t| t / weights.total());
    let min_gain = LEVEL * shares.map(|share| -share * share.ln()).sum::<f64>();

    let mut best =
        hill_climb(Candidate { power: FIRST_POWER, score: score(FIRST_POWER)? }, min_gain, score)?;
    let n_coefficients = data.x().ncols() * (classes.len() - 1);
    if best.power < FAR_POWER && data.n_rows() >= MIN_ROWS_PER_COEFFICIENT * n_coefficients {
        let far = score(FAR_POWER)?;
        if far > best.score + min_gain {
            best = hill_climb(Candidate { power: FAR_POWER, score: far }, min_gain, score)?;
        }
    }
    Ok(c(best.power))
}

/// The α of a generalised linear model: by factors of ten, while the held-out deviance falls.
pub(crate) fn glm_alpha(
    fit: impl Fn(&TrainingData<f64>, f64) -> Result<GlmModel>,
    power: f64,
    data: &TrainingData<f64>,
    splits: &[Split],
) -> Result<f64> {
    /// The first α is this many decades below the curvature of the loss.
    const FIRST_DECADE: i32 = 2;
    let rate = exposure::overall_rate(data, power);
    let means = Vec::from_iter(exposure::of(data).iter().map(|exposure| rate * exposure));
    // On standardised features, an α of this size halves the coefficient of a lone feature.
    let curvatures =
        means.iter().map(|mean| if power > 0.0 { mean.powf(2.0 - power) } else { 1.0 });
    let curvature = data.weights().mean(&Vec::from_iter(curvatures));
    let alpha = |decade: i32| curvature / 10f64.powi(decade);
    let deviance = |rows: &TrainingData<f64>, means: &[f64]| {
        metrics::mean_tweedie_deviance(rows.y(), means, power, rows.weights().as_slice())
    };
    let score = |decade: i32| {
        let mut sum = 0.0;
        for split in splits {
            let model = match fit(&data.select_rows(&split.train)?, alpha(decade)) {
                Err(Error::NotConverged(_)) if decade > FIRST_DECADE => return Ok(f64::MIN),
                model => model?,
            };
            let test = data.select_rows(&split.test)?;
            let rates = model.predict(test.x())?.into_iter().zip(exposure::of(&test));
            sum += deviance(&test, &Vec::from_iter(rates.map(|(rate, exposure)| rate * exposure)))?;
        }
        Ok(-sum / splits.len() as f64)
    };
    let start = Candidate { power: FIRST_DECADE, score: score(FIRST_DECADE)? };
    // Columns explain little of the deviance of rare events, so small gains count.
    let min_gain = LEVEL / 10.0 * deviance(data, &means)?;
    Ok(alpha(hill_climb(start, min_gain, score)?.power))
}

/// A power of ten for the inverse of a penalty, and its held-out score.
#[derive(Clone, Copy)]
struct Candidate {
    power: i32,
    score: f64,
}

/// Steps up from `start`, or else down, for as long as each step gains `min_gain`.
fn hill_climb(
    start: Candidate,
    min_gain: f64,
    score: impl Fn(i32) -> Result<f64>,
) -> Result<Candidate> {
    for step in [1, -1] {
        let mut best = start;
        loop {
            let next = Candidate { power: best.power + step, score: score(best.power + step)? };
            if next.score <= best.score + min_gain {
                break;
            }
            best = next;
        }
        if best.power != start.power {
            return Ok(best);
        }
    }
    Ok(start)
}
