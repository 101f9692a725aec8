//! Linear models, PCA, the truncated SVD and K-Means, and the links that turn scores into predictions.
//!
//! Rows are centred before any product, as in the models themselves, so timestamps lose no digits.

use tuidao_clustering::KMeansModel;
use tuidao_core::Result;
use tuidao_core::loss::Link;
use tuidao_core::prelude::*;
use tuidao_linear_models::{Effect, Effects};
use tuidao_pca::{PcaModel, TruncatedSvdModel};

use crate::columns::{Arithmetic, Column};
use crate::graph::{Graph, Tensor, unsupported};
use crate::proto::{AttributeProto, TensorProto};
use crate::steps::standardised;

/// A run holds at most about this many differences from centres for each row at once.
const DIFFERENCES_AT_ONCE: usize = 1 << 12;

/// The `scores` of a linear model, with a column for each.
pub fn scores(graph: &mut Graph, x: &[Column], schema: &Schema, scores: &[Effects]) -> Tensor {
    graph.refuse_bad_codes(x, schema);
    let (k, mut bases) = (scores.len(), Vec::from_iter(scores.iter().map(|score| score.base)));
    let (mut numbers, mut centre, mut coefs, mut terms) = (vec![], vec![], vec![], vec![]);
    for (j, first) in scores[0].columns.iter().enumerate() {
        let effects = scores.iter().map(|score| &score.columns[j]);
        match *first {
            Effect::Slope { mean: shared, .. } => {
                numbers.push(x[j]);
                centre.push(shared);
                for (effect, base) in effects.zip(&mut bases) {
                    let &Effect::Slope { mean, coef } = effect else { continue };
                    *base += (shared - mean) * coef;
                    coefs.push(coef);
                }
            }
            Effect::Levels { ref seen, gap, unseen } => {
                let codes = Vec::from_iter(seen.iter().map(|level| f64::from(level.0)));
                let (places, m) = (graph.places(x[j], &codes), codes.len());
                let refused = [(m, gap), (m + 1, unseen)].into_iter().filter(|it| it.1.is_none());
                let reason = format!(
                    "column {:?} has a gap or a level that the fit did not see",
                    schema.name(j)
                );
                graph.refuse_places(places, &Vec::from_iter(refused.map(|it| it.0)), &reason);
                let mut table = vec![0.0; (m + 2) * k];
                for (score, effect) in effects.enumerate() {
                    let Effect::Levels { seen, gap, unseen } = effect else { continue };
                    let others = [gap, unseen].map(|effect| effect.unwrap_or(f64::NAN));
                    let column = seen.iter().map(|level| level.1).chain(others);
                    table.chunks_exact_mut(k).zip(column).for_each(|(row, it)| row[score] = it);
                }
                terms.push(graph.look_up(places, &table, k));
            }
        }
    }
    if !numbers.is_empty() {
        let numbers = graph.matrix_without_gaps(&numbers);
        let centred = graph.apply(numbers, Arithmetic::Sub, &centre);
        terms.push(graph.product(centred, &coefs, k));
    }
    let sum = terms.into_iter().reduce(|a, b| graph.op("Add", &[a, b]));
    graph.apply(sum.expect("a model has a column"), Arithmetic::Add, &bases)
}

/// What `link` makes of the `scores`.
pub fn link(graph: &mut Graph, scores: Tensor, link: Link) -> Result<Tensor> {
    Ok(match link {
        Link::Identity => scores,
        Link::Exponential => graph.op("Exp", &[scores]),
        // ONNX Runtime's `Sigmoid` takes a small probability as 1 − p, which loses its digits.
        Link::Logistic => {
            let negated = graph.op("Neg", &[scores]);
            let (odds, one) = (graph.op("Exp", &[negated]), graph.number(1.0));
            let total = graph.op("Add", &[one, odds]);
            graph.op("Reciprocal", &[total])
        }
        Link::Softmax => graph.op("Softmax", &[scores]),
        other => return Err(unsupported(format!("the {other:?} link has no graph"))),
    })
}

/// The probabilities of the classes, from a score for each or from the log odds of the second of two.
pub fn probabilities(graph: &mut Graph, scores: Tensor, n_scores: usize) -> Result<Tensor> {
    if n_scores > 1 {
        return link(graph, scores, Link::Softmax);
    }
    let of_first = graph.op("Neg", &[scores]);
    let log_odds = graph.concat(&[of_first, scores]);
    link(graph, log_odds, Link::Logistic)
}

pub fn pca(graph: &mut Graph, x: &[Column], model: &PcaModel) -> Tensor {
    let x = graph.matrix_without_gaps(x);
    let centred = standardised(graph, x, [model.mean(), model.mean_remainder(), model.scales()]);
    // nalgebra stores the components column after column, which is their transpose row after row.
    let scores = graph.product(centred, model.components().as_slice(), model.n_components());
    if !model.whitens() {
        return scores;
    }
    // A component with no variance scores 0.
    let spread = |&variance: &f64| if variance > 0.0 { variance.sqrt() } else { f64::INFINITY };
    let spreads = Vec::from_iter(model.explained_variance().iter().map(spread));
    graph.apply(scores, Arithmetic::Div, &spreads)
}

pub fn truncated_svd(graph: &mut Graph, x: &[Column], model: &TruncatedSvdModel) -> Tensor {
    let x = graph.matrix_without_gaps(x);
    graph.product(x, model.components().as_slice(), model.n_components())
}

/// ‖x − c‖² for each centre c. It sums differences, as ‖x‖² − 2xᵀc + ‖c‖² cancels near a centre.
pub fn squared_distances(graph: &mut Graph, x: &[Column], model: &KMeansModel) -> Tensor {
    let (p, centres) = (x.len(), model.cluster_centers().transpose());
    let x = graph.matrix_without_gaps(x);
    let rows = graph.on_second_axis("Unsqueeze", x);
    let last_axis = graph.constant(TensorProto::integers([2]));
    let part = |centres: &[f64]| {
        let centres = graph.constant(TensorProto::doubles(centres).shaped(&[centres.len() / p, p]));
        let differences = graph.op("Sub", &[rows, centres]);
        graph.node(
            "ReduceSumSquare",
            &[differences, last_axis],
            [AttributeProto::int("keepdims", 0)],
        )
    };
    let parts = centres.as_slice().chunks((DIFFERENCES_AT_ONCE / p).max(1) * p).map(part);
    let parts = Vec::from_iter(parts);
    graph.concat(&parts)
}
