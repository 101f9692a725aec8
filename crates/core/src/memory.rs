//! Allocations that fail with [`Error::OutOfMemory`], where `vec!` would abort the process.
//!
//! Whatever grows with the input is allocated here.

use bytemuck::Zeroable;

use crate::{Error, Result};

fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// `len` zeros. As with `vec![0; len]`, a page costs nothing until it is written.
pub fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| out_of_memory::<T>(len))
}

/// `len` copies of `value`.
pub fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut values = with_capacity(len)?;
    values.resize(len, value);
    Ok(values)
}

/// An empty vector with room for `len` values.
pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| out_of_memory::<T>(len))?;
    Ok(values)
}

/// Makes room for `more` values, growing as `push` would.
#[inline]
pub fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    values.try_reserve(more).map_err(|_| out_of_memory::<T>(more.max(values.len())))
}

/// The items of an iterator that knows its length.
pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut values = with_capacity(items.len())?;
    values.extend(items);
    Ok(values)
}

/// Requires that `bytes` could be allocated now.
///
/// It guards work that allocates in many pieces, or inside another library. No page is touched, so
/// the check is cheap.
pub fn ensure(bytes: usize) -> Result<()> {
    // The compiler may remove an allocation that nothing uses.
    with_capacity::<u8>(bytes).map(|probe| drop(std::hint::black_box(probe)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_the_address_space_is_an_error() {
        let huge = usize::MAX / 16;
        assert!(
            matches!(zeros::<f64>(huge), Err(Error::OutOfMemory { bytes }) if bytes == 8 * huge)
        );
        assert!(filled(usize::MAX, 1u32).is_err() && ensure(8 * huge).is_err());
        assert!(reserve(&mut vec![1.0], huge).is_err());
        assert_eq!((zeros::<u8>(2).unwrap(), filled(2, 7).unwrap()), (vec![0, 0], vec![7, 7]));
    }
}
