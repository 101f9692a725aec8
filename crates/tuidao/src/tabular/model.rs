//! A saved pipeline: how to read its columns, its steps, and how it scored.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use tuidao_core::label::AnyLabel;
use tuidao_core::prelude::*;
use tuidao_core::storage::{self, Container, Valid, Validate, ensure};

use super::Score;
use super::plan::Steps;
use crate::table::Layout;
use crate::{AnyModel, Error, Result};

/// Everything between a table's columns and a prediction.
///
/// [`load`](Stored::load) also opens a file of any other kind, saved in Rust or Python. Its columns
/// are then matched by the names that it has, or else by position.
///
/// ```
/// use tuidao::prelude::*;
/// use tuidao::table::Reader;
/// use tuidao::tabular::{Algorithm, Experiment, Recipe, TableModel};
///
/// let table = Reader::new().read("../datasets/data/iris.csv")?;
/// let problem = Experiment::new("species").on(&table)?;
/// let bytes = problem.fit(&Recipe::new(Algorithm::Tree))?.model().to_bytes()?;
///
/// let (model, mut csv) = (TableModel::from_bytes(&bytes)?, Vec::new());
/// let mut batches = Reader::new().batches("../datasets/data/iris.csv", model.layout())?;
/// model.write_predictions(&mut batches, false, &mut csv)?;
/// assert!(csv.starts_with(b"species\nsetosa\n"));
/// # Ok::<(), tuidao::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TableModel(Valid<Parts>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parts {
    layout: Layout,
    steps: Steps,
    origin: Origin,
}

/// How a model came about, as far as that is known.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Origin {
    pub target: Option<String>,
    pub n_rows: Option<usize>,
    /// Each as `name = value`, and whether it was tuned.
    pub settings: Vec<String>,
    pub folds: String,
    pub scores: Vec<Score>,
}

impl Validate for Parts {
    fn validate(&self) -> Result<(), String> {
        let steps = &self.steps.0;
        let widths =
            [self.layout.columns().len()].into_iter().chain(steps.iter().map(AnyModel::n_outputs));
        let joined =
            steps.iter().zip(widths).all(|(step, width)| step.schema().n_columns() == width);
        ensure(!steps.is_empty() && joined, "its steps do not fit together")?;
        let mut scores =
            self.origin.scores.iter().flat_map(|score| [score.mean, score.std, score.baseline]);
        ensure(scores.all(f64::is_finite), "its scores are not finite")
    }
}

/// Each step is stored as the bytes of its own file, with its kind and format version.
impl Serialize for Steps {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let files: Result<Vec<Vec<u8>>> = self.0.iter().map(AnyModel::to_bytes).collect();
        files.map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Steps {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let files = Vec::<Vec<u8>>::deserialize(deserializer)?;
        let steps: Result<_> = files.iter().map(|file| AnyModel::from_bytes(file)).collect();
        steps.map(Self).map_err(|why| match why {
            Error::Storage(why) => de::Error::custom(storage::refusal(why)),
            other => de::Error::custom(other),
        })
    }
}

impl TableModel {
    pub(super) fn new(layout: Layout, steps: Steps, origin: Origin) -> Result<Self> {
        Valid::fitted(Parts { layout, steps, origin }).map(Self)
    }

    /// The columns that it takes, with which a [`Reader`](crate::table::Reader) reads new rows.
    pub fn layout(&self) -> &Layout {
        &self.0.layout
    }

    /// The steps that prepare the columns, and last the model.
    pub fn steps(&self) -> &[AnyModel] {
        &self.0.steps.0
    }

    /// The steps, to keep.
    pub fn into_steps(self) -> Vec<AnyModel> {
        self.0.into_inner().steps.0
    }

    /// The labels, in the order of the outputs, if it is a classifier.
    pub fn classes(&self) -> Option<&[AnyLabel]> {
        self.chain().last().classes()
    }

    /// The outputs for the rows of `x`, row after row: predictions, probabilities, clusters or scores.
    ///
    /// Fails unless `x` has the columns of the [`layout`](Self::layout), with its category codes.
    pub fn outputs(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
        self.chain().outputs(&x.as_matrix()?)
    }

    /// The outputs for one row, written to `out`. It allocates nothing and uses no threads.
    pub fn outputs_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        AnyModel::steps_row(self.steps(), row, out)
    }

    pub(super) fn chain(&self) -> &Steps {
        &self.0.steps
    }

    pub(super) fn origin(&self) -> &Origin {
        &self.0.origin
    }
}

impl Stored for TableModel {
    fn kind() -> String {
        "table-model".into()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let container = Container::parse(bytes)?;
        if container.kind == Self::kind() {
            return Self::from_container(container);
        }
        let steps = Steps(AnyModel::steps_from_bytes(bytes)?);
        Self::new(Layout::from_schema(steps.0[0].schema()), steps, Origin::default())
    }
}
