//! One worker's side of a fit.

use std::ops::Range;

use tuidao_core::prelude::*;
use tuidao_core::stream::message::{HEADER_ROOM, decode, decode_all, encode, seal};
use tuidao_core::{check, memory, parallel};

use super::message::{COMMAND, REQUEST, RESPONSE, Request, TOTALS_BYTES};
use super::quantile::{WHOLE_LINE, summarise};
use super::sketch::SketchBudget;
use crate::train::{
    BIN_BYTES, LocalData, Partition, RowExtras, RowWeights, Shard, SumQuery, TrainingPlan,
    ValueCounts, build, check_auc,
};
use crate::{Error, Result};

/// The bins and scores of some partitions of the rows. See the [module](super).
pub struct Worker(LocalData);

impl Worker {
    /// A worker for `partitions`. Fails if a value cannot be used, and names its partition.
    pub fn new(plan: &TrainingPlan, partitions: &[Partition]) -> Result<Self> {
        Self::with_offsets(plan, partitions, &vec![None; partitions.len()])
    }

    /// The same, with the offsets of each partition, row after row. All partitions of a fit have them, or none.
    pub fn with_offsets(
        plan: &TrainingPlan,
        partitions: &[Partition],
        offsets: &[Option<&[f64]>],
    ) -> Result<Self> {
        check::require(
            "offsets",
            offsets.len(),
            offsets.len() == partitions.len(),
            "one for each partition",
        )?;
        let extras =
            offsets.iter().map(|it| RowExtras { offsets: it.map(Into::into), queries: None });
        LocalData::new(plan, partitions, &Vec::from_iter(extras)).map(Self)
    }

    /// Whether [`answer`](Self::answer) still reads the features. Once they are binned it does not.
    pub fn needs_features(&self) -> bool {
        self.0.rows.layout.columns.is_empty()
    }

    /// Applies the `commands` and responds to the `request`, both as the leader made them.
    ///
    /// While it [`needs_features`](Self::needs_features), `features` must have those of each
    /// partition. Fails if it does not, or on a message that is damaged or from another release.
    pub fn answer(
        &mut self,
        commands: &[u8],
        request: &[u8],
        features: &[Matrix],
    ) -> Result<Vec<u8>> {
        let tables = if self.needs_features() { self.checked(features)? } else { Vec::new() };
        let (commands, request) = (decode_all(COMMAND, commands)?, decode(REQUEST, request)?);
        let data = &mut self.0;
        // As on one machine, short parallel steps cost no wake-up call from inside the pool.
        parallel::in_pool(|| {
            commands.into_iter().try_for_each(|command| data.apply(command, &tables))?;
            respond(data, request, &tables)
        })
    }

    fn checked<'a>(&self, features: &'a [Matrix]) -> Result<Vec<Matrix<'a>>> {
        let rows = self.0.partitions().map(|(_, shards)| shards.iter().map(|s| s.y.len()).sum());
        let shapes = rows.map(|rows: usize| (rows, self.0.plan.schema.n_columns()));
        if !shapes.eq(features.iter().map(|x| (x.nrows(), x.ncols()))) {
            return Err(Error::input("the features are not those of the worker's partitions"));
        }
        self.0.plan.preprocessed(features)
    }
}

fn respond(data: &LocalData, request: Request, tables: &[Matrix]) -> Result<Vec<u8>> {
    match request {
        Request::Sums(query) => encode(RESPONSE, &data.sums(&query)?),
        Request::Draw(chances) => encode(RESPONSE, &data.draw(tables, &chances)?),
        Request::Summaries(sources, response) => {
            encode(RESPONSE, &data.summaries(tables, &sources, &response)?)
        }
        Request::ColumnSketches(columns, kinds, budget) => {
            let features = data.features(tables)?;
            encode(RESPONSE, &column_sketches(data, &features, columns, kinds, budget)?)
        }
        Request::Histograms { nodes, columns } => {
            let (layout, mut bytes) = (&data.rows.layout, Vec::new());
            let binned = || layout.dense_columns(&columns);
            let n_bins: usize = binned().map(|column| column.span.len()).sum();
            memory::reserve(
                &mut bytes,
                BIN_BYTES * n_bins * nodes.len() + TOTALS_BYTES + HEADER_ROOM,
            )?;
            let histograms = parallel::try_map(data.rows.histograms(&nodes, &columns)?, 1, build)?;
            for histogram in &histograms {
                binned().for_each(|column| histogram[column.group].write(column, &mut bytes));
            }
            let groups = histograms.iter().flatten().filter_map(|group| group.sparse.as_ref());
            groups.for_each(|sparse| sparse.write(&mut bytes));
            let totals = data.sums(&SumQuery::GradientTotals)?;
            bytes.extend(totals.into_iter().flat_map(f64::to_le_bytes));
            seal(RESPONSE, bytes)
        }
        Request::ResidualRuns(mut brackets) => {
            if brackets.is_empty() {
                brackets.extend((0..data.n_nodes()).map(|node| (node, WHOLE_LINE)));
            }
            let runs = parallel::map(brackets.iter(), 1, |&(node, ends)| {
                summarise(&data.residuals(node), ends)
            });
            encode(RESPONSE, &runs)
        }
        Request::Metrics(metrics) => encode(RESPONSE, &data.metrics(&metrics)?),
        Request::ScoreSketches(set, budget) => {
            encode(RESPONSE, &score_sketches(data, set, budget)?)
        }
    }
}

/// The sketch of each of `columns` over the training partitions. Categories are all kept.
fn column_sketches(
    data: &LocalData,
    tables: &[Matrix],
    columns: Range<usize>,
    kinds: Vec<ColumnKind>,
    budget: SketchBudget,
) -> Result<Vec<ValueCounts>> {
    let training: Vec<_> =
        data.partitions().zip(tables).filter(|((set, _), _)| *set == 0).collect();
    let weights: Vec<_> = training
        .iter()
        .map(|((_, shards), x)| RowWeights::new(Shard::concat_targets(shards).1, x.nrows()))
        .collect();
    let sketch = |(column, kind): (usize, ColumnKind)| {
        let is_number = kind == ColumnKind::Number;
        let sketches = training.iter().zip(&weights).map(|(((_, shards), x), weights)| {
            let counts = ValueCounts::of_column(x, column, weights)?;
            Ok(if is_number { budget.downsample(counts, shards, column) } else { counts })
        });
        sketches.collect::<Result<_>>().map(ValueCounts::of_all)
    };
    parallel::try_map(columns.zip(kinds), 1, sketch)
}

fn score_sketches(data: &LocalData, set: usize, budget: SketchBudget) -> Result<Vec<ValueCounts>> {
    let mut by_class = [Vec::new(), Vec::new()];
    for shards in data.partitions_of(set) {
        let ((y, weights), scores) = (Shard::concat_targets(shards), Shard::concat_scores(shards));
        check_auc(y.iter().all(|&y| y == 0.0 || y == 1.0))?;
        for (class, sketches) in by_class.iter_mut().enumerate() {
            let rows = (0..y.len()).filter(|&row| y[row] == class as f64);
            let pairs = rows.map(|row| (scores[row], weights.as_ref().map_or(1.0, |all| all[row])));
            sketches.push(budget.downsample(ValueCounts::of_pairs(pairs.collect()), shards, class));
        }
    }
    Ok(by_class.map(ValueCounts::of_all).into())
}
