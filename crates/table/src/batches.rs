//! Reading a later file by a [`Layout`], some rows at a time.

use std::fmt;

use tuidao_core::cell::text::is_missing;
use tuidao_core::cell::{Value, ValueType};
use tuidao_core::frame::Converted;
use tuidao_core::matrix::{Matrix, Order, Schema};
use tuidao_core::{Error, Remedy, Result, memory};

use crate::block::{Block, LineNumbers, ParseMode, ParseOptions};
use crate::block_reader::{BlockReader, Input};
use crate::cell::MissingValues;
use crate::file::FileFormat;
use crate::inference::{ColumnFormat, ColumnInput, Inference};
use crate::layout::Layout;
use crate::options::{ColumnType, ReadOptions};
use crate::stats::ColumnStats;

/// The rows of a file as a series of [`Batch`]es, in bounded memory. It ends after an error.
///
/// There is a row for each row of the file, even if all its cells are empty; but not for those that
/// a spreadsheet leaves after the last value. A blank line is no row, except between the values of
/// a single column.
pub struct Batches<'a> {
    source: Option<BlockReader<'a>>,
    options: ReadOptions,
    layout: Layout,
    parsing: ParseOptions,
    columns: Vec<ColumnState>,
    n_rows: usize,
    /// Whether the file is text with a header.
    has_header_line: bool,
    /// The lines of the empty rows since the last value.
    trailing: Vec<usize>,
}

/// What has been seen of one of the layout's columns.
struct ColumnState {
    position: usize,
    stats: ColumnStats,
    /// How its cells are parsed. Those of a "category" are converted by the schema, whatever its kind.
    format: ColumnFormat,
    is_declared_category: bool,
    unseen: usize,
}

/// Some rows of a file, at least one, in the columns of a [`Layout`].
#[derive(Clone, Debug)]
pub struct Batch {
    columns: Vec<Vec<f64>>,
    lines: LineNumbers,
    schema: Schema,
}

impl Batch {
    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.lines.len()
    }

    /// The layout's columns, in its order and with its schema.
    pub fn matrix(&self) -> Result<Matrix<'_>> {
        let columns = self.columns.iter().map(Vec::as_slice).collect();
        Matrix::from_slices(columns, Order::ColumnMajor)?.with_schema(&self.schema)
    }

    /// Puts in a row of missing values for each of `empty`: the row that it precedes, and its line.
    fn with_empty_rows(mut self, mut empty: &[(usize, usize)]) -> Result<Self> {
        if empty.is_empty() {
            return Ok(self);
        }
        // A value in each column, and room for `sources` and `lines` as they double.
        let row_bytes = size_of::<f64>() * self.columns.len() + 64;
        memory::ensure((self.n_rows() + empty.len()).saturating_mul(row_bytes))?;
        let (mut sources, mut lines) = (Vec::new(), LineNumbers::default());
        for row in 0..self.n_rows() {
            let before;
            (before, empty) = empty.split_at(empty.partition_point(|empty| empty.0 <= row));
            let before = before.iter().map(|&(_, line)| (None, line));
            for (source, line) in before.chain([(Some(row), self.line(row))]) {
                sources.push(source);
                lines.push(line);
            }
        }
        for column in &mut self.columns {
            *column = sources.iter().map(|row| row.map_or(f64::NAN, |row| column[row])).collect();
        }
        Ok(Self { lines, ..self })
    }

    /// The line of the file on which this batch's `row` starts, as in [`Table::line`](crate::Table::line).
    pub fn line(&self, row: usize) -> usize {
        self.lines.get(row)
    }
}

impl<'a> Batches<'a> {
    pub(crate) fn open(options: &ReadOptions, input: Input<'a>, layout: &Layout) -> Result<Self> {
        let (mut options, file) = (options.clone(), layout.0.source_file.as_ref());
        if file.is_some_and(|file| !file.has_header) {
            options.header = options.has_header().or(Some(false));
        }
        let (source, file_columns) = BlockReader::open(input, &options, Some(layout))?;
        let width = file_columns.names.len();
        let has_header_line = file_columns.has_header && source.file_format().separator().is_some();
        let mut parsing = ParseOptions {
            modes: vec![ParseMode::Skip; width],
            known_dates: vec![false; width],
            missing: MissingValues::new(options.missing.iter().chain(&layout.0.missing_values)),
            earliest_year: options.earliest_year.or(layout.0.earliest_year),
            keeps_empty_rows: true,
            totals: None,
        };
        let mut columns = Vec::new();
        for (at, position) in layout.positions(&file_columns)?.into_iter().enumerate() {
            let field = &layout.0.columns[at];
            let format = match (layout.schema().value_type(at), file_columns.durations[position]) {
                (Some(ValueType::Duration), true) | (None, _) => field.format.clone(),
                (Some(ValueType::Bool | ValueType::Duration | ValueType::Null), _) => {
                    ColumnFormat::Category
                }
                (Some(fitted), true) if field.format != ColumnFormat::Category => {
                    let problem =
                        format!("the model was fitted on {fitted}, but the file has durations");
                    return Err(Error::input(problem).named(&field.name));
                }
                _ => field.format.clone(),
            };
            parsing.modes[position] = format.mode();
            parsing.known_dates[position] = format.column_type() == ColumnType::Date;
            columns.push(ColumnState {
                position,
                stats: ColumnStats::default(),
                format,
                is_declared_category: file_columns.categorical[position],
                unseen: 0,
            });
        }
        Ok(Self {
            source: Some(source),
            options,
            layout: layout.clone(),
            parsing,
            columns,
            n_rows: 0,
            has_header_line,
            trailing: Vec::new(),
        })
    }

    /// Each column that has had categories which the layout lacks, and in how many cells so far.
    /// Such a cell is NaN in its batch.
    pub fn unseen(&self) -> Vec<(String, usize)> {
        let counts = self.layout.columns().zip(&self.columns).filter(|pair| pair.1.unseen > 0);
        counts.map(|((name, _), column)| (name.to_owned(), column.unseen)).collect()
    }

    fn next_batch(&mut self, source: &mut BlockReader) -> Result<Option<Batch>> {
        while let Some(raw) = source.next_raw_block(&self.parsing)? {
            let mut block = raw(&self.parsing)?;
            if self.update_formats(&block, source)? {
                block = raw(&self.parsing)?;
            }
            self.n_rows += block.lines.len();
            self.options.monitor.report("rows", self.n_rows, None)?;
            let mut empty: Vec<_> = std::mem::take(&mut block.bare_rows);
            let after_values =
                empty.split_off(empty.partition_point(|row| row.0 < block.lines.len()));
            if block.lines.len() > 0 {
                memory::reserve(&mut empty, self.trailing.len())?;
                empty.splice(..0, self.trailing.drain(..).map(|line| (0, line)));
            }
            memory::reserve(&mut self.trailing, after_values.len())?;
            self.trailing.extend(after_values.iter().map(|&(_, line)| line));
            if block.lines.len() > 0 {
                return self.batch(block, &source.file_format())?.with_empty_rows(&empty).map(Some);
            }
        }
        Ok(None)
    }

    /// Infers the formats anew with the statistics of `block` added, and says whether that changes its
    /// values, so that it must be parsed again.
    fn update_formats(&mut self, block: &Block, source: &BlockReader) -> Result<bool> {
        let (fields, file_format) = (&self.layout.0.columns, source.file_format());
        let before: Vec<ColumnStats> =
            self.columns.iter().map(|column| column.stats.clone()).collect();
        for column in &mut self.columns {
            column.stats.merge(&block.columns[column.position].stats);
        }
        let inputs = fields.iter().zip(&self.columns).map(|(field, column)| ColumnInput {
            name: &field.name,
            stats: &column.stats,
            forced: Some(column.format.column_type()),
            earlier: Some(&column.format),
        });
        let earlier = self.layout.0.source_file.as_ref();
        let same_dialect_as_layout =
            earlier.is_some_and(|file| file.format.separator() == file_format.separator());
        let is_first = self.has_header_line && self.n_rows == 0 && block.lines.len() > 0;
        let line_below_header = is_first.then(|| block.lines.get(0));
        let inference = Inference {
            options: &self.options,
            file_format: &file_format,
            same_dialect_as_layout,
            line_below_header,
        };
        let mut again = false;
        for (at, format) in inference.formats(&inputs.collect::<Vec<_>>()).into_iter().enumerate() {
            let (format, column) = (format?, &self.columns[at]);
            let mode = std::mem::replace(&mut self.parsing.modes[column.position], format.mode());
            if !format.agrees_with(mode, &before[at]) {
                let (what, setting) = match format {
                    ColumnFormat::Date { .. } => ("date order", "date_order"),
                    _ => ("decimal mark", "decimal"),
                };
                let problem =
                    format!("rows with another {what} than was taken for those above start");
                let error = Error::input(problem).named(&fields[at].name);
                let error = error.with_remedy(Remedy::new("give {}").setting_name(setting));
                return Err(file_format.locate(error, block.lines.get(0)));
            }
            again |= !format.agrees_with(mode, &column.stats);
        }
        Ok(again)
    }

    fn batch(&mut self, mut block: Block, file_format: &FileFormat) -> Result<Batch> {
        let (layout, missing) = (&self.layout, &self.parsing.missing);
        let values = |(j, column): (usize, &mut ColumnState)| {
            let chunk = &mut block.columns[column.position];
            if chunk.mode == ParseMode::Text {
                let cells = chunk.dictionary.iter().enumerate();
                let cells: Vec<_> = cells.filter(|(_, seen)| !missing.has(seen.cell)).collect();
                let values =
                    Vec::from_iter(cells.iter().map(|(_, seen)| Value::Text(seen.cell.into())));
                let converted = layout.schema().convert(j, &values, column.is_declared_category);
                let Converted { mut numbers, unseen } = converted.map_err(|mut why| {
                    let at =
                        if let Error::Input(input) = &mut why { input.row.take() } else { None };
                    let why = why.named(&layout.0.columns[j].name);
                    at.into_iter().fold(why, |why, at| file_format.locate(why, cells[at].1.line))
                })?;
                for at in unseen {
                    match cells[at].1 {
                        seen if is_missing(seen.cell) => numbers[at] = f64::NAN,
                        seen => column.unseen += seen.count,
                    }
                }
                let mut by_entry = vec![f64::NAN; chunk.dictionary.len()];
                cells
                    .iter()
                    .zip(numbers)
                    .for_each(|((entry, _), number)| by_entry[*entry] = number);
                chunk.values.iter_mut().for_each(|value| *value = by_entry[*value as usize]);
            }
            Ok(std::mem::take(&mut chunk.values))
        };
        let columns = self.columns.iter_mut().enumerate().map(values).collect::<Result<_>>()?;
        Ok(Batch { columns, lines: block.lines, schema: self.layout.schema().clone() })
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut source = self.source.take()?;
        let batch = self.next_batch(&mut source).transpose()?;
        self.source = batch.is_ok().then_some(source);
        Some(batch)
    }
}

impl fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batches({} rows read)", self.n_rows)
    }
}
