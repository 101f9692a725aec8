//! The cells of some rows, as byte ranges of their text.

use std::ops::Range;

pub struct CellSpans<'a> {
    pub text: &'a str,
    /// The cells whose escaped quotes had to be rewritten. Their offsets start at `text.len()`.
    unescaped: String,
    /// Where each cell starts and ends. The limit on rows keeps a block far below 4 GiB.
    pub spans: Vec<(u32, u32)>,
}

impl<'a> CellSpans<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, unescaped: String::new(), spans: Vec::new() }
    }

    /// Adds a cell that is a part of the text.
    #[inline]
    pub fn push_part(&mut self, part: &'a str) {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        self.spans.push((start as u32, (start + part.len()) as u32));
    }

    pub fn push_unescaped(&mut self, cell: &str) {
        let start = self.text.len() + self.unescaped.len();
        self.unescaped.push_str(cell);
        self.spans.push((start as u32, (start + cell.len()) as u32));
    }

    #[inline(always)]
    pub fn get(&self, (start, end): (u32, u32)) -> &str {
        let (start, end, len) = (start as usize, end as usize, self.text.len());
        if end <= len { &self.text[start..end] } else { &self.unescaped[start - len..end - len] }
    }

    pub fn copy(&self, cells: Range<usize>) -> Vec<String> {
        self.spans[cells].iter().map(|&span| self.get(span).to_owned()).collect()
    }
}
