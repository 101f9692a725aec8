//! A start for rows that are far fewer than their columns: the fit in their span.
//!
//! Distances between rows and their means depend only on the rows' products. So n coordinates serve
//! for p, and the whole search runs on those.

use tuidao_core::matrix::Matrix;
use tuidao_core::row_span::{self, RowSpan};
use tuidao_core::simd::dot;
use tuidao_core::{Monitor, Result};

use crate::points::{Points, Values};

/// If the rows' mean squared distance to their centres is under this share of their largest squared
/// length, the products were too coarse to have told the clusters apart.
const MIN_RESOLVED: f64 = 1e-7;

/// The means of the `k` clusters that `fit` finds in the span, if that pays and is exact enough.
///
/// `fit` gives the labels and the inertia.
pub fn centres(
    rows: &Points,
    k: usize,
    monitor: &Monitor,
    fit: impl FnOnce(&Points) -> Result<(Vec<u32>, f64)>,
) -> Result<Option<Vec<f64>>> {
    let x = match &rows.values {
        Values::F32(values) => Matrix::from_rows(values, rows.len, rows.width)?,
        Values::F64(values) => Matrix::from_rows(values, rows.len, rows.width)?,
        Values::Sparse(_) => return Ok(None),
    };
    if !row_span::pays(&x) {
        return Ok(None);
    }
    let kept = Vec::from_iter(rows.positive_rows());
    let (n, origin, zeros) = (kept.len(), rows.gather(&kept[..1])?, vec![0.0; rows.width]);
    let span = RowSpan {
        x: &x,
        rows: kept.iter().map(|&row| (row, 1.0)).collect(),
        centre: [&origin, &zeros],
        factors: vec![1.0; rows.width],
    };
    let Some(coordinates) = span.coordinates(monitor)? else { return Ok(None) };
    let largest = coordinates.chunks(n).map(|row| dot(row, row)).fold(0.0, f64::max);
    let weights = Vec::from_iter(kept.iter().map(|&row| rows.weight(row)));
    let given = rows.weights.as_ref().map(|_| weights[..].into());
    let (labels, inertia) = fit(&Points::of(Values::F64(coordinates.into()), n, given))?;
    if inertia < MIN_RESOLVED * largest * weights.iter().sum::<f64>() {
        return Ok(None);
    }
    let (mut totals, mut shares) = (vec![0.0; k], vec![vec![0.0; n]; k]);
    labels.iter().zip(&weights).for_each(|(&label, weight)| totals[label as usize] += weight);
    for (at, &label) in labels.iter().enumerate() {
        shares[label as usize][at] = weights[at] / totals[label as usize];
    }
    let offsets = span.combinations(&shares, monitor)?;
    Ok(Some(
        offsets.iter().flat_map(|offset| offset.iter().zip(&origin).map(|(a, b)| a + b)).collect(),
    ))
}
