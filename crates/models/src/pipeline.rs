//! A pipeline whose steps are known only at run time.

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_bytes::ByteBuf;
use tuidao_core::matrix::Float;
use tuidao_core::model::with_scratch;
use tuidao_core::prelude::*;
use tuidao_core::storage::{self, Container};
use tuidao_core::{Error, Result, blocks};

use crate::format1;
use crate::model::{AnyModel, is_pipeline};

/// [`AnyPipeline::for_each_row`] holds at most this many outputs of a step at once: 32 MB.
const OUTPUTS_AT_ONCE: usize = 1 << 22;

/// One or more fitted steps, each of which takes the outputs of the one before.
///
/// It opens any model file: a pipeline of `tuidao-workflow`, the command's file, or a single model.
/// Its serde form is the list of its steps' files.
///
/// ```
/// use tuidao_linear_models::LinearRegression;
/// use tuidao_models::{AnyPipeline, prelude::*};
/// use tuidao_workflow::{Pipeline, StandardScaler};
///
/// let settings = Pipeline::new(StandardScaler::new(), LinearRegression::new());
/// let bytes = settings.fit(&[[0.0], [2.0]], &[1.0, 3.0])?.to_bytes()?;
/// let (pipeline, mut out) = (AnyPipeline::from_bytes(&bytes)?, [0.0]);
/// pipeline.outputs_row(&[1.0], &mut out)?;
/// assert_eq!((pipeline.steps().len(), out), (2, [2.0]));
/// # Ok::<(), tuidao_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AnyPipeline {
    steps: Vec<AnyModel>,
}

impl AnyPipeline {
    /// Fails if there are no steps, or one does not take as many columns as the one before gives.
    pub fn new(steps: Vec<AnyModel>) -> Result<Self> {
        let fits = |pair: &[AnyModel]| pair[0].n_outputs() == pair[1].schema().n_columns();
        if steps.is_empty() || !steps.windows(2).all(fits) {
            return Err(Error::input("a pipeline needs steps that fit together"));
        }
        Ok(Self { steps })
    }

    /// As [`new`](Self::new), for steps from a file.
    #[doc(hidden)]
    pub fn loaded(steps: Vec<AnyModel>) -> Result<Self> {
        Self::new(steps).map_err(|_| Error::Storage("its steps do not fit together".into()))
    }

    /// Reads a model file. Fails if it cannot be read, is damaged, or is from a later release.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&storage::read(path.as_ref())?)
    }

    /// A pipeline from the bytes of a file. Fails if they are damaged, or from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (mut files, mut steps) = (vec![bytes], Vec::new());
        // A step may be a pipeline itself. The files that are still to read are in reverse order.
        while let Some(file) = files.pop() {
            let container = Container::parse(file)?;
            if container.version == 1 && is_pipeline(container.kind) {
                steps.extend(format1::steps(container.kind, container.payload)?);
            } else if is_pipeline(container.kind) {
                files.extend(storage::split_steps(container.payload)?.into_iter().rev());
            } else {
                steps.push(AnyModel::from_container(container)?);
            }
        }
        Self::loaded(steps)
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[AnyModel] {
        &self.steps
    }

    /// The steps, to keep.
    pub fn into_steps(self) -> Vec<AnyModel> {
        self.steps
    }

    /// The last step, whose outputs are the pipeline's.
    pub fn last(&self) -> &AnyModel {
        &self.steps[self.steps.len() - 1]
    }

    /// The columns that the first step takes.
    pub fn schema(&self) -> &Schema {
        self.steps[0].schema()
    }

    /// What all steps but the last make of `x`. Fails as [`outputs`](Self::outputs) does.
    pub fn last_input<'x>(&'x self, x: &'x impl AsMatrix) -> Result<Matrix<'x>> {
        self.steps[..self.steps.len() - 1]
            .iter()
            .try_fold(x.as_matrix_like(self.schema())?, |x, step| step.outputs_matrix(&x))
    }

    /// The outputs for the rows of `x`, row after row. Fails as [`Model::outputs`] does in any step.
    pub fn outputs(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
        self.last().outputs(self.last_input(&x)?)
    }

    /// The same [with offsets](Model::outputs_with_offsets), which the last step takes.
    pub fn outputs_with_offsets(&self, x: impl AsMatrix, offsets: &[f64]) -> Result<Vec<f64>> {
        self.last().outputs_with_offsets(self.last_input(&x)?, offsets)
    }

    /// Calls `visit` with the outputs of each row of `x`, in order and in bounded memory.
    ///
    /// Fails as [`outputs`](Self::outputs) or `visit` does.
    pub fn for_each_row(
        &self,
        x: impl AsMatrix,
        mut visit: impl FnMut(&[f64]) -> Result<()>,
    ) -> Result<()> {
        let x = x.as_matrix_like(self.schema())?;
        // The first row shows which steps are sparse, and so how many values each gives a row.
        let (mut row, mut widest) = (x.slice_rows(0..x.nrows().min(1)), self.last().n_outputs());
        for step in &self.steps[..self.steps.len() - 1] {
            row = step.outputs_matrix(&row)?;
            widest = widest.max(row.n_stored());
        }
        let block_len = blocks::rows_for(OUTPUTS_AT_ONCE, widest);
        for rows in blocks::ranges(0..x.nrows(), block_len) {
            let outputs = self.outputs(x.slice_rows(rows.clone()));
            let outputs = outputs.map_err(|why| why.map_row(|row| rows.start + row))?;
            outputs.chunks_exact(self.last().n_outputs()).try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// The outputs for one row, written to `out`; see [`AnyModel::steps_row`].
    pub fn outputs_row<T: Float>(&self, row: &[T], out: &mut [f64]) -> Result<()> {
        chain_row(&self.steps, row, out)
    }
}

fn chain_row<T: Float>(steps: &[AnyModel], row: &[T], out: &mut [f64]) -> Result<()> {
    let (last, earlier) = steps.split_last().ok_or_else(|| Error::input("there are no steps"))?;
    let widest = earlier.iter().map(AnyModel::n_outputs).fold(row.len(), usize::max);
    with_scratch(widest, |from| {
        with_scratch(widest, |to| {
            let (mut from, mut to, mut width) = (from, to, row.len());
            from.iter_mut().zip(row).for_each(|(wide, &value)| *wide = value.into());
            for step in earlier {
                step.outputs_row(&from[..width], &mut to[..step.n_outputs()])?;
                (from, to, width) = (to, from, step.n_outputs());
            }
            last.outputs_row(&from[..width], out)
        })
    })
}

impl Serialize for AnyPipeline {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let files = self.steps.iter().map(|step| step.to_bytes().map(ByteBuf::from));
        files.collect::<Result<Vec<_>>>().map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for AnyPipeline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let files = Vec::<ByteBuf>::deserialize(deserializer)?;
        let steps = files.iter().map(|file| AnyModel::from_bytes(file)).collect::<Result<_>>();
        steps.and_then(Self::loaded).map_err(|why| match why {
            Error::Storage(reason) => de::Error::custom(reason),
            other => de::Error::custom(other),
        })
    }
}

/// The same for a plain list of steps.
impl AnyModel {
    /// The steps of [`AnyPipeline::load`].
    pub fn load_steps(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        AnyPipeline::load(path).map(AnyPipeline::into_steps)
    }

    /// The steps of [`AnyPipeline::from_bytes`].
    pub fn steps_from_bytes(bytes: &[u8]) -> Result<Vec<Self>> {
        AnyPipeline::from_bytes(bytes).map(AnyPipeline::into_steps)
    }

    /// Passes one row through `steps`, and writes the last one's outputs to `out`.
    ///
    /// It uses no threads, and allocates nothing but two buffers that each thread keeps for wide
    /// rows. Fails as [`outputs_row`](Self::outputs_row) does, or if there are no steps.
    pub fn steps_row(steps: &[Self], row: &[f64], out: &mut [f64]) -> Result<()> {
        chain_row(steps, row, out)
    }
}
