//! Finding a column by a name that may be spelled a little differently.

use std::collections::HashMap;

use crate::cell::spelling::fold;
use crate::cell::text::quoted;
use crate::{Error, Result};

/// Names, indexed by their folded spelling.
#[derive(Clone, Debug)]
pub struct Names {
    names: Vec<String>,
    folded: HashMap<String, Vec<usize>>,
}

impl Names {
    /// Indexes `names`.
    pub fn new(names: Vec<String>) -> Self {
        let mut folded: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, name) in names.iter().enumerate() {
            folded.entry(fold(name)).or_default().push(at);
        }
        Self { names, folded }
    }

    /// The name at a position.
    pub fn get(&self, at: usize) -> &str {
        &self.names[at]
    }

    /// The position of `name` itself, or else of the only name that folds alike.
    pub fn find(&self, name: &str) -> Result<usize> {
        let alike = self.folded.get(&fold(name)).map_or(&[][..], Vec::as_slice);
        match (alike.iter().find(|&&at| self.names[at] == name), alike) {
            (Some(&at), _) | (None, &[at]) => Ok(at),
            (None, []) => Err(self.unknown(name)),
            (None, _) => Err(Error::input(format!(
                "{} could be the column {}",
                quoted(name),
                self.list(alike.iter().copied(), " or ")
            ))
            .with_remedy("spell it exactly")),
        }
    }

    /// The position of each of `wanted`. Fails if two have the same.
    pub fn find_all(&self, wanted: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<usize>> {
        let mut taken = vec![false; self.names.len()];
        let mut find = |name: &str| {
            let at = self.find(name)?;
            if std::mem::replace(&mut taken[at], true) {
                return Err(Error::input(format!(
                    "there is one column {}, but two are needed whose names differ at most in \
                     letter case or spaces",
                    quoted(&self.names[at])
                )));
            }
            Ok(at)
        };
        wanted.into_iter().map(|name| find(name.as_ref())).collect()
    }

    fn unknown(&self, name: &str) -> Error {
        const LISTED: usize = 12;
        /// The Jaro-Winkler similarity above which a name is offered as a correction.
        const NEAR: f64 = 0.8;
        let start = |name: &str| fold(name).chars().take(100).collect::<String>();
        let wanted = start(name);
        let likeness = self.names.iter().map(|name| strsim::jaro_winkler(&start(name), &wanted));
        let mut near: Vec<(usize, f64)> =
            likeness.enumerate().filter(|near| near.1 > NEAR).collect();
        near.sort_by(|a, b| b.1.total_cmp(&a.1));
        let count = self.names.len();
        let hint = if !near.is_empty() {
            format!("did you mean {}?", self.list(near.iter().take(3).map(|near| near.0), " or "))
        } else if count > LISTED {
            format!("the columns are {} and {} more", self.list(0..LISTED, ", "), count - LISTED)
        } else {
            format!("the columns are {}", self.list(0..count, ", "))
        };
        Error::input(format!("there is no column {}", quoted(name))).about(name).with_remedy(hint)
    }

    fn list(&self, positions: impl Iterator<Item = usize>, between: &str) -> String {
        positions.map(|at| quoted(&self.names[at])).collect::<Vec<_>>().join(between)
    }
}
