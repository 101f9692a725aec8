//! Helpers for any test of a family.

use proptest::test_runner::{Config, RngSeed};
use tuidao_core::Result;

/// Settings for quick properties that draw the same cases in every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// Requires each value to be within `tolerance` · max(1, |expected value|).
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}: the lengths differ");
    for (at, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "{what}: {a} is not {b}, at {at}");
    }
}

/// Requires an error whose message has all of `words`.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} not all in: {message}");
}

/// A peer's values from a JSON file that a script in `tests/reference` wrote.
pub struct Reference(pub serde_json::Value);

impl Reference {
    /// Parses the file's text.
    pub fn new(json: &str) -> Self {
        Self(serde_json::from_str(json).expect("the reference file is JSON"))
    }

    /// The numbers at a path such as `/ridge/coef`, with nested lists flattened and null as NaN.
    #[track_caller]
    pub fn at(&self, path: &str) -> Vec<f64> {
        fn flatten(value: &serde_json::Value) -> Vec<f64> {
            let single = || vec![value.as_f64().unwrap_or(f64::NAN)];
            value.as_array().map_or_else(single, |items| items.iter().flat_map(flatten).collect())
        }
        flatten(self.0.pointer(path).unwrap_or_else(|| panic!("no reference value at {path}")))
    }
}
