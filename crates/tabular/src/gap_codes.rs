//! Finding numbers such as −9999 that stand for a gap, and that a model would take for measurements.
//!
//! Such a code looks made up, is the least or the greatest value of its column, and lies apart from
//! all others. A cap such as 99999 a little above real values is none, and neither is −1, which is
//! too often meant.

use tuidao_core::Remedy;
use tuidao_core::cell::text::quoted;
use tuidao_table::{Column, ColumnType};

use crate::report::SettingSpelling;
use crate::wording::{counted, listed};

/// With fewer other values than this, anything may lie apart.
const MIN_OTHER_VALUES: usize = 10;

/// How many nines a number such as 99, −9999 or −999.9 has. It is 0 for any other number.
fn nines(value: f64) -> usize {
    let digits = value.abs().to_string().replace('.', "");
    if value.abs() >= 9.0 && digits.bytes().all(|digit| digit == b'9') { digits.len() } else { 0 }
}

fn looks_made_up(value: f64) -> bool {
    /// Those of well logs, of surveys, and the ends of integer types.
    const KNOWN: [f64; 9] =
        [-999.25, -888.0, -777.0, -88.0, -77.0, -32768.0, 32767.0, 65535.0, -2147483648.0];
    let is_round = value <= -100.0 && value.abs().to_string().trim_end_matches('0').len() == 1;
    nines(value) >= if value < 0.0 { 1 } else { 2 } || is_round || KNOWN.contains(&value)
}

/// The codes at either end of `values`, each with its count.
fn codes(values: &[f64]) -> Vec<(f64, usize)> {
    let range = |keep: &dyn Fn(f64) -> bool| {
        let kept = values.iter().filter(|&&value| !value.is_nan() && keep(value));
        kept.fold((f64::INFINITY, f64::NEG_INFINITY, 0), |(low, high, n), &v| {
            (low.min(v), high.max(v), n + 1)
        })
    };
    let (least, greatest, _) = range(&|_| true);
    let ends: Vec<f64> = [least, greatest].into_iter().filter(|&end| looks_made_up(end)).collect();
    if ends.is_empty() {
        return Vec::new();
    }
    let (low, high, n_others) = range(&|value| !ends.contains(&value));
    let lies_apart = |code: f64| match code < low {
        true => code < 0.0 && (low >= 0.0 || low - code > high - low),
        false => code > 0.0 && code - high > 2.0 * (high - low),
    };
    let count = |code: f64| values.iter().filter(|&&value| value == code).count();
    let counts = ends.iter().map(|&code| (code, count(code)));
    let is_code = |&(code, count): &(f64, usize)| {
        n_others >= MIN_OTHER_VALUES
            && low < high
            && lies_apart(code)
            && (count > 1 || nines(code) >= 3)
    };
    counts.filter(is_code).collect()
}

/// A warning for each code that some of `columns` have.
pub(crate) fn warnings<'c>(
    columns: impl Iterator<Item = &'c Column>,
    spelling: SettingSpelling,
) -> Vec<String> {
    let mut found: Vec<(f64, usize, Vec<String>)> = Vec::new();
    for column in columns.filter(|column| column.column_type() == ColumnType::Number) {
        for (code, count) in codes(column.values()) {
            match found.iter_mut().find(|other| other.0 == code) {
                Some((_, total, names)) => {
                    *total += count;
                    names.push(quoted(column.name()));
                }
                None => found.push((code, count, vec![quoted(column.name())])),
            }
        }
    }
    let warning = |(code, count, names): (f64, usize, Vec<String>)| {
        let remedy = Remedy::new("If so, give {}.").setting("missing", code).spelled(&spelling);
        format!(
            "{code} looks like a code for a missing value, but was used as a real number. It is in {} of {}, \
             apart from all other values. {remedy}",
            counted(count, "cell"),
            listed(&names)
        )
    };
    found.into_iter().map(warning).collect()
}

#[cfg(test)]
mod tests {
    use super::codes;

    #[test]
    fn a_code_is_made_up_and_lies_apart() {
        let with = |low: f64, high: f64, code: f64, count: usize| {
            let values = (0..=20).map(|i| low + (high - low) * f64::from(i) / 20.0);
            codes(&values.chain(vec![code; count]).collect::<Vec<_>>())
        };
        for (low, high, code) in
            [(600.0, 2000.0, -200.0), (-30.0, 40.0, -9999.0), (1.0, 5.0, 99.0), (1.0, 5.0, -9.0)]
        {
            assert_eq!(with(low, high, code, 3), [(code, 3)]);
        }
        for (low, high, value) in
            [(0.0, 41310.0, 99999.0), (1.0, 871.0, -1.0), (-95.0, 80.0, -100.0), (1.0, 5.0, 70.0)]
        {
            assert_eq!(with(low, high, value, 3), []);
        }
        assert_eq!((with(1.0, 5.0, -100.0, 1).len(), with(1.0, 5.0, -999.0, 1).len()), (0, 1));
    }
}
