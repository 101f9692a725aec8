//! Reading a table from a file.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tuidao::table::{Column, ColumnType, Reader};

use crate::model::to_objects;
use crate::run::Runner;

#[derive(FromPyObject)]
enum Source {
    Contents(PyBackedBytes),
    Path(PathBuf),
}

/// The keywords of Python's `read_table`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    header: Option<bool>,
    separator: Option<String>,
    decimal: Option<char>,
    encoding: Option<String>,
    skip_rows: Option<usize>,
    date_order: Option<String>,
    missing: Vec<String>,
    numbers: Vec<String>,
    dates: Vec<String>,
    categories: Vec<String>,
    drop: Vec<String>,
    keep: Vec<String>,
}

impl Settings {
    fn reader(self) -> tuidao::Result<Reader> {
        let mut reader = Reader::new()
            .header(self.header)
            .separator(self.separator.map(|text| text.parse()).transpose()?)
            .decimal(self.decimal)
            .skip_rows(self.skip_rows)
            .date_order(self.date_order.map(|text| text.parse()).transpose()?)
            .missing(self.missing)
            .drop(self.drop)
            .keep(self.keep);
        if let Some(label) = self.encoding {
            reader = reader.encoding(&label);
        }
        let types = [ColumnType::Number, ColumnType::Date, ColumnType::Category];
        for (names, column_type) in [self.numbers, self.dates, self.categories].iter().zip(types) {
            reader =
                names.iter().fold(reader, |reader, name| reader.column_type(name, column_type));
        }
        Ok(reader)
    }
}

/// A column's name, type, levels and values.
type Parts<'py> = (String, String, Vec<Py<PyAny>>, Bound<'py, PyArray1<f64>>);
/// The columns, the number of rows, what was left out and why, and the table's account of itself.
type Contents<'py> = (Vec<Parts<'py>>, usize, Vec<(String, String)>, String);

#[pyfunction]
fn read_table<'py>(
    py: Python<'py>,
    source: Source,
    settings: Settings,
    runner: Runner<'py>,
) -> PyResult<Contents<'py>> {
    let table = runner.run(py, |monitor| {
        let reader = settings.reader()?.monitor(monitor);
        match &source {
            Source::Contents(bytes) => reader.read_from(&**bytes),
            Source::Path(path) => reader.read(path),
        }
    })?;
    let (n_rows, left_out, account) =
        (table.n_rows(), table.left_out().to_vec(), table.to_string());
    let parts = |column: Column| {
        let (name, column_type) = (column.name().to_owned(), column.column_type().to_string());
        let levels = to_objects(py, column.levels())?;
        Ok((name, column_type, levels, PyArray1::from_vec(py, column.into_values())))
    };
    let columns = table.into_columns().into_iter().map(parts).collect::<PyResult<_>>()?;
    Ok((columns, n_rows, left_out, account))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_table, module)?)
}
