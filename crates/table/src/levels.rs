//! Factorizing: from a column's distinct cells to its levels, and from a later file's cells to these.
//!
//! Cells that are written differently are one level only where the difference cannot carry meaning:
//! spaces, character width, a final full stop, the ".0" of whole numbers, and the letter case of
//! words. In codes, such as the genotypes "AA" and "aa", letter case counts.

use std::collections::{BTreeMap, HashMap, HashSet};

use tuidao_core::label::AnyLabel;
use tuidao_core::{Result, memory};
use unicode_normalization::UnicodeNormalization;

use crate::cell::{MissingValues, is_missing};
use crate::dictionary::Dictionary;
use crate::message::{Note, quoted};
use crate::names::tidy;

/// Words that are too short for [`is_word`]. They count as words unless they stand among other codes.
const ANSWERS: [&str; 12] = ["y", "n", "no", "ok", "t", "f", "m", "on", "off", "ja", "sí", "да"];

/// The heap memory of a level beside its text: a few strings, a vector and a node of a `BTreeMap`.
const BYTES_PER_LEVEL: usize = 512;

/// The categories of a column.
pub struct Levels {
    /// In sorted order.
    pub labels: Vec<AnyLabel>,
    /// The code of each entry of the dictionary; NaN for a missing cell.
    pub codes: Vec<f64>,
    pub notes: Vec<Note>,
}

/// One way in which a level is written.
struct Spelling {
    text: String,
    normalized: String,
    count: usize,
    /// Its entry in the dictionary.
    entry: usize,
}

/// The digits before and after the mark of a cell like "3.0" or "3,25".
fn split_decimal(cell: &str) -> Option<(&str, &str)> {
    cell.split_once(['.', ',']).filter(|(whole, fraction)| {
        whole.parse::<i128>().is_ok() && fraction.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// `cell` with plain spaces and widths, no final full stop and, if `strip_zeros`, "3" for "3.0".
fn normalize(cell: &str, strip_zeros: bool) -> String {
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
fn case_is_style(text: &str, has_answers: bool) -> bool {
    let runs = || text.split(|c: char| !c.is_alphabetic());
    let is_regular = |run: &str| {
        !run.contains(char::is_lowercase) || !run.chars().skip(1).any(char::is_uppercase)
    };
    let is_answer = has_answers && ANSWERS.contains(&&*text.to_lowercase());
    runs().all(is_regular) && (is_answer || runs().any(is_word))
}

/// Whether all the shortest of these lower-case levels are [`ANSWERS`].
fn has_answers<'a>(mut keys: impl Iterator<Item = &'a String>) -> bool {
    keys.all(|key| key.len() > 2 || ANSWERS.contains(&key.as_str()))
}

fn is_declared_missing(cell: &str, missing: &MissingValues) -> bool {
    missing.has_text(cell) || cell.parse().is_ok_and(|value| missing.has_number(value))
}

impl Levels {
    /// If the file has `declared` the column's categories, each distinct cell is one, even "NA".
    pub fn new(dictionary: &Dictionary, missing: &MissingValues, declared: bool) -> Result<Self> {
        memory::ensure(dictionary.len() * BYTES_PER_LEVEL + 4 * dictionary.text_bytes())?;
        let mut notes = Vec::new();
        let keeps_na = dictionary.count("NA") > 0
            && !missing.has_text("NA")
            && (declared || na_is_a_place(dictionary));
        if keeps_na {
            notes.push(Note::new("\"NA\" is a code like the others").overruled_by("missing", "NA"));
        }
        let is_level = |cell: &str| {
            !is_declared_missing(cell, missing)
                && (!is_missing(cell) || keeps_na && cell == "NA" || declared && !cell.is_empty())
        };
        let cells = || dictionary.iter().enumerate().filter(|(_, seen)| is_level(seen.cell));
        // Beside "3.1", the zero of "3.0" may be part of a version or a list.
        let strip_zeros = cells()
            .filter_map(|(_, seen)| split_decimal(seen.cell))
            .all(|(_, fraction)| fraction.trim_matches('0').is_empty());

        // The spellings that may be one level, under their normal form in lower case.
        let mut groups: BTreeMap<String, Vec<Spelling>> = BTreeMap::new();
        for (entry, seen) in cells() {
            let (text, normalized) = (seen.cell.nfc().collect(), normalize(seen.cell, strip_zeros));
            let group = groups.entry(normalized.to_lowercase()).or_default();
            group.push(Spelling { text, normalized, count: seen.count, entry });
        }
        let may_merge = !declared || groups.values().all(|group| group.len() == 1);
        let all_keys = |test: fn(&str) -> bool| may_merge && groups.keys().all(|key| test(key));
        let booleans = all_keys(|key| key == "true" || key == "false");
        let integers = all_keys(|key| key.parse::<i128>().is_ok_and(|n| n.to_string() == key));
        let has_answers = has_answers(groups.keys());

        let (mut labelled, mut merged, mut kept_apart) = (Vec::new(), Vec::new(), None);
        for (key, group) in &mut groups {
            group.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.text.cmp(&b.text)));
            let any_case = group.len() == 1
                || group.iter().all(|spelling| case_is_style(&spelling.normalized, has_answers));
            // Each level goes by its commonest spelling, which comes first.
            let mut commonest = BTreeMap::new();
            for spelling in &*group {
                let level = match (declared, any_case) {
                    (true, _) => &spelling.text,
                    (false, true) => key,
                    (false, false) => &spelling.normalized,
                };
                let text = *commonest.entry(level).or_insert(&spelling.text);
                let label = match key.parse() {
                    Ok(integer) if integers => AnyLabel::Integer(integer),
                    _ if booleans => AnyLabel::Bool(key == "true"),
                    _ => {
                        merged.extend((*text != spelling.text).then_some([&spelling.text, text]));
                        if *text != group[0].text && !declared {
                            kept_apart.get_or_insert([&group[0].text, text]);
                        }
                        AnyLabel::Text(text.clone())
                    }
                };
                labelled.push((label, spelling.entry));
            }
        }
        if let Some([spelling, level]) = merged.first().map(|pair| pair.map(|text| quoted(text))) {
            let more = match merged.len() - 1 {
                0 => String::new(),
                count => format!(", and {count} more such"),
            };
            notes.push(Note::new(format!("{spelling} is read as {level}{more}")));
        }
        if let Some([first, second]) = kept_apart.map(|pair| pair.map(|text| quoted(text))) {
            notes.push(Note::new(format!("{first} and {second} are two levels")));
        }

        labelled.sort();
        let (mut labels, mut codes) = (Vec::new(), vec![f64::NAN; dictionary.len()]);
        for (label, entry) in labelled {
            if labels.last() != Some(&label) {
                labels.push(label);
            }
            codes[entry] = (labels.len() - 1) as f64;
        }
        Ok(Self { labels, codes, notes })
    }
}

/// Whether "NA" stands among country or region codes, as Namibia or North America.
fn na_is_a_place(dictionary: &Dictionary) -> bool {
    let others = || dictionary.iter().map(|seen| seen.cell).filter(|cell| !is_missing(cell));
    let is_code =
        |cell: &str| cell.len() == 2 && cell.bytes().all(|byte| byte.is_ascii_uppercase());
    others().any(|cell| ["EU", "EMEA", "APAC", "LATAM"].contains(&cell))
        || others().count() > 1 && others().all(is_code)
}

/// Finds the cells of a later file among known levels.
pub struct LevelLookup {
    exact: HashMap<String, usize>,
    /// The code and normal form of the level with each [`lookup_key`]; `None` if several have it.
    by_key: HashMap<String, Option<(usize, String)>>,
    has_answers: bool,
    /// Whether having the key is enough.
    loose: bool,
}

/// A normal form in lower case, and without leading zeros.
fn lookup_key(normalized: &str) -> String {
    normalized.parse::<i128>().map_or_else(|_| normalized.to_lowercase(), |n| n.to_string())
}

impl LevelLookup {
    pub fn new(labels: &[AnyLabel], loose: bool) -> Self {
        let (mut exact, mut by_key) = (HashMap::new(), HashMap::new());
        for (code, label) in labels.iter().map(AnyLabel::to_string).enumerate() {
            let normalized = normalize(&label, true);
            let entry = by_key.entry(lookup_key(&normalized));
            entry.and_modify(|level| *level = None).or_insert(Some((code, normalized)));
            exact.insert(label, code);
        }
        Self { has_answers: has_answers(by_key.keys()), exact, by_key, loose }
    }

    /// The code of `cell`: NaN if it is missing, and `None` if it is an unseen category.
    pub fn code(&self, cell: &str, missing: &MissingValues) -> Option<f64> {
        match self.exact.get(cell) {
            _ if is_declared_missing(cell, missing) => Some(f64::NAN),
            Some(&code) => Some(code as f64),
            None if is_missing(cell) => Some(f64::NAN),
            None => {
                let cell = normalize(cell, true);
                let (code, level) = self.by_key.get(&lookup_key(&cell))?.as_ref()?;
                // A spreadsheet drops the zeros of 007 when it saves a file again, but adds none.
                let is_spelling = level.ends_with(&cell)
                    || [&cell, level].iter().all(|text| case_is_style(text, self.has_answers));
                (self.loose || is_spelling).then_some(*code as f64)
            }
        }
    }
}
