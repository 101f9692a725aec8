//! A column's pages, checked before the Parquet library allocates what they claim to need.
//!
//! The library trusts a page header's unpacked size and the counts in delta-coded strings, so one
//! damaged byte can make it ask for gigabytes, and a failed allocation aborts. Its readers of both
//! are private, so the few integers that matter are read here.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use tuidao_core::memory;

use super::error::{damaged, external};

/// A place in a file that several threads read.
#[derive(Clone)]
pub struct SharedFile {
    file: Arc<Mutex<File>>,
    len: u64,
    at: u64,
}

impl SharedFile {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { len: file.metadata()?.len(), file: Arc::new(Mutex::new(file)), at: 0 })
    }

    /// A reader of one column of a group of `rows` rows.
    pub fn column(&self, chunk: &ColumnChunkMetaData, rows: usize) -> Result<ColumnReader> {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let (start, len) = (u64::try_from(start)?, u64::try_from(chunk.compressed_size())?);
        if start + len > self.len {
            return Err(damaged("a column lies outside the file"));
        }
        let size = chunk.uncompressed_size().try_into()?;
        let pages = SerializedPageReader::new(
            Arc::new(CheckedChunk { file: self.clone(), size }),
            chunk,
            rows,
            None,
        )?;
        let strings = chunk.column_type() == Type::BYTE_ARRAY;
        let nullable = chunk.column_descr().max_def_level() > 0;
        Ok(get_column_reader(
            chunk.column_descr_ptr(),
            Box::new(CheckedPages { pages, rows, nullable, strings }),
        ))
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.at))?;
        file.read(buffer).inspect(|&read| self.at += read as u64)
    }
}

/// The bytes of a column, whose pages unpack to `size` bytes in all.
struct CheckedChunk {
    file: SharedFile,
    size: u64,
}

impl Length for CheckedChunk {
    fn len(&self) -> u64 {
        self.file.len
    }
}

impl ChunkReader for CheckedChunk {
    type T = BufReader<SharedFile>;

    /// The library calls this at each page's header. In Thrift's compact form, that starts with two
    /// integer fields, each marked 0x15 and stored doubled: the page's type and its unpacked size.
    fn get_read(&self, at: u64) -> Result<Self::T> {
        let mut reader = BufReader::new(SharedFile { at, ..self.file.clone() });
        if let [0x15, _, 0x15, size @ ..] = reader.fill_buf()?
            && let Some(size) =
                varint(&mut &*size).map(|size| size / 2).filter(|&size| size <= self.size)
        {
            memory::ensure(size.try_into()?).map_err(external)?;
            return Ok(reader);
        }
        Err(damaged("a page's header does not fit its column"))
    }

    fn get_bytes(&self, at: u64, len: usize) -> Result<Bytes> {
        let mut bytes = memory::zeros(len).map_err(external)?;
        SharedFile { at, ..self.file.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// Takes a ULEB128 integer: seven bits a byte, the lowest first, which ends with a byte under 128.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let encoded = bytes.split_off(..=bytes.iter().position(|&byte| byte < 128)?)?;
    Some(
        encoded
            .iter()
            .rev()
            .fold(0, |sum: u64, byte| sum.saturating_mul(128) | u64::from(byte & 127)),
    )
}

/// What follows a run of at most `max_count` delta-coded integers.
///
/// Its header is a block's size, the miniblocks in a block, the count and the first value. Each block is
/// its least difference, the bit width of each miniblock, and those miniblocks that have values.
fn after_deltas(mut bytes: &[u8], max_count: usize) -> Option<&[u8]> {
    let mut next = || usize::try_from(varint(&mut bytes)?).ok();
    let (block, miniblocks, count) =
        (next()?, next()?, next().filter(|&count| count <= max_count)?);
    varint(&mut bytes)?;
    let miniblock = block.checked_div(miniblocks)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        varint(&mut bytes)?;
        for &width in bytes.split_off(..miniblocks)? {
            if left > 0 {
                bytes.split_off(..miniblock.checked_mul(width.into())? / 8)?;
                left = left.saturating_sub(miniblock);
            }
        }
    }
    Some(bytes)
}

/// What follows an item that starts with its length in four bytes.
fn after_prefixed(bytes: &[u8]) -> Option<&[u8]> {
    let (len, rest) = bytes.split_first_chunk()?;
    rest.get(u32::from_le_bytes(*len) as usize..)
}

struct CheckedPages {
    pages: SerializedPageReader<CheckedChunk>,
    rows: usize,
    nullable: bool,
    strings: bool,
}

impl CheckedPages {
    /// Whether the counts that `page` states can be true.
    fn is_plausible(&self, page: &Page) -> bool {
        let (bytes, count) = (page.buffer(), page.num_values() as usize);
        let values = match *page {
            Page::DictionaryPage { .. } if self.strings => {
                return (0..count).try_fold(&bytes[..], |rest, _| after_prefixed(rest)).is_some();
            }
            Page::DictionaryPage { .. } => return count <= bytes.len(),
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } if self.nullable => {
                after_prefixed(bytes)
            }
            Page::DataPage { .. } => Some(&bytes[..]),
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                bytes.get(def_levels_byte_len.saturating_add(rep_levels_byte_len) as usize..)
            }
        };
        let Some(values) = values else { return false };
        let fits = match page.encoding() {
            _ if values.is_empty() => true,
            Encoding::DELTA_LENGTH_BYTE_ARRAY => after_deltas(values, count).is_some(),
            // The lengths of shared prefixes, and then those of the rest.
            Encoding::DELTA_BYTE_ARRAY => {
                after_deltas(values, count).and_then(|rest| after_deltas(rest, count)).is_some()
            }
            _ => true,
        };
        fits && count <= self.rows
    }
}

impl Iterator for CheckedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.pages.get_next_page()? {
            Some(page) if !self.is_plausible(&page) => {
                Err(damaged("a page states more values than it can hold"))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}
