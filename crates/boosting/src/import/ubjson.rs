//! A serde reader for the Universal Binary JSON that XGBoost writes.
//!
//! A value is a type marker and then its big-endian bytes. An array may start with `$` and one
//! marker for all its items, and with `#` and their count, in which case it has no closing bracket.
//! Every value takes at least a byte, so no count can cause more work than the file's length.

use serde::de::value::Error;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, IntoDeserializer, Visitor};

type Result<T> = std::result::Result<T, Error>;

/// The deepest nesting, which bounds the recursion. A model needs about 8.
const MAX_DEPTH: usize = 32;

pub fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut reader = Reader { rest: bytes };
    let value = T::deserialize(reader.value(None, 0)?)?;
    if reader.rest.is_empty() { Ok(value) } else { Err(Error::custom("bytes follow the model")) }
}

struct Reader<'de> {
    rest: &'de [u8],
}

fn cut_short() -> Error {
    Error::custom("it is cut short")
}

impl<'de> Reader<'de> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(*bytes)
    }

    fn marker(&mut self) -> Result<u8> {
        self.take().map(u8::from_be_bytes)
    }

    /// Takes the next byte if it is `marker`.
    fn accept(&mut self, marker: u8) -> bool {
        self.rest.strip_prefix(&[marker]).map(|rest| self.rest = rest).is_some()
    }

    fn integer(&mut self, marker: u8) -> Result<i64> {
        Ok(match marker {
            b'i' => i8::from_be_bytes(self.take()?).into(),
            b'U' | b'C' => u8::from_be_bytes(self.take()?).into(),
            b'I' => i16::from_be_bytes(self.take()?).into(),
            b'l' => i32::from_be_bytes(self.take()?).into(),
            b'L' => i64::from_be_bytes(self.take()?),
            _ => return Err(Error::custom(format!("it has the unknown marker {marker:#04x}"))),
        })
    }

    /// The length of a string or an array, which cannot exceed the bytes that are left.
    fn length(&mut self) -> Result<usize> {
        let marker = self.marker()?;
        let length = usize::try_from(self.integer(marker)?).ok();
        length.filter(|&length| length <= self.rest.len()).ok_or_else(cut_short)
    }

    fn string(&mut self) -> Result<&'de str> {
        let (length, text) = (self.length()?, self.rest);
        self.rest = &text[length..];
        str::from_utf8(&text[..length]).map_err(Error::custom)
    }

    /// The next value, whose marker a typed array has given already.
    fn value(&mut self, marker: Option<u8>, depth: usize) -> Result<Value<'_, 'de>> {
        if depth > MAX_DEPTH {
            return Err(Error::custom("it is nested too deeply"));
        }
        let marker = marker.map_or_else(|| self.marker(), Ok)?;
        Ok(Value { reader: self, marker, depth })
    }
}

/// A value of which only the marker has been read.
struct Value<'a, 'de> {
    reader: &'a mut Reader<'de>,
    marker: u8,
    depth: usize,
}

impl<'de> de::Deserializer<'de> for Value<'_, 'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Self { reader, marker, depth } = self;
        match marker {
            b'Z' => visitor.visit_unit(),
            b'T' | b'F' => visitor.visit_bool(marker == b'T'),
            b'd' => visitor.visit_f32(f32::from_be_bytes(reader.take()?)),
            b'D' => visitor.visit_f64(f64::from_be_bytes(reader.take()?)),
            b'S' => visitor.visit_borrowed_str(reader.string()?),
            b'[' => Container::open(reader, b']', depth)?.read(|items| visitor.visit_seq(items)),
            b'{' => Container::open(reader, b'}', depth)?.read(|pairs| visitor.visit_map(pairs)),
            _ => visitor.visit_i64(reader.integer(marker)?),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.marker == b'Z' { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// An array or an object that is being read.
struct Container<'a, 'de> {
    reader: &'a mut Reader<'de>,
    /// The marker of all its values, if it is typed.
    item_marker: Option<u8>,
    /// How many items are left, or `None` if it runs up to its `closing` marker.
    remaining: Option<usize>,
    closing: u8,
    depth: usize,
}

impl<'a, 'de> Container<'a, 'de> {
    fn open(reader: &'a mut Reader<'de>, closing: u8, depth: usize) -> Result<Self> {
        let item_marker = reader.accept(b'$').then(|| reader.marker()).transpose()?;
        let remaining = reader.accept(b'#').then(|| reader.length()).transpose()?;
        if matches!(item_marker, Some(b'Z' | b'T' | b'F')) {
            return Err(Error::custom("it has a typed array whose items take no bytes"));
        }
        Ok(Self { reader, item_marker, remaining, closing, depth })
    }

    /// Lets `visit` read the items, and requires that it leaves none.
    fn read<T>(mut self, visit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = visit(&mut self)?;
        if self.advance() { Err(Error::custom("a list is too long")) } else { Ok(value) }
    }

    /// Whether another item follows.
    fn advance(&mut self) -> bool {
        if self.remaining.is_none() && self.reader.accept(self.closing) {
            self.remaining = Some(0);
        }
        let has_next = self.remaining != Some(0);
        self.remaining = self.remaining.map(|count| count.saturating_sub(1));
        has_next
    }

    fn item<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.reader.value(self.item_marker, self.depth + 1)?)
    }
}

impl<'de> de::SeqAccess<'de> for Container<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.advance().then(|| self.item(seed)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        self.remaining
    }
}

impl<'de> de::MapAccess<'de> for Container<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let has_next = self.advance();
        has_next.then(|| seed.deserialize(self.reader.string()?.into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.item(seed)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::from_slice;

    #[test]
    fn plain_counted_and_typed_containers_are_read() {
        let bytes = b"{i\x01a[ZTI\xff\xfe]i\x01b[#U\x01Si\x02hii\x01c[$d#i\x01\x3f\xc0\0\0}";
        let expected = json!({"a": [null, true, -2], "b": ["hi"], "c": [1.5]});
        assert_eq!(from_slice::<Value>(bytes).unwrap(), expected);
        assert!((0..bytes.len()).all(|cut| from_slice::<Value>(&bytes[..cut]).is_err()));
    }

    #[test]
    fn depth_and_counts_are_bounded() {
        let error = |bytes: &[u8]| from_slice::<Value>(bytes).unwrap_err().to_string();
        assert!(error(&[b'['; 100_000]).contains("too deeply"));
        assert!(error(b"[$U#L\x7f\xff\xff\xff\xff\xff\xff\xff").contains("cut short"));
        assert!(error(b"[$Z#i\x01Z").contains("no bytes"));
        assert!(from_slice::<[u8; 1]>(b"[i\x01i\x02]").is_err());
    }
}
