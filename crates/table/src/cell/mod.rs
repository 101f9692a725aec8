//! What one cell can be: missing, a number, a date, or else text.

pub mod date;
pub mod number;
pub mod short;

/// Marks of a missing cell in any column. Letter case counts, as "Na" and "Nan" are words.
const MISSING: [&str; 13] =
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

/// Whether `cell` is a number or a date.
pub fn is_value(cell: &str) -> bool {
    number::parse(cell).is_some_and(|(_, unit)| !number::is_word(&unit))
        || date::parse(cell).is_some()
}

/// The user's own marks of a missing cell.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    texts: Vec<String>,
    /// The marks that are numbers, so that -999 also stands for -999.0.
    numbers: Vec<f64>,
    /// The values that marks have under either decimal mark.
    spelled: Vec<[f64; 2]>,
}

impl Marks {
    pub fn new<'a>(marks: impl IntoIterator<Item = &'a String>) -> Self {
        let texts: Vec<String> = marks.into_iter().map(|mark| trim(mark).to_owned()).collect();
        let spelled = texts.iter().filter_map(|mark| Some(number::parse(mark)?.0.values)).collect();
        Self {
            spelled,
            numbers: texts.iter().filter_map(|mark| mark.parse().ok()).collect(),
            texts,
        }
    }

    /// Whether a cell of this value can be a mark, as a number or by its spelling.
    #[inline(always)]
    pub fn may_have(&self, value: f64) -> bool {
        self.spelled.iter().any(|values| values.contains(&value))
    }

    pub fn has_text(&self, cell: &str) -> bool {
        self.texts.iter().any(|mark| mark == cell)
    }

    #[inline]
    pub fn has_number(&self, value: f64) -> bool {
        self.numbers.contains(&value)
    }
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
pub fn show(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}", format!("{}…", &text[..end])),
        None => format!("{text:?}"),
    }
}
