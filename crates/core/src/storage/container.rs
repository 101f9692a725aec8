//! The frame around a payload.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | `TUIDAO\r\n` |
//! | 4 | The format version |
//! | 2 + n | The model's kind: its length, then UTF-8 |
//! | 4 | CRC-32 of the kind and of all that follows |
//! | 4 + n | From version 2 on, a front end's note: its length, then UTF-8 |
//! | the rest | The payload |
//!
//! Integers are little-endian.

use crate::encoding::damaged;
use crate::{Error, Result, memory};

/// The version of the format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 2;

/// The line ending shows at once a file that was copied as text.
const MAGIC: &[u8; 8] = b"TUIDAO\r\n";

/// A model file, opened but not yet decoded.
#[derive(Clone, Copy, Debug)]
pub struct Container<'a> {
    /// The format version.
    pub version: u32,
    /// The kind of model.
    pub kind: &'a str,
    /// What a front end wants back with the model, such as Python's `n_jobs`. Rust ignores it.
    pub note: &'a str,
    /// The model: in MessagePack, or for version 1 in postcard.
    pub payload: &'a [u8],
}

impl<'a> Container<'a> {
    /// A container of the present version, with no note.
    pub fn new(kind: &'a str, payload: &'a [u8]) -> Self {
        Self { version: FORMAT_VERSION, kind, note: "", payload }
    }

    /// Checks the header and the checksum.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let rest = bytes.strip_prefix(MAGIC);
        let rest =
            &mut rest.ok_or_else(|| Error::Storage("it is not a tuidao model file".into()))?;
        let version = u32::from_le_bytes(take_array(rest)?);
        if version == 0 {
            return Err(damaged("its format version is 0"));
        }
        if version > FORMAT_VERSION {
            return Err(Error::Storage(format!(
                "it has format version {version}, and this release reads up to {FORMAT_VERSION}; \
                 upgrade tuidao"
            )));
        }
        let kind_len = u16::from_le_bytes(take_array(rest)?);
        let kind = take_text(rest, kind_len.into())?;
        if u32::from_le_bytes(take_array(rest)?) != checksum(&[kind.as_bytes(), rest]) {
            return Err(damaged("its checksum does not match"));
        }
        let note_len = if version == 1 { 0 } else { u32::from_le_bytes(take_array(rest)?) };
        let note = take_text(rest, note_len as usize)?;
        Ok(Self { version, kind, note, payload: rest })
    }

    /// The whole file. Fails only if memory runs out.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (kind, note) = (self.kind.as_bytes(), self.note.as_bytes());
        let note_len = (note.len() as u32).to_le_bytes();
        let note = if self.version == 1 { Vec::new() } else { [&note_len, note].concat() };
        let parts = [
            MAGIC,
            &self.version.to_le_bytes()[..],
            &(kind.len() as u16).to_le_bytes(),
            kind,
            &checksum(&[kind, &note, self.payload]).to_le_bytes(),
            &note,
            self.payload,
        ];
        let mut bytes = memory::with_capacity(parts.iter().map(|part| part.len()).sum())?;
        parts.iter().for_each(|part| bytes.extend_from_slice(part));
        Ok(bytes)
    }
}

fn checksum(parts: &[&[u8]]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    parts.iter().for_each(|part| hasher.update(part));
    hasher.finalize()
}

fn take_array<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
    let (&first, rest) = bytes.split_first_chunk().ok_or_else(cut_short)?;
    *bytes = rest;
    Ok(first)
}

fn take_text<'a>(bytes: &mut &'a [u8], len: usize) -> Result<&'a str> {
    std::str::from_utf8(bytes.split_off(..len).ok_or_else(cut_short)?).map_err(damaged)
}

fn cut_short() -> Error {
    damaged("it is cut short")
}
