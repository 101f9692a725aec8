//! A linear score as its mean plus an effect of each column, and the SHAP values that these are.
//!
//! With x̄ the mean of the training rows,  z = z(x̄) + Σⱼ βⱼ(xⱼ − x̄ⱼ).  What column j adds to this sum
//! does not depend on which other columns are known, so it is the column's interventional Shapley value.
//! A category's effect is the sum over its levels' terms: the coefficient of the row's level, less the
//! mean of that over the training rows.

use tuidao_core::label::Class;
use tuidao_core::model::{Evaluate, fill_by_rows};
use tuidao_core::prelude::*;
use tuidao_core::tree::shap::ShapValues;
use tuidao_core::{Result, memory};

use crate::affine::Affine;
use crate::dummies::{Dummies, GAP};
use crate::logistic::LogisticModel;
use crate::model::{LinearModel, MultiLinearModel};
use crate::tweedie::GlmModel;

/// What one column adds to a score.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A number x adds (x − mean) · coef.
    Slope {
        /// Over the training rows.
        mean: f64,
        /// β.
        coef: f64,
    },
    /// A category adds the effect of its level.
    Levels {
        /// The rising codes that the fit saw, each with its effect.
        seen: Vec<(u32, f64)>,
        /// That of a gap, unless the model refuses gaps.
        gap: Option<f64>,
        /// That of any other code, unless the model refuses those.
        unseen: Option<f64>,
    },
}

impl Effect {
    fn of(&self, value: f64) -> f64 {
        match self {
            Self::Slope { mean, coef } => (value - mean) * coef,
            Self::Levels { gap, .. } if value.is_nan() => gap.unwrap_or(f64::NAN),
            Self::Levels { seen, unseen, .. } => {
                let place = seen.binary_search_by_key(&(value as u32), |level| level.0);
                place.map_or(unseen.unwrap_or(f64::NAN), |place| seen[place].1)
            }
        }
    }
}

/// One score of a linear model.
#[derive(Clone, Debug, PartialEq)]
pub struct Effects {
    /// Its mean over the training rows.
    pub base: f64,
    /// One for each column.
    pub columns: Vec<Effect>,
}

impl Effects {
    fn new(function: &Affine, dummies: &Dummies, n_columns: usize) -> Self {
        let Affine { centre, coef, term_means, .. } = function;
        let means = if term_means.is_empty() { centre } else { term_means };
        let mut terms = dummies.sources(n_columns).into_iter().enumerate().peekable();
        let mut base = function.centred_intercept;
        let effect = |column| {
            let of_column = std::iter::from_fn(|| terms.next_if(|(_, source)| source.0 == column));
            let terms = Vec::from_iter(of_column.map(|(term, _)| term));
            let Some((codes, takes_unseen)) = dummies.levels(column) else {
                return Effect::Slope { mean: centre[terms[0]], coef: coef[terms[0]] };
            };
            let mean: f64 = terms.iter().map(|&term| means[term] * coef[term]).sum();
            base += mean;
            // A reference level comes first, and has no term.
            let reference = std::iter::repeat_n(0.0, codes.len() - terms.len());
            let effects = reference.chain(terms.iter().map(|&term| coef[term]));
            let mut seen = Vec::from_iter(codes.iter().zip(effects).map(|(&k, e)| (k, e - mean)));
            let unseen = takes_unseen.then_some(-mean);
            let gap = seen.pop_if(|level| level.0 == GAP).map(|level| level.1).or(unseen);
            Effect::Levels { seen, gap, unseen }
        };
        let columns = (0..n_columns).map(effect).collect();
        Self { base, columns }
    }
}

fn shap_values(
    model: &impl Evaluate,
    dummies: &Dummies,
    scores: &[Effects],
    x: impl AsMatrix,
) -> Result<ShapValues> {
    let schema = model.input_schema();
    let (x, p) = (x.as_matrix_like(schema)?, schema.n_columns());
    schema.check_matches(&x)?;
    let width = scores.len() * (p + 1);
    let mut values = memory::zeros(x.nrows().saturating_mul(width))?;
    fill_by_rows(&x, model.missing(), &mut values, |rows, out| {
        for (row, out) in rows.chunks_exact(p).zip(out.chunks_exact_mut(width)) {
            for (score, out) in scores.iter().zip(out.chunks_exact_mut(p + 1)) {
                (0..p).for_each(|j| out[j] = score.columns[j].of(row[j]));
                out[p] = score.base;
            }
        }
    })
    .and_then(|()| dummies.explain_nan(schema, &x, &values))
    .map_err(|error| error.with_column_names(schema.names()))?;
    tuidao_core::model::check_outputs(&values, width)?;
    Ok(ShapValues::new(values, scores.len(), p))
}

impl LinearModel {
    /// Its one score.
    #[doc(hidden)]
    pub fn effects(&self) -> Vec<Effects> {
        vec![Effects::new(self.function(), self.dummies(), self.n_features())]
    }

    /// Exact interventional SHAP values, which add up to the prediction. A number's value is βⱼ(xⱼ − x̄ⱼ),
    /// and the base value is the mean prediction for the training rows.
    ///
    /// Fails on input that `predict` refuses.
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        shap_values(self, self.dummies(), &self.effects(), x)
    }
}

impl MultiLinearModel {
    /// The score of each target.
    #[doc(hidden)]
    pub fn effects(&self) -> Vec<Effects> {
        self.targets().iter().flat_map(LinearModel::effects).collect()
    }

    /// [`LinearModel::shap_values`] for each target.
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        shap_values(self, self.targets()[0].dummies(), &self.effects(), x)
    }
}

impl GlmModel {
    /// As [`LinearModel::shap_values`], but they add up to the raw score, before the link.
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        self.linear().shap_values(x)
    }
}

impl<C: Class> LogisticModel<C> {
    /// Its scores: one for two classes, and else one for each.
    #[doc(hidden)]
    pub fn effects(&self) -> Vec<Effects> {
        let effects = |score| Effects::new(score, self.dummies(), self.n_features());
        self.scores().iter().map(effects).collect()
    }

    /// As [`LinearModel::shap_values`], but they add up to [`decision_function`](Self::decision_function).
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        shap_values(self, self.dummies(), &self.effects(), x)
    }
}
