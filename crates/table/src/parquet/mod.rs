//! Parquet files as a series of blocks.
//!
//! Numbers and dates keep the types that the file gives them. The type of strings is inferred, as
//! for cells of text.

mod error;
mod footer;
mod pages;
mod values;

use std::fs::File;

use parquet::basic::{Compression, ConvertedType};
use parquet::column::reader::ColumnReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use rayon::prelude::*;
use tuidao_core::{Error, Result};

use crate::MAX_COLUMNS;
use crate::block::{Block, ColumnChunk, LineNumbers, ParseMode, ParseOptions};
use crate::file::{FileColumns, read_failed};
use error::{catch_damage, damaged};
use pages::SharedFile;
use values::{Value, ValueType};

/// About how many cells a block has.
const BLOCK_CELLS: usize = 1 << 18;

pub struct ParquetReader {
    file: SharedFile,
    metadata: Box<ParquetMetaData>,
    names: Vec<String>,
    /// For each column that can be read, its place among the schema's leaves and its type.
    leaves: Vec<Option<(usize, ValueType)>>,
    readers: Vec<Option<(ColumnReader, ValueType)>>,
    next_group: usize,
    left_in_group: usize,
    rows_read: usize,
}

impl ParquetReader {
    /// Durations are seconds, unless `durations_as_ticks`.
    pub fn open(file: File, durations_as_ticks: bool) -> Result<(Self, FileColumns)> {
        let metadata =
            Box::new(catch_damage(|| ParquetMetaDataReader::new().parse_and_finish(&file))?);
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
        let mut file_columns = FileColumns::new(Some(names.clone()), fields.len());
        let declared = catch_damage(|| footer::declarations(metadata.file_metadata(), &names))?;
        file_columns.index = declared.iter().map(|column| column.index).collect();
        file_columns.categorical = declared.iter().map(|column| column.categorical).collect();
        file_columns.unreadable.fill(Some("lists or records"));
        let mut leaves = vec![None; fields.len()];
        for (leaf, column) in schema.columns().iter().enumerate() {
            let at = schema.get_column_root_idx(leaf);
            if fields[at].is_primitive() && column.max_rep_level() == 0 {
                let value_type =
                    values::value_type(column, declared[at].duration_rate, durations_as_ticks);
                file_columns.categorical[at] |= column.converted_type() == ConvertedType::ENUM;
                leaves[at] = value_type.map(|value_type| (leaf, value_type));
                file_columns.unreadable[at] = leaves[at].is_none().then_some("binary values");
            }
        }
        let mut chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        if chunks
            .any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO))
        {
            return Err(Error::input("the Parquet file is compressed with Brotli or LZO")
                .with_remedy("save it with snappy, zstd, gzip or lz4"));
        }
        let parquet = Self {
            file: SharedFile::new(file).map_err(read_failed)?,
            metadata,
            names: file_columns.names.clone(),
            leaves,
            readers: Vec::new(),
            next_group: 0,
            left_in_group: 0,
            rows_read: 0,
        };
        if u64::try_from(parquet.metadata.file_metadata().num_rows()) != Ok(parquet.n_rows()) {
            return catch_damage(|| Err(damaged("its counts of rows disagree")));
        }
        Ok((parquet, file_columns))
    }

    pub fn n_rows(&self) -> u64 {
        let groups = self.metadata.row_groups().iter();
        groups.fold(0, |sum: u64, group| sum.saturating_add(group.num_rows().max(0) as u64))
    }

    fn open_group(&mut self, parsing: &ParseOptions) -> Result<(), ParquetError> {
        let group = self.metadata.row_group(self.next_group);
        let rows = group.num_rows().try_into()?;
        let open = |(leaf, mode): (&Option<(usize, ValueType)>, &ParseMode)| match *leaf {
            Some((leaf, value_type)) if *mode != ParseMode::Skip && rows > 0 => {
                self.file.column(group.column(leaf), rows).map(|reader| Some((reader, value_type)))
            }
            _ => Ok(None),
        };
        self.readers =
            self.leaves.iter().zip(&parsing.modes).map(open).collect::<Result<_, _>>()?;
        (self.left_in_group, self.next_group) = (rows, self.next_group + 1);
        Ok(())
    }

    /// The next rows of the columns that `parsing` does not skip, decoded but not yet parsed.
    pub fn next_raw_block(
        &mut self,
        parsing: &ParseOptions,
    ) -> Result<Option<impl Fn(&ParseOptions) -> Result<Block> + use<>>> {
        while self.left_in_group == 0 {
            if self.next_group == self.metadata.num_row_groups() {
                return Ok(None);
            }
            catch_damage(|| self.open_group(parsing))?;
        }
        let rows = match self.readers.iter().flatten().count() {
            0 => self.left_in_group,
            width => self.left_in_group.min((BLOCK_CELLS / width).max(64)),
        };
        let columns = collect_in_order(self.readers.par_iter_mut().map(|reader| match reader {
            Some((reader, value_type)) => {
                catch_damage(|| values::decode(reader, *value_type, rows))
            }
            None => Ok(Vec::new()),
        }))?;
        let (first, names) = (self.rows_read.saturating_add(1), self.names.clone());
        self.rows_read = self.rows_read.saturating_add(rows);
        self.left_in_group -= rows;

        Ok(Some(move |parsing: &ParseOptions| {
            let mut block = Block::new(parsing, rows);
            block.lines = LineNumbers::run(first, rows);
            let fill = |((chunk, column), name): ((&mut ColumnChunk, &Vec<Value>), &String)| {
                for (value, row) in column.iter().zip(first..) {
                    values::push(chunk, value, row, &parsing.missing)
                        .map_err(|error| error.at_row(row - 1).named(name))?;
                }

                Ok(())
            };
            collect_in_order(block.columns.par_iter_mut().zip(&columns).zip(&names).map(fill))?;
            Ok(block)
        }))
    }
}

/// All the results, or the error of the first column that has one, whichever thread met it first.
fn collect_in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}
