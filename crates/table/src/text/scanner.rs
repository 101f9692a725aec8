//! Finds delimiters (separators and line ends) by bit masks of 64 bytes, as simdjson does, so that a
//! cell costs no loop over its bytes.

use tuidao_core::simd::vectorized;

#[derive(Clone, Copy)]
pub struct DelimiterScanner {
    separators: [u8; 2],
    /// A bit for each of the 64 bytes from `base`, set at a delimiter and past the end of the text.
    mask: u64,
    base: usize,
}

impl DelimiterScanner {
    pub fn new(separators: [u8; 2], bytes: &[u8]) -> Self {
        Self { separators, mask: Self::mask(separators, bytes), base: 0 }
    }

    /// Takes the `mask` of the window at `base`, which the caller has at hand.
    #[inline(always)]
    pub fn move_to(&mut self, base: usize, mask: u64) {
        (self.base, self.mask) = (base, mask);
    }

    /// The first delimiter from `at` on.
    #[inline(always)]
    pub fn next(&mut self, bytes: &[u8], mut at: usize) -> usize {
        loop {
            if at.wrapping_sub(self.base) < 64 {
                let ahead = self.mask >> (at - self.base);
                if ahead != 0 {
                    return at + ahead.trailing_zeros() as usize;
                }
                at = self.base + 64;
            }
            (self.base, self.mask) = (at, Self::mask(self.separators, &bytes[at..]));
        }
    }

    #[inline(never)]
    fn mask([first, second]: [u8; 2], bytes: &[u8]) -> u64 {
        let is_delimiter = move |byte| (byte == first) | (byte == second) | is_line_end(byte);
        vectorized(
            #[inline(always)]
            move || Window::new(bytes).mask(is_delimiter),
        )
    }
}

#[inline(always)]
pub fn is_line_end(byte: u8) -> bool {
    (byte == b'\n') | (byte == b'\r')
}

/// The first 64 bytes of some text, with line ends after its end.
pub struct Window([u8; 64]);

impl Window {
    #[inline(always)]
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [b'\n'; 64];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        }))
    }

    /// A bit for each byte, set if it passes `test`. Call it from [`vectorized`] code.
    #[inline(always)]
    pub fn mask(&self, test: impl Fn(u8) -> bool) -> u64 {
        let mut flags = [0; 64];
        for (flag, &byte) in flags.iter_mut().zip(&self.0) {
            *flag = if test(byte) { u8::MAX } else { 0 };
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V4::try_new() {
            return simd.avx512bw._mm512_movepi8_mask(pulp::cast(flags));
        } else if let Some(sse2) = pulp::core_arch::x86::Sse2::try_new() {
            let gather = |sixteen: [u8; 16]| sse2._mm_movemask_epi8(pulp::cast(sixteen)) as u64;
            return flags
                .as_chunks()
                .0
                .iter()
                .rev()
                .fold(0, |mask, &part| mask << 16 | gather(part));
        }
        // The product gathers one bit of each of eight bytes in its top byte.
        let gather = |eight: [u8; 8]| {
            (u64::from_le_bytes(eight) & 0x8040_2010_0804_0201).wrapping_mul(u64::MAX / 255) >> 56
        };
        flags.as_chunks().0.iter().rev().fold(0, |mask, &part| mask << 8 | gather(part))
    }
}
