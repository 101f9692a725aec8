//! Dialect sniffing: which separator and quote a file uses.
//!
//! `csv-nose` proposes them. It knows no runs of spaces and always finds some separator, even in a
//! single column of dates, so its answer gives way to a usual one that gives more rows the same width.

use std::collections::BTreeMap;

use csv_nose::Sniffer;

use super::tokenizer::{Dialect, Tokenizer};
use tuidao_core::cell::text::has_no_value;

use crate::cell::number;
use crate::options::{ReadOptions, Separator};
use crate::spans::CellSpans;

const USUAL: [char; 4] = [',', ';', '\t', '|'];
const SAMPLE_ROWS: usize = 200;
const SNIFFED_BYTES: usize = 1 << 14;

/// One of a file's first rows that are not blank.
pub struct Row {
    pub cells: Vec<String>,
    pub start: Position,
    /// Where the next row starts.
    pub next: Position,
}

/// A place in a text.
#[derive(Clone, Copy)]
pub struct Position {
    pub byte: usize,
    pub line: usize,
}

/// The first rows of `text`, up to any fault, which the full reading will report.
pub fn sample(text: &str, line: usize, dialect: Dialect) -> Vec<Row> {
    let (mut rows, mut cells) = (Tokenizer::new(text, line, dialect), CellSpans::new(text));
    let (mut sample, mut start) = (Vec::new(), 0);
    while sample.len() < SAMPLE_ROWS
        && let Ok(Some(line)) = rows.next(&mut cells)
    {
        if cells.spans.iter().any(|span| span.0 < span.1) {
            let (start, next) =
                (Position { byte: start, line }, Position { byte: rows.at, line: rows.line });
            sample.push(Row { cells: cells.copy(0..cells.spans.len()), start, next });
        }
        cells.spans.clear();
        start = rows.at;
    }
    sample
}

/// The commonest number of cells above one, and how many rows have it.
pub fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    for row in rows.iter().filter(|row| row.cells.len() > 1) {
        *counts.entry(row.cells.len()).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or((1, 0))
}

pub fn find(text: &str, separator: Option<Separator>, options: &ReadOptions) -> Dialect {
    let end = (0..=SNIFFED_BYTES.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    let head = &text[..end.unwrap_or(0)];
    let sniffed = Sniffer::new().sniff_bytes(head.as_bytes()).ok().map(|found| found.dialect);
    let proposed = sniffed.as_ref().map(|dialect| char::from(dialect.delimiter));
    let single_quotes = sniffed.is_some_and(|dialect| dialect.quote.char() == Some(b'\''));
    let dialect = |separator: Separator| {
        let has = |pattern: String| head.contains(&pattern);
        let single = single_quotes
            && !head.contains('"')
            && has(format!("{}'", separator.0))
            && (has(format!("'{}", separator.0)) || has("'\n".into()) || has("'\r".into()));
        Dialect { separator, quote: if single { b'\'' } else { b'"' } }
    };
    if let Some(separator) = separator {
        return dialect(separator);
    }
    if options.header != Some(false) && is_one_column_with_commas(head) {
        return dialect(Separator(';'));
    }

    let mut candidates: Vec<char> = proposed.filter(|c| USUAL.contains(c)).into_iter().collect();
    candidates.extend(USUAL.iter().filter(|&&usual| Some(usual) != proposed));
    candidates.extend(proposed.filter(|c| "^~".contains(*c)));
    candidates.extend(['，', '；'].into_iter().filter(|&wide| head.contains(wide)));
    let between_digits = |(at, _)| {
        let digit = |c: char| c.is_ascii_digit();
        head[..at].ends_with(digit) && head[at + 1..].starts_with(digit)
    };
    if head.match_indices(',').all(between_digits) {
        // They may all be decimal commas, so any other separator that does as well comes first.
        candidates.sort_by_key(|&candidate| candidate == ',');
    }
    candidates.push(' ');
    let mut best = (dialect(Separator(',')), 0);
    for candidate in candidates.into_iter().map(|candidate| dialect(Separator(candidate))) {
        let even_rows = even_rows(text, candidate);
        if even_rows > best.1 {
            best = (candidate, even_rows);
        }
    }
    best.0
}

/// Whether `head` is a name above numbers such as 1,5.
fn is_one_column_with_commas(head: &str) -> bool {
    let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty()).take(SAMPLE_ROWS);
    let number = |line: &str| !line.contains(['\t', ' ']) && number::parse(line).is_some();
    lines.next().is_some_and(|name| !name.contains(USUAL))
        && head.contains(',')
        && lines.all(|line| number(line) || has_no_value(line))
}

/// How many of the first rows `dialect` splits into the same number of cells.
fn even_rows(text: &str, dialect: Dialect) -> usize {
    let rows = sample(text, 1, dialect);
    let (width, count) = usual_width(&rows);
    if dialect.separator != Separator::SPACE {
        return if USUAL.contains(&dialect.separator.0) || count == rows.len() { count } else { 0 };
    }
    // Spaces also stand between words and after other separators, so they must do better.
    let body = || rows.iter().filter(|row| row.cells.len() == width).flat_map(|row| &row.cells);
    let pads = body().filter(|cell| cell.ends_with([',', ';', '|'])).count() >= count;
    let numbers = body().filter(|cell| number::parse(cell).is_some()).count();
    let table = count == rows.len() || numbers > count && 2 * count > rows.len();
    if table && !pads { count } else { 0 }
}
