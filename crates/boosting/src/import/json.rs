//! JSON as Python and XGBoost write it, with the words `NaN` and `Infinity` that the standard lacks.

use serde::de::DeserializeOwned;
use serde_json::Value;
use tuidao_core::label::AnyLabel;

/// The valid JSON that stands for each infinity.
pub struct Infinities {
    pub negative: &'static str,
    pub positive: &'static str,
}

impl Infinities {
    /// The ends of `f32`, which split all other values as the infinities do.
    pub const AS_NUMBERS: Self = Self { negative: "-3.4028235e38", positive: "3.4028235e38" };
    /// Python's text for them, which is how a level holds a float.
    pub const AS_LEVELS: Self = Self { negative: "\"-inf\"", positive: "\"inf\"" };
}

/// Parses `text`, in which `NaN` counts as `null`.
pub fn from_slice<T: DeserializeOwned>(
    text: &[u8],
    infinities: Infinities,
) -> serde_json::Result<T> {
    let words =
        [("NaN", "null"), ("-Infinity", infinities.negative), ("Infinity", infinities.positive)];
    let (mut json, mut in_string, mut escaped) = (Vec::with_capacity(text.len()), false, false);
    for &byte in text {
        json.push(byte);
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        if in_string || !matches!(byte, b'N' | b'y') {
            continue;
        }
        if let Some((word, valid)) = words.iter().find(|(word, _)| json.ends_with(word.as_bytes()))
        {
            json.splice(json.len() - word.len().., valid.bytes());
        }
    }
    serde_json::from_slice(&json)
}

/// A boolean, string or whole number as a label.
pub fn label(value: &Value) -> Option<AnyLabel> {
    match value {
        Value::Bool(flag) => Some(AnyLabel::Bool(*flag)),
        Value::String(text) => Some(AnyLabel::Text(text.clone())),
        Value::Number(number) => {
            let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() < i128::MAX as f64;
            let from_float = || number.as_f64().filter(is_whole).map(|float| float as i128);
            number.as_i128().or_else(from_float).map(AnyLabel::Integer)
        }
        _ => None,
    }
}

/// A category's level: a [`label`], or any other number as Python's `str` writes it.
pub fn level(value: &Value) -> Option<AnyLabel> {
    label(value).or_else(|| {
        // Rust and Python start to use an exponent at the same sizes, but Python signs and pads it.
        let text = format!("{:?}", value.as_f64()?);
        Some(AnyLabel::Text(match text.split_once('e') {
            Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?),
            None => text,
        }))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_extra_words_are_replaced_outside_strings_only() {
        let text = br#"["a\"NaN\\",NaN,-Infinity,Infinity,"Infinity"]"#;
        let found: Value = from_slice(text, Infinities::AS_LEVELS).unwrap();
        assert_eq!(found, json!(["a\"NaN\\", null, "-inf", "inf", "Infinity"]));
        let ends: [f32; 2] = from_slice(b"[-Infinity,Infinity]", Infinities::AS_NUMBERS).unwrap();
        assert_eq!(ends, [f32::MIN, f32::MAX]);
    }

    #[test]
    fn a_float_level_has_the_text_that_python_gives_it() {
        for text in ["0.5", "-0.0001", "1e-05", "2.5e-300", "1e+40", "0.10000000149011612"] {
            assert_eq!(level(&text.parse().unwrap()), Some(AnyLabel::Text(text.into())));
        }
        assert_eq!(level(&json!(2.0)), Some(AnyLabel::Integer(2)));
        assert_eq!(level(&json!([1])), None);
    }
}
