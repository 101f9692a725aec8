//! Numbers as text for people.

/// `value` to `digits` significant digits, but with all digits before its point.
pub fn rounded(value: f64, digits: usize) -> String {
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    if value == 0.0 {
        return "0".into();
    }
    if (1e-4..1e13).contains(&value.abs()) {
        let decimals = (digits as f64 - 1.0 - value.abs().log10().floor()).max(0.0) as usize;
        return trimmed(&format!("{value:.decimals$}"));
    }
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.split_once('e') {
        Some((mantissa, exponent)) => format!("{}e{exponent}", trimmed(mantissa)),
        None => scientific,
    }
}

/// A share as a percentage, which is 0% or 100% only if that is so.
pub fn percent(share: f64) -> String {
    match format!("{:.1}", 100.0 * share).trim_end_matches(".0") {
        "0" if share > 0.0 => "<0.1%".into(),
        "100" if share < 1.0 - 1e-12 => ">99.9%".into(),
        digits => format!("{digits}%"),
    }
}

/// A count with thousands separators.
pub fn count(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}
