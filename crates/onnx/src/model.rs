//! A model of any kind as nodes, and the outputs of a graph.

use tuidao_core::Result;
use tuidao_core::label::AnyLabel;
use tuidao_models::AnyModel;

use crate::columns::{Column, column_of, columns_of};
use crate::graph::{Graph, Tensor, unsupported};
use crate::proto::{AttributeProto, DataType, TensorProto, ValueInfoProto};
use crate::{linear, steps, trees};

/// The [outputs](AnyModel::outputs) of `model` for the numbers and codes `x`.
pub fn outputs(graph: &mut Graph, x: &[Column], model: &AnyModel) -> Result<Vec<Column>> {
    let schema = model.schema();
    let matrix = match model {
        AnyModel::Scaler(step) => return Ok(steps::scaler(graph, x, step)),
        AnyModel::MinMax(step) => return Ok(steps::min_max(graph, x, step)),
        AnyModel::Imputer(step) => return Ok(steps::imputer(graph, x, step)),
        AnyModel::OneHot(step) => return Ok(steps::one_hot(graph, x, step)),
        AnyModel::Ordinal(step) => return steps::ordinal(graph, x, step),
        AnyModel::TargetEncoder(step) => return Ok(steps::target_encoder(graph, x, step)),
        AnyModel::Pca(model) => linear::pca(graph, x, model),
        AnyModel::TruncatedSvd(model) => linear::truncated_svd(graph, x, model),
        AnyModel::Linear(model) => linear::scores(graph, x, schema, &model.effects()),
        AnyModel::MultiLinear(model) => linear::scores(graph, x, schema, &model.effects()),
        AnyModel::Glm(model) => {
            let scores = linear::scores(graph, x, schema, &model.linear().effects());
            linear::link(graph, scores, model.family().link)?
        }
        AnyModel::Logistic(model) => {
            let effects = model.effects();
            let scores = linear::scores(graph, x, schema, &effects);
            linear::probabilities(graph, scores, effects.len())?
        }
        AnyModel::TreeClassifier(model) => {
            let trees = std::slice::from_ref(model.tree());
            trees::forest(graph, x, (schema, model.derived_features()), trees)?
        }
        AnyModel::TreeRegressor(model) => {
            let trees = std::slice::from_ref(model.tree());
            trees::forest(graph, x, (schema, model.derived_features()), trees)?
        }
        AnyModel::ForestClassifier(model) => {
            trees::forest(graph, x, (schema, model.derived_features()), model.trees())?
        }
        AnyModel::ForestRegressor(model) => {
            trees::forest(graph, x, (schema, model.derived_features()), model.trees())?
        }
        AnyModel::BoostingClassifier(model) => {
            let scores = trees::booster(graph, x, model.booster())?;
            linear::probabilities(graph, scores, model.booster().n_scores())?
        }
        AnyModel::BoostingRegressor(model) => {
            let booster = model.booster();
            let scores = trees::booster(graph, x, booster)?;
            let predictions = linear::link(graph, scores, booster.link())?;
            match booster.sorts_scores() {
                true => graph.sorted(predictions, booster.n_scores()),
                false => predictions,
            }
        }
        AnyModel::KMeans(model) => {
            let distances = linear::squared_distances(graph, x, model);
            graph.refuse_infinity(distances, "a distance overflows");
            let nearest = graph.node("ArgMin", &[distances], [AttributeProto::int("axis", 1)]);
            return Ok(vec![column_of(graph.cast(nearest, DataType::Double))]);
        }
        AnyModel::Dbscan(_) => {
            return Err(unsupported(
                "DBSCAN predicts by searching its training rows for neighbours",
            ));
        }
        other => return Err(unsupported(format!("a {} has no graph", other.kind()))),
    };
    Ok(columns_of(matrix, model.n_outputs()))
}

/// Whether Python's `predict` gives a vector for `model`, and not a matrix.
fn predicts_one_number(model: &AnyModel) -> bool {
    use AnyModel::{BoostingRegressor, ForestRegressor, Glm, KMeans, Linear, TreeRegressor};
    model.n_outputs() == 1
        && matches!(
            model,
            Linear(_)
                | Glm(_)
                | TreeRegressor(_)
                | ForestRegressor(_)
                | BoostingRegressor(_)
                | KMeans(_)
        )
}

/// Declares the graph's outputs. `columns` come from `last`, if one model made them all.
pub fn finish(graph: &mut Graph, columns: &[Column], last: Option<&AnyModel>) -> Result<()> {
    let (matrix, width) = (graph.matrix(columns), Some(columns.len()));
    graph.refuse_infinity(matrix, "the result overflows");
    let matrix = graph.checked(matrix);
    let prediction = |data_type, width| ValueInfoProto::rows("prediction", data_type, width);
    if let Some(classes) = last.and_then(AnyModel::classes) {
        let attributes = [AttributeProto::int("axis", 1), AttributeProto::int("keepdims", 0)];
        let best = graph.node("ArgMax", &[matrix], attributes);
        let (labels, data_type) = labels(graph, classes)?;
        let label = graph.op("Gather", &[labels, best]);
        graph.output(label, prediction(data_type, None))?;
        for (index, class) in classes.iter().enumerate() {
            graph.add_metadata(format!("class.{index}"), class.to_string());
        }
        return graph
            .output(matrix, ValueInfoProto::rows("probabilities", DataType::Double, width));
    }
    let Some(model) = last.filter(|model| predicts_one_number(model)) else {
        return graph.output(matrix, prediction(DataType::Double, width));
    };
    let vector = graph.on_second_axis("Squeeze", matrix);
    if matches!(model, AnyModel::KMeans(_)) {
        let clusters = graph.cast(vector, DataType::Int64);
        return graph.output(clusters, prediction(DataType::Int64, None));
    }
    graph.output(vector, prediction(DataType::Double, None))
}

/// The `classes` as a vector of booleans, integers or strings.
fn labels(graph: &mut Graph, classes: &[AnyLabel]) -> Result<(Tensor, DataType)> {
    let integer = |class: &AnyLabel| match *class {
        AnyLabel::Bool(truth) => Ok(i64::from(truth)),
        AnyLabel::Integer(integer) => i64::try_from(integer)
            .map_err(|_| unsupported(format!("the label {integer} does not fit in 64 bits"))),
        AnyLabel::Text(_) => unreachable!("text makes all labels strings"),
    };
    let (values, data_type) = if classes.iter().any(|class| matches!(class, AnyLabel::Text(_))) {
        (TensorProto::strings(classes.iter().map(AnyLabel::to_string).collect()), DataType::String)
    } else {
        let integers: Vec<i64> = classes.iter().map(integer).collect::<Result<_>>()?;
        if classes.iter().all(|class| matches!(class, AnyLabel::Bool(_))) {
            let bytes = integers.into_iter().map(|truth| truth as u8);
            (TensorProto::bytes(DataType::Bool, bytes), DataType::Bool)
        } else {
            (TensorProto::integers(integers), DataType::Int64)
        }
    };
    Ok((graph.constant(values), data_type))
}
