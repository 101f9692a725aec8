//! Statistics of a column's cells, from which its type is inferred. Each block gathers its own, and
//! they merge in the order of the file.

use crate::cell::date::Date;
use crate::cell::number::{MAX_EXACT_INTEGER, Number};
use crate::cell::swar::FastNumber;

/// A cell that a message can point to.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub line: usize,
    pub cell: String,
}

/// A cell, the line where it first stands, and how often it does.
#[derive(Clone, Copy)]
pub struct Occurrence<'a> {
    pub cell: &'a str,
    pub line: usize,
    pub count: usize,
}

/// How many cells are of some sort, and the first of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub count: usize,
    pub first: Option<Box<Example>>,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, seen: Occurrence) {
        self.count += seen.count;
        if self.first.is_none() {
            self.start(seen);
        }
    }

    #[cold]
    fn start(&mut self, seen: Occurrence) {
        let cell = seen.cell.chars().take(64).collect();
        self.first = Some(Box::new(Example { line: seen.line, cell }));
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        let line = |tally: &Self| tally.first.as_ref().map_or(usize::MAX, |first| first.line);
        if line(other) < line(self) {
            self.first.clone_from(&other.first);
        }
    }
}

/// A rough count of distinct values, by linear counting: the hash of each sets one of 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DistinctSketch(u64);

impl DistinctSketch {
    #[inline]
    fn add(&mut self, bits: u64) {
        // Fibonacci hashing: the multiplier is 2⁶⁴ over the golden ratio.
        self.0 |= 1 << ((bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58);
    }

    fn add_text(&mut self, text: &str) {
        // FNV-1a.
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.add(text.bytes().take(32).fold(0, mix));
    }

    pub fn is_few(self) -> bool {
        self.0.count_ones() <= 3
    }

    pub fn is_many(self) -> bool {
        self.0.count_ones() >= 12
    }
}

/// The statistics of some [`FastNumber`]s, in counters that stay in registers.
pub struct FastNumberStats {
    /// A count of twelve bits for each pattern.
    by_pattern: u64,
    is_saturated: bool,
    distinct: DistinctSketch,
    zero_padded: usize,
    negatives: u64,
    lengths: u64,
}

impl FastNumberStats {
    /// The most numbers that the counters hold.
    pub const CAPACITY: usize = (1 << 12) - 1;

    pub fn new(so_far: &ColumnStats) -> Self {
        let distinct = so_far.distinct_numbers;
        Self {
            by_pattern: 0,
            is_saturated: distinct.is_many(),
            distinct,
            zero_padded: 0,
            negatives: 0,
            lengths: 0,
        }
    }

    /// Counts `fast` if `is_taken`. It has no branch, so a loop of calls vectorises.
    #[inline(always)]
    pub fn add(&mut self, fast: FastNumber, is_taken: bool) {
        let is_whole = is_taken & (fast.pattern == 0);
        self.by_pattern += u64::from(is_taken) << (12 * fast.pattern % 64);
        let mut sketch = DistinctSketch(0);
        sketch.add(fast.with_point.to_bits());
        self.distinct.0 |= if is_taken & !self.is_saturated { sketch.0 } else { 0 };
        self.lengths |= u64::from(is_whole) << (fast.len % 64);
        self.zero_padded += usize::from(is_whole & fast.is_zero_padded);
        self.negatives += u64::from(is_whole & (fast.value < 0.0));
    }
}

#[inline(always)]
fn is_zero_padded(cell: &[u8]) -> bool {
    (cell.len() > 1) & (cell.first() == Some(&b'0'))
}

/// What tells numbers with a decimal comma from a survey's lists of choices, such as "2,3".
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CommaStats {
    /// Whether a cell can be no such list, as "-2,3", "2,05", "2,0" and "3,3" cannot. Once it is
    /// set, the other fields are no longer kept up.
    pub is_decimal: bool,
    /// Whether there are cells like "3,1", and cells like "3,10", which as numbers would be one.
    pub has_one_digit: bool,
    pub has_trailing_zero: bool,
}

impl CommaStats {
    /// Takes a cell that is a number.
    pub fn add(&mut self, cell: &str) {
        let Some((first, second)) = cell.split_once(',') else { return };
        let is_choice =
            |digits: &str| matches!(digits.as_bytes(), [b'0'..=b'9'] | [b'1'..=b'9', b'0'..=b'9']);
        // Choices may all have two digits, as in "01,04".
        let are_padded = first.len() == 2 && first.starts_with('0') && second.len() == 2;
        if (is_choice(first) && is_choice(second) || are_padded) && first != second && second != "0"
        {
            self.has_one_digit |= second.len() == 1;
            self.has_trailing_zero |= second.ends_with('0');
        } else {
            self.is_decimal = true;
        }
    }

    fn merge(&mut self, other: Self) {
        self.is_decimal |= other.is_decimal;
        self.has_one_digit |= other.has_one_digit;
        self.has_trailing_zero |= other.has_trailing_zero;
    }
}

/// The most units that are told apart. Cells with further ones count as text.
const UNITS: usize = 4;

/// Missing cells show nothing, and are not counted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnStats {
    /// Numbers without a unit, and those with each unit.
    pub bare: Tally,
    pub units: Vec<(String, Tally)>,
    pub distinct_numbers: DistinctSketch,
    /// Numbers that only a decimal point explains, and those that only a decimal comma does.
    pub only_with: [Tally; 2],
    /// Numbers like 1.234, and those like 1,234.
    pub ambiguous_mark: [Tally; 2],
    pub commas: CommaStats,
    pub infinite: Tally,
    /// Numbers of nothing but digits; of those, the ones like 007, and the ones that `f64` rounds.
    pub whole: usize,
    pub zero_padded: usize,
    pub inexact: usize,
    /// Whether a whole number is below zero, as codes are not.
    pub has_negative: bool,
    /// A bit for each length that whole numbers have.
    pub lengths: u64,

    pub dates: Tally,
    /// For each order, the dates that are none in that order.
    pub invalid_in_order: [Tally; 3],
    /// For each order, the dates that it reads otherwise than the next order does.
    pub order_matters: [Tally; 3],
    /// For each order, the dates whose two-digit year may be of either century.
    pub unclear_century: [Tally; 3],

    pub texts: Tally,
    pub distinct_texts: DistinctSketch,
    /// Whether the file itself says that the column holds text.
    pub declared_text: bool,
}

impl ColumnStats {
    #[inline(always)]
    pub fn add_number(&mut self, number: Number, unit: &str, seen: Occurrence) {
        if unit.is_empty() {
            self.bare.add(seen);
        } else if let Some(tally) = self.unit(unit) {
            tally.add(seen);
        } else {
            return self.add_text(seen);
        }
        let [point, comma] = number.values;
        let value = if point.is_nan() { comma } else { point };
        self.distinct_numbers.add(value.to_bits());
        if number.whole {
            self.whole += seen.count;
            self.has_negative |= value < 0.0;
            self.lengths |= 1 << seen.cell.len().min(63);
            if is_zero_padded(seen.cell.as_bytes()) {
                self.zero_padded += seen.count;
            }
            if value.abs() >= MAX_EXACT_INTEGER as f64 {
                self.inexact += seen.count;
            }
        } else if point.is_nan() || comma.is_nan() {
            self.only_with[usize::from(point.is_nan())].add(seen);
            if point.is_nan() {
                self.commas.add(seen.cell);
            }
        } else if point != comma {
            self.ambiguous_mark[usize::from(comma.abs() < point.abs())].add(seen);
        }
        if value.is_infinite() {
            self.infinite.add(seen);
        }
    }

    /// A bit for each [`FastNumber::pattern`], set if its tallies have their first cell, and so need only counts.
    pub fn patterns_seen(&self) -> u64 {
        let ([a, b], [c, d]) = (&self.only_with, &self.ambiguous_mark);
        let tallies = [d, c, b, a, &self.bare].into_iter().filter(|_| self.bare.count > 0);
        tallies.fold(0, |seen, tally| seen << 1 | u64::from(tally.count > 0))
    }

    pub fn add_fast(&mut self, fast_stats: &FastNumberStats) {
        let counts = [0, 1, 2, 3, 4].map(|pattern| {
            (fast_stats.by_pattern >> (12 * pattern)) as usize & FastNumberStats::CAPACITY
        });
        let [whole, marked @ ..] = counts;
        for (tally, count) in self.only_with.iter_mut().chain(&mut self.ambiguous_mark).zip(marked)
        {
            tally.count += count;
        }
        self.bare.count += counts.iter().sum::<usize>();
        self.whole += whole;
        self.zero_padded += fast_stats.zero_padded;
        self.has_negative |= fast_stats.negatives > 0;
        self.lengths |= fast_stats.lengths;
        self.distinct_numbers.0 |= fast_stats.distinct.0;
    }

    fn unit(&mut self, unit: &str) -> Option<&mut Tally> {
        if self.units.len() < UNITS && self.units.iter().all(|known| known.0 != unit) {
            self.units.push((unit.to_owned(), Tally::default()));
        }
        self.units.iter_mut().find(|known| known.0 == unit).map(|known| &mut known.1)
    }

    pub fn add_date(&mut self, Date { values, unclear_century }: Date, seen: Occurrence) {
        self.dates.add(seen);
        for order in 0..3 {
            if unclear_century[order] {
                self.unclear_century[order].add(seen);
            }
            if values[order].is_nan() {
                self.invalid_in_order[order].add(seen);
            } else if (values[order] - values[(order + 1) % 3]).abs() > 0.0 {
                self.order_matters[order].add(seen);
            }
        }
    }

    pub fn add_text(&mut self, seen: Occurrence) {
        self.texts.add(seen);
        self.distinct_texts.add_text(seen.cell);
    }

    pub fn merge(&mut self, other: &Self) {
        let tallies = [
            (std::slice::from_mut(&mut self.bare), std::slice::from_ref(&other.bare)),
            (std::slice::from_mut(&mut self.infinite), std::slice::from_ref(&other.infinite)),
            (std::slice::from_mut(&mut self.dates), std::slice::from_ref(&other.dates)),
            (std::slice::from_mut(&mut self.texts), std::slice::from_ref(&other.texts)),
            (&mut self.only_with, &other.only_with),
            (&mut self.ambiguous_mark, &other.ambiguous_mark),
            (&mut self.invalid_in_order, &other.invalid_in_order),
            (&mut self.order_matters, &other.order_matters),
            (&mut self.unclear_century, &other.unclear_century),
        ];
        for (ours, theirs) in tallies {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
        }
        for (unit, theirs) in &other.units {
            match self.unit(unit) {
                Some(ours) => ours.merge(theirs),
                None => self.texts.merge(theirs),
            }
        }
        self.whole += other.whole;
        self.zero_padded += other.zero_padded;
        self.inexact += other.inexact;
        self.has_negative |= other.has_negative;
        self.commas.merge(other.commas);
        self.lengths |= other.lengths;
        self.distinct_numbers.0 |= other.distinct_numbers.0;
        self.distinct_texts.0 |= other.distinct_texts.0;
        self.declared_text |= other.declared_text;
    }

    /// The cells that are not missing.
    pub fn present(&self) -> usize {
        let with_units: usize = self.units.iter().map(|unit| unit.1.count).sum();
        self.bare.count + with_units + self.dates.count + self.texts.count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cell::number::{self, Decimal};
    use crate::cell::swar::{Batch, UNREAD};

    #[test]
    fn the_fast_path_agrees_with_the_plain_parser() {
        let mut state = 1u64;
        let mut draw = |below: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % below
        };
        let symbols: Vec<char> =
            "0000123456789012345678901234567890123456789..,-/:é".chars().collect();
        // These lie halfway between two floats, or next to that.
        let ties = [
            "9007199254740993.0",
            "9007199254740993.001",
            "4503599627370497.50",
            "4503599627370496.5",
        ];
        let random =
            (0..300_000).map(|_| (0..draw(23)).map(|_| symbols[draw(symbols.len())]).collect());
        let (mut taken, mut batch) = ([0; 5], Batch::new());
        for cell in ties.map(String::from).into_iter().chain(random) {
            let text = format!("{}{cell}-", "7,8.-9,1".repeat(3));
            let mut read = |decimal| {
                batch.read(text.as_bytes(), &[(24, 24 + cell.len() as u32)], decimal);
                Some(batch.get(0)).filter(|fast| fast.pattern != UNREAD)
            };
            let Some(fast) = read(Decimal::Point) else { continue };
            let (number, _) = number::parse(&cell).expect(&cell);
            for decimal in [Decimal::Point, Decimal::Comma] {
                assert_eq!(
                    read(decimal).unwrap().value.to_bits(),
                    number.value(decimal).to_bits(),
                    "{cell}"
                );
            }
            let seen = Occurrence { cell: &cell, line: 1, count: 1 };
            let mut plain = ColumnStats::default();
            plain.add_number(number, "", seen);
            let (mut merged, mut fast_stats) = (plain.clone(), FastNumberStats::new(&plain));
            plain.add_number(number, "", seen);
            fast_stats.add(fast, true);
            fast_stats.add(fast, false);
            merged.add_fast(&fast_stats);
            assert_eq!(merged, plain, "{cell}");
            taken[fast.pattern as usize] += 1;
        }
        assert!(taken.iter().all(|&count| count > 100), "{taken:?}");
    }
}
