//! What a coupled objective reads.

/// All rows of a set. `order` is that of `Coupled::order`.
#[derive(Clone, Copy)]
pub(crate) struct CoupledRows<'a> {
    pub y: &'a [f64],
    pub scores: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub queries: &'a [usize],
    pub order: &'a [usize],
}

impl CoupledRows<'_> {
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }
}
