//! The backend for rows in a stream or on a cluster, and the fit that uses it.
//!
//! Lloyd's iterations are those of a fit in memory, at one pass each. But k-means++ would take a
//! pass for each centre, so it runs on a sample. A plain sample misses small, far clusters, and a
//! pass shows it: the seeds then cost much more on all rows than on the sample. A `coreset` about
//! those seeds holds what they missed, so seeds are drawn from it, until the two costs agree.

use rand::RngExt;
use tuidao_core::random::{self, Generator};
use tuidao_core::settings::SavedSettings;
use tuidao_core::simd::max_abs;
use tuidao_core::stream::{BatchSource, FitBatches};
use tuidao_core::{Error, Monitor, Result};

use super::backend::{DistantRow, KMeansBackend};
use super::breathing;
use super::coreset::{self, Sensitivities};
use super::init::Init;
use super::lloyd::{Lloyd, StoppingRule};
use super::model::{KMeansModel, KMeansRecord};
use super::request::{Assignment, DataStats, KMeansRequest, KMeansResponse, Query, RowId};
use super::settings::KMeans;
use super::sums::{ClusterSums, Move};
use crate::points::{Points, Scaling};

/// Seeds are drawn again if all rows cost more than this many times what the sample predicted.
const MAX_COST_RATIO: f64 = 1.2;
/// Each seeding finds distant clusters that the one before missed. This bounds the passes.
const MAX_SEEDINGS: usize = 8;

/// The source of the rows, and what the first pass found of them.
#[derive(Clone, Copy)]
struct RemoteRows<'a> {
    source: &'a dyn BatchSource<KMeansRequest>,
    monitor: &'a Monitor,
    scaling: Scaling,
    width: usize,
}

/// The backend. It keeps no labels, only the assignment from which each batch can find its own.
struct Remote<'a> {
    remote: RemoteRows<'a>,
    assignment: Assignment,
    checksum: u64,
}

impl<'a> RemoteRows<'a> {
    fn aggregate(&self, query: Query) -> Result<KMeansResponse> {
        self.source.aggregate(KMeansRequest { scaling: self.scaling, query }, self.monitor)
    }

    fn sample(&self, query: Query) -> Result<Points<'static>> {
        let KMeansResponse { sample, sample_weights: weights, .. } = self.aggregate(query)?;
        let weights = weights.iter().any(|&weight| weight != 1.0).then_some(weights);
        Ok(Points { scaling: self.scaling, ..Points::of_sample(sample, self.width, weights)? })
    }

    /// Assigns every row to the nearest of `centres`.
    fn lloyd(self, centres: Vec<f64>) -> Result<Lloyd<'a, Remote<'a>>> {
        let assignment = Assignment { centres: centres.clone(), relocated: Vec::new() };
        let mut backend = Remote { remote: self, assignment, checksum: 0 };
        let sums = backend.sums(None)?;
        Ok(Lloyd::of(backend, centres, sums, self.monitor))
    }
}

impl Remote<'_> {
    fn sums(&mut self, about: Option<&[f64]>) -> Result<ClusterSums> {
        let response =
            self.remote.aggregate(Query::Sums(self.assignment.clone(), about.map(Vec::from)))?;
        self.checksum = response.checksum;
        response.sums.ok_or_else(wrong_response)
    }
}

fn wrong_response() -> Error {
    Error::input("the source gave the response to another request")
}

impl KMeansBackend for Remote<'_> {
    type Row = RowId;

    fn reassign(
        &mut self,
        centres: &[f64],
        _steps: &[f64],
        sums: &mut ClusterSums,
    ) -> Result<bool> {
        let before = self.checksum;
        self.assignment = Assignment { centres: centres.to_vec(), relocated: Vec::new() };
        *sums = self.sums(None)?;
        Ok(self.checksum == before)
    }

    fn relocate(
        &mut self,
        centres: &[f64],
        moves: &[Move<RowId>],
        sums: &mut ClusterSums,
    ) -> Result<()> {
        self.assignment.relocated.extend_from_slice(moves);
        self.recompute_sums(centres, &[], sums)
    }

    fn recompute_sums(
        &mut self,
        centres: &[f64],
        _imprecise: &[bool],
        sums: &mut ClusterSums,
    ) -> Result<()> {
        self.sums(Some(centres)).map(|fresh| *sums = fresh)
    }

    fn farthest(&self, _centres: &[f64]) -> Result<Vec<DistantRow<RowId>>> {
        Ok(self.remote.aggregate(Query::Farthest(self.assignment.clone()))?.distant)
    }
}

/// An iteration takes one pass. Seeding and the search take a few, and hold a sample of about
/// 128 rows for each cluster, or 8,192. The model has no [`labels`](tuidao_core::model::Clusterer::labels);
/// `predict` gives those of a batch.
///
/// From given centres, the fit is the one that all rows in memory would get. A drawn start depends
/// on the seed and on how the rows are cut into batches.
///
/// ```
/// use tuidao_clustering::{KMeans, prelude::*};
///
/// let parts = [[[0.0], [10.0]], [[2.0], [14.0]]];
/// let model = KMeans::new().n_clusters(2).fit_batches(|| parts.map(|x| Ok(Batch::new(x))))?;
/// assert_eq!(model.inertia(), 10.0);
/// # Ok::<(), tuidao_clustering::Error>(())
/// ```
impl FitBatches for KMeans {
    type Model = KMeansModel;
    type Request = KMeansRequest;

    fn fit_source(&self, source: &dyn BatchSource<KMeansRequest>) -> Result<KMeansModel> {
        self.check_without_data()?;
        let first = KMeansRequest { scaling: Scaling::IDENTITY, query: Query::DataStats };
        let stats = source.aggregate(first, &self.monitor)?.stats.ok_or_else(wrong_response)?;
        let (schema, DataStats { n_rows, low, high, max_weight, .. }) = (source.schema()?, &stats);
        self.check(low.len(), *n_rows)?;
        let spread = high.iter().zip(low).map(|(high, low)| high - low).fold(0.0, f64::max);
        let scaling = Scaling::against_underflow(spread, max_abs(low), *max_weight);
        let remote = RemoteRows { source, monitor: &self.monitor, scaling, width: low.len() };

        let given = self.given_centres(scaling);
        if given.is_none() && *n_rows <= coreset::size_for(self.n_clusters) {
            // The sample is all there is.
            let rows = remote.sample(Query::Sample { per_row: 1.0, per_weight: 0.0, seed: 0 })?;
            return KMeansRecord::unlabelled(
                schema,
                &rows.in_pool(|| self.solve(&rows))?,
                scaling,
            )?
            .into_model(SavedSettings::of(self));
        }
        let stop = self.stopping_rule(|| {
            let mut all = remote.lloyd(low.iter().map(|low| low * scaling.scale).collect())?;
            all.move_centres().map(|_| all.sums)
        })?;
        let fit = match given {
            Some(centres) => remote.lloyd(centres)?.run(stop),
            None => self.best_of_starts(|start| self.solve_remote(remote, &stats, stop, start)),
        };
        KMeansRecord::unlabelled(schema, &fit?, scaling)?.into_model(SavedSettings::of(self))
    }
}

impl KMeans {
    fn solve_remote<'a>(
        &self,
        remote: RemoteRows<'a>,
        stats: &DataStats,
        stop: StoppingRule,
        start: u64,
    ) -> Result<Lloyd<'a, Remote<'a>>> {
        let (rng, k) = (&mut random::stream(self.seed, &[start]), self.n_clusters);
        let (silent, size) = (self.monitor.silent(), coreset::size_for(k));
        let draw = |rows: &Points, rng: &mut Generator| {
            rows.in_pool(|| self.draw_seeds(rows, rng)).and_then(|seeds| rows.gather(&seeds))
        };
        // Half goes by weight and half evenly, so that a few heavy rows leave enough others.
        let (half, total) = (size as f64 / 2.0, stats.total_weight * remote.scaling.weight_scale);
        let (per_row, per_weight) = (half / stats.n_rows as f64, half / total);
        let mut sample =
            remote.sample(Query::Sample { per_row, per_weight, seed: rng.random() })?;
        let mut seeds = draw(&sample, rng)?;
        if k == 1 || (self.init == Init::Random && !self.search) {
            return remote.lloyd(seeds)?.run(stop);
        }
        for _ in 0..MAX_SEEDINGS {
            let predicted = Lloyd::new(&sample, seeds.clone(), &silent)?.sums.inertia()?;
            let Lloyd { backend, sums, .. } = remote.lloyd(seeds.clone())?;
            let (assignment, sensitivities) =
                (backend.assignment, Sensitivities::new(&sums, size)?);
            sample =
                remote.sample(Query::Coreset { assignment, sensitivities, seed: rng.random() })?;
            if self.init == Init::Random || sample.len < k {
                break;
            }
            seeds = draw(&sample, rng)?;
            if sums.inertia()? <= MAX_COST_RATIO * predicted {
                break;
            }
        }
        if self.search && stop.is_too_short_for_search() {
            let plain = remote.lloyd(seeds.clone())?.run(stop)?;
            if !plain.converged {
                return Ok(plain);
            }
        }
        if self.search {
            seeds =
                sample.in_pool(|| breathing::search(Lloyd::new(&sample, seeds, &silent)?, rng))?;
        }
        remote.lloyd(seeds)?.run(stop)
    }
}
