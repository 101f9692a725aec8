//! What one cell can be: missing, a number, a date, or else text.

pub mod date;
pub mod number;
pub mod swar;

use tuidao_core::cell::text::trim;

/// Whether `cell` is a number or a date.
pub fn is_value(cell: &str) -> bool {
    number::parse(cell).is_some_and(|(_, unit)| !number::is_word_unit(&unit))
        || date::parse(cell, None).is_some()
}

/// The cells that the user has declared missing, like pandas' `na_values`.
#[derive(Clone, Debug, Default)]
pub struct MissingValues {
    texts: Vec<String>,
    /// The marks that are numbers, so that -999 also stands for -999.0.
    numbers: Vec<f64>,
    /// The values that marks have under either decimal mark.
    possible_values: Vec<[f64; 2]>,
}

impl MissingValues {
    pub fn new<'a>(missing: impl IntoIterator<Item = &'a String>) -> Self {
        let texts: Vec<String> = missing.into_iter().map(|mark| trim(mark).to_owned()).collect();
        let possible_values =
            texts.iter().filter_map(|mark| Some(number::parse(mark)?.0.values)).collect();
        Self {
            possible_values,
            numbers: texts.iter().filter_map(|mark| mark.parse().ok()).collect(),
            texts,
        }
    }

    /// No cell of any other value has been declared missing.
    pub fn possible_values(&self) -> impl Iterator<Item = f64> {
        self.possible_values.iter().flatten().copied()
    }

    /// Whether `cell` is a mark, or another spelling of one that is a number.
    pub fn has(&self, cell: &str) -> bool {
        self.has_text(cell) || cell.parse().is_ok_and(|value| self.has_number(value))
    }

    pub fn has_text(&self, cell: &str) -> bool {
        self.texts.iter().any(|mark| mark == cell)
    }

    #[inline]
    pub fn has_number(&self, value: f64) -> bool {
        self.numbers.contains(&value)
    }
}
