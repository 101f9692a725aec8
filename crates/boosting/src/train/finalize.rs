//! From grown nodes to a fitted tree, in the units of the data.

use std::collections::VecDeque;

use tuidao_core::tree::{Rule, Split, TreeBuilder};

use super::binned::BinLayout;
use super::binning::Bins;
use super::fixed_point::FixedPointUnits;
use super::gain::Bounds;
use super::grower::{NodeSplit, TreeNode};
use super::splitter::BinRule;
use crate::Result;
use crate::booster::BoostedTree;
use crate::settings::BoosterParams;

/// Applies monotone constraints and `max_delta_step` to leaves with refitted `values`.
///
/// The bounds from growing were on the Newton steps, so they are set again from these values.
pub fn constrain_refitted(
    nodes: &[TreeNode],
    params: &BoosterParams,
    mut values: Vec<f64>,
) -> Vec<f64> {
    let splits = nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.split.as_ref()?)));
    for (at, &NodeSplit { left, .. }) in splits.clone().rev() {
        let share = nodes[left].total.h as f64 / nodes[at].total.h as f64;
        values[at] = share * values[left] + (1.0 - share) * values[left + 1];
    }
    let mut bounds = vec![Bounds::within(params.max_delta_step); nodes.len()];
    for (at, &NodeSplit { ref info, left, .. }) in splits {
        let children = bounds[at]
            .of_children(params.monotone_direction(info.column), [values[left], values[left + 1]]);
        bounds[left..left + 2].copy_from_slice(&children);
    }
    values.iter().zip(bounds).map(|(&value, bounds)| bounds.clamp(value)).collect()
}

/// The tree whose leaves hold `values`, with its nodes numbered level by level.
pub fn build_tree(
    nodes: &[TreeNode],
    values: &[f64],
    layout: &BinLayout,
    units: FixedPointUnits,
) -> Result<BoostedTree> {
    let (mut builder, mut gains) = (TreeBuilder::new(1), Vec::with_capacity(nodes.len()));
    let mut queue = VecDeque::from([0]);
    while let Some(at) = queue.pop_front() {
        let (number, cover) = (gains.len(), nodes[at].total.h as f64 * units.h);
        let Some(NodeSplit { info, gain, left }) = &nodes[at].split else {
            builder.leaf(number, &[values[at]], cover);
            gains.push(0.0);
            continue;
        };
        let codes: Vec<u32>;
        let rule = match (&info.rule, &layout.columns[info.column].bins) {
            (BinRule::Threshold(bin), Bins::Edges(edges)) => Rule::Threshold(edges[*bin]),
            (BinRule::Categories(bins), Bins::Categories(all)) => {
                codes = bins.iter().map(|&bin| all[bin]).collect();
                Rule::Categories { codes: &codes, left: !info.missing_left }
            }
            _ => unreachable!("a split suits its column"),
        };
        builder.branch(
            number,
            Split { feature: info.column, rule, missing_left: info.missing_left },
            cover,
        );
        gains.push(gain * units.g * (units.g / units.h));
        queue.extend([*left, left + 1]);
    }
    Ok(BoostedTree { tree: builder.finish()?, gains })
}
