//! The CSV tokenizer: text into rows and cells.
//!
//! This is RFC 4180, widened in ways that the `csv` crate does not offer: runs of blanks as a
//! separator, padding before a quote, an error for a quote that never closes, and a way to find
//! where a row ends without splitting it, so that blocks can be split in parallel.

use memchr::{memchr, memchr_iter, memchr2};
use tuidao_core::cell::text::trim;
use tuidao_core::simd::{prefetch, vectorized};
use tuidao_core::{Error, Result};

use super::scanner::{DelimiterScanner, Window, is_line_end};
use crate::spans::CellSpans;
use crate::{MAX_CELL_BYTES, MAX_COLUMNS, Separator};

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub separator: Separator,
    pub quote: u8,
}

impl Dialect {
    fn is_padding(self, byte: u8) -> bool {
        byte == b' ' || byte == b'\t' && self.separator != Separator::TAB
    }

    /// The start of the first row after `from`, where `text` starts with a row.
    pub fn next_row(self, text: &str, from: usize) -> Option<usize> {
        let bytes = text.as_bytes();
        let line_end = |from: usize| Some(from + memchr2(b'\n', b'\r', bytes.get(from..)?)?);
        let (mut at, mut end) = (0, line_end(from)?);
        while let Some(quote) = memchr(self.quote, &bytes[at..end]).map(|found| at + found) {
            let opens = self.starts_cell(&text[..quote]);
            at = 1 + if opens { self.closing_quote(bytes, quote)? } else { quote };
            if at > end {
                end = line_end(at)?;
            }
        }
        Some(after_line_end(bytes, end))
    }

    fn starts_cell(self, before: &str) -> bool {
        let padding = before.bytes().rev().take_while(|&byte| self.is_padding(byte)).count();
        let last = before[..before.len() - padding].chars().next_back();
        last.is_none_or(|last| last == '\n' || last == '\r' || last == self.separator.0)
            || padding > 0 && self.separator == Separator::SPACE
    }

    fn closing_quote(self, bytes: &[u8], opening: usize) -> Option<usize> {
        let mut at = opening + 1;
        loop {
            at += memchr(self.quote, &bytes[at..])?;
            if bytes.get(at + 1) != Some(&self.quote) {
                return Some(at);
            }
            at += 2;
        }
    }
}

fn after_line_end(bytes: &[u8], end: usize) -> usize {
    (end + 1 + usize::from(bytes[end..].starts_with(b"\r\n"))).min(bytes.len())
}

/// The start of the second line, whatever quotes the first has.
pub fn next_line(text: &str) -> Option<usize> {
    memchr2(b'\n', b'\r', text.as_bytes()).map(|end| after_line_end(text.as_bytes(), end))
}

/// The number of line ends, of any system.
pub fn count_lines(text: &str) -> usize {
    let bytes = text.as_bytes();
    let lone = memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count();
    memchr_iter(b'\n', bytes).count() + lone
}

/// A cursor over the rows of some text.
pub struct Tokenizer<'a> {
    text: &'a str,
    dialect: Dialect,
    scanner: DelimiterScanner,
    /// Where the next row starts, and on which line.
    pub at: usize,
    pub line: usize,
}

impl<'a> Tokenizer<'a> {
    pub fn new(text: &'a str, line: usize, dialect: Dialect) -> Self {
        let first = dialect.separator.0.encode_utf8(&mut [0; 4]).as_bytes()[0];
        let separators = [first, if dialect.separator == Separator::SPACE { b'\t' } else { first }];
        let scanner = DelimiterScanner::new(separators, text.as_bytes());
        Self { text, dialect, scanner, at: 0, line }
    }

    /// Appends the next row's cells, unquoted and unpadded, to `cells`, and returns its line.
    pub fn next(&mut self, cells: &mut CellSpans<'a>) -> Result<Option<usize>> {
        let (bytes, line, before) = (self.text.as_bytes(), self.line, cells.spans.len());
        if self.at == bytes.len() {
            return Ok(None);
        }
        let (separator, mut at) = (self.dialect.separator, self.at);
        loop {
            if separator.0.is_ascii()
                && separator != Separator::SPACE
                && bytes.get(at) != Some(&self.dialect.quote)
            {
                at = vectorized(
                    #[inline(always)]
                    || self.plain_cells(at, cells),
                );
            }
            let start = self.after_padding(at);
            if bytes.get(start) == Some(&self.dialect.quote) {
                at = self.quoted_cell(start, cells)?;
            } else {
                at = self.cell_end(start);
                cells.push_part(trim(&self.text[start..at]));
            }
            if at - start > MAX_CELL_BYTES || cells.spans.len() - before > MAX_COLUMNS {
                return Err(too_large(line, cells.spans.len() - before));
            }
            let next = if separator == Separator::SPACE { self.after_padding(at) } else { at };
            if matches!(bytes.get(next), None | Some(b'\n' | b'\r')) {
                (self.at, self.line) = (after_line_end(bytes, next), self.line + 1);
                return Ok(Some(line));
            }
            at += separator.0.len_utf8();
        }
    }

    /// Takes some cells that have no quotes or padding and end in a separator, and returns where
    /// the next one starts.
    #[inline(always)]
    fn plain_cells(&mut self, mut at: usize, cells: &mut CellSpans<'a>) -> usize {
        /// The most text in a call, far below the limit on a cell.
        const SPAN: usize = 1024;
        let (bytes, Dialect { separator, quote }) = (self.text.as_bytes(), self.dialect);

        // Whether the byte before the window is a separator, and whether a plain cell may not end in it.
        let (mut after_separator, mut after_edge) = (1, 0);
        for base in (at..bytes.len().min(at + SPAN)).step_by(64) {
            // Another thread wrote the text.
            prefetch(bytes, base + 2 * SPAN);
            let window = Window::new(&bytes[base..]);
            let separators = window.mask(|byte| byte == separator.0 as u8);
            let edges =
                window.mask(|byte| !byte.is_ascii_graphic() | (byte == quote)) & !separators;
            let line_ends = window.mask(is_line_end);
            let stops = line_ends
                | edges & (separators << 1 | after_separator)
                | separators & (edges << 1 | after_edge);
            let mut ends = separators & stops.wrapping_sub(1) & !stops;
            let len = cells.spans.len() + ends.count_ones() as usize;
            let mut start = at as u32;
            at = ends.checked_ilog2().map_or(at, |last| base + last as usize + 1);
            // Eight cells at a time, whether there are so many or not, spare a branch for each.
            while ends != 0 {
                cells.spans.extend((0..8).map(|_| {
                    let end = base as u32 + ends.trailing_zeros();
                    ends &= ends.wrapping_sub(1);
                    (std::mem::replace(&mut start, end + 1), end)
                }));
            }
            cells.spans.truncate(len);
            if stops != 0 {
                self.scanner.move_to(base, separators | line_ends);
                break;
            }
            (after_separator, after_edge) = (separators >> 63, edges >> 63);
        }
        at
    }

    #[inline]
    fn after_padding(&self, at: usize) -> usize {
        let rest = &self.text.as_bytes()[at..];
        at + rest.iter().take_while(|&&byte| self.dialect.is_padding(byte)).count()
    }

    #[inline]
    fn cell_end(&mut self, mut at: usize) -> usize {
        let bytes = self.text.as_bytes();
        loop {
            at = self.scanner.next(bytes, at);
            // The scanner finds only the first byte of a separator that has several.
            if bytes.get(at).is_none_or(u8::is_ascii)
                || self.text[at..].starts_with(self.dialect.separator.0)
            {
                return at;
            }
            at += 1;
        }
    }

    /// Adds the cell whose quote opens at `start`, and returns where it ends.
    fn quoted_cell(&mut self, start: usize, cells: &mut CellSpans<'a>) -> Result<usize> {
        let closing = self.dialect.closing_quote(self.text.as_bytes(), start);
        let closing = closing.ok_or_else(|| unclosed(self.line))?;
        let (inside, end) = (&self.text[start + 1..closing], self.cell_end(closing + 1));
        let quote = self.dialect.quote;
        let plain = !inside.bytes().any(|byte| byte == quote || byte == b'\n' || byte == b'\r');
        let lines = if plain { 0 } else { count_lines(inside) };
        if end > closing + 1 && !trim(&self.text[closing + 1..end]).is_empty() {
            // Within a line this is text that starts with a quotation. Across lines, the quote
            // that seemed to close the cell opens a later one.
            cells.push_part(trim(&self.text[start..end]));
            return if lines == 0 { Ok(end) } else { Err(unclosed(self.line)) };
        }
        self.line += lines;
        if plain {
            cells.push_part(trim(inside));
        } else {
            let quote = &self.text[start..=start];
            cells.push_unescaped(
                &trim(inside).replace(&quote.repeat(2), quote).replace("\r\n", "\n"),
            );
        }
        Ok(end)
    }
}

fn unclosed(line: usize) -> Error {
    let error = Error::input("a quote that is never closed opens").at_line(line as u64);
    error.with_remedy("close it, or remove it")
}

fn too_large(line: usize, cells: usize) -> Error {
    let error = if cells > MAX_COLUMNS {
        Error::input(format!("the limit on columns, {MAX_COLUMNS}, is passed"))
    } else {
        Error::input(format!("cell {cells} passes the limit of {} MiB", MAX_CELL_BYTES >> 20))
            .with_remedy("is a quote left open?")
    };
    error.at_line(line as u64)
}
