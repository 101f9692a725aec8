//! The marks of a gap, and dates and durations as text.

use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Span, SpanRelativeTo};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Marks of a missing cell in any column. Letter case counts, as "Na" and "Nan" are words.
pub const MISSING: [&str; 13] =
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"];

/// Marks that are missing among numbers and dates, in any letter case, but may name a category.
const NO_VALUE: [&str; 14] =
    ["na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "-", "--", "–", "—", ".", ".."];

/// Whether `cell` is missing even in a column of categories.
pub fn is_missing(cell: &str) -> bool {
    MISSING.contains(&cell)
}

/// Whether `cell` is missing in a column of numbers or dates.
pub fn has_no_value(cell: &str) -> bool {
    cell.len() <= 4
        && (is_missing(cell) || NO_VALUE.iter().any(|mark| mark.eq_ignore_ascii_case(cell)))
}

/// `cell` without its padding.
#[inline]
pub fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => cell,
        _ => cell.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\0' | '\u{1a}' | '\u{200b}' | '\u{feff}')
        }),
    }
}

/// `text` as a message shows it: quoted, escaped and cut short.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}", format!("{}…", &text[..end])),
        None => format!("{text:?}"),
    }
}

/// The nanoseconds since 1970 of a date such as `2024-02-29` or `2024-02-29T13:05+08:00`.
///
/// With no offset, the time is taken as UTC.
pub(super) fn parse_date(text: &str) -> Option<i128> {
    // ISO 8601 also allows 20240229, which may as well be a number.
    let pieces = Pieces::parse(text).ok().filter(|_| text.as_bytes().get(4) == Some(&b'-'))?;
    let offset = match pieces.to_numeric_offset() {
        Some(offset) => SignedDuration::from_secs(offset.seconds().into()),
        None if pieces.time_zone_annotation().is_some() => return None,
        None => SignedDuration::ZERO,
    };
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    Some((local.duration_since(EPOCH) - offset).as_nanos())
}

/// The nanoseconds of a duration such as `PT90S`, `1h 30m`, `01:30:00` or `2 days 01:30:00`.
pub(super) fn parse_duration(text: &str) -> Option<i128> {
    // In Python's "-1 day, 23:00:00" the sign is the day's alone, and elsewhere that of the whole.
    let span: Span =
        text.parse().ok().filter(|_| !(text.starts_with('-') && text.contains(' ')))?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok().map(|duration| duration.as_nanos())
}

/// The inverse of [`parse_date`], for the years 0 to 9999.
pub(super) fn spell_date(nanos: i128) -> Option<String> {
    let at = EPOCH.checked_add(SignedDuration::try_from_nanos_i128(nanos)?).ok()?;
    Some(if at.time() == Time::midnight() { at.date().to_string() } else { at.to_string() })
}

/// The inverse of [`parse_duration`].
pub(super) fn spell_duration(nanos: i128) -> Option<String> {
    SignedDuration::try_from_nanos_i128(nanos).map(|duration| duration.to_string())
}
