//! Horizontal bars, with names to their left and values to their right.

use crate::axis::{Axis, Scale};
use crate::canvas::{Anchor, Area, Canvas, TICK_GAP, TICK_ROW, overhang};
use crate::figure::Drawing;
use crate::number::{count, extent, largest, rounded, shared_digits};
use crate::style::{FRAME, Style, TEXT_COLOUR};
use crate::text::{Text, fit_names, widest};
use crate::{Figure, Result, input};

const MAX_BARS: usize = 60;
const MAX_FEATURES: usize = 30;
const MAX_NAME_WIDTH: f64 = 220.0;
const LENGTH: f64 = 340.0;
/// From one bar to the next, and the thickness of each.
const PITCH: f64 = 22.0;
const THICKNESS: f64 = 15.0;

struct Bar<'a> {
    name: &'a str,
    value: f64,
    spread: Option<f64>,
}

impl Bar<'_> {
    fn whisker(&self) -> [f64; 2] {
        let spread = self.spread.unwrap_or(0.0);
        [(self.value - spread).max(f64::MIN), (self.value + spread).min(f64::MAX)]
    }
}

/// A bar for each named value, in the given order, with a whisker of ± `spreads`.
///
/// The first 60 are drawn. Fails if the slices are empty, differ in length or are not finite, or a
/// spread is negative.
///
/// ```
/// let scores = tuidao_plot::bars(&["forest", "baseline"], &[0.96, 0.63], Some(&[0.02, 0.01]))?;
/// let scores = scores.title("Models").x_label("Accuracy");
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn bars(names: &[impl AsRef<str>], values: &[f64], spreads: Option<&[f64]>) -> Result<Figure> {
    check(names.len(), values, spreads)?;
    let mut drawing = draw(&select(names, values, spreads, 0..values.len().min(MAX_BARS)));
    if values.len() > MAX_BARS {
        drawing.notes.push(format!("These are the first {MAX_BARS} of {}.", count(values.len())));
    }
    Ok(Figure::new("Scores", "Score", "", drawing))
}

/// The importance of each feature, from the highest down, with a whisker of ± `spreads`.
///
/// Values may be negative, and the 30 farthest from 0 are drawn. Fails as [`bars`] does.
///
/// ```
/// tuidao_plot::importances(&["age", "mass", "noise"], &[0.2, 0.7, -0.01], None)?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn importances(
    names: &[impl AsRef<str>],
    values: &[f64],
    spreads: Option<&[f64]>,
) -> Result<Figure> {
    check(names.len(), values, spreads)?;
    let mut drawn = largest(values.iter().map(|value| value.abs()), MAX_FEATURES);
    drawn.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    let mut drawing = draw(&select(names, values, spreads, drawn));
    if values.len() > MAX_FEATURES {
        let all = count(values.len());
        drawing
            .notes
            .push(format!("These are the {MAX_FEATURES} largest in size, of {all} features."));
    }
    Ok(Figure::new("Feature importances", "Importance", "", drawing))
}

fn check(n_names: usize, values: &[f64], spreads: Option<&[f64]>) -> Result<()> {
    input::columns(&[("values", values), ("spreads", spreads.unwrap_or(values))])?;
    input::same_length(("names", n_names), ("values", values.len()))?;
    input::each("spreads", spreads.unwrap_or_default(), "a spread is at least 0", |s| s >= 0.0)
}

fn select<'a>(
    names: &'a [impl AsRef<str>],
    values: &[f64],
    spreads: Option<&[f64]>,
    places: impl IntoIterator<Item = usize>,
) -> Vec<Bar<'a>> {
    let bar =
        |i: usize| Bar { name: names[i].as_ref(), value: values[i], spread: spreads.map(|s| s[i]) };
    places.into_iter().map(bar).collect()
}

fn draw(bars: &[Bar]) -> Drawing {
    let range = extent(bars.iter().flat_map(Bar::whisker).chain([0.0]));
    let axis = Axis::new(Scale::Linear, range, LENGTH).ending_at_zero(range);
    let ticks = axis.horizontal_ticks();
    let (before, after) = overhang(&ticks, LENGTH);
    let names = fit_names(bars.iter().map(|bar| bar.name), MAX_NAME_WIDTH);
    let digits = 2 + shared_digits(bars.iter().map(|bar| bar.value)).max(1);
    let value = |bar: &Bar| {
        let spread =
            bar.spread.map_or(String::new(), |spread| format!(" ± {}", rounded(spread, 2)));
        Text::whole(rounded(bar.value, digits) + &spread)
    };
    let values: Vec<Text> = bars.iter().map(value).collect();
    let (left, height) = (before.max(widest(&names) + TICK_GAP), bars.len() as f64 * PITCH + 8.0);
    let plot = Area { left, top: 2.0, width: LENGTH, height };
    let x = |value: f64| left + axis.offset(value);

    let mut canvas = Canvas::default();
    canvas.x_ticks(plot, &ticks);
    for (i, bar) in bars.iter().enumerate() {
        let y = plot.top + 4.0 + (i as f64 + 0.5) * PITCH;
        canvas.group("class=\"bar\"", |canvas| {
            let (left, right) = extent([x(0.0), x(bar.value)]);
            let area =
                Area { left, top: y - THICKNESS / 2.0, width: right - left, height: THICKNESS };
            // Sky blue and orange are light enough to show a whisker.
            let colour = Style::series(if bar.value < 0.0 { 1 } else { 4 }).colour;
            canvas.rectangle(area, &format!("fill=\"{colour}\""));
            if bar.spread.is_some() {
                let [low, high] = bar.whisker().map(x);
                let cap = |x: f64| [(x, y - 3.5), (x, y + 3.5)];
                canvas.rules([[(low, y), (high, y)], cap(low), cap(high)], TEXT_COLOUR);
            }
            canvas.text((plot.left - TICK_GAP, y), Anchor::End, &names[i]);
            canvas.text((plot.right() + TICK_GAP, y), Anchor::Start, &values[i]);
        });
    }
    canvas.rules([[(x(0.0), plot.top), (x(0.0), plot.bottom())]], FRAME);
    canvas.frame(plot);
    let width = plot.right() + after.max(TICK_GAP + widest(&values));
    Drawing {
        canvas,
        width,
        height: plot.bottom() + TICK_ROW,
        centre: plot.centre(),
        notes: vec![],
    }
}
