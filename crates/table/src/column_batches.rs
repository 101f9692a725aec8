//! Reading a later file of text or Parquet by a [`Layout`], some rows at a time.

use tuidao_core::cell::text::is_missing;
use tuidao_core::cell::{Value, ValueType};
use tuidao_core::frame::Converted;
use tuidao_core::{Error, Remedy, Result, memory};

use crate::block::{Block, LineNumbers, ParseMode, ParseOptions};
use crate::block_reader::{BlockReader, Input};
use crate::carried::{self, CarriedColumn};
use crate::cell::MissingValues;
use crate::file::FileFormat;
use crate::inference::{ColumnFormat, ColumnInput, Inference};
use crate::layout::Layout;
use crate::options::{ColumnType, ReadOptions};
use crate::stats::ColumnStats;

/// Reads a file of columns. It has a row for each of the file's, as [`Batches`](crate::Batches) says.
pub struct ColumnBatches<'a> {
    source: BlockReader<'a>,
    options: ReadOptions,
    layout: Layout,
    parsing: ParseOptions,
    columns: Vec<ColumnState>,
    n_rows: usize,
    /// Whether the file is text with a header.
    has_header_line: bool,
    /// The lines of the empty rows since the last value.
    trailing: Vec<usize>,
    /// The carried columns, with no rows.
    pub carried: Vec<CarriedColumn>,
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

/// Some rows in the columns of the layout.
pub struct ColumnRows {
    pub columns: Vec<Vec<f64>>,
    pub carried: Vec<CarriedColumn>,
    pub lines: LineNumbers,
}

impl ColumnRows {
    /// Puts in a row of missing values for each of `empty`: the row that it precedes, and its line.
    fn with_empty_rows(mut self, mut empty: &[(usize, usize)]) -> Result<Self> {
        if empty.is_empty() {
            return Ok(self);
        }
        // A value in each column, and room for `sources` and `lines` as they double.
        let row_bytes = size_of::<f64>() * self.columns.len() + 64;
        memory::ensure((self.lines.len() + empty.len()).saturating_mul(row_bytes))?;
        let (mut sources, mut lines) = (Vec::new(), LineNumbers::default());
        for row in 0..self.lines.len() {
            let before;
            (before, empty) = empty.split_at(empty.partition_point(|empty| empty.0 <= row));
            let before = before.iter().map(|&(_, line)| (None, line));
            for (source, line) in before.chain([(Some(row), self.lines.get(row))]) {
                sources.push(source);
                lines.push(line);
            }
        }
        for column in &mut self.columns {
            *column = sources.iter().map(|row| row.map_or(f64::NAN, |row| column[row])).collect();
        }
        self.carried.iter_mut().for_each(|column| *column = column.select(sources.iter().copied()));
        Ok(Self { lines, ..self })
    }
}

impl<'a> ColumnBatches<'a> {
    pub fn open(options: &ReadOptions, input: Input<'a>, layout: &Layout) -> Result<Self> {
        let (mut options, file) = (options.clone(), layout.0.source_file.as_ref());
        if file.is_some_and(|file| !file.has_header) {
            options.header = options.has_header().or(Some(false));
        }
        let (source, file_columns) = BlockReader::open(input, &options, Some(layout))?;
        let width = file_columns.names.len();
        let has_header_line = file_columns.has_header && source.file_format().separator().is_some();
        let positions = layout.positions(&file_columns)?;
        let identifiers = options
            .carry_identifiers
            .then(|| layout.identifier_positions(&file_columns, &positions));
        let mut parsing = ParseOptions {
            modes: vec![ParseMode::Skip; width],
            known_dates: vec![false; width],
            missing: MissingValues::new(options.missing.iter().chain(&layout.0.missing_values)),
            earliest_year: options.earliest_year.or(layout.0.earliest_year),
            keeps_empty_rows: true,
            totals: None,
            carried: carried::positions(
                &file_columns,
                identifiers.unwrap_or_default(),
                &options.carry,
            )?,
        };
        let mut columns = Vec::new();
        for (at, position) in positions.into_iter().enumerate() {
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
            carried: parsing
                .carried
                .iter()
                .map(|&at| CarriedColumn::named(&file_columns.names[at]))
                .collect(),
            source,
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

    pub fn next_batch(&mut self) -> Result<Option<ColumnRows>> {
        while let Some(raw) = self.source.next_raw_block(&self.parsing)? {
            let mut block = raw(&self.parsing)?;
            if self.update_formats(&block)? {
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
                let rows = self.rows(block, &self.source.file_format())?.with_empty_rows(&empty)?;
                return Ok(Some(rows));
            }
        }
        Ok(None)
    }

    /// Infers the formats anew with the statistics of `block` added, and says whether that changes its
    /// values, so that it must be parsed again.
    fn update_formats(&mut self, block: &Block) -> Result<bool> {
        let (fields, file_format) = (&self.layout.0.columns, self.source.file_format());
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

    fn rows(&mut self, mut block: Block, file_format: &FileFormat) -> Result<ColumnRows> {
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
        let mut carried = self.carried.clone();
        carried
            .iter_mut()
            .zip(&block.carried)
            .try_for_each(|(named, (_, cells))| named.append(cells))?;
        Ok(ColumnRows { columns, carried, lines: block.lines })
    }
}
