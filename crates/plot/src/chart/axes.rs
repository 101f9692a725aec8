//! A chart's pair of axes: their ranges, and the transform from data to pixels.

use super::series::{Mark, Styled};
use crate::axis::{Axis, Scale};
use crate::canvas::{Area, Point};
use crate::number::extent;

const WIDE: Point = (480.0, 320.0);
const SQUARE: Point = (400.0, 400.0);

#[derive(Clone, Copy, Debug, Default)]
pub struct AxesOptions {
    pub log_x: bool,
    pub log_y: bool,
    pub same_scale: bool,
    /// Whether the plot is as wide as it is high.
    pub square: bool,
}

impl AxesOptions {
    /// The size of the plot, unless the figure is given one.
    pub fn default_size(self) -> Point {
        if self.square { SQUARE } else { WIDE }
    }
}

pub struct Axes {
    pub area: Area,
    pub x: Axis,
    pub y: Axis,
}

impl Axes {
    pub fn x(&self, x: f64) -> f64 {
        self.area.left + self.x.offset(x)
    }

    pub fn y(&self, y: f64) -> f64 {
        self.area.bottom() - self.y.offset(y)
    }

    pub fn place(&self, (x, y): Point) -> Point {
        (self.x(x), self.y(y))
    }
}

/// An x axis and a y axis that hold every series, and arrows from the origin to `arrow_tips`.
pub fn fit(
    options: AxesOptions,
    (width, height): Point,
    styled: &[Styled],
    arrow_tips: &[Point],
) -> (Axis, Axis) {
    let tips = || arrow_tips.iter().flat_map(|&tip| [(0.0, 0.0), tip]);
    let xs = || styled.iter().flat_map(|(series, _)| series.x.iter().copied());
    let ys = styled.iter().flat_map(|(series, _)| series.y.iter().copied());
    let mut x = extent(xs().chain(tips().map(|tip| tip.0)));
    let mut y = extent(ys.chain(tips().map(|tip| tip.1)));
    let has_columns = styled.iter().any(|(series, _)| series.mark == Mark::Columns);
    if has_columns {
        (x, y) = ((x.0 - 0.5, x.1 + 0.5), (y.0.min(0.0), y.1));
    }
    if options.same_scale {
        let half = |(low, high): Point| high / 2.0 - low / 2.0;
        let unit = (half(x) / width).max(half(y) / height);
        let widened = |range: Point, length: f64| {
            let more = (unit * length - half(range)).max(0.0);
            ((range.0 - more).max(f64::MIN), (range.1 + more).min(f64::MAX))
        };
        (x, y) = (widened(x, width), widened(y, height));
    }
    let x_scale = match options.log_x {
        true => Scale::Log,
        false if !options.square && xs().all(|x| x.fract() == 0.0) => Scale::Integer,
        false => Scale::Linear,
    };
    let y_axis = Axis::new(if options.log_y { Scale::Log } else { Scale::Linear }, y, height);
    (Axis::new(x_scale, x, width), if has_columns { y_axis.ending_at_zero(y) } else { y_axis })
}
