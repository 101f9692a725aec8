//! What a fitted model can do.
//!
//! Every model is a function from a row to a few numbers: a prediction, class probabilities, a
//! cluster or new coordinates. A family implements that once, as [`Evaluate`]. The other traits
//! add the checks, the threads and the types that users want, the same way for all.

use std::cell::RefCell;

use nalgebra::DMatrix;

use crate::label::{Class, Classes, Label};
use crate::matrix::{AsMatrix, Float, Matrix, Missing, Order, Schema};
use crate::{Error, Result, blocks, metrics};

/// For implementors: a model as a function of rows whose shape has been checked.
pub trait Evaluate: Send + Sync {
    /// Whether NaN in the input is a missing value or an error.
    const MISSING: Missing = Missing::Refused;

    /// Whether an output may be NaN too, as that of a step which passes missing values on.
    const KEEPS_MISSING: bool = false;

    /// The columns on which the model was fitted.
    fn input_schema(&self) -> &Schema;

    /// How many numbers a row yields.
    fn n_outputs(&self) -> usize;

    /// Writes the outputs of one row of checked values. It must not allocate or use threads.
    fn evaluate_row(&self, row: &[f64], out: &mut [f64]);

    /// Writes the outputs of several rows of checked values, row after row.
    fn evaluate_rows(&self, rows: &[f64], out: &mut [f64]) {
        let rows = rows.chunks_exact(self.input_schema().n_columns());
        for (row, out) in rows.zip(out.chunks_exact_mut(self.n_outputs())) {
            self.evaluate_row(row, out);
        }
    }

    /// Checks the values of `x` and writes the outputs of all its rows, row after row.
    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        fill_by_rows(x, Self::MISSING, out, |rows, out| self.evaluate_rows(rows, out))
    }
}

/// Any fitted model.
pub trait Model: Evaluate {
    /// The columns on which the model was fitted.
    fn schema(&self) -> &Schema {
        self.input_schema()
    }

    /// The number of columns that the model takes.
    fn n_features(&self) -> usize {
        self.input_schema().n_columns()
    }

    /// The outputs for every row of `x`, row after row, as plain numbers.
    ///
    /// This and every method that takes `x` fail if its columns differ from those of the fit, or
    /// if it holds infinity or, for a model that takes no missing values, NaN.
    fn outputs(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
        let x = x.as_matrix()?;
        self.input_schema().check_matches(&x)?;
        let mut out = vec![0.0; x.nrows() * self.n_outputs()];
        self.evaluate_matrix(&x, &mut out)?;
        check_kept(&out, self.n_outputs(), Self::KEEPS_MISSING)?;
        Ok(out)
    }

    /// The outputs for one row, written to `out`. It allocates nothing and uses no threads.
    fn outputs_row<T: Float>(&self, row: &[T], out: &mut [f64]) -> Result<()> {
        self.input_schema().check_width(row.len())?;
        Self::MISSING.check(row, row.len(), 0)?;
        if out.len() != self.n_outputs() {
            let (given, needed) = (out.len(), self.n_outputs());
            return Err(Error::input(format!("out has room for {given} values, not {needed}")));
        }
        with_scratch(row.len(), |wide| {
            wide.iter_mut().zip(row).for_each(|(wide, &value)| *wide = value.into());
            self.evaluate_row(wide, out);
        });
        // A pipeline may have passed a missing value on to a model that takes none.
        check_kept(out, out.len(), Self::KEEPS_MISSING)
            .map_err(|overflow| Missing::Refused.check(row, row.len(), 0).err().unwrap_or(overflow))
    }
}

impl<M: Evaluate> Model for M {}

/// A model that predicts a number.
pub trait Regressor: Model {
    /// The prediction for each row.
    fn predict(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
        self.outputs(x)
    }

    /// The prediction for one row. It allocates nothing and uses no threads.
    fn predict_row<T: Float>(&self, row: &[T]) -> Result<f64> {
        let mut out = [0.0];
        self.outputs_row(row, &mut out).map(|()| out[0])
    }

    /// R² of the predictions for `x` against `y`.
    fn score<T: Float>(&self, x: impl AsMatrix, y: &[T]) -> Result<f64> {
        metrics::r2(y, &self.predict(x)?, None)
    }
}

/// A model that predicts a class. Its outputs are the probabilities of the classes.
pub trait Classifier: Model {
    /// The type of a label.
    type Class: Class;

    /// The labels in sorted order, which is the order of the probabilities.
    fn classes(&self) -> &Classes<Self::Class>;

    /// The most probable label for each row; of equally probable ones, the first.
    fn predict(&self, x: impl AsMatrix) -> Result<Vec<Self::Class>> {
        let classes = self.classes();
        let label = |probabilities| classes[argmax(probabilities)].clone();
        Ok(self.outputs(x)?.chunks_exact(classes.len()).map(label).collect())
    }

    /// The probabilities, with a row for each row of `x` and a column for each class.
    fn predict_proba(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        to_dmatrix(self.outputs(x)?, self.n_outputs())
    }

    /// The most probable label for one row. It allocates nothing and uses no threads.
    fn predict_row<T: Float>(&self, row: &[T]) -> Result<&Self::Class> {
        with_scratch(self.n_outputs(), |probabilities| {
            self.outputs_row(row, probabilities)?;
            Ok(&self.classes()[argmax(probabilities)])
        })
    }

    /// The probabilities for one row, written to `out`. It allocates nothing and uses no threads.
    fn predict_proba_row<T: Float>(&self, row: &[T], out: &mut [f64]) -> Result<()> {
        self.outputs_row(row, out)
    }

    /// The accuracy of the predictions for `x` against `y`.
    fn score<L: Label<Class = Self::Class>>(&self, x: impl AsMatrix, y: &[L]) -> Result<f64> {
        metrics::accuracy(y, &self.predict(x)?, None)
    }
}

/// A model that assigns rows to clusters. Its one output is the cluster's number, or −1 for noise.
pub trait Clusterer: Model {
    /// The cluster of each row that the model was fitted on.
    fn labels(&self) -> &[i32];

    /// The cluster of each row.
    fn predict(&self, x: impl AsMatrix) -> Result<Vec<i32>> {
        Ok(self.outputs(x)?.iter().map(|&cluster| cluster as i32).collect())
    }

    /// The cluster of one row. It allocates nothing and uses no threads.
    fn predict_row<T: Float>(&self, row: &[T]) -> Result<i32> {
        let mut out = [0.0];
        self.outputs_row(row, &mut out).map(|()| out[0] as i32)
    }
}

/// A model that maps rows to new coordinates.
pub trait Transformer: Model {
    /// The names and kinds of the new coordinates, where they carry on those of the input.
    fn output_schema(&self) -> Option<Schema> {
        None
    }

    /// The new coordinates, with a row for each row of `x`.
    fn transform(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        to_dmatrix(self.outputs(x)?, self.n_outputs())
    }

    /// The new coordinates of one row, written to `out`. It allocates nothing and uses no threads.
    fn transform_row<T: Float>(&self, row: &[T], out: &mut [f64]) -> Result<()> {
        self.outputs_row(row, out)
    }
}

/// Checks the values of `x` and calls `write(rows, out)` on blocks of them, in parallel.
///
/// `out` has equally many values for each row of `x`; both slices run row after row.
pub fn fill_by_rows<T: Send>(
    x: &Matrix,
    missing: Missing,
    out: &mut [T],
    write: impl Fn(&[f64], &mut [T]) + Sync,
) -> Result<()> {
    let width = out.len() / x.nrows().max(1);
    blocks::fill(out, width, blocks::rows_for(1 << 14, x.ncols()).max(64), |rows, out| {
        let (first, mut scratch) = (rows.start, Vec::new());
        let values = x.rows::<f64>(rows, &mut scratch);
        missing.check(values, x.ncols(), first)?;
        write(values, out);
        Ok(())
    })
}

/// Rows of `width` values, one after another, as an nalgebra matrix.
pub fn to_dmatrix(values: Vec<f64>, width: usize) -> Result<DMatrix<f64>> {
    let nrows = values.len() / width.max(1);
    Ok(Matrix::new(values, nrows, width, Order::RowMajor)?.to_dmatrix())
}

/// The index of the largest value; of equal ones, the first.
pub fn argmax(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, k| if values[k] > values[best] { k } else { best })
}

/// Lends `len` zeros: from the stack if they are few, else from buffers that the thread keeps.
pub fn with_scratch<R>(len: usize, work: impl FnOnce(&mut [f64]) -> R) -> R {
    const ON_STACK: usize = 64;
    thread_local!(static SPARE: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) });
    if len <= ON_STACK {
        return work(&mut [0.0; ON_STACK][..len]);
    }
    let mut buffer = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
    buffer.clear();
    buffer.resize(len, 0.0);
    let result = work(&mut buffer);
    SPARE.with_borrow_mut(|spare| spare.push(buffer));
    result
}

/// Requires finite outputs, `width` to a row.
pub fn check_outputs(out: &[f64], width: usize) -> Result<()> {
    check_kept(out, width, false)
}

fn check_kept(out: &[f64], width: usize, keeps_missing: bool) -> Result<()> {
    match out.iter().position(|value| !(value.is_finite() || keeps_missing && value.is_nan())) {
        None => Ok(()),
        Some(at) => Err(Error::input(format!(
            "row {} of x has values so large that the result overflows",
            at / width
        ))),
    }
}
