//! Reading a table from a file.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tuidao::table::{Batches, Column, Layout, Reader, Table};

use crate::model::to_objects;
use crate::run::{Runner, python_spelling};

#[derive(FromPyObject)]
pub enum Input {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

impl Input {
    pub fn read(&self, reader: &Reader) -> tuidao::Result<Table> {
        match self {
            Self::Bytes(bytes) => reader.read_from(&**bytes),
            Self::Path(path) => reader.read(path),
        }
    }

    pub fn batches(&self, reader: &Reader, layout: &Layout) -> tuidao::Result<Batches<'_>> {
        match self {
            Self::Bytes(bytes) => reader.batches_from(&**bytes, layout),
            Self::Path(path) => reader.batches(path, layout),
        }
    }
}

/// The keywords of Python's `read_table`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ReadSettings {
    sheet: Option<String>,
    header: Option<bool>,
    header_rows: Option<usize>,
    separator: Option<String>,
    decimal: Option<char>,
    encoding: Option<String>,
    skip_rows: Option<usize>,
    fill_short_rows: bool,
    date_order: Option<String>,
    earliest_year: Option<i16>,
    missing: Vec<String>,
    numbers: Vec<String>,
    dates: Vec<String>,
    categories: Vec<String>,
    drop: Vec<String>,
    keep: Vec<String>,
}

impl ReadSettings {
    pub fn reader(self) -> tuidao::Result<Reader> {
        let reader = Reader::new()
            .sheet(self.sheet)
            .header(self.header)
            .header_rows(self.header_rows)
            .separator(self.separator.map(|text| text.parse()).transpose()?)
            .decimal(self.decimal)
            .skip_rows(self.skip_rows)
            .fill_short_rows(self.fill_short_rows)
            .earliest_year(self.earliest_year)
            .date_order(self.date_order.map(|text| text.parse()).transpose()?)
            .missing(self.missing)
            .numbers(self.numbers)
            .dates(self.dates)
            .categories(self.categories)
            .drop(self.drop)
            .keep(self.keep);
        Ok(self.encoding.iter().fold(reader, |reader, label| reader.encoding(label)))
    }
}

/// A column's name, type, levels and values.
type ColumnData<'py> = (String, String, Vec<Py<PyAny>>, Bound<'py, PyArray1<f64>>);
/// The columns, the number of rows, what was left out and why, and the table's account of itself.
type TableData<'py> = (Vec<ColumnData<'py>>, usize, Vec<(String, String)>, String);

#[pyfunction]
fn read_table<'py>(
    py: Python<'py>,
    input: Input,
    settings: ReadSettings,
    runner: Runner<'py>,
) -> PyResult<TableData<'py>> {
    let table = runner.run(py, |monitor| input.read(&settings.reader()?.monitor(monitor)))?;
    let (n_rows, left_out, account) =
        (table.n_rows(), table.left_out().to_vec(), table.account(&python_spelling));
    let column_data = |column: Column| {
        let name = column.name().to_owned();
        let column_type = match column.is_duration() {
            true => "duration".into(),
            false => column.column_type().to_string(),
        };
        let levels = to_objects(py, column.levels())?;
        Ok((name, column_type, levels, PyArray1::from_vec(py, column.into_values())))
    };
    let columns = table.into_columns().into_iter().map(column_data).collect::<PyResult<_>>()?;
    Ok((columns, n_rows, left_out, account))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_table, module)?)
}
