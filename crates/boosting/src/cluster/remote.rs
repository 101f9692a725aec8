//! The leader's backend: commands wait for the next request, and the responses are merged.

use serde::de::DeserializeOwned;
use tuidao_core::derived::{Response, Summary};
use tuidao_core::metrics::{Accumulator, Metric};
use tuidao_core::prelude::ColumnKind;
use tuidao_core::stream::message::{damaged, decode, encode, open};
use tuidao_core::{blocks, parallel};

use super::forecast::{Forecast, TreeStart};
use super::message::{COMMAND, REQUEST, RESPONSE, Request, TOTALS_BYTES};
use super::quantile::{Estimate, Run, refine};
use super::sketch::SketchBudget;
use crate::booster::{BoostedTree, Booster};
use crate::settings::CustomMetric;
use crate::train::{
    BIN_BYTES, BinLayout, Bins, Command, DataStats, DrawnRows, FixedPointUnits, GroupHistogram,
    GrowTree, Histogram, PendingHistogram, SumQuery, TrainingBackend, TrainingPlan, ValueCounts,
    add_up, area_under_curve, merge_all,
};
use crate::{Result, tune};

/// The points of a column's sketch for each bin, and of a class's scores for the AUC.
const POINTS_PER_BIN: usize = 64;
const AUC_POINTS: usize = 1 << 14;

/// The most points in the sketches of one response: 16 MiB.
const RESPONSE_POINTS: usize = 1 << 20;

/// The way from the leader to its workers, which between them have each partition once.
pub trait Cluster: Send {
    /// Calls [`Worker::answer`](super::Worker::answer) on every worker, and returns the responses.
    ///
    /// To replace a lost worker, make new ones for its partitions. Give them the `commands` of all
    /// calls so far, one after another, with the present `request`.
    fn ask(&mut self, commands: &[u8], request: &[u8]) -> Result<Vec<Vec<u8>>>;
}

impl TrainingPlan {
    /// Fits the trees to the rows of the `cluster`'s workers, which were made from an equal plan.
    ///
    /// Fails as a fit on one machine does, or with the cluster's own error.
    pub fn lead(&self, cluster: &mut dyn Cluster) -> Result<Booster> {
        let (pending, stats, forecast, tree) = Default::default();
        tune::fit(self, &mut Remote { plan: self, cluster, pending, stats, forecast, tree })
    }
}

struct Remote<'a> {
    plan: &'a TrainingPlan,
    cluster: &'a mut dyn Cluster,
    /// The commands that are not yet sent.
    pending: Vec<u8>,
    /// The latest response to [`SumQuery::Stats`].
    stats: Vec<DataStats>,
    forecast: Forecast,
    tree: PresentTree,
}

#[derive(Default)]
struct PresentTree {
    round: usize,
    output: usize,
    /// The units in which the workers have started it, if a forecast could do that.
    units: Option<FixedPointUnits>,
    /// The root's histograms in the forecast columns, if they came with the totals.
    early_root: Option<(Vec<usize>, Vec<Vec<u8>>)>,
}

impl Remote<'_> {
    fn ask(&mut self, request: Request) -> Result<Vec<Vec<u8>>> {
        let commands = std::mem::take(&mut self.pending);
        let responses = self.cluster.ask(&commands, &encode(REQUEST, &request)?)?;
        if responses.is_empty() { Err(damaged()) } else { Ok(responses) }
    }

    fn send(&mut self, command: &Command) -> Result<()> {
        self.pending.extend(encode(COMMAND, command)?);
        Ok(())
    }

    /// Starts the tree as forecast and keeps its root's histograms. Returns the gradients' totals.
    fn start_early(&mut self, TreeStart { units, columns }: TreeStart) -> Result<Vec<f64>> {
        let PresentTree { round, output, .. } = self.tree;
        self.send(&Command::StartTree { units, means: None, round, output })?;
        let responses =
            self.ask(Request::Histograms { nodes: vec![0], columns: columns.clone() })?;
        let totals = responses.iter().map(|bytes| {
            let totals = split_totals(bytes)?.1.as_chunks().0;
            Ok(totals.iter().copied().map(f64::from_le_bytes).collect())
        });
        let totals: Vec<Vec<f64>> = totals.collect::<Result<_>>()?;
        (self.tree.units, self.tree.early_root) = (Some(units), Some((columns, responses)));
        Ok(add_up(totals[0].len(), totals))
    }

    /// The responses that hold the histograms of `nodes`.
    fn ask_histograms(&mut self, nodes: &[usize], columns: &[usize]) -> Result<Vec<Vec<u8>>> {
        if let Some(units) = self.tree.units.filter(|_| nodes == [0]) {
            self.forecast.observe(self.tree.output, TreeStart { units, columns: columns.into() });
        }
        match self.tree.early_root.take() {
            Some((forecast, responses)) if forecast == columns => Ok(responses),
            _ => self.ask(Request::Histograms { nodes: nodes.into(), columns: columns.into() }),
        }
    }

    /// Each worker's list.
    fn ask_each<T: DeserializeOwned>(&mut self, request: Request) -> Result<Vec<Vec<T>>> {
        self.ask(request)?.iter().map(|bytes| decode(RESPONSE, bytes)).collect()
    }

    /// The same, for lists that have one length.
    fn ask_lists<T: DeserializeOwned>(&mut self, request: Request) -> Result<Vec<Vec<T>>> {
        let lists = self.ask_each(request)?;
        if lists.iter().all(|list| list.len() == lists[0].len()) {
            Ok(lists)
        } else {
            Err(damaged())
        }
    }

    /// For each place in the workers' lists, what they have there.
    fn ask_by_place<T: DeserializeOwned>(&mut self, request: Request) -> Result<Vec<Vec<T>>> {
        let mut places = Vec::new();
        for list in self.ask_lists(request)? {
            places.resize_with(list.len(), Vec::new);
            places.iter_mut().zip(list).for_each(|(place, item)| place.push(item));
        }
        Ok(places)
    }
}

/// The two parts of a response to [`Request::Histograms`]: the bins, and the gradients' totals.
fn split_totals(response: &[u8]) -> Result<(&[u8], &[u8; TOTALS_BYTES])> {
    open(RESPONSE, response)?.split_last_chunk().ok_or_else(damaged)
}

impl TrainingBackend for Remote<'_> {
    fn apply(&mut self, command: Command) -> Result<()> {
        match command {
            Command::ComputeGradients { round, output } => {
                self.tree = PresentTree { round, output, units: None, early_root: None };
            }
            Command::Configure(..) => self.forecast = Forecast::default(),
            // Sampling by the gradients needs the totals first, and a user's function is called once a tree.
            Command::StartTree { units, means: None, round, output }
                if !self.plan.objective.is_joint =>
            {
                match self.tree.units.replace(units) {
                    Some(forecast) if forecast == units => return Ok(()),
                    Some(_) => {
                        // The workers have rounded the gradients in place.
                        self.tree.early_root = None;
                        self.send(&Command::ComputeGradients { round, output })?;
                    }
                    None => {}
                }
            }
            _ => {}
        }
        self.send(&command)
    }

    fn sums(&mut self, query: SumQuery) -> Result<Vec<f64>> {
        if matches!(query, SumQuery::GradientTotals)
            && let Some(start) = self.forecast.next(self.tree.output)
        {
            return self.start_early(start.clone());
        }
        let is_stats = matches!(query, SumQuery::Stats);
        let lists = self.ask_lists(Request::Sums(query))?;
        let sums = add_up(lists[0].len(), lists);
        if is_stats {
            self.stats = DataStats::from_sums(&sums);
        }
        Ok(sums)
    }

    fn draw(&mut self, chances: &[Vec<f64>]) -> Result<Vec<DrawnRows>> {
        Ok(self.ask_each(Request::Draw(chances.into()))?.into_iter().flatten().collect())
    }

    fn summaries(&mut self, sources: &[Vec<usize>], response: &Response) -> Result<Vec<Summary>> {
        let mut parts = self.ask_each(Request::Summaries(sources.into(), response.clone()))?;
        parts.retain(|part| !part.is_empty());
        Summary::merge_all(parts)
    }

    fn bins(&mut self, features: &[(ColumnKind, usize)]) -> Result<Vec<Bins>> {
        let (max_bin, schema) = (self.plan.params.max_bin, &self.plan.schema);
        let points = POINTS_PER_BIN * max_bin.max(256);
        let budget = SketchBudget { points, always_kept: max_bin, set: self.stats[0] };
        let mut bins = Vec::new();
        // A sparse column has no more points than values, with room for those that have many.
        let usual_points =
            points.min(4 * (2 + self.stats[0].n_stored as usize / schema.n_columns()));
        for columns in blocks::ranges(0..features.len(), RESPONSE_POINTS.div_ceil(usual_points)) {
            let kinds = features[columns.clone()].iter().map(|feature| feature.0).collect();
            let request = Request::ColumnSketches(columns.clone(), kinds, budget);
            let sketches = self.ask_by_place(request)?;
            let of_column = |(column, sketches): (usize, _)| {
                let (kind, max_bin): (ColumnKind, usize) = features[column];
                Bins::new(&ValueCounts::of_all(sketches), column, kind, max_bin)
                    .map_err(|why| why.with_column_names(schema.names()))
            };
            bins.extend(parallel::map(columns.zip(sketches), 1, of_column));
        }
        bins.into_iter().collect()
    }

    fn histograms(
        &mut self,
        layout: &BinLayout,
        nodes: &[usize],
        columns: &[usize],
    ) -> Result<Vec<PendingHistogram<'_>>> {
        let responses = self.ask_histograms(nodes, columns)?;
        let payloads =
            parallel::try_map(&responses, 1, |bytes| split_totals(bytes).map(|parts| parts.0))?;
        let columns: Vec<_> = layout.dense_columns(columns).collect();
        let node_bytes = columns.iter().map(|column| BIN_BYTES * column.span.len()).sum::<usize>();
        if payloads.iter().any(|payload| payload.len() < node_bytes * nodes.len()) {
            return Err(damaged());
        }
        let merge = |node: usize| {
            let mut histogram: Histogram =
                layout.groups.iter().map(GroupHistogram::unused).collect();
            for group in columns.chunk_by(|a, b| a.group == b.group).map(|run| run[0].group) {
                let features = &layout.groups[group];
                histogram[group] = GroupHistogram::zeros(features, features.n_bins)?;
            }
            for payload in &payloads {
                let mut bytes = &payload[node * node_bytes..];
                columns
                    .iter()
                    .for_each(|column| histogram[column.group].add_from_bytes(column, &mut bytes));
            }
            Ok(histogram)
        };
        let mut histograms: Vec<Histogram> = parallel::try_map(0..nodes.len(), 1, merge)?;
        for payload in &payloads {
            let mut bytes = &payload[nodes.len() * node_bytes..];
            for group in
                histograms.iter_mut().flat_map(|groups| &mut groups[..layout.n_sparse_groups()])
            {
                group
                    .sparse
                    .get_or_insert_default()
                    .add_from_bytes(&mut bytes)
                    .ok_or_else(damaged)?;
            }
            if !bytes.is_empty() {
                return Err(damaged());
            }
        }
        let ready = |group: GroupHistogram| Box::new(|| Ok(group)) as _;
        Ok(histograms.into_iter().map(|groups| groups.into_iter().map(ready).collect()).collect())
    }

    fn grow_round(&mut self, grow: GrowTree) -> Result<Vec<BoostedTree>> {
        (0..self.plan.objective.n_outputs).map(|output| grow(self, output)).collect()
    }

    fn n_sampled(&self, _: usize) -> Option<usize> {
        None
    }

    fn quantiles(&mut self, alpha: f64) -> Result<Vec<f64>> {
        let (mut quantiles, mut brackets) = (Vec::new(), Vec::new());
        loop {
            let runs = self.ask_by_place::<Vec<Run>>(Request::ResidualRuns(brackets.clone()))?;
            let estimates: Vec<_> = parallel::map(runs, 1, |runs| refine(runs.concat(), alpha));
            // The first request lists no bracket, and is answered for every node.
            let asked = std::mem::take(&mut brackets);
            quantiles.resize(quantiles.len().max(estimates.len()), 0.0);
            for (at, estimate) in estimates.into_iter().enumerate() {
                let node = asked.get(at).map_or(at, |asked| asked.0);
                match estimate {
                    Estimate::Exact(quantile) => quantiles[node] = quantile,
                    Estimate::Within(bracket) => brackets.push((node, bracket)),
                }
            }
            if brackets.is_empty() {
                return Ok(quantiles);
            }
        }
    }

    fn metrics(&mut self, metrics: &[Metric]) -> Result<Vec<Accumulator>> {
        let mut lists = self.ask_lists(Request::Metrics(metrics.into()))?;
        let mut totals = lists.remove(0);
        lists.iter().try_for_each(|list| merge_all(&mut totals, list)).map(|()| totals)
    }

    fn custom_metric(&mut self, _: &CustomMetric, _: usize) -> Result<f64> {
        unreachable!("a plan for a cluster has no custom metric")
    }

    fn whole_set_metric(&mut self, metric: Metric, set: usize) -> Result<f64> {
        let budget = SketchBudget { points: AUC_POINTS, always_kept: 0, set: self.stats[set] };
        let classes = self.ask_by_place(Request::ScoreSketches(set, budget))?;
        let (mut y, mut points) = (Vec::new(), (Vec::new(), Vec::new()));
        for (class, sketches) in classes.into_iter().enumerate() {
            points.extend(ValueCounts::of_all(sketches).0);
            y.resize(points.0.len(), class as f64);
        }
        area_under_curve(metric, &y, &points.0, Some(&points.1))
    }
}
