//! Scores of predicted labels.

use std::collections::{BTreeMap, BTreeSet};

use nalgebra::DMatrix;

use super::sums::{WeightedMean, mean_recall, paired};
use crate::label::{Class, Label, MAX_CLASSES};
use crate::{Error, Result, memory};

/// The share of rows whose label is predicted rightly.
pub fn accuracy<A: Label, B: Label<Class = A::Class>>(
    y: &[A],
    predicted: &[B],
    weights: Option<&[f64]>,
) -> Result<f64> {
    let weights = paired(y.len(), predicted.len(), weights)?;
    let is_right = |i: usize| y[i].to_class() == predicted[i].to_class();
    WeightedMean::of((0..y.len()).map(|i| (is_right(i).into(), weights.get(i)))).value()
}

/// The mean of the recalls of the classes in `y`. Always giving one of k classes scores 1/k.
pub fn balanced_accuracy<A: Label, B: Label<Class = A::Class>>(
    y: &[A],
    predicted: &[B],
    weights: Option<&[f64]>,
) -> Result<f64> {
    let weights = paired(y.len(), predicted.len(), weights)?;
    let mut recalls = BTreeMap::<_, WeightedMean>::new();
    for (i, (actual, predicted)) in y.iter().zip(predicted).enumerate() {
        let is_right = actual.to_class() == predicted.to_class();
        recalls.entry(actual).or_default().add(is_right.into(), weights.get(i));
    }
    mean_recall(recalls.values())
}

/// How the scores of single classes become one score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Average<L> {
    /// The score of this class alone, as the positive one against the rest.
    Class(L),
    /// The plain mean over the classes.
    Macro,
    /// The mean over the classes, weighted by their true sizes.
    Weighted,
}

/// The share of a class's predictions that are right; 0 if it is never predicted.
pub fn precision<A: Label, B: Label<Class = A::Class>>(
    y: &[A],
    predicted: &[B],
    average: Average<A>,
    weights: Option<&[f64]>,
) -> Result<f64> {
    ConfusionMatrix::new(y, predicted, weights)?.score(average, |_, predicted| predicted)
}

/// The share of a class's rows that are found; 0 if it has none.
pub fn recall<A: Label, B: Label<Class = A::Class>>(
    y: &[A],
    predicted: &[B],
    average: Average<A>,
    weights: Option<&[f64]>,
) -> Result<f64> {
    ConfusionMatrix::new(y, predicted, weights)?.score(average, |actual, _| actual)
}

/// The harmonic mean of a class's precision and recall.
pub fn f1<A: Label, B: Label<Class = A::Class>>(
    y: &[A],
    predicted: &[B],
    average: Average<A>,
    weights: Option<&[f64]>,
) -> Result<f64> {
    ConfusionMatrix::new(y, predicted, weights)?.score(average, f64::midpoint)
}

/// How often each true class (a row) is predicted as each class (a column).
#[derive(Clone, Debug, PartialEq)]
pub struct ConfusionMatrix<C> {
    classes: Vec<C>,
    counts: DMatrix<f64>,
}

impl<C: Class> ConfusionMatrix<C> {
    /// Counts the pairs of `y` and `predicted`.
    pub fn new<A: Label<Class = C>, B: Label<Class = C>>(
        y: &[A],
        predicted: &[B],
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let weights = paired(y.len(), predicted.len(), weights)?;
        let pairs = || {
            let rows = (0..y.len()).filter(|&i| weights.get(i) > 0.0);
            rows.map(|i| (i, [y[i].to_class(), predicted[i].to_class()]))
        };
        let classes = Vec::from_iter(pairs().flat_map(|(_, pair)| pair).collect::<BTreeSet<C>>());
        if classes.len() > MAX_CLASSES {
            return Err(Error::input(format!("y has more than {MAX_CLASSES} classes")));
        }
        let k = classes.len();
        let mut counts = DMatrix::from_vec(k, k, memory::zeros(k.saturating_mul(k))?);
        for (i, pair) in pairs() {
            let [actual, predicted] = pair.map(|label| classes.partition_point(|c| *c < label));
            counts[(actual, predicted)] += weights.get(i);
        }
        Ok(Self { classes, counts })
    }

    /// The labels of the rows and columns, sorted.
    pub fn classes(&self) -> &[C] {
        &self.classes
    }

    /// The counts, or summed weights.
    pub fn counts(&self) -> &DMatrix<f64> {
        &self.counts
    }

    /// Precision, recall and F1 all divide a class's hits by `base(its rows, its predictions)`.
    fn score<L: Label<Class = C>>(
        &self,
        average: Average<L>,
        base: fn(f64, f64) -> f64,
    ) -> Result<f64> {
        let size = |k: usize| self.counts.row(k).sum();
        let score = |k: usize| match base(size(k), self.counts.column(k).sum()) {
            0.0 => 0.0,
            base => self.counts[(k, k)] / base,
        };
        let classes = 0..self.classes.len();
        match average {
            Average::Macro => Ok(classes.map(score).sum::<f64>() / self.classes.len() as f64),
            Average::Weighted => {
                Ok(classes.map(|k| size(k) * score(k)).sum::<f64>() / self.counts.sum())
            }
            Average::Class(label) => match self.classes.binary_search(&label.to_class()) {
                Ok(k) => Ok(score(k)),
                // A fold may hold only the negative class.
                Err(_) if self.classes.len() == 1 => Ok(0.0),
                Err(_) => Err(Error::input(format!("{} is not a class of y", label.to_class()))),
            },
        }
    }
}
