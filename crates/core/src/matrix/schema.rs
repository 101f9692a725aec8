//! The names and kinds of a table's columns, which a model keeps and holds later input against.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::cell::{LevelIndex, LevelMatching, Lookup, Value, ValueType};
use crate::label::AnyLabel;
use crate::storage::ensure;
use crate::{Cached, Error, Result};

/// What the numbers in a column stand for. NaN is a missing value in either kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnKind {
    /// An ordered quantity.
    Number,
    /// A category, as a code 0, 1, 2 and so on.
    Category,
}

/// The columns on which a model was fitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Record", into = "Record")]
pub struct Schema {
    kinds: Vec<ColumnKind>,
    /// Kept, so that checking one sparse row does not read all kinds.
    has_categories: bool,
    names: Option<Vec<String>>,
    pub(super) levels: Option<Arc<[Vec<AnyLabel>]>>,
    /// One for each column, or none.
    pub(super) types: Vec<Option<ValueType>>,
    /// Likewise.
    matching: Vec<LevelMatching>,
    indices: LevelIndices,
}

/// A [`LevelIndex`] for each column, shared by the copies of a schema.
type LevelIndices = Arc<Cached<Vec<OnceLock<Box<LevelIndex>>>>>;

/// The stored form. Custom steps of format 1 hold it by position, so no field may be added.
#[derive(Serialize, Deserialize)]
struct Record {
    /// A byte for each column, as words would outweigh the coefficients of a wide model. It is the
    /// place in [`KINDS`], plus 2 times that in [`TYPES`], plus 16 times that in [`MATCHINGS`].
    kinds: Vec<u8>,
    names: Option<Vec<String>>,
    levels: Option<Vec<Vec<AnyLabel>>>,
}

const KINDS: [ColumnKind; 2] = [ColumnKind::Number, ColumnKind::Category];
const TYPES: [Option<ValueType>; 7] = {
    use ValueType::*;
    [None, Some(Number), Some(Bool), Some(Text), Some(Date), Some(Duration), Some(Null)]
};
const MATCHINGS: [LevelMatching; 4] = {
    use LevelMatching::*;
    [BySpelling, KeepingUnseen, Exact, Loose]
};

impl From<Schema> for Record {
    fn from(schema: Schema) -> Self {
        fn place<T: PartialEq>(list: &[T], item: T) -> u8 {
            list.iter().position(|other| *other == item).expect("the list is whole") as u8
        }
        let code = |j| {
            place(&KINDS, schema.kinds[j])
                + 2 * place(&TYPES, schema.value_type(j))
                + 16 * place(&MATCHINGS, schema.matching(j))
        };
        let kinds = (0..schema.n_columns()).map(code).collect();
        Self { kinds, levels: schema.levels().map(Vec::from), names: schema.names }
    }
}

impl TryFrom<Record> for Schema {
    type Error = String;

    fn try_from(Record { kinds: codes, names, levels }: Record) -> Result<Self, String> {
        let codes = || codes.iter().map(|&code| usize::from(code));
        let are_known =
            codes().all(|code| code / 2 % 8 < TYPES.len() && code / 16 < MATCHINGS.len());
        ensure(are_known, "it has a column of an unknown kind; upgrade tuidao")?;
        let mut schema =
            Self::checked(codes().map(|code| KINDS[code % 2]).collect(), names, levels)?;
        schema.types = unless_default(codes().map(|code| TYPES[code / 2 % 8]));
        schema.matching = unless_default(codes().map(|code| MATCHINGS[code / 16]));
        Ok(schema)
    }
}

/// The items, or none if they all have their default.
fn unless_default<T: Default + PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let items: Vec<T> = items.collect();
    if items.iter().all(|item| *item == T::default()) { Vec::new() } else { items }
}

impl Schema {
    /// Columns of the given kinds and, optionally, names.
    pub fn new(kinds: Vec<ColumnKind>, names: Option<Vec<String>>) -> Result<Self> {
        Self::with_levels(kinds, names, None)
    }

    /// `n_columns` numbers with no names. Fails if there are none.
    pub fn numbers(n_columns: usize) -> Result<Self> {
        Self::new(vec![ColumnKind::Number; n_columns], None)
    }

    /// The same as [`new`](Self::new), with [`levels`](Self::levels).
    pub fn with_levels(
        kinds: Vec<ColumnKind>,
        names: Option<Vec<String>>,
        levels: Option<Vec<Vec<AnyLabel>>>,
    ) -> Result<Self> {
        Self::checked(kinds, names, levels)
            .map_err(|why| Error::input(format!("cannot describe the table: {why}")))
    }

    fn checked(
        kinds: Vec<ColumnKind>,
        names: Option<Vec<String>>,
        levels: Option<Vec<Vec<AnyLabel>>>,
    ) -> Result<Self, String> {
        ensure(!kinds.is_empty(), "it has no columns")?;
        let named = names.as_ref().map_or(kinds.len(), Vec::len);
        ensure(named == kinds.len(), "it has not one name for each column")?;
        let listed = levels.as_ref().map_or(kinds.len(), Vec::len);
        ensure(listed == kinds.len(), "it has not one list of levels for each column")?;
        let (levels, indices) = (levels.map(Arc::from), LevelIndices::default());
        let (has_categories, types, matching) =
            (kinds.contains(&ColumnKind::Category), Vec::new(), Vec::new());
        Ok(Self { kinds, has_categories, names, levels, types, matching, indices })
    }

    /// These columns, with the [`value_type`](Self::value_type) that `type_of` gives each.
    #[must_use]
    pub fn with_types(self, type_of: impl FnMut(usize) -> Option<ValueType>) -> Self {
        Self { types: unless_default((0..self.n_columns()).map(type_of)), ..self }
    }

    /// These columns, each of whose levels are matched as `matching_of` says.
    #[doc(hidden)]
    #[must_use]
    pub fn with_matching(self, matching_of: impl FnMut(usize) -> LevelMatching) -> Self {
        Self { matching: unless_default((0..self.n_columns()).map(matching_of)), ..self }
    }

    /// These columns, where each of `texts` is a level of `column`, if that has levels. New ones come last.
    #[doc(hidden)]
    #[must_use]
    pub fn with_more_levels(mut self, column: usize, texts: &[String]) -> Self {
        if !self.has_levels(column) {
            return self;
        }
        let values = Vec::from_iter(texts.iter().map(|text| Value::Text(text.into())));
        let (found, mut level_type) = (self.look_up(column, &values), self.level_type(column));
        let (mut more, mut listed) = (Vec::new(), HashSet::new());
        for (value, _) in
            values.iter().zip(found).filter(|(_, found)| !matches!(found, Lookup::Level(_)))
        {
            let typed = value.convert(level_type);
            level_type = if typed.is_some() { level_type } else { ValueType::Text };
            let label = typed.as_ref().unwrap_or(value).to_label();
            more.extend(listed.insert(label.to_string()).then_some(label));
        }
        if let Some(levels) = self.levels.as_mut().filter(|_| !more.is_empty()) {
            Arc::make_mut(levels)[column].extend(more);
            self.types.get_mut(column).into_iter().for_each(|known| *known = Some(level_type));
            self.indices = LevelIndices::default();
        }
        self
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.kinds.len()
    }

    /// The kind of each column.
    pub fn kinds(&self) -> &[ColumnKind] {
        &self.kinds
    }

    /// The columns that are categories.
    pub fn category_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.n_columns()).filter(|&column| self.kinds[column] == ColumnKind::Category)
    }

    /// Whether any column is a category.
    pub fn has_categories(&self) -> bool {
        self.has_categories
    }

    /// The name of each column, if the table had names.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// For each column, what its codes 0, 1, 2 and so on stand for, if the table said so.
    pub fn levels(&self) -> Option<&[Vec<AnyLabel>]> {
        self.levels.as_deref()
    }

    /// The levels of one column. A number has none, nor has a category that was given as codes.
    pub fn levels_of(&self, column: usize) -> &[AnyLabel] {
        self.levels().map_or(&[], |levels| &levels[column])
    }

    /// What `column` held, if it came from a frame or a table and not as plain numbers.
    pub fn value_type(&self, column: usize) -> Option<ValueType> {
        self.types.get(column).copied().flatten()
    }

    /// How later text meets the levels of `column`.
    #[doc(hidden)]
    pub fn matching(&self, column: usize) -> LevelMatching {
        self.matching.get(column).copied().unwrap_or_default()
    }

    /// Whether later values of `column` are looked up among levels, of which there may be none.
    #[doc(hidden)]
    pub fn has_levels(&self, column: usize) -> bool {
        !self.levels_of(column).is_empty() || self.value_type(column) == Some(ValueType::Text)
    }

    /// Whether numbers can be given as they are: no column has levels, dates or durations.
    #[doc(hidden)]
    pub fn is_plain(&self) -> bool {
        let is_time = |j| matches!(self.value_type(j), Some(ValueType::Date | ValueType::Duration));
        (self.levels.is_none() && self.types.is_empty())
            || (0..self.n_columns()).all(|j| !self.has_levels(j) && !is_time(j))
    }

    /// What the levels of `column` were. Where that is not recorded, the levels show it.
    pub(crate) fn level_type(&self, column: usize) -> ValueType {
        self.value_type(column).unwrap_or_else(|| {
            let mut types =
                self.levels_of(column).iter().map(|level| Value::from(level).value_type());
            let first = types.next().filter(|&first| types.all(|other| other == first));
            first.unwrap_or(ValueType::Text)
        })
    }

    /// Looks each of `values` up among the levels of `column`.
    #[doc(hidden)]
    pub fn look_up(&self, column: usize, values: &[Value]) -> Vec<Lookup> {
        let all = self.indices.get_or_init(|| self.kinds.iter().map(|_| OnceLock::new()).collect());
        let (index, levels) = (all[column].get_or_init(Box::default), self.levels_of(column));
        let (level_type, matching) = (self.level_type(column), self.matching(column));
        values.iter().map(|value| index.find(levels, level_type, matching, value)).collect()
    }

    /// The name of `column`, or `x0`, `x1` and so on if the table had none.
    pub fn name(&self, column: usize) -> String {
        self.names().map_or_else(|| format!("x{column}"), |names| names[column].clone())
    }

    /// Requires input of `found` columns to be as wide as this schema.
    pub fn check_width(&self, found: usize) -> Result<()> {
        let expected = self.n_columns();
        if found == expected {
            return Ok(());
        }
        Err(Error::input(format!("x has {found} columns, but the model was fitted on {expected}")))
    }
}
