//! Opening the input, telling its format from its first bytes, and reading blocks of either format.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use encoding_rs::Encoding;
use tuidao_core::{Error, Remedy, Result};

use crate::block::{Block, ParseOptions};
use crate::file::{FileColumns, FileFormat, read_failed, temporary_file};
use crate::layout::Layout;
use crate::libsvm::is_libsvm;
use crate::options::ReadOptions;
#[cfg(feature = "parquet")]
use crate::parquet::{ParquetReader, folder};
use crate::text::TextReader;

/// Rows that have been read but not parsed. A call parses them, and may be repeated.
pub type RawBlock = Box<dyn Fn(&ParseOptions) -> Result<Block>>;

pub enum BlockReader<'a> {
    Text(Box<TextReader<'a>>),
    #[cfg(feature = "parquet")]
    Parquet(Box<ParquetReader>),
}

/// What a table is read from.
pub enum Input<'a> {
    Bytes(Bytes<'a>),
    #[cfg(feature = "parquet")]
    Folder(Vec<folder::Part>),
}

/// An input, by the way in which it is read.
pub enum Source<'a> {
    /// By a [`BlockReader`].
    Columns(Input<'a>),
    Libsvm(Box<dyn Read + 'a>),
}

/// A file, which can be read again, or a stream, which cannot.
pub enum Bytes<'a> {
    File(File),
    Stream(Box<dyn Read + 'a>),
}

impl<'a> Input<'a> {
    pub fn open(path: &Path) -> Result<Self> {
        #[cfg(feature = "parquet")]
        if path.is_dir() {
            return folder::list(path).map(Self::Folder);
        }
        let failed = |source| Error::Io { path: path.to_owned(), source };
        let file = File::open(path).map_err(failed)?;
        match file.metadata().map_err(failed)?.file_type() {
            kind if kind.is_dir() => Err(failed(io::ErrorKind::IsADirectory.into())),
            kind if kind.is_file() => Ok(Self::Bytes(Bytes::File(file))),
            _ => Ok(Self::stream(file)),
        }
    }

    pub fn stream(stream: impl Read + 'a) -> Self {
        Self::Bytes(Bytes::Stream(Box::new(stream)))
    }

    pub fn into_source(self, options: &ReadOptions) -> Result<Source<'a>> {
        let (head, bytes) = match self {
            Self::Bytes(bytes) => bytes.peek().map_err(read_failed)?,
            #[cfg(feature = "parquet")]
            folder => return Ok(Source::Columns(folder)),
        };
        Ok(match is_libsvm(&head, options) {
            true => Source::Libsvm(bytes.into_stream()),
            false => Source::Columns(Self::Bytes(bytes)),
        })
    }

    /// A function that gives the input from its start each time, and a file's size in bytes.
    pub fn repeatable(self, options: &ReadOptions) -> Result<(Reopen, u64)> {
        Ok(match self {
            Self::Bytes(bytes) => {
                let file = bytes.into_file(options)?;
                let size = file.metadata().map_err(read_failed)?.len();
                let reopen =
                    move || Ok(Input::Bytes(Bytes::File(file.try_clone().map_err(read_failed)?)));
                (Box::new(reopen), size)
            }
            #[cfg(feature = "parquet")]
            Self::Folder(parts) => (Box::new(move || Ok(Input::Folder(parts.clone()))), 0),
        })
    }
}

pub type Reopen = Box<dyn Fn() -> Result<Input<'static>> + Sync>;

impl<'a> Bytes<'a> {
    pub fn into_stream(self) -> Box<dyn Read + 'a> {
        match self {
            Self::File(file) => Box::new(file),
            Self::Stream(stream) => stream,
        }
    }

    /// The first bytes, and the input with these still to come.
    pub fn peek(self) -> io::Result<(Vec<u8>, Self)> {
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
    fn into_file(self, options: &ReadOptions) -> Result<File> {
        let (head, input) = self.peek().map_err(read_failed)?;
        is_parquet(&head, options)?;
        input.spooled()
    }

    /// The same for any content.
    pub fn spooled(self) -> Result<File> {
        match self {
            Self::File(file) => Ok(file),
            Self::Stream(mut stream) => {
                let mut file = temporary_file()?;
                io::copy(&mut stream, &mut file).map_err(read_failed)?;
                Ok(file)
            }
        }
    }
}

impl<'a> BlockReader<'a> {
    /// Reads as far as the first row. `layout` settles what a short file cannot show.
    pub fn open(
        input: Input<'a>,
        options: &ReadOptions,
        layout: Option<&Layout>,
    ) -> Result<(Self, FileColumns)> {
        #[cfg(feature = "parquet")]
        let (as_ticks, boxed) = (
            layout.is_some_and(|layout| layout.0.durations_as_ticks),
            |(parquet, file_columns)| (Self::Parquet(Box::new(parquet)), file_columns),
        );
        let (head, input) = match input {
            Input::Bytes(bytes) => bytes.peek().map_err(read_failed)?,
            #[cfg(feature = "parquet")]
            Input::Folder(parts) => return ParquetReader::open_folder(parts, as_ticks).map(boxed),
        };
        if is_parquet(&head, options)? {
            #[cfg(feature = "parquet")]
            return ParquetReader::open(input.into_file(options)?, as_ticks).map(boxed);
            #[cfg(not(feature = "parquet"))]
            return Err(Error::input("this is a Parquet file, which needs the `parquet` feature"));
        }
        let encoding = Encoding::for_bom(&head).map(|bom| bom.0).or(options.named_encoding()?);
        let (text, file_columns) =
            TextReader::open(input.into_stream(), options, encoding, layout)?;
        Ok((Self::Text(Box::new(text)), file_columns))
    }

    pub fn file_format(&self) -> FileFormat {
        match self {
            Self::Text(text) => text.file_format(),
            #[cfg(feature = "parquet")]
            Self::Parquet(_) => FileFormat::Parquet,
        }
    }

    /// The number of rows, if the file states it; in a folder, those of one file.
    pub fn n_rows(&self) -> Option<u64> {
        match self {
            Self::Text(_) => None,
            #[cfg(feature = "parquet")]
            Self::Parquet(parquet) => Some(parquet.n_rows()),
        }
    }

    /// The next rows, with the cells of the columns that `parsing` does not skip.
    #[cfg_attr(not(feature = "parquet"), expect(unused_variables))]
    pub fn next_raw_block(&mut self, parsing: &ParseOptions) -> Result<Option<RawBlock>> {
        Ok(match self {
            Self::Text(text) => text.next_raw_block()?.map(|raw| Box::new(raw) as RawBlock),
            #[cfg(feature = "parquet")]
            Self::Parquet(parquet) => {
                parquet.next_raw_block(parsing)?.map(|raw| Box::new(raw) as RawBlock)
            }
        })
    }

    /// The next blocks, parsed in parallel. At the end there are none.
    pub fn next_blocks(&mut self, parsing: &ParseOptions) -> Result<Vec<Block>> {
        match self {
            Self::Text(text) => {
                // Four for each thread keep them all busy, and 64 bound the memory.
                text.next_blocks(parsing, (4 * rayon::current_num_threads()).min(64))
            }
            #[cfg(feature = "parquet")]
            Self::Parquet(parquet) => {
                parquet.next_raw_block(parsing)?.iter().map(|rows| rows(parsing)).collect()
            }
        }
    }
}

/// Whether the first line of `text` that is no comment declares an ARFF relation.
fn is_arff(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"%"));
    match first {
        Some(line) => line
            .get(..10)
            .is_some_and(|start| start.trim_ascii_end().eq_ignore_ascii_case(b"@relation")),
        // Its description can be longer than the text at hand.
        None => text.len() > 4096,
    }
}

/// Tells Parquet from text, and names what is neither.
fn is_parquet(head: &[u8], options: &ReadOptions) -> Result<bool> {
    let separator = options.separator.map(|separator| separator.0);
    let is_control = |&&byte: &&u8| {
        matches!(byte, 0..=8 | 14..=25 | 28..=31) && Some(char::from(byte)) != separator
    };
    let controls = head.iter().filter(is_control).count();
    let wide = options.named_encoding()?.is_some_and(|encoding| !encoding.is_ascii_compatible());
    // A header may well start with "PAR1" or "BM", so magic bytes count only beside control bytes.
    if controls > 0 && head.starts_with(b"PAR1") {
        return Ok(true);
    }
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let starts = |prefixes: &[&str]| {
        let bytes = || text.iter().filter(|byte| !byte.is_ascii_whitespace());
        prefixes
            .iter()
            .any(|prefix| bytes().take(prefix.len()).map(u8::to_ascii_lowercase).eq(prefix.bytes()))
    };
    let no_table =
        |what: &str| Error::input(format!("the file is {what}, not delimited text or Parquet"));
    let (what, advice) = if starts(&["{\"", "[{", "[["]) {
        ("JSON".to_owned(), "save the table as CSV or Parquet")
    } else if starts(&["<?xml", "<!doctype", "<html", "<table"]) {
        ("HTML or XML".to_owned(), "save the table as CSV or Parquet")
    } else if is_arff(text) {
        ("ARFF".to_owned(), "save it as CSV, as Weka's explorer can")
    } else if controls == 0 || wide || Encoding::for_bom(head).is_some() {
        return Ok(false);
    } else if let Some(kind) = infer::get(head) {
        match kind.extension() {
            name @ ("xlsx" | "xls" | "ods") => {
                (format!("a workbook ({name})"), "it needs the `workbooks` feature")
            }
            "zip" => (
                "a zip archive or a workbook".to_owned(),
                "it needs the `compression` or `workbooks` feature",
            ),
            "msi" => ("an Office file such as xls".to_owned(), "it needs the `workbooks` feature"),
            "gz" => ("compressed with gzip".to_owned(), "it needs the `compression` feature"),
            name @ ("bz2" | "xz" | "zst" | "7z") => {
                (format!("compressed ({name})"), "unpack it first")
            }
            name => (format!("of the type {name}"), "save the table as CSV or Parquet"),
        }
    } else if controls >= 4 && 20 * controls > head.len() {
        let remedy = Remedy::new("if it is UTF-16 with no byte-order mark, give {}");
        return Err(no_table("binary").with_remedy(remedy.setting("encoding", "utf-16le")));
    } else {
        return Ok(false);
    };
    Err(no_table(&what).with_remedy(advice))
}
