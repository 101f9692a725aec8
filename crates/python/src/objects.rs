//! Python objects as cells, and back.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};
use tuidao::Error;
use tuidao_core::cell::Value;
use tuidao_core::frame::{Column, ColumnBuilder, Dictionary};

use crate::run::to_python;

/// An error of either language, as a conversion may raise both.
struct Failure(PyErr);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(to_python(error))
    }
}

/// The value of a cell, unless it is missing. Python's `_cells.plain` reduces the rarer types to these.
fn value<'a>(cell: &'a Bound<PyAny>) -> PyResult<Option<Value<'a>>> {
    static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if let Some(value) = builtin(cell)? {
        return Ok(value);
    }
    let plain = PLAIN.import(cell.py(), "tuidao._cells", "plain")?.call1((cell,))?;
    if let Some(value) = builtin(&plain)? {
        return Ok(value.map(Value::into_owned));
    }
    let (tag, content): (String, Bound<PyAny>) = plain.extract()?;
    Ok(Some(match tag.as_str() {
        "date" => Value::Date(content.extract()?),
        "duration" => Value::Duration(content.extract()?),
        _ => content.extract().map(|(left, text)| Value::Interval(left, text))?,
    }))
}

/// `None` if `cell` is no string, float, boolean, integer or `None`.
#[inline]
fn builtin<'a>(cell: &'a Bound<PyAny>) -> PyResult<Option<Option<Value<'a>>>> {
    Ok(Some(if let Ok(text) = cell.cast::<PyString>() {
        Some(Value::Text(text.to_str()?.into()))
    } else if let Ok(number) = cell.cast::<PyFloat>() {
        Value::number(number.value())
    } else if let Ok(truth) = cell.cast::<PyBool>() {
        Some(Value::Bool(truth.is_true()))
    } else if cell.is_instance_of::<PyInt>() {
        let as_text = |_| PyResult::Ok(Value::Text(cell.str()?.to_string().into()));
        Some(cell.extract().map(Value::Integer).or_else(as_text)?)
    } else if cell.is_none() {
        None
    } else {
        return Ok(None);
    }))
}

/// Says in which column of `X` an object of the wrong type lies.
fn in_column(py: Python, name: &str, error: PyErr) -> PyErr {
    match error.is_instance_of::<PyTypeError>(py) {
        true => PyTypeError::new_err(format!("column {name}: {}", error.value(py))),
        false => error,
    }
}

/// The column of `cells`. `name` is for errors.
pub fn column<'a>(
    py: Python,
    name: impl Fn() -> String,
    cells: impl Iterator<Item = &'a Py<PyAny>>,
) -> PyResult<Column<'static>> {
    // Rows of equal text are mostly one object. So recent addresses are kept, each with its row.
    const MAX_RECENT: usize = 1 << 12;
    let mut recent = vec![(0, 0); cells.size_hint().0.min(MAX_RECENT).next_power_of_two()];
    let (mut builder, mask) = (ColumnBuilder::default(), recent.len() - 1);
    for (row, cell) in cells.enumerate() {
        if row % (1 << 16) == 0 {
            py.check_signals()?;
        }
        // Objects lie at multiples of 16 bytes.
        let address = cell.as_ptr().addr();
        let slot = &mut recent[(address / 16) & mask];
        if slot.0 == address {
            builder.repeat(slot.1).map_err(to_python)?;
            continue;
        }
        *slot = (address, row);
        let value = value(cell.bind(py)).map_err(|why| in_column(py, &name(), why))?;
        builder.push(value).map_err(to_python)?;
    }
    Ok(builder.finish())
}

/// A category whose rows are `codes` into `levels`; a negative one is a gap.
pub fn category(
    py: Python,
    name: impl Fn() -> String,
    codes: impl ExactSizeIterator<Item = i64>,
    levels: &[Py<PyAny>],
) -> PyResult<Column<'static>> {
    let mut dictionary = Dictionary::with_capacity(codes.len()).map_err(to_python)?;
    let level = |code: usize| value(levels[code].bind(py)).map_err(Failure);
    dictionary
        .extend_coded(codes.map(|code| code.try_into().ok()), levels.len(), level)
        .map_err(|Failure(why)| in_column(py, &name(), why))?;
    Ok(Column::of_dictionary(dictionary).declared_category())
}

/// `value` in the form that `_cells.plain` gives.
pub fn to_plain(py: Python, value: &Value) -> PyResult<Py<PyAny>> {
    match value {
        Value::Bool(truth) => truth.into_py_any(py),
        Value::Integer(integer) => integer.into_py_any(py),
        Value::Float(number) => number.into_py_any(py),
        Value::Date(nanos) => ("date", nanos).into_py_any(py),
        Value::Duration(nanos) => ("duration", nanos).into_py_any(py),
        Value::Interval(..) | Value::Text(_) => value.as_text().into_py_any(py),
    }
}
