//! Merged cells. A file has a region's value only in its first cell.

use std::collections::BTreeMap;

use calamine::Dimensions;
use tuidao_core::Result;

use super::sheet::{Sheet, check_cells};
use crate::cell::is_value;

/// A header is looked for in this many of the first rows that have values.
const TOP_ROWS: usize = 12;

/// Repeats the value of cells that are merged down one column, as it holds for each of their rows.
pub fn fill_down(sheet: &mut Sheet, regions: &[Dimensions]) -> Result<()> {
    let last_row = sheet.n_rows().saturating_sub(1) as u32;
    let tall = || regions.iter().filter(|it| it.start.1 == it.end.1 && it.start.0 < it.end.0);
    let rows = |region: &Dimensions| region.start.0 + 1..region.end.0.min(last_row) + 1;
    check_cells(tall().map(|region| rows(region).len() as u64).sum())?;
    let texts: Vec<_> = tall().map(|region| (region, sheet.find(region.start))).collect();
    for (region, cell) in texts {
        let text = cell.map_or(String::new(), |cell| sheet.text(&cell).into());
        rows(region).try_for_each(|row| sheet.set((row, region.start.1), &text))?;
    }
    sheet.sort();
    Ok(())
}

/// Makes one row of a header in which "Sales" is merged above "2023" and "2024": its names are then
/// "Sales 2023" and "Sales 2024". Rows above `top` are passed over. Gives a note if it did.
pub fn join_headers(
    sheet: &mut Sheet,
    regions: &[Dimensions],
    top: usize,
) -> Result<Option<String>> {
    let rows = sheet.rows().filter(|row| row[0].place.0 as usize >= top).take(TOP_ROWS);
    let rows: Vec<Vec<_>> = rows.map(Vec::from).collect();
    let left = rows.iter().map(|row| row[0].place.1).min().unwrap_or(0);
    for pair in rows.windows(2) {
        let (upper, lower) = (pair[0][0].place.0, pair[1][0].place.0);
        let is_title = pair[0].len() == 1 && pair[0][0].place.1 == left;
        if is_title || lower != upper + 1 {
            continue;
        }
        // The last column of each merged group, by its first.
        let groups = regions.iter().filter(|it| it.start.0 == upper && it.end.0 == upper);
        let groups: BTreeMap<u32, u32> = groups.map(|it| (it.start.1, it.end.1)).collect();
        let group_of = |column: u32| {
            let (&first, &last) = groups.range(..=column).next_back()?;
            (first < last && column <= last).then_some(first)
        };
        // Beside the groups, a column has one name. Two different cells there are a name and data.
        let (mut names, mut is_header, mut has_group) = (BTreeMap::new(), true, false);
        for column in pair.iter().flatten().map(|cell| cell.place.1) {
            let (above, below) = (sheet.get((upper, column)), sheet.get((lower, column)));
            let name = match group_of(column) {
                Some(first) => format!("{} {below}", sheet.get((upper, first))),
                None if below.is_empty() || below == above => above.into(),
                None => {
                    is_header &= above.is_empty() && !is_value(below);
                    below.into()
                }
            };
            has_group |= group_of(column).is_some_and(|first| first < column) && !below.is_empty();
            names.insert(column, name);
        }
        let is_tall = regions.iter().any(|it| it.start.0 == upper && it.end.0 == lower);
        if !is_header || !(has_group || is_tall) {
            // A full row is the header, and what follows it is data.
            if pair[0].len() >= pair[1].len() && pair[0].len() > 2 {
                break;
            }
            continue;
        }
        sheet.clear_row(upper);
        names.iter().try_for_each(|(&column, name)| sheet.set((lower, column), name.trim()))?;
        sheet.sort();
        return Ok(Some(format!(
            "Lines {} and {} are one header, with merged cells.",
            upper + 1,
            lower + 1
        )));
    }
    Ok(None)
}
