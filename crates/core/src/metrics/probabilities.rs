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
    order.sort_unstable_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    let (mut area, mut negative, mut positive) = (0.0, 0.0, 0.0);
    for tied in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
        let mut here = [0.0; 2];
        tied.iter().for_each(|&row| here[y[row] as usize] += weights.get(row) / weights.total());
        area += here[1] * (negative + here[0] / 2.0);
        negative += here[0];
        positive += here[1];
    }
    Ok((area / (negative * positive)).min(1.0))
}
