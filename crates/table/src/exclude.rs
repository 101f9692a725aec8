//! What is in a file but is no data to learn from: identifiers, free text, a second row of the
//! header and a row of totals.

use tuidao_core::cell::spelling::fold;
use tuidao_core::cell::text::is_missing;
use tuidao_core::{Result, memory};

use crate::block::{ColumnChunk, ParseMode};
use crate::cell::is_value;
use crate::dictionary::Dictionary;

/// Fewer values than this may all differ by chance.
const ENOUGH: usize = 10;
/// A column with more levels than this, most of them seen once, has too few rows for each.
const MANY_LEVELS: usize = 50;

/// Why a column of text is no set of categories, if it is none.
pub fn text_reason(dictionary: &Dictionary) -> Option<String> {
    let cells = || dictionary.iter().filter(|seen| !is_missing(seen.cell));
    let (distinct, present) = (cells().count(), cells().map(|seen| seen.count).sum::<usize>());
    if !(distinct >= ENOUGH && distinct == present
        || distinct > MANY_LEVELS && 2 * distinct > present)
    {
        return None;
    }
    let wordy =
        cells().filter(|seen| seen.cell.matches(' ').count() > 1 || seen.cell.len() > 40).count();
    let what = if 2 * wordy > distinct { "free text" } else { "identifier" };
    Some(format!("{what}: {distinct} different values in {present} cells"))
}

/// Whether `name` is like "id", "user_id" or "PassengerId".
pub fn is_identifier_name(name: &str) -> bool {
    let folded = fold(name);
    let words = || folded.split(|c: char| !c.is_alphanumeric());
    let mut camel = ["Id", "ID"].iter().filter_map(|id| name.strip_suffix(id));
    words().next() == Some("id")
        || words().next_back() == Some("id")
        || camel.any(|stem| stem.ends_with(char::is_lowercase))
        || folded.ends_with("编号")
        || !name.is_ascii()
            && folded.strip_suffix("id").is_some_and(|stem| !stem.ends_with(char::is_lowercase))
}

/// Why a column of numbers only names its rows, if it does.
///
/// Values alone cannot tell: 1, 2, 3 may be days or doses. So the name must say it too, unless the
/// file has declared that the column `is_index`.
pub fn number_reason(
    name: &str,
    unnamed: bool,
    is_index: bool,
    values: &[f64],
) -> Result<Option<&'static str>> {
    const COUNTERS: [&str; 16] = [
        "#",
        "no",
        "nr",
        "sno",
        "srno",
        "row",
        "rowno",
        "rownum",
        "rownumber",
        "rownames",
        "index",
        "idx",
        "order",
        "unnamed0",
        "序号",
        "行号",
    ];
    let folded = fold(name);
    let squeezed: String = folded.chars().filter(|&c| c.is_alphanumeric() || c == '#').collect();
    let identifier = is_index || is_identifier_name(name);
    let unnamed = unnamed || squeezed == "unnamed0";
    if !(identifier || unnamed || COUNTERS.contains(&&*squeezed) || squeezed.ends_with("id")) {
        return Ok(None);
    }
    let mut sorted = memory::collect(values.iter().copied())?;
    sorted.retain(|value| !value.is_nan());
    if sorted.len() < ENOUGH / 2 || sorted.iter().any(|value| value.fract() != 0.0) {
        return Ok(None);
    }
    let counts_from = |first: usize| {
        values.iter().zip(first..).all(|(&value, row)| value.is_nan() || value == row as f64)
    };
    if counts_from(0) || counts_from(1) {
        return Ok(Some("identifier: it numbers the rows"));
    }
    sorted.sort_unstable_by(f64::total_cmp);
    let distinct = sorted.windows(2).all(|pair| pair[0] < pair[1]);
    // The index of a pandas frame keeps its numbers when rows are filtered or shuffled, but they
    // still start near zero, as years or ages do not.
    let index = unnamed && (0.0..=sorted[sorted.len() - 1] / 20.0).contains(&sorted[0]);
    let reason = "identifier: a different whole number in every row";
    Ok(((identifier || index) && distinct).then_some(reason))
}

/// If the first of `n_rows` rows seems to be more of the header, a column and a cell that show it.
///
/// Such a row, as survey tools write it, has no number or date, and stands out in several columns:
/// by a word where all other words repeat, or by a gap where there are no others.
pub fn second_header_cell(columns: &[ColumnChunk], n_rows: usize) -> Option<(usize, &str)> {
    // A few more rows may stand out: a third row of the header, or a level that is simply rare.
    let are_few = |outliers: usize| outliers <= 3 && ENOUGH * outliers <= n_rows;
    let (mut unusual_columns, mut example) = (0, None);
    for (at, chunk) in columns.iter().enumerate() {
        if let Some(first) = chunk.dictionary.iter().next() {
            if is_value(first.cell) {
                return None;
            }
            let singles = || chunk.dictionary.iter().filter(|seen| seen.count == 1).count();
            if first.count == 1 && are_few(singles()) {
                unusual_columns += 1;
                example = example.or((!is_missing(first.cell)).then_some((at, first.cell)));
            }
        } else if let Some(first) = chunk.values.first() {
            if !first.is_nan() {
                return None;
            }
            unusual_columns += usize::from(are_few(n_rows - chunk.stats.present()));
        }
    }
    example.filter(|_| unusual_columns > 1)
}

/// Whether the last row, whose cells are `last`, sums up or averages those above it.
pub fn ends_in_totals(columns: &[ColumnChunk], last: &[String]) -> bool {
    const LABELS: [&str; 16] = [
        "total",
        "totals",
        "grand total",
        "sum",
        "summe",
        "gesamt",
        "totale",
        "totaal",
        "итого",
        "合计",
        "总计",
        "合計",
        "總計",
        "average",
        "mean",
        "平均",
    ];
    let labelled = columns.iter().zip(last).any(|(chunk, cell)| {
        // A "Total" that other rows have too is a category.
        LABELS.contains(&fold(cell).trim_end_matches(':')) && chunk.dictionary.count(cell) <= 1
    });
    if !labelled && !last.iter().any(String::is_empty) {
        return false;
    }
    let (mut numbers, mut sums, mut means, mut others) = (0, 0, 0, 0);
    for (chunk, cell) in columns.iter().zip(last).filter(|(_, cell)| !cell.is_empty()) {
        let (ParseMode::Number(_), Some((&value, above))) = (chunk.mode, chunk.values.split_last())
        else {
            others += usize::from(chunk.mode != ParseMode::Skip);
            continue;
        };
        numbers += usize::from(!value.is_nan());
        let above = || above.iter().filter(|value| !value.is_nan());
        let (sum, count) = (above().sum::<f64>(), above().count());
        // A total may be shown rounded, or be the sum of cells that are.
        let decimals = cell.rsplit_once(['.', ',']).map_or(0, |columns| columns.1.len().min(15));
        let rounding = if labelled { 0.5 * 0.1f64.powi(decimals as i32) } else { 0.0 };
        let slack = rounding + value.abs() * if labelled { 1e-3 } else { 1e-9 };
        if (sum - value).abs() <= slack && (labelled || above().filter(|&&v| v != 0.0).count() > 2)
        {
            sums += 1;
        } else {
            let varies = above().any(|&other| other != value);
            means += usize::from(varies && (sum / count as f64 - value).abs() <= slack);
            others += 1;
        }
    }
    if labelled {
        sums + means > 0 && 2 * (sums + means) >= numbers
    } else {
        sums > 1 && others == 0
    }
}
