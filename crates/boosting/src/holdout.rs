//! The rows that `validation_fraction` holds out.

use std::collections::BTreeSet;

use tuidao_core::split::{Grouping, Split, TrainTest, select};
use tuidao_core::{TrainingData, Weights};

use crate::train::TrainingPlan;
use crate::{Error, Result};

/// The rising rows to hold out, if the plan asks for any. `y` has the targets or class indices.
///
/// Rows of weight 0 play no part, and every class keeps some rows to learn from.
pub(crate) fn validation_rows<Y>(
    plan: &TrainingPlan,
    y: &[f64],
    weights: &Weights,
    data: &TrainingData<Y>,
) -> Result<Option<Vec<usize>>> {
    let Some(fraction) = plan.params.validation_fraction else { return Ok(None) };
    let rows: Vec<usize> = (0..data.n_rows()).filter(|&row| weights.get(row) > 0.0).collect();
    let stratum = |&row: &usize| if plan.classes.is_some() { y[row] as u32 } else { 0 };
    let (strata, grouping) =
        (rows.iter().map(stratum).collect::<Vec<_>>(), data.grouping().select(&rows));
    let too_few = || {
        let problem = format!("of {fraction} cannot be held out of {} sample(s)", rows.len());
        Error::parameter("validation_fraction", problem + "; there are too few rows or groups")
    };
    let splitter = TrainTest::new(fraction).seed(plan.params.seed);
    let Split { train, mut test } = grouping.hold_out(&splitter, &strata).map_err(|_| too_few())?;

    // A class that is only among the held-out rows goes back, and its rows take their groups along.
    let learned: BTreeSet<u32> = train.iter().map(|&row| strata[row]).collect();
    let unit =
        |row: usize| if let Grouping::Groups(groups) = &grouping { groups[row] } else { row };
    let unlearned = test.iter().filter(|&&row| !learned.contains(&strata[row]));
    let returned: BTreeSet<usize> = unlearned.map(|&row| unit(row)).collect();
    test.retain(|&row| !returned.contains(&unit(row)));
    if test.is_empty() { Err(too_few()) } else { Ok(Some(select(&rows, &test))) }
}
