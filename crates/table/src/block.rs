//! Some rows of a file, parsed by a plan for each column, with the evidence that they gave.

use crate::DateOrder;
use crate::cell::number::{self, Decimal};
use crate::cell::{Marks, date, has_no_value, short};
use crate::dictionary::Dictionary;
use crate::evidence::{Evidence, Shorts, Sighting};
use crate::text::Cells;

/// What to make of a column's cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plan {
    /// Nothing.
    Skip,
    /// Only evidence.
    Survey,
    /// Numbers, with this mark where a cell leaves it open.
    Number(Decimal),
    /// Dates, in this order where a cell leaves it open.
    Date(DateOrder),
    /// Codes of the distinct cells.
    Text,
}

/// How to parse blocks.
#[derive(Clone)]
pub struct Job {
    pub plans: Vec<Plan>,
    /// The columns known to hold dates, in which 20240131 is one.
    pub dated: Vec<bool>,
    pub marks: Marks,
    /// Whether a row of nothing but separators is a row.
    pub keeps_empty_rows: bool,
    /// The line of a row of totals, to pass over.
    pub totals: Option<usize>,
}

pub struct Block {
    pub parts: Vec<Part>,
    pub lines: Lines,
    /// The rows of bare separators, which `parts` lack: how many rows come before each, and its line.
    pub bare_rows: Vec<(usize, usize)>,
    /// The cells of the last row of text.
    pub last_row: Vec<String>,
    /// The size of the rows as text.
    pub bytes: usize,
}

impl Block {
    pub fn new(job: &Job, rows: usize) -> Self {
        let parts = job.plans.iter().zip(&job.dated);
        let parts = parts.map(|(&plan, &dated)| Part::new(plan, dated, rows)).collect();
        Self {
            parts,
            lines: Lines::default(),
            bare_rows: Vec::new(),
            last_row: Vec::new(),
            bytes: 0,
        }
    }

    /// Adds the rows on `lines`, whose `cells` follow one another, a column at a time.
    pub fn extend(&mut self, cells: &Cells, lines: &[usize], marks: &Marks) {
        let rows = cells.spans.chunks_exact(self.parts.len()).zip(lines);
        for (column, part) in self.parts.iter_mut().enumerate() {
            let spans = rows.clone().map(|(row, &line)| (row[column], line));
            match part.plan {
                Plan::Skip => {}
                Plan::Text => {
                    let cells = spans.map(|(span, line)| (cells.get(span), line));
                    part.dictionary.extend(cells, &mut part.values);
                }
                Plan::Number(decimal) if !part.dated => {
                    part.extend_numbers(cells, spans, decimal, marks)
                }
                _ => spans.for_each(|(span, line)| part.push(cells.get(span), line, marks)),
            }
        }
        lines.iter().for_each(|&line| self.lines.push(line));
    }
}

/// One column of some rows.
pub struct Part {
    pub plan: Plan,
    pub dated: bool,
    /// A number, a date or a position in `dictionary` for each row, if the plan makes any.
    pub values: Vec<f64>,
    pub dictionary: Dictionary,
    pub evidence: Evidence,
}

impl Part {
    pub fn new(plan: Plan, dated: bool, rows: usize) -> Self {
        let values =
            Vec::with_capacity(if matches!(plan, Plan::Skip | Plan::Survey) { 0 } else { rows });
        Self {
            plan,
            dated,
            values,
            dictionary: Dictionary::default(),
            evidence: Evidence::default(),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, cell: &str, line: usize, marks: &Marks) {
        let seen = Sighting { cell, line, count: 1 };
        let value = match self.plan {
            Plan::Text => f64::from(self.dictionary.add(seen) as u32),
            _ => self.examine(seen, marks),
        };
        self.store(value);
    }

    /// The same as pushing each cell, but short numbers take a faster way.
    #[inline(never)]
    fn extend_numbers(
        &mut self,
        cells: &Cells,
        spans: impl ExactSizeIterator<Item = ((u32, u32), usize)>,
        decimal: Decimal,
        marks: &Marks,
    ) {
        let text = cells.text.as_bytes();
        let (mut shorts, mut seen) = (Shorts::new(&self.evidence), self.evidence.shapes_seen());
        let (mut values, len) = (std::mem::take(&mut self.values), spans.len());
        assert!(len <= Shorts::MOST);
        let done = values.len();
        values.resize(done + len, f64::NAN);
        for (value, (span, line)) in values[done..].iter_mut().zip(spans) {
            let (start, end) = (span.0 as usize, span.1 as usize);
            let short = short::parse(text, start, end, decimal);
            if let Some(short) = short
                && seen[short.shape]
                && !marks.may_have(short.value)
            {
                shorts.add(short, &text[start..end]);
                *value = short.value;
            } else if start < end {
                *value = self.examine(Sighting { cell: cells.get(span), line, count: 1 }, marks);
                seen = self.evidence.shapes_seen();
            }
        }
        self.values = values;
        self.evidence.add_shorts(&shorts);
    }

    #[inline]
    pub fn store(&mut self, value: f64) {
        if self.plan != Plan::Survey {
            self.values.push(value);
        }
    }

    /// Adds a cell to the evidence, and returns its value if it has one.
    #[inline(never)]
    fn examine(&mut self, seen: Sighting, marks: &Marks) -> f64 {
        let cell = seen.cell;
        if cell.is_empty() || marks.has_text(cell) {
            return f64::NAN;
        }
        if self.dated || matches!(self.plan, Plan::Date(_)) {
            let date =
                date::parse(cell).or_else(|| date::parse_compact(cell).filter(|_| self.dated));
            if let Some(date) = date {
                return self.examine_date(date, seen);
            }
        }
        if let Some((number, unit)) = number::parse(cell) {
            let decimal =
                if let Plan::Number(decimal) = self.plan { decimal } else { Decimal::Point };
            let value = number.value(decimal);
            if marks.has_number(value) {
                return f64::NAN;
            }
            self.evidence.add_number(number, &unit, seen);
            return value;
        }
        if let Some(date) = date::parse(cell) {
            return self.examine_date(date, seen);
        }
        if !has_no_value(cell) {
            self.evidence.add_text(seen);
        }
        f64::NAN
    }

    fn examine_date(&mut self, date: date::Date, seen: Sighting) -> f64 {
        self.evidence.add_date(date, seen);
        date.value(if let Plan::Date(order) = self.plan { order } else { DateOrder::Dmy })
    }

    /// Takes the evidence of the cells that were only counted, once for each distinct one.
    pub fn examine_dictionary(&mut self, marks: &Marks) {
        let dictionary = std::mem::take(&mut self.dictionary);
        for seen in dictionary.iter() {
            self.examine(seen, marks);
        }
        self.dictionary = dictionary;
    }

    /// Makes room for about `rows` rows, if the plan stores any.
    pub fn expect(&mut self, rows: usize) {
        if !matches!(self.plan, Plan::Skip | Plan::Survey)
            && self.values.try_reserve_exact(rows).is_ok()
        {
            #[cfg(target_os = "linux")]
            prefer_huge_pages(self.values.spare_capacity_mut());
        }
    }

    /// Adds the rows that follow.
    pub fn append(&mut self, next: &Self) {
        self.evidence.merge(&next.evidence);
        match self.plan {
            Plan::Skip | Plan::Survey => {}
            Plan::Number(_) | Plan::Date(_) => self.values.extend_from_slice(&next.values),
            Plan::Text => {
                let codes: Vec<f64> =
                    next.dictionary.iter().map(|seen| self.dictionary.add(seen) as f64).collect();
                self.values.extend(next.values.iter().map(|&code| codes[code as u32 as usize]));
            }
        }
    }
}

/// Asks for pages of 2 MiB, as NumPy does. Faults on small ones take a sixth of a large file's time.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn prefer_huge_pages<T>(memory: &mut [T]) {
    const PAGE: usize = 1 << 21;
    let (start, size) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
    let skipped = start.addr().next_multiple_of(PAGE) - start.addr();
    if size >= skipped + PAGE {
        let len = (size - skipped) / PAGE * PAGE;
        // SAFETY: the range lies within `memory`, and this advice changes none of its contents.
        unsafe { libc::madvise(start.add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

/// The line of each row, kept as the rows at which lines stop following one another.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    jumps: Vec<(usize, usize)>,
    len: usize,
}

impl Lines {
    /// `len` rows on the lines from `first`.
    #[cfg(feature = "parquet")]
    pub fn run(first: usize, len: usize) -> Self {
        Self { jumps: vec![(0, first)], len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, line: usize) {
        if self.jumps.last().is_none_or(|&(row, first)| first + (self.len - row) != line) {
            self.jumps.push((self.len, line));
        }
        self.len += 1;
    }

    pub fn append(&mut self, next: &Self) {
        self.jumps.extend(next.jumps.iter().map(|&(row, line)| (self.len + row, line)));
        self.len += next.len;
    }

    pub fn get(&self, row: usize) -> usize {
        assert!(row < self.len, "there are {} rows, so no row {row}", self.len);
        let (first_row, line) = self.jumps[self.jumps.partition_point(|jump| jump.0 <= row) - 1];
        line + (row - first_row)
    }
}
