//! Eigenvectors of a symmetric matrix.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{Mat, MatRef, Par};

use crate::{Error, Result};

/// Eigenvalues from the largest down, and a column for each.
pub struct Eigen {
    /// The eigenvalues.
    pub values: Vec<f64>,
    /// The unit eigenvectors.
    pub vectors: Mat<f64>,
}

impl Eigen {
    /// All eigenpairs of the positive semidefinite matrix whose lower triangle is `a`.
    pub fn of(a: MatRef<f64>) -> Result<Self> {
        let n = a.nrows();
        let scale = (0..n).map(|j| a[(j, j)]).fold(f64::MIN_POSITIVE, f64::max);
        let a = Mat::from_fn(n, n, |i, j| a[(i.max(j), i.min(j))] / scale);
        let (mut values, mut vectors) = (Diag::zeros(n), Mat::zeros(n, n));
        let mut scratch = MemBuffer::new(self_adjoint_evd_scratch::<f64>(
            n,
            ComputeEigenvectors::Yes,
            Par::Seq,
            Default::default(),
        ));
        self_adjoint_evd(
            a.as_ref(),
            values.as_mut(),
            Some(vectors.as_mut()),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map_err(|_| Error::NotConverged("the eigenvalue solver did not converge".into()))?;
        Ok(Self {
            values: (0..n).rev().map(|k| values[k].max(0.0) * scale).collect(),
            vectors: vectors.as_ref().reverse_cols().to_owned(),
        })
    }
}
