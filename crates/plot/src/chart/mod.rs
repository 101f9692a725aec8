//! The general chart: named lines and points on two axes.
//!
//! This file gathers and checks the series and gives each its style. `draw` lays them out, after
//! `thin` has bounded their number of points.

mod arrows;
mod draw;
mod legend;
mod thin;

pub(crate) use arrows::Arrow;
use tuidao_core::{check, setters};

use crate::number::count;
use crate::style::{N_STYLES, Style};
use crate::{Figure, Result, input};

/// The most series that are drawn in grey once styles have run out.
const MOST_OTHERS: usize = 100;

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mark {
    Line,
    MarkedLine,
    Points,
    /// Bars from 0, for x one apart.
    Columns,
    /// A line through the whole plot at each x.
    Vertical,
    /// Likewise at each y.
    Horizontal,
}

/// Where a series gets its style.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ink {
    NextColour,
    NextGuide,
    Fixed(Style),
}

#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub name: String,
    /// What follows the name in the legend, and is never shortened.
    pub suffix: String,
    pub mark: Mark,
    pub ink: Ink,
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl Series {
    pub fn new(mark: Mark, name: &str, x: impl Into<Vec<f64>>, y: impl Into<Vec<f64>>) -> Self {
        let is_guide = matches!(mark, Mark::Vertical | Mark::Horizontal);
        let ink = if is_guide { Ink::NextGuide } else { Ink::NextColour };
        Self { name: name.into(), suffix: String::new(), mark, ink, x: x.into(), y: y.into() }
    }

    /// The line y = x between two values.
    pub fn diagonal(name: &str, (low, high): (f64, f64)) -> Self {
        Self { ink: Ink::NextGuide, ..Self::new(Mark::Line, name, [low, high], [low, high]) }
    }

    fn check(&self, log_x: bool, log_y: bool) -> Result<()> {
        let [x, y] = ["x", "y"].map(|axis| format!("{axis} of the series {:?}", self.name));
        match self.mark {
            Mark::Vertical => check::finite(&x, &self.x)?,
            Mark::Horizontal => check::finite(&y, &self.y)?,
            _ => input::columns(&[(&x, &self.x), (&y, &self.y)])?,
        }
        let rule = "a logarithmic axis needs values above 0";
        input::each(&x, &self.x, rule, |value| !log_x || value > 0.0)?;
        input::each(&y, &self.y, rule, |value| !log_y || value > 0.0)
    }
}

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
    log_x: bool,
    log_y: bool,
    same_scale: bool,
    series: Vec<Series>,
    pub(crate) arrows: Vec<Arrow>,
    pub(crate) notes: Vec<String>,
    /// Whether the plot is as wide as it is high.
    pub(crate) square: bool,
}

impl Chart {
    /// A chart with no series yet.
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        let [title, x_label, y_label] = [title, x_label, y_label].map(String::from);
        Self { title, x_label, y_label, ..Self::default() }
    }

    setters! {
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
        let is_linear = !self.log_x && !self.log_y;
        check::require("same_scale", true, is_linear || !self.same_scale, "false with a log axis")?;
        self.series.iter().try_for_each(|series| series.check(self.log_x, self.log_y))?;
        let (styled, mut notes) = self.styled();
        let has_points = |(series, _): &&Styled| !series.x.is_empty() && !series.y.is_empty();
        input::not_empty("the chart", styled.iter().filter(has_points).count())?;
        let mut drawing = draw::draw(self, &styled);
        notes.append(&mut drawing.notes);
        drawing.notes = notes;
        Ok(Figure::new(&self.title, &self.x_label, &self.y_label, drawing))
    }

    /// The series to draw, and the notes so far.
    fn styled(&self) -> (Vec<Styled<'_>>, Vec<String>) {
        let (mut colours, mut guides) = ((0..N_STYLES).map(Style::series), (0..).map(Style::guide));
        let (mut styled, mut others) = (Vec::new(), 0);
        for series in &self.series {
            let style = match series.ink {
                Ink::NextColour => colours.next(),
                Ink::NextGuide => guides.next().flatten(),
                Ink::Fixed(style) => Some(style),
            };
            others += usize::from(style.is_none());
            if style.is_some() || others <= MOST_OTHERS {
                styled.push((series, style));
            }
        }
        let mut notes = self.notes.clone();
        if others > MOST_OTHERS {
            notes.push(format!("{} more series are left out.", count(others - MOST_OTHERS)));
        }
        (styled, notes)
    }
}

/// A series and its style, unless they had run out.
type Styled<'a> = (&'a Series, Option<Style>);
