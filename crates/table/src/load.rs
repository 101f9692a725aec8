//! Reading a whole file into a [`Table`].
//!
//! The first block suggests how to parse each column. One pass parses the file in that way and
//! gathers statistics of every cell. If these call for another format, the file is parsed again. So
//! the result does not depend on where in the file a deciding cell is.

use tuidao_core::cell::text::quoted;
use tuidao_core::cell::{Value, ValueType};
use tuidao_core::frame::Names;
use tuidao_core::{Error, Remedy, Result, memory, parallel};

use crate::block::{Block, ColumnChunk, ParseMode, ParseOptions};
use crate::block_reader::{BlockReader, Input, Reopen};
use crate::carried::{self, CarriedColumn};
use crate::cell::MissingValues;
use crate::cell::number::Decimal;
use crate::exclude;
use crate::file::{FileColumns, FileFormat, Index};
use crate::inference::{ColumnFormat, ColumnInput, Inference, reason_against_numbers};
use crate::levels::Levels;
use crate::limits::{MAX_CATEGORIES, MAX_CELLS, MAX_KEPT_CATEGORIES};
use crate::message::Note;
use crate::options::{ColumnType, ReadOptions};
use crate::requests::{ColumnRequest, requests};
use crate::table::{Column, Table};

/// What a cell takes at most while its block is parsed: its value, and an entry of a dictionary.
const BLOCK_BYTES_PER_CELL: usize = 64;

/// What becomes of a column of the file.
enum Outcome {
    Read(Column),
    LeftOut(Note),
    /// It has no name and no values, as trailing separators make it.
    Ignored,
}

struct Loader<'a> {
    options: &'a ReadOptions,
    reopen: Reopen,
    /// In bytes.
    file_size: u64,
    file_columns: FileColumns,
    requests: Vec<ColumnRequest>,
    file_format: FileFormat,
}

pub fn load(options: &ReadOptions, input: Input) -> Result<Table> {
    let (reopen, file_size) = input.repeatable(options)?;
    let (mut source, file_columns) = BlockReader::open(reopen()?, options, None)?;
    let names = Names::new(file_columns.names.clone());
    let requests = requests(options, &file_columns, &names)?;
    let skipped = |(request, unreadable): (&ColumnRequest, &Option<_>)| {
        request.dropped || unreadable.is_some()
    };
    let modes = requests.iter().zip(&file_columns.unreadable).map(skipped);
    let mut parsing = ParseOptions {
        modes: modes
            .map(|skipped| if skipped { ParseMode::Skip } else { ParseMode::StatsOnly })
            .collect(),
        known_dates: requests
            .iter()
            .map(|request| request.forced == Some(ColumnType::Date))
            .collect(),
        missing: MissingValues::new(&options.missing),
        earliest_year: options.earliest_year,
        keeps_empty_rows: false,
        totals: None,
        carried: Vec::new(),
    };
    let mut loader = Loader {
        options,
        reopen,
        file_size,
        file_columns,
        requests,
        file_format: source.file_format(),
    };
    if let Some(raw) = source.next_raw_block(&parsing)? {
        for (at, format) in loader.formats(&raw(&parsing)?) {
            parsing.modes[at] =
                format.map_or(ParseMode::Number(Decimal::Point), |format| format.mode());
        }
    }
    drop(source);

    let mut whole = loader.pass(&parsing)?;
    if whole.lines.len() > 2 && exclude::ends_in_totals(&whole.columns, &whole.last_row) {
        let line = whole.lines.get(whole.lines.len() - 1);
        loader
            .file_columns
            .notes
            .push(format!("Line {line} sums up the rows above, and was skipped."));
        parsing.totals = Some(line);
        drop(whole);
        whole = loader.pass(&parsing)?;
    }
    if whole.lines.len() == 0 {
        return Err(Error::input("the file has column names, but no rows of data"));
    }
    let (mut formats, mut again) = (Vec::new(), false);
    for (at, format) in loader.formats(&whole) {
        let format = format?;
        again |= !format.agrees_with(parsing.modes[at], &whole.columns[at].stats);
        parsing.modes[at] = format.mode();
        formats.push((at, format));
    }
    if again {
        drop(whole);
        whole = loader.pass(&parsing)?;
    }
    loader.refuse_second_header(&whole)?;
    loader.table(whole, formats, names, parsing)
}

impl Loader<'_> {
    /// The line of the first row, if the file is text with a header.
    fn line_below_header(&self, block: &Block) -> Option<usize> {
        let has_header = self.file_columns.has_header && self.file_format != FileFormat::Parquet;
        (has_header && block.lines.len() > 0).then(|| block.lines.get(0))
    }

    fn refuse_second_header(&self, whole: &Block) -> Result<()> {
        if self.options.header_rows.is_none()
            && let Some(line) = self.line_below_header(whole)
            && let Some((at, cell)) = exclude::second_header_cell(&whole.columns, whole.lines.len())
        {
            let problem = format!("a row unlike all others has {}", quoted(cell));
            let remedy = Remedy::new("give {} if it is a second header row, or {} if it is data");
            return Err(Error::input(problem)
                .at_line(line as u64)
                .named(&self.file_columns.names[at])
                .with_remedy(remedy.setting("header_rows", 2).setting("header_rows", 1)));
        }
        Ok(())
    }

    /// The format of each column that is not skipped, with its position.
    fn formats(&self, block: &Block) -> Vec<(usize, Result<ColumnFormat>)> {
        let (columns, line_below_header) = (&block.columns, self.line_below_header(block));
        let read = (0..columns.len()).filter(|&at| columns[at].mode != ParseMode::Skip);
        let input = |at: usize| ColumnInput {
            name: &self.file_columns.names[at],
            stats: &columns[at].stats,
            forced: self.requests[at]
                .forced
                .or(self.file_columns.categorical[at].then_some(ColumnType::Category)),
            earlier: None,
        };
        let inputs: Vec<ColumnInput> = read.clone().map(input).collect();
        let inference = Inference {
            options: self.options,
            file_format: &self.file_format,
            same_dialect_as_layout: false,
            line_below_header,
        };
        read.zip(inference.formats(&inputs)).collect()
    }

    fn reopened(&self) -> Result<BlockReader<'static>> {
        let (source, file_columns) = BlockReader::open((self.reopen)()?, self.options, None)?;
        if file_columns.names == self.file_columns.names { Ok(source) } else { Err(file_changed()) }
    }

    /// Parses every row. A column of text that passes the limit on categories stops storing values.
    fn pass(&mut self, parsing: &ParseOptions) -> Result<Block> {
        let mut source = self.reopened()?;
        let (mut parsing, mut whole) = (parsing.clone(), Block::new(parsing, 0));
        let width = parsing.modes.iter().filter(|&&mode| mode != ParseMode::Skip).count();
        let stated_cells = source.n_rows().unwrap_or(0).saturating_mul(width as u64);
        if stated_cells > MAX_CELLS {
            return Err(too_many_cells());
        }
        let value_bytes = |cells: usize| cells.saturating_mul(size_of::<f64>());
        memory::ensure(value_bytes(stated_cells.try_into().unwrap_or(usize::MAX)))?;
        loop {
            let blocks = source.next_blocks(&parsing)?;
            if blocks.is_empty() {
                self.file_format = source.file_format();
                parallel::for_each(&mut whole.columns, 1, |chunk| {
                    chunk.parse_dictionary(&parsing.missing)
                });
                return Ok(whole);
            }
            // Parsing allocates in many small pieces, which cannot fail gently. So the table may
            // grow only while there is room for as many blocks again.
            let block_bytes =
                |block: &Block| block.lines.len() * width * BLOCK_BYTES_PER_CELL + block.bytes;
            let headroom: usize = blocks.iter().map(block_bytes).sum();
            if whole.lines.len() == 0 && blocks.len() > 1 {
                // Estimate the rows from the first block, with 5% to spare.
                let size = self.file_size as f64;
                let rows =
                    (1.05 * size / blocks[0].bytes as f64 * blocks[0].lines.len() as f64) as usize;
                if memory::ensure(value_bytes(rows.saturating_mul(width)).saturating_add(headroom))
                    .is_ok()
                {
                    whole.columns.iter_mut().for_each(|chunk| chunk.try_reserve(rows));
                }
            }
            parallel::try_for_each(whole.columns.iter_mut().enumerate(), 1, |(at, chunk)| {
                blocks.iter().try_for_each(|block| chunk.append(&block.columns[at]))
            })?;
            for block in blocks.into_iter().filter(|block| block.lines.len() > 0) {
                whole.lines.append(&block.lines)?;
                whole.last_row = block.last_row;
            }
            memory::ensure(headroom)?;
            for (at, chunk) in whole.columns.iter_mut().enumerate() {
                if chunk.dictionary.len() > MAX_KEPT_CATEGORIES {
                    let problem = format!(
                        "there are more categories than the limit of {MAX_KEPT_CATEGORIES}"
                    );
                    return Err(Error::input(problem).named(&self.file_columns.names[at]));
                }
                if chunk.dictionary.len() > MAX_CATEGORIES && !self.requests[at].kept {
                    chunk.parse_dictionary(&parsing.missing);
                    (chunk.values, chunk.dictionary) = Default::default();
                    (chunk.mode, parsing.modes[at]) = (ParseMode::StatsOnly, ParseMode::StatsOnly);
                }
            }
            if whole.lines.len() as u64 * width as u64 > MAX_CELLS {
                return Err(too_many_cells());
            }
            self.options.monitor.report("rows", whole.lines.len(), None)?;
        }
    }

    fn table(
        self,
        whole: Block,
        formats: Vec<(usize, ColumnFormat)>,
        names: Names,
        parsing: ParseOptions,
    ) -> Result<Table> {
        let missing = &parsing.missing;
        let mut by_position = vec![None; whole.columns.len()];
        formats.into_iter().for_each(|(at, format)| by_position[at] = Some(format));
        let outcomes: Result<Vec<Outcome>> = parallel::try_map(
            whole.columns.into_iter().zip(by_position).enumerate(),
            1,
            |(at, (chunk, format))| self.column(at, chunk, format, missing),
        );
        let (mut columns, mut left_out, mut left_out_remedies) = (vec![], vec![], vec![]);
        let mut identifiers = Vec::new();
        for (at, (outcome, name)) in outcomes?.into_iter().zip(&self.file_columns.names).enumerate()
        {
            match outcome {
                Outcome::Read(column) => columns.push(column),
                Outcome::LeftOut(Note { text, remedy }) => {
                    if text.starts_with("identifier") || exclude::is_identifier_name(name) {
                        identifiers.push((name.clone(), at));
                    }
                    left_out.push((name.clone(), text));
                    left_out_remedies.push(remedy);
                }
                Outcome::Ignored => {}
            }
        }
        let wanted = identifiers.iter().filter(|_| self.options.carry_identifiers).map(|it| it.1);
        let positions =
            carried::positions(&self.file_columns, wanted.collect(), &self.options.carry)?;
        Ok(Table {
            carried: self
                .carried(ParseOptions { carried: positions, ..parsing }, whole.lines.len())?,
            identifiers,
            columns,
            indexed_features: None,
            left_out,
            left_out_remedies,
            names,
            lines: whole.lines,
            file_format: self.file_format,
            has_header: self.file_columns.has_header,
            width: self.file_columns.names.len(),
            missing: self.options.missing.clone(),
            earliest_year: self.options.earliest_year,
            notes: self.file_columns.notes,
        })
    }

    /// The columns that `parsing` carries, from a pass of their own.
    fn carried(&self, mut parsing: ParseOptions, n_rows: usize) -> Result<Vec<CarriedColumn>> {
        let named = |&at: &usize| CarriedColumn::named(&self.file_columns.names[at]);
        let mut columns: Vec<CarriedColumn> = parsing.carried.iter().map(named).collect();
        if columns.is_empty() {
            return Ok(columns);
        }
        parsing.modes.fill(ParseMode::Skip);
        let (mut source, mut n_read) = (self.reopened()?, 0);
        while let Some(raw) = source.next_raw_block(&parsing)? {
            self.options.monitor.poll()?;
            let block = raw(&parsing)?;
            columns
                .iter_mut()
                .zip(&block.carried)
                .try_for_each(|(all, (_, next))| all.append(next))?;
            n_read += block.lines.len();
        }
        if n_read == n_rows { Ok(columns) } else { Err(file_changed()) }
    }

    /// Why a column that has values is no feature, if it is none.
    fn reason_to_leave_out(&self, at: usize, chunk: &ColumnChunk) -> Result<Option<String>> {
        let FileColumns { names, unnamed, index, .. } = &self.file_columns;
        Ok(match chunk.mode {
            _ if index[at] == Some(Index::Nameless) => {
                Some("identifier: the index of a data frame".to_owned())
            }
            ParseMode::Number(_) => {
                let (unnamed, is_index) = (unnamed[at] && at == 0, index[at].is_some());
                exclude::number_reason(&names[at], unnamed, is_index, &chunk.values)?
                    .map(String::from)
            }
            ParseMode::Text => exclude::text_reason(&chunk.dictionary),
            ParseMode::StatsOnly => {
                Some(format!("identifier or free text: over {MAX_CATEGORIES} different values"))
            }
            ParseMode::Date(_) | ParseMode::Skip => None,
        })
    }

    /// `format` is `None` for a column that was skipped.
    fn column(
        &self,
        at: usize,
        mut chunk: ColumnChunk,
        format: Option<ColumnFormat>,
        missing: &MissingValues,
    ) -> Result<Outcome> {
        let (name, request) = (&self.file_columns.names[at], self.requests[at]);
        let Some(format) = format else {
            let unreadable = self.file_columns.unreadable[at].filter(|_| !request.dropped);
            let reason = unreadable.map_or("dropped".into(), |what| format!("it holds {what}"));
            return Ok(Outcome::LeftOut(Note::new(reason)));
        };
        let declared = self.file_columns.categorical[at];
        let not_numbers = reason_against_numbers(&chunk.stats)
            .filter(|_| format == ColumnFormat::Category && request.forced.is_none() && !declared)
            .map(|why| Note::new(why).overruled_by("numbers", name));
        if !request.kept {
            if chunk.stats.present() == 0 {
                let unnamed = self.file_columns.unnamed[at];
                return Ok(if unnamed {
                    Outcome::Ignored
                } else {
                    Outcome::LeftOut(Note::new("empty"))
                });
            }
            if let Some(reason) = self.reason_to_leave_out(at, &chunk)? {
                return Ok(Outcome::LeftOut(match not_numbers {
                    Some(note) => Note { text: format!("{reason}; {}", note.text), ..note },
                    None => Note::new(reason),
                }));
            }
        }
        let mut n_missing = chunk.values.len() - chunk.stats.present();
        let (mut levels, mut notes) = (Vec::new(), Vec::from_iter(not_numbers));
        if format == ColumnFormat::Category {
            let found = Levels::new(&chunk.dictionary, missing, declared)?;
            chunk.values.iter_mut().for_each(|value| *value = found.codes[*value as u32 as usize]);
            let cells = chunk.dictionary.iter().zip(&found.codes);
            n_missing = cells.filter(|(_, code)| code.is_nan()).map(|(seen, _)| seen.count).sum();
            levels = found.labels;
            notes.extend(found.notes);
        }
        chunk.values.shrink_to_fit();

        let (name, values) = (name.clone(), chunk.values);
        let value_type = match (&format, levels.first()) {
            (ColumnFormat::Category, first) => {
                first.map_or(ValueType::Text, |level| Value::from(level).value_type())
            }
            (ColumnFormat::Date { .. }, _) => ValueType::Date,
            _ if self.file_columns.durations[at] => ValueType::Duration,
            _ => ValueType::Number,
        };
        Ok(Outcome::Read(Column {
            name,
            position: at,
            format,
            value_type,
            values,
            levels,
            n_missing,
            notes,
        }))
    }
}

fn file_changed() -> Error {
    Error::input("the file changed while it was being read")
}

fn too_many_cells() -> Error {
    let remedy = Remedy::new("leave out columns with {}, or read it in batches");
    Error::input(format!("the table has more cells than the limit of {MAX_CELLS}"))
        .with_remedy(remedy.setting_name("drop"))
}
