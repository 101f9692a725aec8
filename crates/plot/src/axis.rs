//! An axis: its range, where a value lies on it, and its ticks.
//!
//! A tick is made as a decimal m × 10ᵉ and only then read as a float, so no rounding shows in its
//! label. Labels are written in full, with no common offset for the reader to add.

use crate::number::{rounded, signed};
use crate::text::{LINE_HEIGHT, Text};

/// Ticks must be hundreds of floats apart, or they could not be spaced evenly. So the margin is at
/// least this share of the values' size.
const MIN_RELATIVE_MARGIN: f64 = 1e-13;
/// The share of the data's range that is left free at each end.
const MARGIN: f64 = 0.04;
/// Smaller steps would be subnormal floats, which lack digits.
const MIN_MARGIN: f64 = 1e-305;
/// The most intervals between ticks.
const MAX_STEPS: f64 = 9.0;

/// How values are spread along an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Linear,
    /// Linear, with ticks at whole numbers alone.
    Integer,
    Log,
}

impl Scale {
    fn apply(self, value: f64) -> f64 {
        if self == Self::Log { value.log10() } else { value }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    scale: Scale,
    /// The ends, as logarithms on a logarithmic axis.
    low: f64,
    high: f64,
    /// In pixels.
    pub length: f64,
}

pub struct Tick {
    /// Pixels from the low end.
    pub offset: f64,
    pub label: Text,
}

impl Axis {
    /// An axis that holds the values from `low` to `high`.
    pub fn new(scale: Scale, (low, high): (f64, f64), length: f64) -> Self {
        let (low, high) = (scale.apply(low), scale.apply(high));
        let size = low.abs().max(high.abs());
        let margin = match scale {
            Scale::Log if low == high => 0.5,
            Scale::Integer if low == high => (0.1 * size).max(1.0),
            _ if low == high && size == 0.0 => 1.0,
            _ if low == high => 0.1 * size,
            _ => MARGIN * high - MARGIN * low,
        };
        let least = match scale {
            Scale::Log => (MIN_MARGIN / 10f64.powf(high)).clamp(MIN_RELATIVE_MARGIN, 0.5),
            _ => MIN_MARGIN,
        };
        let margin = margin.max(MIN_RELATIVE_MARGIN * size).max(least);
        Self {
            scale,
            low: (low - margin).max(f64::MIN),
            high: (high + margin).min(f64::MAX),
            length,
        }
    }

    /// The same axis without the margin beyond 0, so that bars stand on its end.
    pub fn ending_at_zero(self, (low, high): (f64, f64)) -> Self {
        match (low == 0.0, high == 0.0) {
            (true, _) => Self { low: 0.0, ..self },
            (_, true) => Self { high: 0.0, ..self },
            _ => self,
        }
    }

    /// The same axis, longer by so many pixels at its two ends.
    pub fn extended(self, (before, after): (f64, f64)) -> Self {
        let unit = self.high / self.length - self.low / self.length;
        let (low, high) = (self.low - before * unit, self.high + after * unit);
        let length = before + self.length + after;
        Self { low: low.max(f64::MIN), high: high.min(f64::MAX), length, ..self }
    }

    /// The pixels from the low end to `value`.
    pub fn offset(&self, value: f64) -> f64 {
        // The values are halved, as their difference may overflow.
        let from_low = |value: f64| value / 2.0 - self.low / 2.0;
        from_low(self.scale.apply(value)) / from_low(self.high) * self.length
    }

    /// Ticks whose labels have room side by side.
    pub fn horizontal_ticks(&self) -> Vec<Tick> {
        self.ticks(|tick| tick.label.width() + 8.0)
    }

    /// Ticks whose labels have room above each other.
    pub fn vertical_ticks(&self) -> Vec<Tick> {
        self.ticks(|_| LINE_HEIGHT)
    }

    fn ticks(&self, room: impl Fn(&Tick) -> f64) -> Vec<Tick> {
        let labelled = match self.scale {
            Scale::Log => logarithmic(self.low, self.high),
            scale => linear(self.low, self.high, scale == Scale::Integer),
        };
        let tick = |(value, label)| Tick { offset: self.offset(value), label: Text::whole(label) };
        let ticks: Vec<Tick> = labelled.into_iter().map(tick).collect();
        let apart = |(a, b): (&Tick, &Tick)| b.offset - a.offset >= (room(a) + room(b)) / 2.0;
        // However many ticks are dropped, 0 stays.
        let zero = ticks.iter().position(|tick| tick.label.shown == "0").unwrap_or(0);
        let fits = |&stride: &usize| {
            let kept = || ticks.iter().skip(zero % stride).step_by(stride);
            kept().zip(kept().skip(1)).all(apart)
        };
        let stride = (1..=ticks.len()).find(fits).unwrap_or(1);
        ticks.into_iter().skip(zero % stride).step_by(stride).collect()
    }
}

fn decimal(mantissa: i64, exponent: i64) -> f64 {
    format!("{mantissa}e{exponent}").parse().expect("this is the syntax of a float")
}

/// "Nice number" ticks: the multiples from `low` to `high` of a step of 1, 2 or 5 times a power of ten.
fn linear(low: f64, high: f64, whole: bool) -> Vec<(f64, String)> {
    let least =
        (high / MAX_STEPS - low / MAX_STEPS).max(if whole { 1.0 } else { f64::MIN_POSITIVE });
    let power = least.log10().floor() as i64;
    let mut steps = [1, 2, 5].into_iter().map(|digit| (digit, power));
    let (digit, power) = steps.find(|&(m, e)| decimal(m, e) >= least).unwrap_or((1, power + 1));
    let (step, size) = (decimal(digit, power), low.abs().max(high.abs()));
    let is_plain = size < 1e15 && power <= 5 && (power >= -5 || size >= 1e-3);
    let label = |value: f64| match value {
        0.0 => "0".into(),
        _ if is_plain => signed(format!("{value:.*}", (-power).max(0) as usize)),
        _ => signed(format!("{value:e}")),
    };
    let multiples = (low / step).floor() as i64..=(high / step).ceil() as i64;
    let values = multiples.map(|multiple| decimal(multiple * digit, power));
    values.filter(|value| (low..=high).contains(value)).map(|value| (value, label(value))).collect()
}

/// Powers of ten from 10^`low` to 10^`high`; if those are few, 2 and 5 times them too.
fn logarithmic(low: f64, high: f64) -> Vec<(f64, String)> {
    let strides = [1, 2, 5, 10, 20, 50].into_iter();
    let stride = strides.into_iter().find(|&s| (high - low) / s as f64 <= MAX_STEPS).unwrap_or(100);
    let label = |value: f64| match low >= -5.0 && high < 6.0 {
        true => rounded(value, 1),
        false => format!("{value:e}"),
    };
    for digits in [&[1][..], &[1, 2, 5]] {
        let powers = (low.floor() as i64..=high.ceil() as i64).filter(|power| power % stride == 0);
        let values = powers.flat_map(|power| digits.iter().map(move |&m| decimal(m, power)));
        let values: Vec<f64> = values.filter(|v| (low..=high).contains(&v.log10())).collect();
        if values.len() >= 3 {
            return values.into_iter().map(|value| (value, label(value))).collect();
        }
    }
    linear(10f64.powf(low).max(f64::MIN_POSITIVE), 10f64.powf(high).min(f64::MAX), false)
}
