//! The layout of a chart: the legend on top, then the plot within its ticks.

use super::legend::Legend;
use super::thin::Thinner;
use super::{Chart, Mark, Series, Styled, arrows};
use crate::axis::{Axis, Scale};
use crate::canvas::{Area, Canvas, Point, TICK_GAP, TICK_ROW, overhang};
use crate::figure::Drawing;
use crate::number::extent;
use crate::style::Style;
use crate::text::{LINE, widest};

const WIDE: Point = (480.0, 320.0);
const SQUARE: Point = (400.0, 400.0);

/// From data to pixels.
pub struct Plot {
    pub area: Area,
    x: Axis,
    y: Axis,
}

impl Plot {
    fn x(&self, x: f64) -> f64 {
        self.area.left + self.x.offset(x)
    }

    fn y(&self, y: f64) -> f64 {
        self.area.bottom() - self.y.offset(y)
    }

    pub fn place(&self, (x, y): Point) -> Point {
        (self.x(x), self.y(y))
    }
}

pub fn draw(chart: &Chart, styled: &[Styled]) -> Drawing {
    let (x, y) = axes(chart, styled);
    let x = x.extended(arrows::overhang(&chart.arrows, x));
    let (mut x_ticks, y_ticks) = (x.ticks_across(), y.ticks_up());
    if let Some((columns, _)) = styled.iter().find(|(series, _)| series.mark == Mark::Columns) {
        let (first, last) = extent(columns.x.iter().map(|&column| x.offset(column)));
        x_ticks.retain(|tick| (first..=last).contains(&tick.offset));
    }
    let (before, after) = overhang(&x_ticks, x.length);
    let left = before.max(widest(y_ticks.iter().map(|tick| &tick.label)) + TICK_GAP);
    let legend = Legend::new(styled, x.length);
    let area = Area { left, top: legend.height() + LINE / 2.0, width: x.length, height: y.length };
    let plot = Plot { area, x, y };

    let mut canvas = Canvas::default();
    legend.draw(&mut canvas, left);
    canvas.x_ticks(area, &x_ticks);
    canvas.y_ticks(area, &y_ticks);
    let mut thinner = Thinner::new(styled.iter().map(|&(series, _)| series));
    // Grey lies below colour.
    let mut layers: Vec<_> =
        styled.iter().map(|&(s, style)| (s, style.unwrap_or(Style::OTHER))).collect();
    layers.sort_by_key(|(_, style)| ![Style::OTHER, Style::NOISE].contains(style));
    for (series, style) in layers {
        canvas.group("class=\"series\"", |canvas| {
            if !series.name.is_empty() {
                canvas.tooltip(&series.name);
            }
            draw_series(canvas, &plot, series, style, &mut thinner);
        });
    }
    canvas.frame(area);
    arrows::draw(&mut canvas, &plot, &chart.arrows);
    let (width, height) = (area.right() + after.max(4.0), area.bottom() + TICK_ROW);
    Drawing { canvas, width, height, centre: area.centre(), notes: thinner.notes() }
}

fn axes(chart: &Chart, styled: &[Styled]) -> (Axis, Axis) {
    let (width, height) = if chart.square { SQUARE } else { WIDE };
    let tips = || chart.arrows.iter().flat_map(|arrow| [(0.0, 0.0), arrow.tip]);
    let xs = || styled.iter().flat_map(|(series, _)| series.x.iter().copied());
    let ys = styled.iter().flat_map(|(series, _)| series.y.iter().copied());
    let mut x = extent(xs().chain(tips().map(|tip| tip.0)));
    let mut y = extent(ys.chain(tips().map(|tip| tip.1)));
    let has_columns = styled.iter().any(|(series, _)| series.mark == Mark::Columns);
    if has_columns {
        (x, y) = ((x.0 - 0.5, x.1 + 0.5), (y.0.min(0.0), y.1));
    }
    if chart.same_scale {
        let half = |(low, high): Point| high / 2.0 - low / 2.0;
        let unit = (half(x) / width).max(half(y) / height);
        let widened = |range: Point, length: f64| {
            let more = (unit * length - half(range)).max(0.0);
            ((range.0 - more).max(f64::MIN), (range.1 + more).min(f64::MAX))
        };
        (x, y) = (widened(x, width), widened(y, height));
    }
    let x_scale = match chart.log_x {
        true => Scale::Log,
        false if !chart.square && xs().all(|x| x.fract() == 0.0) => Scale::Whole,
        false => Scale::Linear,
    };
    let y_axis = Axis::new(if chart.log_y { Scale::Log } else { Scale::Linear }, y, height);
    (Axis::new(x_scale, x, width), if has_columns { y_axis.ending_at_zero(y) } else { y_axis })
}

fn draw_series(
    canvas: &mut Canvas,
    plot: &Plot,
    series: &Series,
    style: Style,
    thinner: &mut Thinner,
) {
    let area = plot.area;
    let points = series.x.iter().zip(&series.y).map(|(&x, &y)| plot.place((x, y)));
    match series.mark {
        Mark::Line | Mark::MarkedLine => {
            let line = thinner.line(points.collect());
            canvas.lines([&line], style);
            // A line that stays in one place would not be seen.
            if line.iter().all(|&point| point == line[0]) {
                canvas.markers(&line[..1], 3.0, style);
            } else if series.mark == Mark::MarkedLine {
                canvas.markers(&line, if line.len() > 60 { 1.5 } else { 3.0 }, style);
            }
        }
        Mark::Points => canvas.markers(&thinner.points(points, style), thinner.radius(), style),
        Mark::Columns => {
            let width = 0.8 * (plot.x(1.0) - plot.x(0.0));
            for (x, top) in points {
                let column = Area { left: x - width / 2.0, top, width, height: plot.y(0.0) - top };
                canvas.rectangle(column, &format!("fill=\"{}\"", style.colour));
            }
        }
        Mark::Vertical => {
            let xs = one_for_each_pixel(series.x.iter().map(|&x| plot.x(x)));
            canvas.lines(xs.iter().map(|&x| [(x, area.top), (x, area.bottom())]), style);
        }
        Mark::Horizontal => {
            let ys = one_for_each_pixel(series.y.iter().map(|&y| plot.y(y)));
            canvas.lines(ys.iter().map(|&y| [(area.left, y), (area.right(), y)]), style);
        }
    }
}

fn one_for_each_pixel(places: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut places: Vec<f64> = places.collect();
    places.sort_by(f64::total_cmp);
    places.dedup_by_key(|place| place.round());
    places
}
