//! Numbers as text.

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
        return signed(trimmed(&format!("{value:.decimals$}")));
    }
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.split_once('e') {
        Some((mantissa, exponent)) => signed(format!("{}e{exponent}", trimmed(mantissa))),
        None => scientific,
    }
}

/// `number` with a true minus sign.
pub fn signed(number: String) -> String {
    number.strip_prefix('-').map(|size| format!("−{size}")).unwrap_or(number)
}

/// The leading digits that all `values` have in common, which say nothing of how they differ.
pub fn shared_digits(values: impl IntoIterator<Item = f64>) -> usize {
    let (low, high) = extent(values);
    let digits = (low.abs().max(high.abs()) / (high - low)).log10();
    if low < high { (digits as usize).min(13) } else { 0 }
}

/// The least and the greatest of `values`.
pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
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

/// The indices of the `max_count` largest of `sizes`, from the largest down. Ties keep their order.
pub fn largest(sizes: impl IntoIterator<Item = f64>, max_count: usize) -> Vec<usize> {
    let mut sizes: Vec<(usize, f64)> = sizes.into_iter().enumerate().collect();
    sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
    sizes.into_iter().take(max_count).map(|(place, _)| place).collect()
}

/// A length to a tenth of a pixel. Adding 0 turns −0 into 0.
pub fn px(length: f64) -> f64 {
    (length * 10.0).round() / 10.0 + 0.0
}
