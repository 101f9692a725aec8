//! One fit: an estimator's input and parameters, as Python's `Job` brings them.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict};
use tuidao::label::{AnyLabel, Classes, Label};
use tuidao::prelude::*;
use tuidao::{AnyModel, Result};
use tuidao_core::Weights;

use crate::model::Model;
use crate::run::{Runner, to_python};
use crate::table::{Table, View};

#[derive(FromPyObject)]
pub struct Job<'py> {
    pub x: Table<'py>,
    /// Targets as `f64`, or each row's index in `labels` as `u32`, or `None`.
    y: Bound<'py, PyAny>,
    labels: Vec<PyLabel>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    params: Bound<'py, PyDict>,
    pub runner: Runner<'py>,
}

/// What the work of a [`Job`] is given.
pub struct Input<'a, Y> {
    pub x: View<'a>,
    pub y: Y,
    pub weights: Option<&'a [f64]>,
    pub monitor: Monitor,
}

/// A `bool`, `int` or `str`.
pub struct PyLabel(pub AnyLabel);

impl FromPyObject<'_, '_> for PyLabel {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        if value.is_instance_of::<PyBool>() {
            return value.extract().map(|value| Self(AnyLabel::Bool(value)));
        }
        value
            .extract()
            .map(AnyLabel::Integer)
            .or_else(|_| value.extract().map(AnyLabel::Text))
            .map(Self)
    }
}

/// A row's label. Python has sorted the labels, so comparing their indices is enough.
#[derive(Clone, Copy)]
pub struct Coded<'a>(u32, &'a AnyLabel);

impl Ord for Coded<'_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for Coded<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Coded<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Coded<'_> {}

impl Label for Coded<'_> {
    type Class = AnyLabel;

    fn to_class(&self) -> AnyLabel {
        self.1.clone()
    }
}

impl<'py> Job<'py> {
    pub fn py(&self) -> Python<'py> {
        self.params.py()
    }

    /// The parameter `name`. A value of the wrong type is a `ValueError` that names it.
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        let value = self.params.as_any().get_item(name)?;
        value.extract().map_err(|why| {
            let why: PyErr = Into::into(why);
            PyValueError::new_err(format!("{name} cannot be {value:?}: {}", why.value(self.py())))
        })
    }

    /// The choice that the string parameter `name` makes.
    pub fn choice<T: Clone>(&self, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
        let given: String = self.get(name)?;
        choices
            .iter()
            .find(|(word, _)| *word == given)
            .map(|(_, choice)| choice.clone())
            .ok_or_else(|| {
                let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
                PyValueError::new_err(format!("{name} must be one of {words:?}, but is {given:?}"))
            })
    }

    /// `class_weight`, which Python has made `None`, `"balanced"` or pairs of a label and a factor.
    pub fn class_weight(&self) -> PyResult<ClassWeight> {
        match self.get::<Option<Vec<(PyLabel, f64)>>>("class_weight") {
            Ok(None) => Ok(ClassWeight::Uniform),
            Ok(Some(pairs)) => {
                Ok(ClassWeight::given(pairs.into_iter().map(|(label, factor)| (label.0, factor))))
            }
            Err(_) => self.choice("class_weight", &[("balanced", ClassWeight::Balanced)]),
        }
    }

    /// Runs `work` on the input, with `y` as its targets.
    pub fn run<Y: Send, T: Send>(
        &self,
        y: Y,
        work: impl FnOnce(Input<Y>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (x, weights) =
            (self.x.view(), self.weights.as_ref().map(|weights| weights.as_slice()).transpose()?);
        self.runner.run(self.py(), |monitor| work(Input { x, y, weights, monitor }))
    }

    /// Runs `work` with one numeric target.
    pub fn with_target<T: Send>(
        &self,
        work: impl FnOnce(Input<&[f64]>) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.run(self.y.extract::<PyReadonlyArray1<f64>>()?.as_slice()?, work)
    }

    /// The targets, if there is a column for each of several.
    pub fn several_targets(&self) -> Option<PyReadonlyArray2<'py, f64>> {
        self.y.extract().ok()
    }

    /// Runs `work` with class labels.
    pub fn with_labels<T: Send>(
        &self,
        work: impl FnOnce(Input<&[Coded]>) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.run(&self.coded(&self.y.extract()?)?[..], work)
    }

    /// All `labels` as classes, unless there are none.
    pub fn classes(&self) -> PyResult<Option<Classes<AnyLabel>>> {
        let labels: Vec<_> = self.labels.iter().map(|label| label.0.clone()).collect();
        let encode =
            || Classes::encode(&labels, &Weights::uniform(labels.len())).map(|both| both.0);
        (!labels.is_empty()).then(encode).transpose().map_err(to_python)
    }

    /// The labels that have the given indices.
    pub fn coded(&self, indices: &PyReadonlyArray1<u32>) -> PyResult<Vec<Coded<'_>>> {
        Ok(indices
            .as_slice()?
            .iter()
            .map(|&index| Coded(index, &self.labels[index as usize].0))
            .collect())
    }

    /// Fits a regressor with the settings that `settings` makes of a monitor.
    pub fn regress<S: Fit<f64, Model: Into<AnyModel>>>(
        &self,
        settings: impl FnOnce(Monitor) -> S + Send,
    ) -> PyResult<Model> {
        self.with_target(|on| {
            settings(on.monitor).fit_weighted(on.x, on.y, on.weights).map(Model::new)
        })
    }

    /// Fits a classifier with the settings that `settings` makes of a monitor.
    pub fn classify<M: Into<AnyModel>, S: for<'a> Fit<Coded<'a>, Model = M>>(
        &self,
        settings: impl FnOnce(Monitor) -> S + Send,
    ) -> PyResult<Model> {
        self.with_labels(|on| {
            settings(on.monitor).fit_weighted(on.x, on.y, on.weights).map(Model::new)
        })
    }

    /// Fits a model that has no targets, with the settings that `settings` makes of a monitor.
    pub fn learn<S: FitUnsupervised<Model: Into<AnyModel>>>(
        &self,
        settings: impl FnOnce(Monitor) -> S + Send,
    ) -> PyResult<Model> {
        self.run((), |on| settings(on.monitor).fit_weighted(on.x, on.weights).map(Model::new))
    }
}

/// Applies each named parameter of a job to the settings' method of the same name.
///
/// `configure!(job, Ridge::new(); alpha: f64, fit_intercept: bool)`
macro_rules! configure {
    ($job:expr, $settings:expr; $($name:ident: $type:ty),+ $(,)?) => {
        $settings$(.$name($job.get::<$type>(stringify!($name))?))+
    };
}

pub(crate) use configure;
