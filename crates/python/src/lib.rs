//! The native part of the `tuidao` Python package.
//!
//! `job` carries an estimator's input in, with its rows as a `table`, a `frame` or `sparse`,
//! `settings` turns its parameters into Rust's settings, `run`
//! works without the GIL, and `model` carries a fitted model out. Each family's file starts its fits
//! and lists its fitted attributes.

mod arrow;
mod boosting;
mod boosting_functions;
mod clustering;
mod explain;
mod export;
mod figures;
mod files;
mod frame;
mod importing;
mod job;
mod label;
mod linear;
mod merged;
mod model;
mod objects;
mod preparing;
mod reading;
mod run;
mod schema;
mod scores;
mod settings;
mod shards;
mod sparse;
mod summary;
mod table;
mod tabular;
mod transformers;
mod trees;

use pyo3::prelude::*;

#[pymodule]
fn _tuidao(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    model::register(module)?;
    reading::register(module)?;
    settings::register(module)?;
    clustering::register(module)?;
    linear::register(module)?;
    summary::register(module)?;
    boosting::register(module)?;
    importing::register(module)?;
    transformers::register(module)?;
    preparing::register(module)?;
    trees::register(module)?;
    explain::register(module)?;
    export::register(module)?;
    figures::register(module)?;
    files::register(module)?;
    tabular::register(module)?;
    merged::register(module)?;
    scores::register(module)?;
    shards::register(module)?;
    Ok(())
}
