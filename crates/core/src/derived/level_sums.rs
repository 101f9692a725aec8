//! Target statistics, with empirical Bayes smoothing and cross-fitting.
//!
//! Let the levels' true means scatter around the overall mean μ with variance τ², and the targets
//! around their level's mean with variance σ². The best estimate for a level whose rows weigh W and
//! have S = Σw(y − μ) is then
//!
//! ```text
//! μ + S/(W + m),    m = σ²/τ².
//! ```
//!
//! One-way analysis of variance gives τ²: with L levels, Σ S²/W exceeds what chance explains,
//! (L − 1)(σ² + τ²), by τ²(N − ΣW²/N − (L − 1)), where N = ΣW. If that excess is itself within chance,
//! the mean is left out.
//!
//! A training row's own target would show through its level's mean. So the rows are dealt into folds,
//! and a training row gets S and W of the other folds. Its count leaves the row itself out.

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::level_table::{LevelTable, find, key};
use crate::matrix::Matrix;
use crate::split::Grouping;
use crate::{Result, memory, random};

const N_FOLDS: usize = 5;

/// The heaviest classes get a share each: so many that they make 2²⁴ values, within these limits.
const MAX_SHARE_VALUES: usize = 1 << 24;
const CLASS_LIMITS: (usize, usize) = (16, 256);

/// The standard deviations by which the levels' spread must exceed chance.
const MIN_Z_SCORE: f64 = 2.0;

/// The least m, in rows. Even where levels seem pure, one row is not quite enough to know that.
const MIN_SMOOTHING: f64 = 0.1;

/// Some adjacent training rows, whose categories hold codes.
#[derive(Clone, Copy)]
pub struct TrainingRows<'a> {
    /// The input.
    pub x: &'a Matrix<'a>,
    /// The targets, or each row's index among the classes.
    pub y: &'a [f64],
    /// `None` if each is 1.
    pub weights: Option<&'a [f64]>,
    /// Their place among all training rows.
    pub first_row: usize,
    /// That of all training rows.
    pub grouping: &'a Grouping,
}

impl TrainingRows<'_> {
    pub(super) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |all| all[row])
    }

    /// It takes no seed, so that the parts of a forest or of a continued fit agree.
    fn fold(&self, row: usize) -> usize {
        let row = self.first_row + row;
        let unit = if let Grouping::Groups(groups) = self.grouping { groups[row] } else { row };
        (random::hash(N_FOLDS as u64, &[unit as u64]) % N_FOLDS as u64) as usize
    }
}

/// What is averaged over a level's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Response {
    /// The target.
    Target {
        /// A value near its mean. Sums are taken around it, so that an offset costs no digits.
        center: f64,
    },
    /// Whether a row has each of these rising classes.
    Classes(Vec<u32>),
}

impl Response {
    /// That of a classifier with `n_rows`, whose classes have these weights.
    pub fn of_classes(totals: &[f64], n_rows: usize) -> Self {
        if totals.len() <= 2 {
            return Self::Target { center: 0.0 };
        }
        let mut classes: Vec<u32> = (0..totals.len() as u32).collect();
        classes.sort_by(|&a, &b| totals[b as usize].total_cmp(&totals[a as usize]));
        classes.truncate((MAX_SHARE_VALUES / n_rows.max(1)).clamp(CLASS_LIMITS.0, CLASS_LIMITS.1));
        classes.sort_unstable();
        Self::Classes(classes)
    }

    fn len(&self) -> usize {
        if let Self::Classes(classes) = self { classes.len() } else { 1 }
    }

    /// The one response that is not 0 for the target `y`, if any, and its value.
    fn of(&self, y: f64) -> Option<(usize, f64)> {
        match self {
            Self::Target { center } => Some((0, y - center)),
            Self::Classes(classes) => classes.binary_search(&(y as u32)).ok().map(|k| (k, 1.0)),
        }
    }

    fn center(&self) -> f64 {
        if let Self::Target { center } = self { *center } else { 0.0 }
    }
}

/// The sums of each level of one category or two, over the rows of positive weight.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LevelSums {
    pub(super) columns: Vec<usize>,
    response: Response,
    /// In rising order.
    pub(super) keys: Vec<u64>,
    /// For each key, its rows; and then for each fold, Σw and Σwt of each response t.
    cells: Vec<f64>,
    /// Σw², and then for each response Σwt², Σw²t and Σw²t².
    squares: Vec<f64>,
}

/// How the mean of one response is estimated.
struct Prior {
    response: usize,
    /// μ, from the response's center.
    mean: f64,
    /// m.
    weight: f64,
}

impl LevelSums {
    pub(super) fn of(columns: &[usize], response: &Response, rows: TrainingRows) -> Result<Self> {
        let (fold_len, mut places) =
            (1 + response.len(), HashMap::with_hasher(RandomState::default()));
        let (stride, mut cells) = (1 + N_FOLDS * fold_len, Vec::new());
        let mut squares = vec![0.0; 1 + 3 * response.len()];
        for row in (0..rows.y.len()).filter(|&row| rows.weight(row) > 0.0) {
            let key = key(columns, |column| rows.x.get(row, column));
            let start = *places.entry(key).or_insert(cells.len());
            if start == cells.len() {
                memory::reserve(&mut cells, stride)?;
                cells.resize(start + stride, 0.0);
            }
            let (w, fold) = (rows.weight(row), start + 1 + rows.fold(row) * fold_len);
            cells[start] += 1.0;
            cells[fold] += w;
            squares[0] += w * w;
            if let Some((k, t)) = response.of(rows.y[row]) {
                cells[fold + 1 + k] += w * t;
                add(&mut squares[1 + 3 * k..], &[w * t * t, w * w * t, w * t * w * t]);
            }
        }
        let (keys, response) = (Vec::new(), response.clone());
        let empty = Self { columns: columns.into(), response, keys, cells: Vec::new(), squares };
        empty.with_levels(places.iter().map(|(&key, &at)| (key, &cells[at..][..stride])).collect())
    }

    pub(super) fn merge(&self, other: &Self) -> Result<Self> {
        let mut squares = self.squares.clone();
        add(&mut squares, &other.squares);
        let (columns, response) = (self.columns.clone(), self.response.clone());
        let empty = Self { columns, response, keys: Vec::new(), cells: Vec::new(), squares };
        empty.with_levels(self.levels().chain(other.levels()).collect())
    }

    fn with_levels(mut self, mut levels: Vec<(u64, &[f64])>) -> Result<Self> {
        levels.sort_by_key(|level| level.0);
        memory::reserve(&mut self.cells, levels.iter().map(|level| level.1.len()).sum())?;
        for same in levels.chunk_by(|a, b| a.0 == b.0) {
            let start = self.cells.len();
            self.keys.push(same[0].0);
            self.cells.extend_from_slice(same[0].1);
            same[1..].iter().for_each(|level| add(&mut self.cells[start..], level.1));
        }
        Ok(self)
    }

    fn stride(&self) -> usize {
        1 + N_FOLDS * (1 + self.response.len())
    }

    fn levels(&self) -> impl Iterator<Item = (u64, &[f64])> {
        self.keys.iter().copied().zip(self.cells.chunks_exact(self.stride()))
    }

    /// Σw and Σwt of a level's `cells`, over all folds but `left_out`.
    fn totals(&self, cells: &[f64], response: usize, left_out: Option<usize>) -> (f64, f64) {
        let folds = cells[1..].chunks_exact(1 + self.response.len()).enumerate();
        let kept = folds.filter(|&(fold, _)| Some(fold) != left_out);
        kept.fold((0.0, 0.0), |(w, sum), (_, fold)| (w + fold[0], sum + fold[1 + response]))
    }

    /// The prior of each response in which the levels differ by more than chance.
    fn priors(&self) -> Vec<Prior> {
        let n_rows: f64 = self.levels().map(|(_, cells)| cells[0]).sum();
        let freedom = self.keys.len() as f64 - 1.0;
        let prior = |response: usize| {
            let totals = || self.levels().map(|(_, cells)| self.totals(cells, response, None));
            let (weight, sum) = totals().fold((0.0, 0.0), |(w, s), (a, b)| (w + a, s + b));
            let (mean, squares) = (sum / weight, &self.squares[1 + 3 * response..]);
            let variance = squares[0] / weight - mean * mean;
            // What S²/W is by chance: the variance, times the weight that stands for one row.
            let chance = (squares[2] - mean * (2.0 * squares[1] - mean * self.squares[0])) / weight;
            let row_weight = chance / variance;
            let between: f64 = totals().map(|(w, s)| (s / w - mean).powi(2) * w).sum();
            let excess = between - freedom * chance;
            // A level of one row adds its whole variance whatever its mean, so it adds no doubt.
            let doubt = 2.0 * freedom * (1.0 - freedom / n_rows).max(0.05);
            let mean_level_weight: f64 = totals().map(|(w, _)| w * (w / weight)).sum();
            let spread = excess / (weight - mean_level_weight - freedom * row_weight);
            let weight = row_weight * (variance / spread - 1.0).max(MIN_SMOOTHING);
            let is_real = freedom > 0.0 && excess > MIN_Z_SCORE * doubt.sqrt() * chance;
            (is_real && weight > 0.0 && weight.is_finite()).then_some(Prior {
                response,
                mean,
                weight,
            })
        };
        (0..self.response.len()).filter_map(prior).collect()
    }

    fn estimate(&self, prior: &Prior, cells: &[f64], left_out: Option<usize>) -> f64 {
        let (weight, sum) = self.totals(cells, prior.response, left_out);
        self.response.center() + (sum + prior.weight * prior.mean) / (weight + prior.weight)
    }

    pub(super) fn table(&self) -> LevelTable {
        let (priors, unseen, mut values) = (self.priors(), vec![0.0; self.stride()], Vec::new());
        for cells in self.levels().map(|level| level.1).chain([&unseen[..]]) {
            values.extend(priors.iter().map(|prior| self.estimate(prior, cells, None)));
            values.push(cells[0]);
        }
        let class = |prior: &Prior| match &self.response {
            Response::Classes(classes) => Some(classes[prior.response]),
            Response::Target { .. } => None,
        };
        let (columns, keys) = (self.columns.clone(), self.keys.clone());
        LevelTable { columns, means: priors.iter().map(class).collect(), keys, values }
    }

    /// The table's features for `rows`, feature after feature. Those `are_summed` here, or are others.
    pub(super) fn features(&self, rows: TrainingRows, are_summed: bool) -> Result<Vec<f64>> {
        let (priors, unseen, n) = (self.priors(), vec![0.0; self.stride()], rows.x.nrows());
        let mut out = memory::zeros(n.saturating_mul(priors.len() + 1))?;
        for row in 0..n {
            let place = find(&self.keys, key(&self.columns, |column| rows.x.get(row, column)));
            let cells = place.map_or(&unseen[..], |place| &self.cells[place * unseen.len()..]);
            let fold = (are_summed && rows.weight(row) > 0.0).then(|| rows.fold(row));
            for (feature, prior) in priors.iter().enumerate() {
                out[feature * n + row] = self.estimate(prior, &cells[..unseen.len()], fold);
            }
            out[priors.len() * n + row] = cells[0] - f64::from(fold.is_some());
        }
        Ok(out)
    }
}

fn add(totals: &mut [f64], terms: &[f64]) {
    totals.iter_mut().zip(terms).for_each(|(total, term)| *total += term);
}
