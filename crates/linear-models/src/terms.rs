//! A linear score as a sum of terms, for crates that trace a prediction back to its columns.

use tuidao_core::label::Class;
use tuidao_core::prelude::*;

use crate::affine::Affine;
use crate::dummies::Dummies;
use crate::{LinearModel, LogisticModel};

/// The score `at_centre` + Σ `coef` (term − `centre`).
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Terms<'m> {
    /// Each term's column and, for a level, its code, which is `u32::MAX` for gaps.
    pub sources: Vec<(usize, Option<u32>)>,
    pub coef: &'m [f64],
    /// The mean of the training rows, and 0 for a level.
    pub centre: &'m [f64],
    pub at_centre: f64,
}

impl<'m> Terms<'m> {
    fn new(function: &'m Affine, dummies: &Dummies, n_columns: usize) -> Self {
        let Affine { coef, centre, centred_intercept, .. } = function;
        Self { sources: dummies.sources(n_columns), coef, centre, at_centre: *centred_intercept }
    }
}

impl LinearModel {
    #[doc(hidden)]
    pub fn terms(&self) -> Terms<'_> {
        Terms::new(self.function(), self.dummies(), self.schema().n_columns())
    }
}

impl<C: Class> LogisticModel<C> {
    /// Those of each score.
    #[doc(hidden)]
    pub fn terms(&self) -> Vec<Terms<'_>> {
        let width = self.schema().n_columns();
        self.scores().iter().map(|score| Terms::new(score, self.dummies(), width)).collect()
    }
}
