//! Delimited text as a series of blocks, which are cut in order and parsed in parallel.

mod decode;
mod dialect;
mod header;
mod split;

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::Encoding;
use tuidao_core::{Error, Result};

use crate::block::{Block, Job};
use crate::cell::show;
use crate::source::{Heading, Origin};
use crate::{Layout, MAX_ROW_BYTES, Reader, Separator};
use decode::Decoding;
use split::{Dialect, Rows, count_lines, next_line};

/// The least size of a block. Where blocks end depends on the text alone, not on the threads.
const BLOCK_BYTES: usize = 1 << 19;

pub struct Text<'a> {
    input: Decoding<'a>,
    /// Text that is decoded but not yet cut, and the line on which it starts.
    pending: String,
    line: usize,
    shape: Shape,
    /// Blocks cut ahead while others were parsed, each with its first line.
    ahead: Option<Result<Vec<(String, usize)>>>,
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
            while rows.next(&mut Vec::new())?.is_some() {}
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

    /// The next whole rows, and their first line.
    fn cut(&mut self) -> Result<Option<(String, usize)>> {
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
                    let (mut cells, mut last) = (Vec::new(), self.line);
                    while let Some(line) = rows.next(&mut cells)? {
                        last = line;
                    }
                    return Err(self.too_long(last));
                }
                None => wanted = (2 * self.pending.len()).min(size + MAX_ROW_BYTES + 1),
            }
        };
        let block = (self.pending[..end].to_owned(), self.line);
        self.pending.drain(..end);
        self.line += count_lines(&block.0);
        Ok((end > 0).then_some(block))
    }

    fn cut_several(&mut self, count: usize) -> Result<Vec<(String, usize)>> {
        std::iter::from_fn(|| self.cut().transpose()).take(count).collect()
    }

    /// Parses up to `count` blocks, while cutting the next ones. At the end there are none.
    pub fn next_blocks(&mut self, job: &Job, count: usize) -> Result<Vec<Block>> {
        let texts = self.ahead.take().unwrap_or_else(|| self.cut_several(count))?;
        let mut blocks: Vec<_> = texts.iter().map(|_| None).collect();
        let shape = self.shape;
        rayon::in_place_scope(|scope| {
            for ((text, line), block) in texts.iter().zip(&mut blocks) {
                scope.spawn(move |_| *block = Some(shape.parse(text, *line, job)));
            }
            self.ahead = Some(self.cut_several(count));
        });
        blocks.into_iter().flatten().collect()
    }

    /// The next rows, kept as text so that they can be parsed more than once.
    pub fn next_piece(&mut self) -> Result<Option<impl Fn(&Job) -> Result<Block> + use<>>> {
        let shape = self.shape;
        Ok(self.cut()?.map(|(text, line)| move |job: &Job| shape.parse(&text, line, job)))
    }
}

impl Shape {
    fn parse(self, text: &str, line: usize, job: &Job) -> Result<Block> {
        let mut block = Block::new(job, count_lines(text).min(text.len() / self.least.max(1)) + 1);
        let mut rows = Rows::new(text, line, self.dialect);
        let (mut cells, mut last) = (Vec::new(), Vec::new());
        while let Some(line) = rows.next(&mut cells)? {
            if cells.iter().all(|cell| cell.is_empty()) {
                if !job.keeps_empty_rows || cells.len() < self.least {
                    continue;
                }
            } else if Some(line) == job.totals || self.is_remark(&cells) {
                continue;
            }
            if cells.len() != self.width {
                self.check_width(&cells, line)?;
                cells.resize(self.width, Cow::Borrowed(""));
            }
            block.lines.push(line);
            for (part, cell) in block.parts.iter_mut().zip(&cells) {
                part.push(cell, line, &job.marks);
            }
            std::mem::swap(&mut cells, &mut last);
        }
        block.last_row = last.into_iter().map(Cow::into_owned).collect();
        block.parts.iter_mut().for_each(|part| part.finish(&job.marks));
        Ok(block)
    }

    /// Whether a row is a comment, or the fence of a table copied from Markdown.
    fn is_remark(self, cells: &[Cow<str>]) -> bool {
        cells.len() == 1 && (cells[0] == "```" || self.least > 1 && cells[0].starts_with('#'))
    }

    fn check_width(self, cells: &[Cow<str>], line: usize) -> Result<()> {
        let (found, width) = (cells.len(), self.least);
        let separator = self.dialect.separator;
        if found >= width && cells.iter().skip(self.width).all(|cell| cell.is_empty()) {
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
            show(&cells[0]),
            if found == 1 { "cell" } else { "cells" },
        )))
    }
}
