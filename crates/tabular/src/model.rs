//! A saved pipeline: how to read its columns, its steps, and how it scored.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::Order;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{Container, Valid};
use tuidao_core::{Error, Result};
use tuidao_models::{AnyModel, AnyPipeline, TABLE_MODEL_KIND};
use tuidao_table::Layout;

use crate::format1;
use crate::record::{Provenance, TableModelRecord};

/// Everything between a table's columns and a prediction.
///
/// [`load`](Stored::load) also opens a file of any other kind, saved in Rust or Python. Its columns
/// are then matched by the names that it has, or else by position.
///
/// ```
/// use tuidao_tabular::prelude::*;
/// use tuidao_table::Reader;
/// use tuidao_tabular::{Algorithm, Experiment, Recipe, TableModel};
///
/// let table = Reader::new().read("../datasets/data/iris.csv")?;
/// let problem = Experiment::new("species").on(&table)?;
/// let bytes = problem.fit(&Recipe::new(Algorithm::Tree))?.model().to_bytes()?;
///
/// let (model, mut csv) = (TableModel::from_bytes(&bytes)?, Vec::new());
/// let mut batches = Reader::new().batches("../datasets/data/iris.csv", model.layout())?;
/// model.write_predictions(&mut batches, false, &mut csv)?;
/// assert!(csv.starts_with(b"species\nsetosa\n"));
/// # Ok::<(), tuidao_tabular::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TableModel(Valid<TableModelRecord>);

impl TableModel {
    pub(crate) fn new(layout: Layout, steps: AnyPipeline, provenance: Provenance) -> Result<Self> {
        Self::with_exposure(layout, None, steps, provenance)
    }

    pub(crate) fn with_exposure(
        layout: Layout,
        layout_with_exposure: Option<Layout>,
        steps: AnyPipeline,
        provenance: Provenance,
    ) -> Result<Self> {
        Valid::fitted(TableModelRecord { layout, layout_with_exposure, steps, provenance })
            .map(Self)
    }

    /// The columns that it takes, with which a [`Reader`](tuidao_table::Reader) reads new rows.
    /// They are the features, and last any [exposure](Self::exposure).
    pub fn layout(&self) -> &Layout {
        self.0.layout_with_exposure.as_ref().unwrap_or(&self.0.layout)
    }

    /// The columns that the [`pipeline`](Self::pipeline) takes.
    pub fn feature_layout(&self) -> &Layout {
        &self.0.layout
    }

    /// The name of the column by which each output of the pipeline is multiplied, if there is one.
    pub fn exposure(&self) -> Option<&str> {
        self.0.layout_with_exposure.as_ref()?.columns().last().map(|(name, _)| name)
    }

    /// The features among the layout's columns `x`, and each row's exposure if the model has one.
    pub(crate) fn split_exposure<'x>(
        &self,
        x: &'x Matrix,
    ) -> Result<(Matrix<'x>, Option<Vec<f64>>)> {
        if self.exposure().is_none() {
            return Ok((x.as_matrix()?, None));
        }
        self.layout().schema().check_matches(x)?;
        let (n, mut values): (_, Vec<f64>) = (x.nrows(), x.try_to_dmatrix()?.data.into());
        let exposures = values.split_off(values.len() - n);
        (0..n).try_for_each(|row| {
            self.check_exposure(exposures[row]).map_err(|why| why.at_row(row))
        })?;
        let features = Matrix::new(values, n, x.ncols() - 1, Order::ColumnMajor)?;
        Ok((features.with_schema(self.feature_layout().schema())?, Some(exposures)))
    }

    fn check_exposure(&self, exposure: f64) -> Result<()> {
        if (0.0..f64::INFINITY).contains(&exposure) {
            return Ok(());
        }
        Err(Error::input("the exposure is negative or missing")
            .named(self.exposure().unwrap_or_default()))
    }

    /// The steps that prepare the columns, and last the model, as one pipeline.
    pub fn pipeline(&self) -> &AnyPipeline {
        &self.0.steps
    }

    /// The steps that prepare the columns, and last the model.
    pub fn steps(&self) -> &[AnyModel] {
        self.pipeline().steps()
    }

    /// The steps, to keep.
    pub fn into_steps(self) -> Vec<AnyModel> {
        self.0.into_inner().steps.into_steps()
    }

    /// The labels, in the order of the outputs, if it is a classifier.
    pub fn classes(&self) -> Option<&[AnyLabel]> {
        self.pipeline().last().classes()
    }

    /// Of two classes, the index of the one that thresholds and reasons are about: the second, unless the
    /// [experiment](crate::Experiment::positive) chose the first.
    pub fn positive_class(&self) -> Option<usize> {
        (self.classes()?.len() == 2).then_some(usize::from(!self.provenance().first_is_positive))
    }

    /// The outputs for the rows of `x`, row after row: predictions, probabilities, clusters or scores.
    ///
    /// A frame is [read](Layout::read) by the layout. Plain numbers must have its columns and codes.
    pub fn outputs(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
        let x = self.read(&x)?;
        let (features, exposures) = self.split_exposure(&x)?;
        let mut outputs = self.pipeline().outputs(&features)?;
        outputs
            .iter_mut()
            .zip(exposures.iter().flatten())
            .for_each(|(rate, exposure)| *rate *= exposure);
        Ok(outputs)
    }

    /// `x` in the columns of the layout.
    pub(crate) fn read<'x>(&'x self, x: &'x impl AsMatrix) -> Result<Matrix<'x>> {
        match x.as_frame()? {
            Some(frame) => self.layout().read(&frame),
            None => x.as_matrix_like(self.layout().schema()),
        }
    }

    /// The outputs for one row, written to `out`. It allocates nothing and uses no threads.
    pub fn outputs_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        let (Some(_), Some((&exposure, features))) = (self.exposure(), row.split_last()) else {
            return self.pipeline().outputs_row(row, out);
        };
        self.layout().schema().check_width(row.len())?;
        self.check_exposure(exposure)?;
        self.pipeline().outputs_row(features, out).map(|()| out[0] *= exposure)
    }

    pub(crate) fn provenance(&self) -> &Provenance {
        &self.0.provenance
    }
}

impl Stored for TableModel {
    fn kind() -> String {
        TABLE_MODEL_KIND.into()
    }

    /// Those of the last step.
    fn saved_settings(&self) -> &SavedSettings {
        self.pipeline().last().saved_settings()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let container = Container::parse(bytes)?;
        if container.kind == TABLE_MODEL_KIND {
            return Self::from_container(container);
        }
        let steps = AnyPipeline::from_bytes(bytes)?;
        let layout = match container.version {
            1 => tuidao_table::format1::layout_from_schema(steps.schema())?,
            _ => Layout::from_schema(steps.schema()),
        };
        Self::new(layout, steps, Provenance::default())
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        Valid::loaded(format1::migrate(payload)?).map(Self)
    }
}
