//! One HTML page that needs no script and no other file.

use std::path::Path;

use html_escape::encode_text;
use tuidao_core::storage::write_atomically;

use crate::text::{visible, width};
use crate::{Figure, Result};

/// The least share of its size at which a figure is shown on a screen.
const MIN_ZOOM: f64 = 0.6;
/// A cell of more pixels than this may break anywhere.
const LONG_CELL: f64 = 130.0;

/// A report: headings, text, tables and figures, in the order in which they are added.
///
/// Whatever text it is given stays text.
///
/// ```
/// let mut page = tuidao_plot::Page::new("Wine");
/// page.heading("Scores");
/// page.table(&["Model", "Accuracy"], &[vec!["forest".into(), "0.98".into()]]);
/// page.figure(&tuidao_plot::scree(&[0.7, 0.2, 0.1])?);
/// assert!(page.to_html().contains("<h2>Scores</h2>"));
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Page {
    /// Escaped, as is the body.
    title: String,
    body: String,
}

impl Page {
    /// A page with `title` at its top.
    pub fn new(title: impl AsRef<str>) -> Self {
        Self { title: escaped(title.as_ref()), body: String::new() }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) {
        self.body += &format!("<h2>{}</h2>\n", escaped(text));
    }

    /// Adds running text.
    pub fn paragraph(&mut self, text: &str) {
        self.body += &format!("<p>{}</p>\n", escaped_lines(text));
    }

    /// Adds a warning, which stands out on a screen and in print.
    pub fn warning(&mut self, text: &str) {
        self.body += &format!(
            "<p class=\"warning\"><strong>Warning:</strong> {}</p>\n",
            escaped_lines(text)
        );
    }

    /// Adds a list with a bullet for each item.
    pub fn list(&mut self, items: &[impl AsRef<str>]) {
        let item = |text: &str| format!("<li>{}</li>\n", escaped_lines(text));
        self.body += &format!(
            "<ul>\n{}</ul>\n",
            String::from_iter(items.iter().map(|it| item(it.as_ref())))
        );
    }

    /// Adds text in a font of fixed width, with its lines and spaces kept.
    pub fn preformatted(&mut self, text: &str) {
        // HTML drops a line break that directly follows the tag.
        self.body += &format!("<pre>\n{}</pre>\n", escaped_lines(text));
    }

    /// Adds a table. Columns of numbers are set to the right, and short rows are filled up.
    pub fn table(&mut self, header: &[impl AsRef<str>], rows: &[Vec<String>]) {
        let header: Vec<String> = header.iter().map(|name| name.as_ref().into()).collect();
        let n_columns = rows.iter().map(Vec::len).fold(header.len(), usize::max);
        let holds_numbers = |j: usize| {
            let cells = || rows.iter().filter_map(|row| row.get(j));
            cells().any(|cell| is_number(cell))
                && cells().all(|cell| is_number(cell) || !cell.contains(char::is_alphanumeric))
        };
        let numbers: Vec<bool> = (0..n_columns).map(holds_numbers).collect();
        let line = |tag: &str, row: &[String]| {
            let cell = |j: usize| {
                let text = row.get(j).map_or("", String::as_str);
                let class = match (numbers[j], width(text) > LONG_CELL) {
                    (true, true) if tag == "th" => " class=\"number long\"",
                    (true, _) => " class=\"number\"",
                    (false, true) => " class=\"long\"",
                    (false, false) => "",
                };
                format!("<{tag}{class}>{}</{tag}>", escaped(text))
            };
            format!("<tr>{}</tr>\n", (0..n_columns).map(cell).collect::<String>())
        };
        self.body += "<div class=\"table\"><table>\n";
        if !header.is_empty() {
            self.body += &format!("<thead>{}</thead>\n", line("th", &header));
        }
        self.body.extend(rows.iter().map(|row| line("td", row)));
        self.body += "</table></div>\n";
    }

    /// Adds a figure.
    pub fn figure(&mut self, figure: &Figure) {
        let (svg, width) = figure.render();
        let least = (MIN_ZOOM * width).round();
        self.body += &format!("<figure style=\"--least:{least}px\">{svg}</figure>\n");
    }

    /// The page as an HTML document.
    pub fn to_html(&self) -> String {
        let (Self { title, body }, style) = (self, include_str!("page.css"));
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n</head>\n\
             <body>\n<h1>{title}</h1>\n{body}</body>\n</html>\n"
        )
    }

    /// Writes the HTML document to `path`. A failed write leaves what was there before.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), self.to_html().as_bytes())
    }
}

fn escaped(text: &str) -> String {
    encode_text(&visible(text)).into_owned()
}

/// Like [`escaped`], but line breaks and tabs are kept.
fn escaped_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(escaped).collect::<Vec<_>>().join("\t");
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Whether a cell is like `-1.5e3`, `1,200`, `12%` or `0.95 ± 0.01`.
fn is_number(cell: &str) -> bool {
    let plain = cell.replace([',', '%', '<', '>'], "").replace('−', "-");
    plain.split('±').all(|part| part.trim().parse::<f64>().is_ok())
}
