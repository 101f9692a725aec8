//! Colours, dashes and the shapes of points.

use crate::number::px;

pub const TEXT_COLOUR: &str = "#222";
pub const FRAME: &str = "#777";
pub const GRID: &str = "#e6e6e6";

/// Okabe and Ito's colours for colour-blind readers, without black, and without yellow, which is faint.
const COLOURS: [&str; 6] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const DASHES: [&str; 3] = ["none", "7 3", "2 2"];
const GUIDE_DASHES: [&str; 4] = ["5 4", "1.5 3", "10 3 2 3", "14 4"];
const SHAPES: [Shape; 4] = [Shape::Circle, Shape::Triangle, Shape::Square, Shape::Diamond];

/// The series that can be told apart.
pub const N_SERIES_STYLES: usize = COLOURS.len() * DASHES.len();

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub colour: &'static str,
    pub dashes: &'static str,
    pub line_width: f64,
    pub shape: Shape,
}

impl Style {
    /// For the series that are left when styles run out.
    pub const OTHER: Self =
        Self { colour: "#bbb", dashes: "none", line_width: 1.0, shape: Shape::Circle };
    pub const NOISE: Self = Self { colour: "#666", shape: Shape::Cross, ..Self::OTHER };
    pub const CENTRE: Self = Self { colour: "#000", shape: Shape::Plus, ..Self::OTHER };

    /// The style of series `i`. Up to [`N_SERIES_STYLES`], both its line and its points are unique.
    pub fn series(i: usize) -> Self {
        let (colour, round) = (i % COLOURS.len(), i / COLOURS.len());
        Self {
            colour: COLOURS[colour],
            dashes: DASHES[round % DASHES.len()],
            line_width: 2.0,
            shape: SHAPES[(colour + round) % SHAPES.len()],
        }
    }

    /// The style of reference line `i`, while there is one.
    pub fn guide(i: usize) -> Option<Self> {
        let dashes = GUIDE_DASHES.get(i)?;
        Some(Self { colour: "#444", dashes, line_width: 1.3, shape: Shape::Circle })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Circle,
    Triangle,
    Square,
    Diamond,
    Cross,
    Plus,
}

impl Shape {
    /// Path commands that draw the shape about the present point, as large as a circle of `radius`.
    pub fn outline(self, radius: f64) -> String {
        let [r, s, t] = [1.0, 0.9, 1.2].map(|factor| px(factor * radius));
        let [s2, t2] = [2.0 * s, 2.0 * t];
        match self {
            Self::Circle => format!("m0-{r}a{r} {r} 0 1 1-.1 0z"),
            Self::Triangle => format!("m0-{t}l{t} {s2}h-{t2}z"),
            Self::Square => format!("m-{s}-{s}h{s2}v{s2}h-{s2}z"),
            Self::Diamond => format!("m0-{t}l{t} {t}-{t} {t}-{t}-{t}z"),
            Self::Cross => format!("m-{s}-{s}l{s2} {s2}m0-{s2}l-{s2} {s2}"),
            Self::Plus => "m-2-7h4v5h5v4h-5v5h-4v-5h-5v-4h5z".into(),
        }
    }
}
