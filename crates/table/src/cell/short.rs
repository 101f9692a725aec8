//! The kernel for most numbers: a sign and up to 16 bytes of digits with at most one mark.
//!
//! A loop over digits mispredicts its end whenever lengths vary. So the 16 bytes that end with the
//! cell are taken as one integer, in which all digits are checked and summed at once.

use super::number::Decimal;

/// A short number, before its column's decimal mark is applied.
#[derive(Clone, Copy)]
pub struct Short {
    /// Its value if its mark is the decimal one, and if that separates thousands.
    decimal: f64,
    grouped: f64,
    comma: bool,
    /// 0 if it has no mark; 1 or 2 if only a decimal point or comma explains it; 3 or 4 if it is
    /// like 1.234 or 1,234.
    pub shape: usize,
}

impl Short {
    #[inline(always)]
    pub fn value(self, decimal: Decimal) -> f64 {
        let groups = (self.shape > 2) & (self.comma != (decimal == Decimal::Comma));
        if groups { self.grouped } else { self.decimal }
    }
}

const ONES: u128 = u128::MAX / 255;

/// `LAST[n]` selects the last `n` of 16 bytes.
const LAST: [u128; 17] = {
    let (mut masks, mut n) = ([0; 17], 1);
    while n <= 16 {
        masks[n] = u128::MAX << (8 * (16 - n));
        n += 1;
    }
    masks
};

const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// The number in `text[start..end]`, if it is short and at least 16 bytes end with it.
#[inline(always)]
pub fn parse(text: &[u8], start: usize, end: usize) -> Option<Short> {
    let window: &[u8; 16] = text.get(..end)?.last_chunk()?;
    let negative = *text.get(start)? == b'-';
    let len = (end - start).wrapping_sub(negative.into());
    // Each digit becomes its value, and what precedes the cell becomes zeros.
    let digits = (u128::from_le_bytes(*window) ^ (ONES * 0x30)) & LAST.get(len)?;
    // Adding 0x76 carries a byte past 0x7f if it is over 9.
    let others = (((digits & (ONES * 0x7f)) + ONES * 0x76) | digits) & (ONES * 0x80);
    let signed =
        |value: u64| f64::from_bits((value as i64 as f64).to_bits() | u64::from(negative) << 63);
    if others == 0 {
        let value = signed(sum(digits));
        return (1..16).contains(&len).then_some(Short {
            decimal: value,
            grouped: value,
            comma: false,
            shape: 0,
        });
    }
    let at = others.trailing_zeros() as usize / 8 % 16;
    let (after, comma) = (15 - at, window[at] == b',');
    if (others & LAST[after] != 0) | !(comma | (window[at] == b'.')) | (len < 2) {
        return None;
    }
    // The digits before the mark move up into its place. There are at most 15, so their sum is an
    // exact `f64`, as is the power of ten, and the one division rounds correctly.
    let grouped = signed(sum(digits & LAST[after] | (digits & !LAST[after + 1]) << 8));
    let may_group = (after == 3) & (5..=7).contains(&len) & (window[(16 - len) % 16] != b'0');
    let shape = 1 + usize::from(comma) + 2 * usize::from(may_group);
    Some(Short { decimal: grouped / POWERS_OF_TEN[after], grouped, comma, shape })
}

/// The integer of 16 digits, a byte each with the first one lowest: pairs are joined, then pairs of
/// pairs, and so on.
#[inline(always)]
fn sum(digits: u128) -> u64 {
    let eight = |digits: u64| {
        let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        fours.wrapping_mul(10_000 << 32 | 1) >> 32
    };
    eight(digits as u64) * 100_000_000 + eight((digits >> 64) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cell::number;
    use crate::evidence::{Evidence, Shorts, Sighting};

    #[test]
    fn the_kernel_agrees_with_the_plain_parser() {
        let mut state = 1u64;
        let mut draw = |below: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % below
        };
        let symbols: Vec<char> = "00001234567890123456789..,,-/:é".chars().collect();
        let mut taken = [0; 5];
        for _ in 0..300_000 {
            let cell: String = (0..draw(19)).map(|_| symbols[draw(symbols.len())]).collect();
            let text = format!("7,8.-9,123456789,{cell}-");
            let Some(short) = parse(text.as_bytes(), 17, 17 + cell.len()) else { continue };
            let (number, _) = number::parse(&cell).expect(&cell);
            for decimal in [Decimal::Point, Decimal::Comma] {
                assert_eq!(
                    short.value(decimal).to_bits(),
                    number.value(decimal).to_bits(),
                    "{cell}"
                );
            }
            let seen = Sighting { cell: &cell, line: 1, count: 1 };
            let mut plain = Evidence::default();
            plain.add_number(number, "", seen);
            let (mut fast, mut shorts) = (plain.clone(), Shorts::default());
            plain.add_number(number, "", seen);
            shorts.add(short, cell.as_bytes());
            fast.add_shorts(&shorts);
            assert_eq!(fast, plain, "{cell}");
            taken[short.shape] += 1;
        }
        assert!(taken.iter().all(|&count| count > 100), "{taken:?}");
    }
}
