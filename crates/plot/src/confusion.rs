//! The confusion matrix, as a grid of shaded counts.

use tuidao_core::label::Class;
use tuidao_core::metrics::ConfusionMatrix;
use tuidao_core::prelude::DMatrix;

use crate::canvas::{Anchor, Area, Canvas, TICK_GAP};
use crate::figure::Drawing;
use crate::number::{count, largest, percent, rounded};
use crate::style::GRID;
use crate::text::{LINE_HEIGHT, Text, fit_names, widest, width};
use crate::{Figure, Result, input};

const MAX_CLASSES: usize = 30;
const MAX_NAME_WIDTH: f64 = 170.0;
/// The side of a grid of few classes, and the least side of a cell.
const SIDE: f64 = 300.0;
const MIN_CELL: f64 = 24.0;
const SHADE: &str = "#08519c";
/// From this share on, white text has more contrast than black.
const DARK: f64 = 0.72;
const COLOUR_BAR_STEPS: usize = 20;
const COLOUR_BAR_LABEL: &str = "Share of the actual class";

/// How often each actual class (a row) is predicted as each class (a column).
///
/// A cell is shaded by its share of its row, so that errors in a rare class are seen. The 30
/// largest classes are drawn. Fails if the summed weights are not finite.
///
/// ```
/// use tuidao_plot::prelude::*;
///
/// let (actual, predicted) = (["cat", "dog", "dog"], ["cat", "cat", "dog"]);
/// let matrix = metrics::ConfusionMatrix::new(&actual, &predicted, None)?;
/// tuidao_plot::confusion_matrix(&matrix)?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn confusion_matrix<C: Class>(matrix: &ConfusionMatrix<C>) -> Result<Figure> {
    let names: Vec<String> = matrix.classes().iter().map(ToString::to_string).collect();
    figure(&names, matrix.counts())
}

fn figure(names: &[String], counts: &DMatrix<f64>) -> Result<Figure> {
    let sizes: Vec<f64> = counts.column_sum().iter().copied().collect();
    input::columns(&[("the confusion matrix", &sizes)])?;
    let mut drawn = largest(sizes.iter().copied(), MAX_CLASSES);
    drawn.sort_unstable();
    let shown = counts.select_rows(&drawn).select_columns(&drawn);
    let mut drawing = draw(
        &fit_names(drawn.iter().map(|&k| &names[k]), MAX_NAME_WIDTH),
        &shown,
        &Vec::from_iter(drawn.iter().map(|&k| sizes[k])),
    );
    if names.len() > MAX_CLASSES {
        drawing.notes.push(format!(
            "These are the {MAX_CLASSES} largest of {} classes. Their cells hold {} of all rows.",
            count(names.len()),
            percent(shown.sum() / sizes.iter().sum::<f64>())
        ));
    }
    Ok(Figure::new("Confusion matrix", "Predicted class", "Actual class", drawing))
}

fn shade(share: f64) -> String {
    format!(r#"fill="{SHADE}" fill-opacity="{share:.2}""#)
}

fn draw(names: &[Text], counts: &DMatrix<f64>, sizes: &[f64]) -> Drawing {
    let n = names.len();
    let longest = counts.iter().map(|&count| width(&rounded(count, 3))).fold(0.0, f64::max);
    let cell_height = (SIDE / n as f64).clamp(MIN_CELL, 100.0).round();
    let cell_width = cell_height.max(longest + 6.0).ceil();
    let (width, height) = (n as f64 * cell_width, n as f64 * cell_height);
    let grid = Area { left: widest(names) + TICK_GAP, top: LINE_HEIGHT / 2.0, width, height };
    let cell = |row: usize, column: usize| Area {
        left: grid.left + column as f64 * cell_width,
        top: grid.top + row as f64 * cell_height,
        width: cell_width,
        height: cell_height,
    };
    let labels_are_horizontal = widest(names) <= cell_width - 2.0;

    let mut canvas = Canvas::default();
    let down = (1..n).map(|k| cell(0, k).left).map(|x| [(x, grid.top), (x, grid.bottom())]);
    let across = (1..n).map(|k| cell(k, 0).top).map(|y| [(grid.left, y), (grid.right(), y)]);
    canvas.rules(down.chain(across), GRID);
    for (k, name) in names.iter().enumerate() {
        let (x, y) = cell(k, k).centre();
        canvas.text((grid.left - TICK_GAP, y), Anchor::End, name);
        match labels_are_horizontal {
            true => canvas.text((x, grid.bottom() + 4.0 + LINE_HEIGHT / 2.0), Anchor::Middle, name),
            false => canvas.vertical_text((x, grid.bottom() + TICK_GAP), Anchor::End, name),
        }
    }
    for (row, column) in (0..n).flat_map(|row| (0..n).map(move |column| (row, column))) {
        let (area, count) = (cell(row, column), counts[(row, column)]);
        let share = if count > 0.0 { count / sizes[row] } else { 0.0 };
        let text_colour = match share {
            // In a large grid, zeros would hide the few errors.
            0.0 if n > 10 => continue,
            0.0 => "#999",
            DARK.. => "#fff",
            _ => "#000",
        };
        canvas.group(&format!(r#"class="cell" fill="{text_colour}""#), |canvas| {
            canvas.rectangle(area, &shade(share));
            canvas.text(area.centre(), Anchor::Middle, &Text::whole(rounded(count, 3)));
        });
    }
    canvas.frame(grid);
    let (right, bar_bottom) = draw_colour_bar(&mut canvas, grid);
    let below = if labels_are_horizontal { LINE_HEIGHT + 4.0 } else { TICK_GAP + widest(names) };
    let height = bar_bottom.max(grid.bottom() + below);
    Drawing { canvas, width: right, height, centre: grid.centre(), notes: Vec::new() }
}

/// Draws the scale of shades to the right of `grid`, and returns its lower right corner.
fn draw_colour_bar(canvas: &mut Canvas, grid: Area) -> (f64, f64) {
    let bar = Area { left: grid.right() + 14.0, top: grid.top, width: 12.0, height: 200.0 };
    let height = bar.height / COLOUR_BAR_STEPS as f64;
    for step in 0..COLOUR_BAR_STEPS {
        let share = 1.0 - (step as f64 + 0.5) / COLOUR_BAR_STEPS as f64;
        canvas
            .rectangle(Area { top: bar.top + step as f64 * height, height, ..bar }, &shade(share));
    }
    for share in [0.0, 0.5, 1.0] {
        let at = (bar.right() + 4.0, bar.bottom() - share * bar.height);
        canvas.text(at, Anchor::Start, &Text::whole(percent(share)));
    }
    let x = bar.right() + 4.0 + width("100%") + LINE_HEIGHT / 2.0;
    canvas.vertical_text((x, bar.centre().1), Anchor::Middle, &Text::whole(COLOUR_BAR_LABEL));
    (x + LINE_HEIGHT / 2.0, bar.bottom() + LINE_HEIGHT / 2.0)
}
