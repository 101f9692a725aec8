//! Reading a whole file into a [`Table`].
//!
//! The first block suggests a plan for each column. One pass parses the file by these plans and
//! gathers the evidence of every cell. Where the whole evidence asks for another plan, the file is
//! parsed again. So the result never depends on how early a telling cell comes.

use std::fs::File;

use rayon::prelude::*;
use tuidao_core::{Error, Result};

use crate::block::{Block, Job, Part, Plan};
use crate::cell::number::Decimal;
use crate::cell::{Marks, show};
use crate::judge::{Case, Judge, Reading, why_codes};
use crate::levels::Levels;
use crate::names::Names;
use crate::source::{Heading, Input, Origin, Source, unreadable};
use crate::{
    Column, ColumnType, MAX_CATEGORIES, MAX_CELLS, MAX_KEPT_CATEGORIES, Reader, Table, omit,
};

/// What the user asked for one column.
#[derive(Clone, Copy, Default)]
struct Wish {
    dropped: bool,
    kept: bool,
    forced: Option<ColumnType>,
}

struct Loader<'a> {
    reader: &'a Reader,
    file: File,
    heading: Heading,
    wishes: Vec<Wish>,
    origin: Origin,
}

pub fn load(reader: &Reader, input: Input) -> Result<Table> {
    let file = input.into_file(reader)?;
    let (mut source, heading) = open(&file, reader)?;
    let names = Names::new(heading.names.clone());
    let wishes = wishes(reader, &heading, &names)?;
    let skipped = |(wish, unreadable): (&Wish, &Option<_>)| wish.dropped || unreadable.is_some();
    let plans = wishes.iter().zip(&heading.unreadable).map(skipped);
    let mut job = Job {
        plans: plans.map(|skipped| if skipped { Plan::Skip } else { Plan::Survey }).collect(),
        dated: wishes.iter().map(|wish| wish.forced == Some(ColumnType::Date)).collect(),
        marks: Marks::new(&reader.missing),
        keeps_empty_rows: false,
        totals: None,
    };
    let mut loader = Loader { reader, file, heading, wishes, origin: source.origin() };
    if let Some(piece) = source.next_piece(&job)? {
        for (at, reading) in loader.readings(&piece(&job)?) {
            job.plans[at] = reading.map_or(Plan::Number(Decimal::Point), |reading| reading.plan());
        }
    }
    drop(source);

    let mut whole = loader.pass(&job)?;
    if whole.lines.len() > 2 && omit::ends_in_totals(&whole.parts, &whole.last_row) {
        let line = whole.lines.get(whole.lines.len() - 1);
        loader.heading.notes.push(format!("Line {line} sums up the rows above, and was skipped."));
        job.totals = Some(line);
        drop(whole);
        whole = loader.pass(&job)?;
    }
    if whole.lines.len() == 0 {
        return Err(Error::input("the file has column names, but no rows of data"));
    }
    let (mut readings, mut again) = (Vec::new(), false);
    for (at, reading) in loader.readings(&whole) {
        let reading = reading?;
        again |= !reading.agrees_with(job.plans[at], &whole.parts[at].evidence);
        job.plans[at] = reading.plan();
        readings.push((at, reading));
    }
    if again {
        drop(whole);
        whole = loader.pass(&job)?;
    }
    Ok(loader.table(whole, readings, names, &job.marks))
}

fn open(file: &File, reader: &Reader) -> Result<(Source<'static>, Heading)> {
    Source::open(Input::File(file.try_clone().map_err(unreadable)?), reader, None)
}

fn wishes(reader: &Reader, heading: &Heading, names: &Names) -> Result<Vec<Wish>> {
    let mut wishes = vec![Wish::default(); heading.names.len()];
    for name in &reader.drop {
        wishes[names.find(name)?].dropped = true;
    }
    let forced = reader.types.iter().map(|(name, column_type)| (name, Some(*column_type)));
    for (name, forced) in reader.keep.iter().map(|name| (name, None)).chain(forced) {
        let at = names.find(name)?;
        if let Some(what) = heading.unreadable[at] {
            return Err(Error::input(format!(
                "column {} holds {what}, which cannot be read",
                show(name)
            )));
        }
        if wishes[at].dropped {
            return Err(Error::input(format!(
                "column {} is needed, so take it out of --drop",
                show(name)
            )));
        }
        wishes[at] = Wish { dropped: false, kept: true, forced: forced.or(wishes[at].forced) };
    }
    Ok(wishes)
}

impl Loader<'_> {
    /// The reading of each column that is not skipped, with its position.
    fn readings(&self, Block { parts, lines, .. }: &Block) -> Vec<(usize, Result<Reading>)> {
        let first_line = if lines.len() > 0 { lines.get(0) } else { 0 };
        let read = (0..parts.len()).filter(|&at| parts[at].plan != Plan::Skip);
        let case = |at: usize| Case {
            name: &self.heading.names[at],
            evidence: &parts[at].evidence,
            forced: self.wishes[at]
                .forced
                .or(self.heading.categorical[at].then_some(ColumnType::Category)),
            earlier: None,
        };
        let cases: Vec<Case> = read.clone().map(case).collect();
        let judge =
            Judge { reader: self.reader, origin: &self.origin, like_earlier: false, first_line };
        read.zip(judge.readings(&cases)).collect()
    }

    /// Parses every row. A column of text that passes the limit on categories is only surveyed.
    fn pass(&mut self, job: &Job) -> Result<Block> {
        let (mut source, heading) = open(&self.file, self.reader)?;
        if heading.names != self.heading.names {
            return Err(Error::input("the file changed while it was being read"));
        }
        let (mut job, mut whole) = (job.clone(), Block::new(job, 0));
        let width = job.plans.iter().filter(|&&plan| plan != Plan::Skip).count();
        if source.n_rows().is_some_and(|rows| rows.saturating_mul(width as u64) > MAX_CELLS) {
            return Err(too_many_cells());
        }
        loop {
            let blocks = source.next_blocks(&job)?;
            if blocks.is_empty() {
                self.origin = source.origin();
                whole.parts.par_iter_mut().for_each(|part| part.examine_dictionary(&job.marks));
                return Ok(whole);
            }
            if whole.lines.len() == 0 && blocks.len() > 1 {
                let size = self.file.metadata().map_err(unreadable)?.len() as f64;
                let rows = 1.05 * size / blocks[0].bytes as f64 * blocks[0].lines.len() as f64;
                whole.parts.iter_mut().for_each(|part| part.expect(rows as usize));
            }
            whole.parts.par_iter_mut().enumerate().for_each(|(at, part)| {
                blocks.iter().for_each(|block| part.append(&block.parts[at]));
            });
            for block in blocks.into_iter().filter(|block| block.lines.len() > 0) {
                whole.lines.append(&block.lines);
                whole.last_row = block.last_row;
            }
            for (at, part) in whole.parts.iter_mut().enumerate() {
                if part.dictionary.len() > MAX_KEPT_CATEGORIES {
                    return Err(Error::input(format!(
                        "column {} has more categories than the limit of {MAX_KEPT_CATEGORIES}",
                        show(&self.heading.names[at])
                    )));
                }
                if part.dictionary.len() > MAX_CATEGORIES && !self.wishes[at].kept {
                    part.examine_dictionary(&job.marks);
                    (part.values, part.dictionary) = Default::default();
                    (part.plan, job.plans[at]) = (Plan::Survey, Plan::Survey);
                }
            }
            if whole.lines.len() as u64 * width as u64 > MAX_CELLS {
                return Err(too_many_cells());
            }
            self.reader.monitor.report("rows", whole.lines.len(), None)?;
        }
    }

    fn table(
        self,
        whole: Block,
        readings: Vec<(usize, Reading)>,
        names: Names,
        marks: &Marks,
    ) -> Table {
        let mut by_position = vec![None; whole.parts.len()];
        readings.into_iter().for_each(|(at, reading)| by_position[at] = Some(reading));
        let outcomes: Vec<_> = (whole.parts.into_par_iter().zip(by_position).enumerate())
            .map(|(at, (part, reading))| self.column(at, part, reading, marks))
            .collect();
        let (mut columns, mut left_out) = (Vec::new(), Vec::new());
        for (outcome, name) in outcomes.into_iter().zip(&self.heading.names) {
            match outcome {
                Ok(column) => columns.push(column),
                Err(reason) => left_out.extend(reason.map(|reason| (name.clone(), reason))),
            }
        }
        Table {
            columns,
            left_out,
            names,
            lines: whole.lines,
            origin: self.origin,
            has_header: self.heading.has_header,
            width: self.heading.names.len(),
            missing: self.reader.missing.clone(),
            notes: self.heading.notes,
        }
    }

    /// The finished column, or why it is left out. Trailing separators need no mention.
    fn column(
        &self,
        at: usize,
        mut part: Part,
        reading: Option<Reading>,
        marks: &Marks,
    ) -> Result<Column, Option<String>> {
        let (name, wish, unnamed) =
            (&self.heading.names[at], self.wishes[at], self.heading.unnamed[at]);
        let Some(reading) = reading else {
            let unreadable = self.heading.unreadable[at].filter(|_| !wish.dropped);
            return Err(Some(
                unreadable.map_or("dropped".into(), |what| format!("it holds {what}")),
            ));
        };
        let codes = why_codes(&part.evidence)
            .filter(|_| wish.forced.is_none() && !self.heading.categorical[at]);
        let codes = codes.map(|why| format!("{why} (else give --numbers {})", show(name)));
        if !wish.kept {
            if part.evidence.present() == 0 {
                return Err((!unnamed).then(|| "empty".to_owned()));
            }
            let reason = match part.plan {
                _ if self.heading.index[at] && reading.column_type() == ColumnType::Number => {
                    Some("identifier: the index of a pandas frame".to_owned())
                }
                Plan::Number(_) => omit::number_reason(name, unnamed && at == 0, &part.values),
                Plan::Text => omit::text_reason(&part.dictionary),
                Plan::Survey => {
                    Some(format!("identifier or free text: over {MAX_CATEGORIES} different values"))
                }
                Plan::Date(_) | Plan::Skip => None,
            };
            if let Some(reason) = reason {
                return Err(Some(
                    codes.map_or(reason.clone(), |codes| format!("{reason}; {codes}")),
                ));
            }
        }
        let mut n_missing = part.values.len() - part.evidence.present();
        let (mut levels, mut remarks) = (Vec::new(), Vec::from_iter(codes));
        if reading == Reading::Category {
            let found = Levels::new(&part.dictionary, marks);
            part.values.iter_mut().for_each(|value| *value = found.codes[*value as u32 as usize]);
            let cells = part.dictionary.iter().zip(&found.codes);
            n_missing = cells.filter(|cell| cell.1.is_nan()).map(|cell| cell.0.count).sum();
            levels = found.labels;
            remarks.extend(found.remarks);
        }
        part.values.shrink_to_fit();

        let (name, values) = (name.clone(), part.values);
        Ok(Column { name, position: at, reading, values, levels, n_missing, remarks })
    }
}

fn too_many_cells() -> Error {
    Error::input(format!(
        "the table has more cells than the limit of {MAX_CELLS}; leave out columns with --drop, or \
         read it in batches"
    ))
}
