//! The backend whose rows are all in this process.

use tuidao_core::derived::{Response, Summary};
use tuidao_core::metrics::{Accumulator, Metric, ndcg};
use tuidao_core::prelude::*;
use tuidao_core::{blocks, parallel, quantile};

use super::backend::{Command, DrawnRows, GrowTree, SumQuery, TrainingBackend};
use super::binned::BinLayout;
use super::binning::{Bins, RowWeights, ValueCounts};
use super::evaluation::{area_under_curve, predictions};
use super::histogram::PendingHistogram;
use super::local::LocalData;
use super::partition::{Partition, RowExtras};
use super::plan::TrainingPlan;
use super::replicas::{self, Replicas};
use super::shards::Shard;
use crate::booster::BoostedTree;
use crate::settings::CustomMetric;
use crate::{Error, Result};

/// The values that are worth handing to another thread to sort.
const MIN_TASK_VALUES: usize = 1 << 12;

/// Calls `fit` with the backend of `sets`. Each is a whole set, and the first is for training.
pub fn in_memory<R>(
    plan: &TrainingPlan,
    sets: Vec<(Partition, RowExtras)>,
    fit: impl FnOnce(&mut dyn TrainingBackend) -> Result<R>,
) -> Result<R> {
    let (sets, extras): (Vec<_>, Vec<_>) = sets.into_iter().unzip();
    let data = &mut LocalData::new(plan, &sets, &extras)?;
    let tables: Vec<_> = sets.into_iter().map(|set| set.x).collect();
    fit(&mut InMemory { data, tables: &plan.preprocessed(&tables)?, replicas: None })
}

struct InMemory<'a> {
    data: &'a mut LocalData,
    tables: &'a [Matrix<'a>],
    /// Those on which the trees of a round are grown, if any.
    replicas: Option<Replicas>,
}

impl InMemory<'_> {
    fn shards_of(&self, set: usize) -> &[Shard] {
        self.data.partitions_of(set).next().unwrap_or_default()
    }
}

impl TrainingBackend for InMemory<'_> {
    fn apply(&mut self, command: Command) -> Result<()> {
        if matches!(command, Command::Initialize { .. }) {
            self.replicas = None;
        }
        self.data.apply(command, self.tables)
    }

    fn sums(&mut self, query: SumQuery) -> Result<Vec<f64>> {
        self.data.sums(&query)
    }

    fn draw(&mut self, chances: &[Vec<f64>]) -> Result<Vec<DrawnRows>> {
        self.data.draw(self.tables, chances)
    }

    fn summaries(&mut self, sources: &[Vec<usize>], response: &Response) -> Result<Vec<Summary>> {
        self.data.summaries(self.tables, sources, response)
    }

    fn bins(&mut self, features: &[(ColumnKind, usize)]) -> Result<Vec<Bins>> {
        let TrainingPlan { params, schema, .. } = &self.data.plan;
        let x = &self.data.features(self.tables)?[0];
        let weights = RowWeights::new(Shard::concat_targets(self.shards_of(0)).1, x.nrows());
        let bins = |(column, &(kind, max_bin)): (usize, _)| {
            params.monitor.poll()?;
            let counts = ValueCounts::of_column(x, column, &weights)?;
            let bins = Bins::new(&counts, column, kind, max_bin);
            bins.map_err(|why| why.with_column_names(schema.names()))
        };
        let column_len = self.tables[0].n_stored() / schema.n_columns() + 1;
        parallel::try_map(
            features.iter().enumerate(),
            blocks::rows_for(MIN_TASK_VALUES, column_len),
            bins,
        )
    }

    fn histograms(
        &mut self,
        _: &BinLayout,
        nodes: &[usize],
        columns: &[usize],
    ) -> Result<Vec<PendingHistogram<'_>>> {
        self.data.rows.histograms(nodes, columns)
    }

    fn grow_round(&mut self, grow: GrowTree) -> Result<Vec<BoostedTree>> {
        if self.replicas.is_none() {
            self.replicas = replicas::replicate(self.data);
        }
        let Some(replicas) = &mut self.replicas else {
            return (0..self.data.plan.objective.n_outputs).map(|at| grow(self, at)).collect();
        };
        replicas::for_each_output(self.data, replicas, |data, output| {
            grow(&mut InMemory { data, tables: self.tables, replicas: None }, output)
        })
    }

    fn n_sampled(&self, node: usize) -> Option<usize> {
        Some(self.data.rows.nodes[node].n_sampled())
    }

    fn quantiles(&mut self, alpha: f64) -> Result<Vec<f64>> {
        let of_node = |node| quantile::weighted(&mut self.data.residuals(node), alpha);
        Ok(parallel::map(0..self.data.n_nodes(), 1, of_node))
    }

    fn metrics(&mut self, metrics: &[Metric]) -> Result<Vec<Accumulator>> {
        self.data.metrics(metrics)
    }

    fn whole_set_metric(&mut self, metric: Metric, set: usize) -> Result<f64> {
        self.data.with_whole_set(set, |rows| match (metric, self.data.plan.objective.coupled) {
            (Metric::Ndcg { k }, _) => ndcg(rows.y, rows.scores, rows.queries, k, rows.weights),
            (Metric::Loss, Some(coupled)) => coupled.mean_loss(rows).ok_or_else(|| {
                Error::parameter("eval_metric", "must be ndcg or ndcg@K for a ranker")
            }),
            _ => area_under_curve(metric, rows.y, rows.scores, rows.weights),
        })
    }

    fn custom_metric(&mut self, metric: &CustomMetric, set: usize) -> Result<f64> {
        let (shards, LocalData { plan, origins, .. }) = (self.shards_of(set), &*self.data);
        let outputs = shards.iter().flat_map(|shard| predictions(&plan.objective, origins, shard));
        let (y, weights) =
            (Shard::concat(shards, Shard::target_rows), Shard::concat_targets(shards).1);
        Ok((metric.score)(&y, &Vec::from_iter(outputs), weights.as_deref()))
    }
}
