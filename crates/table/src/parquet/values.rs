//! What a Parquet column's stored values stand for.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::ParquetError;
use parquet::schema::types::ColumnDescriptor;
use tuidao_core::cell::text::trim;
use tuidao_core::{Error, Remedy, Result};

use super::error::damaged;
use crate::MAX_CELL_BYTES;
use crate::block::{ColumnChunk, ParseMode};
use crate::cell::MissingValues;
use crate::cell::date::Date;
use crate::cell::number::{MAX_EXACT_INTEGER, Number};
use crate::stats::Occurrence;

#[derive(Clone, Copy, PartialEq)]
pub enum ValueType {
    Plain,
    Unsigned,
    Half,
    /// An integer, to be divided by this power of ten.
    Decimal(i32),
    Days,
    /// An instant, with this many ticks in a second.
    Instant(i64),
    /// A time of day or a duration, likewise.
    Time(i64),
}

#[derive(Clone)]
pub enum Value {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Date(f64),
    Text(ByteArray),
    /// Text of no declared type, from the name of a partition.
    Cell(Arc<str>),
}

/// `None` for bytes that are no text. `duration_rate` is the ticks in a second of a declared duration.
pub fn value_type(
    column: &ColumnDescriptor,
    duration_rate: Option<i64>,
    durations_as_ticks: bool,
) -> Option<ValueType> {
    let ticks = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000,
        TimeUnit::MICROS => 1_000_000,
        TimeUnit::NANOS => 1_000_000_000,
    };
    let bytes = matches!(column.physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
    Some(match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) => ValueType::Instant(ticks(&stamp.unit)),
        (Some(LogicalType::Time(time)), _) => ValueType::Time(ticks(&time.unit)),
        (Some(LogicalType::Float16), _) => ValueType::Half,
        (_, ConvertedType::TIMESTAMP_MILLIS) => ValueType::Instant(1_000),
        (_, ConvertedType::TIMESTAMP_MICROS) => ValueType::Instant(1_000_000),
        (_, ConvertedType::DATE) => ValueType::Days,
        (_, ConvertedType::DECIMAL) => ValueType::Decimal(column.type_scale()),
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => ValueType::Unsigned,
        (_, ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON) => ValueType::Plain,
        _ if bytes => return None,
        _ if durations_as_ticks => ValueType::Plain,
        // fastparquet stores a duration as a time, with no logical type.
        (_, ConvertedType::TIME_MILLIS) => ValueType::Time(1_000),
        (_, ConvertedType::TIME_MICROS) => ValueType::Time(1_000_000),
        _ => duration_rate.map_or(ValueType::Plain, ValueType::Time),
    })
}

/// The next `rows` values.
pub fn decode(
    reader: &mut ColumnReader,
    value_type: ValueType,
    rows: usize,
) -> Result<Vec<Value>, ParquetError> {
    let seconds =
        |ticks: i64, rate: i64| (ticks / rate) as f64 + (ticks % rate) as f64 / rate as f64;
    // By way of text, so that 1.10 becomes the same number as in a text file.
    let decimal = |digits: i128, scale: i32| match scale {
        0 => Value::Integer(digits),
        _ => Value::Float(format!("{digits}e{}", -i64::from(scale)).parse().unwrap_or(f64::NAN)),
    };
    let integer = |value: i64, unsigned: u64| match value_type {
        ValueType::Unsigned => Value::Integer(unsigned.into()),
        ValueType::Decimal(scale) => decimal(value.into(), scale),
        ValueType::Days => Value::Date(value as f64 * 86_400.0),
        ValueType::Instant(rate) => Value::Date(seconds(value, rate)),
        ValueType::Time(rate) => Value::Float(seconds(value, rate)),
        ValueType::Plain | ValueType::Half => Value::Integer(value.into()),
    };
    let bytes = |bytes: ByteArray| match (value_type, bytes.data()) {
        (ValueType::Half, &[low, high]) => {
            Value::Float(half::f16::from_le_bytes([low, high]).into())
        }
        (ValueType::Decimal(scale), data) => {
            // Big-endian two's complement, of any length.
            let sign = -i128::from(data.first().is_some_and(|&byte| byte >= 128));
            let exact = data
                .iter()
                .try_fold(sign, |sum, &byte| Some(sum.checked_mul(256)? + i128::from(byte)));
            let rounded =
                || data.iter().fold(sign as f64, |sum, &byte| sum * 256.0 + f64::from(byte));
            exact.map_or_else(
                || Value::Float(rounded() / 10f64.powi(scale)),
                |digits| decimal(digits, scale),
            )
        }
        _ => Value::Text(bytes),
    };
    match reader {
        ColumnReader::BoolColumnReader(reader) => read(reader, rows, Value::Bool),
        ColumnReader::Int32ColumnReader(reader) => {
            read(reader, rows, |n| integer(n.into(), (n as u32).into()))
        }
        ColumnReader::Int64ColumnReader(reader) => read(reader, rows, |n| integer(n, n as u64)),
        ColumnReader::Int96ColumnReader(reader) => {
            read(reader, rows, |at| Value::Date(seconds(at.to_micros(), 1_000_000)))
        }
        ColumnReader::FloatColumnReader(reader) => read(reader, rows, |x| Value::Float(x.into())),
        ColumnReader::DoubleColumnReader(reader) => read(reader, rows, Value::Float),
        ColumnReader::ByteArrayColumnReader(reader) => read(reader, rows, bytes),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            read(reader, rows, |fixed| bytes(fixed.into()))
        }
    }
}

fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    convert: impl Fn(T::T) -> Value,
) -> Result<Vec<Value>, ParquetError> {
    let (mut levels, mut stored) = (Vec::new(), Vec::new());
    if reader.read_records(rows, Some(&mut levels), None, &mut stored)?.0 != rows {
        return Err(damaged("a column has fewer rows than the file states"));
    }
    // A column that cannot be null has no levels.
    levels.resize(rows, 1);
    let mut values = stored.into_iter().map(convert);
    let value = |&level: &i16| if level == 0 { Some(Value::Null) } else { values.next() };
    levels.iter().map(value).collect::<Option<_>>().ok_or_else(|| damaged("a column lacks values"))
}

/// Adds the value of row `line` to `chunk`, or says why it cannot.
pub fn push(
    chunk: &mut ColumnChunk,
    value: &Value,
    line: usize,
    missing: &MissingValues,
) -> Result<()> {
    let (typed, known_dates) = (chunk.mode != ParseMode::Text, chunk.known_dates);
    // The cell is spelled out only if a message may need it.
    let spell = |needed: bool, value: f64| if needed { value.to_string() } else { String::new() };
    let mut number = |value: f64, whole: bool| {
        if missing.has_number(value) {
            return chunk.store(f64::NAN);
        }
        let cell = &spell(chunk.stats.bare.count == 0, value);
        let number = Number { values: [value; 2], whole };
        chunk.stats.add_number(number, "", Occurrence { cell, line, count: 1 });
        chunk.store(value);
    };
    match *value {
        Value::Float(x) if typed && x.is_finite() => number(x, false),
        Value::Integer(n)
            if typed && !known_dates && n.unsigned_abs() < MAX_EXACT_INTEGER.into() =>
        {
            number(n as f64, true)
        }
        Value::Date(at) if typed => {
            let cell = &if chunk.stats.dates.count == 0 { spell_date(at) } else { String::new() };
            chunk.stats.add_date(Date::exact(at), Occurrence { cell, line, count: 1 });
            chunk.store(at);
        }
        Value::Null => chunk.push("", line, missing),
        Value::Cell(ref cell) => chunk.push(trim(cell), line, missing),
        Value::Bool(truth) => chunk.push(if truth { "true" } else { "false" }, line, missing),
        Value::Integer(n) => chunk.push(&n.to_string(), line, missing),
        Value::Float(x) => chunk.push(&x.to_string(), line, missing),
        Value::Date(at) => chunk.push(&spell_date(at), line, missing),
        Value::Text(ref bytes) if bytes.len() > MAX_CELL_BYTES => {
            let remedy = Remedy::new("leave the column out with {}").setting_name("drop");
            return Err(Error::input("a cell is longer than the limit").with_remedy(remedy));
        }
        Value::Text(ref bytes) => {
            let cell = str::from_utf8(bytes.data())
                .map_err(|_| Error::input("a cell is not UTF-8 text"))?;
            chunk.stats.declared_text = true;
            chunk.push(trim(cell), line, missing);
        }
    }
    Ok(())
}

/// `value` as a text file would have it.
pub fn spell(value: &Value) -> std::borrow::Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::Bool(truth) => truth.to_string().into(),
        Value::Integer(n) => n.to_string().into(),
        Value::Float(x) if x.is_nan() => "".into(),
        Value::Float(x) => x.to_string().into(),
        Value::Date(at) => spell_date(*at).into(),
        Value::Text(bytes) => String::from_utf8_lossy(bytes.data()),
        Value::Cell(cell) => (**cell).into(),
    }
}

fn spell_date(seconds: f64) -> String {
    match jiff::Timestamp::from_microsecond((seconds * 1e6).round() as i64) {
        Ok(instant) => instant.to_string().trim_end_matches("T00:00:00Z").to_owned(),
        Err(_) => seconds.to_string(),
    }
}
