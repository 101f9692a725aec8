//! A fitted model's components: their signs, and their products with rows.

use tuidao_core::linalg::faer::Mat;
use tuidao_core::matrix::SparseVector;
use tuidao_core::moments::Centre;
use tuidao_core::simd::{add_scaled, max_abs, vectorized};
use tuidao_core::{Cached, Error, Result, memory};

use crate::dots;

/// Entries of a component within this share of each other tie for the largest.
const SIGN_TIE: f64 = 1e-9;

/// The columns of `vectors`, one after another. As in scikit-learn, the largest entry of each is
/// positive; of tied ones, the first.
pub(crate) fn with_fixed_signs(vectors: &Mat<f64>) -> Result<Vec<f64>> {
    let mut components = memory::with_capacity(vectors.nrows() * vectors.ncols())?;
    for axis in (0..vectors.ncols()).map(|k| vectors.col_as_slice(k)) {
        let largest = (1.0 - SIGN_TIE) * max_abs(axis);
        let sign =
            axis.iter().find(|value| value.abs() >= largest).map_or(1.0, |value| value.signum());
        components.extend(axis.iter().map(|value| sign * value + 0.0));
    }
    Ok(components)
}

/// The dense rows that [`write_dots`] takes best at once.
pub(crate) const ROWS_AT_ONCE: usize = 8;

/// Writes the products of `rows` with `components`, row after row. A row's bits do not depend on the others.
pub(crate) fn write_dots(components: &[f64], rows: &[f64], p: usize, out: &mut [f64]) {
    let (row, component) = (|i| &rows[i * p..][..p], |j| &components[j * p..][..p]);
    dots::write_dots(row, component, components.len() / p, out);
}

/// The components feature after feature, so that a sparse row reads only those of its own values.
///
/// Centring is implicit, as in a fit, but for the features whose mean is large beside their spread.
#[derive(Clone)]
pub(crate) struct SparseProjection {
    /// Zeros for those features.
    by_feature: Vec<f64>,
    /// The scores of the other features' zeros.
    of_zeros: Vec<f64>,
    /// Each of those features, the two parts of its mean, and its entries.
    explicit: Vec<(usize, [f64; 2], Vec<f64>)>,
}

/// A projection that is made for the first sparse row. It is `None` if there was no memory for it.
pub(crate) type LazyProjection = Cached<Option<SparseProjection>>;

impl SparseProjection {
    /// For `components` of features that are first centred, and divided by `scale(j)`.
    pub fn new(components: &[f64], centre: &Centre, scale: impl Fn(usize) -> f64) -> Option<Self> {
        let (p, mut by_feature) = (centre.implicit().len(), memory::zeros(components.len()).ok()?);
        let k = components.len() / p;
        let mut of_zeros = vec![0.0; k];
        for (j, row) in by_feature.chunks_exact_mut(k).enumerate() {
            row.iter_mut()
                .enumerate()
                .for_each(|(axis, out)| *out = components[axis * p + j] / scale(j));
            of_zeros
                .iter_mut()
                .zip(&*row)
                .for_each(|(sum, entry)| *sum -= centre.implicit()[j] * entry);
        }
        let take = |&(j, mean): &(usize, [f64; 2])| {
            (j, mean, by_feature[j * k..][..k].iter_mut().map(std::mem::take).collect())
        };
        let explicit = centre.explicit().iter().map(take).collect();
        Some(Self { by_feature, of_zeros, explicit })
    }

    /// The projection in `lazy`, which `make` gives if it is not there yet.
    pub fn get(
        lazy: &LazyProjection,
        len: usize,
        make: impl FnOnce() -> Option<Self>,
    ) -> Result<&Self> {
        lazy.get_or_init(make).as_ref().ok_or(Error::OutOfMemory { bytes: len * size_of::<f64>() })
    }

    /// Writes the scores of `row`.
    pub fn write_scores(&self, row: SparseVector, out: &mut [f64]) {
        out.copy_from_slice(&self.of_zeros);
        vectorized(
            #[inline(always)]
            || row.add_times(&self.by_feature, out),
        );
        for (j, [high, low], entries) in &self.explicit {
            add_scaled(out, (row.find(*j).unwrap_or(0.0) - high) - low, entries);
        }
    }
}
