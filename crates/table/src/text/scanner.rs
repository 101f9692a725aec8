//! Finds delimiters (separators and line ends) by bit masks of 64 bytes, as simdjson does, so that a
//! cell costs no loop over its bytes.

#[derive(Clone, Copy)]
pub struct DelimiterScanner {
    pub separators: [u8; 2],
    /// A bit for each of the 64 bytes from `base`, set at a delimiter and past the end of the text.
    mask: u64,
    base: usize,
}

impl DelimiterScanner {
    pub fn new(separators: [u8; 2], bytes: &[u8]) -> Self {
        Self { separators, mask: Self::mask(separators, bytes), base: 0 }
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
        let window: [u8; 64] = bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [b'\n'; 64];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        });
        let mut flags = [0; 64];
        for (flag, &byte) in flags.iter_mut().zip(&window) {
            *flag =
                u8::from((byte == first) | (byte == second) | (byte == b'\n') | (byte == b'\r'));
        }
        // The product gathers the low bits of eight bytes in its top byte.
        let gather =
            |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        flags.as_chunks().0.iter().rev().fold(0, |mask, eight| mask << 8 | gather(eight))
    }
}
