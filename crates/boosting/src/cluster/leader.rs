//! The leader's side of a fit: orders wait for the next question, and answers are merged.

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use tuidao_core::blocks;

use super::select::{Run, narrow};
use super::sketch::Budget;
use super::{Cluster, Plan, Question, decode, encode, garbled};
use crate::train::{Bins, Cells, Histogram, Holder, Layout, Order, Sum, Tally, add_up, boost};
use crate::{Booster, Metric, Result};

/// The points of a column's tally for each bin, and of a class's scores for the AUC.
const POINTS_PER_BIN: usize = 64;
const AUC_POINTS: usize = 1 << 14;

/// The points in the tallies of one answer.
const ANSWER_POINTS: usize = 1 << 20;

impl Plan {
    /// Fits the trees to the rows of the `cluster`'s workers, which were made from an equal plan.
    ///
    /// Fails as a fit on one machine does, or with the cluster's own error.
    pub fn lead(&self, cluster: &mut dyn Cluster) -> Result<Booster> {
        boost(self, &mut Leader { plan: self, cluster, orders: Vec::new(), sizes: Vec::new() })
    }
}

struct Leader<'a> {
    plan: &'a Plan,
    cluster: &'a mut dyn Cluster,
    /// Those that are not yet sent.
    orders: Vec<u8>,
    /// The latest answer to [`Sum::Sizes`].
    sizes: Vec<f64>,
}

impl Leader<'_> {
    fn ask(&mut self, question: Question) -> Result<Vec<Vec<u8>>> {
        let answers = self.cluster.ask(&std::mem::take(&mut self.orders), &encode(&question))?;
        if answers.is_empty() { Err(garbled()) } else { Ok(answers) }
    }

    /// Each worker answers with a list. Returns, for each place in it, what the workers have there.
    fn ask_lists<T: DeserializeOwned>(&mut self, question: Question) -> Result<Vec<Vec<T>>> {
        let mut places = Vec::new();
        for answer in self.ask(question)? {
            let list: Vec<T> = decode(&answer)?;
            places.resize_with(list.len(), Vec::new);
            places.iter_mut().zip(list).for_each(|(place, own)| place.push(own));
        }
        Ok(places)
    }

    fn budget(&self, set: usize, points: usize, whole: usize) -> Budget {
        Budget { points, whole, size: [self.sizes[2 * set], self.sizes[2 * set + 1]] }
    }
}

impl Holder for Leader<'_> {
    fn obey(&mut self, order: Order) -> Result<()> {
        self.orders.extend(encode(&order));
        Ok(())
    }

    fn sums(&mut self, what: Sum) -> Result<Vec<f64>> {
        let is_sizes = matches!(what, Sum::Sizes);
        let answers = self.ask(Question::Sums(what))?;
        let lists = answers.iter().map(|own| decode(own)).collect::<Result<Vec<Vec<f64>>>>()?;
        let sums = add_up(lists[0].len(), lists);
        if is_sizes {
            self.sizes.clone_from(&sums);
        }
        Ok(sums)
    }

    fn bins(&mut self) -> Result<Vec<Bins>> {
        let (max_bin, kinds) = (self.plan.settings.max_bin, self.plan.schema.kinds());
        let (budget, mut bins) =
            (self.budget(0, POINTS_PER_BIN * max_bin.max(256), max_bin), vec![]);
        for columns in blocks::ranges(0..kinds.len(), ANSWER_POINTS.div_ceil(budget.points)) {
            let tallies = self.ask_lists(Question::Columns(columns.clone(), budget))?;
            let own = |(column, tallies)| {
                Bins::new(&Tally::of_all(tallies), column, kinds[column], max_bin)
            };
            bins.par_extend(columns.into_par_iter().zip(tallies).map(own));
        }
        bins.into_iter().collect()
    }

    fn histograms(
        &mut self,
        layout: &Layout,
        nodes: &[usize],
        columns: &[usize],
    ) -> Result<Vec<Histogram>> {
        let answers =
            self.ask(Question::Histograms { nodes: nodes.into(), columns: columns.into() })?;
        let columns: Vec<_> = columns.iter().map(|&column| &layout.columns[column]).collect();
        let len = columns.iter().map(|column| 16 * column.span.len()).sum::<usize>();
        if answers.iter().any(|answer| answer.len() != len * nodes.len()) {
            return Err(garbled());
        }
        let merge = |node: usize| {
            let mut histogram: Histogram = layout.bands.iter().map(Cells::unused).collect();
            for band in columns.chunk_by(|a, b| a.band == b.band).map(|own| own[0].band) {
                histogram[band] = Cells::zeros(&layout.bands[band]);
            }
            for answer in &answers {
                let mut bytes = &answer[node * len..];
                columns.iter().for_each(|column| histogram[column.band].add(column, &mut bytes));
            }
            histogram
        };
        Ok((0..nodes.len()).into_par_iter().map(merge).collect())
    }

    fn count(&self, _: usize) -> Option<usize> {
        None
    }

    fn quantiles(&mut self, alpha: f64) -> Result<Vec<f64>> {
        let mut step = |brackets| -> Result<Vec<_>> {
            let outlines = self.ask_lists::<Vec<Run>>(Question::Outlines(brackets))?;
            Ok(outlines.into_par_iter().map(|runs| narrow(runs.concat(), alpha)).collect())
        };
        let mut found = step(Vec::new())?;
        loop {
            let open = found.iter().enumerate().filter_map(|(at, own)| Some((at, own.err()?)));
            let open: Vec<_> = open.collect();
            if open.is_empty() {
                return Ok(found.into_iter().flatten().collect());
            }
            open.iter().zip(step(open.clone())?).for_each(|(&(at, _), own)| found[at] = own);
        }
    }

    fn auc(&mut self, set: usize) -> Result<f64> {
        let classes = self.ask_lists(Question::Scores(set, self.budget(set, AUC_POINTS, 0)))?;
        let (mut y, mut points) = (Vec::new(), (Vec::new(), Vec::new()));
        for (class, tallies) in classes.into_iter().enumerate() {
            points.extend(Tally::of_all(tallies).0);
            y.resize(points.0.len(), class as f64);
        }
        Metric::auc(&y, &points.0, Some(&points.1))
    }
}
