//! K-Means on rows behind a source.
//!
//! Lloyd's iterations are those of a fit in memory, at one pass each. But k-means++ would take a
//! pass for each centre, so it runs on a sample. A plain sample misses small, far clusters, and a
//! pass shows it: the seeds then cost much more on all rows than on the sample. A `coreset` about
//! those seeds holds what they missed, so seeds are drawn from it, until the two costs agree.

use rand::RngExt;
use tuidao_core::random::{self, Generator};
use tuidao_core::simd::max_abs;
use tuidao_core::stream::{FitBatches, Source};
use tuidao_core::{Error, Monitor, Result};

use super::coreset::{self, Odds};
use super::lloyd::{Lloyd, Members, Stop, Stray};
use super::model::Fitted;
use super::request::{Answer, Extent, KMeansRequest, Labelling, Place, Query};
use super::sums::{Move, Sums};
use super::{Init, KMeans, KMeansModel, breathing};
use crate::rows::{Rows, Units, Values};

/// Seeds are drawn again if all rows cost more than this many times what the sample promised.
const SURPRISE: f64 = 1.2;
/// Each round finds the far clusters of one more order of size.
const MAX_SEEDINGS: usize = 8;

#[derive(Clone, Copy)]
struct Far<'a> {
    source: &'a dyn Source<KMeansRequest>,
    monitor: &'a Monitor,
    units: Units,
    width: usize,
}

/// The labels of the rows behind a source.
struct Implied<'a> {
    far: Far<'a>,
    labelling: Labelling,
    checksum: u64,
}

impl<'a> Far<'a> {
    fn ask(&self, query: Query) -> Result<Answer> {
        self.source.ask(KMeansRequest { units: self.units, query }, self.monitor)
    }

    fn sample(&self, query: Query) -> Result<Rows<'static>> {
        let (values, weights) = self.ask(query)?.sample;
        let weights = weights.iter().any(|&weight| weight != 1.0).then(|| weights.into());
        Ok(Rows { units: self.units, ..Rows::of(Values::F64(values.into()), self.width, weights) })
    }

    /// Assigns every row to the nearest of `centres`.
    fn lloyd(self, centres: Vec<f64>) -> Result<Lloyd<'a, Implied<'a>>> {
        let labelling = Labelling { centres: centres.clone(), forced: Vec::new() };
        let mut members = Implied { far: self, labelling, checksum: 0 };
        let sums = members.sums(None)?;
        Ok(Lloyd::of(members, centres, sums, self.monitor))
    }
}

impl Implied<'_> {
    fn sums(&mut self, about: Option<&[f64]>) -> Result<Sums> {
        let answer = self.far.ask(Query::Sums(self.labelling.clone(), about.map(Vec::from)))?;
        self.checksum = answer.checksum;
        answer.sums.ok_or_else(unanswered)
    }
}

fn unanswered() -> Error {
    Error::input("the source gave the answer to another request")
}

impl Members for Implied<'_> {
    type Row = Place;

    fn reassign(&mut self, centres: &[f64], _steps: &[f64], sums: &mut Sums) -> Result<bool> {
        let before = self.checksum;
        self.labelling = Labelling { centres: centres.to_vec(), forced: Vec::new() };
        *sums = self.sums(None)?;
        Ok(self.checksum == before)
    }

    fn force(&mut self, centres: &[f64], moves: &[Move<Place>], sums: &mut Sums) -> Result<()> {
        self.labelling.forced.extend_from_slice(moves);
        self.recount(centres, &[], sums)
    }

    fn recount(&mut self, centres: &[f64], _worn: &[bool], sums: &mut Sums) -> Result<()> {
        self.sums(Some(centres)).map(|fresh| *sums = fresh)
    }

    fn farthest(&self, _centres: &[f64]) -> Result<Vec<Stray<Place>>> {
        Ok(self.far.ask(Query::Strays(self.labelling.clone()))?.strays.0)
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

    fn fit_source(&self, source: &dyn Source<KMeansRequest>) -> Result<KMeansModel> {
        self.check_alone()?;
        let first = KMeansRequest { units: Units::PLAIN, query: Query::Extent };
        let extent = source.ask(first, &self.monitor)?.extent.ok_or_else(unanswered)?;
        let (schema, Extent { n_rows, low, high, heaviest, .. }) = (source.schema()?, &extent);
        self.check(low.len(), *n_rows)?;
        let spread = high.iter().zip(low).map(|(high, low)| high - low).fold(0.0, f64::max);
        let units = Units::suited_to(spread, max_abs(low), *heaviest);
        let far = Far { source, monitor: &self.monitor, units, width: low.len() };

        let given = self.given_centres(units);
        if given.is_none() && *n_rows <= coreset::size_for(self.n_clusters) {
            // The sample is all there is.
            let rows = far.sample(Query::Sample { per_row: 1.0, per_weight: 0.0, seed: 0 })?;
            return Fitted::unlabelled(schema, &rows.in_pool(|| self.solve(&rows))?, units)?
                .into_model();
        }
        let stop = self.stop(|| {
            let mut all = far.lloyd(low.iter().map(|low| low * units.scale).collect())?;
            all.move_centres().map(|_| all.sums)
        })?;
        let fit = match given {
            Some(centres) => far.lloyd(centres)?.run(stop),
            None => self.best_of_starts(|start| self.solve_far(far, &extent, stop, start)),
        };
        Fitted::unlabelled(schema, &fit?, units)?.into_model()
    }
}

impl KMeans {
    fn solve_far<'a>(
        &self,
        far: Far<'a>,
        extent: &Extent,
        stop: Stop,
        start: u64,
    ) -> Result<Lloyd<'a, Implied<'a>>> {
        let (rng, k) = (&mut random::stream(self.seed, &[start]), self.n_clusters);
        let (silent, size) = (self.monitor.silent(), coreset::size_for(k));
        let draw = |rows: &Rows, rng: &mut Generator| {
            rows.in_pool(|| self.draw_seeds(rows, rng)).map(|seeds| rows.gather(&seeds))
        };
        // Half goes by weight and half evenly, so that a few heavy rows leave enough others.
        let (half, total) = (size as f64 / 2.0, extent.total * far.units.weight_scale);
        let (per_row, per_weight) = (half / extent.n_rows as f64, half / total);
        let mut sample = far.sample(Query::Sample { per_row, per_weight, seed: rng.random() })?;
        let mut seeds = draw(&sample, rng)?;
        if k == 1 || (self.init == Init::Random && !self.search) {
            return far.lloyd(seeds)?.run(stop);
        }
        for _ in 0..MAX_SEEDINGS {
            let promised = Lloyd::new(&sample, seeds.clone(), &silent)?.sums.inertia()?;
            let Lloyd { members, sums, .. } = far.lloyd(seeds.clone())?;
            let (labelling, odds) = (members.labelling, Odds::new(&sums, size)?);
            sample = far.sample(Query::Coreset { labelling, odds, seed: rng.random() })?;
            if self.init == Init::Random || sample.len < k {
                break;
            }
            seeds = draw(&sample, rng)?;
            if sums.inertia()? <= SURPRISE * promised {
                break;
            }
        }
        if self.search {
            seeds =
                sample.in_pool(|| breathing::search(Lloyd::new(&sample, seeds, &silent)?, rng))?;
        }
        far.lloyd(seeds)?.run(stop)
    }
}
