//! What writers declare in a footer's key-value metadata, as Parquet's own types cannot say it.
//!
//! Arrow, and so pandas, polars and Dask, stores its schema under "ARROW:schema", as an IPC message
//! in Base64. That gives categoricals and the units of durations. pandas and Dask store JSON under
//! "pandas", which gives the index, and the categoricals of writers that do not use Arrow.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::FileMetaData;
use polars_arrow_format::ipc::planus::{self, ReadAsRoot};
use polars_arrow_format::ipc::{MessageHeaderRef, MessageRef, TimeUnit, TypeRef};

use super::error::damaged;
use crate::file::Index;

/// What is declared of one column.
#[derive(Clone, Copy, Default)]
pub struct Declaration {
    pub categorical: bool,
    pub index: Option<Index>,
    /// For a duration, its ticks in a second.
    pub duration_rate: Option<i64>,
}

/// The declaration of each of the columns `names`.
pub fn declarations(metadata: &FileMetaData, names: &[String]) -> Result<Vec<Declaration>> {
    let value = |key: &str| {
        let mut pairs = metadata.key_value_metadata().into_iter().flatten();
        pairs.find(|pair| pair.key == key)?.value.as_deref()
    };
    let mut declarations = vec![Declaration::default(); names.len()];
    if let Some(encoded) = value("ARROW:schema") {
        let bad_schema = || -> ParquetError { damaged("its Arrow schema cannot be decoded") };
        let message = BASE64_STANDARD.decode(encoded).map_err(|_| bad_schema())?;
        apply_arrow_schema(&message, names, &mut declarations).map_err(|_| bad_schema())?;
    }
    if let Some(pandas) = value("pandas").and_then(|json| serde_json::from_str(json).ok()) {
        apply_pandas_metadata(&pandas, names, &mut declarations);
    }
    Ok(declarations)
}

fn apply_arrow_schema(
    message: &[u8],
    names: &[String],
    declarations: &mut [Declaration],
) -> planus::Result<()> {
    // A message starts with its length, before which Arrow has put four bytes of 0xff since 0.15.
    let message = message.strip_prefix(&[0xff; 4]).unwrap_or(message).get(4..).unwrap_or_default();
    let Some(MessageHeaderRef::Schema(schema)) = MessageRef::read_as_root(message)?.header()?
    else {
        return Ok(());
    };
    let fields = schema.fields()?.into_iter().flatten();
    for ((field, name), declaration) in fields.zip(names).zip(declarations) {
        let field = field?;
        // A tool that rewrites a file may copy the metadata of other columns.
        if field.name()? != Some(name) {
            continue;
        }
        declaration.categorical = field.dictionary()?.is_some();
        if let Some(TypeRef::Duration(duration)) = field.type_()? {
            declaration.duration_rate = Some(match duration.unit()? {
                TimeUnit::Second => 1,
                TimeUnit::Millisecond => 1_000,
                TimeUnit::Microsecond => 1_000_000,
                TimeUnit::Nanosecond => 1_000_000_000,
            });
        }
    }
    Ok(())
}

fn apply_pandas_metadata(
    pandas: &serde_json::Value,
    names: &[String],
    declarations: &mut [Declaration],
) {
    let list = |key: &str| pandas[key].as_array().into_iter().flatten();
    let index: HashSet<&str> = list("index_columns").filter_map(|name| name.as_str()).collect();
    let columns: HashMap<&str, &serde_json::Value> = list("columns")
        .filter_map(|column| Some((column["field_name"].as_str()?, column)))
        .collect();
    for (name, declaration) in names.iter().zip(declarations) {
        let Some(column) = columns.get(name.as_str()) else { continue };
        declaration.categorical |= column["pandas_type"] == "categorical";
        // Writers make up names such as "__index_level_0__" and "__null_dask_index__".
        let made_up = column["name"].is_null() || name.starts_with("__") && name.ends_with("__");
        let kind = if made_up { Index::Nameless } else { Index::Named };
        declaration.index = index.contains(name.as_str()).then_some(kind);
    }
}
