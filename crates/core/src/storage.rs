//! Saving and loading models.
//!
//! A file holds, in order: the magic bytes `TUIDAO\r\n`; the format version (u32); the length (u16)
//! and UTF-8 bytes of the model's kind; a CRC-32 (u32) of the kind and payload; and the payload,
//! which is the model in postcard. The integers of the header are little-endian.

use std::cell::Cell;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Error, Result};

/// The version of the format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// The line ending shows at once a file that was copied as text.
const MAGIC: &[u8; 8] = b"TUIDAO\r\n";

/// A model that can be saved and loaded.
pub trait Stored: Serialize + DeserializeOwned {
    /// The name of this kind of model in a file. It never changes.
    fn kind() -> String;

    /// Writes the model to `path`. A failed write leaves what was there before.
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.to_bytes()?[..])
    }

    /// Reads a model. Fails if the file is damaged, of another kind or from a newer release.
    fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&read(path.as_ref())?)
    }

    /// The bytes that [`save`](Self::save) writes.
    fn to_bytes(&self) -> Result<Vec<u8>> {
        let payload = postcard::to_stdvec(self).map_err(|why| Error::Storage(why.to_string()))?;
        Ok(Container { kind: &Self::kind(), payload: &payload }.to_bytes())
    }

    /// A model from the bytes of a file, such as those of `include_bytes!`.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Container { kind, payload } = Container::parse(bytes)?;
        if kind != Self::kind() {
            return Err(Error::Storage(format!("it is a {kind}, not a {}", Self::kind())));
        }
        let mut rest = payload;
        let model = decode(&mut rest)?;
        check_spent(rest).map(|()| model)
    }
}

/// Decodes one value from the front of a payload, and leaves the rest in `payload`.
pub fn decode<T: DeserializeOwned>(payload: &mut &[u8]) -> Result<T> {
    LAST_REFUSAL.take();
    let explained = |why| LAST_REFUSAL.take().map_or_else(|| damaged(why), Error::Storage);
    let value;
    (value, *payload) = postcard::take_from_bytes(payload).map_err(explained)?;
    Ok(value)
}

/// Requires that nothing is left of a payload.
pub fn check_spent(payload: &[u8]) -> Result<()> {
    if payload.is_empty() { Ok(()) } else { Err(damaged("bytes follow the model")) }
}

/// A model file, opened but not yet decoded.
#[derive(Clone, Copy, Debug)]
pub struct Container<'a> {
    /// See [`Stored::kind`].
    pub kind: &'a str,
    /// The model in postcard.
    pub payload: &'a [u8],
}

impl<'a> Container<'a> {
    /// Checks the header and the checksum.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let cut_short = || damaged("it is cut short");
        let rest = bytes.strip_prefix(MAGIC);
        let rest = rest.ok_or_else(|| Error::Storage("it is not a tuidao model file".into()))?;
        let (&version, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
        match u32::from_le_bytes(version) {
            0 => return Err(damaged("its format version is 0")),
            FORMAT_VERSION => {}
            newer => {
                return Err(Error::Storage(format!(
                    "it has format version {newer}, and this release reads up to \
                     {FORMAT_VERSION}; upgrade tuidao"
                )));
            }
        }
        let (&len, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let kind_and_rest = rest.split_at_checked(u16::from_le_bytes(len).into());
        let (kind, rest) = kind_and_rest.ok_or_else(cut_short)?;
        let (&checksum, payload) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let container = Self { kind: std::str::from_utf8(kind).map_err(damaged)?, payload };
        if container.checksum() != u32::from_le_bytes(checksum) {
            return Err(damaged("its checksum does not match"));
        }
        Ok(container)
    }

    /// The whole file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (version, kind) = (FORMAT_VERSION.to_le_bytes(), self.kind.as_bytes());
        let (len, checksum) = ((kind.len() as u16).to_le_bytes(), self.checksum().to_le_bytes());
        [MAGIC, &version[..], &len, kind, &checksum, self.payload].concat()
    }

    fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.kind.as_bytes());
        hasher.update(self.payload);
        hasher.finalize()
    }
}

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::Storage(format!("the file is damaged: {why}"))
}

/// The bytes of a file, with its path in any error.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|source| Error::Io { path: path.into(), source })
}

/// Writes a file beside `path` and renames it, so that no reader ever sees half of it.
pub fn write_atomically(path: &Path, mut content: impl Read) -> Result<()> {
    let mut write = || {
        // A device or a pipe is written to; renaming would put a file in its place.
        if path.metadata().is_ok_and(|old| !old.is_file()) {
            let mut device = std::fs::File::options().write(true).open(path)?;
            return std::io::copy(&mut content, &mut device).map(drop);
        }
        // Follow a link, and keep the permissions of the file that is replaced.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut file = tempfile::Builder::new()
            .make_in(path.parent().unwrap_or(&path), |name| std::fs::File::create_new(name))?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        std::io::copy(&mut content, file.as_file_mut())?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(std::io::Error::from)
    };
    write().map_err(|source| Error::Io { path: path.into(), source })
}

/// The invariants of a stored value: lengths agree, indices are in range, numbers are finite.
pub trait Validate {
    /// Says which invariant is broken, as a clause such as "it has no columns".
    fn validate(&self) -> Result<(), String>;
}

/// A value whose invariants hold. Deserialising it, from any format, checks them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Valid<T>(T);

impl<T: Validate> Valid<T> {
    /// Wraps what a fit has learned. Only overflow can break its invariants, so the error says that.
    pub fn fitted(value: T) -> Result<Self> {
        Self::checked(value).map_err(|why| Error::input(format!("{} ({why})", Error::overflow())))
    }

    /// Wraps `value`, or says which invariant is broken.
    pub fn checked(value: T) -> Result<Self, String> {
        value.validate().map(|()| Self(value))
    }

    /// The value, to change it or take it apart.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Valid<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Validate + Deserialize<'de>> Deserialize<'de> for Valid<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::checked(T::deserialize(deserializer)?).map_err(|why| de::Error::custom(refusal(why)))
    }
}

thread_local! {
    /// postcard drops the text of an error, so the reason for a refusal is passed around it.
    static LAST_REFUSAL: Cell<Option<String>> = const { Cell::new(None) };
}

/// Notes why a value is refused while deserialising, so that [`Stored::from_bytes`] can say it.
pub fn refusal(why: String) -> String {
    LAST_REFUSAL.set(Some(why.clone()));
    why
}

/// For [`Validate`]: fails with `otherwise` unless `holds`.
pub fn ensure(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// For [`Validate`]: requires exactly `len` values, all finite.
pub fn ensure_finite(name: &str, values: &[f64], len: usize) -> Result<(), String> {
    if values.len() != len {
        return Err(format!("it has {} {name} where {len} are needed", values.len()));
    }
    if values.iter().all(|value| value.is_finite()) {
        Ok(())
    } else {
        Err(format!("its {name} are not finite"))
    }
}
