//! The rows that are in this process: all of a fit, or one worker's share.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;
use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use tuidao_core::{Weights, blocks, check};

use super::edges::{Bins, Tally};
use super::histogram::Histogram;
use super::holder::{Holder, Order, Sum, add_up};
use super::plan::Plan;
use super::rows::{Rows, Shard};
use super::sampling::Sampler;
use super::table::Layout;
use crate::objective::quantile;
use crate::{Error, Metric, Result};

/// Some adjacent rows of the training set or of a validation set.
pub struct Part<'a> {
    /// 0 for the training set, and from 1 for the validation sets.
    pub set: usize,
    /// The number by which errors name it, unless it is the whole set.
    pub number: Option<usize>,
    /// Its place among the rows of the set, which decides the rows that each tree draws.
    pub first_row: usize,
    /// The features.
    pub x: Matrix<'a>,
    /// The targets, or each row's index among the classes.
    pub y: Cow<'a, [f64]>,
    /// The weights, which may all be 0.
    pub weights: Option<&'a [f64]>,
}

/// Where a [`Part`] came from, and the shards that it became.
pub struct Origin {
    pub set: usize,
    number: Option<usize>,
    pub shards: Range<usize>,
}

impl Origin {
    /// Says which rows an error is about.
    pub fn blame(&self, error: Error) -> Error {
        let in_part = |number| Error::input(format!("in partition {number}: {error}"));
        in_set(self.set, self.number.map(in_part).unwrap_or(error))
    }
}

/// Says which validation set an error is about. Set 0 is the training set.
pub fn in_set(set: usize, error: Error) -> Error {
    match set.checked_sub(1) {
        Some(set) => Error::input(format!("in validation set {set}, {error}")),
        None => error,
    }
}

/// All that is kept of some parts. Their features are only borrowed, until they are binned.
pub struct Held {
    pub plan: Plan,
    pub origins: Vec<Origin>,
    pub rows: Rows,
    derivatives: [f64; 3],
    /// The residuals of each group, after [`Order::KeepResiduals`].
    kept: Vec<Vec<(f64, f64)>>,
}

impl Held {
    pub fn new(plan: &Plan, parts: &[Part]) -> Result<Self> {
        let (mut origins, mut rows) = (Vec::new(), Rows::new());
        for part in parts {
            let first = rows.shards.len();
            let mut origin = Origin { set: part.set, number: part.number, shards: first..first };
            let weights = checked_weights(plan, part).map_err(|why| origin.blame(why))?;
            rows.add(origins.len(), part, weights);
            origin.shards.end = rows.shards.len();
            origins.push(origin);
        }
        Ok(Self { plan: plan.clone(), origins, rows, derivatives: [0.0; 3], kept: Vec::new() })
    }

    pub fn shards_of(&self, origin: &Origin) -> &[Shard] {
        &self.rows.shards[origin.shards.clone()]
    }

    /// `tables` has the features of each part. Only [`Order::Begin`] reads it.
    pub fn obey(&mut self, order: Order, tables: &[Matrix]) -> Result<()> {
        let Self { plan, rows, .. } = self;
        match order {
            Order::Weigh(factors) => rows.weigh(&factors),
            Order::Begin { bins, base, origin } => {
                plan.goal.origin = origin;
                let first_scores = |x: &Matrix, rows: Range<usize>| {
                    let sums = plan.start.as_ref().map(|start| start.leaf_sums(x, rows.clone()));
                    let score = |at: usize| {
                        let (output, row) = (at / rows.len(), at % rows.len());
                        let earlier = sums.as_ref().map_or(0.0, |s| s[row * base.len() + output]);
                        base[output] - origin + earlier
                    };
                    (0..base.len() * rows.len()).map(score).collect()
                };
                rows.begin(Layout::new(bins), tables, first_scores, &plan.settings.monitor)?;
                self.kept.clear();
            }
            Order::Differentiate { output } => {
                self.derivatives = rows.differentiate(&plan.goal, output);
            }
            Order::Plant { units, round, output } => {
                let n_columns = plan.schema.n_columns();
                rows.plant(units, &Sampler::new(&plan.settings, round, output, n_columns));
            }
            Order::Split(cuts) => rows.split(&cuts),
            Order::KeepResiduals => {
                let groups = (0..self.n_groups()).into_par_iter();
                self.kept = groups.map(|group| self.residuals(group)).collect();
            }
            Order::Add { output, leaves } => {
                rows.add_to_scores(output, &leaves);
                self.kept.clear();
            }
        }
        Ok(())
    }

    pub fn sums(&self, what: &Sum) -> Vec<f64> {
        let Plan { goal, n_sets, .. } = &self.plan;
        let loss = || goal.loss.as_ref().expect("there is one score");
        let by_shard = |len: usize, write: &(dyn Fn(&Shard, &mut [f64]) + Sync)| {
            let own = |shard: &Shard| {
                let mut sums = vec![0.0; len];
                write(shard, &mut sums);
                sums
            };
            add_up(len, self.rows.shards.par_iter().map(own).collect::<Vec<_>>())
        };
        match *what {
            Sum::Sizes => by_shard(2 * (n_sets + 1), &|shard, sums| {
                sums[2 * shard.set] = shard.y.len() as f64;
                sums[2 * shard.set + 1] = shard.targets().map(|(_, w)| w).sum();
            }),
            Sum::Classes(count) => by_shard(count, &|shard, sums| {
                if shard.set == 0 {
                    shard.targets().for_each(|(class, w)| sums[class as usize] += w);
                }
            }),
            Sum::Around(origin) => by_shard(1, &|shard, sums| {
                if shard.set == 0 {
                    sums[0] = shard.targets().map(|(y, w)| w * (y - origin)).sum();
                }
            }),
            Sum::Slope(z) => {
                let slope = |origin: &Origin| {
                    let (y, weights) = self.targets(origin);
                    let [z, mut g, mut h] = [z, 0.0, 0.0].map(|value| vec![value; y.len()]);
                    loss().derivatives_into(&y, &z, &mut g, &mut h);
                    let weight = |row: usize| weights.as_ref().map_or(1.0, |all| all[row]);
                    let live = (0..y.len()).filter(|&row| weight(row) > 0.0);
                    live.map(|row| g[row] * weight(row)).sum::<f64>()
                };
                vec![self.origins.iter().filter(|origin| origin.set == 0).map(slope).sum()]
            }
            Sum::Derivatives => self.derivatives.into(),
            Sum::GroupSlopes(ref points) => {
                let slope = |&(group, origin, z): &(usize, f64, f64)| {
                    goal.huber_slope(&self.kept[group], origin, z)
                };
                points.par_iter().map(slope).collect()
            }
            Sum::Metrics(ref metrics) => by_shard(n_sets * metrics.len(), &|shard, sums| {
                let Some(set) = shard.set.checked_sub(1) else { return };
                let Shard { y, scores, weights, .. } = shard;
                for (sum, metric) in sums[set * metrics.len()..].iter_mut().zip(metrics) {
                    if *metric != Metric::Auc {
                        *sum = metric.sum(goal, y, scores, weights.as_deref());
                    }
                }
            }),
        }
    }

    pub fn n_groups(&self) -> usize {
        self.rows.nodes.len().max(1)
    }

    /// The residuals of a group, each with its positive weight.
    pub fn residuals(&self, group: usize) -> Vec<(f64, f64)> {
        let training = self.rows.shards.iter().filter(|shard| shard.set == 0);
        match self.rows.nodes.get(group) {
            Some(members) => self.rows.residuals(members, self.plan.goal.origin),
            None => training.flat_map(Shard::targets).collect(),
        }
    }

    /// The targets and weights of a part.
    pub fn targets(&self, origin: &Origin) -> (Vec<f64>, Option<Vec<f64>>) {
        let shards = self.shards_of(origin);
        let weights: Option<Vec<_>> = shards.iter().map(|s| s.weights.as_deref()).collect();
        (shards.iter().flat_map(|s| &s.y).copied().collect(), weights.map(|all| all.concat()))
    }

    /// The scores of a part, if each row has one.
    pub fn scores(&self, origin: &Origin) -> Vec<f64> {
        self.shards_of(origin).iter().flat_map(|shard| &shard.scores).copied().collect()
    }
}

/// Checks a part, and returns its weights unless each is 1.
fn checked_weights<'a>(plan: &Plan, part: &Part<'a>) -> Result<Option<&'a [f64]>> {
    let Part { set, x, y, weights, .. } = part;
    check::require("set", set, *set <= plan.n_sets, &format!("at most {}", plan.n_sets))?;
    check::one_per_row("y", y.len(), x.nrows())?;
    check::finite("y", y)?;
    let is_weightless = |all: &[f64]| all.len() == y.len() && all.iter().all(|&w| w == 0.0);
    let is_weighted =
        weights.is_some_and(is_weightless) || Weights::new(*weights, y.len())?.as_slice().is_some();
    plan.schema.check_matches(x)?;
    x.check_values(Missing::Allowed)?;
    plan.goal.check_targets(y, *weights)?;
    Ok(weights.filter(|_| is_weighted))
}

/// All rows of a fit, with a part for each set.
pub struct Whole<'a> {
    pub held: Held,
    pub tables: &'a [Matrix<'a>],
}

impl Holder for Whole<'_> {
    fn obey(&mut self, order: Order) -> Result<()> {
        self.held.obey(order, self.tables)
    }

    fn sums(&mut self, what: Sum) -> Result<Vec<f64>> {
        Ok(self.held.sums(&what))
    }

    fn bins(&mut self) -> Result<Vec<Bins>> {
        let (Plan { settings, schema, .. }, x) = (&self.held.plan, &self.tables[0]);
        let (_, weights) = self.held.targets(&self.held.origins[0]);
        let bins = |(column, &kind): (usize, &ColumnKind)| {
            settings.monitor.poll()?;
            let tally = Tally::of_column(x, column, weights.as_deref())?;
            Bins::new(&tally, column, kind, settings.max_bin)
        };
        let kinds = schema.kinds().par_iter().with_min_len(blocks::rows_for(1 << 12, x.nrows()));
        kinds.enumerate().map(bins).collect::<Vec<_>>().into_iter().collect()
    }

    fn histograms(
        &mut self,
        _: &Layout,
        nodes: &[usize],
        columns: &[usize],
    ) -> Result<Vec<Histogram>> {
        Ok(self.held.rows.histograms(nodes, columns))
    }

    fn count(&self, node: usize) -> Option<usize> {
        Some(self.held.rows.nodes[node].n_sampled())
    }

    fn quantiles(&mut self, alpha: f64) -> Result<Vec<f64>> {
        let groups = (0..self.held.n_groups()).into_par_iter();
        Ok(groups.map(|group| quantile(&mut self.held.residuals(group), alpha)).collect())
    }

    fn auc(&mut self, set: usize) -> Result<f64> {
        let origin = &self.held.origins[set];
        let (y, weights) = self.held.targets(origin);
        Metric::auc(&y, &self.held.scores(origin), weights.as_deref())
    }
}
