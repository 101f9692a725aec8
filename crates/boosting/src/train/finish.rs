//! From grown nodes to a fitted tree, in the units of the data.

use std::collections::VecDeque;

use tuidao_core::tree::{Rule, Split, TreeBuilder};

use super::edges::Bins;
use super::gain::Bounds;
use super::grow::{Fork, Grown};
use super::split::Test;
use super::sums::Units;
use super::table::Layout;
use crate::Result;
use crate::booster::Stage;
use crate::settings::Settings;

/// Each node's value when the leaves take their `values` in place of their Newton steps.
///
/// The bounds from growing were on the Newton steps, so they are set again from these values.
pub fn refit(nodes: &[Grown], settings: &Settings, mut values: Vec<f64>) -> Vec<f64> {
    let forks = nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.fork.as_ref()?)));
    for (at, &Fork { left, .. }) in forks.clone().rev() {
        let share = nodes[left].total.h as f64 / nodes[at].total.h as f64;
        values[at] = share * values[left] + (1.0 - share) * values[left + 1];
    }
    let mut bounds = vec![Bounds::within(settings.max_delta_step.unwrap_or(0.0)); nodes.len()];
    for (at, &Fork { ref cut, left, .. }) in forks {
        let children =
            bounds[at].of_children(settings.sign(cut.column), [values[left], values[left + 1]]);
        bounds[left..left + 2].copy_from_slice(&children);
    }
    values.iter().zip(bounds).map(|(&value, bounds)| bounds.clamp(value)).collect()
}

/// The tree whose leaves hold `values`, with its nodes numbered level by level.
pub fn stage(nodes: &[Grown], values: &[f64], layout: &Layout, units: Units) -> Result<Stage> {
    let (mut builder, mut gains) = (TreeBuilder::new(1), Vec::with_capacity(nodes.len()));
    let mut queue = VecDeque::from([0]);
    while let Some(at) = queue.pop_front() {
        let (number, cover) = (gains.len(), nodes[at].total.h as f64 * units.h);
        let Some(Fork { cut, gain, left }) = &nodes[at].fork else {
            builder.leaf(number, &[values[at]], cover);
            gains.push(0.0);
            continue;
        };
        let codes: Vec<u32>;
        let rule = match (&cut.test, &layout.columns[cut.column].bins) {
            (Test::UpTo(bin), Bins::Edges(edges)) => Rule::Threshold(edges[*bin]),
            (Test::Listed(bins), Bins::Categories(all)) => {
                codes = bins.iter().map(|&bin| all[bin]).collect();
                Rule::Categories { codes: &codes, left: !cut.missing_left }
            }
            _ => unreachable!("a cut suits its column"),
        };
        builder.branch(
            number,
            Split { feature: cut.column, rule, missing_left: cut.missing_left },
            cover,
        );
        gains.push(gain * units.g * (units.g / units.h));
        queue.extend([*left, left + 1]);
    }
    Ok(Stage { tree: builder.finish()?, gains })
}
