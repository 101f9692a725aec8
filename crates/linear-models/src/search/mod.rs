//! Choosing the penalty by cross-validation.
//!
//! `ridge` and `path` search over α, and `logistic` over C, on the losses that `folds` or `leave_one_out` find. Where the
//! user has not fixed the candidates, `grid` says when a search that ends at its edge goes on.

mod folds;
mod grid;
mod leave_one_out;
mod logistic;
mod path;
mod ridge;
mod settings;

use tuidao_core::matrix::Float;
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::{Result, fit};

pub use self::folds::Folds;
pub use self::logistic::LogisticRegressionCv;
pub use self::settings::{ElasticNetCv, LassoCv, RidgeCv};
use crate::model::LinearModel;

impl<T: Float> Fit<T> for RidgeCv {
    type Model = LinearModel;

    fn fit_data(&self, data: &TrainingData<T>) -> Result<LinearModel> {
        let (x, y, weights) = data.without_offsets()?;
        let table = Table { x, targets: &[&fit::targets(y)?], weights };
        let solution = ridge::search(self, &table, data.grouping())?;
        let mut saved = self.clone();
        saved.cv = saved.cv.map(Folds::without_rows);
        LinearModel::new(x.schema()?, solution, &saved)
    }
}

impl<T: Float> Fit<T> for LassoCv {
    type Model = LinearModel;

    fn fit_data(&self, data: &TrainingData<T>) -> Result<LinearModel> {
        let (x, y, weights) = data.without_offsets()?;
        let table = Table { x, targets: &[&fit::targets(y)?], weights };
        let solution = path::search(&self.clone().into_net_search(), &table, data.grouping())?;
        let mut saved = self.clone();
        saved.cv = saved.cv.map(Folds::without_rows);
        LinearModel::new(x.schema()?, solution, &saved)
    }
}

impl<T: Float> Fit<T> for ElasticNetCv {
    type Model = LinearModel;

    fn fit_data(&self, data: &TrainingData<T>) -> Result<LinearModel> {
        let (x, y, weights) = data.without_offsets()?;
        let table = Table { x, targets: &[&fit::targets(y)?], weights };
        let solution = path::search(self, &table, data.grouping())?;
        let mut saved = self.clone();
        saved.cv = saved.cv.map(Folds::without_rows);
        LinearModel::new(x.schema()?, solution, &saved)
    }
}
