//! One pass: a request goes to every batch, and their responses merge in the batches' order.
//!
//! A solver assumes that the rows are the same in every pass. If they changed, so would its objective,
//! and it could call any point converged. So each response carries a checksum of its batch.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::batch::Widths;
use super::batch::{Batch, BatchSchema, BatchView, in_batch, no_rows};
use super::request::{Merge, Request};
use crate::label::AnyLabel;
use crate::matrix::{AsMatrix, Schema};
use crate::{Error, Monitor, Result};

/// Batches merge in runs of this many, so that a million of them round like a few thousand.
const BATCHES_PER_RUN: usize = 1024;

/// Rows that are not in memory, of which a solver can only have summaries.
pub trait BatchSource<R: Request> {
    /// Summarises every batch and merges the summaries, in one pass.
    ///
    /// Fails if no row has a positive weight.
    fn aggregate(&self, request: R, monitor: &Monitor) -> Result<R::Summary>;

    /// The columns, which are known after the first pass.
    fn schema(&self) -> Result<Schema>;

    /// The distinct labels of all rows, whatever their weights, in order. They are known after the
    /// first pass.
    fn labels(&self) -> Vec<AnyLabel>;
}

#[derive(PartialEq, Serialize, Deserialize)]
struct BatchChecksum {
    batch: usize,
    checksum: u32,
}

/// What goes to each batch.
#[derive(Serialize, Deserialize)]
pub(super) struct RequestMessage<R> {
    /// The widths for which the request was made; none in the first pass.
    widths: Option<Widths>,
    request: R,
}

/// What comes back from a run of batches.
#[derive(Serialize, Deserialize)]
pub(super) struct Response<S> {
    /// In the first pass: the first batch that has rows, and its columns.
    columns: Option<(usize, BatchSchema)>,
    /// In the first pass: the distinct labels.
    labels: BTreeSet<AnyLabel>,
    checksums: Vec<BatchChecksum>,
    summary: Option<S>,
}

impl<R: Request> RequestMessage<R> {
    /// See [`BatchView::checksum`] for `is_ordered`.
    pub fn respond(
        &self,
        index: usize,
        batch: &BatchView,
        is_ordered: bool,
        monitor: &Monitor,
    ) -> Result<Response<R::Summary>> {
        if let Some((before, found)) = self.widths.zip(batch.widths()) {
            before.check_same(found)?;
        }
        let summary = batch
            .summarise_checked(index, R::ACCEPTS, |batch| self.request.summarise(batch, monitor))?;
        let (columns, labels) = match self.widths {
            None => (batch.columns()?, batch.labels().iter().cloned().collect()),
            Some(_) => (None, BTreeSet::new()),
        };
        Ok(Response {
            columns: columns.map(|columns| (index, columns)),
            labels,
            checksums: vec![BatchChecksum { batch: index, checksum: batch.checksum(is_ordered)? }],
            summary,
        })
    }
}

impl<S: Merge> Response<S> {
    pub fn empty() -> Self {
        Self { columns: None, labels: BTreeSet::new(), checksums: Vec::new(), summary: None }
    }

    pub fn merge(&mut self, later: Self, noun: &str) -> Result<()> {
        if let (Some((_, earlier)), Some((index, other))) = (&self.columns, &later.columns) {
            earlier.check_same(other).map_err(in_batch(noun, *index))?;
        }
        self.columns = self.columns.take().or(later.columns);
        self.labels.extend(later.labels);
        self.checksums.extend(later.checksums);
        self.summary.merge(later.summary)
    }
}

/// What the first pass found.
struct FirstPass {
    columns: BatchSchema,
    labels: BTreeSet<AnyLabel>,
    checksums: Vec<BatchChecksum>,
}

/// A source that requires each `pass` to see the rows of the first.
pub(super) struct CheckedPasses<F> {
    /// What an error calls a batch.
    noun: &'static str,
    pass: F,
    first: OnceCell<FirstPass>,
}

impl<F> CheckedPasses<F> {
    pub fn new(noun: &'static str, pass: F) -> Self {
        Self { noun, pass, first: OnceCell::new() }
    }

    fn check_unchanged(&self, before: &[BatchChecksum], checksums: &[BatchChecksum]) -> Result<()> {
        let same = before.iter().zip(checksums).take_while(|(before, now)| before == now).count();
        let (index, problem) = match (before.get(same), checksums.get(same)) {
            (Some(old), Some(_)) => (old.batch, "has other rows than when it was first read"),
            (Some(old), None) => (old.batch, "is missing when read again"),
            (None, Some(new)) => (new.batch, "is new when read again"),
            (None, None) => return Ok(()),
        };
        let noun = self.noun;
        Err(Error::input(format!("{noun} {index} {problem}")).with_remedy(
            "this fit makes several passes, so give the same rows in the same order each time",
        ))
    }
}

impl<R, F> BatchSource<R> for CheckedPasses<F>
where
    R: Request,
    F: Fn(&RequestMessage<R>, &Monitor) -> Result<Response<R::Summary>>,
{
    fn aggregate(&self, request: R, monitor: &Monitor) -> Result<R::Summary> {
        let widths = self.first.get().map(|first| first.columns.widths());
        let Response { columns, labels, checksums, summary } =
            (self.pass)(&RequestMessage { widths, request }, monitor)?;
        if let Some(first) = self.first.get() {
            self.check_unchanged(&first.checksums, &checksums)?;
        } else if let Some((_, columns)) = columns {
            self.first.get_or_init(|| FirstPass { columns, labels, checksums });
        }
        summary.ok_or_else(no_rows)
    }

    fn schema(&self) -> Result<Schema> {
        self.first.get().map(|first| first.columns.schema.clone()).ok_or_else(no_rows)
    }

    fn labels(&self) -> Vec<AnyLabel> {
        self.first.get().into_iter().flat_map(|first| first.labels.iter().cloned()).collect()
    }
}

pub(super) fn from_batches<
    R: Request,
    X: AsMatrix,
    Y,
    I: IntoIterator<Item = Result<Batch<X, Y>>>,
>(
    read: impl Fn() -> I,
) -> impl BatchSource<R> {
    const NOUN: &str = "batch";
    CheckedPasses::new(NOUN, move |message: &RequestMessage<R>, monitor: &Monitor| {
        let (mut all, mut run) = (Response::empty(), Response::empty());
        for (index, batch) in read().into_iter().enumerate() {
            monitor.poll()?;
            let response =
                batch.and_then(|batch| message.respond(index, &batch.view()?, true, monitor));
            run.merge(response.map_err(in_batch(NOUN, index))?, NOUN)?;
            if run.checksums.len() == BATCHES_PER_RUN {
                all.merge(std::mem::replace(&mut run, Response::empty()), NOUN)?;
            }
        }
        all.merge(run, NOUN).map(|()| all)
    })
}
