//! LIBSVM files: a line for each row, as `label qid:3 7:0.5 12:1 # comment`.
//!
//! A feature is named by its index, as written, and only the indices that occur become columns. So it
//! makes no difference whether a file counts from 0 or from 1, or how large its indices are.

use std::io::{BufRead, BufReader, Read};

use foldhash::HashMap;
use tuidao_core::cell::text::quoted;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Remedy, Result, memory};

use crate::block::LineNumbers;
use crate::file::{FileFormat, read_failed};
use crate::layout::Layout;
use crate::limits::MAX_ROW_BYTES;
use crate::options::ReadOptions;
use crate::table::{Column, Table};

/// The rows and stored values, together, that are read at a time.
const BATCH_LEN: usize = 1 << 20;
/// A table with at most this many cells for each stored value is kept dense, which every model takes.
const MAX_CELLS_PER_VALUE: usize = 8;

/// The words of a line before any comment.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim_start_matches('\u{feff}');
    line.split('#').next().unwrap_or_default().split_ascii_whitespace()
}

/// Whether a file that starts with `head` is LIBSVM: its first line with more than a label has pairs.
pub fn is_libsvm(head: &[u8], options: &ReadOptions) -> bool {
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let is_pair = |word: &str| {
        let is_index = |index: &str| index == "qid" || index.parse::<u64>().is_ok();
        word.split_once(':').is_some_and(|(index, value)| is_index(index) && is_number(value))
    };
    let text = String::from_utf8_lossy(head);
    // The head may end within a word, so only the first few count.
    let mut lines = text.lines().map(|line| Vec::from_iter(words(line).take(3)));
    let first = lines.find(|words| words.len() > 1 || !words.iter().all(|word| is_number(word)));
    options.has_header().is_none()
        && options.separator.is_none()
        && first.is_some_and(|words| {
            let has_label = words[0].split(',').all(is_number) && words.len() > 1;
            words[usize::from(has_label)..].iter().all(|word| is_pair(word))
        })
}

/// Some rows, with their indices as they were written.
struct RawRows {
    /// NaN where a line has none.
    labels: Vec<f64>,
    queries: Vec<f64>,
    starts: Vec<usize>,
    indices: Vec<u64>,
    values: Vec<f64>,
    lines: LineNumbers,
}

impl RawRows {
    fn new() -> Self {
        let (labels, queries, indices, values, lines) = Default::default();
        Self { labels, queries, starts: vec![0], indices, values, lines }
    }

    fn push(&mut self, text: &str, line: usize) -> Result<()> {
        let mut words = words(text).peekable();
        if words.peek().is_none() {
            return Ok(());
        }
        let refuse = |word: &str, expected: &str| {
            Error::input(format!("a LIBSVM file needs {expected}, but has {}", quoted(word)))
        };
        let number = |text: &str| text.parse::<f64>().ok().filter(|value| !value.is_infinite());
        let label = match words.next_if(|word| !word.contains(':')) {
            Some(word) => number(word).ok_or_else(|| refuse(word, "one number as a label"))?,
            None => f64::NAN,
        };
        let mut query = f64::NAN;
        memory::reserve(&mut self.indices, text.len() / 4 + 1)?;
        memory::reserve(&mut self.values, text.len() / 4 + 1)?;
        for word in words {
            let bad = || refuse(word, "pairs such as 7:0.5");
            let (index, value) = word.split_once(':').ok_or_else(bad)?;
            let value = number(value).ok_or_else(bad)?;
            if index == "qid" {
                query = value;
            } else {
                self.indices.push(index.parse().map_err(|_| bad())?);
                self.values.push(value);
            }
        }
        memory::reserve(&mut self.labels, 1)?;
        memory::reserve(&mut self.queries, 1)?;
        memory::reserve(&mut self.starts, 1)?;
        self.labels.push(label);
        self.queries.push(query);
        self.starts.push(self.values.len());
        self.lines.push(line);
        Ok(())
    }

    /// The rows in `width` columns. An index that `column_of` does not know is left out.
    fn to_matrix(
        &self,
        width: usize,
        column_of: impl Fn(u64) -> Option<usize>,
    ) -> Result<Matrix<'static>> {
        let mut rows = SparseRows::new(width);
        for row in self.starts.windows(2) {
            let entry = |at: usize| Some((column_of(self.indices[at])?, self.values[at]));
            rows.push_row((row[0]..row[1]).filter_map(entry))?;
        }
        rows.into_matrix()
    }
}

struct LineReader<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    line: usize,
    n_rows: usize,
    monitor: Monitor,
}

impl<'a> LineReader<'a> {
    fn open(input: Box<dyn Read + 'a>, options: &ReadOptions) -> Result<Self> {
        let given = [
            ("decimal", options.decimal.is_some()),
            ("encoding", options.encoding.is_some()),
            ("skip_rows", options.skip_rows.is_some()),
            ("fill_short_rows", options.fill_short_rows),
            ("date_order", options.date_order.is_some()),
            ("earliest_year", options.earliest_year.is_some()),
            ("missing", !options.missing.is_empty()),
            ("carrying a column", !options.carry.is_empty()),
            ("a column's type", !options.types.is_empty()),
        ];
        match given.into_iter().find(|&(_, is_given)| is_given) {
            Some((setting, _)) => Err(Error::parameter(setting, "does not apply to a LIBSVM file")),
            None => {
                let monitor = options.monitor.clone();
                Ok(Self { input: BufReader::new(input), line: 0, n_rows: 0, monitor })
            }
        }
    }

    /// Adds a batch to `rows`, and says whether there were any.
    fn read_into(&mut self, rows: &mut RawRows) -> Result<bool> {
        let (n_rows, n_values, mut bytes) = (rows.lines.len(), rows.values.len(), Vec::new());
        while rows.lines.len() + rows.values.len() < n_rows + n_values + BATCH_LEN {
            bytes.clear();
            let mut limited = self.input.by_ref().take(MAX_ROW_BYTES as u64 + 1);
            if limited.read_until(b'\n', &mut bytes).map_err(read_failed)? == 0 {
                break;
            }
            self.line += 1;
            match bytes.len() > MAX_ROW_BYTES {
                true => Err(Error::input(format!(
                    "a row passes the limit of {} MiB",
                    MAX_ROW_BYTES >> 20
                ))),
                false => rows.push(&String::from_utf8_lossy(&bytes), self.line),
            }
            .map_err(|why| why.at_line(self.line as u64))?;
        }
        self.n_rows += rows.lines.len() - n_rows;
        self.monitor.report("rows", self.n_rows, None)?;
        Ok(rows.lines.len() > n_rows)
    }
}

/// A table with the columns "label" and perhaps "qid", and with the features as one matrix.
pub fn load(input: Box<dyn Read + '_>, options: &ReadOptions) -> Result<Table> {
    let (mut reader, mut rows) = (LineReader::open(input, options)?, RawRows::new());
    while reader.read_into(&mut rows)? {}
    let mut columns: HashMap<u64, usize> = rows.indices.iter().map(|&index| (index, 0)).collect();
    for name in &options.drop {
        if name.parse().ok().and_then(|index| columns.remove(&index)).is_none() {
            return Err(Error::input(format!("the file has no index {} to drop", quoted(name))));
        }
    }
    let mut indices: Vec<u64> = columns.keys().copied().collect();
    if indices.is_empty() {
        return Err(Error::input("the LIBSVM file has no features"));
    }
    indices.sort_unstable();
    columns.extend(indices.iter().copied().zip(0..));
    let mut x = rows.to_matrix(indices.len(), |index| columns.get(&index).copied())?;
    if x.nrows().saturating_mul(x.ncols()) <= MAX_CELLS_PER_VALUE * x.n_stored() {
        let values: Vec<f64> = x.try_to_dmatrix()?.data.into();
        x = Matrix::new(values, x.nrows(), x.ncols(), tuidao_core::matrix::Order::ColumnMajor)?;
    }
    let names = indices.iter().map(u64::to_string).collect();
    let x = x.with_schema(&Schema::new(vec![ColumnKind::Number; indices.len()], Some(names))?)?;

    let mut named = vec![Column::of_numbers("label", 0, rows.labels)];
    if rows.queries.iter().any(|query| !query.is_nan()) {
        named.push(Column::of_numbers("qid", 1, rows.queries));
    }
    Ok(Table::with_indexed_features(named, x, rows.lines, FileFormat::Libsvm))
}

/// A later file, read for the columns of a layout.
pub struct LibsvmBatches<'a> {
    reader: LineReader<'a>,
    width: usize,
    /// The column of each index, if the model's columns are named by them.
    columns: Option<HashMap<u64, usize>>,
    /// Otherwise the index of its first column, once that is known.
    first_index: Option<u64>,
}

impl<'a> LibsvmBatches<'a> {
    pub fn open(input: Box<dyn Read + 'a>, options: &ReadOptions, layout: &Layout) -> Result<Self> {
        let by_name = |names: &[String]| {
            let pair = |(name, column): (&String, usize)| match name.parse() {
                Ok(index) => Ok((index, column)),
                Err(_) => Err(Error::input(format!(
                    "the model needs a column {}, but a LIBSVM file has only indices",
                    quoted(name)
                ))),
            };
            names.iter().zip(0..).map(pair).collect()
        };
        let columns: Option<_> = layout.schema().names().map(by_name).transpose()?;
        if columns.is_some() && options.first_index.is_some() {
            return Err(Error::parameter(
                "first_index",
                "is only for a model without column names",
            ));
        }
        Ok(Self {
            reader: LineReader::open(input, options)?,
            width: layout.schema().n_columns(),
            first_index: options.first_index,
            columns,
        })
    }

    /// The next rows, and their lines.
    pub fn next_batch(&mut self) -> Result<Option<(Matrix<'static>, LineNumbers)>> {
        let mut rows = RawRows::new();
        if !self.reader.read_into(&mut rows)? {
            return Ok(None);
        }
        let x = match &self.columns {
            // An index that the fit did not see was 0 in all of its rows, so it has no effect.
            Some(columns) => rows.to_matrix(self.width, |index| columns.get(&index).copied())?,
            None => {
                let first = self.first_index(&rows)?;
                rows.to_matrix(self.width, |index| Some((index - first) as usize))?
            }
        };
        Ok(Some((x, rows.lines)))
    }

    /// Whether the file counts from 0 or from 1. Fails if `rows` do not show it, or pass the last column.
    fn first_index(&mut self, rows: &RawRows) -> Result<u64> {
        let (width, has) = (self.width as u64, |index: u64| rows.indices.contains(&index));
        let shown = || if has(0) { Some(0) } else { has(width).then_some(1) };
        let Some(first) = self.first_index.or_else(shown) else {
            let remedy = Remedy::new("give {} or {}");
            return Err(Error::input("the file does not show whether its indices start at 0 or 1")
                .with_remedy(remedy.setting("first_index", 0).setting("first_index", 1)));
        };
        self.first_index = Some(first);
        let Some(at) = rows.indices.iter().position(|&index| index.wrapping_sub(first) >= width)
        else {
            return Ok(first);
        };
        let (last, index) = (first + width - 1, rows.indices[at]);
        let row = rows.starts.partition_point(|&start| start <= at) - 1;
        Err(Error::input(format!(
            "the model has the indices {first} to {last}, but there is {index}"
        ))
        .at_line(rows.lines.get(row) as u64))
    }
}
