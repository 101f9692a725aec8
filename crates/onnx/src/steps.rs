//! The steps that prepare columns: scalers, the imputer and the encoders.
//!
//! Arithmetic is repeated in the model's own order, so that a later tree sees the same bits. An encoder
//! is asked what it makes of each category, of a gap and of an unseen value, and becomes that table.

use tuidao_core::Result;
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_workflow::{
    Categories, HandleUnknown, ImputerModel, MinMaxModel, OneHotModel, OrdinalModel, ScalerModel,
    TargetEncoderModel,
};

use crate::columns::{Arithmetic, Column, column_of, columns_of};
use crate::graph::{Graph, Tensor, unsupported};
use crate::inputs::{Inputs, Values, is_text, level_values};
use crate::proto::{DataType, TensorProto};

pub fn scaler(graph: &mut Graph, x: &[Column], model: &ScalerModel) -> Vec<Column> {
    let (mean, remainder, mut scales): (Vec<_>, Vec<_>, Vec<_>) = model.steps().collect();
    // A column that had no value in the fit gives NaN.
    let weights = scales.iter_mut().zip(model.present_weights().unwrap_or_default());
    weights.filter(|(_, weight)| **weight == 0.0).for_each(|(scale, _)| *scale = f64::NAN);
    let z = graph.matrix(x);
    columns_of(standardised(graph, z, [&mean, &remainder, &scales]), x.len())
}

/// ((x − mean) − remainder) / scale.
pub fn standardised(
    graph: &mut Graph,
    x: Tensor,
    [mean, remainder, scales]: [&[f64]; 3],
) -> Tensor {
    let x = graph.apply(x, Arithmetic::Sub, mean);
    let x = graph.apply(x, Arithmetic::Sub, remainder);
    graph.apply(x, Arithmetic::Div, scales)
}

pub fn min_max(graph: &mut Graph, x: &[Column], model: &MinMaxModel) -> Vec<Column> {
    let ((min, spans), (low, high)): ((Vec<_>, Vec<_>), _) =
        (model.spans().unzip(), model.feature_range());
    let z = graph.matrix(x);
    let z = standardised(graph, z, [&min, &[0.0], &spans]);
    let z = graph.apply(z, Arithmetic::Mul, &[high - low]);
    let z = graph.apply(z, Arithmetic::Add, &[low]);
    columns_of(if model.clips() { graph.clamp(z, low, high) } else { z }, x.len())
}

/// The columns that an imputer keeps, and then the indicators that it appends.
fn imputed<T: Clone>(model: &ImputerModel, filled: &[T], indicators: &[T]) -> Vec<T> {
    let kept = (0..filled.len()).filter(|j| model.dropped().binary_search(j).is_err());
    let indicated = model.indicated().iter().map(|&j| &indicators[j]);
    kept.map(|j| &filled[j]).chain(indicated).cloned().collect()
}

pub fn imputer(graph: &mut Graph, x: &[Column], model: &ImputerModel) -> Vec<Column> {
    let (matrix, fills) =
        (graph.matrix(x), graph.constant(TensorProto::doubles(model.statistics())));
    let is_gap = graph.op("IsNaN", &[matrix]);
    let (filled, indicators) =
        (graph.op("Where", &[is_gap, fills, matrix]), graph.indicator(is_gap));
    imputed(model, &columns_of(filled, x.len()), &columns_of(indicators, x.len()))
}

/// Python's imputer of text, which passes values on as they are, unseen ones included.
pub fn value_imputer(
    graph: &mut Graph,
    inputs: &mut Inputs,
    table: &[Values],
    model: &ImputerModel,
) -> Result<Vec<Values>> {
    let (schema, mut filled, mut indicators) = (model.schema(), Vec::new(), Vec::new());
    for (j, (values, &statistic)) in table.iter().zip(model.statistics()).enumerate() {
        let is_gap = if is_text(schema, j) {
            let (strings, gap) = inputs.text(graph, values, (schema, j))?;
            let mut values = values.clone();
            let mut has_gaps = false;
            if let Values::Input { fill: fill @ None, .. } = &mut values {
                *fill = schema.levels_of(j).get(statistic as usize).map(ToString::to_string);
                has_gaps = true;
            }
            filled.push(values);
            let flags =
                graph.encode(strings, TensorProto::strings(vec![gap]), [has_gaps.into()], 0);
            let flags = graph.on_second_axis("Unsqueeze", flags);
            graph.cast(flags, DataType::Bool)
        } else {
            let level = level_values(schema, j)?.get(statistic as usize).map(|it| it.to_f64());
            let numbers = inputs.numbers(graph, values)?;
            let x = graph.matrix(&[numbers]);
            let is_gap = graph.op("IsNaN", &[x]);
            let x = graph.replace(x, is_gap, level.unwrap_or(statistic));
            filled.push(Values::Numbers(column_of(x)));
            is_gap
        };
        indicators.push(Values::Numbers(column_of(graph.indicator(is_gap))));
    }
    Ok(imputed(model, &filled, &indicators))
}

/// For each column of an encoder, its known values in rising order; `None` if it is passed on.
struct Known(Vec<Option<Vec<f64>>>);

impl Known {
    fn of(categories: &Categories) -> Self {
        let columns = 0..categories.schema().n_columns();
        Self(columns.map(|j| categories.values(j).map(Vec::from)).collect())
    }

    /// Rows, of which number t has in each column the value of [place](Graph::places) t.
    fn probes(&self) -> impl Iterator<Item = Vec<f64>> {
        let n_places = self.0.iter().flatten().map(|values| values.len() + 2).max().unwrap_or(0);
        (0..n_places).map(move |place| {
            let value = |values: &Option<Vec<f64>>| match values {
                Some(values) if place < values.len() => values[place],
                Some(values) if place == values.len() => f64::NAN,
                // No category is infinite.
                _ => f64::INFINITY,
            };
            self.0.iter().map(value).collect()
        })
    }

    /// Replaces each encoded column j of `x` by `encode(graph, j, its places, their number)`.
    fn encode(
        &self,
        graph: &mut Graph,
        x: &[Column],
        (categories, handle_unknown): (&Categories, HandleUnknown),
        mut encode: impl FnMut(&mut Graph, usize, Tensor, usize) -> Vec<Column>,
    ) -> Vec<Column> {
        let mut outputs = Vec::new();
        for (j, (&column, values)) in x.iter().zip(&self.0).enumerate() {
            let Some(values) = values else {
                outputs.push(column);
                continue;
            };
            let (places, gap) = (graph.places(column, values), values.len());
            if handle_unknown == HandleUnknown::Error {
                let refused = &[gap, gap + 1][usize::from(categories.has_gaps(j))..];
                let name = categories.schema().name(j);
                let reason = format!("column {name:?} has an unknown category");
                graph.refuse_places(places, refused, &reason);
            }
            outputs.extend(encode(graph, j, places, gap + 2));
        }
        outputs
    }

    /// An encoder that gives `width` outputs for each encoded column.
    fn tabulate(
        &self,
        graph: &mut Graph,
        x: &[Column],
        unknown: (&Categories, HandleUnknown),
        (model, width): (&impl Evaluate, usize),
    ) -> Vec<Column> {
        let (mut tables, mut out) = (vec![Vec::new(); x.len()], vec![0.0; model.n_outputs()]);
        for row in self.probes() {
            model.evaluate_row(&row, &mut out);
            let mut start = 0;
            for (table, values) in tables.iter_mut().zip(&self.0) {
                if values.as_ref().is_some_and(|values| table.len() < (values.len() + 2) * width) {
                    table.extend(&out[start..start + width]);
                }
                start += if values.is_some() { width } else { 1 };
            }
        }
        self.encode(graph, x, unknown, |graph, j, places, _| {
            columns_of(graph.look_up(places, &tables[j], width), width)
        })
    }
}

pub fn ordinal(graph: &mut Graph, x: &[Column], model: &OrdinalModel) -> Result<Vec<Column>> {
    let rising = |j| {
        let mut values = Vec::from_iter(model.ranked(j)?.into_iter().map(|value| value + 0.0));
        values.sort_by(f64::total_cmp);
        Some(values)
    };
    let known = Known((0..x.len()).map(rising).collect());
    if !known.0.iter().flatten().all(|values| values.is_sorted_by(|a, b| a < b)) {
        return Err(unsupported("an ordinal encoder gives one category two ranks"));
    }
    Ok(known.tabulate(graph, x, (model.categories(), model.handle_unknown()), (model, 1)))
}

pub fn target_encoder(graph: &mut Graph, x: &[Column], model: &TargetEncoderModel) -> Vec<Column> {
    let width = (0..x.len()).find_map(|j| model.encodings(j).next()).map_or(1, <[f64]>::len);
    let unknown = (model.categories(), HandleUnknown::Auto);
    Known::of(model.categories()).tabulate(graph, x, unknown, (model, width))
}

pub fn one_hot(graph: &mut Graph, x: &[Column], model: &OneHotModel) -> Vec<Column> {
    /// The slot of a value whose columns are all 0.
    const NO_SLOT: i64 = -1;
    let (known, sources) = (Known::of(model.categories()), model.sources());
    // For each column and each place, the output that is 1.
    let n_places = |values: &Option<Vec<f64>>| values.as_ref().map_or(0, |all| all.len() + 2);
    let mut slots = Vec::from_iter(known.0.iter().map(|values| vec![NO_SLOT; n_places(values)]));
    for (place, row) in known.probes().enumerate() {
        for (output, _) in model.entries(&row) {
            slots[sources[output].0].get_mut(place).into_iter().for_each(|at| *at = output as i64);
        }
    }
    let unknown = (model.categories(), model.handle_unknown());
    known.encode(graph, x, unknown, |graph, j, places, n_places| {
        let [first, end] = [j, j + 1].map(|j| sources.partition_point(|source| source.0 < j));
        let table = TensorProto::integers(slots[j].iter().copied()).shaped(&[n_places, 1]);
        let table = graph.constant(table);
        let slot = graph.op("Gather", &[table, places]);
        let outputs = graph.constant(TensorProto::integers(first as i64..end as i64));
        let is_hot = graph.op("Equal", &[slot, outputs]);
        columns_of(graph.indicator(is_hot), end - first)
    })
}
