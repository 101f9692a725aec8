//! SVG elements. The origin is at the top left.
//!
//! Nothing has an id or a style sheet, so figures can share a page. Users' text goes only into the
//! content of elements, and only through [`Canvas::text`] and [`Canvas::tooltip`].

use html_escape::encode_text;

use crate::axis::Tick;
use crate::number::px;
use crate::style::{FRAME, GRID, Shape, Style};
use crate::text::{FONT_SIZE, LINE_HEIGHT, Text, visible};

pub type Point = (f64, f64);

/// From the edge of a plot to its tick labels.
pub const TICK_GAP: f64 = 7.0;
/// The room for tick labels below a plot, which keeps them clear of those to its left.
pub const TICK_ROW: f64 = LINE_HEIGHT + 7.0;

/// A rectangle.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn right(self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(self) -> f64 {
        self.top + self.height
    }

    pub fn centre(self) -> Point {
        (self.left + self.width / 2.0, self.top + self.height / 2.0)
    }
}

/// Which part of a text lies at its point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Debug, Default)]
pub struct Canvas(pub String);

impl Canvas {
    /// What `draw` adds, in a group with `attributes`.
    pub fn group(&mut self, attributes: &str, draw: impl FnOnce(&mut Self)) {
        self.0 += &format!("<g {attributes}>");
        draw(self);
        self.0 += "</g>\n";
    }

    /// The tooltip of the present element.
    pub fn tooltip(&mut self, text: &str) {
        self.0 += &format!("<title>{}</title>", encode_text(&visible(text)));
    }

    /// A line of text whose middle is at the height `y`.
    pub fn text(&mut self, (x, y): Point, anchor: Anchor, text: &Text) {
        let anchor = match anchor {
            Anchor::Start => " text-anchor=\"start\"",
            Anchor::Middle => "",
            Anchor::End => " text-anchor=\"end\"",
        };
        self.0 += &format!("<text x=\"{}\" y=\"{}\"{anchor}>", px(x), px(y + FONT_SIZE / 3.0));
        self.0 += &encode_text(&text.shown);
        text.tooltip.iter().for_each(|whole| self.tooltip(whole));
        self.0 += "</text>";
    }

    /// A line of text that reads upwards.
    pub fn vertical_text(&mut self, (x, y): Point, anchor: Anchor, text: &Text) {
        self.group("transform=\"rotate(-90)\"", |canvas| canvas.text((-y, x), anchor, text));
    }

    pub fn rectangle(&mut self, area: Area, attributes: &str) {
        let [x, y, width, height] = [area.left, area.top, area.width, area.height].map(px);
        self.0 += &format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" "#);
        self.0 += &format!("{attributes}/>");
    }

    /// Separate lines, each through its points.
    pub fn lines(&mut self, lines: impl IntoIterator<Item: AsRef<[Point]>>, style: Style) {
        let mut path = String::new();
        for line in lines {
            for (i, &(x, y)) in line.as_ref().iter().enumerate() {
                path += &format!("{}{} {}", if i == 0 { 'M' } else { 'L' }, px(x), px(y));
            }
        }
        let Style { colour, dashes, line_width, .. } = style;
        self.0 += &format!(r#"<path d="{path}" fill="none" stroke="{colour}""#);
        if dashes != "none" {
            self.0 += &format!(r#" stroke-dasharray="{dashes}""#);
        }
        self.0 += &format!(r#" stroke-width="{line_width}"/>"#);
    }

    /// Thin, solid lines.
    pub fn rules(&mut self, lines: impl IntoIterator<Item: AsRef<[Point]>>, colour: &'static str) {
        self.lines(lines, Style { colour, ..Style::OTHER });
    }

    /// A marker at each of `points`.
    pub fn markers(&mut self, points: &[Point], radius: f64, style: Style) {
        let (outline, colour) = (style.shape.outline(radius), style.colour);
        let marker = |&(x, y): &Point| format!("M{} {}{outline}", px(x), px(y));
        let path: String = points.iter().map(marker).collect();
        let (edge, opacity) =
            if style.shape == Shape::Plus { ("#fff", 1.0) } else { (colour, 0.55) };
        self.0 += &format!(
            r#"<path d="{path}" fill="{colour}" fill-opacity="{opacity}" stroke="{edge}"/>"#
        );
    }

    /// Grid lines up through `plot`, with their labels below it.
    pub fn x_ticks(&mut self, plot: Area, ticks: &[Tick]) {
        self.group("class=\"x-ticks\"", |canvas| {
            let x = |tick: &Tick| plot.left + tick.offset;
            canvas
                .rules(ticks.iter().map(|t| [(x(t), plot.top), (x(t), plot.bottom() + 4.0)]), GRID);
            for tick in ticks {
                canvas.text(
                    (x(tick), plot.bottom() + TICK_ROW - LINE_HEIGHT / 2.0),
                    Anchor::Middle,
                    &tick.label,
                );
            }
        });
    }

    /// Grid lines across `plot`, with their labels to its left.
    pub fn y_ticks(&mut self, plot: Area, ticks: &[Tick]) {
        self.group("class=\"y-ticks\"", |canvas| {
            let y = |tick: &Tick| plot.bottom() - tick.offset;
            canvas
                .rules(ticks.iter().map(|t| [(plot.left - 4.0, y(t)), (plot.right(), y(t))]), GRID);
            for tick in ticks {
                canvas.text((plot.left - TICK_GAP, y(tick)), Anchor::End, &tick.label);
            }
        });
    }

    pub fn frame(&mut self, plot: Area) {
        self.rectangle(plot, &format!(r#"class="plot" fill="none" stroke="{FRAME}""#));
    }
}

/// How far the labels of `ticks` reach past the two ends of an axis of `length`.
pub fn overhang(ticks: &[Tick], length: f64) -> (f64, f64) {
    let max_count = |past: &dyn Fn(f64) -> f64| {
        ticks.iter().map(|tick| tick.label.width() / 2.0 - past(tick.offset)).fold(0.0, f64::max)
    };
    (max_count(&|offset| offset), max_count(&|offset| length - offset))
}
