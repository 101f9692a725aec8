//! Scratch buffers that only ever grow.

/// The first `len` items of a buffer, which grows if it must.
pub fn grow_to<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}
