//! The native part of the `tuidao` Python package.
//!
//! `job` carries an estimator's input and parameters in, `run` works without the GIL, and `model`
//! carries a fitted model out. Each family's file maps its parameters and its fitted attributes.

mod boosting;
mod clustering;
mod figures;
mod files;
mod importing;
mod job;
mod linear;
mod merged;
mod model;
mod preparing;
mod run;
mod shards;
mod table;
mod transformers;
mod trees;

use pyo3::prelude::*;

#[pymodule]
fn _tuidao(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    model::register(module)?;
    clustering::register(module)?;
    linear::register(module)?;
    boosting::register(module)?;
    importing::register(module)?;
    transformers::register(module)?;
    preparing::register(module)?;
    trees::register(module)?;
    figures::register(module)?;
    files::register(module)?;
    merged::register(module)?;
    shards::register(module)?;
    Ok(())
}
