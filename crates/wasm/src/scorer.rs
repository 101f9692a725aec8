//! A model's columns and its predictions, as JSON.

use serde_json::{Value, json};
use tuidao_core::cell::ValueType;
use tuidao_core::model::argmax;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result};
use tuidao_models::AnyPipeline;

fn label(label: &AnyLabel) -> Value {
    match *label {
        AnyLabel::Bool(truth) => truth.into(),
        // JavaScript would round a longer integer.
        AnyLabel::Integer(integer) if integer.unsigned_abs() < 1 << 53 => (integer as i64).into(),
        _ => label.to_string().into(),
    }
}

/// What a page needs to ask for a row, and to show its scores.
pub fn describe(model: &AnyPipeline) -> Value {
    let schema = model.schema();
    let column = |j| {
        json!({
            "name": schema.name(j),
            "holds": schema.value_type(j).unwrap_or(ValueType::Number).to_string(),
            "levels": Vec::from_iter(schema.levels_of(j).iter().map(label)),
        })
    };
    json!({
        "kind": model.last().kind(),
        "named": schema.names().is_some(),
        "columns": Vec::from_iter((0..schema.n_columns()).map(column)),
        "classes": model.last().classes().map(|all| Vec::from_iter(all.iter().map(label))),
    })
}

/// For each of `rows`, its `prediction` and any `probabilities`.
///
/// The rows are objects if the model's columns have names, and else lists of numbers. Null is a gap.
pub fn score(model: &AnyPipeline, rows: &[u8]) -> Result<Value> {
    let malformed =
        |what| move |why| Error::input(format!("the rows must be a list of {what}: {why}"));
    let outputs = if model.schema().names().is_some() {
        let records: Vec<serde_json::Map<String, Value>> =
            serde_json::from_slice(rows).map_err(malformed("objects"))?;
        model.outputs(Frame::from_records(&records)?)?
    } else {
        let lists: Vec<Vec<Option<f64>>> =
            serde_json::from_slice(rows).map_err(malformed("lists of numbers"))?;
        let numbers = |row: Vec<Option<f64>>| row.iter().map(|it| it.unwrap_or(f64::NAN)).collect();
        model.outputs(lists.into_iter().map(numbers).collect::<Vec<Vec<f64>>>())?
    };
    let answer = |outputs: &[f64]| match (model.last().classes(), outputs) {
        (Some(classes), _) => {
            json!({ "prediction": label(&classes[argmax(outputs)]), "probabilities": outputs })
        }
        (None, [number]) => json!({ "prediction": number }),
        (None, _) => json!({ "prediction": outputs }),
    };
    Ok(outputs.chunks_exact(model.last().n_outputs()).map(answer).collect())
}
