//! One fit: an estimator's input and parameters, as Python's `Job` brings them.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tuidao::label::Classes;
use tuidao::prelude::*;
use tuidao::settings::Settings;
use tuidao::{AnyModel, Result};

use crate::label::{Coded, PyLabel};
use crate::model::Model;
use crate::run::{Runner, to_python};
use crate::table::{Table, View};

pub struct Job<'py> {
    pub x: Table<'py>,
    /// Targets as `f64`, or each row's index in `labels` as `u32`, or `None`.
    y: Bound<'py, PyAny>,
    labels: Vec<PyLabel>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    /// A number for each row's group.
    groups: Option<PyReadonlyArray1<'py, i64>>,
    /// Each row's offsets.
    offsets: Option<PyReadonlyArray2<'py, f64>>,
    /// The parameters that are Rust's settings, as plain data.
    settings: Bound<'py, PyDict>,
    /// All parameters as they were given, and whatever else the fit needs.
    params: Bound<'py, PyDict>,
    pub runner: Runner<'py>,
}

impl<'py> FromPyObject<'_, 'py> for Job<'py> {
    type Error = PyErr;

    // The derived form would turn any exception from reading a frame, Ctrl-C's too, into a `TypeError`.
    fn extract(job: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self {
            x: job.getattr("x")?.extract()?,
            y: job.getattr("y")?,
            labels: job.getattr("labels")?.extract()?,
            weights: job.getattr("weights")?.extract()?,
            groups: job.getattr("groups")?.extract()?,
            offsets: job.getattr("offsets")?.extract()?,
            settings: job.getattr("settings")?.extract()?,
            params: job.getattr("params")?.extract()?,
            runner: job.getattr("runner")?.extract()?,
        })
    }
}

/// What the work of a [`Job`] is given.
pub struct Input<'a, Y> {
    pub x: View<'a>,
    pub y: Y,
    pub weights: Option<&'a [f64]>,
    pub groups: Option<&'a [i64]>,
    /// The offsets, and how many each row has.
    pub offsets: Option<(&'a [f64], usize)>,
    pub monitor: Monitor,
}

impl<Y> Input<'_, &[Y]> {
    /// All of it, for `Fit::fit_data`.
    pub fn data(&self) -> Result<TrainingData<'_, Y>> {
        let mut data = TrainingData::new(&self.x, self.y)?.with_weights(self.weights)?;
        if let Some((offsets, width)) = self.offsets {
            data = data.with_offset_rows(offsets, width)?;
        }
        match self.groups {
            Some(groups) => data.with_groups(groups),
            None => Ok(data),
        }
    }

    fn fit<S: Fit<Y, Model: Into<AnyModel>>>(
        self,
        settings: impl FnOnce(Monitor) -> S,
    ) -> Result<Model> {
        let data = self.data()?;
        let model = settings(self.monitor.clone()).fit_data(&data);
        model.map(Model::new).map_err(|error| error.with_column_names(data.x().names()))
    }
}

impl<'py> Job<'py> {
    pub fn py(&self) -> Python<'py> {
        self.params.py()
    }

    /// The estimator's settings. A parameter that they lack, or of the wrong type, is a `ValueError`.
    pub fn settings<S: Settings>(&self) -> PyResult<S> {
        crate::settings::from_python(&self.settings)
    }

    /// The parameter `name`, as it is.
    pub fn parameter(&self, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.params.as_any().get_item(name)
    }

    /// The parameter `name`. A value of the wrong type is a `ValueError` that names it.
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        let value = self.parameter(name)?;
        value.extract().map_err(|why| {
            let why: PyErr = Into::into(why);
            PyValueError::new_err(format!("{name} cannot be {value:?}: {}", why.value(self.py())))
        })
    }

    /// Runs `work` on the input, with `y` as its targets.
    pub fn run<Y: Send, T: Send>(
        &self,
        y: Y,
        work: impl FnOnce(Input<Y>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (x, weights) =
            (self.x.view(), self.weights.as_ref().map(|weights| weights.as_slice()).transpose()?);
        let groups = self.groups.as_ref().map(|groups| groups.as_slice()).transpose()?;
        let offsets = self
            .offsets
            .as_ref()
            .map(|all| all.as_slice().map(|values| (values, all.shape()[1])))
            .transpose()?;
        self.runner
            .run(self.py(), |monitor| work(Input { x, y, weights, groups, offsets, monitor }))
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

    /// Runs `work` with a list of targets for each row, however many there are.
    pub fn with_target_rows<T: Send>(
        &self,
        work: impl FnOnce(Input<&[&[f64]]>) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.run(&target_rows(&self.y.extract()?)?[..], work)
    }

    pub fn has_labels(&self) -> bool {
        !self.labels.is_empty()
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
        let encode = || Classes::of(&labels).map(|both| both.0);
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
        self.with_target(|input| input.fit(settings))
    }

    /// Fits a classifier with the settings that `settings` makes of a monitor.
    pub fn classify<M: Into<AnyModel>, S: for<'a> Fit<Coded<'a>, Model = M>>(
        &self,
        settings: impl FnOnce(Monitor) -> S + Send,
    ) -> PyResult<Model> {
        self.with_labels(|input| input.fit(settings))
    }

    /// Fits a model that has no targets, with the settings that `settings` makes of a monitor.
    pub fn learn<S: FitUnsupervised<Model: Into<AnyModel>>>(
        &self,
        settings: impl FnOnce(Monitor) -> S + Send,
    ) -> PyResult<Model> {
        self.run((), |input| {
            settings(input.monitor).fit_weighted(input.x, input.weights).map(Model::new)
        })
    }
}

/// The rows of `y`, which has one axis or two.
pub fn target_rows<'a>(y: &'a PyReadonlyArrayDyn<f64>) -> PyResult<Vec<&'a [f64]>> {
    Ok(y.as_slice()?.chunks(y.shape()[1..].iter().product::<usize>().max(1)).collect())
}
