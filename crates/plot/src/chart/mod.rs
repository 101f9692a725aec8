//! The general chart: named lines and points on two axes.
//!
//! This file gathers and checks the series and gives each its style. `draw` lays them out, after
//! `downsample` has bounded their number of points.

mod arrows;
mod axes;
mod downsample;
mod draw;
mod legend;
mod series;

pub(crate) use arrows::Arrow;
use axes::AxesOptions;
use series::Styled;
pub(crate) use series::{Mark, Series, StyleChoice};
use tuidao_core::{check, setters};

use crate::canvas::Point;
use crate::figure::{Drawing, Resizable};
use crate::number::count;
use crate::style::{N_SERIES_STYLES, Style};
use crate::{Figure, Result, input};

/// The most series that are drawn in grey once styles have run out.
const MAX_OTHERS: usize = 100;

/// A chart of named lines and points.
///
/// Each series gets the next colour, and an entry in the legend unless its name is empty. After 18
/// series, the next 100 are grey and the rest are left out.
///
/// ```
/// use tuidao_plot::Chart;
///
/// let alphas = [0.01, 0.1, 1.0, 10.0];
/// let figure = Chart::new("Ridge", "α", "Squared error")
///     .line("training", &alphas, &[1.0, 1.1, 1.6, 3.0])
///     .marked_line("held out", &alphas, &[2.4, 1.9, 2.0, 3.2])
///     .vertical("best α", 0.1)
///     .log_x(true)
///     .figure()?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Chart {
    title: String,
    x_label: String,
    y_label: String,
    pub(crate) axes: AxesOptions,
    series: Vec<Series>,
    pub(crate) arrows: Vec<Arrow>,
    pub(crate) notes: Vec<String>,
}

impl Chart {
    /// A chart with no series yet.
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        let [title, x_label, y_label] = [title, x_label, y_label].map(String::from);
        Self { title, x_label, y_label, ..Self::default() }
    }

    setters! {
        in axes;
        /// Whether the x axis is logarithmic.
        log_x: bool,
        /// Whether the y axis is logarithmic.
        log_y: bool,
        /// Whether a unit is as long on one axis as on the other, so that angles and distances are
        /// true. It needs linear axes.
        same_scale: bool,
    }

    /// Adds a line through the points (`x`, `y`), in their order.
    #[must_use]
    pub fn line(self, name: &str, x: &[f64], y: &[f64]) -> Self {
        self.with(Series::new(Mark::Line, name, x, y))
    }

    /// Adds a line with a marker at each point.
    #[must_use]
    pub fn marked_line(self, name: &str, x: &[f64], y: &[f64]) -> Self {
        self.with(Series::new(Mark::MarkedLine, name, x, y))
    }

    /// Adds a marker at each point.
    #[must_use]
    pub fn points(self, name: &str, x: &[f64], y: &[f64]) -> Self {
        self.with(Series::new(Mark::Points, name, x, y))
    }

    /// Adds a dashed reference line at `x`.
    #[must_use]
    pub fn vertical(self, name: &str, x: f64) -> Self {
        self.with(Series::new(Mark::Vertical, name, [x], []))
    }

    /// Adds a dashed reference line at `y`.
    #[must_use]
    pub fn horizontal(self, name: &str, y: f64) -> Self {
        self.with(Series::new(Mark::Horizontal, name, [], [y]))
    }

    pub(crate) fn with(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// Draws the chart.
    ///
    /// Fails if it has no line or points; if a series is empty, not finite or has not one y for
    /// each x; or if a value on a logarithmic axis is not above 0.
    pub fn figure(&self) -> Result<Figure> {
        let is_linear = !self.axes.log_x && !self.axes.log_y;
        check::require(
            "same_scale",
            true,
            is_linear || !self.axes.same_scale,
            "false with a log axis",
        )?;
        self.series.iter().try_for_each(|series| series.check(self.axes.log_x, self.axes.log_y))?;
        let (styled, _) = self.styled();
        let has_points = |(series, _): &&Styled| !series.x.is_empty() && !series.y.is_empty();
        input::not_empty("the chart", styled.iter().filter(has_points).count())?;
        let drawing = self.draw(self.plot_size());
        Ok(Figure::new(&self.title, &self.x_label, &self.y_label, drawing).resizable(self.clone()))
    }

    /// The series to draw, and the notes so far.
    fn styled(&self) -> (Vec<Styled<'_>>, Vec<String>) {
        let (mut colours, mut guides) =
            ((0..N_SERIES_STYLES).map(Style::series), (0..).map(Style::guide));
        let (mut styled, mut others) = (Vec::new(), 0);
        for series in &self.series {
            let style = match series.style {
                StyleChoice::NextColour => colours.next(),
                StyleChoice::NextGuide => guides.next().flatten(),
                StyleChoice::Fixed(style) => Some(style),
            };
            others += usize::from(style.is_none());
            if style.is_some() || others <= MAX_OTHERS {
                styled.push((series, style));
            }
        }
        let mut notes = self.notes.clone();
        if others > MAX_OTHERS {
            notes.push(format!("{} more series are left out.", count(others - MAX_OTHERS)));
        }
        (styled, notes)
    }
}

impl Resizable for Chart {
    fn plot_size(&self) -> Point {
        self.axes.default_size()
    }

    fn draw(&self, plot_size: Point) -> Drawing {
        let (styled, mut notes) = self.styled();
        let mut drawing = draw::draw(self.axes, plot_size, &styled, &self.arrows);
        notes.append(&mut drawing.notes);
        Drawing { notes, ..drawing }
    }
}
