//! Stable partition of a node's rows between its children, with no branch that depends on the data.
//!
//! All sides are looked up before any row moves. Where a row goes depends on the sides before it,
//! so in one loop every cache miss would wait for the last.

/// Scratch space for partitioning up to a given number of rows.
pub struct RowPartitioner {
    /// 1 for a row that goes left, else 0.
    sides: Vec<u8>,
    right: Vec<u16>,
}

impl RowPartitioner {
    /// Space for `max_rows` rows.
    pub fn new(max_rows: usize) -> Self {
        Self { sides: vec![0; max_rows], right: vec![0; max_rows] }
    }

    /// Moves the rows that go left to the front of `order`, and counts them. Each side keeps its order.
    ///
    /// `head_start(order, sides)` may write the sides of the first rows, and returns how many.
    #[inline(never)]
    pub fn partition(
        &mut self,
        order: &mut [u16],
        head_start: impl FnOnce(&[u16], &mut [u8]) -> usize,
        goes_left: impl Fn(usize) -> bool,
    ) -> usize {
        let (sides, right) = (&mut self.sides[..order.len()], &mut self.right[..order.len()]);
        let known = head_start(order, sides);
        for (side, &row) in sides[known..].iter_mut().zip(&order[known..]) {
            *side = goes_left(row.into()).into();
        }
        let (done, mut n_left) = partition_with_simd(order, sides, right);
        for at in done..order.len() {
            // The row is written to both sides, and only its own side's count moves on.
            let row = order[at];
            (order[n_left], right[at - n_left]) = (row, row);
            n_left += usize::from(sides[at]);
        }
        let rest = &mut order[n_left..];
        rest.copy_from_slice(&right[..rest.len()]);
        n_left
    }
}

/// Starts the work with vectors, if there are any. Returns the rows done, and how many went left.
#[cfg(target_arch = "x86_64")]
fn partition_with_simd(order: &mut [u16], sides: &[u8], right: &mut [u16]) -> (usize, usize) {
    use bytemuck::cast;
    const LANES: usize = 16;
    let Some(simd) = pulp::x86::V4::try_new() else {
        return partition_by_shuffles(order, sides, right);
    };
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut done, mut n_left, wide) = (0, 0, simd.avx512f);
            for &sides in sides.as_chunks::<LANES>().0 {
                let rows: [u16; LANES] = order[done..done + LANES].try_into().expect("16 rows");
                let rows = wide._mm512_cvtepu16_epi32(cast(rows));
                let left = simd.avx512bw._mm_test_epi8_mask(cast(sides), cast(sides));
                for (to, mask) in
                    [(&mut order[n_left..], left), (&mut right[done - n_left..], !left)]
                {
                    let packed =
                        wide._mm512_cvtepi32_epi16(wide._mm512_maskz_compress_epi32(mask, rows));
                    to[..LANES].copy_from_slice(&cast::<_, [u16; LANES]>(packed));
                }
                (done, n_left) = (done + LANES, n_left + left.count_ones() as usize);
            }
            (done, n_left)
        },
    )
}

/// The same without AVX-512's compression: for eight rows, a table has the shuffle that packs a side.
#[cfg(target_arch = "x86_64")]
fn partition_by_shuffles(order: &mut [u16], sides: &[u8], right: &mut [u16]) -> (usize, usize) {
    use bytemuck::cast;
    const LANES: usize = 8;
    /// For each set of lanes, the two bytes of each of them in turn.
    static PACK: [[u16; LANES]; 256] = {
        let (mut table, mut at) = ([[0; LANES]; 256], 0);
        while at < 256 * LANES {
            let (set, lane) = (at / LANES, at % LANES);
            table[set][(set % (1 << lane)).count_ones() as usize] = 0x0100 + 0x0202 * lane as u16;
            at += 1;
        }
        table
    };
    let Some(simd) = pulp::x86::V3::try_new() else { return (0, 0) };
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut done, mut n_left) = (0, 0);
            for &sides in sides.as_chunks::<LANES>().0 {
                let rows: [u16; LANES] = order[done..done + LANES].try_into().expect("8 rows");
                // The product gathers the low bits of the eight bytes in its top byte.
                let left =
                    (u64::from_le_bytes(sides).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
                for (to, set) in
                    [(&mut order[n_left..], left), (&mut right[done - n_left..], !left)]
                {
                    let packed =
                        simd.ssse3._mm_shuffle_epi8(cast(rows), cast(PACK[usize::from(set)]));
                    to[..LANES].copy_from_slice(&cast::<_, [u16; LANES]>(packed));
                }
                (done, n_left) = (done + LANES, n_left + left.count_ones() as usize);
            }
            (done, n_left)
        },
    )
}

#[cfg(not(target_arch = "x86_64"))]
fn partition_with_simd(_: &mut [u16], _: &[u8], _: &mut [u16]) -> (usize, usize) {
    (0, 0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn each_side_keeps_its_order(mut order in prop::collection::vec(0..500u16, 0..200)) {
            let (left, right): (Vec<u16>, Vec<u16>) = order.iter().partition(|&&row| row % 3 == 0);
            prop_assert_eq!(super::RowPartitioner::new(200).partition(&mut order, |_, _| 0, |row| row % 3 == 0), left.len());
            prop_assert_eq!(order, [left, right].concat());
        }
    }
}
