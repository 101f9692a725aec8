//! Reading XGBoost's and LightGBM's models, and giving them input as those libraries take it.

use std::path::PathBuf;

use pyo3::prelude::*;
use tuidao::boosting::{Booster, Imported};
use tuidao::prelude::*;
use tuidao::{Error, Result};
use tuidao_core::cell::{Lookup, Value, ValueType};

use crate::boosting::booster;
use crate::model::{Model, add_functions};
use crate::run::Runner;
use crate::table::{Dense, Table};

#[pyfunction]
fn import_boosting(py: Python, path: PathBuf) -> PyResult<Model> {
    Runner::all_cores().run(py, |_| {
        Ok(match Imported::<AnyLabel>::load_labelled(path)? {
            Imported::Regressor(model) => Model::new(model),
            Imported::Classifier(model) => Model::new(model),
        })
    })
}

/// The numbers and codes that an imported model sees for `x`.
///
/// The libraries take a category's code in an array of numbers, and its value in a frame.
#[pyfunction]
fn read_imported<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table,
    runner: Runner,
    is_array: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (booster, x) = (booster(model)?, x.view());
    let read = |_| {
        let (schema, frame) = (booster.schema(), x.frame()?);
        let levels = levels_for(booster, &frame, is_array)
            .map_err(|why| why.with_column_names(schema.names()))?;
        let schema = Schema::with_levels(
            schema.kinds().into(),
            schema.names().map(Vec::from),
            Some(levels),
        )?;
        Dense::of(&frame.to_matrix_like(&schema)?)
    };
    Ok(runner.run(py, read)?.into_array(py))
}

/// The levels to look each column's values up in; none where they are codes or numbers.
fn levels_for(booster: &Booster, frame: &Frame, is_array: bool) -> Result<Vec<Vec<AnyLabel>>> {
    let (schema, lists, columns) =
        (booster.schema(), booster.pandas_categorical(), frame.columns());
    let declared =
        Vec::from_iter((0..columns.len()).filter(|&j| columns[j].is_declared_category()));
    let mut levels = vec![Vec::new(); columns.len()];
    // LightGBM's own rule, which needs no knowledge of which columns its lists belong to.
    if !lists.is_empty() && declared.len() == lists.len() {
        declared.into_iter().zip(lists).for_each(|(j, list)| levels[j] = list.clone());
        return Ok(levels);
    }
    let listed = Vec::from_iter((0..columns.len()).filter(|&j| schema.has_levels(j)));
    if !is_array && listed.len() < lists.iter().filter(|list| !list.is_empty()).count() {
        let (wanted, found) = (lists.len(), declared.len());
        return Err(Error::input(format!(
            "the model was trained on {wanted} categorical columns, but X has {found}"
        ))
        .with_remedy("give them the categorical dtype, as in training"));
    }
    let dictionaries =
        listed.iter().map(|&j| columns[j].dictionary()).collect::<Result<Vec<_>>>()?;
    let are_numbers =
        |values: &[Value]| values.iter().all(|value| value.value_type() == ValueType::Number);
    let holds_codes = is_array && dictionaries.iter().all(|found| are_numbers(found.values()));
    for (j, dictionary) in listed.into_iter().zip(&dictionaries) {
        let (values, codes) = (dictionary.values(), 0..schema.levels_of(j).len() as i128);
        if columns[j].is_declared_category() || !are_numbers(values) {
            levels[j] = schema.levels_of(j).into();
            continue;
        }
        let is_code = |value: &Value| matches!(value, Value::Integer(code) if codes.contains(code));
        let mut found = values.iter().map(is_code).zip(schema.look_up(j, values));
        if holds_codes {
            if found.any(|(is_code, found)| !is_code && matches!(found, Lookup::Level(_))) {
                return Err(Error::input(
                    "an array must hold the codes 0, 1, 2 of categories, but X has their values",
                )
                .at_column(j)
                .with_remedy("give a data frame"));
            }
        } else if found.clone().all(|(_, found)| found != Lookup::OtherType) {
            if found.any(|(is_code, found)| is_code && found == Lookup::Unseen) {
                return Err(Error::input(
                    "a frame must hold the values of categories, but X has their codes",
                )
                .at_column(j)
                .with_remedy("give it the categorical dtype, as in training"));
            }
            levels[j] = schema.levels_of(j).into();
        }
    }
    Ok(levels)
}

/// Whether the model's input goes through `read_imported`.
#[pyfunction]
fn has_imported_categories(model: &Model) -> PyResult<bool> {
    let booster = booster(model)?;
    Ok(booster.is_imported()
        && (booster.schema().levels().is_some() || !booster.pandas_categorical().is_empty()))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module; import_boosting, has_imported_categories, read_imported)
}
