//! What a fitted model can do.
//!
//! Every model is a function from a row to a few numbers: a prediction, class probabilities, a
//! cluster or new coordinates. A family implements that once, as [`Evaluate`]. The other traits
//! add the checks, the threads and the types that users want, the same way for all.

use std::cell::RefCell;

use nalgebra::DMatrix;

use crate::label::{Class, Classes, Label};
use crate::loss::Link;
use crate::matrix::{AsMatrix, Float, Matrix, Missing, Order, Schema, SparseVector};
#[doc(hidden)]
pub use crate::ordered::argmax;
use crate::simd::vectorized;
use crate::{Error, Result, blocks, memory, metrics};

/// A classifier holds at most this many probabilities at once while it picks labels: 32 MB.
const PROBABILITIES_AT_ONCE: usize = 1 << 22;

/// For implementors: a model as a function of rows whose shape has been checked.
pub trait Evaluate: Send + Sync {
    /// Whether NaN in the input is a missing value or an error.
    const MISSING: Missing = Missing::Refused;

    /// Whether an output may be NaN too, as that of a step which passes missing values on.
    const KEEPS_MISSING: bool = false;

    /// [`MISSING`](Self::MISSING), for a model whose type does not settle it.
    fn missing(&self) -> Missing {
        Self::MISSING
    }

    /// Whether a category may hold values that are no codes, such as −1. An imported model reads them
    /// as its own library does, and a pipeline step leaves them to the model after it.
    fn takes_any_code(&self) -> bool {
        false
    }

    /// The link from raw scores to outputs, if offsets may be added to those scores. It is
    /// [`Link::Softmax`] for any classifier.
    fn offset_link(&self) -> Option<Link> {
        None
    }

    /// The columns on which the model was fitted.
    fn input_schema(&self) -> &Schema;

    /// How many numbers a row yields.
    fn n_outputs(&self) -> usize;

    /// Writes the outputs of one row of checked values. It must not allocate or use threads.
    fn evaluate_row(&self, row: &[f64], out: &mut [f64]);

    /// The same, for a model that can refuse a row, as an encoder may an unknown category.
    fn try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        self.evaluate_row(row, out);
        Ok(())
    }

    /// Writes the outputs of several rows of checked values, row after row.
    fn evaluate_rows(&self, rows: &[f64], out: &mut [f64]) {
        let rows = rows.chunks_exact(self.input_schema().n_columns());
        for (row, out) in rows.zip(out.chunks_exact_mut(self.n_outputs())) {
            self.evaluate_row(row, out);
        }
    }

    /// Writes the outputs of one sparse row of checked values. By default it reads the row as dense.
    #[doc(hidden)]
    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        let width = (self.input_schema().n_columns(), 0);
        row.with_dense(width, false, |row| self.try_evaluate_row(row, out))
    }

    /// Checks the values of `x` and writes the outputs of all its rows, row after row.
    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        let sparse = |row: SparseVector, out: &mut [f64]| self.evaluate_sparse_row(row, out);
        fill_by_any_rows(x, self.missing(), out, |rows, out| self.evaluate_rows(rows, out), sparse)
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
    /// if it holds infinity, a category that is no code or, for a model that takes no missing
    /// values, NaN.
    fn outputs(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
        let x = x.as_matrix_like(self.input_schema())?;
        let mut out = memory::zeros(x.nrows().saturating_mul(self.n_outputs()))?;
        write_outputs(self, &x, &mut out).map(|()| out)
    }

    /// The same, with each row's offset added to its raw score, such as the logarithm of its exposure.
    ///
    /// With several scores a row may have an offset for each. It also fails if the model takes none.
    fn outputs_with_offsets(&self, x: impl AsMatrix, offsets: &[f64]) -> Result<Vec<f64>> {
        let link = self.offset_link().ok_or_else(crate::data::no_offsets)?;
        let mut out = self.outputs(x)?;
        link.add_offsets(&mut out, self.n_outputs(), offsets).map(|()| out)
    }

    /// The index of each row's largest output; of equal ones, the first.
    ///
    /// The rows are taken in turns, so many classes cost no rows × classes of memory.
    fn largest_outputs(&self, x: impl AsMatrix) -> Result<Vec<usize>> {
        let (x, width) = (x.as_matrix_like(self.input_schema())?, self.n_outputs());
        let turn = blocks::rows_for(PROBABILITIES_AT_ONCE, width);
        if x.nrows() <= turn {
            return Ok(self.outputs(x)?.chunks_exact(width).map(argmax).collect());
        }
        let mut indices = memory::with_capacity(x.nrows())?;
        for rows in blocks::ranges(0..x.nrows(), turn) {
            let outputs = self.outputs(x.slice_rows(rows.clone()));
            let outputs = outputs.map_err(|error| error.map_row(|row| rows.start + row))?;
            indices.extend(outputs.chunks_exact(width).map(argmax));
        }
        Ok(indices)
    }

    /// The outputs for one row, written to `out`. It allocates nothing and uses no threads.
    fn outputs_row<T: Float>(&self, row: &[T], out: &mut [f64]) -> Result<()> {
        let schema = self.input_schema();
        let named = |error: Error| error.with_column_names(schema.names());
        schema.check_width(row.len())?;
        self.missing().check(row, row.len(), 0).map_err(named)?;
        if !self.takes_any_code() {
            schema.check_row_codes(row)?;
        }
        check_room(out, self.n_outputs())?;
        with_scratch(row.len(), |wide| {
            wide.iter_mut().zip(row).for_each(|(wide, &value)| *wide = value.into());
            self.try_evaluate_row(wide, out).map_err(named)
        })?;
        check_kept(out, out.len(), Self::KEEPS_MISSING)
    }

    /// The same for a sparse row, which has `values` in the columns `indices` and 0 elsewhere.
    ///
    /// The time grows with those values, not with the columns. A first call may allocate, and so
    /// does a row whose indices do not rise. Fails also if an index is no column.
    fn outputs_sparse_row<T: Float>(
        &self,
        indices: &[u32],
        values: &[T],
        out: &mut [f64],
    ) -> Result<()> {
        let schema = self.input_schema();
        check_room(out, self.n_outputs())?;
        let is_plain = indices.len() == values.len()
            && indices.is_sorted_by(|a, b| a < b)
            && indices.last().is_none_or(|&last| (last as usize) < schema.n_columns());
        if !is_plain {
            let x = Matrix::from_csr(&[0, values.len()], indices, values, 1, schema.n_columns())?;
            return write_outputs(self, &x, out);
        }
        let (row, named) = (SparseVector::new(indices, values), |error: Error| {
            error.with_column_names(schema.names())
        });
        self.missing().check_sparse(row, 0).map_err(named)?;
        if !self.takes_any_code() {
            schema.check_sparse_codes(row)?;
        }
        self.evaluate_sparse_row(row, out).map_err(named)?;
        check_kept(out, out.len(), Self::KEEPS_MISSING)
    }
}

fn check_room(out: &[f64], needed: usize) -> Result<()> {
    match out.len() {
        given if given == needed => Ok(()),
        given => Err(Error::input(format!("out has room for {given} values, not {needed}"))),
    }
}

impl<M: Evaluate> Model for M {}

/// Checks `x` against the columns of `model`, and writes the outputs of its rows.
#[doc(hidden)]
pub fn evaluate_checked<M: Evaluate + ?Sized>(
    model: &M,
    x: &Matrix,
    out: &mut [f64],
) -> Result<()> {
    let schema = model.input_schema();
    if model.takes_any_code() { schema.check_columns(x) } else { schema.check_matches(x) }?;
    if x.nrows() == 0 {
        return Ok(());
    }
    model
        .evaluate_matrix(x, out)
        .map_err(|error| error.with_column_names(schema.names().or(x.names())))
}

/// A model that predicts a number.
pub trait Regressor: Model {
    /// The prediction for each row.
    fn predict(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
        self.outputs(x)
    }

    /// The predictions, with a column for each target or quantile. `predict` gives them row after row.
    fn predict_targets(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        to_dmatrix(self.outputs(x)?, self.n_outputs())
    }

    /// The prediction for each row [with its offset](Model::outputs_with_offsets).
    fn predict_with_offsets(&self, x: impl AsMatrix, offsets: &[f64]) -> Result<Vec<f64>> {
        self.outputs_with_offsets(x, offsets)
    }

    /// The prediction for one row. It allocates nothing and uses no threads.
    fn predict_row<T: Float>(&self, row: &[T]) -> Result<f64> {
        let mut out = [0.0];
        self.outputs_row(row, &mut out).map(|()| out[0])
    }

    /// The prediction for [one sparse row](Model::outputs_sparse_row).
    fn predict_sparse_row<T: Float>(&self, indices: &[u32], values: &[T]) -> Result<f64> {
        let mut out = [0.0];
        self.outputs_sparse_row(indices, values, &mut out).map(|()| out[0])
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

    /// The labels, in the order of the probabilities. A fit sorts them.
    fn classes(&self) -> &Classes<Self::Class>;

    /// The most probable label for each row; of equally probable ones, the first.
    fn predict(&self, x: impl AsMatrix) -> Result<Vec<Self::Class>> {
        let classes = self.classes();
        memory::collect(self.largest_outputs(x)?.into_iter().map(|class| classes[class].clone()))
    }

    /// The probabilities, with a row for each row of `x` and a column for each class.
    fn predict_proba(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        to_dmatrix(self.outputs(x)?, self.n_outputs())
    }

    /// The probabilities of each row [with its offset](Model::outputs_with_offsets).
    fn predict_proba_with_offsets(
        &self,
        x: impl AsMatrix,
        offsets: &[f64],
    ) -> Result<DMatrix<f64>> {
        to_dmatrix(self.outputs_with_offsets(x, offsets)?, self.n_outputs())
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

    /// The most probable label for [one sparse row](Model::outputs_sparse_row).
    fn predict_sparse_row<T: Float>(&self, indices: &[u32], values: &[T]) -> Result<&Self::Class> {
        with_scratch(self.n_outputs(), |probabilities| {
            self.outputs_sparse_row(indices, values, probabilities)?;
            Ok(&self.classes()[argmax(probabilities)])
        })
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

    /// The cluster of [one sparse row](Model::outputs_sparse_row).
    fn predict_sparse_row<T: Float>(&self, indices: &[u32], values: &[T]) -> Result<i32> {
        let mut out = [0.0];
        self.outputs_sparse_row(indices, values, &mut out).map(|()| out[0] as i32)
    }
}

/// A model that maps rows to new coordinates.
pub trait Transformer: Model {
    /// The names, kinds and levels of the new coordinates, or `None` for numbers with no names.
    ///
    /// By default, a step that keeps the number of columns keeps their description too.
    fn output_schema(&self) -> Option<Schema> {
        (self.n_outputs() == self.n_features()).then(|| self.schema().clone())
    }

    /// The new coordinates, with a row for each row of `x`.
    fn transform(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        to_dmatrix(self.outputs(x)?, self.n_outputs())
    }

    /// The new coordinates as the next step of a pipeline gets them: sparse if the step makes or keeps
    /// them so, as a one-hot encoder or a scaler without centring can.
    fn transform_to_matrix(&self, x: impl AsMatrix) -> Result<Matrix<'static>> {
        dense_outputs(self, x)
    }

    /// The new coordinates of one row, written to `out`. It allocates nothing and uses no threads.
    fn transform_row<T: Float>(&self, row: &[T], out: &mut [f64]) -> Result<()> {
        self.outputs_row(row, out)
    }
}

/// Checks the values of `x` and calls `write(rows, out)` on blocks of them, in parallel.
///
/// `out` has equally many values for each row of `x`; both slices run row after row.
#[doc(hidden)]
pub fn fill_by_rows<T: Send>(
    x: &Matrix,
    missing: Missing,
    out: &mut [T],
    write: impl Fn(&[f64], &mut [T]) + Sync,
) -> Result<()> {
    let sparse = |row: SparseVector, out: &mut [T]| {
        row.with_dense((x.ncols(), 0), false, |row| write(row, out));
        Ok(())
    };
    fill_by_any_rows(x, missing, out, &write, sparse)
}

/// The same, but a sparse `x` goes to `write_sparse(row, out)`, one row at a time.
#[doc(hidden)]
pub fn fill_by_any_rows<T: Send>(
    x: &Matrix,
    missing: Missing,
    out: &mut [T],
    write: impl Fn(&[f64], &mut [T]) + Sync,
    write_sparse: impl Fn(SparseVector, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    let width = out.len() / x.nrows().max(1);
    if let Some(sparse) = x.sparse() {
        x.check_values(missing)?;
        let stored = sparse.rows()?;
        return blocks::fill(out, width, stored.lanes_per_task(width).min(256), |rows, out| {
            rows.zip(out.chunks_exact_mut(width)).try_for_each(|(i, out)| {
                write_sparse(stored.lane(i), out).map_err(|error| error.at_row(i))
            })
        });
    }
    fill_by_dense_rows(x, missing, out, write)
}

/// The same, but a sparse `x` too is read as dense blocks, which suits one of few columns.
#[doc(hidden)]
pub fn fill_by_dense_rows<T: Send>(
    x: &Matrix,
    missing: Missing,
    out: &mut [T],
    write: impl Fn(&[f64], &mut [T]) + Sync,
) -> Result<()> {
    let width = out.len() / x.nrows().max(1);
    x.sparse().map(|sparse| sparse.rows()).transpose()?;
    let block_len = blocks::rows_for(1 << 14, x.ncols().max(width)).max(64);
    blocks::fill(out, width, block_len, |rows, out| {
        let (first, mut scratch) = (rows.start, Vec::new());
        let values = x.rows::<f64>(rows, &mut scratch);
        missing.check(values, x.ncols(), first)?;
        write(values, out);
        Ok(())
    })
}

/// The [outputs](Model::outputs) of `model` as a matrix.
#[doc(hidden)]
pub fn dense_outputs<M: Model + ?Sized>(model: &M, x: impl AsMatrix) -> Result<Matrix<'static>> {
    let (values, width) = (model.outputs(x)?, model.n_outputs());
    let nrows = values.len() / width.max(1);
    Matrix::new(values, nrows, width, Order::RowMajor)
}

/// Rows of `width` values, one after another, as an nalgebra matrix.
#[doc(hidden)]
pub fn to_dmatrix(values: Vec<f64>, width: usize) -> Result<DMatrix<f64>> {
    let nrows = values.len() / width.max(1);
    Matrix::new(values, nrows, width, Order::RowMajor)?.try_to_dmatrix()
}

/// Lends `len` zeros: from the stack if they are few, else from buffers that the thread keeps.
#[doc(hidden)]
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

/// Writes the [outputs](Model::outputs) of `x`, which has been read by the model's schema, to `out`.
#[doc(hidden)]
pub fn write_outputs<M: Evaluate + ?Sized>(model: &M, x: &Matrix, out: &mut [f64]) -> Result<()> {
    assert_eq!(out.len(), x.nrows() * model.n_outputs());
    evaluate_checked(model, x, out)?;
    check_kept(out, model.n_outputs(), M::KEEPS_MISSING)
}

/// Requires finite outputs, `width` to a row.
#[doc(hidden)]
pub fn check_outputs(out: &[f64], width: usize) -> Result<()> {
    check_kept(out, width, false)
}

/// The same, but NaN passes if `keeps_missing`.
#[doc(hidden)]
pub fn check_kept(out: &[f64], width: usize, keeps_missing: bool) -> Result<()> {
    let is_bad = move |value: &f64| value.is_infinite() | (value.is_nan() & !keeps_missing);
    // A pass that cannot end early vectorises.
    let has_bad = vectorized(
        #[inline(always)]
        || out.iter().fold(false, |any, value| any | is_bad(value)),
    );
    match has_bad.then(|| out.iter().position(is_bad)).flatten() {
        None => Ok(()),
        Some(at) => {
            Err(Error::input("x has values so large that the result overflows").at_row(at / width))
        }
    }
}
