//! Numbers, values and lists as they stand in a sentence or a table.

use tuidao_core::digits::{self, count, rounded};
use tuidao_core::label::AnyLabel;
use tuidao_table::ColumnType;

/// Four significant digits, and all those before the point.
pub(crate) fn number(value: f64) -> String {
    significant(value, 4)
}

/// Thousands are separated from 10,000 on, so that a year stays as it is.
pub(crate) fn significant(value: f64, digits: usize) -> String {
    let text = rounded(value, digits);
    if !(1e4..1e13).contains(&value.abs()) {
        return text;
    }
    let (sign, size) = text.split_at(usize::from(value < 0.0));
    let (whole, fraction) = size.split_at(size.find('.').unwrap_or(size.len()));
    whole.parse().map_or_else(|_| text.clone(), |whole| format!("{sign}{}{fraction}", count(whole)))
}

/// The fewest digits, from three on, at which `a` and `b` visibly differ.
pub(crate) fn digits_between(a: f64, b: f64) -> usize {
    let shared = (a.abs().max(b.abs()) / (a - b).abs()).log10();
    if a == b { 3 } else { (shared as usize).saturating_add(2).clamp(3, 15) }
}

/// A share with one decimal, for a table.
pub(crate) fn percent(share: f64) -> String {
    match digits::percent(share) {
        text if text.contains('.') => text,
        text => text.replace('%', ".0%"),
    }
}

/// A share for a sentence: a whole percentage, unless it is near 0 or 1.
pub(crate) fn about(share: f64) -> String {
    digits::percent(if (0.1..=0.9).contains(&share) {
        (100.0 * share).round() / 100.0
    } else {
        share
    })
}

/// "1 row" or "7,043 rows".
pub(crate) fn counted(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(n), if n == 1 { "" } else { "s" })
}

/// "a", "a and b", or "a, b and c". Of a long list, the first few.
pub(crate) fn listed(items: &[String]) -> String {
    const MAX_ITEMS: usize = 8;
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > MAX_ITEMS + 1 => {
            format!("{} and {} more", items[..MAX_ITEMS].join(", "), items.len() - MAX_ITEMS)
        }
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}

/// A value of a column in its own terms: a level, a date, or a number of so many `digits`.
pub(crate) fn value_text(
    value: f64,
    column_type: ColumnType,
    levels: &[AnyLabel],
    digits: usize,
) -> String {
    match (column_type, levels.get(value as usize)) {
        _ if value.is_nan() => "missing".into(),
        (ColumnType::Category, Some(level)) => level.to_string(),
        (ColumnType::Date, _) => match jiff::Timestamp::from_second(value.round() as i64) {
            Ok(time) => time.strftime("%F %T").to_string().trim_end_matches(" 00:00:00").into(),
            Err(_) => significant(value, digits),
        },
        _ => significant(value, digits),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_the_digits_that_a_reader_needs() {
        let texts = [93.67500000000001, -180796.06, 2010.0, 0.01, 1e-7].map(number);
        assert_eq!(texts, ["93.68", "-180,796", "2010", "0.01", "1e-7"]);
        assert_eq!(significant(12345.678, 7), "12,345.68");
        assert_eq!([0.265, 0.9996, 0.004].map(about), ["27%", ">99.9%", "0.4%"]);
        assert_eq!(digits_between(37.751, 37.762), 5);
        assert_eq!(value_text(86_400.0, ColumnType::Date, &[], 4), "1970-01-02");
    }
}
