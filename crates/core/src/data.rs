//! Everything that a supervised fit is given about its rows.

use std::borrow::Cow;

use crate::matrix::{AsMatrix, Matrix};
use crate::split::{Grouping, KFold, Split, select, select_rows};
use crate::{Error, Result, Weights, check};

/// Features and targets, with the rows' weights, offsets and grouping.
///
/// It borrows what it is given, and its lengths agree. Pipelines and cross-validation carry it whole,
/// so a model inside them still sees the groups by which to hold out rows of its own.
///
/// ```
/// use tuidao_core::prelude::*;
///
/// let (x, y) = ([[1.0], [2.0], [3.0]], ["no", "no", "yes"]);
/// let data = TrainingData::new(&x, &y)?.with_weights(&[1.0, 1.0, 2.0][..])?.with_groups(&[7, 7, 9])?;
/// let last = data.select_rows(&[2])?;
/// assert_eq!((last.y(), last.weights().total()), (&["yes"][..], 2.0));
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TrainingData<'a, Y> {
    x: Matrix<'a>,
    y: Targets<'a, Y>,
    weights: Weights<'a>,
    offsets: Option<Cow<'a, [f64]>>,
    grouping: Cow<'a, Grouping>,
}

pub(crate) fn no_offsets() -> Error {
    Error::input("this model takes no offsets")
}

/// A `Cow` that does not need `Y: Clone`.
#[derive(Clone, Debug)]
enum Targets<'a, Y> {
    Borrowed(&'a [Y]),
    Owned(Vec<Y>),
}

impl<'a, Y> TrainingData<'a, Y> {
    /// Independent rows of weight 1. Fails if `x` is empty, or `y` has not one value for each row.
    pub fn new(x: &'a (impl AsMatrix + ?Sized), y: &'a [Y]) -> Result<Self> {
        let x = x.as_matrix()?;
        x.check_not_empty()?;
        check::one_per_row("y", y.len(), x.nrows())?;
        let (weights, grouping) = (Weights::uniform(y.len()), Cow::default());
        Ok(Self { x, y: Targets::Borrowed(y), weights, offsets: None, grouping })
    }

    /// Weighs the rows: 2 counts a row twice and 0 leaves it out.
    ///
    /// Fails unless each row has a finite weight that is not negative, and some are positive.
    pub fn with_weights(self, weights: impl Into<Option<&'a [f64]>>) -> Result<Self> {
        Ok(Self { weights: Weights::new(weights.into(), self.n_rows())?, ..self })
    }

    /// Gives each row a known part of its raw score, such as the logarithm of its exposure. Logistic,
    /// Poisson, gamma and Tweedie regression and boosting take them, and other models refuse them.
    ///
    /// Fails unless each row has a finite one.
    pub fn with_offsets(self, offsets: &'a [f64]) -> Result<Self> {
        self.with_offset_rows(offsets, 1)
    }

    /// The same for a model of several scores: `width` offsets for one row after another.
    pub fn with_offset_rows(self, offsets: &'a [f64], width: usize) -> Result<Self> {
        check::at_least("the offsets of a row", width, 1)?;
        if offsets.len() != self.n_rows().saturating_mul(width) {
            check::one_per_row("offset", offsets.len() / width, self.n_rows())?;
            return Err(Error::input(format!("offset has not {width} values for each row")));
        }
        check::finite("offset", offsets).map_err(|error| error.map_row(|at| at / width))?;
        Ok(Self { offsets: Some(offsets.into()), ..self })
    }

    /// Keeps rows of equal `groups` together wherever a fit holds rows out.
    pub fn with_groups<G: PartialOrd>(self, groups: &[G]) -> Result<Self> {
        self.with_grouping(Grouping::groups(groups)?)
    }

    /// Says how the rows are related. Fails unless it covers each row.
    pub fn with_grouping(self, grouping: Grouping) -> Result<Self> {
        grouping.check_len(self.n_rows())?;
        Ok(Self { grouping: Cow::Owned(grouping), ..self })
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.x.nrows()
    }

    /// The features. Their values are not yet checked.
    pub fn x(&self) -> &Matrix<'a> {
        &self.x
    }

    /// The targets or labels.
    pub fn y(&self) -> &[Y] {
        match &self.y {
            Targets::Borrowed(y) => y,
            Targets::Owned(y) => y,
        }
    }

    /// The row weights.
    pub fn weights(&self) -> &Weights<'a> {
        &self.weights
    }

    /// The offsets, if any were given.
    pub fn offsets(&self) -> Option<&[f64]> {
        self.offsets.as_deref()
    }

    /// How the rows are related.
    pub fn grouping(&self) -> &Grouping {
        &self.grouping
    }

    /// The folds of `k_fold` that respect the [grouping](Grouping::k_fold), not stratified.
    pub fn k_fold(&self, k_fold: &KFold) -> Result<Vec<Split>> {
        self.grouping.k_fold(k_fold, &vec![(); self.n_rows()])
    }

    /// Features, targets and weights, for a model that takes no offsets. Fails if there are some.
    pub fn without_offsets(&self) -> Result<(&Matrix<'a>, &[Y], &Weights<'a>)> {
        if self.offsets.is_some() {
            return Err(no_offsets());
        }
        Ok((&self.x, self.y(), &self.weights))
    }

    /// The same rows with other features and targets, as a pipeline's next step gets them.
    ///
    /// Fails unless both have as many rows as before.
    pub fn with_xy<'b, Z>(
        &'b self,
        x: &'b (impl AsMatrix + ?Sized),
        y: &'b [Z],
    ) -> Result<TrainingData<'b, Z>> {
        check::one_per_row("y", y.len(), self.n_rows())?;
        Ok(TrainingData {
            weights: self.weights.borrowed(),
            offsets: self.offsets().map(Cow::from),
            grouping: Cow::Borrowed(self.grouping()),
            ..TrainingData::new(x, y)?
        })
    }

    /// A copy of the given rows. Fails if there are none, one does not exist, or all weigh 0.
    pub fn select_rows(&self, rows: &[usize]) -> Result<TrainingData<'a, Y>>
    where
        Y: Clone,
    {
        let x = self.x.select_rows(rows)?;
        x.check_not_empty()?;
        Ok(TrainingData {
            x,
            y: Targets::Owned(select(self.y(), rows)),
            weights: self.weights.select(rows)?,
            offsets: self.offsets().map(|offsets| select_rows(offsets, self.n_rows(), rows).into()),
            grouping: Cow::Owned(self.grouping.select(rows)),
        })
    }
}
