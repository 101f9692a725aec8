//! All that a fit is given but its rows.

use tuidao_core::matrix::Schema;
use tuidao_core::prelude::*;

use crate::objective::Goal;
use crate::settings::Settings;
use crate::{Booster, Result};

/// The checked settings of one fit, with its columns and any model that it goes on from.
///
/// It comes from [`BoostingRegressor::plan`](crate::BoostingRegressor::plan) or
/// [`BoostingClassifier::plan`](crate::BoostingClassifier::plan).
#[derive(Clone)]
pub struct Plan {
    pub(crate) settings: Settings,
    pub(crate) goal: Goal,
    pub(crate) schema: Schema,
    /// The number of validation sets.
    pub(crate) n_sets: usize,
    pub(crate) start: Option<Booster>,
    /// A factor on the weights of each class; none in a regression.
    pub(crate) factors: Vec<f64>,
    /// Whether the classes are first made to weigh the same.
    pub(crate) balances: bool,
}

impl Plan {
    pub(crate) fn new(
        settings: &Settings,
        goal: Goal,
        x: &Matrix,
        n_sets: usize,
        start: Option<&Booster>,
    ) -> Result<Self> {
        let schema = start.map_or_else(|| x.schema(), |start| Ok(start.schema().clone()))?;
        settings.check(&schema)?;
        let (settings, start) = (settings.clone(), start.cloned());
        Ok(Self { settings, goal, schema, n_sets, start, factors: Vec::new(), balances: false })
    }

    /// The same plan with another callback that hears of each round and can cancel the fit.
    #[must_use]
    pub fn monitor(mut self, monitor: Monitor) -> Self {
        self.settings.monitor = monitor;
        self
    }

    /// Checked tables as the trees of an imported start see them.
    pub(crate) fn reread<'a>(&self, tables: &'a [Matrix]) -> Result<Vec<Matrix<'a>>> {
        let read = |x: &'a Matrix| {
            let copy = self.start.as_ref().map(|start| start.reread(x)).transpose()?.flatten();
            copy.map_or_else(|| x.as_matrix(), Ok)
        };
        tables.iter().map(read).collect()
    }
}
