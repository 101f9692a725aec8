//! Checked input whose rows can be read in any order.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Compressed, Float, Matrix, Missing, Order};
use tuidao_core::simd::max_abs;
use tuidao_core::sparse::RowSample;
use tuidao_core::{Result, Weights, memory, parallel};

use crate::distance::scale_to_one;
use crate::sparse_distance::squared_between;

/// Row after row, in the type of the input.
pub enum Values<'a> {
    F32(Cow<'a, [f32]>),
    F64(Cow<'a, [f64]>),
    Sparse(Compressed<'a>),
}

/// Storage for a row-major copy of input that does not lie row after row.
#[derive(Default)]
pub struct RowMajorCopy(Vec<f32>, Vec<f64>);

/// Finite rows and their weights. Row-major input is borrowed; any other is copied.
pub struct Points<'a> {
    pub values: Values<'a>,
    pub len: usize,
    pub width: usize,
    pub weights: Option<Cow<'a, [f64]>>,
    pub scaling: Scaling,
}

/// Below this spread or weight, weighted squared distances may underflow.
const TINY: f64 = 1e-60;

/// No value is scaled up beyond the inverse of this, so none overflows.
const MIN_RELATIVE_SPREAD: f64 = 1e-300;

/// Fewer values than this take less time than waking the thread pool.
const MIN_PARALLEL_VALUES: usize = 1 << 12;

/// Exact factors that keep tiny values and weights from underflowing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scaling {
    /// The power of two by which the input's values are multiplied.
    pub scale: f64,
    /// Likewise for the weights.
    pub weight_scale: f64,
}

impl Scaling {
    pub const IDENTITY: Self = Self { scale: 1.0, weight_scale: 1.0 };

    /// The factors for the widest `spread` of a column, the `largest` value and the largest weight.
    pub fn against_underflow(spread: f64, largest: f64, max_weight: f64) -> Self {
        let is_tiny = spread > 0.0 && spread < TINY;
        Self {
            scale: if is_tiny {
                scale_to_one(spread.max(largest * MIN_RELATIVE_SPREAD))
            } else {
                1.0
            },
            weight_scale: if max_weight < TINY { scale_to_one(max_weight) } else { 1.0 },
        }
    }
}

/// All values of `x`, row after row: borrowed if they lie so, and else in `copy`.
fn row_major<'a, T: Float>(x: &'a Matrix, copy: &'a mut Vec<T>) -> Result<&'a [T]> {
    // If two rows can be borrowed, all can.
    x.rows(0..x.nrows().min(2), copy);
    if !copy.is_empty() {
        *copy = memory::with_capacity(x.nrows().saturating_mul(x.ncols()))?;
    }
    Ok(x.rows(0..x.nrows(), copy))
}

impl<'a> Points<'a> {
    /// The rows of `x`, as they are. Fails unless all are finite numbers.
    pub fn new(x: &'a Matrix, weights: &'a Weights, copy: &'a mut RowMajorCopy) -> Result<Self> {
        x.check_numbers()?;
        x.check_values(Missing::Refused)?;
        let values = if let Some(sparse) = x.sparse() {
            Values::Sparse(sparse.rows()?.slice(0..x.nrows()))
        } else if x.is_f32() {
            Values::F32(row_major(x, &mut copy.0)?.into())
        } else {
            Values::F64(row_major(x, &mut copy.1)?.into())
        };
        Ok(Self::of(values, x.ncols(), weights.as_slice().map(Cow::from)))
    }

    /// Values that are known to be finite.
    pub fn of(values: Values<'a>, width: usize, weights: Option<Cow<'a, [f64]>>) -> Self {
        let len = match &values {
            Values::F32(values) => values.len() / width,
            Values::F64(values) => values.len() / width,
            Values::Sparse(rows) => rows.n_lanes(),
        };
        Self { values, len, width, weights, scaling: Scaling::IDENTITY }
    }

    /// The rows of `sample`, which came from checked points.
    pub fn of_sample(
        sample: RowSample,
        width: usize,
        weights: Option<Vec<f64>>,
    ) -> Result<Points<'static>> {
        let x = sample.matrix(width)?;
        let values = match x.sparse() {
            Some(sparse) => Values::Sparse(sparse.rows()?.select(&Vec::from_iter(0..x.nrows()))?),
            None => Values::F64(sample.values().to_vec().into()),
        };
        Ok(Points::of(values, width, weights.map(Cow::from)))
    }

    /// Copies of the given rows, to send elsewhere.
    pub fn sample(&self, indices: &[usize]) -> Result<RowSample> {
        match self.sparse() {
            Some(rows) => RowSample::of(
                &Matrix::of_compressed(rows.slice(0..self.len), Order::RowMajor),
                indices,
            ),
            None => self.gather(indices).map(RowSample::Dense),
        }
    }

    /// The rows, if they are sparse.
    pub fn sparse(&self) -> Option<&Compressed<'a>> {
        if let Values::Sparse(rows) = &self.values { Some(rows) } else { None }
    }

    /// The values that a row holds in memory, on average.
    pub fn stored_per_row(&self) -> usize {
        self.sparse().map_or(self.width, |rows| 1 + rows.n_stored() / self.len.max(1))
    }

    /// The least and the greatest value of each column, among the rows of positive weight.
    pub fn bounding_box(&self) -> [Vec<f64>; 2] {
        let (mut low, mut high) =
            (vec![f64::INFINITY; self.width], vec![f64::NEG_INFINITY; self.width]);
        let mut widen = |j: usize, x: f64| (low[j], high[j]) = (low[j].min(x), high[j].max(x));
        let Some(rows) = self.sparse() else {
            let buffer = &mut Vec::new();
            self.positive_rows().for_each(|i| {
                self.get(i, buffer).iter().enumerate().for_each(|(j, &x)| widen(j, x))
            });
            return [low, high];
        };
        let mut absent = vec![self.positive_rows().count(); self.width];
        for (j, x) in self.positive_rows().flat_map(|i| rows.lane(i).iter()) {
            widen(j, x);
            absent[j] -= 1;
        }
        (0..self.width).filter(|&j| absent[j] > 0).for_each(|j| widen(j, 0.0));
        [low, high]
    }

    /// The same rows, in units where weighted squared distances do not underflow.
    pub fn rescaled_if_tiny(self) -> Result<Self> {
        let max_weight = self.weights.as_deref().map_or(1.0, max_abs);
        let (mut spread, mut largest) = (1.0, 1.0);
        if let Values::F64(values) = &self.values {
            let row = |i: usize| &values[i * self.width..][..self.width];
            let first = row(self.positive_rows().next().unwrap_or(0));
            let gaps = || {
                self.positive_rows()
                    .flat_map(row)
                    .zip(first.iter().cycle())
                    .map(|(a, b)| (a - b).abs())
            };
            if gaps().all(|gap| gap < TINY) {
                (spread, largest) = (gaps().fold(0.0, f64::max), max_abs(values));
            }
        }
        if let Some(rows) = self.sparse() {
            // Two rows mostly show that the spread is not tiny.
            let some: Vec<usize> = self.positive_rows().take(2).collect();
            if !matches!(some[..], [a, b] if squared_between(rows.lane(a), rows.lane(b)) > TINY) {
                let [low, high] = self.bounding_box();
                spread = high.iter().zip(&low).map(|(high, low)| high - low).fold(0.0, f64::max);
                largest = max_abs(&low).max(max_abs(&high));
            }
        }
        self.with_scaling(Scaling::against_underflow(spread, largest, max_weight))
    }

    /// Multiplies rows that are not yet scaled by `scaling`.
    pub fn with_scaling(mut self, scaling: Scaling) -> Result<Self> {
        if scaling.weight_scale != 1.0 {
            let weights = (0..self.len).map(|i| self.weight(i) * scaling.weight_scale);
            self.weights = Some(memory::collect(weights)?.into());
        }
        if let Some(rows) = self.sparse().filter(|_| scaling.scale != 1.0) {
            self.values = Values::Sparse(rows.map(|_, _, x| x * scaling.scale)?);
        } else if scaling.scale != 1.0 {
            let scaled = |at| self.value(at / self.width, at % self.width) * scaling.scale;
            self.values =
                Values::F64(memory::collect((0..self.len * self.width).map(scaled))?.into());
        }
        Ok(Self { scaling, ..self })
    }

    /// Row `i`, widened or made dense in `buffer` if need be.
    #[inline(always)]
    pub fn get<'s>(&'s self, i: usize, buffer: &'s mut Vec<f64>) -> &'s [f64] {
        match &self.values {
            Values::F64(values) => &values[i * self.width..][..self.width],
            Values::F32(values) => {
                buffer.clear();
                buffer.extend(values[i * self.width..][..self.width].iter().map(|&x| f64::from(x)));
                buffer
            }
            Values::Sparse(rows) => {
                buffer.clear();
                buffer.resize(self.width, 0.0);
                rows.lane(i).for_each(|j, x| buffer[j] = x);
                buffer
            }
        }
    }

    /// The value in row `i` and column `j`.
    #[inline(always)]
    pub fn value(&self, i: usize, j: usize) -> f64 {
        match &self.values {
            Values::F32(values) => values[i * self.width + j].into(),
            Values::F64(values) => values[i * self.width + j],
            Values::Sparse(rows) => rows.lane(i).find(j).unwrap_or(0.0),
        }
    }

    #[inline(always)]
    pub fn weight(&self, i: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[i])
    }

    /// The rows of positive weight.
    pub fn positive_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.len).filter(|&i| self.weight(i) > 0.0)
    }

    /// The given rows, one after another.
    pub fn gather(&self, indices: &[usize]) -> Result<Vec<f64>> {
        let (mut values, buffer) =
            (memory::with_capacity(indices.len().saturating_mul(self.width))?, &mut Vec::new());
        indices.iter().for_each(|&i| values.extend_from_slice(self.get(i, buffer)));
        Ok(values)
    }

    /// The given rows as a table of their own, with new weights.
    pub fn select(&self, indices: &[usize], weights: Option<Vec<f64>>) -> Result<Points<'static>> {
        fn pick<T: Copy>(values: &[T], width: usize, indices: &[usize]) -> Result<Vec<T>> {
            let mut picked = memory::with_capacity(indices.len() * width)?;
            indices.iter().for_each(|i| picked.extend_from_slice(&values[i * width..][..width]));
            Ok(picked)
        }
        let values = match &self.values {
            Values::F32(values) => Values::F32(pick(values, self.width, indices)?.into()),
            Values::F64(values) => Values::F64(pick(values, self.width, indices)?.into()),
            Values::Sparse(rows) => Values::Sparse(rows.select(indices)?),
        };
        let scaling = Scaling { weight_scale: 1.0, ..self.scaling };
        Ok(Points { scaling, ..Points::of(values, self.width, weights.map(Cow::from)) })
    }

    /// Runs `work` inside the thread pool, unless the rows are few. Entering the pool from outside
    /// costs as much as a short pass, so a fit of many passes enters it once.
    pub fn in_pool<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        if self.len.saturating_mul(self.width) < MIN_PARALLEL_VALUES {
            work()
        } else {
            parallel::in_pool(work)
        }
    }
}
