//! A fitted logistic regression.

use serde::{Deserialize, Serialize};
use tuidao_core::label::{Class, Classes};
use tuidao_core::loss::{Link, Logistic, Softmax};
use tuidao_core::matrix::{Missing, SparseVector};
use tuidao_core::model::{Evaluate, check_outputs, fill_by_any_rows, fill_by_rows, to_dmatrix};
use tuidao_core::optimize::Convergence;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{self, Valid, Validate, ensure, ensure_finite};
use tuidao_core::{Result, memory};

use crate::affine::{Affine, LANES, for_each_score};
use crate::dummies::Dummies;
use crate::format1;
use crate::glm::in_memory::n_scores;
use crate::glm::solve::Solution;
use tuidao_core::simd::vectorized;

/// A fitted logistic regression with labels of type `C`.
///
/// With two classes it has one score, the log odds of the second. With more, it has a score for each.
/// A class whose rows all weighed 0 has a score 1,000 below the mean of the others, and so probability 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent, bound = "C: Class")]
pub struct LogisticModel<C>(Valid<Record<C>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "C: Class")]
struct Record<C> {
    schema: Schema,
    #[serde(default, skip_serializing_if = "Dummies::is_empty")]
    dummies: Dummies,
    classes: Classes<C>,
    solution: Solution,
    settings: SavedSettings,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    search: Option<CSearch>,
}

/// What cross-validation tried for logistic regression, and what it chose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CSearch {
    /// The C of each candidate.
    pub cs: Vec<f64>,
    /// The L1 share of each candidate.
    pub l1_ratios: Vec<f64>,
    /// Each candidate's score in each fold. Higher is better, so a loss has a minus sign.
    pub scores: Vec<Vec<f64>>,
    /// The candidate with the highest mean score.
    pub best: usize,
}

impl CSearch {
    /// The chosen C.
    pub fn c(&self) -> f64 {
        self.cs[self.best]
    }

    /// The chosen L1 share.
    pub fn l1_ratio(&self) -> f64 {
        self.l1_ratios[self.best]
    }

    fn validate(&self) -> Result<(), String> {
        let n = self.scores.len();
        ensure(self.best < n, "its best C is not among those tried")?;
        ensure_finite("values of C", &self.cs, n)?;
        ensure_finite("L1 shares", &self.l1_ratios, n)?;
        self.scores.iter().try_for_each(|row| ensure_finite("scores", row, self.scores[0].len()))
    }
}

impl<C> Validate for Record<C> {
    fn validate(&self) -> Result<(), String> {
        let Solution { scores, convergence, loss_history, .. } = &self.solution;
        ensure(
            scores.len() == n_scores(self.classes.len()),
            "its scores do not match its classes",
        )?;
        self.dummies.validate(&self.schema)?;
        let n_terms = self.dummies.n_terms(self.schema.n_columns());
        scores.iter().try_for_each(|score| score.validate(n_terms))?;
        ensure(convergence.violation.is_finite(), "its gradient is not finite")?;
        self.search.iter().try_for_each(CSearch::validate)?;
        ensure_finite("losses", loss_history, loss_history.len())
    }
}

impl<C: Class> LogisticModel<C> {
    pub(super) fn new(
        schema: Schema,
        classes: Classes<C>,
        solution: Solution,
        settings: SavedSettings,
    ) -> Result<Self> {
        let dummies = Dummies::default();
        Valid::fitted(Record { schema, dummies, classes, solution, settings, search: None })
            .map(Self)
    }

    /// This fit to the terms that `dummies` make, as a model of the columns of `schema`.
    pub(super) fn of_terms(self, schema: Schema, dummies: Dummies) -> Result<Self> {
        let mut record = self.0.into_inner();
        let scores = std::mem::take(&mut record.solution.scores).into_iter();
        record.solution.scores =
            scores.map(|it| dummies.uncentred(it, schema.n_columns())).collect();
        Valid::fitted(Record { schema, dummies, ..record }).map(Self)
    }

    /// The name of each column of [`coef`](Self::coef): the input's, or for a level one like `region[north]`.
    pub fn term_names(&self) -> Vec<String> {
        self.0.dummies.names(self.schema())
    }

    pub(crate) fn dummies(&self) -> &Dummies {
        &self.0.dummies
    }

    /// The same fit, as the result of a `search` with these `settings`.
    pub(crate) fn found_by(self, search: CSearch, settings: SavedSettings) -> Result<Self> {
        Valid::fitted(Record { settings, search: Some(search), ..self.0.into_inner() }).map(Self)
    }

    /// After cross-validation, the penalties that were tried and the one that was chosen.
    pub fn search(&self) -> Option<&CSearch> {
        self.0.search.as_ref()
    }

    pub(crate) fn scores(&self) -> &[Affine] {
        &self.0.solution.scores
    }

    /// The coefficients, with a row for each score, in the units of the input.
    pub fn coef(&self) -> DMatrix<f64> {
        DMatrix::from_fn(self.scores().len(), self.scores()[0].coef.len(), |k, j| {
            self.scores()[k].coef[j]
        })
    }

    /// The intercept of each score.
    pub fn intercept(&self) -> Vec<f64> {
        self.scores().iter().map(|score| score.intercept).collect()
    }

    /// How the fit ended: the iterations, and the largest entry of the scaled gradient.
    pub fn convergence(&self) -> Convergence {
        self.0.solution.convergence
    }

    /// After gradient descent, the objective over C Σw at the start and after each epoch.
    pub fn loss_history(&self) -> &[f64] {
        &self.0.solution.loss_history
    }

    /// The scores, with a row for each row of `x`.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds NaN or infinity.
    pub fn decision_function(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        let (x, k) = (x.as_matrix_like(self.schema())?, self.scores().len());
        self.schema().check_matches(&x)?;
        let mut out = memory::zeros(x.nrows().saturating_mul(k))?;
        let dense = |rows: &[f64], out: &mut [f64]| {
            for (row, out) in rows.chunks_exact(x.ncols()).zip(out.chunks_exact_mut(k)) {
                self.0.solution.write_scores(|score| self.0.dummies.score(score, row), out);
            }
        };
        fill_by_any_rows(&x, self.missing(), &mut out, dense, |row, out| {
            self.0.solution.write_scores(
                |score| self.0.dummies.sparse_score(score, row, self.n_features()),
                out,
            );
            Ok(())
        })
        .and_then(|()| self.0.dummies.explain_nan(self.schema(), &x, &out))
        .map_err(|error| error.with_column_names(self.schema().names()))?;
        check_outputs(&out, k)?;
        to_dmatrix(out, k)
    }
}

impl Solution {
    /// The score 0 everywhere, which needs no iterations.
    pub fn constant(n_features: usize) -> Self {
        let convergence = Convergence { n_iter: 0, violation: 0.0, converged: true };
        Self {
            scores: vec![Affine::constant(&vec![0.0; n_features], 0.0)],
            convergence,
            loss_history: Vec::new(),
            divergence: None,
        }
    }

    fn write_scores(&self, value: impl Fn(&Affine) -> f64, out: &mut [f64]) {
        self.scores.iter().zip(out).for_each(|(score, out)| *out = value(score));
    }

    fn write_probabilities(&self, value: impl Fn(&Affine) -> f64, out: &mut [f64]) {
        self.write_scores(value, out);
        match out {
            [first, second] => (*first, *second) = Logistic::probabilities(*first),
            scores => Softmax::probabilities(scores),
        }
    }
}

impl<C: Class> Evaluate for LogisticModel<C> {
    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        self.0.classes.len()
    }

    fn missing(&self) -> Missing {
        self.0.dummies.missing()
    }

    fn try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        self.0.dummies.check_row(self.schema(), row).map(|()| self.evaluate_row(row, out))
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        self.0.dummies.evaluate(self, x, out)
    }

    fn offset_link(&self) -> Option<Link> {
        Some(Link::Softmax)
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.0.solution.write_probabilities(|score| self.0.dummies.score(score, row), out);
    }

    fn evaluate_rows(&self, rows: &[f64], out: &mut [f64]) {
        let (p, k) = (self.n_features(), self.n_outputs());
        if k == 2 || !self.0.dummies.is_empty() {
            let rows = rows.chunks_exact(p).zip(out.chunks_exact_mut(k));
            return rows.for_each(|(row, out)| self.evaluate_row(row, out));
        }
        let columns = &mut Vec::new();
        vectorized(
            #[inline(always)]
            || {
                for (rows, out) in rows.chunks(LANES * p).zip(out.chunks_mut(LANES * k)) {
                    for_each_score(
                        self.scores(),
                        rows,
                        columns,
                        #[inline(always)]
                        |class, z| {
                            out[class..].iter_mut().step_by(k).zip(z).for_each(|(out, z)| *out = z);
                        },
                    );
                    for scores in out.chunks_exact_mut(k) {
                        Softmax::probabilities(scores);
                    }
                }
            },
        );
    }

    /// The largest score has the largest probability. Anything wrong is left to the plain way to report.
    fn find_largest(&self, x: &Matrix) -> Option<Vec<usize>> {
        const OVERFLOWED: usize = usize::MAX;
        if self.n_outputs() == 2 || !self.0.dummies.is_empty() || x.is_sparse() {
            return None;
        }
        self.schema().check_matches(x).ok()?;
        let write = |rows: &[f64], out: &mut [usize]| {
            let columns = &mut Vec::new();
            vectorized(
                #[inline(always)]
                || {
                    for (rows, out) in rows.chunks(LANES * x.ncols()).zip(out.chunks_mut(LANES)) {
                        let (mut top, mut best, mut sizes) =
                            ([f64::MIN; LANES], [0; LANES], [0.0; LANES]);
                        for_each_score(
                            self.scores(),
                            rows,
                            columns,
                            #[inline(always)]
                            |class, z| {
                                for i in 0..LANES {
                                    best[i] = if z[i] > top[i] { class } else { best[i] };
                                    top[i] = if z[i] > top[i] { z[i] } else { top[i] };
                                    sizes[i] += z[i].abs();
                                }
                            },
                        );
                        for (i, out) in out.iter_mut().enumerate() {
                            *out = if sizes[i].is_finite() { best[i] } else { OVERFLOWED };
                        }
                    }
                },
            );
        };
        let mut indices = memory::zeros(x.nrows()).ok()?;
        fill_by_rows(x, Missing::Refused, &mut indices, write).ok()?;
        (!indices.contains(&OVERFLOWED)).then_some(indices)
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        self.0.solution.write_probabilities(
            |score| self.0.dummies.sparse_score(score, row, self.n_features()),
            out,
        );
        Ok(())
    }
}

impl<C: Class> Classifier for LogisticModel<C> {
    type Class = C;

    fn classes(&self) -> &Classes<C> {
        &self.0.classes
    }
}

impl<C: Class> Stored for LogisticModel<C> {
    fn kind() -> String {
        "logistic-regression".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: format1::Logistic = storage::format1::decode(payload)?;
        let scores = old.scores.into_iter().map(Affine::from).collect();
        let solution = Solution {
            scores,
            convergence: old.convergence.into(),
            loss_history: old.loss_history,
            divergence: None,
        };
        let (schema, classes) = (old.schema.migrate()?, old.classes.migrate()?);
        Valid::loaded(Record {
            schema,
            dummies: Dummies::default(),
            classes,
            solution,
            settings: SavedSettings::UNKNOWN,
            search: None,
        })
        .map(Self)
    }
}
