//! A report, built once and rendered as text, HTML or JSON.

use std::fmt;

use serde_json::{Map, Value};
use tuidao_core::label::printable;
use unicode_width::UnicodeWidthStr;

use tuidao_plot::{Figure, Page};

/// How a front end writes a setting, from its name and perhaps a value: as a flag, for example.
pub type SettingSpelling = fn(&str, Option<&str>) -> String;

#[derive(Clone, Debug)]
enum Block {
    Heading(String),
    Paragraph(String),
    Warning(String),
    List(Vec<String>),
    Preformatted(String),
    Table { header: Vec<String>, rows: Vec<Vec<String>> },
    Figure(Box<Figure>),
}

/// Results for people and for programs. `Display` gives the text, without figures.
#[derive(Clone, Debug)]
pub struct Report {
    title: String,
    blocks: Vec<Block>,
    json: Map<String, Value>,
}

impl Report {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new(), json: Map::new() }
    }

    pub(crate) fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub(crate) fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    /// Adds each reason to distrust the result, and lists them in the JSON.
    pub(crate) fn warnings(&mut self, warnings: &[String]) {
        self.blocks.extend(warnings.iter().cloned().map(Block::Warning));
        self.json_field("warnings", warnings);
    }

    pub(crate) fn list(&mut self, items: Vec<String>) {
        self.blocks.extend((!items.is_empty()).then_some(Block::List(items)));
    }

    /// Text whose lines and spaces matter.
    pub(crate) fn preformatted(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Preformatted(text.into()));
    }

    pub(crate) fn table(
        &mut self,
        header: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let header = header.into_iter().map(|name| name.to_string()).collect();
        self.blocks.push(Block::Table { header, rows: rows.into_iter().collect() });
    }

    /// The first `max_rows` rows, and a note of how many more there are.
    pub(crate) fn truncated_table(
        &mut self,
        header: impl IntoIterator<Item: ToString>,
        mut rows: Vec<Vec<String>>,
        max_rows: usize,
    ) {
        let more = rows.split_off(max_rows.min(rows.len())).len();
        self.table(header, rows);
        if more > 0 {
            self.paragraph(format!("And {more} more."));
        }
    }

    pub(crate) fn figure(&mut self, figure: Figure) {
        self.blocks.push(Block::Figure(Box::new(figure)));
    }

    /// Adds a member to the JSON object.
    pub(crate) fn json_field(&mut self, name: &str, value: impl Into<Value>) {
        self.json.insert(name.into(), value.into());
    }

    /// One self-contained HTML page.
    pub fn to_html(&self) -> String {
        let mut page = Page::new(&self.title);
        for block in &self.blocks {
            match block {
                Block::Heading(text) => page.heading(text),
                Block::Paragraph(text) => page.paragraph(text),
                Block::Warning(text) => page.warning(text),
                Block::List(items) => page.list(items),
                Block::Preformatted(text) => page.preformatted(text),
                Block::Table { header, rows } => page.table(header, rows),
                Block::Figure(figure) => page.figure(figure),
            }
        }
        page.to_html()
    }

    /// One JSON object, with every number in full.
    pub fn to_json(&self) -> String {
        format!("{:#}", Value::from(self.json.clone()))
    }
}

/// Control characters are spelled out, so that no name can steer a terminal.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", printable(&self.title))?;
        for block in &self.blocks {
            match block {
                Block::Heading(text) => writeln!(f, "\n{}", printable(text))?,
                Block::Paragraph(text) => write_wrapped(f, "", text)?,
                Block::Warning(text) => write_wrapped(f, "Warning: ", text)?,
                Block::List(items) => {
                    items.iter().try_for_each(|item| write_wrapped(f, "- ", item))?
                }
                Block::Preformatted(text) => {
                    text.lines().try_for_each(|line| writeln!(f, "  {}", printable(line)))?
                }
                Block::Table { header, rows } => write_table(f, header, rows)?,
                Block::Figure(_) => {}
            }
        }
        Ok(())
    }
}

/// Writes `text` after `lead`, in lines that fit a terminal.
fn write_wrapped(f: &mut fmt::Formatter<'_>, lead: &str, text: &str) -> fmt::Result {
    const LINE_WIDTH: usize = 100;
    let (mut line, mut has_word) = (format!("  {lead}"), false);
    for word in printable(text).split(' ') {
        if has_word && line.width() + word.width() > LINE_WIDTH {
            writeln!(f, "{}", line.trim_end())?;
            line = " ".repeat(2 + lead.len());
        }
        (line, has_word) = (line + word + " ", true);
    }
    writeln!(f, "{}", line.trim_end())
}

/// Columns of numbers are set flush right, and others flush left.
fn write_table(f: &mut fmt::Formatter<'_>, header: &[String], rows: &[Vec<String>]) -> fmt::Result {
    let all = [header].into_iter().chain(rows.iter().map(Vec::as_slice));
    let all: Vec<Vec<String>> =
        all.map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let column = |j: usize| all.iter().map(move |row| &row[j]);
    let shape = |j: usize| {
        let is_number = |cell: &String| {
            cell.is_empty() || cell.replace([',', '%', '<', '>'], "").parse::<f64>().is_ok()
        };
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

/// A setting's value. JSON has no infinity, and only text as keys, so those become text.
pub(crate) fn to_json(value: &serde_value::Value) -> Value {
    use serde_value::Value as Setting;
    let key = |key: &Setting| match to_json(key) {
        Value::String(text) => text,
        other => other.to_string(),
    };
    match value {
        Setting::F64(number) if !number.is_finite() => number.to_string().into(),
        Setting::Seq(items) => items.iter().map(to_json).collect(),
        Setting::Map(pairs) => {
            pairs.iter().map(|(name, item)| (key(name), to_json(item))).collect()
        }
        plain => serde_json::to_value(plain).unwrap_or_default(),
    }
}
