//! The two input types.

use std::borrow::Cow;
use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

use super::lanes::{Lanes, Values};

/// `f32` or `f64`.
pub trait Float:
    Sealed
    + bytemuck::Pod
    + Default
    + Debug
    + PartialOrd
    + Into<f64>
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + AddAssign
{
    /// The gap between 1 and the next value of this type.
    const EPSILON: f64;

    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;

    /// `values` as `f64`, borrowed if they already are.
    fn widen(values: &[Self]) -> Cow<'_, [f64]>;
}

/// Moves between a typed slice and the untyped storage of a matrix.
pub trait Sealed: Clone + 'static {
    fn wrap(lanes: Lanes<'_, Self>) -> Values<'_>;
    fn unwrap<'v, 'a>(values: &'v Values<'a>) -> Option<&'v Lanes<'a, Self>>;
}

impl Float for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    fn widen(values: &[Self]) -> Cow<'_, [f64]> {
        values.iter().map(|&value| f64::from(value)).collect()
    }
}

impl Float for f64 {
    const EPSILON: f64 = f64::EPSILON;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }

    fn widen(values: &[Self]) -> Cow<'_, [f64]> {
        values.into()
    }
}

impl Sealed for f32 {
    fn wrap(lanes: Lanes<'_, Self>) -> Values<'_> {
        Values::F32(lanes)
    }

    fn unwrap<'v, 'a>(values: &'v Values<'a>) -> Option<&'v Lanes<'a, Self>> {
        if let Values::F32(lanes) = values { Some(lanes) } else { None }
    }
}

impl Sealed for f64 {
    fn wrap(lanes: Lanes<'_, Self>) -> Values<'_> {
        Values::F64(lanes)
    }

    fn unwrap<'v, 'a>(values: &'v Values<'a>) -> Option<&'v Lanes<'a, Self>> {
        if let Values::F64(lanes) = values { Some(lanes) } else { None }
    }
}
