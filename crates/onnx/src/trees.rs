//! Trees, forests and boosters, with the features that they derive from their columns.

use tuidao_boosting::Booster;
use tuidao_core::Result;
use tuidao_core::derived::{Derivation, DerivedFeatures};
use tuidao_core::matrix::Schema;
use tuidao_core::tree::Tree;
use tuidao_core::tree::predictor::Preprocessing;
use tuidao_trees::Cart;

use crate::columns::{Arithmetic, Column, column_of, columns_of};
use crate::graph::{Graph, Tensor, unsupported};
use crate::proto::{DataType, TensorProto};
use crate::tree_ensemble::{ordered_sum, sums};

/// In a key of a table of levels, the code of a gap.
const GAP: u32 = u32::MAX;

/// The mean of the leaves of one or more `trees`.
pub fn forest(
    graph: &mut Graph,
    x: &[Column],
    (schema, derived): (&Schema, &DerivedFeatures),
    trees: &[Cart],
) -> Result<Tensor> {
    graph.refuse_bad_codes(x, schema);
    let features = with_derived(graph, x, derived);
    let trees = Vec::from_iter(trees.iter().map(Cart::structure));
    let sum = match trees[0].width() {
        1 => sums(graph, &features, std::slice::from_ref(&trees)),
        // The order decides which of two classes with equal votes is ahead by a rounding.
        width => ordered_sum(graph, &features, &trees, (&vec![0.0; width], DataType::Double))?,
    };
    Ok(graph.apply(sum, Arithmetic::Div, &[trees.len() as f64]))
}

/// A booster's scores, as its link takes them.
pub fn booster(graph: &mut Graph, x: &[Column], booster: &Booster) -> Result<Tensor> {
    let (sum, bases) = (booster.tree_sum(), booster.base_scores());
    let schema = booster.schema();
    let n_lists = booster.pandas_categorical().iter().filter(|list| !list.is_empty()).count();
    if (0..x.len()).filter(|&j| schema.has_levels(j)).count() < n_lists {
        let problem = "LightGBM's file does not tell which columns its categories belong to";
        return Err(unsupported(problem).with_remedy("train it on the categories' codes"));
    }
    if !booster.is_imported() {
        graph.refuse_bad_codes(x, schema);
    }
    let mut features = with_derived(graph, x, booster.derived_features());
    for (column, &step) in features.iter_mut().zip(sum.preprocessing) {
        *column = preprocessed(graph, *column, step);
    }
    let raw = if sum.sums_in_f32 && !sum.trees[0].is_empty() {
        let score = |(trees, &base): (&Vec<&Tree>, &f64)| {
            ordered_sum(graph, &features, trees, (&[base], DataType::Float))
        };
        let scores: Vec<Tensor> = sum.trees.iter().zip(bases).map(score).collect::<Result<_>>()?;
        graph.concat(&scores)
    } else {
        let leaves = sums(graph, &features, &sum.trees);
        graph.apply(leaves, Arithmetic::Add, bases)
    };
    Ok(graph.apply(raw, Arithmetic::Mul, &[sum.link_scale]))
}

/// As [`Preprocessing::apply`].
fn preprocessed(graph: &mut Graph, column: Column, step: Preprocessing) -> Column {
    let x = graph.matrix(&[column]);
    column_of(match step {
        Preprocessing::None => return column,
        Preprocessing::ZeroAsMissing => {
            let size = graph.op("Abs", &[x]);
            let is_zero = graph.compare(size, "LessOrEqual", Preprocessing::ZERO_THRESHOLD);
            graph.replace(x, is_zero, f64::NAN)
        }
        Preprocessing::Truncate => {
            let (size, zero) = (graph.op("Abs", &[x]), graph.number(0.0));
            let whole = graph.op("Floor", &[size]);
            let (negated, is_negative) =
                (graph.op("Sub", &[zero, whole]), graph.op("Less", &[x, zero]));
            graph.op("Where", &[is_negative, negated, whole])
        }
        Preprocessing::FloorAsF32 => {
            let narrow = graph.cast(x, DataType::Float);
            let whole = graph.op("Floor", &[narrow]);
            let wide = graph.cast(whole, DataType::Double);
            graph.clamp(wide, f32::MIN.into(), f32::MAX.into())
        }
    })
}

/// `x`, and then the features that are `derived` from it.
fn with_derived(graph: &mut Graph, x: &[Column], derived: &DerivedFeatures) -> Vec<Column> {
    let mut features = x.to_vec();
    for group in derived.groups() {
        features.extend(match *group {
            Derivation::Levels(ref table) => {
                let columns = Vec::from_iter(table.columns.iter().map(|&j| x[j]));
                let places = key_places(graph, &columns, &table.keys);
                columns_of(graph.look_up(places, &table.values, table.width()), table.width())
            }
            Derivation::Numbers { columns, factor } => {
                let [a, b] = columns.map(|j| graph.matrix(&x[j..=j]));
                let scaled = graph.apply(b, Arithmetic::Mul, &[factor]);
                let parts = [("Sub", scaled), ("Add", scaled), ("Div", b)];
                let parts = parts.map(|(operator, other)| graph.op(operator, &[a, other]));
                let combined = graph.concat(&parts);
                columns_of(graph.clamp(combined, f64::MIN, f64::MAX), parts.len())
            }
        });
    }
    features
}

/// The place of each row among `keys`, or their number if it has none. A key has 32 bits for the code in
/// each of one or two `columns`.
///
/// Such keys would overflow ONNX's signed integers. So each code becomes its place in its own column, and
/// those places are the digits of a smaller key.
fn key_places(graph: &mut Graph, columns: &[Column], keys: &[u64]) -> Tensor {
    let (mut small_keys, mut of_rows) = (vec![0; keys.len()], None);
    for (at, &column) in columns.iter().enumerate() {
        let code = |key: &u64| (key >> (32 * (columns.len() - 1 - at))) as u32;
        let mut seen = Vec::from_iter(keys.iter().map(code).filter(|&code| code != GAP));
        seen.sort_unstable();
        seen.dedup();
        let n_places = seen.len() as i64 + 2;
        for (small, key) in small_keys.iter_mut().zip(keys) {
            *small = *small * n_places + seen.partition_point(|&other| other < code(key)) as i64;
        }
        let places = graph.places(column, &Vec::from_iter(seen.into_iter().map(f64::from)));
        of_rows = Some(of_rows.map_or(places, |earlier| {
            let n_places = graph.integer(n_places);
            let shifted = graph.op("Mul", &[earlier, n_places]);
            graph.op("Add", &[shifted, places])
        }));
    }
    // No row has the key −1, which keeps the list from being empty.
    let (small_keys, n_keys) = (small_keys.into_iter().chain([-1]), keys.len() as i64);
    let of_rows = of_rows.expect("a table has a column");
    graph.encode(of_rows, TensorProto::integers(small_keys), 0..=n_keys, n_keys)
}
