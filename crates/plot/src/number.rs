//! Numbers as text.

use tuidao_core::digits;
pub use tuidao_core::digits::{count, percent};

/// `value` to so many significant digits, with a true minus sign.
pub fn rounded(value: f64, significant: usize) -> String {
    signed(digits::rounded(value, significant))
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
