//! From the evidence of a file's columns to how each is read, or to the question that is left.
//!
//! A decimal mark or a date order is taken from the first of these that settles it: the user, the
//! column's own cells, the file's other columns, and the file from which a layout was made.

use serde::{Deserialize, Serialize};
use tuidao_core::{Error, Result};

use crate::block::Plan;
use crate::cell::number::{Decimal, is_currency, is_word};
use crate::cell::show;
use crate::evidence::{Evidence, Tally};
use crate::source::Origin;
use crate::{ColumnType, DateOrder, Reader};

/// How a column is read. A mark or an order is `None` if nothing showed it, and no cell needed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reading {
    Number { decimal: Option<Decimal>, unit: String },
    Date { order: Option<DateOrder> },
    Category,
}

impl Reading {
    pub fn column_type(&self) -> ColumnType {
        match self {
            Self::Number { .. } => ColumnType::Number,
            Self::Date { .. } => ColumnType::Date,
            Self::Category => ColumnType::Category,
        }
    }

    pub fn plan(&self) -> Plan {
        match self {
            Self::Number { decimal, .. } => Plan::Number(decimal.unwrap_or(Decimal::Point)),
            Self::Date { order } => Plan::Date(order.unwrap_or(DateOrder::Dmy)),
            Self::Category => Plan::Text,
        }
    }

    /// Whether `plan` gave the cells behind `evidence` the values that this reading gives them.
    pub fn agrees_with(&self, plan: Plan, evidence: &Evidence) -> bool {
        let none = |tallies: &[Tally]| tallies.iter().all(|tally| tally.count == 0);
        match (self.plan(), plan) {
            (ours, theirs) if ours == theirs => true,
            (Plan::Number(_), Plan::Number(_)) => none(&evidence.either_mark),
            (Plan::Date(_), Plan::Date(_)) => none(&evidence.order_matters),
            _ => false,
        }
    }
}

/// A column to be judged.
pub struct Case<'a> {
    pub name: &'a str,
    pub evidence: &'a Evidence,
    pub forced: Option<ColumnType>,
    /// How a layout has it.
    pub earlier: Option<&'a Reading>,
}

pub struct Judge<'a> {
    pub reader: &'a Reader,
    pub origin: &'a Origin,
    /// Whether a layout's file was of the same kind, so that its decimal marks count.
    pub like_earlier: bool,
    /// The line of the first row, which may be a second row of the header.
    pub first_line: usize,
}

impl Judge<'_> {
    pub fn readings(&self, cases: &[Case]) -> Vec<Result<Reading>> {
        let types: Vec<ColumnType> = cases
            .iter()
            .map(|case| case.forced.unwrap_or_else(|| likely_type(case.evidence)))
            .collect();
        let of_type = |wanted| {
            cases
                .iter()
                .zip(&types)
                .filter(move |pair| *pair.1 == wanted)
                .map(|pair| pair.0.evidence)
        };
        let decimal = unanimous(of_type(ColumnType::Number).filter_map(shown_decimal));
        let order = unanimous(of_type(ColumnType::Date).filter_map(shown_order));
        let judge = |(case, column_type): (&Case, &ColumnType)| match column_type {
            ColumnType::Number => self.number(case, decimal),
            ColumnType::Date => self.date(case, order),
            ColumnType::Category => Ok(Reading::Category),
        };
        cases.iter().zip(&types).map(judge).collect()
    }

    /// Fails if `tally` counts any cell, with its place and what `problem` says of it.
    fn refuse(&self, case: &Case, tally: &Tally, problem: impl Fn(&str) -> String) -> Result<()> {
        let Some(first) = &tally.first else { return Ok(()) };
        let (place, name, cell) = (self.origin.place(), show(case.name), show(&first.cell));
        Err(Error::input(format!(
            "{place} {}, column {name}: {cell} {}",
            first.line,
            problem(&cell)
        )))
    }

    fn refuse_strays(&self, case: &Case, strays: &Tally, wanted: &str) -> Result<()> {
        let (present, name) = (case.evidence.present(), show(case.name));
        let line = strays.first.as_ref().map_or(0, |first| first.line);
        self.refuse(case, strays, |cell| {
            let remedy = format!("correct it, or give --missing {cell} if it marks a gap");
            if case.forced.is_some() {
                return format!("is not {wanted}; {remedy}");
            }
            let mut problem = format!(
                "is not {wanted}, unlike {} of the column's {present} values; {remedy}, \
                 --categories {name} or --drop {name}",
                present - strays.count
            );
            if line == self.first_line && *self.origin != Origin::Parquet {
                let above = line - 1;
                problem += &format!(
                    ". If the line holds units, delete it; if it is the header, give --skip-rows {above}"
                );
            }
            problem
        })
    }

    fn number(&self, case: &Case, of_file: Option<Decimal>) -> Result<Reading> {
        let evidence = case.evidence;
        let (earlier, unit) = match case.earlier {
            Some(Reading::Number { decimal, unit }) => (*decimal, unit.as_str()),
            _ => (None, main_unit(evidence)),
        };
        // A number without its unit is safe to read only in a column known to hold numbers.
        let bare_fits = unit != "%" && (case.forced.is_some() || !is_word(unit));
        let wanted =
            if unit.is_empty() { "a number".into() } else { format!("a number in {unit}") };
        self.refuse_strays(case, &not_numbers(evidence, unit, bare_fits), &wanted)?;
        self.refuse(case, &evidence.infinite, |cell| {
            format!("is infinite, which no model can use; correct it, or give --missing {cell}")
        })?;

        let given =
            self.reader.decimal.map(|c| if c == ',' { Decimal::Comma } else { Decimal::Point });
        let earlier = earlier.filter(|_| self.like_earlier);
        let decimal = given.or(shown_decimal(evidence)).or(of_file).or(earlier);
        if let Some(decimal) = decimal {
            let (mark, other) = if decimal == Decimal::Point { ("point", 1) } else { ("comma", 0) };
            self.refuse(case, &evidence.only_with[other], |_| match given {
                Some(_) => format!("is no number with the decimal {mark} that --decimal gives"),
                None => format!(
                    "is no number with a decimal {mark}, which other cells of the column have; \
                     write them alike, or give --categories {}",
                    show(case.name)
                ),
            })?;
        } else {
            let [points, commas] = &evidence.either_mark;
            // Where commas separate cells, 1.234 has a decimal point. Between tabs or spaces it is
            // in doubt only beside numbers like 987, and between semicolons always.
            let doubtful = match self.origin.separator() {
                Some(',') | None => false,
                Some(';') => true,
                Some(_) => evidence.whole > 0,
            };
            let question = |_: &str| {
                "may have a decimal mark or a thousands separator, and no other cell tells which; \
                 give --decimal . or --decimal ,"
                    .to_owned()
            };
            self.refuse(case, commas, question)?;
            if doubtful {
                self.refuse(case, points, question)?;
            }
        }
        let assumed = (evidence.either_mark[0].count > 0).then_some(Decimal::Point);
        Ok(Reading::Number { decimal: decimal.or(assumed), unit: unit.to_owned() })
    }

    fn date(&self, case: &Case, of_file: Option<DateOrder>) -> Result<Reading> {
        let evidence = case.evidence;
        let mut strays = evidence.texts.clone();
        strays.merge(&evidence.bare);
        evidence.units.iter().for_each(|unit| strays.merge(&unit.1));
        self.refuse_strays(case, &strays, "a date")?;

        let earlier = if let Some(Reading::Date { order }) = case.earlier { *order } else { None };
        let possible = |order: &DateOrder| evidence.not_in_order[*order as usize].count == 0;
        let order = (self.reader.date_order.or(shown_order(evidence)))
            .or(of_file.filter(possible))
            .or(earlier.filter(possible));
        match order {
            Some(order) => self.refuse(case, &evidence.not_in_order[order as usize], |_| {
                let source =
                    if self.reader.date_order.is_some() { "--date-order" } else { "the others" };
                format!("is no date in the order of {source}, {order}; write the dates alike")
            })?,
            None => {
                for (at, order) in DateOrder::ALL.into_iter().enumerate() {
                    let next = DateOrder::ALL[(at + 1) % 3];
                    if possible(&order) && possible(&next) {
                        self.refuse(case, &evidence.order_matters[at], |_| {
                            format!(
                                "is a date in more than one order, and no other cell tells \
                                 which; give --date-order {order} or --date-order {next}"
                            )
                        })?;
                    }
                }
            }
        }
        // Orders that are still possible agree on every cell, but the plan must take one of them.
        let needed = evidence.order_matters.iter().any(|tally| tally.count > 0);
        let order = order.or(DateOrder::ALL.into_iter().find(possible).filter(|_| needed));
        Ok(Reading::Date { order })
    }
}

fn unanimous<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
    let first = votes.next()?;
    votes.all(|vote| vote == first).then_some(first)
}

/// The mark that most of a column's telling cells have.
fn shown_decimal(evidence: &Evidence) -> Option<Decimal> {
    match evidence.only_with.each_ref().map(|tally| tally.count) {
        [0, 0] => None,
        [points, commas] => Some(if commas > points { Decimal::Comma } else { Decimal::Point }),
    }
}

/// The order that fits most of a column's dates, unless several fit them all.
fn shown_order(evidence: &Evidence) -> Option<DateOrder> {
    let misfits = |order: &DateOrder| evidence.not_in_order[*order as usize].count;
    let fitting = DateOrder::ALL.iter().filter(|order| misfits(order) == 0).count();
    DateOrder::ALL.into_iter().min_by_key(misfits).filter(|_| fitting <= 1)
}

/// The unit of most numbers. A currency counts even if most cells go without it.
fn main_unit(evidence: &Evidence) -> &str {
    let commonest = evidence.units.iter().rev().max_by_key(|unit| unit.1.count);
    let main =
        commonest.filter(|(unit, tally)| is_currency(unit) || tally.count > evidence.bare.count);
    main.map_or("", |unit| &unit.0)
}

/// The cells that are not numbers in `unit`.
fn not_numbers(evidence: &Evidence, unit: &str, bare_fits: bool) -> Tally {
    let mut strays = evidence.texts.clone();
    strays.merge(&evidence.dates);
    evidence.units.iter().filter(|other| other.0 != unit).for_each(|other| strays.merge(&other.1));
    if !bare_fits {
        strays.merge(&evidence.bare);
    }
    strays
}

/// Why a column of digits is taken for codes, if it is.
pub fn why_codes(evidence: &Evidence) -> Option<&'static str> {
    if evidence.whole == 0 || evidence.whole < evidence.present() {
        None
    } else if evidence.zero_padded > 0 && evidence.lengths.count_ones() == 1 {
        Some("digits with leading zeros")
    } else if 2 * evidence.inexact > evidence.whole {
        Some("integers too long to be kept exactly as numbers")
    } else {
        evidence.declared_text.then_some("digits stored as text")
    }
}

/// The type that a column is meant to have. Its stray cells, if any, are an error later.
fn likely_type(evidence: &Evidence) -> ColumnType {
    let (present, unit) = (evidence.present(), main_unit(evidence));
    let strays = not_numbers(evidence, unit, unit != "%" && !is_word(unit)).count;
    let (numbers, dates) = (present - strays, evidence.dates.count);
    let few_words = evidence.text_variety.is_few();
    let many_numbers = evidence.number_variety.is_many();
    if dates > numbers {
        let dated = 2 * dates >= present || few_words && dates >= 12;
        return if dated { ColumnType::Date } else { ColumnType::Category };
    }
    let numeric = if strays == 0 {
        why_codes(evidence).is_none()
    } else if numbers >= strays {
        // Ticket numbers, of which many have letters; or choices such as "1 year" and "2 years".
        let codes = evidence.whole == numbers && evidence.text_variety.is_many();
        let choices = is_word(unit) && !many_numbers && strays > 1;
        !((codes || choices) && 10 * strays >= present)
    } else {
        // Measurements, of which most are a word for "not measured".
        numbers > 0 && few_words && many_numbers
    };
    if numeric { ColumnType::Number } else { ColumnType::Category }
}
