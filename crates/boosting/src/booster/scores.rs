//! A booster, and its raw scores.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use tuidao_core::derived::DerivedFeatures;
use tuidao_core::label::AnyLabel;
use tuidao_core::matrix::{Missing, Order, Schema, SparseVector};
use tuidao_core::model::{check_outputs, fill_by_any_rows, fill_by_dense_rows, to_dmatrix};
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::Valid;
use tuidao_core::tree::Tree;
use tuidao_core::tree::predictor::{Predictor, Preprocessing};
use tuidao_core::{Error, Result, blocks, memory};

use super::ensemble::{Best, BoostedTree, Ensemble, Tuning};
use super::record::Record;
use crate::Link;
use crate::curve::Curve;

/// A sum of trees that gives one raw score for a row, or one for each class, target or quantile.
///
/// After early stopping it keeps all its rounds, but uses those up to the [`best`](Self::best).
/// The first prediction compiles the trees into a faster layout, which the booster then keeps.
#[derive(Clone, PartialEq)]
pub struct Booster {
    pub(super) ensemble: Predictor<Ensemble>,
}

/// Checked input: dense rows, one after another, or one sparse row.
#[derive(Clone, Copy)]
pub(crate) enum InputRows<'a> {
    Dense(&'a [f64]),
    Sparse(SparseVector<'a>),
}

impl Booster {
    pub(crate) fn new(ensemble: Valid<Ensemble>) -> Self {
        Self { ensemble: Predictor::new(ensemble.into_inner()) }
    }

    pub(crate) fn fitted(ensemble: Ensemble) -> Result<Self> {
        Valid::fitted(ensemble).map(Self::new)
    }

    /// The columns that it takes.
    pub fn schema(&self) -> &Schema {
        &self.ensemble.schema
    }

    /// The features that it makes of those columns. Splits number them after the columns.
    pub fn derived_features(&self) -> &DerivedFeatures {
        &self.ensemble.derived
    }

    /// The columns, and then the [derived features](Self::derived_features): all that splits test.
    pub fn feature_schema(&self) -> Schema {
        self.derived_features().schema(self.schema())
    }

    /// What the fit chose, if it was given no `n_estimators`.
    pub fn tuning(&self) -> Option<&Tuning> {
        self.ensemble.tuning.as_ref()
    }

    pub(super) fn trees_in_use(&self) -> impl Iterator<Item = (&BoostedTree, usize)> {
        self.ensemble.trees_of(self.ensemble.rounds_in_use())
    }

    /// How the raw scores become predictions.
    ///
    /// A model from LightGBM first multiplies them by its `sigmoid`, or as a random forest divides
    /// them by its rounds.
    pub fn link(&self) -> Link {
        self.ensemble.link
    }

    /// The number of raw scores for a row.
    pub fn n_scores(&self) -> usize {
        self.ensemble.base_scores.len()
    }

    /// Whether the scores are quantiles, which a prediction puts in rising order so that they never cross.
    /// Raw scores and SHAP values are those from before that.
    pub fn sorts_scores(&self) -> bool {
        self.ensemble.sorts_scores
    }

    /// Whether it was fitted with offsets, so that its scores are what it adds to a row's offset.
    pub fn has_offsets(&self) -> bool {
        self.ensemble.has_offsets
    }

    /// Each raw score before any tree.
    pub fn base_scores(&self) -> &[f64] {
        &self.ensemble.base_scores
    }

    /// The number of rounds, those after the best included.
    pub fn n_rounds(&self) -> usize {
        self.ensemble.n_rounds()
    }

    /// The round that early stopping chose, if it was asked for.
    pub fn best(&self) -> Option<Best> {
        self.ensemble.best
    }

    /// Each metric on each validation set, round by round.
    pub fn history(&self) -> &[Curve] {
        &self.ensemble.history
    }

    /// All trees, round after round and class after class. The leaves include the learning rate.
    pub fn trees(&self) -> impl ExactSizeIterator<Item = &Tree> {
        self.ensemble.trees.iter().map(|boosted| &boosted.tree)
    }

    /// Whether XGBoost or LightGBM trained it, or its first rounds.
    pub fn is_imported(&self) -> bool {
        self.ensemble.conventions.is_some()
    }

    /// For a model from LightGBM, the levels of each categorical column of its training frame.
    ///
    /// LightGBM does not record which columns those were. The [`schema`](Self::schema) has the
    /// levels of the columns for which that can be told.
    pub fn pandas_categorical(&self) -> &[Vec<AnyLabel>] {
        self.ensemble.conventions.as_ref().map_or(&[], |imported| &imported.pandas_categorical)
    }

    pub(crate) fn settings(&self) -> &SavedSettings {
        &self.ensemble.settings
    }

    /// The objective that an imported file names, under XGBoost's name if this crate has it too.
    pub(crate) fn imported_objective(&self) -> Option<&str> {
        self.ensemble.conventions.as_ref()?.objective.as_deref()
    }

    pub(crate) fn slice(&self, rounds: Range<usize>) -> Result<Self> {
        let n_rounds = self.n_rounds();
        if rounds.start > rounds.end || rounds.end > n_rounds {
            let problem = format!("the model has {n_rounds} rounds, so not {rounds:?}");
            return Err(Error::input(problem));
        }
        Self::fitted(self.ensemble.slice(rounds)?)
    }

    /// The rounds in use, to which a fit with the given `link` will add.
    pub(crate) fn resumed(&self, link: Link, n_scores: usize) -> Result<Ensemble> {
        let old = self.link();
        if link != old {
            let problem =
                format!("has the {link:?} link, but the model to continue has the {old:?} link");
            return Err(Error::parameter("objective", problem));
        }
        if n_scores != self.n_scores() {
            let problem = format!(
                "the fit has {n_scores} outputs, but the model to continue has {}",
                self.n_scores()
            );
            return Err(Error::input(problem));
        }
        if self.ensemble.num_parallel_tree > 1 {
            return Err(Error::input("a model with num_parallel_tree above 1 cannot be continued"));
        }
        self.ensemble.continued()
    }

    /// Requires `x` to have its columns. An imported model takes odd codes as its library does.
    pub(crate) fn check_input(&self, x: &Matrix) -> Result<()> {
        let schema = self.schema();
        if self.is_imported() { schema.check_columns(x) } else { schema.check_matches(x) }
    }

    /// The raw scores, with a row for each row of `x`. Fails on input that `predict` refuses.
    pub fn raw_scores(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        let x = x.as_matrix_like(self.schema())?;
        self.check_input(&x)?;
        let mut out = memory::zeros(x.nrows().saturating_mul(self.n_scores()))?;
        self.fill(&x, &mut out, |rows, out| self.write_raw_scores(rows, out))
            .map_err(|error| error.with_column_names(self.schema().names()))?;
        check_outputs(&out, self.n_scores())?;
        to_dmatrix(out, self.n_scores())
    }

    /// Checks the values of `x`, and calls `write` with some of its rows and their part of `out`.
    pub(crate) fn fill(
        &self,
        x: &Matrix,
        out: &mut [f64],
        write: impl Fn(InputRows, &mut [f64]) + Sync,
    ) -> Result<()> {
        /// Up to this width, the kernels for blocks of rows repay making a sparse table dense.
        const MAX_DENSE_COLUMNS: usize = 1024;
        let dense = |rows: &[f64], out: &mut [f64]| write(InputRows::Dense(rows), out);
        if x.ncols() <= MAX_DENSE_COLUMNS && !self.absent_is_missing() {
            return fill_by_dense_rows(x, Missing::Allowed, out, dense);
        }
        fill_by_any_rows(x, Missing::Allowed, out, dense, |row, out| {
            write(InputRows::Sparse(row), out);
            Ok(())
        })
    }

    fn absent_is_missing(&self) -> bool {
        self.ensemble.conventions.as_ref().is_some_and(|conventions| conventions.absent_is_missing)
    }

    /// What the trees see in `column` where a sparse table stores nothing.
    pub(crate) fn absent_value(&self, column: usize) -> f64 {
        let step = self.ensemble.preprocessing().get(column).copied().unwrap_or_default();
        if self.absent_is_missing() { f64::NAN } else { step.apply(0.0) }
    }

    /// Lends a sparse row as dense values, with its derived features.
    fn with_wide_row(&self, row: SparseVector, work: impl FnOnce(&mut [f64])) {
        let derived = self.derived_features();
        row.with_dense(
            (self.schema().n_columns(), derived.len()),
            self.absent_is_missing(),
            |row| {
                derived.complete(row);
                work(row);
            },
        );
    }

    fn write_raw_scores(&self, rows: InputRows, out: &mut [f64]) {
        let base_scores = self.base_scores();
        let add_leaves = |out: &mut [f64]| match rows {
            InputRows::Sparse(row) => {
                self.with_wide_row(row, |row| self.ensemble.add_wide_row(row, out))
            }
            InputRows::Dense(rows) => {
                let add = |rows: &[f64]| self.ensemble.add_leaves(rows, out);
                self.derived_features().with_extended(rows, self.schema().n_columns(), add);
            }
        };
        if self.ensemble.sums_in_f32() {
            out.chunks_exact_mut(base_scores.len())
                .for_each(|out| out.copy_from_slice(base_scores));
            return add_leaves(out);
        }
        // The base score comes last, so that a large one rounds the sum only once.
        out.fill(0.0);
        add_leaves(out);
        out.iter_mut().zip(base_scores.iter().cycle()).for_each(|(out, base)| *out += base);
    }

    /// Writes the scores of checked rows as the link takes them.
    pub(crate) fn write_scores(&self, rows: InputRows, out: &mut [f64]) {
        self.write_raw_scores(rows, out);
        self.scale_for_link(out);
    }

    fn scale_for_link(&self, scores: &mut [f64]) {
        let scale = self.ensemble.link_scale();
        if scale != 1.0 {
            scores.iter_mut().for_each(|score| *score *= scale);
        }
    }

    /// For some rows of a checked `x`, the sum of their leaves in the [`resumed`](Self::resumed) trees.
    ///
    /// `x` has the input and then the derived features of the new fit, whose `numbers` are given.
    /// Where the model has the same feature, it learned that from these rows, so it takes their
    /// cross-fitted values.
    pub(crate) fn leaf_sums(
        &self,
        x: &Matrix,
        numbers: &[usize],
        rows: Range<usize>,
    ) -> Result<Vec<f64>> {
        const BLOCK: usize = 256;
        let (n_columns, derived) = (self.schema().n_columns(), self.derived_features());
        let (width, mut scratch) = (n_columns + derived.len(), Vec::new());
        let mut sums = memory::zeros(rows.len().saturating_mul(self.n_scores()))?;
        let cross_fit = |features: &mut [f64], row: usize| {
            for column in (n_columns..x.ncols()).filter(|&column| numbers[column] < width) {
                features[numbers[column]] = x.get(row, column);
            }
        };
        let outs = sums.chunks_mut(BLOCK * self.n_scores());
        for (rows, out) in blocks::ranges(rows, BLOCK).zip(outs) {
            Monitor::poll_thread()?;
            if let Some(stored) = x.leading_sparse().map(|sparse| sparse.rows()).transpose()? {
                for (row, out) in rows.zip(out.chunks_exact_mut(self.n_scores())) {
                    self.with_wide_row(stored.lane(row), |features| {
                        cross_fit(features, row);
                        self.ensemble.add_wide_row(features, out);
                    });
                }
                continue;
            }
            let input = x.block(rows.clone(), 0..n_columns, Order::RowMajor, &mut scratch);
            let mut features = derived.with_extended(input, n_columns, <[f64]>::to_vec);
            features
                .chunks_exact_mut(width)
                .zip(rows)
                .for_each(|(features, row)| cross_fit(features, row));
            self.ensemble.add_leaves(&features, out);
        }
        self.scale_for_link(&mut sums);
        Ok(sums)
    }

    /// A copy of a checked `x` as the trees see it, if that differs from `x`.
    pub(crate) fn preprocessed(&self, x: &Matrix) -> Result<Option<Matrix<'static>>> {
        let preprocessing = self.ensemble.preprocessing();
        if x.is_sparse() && self.is_imported() {
            let absent = (0..x.ncols()).map(|column| self.absent_value(column)).collect();
            let step = |column: usize| preprocessing.get(column).copied().unwrap_or_default();
            return x.map_stored(|column, value| step(column).apply(value), absent);
        }
        if preprocessing.iter().all(|&step| step == Preprocessing::None) {
            return Ok(None);
        }
        let mut values = memory::zeros(x.nrows() * x.ncols())?;
        x.copy_block(0..x.nrows(), 0..x.ncols(), Order::RowMajor, &mut values);
        for (value, step) in values.iter_mut().zip(preprocessing.iter().cycle()) {
            *value = step.apply(*value);
        }
        Matrix::new(values, x.nrows(), x.ncols(), Order::RowMajor).map(Some)
    }
}

impl fmt::Debug for Booster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ensemble.fmt(f)
    }
}

impl Serialize for Booster {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Record::of(&self.ensemble).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Booster {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let ensemble = Record::deserialize(deserializer)?.into_ensemble();
        ensemble.map(Self::new).map_err(|error| match error {
            Error::Storage(why) => de::Error::custom(why),
            other => de::Error::custom(other),
        })
    }
}
