//! Type inference: from the statistics of a file's columns to the format of each, or to an error
//! that names the setting which decides.
//!
//! Reading cells as numbers makes one value of cells that are written differently, such as 010 and
//! 10, or 3,1 and 3,10. Where such cells may be codes or lists, the column stays categories.
//!
//! A decimal mark or a date order is taken from the first of these that settles it: the user, the
//! column's own cells, the file's other columns, and the file from which a layout was made.

use serde::{Deserialize, Serialize};
use tuidao_core::cell::text::quoted;
use tuidao_core::{Error, Remedy, Result};

use crate::block::ParseMode;
use crate::cell::number::{Decimal, is_currency, is_word_unit};
use crate::file::FileFormat;
use crate::options::{ColumnType, DateOrder, ReadOptions};
use crate::stats::{ColumnStats, Tally};

/// Leading zeros in fewer than one cell in this many may be slips among quantities.
const RARE_PADDING: usize = 20;

/// How a column is read. A mark or an order is `None` if nothing showed it, and no cell needed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnFormat {
    Number { decimal: Option<Decimal>, unit: String },
    Date { order: Option<DateOrder> },
    Category,
}

impl ColumnFormat {
    pub fn column_type(&self) -> ColumnType {
        match self {
            Self::Number { .. } => ColumnType::Number,
            Self::Date { .. } => ColumnType::Date,
            Self::Category => ColumnType::Category,
        }
    }

    pub fn mode(&self) -> ParseMode {
        match self {
            Self::Number { decimal, .. } => ParseMode::Number(decimal.unwrap_or(Decimal::Point)),
            Self::Date { order } => ParseMode::Date(order.unwrap_or(DateOrder::Dmy)),
            Self::Category => ParseMode::Text,
        }
    }

    /// Whether `mode` gave the cells behind `stats` the values that this format gives them.
    pub fn agrees_with(&self, mode: ParseMode, stats: &ColumnStats) -> bool {
        let none = |tallies: &[Tally]| tallies.iter().all(|tally| tally.count == 0);
        match (self.mode(), mode) {
            (ours, theirs) if ours == theirs => true,
            (ParseMode::Number(_), ParseMode::Number(_)) => none(&stats.ambiguous_mark),
            (ParseMode::Date(_), ParseMode::Date(_)) => none(&stats.order_matters),
            _ => false,
        }
    }
}

/// A column whose format is to be inferred.
pub struct ColumnInput<'a> {
    pub name: &'a str,
    pub stats: &'a ColumnStats,
    pub forced: Option<ColumnType>,
    /// Its format in a layout.
    pub earlier: Option<&'a ColumnFormat>,
}

pub struct Inference<'a> {
    pub options: &'a ReadOptions,
    pub file_format: &'a FileFormat,
    /// Whether a layout's file had the same separator, so that its decimal marks count.
    pub same_dialect_as_layout: bool,
    /// The line of the row below a header, which may be a part of it.
    pub line_below_header: Option<usize>,
}

impl Inference<'_> {
    pub fn formats(&self, columns: &[ColumnInput]) -> Vec<Result<ColumnFormat>> {
        let mut types: Vec<ColumnType> = columns
            .iter()
            .map(|column| column.forced.unwrap_or_else(|| likely_type(column.stats)))
            .collect();
        let any_numbers = |test: fn(&ColumnStats) -> bool| {
            let mut typed = columns.iter().zip(&types);
            typed.any(|(column, of_type)| *of_type == ColumnType::Number && test(column.stats))
        };
        let has_decimal_commas = match self.options.decimal {
            Some(mark) => mark == ',',
            None if any_numbers(|stats| stats.only_with[0].count > 0) => false,
            None => {
                self.file_format.separator() == Some(';')
                    || any_numbers(|stats| stats.commas.is_decimal)
            }
        };
        for (column, column_type) in columns.iter().zip(&mut types) {
            let commas = column.stats.commas;
            let would_merge = commas.has_one_digit && commas.has_trailing_zero;
            if column.forced.is_none()
                && *column_type == ColumnType::Number
                && may_be_choices(column.stats)
                && (would_merge || !has_decimal_commas)
            {
                *column_type = ColumnType::Category;
            }
        }
        let of_type = |wanted| {
            columns
                .iter()
                .zip(&types)
                .filter(move |pair| *pair.1 == wanted)
                .map(|pair| pair.0.stats)
        };
        let decimal = unanimous(of_type(ColumnType::Number).filter_map(observed_decimal));
        let order = unanimous(of_type(ColumnType::Date).filter_map(observed_order));
        let infer = |(column, column_type): (&ColumnInput, &ColumnType)| match column_type {
            ColumnType::Number => self.number(column, decimal),
            ColumnType::Date => self.date(column, order),
            ColumnType::Category => Ok(ColumnFormat::Category),
        };
        columns.iter().zip(&types).map(infer).collect()
    }

    /// Fails if `tally` counts any cell. The first is said to be `problem`, and `remedy` gets its text.
    fn refuse(
        &self,
        column: &ColumnInput,
        tally: &Tally,
        problem: &str,
        remedy: impl Fn(&str) -> Remedy,
    ) -> Result<()> {
        let Some(first) = &tally.first else { return Ok(()) };
        let error = Error::input(format!("{} {problem}", quoted(&first.cell)));
        let error = error.named(column.name).with_remedy(remedy(&first.cell));
        Err(self.file_format.locate(error, first.line))
    }

    /// Fails if there are `strays`: cells that are not `wanted`, as the others are.
    fn refuse_strays(&self, column: &ColumnInput, strays: &Tally, wanted: &str) -> Result<()> {
        self.refuse(column, strays, &format!("is not {wanted}"), |cell| {
            let mut remedy =
                Remedy::new("correct it, or give {} if it marks a gap").setting("missing", cell);
            if column.forced.is_none() {
                let present = column.stats.present();
                remedy.advice = format!(
                    "{} of the column's {present} values are, so {}, {{}} or {{}}",
                    present - strays.count,
                    remedy.advice
                );
                remedy = remedy.setting("categories", column.name).setting("drop", column.name);
            }
            let line = strays.first.as_ref().map(|first| first.line);
            let Some(line) = line.filter(|_| line == self.line_below_header) else { return remedy };
            remedy.advice += ". If the line holds units or more of the header, give {}; if it \
                              holds the names, give {}";
            let header_rows = self.options.header_rows.unwrap_or(1) + 1;
            remedy.setting("header_rows", header_rows).setting("skip_rows", line - 1)
        })
    }

    fn number(&self, column: &ColumnInput, of_file: Option<Decimal>) -> Result<ColumnFormat> {
        let stats = column.stats;
        let (earlier, unit) = match column.earlier {
            Some(ColumnFormat::Number { decimal, unit }) => (*decimal, unit.as_str()),
            _ => (None, main_unit(stats)),
        };
        // A number without its unit is safe to read only in a column known to hold numbers.
        let bare_fits = unit != "%" && (column.forced.is_some() || !is_word_unit(unit));
        let wanted =
            if unit.is_empty() { "a number".into() } else { format!("a number in {unit}") };
        self.refuse_strays(column, &not_numbers(stats, unit, bare_fits), &wanted)?;
        self.refuse(column, &stats.infinite, "is infinite, which no model can use,", |cell| {
            Remedy::new("correct it, or give {}").setting("missing", cell)
        })?;
        if column.forced.is_none() && has_padded_codes(stats) {
            let (padded, whole) = (stats.zero_padded, stats.whole);
            let problem =
                format!("leading zeros, as codes have, are on {padded} of {whole} numbers");
            let remedy = Remedy::new("give {} or {}").setting("categories", column.name);
            let error = Error::input(problem).named(column.name);
            return Err(error.with_remedy(remedy.setting("numbers", column.name)));
        }

        let given =
            self.options.decimal.map(|c| if c == ',' { Decimal::Comma } else { Decimal::Point });
        let earlier = earlier.filter(|_| self.same_dialect_as_layout);
        // A workbook's own numbers come with a point, whatever its cells of text have.
        let is_native =
            *self.file_format == FileFormat::Workbook && stats.ambiguous_mark[0].count > 0;
        let decimal = given
            .or(is_native.then_some(Decimal::Point))
            .or(observed_decimal(stats))
            .or(of_file)
            .or(earlier);
        if let Some(decimal) = decimal {
            let (mark, other) = if decimal == Decimal::Point { ("point", 1) } else { ("comma", 0) };
            let problem = format!("is no number with a decimal {mark}");
            self.refuse(column, &stats.only_with[other], &problem, |_| match given {
                Some(_) => Remedy::new("correct it, or change {}").setting_name("decimal"),
                None => Remedy::new(
                    "other cells of the column have one, so write them alike, or give {}",
                )
                .setting("categories", column.name),
            })?;
        } else {
            let [points, commas] = &stats.ambiguous_mark;
            // Where commas separate cells, 1.234 has a decimal point. Between tabs or spaces it is
            // in doubt only beside numbers like 987, and between semicolons always.
            let points_are_ambiguous = match self.file_format.separator() {
                Some(',') | None => false,
                Some(';') => true,
                Some(_) => stats.whole > 0,
            };
            let problem = "may have a decimal mark or a thousands separator";
            let remedy = |_: &str| {
                Remedy::new("no other cell tells which, so give {} or {}")
                    .setting("decimal", '.')
                    .setting("decimal", ',')
            };
            self.refuse(column, commas, problem, remedy)?;
            if points_are_ambiguous {
                self.refuse(column, points, problem, remedy)?;
            }
        }
        let assumed = (stats.ambiguous_mark[0].count > 0).then_some(Decimal::Point);
        Ok(ColumnFormat::Number { decimal: decimal.or(assumed), unit: unit.to_owned() })
    }

    fn date(&self, column: &ColumnInput, of_file: Option<DateOrder>) -> Result<ColumnFormat> {
        let stats = column.stats;
        let mut strays = stats.texts.clone();
        strays.merge(&stats.bare);
        stats.units.iter().for_each(|unit| strays.merge(&unit.1));
        self.refuse_strays(column, &strays, "a date")?;

        let earlier =
            if let Some(ColumnFormat::Date { order }) = column.earlier { *order } else { None };
        let possible = |order: &DateOrder| stats.invalid_in_order[*order as usize].count == 0;
        let order = (self.options.date_order.or(observed_order(stats)))
            .or(of_file.filter(possible))
            .or(earlier.filter(possible));
        match order {
            Some(order) => {
                let problem = format!("is no date in the order {order}");
                self.refuse(column, &stats.invalid_in_order[order as usize], &problem, |_| {
                    match self.options.date_order {
                        Some(_) => {
                            Remedy::new("correct it, or change {}").setting_name("date_order")
                        }
                        None => Remedy::new("the others have that order, so write them alike"),
                    }
                })?;
            }
            None => {
                for (at, order) in DateOrder::ALL.into_iter().enumerate() {
                    let next = DateOrder::ALL[(at + 1) % 3];
                    if possible(&order) && possible(&next) {
                        let problem = "is a date in more than one order";
                        self.refuse(column, &stats.order_matters[at], problem, |_| {
                            Remedy::new("no other cell tells which, so give {} or {}")
                                .setting("date_order", order)
                                .setting("date_order", next)
                        })?;
                    }
                }
            }
        }
        // Orders that are still possible agree on every cell, but the parser must take one of them.
        let used = order.or(DateOrder::ALL.into_iter().find(possible));
        if let Some(used) = used {
            let problem = "has a year that may be of either century";
            self.refuse(column, &stats.unclear_century[used as usize], problem, |_| {
                Remedy::new("give {} for years from 1930 to 2029, or {} for 1969 to 2068")
                    .setting("earliest_year", 1930)
                    .setting("earliest_year", 1969)
            })?;
        }
        let needed = stats.order_matters.iter().any(|tally| tally.count > 0);
        let order = order.or(used.filter(|_| needed));
        Ok(ColumnFormat::Date { order })
    }
}

fn unanimous<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
    let first = votes.next()?;
    votes.all(|vote| vote == first).then_some(first)
}

/// The decimal mark of most cells that can be read in only one way.
fn observed_decimal(stats: &ColumnStats) -> Option<Decimal> {
    match stats.only_with.each_ref().map(|tally| tally.count) {
        [0, 0] => None,
        [points, commas] => Some(if commas > points { Decimal::Comma } else { Decimal::Point }),
    }
}

/// The order that fits most of a column's dates, unless several fit them all.
fn observed_order(stats: &ColumnStats) -> Option<DateOrder> {
    let misfits = |order: &DateOrder| stats.invalid_in_order[*order as usize].count;
    let fitting = DateOrder::ALL.iter().filter(|order| misfits(order) == 0).count();
    DateOrder::ALL.into_iter().min_by_key(misfits).filter(|_| fitting <= 1)
}

/// The unit of most numbers. A currency counts even if most cells go without it.
fn main_unit(stats: &ColumnStats) -> &str {
    let commonest = stats.units.iter().rev().max_by_key(|unit| unit.1.count);
    let main =
        commonest.filter(|(unit, tally)| is_currency(unit) || tally.count > stats.bare.count);
    main.map_or("", |unit| &unit.0)
}

/// The cells that are not numbers in `unit`.
fn not_numbers(stats: &ColumnStats, unit: &str, bare_fits: bool) -> Tally {
    let mut strays = stats.texts.clone();
    strays.merge(&stats.dates);
    stats.units.iter().filter(|other| other.0 != unit).for_each(|other| strays.merge(&other.1));
    if !bare_fits {
        strays.merge(&stats.bare);
    }
    strays
}

/// Whether a column has only digits, and leading zeros that reading it as numbers would lose.
fn has_padded_codes(stats: &ColumnStats) -> bool {
    let fits = if stats.lengths.is_power_of_two() {
        // 00 to 99 are more often hours, days and months, and no two of them are the same number.
        stats.lengths != 1 << 2
    } else {
        !stats.has_negative
    };
    stats.zero_padded > 0 && stats.whole == stats.present() && fits
}

/// Why a column of digits is taken for codes, if it is.
fn reason_for_codes(stats: &ColumnStats) -> Option<&'static str> {
    let is_habit =
        stats.lengths.is_power_of_two() || RARE_PADDING * stats.zero_padded >= stats.whole;
    if stats.whole == 0 || stats.whole < stats.present() {
        None
    } else if has_padded_codes(stats) && is_habit {
        Some("digits with leading zeros")
    } else if 2 * stats.inexact > stats.whole {
        Some("integers too long to be kept exactly as numbers")
    } else {
        stats.declared_text.then_some("digits stored as text")
    }
}

/// Whether every number of a column is whole, or could be a list of two choices such as "2,3".
fn may_be_choices(stats: &ColumnStats) -> bool {
    let pairs = stats.only_with[1].count;
    pairs > 0
        && !stats.commas.is_decimal
        && stats.units.is_empty()
        && stats.whole + pairs == stats.bare.count
}

/// Why a column was inferred to hold categories, if all its cells could be read as numbers.
pub fn reason_against_numbers(stats: &ColumnStats) -> Option<&'static str> {
    let choices = may_be_choices(stats) && stats.bare.count == stats.present();
    reason_for_codes(stats).or(choices.then_some("its commas may separate choices"))
}

/// The type that most cells of a column suggest. Its stray cells, if any, are an error later.
fn likely_type(stats: &ColumnStats) -> ColumnType {
    let (present, unit) = (stats.present(), main_unit(stats));
    let strays = not_numbers(stats, unit, unit != "%" && !is_word_unit(unit)).count;
    let (numbers, dates) = (present - strays, stats.dates.count);
    let few_words = stats.distinct_texts.is_few();
    let many_numbers = stats.distinct_numbers.is_many();
    if dates > numbers {
        let are_dates = 2 * dates >= present || few_words && dates >= 12;
        return if are_dates { ColumnType::Date } else { ColumnType::Category };
    }
    let numeric = if strays == 0 {
        reason_for_codes(stats).is_none()
    } else if numbers >= strays {
        // Ticket numbers, of which many have letters; or choices such as "1 year" and "2 years", or
        // "0" beside the ranges "1-9", "10-49" and so on.
        let codes = stats.whole == numbers && stats.distinct_texts.is_many();
        let choices = (is_word_unit(unit) || !few_words) && !many_numbers && strays > 1;
        !((codes || choices) && 10 * strays >= present)
    } else {
        // Measurements, of which most are a word for "not measured".
        numbers > 0 && few_words && many_numbers
    };
    if numeric { ColumnType::Number } else { ColumnType::Category }
}
