//! What every method of `solve` finds: the features' moments, and the leading axes of their scatter.

use tuidao_core::Monitor;
use tuidao_core::linalg::Eigen;
use tuidao_core::linalg::faer::Mat;
use tuidao_core::moments::Moments;

use crate::basis::extend_basis;

/// How many components to keep.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wanted {
    /// At most this many.
    pub count: usize,
    /// Only as many as explain more than this share.
    pub share: Option<f64>,
    /// How many there are: the lesser of rows and columns.
    pub possible: usize,
}

impl Wanted {
    /// The number to keep of `squares`, which fall and come from a sum of `total`.
    pub fn of(&self, squares: &[f64], total: f64) -> usize {
        let Some(share) = self.share else { return self.count };
        let mut sum = 0.0;
        let enough = squares.iter().position(|squares| {
            sum += squares;
            sum > share * total
        });
        enough.map_or(self.count, |last| self.count.min(last + 1))
    }
}

/// What the solver needs of the settings.
#[derive(Clone, Copy)]
pub(crate) struct Options<'a> {
    /// True for PCA, and false for a truncated SVD.
    pub centres: bool,
    pub standardize: bool,
    pub monitor: &'a Monitor,
}

/// What is learned of each feature.
pub(crate) struct Columns {
    pub moments: Moments,
    /// What the feature is divided by.
    pub scales: Vec<f64>,
    /// The root of its sum of squares, after that division.
    pub lengths: Vec<f64>,
    /// √Σw times the means, the row that undoes the centring; or zeros if the features are centred.
    pub offset_row: Vec<f64>,
}

/// The components that are kept.
pub(crate) struct Axes {
    /// The sum of squares along each.
    pub squares: Vec<f64>,
    /// A column for each.
    pub vectors: Mat<f64>,
    /// The sum of squares that they leave.
    pub left: f64,
}

impl Columns {
    pub fn new(moments: Moments, Options { centres, standardize, .. }: Options) -> Self {
        let scale =
            |variance: f64| if standardize && variance > 0.0 { variance.sqrt() } else { 1.0 };
        let scales: Vec<f64> = moments.variances().into_iter().map(scale).collect();
        let root = if centres { 0.0 } else { moments.mean.weight().sqrt() };
        let offset_row: Vec<f64> = moments.mean.values().iter().map(|mean| root * mean).collect();
        let length = |j: usize| match offset_row[j] {
            0.0 => moments.squares[j].sqrt() / scales[j],
            offset => moments.squares[j].sqrt().hypot(offset) / scales[j],
        };
        let lengths = (0..scales.len()).map(length).collect();
        Self { moments, scales, lengths, offset_row }
    }

    pub fn total(&self) -> f64 {
        self.lengths.iter().map(|length| length * length).sum()
    }

    /// The axes from eigenpairs that are known to `rounding` times the largest, if that is enough.
    pub fn accept(
        &self,
        eigen: Eigen,
        rounding: f64,
        wanted: Wanted,
        varying: usize,
    ) -> Option<Axes> {
        let Eigen { mut values, vectors } = eigen;
        let (total, possible) = (self.total(), wanted.possible.min(varying));
        values.truncate(wanted.of(&values, total).min(possible));
        let left = if values.len() == possible { 0.0 } else { total - values.iter().sum::<f64>() };
        let smallest = values
            .iter()
            .copied()
            .chain((values.len() < possible).then_some(left))
            .fold(f64::MAX, f64::min);
        let is_sound = values.first().is_none_or(|largest| rounding * largest <= smallest);
        is_sound.then(|| Axes::completed(values, vectors, left, total, wanted))
    }
}

impl Axes {
    /// Sorts the axes, and adds directions of no variance or drops the last ones to suit `wanted`.
    pub(crate) fn completed(
        squares: Vec<f64>,
        vectors: Mat<f64>,
        left: f64,
        total: f64,
        wanted: Wanted,
    ) -> Self {
        let (p, mut order) = (vectors.nrows(), Vec::from_iter(0..squares.len()));
        order.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
        let mut squares = tuidao_core::split::select(&squares, &order);
        let count = wanted.of(&squares, total);
        let mut vectors = Mat::from_fn(p, count.min(squares.len()), |j, k| vectors[(j, order[k])]);
        let left = left + squares.iter().skip(count).sum::<f64>();
        squares.resize(count, 0.0);
        // The features that the axes so far cover least make the best new directions.
        while vectors.ncols() < count {
            let (mut features, covered) =
                (Vec::from_iter(0..p), Vec::from_iter(vectors.row_iter().map(|row| row.norm_l2())));
            features.sort_by(|&a, &b| covered[a].total_cmp(&covered[b]));
            let block =
                Mat::from_fn(p, count - vectors.ncols(), |j, k| f64::from(j == features[k]));
            extend_basis(&mut vectors, block);
        }
        Self { squares, vectors, left }
    }
}
