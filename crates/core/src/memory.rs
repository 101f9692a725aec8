//! Allocations that fail with [`Error::OutOfMemory`], where `vec!` would abort the process.
//!
//! Whatever grows with the input is allocated here.

use bytemuck::Zeroable;

use crate::{Error, Result};

fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// Asks Linux to back a block of 4 MB or more with huge pages, as NumPy does.
///
/// Fresh memory otherwise costs a fault for each 4 KB, which takes longer than filling it.
#[doc(hidden)]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn advise_huge_pages<T>(start: *const T, len: usize) {
    #[cfg(target_os = "linux")]
    if len.saturating_mul(size_of::<T>()) >= 4 << 20 {
        // The advice needs whole pages, which are of 64 KB at most.
        let skipped = start.cast::<u8>().align_offset(1 << 16);
        let bytes = (len * size_of::<T>() - skipped) & !((1 << 16) - 1);
        // SAFETY: this advice changes no content or permission, and an unmapped range is only an error.
        #[expect(unsafe_code)]
        unsafe {
            let first = start.cast::<u8>().wrapping_add(skipped).cast_mut();
            libc::madvise(first.cast(), bytes, libc::MADV_HUGEPAGE);
        }
    }
}

fn advised<T>(values: Vec<T>) -> Vec<T> {
    advise_huge_pages(values.as_ptr(), values.capacity());
    values
}

/// `len` zeros. As with `vec![0; len]`, a page costs nothing until it is written.
pub fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map(advised).map_err(|()| out_of_memory::<T>(len))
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
    Ok(advised(values))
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
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory { bytes })?;
    drop(std::hint::black_box(probe));
    Ok(())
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
