//! Scores of predicted probabilities.

use super::paired;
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
    let mut sum = 0.0;
    for (row, class) in classes.indices(y)?.into_iter().enumerate() {
        if !(0..p.ncols()).all(|k| (0.0..=1.0).contains(&p.get(row, k))) {
            return Err(Error::input(format!("row {row} has a probability outside 0 to 1")));
        }
        sum -= weights.get(row) * p.get(row, class as usize).max(f64::EPSILON).ln();
    }
    Ok(sum / weights.total())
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
    let weights = paired(y.len(), scores.len(), weights)?;
    check::finite("the prediction", scores)?;
    let (classes, y) = Classes::encode(y, &weights)?;
    if classes.len() != 2 {
        return Err(Error::input(format!(
            "ROC AUC needs two classes, but y has {}",
            classes.len()
        )));
    }
    let mut order: Vec<usize> = (0..y.len()).collect();
    order.sort_unstable_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let (mut curve, mut above) = (vec![(0.0, 0.0)], [0.0; 2]);
    for tied in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
        tied.iter().for_each(|&row| above[y[row] as usize] += weights.get(row));
        curve.push(above.into());
    }
    Ok(curve
        .iter()
        .map(|(negative, positive)| (negative / above[0], positive / above[1]))
        .collect())
}
