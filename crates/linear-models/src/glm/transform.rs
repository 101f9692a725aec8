//! Changes of the features under which a fit is solved, and the way back.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Matrix, Missing, Order};
use tuidao_core::model::fill_by_rows;
use tuidao_core::sparse::SparseRows;
use tuidao_core::{Monitor, Result, memory};

use super::rotation::Rotation;
use crate::affine::Affine;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Transform {
    /// A last column of this value, whose coefficient stands for the intercept.
    ConstantColumn(f64),
    Rotation(Rotation),
}

impl Transform {
    pub fn apply(&self, x: &Matrix, monitor: &Monitor) -> Result<Matrix<'static>> {
        let constant = match self {
            Self::Rotation(rotation) => return rotation.apply(x, monitor),
            Self::ConstantColumn(constant) => *constant,
        };
        let p = x.ncols();
        if let Some(sparse) = x.sparse() {
            let (rows, mut wider) = (sparse.rows()?, SparseRows::new(p + 1));
            (0..x.nrows())
                .try_for_each(|i| wider.push_row(rows.lane(i).iter().chain([(p, constant)])))?;
            return wider.into_matrix();
        }
        let mut values = memory::filled(x.nrows().saturating_mul(p + 1), constant)?;
        fill_by_rows(x, Missing::Refused, &mut values, |rows, out| {
            for (row, out) in rows.chunks_exact(p).zip(out.chunks_exact_mut(p + 1)) {
                out[..p].copy_from_slice(row);
            }
        })?;
        Matrix::new(values, x.nrows(), p + 1, Order::RowMajor)
    }

    /// A function of the input, as a function of the new columns.
    pub fn restate(&self, score: &Affine) -> Affine {
        match self {
            Self::Rotation(rotation) => rotation.restate(score),
            Self::ConstantColumn(constant) => Affine::through_origin(
                &[&score.centre[..], &[*constant]].concat(),
                [&score.coef[..], &[score.intercept / constant]].concat(),
            ),
        }
    }

    /// A function of the new columns, as a function of the input.
    pub fn undo(&self, mut score: Affine) -> Affine {
        match self {
            Self::Rotation(rotation) => rotation.undo(&score),
            Self::ConstantColumn(constant) => {
                score.centre.pop();
                score.intercept = constant * score.coef.pop().unwrap_or_default();
                score
            }
        }
    }
}
