//! Choosing the penalty by cross-validation.

mod folds;
mod leave_one_out;

use tuidao_core::matrix::Float;
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::stream::Data;
use tuidao_core::{Weights, check, fit, setters};

pub use self::folds::Folds;
use self::folds::Loss;
use crate::model::Fitted;
use crate::{AlphaSearch, Alphas, ElasticNet, Lasso, LinearModel, Result, Ridge};

impl AlphaSearch {
    /// Of equally good candidates, the first is chosen.
    fn new(alphas: Vec<f64>, l1_ratios: Vec<f64>, losses: Vec<Vec<f64>>) -> Self {
        let gains: Vec<f64> = losses.iter().map(|folds| -folds.iter().sum::<f64>()).collect();
        Self { alphas, l1_ratios, losses, best: tuidao_core::model::argmax(&gains) }
    }
}

/// Ridge regression with α chosen by cross-validation.
///
/// The result's [`search`](LinearModel::search) has each candidate's loss: the mean squared error
/// under leave-one-out, and 1 − R² under folds, as in scikit-learn.
///
/// ```
/// use tuidao_linear_models::{RidgeCv, prelude::*};
///
/// let x = [[0.0], [1.0], [2.0], [3.0]];
/// let model = RidgeCv::new().alphas([0.01, 100.0]).fit(&x, &[0.1, 0.9, 2.1, 2.9])?;
/// assert_eq!(model.search().map(|search| search.alpha()), Some(0.01));
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RidgeCv {
    ridge: Ridge,
    alphas: Vec<f64>,
    cv: Option<Folds>,
}

impl Default for RidgeCv {
    fn default() -> Self {
        Self { ridge: Ridge::new(), alphas: vec![0.1, 1.0, 10.0], cv: None }
    }
}

impl RidgeCv {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The other settings of the model; its own α is replaced.
        ridge: Ridge,
        /// The candidates, each above 0. Default: 0.1, 1 and 10.
        alphas: impl Into<Vec<f64>>,
    }

    /// The folds. Default: leave-one-out, in closed form.
    #[must_use]
    pub fn cv(self, folds: impl Into<Folds>) -> Self {
        Self { cv: Some(folds.into()), ..self }
    }

    fn solve(&self, table: &Table) -> Result<LinearModel> {
        check::at_least("alphas", self.alphas.len(), 1)?;
        self.alphas.iter().try_for_each(|&alpha| check::positive("alphas", alpha))?;
        let losses = match &self.cv {
            None => leave_one_out::errors(&self.ridge, table, &self.alphas)?
                .into_iter()
                .map(|e| vec![e])
                .collect(),
            Some(folds) => folds.losses(table, Loss::UnexplainedShare, |fold| {
                self.ridge.solve_each(Data::Rows(fold), &self.alphas)
            })?,
        };
        let search = AlphaSearch::new(self.alphas.clone(), vec![0.0; self.alphas.len()], losses);
        let best = self.ridge.solve_each(Data::Rows(table), &[search.alpha()])?.remove(0);
        Fitted { search: Some(search), ..best }.into_model()
    }
}

impl<T: Float> Fit<T> for RidgeCv {
    type Model = LinearModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<LinearModel> {
        self.solve(&Table { x, targets: &[&fit::targets(y)?], weights })
    }
}

/// The lasso with α chosen by cross-validation along a path.
///
/// ```
/// use tuidao_linear_models::{LassoCv, prelude::*};
///
/// let x: Vec<[f64; 2]> = (0..50).map(|i| [f64::from(i % 7), f64::from(i % 5)]).collect();
/// let y: Vec<f64> = x.iter().map(|row| 3.0 * row[0]).collect();
/// let model = LassoCv::new().fit(&x, &y)?;
/// assert!(model.search().is_some_and(|search| search.alpha() < 0.1));
/// assert!((model.coef()[0] - 3.0).abs() < 0.05);
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LassoCv {
    search: ElasticNetCv,
}

impl Default for LassoCv {
    fn default() -> Self {
        Self { search: ElasticNetCv::new().net(Lasso::new().net) }
    }
}

impl LassoCv {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The other settings of the model; its own α is replaced.
    #[must_use]
    pub fn lasso(self, lasso: Lasso) -> Self {
        Self { search: self.search.net(lasso.net) }
    }

    setters! {
        in search;
        /// See [`ElasticNetCv::alphas`].
        alphas: impl Into<Alphas>,
        /// See [`ElasticNetCv::cv`].
        cv: impl Into<Folds>,
    }
}

impl<T: Float> Fit<T> for LassoCv {
    type Model = LinearModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<LinearModel> {
        self.search.fit_checked(x, y, weights)
    }
}

/// The elastic net with α, and optionally the L1 share, chosen by cross-validation along paths.
///
/// The result's [`search`](LinearModel::search) has each candidate's mean squared errors.
///
/// ```
/// use tuidao_linear_models::{ElasticNetCv, prelude::*};
///
/// let x: Vec<[f64; 2]> = (0..50).map(|i| [f64::from(i % 7), f64::from(i % 5)]).collect();
/// let y: Vec<f64> = x.iter().map(|row| 3.0 * row[0]).collect();
/// let model = ElasticNetCv::new().fit(&x, &y)?;
/// assert!(model.search().is_some_and(|search| search.alpha() < 0.1));
/// assert!((model.coef()[0] - 3.0).abs() < 0.05);
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ElasticNetCv {
    net: ElasticNet,
    alphas: Alphas,
    l1_ratios: Vec<f64>,
    cv: Folds,
}

impl Default for ElasticNetCv {
    fn default() -> Self {
        Self {
            net: ElasticNet::new(),
            alphas: Alphas::default(),
            l1_ratios: Vec::new(),
            cv: Folds::Count(5),
        }
    }
}

impl ElasticNetCv {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The other settings of the model; its own α is replaced.
        net: ElasticNet,
        /// The candidates for α. Default: a grid of 100, over three decades.
        alphas: impl Into<Alphas>,
        /// The candidates for the L1 share. Default: only that of [`net`](Self::net).
        l1_ratios: impl Into<Vec<f64>>,
        /// The folds. Default: 5.
        cv: impl Into<Folds>,
    }

    fn solve(&self, table: &Table) -> Result<LinearModel> {
        let (mut alphas, mut l1_ratios, mut losses) = (Vec::new(), Vec::new(), Vec::new());
        let own = [self.net.l1_ratio];
        let net = |l1_ratio| self.net.clone().l1_ratio(l1_ratio).monitor(self.net.monitor.silent());
        let ratios = if self.l1_ratios.is_empty() { &own[..] } else { &self.l1_ratios };
        for (done, &l1_ratio) in (1..).zip(ratios) {
            let net = net(l1_ratio);
            let grid = net.alphas_on(table, &self.alphas)?;
            losses
                .extend(self.cv.losses(table, Loss::SquaredError, |fold| net.solve(fold, &grid))?);
            alphas.extend(grid);
            l1_ratios.resize(alphas.len(), l1_ratio);
            self.net.monitor.report("L1 shares", done, Some(ratios.len()))?;
        }
        let search = AlphaSearch::new(alphas, l1_ratios, losses);
        let best = net(search.l1_ratio()).solve(table, &[search.alpha()])?.remove(0);
        Fitted { search: Some(search), ..best }.into_model()
    }
}

impl<T: Float> Fit<T> for ElasticNetCv {
    type Model = LinearModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<LinearModel> {
        self.solve(&Table { x, targets: &[&fit::targets(y)?], weights })
    }
}
