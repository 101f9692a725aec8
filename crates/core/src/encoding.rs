//! Records as MessagePack with named fields: the payload of format 2.

use serde::{Deserialize, Serialize};

use crate::{Error, Result, memory};

/// No record nests nearly this deep. The limit keeps a damaged one from overflowing the stack.
const MAX_DEPTH: usize = 64;

/// A buffer that keeps the error if it cannot grow.
#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    failure: Option<Error>,
}

impl std::io::Write for Buffer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if let Err(failure) = memory::reserve(&mut self.bytes, bytes.len()) {
            self.failure = Some(failure);
            return Err(std::io::ErrorKind::OutOfMemory.into());
        }
        self.bytes.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The bytes of `record`.
pub fn encode(record: &impl Serialize) -> Result<Vec<u8>> {
    let mut buffer = Buffer::default();
    match rmp_serde::encode::write_named(&mut buffer, record) {
        Ok(()) => Ok(buffer.bytes),
        Err(why) => {
            Err(buffer.failure.unwrap_or(Error::input(format!("cannot save the model: {why}"))))
        }
    }
}

/// The record in `bytes`. Fields that `T` lacks are skipped, unless `T` denies them.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
    reader.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut reader).map_err(|why| match why {
        rmp_serde::decode::Error::Syntax(reason) => Error::Storage(reason),
        other => damaged(other),
    })
}

/// The error for bytes that no release wrote.
pub fn damaged(why: impl std::fmt::Display) -> Error {
    Error::Storage(format!("the file is damaged: {why}"))
}
