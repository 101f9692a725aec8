//! tuidao on the rows of `xtask/python/race/rows/tables.py`.

use anyhow::Result;
use tuidao::table::{Column, Reader};

use crate::bench::contender::{Entry, Race};

pub(super) const ROWS: &[(&str, Entry)] = &[("csv", csv)];

fn csv(race: &mut Race) -> Result<()> {
    let path = race.setting::<String>("path")?;
    let table = race.time(|| Reader::new().read(&path))?;
    let values: Vec<f64> = table.into_columns().into_iter().flat_map(Column::into_values).collect();
    race.save("values", &values)
}
