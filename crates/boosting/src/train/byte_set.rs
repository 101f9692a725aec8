//! Looking up the sides of many rows at once, with AVX-512.
//!
//! A row's side is whether its code is in a set of bytes. Byte shuffles test 64 codes at a time, which
//! gives a bit for every row of the shard. Rows of a node rise, so sixteen of them mostly find their bits
//! within two vectors, where one permutation fetches all. That spares three loads for each row.

use super::binned::MAX_SHARD_ROWS;

/// Testing all codes pays for a node that has one in so many of the shard's rows.
#[cfg(target_arch = "x86_64")]
const MAX_SPARSITY: usize = 40;

/// A set of bytes as two tables, for those below 128 and the rest. Byte b is bit b / 16 % 8 of entry b % 16.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub struct ByteSet([[u8; 16]; 2]);

impl ByteSet {
    /// The bytes for which `members` is true.
    pub fn new(members: &[bool]) -> Self {
        let entry = |half: usize, low: usize| {
            (0..8).fold(0, |bits, bit| bits | u8::from(members[128 * half + 16 * bit + low]) << bit)
        };
        Self(std::array::from_fn(|half| std::array::from_fn(|low| entry(half, low))))
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn contains(&self, byte: u8) -> u8 {
        self.0[usize::from(byte / 128)][usize::from(byte % 16)] >> (byte / 16 % 8) & 1
    }

    /// Writes to `sides` whether it has the code of each of the first `rows`, which rise, and returns how many those
    /// are. The first `n_codes` are in use.
    #[cfg(target_arch = "x86_64")]
    pub fn look_up(
        &self,
        codes: &[u8; MAX_SHARD_ROWS],
        n_codes: usize,
        rows: &[u16],
        sides: &mut [u8],
    ) -> usize {
        use bytemuck::cast;
        use tuidao_core::simd::read_ahead;
        const LANES: usize = 16;
        let Some(simd) = pulp::x86::V4::try_new().filter(|_| rows.len() * MAX_SPARSITY >= n_codes)
        else {
            return 0;
        };
        let (f, bw) = (simd.avx512f, simd.avx512bw);
        simd.vectorize(
            #[inline(always)]
            move || {
                let [below, above] = self.0.map(|table| cast([table; 4]));
                let powers = cast([0x8040_2010_0804_0201u64; 8]);
                let mut bits = [0u64; MAX_SHARD_ROWS / 64 + LANES];
                for (bits, codes) in
                    bits.iter_mut().zip(codes.as_chunks::<64>().0).take(n_codes.div_ceil(64))
                {
                    read_ahead(codes);
                    // A shuffle gives 0 for an index whose top bit is set.
                    let (codes, top) = (cast(*codes), f._mm512_set1_epi8(i8::MIN));
                    let entries = f._mm512_or_si512(
                        bw._mm512_shuffle_epi8(below, codes),
                        bw._mm512_shuffle_epi8(above, f._mm512_xor_si512(codes, top)),
                    );
                    let bit =
                        f._mm512_and_si512(bw._mm512_srli_epi16::<4>(codes), f._mm512_set1_epi8(7));
                    *bits = bw._mm512_test_epi8_mask(entries, bw._mm512_shuffle_epi8(powers, bit));
                }
                let words: &[u32] = bytemuck::cast_slice(&bits);
                for (rows, sides) in
                    rows.as_chunks::<LANES>().0.iter().zip(sides.as_chunks_mut::<LANES>().0)
                {
                    let first = usize::from(rows[0]) % MAX_SHARD_ROWS / 32;
                    if usize::from(rows[LANES - 1]) / 32 >= first + 2 * LANES {
                        *sides =
                            rows.map(|row| self.contains(codes[usize::from(row) % MAX_SHARD_ROWS]));
                        continue;
                    }
                    let near: [u32; 2 * LANES] =
                        words[first..][..2 * LANES].try_into().expect("32 words");
                    let ([low, high], rows): ([_; 2], _) =
                        (cast(near), f._mm512_cvtepu16_epi32(cast(*rows)));
                    let places = f._mm512_sub_epi32(
                        f._mm512_srli_epi32::<5>(rows),
                        f._mm512_set1_epi32(first as i32),
                    );
                    let found =
                        f._mm512_rorv_epi32(f._mm512_permutex2var_epi32(low, places, high), rows);
                    *sides = cast(
                        f._mm512_cvtepi32_epi8(f._mm512_and_si512(found, f._mm512_set1_epi32(1))),
                    );
                }
            },
        );
        rows.len() / LANES * LANES
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn look_up(&self, _: &[u8; MAX_SHARD_ROWS], _: usize, _: &[u16], _: &mut [u8]) -> usize {
        0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tuidao_core::random::hash;

    use super::*;

    proptest! {
        #[test]
        fn sides_are_those_of_the_table(seed: u64, n_codes in 1..=MAX_SHARD_ROWS, sparsity in 1..40u64) {
            let members = Vec::from_iter((0..256).map(|byte| hash(seed, &[0, byte]) % 2 == 1));
            let codes = std::array::from_fn(|row| hash(seed, &[1, row as u64]) as u8);
            let is_in = |row: &u16| row / 1500 % 4 != 1 && hash(seed, &[2, (*row).into()]).is_multiple_of(sparsity);
            let rows = Vec::from_iter((0..n_codes as u16).filter(is_in));
            let mut sides = vec![0; rows.len()];
            let done = ByteSet::new(&members).look_up(&codes, n_codes, &rows, &mut sides);
            let expected = rows[..done].iter().map(|&row| members[usize::from(codes[usize::from(row)])].into());
            prop_assert_eq!(&sides[..done], Vec::<u8>::from_iter(expected));
        }
    }
}
