//! Target encoding: a category as the mean target of its rows, with scikit-learn's smoothing.
//!
//! A category of weight n, mean ȳ and variance s² becomes (nȳ + mμ)/(n + m), where μ is the overall
//! mean. Unless it is given, m = s²/σ², with σ² the overall variance (Micci-Barreca, 2001).
//!
//! A training row's own target would show through that mean, and the next model would trust it too
//! much. So `fit_transform` *cross-fits*: it encodes each fold by the means of the others.

use serde::{Deserialize, Serialize};
use tuidao_core::label::{Class, Classes, Label};
use tuidao_core::matrix::{Float, Missing, Order};
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::split::{KFold, Split};
use tuidao_core::storage::{Valid, Validate, ensure, ensure_finite};
use tuidao_core::{check, fit, memory, parallel, random, setters};

use crate::{Categories, Error, HandleUnknown, Result};

/// Replaces each category by the smoothed mean of its rows' targets.
///
/// Other columns stay as they are. Missing values are a category, and an unseen one gets the overall
/// mean. In a pipeline, or by [`fit_transform`](FitStep::fit_transform), a training row is encoded
/// without its own fold. Trees and boosting do all this by themselves.
///
/// ```
/// use tuidao_workflow::{TargetEncoder, prelude::*};
///
/// let (x, y) = ([[0.0], [0.0], [1.0], [1.0]], [1.0, 3.0, 9.0, 11.0]);
/// let encoder = TargetEncoder::new().smooth(2.0).fit(&x, &y)?;
/// assert_eq!(encoder.outputs(&[[0.0], [1.0], [7.0]])?, [4.0, 8.0, 6.0]);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TargetEncoder {
    columns: Option<Vec<usize>>,
    smooth: Option<f64>,
    cv: usize,
    shuffle: bool,
    #[serde(rename = "random_state", alias = "seed")]
    seed: u64,
    #[serde(skip)]
    splits: Option<Vec<Split>>,
    #[serde(skip)]
    monitor: Monitor,
}

/// A [`TargetEncoder`] for class labels, from [`TargetEncoder::for_classes`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ClassTargetEncoder(TargetEncoder);

impl Default for TargetEncoder {
    fn default() -> Self {
        let (columns, smooth, splits, monitor) = Default::default();
        Self { columns, smooth, cv: 5, shuffle: true, seed: random::DEFAULT_SEED, splits, monitor }
    }
}

impl Settings for TargetEncoder {
    const ESTIMATOR: &str = "TargetEncoder";
}

/// The targets, or each row's index among the `classes`.
struct Targets {
    values: Vec<f64>,
    classes: Vec<AnyLabel>,
}

impl Targets {
    fn numbers<T: Float>(y: &[T]) -> Result<Self> {
        Ok(Self { values: fit::targets(y)?.into(), classes: Vec::new() })
    }

    fn labels<L: Label>(y: &[L]) -> Result<Self> {
        let (classes, indices) = Classes::of(y)?;
        let values = indices.into_iter().map(f64::from).collect();
        Ok(Self { values, classes: classes.iter().map(Class::to_any).collect() })
    }
}

/// The outputs for one column: one, or with more than two classes one for each.
fn width(classes: &[AnyLabel]) -> usize {
    if classes.len() > 2 { classes.len() } else { 1 }
}

impl TargetEncoder {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The columns to encode. Default: those of kind category; or all, if `x` states no kinds.
        columns: impl Into<Option<Vec<usize>>>,
        /// The weight of the overall mean in each category's. Default: chosen for each category.
        smooth: impl Into<Option<f64>>,
        /// The folds of cross-fitting. They keep the shares of classes, and groups together. Default: 5.
        cv: usize,
        /// Whether the rows are shuffled before they are cut into folds. Default: true.
        shuffle: bool,
        /// The seed of that shuffle. Default: 0.
        seed: u64,
        /// Your own folds, in place of those. They are not stored with the model.
        splits: impl Into<Option<Vec<Split>>>,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// These settings for class labels. A category becomes the share of the second of two classes,
    /// or with more a column for each.
    pub fn for_classes(self) -> ClassTargetEncoder {
        ClassTargetEncoder(self)
    }

    fn learn<Y>(&self, data: &TrainingData<Y>, y: &Targets) -> Result<TargetEncoderModel> {
        check::non_negative("smooth", self.smooth.unwrap_or(0.0))?;
        check::at_least("cv", self.cv, 2)?;
        let (columns, unknown) = (self.columns.as_deref(), HandleUnknown::Ignore);
        let (categories, _) =
            Categories::learn(data.x(), data.weights(), columns, unknown, &self.monitor)?;
        let encodings = self.encodings(&categories, data, y, &Vec::from_iter(0..data.n_rows()))?;
        let (settings, classes) = (SavedSettings::of(self), y.classes.clone());
        Valid::fitted(Record { settings, categories, classes, encodings }).map(TargetEncoderModel)
    }

    /// See [`Record::encodings`]. They come from the given `rows`.
    fn encodings<Y>(
        &self,
        categories: &Categories,
        data: &TrainingData<Y>,
        y: &Targets,
        rows: &[usize],
    ) -> Result<Vec<Vec<f64>>> {
        let (x, weights) = (data.x(), data.weights());
        let of_column = |column: usize| {
            self.monitor.poll()?;
            let Some(values) = categories.values(column) else { return Ok(Vec::new()) };
            let n_categories = values.len() + usize::from(categories.has_gaps(column));
            let sample = |&row: &usize| {
                let category = categories.index(column, x.get(row, column))?;
                let weight = Some(weights.get(row)).filter(|&weight| weight > 0.0)?;
                Some(Sample { category, weight, target: y.values[row] })
            };
            let samples: Vec<Sample> = rows.iter().filter_map(sample).collect();
            if samples.is_empty() {
                return Err(Error::parameter("cv", "leaves a fold no row of positive weight"));
            }
            smoothed_means(&samples, n_categories, width(&y.classes), self.smooth)
        };
        parallel::try_map(0..x.ncols(), 1, of_column)
    }

    fn cross_fit<Y>(
        &self,
        data: &TrainingData<Y>,
        y: &Targets,
    ) -> Result<(TargetEncoderModel, Matrix<'static>)> {
        let (model, x) = (self.learn(data, y)?, data.x());
        let stratum = |&value: &f64| if y.classes.is_empty() { 0 } else { value as u32 };
        let k_fold = KFold::new(self.cv).shuffle(self.shuffle).seed(self.seed);
        let splits = match &self.splits {
            Some(splits) => splits,
            None => {
                &data.grouping().k_fold(&k_fold, &Vec::from_iter(y.values.iter().map(stratum)))?
            }
        };
        let (n_outputs, scratch) = (model.n_outputs(), &mut Vec::new());
        let mut out = memory::zeros(x.nrows().saturating_mul(n_outputs))?;
        // A row that no fold holds out, as the earliest in time, counts as unseen.
        let overall = |all: &Vec<f64>| all[all.len().saturating_sub(width(&y.classes))..].to_vec();
        let unseen: Vec<Vec<f64>> = model.0.encodings.iter().map(overall).collect();
        for (row, out) in out.chunks_exact_mut(n_outputs).enumerate() {
            model.0.encode(&unseen, x.rows(row..row + 1, scratch), out);
        }
        for Split { train, test } in splits {
            let exist = train.iter().chain(test).all(|&row| row < x.nrows());
            check::require("splits", "out of range", exist, "rows of x")?;
            let encodings = self.encodings(model.categories(), data, y, train)?;
            for &row in test {
                let out = &mut out[row * n_outputs..][..n_outputs];
                model.0.encode(&encodings, x.rows(row..row + 1, scratch), out);
            }
        }
        let z = Matrix::new(out, x.nrows(), n_outputs, Order::RowMajor)?;
        tuidao_core::step::described(&model, x, z).map(|z| (model, z))
    }
}

struct Sample {
    category: usize,
    weight: f64,
    target: f64,
}

/// The `width` means of each category, and last those of all samples.
fn smoothed_means(
    samples: &[Sample],
    n_categories: usize,
    width: usize,
    smooth: Option<f64>,
) -> Result<Vec<f64>> {
    let len = (n_categories + 1).saturating_mul(width);
    let (mut weights, mut means) = (vec![0.0; n_categories + 1], memory::zeros::<f64>(len)?);
    // Sums around one of the targets keep their digits beside a large offset.
    let origin = if width == 1 { samples[0].target } else { 0.0 };
    for &Sample { category, weight, target } in samples {
        let (output, value) =
            if width == 1 { (0, target - origin) } else { (target as usize, 1.0) };
        for at in [category, n_categories] {
            weights[at] += weight;
            means[at * width + output] += weight * value;
        }
    }
    let has_weight = |at: &usize| weights[at / width] > 0.0;
    (0..len).filter(has_weight).for_each(|at| means[at] /= weights[at / width]);
    let mut variances = memory::collect(means.iter().map(|share| share * (1.0 - share)))?;
    if width == 1 {
        variances.fill(0.0);
        for &Sample { category, weight, target } in samples {
            for at in [category, n_categories] {
                variances[at] += weight / weights[at] * (target - origin - means[at]).powi(2);
            }
        }
    }
    let smoothed = |at: usize| {
        let (overall, weight) = (len - width + at % width, weights[at / width]);
        let trust = weight / (weight + smooth.unwrap_or(variances[at] / variances[overall]));
        let shift = if trust > 0.0 { trust * (means[at] - means[overall]) } else { 0.0 };
        origin + (means[overall] + shift)
    };
    memory::collect((0..len).map(smoothed))
}

impl<T: Float> Fit<T> for TargetEncoder {
    type Model = TargetEncoderModel;

    fn fit_data(&self, data: &TrainingData<T>) -> Result<TargetEncoderModel> {
        self.learn(data, &Targets::numbers(data.y())?)
    }
}

impl<T: Float> FitStep<T> for TargetEncoder {
    type Transformer = TargetEncoderModel;

    fn fit_transform(
        &self,
        data: &TrainingData<T>,
    ) -> Result<(TargetEncoderModel, Matrix<'static>)> {
        self.cross_fit(data, &Targets::numbers(data.y())?)
    }
}

impl<L: Label> Fit<L> for ClassTargetEncoder {
    type Model = TargetEncoderModel;

    fn fit_data(&self, data: &TrainingData<L>) -> Result<TargetEncoderModel> {
        self.0.learn(data, &Targets::labels(data.y())?)
    }
}

impl<L: Label> FitStep<L> for ClassTargetEncoder {
    type Transformer = TargetEncoderModel;

    fn fit_transform(
        &self,
        data: &TrainingData<L>,
    ) -> Result<(TargetEncoderModel, Matrix<'static>)> {
        self.0.cross_fit(data, &Targets::labels(data.y())?)
    }
}

/// A fitted [`TargetEncoder`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TargetEncoderModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    settings: SavedSettings,
    categories: Categories,
    /// Empty for a numeric target.
    classes: Vec<AnyLabel>,
    /// For each column, the outputs of each category and last of an unseen one; or none.
    encodings: Vec<Vec<f64>>,
}

impl Record {
    fn encode(&self, encodings: &[Vec<f64>], row: &[f64], mut out: &mut [f64]) {
        let width = width(&self.classes);
        for (column, (value, all)) in row.iter().zip(encodings).enumerate() {
            let outputs = match all.len().checked_sub(width) {
                None => std::slice::from_ref(value),
                Some(last) => {
                    let category = self.categories.index(column, *value);
                    &all[category.map_or(last, |category| last.min(category * width))..][..width]
                }
            };
            out[..outputs.len()].copy_from_slice(outputs);
            out = &mut out[outputs.len()..];
        }
    }
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        let Self { categories, encodings, classes, .. } = self;
        ensure(encodings.len() == categories.schema().n_columns(), "its columns do not agree")?;
        encodings.iter().enumerate().try_for_each(|(column, all)| {
            let others = 1 + usize::from(categories.has_gaps(column));
            let count = categories.values(column).map_or(0, |values| values.len() + others);
            ensure_finite("encodings", all, count.saturating_mul(width(classes)))
        })
    }
}

impl TargetEncoderModel {
    /// The categories that the fit saw.
    pub fn categories(&self) -> &Categories {
        &self.0.categories
    }

    /// The labels of the classes, or none for a numeric target.
    pub fn labels(&self) -> &[AnyLabel] {
        &self.0.classes
    }

    /// The outputs of each category of `column`, then of missing values if the fit saw any, and last
    /// the overall means. There are none for a column that is not encoded.
    pub fn encodings(&self, column: usize) -> impl ExactSizeIterator<Item = &[f64]> {
        self.0.encodings.get(column).map_or(&[][..], Vec::as_slice).chunks(width(self.labels()))
    }
}

impl Evaluate for TargetEncoderModel {
    const MISSING: Missing = Missing::Allowed;
    const KEEPS_MISSING: bool = true;

    fn takes_any_code(&self) -> bool {
        true
    }

    fn input_schema(&self) -> &Schema {
        self.categories().schema()
    }

    fn n_outputs(&self) -> usize {
        self.0.encodings.iter().map(|all| all.len().clamp(1, width(self.labels()))).sum()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.0.encode(&self.0.encodings, row, out);
    }
}

impl Transformer for TargetEncoderModel {
    fn output_schema(&self) -> Option<Schema> {
        let (input, mut columns) = (self.schema(), Vec::new());
        for (j, all) in self.0.encodings.iter().enumerate() {
            let (name, number) = (input.name(j), |name| (name, (ColumnKind::Number, Vec::new())));
            match (all.is_empty(), width(self.labels())) {
                (true, _) => columns.push((name, (input.kinds()[j], input.levels_of(j).to_vec()))),
                (false, 1) => columns.push(number(name)),
                _ => columns.extend(self.labels().iter().map(|k| number(format!("{name}_{k}")))),
            }
        }
        let (names, (kinds, levels)) = columns.into_iter().unzip();
        Schema::with_levels(kinds, input.names().map(|_| names), input.levels().map(|_| levels))
            .ok()
    }
}

impl Stored for TargetEncoderModel {
    fn kind() -> String {
        "target-encoder".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }
}
