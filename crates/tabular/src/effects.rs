//! Which way each main column pushes the prediction: its partial dependence.
//!
//! The column is set to one value in all of a sample of rows, and their predictions are averaged.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tuidao_core::Result;
use tuidao_core::prelude::*;
use tuidao_models::AnyPipeline;
use tuidao_plot::{self as plot, Chart, Figure};
use tuidao_table::ColumnType;
use tuidao_workflow::Scores;

use crate::describe::descending;
use crate::evaluation::Evaluation;
use crate::problem::Problem;
use crate::target::distinct;
use crate::wording::{about, digits_between, significant, value_text};

const MAX_EFFECTS: usize = 6;
/// A main column has at least this share of the greatest importance.
const MIN_IMPORTANCE: f64 = 0.02;
const MAX_ROWS: usize = 500;
/// A column with more values is tried at this many quantiles, from the 5th to the 95th percentile.
const N_QUANTILES: usize = 13;
const MAX_LEVELS: usize = 10;
/// A level of under one row in this many is left out, as little is known of it.
const RARE: usize = 200;
/// With more classes, a figure shows only the one that moves most.
const MAX_DRAWN_CLASSES: usize = 6;
/// A curve rises or falls throughout if its ends differ by this share of its range.
const MONOTONE_SHARE: f64 = 0.8;

/// The mean prediction at some values of one feature.
#[derive(Clone, Debug)]
pub(crate) struct Effect {
    name: String,
    column_type: ColumnType,
    /// Rising numbers, or the codes of the commonest levels; and each as text.
    grid: Vec<f64>,
    texts: Vec<String>,
    /// Whether levels were left out.
    has_more_levels: bool,
    /// For each class, or for the one prediction, its mean at each value. The first is the one to tell of.
    curves: Vec<(Option<String>, Vec<f64>)>,
    /// What is predicted, such as "SalePrice".
    target: String,
}

/// The effects of the features that clearly matter, from the most important down.
pub(crate) fn of_main_features(
    problem: &Problem,
    evaluation: &Evaluation,
    pipeline: &AnyPipeline,
) -> Result<Vec<Effect>> {
    let means: Vec<f64> = evaluation.importances.iter().map(Scores::mean).collect();
    let mut main = descending(&means);
    let least = main.first().map_or(0.0, |&first| MIN_IMPORTANCE * means[first]);
    main.retain(|&j| means[j] > least.max(evaluation.importances[j].std() / 2.0));
    if main.is_empty() || !evaluation.beats_baseline {
        return Ok(Vec::new());
    }
    let rows = sample(problem.n_rows(), problem.seed);
    let (x, weights) = (
        problem.x.select_rows(&rows)?,
        problem.weights.as_ref().map(|all| split::select(all, &rows)),
    );
    let (values, schema) = (x.try_to_dmatrix()?, x.schema()?);
    let weights = Weights::new(weights.as_deref(), rows.len())?;
    let mean_outputs = |feature: usize, value: f64| {
        problem.monitor.poll()?;
        let (mut changed, mut sums, mut row) =
            (values.clone(), vec![0.0; pipeline.last().n_outputs()], 0);
        changed.column_mut(feature).fill(value);
        pipeline.for_each_row(changed.as_matrix()?.with_schema(&schema)?, |outputs| {
            let share = weights.get(row) / weights.total();
            sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += share * output);
            row += 1;
            Ok(())
        })?;
        Ok(sums)
    };
    let mut effects = Vec::new();
    for feature in main.into_iter().take(MAX_EFFECTS) {
        let Some((name, column_type)) = problem.layout.columns().nth(feature) else { continue };
        let column = Vec::from_iter((0..problem.n_rows()).map(|row| problem.x.get(row, feature)));
        let (grid, has_more_levels) = grid(column, column_type);
        let outputs =
            grid.iter().map(|&value| mean_outputs(feature, value)).collect::<Result<Vec<_>>>()?;
        let curve = |k: usize| {
            let class = (k < problem.target.classes.len()).then(|| problem.class_name(k));
            (class, Vec::from_iter(outputs.iter().map(|means| means[k])))
        };
        let mut curves: Vec<_> = match problem.positive {
            Some(class) => vec![curve(class)],
            None => (0..pipeline.last().n_outputs()).map(curve).collect(),
        };
        curves.sort_by(|a, b| range(&b.1).total_cmp(&range(&a.1)));
        curves.truncate(if curves.len() > MAX_DRAWN_CLASSES { 1 } else { curves.len() });
        if grid.len() < 2 || range(&curves[0].1) == 0.0 {
            continue;
        }
        let digits = digits_between(grid[0], grid[grid.len() - 1]);
        let texts = grid
            .iter()
            .map(|&value| value_text(value, column_type, schema.levels_of(feature), digits))
            .collect();
        let target = problem.prediction_name();
        effects.push(Effect {
            name: name.into(),
            column_type,
            grid,
            texts,
            has_more_levels,
            curves,
            target,
        });
    }
    Ok(effects)
}

fn sample(n_rows: usize, seed: u64) -> Vec<usize> {
    let rng = &mut tuidao_core::random::stream(seed, &[]);
    rand::seq::index::sample(rng, n_rows, n_rows.min(MAX_ROWS)).into_vec()
}

/// The values to try, and whether levels are left out.
fn grid(mut values: Vec<f64>, column_type: ColumnType) -> (Vec<f64>, bool) {
    if column_type == ColumnType::Category {
        let mut counts = BTreeMap::new();
        values.iter().for_each(|&code| {
            *counts.entry((!code.is_nan()).then_some(code as u32)).or_insert(0usize) += 1
        });
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let n_common = counts.iter().filter(|&&(_, count)| RARE * count >= values.len()).count();
        let n_kept = n_common.clamp(2, MAX_LEVELS);
        let codes = counts.iter().take(n_kept).map(|(code, _)| code.map_or(f64::NAN, f64::from));
        return (codes.collect(), counts.len() > n_kept);
    }
    let all = distinct(&values);
    if all.len() <= N_QUANTILES {
        return (all, false);
    }
    values.retain(|value| !value.is_nan());
    values.sort_unstable_by(f64::total_cmp);
    let quantiles = |sorted: &[f64]| {
        let share = |k: usize| 0.05 + 0.9 * k as f64 / (N_QUANTILES - 1) as f64;
        distinct(&Vec::from_iter(
            (0..N_QUANTILES).map(|k| sorted[(share(k) * sorted.len() as f64) as usize]),
        ))
    };
    // A column that is nearly always 0 has its effect among the other values.
    let usual = quantiles(&values);
    (if usual.len() > 2 { usual } else { distinct(&[usual, quantiles(&all)].concat()) }, false)
}

/// The places of the least and the greatest of `values`.
fn extremes(values: &[f64]) -> (usize, usize) {
    let order = descending(values);
    (order.last().copied().unwrap_or(0), order.first().copied().unwrap_or(0))
}

fn range(values: &[f64]) -> f64 {
    let (low, high) = extremes(values);
    if values.is_empty() { 0.0 } else { values[high] - values[low] }
}

impl Effect {
    /// Such as "tenure: as it goes from 1 to 72, the chance of Yes falls from 45% to 14%."
    pub fn sentence(&self) -> String {
        let (Self { name, texts, .. }, (class, curve)) = (self, &self.curves[0]);
        let ((low, high), last) = (extremes(curve), curve.len() - 1);
        let subject =
            class.as_ref().map_or(self.target.clone(), |class| format!("the chance of {class}"));
        let level = |at: usize| match class {
            Some(_) => about(curve[at]),
            None => significant(curve[at], digits_between(curve[low], curve[high])),
        };
        let (change, is_category) =
            (curve[last] - curve[0], self.column_type == ColumnType::Category);
        if !is_category && change.abs() >= MONOTONE_SHARE * range(curve) {
            let verb = if change > 0.0 { "rises" } else { "falls" };
            let (from, to) = (&texts[0], &texts[last]);
            return format!(
                "{name}: as it goes from {from} to {to}, {subject} {verb} from {} to {}.",
                level(0),
                level(last)
            );
        }
        let at = if is_category { "for" } else { "at" };
        let among = if self.has_more_levels {
            format!("among its {} commonest values, ", self.grid.len())
        } else {
            String::new()
        };
        format!(
            "{name}: {among}{subject} is highest {at} {} ({}) and lowest {at} {} ({}).",
            texts[high],
            level(high),
            texts[low],
            level(low)
        )
    }

    pub fn figure(&self) -> Result<Figure> {
        const SECONDS_PER_YEAR: f64 = 365.2425 * 86_400.0;
        let (class, curve) = &self.curves[0];
        let scaled = |curve: &[f64]| {
            Vec::from_iter(
                curve.iter().map(|mean| mean * if class.is_some() { 100.0 } else { 1.0 }),
            )
        };
        let label = class.as_ref().map_or(format!("Predicted {}", self.target), |class| {
            format!("Chance of {class}, in %")
        });
        if self.column_type == ColumnType::Category {
            let order = descending(curve);
            let bars = plot::bars(
                &split::select(&self.texts, &order),
                &split::select(&scaled(curve), &order),
                None,
            )?;
            return Ok(bars.title(&self.name).x_label(label));
        }
        let (x, x_label) = match self.column_type {
            ColumnType::Date => {
                (self.grid.iter().map(|at| 1970.0 + at / SECONDS_PER_YEAR).collect(), "Year")
            }
            _ => (self.grid.clone(), &*self.name),
        };
        let is_alone = self.curves.len() == 1;
        let mut chart =
            Chart::new(&self.name, x_label, if is_alone { &label } else { "Chance, in %" });
        let mut curves = Vec::from_iter(&self.curves);
        // A class keeps its colour from one figure to the next.
        curves.sort_by_key(|curve| &curve.0);
        for (class, curve) in curves {
            chart = chart.marked_line(
                class.as_deref().filter(|_| !is_alone).unwrap_or(""),
                &x,
                &scaled(curve),
            );
        }
        chart.figure()
    }

    pub fn to_json(&self) -> Value {
        let values = if self.column_type == ColumnType::Number {
            json!(self.grid)
        } else {
            json!(self.texts)
        };
        json!({"column": self.name, "values": values, "class": self.curves[0].0, "predictions": self.curves[0].1})
    }
}
