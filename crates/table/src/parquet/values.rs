//! What a Parquet column's stored values stand for.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::ParquetError;
use parquet::schema::types::ColumnDescriptor;

use super::damaged;
use crate::MAX_CELL_BYTES;
use crate::block::{Part, Plan};
use crate::cell::date::Date;
use crate::cell::number::{EXACT, Number};
use crate::cell::{Marks, trim};
use crate::evidence::Sighting;

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Plain,
    Unsigned,
    Half,
    /// An integer, to be divided by this power of ten.
    Decimal(i32),
    Days,
    /// An instant, with this many ticks in a second.
    Instant(i64),
    /// A time of day, likewise.
    Time(i64),
}

pub enum Value {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Date(f64),
    Text(ByteArray),
}

/// `None` for bytes that are no text.
pub fn meaning(column: &ColumnDescriptor) -> Option<Meaning> {
    let ticks = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000,
        TimeUnit::MICROS => 1_000_000,
        TimeUnit::NANOS => 1_000_000_000,
    };
    let bytes = matches!(column.physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
    Some(match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) => Meaning::Instant(ticks(&stamp.unit)),
        (Some(LogicalType::Time(time)), _) => Meaning::Time(ticks(&time.unit)),
        (Some(LogicalType::Float16), _) => Meaning::Half,
        (_, ConvertedType::TIMESTAMP_MILLIS) => Meaning::Instant(1_000),
        (_, ConvertedType::TIMESTAMP_MICROS) => Meaning::Instant(1_000_000),
        (_, ConvertedType::DATE) => Meaning::Days,
        (_, ConvertedType::DECIMAL) => Meaning::Decimal(column.type_scale()),
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Meaning::Unsigned,
        (_, ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON) => Meaning::Plain,
        _ if bytes => return None,
        _ => Meaning::Plain,
    })
}

/// The next `rows` values.
pub fn decode(
    reader: &mut ColumnReader,
    meaning: Meaning,
    rows: usize,
) -> Result<Vec<Value>, ParquetError> {
    let seconds =
        |ticks: i64, rate: i64| (ticks / rate) as f64 + (ticks % rate) as f64 / rate as f64;
    // By way of text, so that 1.10 becomes the same number as in a text file.
    let decimal = |digits: i128, scale: i32| match scale {
        0 => Value::Integer(digits),
        _ => Value::Float(format!("{digits}e{}", -i64::from(scale)).parse().unwrap_or(f64::NAN)),
    };
    let integer = |value: i64, unsigned: u64| match meaning {
        Meaning::Unsigned => Value::Integer(unsigned.into()),
        Meaning::Decimal(scale) => decimal(value.into(), scale),
        Meaning::Days => Value::Date(value as f64 * 86_400.0),
        Meaning::Instant(rate) => Value::Date(seconds(value, rate)),
        Meaning::Time(rate) => Value::Float(seconds(value, rate)),
        Meaning::Plain | Meaning::Half => Value::Integer(value.into()),
    };
    let bytes = |bytes: ByteArray| match (meaning, bytes.data()) {
        (Meaning::Half, &[low, high]) => Value::Float(half::f16::from_le_bytes([low, high]).into()),
        (Meaning::Decimal(scale), data) => {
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

/// Adds the value of row `line` to `part`, or says why it cannot.
pub fn push(
    part: &mut Part,
    value: &Value,
    line: usize,
    marks: &Marks,
) -> Result<(), &'static str> {
    let (typed, dated) = (part.plan != Plan::Text, part.dated);
    // The cell is spelled out only if a message may need it.
    let spell = |needed: bool, value: f64| if needed { value.to_string() } else { String::new() };
    let mut number = |value: f64, whole: bool| {
        if marks.has_number(value) {
            return part.store(f64::NAN);
        }
        let cell = &spell(part.evidence.bare.count == 0, value);
        let number = Number { values: [value; 2], whole };
        part.evidence.add_number(number, "", Sighting { cell, line, count: 1 });
        part.store(value);
    };
    match *value {
        Value::Float(x) if typed && x.is_finite() => number(x, false),
        Value::Integer(n) if typed && !dated && n.unsigned_abs() < EXACT.into() => {
            number(n as f64, true)
        }
        Value::Date(at) if typed => {
            let cell = &if part.evidence.dates.count == 0 { spell_date(at) } else { String::new() };
            part.evidence.add_date(Date([at; 3]), Sighting { cell, line, count: 1 });
            part.store(at);
        }
        Value::Null => part.push("", line, marks),
        Value::Bool(truth) => part.push(if truth { "true" } else { "false" }, line, marks),
        Value::Integer(n) => part.push(&n.to_string(), line, marks),
        Value::Float(x) => part.push(&x.to_string(), line, marks),
        Value::Date(at) => part.push(&spell_date(at), line, marks),
        Value::Text(ref bytes) if bytes.len() > MAX_CELL_BYTES => {
            return Err("the cell is longer than the limit; leave the column out with --drop");
        }
        Value::Text(ref bytes) => {
            let cell = str::from_utf8(bytes.data()).map_err(|_| "the cell is not UTF-8 text")?;
            part.evidence.declared_text = true;
            part.push(trim(cell), line, marks);
        }
    }
    Ok(())
}

fn spell_date(seconds: f64) -> String {
    match jiff::Timestamp::from_microsecond((seconds * 1e6).round() as i64) {
        Ok(instant) => instant.to_string().trim_end_matches("T00:00:00Z").to_owned(),
        Err(_) => seconds.to_string(),
    }
}
