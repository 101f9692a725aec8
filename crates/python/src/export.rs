//! Export to ONNX. `tuidao._onnx` turns an estimator or a pipeline into the stages that this takes.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tuidao::matrix::{ColumnKind, Schema};
use tuidao::onnx::{Export, Stage};

use crate::model::{Model, add_functions};
use crate::run::to_python;
use crate::schema::Layout;

#[derive(FromPyObject)]
enum PyStage {
    /// The name of a stage, and its model.
    Model(String, Py<Model>),
    /// The command's layout, by which the first step's input is read.
    Layout(Py<Layout>),
    Branches(Vec<(Vec<usize>, Vec<PyStage>)>),
}

fn to_stages(stages: &[PyStage]) -> PyResult<Vec<Stage<'_>>> {
    stages.iter().map(to_stage).collect()
}

fn to_stage(stage: &PyStage) -> PyResult<Stage<'_>> {
    Ok(match stage {
        PyStage::Layout(layout) => Stage::Read(layout.get().0.schema()),
        PyStage::Branches(branches) => {
            let branches =
                branches.iter().map(|(columns, all)| Ok((columns.clone(), to_stages(all)?)));
            Stage::Branches(branches.collect::<PyResult<_>>()?)
        }
        PyStage::Model(name, model) => match &name[..] {
            "read" => Stage::Read(model.get().0.schema()),
            "apply" => Stage::Apply(&model.get().0),
            "fill values" => Stage::FillValues(model.get().typed()?),
            "distances" => Stage::Distances(model.get().typed()?),
            _ => return Err(PyValueError::new_err(format!("there is no stage {name:?}"))),
        },
    })
}

/// The ONNX file of `stages`, whose input has `n_columns` and may have `names`.
#[pyfunction]
fn to_onnx<'py>(
    py: Python<'py>,
    stages: Vec<PyStage>,
    n_columns: usize,
    names: Option<Vec<String>>,
    f32_input: bool,
) -> PyResult<Bound<'py, PyBytes>> {
    let mut export = Export::new().f32_input(f32_input);
    if let Some(PyStage::Layout(layout)) = stages.first() {
        export = export.layout(&layout.get().0);
    }
    let input = Schema::new(vec![ColumnKind::Number; n_columns], names).map_err(to_python)?;
    let stages = to_stages(&stages)?;
    let bytes = py.detach(|| export.stages(&input, &stages)).map_err(to_python)?;
    Ok(PyBytes::new(py, &bytes))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module; to_onnx)
}
