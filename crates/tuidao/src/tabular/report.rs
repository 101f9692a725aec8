//! What is said of a model, written once and shown as text, HTML or JSON.

use std::fmt;

use serde_json::{Map, Value};
use tuidao_core::label::printable;
use unicode_width::UnicodeWidthStr;

use crate::plot::{Figure, Page};

#[derive(Clone, Debug)]
enum Part {
    Heading(String),
    Paragraph(String),
    Lines(String),
    Table { header: Vec<String>, rows: Vec<Vec<String>> },
    Figure(Box<Figure>),
}

/// Results for people and for programs. `Display` gives the text, without figures.
#[derive(Clone, Debug)]
pub struct Report {
    title: String,
    parts: Vec<Part>,
    facts: Map<String, Value>,
}

impl Report {
    pub(super) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), parts: Vec::new(), facts: Map::new() }
    }

    pub(super) fn heading(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Heading(text.into()));
    }

    pub(super) fn paragraph(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Paragraph(text.into()));
    }

    /// Text whose lines and spaces matter.
    pub(super) fn lines(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Lines(text.into()));
    }

    pub(super) fn table(
        &mut self,
        header: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let header = header.into_iter().map(|name| name.to_string()).collect();
        self.parts.push(Part::Table { header, rows: rows.into_iter().collect() });
    }

    /// The first `most` rows, and a note of how many more there are.
    pub(super) fn top(
        &mut self,
        header: impl IntoIterator<Item: ToString>,
        mut rows: Vec<Vec<String>>,
        most: usize,
    ) {
        let more = rows.split_off(most.min(rows.len())).len();
        self.table(header, rows);
        if more > 0 {
            self.paragraph(format!("And {more} more."));
        }
    }

    pub(super) fn figure(&mut self, figure: Figure) {
        self.parts.push(Part::Figure(Box::new(figure)));
    }

    /// Adds a member to the JSON object.
    pub(super) fn fact(&mut self, name: &str, value: impl Into<Value>) {
        self.facts.insert(name.into(), value.into());
    }

    /// One self-contained HTML page.
    pub fn to_html(&self) -> String {
        let mut page = Page::new(&self.title);
        for part in &self.parts {
            match part {
                Part::Heading(text) => page.heading(text),
                Part::Paragraph(text) => page.paragraph(text),
                Part::Lines(text) => page.preformatted(text),
                Part::Table { header, rows } => page.table(header, rows),
                Part::Figure(figure) => page.figure(figure),
            }
        }
        page.to_html()
    }

    /// One JSON object, with every number in full.
    pub fn to_json(&self) -> String {
        format!("{:#}", Value::from(self.facts.clone()))
    }
}

/// Control characters are spelled out, so that no name can steer a terminal.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", printable(&self.title))?;
        for part in &self.parts {
            match part {
                Part::Heading(text) => writeln!(f, "\n{}", printable(text))?,
                Part::Paragraph(text) => writeln!(f, "  {}", printable(text))?,
                Part::Lines(text) => {
                    text.lines().try_for_each(|line| writeln!(f, "  {}", printable(line)))?
                }
                Part::Table { header, rows } => write_table(f, header, rows)?,
                Part::Figure(_) => {}
            }
        }
        Ok(())
    }
}

/// Columns of numbers are set flush right, and others flush left.
fn write_table(f: &mut fmt::Formatter<'_>, header: &[String], rows: &[Vec<String>]) -> fmt::Result {
    let all = [header].into_iter().chain(rows.iter().map(Vec::as_slice));
    let all: Vec<Vec<String>> =
        all.map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let column = |j: usize| all.iter().map(move |row| &row[j]);
    let shape = |j: usize| {
        let is_number =
            |cell: &String| cell.is_empty() || cell.trim_end_matches('%').parse::<f64>().is_ok();
        (
            column(j).map(|cell| cell.width()).max().unwrap_or(0),
            j > 0 && column(j).skip(1).all(is_number),
        )
    };
    let shapes: Vec<(usize, bool)> = (0..header.len()).map(shape).collect();
    for row in &all {
        let padded = row.iter().zip(&shapes).map(|(cell, &(width, flush_right))| {
            let space = " ".repeat(width - cell.width());
            if flush_right { space + cell } else { format!("{cell}{space}") }
        });
        writeln!(f, "  {}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// About four significant digits, and all those before the point.
pub(super) fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if !(1e-4..1e12).contains(&size) => format!("{value:.3e}"),
        size => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
    }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
