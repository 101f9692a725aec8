//! The settings with which a file is read.

use std::io::Read;
use std::path::Path;

use encoding_rs::Encoding;
use tuidao_core::{Error, Monitor, Result, setters};

use crate::cell::show;
use crate::load::load;
use crate::source::Input;
use crate::{Batches, ColumnType, DateOrder, Layout, Separator, Table};

/// Reads delimited text or Parquet, told apart by their content.
///
/// Whatever is not set is found from the file. Where the file leaves it open, the error names the
/// setting, spelled as the command's flag: `--date-order` is [`date_order`](Self::date_order), and
/// `--numbers`, `--dates` and `--categories` are [`column_type`](Self::column_type).
///
/// ```
/// use tuidao_table::{DateOrder, Reader};
///
/// let text = "day;price\n01/02/2024;1.234,50 €\n".as_bytes();
/// assert!(Reader::new().read_from(text).unwrap_err().to_string().contains("--date-order"));
///
/// let table = Reader::new().date_order(DateOrder::Dmy).read_from(text)?;
/// assert_eq!(table.column("price")?.values(), [1234.5]);
/// # Ok::<(), tuidao_table::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reader {
    pub(crate) header: Option<bool>,
    pub(crate) separator: Option<Separator>,
    pub(crate) decimal: Option<char>,
    encoding: Option<String>,
    pub(crate) skip_rows: Option<usize>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) missing: Vec<String>,
    pub(crate) types: Vec<(String, ColumnType)>,
    pub(crate) drop: Vec<String>,
    pub(crate) keep: Vec<String>,
    pub(crate) monitor: Monitor,
}

fn owned(texts: impl IntoIterator<Item: AsRef<str>>) -> impl Iterator<Item = String> {
    texts.into_iter().map(|text| text.as_ref().to_owned())
}

impl Reader {
    /// A reader that finds everything from the file.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Whether the first row of text holds names. Without them, columns are called "1", "2" and
        /// so on. Unset, it does, but a first row that is plainly data is an error.
        header: impl Into<Option<bool>>,
        /// What stands between cells.
        separator: impl Into<Option<Separator>>,
        /// The decimal mark, `'.'` or `','`. The other one may then separate thousands.
        decimal: impl Into<Option<char>>,
        /// The number of lines above the table, blank ones included. Unset, titles are found.
        skip_rows: impl Into<Option<usize>>,
        /// The order of dates that have no month's name and do not start with a four-digit year.
        date_order: impl Into<Option<DateOrder>>,
        /// Hears of the `"rows"` read, and can cancel.
        monitor: Monitor,
    }

    /// The encoding of text, by a label such as "gbk" or "windows-1252". A byte-order mark overrides it.
    #[must_use]
    pub fn encoding(mut self, label: &str) -> Self {
        self.encoding = Some(label.to_owned());
        self
    }

    /// Adds marks of a missing cell, in any column. A number also stands for its other spellings.
    #[must_use]
    pub fn missing(mut self, marks: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.missing.extend(owned(marks));
        self
    }

    /// Gives a column its type, and [`keep`](Self::keep)s it.
    #[must_use]
    pub fn column_type(mut self, name: impl AsRef<str>, column_type: ColumnType) -> Self {
        self.types.push((name.as_ref().to_owned(), column_type));
        self
    }

    /// Adds columns that are neither parsed nor judged.
    #[must_use]
    pub fn drop(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.drop.extend(owned(names));
        self
    }

    /// Adds columns that are never left out as identifiers, free text or empty.
    #[must_use]
    pub fn keep(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.keep.extend(owned(names));
        self
    }

    /// Reads a whole file.
    ///
    /// # Errors
    ///
    /// If the file is no table, has no rows, is ambiguous or passes a limit; if a row is ragged or a
    /// column of numbers or dates has a stray cell; if a setting names an unknown column.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.check()?;
        load(self, Input::open(path.as_ref())?)
    }

    /// Reads a whole stream, as [`read`](Self::read) does, by way of a temporary file with no name.
    pub fn read_from(&self, input: impl Read) -> Result<Table> {
        self.check()?;
        load(self, Input::Stream(Box::new(input)))
    }

    /// Reads the columns of `layout` from a file, some rows at a time.
    ///
    /// Columns match by name, in any order and letter case, and others are ignored. The layout takes
    /// the place of `column_type`, `drop` and `keep`.
    ///
    /// ```
    /// use tuidao_table::Reader;
    ///
    /// let table = Reader::new().read_from("size,colour\n1.5,red\n2.5,blue\n".as_bytes())?;
    /// let layout = table.layout(&["size", "colour"])?;
    ///
    /// let mut batches = Reader::new().batches_from("Colour;Size\ngreen;3,5\n".as_bytes(), &layout)?;
    /// let batch = batches.next().unwrap()?;
    /// assert_eq!(batch.matrix()?.get(0, 0), 3.5);
    /// assert_eq!(batches.unseen(), [("colour".to_owned(), 1)]);
    /// # Ok::<(), tuidao_table::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file is no table or lacks a column. Faults in its rows come from the iterator.
    pub fn batches(&self, path: impl AsRef<Path>, layout: &Layout) -> Result<Batches<'static>> {
        self.check()?;
        Batches::open(self, Input::open(path.as_ref())?, layout)
    }

    /// The same as [`batches`](Self::batches), from a stream. Only Parquet needs a temporary file.
    pub fn batches_from<'a>(&self, input: impl Read + 'a, layout: &Layout) -> Result<Batches<'a>> {
        self.check()?;
        Batches::open(self, Input::Stream(Box::new(input)), layout)
    }

    fn check(&self) -> Result<()> {
        if let Some(mark) = self.decimal.filter(|mark| !matches!(mark, '.' | ',')) {
            return Err(Error::parameter("decimal", format!("must be '.' or ',', not {mark:?}")));
        }
        self.named_encoding().map(|_| ())
    }

    pub(crate) fn named_encoding(&self) -> Result<Option<&'static Encoding>> {
        let find = |label: &String| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                let examples = "utf-8, utf-16le, gbk, shift_jis or windows-1252";
                Error::parameter(
                    "encoding",
                    format!("must be a label such as {examples}, not {}", show(label)),
                )
            })
        };
        self.encoding.as_ref().map(find).transpose()
    }
}
