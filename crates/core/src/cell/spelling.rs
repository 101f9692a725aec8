//! When two spellings are one category.
//!
//! They are where the difference cannot carry meaning: spaces, character width, a final full stop, the
//! ".0" of whole numbers, and the letter case of words. In codes, such as the genotypes "AA" and "aa",
//! letter case counts.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

/// Words that are too short for [`is_word`]. They count as words unless they stand among other codes.
const ANSWERS: [&str; 12] = ["y", "n", "no", "ok", "t", "f", "m", "on", "off", "ja", "sí", "да"];

/// `text` with composed accents, and single spaces for its runs of white space.
pub fn tidy(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}

/// `text` in a normal form that ignores letter case, width, spaces and the coding of accents.
pub fn fold(text: &str) -> String {
    tidy(&text.nfkc().collect::<String>()).to_lowercase()
}

/// The digits before and after the mark of a cell like "3.0" or "3,25".
pub fn split_decimal(cell: &str) -> Option<(&str, &str)> {
    cell.split_once(['.', ',']).filter(|(whole, fraction)| {
        whole.parse::<i128>().is_ok() && fraction.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// `cell` with plain spaces and widths, no final full stop and, if `strip_zeros`, "3" for "3.0".
pub fn normalize(cell: &str, strip_zeros: bool) -> String {
    let text = tidy(&cell.nfkc().collect::<String>());
    // Three zeros may be thousands.
    let whole = split_decimal(&text)
        .filter(|(_, zeros)| strip_zeros && zeros.len() != 3 && zeros.trim_matches('0').is_empty());
    let stem = text.strip_suffix('.').filter(|stem| stem.ends_with(char::is_alphanumeric));
    whole.map(|(whole, _)| whole).or(stem).unwrap_or(&text).to_owned()
}

/// Whether `letters` are a word. Codes such as "AABB" and "Baa" have under three different letters.
fn is_word(letters: &str) -> bool {
    letters.to_lowercase().chars().collect::<HashSet<_>>().len() >= 3
}

/// Whether `text` is words in lower case, in upper case or capitalised, so that case says nothing.
pub fn case_is_style(text: &str, has_answers: bool) -> bool {
    let runs = || text.split(|c: char| !c.is_alphabetic());
    let is_regular = |run: &str| {
        !run.contains(char::is_lowercase) || !run.chars().skip(1).any(char::is_uppercase)
    };
    let is_answer = has_answers && ANSWERS.contains(&&*text.to_lowercase());
    runs().all(is_regular) && (is_answer || runs().any(is_word))
}

/// Whether all the shortest of these lower-case levels are answers, such as "y" and "no".
pub fn has_answers<'a>(mut keys: impl Iterator<Item = &'a String>) -> bool {
    keys.all(|key| key.len() > 2 || ANSWERS.contains(&key.as_str()))
}
