//! A forecast of a tree's units and columns, which saves the tree a round trip.
//!
//! The workers round the gradients to units that follow from the totals over all of them, so the totals
//! would take a trip before the root's histogram does. But the units are powers of two, and seldom change
//! from round to round. So the leader asks for both at once, in the units that it expects. If the totals
//! prove those wrong it starts the tree again, and so the forecast changes no bit of the model.

use std::collections::HashMap;

use crate::train::FixedPointUnits;

/// What the histogram of a tree's root depends on, beside the gradients.
#[derive(Clone, PartialEq)]
pub struct TreeStart {
    pub units: FixedPointUnits,
    pub columns: Vec<usize>,
}

/// For each output, the start of its last tree, and whether the tree before had the same.
#[derive(Default)]
pub struct Forecast(HashMap<usize, (TreeStart, bool)>);

impl Forecast {
    pub fn observe(&mut self, output: usize, start: TreeStart) {
        let is_repeated = self.0.get(&output).is_some_and(|(last, _)| *last == start);
        self.0.insert(output, (start, is_repeated));
    }

    /// A wrong forecast wastes a pass over the rows, so there is one only after two equal starts.
    pub fn next(&self, output: usize) -> Option<&TreeStart> {
        self.0.get(&output).and_then(|(start, is_repeated)| is_repeated.then_some(start))
    }
}
