//! The files of a Parquet folder, as Spark, Dask, pandas and polars write it.
//!
//! In Hive partitioning, a folder named `year=2024` says that all rows below it have that value.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use tuidao_core::{Error, Result};
use walkdir::{DirEntry, WalkDir};

/// How Hive writes a missing value in a folder's name.
const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The folders in which table formats log which of their files still count.
const LOGS: [(&str, &str); 2] = [("_delta_log", "Delta"), (".hoodie", "Hudi")];

/// One file of a folder.
#[derive(Clone)]
pub struct Part {
    pub path: PathBuf,
    /// The name and value of each partition column; a missing value is empty.
    pub partition: Vec<(String, String)>,
}

/// The files in `folder` and below, which are one or more, with "part.2" before "part.10".
pub fn list(folder: &Path) -> Result<Vec<Part>> {
    if let Some((_, format)) = LOGS.iter().find(|(log, _)| folder.join(log).exists()) {
        let problem = format!("the folder is a {format} table, whose files may hold deleted rows");
        return Err(Error::input(problem).with_remedy("export it as plain Parquet"));
    }
    // Writers keep markers, checksums and unfinished work under such names.
    let is_data = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !(name.starts_with('.') || name.starts_with('_') && !name.contains('='))
    };
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .sort_by(|a, b| alphanumeric_sort::compare_os_str(a.file_name(), b.file_name()));
    let mut parts = Vec::new();
    for entry in walk.into_iter().filter_entry(is_data) {
        let entry = entry.map_err(|why| Error::Io {
            path: why.path().unwrap_or(folder).to_owned(),
            source: why.into(),
        })?;
        if entry.file_type().is_file() {
            let folders = entry.path().ancestors().skip(1).take(entry.depth() - 1);
            let mut partition: Vec<_> = folders.filter_map(partition_value).collect();
            partition.reverse();
            parts.push(Part { path: entry.into_path(), partition });
        }
    }
    if parts.is_empty() {
        return Err(Error::input(format!("the folder {} has no Parquet files", folder.display())));
    }
    Ok(parts)
}

fn partition_value(folder: &Path) -> Option<(String, String)> {
    let (name, value) = folder.file_name()?.to_str()?.split_once('=')?;
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(name), if value == HIVE_NULL { String::new() } else { decode(value) }))
}
