//! What the reader's settings ask for each column of a file.

use tuidao_core::cell::text::quoted;
use tuidao_core::frame::Names;
use tuidao_core::{Error, Remedy, Result};

use crate::file::FileColumns;
use crate::options::{ColumnType, ReadOptions};

/// What the user asked for one column.
#[derive(Clone, Copy, Default)]
pub struct ColumnRequest {
    pub dropped: bool,
    pub kept: bool,
    pub forced: Option<ColumnType>,
}

pub fn requests(
    options: &ReadOptions,
    file_columns: &FileColumns,
    names: &Names,
) -> Result<Vec<ColumnRequest>> {
    let mut requests = vec![ColumnRequest::default(); file_columns.names.len()];
    for name in &options.drop {
        requests[names.find(name)?].dropped = true;
    }
    let forced = options.types.iter().map(|(name, column_type)| (name, Some(*column_type)));
    for (name, forced) in options.keep.iter().map(|name| (name, None)).chain(forced) {
        let at = names.find(name)?;
        file_columns.check_readable(at)?;
        if requests[at].dropped {
            let remedy = Remedy::new("take it out of {}").setting_name("drop");
            return Err(
                Error::input(format!("column {} is needed", quoted(name))).with_remedy(remedy)
            );
        }
        requests[at] =
            ColumnRequest { dropped: false, kept: true, forced: forced.or(requests[at].forced) };
    }
    Ok(requests)
}
