//! What a column's cells have shown of its type. It is gathered by blocks, and merges in order.

use crate::cell::date::Date;
use crate::cell::number::{EXACT, Number};
use crate::cell::short::Short;

/// A cell that a message can point to.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub line: usize,
    pub cell: String,
}

/// A cell, the line where it first stands, and how often it does.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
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
    pub fn add(&mut self, seen: Sighting) {
        self.count += seen.count;
        if self.first.is_none() {
            self.start(seen);
        }
    }

    #[cold]
    fn start(&mut self, seen: Sighting) {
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

/// A rough count of distinct values: each sets one of 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Variety(u64);

impl Variety {
    #[inline]
    fn add(&mut self, bits: u64) {
        self.0 |= 1 << ((bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58);
    }

    fn add_text(&mut self, text: &str) {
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

/// The evidence of some [`Short`] numbers, in counters that stay in registers.
pub struct Shorts {
    /// Twelve bits for each shape.
    by_shape: u64,
    varied: bool,
    variety: Variety,
    zero_padded: usize,
    lengths: u64,
}

impl Shorts {
    /// The most numbers that the counters hold.
    pub const MOST: usize = (1 << 12) - 1;

    pub fn new(so_far: &Evidence) -> Self {
        let variety = so_far.number_variety;
        Self { by_shape: 0, varied: variety.is_many(), variety, zero_padded: 0, lengths: 0 }
    }

    #[inline(always)]
    pub fn add(&mut self, short: Short, cell: &[u8]) {
        self.by_shape += 1 << (12 * short.shape);
        if !self.varied {
            self.variety.add(short.with_point.to_bits());
        }
        if short.shape == 0 {
            self.lengths |= 1 << cell.len();
            self.zero_padded += usize::from(is_zero_padded(cell));
        }
    }
}

/// 01 to 31 are more often hours, days and months than codes, so two digits do not count.
#[inline(always)]
fn is_zero_padded(cell: &[u8]) -> bool {
    (cell.len() > 2) & (cell.first() == Some(&b'0'))
}

/// The most units that are told apart. Cells with further ones count as text.
const UNITS: usize = 4;

/// Missing cells show nothing, and are not counted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// Numbers without a unit, and those with each unit.
    pub bare: Tally,
    pub units: Vec<(String, Tally)>,
    pub number_variety: Variety,
    /// Numbers that only a decimal point explains, and those that only a decimal comma does.
    pub only_with: [Tally; 2],
    /// Numbers like 1.234, and those like 1,234.
    pub either_mark: [Tally; 2],
    pub infinite: Tally,
    /// Numbers of nothing but digits; of those, the ones like 007, and the ones that `f64` rounds.
    pub whole: usize,
    pub zero_padded: usize,
    pub inexact: usize,
    /// A bit for each length that whole numbers have.
    pub lengths: u64,

    pub dates: Tally,
    /// For each order, the dates that are none in that order.
    pub not_in_order: [Tally; 3],
    /// For each order, the dates that it reads otherwise than the next order does.
    pub order_matters: [Tally; 3],

    pub texts: Tally,
    pub text_variety: Variety,
    /// Whether the file itself says that the column holds text.
    pub declared_text: bool,
}

impl Evidence {
    #[inline(always)]
    pub fn add_number(&mut self, number: Number, unit: &str, seen: Sighting) {
        if unit.is_empty() {
            self.bare.add(seen);
        } else if let Some(tally) = self.unit(unit) {
            tally.add(seen);
        } else {
            return self.add_text(seen);
        }
        let [point, comma] = number.values;
        let value = if point.is_nan() { comma } else { point };
        self.number_variety.add(value.to_bits());
        if number.whole {
            self.whole += seen.count;
            self.lengths |= 1 << seen.cell.len().min(63);
            if is_zero_padded(seen.cell.as_bytes()) {
                self.zero_padded += seen.count;
            }
            if value.abs() >= EXACT as f64 {
                self.inexact += seen.count;
            }
        } else if point.is_nan() || comma.is_nan() {
            self.only_with[usize::from(point.is_nan())].add(seen);
        } else if point != comma {
            self.either_mark[usize::from(comma.abs() < point.abs())].add(seen);
        }
        if value.is_infinite() {
            self.infinite.add(seen);
        }
    }

    /// For each [`Short::shape`], whether its tallies have their first cell, and so need only counts.
    pub fn shapes_seen(&self) -> [bool; 5] {
        let ([a, b], [c, d]) = (&self.only_with, &self.either_mark);
        [&self.bare, a, b, c, d].map(|tally| tally.count > 0 && self.bare.count > 0)
    }

    pub fn add_shorts(&mut self, shorts: &Shorts) {
        let counts =
            [0, 1, 2, 3, 4].map(|shape| (shorts.by_shape >> (12 * shape)) as usize & Shorts::MOST);
        let [whole, marked @ ..] = counts;
        for (tally, count) in self.only_with.iter_mut().chain(&mut self.either_mark).zip(marked) {
            tally.count += count;
        }
        self.bare.count += counts.iter().sum::<usize>();
        self.whole += whole;
        self.zero_padded += shorts.zero_padded;
        self.lengths |= shorts.lengths;
        self.number_variety.0 |= shorts.variety.0;
    }

    fn unit(&mut self, unit: &str) -> Option<&mut Tally> {
        if self.units.len() < UNITS && self.units.iter().all(|known| known.0 != unit) {
            self.units.push((unit.to_owned(), Tally::default()));
        }
        self.units.iter_mut().find(|known| known.0 == unit).map(|known| &mut known.1)
    }

    pub fn add_date(&mut self, Date(values): Date, seen: Sighting) {
        self.dates.add(seen);
        for order in 0..3 {
            if values[order].is_nan() {
                self.not_in_order[order].add(seen);
            } else if (values[order] - values[(order + 1) % 3]).abs() > 0.0 {
                self.order_matters[order].add(seen);
            }
        }
    }

    pub fn add_text(&mut self, seen: Sighting) {
        self.texts.add(seen);
        self.text_variety.add_text(seen.cell);
    }

    pub fn merge(&mut self, other: &Self) {
        let tallies = [
            (std::slice::from_mut(&mut self.bare), std::slice::from_ref(&other.bare)),
            (std::slice::from_mut(&mut self.infinite), std::slice::from_ref(&other.infinite)),
            (std::slice::from_mut(&mut self.dates), std::slice::from_ref(&other.dates)),
            (std::slice::from_mut(&mut self.texts), std::slice::from_ref(&other.texts)),
            (&mut self.only_with, &other.only_with),
            (&mut self.either_mark, &other.either_mark),
            (&mut self.not_in_order, &other.not_in_order),
            (&mut self.order_matters, &other.order_matters),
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
        self.lengths |= other.lengths;
        self.number_variety.0 |= other.number_variety.0;
        self.text_variety.0 |= other.text_variety.0;
        self.declared_text |= other.declared_text;
    }

    /// The cells that are not missing.
    pub fn present(&self) -> usize {
        let with_units: usize = self.units.iter().map(|unit| unit.1.count).sum();
        self.bare.count + with_units + self.dates.count + self.texts.count
    }
}
