//! Reading the chapters. The build script and the tests share this file.

use std::fs;
use std::path::{Path, PathBuf};

/// What a chapter's program prints at each `output` block, to part one's text from the next.
pub const END_OF_OUTPUT: &str = "\u{c}";

/// The book's folder.
pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/book")
}

/// The names of the files in `folder` that end in `suffix`, without it, in order.
pub fn stems(folder: &Path, suffix: &str) -> Vec<String> {
    let files = fs::read_dir(folder).expect("the folder exists");
    let names = files.map(|file| file.expect("the folder is readable").file_name());
    let mut stems: Vec<String> =
        names.filter_map(|name| Some(name.to_str()?.strip_suffix(suffix)?.into())).collect();
    stems.sort();
    stems
}

/// A page of the book.
pub struct Chapter {
    pub name: String,
    text: String,
}

/// A line of a chapter.
pub enum Line<'a> {
    Prose(&'a str),
    /// The start of a fenced block in this language.
    Open(&'a str),
    /// The language of a block, and one of its lines.
    Code(&'a str, &'a str),
    Close,
}

impl Chapter {
    pub fn all() -> Vec<Self> {
        let read = |name: String| {
            let text = fs::read_to_string(folder().join(format!("{name}.md")));
            Self { name, text: text.expect("a chapter is text") }
        };
        stems(&folder(), ".md").into_iter().map(read).collect()
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut open = None;
        self.text.lines().map(move |line| match (open, line.strip_prefix("```")) {
            (None, None) => Line::Prose(line),
            (None, Some(language)) => Line::Open(open.insert(language)),
            (Some(language), None) => Line::Code(language, line),
            (Some(_), Some(_)) => {
                open = None;
                Line::Close
            }
        })
    }
}
