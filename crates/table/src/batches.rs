//! Reading a later file by a [`Layout`], some rows at a time.

use std::fmt;

use tuidao_core::matrix::{Matrix, Order, Schema};
use tuidao_core::{Error, Result};

use crate::block::{Block, Job, Lines, Plan};
use crate::cell::{Marks, show};
use crate::evidence::{Evidence, Sighting};
use crate::judge::{Case, Judge, Reading};
use crate::levels::Lookup;
use crate::source::{Input, Source};
use crate::{ColumnType, Layout, Reader};

/// The rows of a file as a series of [`Batch`]es, in bounded memory. It ends after an error.
///
/// There is a row for each row of the file, even if all its cells are empty; but not for those that
/// a spreadsheet leaves after the last value. A blank line is no row, except between the values of
/// a single column.
pub struct Batches<'a> {
    source: Option<Source<'a>>,
    reader: Reader,
    layout: Layout,
    job: Job,
    columns: Vec<Progress>,
    n_rows: usize,
    /// The lines of the empty rows since the last value.
    trailing: Vec<usize>,
}

/// What has been seen of one of the layout's columns.
struct Progress {
    position: usize,
    evidence: Evidence,
    lookup: Lookup,
    unseen: usize,
}

/// Some rows of a file, at least one, in the columns of a [`Layout`].
#[derive(Clone, Debug)]
pub struct Batch {
    columns: Vec<Vec<f64>>,
    lines: Lines,
    schema: Schema,
}

impl Batch {
    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.lines.len()
    }

    /// The layout's columns, in its order and with its schema.
    pub fn matrix(&self) -> Result<Matrix<'_>> {
        let columns = self.columns.iter().map(Vec::as_slice).collect();
        Matrix::from_slices(columns, Order::ColumnMajor)?.with_schema(&self.schema)
    }

    /// Puts in a row of missing values for each of `empty`: the row that it precedes, and its line.
    fn with_empty_rows(mut self, mut empty: &[(usize, usize)]) -> Self {
        if empty.is_empty() {
            return self;
        }
        let (mut sources, mut lines) = (Vec::new(), Lines::default());
        for row in 0..self.n_rows() {
            let before;
            (before, empty) = empty.split_at(empty.partition_point(|empty| empty.0 <= row));
            let before = before.iter().map(|&(_, line)| (None, line));
            for (source, line) in before.chain([(Some(row), self.line(row))]) {
                sources.push(source);
                lines.push(line);
            }
        }
        for column in &mut self.columns {
            *column = sources.iter().map(|row| row.map_or(f64::NAN, |row| column[row])).collect();
        }
        Self { lines, ..self }
    }

    /// The line of the file on which this batch's `row` starts, as in [`Table::line`](crate::Table::line).
    pub fn line(&self, row: usize) -> usize {
        self.lines.get(row)
    }
}

impl<'a> Batches<'a> {
    pub(crate) fn open(reader: &Reader, input: Input<'a>, layout: &Layout) -> Result<Self> {
        let (mut reader, file) = (reader.clone(), layout.0.file.as_ref());
        if file.is_some_and(|file| !file.has_header) {
            reader.header.get_or_insert(false);
        }
        let (source, heading) = Source::open(input, &reader, Some(layout))?;
        let width = heading.names.len();
        let mut job = Job {
            plans: vec![Plan::Skip; width],
            dated: vec![false; width],
            marks: Marks::new(reader.missing.iter().chain(&layout.0.missing)),
            keeps_empty_rows: true,
            totals: None,
        };
        let mut columns = Vec::new();
        for (at, position) in layout.positions(&heading)?.into_iter().enumerate() {
            let reading = &layout.0.fields[at].reading;
            job.plans[position] = reading.plan();
            job.dated[position] = reading.column_type() == ColumnType::Date;
            let lookup = Lookup::new(layout.schema().levels().map_or(&[], |levels| &levels[at]));
            columns.push(Progress { position, evidence: Evidence::default(), lookup, unseen: 0 });
        }
        Ok(Self {
            source: Some(source),
            reader,
            layout: layout.clone(),
            job,
            columns,
            n_rows: 0,
            trailing: Vec::new(),
        })
    }

    /// Each column that has had categories which the layout lacks, and in how many cells so far.
    /// Such a cell is NaN in its batch.
    pub fn unseen(&self) -> Vec<(String, usize)> {
        let counts = self.layout.columns().zip(&self.columns).filter(|pair| pair.1.unseen > 0);
        counts.map(|((name, _), column)| (name.to_owned(), column.unseen)).collect()
    }

    fn next_batch(&mut self, source: &mut Source) -> Result<Option<Batch>> {
        while let Some(piece) = source.next_piece(&self.job)? {
            let mut block = piece(&self.job)?;
            if self.revise(&block, source)? {
                block = piece(&self.job)?;
            }
            self.n_rows += block.lines.len();
            self.reader.monitor.report("rows", self.n_rows, None)?;
            let mut empty: Vec<_> = std::mem::take(&mut block.bare_rows);
            let after_values =
                empty.split_off(empty.partition_point(|row| row.0 < block.lines.len()));
            if block.lines.len() > 0 {
                empty.splice(..0, self.trailing.drain(..).map(|line| (0, line)));
            }
            self.trailing.extend(after_values.iter().map(|&(_, line)| line));
            if block.lines.len() > 0 {
                return Ok(Some(self.batch(block).with_empty_rows(&empty)));
            }
        }
        Ok(None)
    }

    /// Judges the columns with the evidence of `block` added, and says whether it needs parsing again.
    fn revise(&mut self, block: &Block, source: &Source) -> Result<bool> {
        let (fields, origin) = (&self.layout.0.fields, source.origin());
        let before: Vec<Evidence> =
            self.columns.iter().map(|column| column.evidence.clone()).collect();
        for column in &mut self.columns {
            column.evidence.merge(&block.parts[column.position].evidence);
        }
        let cases = fields.iter().zip(&self.columns).map(|(field, column)| Case {
            name: &field.name,
            evidence: &column.evidence,
            forced: Some(field.reading.column_type()),
            earlier: Some(&field.reading),
        });
        let earlier = self.layout.0.file.as_ref();
        let like_earlier =
            earlier.is_some_and(|file| file.origin.separator() == origin.separator());
        let judge = Judge { reader: &self.reader, origin: &origin, like_earlier, first_line: 0 };
        let mut again = false;
        for (at, reading) in judge.readings(&cases.collect::<Vec<_>>()).into_iter().enumerate() {
            let (reading, column) = (reading?, &self.columns[at]);
            let plan = std::mem::replace(&mut self.job.plans[column.position], reading.plan());
            if !reading.agrees_with(plan, &before[at]) {
                let (what, flag) = match reading {
                    Reading::Date { .. } => ("date order", "--date-order"),
                    _ => ("decimal mark", "--decimal"),
                };
                return Err(Error::input(format!(
                    "the rows from {} {} on show another {what} than was taken for column {} \
                     above them; give {flag}",
                    origin.place(),
                    block.lines.get(0),
                    show(&fields[at].name)
                )));
            }
            again |= !reading.agrees_with(plan, &column.evidence);
        }
        Ok(again)
    }

    fn batch(&mut self, mut block: Block) -> Batch {
        let values = |column: &mut Progress| {
            let part = &mut block.parts[column.position];
            if part.plan == Plan::Text {
                let mut codes = Vec::with_capacity(part.dictionary.len());
                for Sighting { cell, count, .. } in part.dictionary.iter() {
                    let code = column.lookup.code(cell, &self.job.marks);
                    column.unseen += if code.is_none() { count } else { 0 };
                    codes.push(code.unwrap_or(f64::NAN));
                }
                part.values.iter_mut().for_each(|value| *value = codes[*value as usize]);
            }
            std::mem::take(&mut part.values)
        };
        let columns = self.columns.iter_mut().map(values).collect();
        Batch { columns, lines: block.lines, schema: self.layout.schema().clone() }
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut source = self.source.take()?;
        let batch = self.next_batch(&mut source).transpose()?;
        self.source = batch.is_ok().then_some(source);
        Some(batch)
    }
}

impl fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batches({} rows read)", self.n_rows)
    }
}
