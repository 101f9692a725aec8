//! Where a table starts below any titles, and whether its first row holds names.

use std::collections::HashSet;

use tuidao_core::cell::spelling::fold;
use tuidao_core::cell::text::has_no_value;
use tuidao_core::cell::text::quoted;
use tuidao_core::{Error, Remedy, Result};

use super::dialect::{Position, Row, usual_width};
use super::tokenizer::count_lines;
use crate::cell::is_value;
use crate::layout::Layout;
use crate::options::{ReadOptions, Separator};

/// The top of a table.
pub struct TableStart {
    /// A name for each column, which may be empty or repeated; `None` without a header.
    pub names: Option<Vec<String>>,
    pub width: usize,
    /// The lines of any titles.
    pub titles: Vec<usize>,
    /// Where the row below the names starts.
    pub data: Position,
}

/// Finds the top of the table whose first `rows`, at least one, come from `text`.
pub fn find(
    text: &str,
    rows: &[Row],
    separator: Separator,
    options: &ReadOptions,
    layout: Option<&Layout>,
) -> Result<TableStart> {
    let width = usual_width(rows).0;
    let known = layout
        .filter(|layout| !layout.is_nameless())
        .and_then(|layout| row_with_names(rows, layout));
    let first = match (options.skip_rows, options.has_header()) {
        (Some(_), _) => 0,
        (None, Some(false)) => first_data_row(rows, width),
        // A header of several rows may have few names in its first, so only a lone cell is a title.
        (None, _) if options.header_rows > Some(1) => {
            known.or_else(|| rows.iter().position(|row| filled(row) > 1)).unwrap_or(0)
        }
        (None, _) => known.unwrap_or_else(|| header_row(text, rows, width, separator)),
    };
    let titles = rows[..first].iter().map(|row| row.start.line).collect();
    let (row, body) = (&rows[first], &rows[first + 1..]);
    if options.has_header() == Some(false) {
        let data = rows[..first].last().map_or(row.start, |title| title.next);
        // Rows of bare separators are data too, so they are not passed over with the blank lines.
        let data = if first == 0 && width > 1 {
            Position { byte: 0, line: row.start.line - count_lines(&text[..row.start.byte]) }
        } else {
            data
        };
        let widest =
            body.iter().map(|row| row.cells.len()).max().filter(|_| options.fill_short_rows);
        let width = row.cells.len().max(widest.unwrap_or(0));
        return Ok(TableStart { names: None, width, titles, data });
    }
    if options.has_header().is_none() && known != Some(first) && is_data(row, body) {
        let above = rows[..first].last().map_or(String::new(), |title| {
            format!(
                " (line {} has too few names for its {} cells)",
                title.start.line,
                row.cells.len()
            )
        });
        let cells = quoted(&row.cells[..row.cells.len().min(4)].join(", "));
        let remedy = Remedy::new("give {} if the file has no header, or {} if these are its names");
        return Err(Error::input(format!("{cells} looks like data, not column names{above},"))
            .at_line(row.start.line as u64)
            .with_remedy(remedy.setting("header", false).setting("header", true)));
    }
    let mut names: Vec<String> = row.cells.clone();
    // NumPy writes its header as a comment.
    if names[0] == "#" && separator == Separator::SPACE && names.len() == width + 1 {
        names.remove(0);
    } else if let Some(name) = names[0].strip_prefix("# ").filter(|_| all_values(body)) {
        names[0] = name.to_owned();
    } else if has_row_names(text, &rows[first..], separator) {
        names.insert(0, String::new());
    }
    let rule = body.first().filter(|next| is_rule(next, layout.is_some()));
    let data = rule.filter(|_| options.header_rows <= Some(1)).unwrap_or(row).next;
    Ok(TableStart { width: names.len(), names: Some(names), titles, data })
}

/// Whether a row only underlines the header, or gives every column the unit "-".
///
/// A lone dash also marks a gap, so it makes no rule where `every_row_counts`.
fn is_rule(row: &Row, every_row_counts: bool) -> bool {
    row.cells.len() > 1
        && !(every_row_counts && row.cells.iter().all(|cell| cell.len() < 3))
        && row.cells.iter().all(|cell| cell.chars().all(|c| "-=:".contains(c)))
}

/// The first row that has all the names of `layout`.
fn row_with_names(rows: &[Row], layout: &Layout) -> Option<usize> {
    let wanted: Vec<String> = layout.columns().map(|column| fold(column.0)).collect();
    rows.iter().take(30).position(|row| {
        let cells: HashSet<String> = row.cells.iter().map(|cell| fold(cell)).collect();
        wanted.iter().all(|name| cells.contains(name))
    })
}

fn all_values(rows: &[Row]) -> bool {
    rows.first().is_some_and(|row| row.cells.iter().all(|cell| is_value(cell)))
}

fn filled(row: &Row) -> usize {
    row.cells.iter().filter(|cell| !cell.is_empty()).count()
}

fn is_text(cell: &str) -> bool {
    !has_no_value(cell) && !is_value(cell)
}

/// Without a header, a sparse row may be data. So a title is lone text, and either has no
/// separators or stands above a blank row.
fn first_data_row(rows: &[Row], width: usize) -> usize {
    let is_title = |pair: &[Row]| {
        let (row, apart) = (&pair[0], pair[0].next.line < pair[1].start.line);
        let lone = filled(row) == 1 && is_text(&row.cells[0]) && (row.cells.len() == 1 || apart);
        width > 1 && (lone || row.cells[0].starts_with('#') && row.cells.len() != width)
    };
    rows.windows(2).take_while(|pair| is_title(pair)).count()
}

/// The first row that names most columns, unless a row of nothing but names follows closely.
fn header_row(text: &str, rows: &[Row], width: usize, separator: Separator) -> usize {
    let has = |row: &Row, column: usize| row.cells.get(column).is_some_and(|cell| !cell.is_empty());
    let used: Vec<usize> = (0..width).filter(|&c| rows.iter().any(|row| has(row, c))).collect();
    // The first column may be an index, which has no name.
    let full = |row: &Row| used.iter().all(|&column| column == 0 || has(row, column));
    let comment = |at: usize| {
        let last = rows.get(at + 1).is_none_or(|next| next.cells.iter().any(|cell| is_value(cell)));
        rows[at].cells[0].starts_with('#') && rows[at].cells.len() != width && !last
    };
    let names_most = |at: usize| {
        !comment(at)
            && (full(&rows[at])
                || 2 * filled(&rows[at]) > used.len()
                || has_row_names(text, &rows[at..], separator))
    };
    let Some(first) = (0..rows.len()).find(|&at| names_most(at)) else { return 0 };
    let fits = |row: &Row| full(row) && (separator != Separator::SPACE || row.cells.len() <= width);
    let better = (first..rows.len().min(first + 10)).find(|&at| fits(&rows[at])).filter(|&at| {
        let values_below =
            rows.get(at + 1).is_some_and(|row| row.cells.iter().any(|cell| is_value(cell)));
        values_below && rows[at].cells.iter().all(|cell| cell.is_empty() || is_text(cell))
    });
    better.unwrap_or(first)
}

/// Whether the first of `rows` is a header as R writes it, with no name above the rows' names.
fn has_row_names(text: &str, rows: &[Row], separator: Separator) -> bool {
    let [header, body @ ..] = rows else { return false };
    let starts_quoted = |row: &Row| text[row.start.byte..].starts_with('"');
    let mut names = HashSet::new();
    // Unquoted commas in numbers also make rows longer than their header.
    (separator != Separator(',') || rows.iter().all(starts_quoted))
        && body.iter().all(|row| {
            row.cells.len() == header.cells.len() + 1
                && !row.cells[0].contains(['.', ','])
                && names.insert(&row.cells[0])
        })
        && body.first().is_some_and(|row| row.cells.iter().any(|cell| is_value(cell)))
        && body.iter().any(|row| row.cells.last().is_some_and(|cell| !cell.is_empty()))
}

/// Whether `first` is like the rows below it: a value above values, or a word above the same word.
fn is_data(first: &Row, body: &[Row]) -> bool {
    if body.is_empty() {
        return first.cells.iter().any(|cell| is_value(cell));
    }
    let (mut values, mut repeats) = (0, 0);
    for (column, cell) in first.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let others = body.iter().filter(|row| row.cells != first.cells || body.len() == 1);
        let below = || others.clone().filter_map(|row| row.cells.get(column));
        let n_values = below().filter(|cell| is_value(cell)).count();
        if n_values > below().filter(|cell| is_text(cell)).count() {
            if is_text(cell) {
                return false;
            }
            values += usize::from(is_value(cell));
        } else {
            repeats += usize::from(below().any(|other| other == cell));
        }
    }
    values > 0 || 2 * repeats > filled(first)
}
