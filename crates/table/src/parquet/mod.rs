//! Parquet files as a series of blocks.
//!
//! Numbers and dates keep the types that the file gives them. Strings are judged like cells of text.

mod pages;
mod values;

use std::collections::HashSet;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::basic::Compression;
use parquet::column::reader::ColumnReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataReader};
use rayon::prelude::*;
use tuidao_core::{Error, Result};

use crate::MAX_COLUMNS;
use crate::block::{Block, Job, Lines, Part, Plan};
use crate::cell::show;
use crate::source::{Heading, unreadable};
use pages::Cursor;
use values::{Meaning, Value};

/// About how many cells a block has.
const BLOCK_CELLS: usize = 1 << 18;

pub struct Parquet {
    file: Cursor,
    metadata: Box<ParquetMetaData>,
    names: Vec<String>,
    /// For each column that can be read, its place among the schema's leaves and its meaning.
    leaves: Vec<Option<(usize, Meaning)>>,
    readers: Vec<Option<(ColumnReader, Meaning)>>,
    next_group: usize,
    left_in_group: usize,
    rows_read: usize,
}

/// Calls the Parquet library, which panics on some damaged files.
fn guarded<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let result =
        catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(damaged("its data is inconsistent")));
    result.map_err(|error| {
        let why = error.to_string();
        Error::input(format!(
            "cannot read the Parquet file, which may be damaged or cut short: {}",
            why.trim_start_matches("Parquet error: ")
        ))
    })
}

fn damaged(why: &str) -> ParquetError {
    ParquetError::General(why.to_owned())
}

impl Parquet {
    pub fn open(file: File) -> Result<(Self, Heading)> {
        let metadata = Box::new(guarded(|| ParquetMetaDataReader::new().parse_and_finish(&file))?);
        let schema = metadata.file_metadata().schema_descr();
        let root = schema.root_schema();
        let fields = if root.is_group() { root.get_fields() } else { &[] };
        if !(1..=MAX_COLUMNS).contains(&fields.len()) {
            let count = fields.len();
            return Err(Error::input(format!(
                "the file has {count} columns, not 1 to {MAX_COLUMNS}"
            )));
        }
        let names: Vec<String> = fields.iter().map(|field| field.name().to_owned()).collect();
        let mut heading = Heading::new(Some(names.clone()), fields.len());
        heed_pandas(metadata.file_metadata(), &names, &mut heading);
        heading.unreadable.fill(Some("lists or records"));
        let mut leaves = vec![None; fields.len()];
        for (leaf, column) in schema.columns().iter().enumerate() {
            let at = schema.get_column_root_idx(leaf);
            if fields[at].is_primitive() && column.max_rep_level() == 0 {
                leaves[at] = values::meaning(column).map(|meaning| (leaf, meaning));
                heading.unreadable[at] = leaves[at].is_none().then_some("binary values");
            }
        }
        let mut chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        if chunks
            .any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO))
        {
            return Err(Error::input(
                "the Parquet file is compressed with Brotli or LZO; save it with snappy, zstd, gzip or lz4",
            ));
        }
        let parquet = Self {
            file: Cursor::new(file).map_err(unreadable)?,
            metadata,
            names: heading.names.clone(),
            leaves,
            readers: Vec::new(),
            next_group: 0,
            left_in_group: 0,
            rows_read: 0,
        };
        if u64::try_from(parquet.metadata.file_metadata().num_rows()) != Ok(parquet.n_rows()) {
            return guarded(|| Err(damaged("its counts of rows disagree")));
        }
        Ok((parquet, heading))
    }

    pub fn n_rows(&self) -> u64 {
        let groups = self.metadata.row_groups().iter();
        groups.fold(0, |sum: u64, group| sum.saturating_add(group.num_rows().max(0) as u64))
    }

    fn open_group(&mut self, job: &Job) -> Result<(), ParquetError> {
        let group = self.metadata.row_group(self.next_group);
        let rows = group.num_rows().try_into()?;
        let open = |(leaf, plan): (&Option<(usize, Meaning)>, &Plan)| match *leaf {
            Some((leaf, meaning)) if *plan != Plan::Skip && rows > 0 => {
                self.file.column(group.column(leaf), rows).map(|reader| Some((reader, meaning)))
            }
            _ => Ok(None),
        };
        self.readers = self.leaves.iter().zip(&job.plans).map(open).collect::<Result<_, _>>()?;
        (self.left_in_group, self.next_group) = (rows, self.next_group + 1);
        Ok(())
    }

    /// The next rows of the columns that `job` does not skip, decoded but not yet judged.
    pub fn next_piece(
        &mut self,
        job: &Job,
    ) -> Result<Option<impl Fn(&Job) -> Result<Block> + use<>>> {
        while self.left_in_group == 0 {
            if self.next_group == self.metadata.num_row_groups() {
                return Ok(None);
            }
            guarded(|| self.open_group(job))?;
        }
        let rows = match self.readers.iter().flatten().count() {
            0 => self.left_in_group,
            width => self.left_in_group.min((BLOCK_CELLS / width).max(64)),
        };
        let columns = in_order(self.readers.par_iter_mut().map(|reader| match reader {
            Some((reader, meaning)) => guarded(|| values::decode(reader, *meaning, rows)),
            None => Ok(Vec::new()),
        }))?;
        let (first, names) = (self.rows_read.saturating_add(1), self.names.clone());
        self.rows_read = self.rows_read.saturating_add(rows);
        self.left_in_group -= rows;

        Ok(Some(move |job: &Job| {
            let mut block = Block::new(job, rows);
            block.lines = Lines::run(first, rows);
            let fill = |((part, column), name): ((&mut Part, &Vec<Value>), &String)| {
                for (value, row) in column.iter().zip(first..) {
                    values::push(part, value, row, &job.marks).map_err(|why| {
                        Error::input(format!("row {row}, column {}: {why}", show(name)))
                    })?;
                }

                Ok(())
            };
            in_order(block.parts.par_iter_mut().zip(&columns).zip(&names).map(fill))?;
            Ok(block)
        }))
    }
}

/// All the results, or the error of the first column that has one, whichever thread met it first.
fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Marks the columns that pandas, in its JSON in the footer, calls a nameless index or categorical.
fn heed_pandas(metadata: &FileMetaData, names: &[String], heading: &mut Heading) {
    let entry =
        metadata.key_value_metadata().into_iter().flatten().find(|pair| pair.key == "pandas");
    let pandas: serde_json::Value =
        entry.and_then(|pair| serde_json::from_str(pair.value.as_ref()?).ok()).unwrap_or_default();
    let list = |key: &str| pandas[key].as_array().into_iter().flatten();
    let index: HashSet<&str> = list("index_columns").filter_map(|name| name.as_str()).collect();
    let categorical: HashSet<&str> = list("columns")
        .filter(|column| column["pandas_type"] == "categorical")
        .filter_map(|column| column["field_name"].as_str())
        .collect();
    for (at, name) in names.iter().enumerate() {
        heading.index[at] = name.starts_with("__index_level_") && index.contains(name.as_str());
        heading.categorical[at] = categorical.contains(name.as_str());
    }
}
