//! The two input types.

use std::borrow::Cow;
use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

use super::lanes::Sealed;

/// `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `f32` or `f64`",
    note = "convert features and regression targets, as in `values.iter().map(|&v| v as f64)`",
    note = "for class labels, use a classifier"
)]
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
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self::nearest(value)
    }

    /// `values` as `f64`, borrowed if they already are.
    fn widen(values: &[Self]) -> Cow<'_, [f64]>;
}

impl Float for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;

    fn widen(values: &[Self]) -> Cow<'_, [f64]> {
        values.iter().map(|&value| f64::from(value)).collect()
    }
}

impl Float for f64 {
    const EPSILON: f64 = f64::EPSILON;

    fn widen(values: &[Self]) -> Cow<'_, [f64]> {
        values.into()
    }
}
