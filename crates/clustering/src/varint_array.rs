//! An array of integers as postcard's varints, for `#[serde(with = "varint_array")]`.
//!
//! Labels are small numbers, so most take one byte. A text format such as JSON gets a list.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_bytes::ByteBuf;

pub fn serialize<T: Serialize, S: Serializer>(
    values: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    if serializer.is_human_readable() {
        return values.serialize(serializer);
    }
    serializer.serialize_bytes(&postcard::to_stdvec(values).map_err(ser::Error::custom)?)
}

pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    if deserializer.is_human_readable() {
        return Vec::deserialize(deserializer);
    }
    postcard::from_bytes(&ByteBuf::deserialize(deserializer)?).map_err(de::Error::custom)
}
