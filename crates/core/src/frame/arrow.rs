//! Frames from Arrow record batches. Numbers are borrowed, in their own types and chunks.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array as ArrowArray, ArrowPrimitiveType, RecordBatch};
use arrow_schema::{DataType, TimeUnit};

use super::column::{Column, ColumnBuilder, Unit};
use super::dictionary::{Dictionary, GAP};
use super::table::{Frame, map_columns};
use crate::cell::{NANOS_PER_SECOND, Value, ValueType};
use crate::matrix::{Array, AsMatrix, Matrix, Primitive, Validity};
use crate::{Error, Result, memory};

type Chunks<'c, 'a> = &'c [&'a dyn ArrowArray];

impl<'a> Frame<'a> {
    /// The rows of `batches`, one after another.
    ///
    /// Fails if their names or types differ. A column of lists, records or bytes is an error only
    /// when a model needs it.
    pub fn from_arrow(batches: &'a [RecordBatch]) -> Result<Self> {
        let Some(first) = batches.first() else { return Ok(Self::new(Some(vec![]), vec![], 0)) };
        let fields = |batch: &'a RecordBatch| {
            batch.schema_ref().fields().iter().map(|field| (field.name(), field.data_type()))
        };
        if let Some(at) = batches.iter().position(|batch| !fields(batch).eq(fields(first))) {
            return Err(Error::input(format!("batch {at} has other columns than batch 0")));
        }
        let n_rows = batches.iter().map(RecordBatch::num_rows).sum();
        let columns = map_columns((n_rows, first.num_columns()), |j| {
            let chunks: Vec<_> = batches.iter().map(|batch| batch.column(j).as_ref()).collect();
            column(&chunks).or_else(Column::unreadable)
        })?;
        Ok(Self::new(Some(fields(first).map(|(name, _)| name.clone()).collect()), columns, n_rows))
    }
}

/// The column of one or more chunks of one type.
fn column<'a>(chunks: Chunks<'_, 'a>) -> Result<Column<'a>> {
    use DataType::*;
    use TimeUnit::*;
    const SECOND: i128 = NANOS_PER_SECOND;
    let (milli, micro) = (SECOND / 1_000, SECOND / 1_000_000);
    match chunks[0].data_type() {
        Float32 => numbers::<Float32Type>(chunks, Unit::Number),
        Float64 => numbers::<Float64Type>(chunks, Unit::Number),
        Int8 => numbers::<Int8Type>(chunks, Unit::Number),
        Int16 => numbers::<Int16Type>(chunks, Unit::Number),
        Int32 => numbers::<Int32Type>(chunks, Unit::Number),
        Int64 => numbers::<Int64Type>(chunks, Unit::Number),
        UInt8 => numbers::<UInt8Type>(chunks, Unit::Number),
        UInt16 => numbers::<UInt16Type>(chunks, Unit::Number),
        UInt32 => numbers::<UInt32Type>(chunks, Unit::Number),
        UInt64 => numbers::<UInt64Type>(chunks, Unit::Number),
        Date32 => numbers::<Date32Type>(chunks, Unit::Date(86_400 * SECOND)),
        Date64 => numbers::<Date64Type>(chunks, Unit::Date(milli)),
        Timestamp(Second, _) => numbers::<TimestampSecondType>(chunks, Unit::Date(SECOND)),
        Timestamp(Millisecond, _) => numbers::<TimestampMillisecondType>(chunks, Unit::Date(milli)),
        Timestamp(Microsecond, _) => numbers::<TimestampMicrosecondType>(chunks, Unit::Date(micro)),
        Timestamp(Nanosecond, _) => numbers::<TimestampNanosecondType>(chunks, Unit::Date(1)),
        Duration(Second) => numbers::<DurationSecondType>(chunks, Unit::Duration(SECOND)),
        Duration(Millisecond) => numbers::<DurationMillisecondType>(chunks, Unit::Duration(milli)),
        Duration(Microsecond) => numbers::<DurationMicrosecondType>(chunks, Unit::Duration(micro)),
        Duration(Nanosecond) => numbers::<DurationNanosecondType>(chunks, Unit::Duration(1)),
        Time32(Second) => numbers::<Time32SecondType>(chunks, Unit::Duration(SECOND)),
        Time32(Millisecond) => numbers::<Time32MillisecondType>(chunks, Unit::Duration(milli)),
        Time64(Microsecond) => numbers::<Time64MicrosecondType>(chunks, Unit::Duration(micro)),
        Time64(Nanosecond) => numbers::<Time64NanosecondType>(chunks, Unit::Duration(1)),
        Boolean => booleans(chunks),
        Float16 => converted::<Float16Type>(chunks, |half| Value::number(half.into())),
        &Decimal32(_, scale) => converted::<Decimal32Type>(chunks, |n| decimal(n, scale)),
        &Decimal64(_, scale) => converted::<Decimal64Type>(chunks, |n| decimal(n, scale)),
        &Decimal128(_, scale) => converted::<Decimal128Type>(chunks, |n| decimal(n, scale)),
        &Decimal256(_, scale) => converted::<Decimal256Type>(chunks, |n| decimal(n, scale)),
        Utf8 => texts(chunks, |chunk| chunk.as_string::<i32>().iter()),
        LargeUtf8 => texts(chunks, |chunk| chunk.as_string::<i64>().iter()),
        Utf8View => texts(chunks, |chunk| chunk.as_string_view().iter()),
        Null => texts(chunks, |chunk| std::iter::repeat_n(None, chunk.len())),
        Dictionary(..) => categories(chunks),
        other => Err(Error::input(format!("x has values of the type {other}"))
            .with_remedy("leave the column out, or turn it into numbers or text")),
    }
}

fn n_rows(chunks: Chunks) -> usize {
    chunks.iter().map(|chunk| chunk.len()).sum()
}

fn validity(chunk: &dyn ArrowArray) -> Option<Validity<'_>> {
    let nulls = chunk.nulls().filter(|nulls| nulls.null_count() > 0)?;
    Some(Validity { bits: nulls.validity(), offset: nulls.offset() })
}

fn numbers<'a, T>(chunks: Chunks<'_, 'a>, unit: Unit) -> Result<Column<'a>>
where
    T: ArrowPrimitiveType<Native: Primitive>,
{
    let array = chunks.iter().fold(Array::default(), |array, &chunk| {
        array.with_chunk(&chunk.as_primitive::<T>().values()[..], validity(chunk))
    });
    Ok(Column::of_array(array, unit))
}

fn booleans<'a>(chunks: Chunks<'_, 'a>) -> Result<Column<'a>> {
    let array = chunks.iter().try_fold(Array::default(), |array, &chunk| {
        let bits = memory::collect(chunk.as_boolean().values().iter().map(u8::from))?;
        Ok::<_, Error>(array.with_chunk(bits, validity(chunk)))
    })?;
    Ok(Column::of_array(array, Unit::Bool))
}

/// By way of text, so that 1.10 becomes the same number as in a file.
fn decimal(digits: impl ToString, scale: i8) -> Option<Value<'static>> {
    let exponent = if scale == 0 { String::new() } else { format!("e{}", -i16::from(scale)) };
    Value::parse(&(digits.to_string() + &exponent), ValueType::Number)
}

fn converted<T: ArrowPrimitiveType>(
    chunks: Chunks,
    convert: impl Fn(T::Native) -> Option<Value<'static>>,
) -> Result<Column<'static>> {
    let mut builder = ColumnBuilder::default();
    let mut values = chunks.iter().flat_map(|chunk| chunk.as_primitive::<T>());
    values.try_for_each(|value| builder.push(value.and_then(&convert)))?;
    Ok(builder.finish())
}

fn texts<'a, I: Iterator<Item = Option<&'a str>>>(
    chunks: Chunks<'_, 'a>,
    cells: impl Fn(&'a dyn ArrowArray) -> I,
) -> Result<Column<'static>> {
    let cells = chunks.iter().flat_map(|&chunk| cells(chunk));
    let values = cells.map(|text| text.map(|text| Value::Text(text.into())));
    Dictionary::of(n_rows(chunks), values).map(Column::of_dictionary)
}

/// Each chunk may have its own levels, in any order, and only those that occur count.
fn categories(chunks: Chunks) -> Result<Column<'static>> {
    let mut dictionary = Dictionary::with_capacity(n_rows(chunks))?;
    for chunk in chunks {
        let (keys, levels) = (chunk.as_any_dictionary().keys(), chunk.as_any_dictionary().values());
        let codes = match keys.data_type() {
            DataType::Int8 => codes::<Int8Type>(keys),
            DataType::Int16 => codes::<Int16Type>(keys),
            DataType::Int32 => codes::<Int32Type>(keys),
            DataType::Int64 => codes::<Int64Type>(keys),
            DataType::UInt8 => codes::<UInt8Type>(keys),
            DataType::UInt16 => codes::<UInt16Type>(keys),
            DataType::UInt32 => codes::<UInt32Type>(keys),
            _ => codes::<UInt64Type>(keys),
        };
        // Levels are read one by one, as a short chunk may use few of very many.
        dictionary.extend_coded(codes, levels.len(), |code| {
            let level = levels.slice(code, 1);
            let level = column(&[&level])?;
            let level = level.dictionary()?;
            Ok::<_, Error>((level.indices()[0] != GAP).then(|| level.values()[0].clone()))
        })?;
    }
    Ok(Column::of_dictionary(dictionary).declared_category())
}

fn codes<T>(keys: &dyn ArrowArray) -> Box<dyn Iterator<Item = Option<usize>> + '_>
where
    T: ArrowPrimitiveType<Native: TryInto<usize>>,
{
    let code = |key: T::Native| key.try_into().unwrap_or(usize::MAX);
    Box::new(keys.as_primitive::<T>().iter().map(move |key| key.map(code)))
}

impl AsMatrix for [RecordBatch] {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        Frame::from_arrow(self)?.to_matrix()
    }

    fn as_frame(&self) -> Result<Option<Frame<'_>>> {
        Frame::from_arrow(self).map(Some)
    }
}

impl AsMatrix for RecordBatch {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        std::slice::from_ref(self).as_matrix()
    }

    fn as_frame(&self) -> Result<Option<Frame<'_>>> {
        std::slice::from_ref(self).as_frame()
    }
}
