//! A finished figure: a drawing, with its title, axis labels and notes around it.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use tuidao_core::storage::write_atomically;
use tuidao_core::{check, setters};

use crate::canvas::{Anchor, Canvas, Point};
use crate::number::px;
use crate::style::TEXT_COLOUR;
use crate::text::{FONT_SIZE, LINE_HEIGHT, Text, wrap};
use crate::{Error, Result};

const OTHER_FORMATS: [&str; 9] = ["eps", "gif", "jpeg", "jpg", "pdf", "png", "tif", "tiff", "webp"];
/// A saved PNG has this many pixels across for each of the SVG's, so that it is sharp on most screens.
#[cfg(feature = "png")]
const PNG_SCALE: f64 = 2.0;
/// The lengths that a side of a figure may be given.
const SIDES: std::ops::RangeInclusive<u32> = 16..=10_000;
/// A chart is laid out in no less room than this, and then shrunk to a smaller size.
const MIN_LAYOUT: Point = (440.0, 300.0);
const MIN_PLOT_LENGTH: f64 = 80.0;
const PADDING: f64 = 12.0;
const TITLE_SIZE: f64 = 16.0;
const TITLE_LINE: f64 = 24.0;
/// The room that a title or a label has at least, however small the drawing.
const MIN_LABEL_SPACE: Point = (360.0, 160.0);

/// What lies within the labels of a figure.
#[derive(Clone, Debug)]
pub(crate) struct Drawing {
    pub canvas: Canvas,
    pub width: f64,
    pub height: f64,
    /// The middle of the plot, on which labels are centred.
    pub centre: Point,
    /// Sentences on how to read the figure, and on what it leaves out.
    pub notes: Vec<String>,
}

/// A drawing that can be laid out again, with a plot of another size.
pub(crate) trait Resizable: Debug + Send + Sync {
    fn plot_size(&self) -> Point;
    fn draw(&self, plot_size: Point) -> Drawing;
}

/// A figure, ready to be saved or put on a [`Page`](crate::Page).
///
/// ```
/// let figure = tuidao_plot::bars(&["forest", "tree"], &[0.96, 0.91], None)?;
/// let svg = figure.title("Five-fold scores").x_label("Accuracy").to_svg();
/// assert!(svg.starts_with("<svg") && svg.contains("Five-fold scores"));
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Figure {
    title: String,
    x_label: String,
    y_label: String,
    drawing: Drawing,
    source: Option<Arc<dyn Resizable>>,
    size: Option<Point>,
}

impl Figure {
    pub(crate) fn new(title: &str, x_label: &str, y_label: &str, drawing: Drawing) -> Self {
        let [title, x_label, y_label] = [title, x_label, y_label].map(String::from);
        Self { title, x_label, y_label, drawing, source: None, size: None }
    }

    pub(crate) fn resizable(self, source: impl Resizable + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    /// Gives the whole figure this size, in pixels. Fails unless both sides are from 16 to 10,000.
    ///
    /// A figure with two axes is laid out anew, and its text keeps its size unless the figure is very
    /// small. Bars, a confusion matrix and a tree are scaled to fit.
    pub fn size(self, width: u32, height: u32) -> Result<Self> {
        let is_valid = SIDES.contains(&width) && SIDES.contains(&height);
        check::require(
            "size",
            format!("{width} × {height}"),
            is_valid,
            "16 to 10,000 pixels a side",
        )?;
        Ok(Self { size: Some((width.into(), height.into())), ..self })
    }

    setters! {
        /// Replaces the title. An empty one takes no room.
        title: impl Into<String>,
        /// Replaces the label below the figure.
        x_label: impl Into<String>,
        /// Replaces the label to the left of the figure.
        y_label: impl Into<String>,
    }

    /// The figure as an SVG document. The same data always gives the same text.
    pub fn to_svg(&self) -> String {
        self.render().0
    }

    /// Writes the SVG document to `path`. A failed write leaves what was there before.
    ///
    /// With the feature `png`, a name that ends in `.png` gives a PNG file at a scale of 2. Fails if the
    /// name promises another kind of picture.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let extension = path.as_ref().extension().unwrap_or_default();
        #[cfg(feature = "png")]
        if extension.eq_ignore_ascii_case("png") {
            return write_atomically(path.as_ref(), &self.to_png(PNG_SCALE)?[..]);
        }
        if OTHER_FORMATS.iter().any(|format| extension.eq_ignore_ascii_case(format)) {
            let path = path.as_ref().display();
            return Err(Error::input(format!("{path}: a figure is SVG or PNG")).with_remedy(
                if cfg!(feature = "png") {
                    "end its name in .svg or .png"
                } else {
                    "end its name in .svg, or build with the feature png"
                },
            ));
        }
        write_atomically(path.as_ref(), self.to_svg().as_bytes())
    }

    /// The document, and its width in pixels.
    pub(crate) fn render(&self) -> (String, f64) {
        let (mut content, mut natural) = self.lay_out(&self.drawing);
        if let (Some(size), Some(source)) = (self.size, &self.source) {
            let zoom = (MIN_LAYOUT.0 / size.0).max(MIN_LAYOUT.1 / size.1).max(1.0);
            let mut plot = source.plot_size();
            // The margins depend a little on the plot, through its ticks and the lines that wrap.
            for _ in 0..3 {
                plot.0 = (plot.0 + zoom * size.0 - natural.0).max(MIN_PLOT_LENGTH);
                plot.1 = (plot.1 + zoom * size.1 - natural.1).max(MIN_PLOT_LENGTH);
                (content, natural) = self.lay_out(&source.draw(plot));
            }
        }
        // The view has the figure's proportions, with the content in its middle.
        let (width, height) = self.size.unwrap_or(natural);
        let zoom = (natural.0 / width).max(natural.1 / height);
        let (across, down) = (zoom * width, zoom * height);
        let (left, top) = ((natural.0 - across) / 2.0, (natural.1 - down) / 2.0);
        let mut svg = Canvas(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"{left} {top} {across} {down}\" role=\"img\" fill=\"{TEXT_COLOUR}\" font-size=\"{FONT_SIZE}\" \
             font-family=\"Helvetica,Arial,sans-serif\" text-anchor=\"middle\" \
             stroke-linejoin=\"round\">"
        ));
        svg.tooltip(&self.title);
        let corner = self.size.map(|_| format!(" x=\"{left}\" y=\"{top}\"")).unwrap_or_default();
        svg.0 += &format!("<rect{corner} width=\"{across}\" height=\"{down}\" fill=\"#fff\"/>\n");
        (svg.0 + &content.0 + "</svg>\n", width)
    }

    /// `drawing` with the texts around it, and the size of the whole.
    fn lay_out(&self, drawing: &Drawing) -> (Canvas, Point) {
        let across = drawing.width.max(MIN_LABEL_SPACE.0);
        let up = drawing.height.max(if self.y_label.is_empty() { 0.0 } else { MIN_LABEL_SPACE.1 });
        let y_label = wrap(&self.y_label, up, 2);
        let left = PADDING
            + y_label.len() as f64 * LINE_HEIGHT
            + if y_label.is_empty() { 0.0 } else { 4.0 };
        let width = (left + across + PADDING).ceil();
        let inset = ((across - drawing.width) / 2.0, (up - drawing.height) / 2.0);
        // Centres a text of `length` on `centre`, but moves it so that it stays within `room`.
        let along =
            |centre: f64, length: f64, room: f64| centre.min(room - length / 2.0).max(length / 2.0);
        let x = |length: f64| left + along(inset.0 + drawing.centre.0, length, across);
        let (mut canvas, mut y) = (Canvas::default(), PADDING);

        canvas.group(&format!(r#"class="title" font-size="{TITLE_SIZE}""#), |canvas| {
            let zoom = TITLE_SIZE / FONT_SIZE;
            for line in wrap(&self.title, across / zoom, 2) {
                canvas.text((x(zoom * line.width()), y + TITLE_LINE / 2.0), Anchor::Middle, &line);
                y += TITLE_LINE;
            }
        });
        y += 4.0;
        canvas.group("class=\"y-label\"", |canvas| {
            for (i, line) in y_label.iter().enumerate() {
                let middle = y + along(inset.1 + drawing.centre.1, line.width(), up);
                canvas.vertical_text(
                    (PADDING + (i as f64 + 0.5) * LINE_HEIGHT, middle),
                    Anchor::Middle,
                    line,
                );
            }
        });
        let shift = format!(r#"transform="translate({} {})""#, px(left + inset.0), px(y + inset.1));
        canvas.group(&shift, |canvas| canvas.0 += &drawing.canvas.0);
        y += up + 2.0;
        let mut write = |attributes: &str, lines: Vec<Text>, x: &dyn Fn(f64) -> f64, anchor| {
            canvas.group(attributes, |canvas| {
                for line in lines {
                    canvas.text((x(line.width()), y + LINE_HEIGHT / 2.0), anchor, &line);
                    y += LINE_HEIGHT;
                }
            });
            y += 4.0;
        };
        write("class=\"x-label\"", wrap(&self.x_label, across, 2), &x, Anchor::Middle);
        let notes = wrap(&drawing.notes.join(" "), width - 2.0 * PADDING, usize::MAX);
        write(r##"class="notes" fill="#555""##, notes, &|_| PADDING, Anchor::Start);

        (canvas, (width, (y + PADDING / 2.0).ceil()))
    }
}
