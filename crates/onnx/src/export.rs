//! The settings of an export, and the walk through a pipeline's stages.

use std::collections::HashMap;

use tuidao_clustering::KMeansModel;
use tuidao_core::prelude::*;
use tuidao_core::{Result, setters};
use tuidao_models::{AnyModel, AnyPipeline};
use tuidao_workflow::ImputerModel;

use crate::columns::{Column, columns_of};
use crate::graph::{Graph, unsupported};
use crate::inputs::{Inputs, Values, is_text};
use crate::{linear, model, steps};

/// One operation on a table. A pipeline of Rust reads its input once, and its steps hand on codes. Those
/// of Python hand on values, which each step reads anew.
#[derive(Clone, Debug)]
pub enum Stage<'a> {
    /// Turns values into the numbers and codes of a schema.
    Read(&'a Schema),
    /// Gives a model's outputs for numbers and codes.
    Apply(&'a AnyModel),
    /// Fills the gaps among values, and leaves text as text.
    FillValues(&'a ImputerModel),
    /// Gives the distances to the centres.
    Distances(&'a KMeansModel),
    /// Passes each list of columns through its own stages, and joins the results.
    Branches(Vec<(Vec<usize>, Vec<Stage<'a>>)>),
}

impl Stage<'_> {
    fn schema(&self) -> Option<&Schema> {
        match self {
            Self::Read(schema) => Some(schema),
            Self::Apply(model) => Some(model.schema()),
            Self::FillValues(model) => Some(model.schema()),
            Self::Distances(model) => Some(model.schema()),
            Self::Branches(_) => None,
        }
    }

    fn reads_text(&self) -> bool {
        let has_text = |schema: &Schema| (0..schema.n_columns()).any(|j| is_text(schema, j));
        match self {
            Self::Read(_) | Self::FillValues(_) => self.schema().is_some_and(has_text),
            Self::Apply(_) | Self::Distances(_) => false,
            Self::Branches(all) => all.iter().flat_map(|branch| &branch.1).any(Self::reads_text),
        }
    }
}

/// The settings of an export to ONNX.
///
/// ```
/// use tuidao_linear_models::Ridge;
/// use tuidao_onnx::{Export, prelude::*};
///
/// let model = Ridge::new().fit(&[[0.0], [2.0]], &[1.0, 3.0])?;
/// let bytes = Export::new().f32_input(true).model(model)?;
/// # Ok::<(), tuidao_onnx::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Export {
    f32_input: bool,
    /// From a table's layout: its columns, and the cells that were declared missing.
    schema: Option<Schema>,
    missing_values: Vec<String>,
}

impl Export {
    /// An export whose numeric inputs are `f64`.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Whether numeric inputs are `f32`. The graph widens them first, so it gives what tuidao gives
        /// for the same `f32` values, and its outputs stay `f64`.
        f32_input: bool,
    }

    /// Reads the inputs as the command reads a table of this layout, with its marks of a missing cell.
    #[cfg(feature = "table")]
    #[must_use]
    pub fn layout(self, layout: &tuidao_table::Layout) -> Self {
        let missing_values = layout.missing_values().to_vec();
        Self { schema: Some(layout.schema().clone()), missing_values, ..self }
    }

    /// The ONNX file of one model. It fails as [`pipeline`](Self::pipeline) does.
    ///
    /// For a classifier with typed labels or a typed pipeline, give `pipeline` the result of
    /// `AnyPipeline::from_bytes(&model.to_bytes()?)`.
    pub fn model(&self, model: impl Into<AnyModel>) -> Result<Vec<u8>> {
        self.pipeline(&AnyPipeline::new(vec![model.into()])?)
    }

    /// The ONNX file of a pipeline.
    ///
    /// Fails, and names the cause, if a step is DBSCAN, a level or a label has no exact ONNX type, the
    /// columns' names cannot be those of inputs, or the file would exceed 2 GB.
    pub fn pipeline(&self, pipeline: &AnyPipeline) -> Result<Vec<u8>> {
        let schema = self.schema.as_ref().unwrap_or(pipeline.schema());
        let steps = pipeline.steps().iter().map(Stage::Apply);
        self.stages(schema, &Vec::from_iter([Stage::Read(schema)].into_iter().chain(steps)))
    }

    /// The ONNX file of `stages`, for a table with the names and the width of `input`.
    #[doc(hidden)]
    pub fn stages(&self, input: &Schema, stages: &[Stage]) -> Result<Vec<u8>> {
        let names = Vec::from_iter((0..input.n_columns()).map(|j| input.name(j)));
        let mut builder = Builder {
            graph: Graph::new(&names),
            inputs: Inputs::new(names.clone(), self.f32_input, &self.missing_values)?,
        };
        if input.names().is_none() && !stages.iter().any(Stage::reads_text) {
            builder.inputs.declare_matrix(&mut builder.graph);
        }
        let table = (0..names.len()).map(|index| Values::Input { index, fill: None });
        let table = builder.run(stages, table.collect())?;
        if table.is_empty() {
            return Err(unsupported("the last step gives no columns"));
        }
        let columns = builder.numbers(&table).map_err(|_| {
            unsupported("the last step gives text").with_remedy("end the pipeline with an encoder")
        })?;
        let last = if let Some(&Stage::Apply(model)) = stages.last() { Some(model) } else { None };
        model::finish(&mut builder.graph, &columns, last)?;
        let places: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        builder.graph.into_bytes(|name| places.get(name).copied().unwrap_or(0))
    }
}

struct Builder<'a> {
    graph: Graph,
    inputs: Inputs<'a>,
}

impl Builder<'_> {
    fn numbers(&mut self, table: &[Values]) -> Result<Vec<Column>> {
        table.iter().map(|values| self.inputs.numbers(&mut self.graph, values)).collect()
    }

    fn run(&mut self, stages: &[Stage], table: Vec<Values>) -> Result<Vec<Values>> {
        stages.iter().try_fold(table, |table, stage| self.run_one(stage, &table))
    }

    fn run_one(&mut self, stage: &Stage, table: &[Values]) -> Result<Vec<Values>> {
        let mismatch = || unsupported("a step takes other columns than the one before it gives");
        if stage.schema().is_some_and(|schema| schema.n_columns() != table.len()) {
            return Err(mismatch());
        }
        let columns = match *stage {
            Stage::Read(schema) => self.inputs.read(&mut self.graph, table, schema)?,
            Stage::Apply(model) => {
                let x = self.numbers(table)?;
                model::outputs(&mut self.graph, &x, model)?
            }
            Stage::Distances(model) => {
                let x = self.numbers(table)?;
                let squares = linear::squared_distances(&mut self.graph, &x, model);
                columns_of(self.graph.op("Sqrt", &[squares]), model.n_clusters())
            }
            Stage::FillValues(model) => {
                return steps::value_imputer(&mut self.graph, &mut self.inputs, table, model);
            }
            Stage::Branches(ref branches) => {
                let mut joined = Vec::new();
                for (columns, stages) in branches {
                    let part: Option<_> = columns.iter().map(|&j| table.get(j).cloned()).collect();
                    joined.extend(self.run(stages, part.ok_or_else(mismatch)?)?);
                }
                return Ok(joined);
            }
        };
        Ok(columns.into_iter().map(Values::Numbers).collect())
    }
}
