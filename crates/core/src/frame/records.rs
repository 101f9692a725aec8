//! Frames from the user's own structs, or from JSON objects, through serde.

use std::collections::HashMap;
use std::fmt::Display;

use serde::Serialize;
use serde::ser::{self, Impossible};

use super::column::{Column, ColumnBuilder};
use super::table::Frame;
use crate::cell::{NANOS_PER_SECOND, Value};
use crate::{Error, Result};

impl Frame<'static> {
    /// A frame with a row for each record, and a column for each field.
    ///
    /// A record is a struct or a map, such as a JSON object. A field may be a number, a boolean, a
    /// string, an enum's variant without data, a `Duration`, a `SystemTime`, or an `Option` of these.
    /// `None` and `null` are gaps.
    ///
    /// Fails if a record is something else. A field that is something else, or that some record lacks,
    /// is an error only when a model needs it.
    pub fn from_records(records: impl IntoIterator<Item: Serialize>) -> Result<Self> {
        let mut table = Fields::default();
        for record in records {
            table.next_field = 0;
            match record.serialize(Reader(&mut table)) {
                Ok(Found::Record) => table.n_rows += 1,
                Err(Failure::Fatal(error)) => return Err(error.at_row(table.n_rows)),
                Ok(Found::Cell(_)) | Err(Failure::Unsupported(_)) => {
                    let problem = "x has a record that is no struct or map";
                    return Err(Error::input(problem).at_row(table.n_rows));
                }
            }
        }
        let n_rows = table.n_rows;
        let finish = |field: Field| match field.check_len(n_rows).and(field.builder) {
            Ok(builder) => Ok((field.name, builder.finish())),
            Err(why) => Column::unreadable(why).map(|column| (field.name, column)),
        };
        let (names, columns) = table.fields.into_iter().map(finish).collect::<Result<_>>()?;
        Ok(Self { is_ordered: false, ..Self::new(Some(names), columns, n_rows) })
    }

    /// A frame of one row, such as a request. See [`from_records`](Self::from_records).
    pub fn from_record(record: &(impl Serialize + ?Sized)) -> Result<Self> {
        Self::from_records([record])
    }
}

/// The columns of the records so far.
#[derive(Default)]
struct Fields {
    fields: Vec<Field>,
    positions: HashMap<String, usize>,
    n_rows: usize,
    /// Records nearly always have their fields in one order, so this one is tried first.
    next_field: usize,
}

struct Field {
    name: String,
    /// The values so far, or why they cannot be used.
    builder: Result<ColumnBuilder>,
    n_rows: usize,
}

impl Field {
    /// Requires a value from each of the first `n_rows` records.
    fn check_len(&self, n_rows: usize) -> Result<()> {
        match self.n_rows.cmp(&n_rows) {
            _ if self.builder.is_err() => Ok(()),
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Less => Err(Error::input("x lacks the field")
                .at_row(self.n_rows)
                .with_remedy("give null for a missing value")),
            std::cmp::Ordering::Greater => {
                Err(Error::input("x has the field twice").at_row(n_rows))
            }
        }
    }
}

impl Sink for &mut Fields {
    fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Outcome<()> {
        if self.fields.get(self.next_field).is_none_or(|field| field.name != name) {
            self.next_field = *self.positions.entry(name.into()).or_insert(self.fields.len());
            if self.next_field == self.fields.len() {
                self.fields.push(Field {
                    name: name.into(),
                    builder: Ok(Default::default()),
                    n_rows: 0,
                });
            }
        }
        let (field, row) = (&mut self.fields[self.next_field], self.n_rows);
        self.next_field += 1;
        let cell = match value.serialize(Reader(TimeFields::default())) {
            Ok(Found::Cell(cell)) => Ok(cell),
            Err(Failure::Fatal(error)) => return Err(Failure::Fatal(error.named(name))),
            Ok(Found::Record) => Err("a nested record"),
            Err(Failure::Unsupported(what)) => Err(what),
        };
        let unsupported = |what| {
            let remedy = "give a number, a boolean, a string or null";
            Error::input(format!("x has {what}")).at_row(row).with_remedy(remedy)
        };
        match (field.check_len(row).and(cell.map_err(unsupported)), &mut field.builder) {
            (_, Err(_)) => {}
            (Ok(cell), Ok(builder)) => builder.push(cell).map_err(Failure::Fatal)?,
            (Err(why), builder) => *builder = Err(why),
        }
        field.n_rows += 1;
        Ok(())
    }

    fn end(self) -> Found {
        Found::Record
    }
}

/// The fields of a nested value, which is a cell if it is a `Duration` or a `SystemTime`.
#[derive(Default)]
struct TimeFields {
    nanos: i128,
    /// How many of the fields were those of a duration, of an instant, and of neither.
    counts: [usize; 3],
}

impl Sink for TimeFields {
    fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Outcome<()> {
        let (kind, tick) = match name {
            "secs" => (0, NANOS_PER_SECOND),
            "nanos" => (0, 1),
            "secs_since_epoch" => (1, NANOS_PER_SECOND),
            "nanos_since_epoch" => (1, 1),
            _ => return Err(Failure::Unsupported("a nested record")),
        };
        match value.serialize(Reader(Scalar))? {
            Found::Cell(Some(Value::Integer(count))) => {
                self.nanos = self.nanos.saturating_add(count.saturating_mul(tick));
                self.counts[kind] += 1;
            }
            _ => self.counts[2] += 1,
        }
        Ok(())
    }

    fn end(self) -> Found {
        match self.counts {
            [2, 0, 0] => Found::Cell(Some(Value::Duration(self.nanos))),
            [0, 2, 0] => Found::Cell(Some(Value::Date(self.nanos))),
            _ => Found::Record,
        }
    }
}

/// For a value that may have no fields.
struct Scalar;

impl Sink for Scalar {
    fn field(&mut self, _: &str, _: &(impl Serialize + ?Sized)) -> Outcome<()> {
        Err(Failure::Unsupported("a nested record"))
    }

    fn end(self) -> Found {
        Found::Record
    }
}

/// What is told of the fields of a struct or a map.
trait Sink {
    fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Outcome<()>;
    fn end(self) -> Found;
}

enum Found {
    Cell(Option<Value<'static>>),
    Record,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    /// What the value is, such as "a list".
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("{0}")]
    Fatal(Error),
}

type Outcome<T = Found> = Result<T, Failure>;

impl ser::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        Self::Fatal(Error::input(format!("a record cannot be serialised ({message})")))
    }
}

/// The serializer. It returns a scalar, and hands the fields of anything else to its sink.
struct Reader<S>(S);

/// The serializer of a map, with the key whose value comes next.
struct MapReader<S>(S, String);

macro_rules! scalars {
    ($($method:ident($($argument:tt: $type:ty),*) => $cell:expr;)+) => {
        $(fn $method(self, $($argument: $type),*) -> Outcome {
            Ok(Found::Cell($cell))
        })+
    };
}

macro_rules! unsupported {
    ($($method:ident($($type:ty),*) -> $output:ty = $what:literal;)+) => {
        $(fn $method(self, $(_: $type),*) -> Outcome<$output> {
            Err(Failure::Unsupported($what))
        })+
    };
}

type Never = Impossible<Found, Failure>;
type Name = &'static str;

impl<S: Sink> ser::Serializer for Reader<S> {
    type Ok = Found;
    type Error = Failure;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = MapReader<S>;
    type SerializeStruct = Self;
    type SerializeStructVariant = Never;

    scalars! {
        serialize_bool(truth: bool) => Some(Value::Bool(truth));
        serialize_i8(n: i8) => Some(Value::Integer(n.into()));
        serialize_i16(n: i16) => Some(Value::Integer(n.into()));
        serialize_i32(n: i32) => Some(Value::Integer(n.into()));
        serialize_i64(n: i64) => Some(Value::Integer(n.into()));
        serialize_i128(n: i128) => Some(Value::Integer(n));
        serialize_u8(n: u8) => Some(Value::Integer(n.into()));
        serialize_u16(n: u16) => Some(Value::Integer(n.into()));
        serialize_u32(n: u32) => Some(Value::Integer(n.into()));
        serialize_u64(n: u64) => Some(Value::Integer(n.into()));
        serialize_u128(n: u128) => Some(n.try_into().map_or(Value::Text(n.to_string().into()), Value::Integer));
        serialize_f32(number: f32) => Value::number(number.into());
        serialize_f64(number: f64) => Value::number(number);
        serialize_char(letter: char) => Some(Value::Text(letter.to_string().into()));
        serialize_str(text: &str) => Some(Value::Text(text.to_owned().into()));
        serialize_unit_variant(_: Name, _: u32, variant: Name) => Some(Value::Text(variant.into()));
        serialize_none() => None;
        serialize_unit() => None;
        serialize_unit_struct(_: Name) => None;
    }

    unsupported! {
        serialize_bytes(&[u8]) -> Found = "bytes";
        serialize_seq(Option<usize>) -> Never = "a list";
        serialize_tuple(usize) -> Never = "a list";
        serialize_tuple_struct(Name, usize) -> Never = "a list";
        serialize_tuple_variant(Name, u32, Name, usize) -> Never = "a variant with data";
        serialize_struct_variant(Name, u32, Name, usize) -> Never = "a variant with data";
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        _: &T,
    ) -> Outcome {
        Err(Failure::Unsupported("a variant with data"))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_map(self, _: Option<usize>) -> Outcome<MapReader<S>> {
        Ok(MapReader(self.0, String::new()))
    }

    fn serialize_struct(self, _: Name, _: usize) -> Outcome<Self> {
        Ok(self)
    }
}

impl<S: Sink> ser::SerializeStruct for Reader<S> {
    type Ok = Found;
    type Error = Failure;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Outcome<()> {
        self.0.field(name, value)
    }

    /// `skip_serializing_if` nearly always skips a `None`.
    fn skip_field(&mut self, name: Name) -> Outcome<()> {
        self.0.field(name, &())
    }

    fn end(self) -> Outcome {
        Ok(self.0.end())
    }
}

impl<S: Sink> ser::SerializeMap for MapReader<S> {
    type Ok = Found;
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome<()> {
        self.1 = match key.serialize(Reader(Scalar))? {
            Found::Cell(Some(Value::Text(name))) => name.into_owned(),
            Found::Cell(Some(other)) => other.to_label().to_string(),
            _ => return Err(Failure::Unsupported("a nested record")),
        };
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
        self.0.field(&self.1, value)
    }

    fn end(self) -> Outcome {
        Ok(self.0.end())
    }
}
