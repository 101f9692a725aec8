//! An array of numbers as little-endian bytes, for `#[serde(with = "storage::array")]`.
//!
//! Loading it is one copy, and a number takes no more than its own size. A text format such as JSON
//! gets a list of numbers.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::Pod;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::memory;

/// Writes `values`, which are integers or floats.
pub fn serialize<T: Pod + Serialize, S: Serializer>(
    values: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    if serializer.is_human_readable() {
        return values.serialize(serializer);
    }
    if u32::try_from(size_of_val(values)).is_err() {
        return Err(serde::ser::Error::custom("one of its arrays has over 4 GiB"));
    }
    if cfg!(target_endian = "little") {
        return serializer.serialize_bytes(bytemuck::cast_slice(values));
    }
    let mut swapped = values.to_vec();
    swap_if_big_endian(&mut swapped);
    serializer.serialize_bytes(bytemuck::cast_slice(&swapped))
}

/// Reads a `Vec`, `Box` or `Cow` of integers or floats.
pub fn deserialize<'de, T, V, D>(deserializer: D) -> Result<V, D::Error>
where
    T: Pod + Deserialize<'de>,
    V: From<Vec<T>> + Deref<Target = [T]>,
    D: Deserializer<'de>,
{
    if deserializer.is_human_readable() {
        return Vec::deserialize(deserializer).map(V::from);
    }
    deserializer.deserialize_bytes(ArrayVisitor(PhantomData)).map(V::from)
}

struct ArrayVisitor<T>(PhantomData<T>);

impl<T: Pod> Visitor<'_> for ArrayVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the bytes of an array of {}", std::any::type_name::<T>())
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Vec<T>, E> {
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err(E::invalid_length(bytes.len(), &self));
        }
        let mut values = memory::zeros(bytes.len() / size_of::<T>()).map_err(E::custom)?;
        bytemuck::cast_slice_mut(&mut values).copy_from_slice(bytes);
        swap_if_big_endian(&mut values);
        Ok(values)
    }
}

fn swap_if_big_endian<T: Pod>(values: &mut [T]) {
    if cfg!(target_endian = "big") {
        values.iter_mut().for_each(|value| bytemuck::bytes_of_mut(value).reverse());
    }
}
