//! The layout of a chart: the legend on top, then the plot within its ticks.

use super::arrows::{self, Arrow};
use super::axes::{self, Axes, AxesOptions};
use super::downsample::Downsampler;
use super::legend::Legend;
use super::series::{Mark, Series, Styled};
use crate::canvas::{Area, Canvas, Point, TICK_GAP, TICK_ROW, overhang};
use crate::figure::Drawing;
use crate::number::extent;
use crate::style::Style;
use crate::text::{LINE_HEIGHT, widest};

pub fn draw(options: AxesOptions, size: Point, styled: &[Styled], arrows: &[Arrow]) -> Drawing {
    let tips: Vec<_> = arrows.iter().map(|arrow| arrow.tip).collect();
    let (x, y) = axes::fit(options, size, styled, &tips);
    let x = x.extended(arrows::overhang(arrows, x));
    let (mut x_ticks, y_ticks) = (x.horizontal_ticks(), y.vertical_ticks());
    if let Some((columns, _)) = styled.iter().find(|(series, _)| series.mark == Mark::Columns) {
        let (first, last) = extent(columns.x.iter().map(|&column| x.offset(column)));
        x_ticks.retain(|tick| (first..=last).contains(&tick.offset));
    }
    let (before, after) = overhang(&x_ticks, x.length);
    let left = before.max(widest(y_ticks.iter().map(|tick| &tick.label)) + TICK_GAP);
    let legend = Legend::new(styled, x.length);
    let area =
        Area { left, top: legend.height() + LINE_HEIGHT / 2.0, width: x.length, height: y.length };
    let axes = Axes { area, x, y };

    let mut canvas = Canvas::default();
    legend.draw(&mut canvas, left);
    canvas.x_ticks(area, &x_ticks);
    canvas.y_ticks(area, &y_ticks);
    let mut downsampler = Downsampler::new(styled.iter().map(|&(series, _)| series));
    // Grey series are drawn first, so that they hide no coloured one.
    let mut layers: Vec<_> =
        styled.iter().map(|&(s, style)| (s, style.unwrap_or(Style::OTHER))).collect();
    layers.sort_by_key(|(_, style)| ![Style::OTHER, Style::NOISE].contains(style));
    for (series, style) in layers {
        canvas.group("class=\"series\"", |canvas| {
            if !series.name.is_empty() {
                canvas.tooltip(&series.name);
            }
            draw_series(canvas, &axes, series, style, &mut downsampler);
        });
    }
    canvas.frame(area);
    arrows::draw(&mut canvas, &axes, arrows);
    let (width, height) = (area.right() + after.max(4.0), area.bottom() + TICK_ROW);
    Drawing { canvas, width, height, centre: area.centre(), notes: downsampler.notes() }
}

fn draw_series(
    canvas: &mut Canvas,
    axes: &Axes,
    series: &Series,
    style: Style,
    downsampler: &mut Downsampler,
) {
    let area = axes.area;
    let points = series.x.iter().zip(&series.y).map(|(&x, &y)| axes.place((x, y)));
    match series.mark {
        Mark::Line | Mark::MarkedLine => {
            let line = downsampler.line(points.collect());
            canvas.lines([&line], style);
            // A line that stays in one place would not be seen.
            if line.iter().all(|&point| point == line[0]) {
                canvas.markers(&line[..1], 3.0, style);
            } else if series.mark == Mark::MarkedLine {
                canvas.markers(&line, if line.len() > 60 { 1.5 } else { 3.0 }, style);
            }
        }
        Mark::Points => {
            canvas.markers(&downsampler.points(points, style), downsampler.radius(), style)
        }
        Mark::Columns => {
            let width = 0.8 * (axes.x(1.0) - axes.x(0.0));
            for (x, top) in points {
                let column = Area { left: x - width / 2.0, top, width, height: axes.y(0.0) - top };
                canvas.rectangle(column, &format!("fill=\"{}\"", style.colour));
            }
        }
        Mark::Vertical => {
            let xs = one_for_each_pixel(series.x.iter().map(|&x| axes.x(x)));
            canvas.lines(xs.iter().map(|&x| [(x, area.top), (x, area.bottom())]), style);
        }
        Mark::Horizontal => {
            let ys = one_for_each_pixel(series.y.iter().map(|&y| axes.y(y)));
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
