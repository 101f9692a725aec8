//! The settings with which a file is read.

use std::io::Read;
use std::path::Path;

use tuidao_core::{Error, Monitor, Result, setters};

use crate::block_reader::{Input, Source};
use crate::libsvm;
use crate::load::load;
use crate::options::ReadOptions;
use crate::{Batches, ColumnType, DateOrder, Layout, Separator, Table};

/// Reads delimited text, Parquet or LIBSVM, told apart by their content. The feature `compression` adds
/// gzip, zstd and zip, and `workbooks` adds xlsx, xls and ods.
///
/// Whatever is not set is found from the file. Where the file leaves it open, the error has the
/// line and the column's name, and a remedy that names the method to call.
///
/// ```
/// use tuidao_table::{DateOrder, Error, Reader};
///
/// let text = "day;price\n01/02/2024;1.234,50 €\n".as_bytes();
/// let Err(Error::Input(error)) = Reader::new().read_from(text) else { panic!() };
/// assert_eq!((error.line, error.column_name.as_deref()), (Some(2), Some("day")));
/// assert_eq!(error.remedy.unwrap().settings[0].0, "date_order");
///
/// let table = Reader::new().date_order(DateOrder::Dmy).read_from(text)?;
/// assert_eq!(table.column("price")?.values(), [1234.5]);
/// # Ok::<(), tuidao_table::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reader {
    options: ReadOptions,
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
        in options;
        /// Whether the first row of text holds names. Without them, columns are called "1", "2" and
        /// so on. Unset, it does, but a first row that is plainly data is an error.
        header: impl Into<Option<bool>>,
        /// The number of rows in the header, from 1 to 8. The first holds the names, and the others,
        /// such as units or a survey's second row, are skipped. Unset, it is 1, but a second row that
        /// is plainly no data is an error.
        header_rows: impl Into<Option<usize>>,
        /// What stands between cells.
        separator: impl Into<Option<Separator>>,
        /// The decimal mark, `'.'` or `','`. The other one may then separate thousands.
        decimal: impl Into<Option<char>>,
        /// The number of lines above the table, blank ones included. Unset, titles are found.
        skip_rows: impl Into<Option<usize>>,
        /// Whether any row may stop early, and is then filled with missing cells. By default a short
        /// row is an error, unless the file's first rows show that it omits empty cells at the end.
        fill_short_rows: bool,
        /// The first of the 100 years that two digits can stand for. Unset, 00 to 29 are 2000 to 2029,
        /// 69 to 99 are 1969 to 1999, and the others are an error.
        earliest_year: impl Into<Option<i16>>,
        /// The order of dates that have no month's name and do not start with a four-digit year.
        date_order: impl Into<Option<DateOrder>>,
        /// The index, 0 or 1, that a LIBSVM file gives to the first column of a model without column
        /// names. Unset, the file's first rows must show it.
        first_index: impl Into<Option<u64>>,
        /// A workbook's sheet, by its name or its number from 1. Unset, the first visible one with values.
        sheet: impl Into<Option<String>>,
        /// Whether to [`carry`](Self::carry) the identifiers: the columns that are left out as such, here
        /// or in a layout's file, and unused ones with a name like "customer_id".
        carry_identifiers: bool,
        /// Hears of the `"rows"` read, and can cancel.
        monitor: Monitor,
    }

    /// The encoding of text, by a label such as "gbk" or "windows-1252". A byte-order mark overrides it.
    #[must_use]
    pub fn encoding(mut self, label: &str) -> Self {
        self.options.encoding = Some(label.to_owned());
        self
    }

    /// Adds marks of a missing cell, in any column. A number also stands for its other spellings.
    #[must_use]
    pub fn missing(mut self, cells: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.options.missing.extend(owned(cells));
        self
    }

    /// Gives a column its type, and [`keep`](Self::keep)s it.
    #[must_use]
    pub fn column_type(mut self, name: impl AsRef<str>, column_type: ColumnType) -> Self {
        self.options.types.push((name.as_ref().to_owned(), column_type));
        self
    }

    /// Reads these columns as numbers. See [`column_type`](Self::column_type).
    #[must_use]
    pub fn numbers(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        owned(names).fold(self, |reader, name| reader.column_type(name, ColumnType::Number))
    }

    /// Reads these columns as dates. See [`column_type`](Self::column_type).
    #[must_use]
    pub fn dates(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        owned(names).fold(self, |reader, name| reader.column_type(name, ColumnType::Date))
    }

    /// Reads these columns as categories. See [`column_type`](Self::column_type).
    #[must_use]
    pub fn categories(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        owned(names).fold(self, |reader, name| reader.column_type(name, ColumnType::Category))
    }

    /// Adds columns that are neither parsed nor judged.
    #[must_use]
    pub fn drop(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.options.drop.extend(owned(names));
        self
    }

    /// Adds columns that are never left out as identifiers, free text or empty.
    #[must_use]
    pub fn keep(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.options.keep.extend(owned(names));
        self
    }

    /// Adds columns whose cells are also kept as text, in [`Table::carried`] or
    /// [`Batch::carried`](crate::Batch::carried). It does not change how they are read otherwise.
    #[must_use]
    pub fn carry(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.options.carry.extend(owned(names));
        self
    }

    /// Reads a whole file, or a folder of Parquet files.
    ///
    /// # Errors
    ///
    /// If the file is no table, has no rows, is ambiguous or passes a limit; if a row is ragged or a
    /// column of numbers or dates has a stray cell; if a setting names an unknown column.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.load(Input::open(path.as_ref())?)
    }

    /// Reads a whole stream, as [`read`](Self::read) does, by way of a temporary file with no name.
    pub fn read_from(&self, input: impl Read) -> Result<Table> {
        self.load(Input::stream(input))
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
        self.open_batches(Input::open(path.as_ref())?, layout)
    }

    /// The same as [`batches`](Self::batches), from a stream. Parquet, zip and workbooks need a temporary file.
    pub fn batches_from<'a>(&self, input: impl Read + 'a, layout: &Layout) -> Result<Batches<'a>> {
        self.open_batches(Input::stream(input), layout)
    }

    fn load(&self, input: Input) -> Result<Table> {
        let (source, options) = self.source(input, false)?;
        let mut table = match source {
            Source::Columns(input) => load(&options, input),
            Source::Libsvm(input) => libsvm::load(input, &options),
        }?;
        table.notes.splice(..0, options.notes);
        Ok(table)
    }

    fn open_batches<'a>(&self, input: Input<'a>, layout: &Layout) -> Result<Batches<'a>> {
        let (source, options) = self.source(input, true)?;
        Batches::open(&options, source, layout)
    }

    /// The unpacked input, and the settings that suit it.
    fn source<'a>(&self, input: Input<'a>, has_layout: bool) -> Result<(Source<'a>, ReadOptions)> {
        self.options.check()?;
        let options = &mut self.options.clone();
        #[cfg(feature = "compression")]
        let input = crate::unpack::unpack(input, options)?;
        let source = input.into_source(options)?;
        if self.options.sheet.is_some() && !options.is_workbook {
            return Err(Error::parameter("sheet", "is only for a workbook"));
        }
        if self.options.first_index.is_some()
            && !(has_layout && matches!(source, Source::Libsvm(_)))
        {
            return Err(Error::parameter(
                "first_index",
                "is only for predicting from a LIBSVM file",
            ));
        }
        Ok((source, std::mem::take(options)))
    }
}
