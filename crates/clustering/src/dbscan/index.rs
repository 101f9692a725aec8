//! The k-d tree of a table's rows, which an angular metric first maps to the unit sphere.

use tuidao_core::{Monitor, Result, blocks, memory};

use super::kd_tree::KdTree;
use super::metric::Metric;
use crate::points::{Points, Values};

/// Under the cosine distance, the rows of zeros lie this far apart, beside the unit sphere. With
/// ε < 1 each then has no neighbour. For ε ≥ 1 they lie at the origin, and neighbour every row.
pub fn spacing_of_zeros(eps: f64) -> f64 {
    if eps < 1.0 { 4.0 } else { 0.0 }
}

/// The tree of `rows` under `metric`.
pub fn build_index(rows: &Points, metric: Metric, eps: f64, monitor: &Monitor) -> Result<KdTree> {
    if !metric.is_angular() {
        return KdTree::new(rows, monitor);
    }
    metric.check_width(rows.width)?;
    let width = metric.dimensions(rows.width);
    let mut points = memory::zeros(rows.len.saturating_mul(width))?;
    blocks::fill(&mut points, width, blocks::rows_for(1 << 14, width), |block, points| {
        let buffer = &mut Vec::new();
        for (i, point) in block.zip(points.chunks_exact_mut(width)) {
            let row = rows.get(i, buffer);
            metric.check(row).map_err(|error| error.at_row(i))?;
            metric.embed(row, spacing_of_zeros(eps) * (i + 1) as f64, point);
        }
        monitor.poll()
    })?;
    KdTree::new(&Points::of(Values::F64(points.into()), width, None), monitor)
}
