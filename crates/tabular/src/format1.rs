//! A table model in format 1, frozen: no field may ever be added, removed or moved.
//!
//! The payload is a layout, the files of the steps, and an [`Origin`]. `tuidao-models` reads the
//! first two, as it opens the steps of any file.

use serde::Deserialize;
use tuidao_core::Result;
use tuidao_core::storage::format1::decode;
use tuidao_models::AnyPipeline;

use crate::record::{Provenance, TableModelRecord};
use crate::scores;

#[derive(Deserialize)]
struct Origin {
    target: Option<String>,
    n_rows: Option<usize>,
    settings: Vec<String>,
    folds: String,
    scores: Vec<Score>,
}

#[derive(Deserialize)]
struct Score {
    name: String,
    mean: f64,
    std: f64,
    baseline: f64,
}

pub(crate) fn migrate(payload: &mut &[u8]) -> Result<TableModelRecord> {
    let (layout, steps) = tuidao_models::format1::table_model(payload)?;
    let Origin { target, n_rows, settings, folds, scores } = decode(payload)?;
    let score = |Score { name, mean, std, baseline }| scores::Score { name, mean, std, baseline };
    let scores = scores.into_iter().map(score).collect();
    let provenance =
        Provenance { target, n_rows, choices: settings, folds, scores, first_is_positive: false };
    Ok(TableModelRecord {
        layout,
        layout_with_exposure: None,
        steps: AnyPipeline::loaded(steps)?,
        provenance,
    })
}
