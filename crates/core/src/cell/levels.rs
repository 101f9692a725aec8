//! Finding a value among a category's levels.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::OnceLock;

use foldhash::fast::RandomState;

use super::spelling::{case_is_style, has_answers, normalize};
use super::text::{is_missing, trim};
use super::value::{Value, ValueType};
use crate::label::AnyLabel;

/// How later text meets a column's levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LevelMatching {
    /// Any spelling of a level is that level, and an unseen value is a gap.
    #[default]
    BySpelling,
    /// The same, but an unseen value gets the code after the last level, so that an encoder knows of it.
    KeepingUnseen,
    /// As in scikit-learn's encoders: other spellings and marks such as "?" are unseen values too.
    Exact,
    /// As in the command's files of format 1: letter case and leading zeros never count.
    Loose,
}

/// What a value is to a category.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup {
    /// The level with this code.
    Level(usize),
    /// A mark of a gap.
    Missing,
    /// A value of the column's type that the fit did not see.
    Unseen,
    /// A value of a type that no level has.
    OtherType,
    /// A value that several levels spell, as "010" and "10" do the number 10.
    Ambiguous,
}

/// The types in which a level's text may be read.
const SPELLED_TYPES: [ValueType; 4] =
    [ValueType::Number, ValueType::Bool, ValueType::Date, ValueType::Duration];

/// For each key, what the one level that has it gives; `None` if several levels have it.
type Unique<K, V> = HashMap<K, Option<V>, RandomState>;

fn unique<K: Eq + Hash, V>(entries: impl Iterator<Item = (K, V)>) -> Unique<K, V> {
    let mut map = Unique::default();
    for (key, value) in entries {
        map.entry(key).and_modify(|found| *found = None).or_insert(Some(value));
    }
    map
}

/// Hash tables of one column's levels. Each is built when it is first needed.
#[derive(Debug, Default)]
pub struct LevelIndex {
    by_text: OnceLock<HashMap<String, usize, RandomState>>,
    by_spelling: OnceLock<Spellings>,
    /// For each of [`SPELLED_TYPES`], the values that the levels are, or spell.
    by_value: [OnceLock<Unique<Value<'static>, usize>>; 4],
}

#[derive(Debug)]
struct Spellings {
    /// The code and normal form of the level with each [`spelling_key`].
    levels: Unique<String, (usize, String)>,
    has_answers: bool,
}

/// A normal form in lower case, and without leading zeros.
fn spelling_key(normalized: &str) -> String {
    normalized.parse::<i128>().map_or_else(|_| normalized.to_lowercase(), |n| n.to_string())
}

impl LevelIndex {
    /// Looks `value` up among `levels`, which were of `column_type` and are the same in every call.
    pub fn find(
        &self,
        levels: &[AnyLabel],
        column_type: ValueType,
        matching: LevelMatching,
        value: &Value,
    ) -> Lookup {
        if let Some(code) = value.as_text().and_then(|text| self.find_text(levels, text)) {
            return Lookup::Level(code);
        }
        if column_type != ValueType::Text && matching != LevelMatching::Loose {
            return match value.convert(column_type) {
                Some(value) => match self.find_value(levels, &value) {
                    Lookup::Unseen if matching != LevelMatching::Exact => (value.in_other_width())
                        .map_or(Lookup::Unseen, |other| self.find_value(levels, &other)),
                    found => found,
                },
                None if value.marks_a_gap() => Lookup::Missing,
                None => Lookup::OtherType,
            };
        }
        match value.as_text().map(trim) {
            _ if levels.is_empty() => Lookup::Unseen,
            None => self.find_value(levels, value),
            Some(_) if matching == LevelMatching::Exact => Lookup::Unseen,
            Some(text) => match self.find_text(levels, text) {
                Some(code) => Lookup::Level(code),
                None if is_missing(text) => Lookup::Missing,
                None => self.find_spelling(levels, text, matching == LevelMatching::Loose),
            },
        }
    }

    fn find_text(&self, levels: &[AnyLabel], text: &str) -> Option<usize> {
        let index = || levels.iter().map(AnyLabel::to_string).zip(0..).collect();
        self.by_text.get_or_init(index).get(text).copied()
    }

    fn find_value(&self, levels: &[AnyLabel], value: &Value) -> Lookup {
        let value_type = value.value_type();
        let Some(at) = SPELLED_TYPES.iter().position(|&spelled| spelled == value_type) else {
            return Lookup::OtherType;
        };
        let index = self.by_value[at].get_or_init(|| {
            let spelled = |level: &AnyLabel| Value::parse(&level.to_string(), value_type);
            unique(levels.iter().zip(0..).filter_map(|(level, code)| Some((spelled(level)?, code))))
        });
        match index.get(&value.clone().into_owned()) {
            Some(&Some(code)) => Lookup::Level(code),
            Some(None) => Lookup::Ambiguous,
            // A date past the year 9999 has a level that cannot be parsed.
            None => match self.find_text(levels, &value.to_label().to_string()) {
                Some(code) => Lookup::Level(code),
                None if index.is_empty() => Lookup::OtherType,
                None => Lookup::Unseen,
            },
        }
    }

    fn find_spelling(&self, levels: &[AnyLabel], text: &str, is_loose: bool) -> Lookup {
        let spellings = self.by_spelling.get_or_init(|| {
            let forms = levels.iter().map(|level| normalize(trim(&level.to_string()), true));
            let levels =
                unique(forms.zip(0..).map(|(form, code)| (spelling_key(&form), (code, form))));
            Spellings { has_answers: has_answers(levels.keys()), levels }
        });
        let text = normalize(text, true);
        let Some(Some((code, level))) = spellings.levels.get(&spelling_key(&text)) else {
            return Lookup::Unseen;
        };
        // A spreadsheet drops the zeros of 007 when it saves a file again, but adds none.
        let is_spelling = level.ends_with(&text)
            || [&text, level].iter().all(|text| case_is_style(text, spellings.has_answers));
        if is_loose || is_spelling { Lookup::Level(*code) } else { Lookup::Unseen }
    }
}
