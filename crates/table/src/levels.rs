//! From a column's distinct cells to its categories, and from a later file's cells to these.

use std::collections::{BTreeMap, HashMap};

use tuidao_core::label::AnyLabel;
use unicode_normalization::UnicodeNormalization;

use crate::cell::{Marks, is_missing, show};
use crate::dictionary::Dictionary;
use crate::evidence::Sighting;
use crate::names::fold;

/// The categories of a column.
pub struct Levels {
    /// In sorted order.
    pub labels: Vec<AnyLabel>,
    /// The code of each entry of the dictionary; NaN for a missing cell.
    pub codes: Vec<f64>,
    /// What was decided that a user may want to know.
    pub remarks: Vec<String>,
}

/// What the spellings of one category share: "Yes", "YES" and "yes.", or "3" and "3.0".
fn key(cell: &str) -> String {
    let folded = fold(cell);
    let whole = folded.split_once(['.', ',']).filter(|(whole, zeros)| {
        whole.parse::<i128>().is_ok() && zeros.len() != 3 && zeros.bytes().all(|byte| byte == b'0')
    });
    let stem = folded.strip_suffix('.').filter(|stem| stem.ends_with(char::is_alphanumeric));
    whole.map(|parts| parts.0).or(stem).unwrap_or(&folded).to_owned()
}

fn is_marked(cell: &str, marks: &Marks) -> bool {
    marks.has_text(cell) || cell.parse().is_ok_and(|value| marks.has_number(value))
}

impl Levels {
    pub fn new(dictionary: &Dictionary, marks: &Marks) -> Self {
        let mut remarks = Vec::new();
        let keeps_na =
            dictionary.count("NA") > 0 && !marks.has_text("NA") && na_is_a_place(dictionary);
        if keeps_na {
            remarks.push("\"NA\" is a code like the others (else give --missing NA)".to_owned());
        }
        // For each key, its spellings with their counts and entries.
        let mut groups: BTreeMap<String, BTreeMap<String, (usize, Vec<usize>)>> = BTreeMap::new();
        for (entry, Sighting { cell, count: times, .. }) in dictionary.iter().enumerate() {
            if !is_marked(cell, marks) && (!is_missing(cell) || keeps_na && cell == "NA") {
                let spelling = groups.entry(key(cell)).or_default().entry(cell.nfc().collect());
                let (count, entries) = spelling.or_default();
                *count += times;
                entries.push(entry);
            }
        }

        let all_keys = |test: &dyn Fn(&str) -> bool| groups.keys().all(|key| test(key));
        let booleans = all_keys(&|key| key == "true" || key == "false");
        let integers = all_keys(&|key| key.parse::<i128>().is_ok_and(|n| n.to_string() == key));
        let answers =
            all_keys(&|key| key.len() > 2 || ["y", "n", "no", "ok", "t", "f", "m"].contains(&key));
        let (mut labelled, mut merged) = (Vec::new(), Vec::new());
        for (key, spellings) in &groups {
            let Some((usual, &(most, _))) = spellings.iter().rev().max_by_key(|entry| entry.1.0)
            else {
                continue;
            };
            for (spelling, (count, entries)) in spellings {
                // Case can be the whole difference between short codes, as in the genotypes "Aa"
                // and "aa". There only a rare spelling is a slip.
                let short = key.len() <= 2 && !integers && !answers;
                let text = if short && 10 * count > most { spelling } else { usual };
                let label = match key.parse() {
                    Ok(integer) if integers => AnyLabel::Integer(integer),
                    _ if booleans => AnyLabel::Bool(key == "true"),
                    _ => AnyLabel::Text(text.clone()),
                };
                if text != spelling && !integers && !booleans {
                    merged.push((spelling, text));
                }
                labelled.push((label, entries));
            }
        }
        if let Some((spelling, text)) = merged.first() {
            let more = if merged.len() > 1 {
                format!(", and {} more such", merged.len() - 1)
            } else {
                String::new()
            };
            remarks.push(format!("{} is read as {}{more}", show(spelling), show(text)));
        }

        labelled.sort();
        let (mut labels, mut codes) = (Vec::new(), vec![f64::NAN; dictionary.len()]);
        for (label, entries) in labelled {
            if labels.last() != Some(&label) {
                labels.push(label);
            }
            entries.iter().for_each(|&entry| codes[entry] = (labels.len() - 1) as f64);
        }
        Self { labels, codes, remarks }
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

/// Finds the cells of a later file among known categories.
pub struct Lookup {
    exact: HashMap<String, usize>,
    /// `None` where several categories share a key.
    loose: HashMap<String, Option<usize>>,
}

/// A spreadsheet drops the zeros of 007 when it saves a file again.
fn loose_key(cell: &str) -> String {
    let key = key(cell);
    key.parse::<i128>().map_or(key, |integer| integer.to_string())
}

impl Lookup {
    pub fn new(labels: &[AnyLabel]) -> Self {
        let (mut exact, mut loose) = (HashMap::new(), HashMap::new());
        for (code, label) in labels.iter().map(AnyLabel::to_string).enumerate() {
            loose.entry(loose_key(&label)).and_modify(|code| *code = None).or_insert(Some(code));
            exact.insert(label, code);
        }
        Self { exact, loose }
    }

    /// The code of `cell`: NaN if it is missing, and `None` if it is an unseen category.
    pub fn code(&self, cell: &str, marks: &Marks) -> Option<f64> {
        match self.exact.get(cell) {
            _ if is_marked(cell, marks) => Some(f64::NAN),
            Some(&code) => Some(code as f64),
            None if is_missing(cell) => Some(f64::NAN),
            None => self.loose.get(&loose_key(cell)).copied().flatten().map(|code| code as f64),
        }
    }
}
