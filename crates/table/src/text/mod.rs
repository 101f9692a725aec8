//! Delimited text as a series of blocks, which are cut in order and parsed in parallel.

mod decode;
mod dialect;
mod header;
mod scanner;
mod tokenizer;

use std::io::Read;

use encoding_rs::Encoding;
use tuidao_core::cell::text::quoted;
use tuidao_core::{Error, Remedy, Result};

use crate::block::{Block, ParseOptions};
use crate::file::{FileColumns, FileFormat};
use crate::layout::Layout;
use crate::limits::MAX_ROW_BYTES;
use crate::options::{ReadOptions, Separator};
use crate::spans::CellSpans;
use decode::TextDecoder;
use dialect::Row;
use tokenizer::{Dialect, Tokenizer, count_lines, next_line};

/// The least size of a block. Where blocks end depends on the text alone, not on the threads.
const BLOCK_BYTES: usize = 1 << 19;
/// At least this much is split at a time, and then parsed by columns while it is in the cache.
const TILE_CELLS: usize = 1024;
const TILE_ROWS: usize = 32;
/// This many short rows are the habit of the file's writer. Fewer are taken for damage.
const HABITUAL_SHORT_ROWS: usize = 3;

pub struct TextReader<'a> {
    input: TextDecoder<'a>,
    /// Text that is decoded but not yet cut, and the line on which it starts.
    pending: String,
    line: usize,
    format: RowFormat,
    /// Blocks cut ahead while others were parsed.
    ahead: Option<Result<Vec<TextBlock>>>,
    /// Strings to use again, as fresh memory costs a fault for each page.
    spare: Vec<String>,
    is_workbook: bool,
}

/// Whole rows, with their first line and their number of line ends.
struct TextBlock {
    text: String,
    line: usize,
    lines: usize,
}

#[derive(Clone, Copy)]
struct RowFormat {
    dialect: Dialect,
    width: usize,
    /// The width without the columns that only trailing separators make.
    named_width: usize,
    /// The cells that a row must have.
    min_width: usize,
}

impl<'a> TextReader<'a> {
    /// Reads as far as the first row of data.
    pub fn open(
        input: Box<dyn Read + 'a>,
        options: &ReadOptions,
        encoding: Option<&'static Encoding>,
        layout: Option<&Layout>,
    ) -> Result<(Self, FileColumns)> {
        let earlier = match layout
            .and_then(|layout| layout.0.source_file.as_ref())
            .map(|file| &file.format)
        {
            Some(FileFormat::Text { encoding, .. }) => Encoding::for_label(encoding.as_bytes()),
            _ => None,
        };
        let dialect = Dialect { separator: Separator(','), quote: b'"' };
        let mut text = Self {
            input: TextDecoder::new(input, encoding, earlier),
            pending: String::new(),
            line: 1,
            format: RowFormat { dialect, width: 0, named_width: 0, min_width: 0 },
            ahead: None,
            spare: Vec::new(),
            is_workbook: options.is_workbook,
        };
        text.skip_lines(options.skip_rows.unwrap_or(0))?;
        text.fill_sample()?;
        let declared = text.declared_separator()?;

        let end = text.pending.rfind(['\n', '\r']).filter(|_| !text.input.finished);
        let head = &text.pending[..end.map_or(text.pending.len(), |end| end + 1)];
        let dialect = dialect::find(head, options.separator.or(declared), options);
        let rows = dialect::sample(head, text.line, dialect);
        if rows.is_empty() {
            let mut rows = Tokenizer::new(head, text.line, dialect);
            while rows.next(&mut CellSpans::new(head))?.is_some() {}
            let error = Error::input("the file is empty");
            return Err(match options.skip_rows {
                Some(skipped @ 1..) => {
                    error.with_remedy(Remedy::new("is {} too many?").setting("skip_rows", skipped))
                }
                _ => error,
            });
        }
        let start = header::find(head, &rows, dialect.separator, options, layout)?;
        let table = &rows[start.titles.len()..];
        let format = RowFormat::new(dialect, start.width, table, options.fill_short_rows);
        let mut file_columns = FileColumns::new(start.names, start.width);
        if table.iter().any(|row| (format.min_width..format.named_width).contains(&row.cells.len()))
        {
            file_columns.notes.push("Rows that stop early were filled with missing cells.".into());
        }
        let body = &head[start.data.byte..];
        let mut below_names = Tokenizer::new(body, start.data.line, dialect);
        for _ in 1..options.header_rows.unwrap_or(1) {
            if let Some(line) = below_names.next(&mut CellSpans::new(body))? {
                file_columns
                    .notes
                    .push(format!("Line {line} is part of the header, and was skipped."));
            }
        }
        let header_bytes = start.data.byte + below_names.at;
        (text.format, text.line) = (format, below_names.line);
        text.pending.drain(..header_bytes);
        if let (Some(first), Some(last)) = (start.titles.first(), start.titles.last()) {
            file_columns.notes.push(if first == last {
                format!("Line {first} is a title, and was skipped.")
            } else {
                format!("Lines {first} to {last} are titles, and were skipped.")
            });
        }
        Ok((text, file_columns))
    }

    pub fn file_format(&self) -> FileFormat {
        if self.is_workbook {
            return FileFormat::Workbook;
        }
        let encoding = self.input.encoding().name().to_owned();
        FileFormat::Text { encoding, separator: self.format.dialect.separator.0 }
    }

    fn fill(&mut self) -> Result<()> {
        self.input.fill(&mut self.pending, self.line)
    }

    fn too_long(&self, line: usize) -> Error {
        Error::input(format!("a row passes the limit of {} MiB", MAX_ROW_BYTES >> 20))
            .at_line(line as u64)
            .with_remedy("is a quote left open?")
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

    fn read_block(&mut self) -> Result<Option<TextBlock>> {
        // A block costs something for each column, so a wide table has larger ones.
        let size = BLOCK_BYTES.max(self.format.width * 128);
        let mut wanted = size + 4096;
        let end = loop {
            while self.pending.len() < wanted && !self.input.finished {
                self.fill()?;
            }
            // Blank lines at the end of the file are no rows, so a block ends only before text.
            let text = self.pending.trim_end_matches(['\n', '\r']);
            match self.format.dialect.next_row(text, size) {
                Some(end) => break end,
                None if self.input.finished => {
                    self.pending.truncate(text.len());
                    break self.pending.len();
                }
                None if self.pending.len() > size + MAX_ROW_BYTES => {
                    let mut rows = Tokenizer::new(text, self.line, self.format.dialect);
                    let (mut cells, mut last) = (CellSpans::new(text), self.line);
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
        let text_block = TextBlock { line: self.line, lines: count_lines(&text), text };
        self.line += text_block.lines;
        Ok((end > 0).then_some(text_block))
    }

    fn read_blocks(&mut self, count: usize) -> Result<Vec<TextBlock>> {
        std::iter::from_fn(|| self.read_block().transpose()).take(count).collect()
    }

    /// Parses up to `count` blocks, while cutting the next ones. At the end there are none.
    pub fn next_blocks(&mut self, parsing: &ParseOptions, count: usize) -> Result<Vec<Block>> {
        let texts = self.ahead.take().unwrap_or_else(|| self.read_blocks(count))?;
        let mut blocks: Vec<_> = texts.iter().map(|_| None).collect();
        let format = self.format;
        rayon::in_place_scope(|scope| {
            for (text_block, block) in texts.iter().zip(&mut blocks) {
                scope.spawn(move |_| *block = Some(format.parse(text_block, parsing)));
            }
            self.ahead = Some(self.read_blocks(count));
        });
        self.spare.extend(texts.into_iter().map(|text_block| text_block.text));
        blocks.into_iter().flatten().collect()
    }

    /// The next rows, kept as text so that they can be parsed more than once.
    pub fn next_raw_block(
        &mut self,
    ) -> Result<Option<impl Fn(&ParseOptions) -> Result<Block> + use<>>> {
        let format = self.format;
        Ok(self
            .read_block()?
            .map(|text_block| move |parsing: &ParseOptions| format.parse(&text_block, parsing)))
    }
}

impl RowFormat {
    /// The format of a table of `width` columns whose first `rows` start with its header, if any.
    ///
    /// A short row may have lost a cell in its middle, or be a note. So unless `fill_short_rows`,
    /// rows may omit only columns that are empty throughout `rows`, or that they omit by habit.
    fn new(dialect: Dialect, width: usize, rows: &[Row], fill_short_rows: bool) -> Self {
        let filled_width = |rows: &[Row]| {
            let last = |row: &Row| row.cells.iter().rposition(|cell| !cell.is_empty());
            (rows.iter().filter_map(last).max().unwrap_or(0) + 1).min(width)
        };
        let unnamed = rows[0].cells.iter().rev().take_while(|cell| cell.is_empty()).count();
        let named_width = width.saturating_sub(unnamed).max(filled_width(rows));
        let body = &rows[1..];
        let min_width = match body.iter().rposition(|row| row.cells.len() >= named_width) {
            _ if fill_short_rows => 1,
            // Between runs of spaces, a cell in the middle can vanish just as well.
            Some(last_full) if dialect.separator != Separator::SPACE => {
                let widths = body[..last_full].iter().map(|row| row.cells.len());
                let mut widths: Vec<usize> = widths.filter(|&width| width > 1).collect();
                widths.sort_unstable();
                let habitual = widths.get(HABITUAL_SHORT_ROWS - 1).copied().unwrap_or(width);
                // A lone cell is a note.
                habitual.min(filled_width(body).max(2)).min(named_width)
            }
            _ => named_width,
        };
        Self { dialect, width, named_width, min_width }
    }

    fn parse(
        self,
        TextBlock { text, line, lines }: &TextBlock,
        parsing: &ParseOptions,
    ) -> Result<Block> {
        let mut block = Block::new(parsing, (text.len() / self.named_width.max(1)).min(*lines) + 1);
        let mut rows = Tokenizer::new(text, *line, self.dialect);
        let (mut cells, mut lines) = (CellSpans::new(text), Vec::new());
        while let Some(line) = rows.next(&mut cells)? {
            let start = lines.len() * self.width;
            let row = &cells.spans[start..];
            let skipped = if row.iter().all(|span| span.0 == span.1) {
                let is_row = parsing.keeps_empty_rows && row.len() >= self.named_width;
                if is_row && self.width > 1 {
                    block.bare_rows.push((block.lines.len() + lines.len(), line));
                }
                !is_row || self.width > 1
            } else {
                Some(line) == parsing.totals || row.len() == 1 && self.is_remark(cells.get(row[0]))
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
            if start >= TILE_CELLS && lines.len().is_multiple_of(TILE_ROWS) {
                block.extend(&cells, &lines, &parsing.missing);
                cells.spans.drain(..start);
                lines.clear();
            }
            lines.push(line);
        }
        block.extend(&cells, &lines, &parsing.missing);
        block.bytes = text.len();
        block.last_row =
            cells.copy(cells.spans.len().saturating_sub(self.width)..cells.spans.len());
        Ok(block)
    }

    /// Whether a row's only cell is a comment, or the fence of a table copied from Markdown.
    fn is_remark(self, cell: &str) -> bool {
        cell == "```" || self.named_width > 1 && cell.starts_with('#')
    }

    fn check_width(self, row: &[(u32, u32)], first: &str, line: usize) -> Result<()> {
        let (found, width) = (row.len(), self.named_width);
        if found >= self.min_width && row.iter().skip(self.width).all(|span| span.0 == span.1) {
            return Ok(());
        }
        let check = "If the separator or the header was mistaken, give {} or {}";
        let remedy = if found > width {
            Remedy::new(format!("put quotes around a cell that holds the separator. {check}"))
        } else {
            let advice = "complete the row, delete it if it is a note, or give {} if rows omit \
                          their empty last cells";
            Remedy::new(format!("{advice}. {check}")).setting("fill_short_rows", true)
        };
        let problem = format!(
            "the table has {width} columns separated by {}, but the row that starts with {} has \
             {found} {}",
            self.dialect.separator,
            quoted(first),
            if found == 1 { "cell" } else { "cells" },
        );
        Err(Error::input(problem)
            .at_line(line as u64)
            .with_remedy(remedy.setting_name("separator").setting_name("skip_rows")))
    }
}
