//! The settings of PCA.

use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::{Weights, check, setters};

use crate::{Error, PcaModel, Result, solve};

/// Principal component analysis. By default it keeps all components.
#[derive(Clone, Debug, Default)]
pub struct Pca {
    n_components: Option<usize>,
    variance_share: Option<f64>,
    pub(crate) standardize: bool,
    pub(crate) whiten: bool,
    pub(crate) monitor: Monitor,
}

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

impl Pca {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How many components to keep, up to the lesser of rows and columns.
        n_components: impl Into<Option<usize>>,
        /// Keep the fewest components that explain more than this share of the variance.
        variance_share: impl Into<Option<f64>>,
        /// Whether to divide each feature by its standard deviation first, as suits mixed units.
        /// Default: false.
        standardize: bool,
        /// Whether to scale each score to variance 1. Default: false.
        whiten: bool,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }
}

impl FitUnsupervised for Pca {
    type Model = PcaModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<PcaModel> {
        let samples = weights.n_positive().max(weights.total() as usize);
        let possible = x.ncols().min(samples);
        let count = self.n_components.unwrap_or(possible);
        let rule = format!(
            "from 1 to {possible}, the lesser of the {samples} sample(s) and {} feature(s)",
            x.ncols()
        );
        check::require("n_components", count, (1..=possible).contains(&count), &rule)?;
        self.variance_share.map_or(Ok(()), |share| check::share("variance_share", share))?;
        if self.n_components.is_some() && self.variance_share.is_some() {
            return Err(Error::parameter("variance_share", "and n_components cannot both be set"));
        }
        if weights.total() <= 1.0 {
            let total = weights.total();
            return Err(Error::input(format!(
                "a variance needs more than 1 sample, but the rows weigh {total} in all; weights count rows"
            )));
        }
        x.check_numbers()?;
        let wanted = Wanted { count, share: self.variance_share, possible };
        let (columns, axes) = solve::solve(self, &Table::new(x, weights), wanted)?;
        PcaModel::new(x.schema()?, &columns, axes, possible, self.whiten)
    }
}
