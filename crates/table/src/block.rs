//! A block of rows, parsed into a chunk of values and statistics for each column.

use tuidao_core::cell::text::has_no_value;
use tuidao_core::simd::vectorized;
use tuidao_core::{Result, memory};

use crate::carried::CarriedColumn;
use crate::cell::number::{self, Decimal};
use crate::cell::{MissingValues, date, swar};
use crate::dictionary::Dictionary;
use crate::options::DateOrder;
use crate::spans::CellSpans;
use crate::stats::{ColumnStats, FastNumberStats, Occurrence};

/// How to parse a column's cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParseMode {
    /// Not at all.
    Skip,
    /// Gather statistics, but store no values.
    StatsOnly,
    /// Numbers, with this mark where a cell leaves it open.
    Number(Decimal),
    /// Dates, in this order where a cell leaves it open.
    Date(DateOrder),
    /// Codes of the distinct cells.
    Text,
}

/// How to parse blocks.
#[derive(Clone)]
pub struct ParseOptions {
    pub modes: Vec<ParseMode>,
    /// The columns known to hold dates, in which 20240131 is one.
    pub known_dates: Vec<bool>,
    pub missing: MissingValues,
    pub earliest_year: Option<i16>,
    /// Whether a row of nothing but separators is a row.
    pub keeps_empty_rows: bool,
    /// The line of a row of totals, to pass over.
    pub totals: Option<usize>,
    /// The positions of the columns whose cells are also kept as text.
    pub carried: Vec<usize>,
}

impl ParseOptions {
    /// Whether the cells at `position` are needed at all.
    #[cfg(feature = "parquet")]
    pub fn reads(&self, position: usize) -> bool {
        self.modes[position] != ParseMode::Skip || self.carried.contains(&position)
    }
}

pub struct Block {
    pub columns: Vec<ColumnChunk>,
    /// Each with its position.
    pub carried: Vec<(usize, CarriedColumn)>,
    pub lines: LineNumbers,
    /// The rows of bare separators, which `columns` lack: how many rows come before each, and its line.
    pub bare_rows: Vec<(usize, usize)>,
    /// The cells of the last row of text.
    pub last_row: Vec<String>,
    /// The size of the rows as text.
    pub bytes: usize,
}

impl Block {
    pub fn new(parsing: &ParseOptions, rows: usize) -> Self {
        let columns = parsing.modes.iter().zip(&parsing.known_dates);
        let columns = columns
            .map(|(&mode, &known_dates)| {
                ColumnChunk::new(mode, known_dates, parsing.earliest_year, rows)
            })
            .collect();
        Self {
            columns,
            carried: parsing.carried.iter().map(|&at| (at, CarriedColumn::default())).collect(),
            lines: LineNumbers::default(),
            bare_rows: Vec::new(),
            last_row: Vec::new(),
            bytes: 0,
        }
    }

    /// Adds the rows on `lines`, whose `cells` follow one another, a column at a time.
    pub fn extend(&mut self, cells: &CellSpans, lines: &[usize], missing: &MissingValues) {
        let rows = cells.spans.chunks_exact(self.columns.len()).zip(lines);
        let (mut batch, mut column_spans) = (swar::Batch::new(), [(0, 0); swar::BATCH]);
        for (column, chunk) in self.columns.iter_mut().enumerate() {
            let spans = rows.clone().map(|(row, &line)| (row[column], line));
            match chunk.mode {
                ParseMode::Skip => {}
                ParseMode::Text => {
                    let cells = spans.map(|(span, line)| (cells.get(span), line));
                    chunk.dictionary.extend(cells, &mut chunk.values);
                }
                ParseMode::Number(decimal) if !chunk.known_dates => {
                    let mut rest = spans;
                    for lines in lines.chunks(swar::BATCH) {
                        let spans = &mut column_spans[..lines.len()];
                        spans.iter_mut().zip(&mut rest).for_each(|(span, cell)| *span = cell.0);
                        batch.read(cells.text.as_bytes(), spans, decimal);
                        chunk.extend_numbers(cells, spans, lines, &batch, missing);
                    }
                }
                _ => spans.for_each(|(span, line)| chunk.push(cells.get(span), line, missing)),
            }
        }
        for (column, carried) in &mut self.carried {
            rows.clone().for_each(|(row, _)| carried.push(cells.get(row[*column])));
        }
        lines.iter().for_each(|&line| self.lines.push(line));
    }
}

/// One column of some rows.
pub struct ColumnChunk {
    pub mode: ParseMode,
    pub known_dates: bool,
    earliest_year: Option<i16>,
    /// A number, a date or a position in `dictionary` for each row, if the mode stores any.
    pub values: Vec<f64>,
    pub dictionary: Dictionary,
    pub stats: ColumnStats,
}

impl ColumnChunk {
    fn new(mode: ParseMode, known_dates: bool, earliest_year: Option<i16>, rows: usize) -> Self {
        let values =
            Vec::with_capacity(if matches!(mode, ParseMode::Skip | ParseMode::StatsOnly) {
                0
            } else {
                rows
            });
        Self {
            mode,
            known_dates,
            earliest_year,
            values,
            dictionary: Dictionary::default(),
            stats: ColumnStats::default(),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, cell: &str, line: usize, missing: &MissingValues) {
        let seen = Occurrence { cell, line, count: 1 };
        let value = match self.mode {
            ParseMode::Text => f64::from(self.dictionary.add(seen) as u32),
            _ => self.parse_cell(seen, missing),
        };
        self.store(value);
    }

    /// The same as pushing each cell, where `batch` has read most numbers already.
    #[inline(never)]
    fn extend_numbers(
        &mut self,
        cells: &CellSpans,
        spans: &[(u32, u32)],
        lines: &[usize],
        batch: &swar::Batch,
        missing: &MissingValues,
    ) {
        const { assert!(swar::BATCH <= FastNumberStats::CAPACITY && swar::BATCH <= 64) };
        let (mut values, len) = (std::mem::take(&mut self.values), spans.len().min(swar::BATCH));
        let done = values.len();
        values.resize(done + len, f64::NAN);
        let out = &mut values[done..][..len];
        // A bit for each cell. The first of each pattern takes the slow path, which notes it as an example.
        let mut seen = self.stats.patterns_seen();
        let is_fast = |k: usize, seen: u64| seen >> (batch.get(k).pattern % 64) & 1 == 1;
        let slow = vectorized(
            #[inline(always)]
            move || {
                let mut slow = 0u64;
                for (k, span) in spans[..len.min(swar::BATCH)].iter().enumerate() {
                    slow |= u64::from(!is_fast(k, seen) & (span.0 < span.1)) << k;
                }
                slow
            },
        );
        let declared = missing
            .possible_values()
            .flat_map(|value| (0..len).filter(move |&k| batch.get(k).value == value));
        let declared = declared.fold(0u64, |cells, k| cells | 1 << k);
        let (mut parsed, mut waiting) = (0u64, slow | declared);
        while waiting != 0 {
            let k = waiting.trailing_zeros() as usize;
            waiting &= waiting - 1;
            if !is_fast(k, seen) || declared >> k & 1 == 1 {
                let cell = Occurrence { cell: cells.get(spans[k]), line: lines[k], count: 1 };
                out[k] = self.parse_cell(cell, missing);
                (parsed, seen) = (parsed | 1 << k, self.stats.patterns_seen());
            }
        }
        let start = FastNumberStats::new(&self.stats);
        let fast_stats = vectorized(
            #[inline(always)]
            move || {
                let mut fast_stats = start;
                for (k, out) in out[..len.min(swar::BATCH)].iter_mut().enumerate() {
                    let (fast, is_taken) =
                        (batch.get(k), (parsed >> k & 1 == 0) & is_fast(k, seen));
                    fast_stats.add(fast, is_taken);
                    *out = if is_taken { fast.value } else { *out };
                }
                fast_stats
            },
        );
        self.stats.add_fast(&fast_stats);
        // Kept out of the loop above, as real decimal commas prove themselves within a few rows.
        if self.stats.only_with[1].count > 0 && !self.stats.commas.is_decimal {
            let numbers = values[done..].iter().zip(spans).filter(|(value, _)| !value.is_nan());
            numbers.for_each(|(_, &span)| self.stats.commas.add(cells.get(span)));
        }
        self.values = values;
    }

    #[inline]
    pub fn store(&mut self, value: f64) {
        if self.mode != ParseMode::StatsOnly {
            self.values.push(value);
        }
    }

    /// Adds a cell to the statistics, and returns its value if it has one.
    #[inline(never)]
    fn parse_cell(&mut self, seen: Occurrence, missing: &MissingValues) -> f64 {
        let cell = seen.cell;
        if cell.is_empty() || missing.has_text(cell) {
            return f64::NAN;
        }
        if self.known_dates || matches!(self.mode, ParseMode::Date(_)) {
            let date = date::parse(cell, self.earliest_year)
                .or_else(|| date::parse_compact(cell).filter(|_| self.known_dates));
            if let Some(date) = date {
                return self.record_date(date, seen);
            }
        }
        if let Some((number, unit)) = number::parse(cell) {
            let decimal =
                if let ParseMode::Number(decimal) = self.mode { decimal } else { Decimal::Point };
            let value = number.value(decimal);
            if missing.has_number(value) {
                return f64::NAN;
            }
            self.stats.add_number(number, &unit, seen);
            return value;
        }
        if let Some(date) = date::parse(cell, self.earliest_year) {
            return self.record_date(date, seen);
        }
        if !has_no_value(cell) {
            self.stats.add_text(seen);
        }
        f64::NAN
    }

    fn record_date(&mut self, date: date::Date, seen: Occurrence) -> f64 {
        self.stats.add_date(date, seen);
        date.value(if let ParseMode::Date(order) = self.mode { order } else { DateOrder::Dmy })
    }

    /// Gathers the statistics of the cells in the dictionary, parsing each distinct one once.
    pub fn parse_dictionary(&mut self, missing: &MissingValues) {
        let dictionary = std::mem::take(&mut self.dictionary);
        for seen in dictionary.iter() {
            self.parse_cell(seen, missing);
        }
        self.dictionary = dictionary;
    }

    /// Makes room for about `rows` rows, if the mode stores any.
    pub fn try_reserve(&mut self, rows: usize) {
        if !matches!(self.mode, ParseMode::Skip | ParseMode::StatsOnly)
            && self.values.try_reserve_exact(rows).is_ok()
        {
            memory::advise_huge_pages(self.values.as_ptr(), self.values.capacity());
        }
    }

    /// Adds the rows that follow.
    pub fn append(&mut self, next: &Self) -> Result<()> {
        self.stats.merge(&next.stats);
        memory::reserve(&mut self.values, next.values.len())?;
        self.dictionary.reserve_for(&next.dictionary)?;
        match self.mode {
            ParseMode::Skip | ParseMode::StatsOnly => {}
            ParseMode::Number(_) | ParseMode::Date(_) => {
                self.values.extend_from_slice(&next.values)
            }
            ParseMode::Text => {
                let codes: Vec<f64> =
                    next.dictionary.iter().map(|seen| self.dictionary.add(seen) as f64).collect();
                self.values.extend(next.values.iter().map(|&code| codes[code as u32 as usize]));
            }
        }
        Ok(())
    }
}

/// The line of each row, run-length encoded.
#[derive(Clone, Debug, Default)]
pub struct LineNumbers {
    /// The first row and line of each run of rows on consecutive lines.
    runs: Vec<(usize, usize)>,
    len: usize,
}

impl LineNumbers {
    /// `len` rows on the lines from `first`.
    #[cfg(feature = "parquet")]
    pub fn run(first: usize, len: usize) -> Self {
        Self { runs: vec![(0, first)], len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, line: usize) {
        if self.runs.last().is_none_or(|&(row, first)| first + (self.len - row) != line) {
            self.runs.push((self.len, line));
        }
        self.len += 1;
    }

    pub fn append(&mut self, next: &Self) -> Result<()> {
        memory::reserve(&mut self.runs, next.runs.len())?;
        self.runs.extend(next.runs.iter().map(|&(row, line)| (self.len + row, line)));
        self.len += next.len;
        Ok(())
    }

    pub fn get(&self, row: usize) -> usize {
        assert!(row < self.len, "there are {} rows, so no row {row}", self.len);
        let (first_row, line) = self.runs[self.runs.partition_point(|run| run.0 <= row) - 1];
        line + (row - first_row)
    }
}
