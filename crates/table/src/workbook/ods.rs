//! What calamine does not tell of an ods file: its merged cells, and its size before it is loaded.
//!
//! A few bytes of the format can repeat one cell a billion times.

use std::io::{BufReader, Read};

use calamine::Dimensions;
use quick_xml::events::{BytesStart, Event};
use tuidao_core::{Result, memory};

use super::sheet::check_cells;
use crate::expansion::damaged_zip;

#[derive(Default)]
pub struct Outline {
    /// The cells in the rectangles around all sheets' values.
    pub n_cells: u64,
    /// The XML of the cells, with repeats written out.
    pub text_bytes: u64,
    /// For each sheet.
    pub merged: Vec<Vec<Dimensions>>,
}

/// The value of an attribute that is a count, and 1 if it is absent.
fn count(element: &BytesStart, name: &str) -> u64 {
    let attribute = element.try_get_attribute(name).ok().flatten();
    attribute.and_then(|it| it.value.parse::<u64>().ok()).unwrap_or(1).clamp(1, 1 << 24)
}

pub fn outline(content: impl Read) -> Result<Outline> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    xml.config_mut().expand_empty_elements = true;
    let (mut outline, mut buffer) = (Outline::default(), Vec::new());
    // The present cell's place and repeats, and the end of the sheet's values so far.
    let (mut row, mut column, mut row_repeats, mut column_repeats) = (0u64, 0u64, 0, 0);
    let (mut end, mut earlier_cells, mut is_in_cell) = ((0u64, 0u64), 0, false);
    loop {
        buffer.clear();
        let bytes = match xml.read_event_into(&mut buffer).map_err(damaged_zip)? {
            Event::Eof => return Ok(outline),
            Event::Start(element) => match element.name().0 {
                "table:table" => {
                    (row, row_repeats, end, earlier_cells) = (0, 0, (0, 0), outline.n_cells);
                    memory::reserve(&mut outline.merged, 1)?;
                    outline.merged.push(Vec::new());
                    0
                }
                "table:table-row" => {
                    (row, column, column_repeats) = (row + row_repeats, 0, 0);
                    row_repeats = count(&element, "table:number-rows-repeated");
                    0
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    (column, is_in_cell) = (column + column_repeats, true);
                    column_repeats = count(&element, "table:number-columns-repeated");
                    let [height, width] = ["rows", "columns"]
                        .map(|side| count(&element, &format!("table:number-{side}-spanned")));
                    if let Some(merged) = outline.merged.last_mut().filter(|_| height * width > 1) {
                        let last = ((row + height - 1) as u32, (column + width - 1) as u32);
                        memory::reserve(merged, 1)?;
                        merged.push(Dimensions { start: (row as u32, column as u32), end: last });
                    }
                    let is_content =
                        |key: &str| key.starts_with("office:") || key == "table:formula";
                    let contents = element.attributes().flatten().filter(|it| is_content(it.key.0));
                    contents.map(|it| 1 + it.value.len() as u64).sum()
                }
                "text:s" => count(&element, "text:c"),
                _ => 0,
            },
            Event::End(element) => {
                is_in_cell &= !element.name().0.ends_with("table-cell");
                0
            }
            other => other.len() as u64,
        };
        if is_in_cell && bytes > 0 {
            end = (end.0.max(row + row_repeats), end.1.max(column + column_repeats));
            outline.n_cells = end.0.saturating_mul(end.1).saturating_add(earlier_cells);
            check_cells(outline.n_cells)?;
            let repeated = bytes.saturating_mul(row_repeats * column_repeats);
            outline.text_bytes = outline.text_bytes.saturating_add(repeated);
        }
    }
}
