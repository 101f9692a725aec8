//! Scores of predicted probabilities.

use std::collections::BTreeSet;

use super::sums::{WeightedMean, log_loss_term, paired};
use crate::label::{Classes, Label};
use crate::matrix::AsMatrix;
use crate::{Error, Result, check};

/// The mean of −ln(the probability given to the true class).
///
/// `probabilities` has a column for each of `classes`. As in scikit-learn, a probability counts as
/// at least 2⁻⁵², so one confident mistake is not infinitely bad.
pub fn log_loss<L: Label>(
    y: &[L],
    probabilities: impl AsMatrix,
    classes: &Classes<L::Class>,
    weights: Option<&[f64]>,
) -> Result<f64> {
    let p = probabilities.as_matrix()?;
    let weights = paired(y.len(), p.nrows(), weights)?;
    if p.ncols() != classes.len() {
        let (ncols, n_classes) = (p.ncols(), classes.len());
        return Err(Error::input(format!(
            "{ncols} columns of probabilities for {n_classes} classes"
        )));
    }
    let mut mean = WeightedMean::default();
    for (row, class) in classes.indices(y)?.into_iter().enumerate() {
        if !(0..p.ncols()).all(|k| (0.0..=1.0).contains(&p.get(row, k))) {
            return Err(bad_probability(row));
        }
        mean.add(log_loss_term(p.get(row, class as usize)), weights.get(row));
    }
    mean.value()
}

/// The [`log_loss`] from each row's probability of its true class alone.
pub fn log_loss_of_true_class(probabilities: &[f64], weights: Option<&[f64]>) -> Result<f64> {
    let weights = paired(probabilities.len(), probabilities.len(), weights)?;
    check_probabilities(probabilities, 1)?;
    let terms = probabilities.iter().enumerate();
    WeightedMean::of(terms.map(|(row, &p)| (log_loss_term(p), weights.get(row)))).value()
}

/// Requires rows of `width` values from 0 to 1.
pub(super) fn check_probabilities(probabilities: &[f64], width: usize) -> Result<()> {
    let outside = probabilities.iter().position(|p| !(0.0..=1.0).contains(p));
    outside.map_or(Ok(()), |at| Err(bad_probability(at / width)))
}

fn bad_probability(row: usize) -> Error {
    Error::input("a probability is outside 0 to 1").at_row(row)
}

/// The area under the ROC curve: the chance that a positive row scores above a negative one.
///
/// `y` has two classes, of which the larger label is the positive one. A tie counts half.
pub fn roc_auc<L: Label>(y: &[L], scores: &[f64], weights: Option<&[f64]>) -> Result<f64> {
    let curve = roc_curve(y, scores, weights)?;
    let trapezoids = curve.windows(2).map(|ends| (ends[1].0 - ends[0].0) * (ends[1].1 + ends[0].1));
    Ok((trapezoids.sum::<f64>() / 2.0).min(1.0))
}

/// The false and the true positive rate as the threshold falls past each score, from (0, 0) to (1, 1).
///
/// `y` has two classes, of which the larger label is the positive one.
pub fn roc_curve<L: Label>(
    y: &[L],
    scores: &[f64],
    weights: Option<&[f64]>,
) -> Result<Vec<(f64, f64)>> {
    let counts = counts_above(y, scores, weights)?;
    let (negatives, positives) = counts[counts.len() - 1];
    Ok(counts
        .iter()
        .map(|(negative, positive)| (negative / negatives, positive / positives))
        .collect())
}

/// The area under the curve of precision against recall, as XGBoost's `aucpr` has it.
///
/// Between two thresholds the false positives grow in step with the true ones (Davis and Goadrich), so
/// the precision t/(t + f) is integrated exactly. `y` has two classes, and the larger label is positive.
pub fn pr_auc<L: Label>(y: &[L], scores: &[f64], weights: Option<&[f64]>) -> Result<f64> {
    let counts = counts_above(y, scores, weights)?;
    let area = |ends: &[(f64, f64)]| {
        let ((f, t), gained) = (ends[0], ends[1].1 - ends[0].1);
        if gained == 0.0 {
            return 0.0;
        }
        // Here t + f = at + b.
        let a = 1.0 + (ends[1].0 - f) / gained;
        let b = t + f - a * t;
        (gained - if b == 0.0 { 0.0 } else { b / a * (a * gained / (t + f)).ln_1p() }) / a
    };
    Ok((counts.windows(2).map(area).sum::<f64>() / counts[counts.len() - 1].1).min(1.0))
}

/// The weight of the negative and of the positive rows that score at least each score, from the top.
fn counts_above<L: Label>(
    y: &[L],
    scores: &[f64],
    weights: Option<&[f64]>,
) -> Result<Vec<(f64, f64)>> {
    let weights = paired(y.len(), scores.len(), weights)?;
    check::finite("the prediction", scores)?;
    let mut order: Vec<usize> = (0..y.len()).filter(|&row| weights.get(row) > 0.0).collect();
    let mut classes = BTreeSet::new();
    classes.extend(order.iter().map(|&row| &y[row]));
    let (2, Some(&positive)) = (classes.len(), classes.last()) else {
        let found =
            if classes.len() == 1 { "only one class".into() } else { classes.len().to_string() };
        return Err(Error::input(format!("ROC AUC needs two classes, but y has {found}")));
    };
    order.sort_unstable_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let (mut curve, mut above) = (vec![(0.0, 0.0)], [0.0; 2]);
    for tied in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
        tied.iter().for_each(|&row| above[usize::from(y[row] == *positive)] += weights.get(row));
        curve.push(above.into());
    }
    Ok(curve)
}
