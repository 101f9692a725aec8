//! `tuidao export`: from a file of tuidao, XGBoost or LightGBM to ONNX.

use std::path::Path;

use tuidao::Result;
use tuidao::boosting::Imported;
use tuidao::label::AnyLabel;
use tuidao::onnx::Export;
use tuidao::prelude::Stored;
use tuidao::tabular::TableModel;
use tuidao_core::storage;

pub fn to_onnx(file: &Path, f32_input: bool) -> Result<Vec<u8>> {
    let (bytes, export) = (storage::read(file)?, Export::new().f32_input(f32_input));
    // Those libraries' files are JSON, UBJSON or text.
    if bytes.starts_with(b"{") || bytes.starts_with(b"tree") {
        return match Imported::<AnyLabel>::from_bytes_labelled(&bytes)? {
            Imported::Regressor(model) => export.model(model),
            Imported::Classifier(model) => export.model(model),
        };
    }
    let model = TableModel::from_bytes(&bytes)?;
    export.layout(model.feature_layout()).pipeline(model.pipeline())
}
