//! SWAR (SIMD within a register) parsing, the fast path for most numbers: a sign,
//! and up to 19 digits with at most one mark.
//!
//! A loop over digits mispredicts its end whenever lengths vary. So eight bytes at a time, from the
//! cell's end, are taken as one integer, in which all digits are checked and summed at once.

use super::number::{Decimal, MAX_EXACT_INTEGER};

/// A number that the fast path has read.
#[derive(Clone, Copy)]
pub struct FastNumber {
    pub value: f64,
    /// 0 if it has no mark; 1 or 2 if only a decimal point or comma explains it; 3 or 4 if it is
    /// like 1.234 or 1,234.
    pub pattern: usize,
    /// The value under a decimal point.
    pub with_point: f64,
}

const POWERS_OF_TEN: [u64; 20] = {
    let (mut powers, mut n) = ([1; 20], 1);
    while n < 20 {
        powers[n] = 10 * powers[n - 1];
        n += 1;
    }
    powers
};

/// The number in `text[start..end]`, if the fast path can read it. That takes eight bytes of
/// text before each word ends, so the first cell of a text may fail.
#[inline(always)]
pub fn parse(text: &[u8], start: usize, end: usize, decimal: Decimal) -> Option<FastNumber> {
    let negative = *text.get(start)? == b'-';
    let first = start + usize::from(negative);
    let len = end.checked_sub(first).filter(|len| (1..=20).contains(len))?;
    let Word { mut value, mut digits, mut mark } = word(text.get(..end)?, len.min(8))?;
    let mut read = 8;
    while read < len {
        let next = word(&text[..end - read], (len - read).min(8))?;
        if next.mark.is_some() && mark.is_some() || digits + next.digits > 19 {
            return None;
        }
        mark = mark.or(next.mark.map(|(byte, after)| (byte, after + digits)));
        value += next.value * POWERS_OF_TEN[digits];
        (digits, read) = (digits + next.digits, read + 8);
    }

    let signed = |value: f64| f64::from_bits(value.to_bits() | u64::from(negative) << 63);
    let Some((mark, after)) = mark else {
        let number = signed(value as i64 as f64);
        return (value < MAX_EXACT_INTEGER).then_some(FastNumber {
            value: number,
            pattern: 0,
            with_point: number,
        });
    };
    let comma = mark == b',';
    if !(comma || mark == b'.') || digits == 0 {
        return None;
    }
    let fraction = signed(divide(value, after));
    if after == 3 && (4..=6).contains(&digits) && text[first] != b'0' {
        let grouped = signed(value as i64 as f64);
        let under = |decimal| if comma == (decimal == Decimal::Comma) { fraction } else { grouped };
        let pattern = 3 + usize::from(comma);
        return Some(FastNumber {
            value: under(decimal),
            pattern,
            with_point: under(Decimal::Point),
        });
    }
    Some(FastNumber { value: fraction, pattern: 1 + usize::from(comma), with_point: fraction })
}

/// Up to eight bytes, of which at most one is no digit.
struct Word {
    value: u64,
    digits: usize,
    /// That byte, and the number of digits after it.
    mark: Option<(u8, usize)>,
}

/// The last `len` bytes of `text`, from one to eight.
#[inline(always)]
fn word(text: &[u8], len: usize) -> Option<Word> {
    const ONES: u64 = u64::MAX / 255;
    let bytes = u64::from_le_bytes(*text.last_chunk()?);
    // Each digit becomes its value, and what precedes the `len` bytes becomes zeros.
    let digits = (bytes ^ (ONES * 0x30)) & u64::MAX << (64 - 8 * len);
    // Adding 0x76 carries a byte past 0x7f if it is over 9.
    let others = (((digits & (ONES * 0x7f)) + ONES * 0x76) | digits) & (ONES * 0x80);
    if others == 0 {
        return Some(Word { value: sum(digits), digits: len, mark: None });
    }
    // The digits before the mark move up into its place.
    let (shift, before) = (others.trailing_zeros() - 7, (others >> 7) - 1);
    others.is_power_of_two().then(|| Word {
        value: sum((digits & before) << 8 | digits & (!before << 8)),
        digits: len - 1,
        mark: Some(((bytes >> shift) as u8, 7 - shift as usize / 8)),
    })
}

/// The integer of eight digits, a byte each with the first one lowest: pairs are joined, then pairs
/// of pairs, and so on.
#[inline(always)]
fn sum(digits: u64) -> u64 {
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// `digits / 10^exponent`, correctly rounded.
#[inline(always)]
fn divide(digits: u64, exponent: usize) -> f64 {
    const FLOATS: [f64; 20] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
        1e17, 1e18, 1e19,
    ];
    if digits <= MAX_EXACT_INTEGER {
        // Both are exact as `f64`, as powers of ten are up to 10²², so there is one rounding.
        return digits as i64 as f64 / FLOATS[exponent];
    }
    let power = POWERS_OF_TEN[exponent];
    // With both shifted to their top bit, the quotient has 63 or 64 bits. Any remainder sets the
    // lowest, so that rounding to 53 bits can tell a tie from what lies just above it.
    let (up, down) = (digits.leading_zeros(), power.leading_zeros());
    let (dividend, divisor) = (u128::from(digits << up) << 63, u128::from(power << down));
    let quotient = dividend / divisor;
    let bits = quotient as u64 | u64::from(quotient * divisor != dividend);
    bits as f64 * f64::from_bits(u64::from(1023 + down - up - 63) << 52)
}
