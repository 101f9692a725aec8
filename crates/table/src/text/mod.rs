//! Delimited text as a series of blocks, which are cut in order and parsed in parallel.

mod cells;
mod decode;
mod dialect;
mod header;
mod split;
mod stops;

use std::io::Read;

use encoding_rs::Encoding;
use tuidao_core::{Error, Result};

use crate::block::{Block, Job};
use crate::cell::show;
use crate::source::{Heading, Origin};
use crate::{Layout, MAX_ROW_BYTES, Reader, Separator};
pub use cells::Cells;
use decode::Decoding;
use split::{Dialect, Rows, count_lines, next_line};

/// The least size of a block. Where blocks end depends on the text alone, not on the threads.
const BLOCK_BYTES: usize = 1 << 19;
/// At least this much is split at a time, and then parsed by columns while it is in the cache.
const TILE_CELLS: usize = 2048;
const TILE_ROWS: usize = 32;

pub struct Text<'a> {
    input: Decoding<'a>,
    /// Text that is decoded but not yet cut, and the line on which it starts.
    pending: String,
    line: usize,
    shape: Shape,
    /// Blocks cut ahead while others were parsed.
    ahead: Option<Result<Vec<Cut>>>,
    /// Strings to use again, as fresh memory costs a fault for each page.
    spare: Vec<String>,
}

/// Whole rows, with their first line and their number of line ends.
struct Cut {
    text: String,
    line: usize,
    lines: usize,
}

#[derive(Clone, Copy)]
struct Shape {
    dialect: Dialect,
    width: usize,
    /// The cells that a row must have: all but those under trailing separators of the header.
    least: usize,
}

impl<'a> Text<'a> {
    /// Reads as far as the first row of data.
    pub fn open(
        input: Box<dyn Read + 'a>,
        reader: &Reader,
        encoding: Option<&'static Encoding>,
        layout: Option<&Layout>,
    ) -> Result<(Self, Heading)> {
        let earlier =
            match layout.and_then(|layout| layout.0.file.as_ref()).map(|file| &file.origin) {
                Some(Origin::Text { encoding, .. }) => Encoding::for_label(encoding.as_bytes()),
                _ => None,
            };
        let dialect = Dialect { separator: Separator(','), quote: b'"' };
        let mut text = Self {
            input: Decoding::new(input, encoding, earlier),
            pending: String::new(),
            line: 1,
            shape: Shape { dialect, width: 0, least: 0 },
            ahead: None,
            spare: Vec::new(),
        };
        text.skip_lines(reader.skip_rows.unwrap_or(0))?;
        text.fill_sample()?;
        let declared = text.declared_separator()?;

        let end = text.pending.rfind(['\n', '\r']).filter(|_| !text.input.finished);
        let head = &text.pending[..end.map_or(text.pending.len(), |end| end + 1)];
        let dialect = dialect::find(head, reader.separator.or(declared), reader);
        let rows = dialect::sample(head, text.line, dialect);
        if rows.is_empty() {
            let mut rows = Rows::new(head, text.line, dialect);
            while rows.next(&mut Cells::new(head))?.is_some() {}
            return Err(Error::input(match reader.skip_rows {
                Some(skipped @ 1..) => format!("the file is empty after --skip-rows {skipped}"),
                _ => "the file is empty".to_owned(),
            }));
        }
        let top = header::find(head, &rows, dialect.separator, reader, layout)?;
        let last = &rows[top.titles.len()].cells;
        let unnamed = last.iter().rev().take_while(|cell| cell.is_empty()).count();
        let in_use = |row: &dialect::Row| row.cells.iter().rposition(|cell| !cell.is_empty());
        let used = rows[top.titles.len()..].iter().filter_map(in_use).max().unwrap_or(0) + 1;
        let least = (top.width - unnamed).max(used).min(top.width);

        text.shape = Shape { dialect, width: top.width, least };
        text.pending.drain(..top.data.0);
        text.line = top.data.1;
        let mut heading = Heading::new(top.names, top.width);
        if let (Some(first), Some(last)) = (top.titles.first(), top.titles.last()) {
            heading.notes.push(if first == last {
                format!("Line {first} is a title, and was skipped.")
            } else {
                format!("Lines {first} to {last} are titles, and were skipped.")
            });
        }
        Ok((text, heading))
    }

    pub fn origin(&self) -> Origin {
        let encoding = self.input.encoding().name().to_owned();
        Origin::Text { encoding, separator: self.shape.dialect.separator.0 }
    }

    fn fill(&mut self) -> Result<()> {
        self.input.fill(&mut self.pending, self.line)
    }

    fn too_long(&self, line: usize) -> Error {
        Error::input(format!(
            "no row ends within the limit of {} MiB from line {line}; is a quote left open?",
            MAX_ROW_BYTES >> 20
        ))
    }

    fn skip_lines(&mut self, count: usize) -> Result<()> {
        let (mut at, mut skipped) = (0, 0);
        while skipped < count {
            let rest = &self.pending[at..];
            // A line end at the very end may be half of "\r\n".
            match next_line(rest).filter(|&next| next < rest.len()) {
                Some(next) => (at, skipped, self.line) = (at + next, skipped + 1, self.line + 1),
                None if self.input.finished => (at, skipped) = (self.pending.len(), count),
                None if rest.len() > MAX_ROW_BYTES => return Err(self.too_long(self.line)),
                None => {
                    self.pending.drain(..std::mem::take(&mut at));
                    self.fill()?;
                }
            }
        }
        self.pending.drain(..at);
        Ok(())
    }

    /// Decodes enough rows to tell the dialect and the header by.
    fn fill_sample(&mut self) -> Result<()> {
        let mut lines = count_lines(&self.pending);
        while !self.input.finished && (self.pending.len() < BLOCK_BYTES || lines < 8) {
            let len = self.pending.len();
            if len > MAX_ROW_BYTES {
                return if lines == 0 { Err(self.too_long(self.line)) } else { Ok(()) };
            }
            self.fill()?;
            lines += count_lines(&self.pending[len..]);
        }
        Ok(())
    }

    /// Takes a first line such as `sep=;`, which Excel understands.
    fn declared_separator(&mut self) -> Result<Option<Separator>> {
        let line = self.pending.split(['\n', '\r']).next().unwrap_or_default().trim_matches('"');
        let declared = line.strip_prefix("sep=").and_then(|separator| separator.parse().ok());
        self.skip_lines(usize::from(declared.is_some()))?;
        Ok(declared)
    }

    fn cut(&mut self) -> Result<Option<Cut>> {
        // A block costs something for each column, so a wide table has larger ones.
        let size = BLOCK_BYTES.max(self.shape.width * 128);
        let mut wanted = size + 4096;
        let end = loop {
            while self.pending.len() < wanted && !self.input.finished {
                self.fill()?;
            }
            // Blank lines at the end of the file are no rows, so a block ends only before text.
            let text = self.pending.trim_end_matches(['\n', '\r']);
            match self.shape.dialect.next_row(text, size) {
                Some(end) => break end,
                None if self.input.finished => {
                    self.pending.truncate(text.len());
                    break self.pending.len();
                }
                None if self.pending.len() > size + MAX_ROW_BYTES => {
                    let mut rows = Rows::new(text, self.line, self.shape.dialect);
                    let (mut cells, mut last) = (Cells::new(text), self.line);
                    while let Some(line) = rows.next(&mut cells)? {
                        last = line;
                        cells.spans.clear();
                    }
                    return Err(self.too_long(last));
                }
                None => wanted = (2 * self.pending.len()).min(size + MAX_ROW_BYTES + 1),
            }
        };
        let mut rest = self.spare.pop().unwrap_or_default();
        rest.clear();
        rest.push_str(&self.pending[end..]);
        self.pending.truncate(end);
        let text = std::mem::replace(&mut self.pending, rest);
        let cut = Cut { line: self.line, lines: count_lines(&text), text };
        self.line += cut.lines;
        Ok((end > 0).then_some(cut))
    }

    fn cut_several(&mut self, count: usize) -> Result<Vec<Cut>> {
        std::iter::from_fn(|| self.cut().transpose()).take(count).collect()
    }

    /// Parses up to `count` blocks, while cutting the next ones. At the end there are none.
    pub fn next_blocks(&mut self, job: &Job, count: usize) -> Result<Vec<Block>> {
        let texts = self.ahead.take().unwrap_or_else(|| self.cut_several(count))?;
        let mut blocks: Vec<_> = texts.iter().map(|_| None).collect();
        let shape = self.shape;
        rayon::in_place_scope(|scope| {
            for (cut, block) in texts.iter().zip(&mut blocks) {
                scope.spawn(move |_| *block = Some(shape.parse(cut, job)));
            }
            self.ahead = Some(self.cut_several(count));
        });
        self.spare.extend(texts.into_iter().map(|cut| cut.text));
        blocks.into_iter().flatten().collect()
    }

    /// The next rows, kept as text so that they can be parsed more than once.
    pub fn next_piece(&mut self) -> Result<Option<impl Fn(&Job) -> Result<Block> + use<>>> {
        let shape = self.shape;
        Ok(self.cut()?.map(|cut| move |job: &Job| shape.parse(&cut, job)))
    }
}

impl Shape {
    fn parse(self, Cut { text, line, lines }: &Cut, job: &Job) -> Result<Block> {
        let mut block = Block::new(job, (text.len() / self.least.max(1)).min(*lines) + 1);
        let mut rows = Rows::new(text, *line, self.dialect);
        let (mut cells, mut lines) = (Cells::new(text), Vec::new());
        while let Some(line) = rows.next(&mut cells)? {
            let start = lines.len() * self.width;
            let row = &cells.spans[start..];
            let skipped = if row.iter().all(|span| span.0 == span.1) {
                let is_row = job.keeps_empty_rows && row.len() >= self.least;
                if is_row && self.width > 1 {
                    block.bare_rows.push((block.lines.len() + lines.len(), line));
                }
                !is_row || self.width > 1
            } else {
                Some(line) == job.totals || row.len() == 1 && self.is_remark(cells.get(row[0]))
            };
            if skipped {
                cells.spans.truncate(start);
                continue;
            }
            if row.len() != self.width {
                self.check_width(row, cells.get(row[0]), line)?;
                cells.spans.resize(start + self.width, (0, 0));
            }
            // The newest row stays behind, as it may be the last.
            if start >= TILE_CELLS && lines.len() >= TILE_ROWS {
                block.extend(&cells, &lines, &job.marks);
                cells.spans.drain(..start);
                lines.clear();
            }
            lines.push(line);
        }
        block.extend(&cells, &lines, &job.marks);
        block.bytes = text.len();
        block.last_row =
            cells.copy(cells.spans.len().saturating_sub(self.width)..cells.spans.len());
        Ok(block)
    }

    /// Whether a row's only cell is a comment, or the fence of a table copied from Markdown.
    fn is_remark(self, cell: &str) -> bool {
        cell == "```" || self.least > 1 && cell.starts_with('#')
    }

    fn check_width(self, row: &[(u32, u32)], first: &str, line: usize) -> Result<()> {
        let (found, width) = (row.len(), self.least);
        let separator = self.dialect.separator;
        if found >= width && row.iter().skip(self.width).all(|span| span.0 == span.1) {
            return Ok(());
        }
        let advice = if found > width {
            "put quotes around a cell that holds the separator"
        } else {
            "complete the row, or delete it if it is a note"
        };
        Err(Error::input(format!(
            "line {line}, which starts with {}, has {found} {} separated by {separator}, but the \
             table has {width}; {advice}. If the separator or the header was mistaken, give \
             --separator or --skip-rows",
            show(first),
            if found == 1 { "cell" } else { "cells" },
        )))
    }
}
