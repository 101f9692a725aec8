//! Numbers as people write them: `-1.5e3`, `1.234,5`, `($1,200)`, `$(12.00)`, `12 %`, `5 kg`.
//!
//! A cell cannot always say which mark is the decimal one, so it is read both ways, and its column
//! chooses later.

use serde::{Deserialize, Serialize};

/// A decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    Point,
    Comma,
}

/// A cell that is a number under at least one decimal mark.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    /// The value under a decimal point and under a decimal comma; NaN where it has none.
    pub values: [f64; 2],

    /// Whether it is nothing but digits and a sign.
    pub whole: bool,
}

impl Number {
    /// The value under `decimal`, or else the only one that it has.
    #[inline]
    pub fn value(&self, decimal: Decimal) -> f64 {
        let [point, comma] = self.values;
        let (first, second) =
            if decimal == Decimal::Point { (point, comma) } else { (comma, point) };
        if first.is_nan() { second } else { first }
    }
}

/// Up to here, every integer is an `f64`.
pub const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// The longest number. `f64::MAX` has 309 digits.
const MAX_NUMBER_BYTES: usize = 400;
/// The most characters before a number's first digit, spaces aside, as in "(-HK$.5)".
const MAX_PREFIX: usize = 6;
const DASHES: [char; 4] = ['-', '−', '–', '—'];

/// "Ł" is the byte of "£" in Windows-1250, which a file with no other letters cannot rule out.
const CURRENCIES: [&str; 25] = [
    "$", "€", "£", "Ł", "¥", "￥", "₹", "₩", "₽", "₺", "₪", "฿", "₫", "US$", "R$", "A$", "C$",
    "HK$", "USD", "EUR", "GBP", "CHF", "CNY", "JPY", "RMB",
];

/// Units that are written with no space before them. Other letters there make a code, as in "12B".
const UNSPACED_UNITS: [&str; 13] =
    ["kg", "g", "mg", "lb", "lbs", "km", "m", "cm", "mm", "ml", "ms", "min", "kWh"];

pub fn is_currency(unit: &str) -> bool {
    CURRENCIES.contains(&unit)
}

/// Whether `unit` is a word such as "kg", and not a currency or a percent sign.
pub fn is_word_unit(unit: &str) -> bool {
    !(unit.is_empty() || unit == "%" || is_currency(unit))
}

/// A number, and the currency, percent sign or word beside it.
pub fn parse(cell: &str) -> Option<(Number, String)> {
    plain(cell).map(|number| (number, String::new())).or_else(|| formatted(cell))
}

/// A number as Rust writes it, except those like 1.234, whose point may separate thousands.
#[inline]
pub fn plain(cell: &str) -> Option<Number> {
    let digits = cell.strip_prefix('-').unwrap_or(cell).as_bytes();
    let before = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let point = digits.get(before) == Some(&b'.');
    if before == 0 || point && digits.len() == before + 4 && before <= 3 {
        return None;
    }
    let value = cell.parse().ok()?;
    Some(Number {
        values: [value, if point { f64::NAN } else { value }],
        whole: before == digits.len(),
    })
}

/// Any other number: with a comma, thousands, a unit, or an unusual sign.
fn formatted(cell: &str) -> Option<(Number, String)> {
    // Spreadsheets' accounting formats write zero as a dash beside the currency.
    let beside_dash = cell.strip_prefix(DASHES).or_else(|| cell.strip_suffix(DASHES));
    if let Some(currency) = beside_dash.map(str::trim).filter(|rest| is_currency(rest)) {
        return Some((Number { values: [0.0; 2], whole: false }, currency.to_owned()));
    }
    let start = cell.chars().filter(|c| !c.is_whitespace());
    if cell.len() > MAX_NUMBER_BYTES || !start.take(MAX_PREFIX + 1).any(char::is_numeric) {
        let value = cell.parse().ok().filter(|value: &f64| value.is_infinite())?;
        return Some((Number { values: [value; 2], whole: false }, String::new()));
    }
    let mut text: String = cell.chars().map(to_ascii).collect();
    let mut signs = String::new();
    if let Some(unbracketed) = without_brackets(&text) {
        (text, signs) = (unbracketed, "-".into());
    }
    let mut rest = text.as_str();
    let mut take_sign = |rest: &mut &str, allowed: &[char]| {
        if let Some(after) = rest.strip_prefix(allowed) {
            signs.push_str(&rest[..1]);
            *rest = after.trim_start();
        }
    };

    take_sign(&mut rest, &['-', '+']);
    let currency = CURRENCIES.into_iter().find(|currency| rest.starts_with(currency));
    rest = rest[currency.map_or(0, str::len)..].trim_start();
    take_sign(&mut rest, &['-', '+']);
    let end = rest.find(|c| !matches!(c, '0'..='9' | '.' | ',' | ' ' | '\'')).unwrap_or(rest.len());
    let digits = rest[..end].trim_end();
    let spaced = digits.len() < end;
    rest = &rest[end..];
    let mut exponent = 0;
    if let Some(power) = rest.strip_prefix(['e', 'E']).and_then(|power| power.parse::<i32>().ok()) {
        (exponent, rest) = (i64::from(Some(power).filter(|_| !spaced)?), "");
    }
    if digits.ends_with(['.', ',']) && !spaced && rest.starts_with('-') {
        // In the price "12,-" the dash stands for no cents, and is no sign.
        rest = rest.trim_start_matches(['-', ' ']);
    } else if !is_word_unit(rest.trim_start_matches(['-', ' '])) {
        take_sign(&mut rest, &['-']);
    }

    let unit = match currency {
        Some(currency) if rest.is_empty() => currency,
        None if !is_word_unit(rest) || is_unit(rest, spaced) => rest,
        _ => return None,
    };
    exponent -= if unit == "%" { 2 } else { 0 };
    let values = [('.', ','), (',', '.')].map(|(mark, group)| {
        let number = ungroup(digits, mark, group).map(|plain| format!("{signs}{plain}e{exponent}"));
        number.and_then(|number| number.parse().ok()).unwrap_or(f64::NAN)
    });
    let readable = values.iter().any(|value| !value.is_nan());
    readable.then(|| (Number { values, whole: false }, unit.to_owned()))
}

/// `text` without the brackets that mark a loss. A currency or a percent sign may stand outside them.
fn without_brackets(text: &str) -> Option<String> {
    let (before, rest) = text.split_once('(')?;
    let (inside, after) = rest.split_once(')')?;
    let is_symbol = |outside: &str| !is_word_unit(outside.trim());
    (is_symbol(before) && is_symbol(after)).then(|| [before, inside.trim(), after].concat())
}

/// The ASCII twin of a full-width or typographic character.
fn to_ascii(c: char) -> char {
    match c {
        '！'..='～' => char::from((u32::from(c) - 0xfee0) as u8),
        '−' | '–' => '-',
        '’' => '\'',
        _ if c.is_whitespace() => ' ',
        _ => c,
    }
}

fn is_unit(word: &str, spaced: bool) -> bool {
    let letter = |c: char| c.is_alphabetic() || "°℃℉‰㎡".contains(c);
    word.len() <= 12
        && word.starts_with(letter)
        && word.chars().all(|c| letter(c) || "/²³".contains(c))
        && (spaced || !word.is_ascii() || UNSPACED_UNITS.contains(&word))
}

/// `digits` with a decimal point and no thousands separators, if these stand where they should.
fn ungroup(digits: &str, mark: char, group: char) -> Option<String> {
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let Some(separator) = whole.chars().find(|&c| c == group || c == ' ' || c == '\'') else {
        return Some(format!("{whole}.{fraction}"));
    };
    let lengths: Vec<usize> = whole.split(separator).map(str::len).collect();
    let [first, middle @ .., 3] = &lengths[..] else { return None };
    // India writes 12,34,567.
    let in_groups = |of: usize| (1..=of).contains(first) && middle.iter().all(|&len| len == of);
    let regular = !whole.starts_with('0') && (in_groups(3) || separator == ',' && in_groups(2));
    regular.then(|| format!("{}.{fraction}", whole.replace(separator, "")))
}
