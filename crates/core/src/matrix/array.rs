//! A column of numbers as a data frame holds it: in its own type, in chunks, with a bitmap of gaps.

use std::borrow::Cow;
use std::ops::Range;

use super::lanes::Sealed;
use crate::cell::Value;

/// Which values of a chunk are present, as in Arrow: bit `offset + i` is 1 if value `i` is.
#[derive(Clone, Copy, Debug)]
pub struct Validity<'a> {
    /// The bits, from the lowest of the first byte.
    pub bits: &'a [u8],
    /// The bit of the first value.
    pub offset: usize,
}

impl Validity<'_> {
    #[inline(always)]
    fn has(self, at: usize) -> bool {
        let bit = self.offset + at;
        self.bits[bit / 8] >> (bit % 8) & 1 == 1
    }
}

/// A type of number that an [`Array`] can hold.
pub trait Primitive: Copy + 'static {
    /// `values`, with their type as a tag.
    fn tagged(values: Cow<'_, [Self]>) -> Numbers<'_>;

    /// The number without rounding, unless it is NaN.
    fn exact(self) -> Option<Value<'static>>;
}

macro_rules! numbers {
    ($($variant:ident($type:ty) => $exact:expr,)+) => {
        /// Adjacent numbers of one type.
        #[derive(Clone)]
        pub enum Numbers<'a> {
            $(#[doc = stringify!($type)] $variant(Cow<'a, [$type]>),)+
        }

        $(impl Primitive for $type {
            fn tagged(values: Cow<'_, [Self]>) -> Numbers<'_> {
                Numbers::$variant(values)
            }

            #[inline]
            fn exact(self) -> Option<Value<'static>> {
                $exact(self.into())
            }
        })+

        impl Numbers<'_> {
            #[inline]
            fn exact(&self, at: usize) -> Option<Value<'static>> {
                match self { $(Self::$variant(values) => values[at].exact(),)+ }
            }

            #[inline]
            fn get(&self, at: usize) -> f64 {
                match self { $(Self::$variant(values) => values[at] as f64,)+ }
            }

            fn copy<U: Sealed>(&self, within: Range<usize>, out: &mut [U]) {
                match self {
                    $(Self::$variant(values) => {
                        let pairs = out.iter_mut().zip(&values[within]);
                        pairs.for_each(|(out, &value)| *out = U::nearest(value as f64));
                    })+
                }
            }
        }
    };
}

fn integer(value: i128) -> Option<Value<'static>> {
    Some(Value::Integer(value))
}

numbers! {
    F32(f32) => Value::number,
    F64(f64) => Value::number,
    I8(i8) => integer,
    I16(i16) => integer,
    I32(i32) => integer,
    I64(i64) => integer,
    U8(u8) => integer,
    U16(u16) => integer,
    U32(u32) => integer,
    U64(u64) => integer,
}

#[derive(Clone)]
struct Chunk<'a> {
    rows: Range<usize>,
    numbers: Numbers<'a>,
    validity: Option<Validity<'a>>,
}

impl Chunk<'_> {
    #[inline(always)]
    fn has(&self, at: usize) -> bool {
        self.validity.is_none_or(|validity| validity.has(at))
    }
}

/// A column of numbers. They are converted as they are read, so borrowed ones are never copied whole.
#[derive(Clone, Default)]
pub struct Array<'a> {
    /// None is empty.
    chunks: Vec<Chunk<'a>>,
}

impl<'a> Array<'a> {
    /// One chunk in which only NaN is a gap.
    pub fn new<T: Primitive>(values: impl Into<Cow<'a, [T]>>) -> Self {
        Self::default().with_chunk(values, None)
    }

    /// These rows, and then `values`. `validity` must have a bit for each.
    #[must_use]
    pub fn with_chunk<T: Primitive>(
        mut self,
        values: impl Into<Cow<'a, [T]>>,
        validity: Option<Validity<'a>>,
    ) -> Self {
        let (values, start) = (values.into(), self.n_rows());
        if !values.is_empty() {
            let rows = start..start + values.len();
            self.chunks.push(Chunk { rows, numbers: T::tagged(values), validity });
        }
        self
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.chunks.last().map_or(0, |chunk| chunk.rows.end)
    }

    #[inline]
    fn chunks_from(&self, row: usize) -> &[Chunk<'a>] {
        &self.chunks[self.chunks.partition_point(|chunk| chunk.rows.end <= row)..]
    }

    /// The number in `row`; NaN for a gap.
    #[inline]
    pub(super) fn get(&self, row: usize) -> f64 {
        let chunk = &self.chunks_from(row)[0];
        let at = row - chunk.rows.start;
        if chunk.has(at) { chunk.numbers.get(at) } else { f64::NAN }
    }

    /// The number in each row, without rounding; `None` for a gap.
    pub(crate) fn values(&self) -> impl Iterator<Item = Option<Value<'static>>> {
        self.chunks.iter().flat_map(|chunk| {
            (0..chunk.rows.len()).map(|at| chunk.numbers.exact(at).filter(|_| chunk.has(at)))
        })
    }

    /// Copies the rows from `first` on into `out`, with NaN for a gap.
    pub(super) fn copy<U: Sealed>(&self, mut first: usize, mut out: &mut [U]) {
        for chunk in self.chunks_from(first) {
            if out.is_empty() {
                break;
            }
            let (start, part) = (first - chunk.rows.start, out.len().min(chunk.rows.end - first));
            let filled;
            (filled, out) = out.split_at_mut(part);
            chunk.numbers.copy(start..start + part, filled);
            if let Some(validity) = chunk.validity {
                for (out, at) in filled.iter_mut().zip(start..) {
                    *out = if validity.has(at) { *out } else { U::nearest(f64::NAN) };
                }
            }
            first += part;
        }
    }

    pub(super) fn is_f32(&self) -> bool {
        self.chunks.iter().all(|chunk| matches!(chunk.numbers, Numbers::F32(_)))
    }

    pub(crate) fn is_float(&self) -> bool {
        self.chunks.iter().all(|chunk| matches!(chunk.numbers, Numbers::F32(_) | Numbers::F64(_)))
    }

    /// The rows as one borrowed slice of `f64`, if they are that.
    pub(super) fn as_f64_slice(&self) -> Option<&'a [f64]> {
        match self.chunks[..] {
            [Chunk { numbers: Numbers::F64(Cow::Borrowed(values)), validity: None, .. }] => {
                Some(values)
            }
            _ => None,
        }
    }
}
