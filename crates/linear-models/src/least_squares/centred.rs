//! An explicit copy of centred, weighted rows, for the methods that cannot work from a summary.

use std::ops::Range;

use tuidao_core::moments::{Moments, Table};
use tuidao_core::row_span::RowSpan;
use tuidao_core::{Result, memory};

use super::settings::Ridge;

/// What is subtracted from each column, in two parts, and what each feature is divided by.
pub(crate) struct Centring {
    means: Vec<f64>,
    remainders: Vec<f64>,
    pub units: Vec<f64>,
}

/// The rows of positive weight: centred if there is an intercept, and scaled by √w.
pub(crate) struct CentredRows {
    /// The features, row after row, each divided by its penalty unit.
    pub x: Vec<f64>,
    pub targets: Vec<Vec<f64>>,
    pub root_weights: Vec<f64>,
}

impl Centring {
    pub fn new(settings: &Ridge, moments: &Moments, n_features: usize) -> Self {
        let (mut means, mut remainders) = (moments.mean.values(), moments.mean.remainders());
        if !settings.fit_intercept {
            means.fill(0.0);
            remainders.fill(0.0);
        }
        Self {
            means,
            remainders,
            units: settings.penalty_units(&moments.squares[..n_features], moments.mean.weight()),
        }
    }

    /// The same rows as [`rows`](Self::rows) gives, with no copy, and their targets.
    pub fn span<'a>(&'a self, table: &Table<'a>) -> (RowSpan<'a>, Vec<Vec<f64>>) {
        let kept = (0..table.x.nrows()).filter(|&i| table.weights.get(i) > 0.0);
        let rows = Vec::from_iter(kept.map(|i| (i, table.weights.get(i).sqrt())));
        let target = |(j, y): (usize, &&[f64])| {
            rows.iter()
                .map(|&(i, root)| root * ((y[i] - self.means[j]) - self.remainders[j]))
                .collect()
        };
        let targets = (self.units.len()..).zip(table.targets).map(target).collect();
        let factors = self.units.iter().map(|unit| unit.recip()).collect();
        (RowSpan { x: table.x, rows, centre: [&self.means, &self.remainders], factors }, targets)
    }

    pub fn rows(&self, table: &Table, range: Range<usize>) -> Result<CentredRows> {
        let p = self.units.len();
        let kept: Vec<usize> = range.filter(|&i| table.weights.get(i) > 0.0).collect();
        let root_weights: Vec<f64> = kept.iter().map(|&i| table.weights.get(i).sqrt()).collect();
        let centred = |row: usize, j: usize, value: f64| {
            root_weights[row] * ((value - self.means[j]) - self.remainders[j])
        };
        let (mut x, mut scratch) =
            (memory::with_capacity(kept.len().saturating_mul(p))?, Vec::new());
        for (row, &i) in kept.iter().enumerate() {
            let values = table.x.rows::<f64>(i..i + 1, &mut scratch).iter().zip(&self.units);
            x.extend(values.enumerate().map(|(j, (&value, unit))| centred(row, j, value) / unit));
        }
        let target = |(j, y): (usize, &&[f64])| {
            kept.iter().enumerate().map(|(row, &i)| centred(row, j, y[i])).collect()
        };
        Ok(CentredRows { x, targets: (p..).zip(table.targets).map(target).collect(), root_weights })
    }
}

impl CentredRows {
    pub fn width(&self) -> usize {
        self.x.len() / self.root_weights.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.x.chunks_exact(self.width())
    }
}
