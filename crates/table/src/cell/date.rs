//! Dates and times as people write them, as seconds since 1970 in UTC.
//!
//! `01/02/2024` cannot say which part is the day, so a cell is read in every order, and its column
//! chooses later. A time without an offset is taken as UTC.

use std::ops::Range;

use jiff::civil::DateTime;

use crate::DateOrder;

/// Two-digit years that Excel (1930 to 2029) and POSIX (1969 to 2068) put in different centuries.
/// They are births in one file and due dates in another.
const UNCLEAR_YEARS: Range<i16> = 30..69;

/// A cell that is a date in at least one [`DateOrder`].
#[derive(Clone, Copy, Debug)]
pub struct Date {
    /// Its value in each order; NaN where it has none.
    pub values: [f64; 3],
    /// For each order, whether the century of its year is a guess.
    pub unclear_century: [bool; 3],
}

impl Date {
    /// A date that reads the same in every order.
    pub fn exact(seconds: f64) -> Self {
        Self { values: [seconds; 3], unclear_century: [false; 3] }
    }

    /// The value in `order`, or with none the one that all orders agree on; unless its century is a guess.
    pub fn certain_value(self, order: Option<DateOrder>) -> Option<f64> {
        let orders =
            DateOrder::ALL.into_iter().filter(|&other| order.is_none_or(|given| given == other));
        let mut valid = orders.map(|order| order as usize).filter(|&at| !self.values[at].is_nan());
        let first = valid.next().filter(|&at| !self.unclear_century[at])?;
        valid.all(|at| self.values[at] == self.values[first]).then_some(self.values[first])
    }

    /// The value in `order`, or else the first that it has.
    pub fn value(self, order: DateOrder) -> f64 {
        let mut values = std::iter::once(self.values[order as usize]).chain(self.values);
        values.find(|value| !value.is_nan()).unwrap_or(f64::NAN)
    }
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A run of digits, or a month's name.
#[derive(Clone, Copy)]
enum Token {
    Digits { value: i16, len: usize },
    Month(i16),
}

/// The date in `cell`. Two digits stand for one of the 100 years from `earliest_year`.
pub fn parse(cell: &str, earliest_year: Option<i16>) -> Option<Date> {
    use Token::{Digits, Month};
    if !(6..=64).contains(&cell.len()) {
        return None;
    }
    let (day, seconds) = split_time(cell)?;
    let (tokens, separators) = tokens(day)?;
    let at = |year, month, day| midnight(year, month, day).map_or(f64::NAN, |at| at + seconds);
    let earliest = earliest_year.unwrap_or(1900 + UNCLEAR_YEARS.end);
    let year = |value: i16, len| match len {
        2 => Some(earliest + (value - earliest).rem_euclid(100)),
        4 => Some(value),
        _ => None,
    };
    let is_unclear =
        |value: i16, len| len == 2 && earliest_year.is_none() && UNCLEAR_YEARS.contains(&value);
    let mut unclear_century = [false; 3];
    let regular = separators[0] == separators[1] && "-/.".contains(separators[0])
        || separators == ['年', '月'];
    let values = match tokens.map(|token| token.unwrap_or(Digits { value: 0, len: 0 })) {
        [Digits { value: y, len: 4 }, Digits { value: m, len }, Digits { len: 0, .. }] => {
            // A span of years such as 2010-11 looks the same, so its column will have stray cells.
            let month = separators[0] == '年' || len == 2 && "-/".contains(separators[0]);
            [at(Some(y).filter(|y| month && (1800..2200).contains(y))?, m, 1); 3]
        }
        [Month(m), Digits { value: y, len: 4 }, Digits { len: 0, .. }] => [at(y, m, 1); 3],
        [Digits { value: y, len: 4 }, Month(m), Digits { value: d, .. }] => [at(y, m, d); 3],
        [Digits { value: d, .. }, Month(m), Digits { value, len }]
        | [Month(m), Digits { value: d, .. }, Digits { value, len }] => {
            unclear_century = [is_unclear(value, len); 3];
            [at(year(value, len)?, m, d); 3]
        }
        [
            Digits { value: a, len: a_len },
            Digits { value: b, len: b_len },
            Digits { value, len },
        ] if regular && b_len <= 2 => {
            match (a_len, len) {
                (4, 1 | 2) => [at(a, b, value); 3],
                // 1.2.10 is a version.
                (1 | 2, 2) if separators[0] == '.' && a_len + b_len < 4 => return None,
                (1 | 2, 2 | 4) => {
                    let first = year(a, a_len).filter(|_| len == 2);
                    let last = year(value, len)?;
                    unclear_century =
                        [(value, len), (value, len), (a, a_len)].map(|(y, len)| is_unclear(y, len));
                    [at(last, b, a), at(last, a, b), first.map_or(f64::NAN, |y| at(y, b, value))]
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    values.iter().any(|value| !value.is_nan()).then_some(Date { values, unclear_century })
}

/// 20240131, which is a date only in a column known to hold dates.
pub fn parse_compact(cell: &str) -> Option<Date> {
    let digits = cell.parse::<u32>().ok().filter(|_| cell.len() == 8)?;
    let [year, month, day] = [digits / 10_000, digits / 100 % 100, digits % 100].map(|n| n as i16);
    midnight(year, month, day).map(Date::exact)
}

fn midnight(year: i16, month: i16, day: i16) -> Option<f64> {
    const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
    let date = DateTime::new(year, month.try_into().ok()?, day.try_into().ok()?, 0, 0, 0, 0);
    Some(date.ok()?.duration_since(EPOCH).as_secs() as f64)
}

/// Up to three tokens, and the separators that follow the first two.
fn tokens(mut rest: &str) -> Option<([Option<Token>; 3], [char; 2])> {
    let (mut tokens, mut separators, mut count) = ([None; 3], [' '; 2], 0);
    while !rest.is_empty() {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let letters = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
        let (word, after) = rest.split_at(digits.max(letters));
        let named = |name: &&str| {
            letters >= 3 && name.get(..letters).is_some_and(|name| name.eq_ignore_ascii_case(word))
        };
        let token = if (1..=4).contains(&digits) {
            Some(Token::Digits { value: word.parse().ok()?, len: digits })
        } else if count == 0 && WEEKDAYS.iter().any(named)
            || count > 0 && ["st", "nd", "rd", "th"].contains(&word)
        {
            None
        } else {
            Some(Token::Month(MONTHS.iter().position(named)? as i16 + 1))
        };
        if token.is_some() {
            *tokens.get_mut(count)? = token;
            if let (Some(separator), Some(next)) = (separators.get_mut(count), after.chars().next())
            {
                *separator = next;
            }
            count += 1;
        }
        rest = after.trim_start_matches(['-', '/', '.', ',', ' ', '年', '月', '日']);
    }
    Some((tokens, separators))
}

/// What stands before the time of day, and that time in seconds, less its offset from UTC.
fn split_time(cell: &str) -> Option<(&str, f64)> {
    let Some(colon) = cell.find(':') else { return Some((cell, 0.0)) };
    let day = cell[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let time = &cell[day.len()..];
    let end = time.find(|c| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(time.len());
    let mut clock = time[..end].splitn(3, ':');
    let mut hour = clock.next()?.parse::<u8>().ok().filter(|&hour| hour < 24)?;
    let minute = clock.next()?.parse::<u8>().ok().filter(|&minute| minute < 60)?;
    let second = clock.next().unwrap_or("0").parse::<f64>().ok().filter(|&second| second < 61.0)?;

    let mut zone = time[end..].trim_start();
    for (half, hours) in [("am", 0), ("pm", 12)] {
        if zone.get(..2).is_some_and(|word| word.eq_ignore_ascii_case(half)) && hour <= 12 {
            (hour, zone) = (hour % 12 + hours, zone[2..].trim_start());
        }
    }
    let seconds = f64::from(hour) * 3600.0 + f64::from(minute) * 60.0 + second;
    Some((day.strip_suffix(['T', ' '])?, seconds - offset(zone)?))
}

/// The seconds by which a zone such as `Z`, `UTC` or `+08:00` is ahead of UTC.
fn offset(zone: &str) -> Option<f64> {
    let zone = ["Z", "UTC", "GMT"].iter().find_map(|name| zone.strip_prefix(name)).unwrap_or(zone);
    if zone.is_empty() {
        return Some(0.0);
    }
    let digits = zone.strip_prefix(['+', '-'])?;
    let (hours, minutes) =
        digits.split_once(':').or(digits.split_at_checked(digits.len().min(2)))?;
    let hours = hours.parse::<u8>().ok().filter(|&hours| hours < 24)?;
    let minutes =
        if minutes.is_empty() { 0 } else { minutes.parse::<u8>().ok().filter(|&m| m < 60)? };
    let seconds = f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0;
    Some(if zone.starts_with('-') { -seconds } else { seconds })
}
