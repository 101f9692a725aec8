//! Reading a later file by a [`Layout`], some rows at a time.

use std::fmt;

use tuidao_core::Result;
use tuidao_core::matrix::{AsMatrix, Matrix, Order, Schema};

use crate::block::LineNumbers;
use crate::block_reader::Source;
use crate::carried::CarriedColumn;
use crate::column_batches::ColumnBatches;
use crate::layout::Layout;
use crate::libsvm::LibsvmBatches;
use crate::options::ReadOptions;

/// The rows of a file as a series of [`Batch`]es, in bounded memory. It ends after an error.
///
/// There is a row for each row of the file, even if all its cells are empty; but not for those that
/// a spreadsheet leaves after the last value. A blank line is no row, except between the values of
/// a single column.
pub struct Batches<'a> {
    reader: BatchReader<'a>,
    layout: Layout,
    n_rows: usize,
    has_ended: bool,
}

enum BatchReader<'a> {
    Columns(Box<ColumnBatches<'a>>),
    Libsvm(Box<LibsvmBatches<'a>>),
}

/// Some rows of a file, at least one, in the columns of a [`Layout`].
#[derive(Clone, Debug)]
pub struct Batch {
    values: BatchValues,
    carried: Vec<CarriedColumn>,
    lines: LineNumbers,
}

#[derive(Clone, Debug)]
enum BatchValues {
    Columns(Vec<Vec<f64>>, Schema),
    Sparse(Matrix<'static>),
}

impl Batch {
    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.lines.len()
    }

    /// The layout's columns, in its order and with its schema. Those of a LIBSVM file are sparse, and
    /// have no names.
    pub fn matrix(&self) -> Result<Matrix<'_>> {
        match &self.values {
            BatchValues::Columns(columns, schema) => {
                let columns = columns.iter().map(Vec::as_slice).collect();
                Matrix::from_slices(columns, Order::ColumnMajor)?.with_schema(schema)
            }
            BatchValues::Sparse(x) => x.as_matrix(),
        }
    }

    /// These rows of the columns that the reader was asked to [`carry`](crate::Reader::carry).
    pub fn carried(&self) -> &[CarriedColumn] {
        &self.carried
    }

    /// The line of the file on which this batch's `row` starts, as in [`Table::line`](crate::Table::line).
    pub fn line(&self, row: usize) -> usize {
        self.lines.get(row)
    }
}

impl<'a> Batches<'a> {
    pub(crate) fn open(options: &ReadOptions, source: Source<'a>, layout: &Layout) -> Result<Self> {
        let reader = match source {
            Source::Columns(input) => {
                BatchReader::Columns(ColumnBatches::open(options, input, layout)?.into())
            }
            Source::Libsvm(input) => {
                BatchReader::Libsvm(LibsvmBatches::open(input, options, layout)?.into())
            }
        };
        Ok(Self { reader, layout: layout.clone(), n_rows: 0, has_ended: false })
    }

    /// The names of each batch's [carried](Batch::carried) columns, identifiers first.
    pub fn carried_names(&self) -> Vec<&str> {
        match &self.reader {
            BatchReader::Columns(reader) => {
                reader.carried.iter().map(CarriedColumn::name).collect()
            }
            BatchReader::Libsvm(_) => Vec::new(),
        }
    }

    /// Each column that has had categories which the layout lacks, and in how many cells so far.
    /// Such a cell is NaN in its batch.
    pub fn unseen(&self) -> Vec<(String, usize)> {
        match &self.reader {
            BatchReader::Columns(reader) => reader.unseen(),
            BatchReader::Libsvm(_) => Vec::new(),
        }
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        Ok(match &mut self.reader {
            BatchReader::Columns(reader) => reader.next_batch()?.map(|rows| Batch {
                values: BatchValues::Columns(rows.columns, self.layout.schema().clone()),
                carried: rows.carried,
                lines: rows.lines,
            }),
            BatchReader::Libsvm(reader) => reader.next_batch()?.map(|(x, lines)| Batch {
                values: BatchValues::Sparse(x),
                carried: Vec::new(),
                lines,
            }),
        })
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        if std::mem::replace(&mut self.has_ended, true) {
            return None;
        }
        let batch = self.next_batch().transpose()?;
        if let Ok(batch) = &batch {
            (self.has_ended, self.n_rows) = (false, self.n_rows + batch.n_rows());
        }
        Some(batch)
    }
}

impl fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batches({} rows read)", self.n_rows)
    }
}
