//! Downsampling the points of a chart, without losing its outliers.
//!
//! A line is reduced by M4 aggregation: it keeps, in each column of pixels, its first, last, lowest
//! and highest point, and so covers the same pixels. A scatter keeps an even sample, which shows its
//! density, and the first point in each cell of a grid, which shows its extent.

use std::collections::HashSet;

use super::series::{Mark, Series};
use crate::canvas::Point;
use crate::number::count;
use crate::style::Style;

/// The points that all scatters together keep as a sample.
const SAMPLE_POINTS: usize = 4000;
/// A scatter of its own style keeps about this many at least, so that a rare class is seen.
const MIN_SAMPLE: usize = 100;
/// The side of a cell, in pixels.
const CELL_SIZE: f64 = 6.0;
/// The points that one line keeps, and all lines together.
const MAX_LINE_POINTS: usize = 2000;
const MAX_TOTAL_LINE_POINTS: usize = 24_000;

pub struct Downsampler {
    scatter_points: usize,
    /// The points that stand for rows, as centres do not, and those of them that are drawn.
    rows: usize,
    drawn: usize,
    cells: HashSet<(i32, i32)>,
    per_line: usize,
    thinned_a_line: bool,
}

impl Downsampler {
    pub fn new<'a>(series: impl Iterator<Item = &'a Series>) -> Self {
        let (scatters, lines): (Vec<_>, Vec<_>) = series.partition(|s| s.mark == Mark::Points);
        Self {
            scatter_points: scatters.iter().map(|scatter| scatter.x.len()).sum(),
            rows: 0,
            drawn: 0,
            cells: HashSet::new(),
            per_line: MAX_LINE_POINTS.min(MAX_TOTAL_LINE_POINTS / lines.len().max(1)),
            thinned_a_line: false,
        }
    }

    /// The radius of a marker, which shrinks as the chart fills.
    pub fn radius(&self) -> f64 {
        match self.scatter_points {
            0..=500 => 3.0,
            501..=2000 => 2.2,
            _ => 1.5,
        }
    }

    pub fn points(
        &mut self,
        points: impl ExactSizeIterator<Item = Point>,
        style: Style,
    ) -> Vec<Point> {
        let min_points = match style {
            Style::OTHER => 0,
            Style::CENTRE => SAMPLE_POINTS / 4,
            _ => MIN_SAMPLE,
        };
        let share = (SAMPLE_POINTS as f64 / self.scatter_points as f64)
            .max(min_points as f64 / points.len() as f64);
        let keep = |&(row, (x, y)): &(usize, Point)| {
            // Multiples of the golden ratio spread evenly, and follow no period of the rows.
            let is_sampled = (row as f64 * 0.618_033_988_749_895).fract() < share;
            self.cells.insert(((x / CELL_SIZE) as i32, (y / CELL_SIZE) as i32)) || is_sampled
        };
        let n_points = points.len();
        let kept: Vec<Point> = points.enumerate().filter(keep).map(|(_, point)| point).collect();
        if style != Style::CENTRE || kept.len() < n_points {
            (self.rows, self.drawn) = (self.rows + n_points, self.drawn + kept.len());
        }
        kept
    }

    pub fn line(&mut self, mut line: Vec<Point>) -> Vec<Point> {
        if line.len() > self.per_line {
            self.thinned_a_line = true;
            line = line.chunk_by(|a, b| a.0.floor() == b.0.floor()).flat_map(extremes).collect();
        }
        // A line that turns back visits a column many times.
        if line.len() > self.per_line {
            line = line.chunks(line.len().div_ceil(self.per_line / 6)).flat_map(extremes).collect();
        }
        line
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.drawn < self.rows {
            let (drawn, all) = (count(self.drawn), count(self.rows));
            notes.push(format!(
                "{drawn} of {all} points are drawn: a sample, and those that lie apart."
            ));
        }
        if self.thinned_a_line {
            notes.push("Long lines are thinned, and keep their peaks.".into());
        }
        notes
    }
}

/// The ends of a piece of a line and its farthest points, in their order.
fn extremes(piece: &[Point]) -> Vec<Point> {
    let farthest = |key: fn(Point) -> f64| {
        (0..piece.len()).max_by(|&a, &b| key(piece[a]).total_cmp(&key(piece[b]))).unwrap_or(0)
    };
    let mut kept = vec![0, piece.len() - 1, farthest(|p| p.1), farthest(|p| -p.1)];
    if piece.iter().any(|point| point.0.floor() != piece[0].0.floor()) {
        kept.extend([farthest(|p| p.0), farthest(|p| -p.0)]);
    }
    kept.sort_unstable();
    kept.dedup();
    kept.into_iter().map(|i| piece[i]).collect()
}
