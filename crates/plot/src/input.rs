//! Checking and ordering the data of a figure.

use tuidao_core::check;

use crate::{Error, Result};

/// Requires at least one value.
pub fn not_empty(name: &str, len: usize) -> Result<()> {
    if len == 0 {
        return Err(Error::input(format!("{name} is empty, so there is nothing to draw")));
    }
    Ok(())
}

/// Requires two arrays, each given by its name and length, to be equally long.
pub fn same_length((name, len): (&str, usize), (other, expected): (&str, usize)) -> Result<()> {
    if len != expected {
        return Err(Error::input(format!("{name} has {len} values, but {other} has {expected}"))
            .with_remedy("give one for each"));
    }
    Ok(())
}

/// Requires named arrays to be finite, equally long and not empty.
pub fn columns(columns: &[(&str, &[f64])]) -> Result<()> {
    columns.iter().try_for_each(|&(name, values)| {
        same_length((name, values.len()), (columns[0].0, columns[0].1.len()))?;
        not_empty(name, values.len())?;
        check::finite(name, values)
    })
}

/// Requires `holds` of every value, which `rule` puts in words.
pub fn each(name: &str, values: &[f64], rule: &str, holds: impl Fn(f64) -> bool) -> Result<()> {
    match values.iter().position(|&value| !holds(value)) {
        None => Ok(()),
        Some(row) => {
            Err(Error::input(format!("{name} has {:?}", values[row])).at_row(row).with_remedy(rule))
        }
    }
}

/// Requires shares of one whole. Rounding them to a few digits may take their sum just past 1.
pub fn shares(shares: &[f64]) -> Result<()> {
    each("shares", shares, "a share is from 0 to 1", |share| (0.0..1.000_001).contains(&share))?;
    let sum: f64 = shares.iter().sum();
    if sum > 1.05 {
        return Err(Error::input(format!("shares add up to {sum:.2}"))
            .with_remedy("give each component's own share of the variance"));
    }
    Ok(())
}

/// Requires that no value is below the one before it.
pub fn non_decreasing(name: &str, values: &[f64]) -> Result<()> {
    match values.windows(2).position(|pair| pair[1] < pair[0]) {
        None => Ok(()),
        Some(row) => {
            Err(Error::input(format!("{name} falls")).at_row(row + 1).with_remedy("sort it"))
        }
    }
}

/// `x` and `y`, in rising order of `x`.
pub fn sorted_pairs(x: &[f64], y: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let mut pairs: Vec<(f64, f64)> = x.iter().copied().zip(y.iter().copied()).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.into_iter().unzip()
}
