//! Factorizing: from a column's distinct cells to its levels, of which each may have several spellings.

use std::collections::BTreeMap;

use tuidao_core::cell::spelling::{case_is_style, has_answers, normalize, split_decimal};
use tuidao_core::cell::text::{is_missing, quoted};
use tuidao_core::label::AnyLabel;
use tuidao_core::{Result, memory};
use unicode_normalization::UnicodeNormalization;

use crate::cell::MissingValues;
use crate::dictionary::Dictionary;
use crate::message::Note;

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
            !missing.has(cell)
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
