//! Some rows of a file, parsed by a plan for each column, with the evidence that they gave.

use indexmap::IndexMap;

use crate::DateOrder;
use crate::cell::number::{self, Decimal};
use crate::cell::{Marks, date, has_no_value};
use crate::evidence::{Evidence, Sighting};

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
    /// The cells of the last row of text.
    pub last_row: Vec<String>,
}

impl Block {
    pub fn new(job: &Job, rows: usize) -> Self {
        let parts = job.plans.iter().zip(&job.dated);
        let parts = parts.map(|(&plan, &dated)| Part::new(plan, dated, rows)).collect();
        Self { parts, lines: Lines::default(), last_row: Vec::new() }
    }
}

/// Each distinct cell, in the order of the file, with its first line and its count.
pub type Dictionary = IndexMap<Box<str>, (usize, usize), foldhash::fast::RandomState>;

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

    #[inline]
    pub fn push(&mut self, cell: &str, line: usize, marks: &Marks) {
        match self.plan {
            Plan::Skip => {}
            Plan::Text => {
                let code = self.code(cell, line, 1);
                self.values.push(code as f64);
            }
            _ => {
                let value = self.examine(Sighting { cell, line, count: 1 }, marks);
                self.store(value);
            }
        }
    }

    #[inline]
    pub fn store(&mut self, value: f64) {
        if self.plan != Plan::Survey {
            self.values.push(value);
        }
    }

    #[inline]
    fn code(&mut self, cell: &str, line: usize, count: usize) -> usize {
        match self.dictionary.get_full_mut(cell) {
            Some((code, _, seen)) => {
                seen.1 += count;
                code
            }
            None => self.dictionary.insert_full(cell.into(), (line, count)).0,
        }
    }

    /// Adds a cell to the evidence, and returns its value if it has one.
    #[inline]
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
        if let Some(number) = number::parse(cell) {
            let decimal =
                if let Plan::Number(decimal) = self.plan { decimal } else { Decimal::Point };
            let value = number.value(decimal);
            if marks.has_number(value) {
                return f64::NAN;
            }
            self.evidence.add_number(&number, seen);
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

    /// Ends a block. Cells that were only counted give their evidence now, once each.
    pub fn finish(&mut self, marks: &Marks) {
        let dictionary = std::mem::take(&mut self.dictionary);
        for (cell, &(line, count)) in &dictionary {
            self.examine(Sighting { cell, line, count }, marks);
        }
        self.dictionary = dictionary;
    }

    /// Adds the rows that follow.
    pub fn append(&mut self, next: &Self) {
        self.evidence.merge(&next.evidence);
        match self.plan {
            Plan::Skip | Plan::Survey => {}
            Plan::Number(_) | Plan::Date(_) => self.values.extend_from_slice(&next.values),
            Plan::Text => {
                let cells = next.dictionary.iter();
                let codes: Vec<f64> =
                    cells.map(|(cell, seen)| self.code(cell, seen.0, seen.1) as f64).collect();
                self.values.extend(next.values.iter().map(|&code| codes[code as usize]));
            }
        }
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
