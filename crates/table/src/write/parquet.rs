//! Results as a Parquet file.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use tuidao_core::{Error, Result};

use super::rows::{Cell, CellType, RowWriter, write_failed};
use crate::file::temporary_file;

/// A row group is written once its cells take about this much memory.
const GROUP_BYTES: usize = 32 << 20;

/// One column of a row group. Only the list for its type has values.
#[derive(Default)]
struct Buffer {
    texts: Vec<ByteArray>,
    numbers: Vec<f64>,
    integers: Vec<i64>,
    /// For each row, 1 if it has a value and else 0.
    definition_levels: Vec<i16>,
}

pub struct ParquetWriter<W> {
    out: W,
    file: Option<SerializedFileWriter<File>>,
    columns: Vec<(CellType, Buffer)>,
    buffered_bytes: usize,
}

fn failed(error: ParquetError) -> Error {
    write_failed(io::Error::other(error))
}

impl<W: Write> ParquetWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, file: None, columns: Vec::new(), buffered_bytes: 0 }
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let Some(file) = self.file.as_mut().filter(|_| self.buffered_bytes > 0) else {
            return Ok(());
        };
        let mut group = file.next_row_group()?;
        for (cell_type, buffer) in &mut self.columns {
            let (Some(mut column), buffer) = (group.next_column()?, std::mem::take(buffer)) else {
                break;
            };
            let levels = Some(&buffer.definition_levels[..]);
            match cell_type {
                CellType::Number => {
                    column.typed::<DoubleType>().write_batch(&buffer.numbers, levels, None)
                }
                CellType::Integer => {
                    column.typed::<Int64Type>().write_batch(&buffer.integers, levels, None)
                }
                _ => column.typed::<ByteArrayType>().write_batch(&buffer.texts, levels, None),
            }?;
            column.close()?;
        }
        self.buffered_bytes = 0;
        group.close().map(drop)
    }
}

impl<W: Write> RowWriter for ParquetWriter<W> {
    fn begin(&mut self, columns: &[(String, CellType)]) -> Result<()> {
        let field = |(name, cell_type): &(String, CellType)| {
            let (physical, logical) = match cell_type {
                CellType::Number => (PhysicalType::DOUBLE, None),
                CellType::Integer => (PhysicalType::INT64, None),
                _ => (PhysicalType::BYTE_ARRAY, Some(LogicalType::String)),
            };
            let builder = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            builder.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        };
        let fields = columns.iter().map(field).collect::<Result<_, _>>().map_err(failed)?;
        let schema =
            Type::group_type_builder("schema").with_fields(fields).build().map_err(failed)?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(temporary_file()?, schema.into(), properties.into());
        self.file = Some(file.map_err(failed)?);
        self.columns = columns.iter().map(|column| (column.1, Buffer::default())).collect();
        Ok(())
    }

    fn write_row(&mut self, cells: &[Cell]) -> Result<()> {
        for (&cell, (_, buffer)) in cells.iter().zip(&mut self.columns) {
            let is_missing =
                cell == Cell::Text("") || matches!(cell, Cell::Number(value) if value.is_nan());
            buffer.definition_levels.push((!is_missing).into());
            self.buffered_bytes += size_of::<f64>();
            match cell {
                _ if is_missing => {}
                Cell::Number(value) => buffer.numbers.push(value),
                Cell::Integer(value) => buffer.integers.push(value),
                Cell::Text(text) => {
                    self.buffered_bytes += 2 * size_of::<ByteArray>() + text.len();
                    buffer.texts.push(text.into());
                }
            }
        }
        if self.buffered_bytes < GROUP_BYTES { Ok(()) } else { self.write_group().map_err(failed) }
    }

    fn finish(&mut self) -> Result<()> {
        self.write_group().map_err(failed)?;
        let Some(file) = self.file.take() else { return Ok(()) };
        let mut file = file.into_inner().map_err(failed)?;
        file.rewind()
            .and_then(|()| io::copy(&mut file, &mut self.out))
            .map(drop)
            .map_err(write_failed)
    }
}
