//! Reading rows apart from a model: as plain numbers by a schema or a layout, or as a summary.

use numpy::PyArray2;
use pyo3::prelude::*;
use tuidao::prelude::AsMatrix;
use tuidao_core::frame::FrameSummary;
use tuidao_core::stream::message;

use crate::arrow::ArrowTable;
use crate::model::add_functions;
use crate::run::{Runner, to_python};
use crate::schema::{Layout, Schema};
use crate::table::{Dense, Table, rows_to_array};

const SUMMARY: &str = "frame";

/// The numbers and codes that a model of `schema` sees for `x`.
#[pyfunction]
fn read_by_schema<'py>(
    py: Python<'py>,
    schema: &Schema,
    x: Table,
    runner: Runner,
) -> PyResult<Bound<'py, PyAny>> {
    let x = x.view();
    Ok(runner.run(py, |_| Dense::of(&x.as_matrix_like(&schema.0)?))?.into_array(py))
}

/// The same for a model of the command, whose columns are matched by name.
#[pyfunction]
fn read_by_layout<'py>(
    py: Python<'py>,
    layout: &Layout,
    x: Table,
    runner: Runner,
) -> PyResult<Bound<'py, PyAny>> {
    let x = x.view();
    Ok(runner.run(py, |_| Dense::of(&layout.0.read(&x.frame()?)?))?.into_array(py))
}

/// Whether each cell is missing, with a row for each column.
#[pyfunction]
fn find_gaps<'py>(
    py: Python<'py>,
    x: Table,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray2<bool>>> {
    let x = x.view();
    let (gaps, n_rows) = runner.run(py, |_| {
        let frame = x.frame()?;
        let gaps =
            frame.columns().iter().map(|column| column.gaps()).collect::<Result<Vec<_>, _>>()?;
        Ok((gaps.concat(), frame.n_rows()))
    })?;
    Ok(rows_to_array(py, gaps, n_rows))
}

/// What the columns of one partition hold.
#[pyfunction]
fn summarise_frame(py: Python, x: Table, runner: Runner) -> PyResult<Vec<u8>> {
    let x = x.view();
    runner.run(py, |_| message::encode(SUMMARY, &FrameSummary::of(&x.frame()?)?))
}

#[pyfunction]
fn merge_frame_summaries(py: Python, earlier: &[u8], later: &[u8]) -> PyResult<Vec<u8>> {
    let merge = || {
        let mut summary: FrameSummary = message::decode(SUMMARY, earlier)?;
        summary.merge(message::decode(SUMMARY, later)?)?;
        message::encode(SUMMARY, &summary)
    };
    py.detach(merge).map_err(to_python)
}

#[pyfunction]
fn infer_schema(py: Python, summary: &[u8]) -> PyResult<Schema> {
    let infer = || message::decode::<FrameSummary>(SUMMARY, summary)?.schema();
    py.detach(infer).map(Schema).map_err(to_python)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<ArrowTable>()?;
    module.add_class::<Layout>()?;
    module.add_class::<Schema>()?;
    add_functions!(module;
        read_by_schema, read_by_layout, find_gaps, summarise_frame, merge_frame_summaries, infer_schema,
    )
}
