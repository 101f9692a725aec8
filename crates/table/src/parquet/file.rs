//! Decoding one Parquet file, some rows at a time.

use std::fs::File;

use parquet::basic::{Compression, ConvertedType};
use parquet::column::reader::ColumnReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use tuidao_core::{Error, Result, parallel};

use super::error::{catch_damage, damaged};
use super::footer;
use super::pages::SharedFile;
use super::values::{self, Value, ValueType};
use crate::block::ParseOptions;
use crate::file::{FileColumns, read_failed};
use crate::limits::MAX_COLUMNS;

/// About how many cells a block has.
const BLOCK_CELLS: usize = 1 << 18;

/// Where the values of a column are.
#[derive(Clone)]
enum Source {
    /// In the file: the place among its schema's leaves, and the type.
    Leaf(usize, ValueType),
    /// In the name of a folder above the file.
    Partition(String),
    Unreadable,
}

pub struct FileReader {
    file: SharedFile,
    metadata: Box<ParquetMetaData>,
    sources: Vec<Source>,
    readers: Vec<Option<(ColumnReader, ValueType)>>,
    next_group: usize,
    left_in_group: usize,
}

impl FileReader {
    /// The columns of `partition` follow the file's own, unless it has them too.
    pub fn open(
        file: File,
        partition: &[(String, String)],
        durations_as_ticks: bool,
    ) -> Result<(Self, FileColumns)> {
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
        let declared = catch_damage(|| footer::declarations(metadata.file_metadata(), &names))?;
        let partition = partition.iter().filter(|(name, _)| !names.contains(name));
        let all_names =
            Vec::from_iter(names.iter().chain(partition.clone().map(|(name, _)| name)).cloned());
        let mut file_columns = FileColumns::new(Some(all_names.clone()), all_names.len());
        for (at, column) in declared.iter().enumerate() {
            (file_columns.index[at], file_columns.categorical[at]) =
                (column.index, column.categorical);
            file_columns.unreadable[at] = Some("lists or records");
        }
        let mut sources = vec![Source::Unreadable; fields.len()];
        sources.extend(partition.map(|(_, value)| Source::Partition(value.clone())));
        for (leaf, column) in schema.columns().iter().enumerate() {
            let at = schema.get_column_root_idx(leaf);
            if fields[at].is_primitive() && column.max_rep_level() == 0 {
                let value_type =
                    values::value_type(column, declared[at].duration_rate, durations_as_ticks);
                file_columns.categorical[at] |= column.converted_type() == ConvertedType::ENUM;
                file_columns.durations[at] = matches!(value_type, Some(ValueType::Time(_)));
                file_columns.unreadable[at] = value_type.is_none().then_some("binary values");
                sources[at] =
                    value_type.map_or(Source::Unreadable, |found| Source::Leaf(leaf, found));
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
            sources,
            readers: Vec::new(),
            next_group: 0,
            left_in_group: 0,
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

    /// Puts the columns in `order`, which has the present place of each.
    pub fn reorder(&mut self, order: &[usize]) {
        self.sources = order.iter().map(|&at| self.sources[at].clone()).collect();
    }

    fn open_group(&mut self, parsing: &ParseOptions) -> Result<(), ParquetError> {
        let group = self.metadata.row_group(self.next_group);
        let rows = group.num_rows().try_into()?;
        let open = |(at, source): (usize, &Source)| match *source {
            Source::Leaf(leaf, value_type) if parsing.reads(at) && rows > 0 => {
                self.file.column(group.column(leaf), rows).map(|reader| Some((reader, value_type)))
            }
            _ => Ok(None),
        };
        self.readers = self.sources.iter().enumerate().map(open).collect::<Result<_, _>>()?;
        (self.left_in_group, self.next_group) = (rows, self.next_group + 1);
        Ok(())
    }

    /// How many rows come next, and their values in the columns that `parsing` does not skip.
    pub fn next_rows(
        &mut self,
        parsing: &ParseOptions,
    ) -> Result<Option<(usize, Vec<Vec<Value>>)>> {
        while self.left_in_group == 0 {
            if self.next_group == self.metadata.num_row_groups() {
                return Ok(None);
            }
            catch_damage(|| self.open_group(parsing))?;
        }
        let rows = match (0..self.sources.len()).filter(|&at| parsing.reads(at)).count() {
            0 => self.left_in_group,
            width => self.left_in_group.min((BLOCK_CELLS / width).max(64)),
        };
        let columns = self.readers.iter_mut().zip(&self.sources).enumerate();
        let columns =
            parallel::try_map(columns, 1, |(at, (reader, source))| match (reader, source) {
                (Some((reader, value_type)), _) => {
                    catch_damage(|| values::decode(reader, *value_type, rows))
                }
                (None, Source::Partition(cell)) if parsing.reads(at) => {
                    Ok(vec![Value::Cell(cell.as_str().into()); rows])
                }
                _ => Ok(Vec::new()),
            })?;
        self.left_in_group -= rows;
        Ok(Some((rows, columns)))
    }
}
