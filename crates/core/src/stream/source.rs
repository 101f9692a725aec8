//! One pass: a question goes to every batch, and their replies merge in the batches' order.
//!
//! A solver takes the rows for fixed. If they changed between passes, it would descend a surface
//! that moves, and could call any point converged. So each reply carries a checksum of its batch.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::batch::{Shape, View, check_widths};
use super::{Batch, Merge, Request, no_rows, placed};
use crate::matrix::{AsMatrix, Schema};
use crate::{Error, Monitor, Result};

/// Batches merge in runs of this many, so that a million of them round like a few thousand.
const RUN: usize = 1024;

/// Rows that can only be asked for summaries.
pub trait Source<R: Request> {
    /// The merged answer of all rows, in one pass. Fails if no row has a positive weight.
    fn ask(&self, request: R, monitor: &Monitor) -> Result<R::Summary>;

    /// The columns, which are known after the first pass.
    fn schema(&self) -> Result<Schema>;
}

/// A batch's number and checksum.
type Mark = (usize, u32);

/// What goes out.
#[derive(Serialize, Deserialize)]
pub(super) struct Question<R> {
    /// The numbers of features and targets for which the request was made; none in the first pass.
    widths: Option<(usize, usize)>,
    request: R,
}

/// What comes back from a run of batches.
#[derive(Serialize, Deserialize)]
pub(super) struct Reply<S> {
    /// In the first pass: the first batch that has rows, and its columns.
    shape: Option<(usize, Shape)>,
    marks: Vec<Mark>,
    summary: Option<S>,
}

impl<R: Request> Question<R> {
    /// See [`View::mark`] for `is_ordered`.
    pub fn answer(
        &self,
        index: usize,
        batch: &View,
        is_ordered: bool,
        monitor: &Monitor,
    ) -> Result<Reply<R::Summary>> {
        if let Some((before, found)) = self.widths.zip(batch.widths()) {
            check_widths(before, found)?;
        }
        let summary = batch.summarised(index, |part| self.request.summarise(part, monitor))?;
        let shape = if self.widths.is_none() { batch.shape()? } else { None };
        Ok(Reply {
            shape: shape.map(|shape| (index, shape)),
            marks: vec![(index, batch.mark(is_ordered)?)],
            summary,
        })
    }
}

impl<S: Merge> Reply<S> {
    pub fn empty() -> Self {
        Self { shape: None, marks: Vec::new(), summary: None }
    }

    pub fn absorb(&mut self, later: Self, noun: &str) -> Result<()> {
        if let (Some((_, own)), Some((index, other))) = (&self.shape, &later.shape) {
            own.check_same(other).map_err(placed(noun, *index))?;
        }
        self.shape = self.shape.take().or(later.shape);
        self.marks.extend(later.marks);
        self.summary.absorb(later.summary)
    }
}

/// A source that holds each `pass` against the first.
pub(super) struct Passes<F> {
    /// What a batch is called.
    noun: &'static str,
    pass: F,
    first: OnceCell<(Shape, Vec<Mark>)>,
}

impl<F> Passes<F> {
    pub fn new(noun: &'static str, pass: F) -> Self {
        Self { noun, pass, first: OnceCell::new() }
    }

    fn check_unchanged(&self, before: &[Mark], marks: &[Mark]) -> Result<()> {
        let same = before.iter().zip(marks).take_while(|(before, now)| before == now).count();
        let (index, problem) = match (before.get(same), marks.get(same)) {
            (Some((index, _)), Some(_)) => (index, "has other rows than when it was first read"),
            (Some((index, _)), None) => (index, "is missing when read again"),
            (None, Some((index, _))) => (index, "is new when read again"),
            (None, None) => return Ok(()),
        };
        let noun = self.noun;
        Err(Error::input(format!(
            "{noun} {index} {problem}; this fit makes several passes, so give the same rows in the same order each time"
        )))
    }
}

impl<R, F> Source<R> for Passes<F>
where
    R: Request,
    F: Fn(&Question<R>, &Monitor) -> Result<Reply<R::Summary>>,
{
    fn ask(&self, request: R, monitor: &Monitor) -> Result<R::Summary> {
        let widths = self.first.get().map(|(shape, _)| shape.widths());
        let Reply { shape, marks, summary } = (self.pass)(&Question { widths, request }, monitor)?;
        if let Some((_, before)) = self.first.get() {
            self.check_unchanged(before, &marks)?;
        } else if let Some((_, shape)) = shape {
            self.first.get_or_init(|| (shape, marks));
        }
        summary.ok_or_else(no_rows)
    }

    fn schema(&self) -> Result<Schema> {
        self.first.get().map(|(shape, _)| shape.schema.clone()).ok_or_else(no_rows)
    }
}

pub(super) fn of_batches<
    R: Request,
    X: AsMatrix,
    Y,
    I: IntoIterator<Item = Result<Batch<X, Y>>>,
>(
    read: impl Fn() -> I,
) -> impl Source<R> {
    const NOUN: &str = "batch";
    Passes::new(NOUN, move |question: &Question<R>, monitor: &Monitor| {
        let (mut all, mut run) = (Reply::empty(), Reply::empty());
        for (index, batch) in read().into_iter().enumerate() {
            monitor.poll()?;
            let reply =
                batch.and_then(|batch| question.answer(index, &batch.view()?, true, monitor));
            run.absorb(reply.map_err(placed(NOUN, index))?, NOUN)?;
            if run.marks.len() == RUN {
                all.absorb(std::mem::replace(&mut run, Reply::empty()), NOUN)?;
            }
        }
        all.absorb(run, NOUN).map(|()| all)
    })
}
