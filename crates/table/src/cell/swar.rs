//! SWAR (SIMD within a register) parsing, the fast path for most numbers: a sign,
//! and up to 19 digits with at most one mark.
//!
//! A loop over digits mispredicts its end whenever lengths vary. So eight bytes at a time, from the
//! cell's end, are taken as one integer, in which all digits are checked and summed at once. No step
//! branches, so each is a loop over a batch of cells, which vectorises.

use tuidao_core::simd::vectorized;

use super::number::{Decimal, MAX_EXACT_INTEGER};

/// The most cells in a batch.
pub const BATCH: usize = 64;

const MAX_DIGITS: u64 = 19;
const ONES: u64 = u64::MAX / 255;

/// The pattern of a cell that the fast path cannot read.
pub const UNREAD: u64 = 5;

/// A cell as the fast path has read it.
#[derive(Clone, Copy)]
pub struct FastNumber {
    pub value: f64,
    /// 0 if it has no mark; 1 or 2 if only a decimal point or comma explains it; 3 or 4 if it is
    /// like 1.234 or 1,234. If it is [`UNREAD`], the other fields mean nothing.
    pub pattern: u64,
    /// The value under a decimal point.
    pub with_point: f64,
    /// The length of its cell.
    pub len: u64,
    pub is_zero_padded: bool,
}

/// Some cells of a column, and what has been read of each.
pub struct Batch {
    /// The length without a sign, or 0 once the cell is known to be no such number.
    lens: [u64; BATCH],
    /// The first byte, and above it the first byte after any sign.
    leads: [u64; BATCH],
    /// The eight bytes that are read next.
    words: [u64; BATCH],
    /// The digits as one integer, and the place value of the next word's last digit.
    integers: [u64; BATCH],
    scales: [u64; BATCH],
    /// The mark, or 0, and the number of digits after it.
    marks: [u64; BATCH],
    decimals: [u64; BATCH],
    patterns: [u64; BATCH],
    values: [f64; BATCH],
    with_point: [f64; BATCH],
}

impl Batch {
    pub fn new() -> Self {
        let [lens, leads, words, integers, scales, marks, decimals, patterns] = [[0; BATCH]; 8];
        let [values, with_point] = [[0.0; BATCH]; 2];
        Self { lens, leads, words, integers, scales, marks, decimals, patterns, values, with_point }
    }

    /// What the last [`read`](Self::read) found in a cell.
    #[inline(always)]
    pub fn get(&self, k: usize) -> FastNumber {
        let (value, with_point, pattern) = (self.values[k], self.with_point[k], self.patterns[k]);
        let (first, len) = (self.leads[k] & 0xff, self.lens[k]);
        let is_zero_padded = (len > 1) & (first == u64::from(b'0'));
        FastNumber {
            value,
            pattern,
            with_point,
            len: len + u64::from(first == u64::from(b'-')),
            is_zero_padded,
        }
    }

    /// Reads up to [`BATCH`] `spans` of `text`. That takes eight bytes of text before each word ends, so
    /// the first cells of a text may fail.
    pub fn read(&mut self, text: &[u8], spans: &[(u32, u32)], decimal: Decimal) {
        vectorized(
            #[inline(always)]
            move || {
                for ((lead, len), &(start, end)) in
                    self.leads.iter_mut().zip(&mut self.lens).zip(spans)
                {
                    let pair = bytes_at(text, start as usize);
                    // A cell that lies past the text gets a first byte of 0, and is not read.
                    *lead = u16::from_le_bytes(pair.unwrap_or_default()).into();
                    *len = (end - start).into();
                }
                // Whole vectors are quicker than the exact count. Nothing reads the surplus.
                let (n, mut longest) = (spans.len().next_multiple_of(8).min(BATCH), 0);
                for k in 0..n {
                    let (first, is_negative) =
                        (self.leads[k] & 0xff, self.leads[k] & 0xff == u64::from(b'-'));
                    let len = self.lens[k].wrapping_sub(is_negative.into());
                    self.lens[k] = if (k < spans.len()) & (first != 0) & (len <= MAX_DIGITS + 1) {
                        len
                    } else {
                        0
                    };
                    self.leads[k] = if is_negative { self.leads[k] } else { first << 8 | first };
                    longest = longest.max(self.lens[k]);
                }
                (self.integers, self.scales) = ([0; BATCH], [1; BATCH]);
                (self.marks, self.decimals) = ([0; BATCH], [0; BATCH]);
                for done in (0..longest).step_by(8) {
                    for (word, &(_, end)) in self.words.iter_mut().zip(spans) {
                        let bytes = bytes_at(text, (end as usize).wrapping_sub(done as usize + 8));
                        *word = bytes.map_or(u64::MAX, u64::from_le_bytes);
                    }
                    for k in 0..n {
                        self.add_word(k, done);
                    }
                }
                // Fifteen digits are exact as `f64`.
                if longest < 16 {
                    for k in 0..n {
                        self.finish::<false>(k, decimal);
                    }
                } else {
                    for k in 0..n {
                        self.finish::<true>(k, decimal);
                    }
                }
            },
        );
    }

    /// Takes in the word of cell `k` that lies before its last `done` bytes.
    #[inline(always)]
    fn add_word(&mut self, k: usize, done: u64) {
        let (bytes, half_width) = (self.words[k], 4 * self.lens[k].saturating_sub(done).min(8));
        // Each digit becomes its value, and what precedes the cell becomes zeros.
        let digits = (bytes ^ (ONES * 0x30)) & !(u64::MAX >> half_width >> half_width);
        // Adding 0x76 carries a byte past 0x7f if it is over 9. `other` has the lowest bit of such bytes.
        let other = ((((digits & (ONES * 0x7f)) + ONES * 0x76) | digits) >> 7) & ONES;
        let (has_mark, before) = (other != 0, other.wrapping_sub(1));
        let is = |mark: u8| (bytes ^ (ONES * u64::from(mark))) & other.wrapping_mul(255) == 0;
        let (is_comma, is_first) = (is(b','), (other & before) | self.marks[k] == 0);
        let is_sound = !has_mark | (is_first & (is_comma | is(b'.')));
        // The digits before the mark move up into its place.
        let joined =
            if has_mark { (digits & before) << 8 | digits & (!before << 8) } else { digits };
        self.integers[k] = self.integers[k].wrapping_add(sum(joined).wrapping_mul(self.scales[k]));
        self.scales[k] =
            self.scales[k].wrapping_mul(if has_mark { 10_000_000 } else { 100_000_000 });
        self.marks[k] |= if has_mark { if is_comma { b',' } else { b'.' }.into() } else { 0 };
        // For a mark in byte i, the product's top byte is 7 − i.
        let after = done + (other.wrapping_mul(0x0706_0504_0302_0100) >> 56);
        self.decimals[k] |= if has_mark { after } else { 0 };
        self.lens[k] = if is_sound { self.lens[k] } else { 0 };
    }

    /// Finds the value and the pattern of cell `k`, whose digits may be `LONG` for an `f64`.
    #[inline(always)]
    fn finish<const LONG: bool>(&mut self, k: usize, decimal: Decimal) {
        let (integer, decimals, lead) = (self.integers[k], self.decimals[k], self.leads[k]);
        let (has_mark, is_comma) = (self.marks[k] != 0, self.marks[k] == u64::from(b','));
        let n_digits = self.lens[k].wrapping_sub(has_mark.into());
        // Powers of ten are exact up to 10²², so a quotient of an exact integer is rounded once.
        let factor = |bit: u64, factor: f64| if decimals & bit != 0 { factor } else { 1.0 };
        let power =
            factor(1, 1e1) * factor(2, 1e2) * (factor(4, 1e4) * factor(8, 1e8)) * factor(16, 1e16);
        let (whole, is_long) = (integer as f64, LONG & (integer >= MAX_EXACT_INTEGER));
        let (long, is_certain) = if LONG { divide(integer, power) } else { (0.0, true) };
        let fraction = if is_long { long } else { whole / power };

        let is_ambiguous =
            (decimals == 3) & (4..=6).contains(&n_digits) & (lead >> 8 != u64::from(b'0'));
        let under = |decimal| {
            let is_grouped = is_ambiguous & (is_comma != (decimal == Decimal::Comma));
            let size = if is_grouped { whole } else { fraction };
            if lead & 0xff == u64::from(b'-') { -size } else { size }
        };
        (self.values[k], self.with_point[k]) = (under(decimal), under(Decimal::Point));
        let is_read = (1..=MAX_DIGITS).contains(&n_digits) & (!is_long | (has_mark & is_certain));
        let pattern = u64::from(has_mark) + u64::from(is_comma) + 2 * u64::from(is_ambiguous);
        self.patterns[k] = if is_read { pattern } else { UNREAD };
    }
}

/// The `N` bytes from `at`, at the cost of one comparison.
#[inline(always)]
fn bytes_at<const N: usize>(text: &[u8], at: usize) -> Option<[u8; N]> {
    (at <= text.len().checked_sub(N)?).then(|| text[at..at + N].try_into().expect("N bytes"))
}

/// The integer of eight digits, a byte each with the first one lowest: pairs are joined, then pairs
/// of pairs, and so on.
#[inline(always)]
fn sum(digits: u64) -> u64 {
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// `integer / power` for an integer of over 53 bits, and whether that is certain to be correctly rounded.
///
/// The top bits are divided first. A fused multiply-add gives their exact remainder, which with the low
/// bits makes a correction. The sum is right if the correction's own rounding cannot change it.
#[inline(always)]
fn divide(integer: u64, power: f64) -> (f64, bool) {
    const LOW_BITS: u64 = (1 << 11) - 1;
    let (high, low) = ((integer & !LOW_BITS) as f64, (integer & LOW_BITS) as f64);
    let quotient = high / power;
    let correction = ((-quotient).mul_add(power, high) + low) / power;
    let margin = 16.0 * f64::EPSILON * correction;
    let (below, above) = (quotient + (correction - margin), quotient + (correction + margin));
    (below, below == above)
}
