//! Decompression within the limit on what a file may expand to.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::rc::Rc;

use flate2::read::MultiGzDecoder;
use tuidao_core::{Error, Result};
use zip::ZipArchive;

use crate::file::read_failed;
use crate::limits::{FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO};

#[derive(Clone, Copy)]
pub enum Codec {
    Gzip,
    Zstd,
}

impl Codec {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            // A frame, or the skippable frame with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        }
    }

    /// The content of `input`, which fails once it passes the limit.
    pub fn decode<'a>(self, input: Box<dyn Read + 'a>) -> Result<Box<dyn Read + 'a>> {
        let packed = Rc::new(Cell::new(0));
        let input = Counted { input, count: packed.clone() };
        let decoder: Box<dyn Read> = match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::new(input).map_err(read_failed)?),
        };
        Ok(Box::new(Limited { decoder, codec: self, packed, expanded: 0 }))
    }
}

struct Counted<R> {
    input: R,
    count: Rc<Cell<u64>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&len| self.count.set(self.count.get() + len as u64))
    }
}

struct Limited<R> {
    decoder: R,
    codec: Codec,
    /// The bytes that the decoder has taken, and those that it has given.
    packed: Rc<Cell<u64>>,
    expanded: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let name = self.codec.name();
        let damaged = |why: io::Error| {
            io::Error::new(why.kind(), format!("its {name} data is damaged ({why})"))
        };
        let len = self.decoder.read(buffer).map_err(damaged)?;
        self.expanded += len as u64;
        check_size(self.packed.get(), self.expanded).map(|()| len)
    }
}

/// Requires that `packed` bytes may expand to `expanded` ones.
pub fn check_size(packed: u64, expanded: u64) -> io::Result<()> {
    if expanded <= FREE_EXPANSION_BYTES.max(packed.saturating_mul(MAX_EXPANSION_RATIO)) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it expands to over {} MiB and {MAX_EXPANSION_RATIO} times its size, which is the limit; \
         if that is intended, give the table as plain CSV",
        FREE_EXPANSION_BYTES >> 20
    )))
}

pub fn damaged_zip(why: impl std::fmt::Display) -> Error {
    Error::input(format!("the workbook or zip archive is damaged, or cannot be opened: {why}"))
}

/// A zip archive whose stated sizes are within the limit.
pub struct Archive {
    pub zip: ZipArchive<File>,
    /// Each entry's name and stated size.
    pub entries: Vec<(String, u64)>,
}

impl Archive {
    pub fn open(mut file: File) -> Result<Self> {
        let packed = file.seek(io::SeekFrom::End(0)).map_err(read_failed)?;
        let mut zip = ZipArchive::new(file).map_err(damaged_zip)?;
        let mut entries = Vec::new();
        for at in 0..zip.len() {
            let entry = zip.by_index_raw(at).map_err(damaged_zip)?;
            entries.push((String::from_utf8_lossy(entry.name_raw()).into_owned(), entry.size()));
        }
        let expanded = entries.iter().fold(0u64, |sum, entry| sum.saturating_add(entry.1));
        check_size(packed, expanded).map_err(read_failed)?;
        Ok(Self { zip, entries })
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.0.eq_ignore_ascii_case(name))
    }

    /// Copies an entry to `out`. Fails unless it has its stated size and checksum.
    pub fn extract(&mut self, at: usize, out: &mut impl io::Write) -> Result<()> {
        let (entry, size) = (self.zip.by_index(at).map_err(damaged_zip)?, self.entries[at].1);
        match io::copy(&mut entry.take(size + 1), out).map_err(damaged_zip)? == size {
            true => Ok(()),
            false => Err(damaged_zip("a part has another size than it states")),
        }
    }
}
