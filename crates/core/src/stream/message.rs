//! The envelope of every message between the processes of a fit.
//!
//! A message is postcard: the release that wrote it, its kind, a CRC-32 of the payload, and the
//! payload. That catches damage, a mixed installation and a message sent to the wrong fit. Beyond
//! that the sender is trusted, as one part of a program trusts another.
//!
//! ```
//! use tuidao_core::stream::message;
//!
//! let (first, second) = (message::encode("sums", &[1.0, 2.0])?, message::encode("sums", &[3.0, 4.0])?);
//! assert_eq!(message::decode::<[f64; 2]>("sums", &first)?, [1.0, 2.0]);
//! assert_eq!(message::decode_all::<[f64; 2]>("sums", &[first, second].concat())?[1], [3.0, 4.0]);
//! # Ok::<(), tuidao_core::Error>(())
//! ```

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A payload with this much spare capacity takes its header without moving to a new allocation.
#[doc(hidden)]
pub const HEADER_ROOM: usize = 128;

/// What precedes the payload. It never changes, so that any release can name another.
#[derive(Serialize, Deserialize)]
struct Header<'a> {
    release: &'a str,
    kind: &'a str,
    checksum: [u8; 4],
    payload_len: usize,
}

fn checksum(release: &str, kind: &str, payload: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    [release.as_bytes(), kind.as_bytes(), payload].iter().for_each(|bytes| hasher.update(bytes));
    hasher.finalize().to_le_bytes()
}

/// Checks the first message in `bytes`, and leaves the rest there. Returns its kind and payload.
fn take<'a>(bytes: &mut &'a [u8]) -> Result<(&'a str, &'a [u8])> {
    let (header, rest): (Header, _) = postcard::take_from_bytes(bytes).map_err(|_| damaged())?;
    let payload;
    (payload, *bytes) = rest.split_at_checked(header.payload_len).ok_or_else(damaged)?;
    if checksum(header.release, header.kind, payload) != header.checksum {
        return Err(damaged());
    }
    if header.release != RELEASE {
        let problem = format!("tuidao {RELEASE} got a message from tuidao {}", header.release);
        return Err(Error::input(problem).with_remedy(SAME_RELEASE));
    }
    Ok((header.kind, payload))
}

const SAME_RELEASE: &str = "install the same release on every machine";

fn take_payload<'a>(expected: &str, bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    match take(bytes)? {
        (kind, payload) if kind == expected => Ok(payload),
        (kind, _) => Err(Error::input(format!("the message is about {kind}, not {expected}"))),
    }
}

fn to_postcard(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|why| Error::input(format!("cannot write a message: {why}")))
}

fn from_postcard<T: DeserializeOwned>(payload: &[u8]) -> Result<T> {
    match postcard::take_from_bytes(payload) {
        Ok((value, [])) => Ok(value),
        _ => Err(damaged()),
    }
}

/// A message with the given bytes as its payload. The header goes into the same buffer, as a second
/// large one would cost a page fault for every 4 KB.
pub fn seal(kind: &str, mut payload: Vec<u8>) -> Result<Vec<u8>> {
    let checksum = checksum(RELEASE, kind, &payload);
    let header = Header { release: RELEASE, kind, checksum, payload_len: payload.len() };
    let header = to_postcard(&header)?;
    let bytes = header.len() + payload.len();
    payload.try_reserve_exact(header.len()).map_err(|_| Error::OutOfMemory { bytes })?;
    payload.splice(..0, header);
    Ok(payload)
}

/// The payload of one message. Fails if that is damaged, of another kind or from another release.
pub fn open<'a>(kind: &str, mut message: &'a [u8]) -> Result<&'a [u8]> {
    let payload = take_payload(kind, &mut message)?;
    if message.is_empty() { Ok(payload) } else { Err(damaged()) }
}

/// A message that holds `value`.
pub fn encode(kind: &str, value: &impl Serialize) -> Result<Vec<u8>> {
    seal(kind, to_postcard(value)?)
}

/// The value in one message. Fails as [`open`] does.
pub fn decode<T: DeserializeOwned>(kind: &str, message: &[u8]) -> Result<T> {
    from_postcard(open(kind, message)?)
}

/// The values in any number of messages that are laid end to end. Fails as [`open`] does.
pub fn decode_all<T: DeserializeOwned>(kind: &str, mut messages: &[u8]) -> Result<Vec<T>> {
    let next = || (!messages.is_empty()).then(|| from_postcard(take_payload(kind, &mut messages)?));
    std::iter::from_fn(next).collect()
}

/// The kind of a message. Fails if it is damaged or from another release.
pub fn kind(mut message: &[u8]) -> Result<&str> {
    take(&mut message).map(|(kind, _)| kind)
}

/// The error for a message that no process of this release wrote.
pub fn damaged() -> Error {
    Error::input("a message of the fit is damaged").with_remedy(SAME_RELEASE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_changed_or_missing_byte_is_refused() {
        let sound = encode("sums", &vec![1.0, 2.0]).unwrap();
        for at in 0..sound.len() {
            let mut changed = sound.clone();
            changed[at] ^= 1;
            assert!(open("sums", &changed).is_err() && open("sums", &sound[..at]).is_err());
        }
        assert!(open("sums", &sound.repeat(2)).is_err());
        assert!(decode_all::<Vec<f64>>("sums", &sound.repeat(2)[..sound.len() + 3]).is_err());
    }

    #[test]
    fn another_kind_or_release_is_named() {
        let refusal = |message: &[u8]| open("sums", message).unwrap_err().to_string();
        assert!(refusal(&seal("bins", Vec::new()).unwrap()).contains("about bins, not sums"));
        let (release, kind) = ("9.9.9", "sums");
        let header =
            Header { release, kind, checksum: checksum(release, kind, &[]), payload_len: 0 };
        assert!(refusal(&to_postcard(&header).unwrap()).contains("from tuidao 9.9.9"));
    }
}
