//! Opening the input, and telling from its first bytes what it is.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};
use tuidao_core::{Error, Result};

use crate::block::{Block, Job};
use crate::cell::show;
#[cfg(feature = "parquet")]
use crate::parquet::Parquet;
use crate::text::Text;
use crate::{Layout, Reader, names};

/// What kind of file a table came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Text { encoding: String, separator: char },
    Parquet,
}

impl Origin {
    /// What a message calls a place in the file.
    pub fn place(&self) -> &'static str {
        if *self == Self::Parquet { "row" } else { "line" }
    }

    pub fn separator(&self) -> Option<char> {
        match self {
            Self::Text { separator, .. } => Some(*separator),
            Self::Parquet => None,
        }
    }
}

/// What is known of the columns before any row is read.
pub struct Heading {
    /// Distinct, and none empty.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The columns whose cell in the header is empty.
    pub unnamed: Vec<bool>,
    /// The columns that the file itself calls an index.
    pub index: Vec<bool>,
    /// The columns that the file itself calls categories.
    pub categorical: Vec<bool>,
    /// For each column that cannot be read, what it holds.
    pub unreadable: Vec<Option<&'static str>>,
    pub notes: Vec<String>,
}

impl Heading {
    pub fn new(header: Option<Vec<String>>, width: usize) -> Self {
        let has_header = header.is_some();
        let given = header.unwrap_or_else(|| (1..=width).map(|at| at.to_string()).collect());
        let mut names: Vec<String> = given.iter().map(|name| names::tidy(name)).collect();
        let unnamed = names.iter().map(String::is_empty).collect();
        let mut taken: HashSet<String> = names.iter().cloned().collect();
        let (mut seen, mut notes) = (HashSet::new(), Vec::new());
        for (name, at) in names.iter_mut().zip(1..) {
            if !name.is_empty() && seen.insert(name.clone()) {
                continue;
            }
            let mut new =
                if name.is_empty() { format!("column {at}") } else { format!("{name} {at}") };
            while !taken.insert(new.clone()) {
                new.push('_');
            }
            if !name.is_empty() {
                notes.push(format!("Column {at} repeats a name, and is called {}.", show(&new)));
            }
            *name = new;
        }
        let (index, unreadable) = (vec![false; width], vec![None; width]);
        Self { names, has_header, unnamed, categorical: index.clone(), index, unreadable, notes }
    }
}

/// Rows that can be parsed more than once.
pub type Piece = Box<dyn Fn(&Job) -> Result<Block>>;

pub enum Source<'a> {
    Text(Box<Text<'a>>),
    #[cfg(feature = "parquet")]
    Parquet(Parquet),
}

/// A file, which can be read again, or a stream, which cannot.
pub enum Input<'a> {
    File(File),
    Stream(Box<dyn Read + 'a>),
}

impl<'a> Input<'a> {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |source| Error::Io { path: path.to_owned(), source };
        let file = File::open(path).map_err(failed)?;
        match file.metadata().map_err(failed)?.file_type() {
            kind if kind.is_dir() => Err(failed(io::ErrorKind::IsADirectory.into())),
            kind if kind.is_file() => Ok(Self::File(file)),
            _ => Ok(Self::Stream(Box::new(file))),
        }
    }

    /// The first bytes, and the input with these still to come.
    fn peek(self) -> io::Result<(Vec<u8>, Self)> {
        const LEN: u64 = 8192;
        let mut head = Vec::new();
        match self {
            Self::File(mut file) => {
                file.rewind()?;
                Read::by_ref(&mut file).take(LEN).read_to_end(&mut head)?;
                file.rewind()?;
                Ok((head, Self::File(file)))
            }
            Self::Stream(mut stream) => {
                stream.by_ref().take(LEN).read_to_end(&mut head)?;
                // A terminal would wait for more if it were asked again after its end.
                let rest = stream.take(if (head.len() as u64) < LEN { 0 } else { u64::MAX });
                Ok((head.clone(), Self::Stream(Box::new(Cursor::new(head).chain(rest)))))
            }
        }
    }

    /// The input as a file. A stream that can be a table is copied into one that has no name.
    pub fn into_file(self, reader: &Reader) -> Result<File> {
        let (head, input) = self.peek().map_err(unreadable)?;
        is_parquet(&head, reader)?;
        match input {
            Self::File(file) => Ok(file),
            Self::Stream(mut stream) => {
                let failed = |source| Error::Io { path: std::env::temp_dir(), source };
                let mut file = tempfile::tempfile().map_err(failed)?;
                io::copy(&mut stream, &mut file).map_err(unreadable)?;
                Ok(file)
            }
        }
    }
}

impl<'a> Source<'a> {
    /// Reads as far as the first row. A layout helps where a short file leaves doubt.
    pub fn open(
        input: Input<'a>,
        reader: &Reader,
        layout: Option<&Layout>,
    ) -> Result<(Self, Heading)> {
        let (head, input) = input.peek().map_err(unreadable)?;
        if is_parquet(&head, reader)? {
            #[cfg(feature = "parquet")]
            return Parquet::open(input.into_file(reader)?)
                .map(|(parquet, heading)| (Self::Parquet(parquet), heading));
            #[cfg(not(feature = "parquet"))]
            return Err(Error::input("this is a Parquet file, which needs the `parquet` feature"));
        }
        let input: Box<dyn Read> = match input {
            Input::File(file) => Box::new(file),
            Input::Stream(stream) => stream,
        };
        let encoding = Encoding::for_bom(&head).map(|bom| bom.0).or(reader.named_encoding()?);
        let (text, heading) = Text::open(input, reader, encoding, layout)?;
        Ok((Self::Text(Box::new(text)), heading))
    }

    pub fn origin(&self) -> Origin {
        match self {
            Self::Text(text) => text.origin(),
            #[cfg(feature = "parquet")]
            Self::Parquet(_) => Origin::Parquet,
        }
    }

    /// The number of rows, if the file states it.
    pub fn n_rows(&self) -> Option<u64> {
        match self {
            Self::Text(_) => None,
            #[cfg(feature = "parquet")]
            Self::Parquet(parquet) => Some(parquet.n_rows()),
        }
    }

    /// The next rows, with the cells of the columns that `job` does not skip.
    #[cfg_attr(not(feature = "parquet"), expect(unused_variables))]
    pub fn next_piece(&mut self, job: &Job) -> Result<Option<Piece>> {
        Ok(match self {
            Self::Text(text) => text.next_piece()?.map(|piece| Box::new(piece) as Piece),
            #[cfg(feature = "parquet")]
            Self::Parquet(parquet) => {
                parquet.next_piece(job)?.map(|piece| Box::new(piece) as Piece)
            }
        })
    }

    /// The next blocks, parsed in parallel. At the end there are none.
    pub fn next_blocks(&mut self, job: &Job) -> Result<Vec<Block>> {
        match self {
            Self::Text(text) => text.next_blocks(job, (4 * rayon::current_num_threads()).min(64)),
            #[cfg(feature = "parquet")]
            Self::Parquet(parquet) => {
                parquet.next_piece(job)?.iter().map(|rows| rows(job)).collect()
            }
        }
    }
}

pub fn unreadable(error: io::Error) -> Error {
    Error::input(format!("cannot read the table: {error}"))
}

/// Tells Parquet from text, and names what is neither.
fn is_parquet(head: &[u8], reader: &Reader) -> Result<bool> {
    let separator = reader.separator.map(|separator| separator.0);
    let is_control = |&&byte: &&u8| {
        matches!(byte, 0..=8 | 14..=25 | 28..=31) && Some(char::from(byte)) != separator
    };
    let controls = head.iter().filter(is_control).count();
    let wide = reader.named_encoding()?.is_some_and(|encoding| !encoding.is_ascii_compatible());
    // A header may well start with "PAR1" or "BM", so magic bytes count only beside control bytes.
    if controls > 0 && head.starts_with(b"PAR1") {
        return Ok(true);
    }
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let starts = |marks: &[&str]| {
        let bytes = || text.iter().filter(|byte| !byte.is_ascii_whitespace());
        marks
            .iter()
            .any(|mark| bytes().take(mark.len()).map(u8::to_ascii_lowercase).eq(mark.bytes()))
    };
    let (what, advice) = if starts(&["{\"", "[{", "[["]) {
        ("JSON".to_owned(), "save the table as CSV or Parquet")
    } else if starts(&["<?xml", "<!doctype", "<html", "<table"]) {
        ("HTML or XML".to_owned(), "save the table as CSV or Parquet")
    } else if controls == 0 || wide || Encoding::for_bom(head).is_some() {
        return Ok(false);
    } else if let Some(kind) = infer::get(head) {
        match kind.extension() {
            name @ ("xlsx" | "xls" | "ods") => {
                (format!("a workbook ({name})"), "save the sheet as CSV")
            }
            "zip" => {
                ("a zip archive or a workbook".to_owned(), "unpack it, or save the sheet as CSV")
            }
            "msi" => ("an Office file such as xls".to_owned(), "save the sheet as CSV"),
            "gz" => ("compressed with gzip".to_owned(), "unpack it first"),
            name @ ("bz2" | "xz" | "zst" | "7z") => {
                (format!("compressed ({name})"), "unpack it first")
            }
            name => (format!("of the type {name}"), "save the table as CSV or Parquet"),
        }
    } else if controls >= 4 && 20 * controls > head.len() {
        ("binary".to_owned(), "if it is UTF-16 with no byte-order mark, give --encoding utf-16le")
    } else {
        return Ok(false);
    };
    Err(Error::input(format!("the file is {what}, not delimited text or Parquet; {advice}")))
}
