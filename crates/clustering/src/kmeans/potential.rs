//! The potential Φ = Σ wᵢDᵢ of k-means++, where Dᵢ is the squared distance to the nearest centre.
//!
//! Seeding makes a pass for each centre and does little in it, so its speed is that of memory. The
//! rows are therefore copied once into tiles of type `T`, about an origin among them.
//!
//! Rounding to `f32` moves row i by at most u‖xᵢ‖, for u = 2⁻²⁴. By Cauchy's inequality that
//! changes Φ by a share of about 4u√(Φ₁/Φ), where Φ₁ is the potential of the origin alone. So `f32`
//! serves until Φ has fallen to 10⁻⁸ Φ₁.

use tuidao_core::matrix::{Compressed, Float};
use tuidao_core::moments::column_totals;
use tuidao_core::random::Generator;
use tuidao_core::simd::{max_abs, prefetch, vectorized};
use tuidao_core::{Monitor, Result, blocks, memory, parallel};

use super::sampling::draw;
use crate::distance::scale_to_one;
use crate::lanes::{LANES, Lanes};
use crate::points::Points;
use crate::sparse_distance::CentreIndex;

/// Φ is kept for blocks of this many tiles, so a draw reads one block and not all rows.
const TILES: usize = 8;
const BLOCK: usize = TILES * LANES;

/// Potentials within this share of each other differ only by the rounding of `f32`.
const TIE: f64 = 1e-6;

/// What k-means++ needs of Φ.
pub trait Potential {
    /// Φ, in units of the largest weight.
    fn total(&self) -> f64;

    /// A row drawn in proportion to wᵢDᵢ, unless all are 0.
    fn draw(&mut self, rng: &mut Generator) -> Option<usize>;

    /// Makes a centre of the candidate row that leaves the least Φ, and returns it.
    fn choose(&mut self, candidates: &[usize], monitor: &Monitor) -> Result<usize>;
}

/// Which of `count` trials leaves the least Φ, given that of each block in each trial; and that of its blocks.
fn best_trial(tried: &[f64], count: usize) -> (usize, Vec<f64>) {
    let of = |trial: usize| tried.iter().skip(trial).step_by(count);
    let totals: Vec<f64> = (0..count).map(|trial| of(trial).sum()).collect();
    // Candidates that tie but for rounding go in the order of their draw.
    let least = totals.iter().copied().fold(f64::INFINITY, f64::min);
    let best = totals.iter().position(|&total| total <= least * (1.0 + TIE)).unwrap_or(0);
    (best, of(best).copied().collect())
}

/// Φ of sparse rows. It draws as that of dense ones does.
pub struct SparsePotential<'a> {
    rows: &'a Points<'a>,
    stored: &'a Compressed<'a>,
    weight_scale: f64,
    /// wᵢDᵢ.
    shares: Vec<f64>,
    of_blocks: Vec<f64>,
}

impl<'a> SparsePotential<'a> {
    /// The potential of one centre, at row `first`.
    pub fn new(
        rows: &'a Points<'a>,
        stored: &'a Compressed<'a>,
        first: usize,
        monitor: &Monitor,
    ) -> Result<Self> {
        let weight_scale =
            rows.weights.as_deref().map_or(1.0, |weights| scale_to_one(max_abs(weights)));
        let shares = memory::filled(rows.len, f64::INFINITY)?;
        let mut potential = Self { rows, stored, weight_scale, shares, of_blocks: Vec::new() };
        potential.choose(&[first], monitor).map(|_| potential)
    }
}

impl Potential for SparsePotential<'_> {
    fn total(&self) -> f64 {
        self.of_blocks.iter().sum()
    }

    fn draw(&mut self, rng: &mut Generator) -> Option<usize> {
        let index = draw(&self.of_blocks, rng)?;
        Some(index * BLOCK + draw(self.shares.chunks(BLOCK).nth(index)?, rng)?)
    }

    fn choose(&mut self, candidates: &[usize], monitor: &Monitor) -> Result<usize> {
        let (count, points) = (candidates.len(), self.rows.gather(candidates)?);
        let index = CentreIndex::with_products(&points, self.rows.width)?;
        let mut shares = memory::zeros(self.rows.len.saturating_mul(count))?;
        blocks::fill(&mut shares, count, BLOCK, |block, out| {
            vectorized(
                #[inline(always)]
                || {
                    for (i, out) in block
                        .zip(out.chunks_exact_mut(count))
                        .filter(|row| self.rows.weight(row.0) > 0.0)
                    {
                        index.all_squared(self.stored.lane(i), &points, out);
                        let weight = self.rows.weight(i) * self.weight_scale;
                        out.iter_mut().for_each(|out| *out = self.shares[i].min(weight * *out));
                    }
                },
            );
            monitor.poll()
        })?;
        let tried: Vec<f64> =
            shares.chunks(BLOCK * count).flat_map(|block| column_totals(block, count)).collect();
        let best;
        (best, self.of_blocks) = best_trial(&tried, count);
        self.shares = shares.iter().skip(best).step_by(count).copied().collect();
        Ok(candidates[best])
    }
}

/// Φ of dense rows.
pub struct TiledPotential<T> {
    width: usize,
    blocks: Vec<Block<T>>,
    /// The last centre chosen. Each block updates its Dᵢ for it when it is next read.
    newest: Vec<T>,
    /// Φ of each block, with the last centre.
    of_blocks: Vec<f64>,
}

/// Rows of weight 0, and spare lanes, are all zeros.
struct Block<T> {
    /// Tile after tile, each with its columns and then one of Dᵢ.
    tiles: Vec<Lanes<T>>,
    weights: Option<Vec<Lanes<T>>>,
}

impl<T: Float> TiledPotential<T> {
    /// The potential of one centre, at row `first`.
    pub fn new(rows: &Points, first: usize, monitor: &Monitor) -> Result<Self> {
        // In `f64` the rows are exact as they are, and subtracting an origin would round them.
        let origin =
            if size_of::<T>() == 8 { vec![0.0; rows.width] } else { rows.gather(&[first])? };
        // Each row has its values, its Dᵢ and perhaps a weight.
        memory::ensure(rows.len.next_multiple_of(LANES) * (rows.width + 2) * size_of::<T>())?;
        let scale = rows.weights.as_deref().map(|weights| scale_to_one(max_abs(weights)));
        let block =
            |index| monitor.poll().map(|()| Block::new(rows, index * BLOCK, &origin, scale));
        let blocks = parallel::try_map(0..rows.len.div_ceil(BLOCK), 8, block)?;
        let mut potential =
            Self { width: rows.width, blocks, newest: Vec::new(), of_blocks: Vec::new() };
        potential.newest = potential.row(first);
        potential.choose(&[first], monitor).map(|_| potential)
    }

    fn row(&self, i: usize) -> Vec<T> {
        let tile = &self.blocks[i / BLOCK].tiles[i % BLOCK / LANES * (self.width + 1)..];
        tile[..self.width].iter().map(|column| column[i % LANES]).collect()
    }
}

impl<T: Float> Potential for TiledPotential<T> {
    fn total(&self) -> f64 {
        self.of_blocks.iter().sum()
    }

    fn draw(&mut self, rng: &mut Generator) -> Option<usize> {
        let index = draw(&self.of_blocks, rng)?;
        let block = &mut self.blocks[index];
        block.try_points(&self.newest, &[], &mut []);
        let mut shares = Vec::with_capacity(BLOCK);
        for (at, tile) in block.tiles.chunks(self.width + 1).enumerate() {
            let weight = |lane: usize| block.weights.as_ref().map_or(1.0, |w| w[at][lane].into());
            shares.extend((0..LANES).map(|lane| weight(lane) * tile[self.width][lane].into()));
        }
        Some(index * BLOCK + draw(&shares, rng)?)
    }

    fn choose(&mut self, candidates: &[usize], monitor: &Monitor) -> Result<usize> {
        let (count, newest) = (candidates.len(), &self.newest);
        let points: Vec<T> = candidates.iter().flat_map(|&i| self.row(i)).collect();
        let mut tried = vec![0.0; self.blocks.len() * count];
        let blocks = self.blocks.iter_mut().zip(tried.chunks_mut(count));
        parallel::try_for_each(blocks, 8, |(block, potentials)| {
            block.try_points(newest, &points, potentials);
            monitor.poll()
        })?;
        let (best, of_blocks) = best_trial(&tried, count);
        (self.newest, self.of_blocks) = (self.row(candidates[best]), of_blocks);
        Ok(candidates[best])
    }
}

impl<T: Float> Block<T> {
    fn new(rows: &Points, start: usize, origin: &[f64], weight_scale: Option<f64>) -> Self {
        let (len, buffer) = (BLOCK.min(rows.len - start), &mut Vec::new());
        let mut tiles = vec![Lanes::default(); len.div_ceil(LANES) * (rows.width + 1)];
        for at in (0..len).filter(|at| rows.weight(start + at) > 0.0) {
            let tile = &mut tiles[at / LANES * (rows.width + 1)..][..=rows.width];
            for ((column, x), origin) in
                tile.iter_mut().zip(rows.get(start + at, buffer)).zip(origin)
            {
                column[at % LANES] = T::from_f64(x - origin);
            }
            tile[rows.width][at % LANES] = T::from_f64(f64::INFINITY);
        }
        let weights = weight_scale.map(|scale| {
            let weight = |at: usize| T::from_f64(rows.weight(start + at.min(len - 1)) * scale);
            let tile = |first| Lanes(std::array::from_fn(|lane| weight(first + lane)));
            (0..len).step_by(LANES).map(tile).collect()
        });
        Self { tiles, weights }
    }

    /// Updates Dᵢ for the centre `newest`, and finds the potential that each of `points` would leave.
    fn try_points(&mut self, newest: &[T], points: &[T], potentials: &mut [f64]) {
        let width = newest.len();
        let mut sums = vec![Lanes::<T>::default(); potentials.len()];
        vectorized(
            #[inline(always)]
            || {
                for (at, tile) in self.tiles.chunks_exact_mut(width + 1).enumerate() {
                    let (columns, closest) = tile.split_at_mut(width);
                    let least = min_squared_distance(&closest[0], columns, newest);
                    closest[0] = least;
                    let weights = self.weights.as_ref().map(|weights| &weights[at]);
                    let mut upcoming = 0;
                    for (point, sums) in points.chunks_exact(width).zip(&mut sums) {
                        // The next tile is prefetched in parts, to arrive while this one is used.
                        for _ in 0..(size_of_val(columns) + 256) / 64 / potentials.len() {
                            prefetch(&columns[0][..], (width + 1) * LANES + upcoming);
                            upcoming += 64 / size_of::<T>();
                        }
                        let (mut squares, mut total) =
                            (min_squared_distance(&least, columns, point), *sums);
                        if let Some(weights) = weights {
                            for lane in 0..LANES {
                                squares[lane] = squares[lane] * weights[lane];
                            }
                        }
                        for lane in 0..LANES {
                            total[lane] += squares[lane];
                        }
                        *sums = total;
                    }
                }
                for (potential, sums) in potentials.iter_mut().zip(&sums) {
                    *potential = sums.iter().map(|&sum| sum.into()).sum();
                }
            },
        );
    }
}

/// In each lane, the lesser of `old` and the squared distance from the row to `point`.
#[inline(always)]
fn min_squared_distance<T: Float>(old: &Lanes<T>, columns: &[Lanes<T>], point: &[T]) -> Lanes<T> {
    let mut squares = Lanes::<T>::default();
    for (column, &c) in columns.iter().zip(point) {
        for lane in 0..LANES {
            squares[lane] += (column[lane] - c) * (column[lane] - c);
        }
    }
    for lane in 0..LANES {
        squares[lane] = if squares[lane] < old[lane] { squares[lane] } else { old[lane] };
    }
    squares
}
