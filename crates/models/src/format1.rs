//! Pipelines in format 1, frozen.

use tuidao_core::Result;
use tuidao_core::storage::format1::check_spent;

use crate::model::{AnyModel, TABLE_MODEL_KIND};

/// The steps in a payload of any `kind`.
pub(crate) fn steps(kind: &str, mut payload: &[u8]) -> Result<Vec<AnyModel>> {
    if kind == TABLE_MODEL_KIND {
        #[cfg(feature = "table")]
        return table_model(&mut payload).map(|(_, steps)| steps);
        #[cfg(not(feature = "table"))]
        return Err(tuidao_core::Error::Storage(
            "it is the command's file in format 1, which needs the feature `table`".into(),
        ));
    }
    // A pipeline's kind lists its steps' kinds, and its payload is theirs, one after another.
    let kinds =
        kind.split(", ").map(|step| step.trim_start_matches("pipeline(").trim_end_matches(')'));
    let steps = kinds.map(|kind| AnyModel::from_format_1(kind, &mut payload));
    let steps = steps.collect::<Result<_>>()?;
    check_spent(payload).map(|()| steps)
}

/// The layout and the steps from the front of a table model's payload, which keeps the rest.
#[cfg(feature = "table")]
pub fn table_model(payload: &mut &[u8]) -> Result<(tuidao_table::Layout, Vec<AnyModel>)> {
    let (layout, files): (tuidao_table::format1::Layout, Vec<Vec<u8>>) =
        tuidao_core::storage::format1::decode(payload)?;
    let steps = files.iter().map(|file| AnyModel::from_bytes(file)).collect::<Result<_>>()?;
    Ok((layout.try_into()?, steps))
}
