//! The rows that are in this process: all of a fit, or one worker's share.

use std::ops::Range;

use rayon::prelude::*;
use tuidao_core::derived::{Response, Summary, TrainingRows, training_features};
use tuidao_core::loss::Loss;
use tuidao_core::memory;
use tuidao_core::metrics::{Accumulator, Metric};
use tuidao_core::prelude::*;
use tuidao_core::random::hash;
use tuidao_core::sparse::RowSample;

use super::backend::{Command, DataStats, DrawnRows, LeafPoint, SumQuery, add_up, merge_all};
use super::evaluation::accumulate_metric;
use super::features;
use super::gradients::{GradientTotals, joint_derivatives};
use super::partition::Partition;
use super::plan::TrainingPlan;
use super::sampling::{Sampler, uniform};
use super::shards::{Shard, ShardedRows};
use crate::Result;
use crate::objective::LeafRule;

/// The state of training for some partitions. Their features are only borrowed, until they are binned.
pub struct LocalData {
    pub plan: TrainingPlan,
    /// The set of each partition, and the shards that it became.
    partitions: Vec<(usize, Range<usize>)>,
    pub rows: ShardedRows,
    /// The derived features of each partition, from [`Command::Configure`] until they are binned.
    derived: Vec<Matrix<'static>>,
    /// The number that each feature has in the model.
    feature_numbers: Vec<usize>,
    gradient_totals: GradientTotals,
    /// The residuals of each node, after [`Command::CacheResiduals`].
    cached_residuals: Vec<Vec<(f64, f64)>>,
}

impl LocalData {
    pub fn new(plan: &TrainingPlan, given: &[Partition]) -> Result<Self> {
        let (mut partitions, mut rows) = (Vec::new(), ShardedRows::new());
        // Each target and weight is copied into a shard, and once more while columns are binned.
        let n_rows: usize = given.iter().map(|partition| partition.y.len()).sum();
        memory::ensure(n_rows.saturating_mul(4 * size_of::<f64>()))?;
        for partition in given {
            let first_shard = rows.shards.len();
            rows.add(partitions.len(), partition, partition.checked_weights(plan)?);
            partitions.push((partition.set, first_shard..rows.shards.len()));
        }
        let (derived, feature_numbers, gradient_totals, cached_residuals) = Default::default();
        let plan = plan.clone();
        Ok(Self {
            plan,
            partitions,
            rows,
            derived,
            feature_numbers,
            gradient_totals,
            cached_residuals,
        })
    }

    /// The set and the shards of each partition.
    pub fn partitions(&self) -> impl Iterator<Item = (usize, &[Shard])> {
        self.partitions.iter().map(|(set, shards)| (*set, &self.rows.shards[shards.clone()]))
    }

    /// The shards of each partition of `set`.
    pub fn partitions_of(&self, set: usize) -> impl Iterator<Item = &[Shard]> {
        self.partitions().filter(move |partition| partition.0 == set).map(|partition| partition.1)
    }

    /// The input `tables` of the partitions, with their derived features.
    pub fn features<'a>(&'a self, tables: &'a [Matrix]) -> Result<Vec<Matrix<'a>>> {
        side_by_side(tables, &self.derived)
    }

    /// Calls `work` with the set and the rows of each partition, whose input is in `tables`.
    fn map_partitions<R>(
        &self,
        tables: &[Matrix],
        work: impl Fn(usize, TrainingRows) -> Result<R>,
    ) -> Result<Vec<R>> {
        let of_partition = |((set, shards), x): ((usize, &[Shard]), &Matrix)| {
            let (y, weights) = Shard::concat_targets(shards);
            let first_row = shards.first().map_or(0, |shard| shard.first_row);
            let (weights, grouping) = (weights.as_deref(), &*self.plan.grouping);
            work(set, TrainingRows { x, y: &y, weights, first_row, grouping })
        };
        self.partitions().zip(tables).map(of_partition).collect()
    }

    /// See [`TrainingBackend::summaries`](super::TrainingBackend::summaries). It is empty if no
    /// training partition is here.
    pub fn summaries(
        &self,
        tables: &[Matrix],
        sources: &[Vec<usize>],
        response: &Response,
    ) -> Result<Vec<Summary>> {
        let TrainingPlan { schema, params, .. } = &self.plan;
        let parts = self.map_partitions(tables, |set, rows| {
            let summaries = || Summary::of_each(sources, schema, response, rows, &params.monitor);
            (set == 0).then(summaries).transpose()
        })?;
        Summary::merge_all(parts.into_iter().flatten().collect())
    }

    /// See [`TrainingBackend::draw`](super::TrainingBackend::draw).
    pub fn draw(&self, tables: &[Matrix], chances: &[Vec<f64>]) -> Result<Vec<DrawnRows>> {
        self.map_partitions(tables, |set, TrainingRows { x, y, weights, first_row, .. }| {
            let mut drawn = DrawnRows { set, ..Default::default() };
            for (row, &y) in y.iter().enumerate() {
                let weight = weights.map_or(1.0, |all| all[row]);
                let chance = chances[set][if self.plan.classes.is_some() { y as usize } else { 0 }];
                let key = hash(self.plan.params.seed, &[(first_row + row) as u64]);
                if weight > 0.0 && uniform(key) < chance {
                    drawn.places.push(first_row + row);
                    drawn.y.push(y);
                    drawn.weights.push(weight / chance);
                }
            }
            let rows: Vec<usize> = drawn.places.iter().map(|place| place - first_row).collect();
            Ok(DrawnRows { x: RowSample::of(x, &rows)?, ..drawn })
        })
    }

    /// `tables` has the input of each partition. It is not read after [`Command::Initialize`].
    pub fn apply(&mut self, command: Command, tables: &[Matrix]) -> Result<()> {
        let Self { plan, rows, .. } = self;
        match command {
            Command::Configure(tuned, summaries) => {
                plan.params.tuned = *tuned;
                self.feature_numbers = features::of_model(plan, &summaries).1;
                let tables = if summaries.is_empty() { &[] } else { tables };
                self.derived = self.map_partitions(tables, |set, rows| {
                    training_features(&summaries, rows, set == 0, &self.plan.params.monitor)
                })?;
            }
            Command::WeightClasses(factors) => {
                rows.weight_classes(&factors, &plan.class_weighted_sets())
            }
            Command::Initialize { layout, base, origin } => {
                plan.objective.origin = origin;
                memory::ensure(rows.bytes_needed(&layout, base.len()))?;
                let (derived, numbers) = (std::mem::take(&mut self.derived), &self.feature_numbers);
                let initial_scores = |x: &Matrix, rows: Range<usize>| {
                    let sums =
                        plan.start.as_ref().map(|start| start.leaf_sums(x, numbers, rows.clone()));
                    let sums = sums.transpose()?;
                    let score = |at: usize| {
                        let (output, row) = (at / rows.len(), at % rows.len());
                        let earlier = sums.as_ref().map_or(0.0, |s| s[row * base.len() + output]);
                        base[output] - origin + earlier
                    };
                    memory::collect((0..base.len() * rows.len()).map(score))
                };
                let tables = &side_by_side(tables, &derived)?;
                rows.initialize(layout, tables, initial_scores, &plan.params.monitor)?;
                self.cached_residuals.clear();
            }
            Command::ComputeGradients { round, output } => {
                let objective = plan.objective.for_splits(round);
                self.gradient_totals = rows.compute_gradients(&objective, output)?;
            }
            Command::StartTree { units, means, round, output } => {
                let sampler = Sampler::new(&plan.params, round, output, &rows.layout);
                rows.start_tree(units, means, &sampler);
            }
            Command::ApplySplits(splits) => rows.apply_splits(&splits),
            Command::CacheResiduals => {
                let nodes = (0..self.n_nodes()).into_par_iter();
                self.cached_residuals = nodes.map(|node| self.residuals(node)).collect();
            }
            Command::UpdateScores { output, leaves } => {
                rows.update_scores(output, &leaves);
                self.cached_residuals.clear();
            }
        }
        Ok(())
    }

    pub fn sums(&self, query: &SumQuery) -> Result<Vec<f64>> {
        let TrainingPlan { objective, n_sets, .. } = &self.plan;
        let by_shard = |len: usize, write: &(dyn Fn(&Shard, &mut [f64]) + Sync)| {
            let of_shard = |shard: &Shard| {
                let mut sums = vec![0.0; len];
                write(shard, &mut sums);
                sums
            };
            add_up(len, self.rows.shards.par_iter().map(of_shard).collect::<Vec<_>>())
        };
        Ok(match *query {
            SumQuery::Stats => by_shard(DataStats::LEN * (n_sets + 1), &|shard, sums| {
                let (n_weighted, weight) =
                    shard.targets().fold((0.0, 0.0), |(n, sum), (_, w)| (n + 1.0, sum + w));
                sums.as_chunks_mut().0[shard.set] =
                    [shard.y.len() as f64, n_weighted, weight, shard.n_stored];
            }),
            SumQuery::ClassWeights(n_classes) => by_shard(n_classes, &|shard, sums| {
                if shard.set == 0 {
                    shard.targets().for_each(|(class, w)| sums[class as usize] += w);
                }
            }),
            SumQuery::CenteredTargets(center) => by_shard(1, &|shard, sums| {
                if shard.set == 0 {
                    sums[0] = shard.targets().map(|(y, w)| w * (y - center)).sum();
                }
            }),
            SumQuery::LossGradient(z) => {
                let loss = objective.loss.as_deref().expect("only a loss of one score is searched");
                let gradient = |shards: &[Shard]| -> Result<f64> {
                    let z = memory::filled(shards.iter().map(|shard| shard.y.len()).sum(), z)?;
                    joint_derivatives(loss, shards, &z, f64::MIN).map(|[g, _]| g.iter().sum())
                };
                let partitions = self.partitions_of(0).filter(|shards| !shards.is_empty());
                vec![partitions.map(gradient).sum::<Result<f64>>()?]
            }
            SumQuery::GradientTotals => self.gradient_totals.to_vec(),
            SumQuery::HuberGradients(ref points) => {
                let LeafRule::Huber(loss) = objective.leaf_rule else {
                    return Ok(vec![0.0; points.len()]);
                };
                let gradient = |&LeafPoint { node, median, step }: &LeafPoint| {
                    let residuals = self.cached_residuals[node].iter();
                    residuals.map(|&(r, w)| w * loss.derivatives(r - median, step).0).sum::<f64>()
                };
                points.par_iter().map(gradient).collect()
            }
        })
    }

    /// For each validation set in turn, each of `metrics`.
    pub fn metrics(&self, metrics: &[Metric]) -> Result<Vec<Accumulator>> {
        let of_shard = |shard: &Shard| -> Result<Vec<Accumulator>> {
            let metrics = metrics.iter().filter(|_| shard.set > 0);
            metrics.map(|&metric| accumulate_metric(metric, &self.plan.objective, shard)).collect()
        };
        let found: Vec<_> = self.rows.shards.par_iter().map(of_shard).collect();
        let mut totals: Vec<_> =
            metrics.repeat(self.plan.n_sets).into_iter().map(Accumulator::new).collect();
        for (shard, found) in self.rows.shards.iter().zip(found).filter(|pair| pair.0.set > 0) {
            merge_all(&mut totals[(shard.set - 1) * metrics.len()..], &found?)?;
        }
        Ok(totals)
    }

    pub fn n_nodes(&self) -> usize {
        self.rows.nodes.len().max(1)
    }

    /// The residuals of a node, each with its positive weight.
    pub fn residuals(&self, node: usize) -> Vec<(f64, f64)> {
        match self.rows.nodes.get(node) {
            Some(node_rows) => self.rows.residuals(node_rows, self.plan.objective.origin),
            None => self.partitions_of(0).flatten().flat_map(Shard::targets).collect(),
        }
    }
}

/// Each of `tables` with its `derived` features, if there are any.
fn side_by_side<'a>(tables: &'a [Matrix], derived: &'a [Matrix]) -> Result<Vec<Matrix<'a>>> {
    let joined = |(at, x): (usize, &'a Matrix)| match derived.get(at) {
        Some(derived) => Ok(x.as_matrix()?.beside(derived.as_matrix()?)),
        None => x.as_matrix(),
    };
    tables.iter().enumerate().map(joined).collect()
}
