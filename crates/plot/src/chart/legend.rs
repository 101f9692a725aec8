//! The legend, in rows above the plot, where it hides no data.

use super::series::{Mark, Styled};
use crate::canvas::{Anchor, Area, Canvas};
use crate::style::Style;
use crate::text::{LINE_HEIGHT, Text, fit_names, widest, width};

/// The width of the line or marker before an entry's name, and the gap after its name.
const HANDLE_WIDTH: f64 = 28.0;
const GAP: f64 = 8.0;
/// With more entries than this, names are shortened so that two fit in a row.
const FEW_ENTRIES: usize = 4;

struct Entry {
    name: Text,
    mark: Mark,
    style: Style,
}

struct PlacedEntry {
    entry: Entry,
    /// Pixels from the left.
    x: f64,
    row: usize,
}

pub struct Legend {
    entries: Vec<PlacedEntry>,
}

impl Legend {
    pub fn new(styled: &[Styled], room: f64) -> Self {
        let entries = entries(styled, room);
        let in_one_row: f64 =
            entries.iter().map(|entry| HANDLE_WIDTH + entry.name.width() + GAP).sum();
        let column = HANDLE_WIDTH + widest(entries.iter().map(|entry| &entry.name)) + GAP;
        let (mut x, mut row) = (0.0, 0);
        let place = |entry: Entry| {
            let entry_width = HANDLE_WIDTH + entry.name.width() + GAP;
            let step = if in_one_row <= room { entry_width } else { column };
            if x > 0.0 && x + step > room + GAP {
                (x, row) = (0.0, row + 1);
            }
            x += step;
            PlacedEntry { entry, x: x - step, row }
        };
        Self { entries: entries.into_iter().map(place).collect() }
    }

    pub fn height(&self) -> f64 {
        self.entries.last().map_or(0.0, |last| (last.row + 1) as f64 * LINE_HEIGHT)
    }

    pub fn draw(&self, canvas: &mut Canvas, left: f64) {
        canvas.group("class=\"legend\"", |canvas| {
            for &PlacedEntry { entry: Entry { ref name, mark, style }, x, row } in &self.entries {
                let (x, y) = (left + x, (row as f64 + 0.5) * LINE_HEIGHT);
                match mark {
                    Mark::Points => {}
                    Mark::Columns => {
                        let sample =
                            Area { left: x + 8.0, top: y - 6.0, width: 14.0, height: 12.0 };
                        canvas.rectangle(sample, &format!("fill=\"{}\"", style.colour));
                    }
                    _ => canvas.lines([[(x, y), (x + 23.0, y)]], style),
                }
                match mark {
                    Mark::Points => canvas.markers(&[(x + 17.0, y)], 3.5, style),
                    Mark::MarkedLine => canvas.markers(&[(x + 11.5, y)], 3.0, style),
                    _ => {}
                }
                canvas.text((x + HANDLE_WIDTH, y), Anchor::Start, name);
            }
        });
    }
}

/// An entry for each named series that has a style, and one for all that have none.
fn entries(styled: &[Styled], room: f64) -> Vec<Entry> {
    let with_style = styled.iter().filter_map(|&(series, style)| Some((series, style?)));
    let named: Vec<_> = with_style.filter(|(series, _)| !series.name.is_empty()).collect();
    let suffix = named.iter().map(|(series, _)| width(&series.suffix)).fold(0.0, f64::max);
    let room = if named.len() > FEW_ENTRIES && suffix == 0.0 { room / 2.0 } else { room };
    let names =
        fit_names(named.iter().map(|(series, _)| &series.name), room - HANDLE_WIDTH - GAP - suffix);
    let mut entries = Vec::new();
    for ((series, style), name) in named.into_iter().zip(names) {
        entries.push(Entry { name: name.followed_by(&series.suffix), mark: series.mark, style });
    }
    let others: Vec<_> = styled.iter().filter(|(_, style)| style.is_none()).collect();
    if let Some((first, _)) = others.first() {
        let name = Text::whole(format!("{} more", others.len()));
        entries.push(Entry { name, mark: first.mark, style: Style::OTHER });
    }
    entries
}
