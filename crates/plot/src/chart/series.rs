//! One series of a chart: its data, and how it is drawn.

use tuidao_core::check;

use crate::style::Style;
use crate::{Result, input};

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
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
pub enum StyleChoice {
    NextColour,
    NextGuide,
    Fixed(Style),
}

#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    /// What follows the name in the legend, and is never shortened.
    pub suffix: String,
    pub mark: Mark,
    pub style: StyleChoice,
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl Series {
    pub fn new(mark: Mark, name: &str, x: impl Into<Vec<f64>>, y: impl Into<Vec<f64>>) -> Self {
        let is_guide = matches!(mark, Mark::Vertical | Mark::Horizontal);
        let style = if is_guide { StyleChoice::NextGuide } else { StyleChoice::NextColour };
        Self { name: name.into(), suffix: String::new(), mark, style, x: x.into(), y: y.into() }
    }

    /// The line y = x between two values.
    pub fn diagonal(name: &str, (low, high): (f64, f64)) -> Self {
        Self {
            style: StyleChoice::NextGuide,
            ..Self::new(Mark::Line, name, [low, high], [low, high])
        }
    }

    pub fn check(&self, log_x: bool, log_y: bool) -> Result<()> {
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

/// A series and its style, which is `None` once the styles have run out.
pub type Styled<'a> = (&'a Series, Option<Style>);
