//! Householder QR that takes the longest remaining column, and its largest entry, at each step.
//!
//! Choosing columns reveals the rank. Choosing rows (Powell and Reid) keeps a row of small numbers
//! accurate beside rows of large ones, and never mixes rows that share no column.

use tuidao_core::simd::{add_scaled, dot};
use tuidao_core::{Monitor, Result, blocks, parallel};

pub(super) struct PivotedQr {
    /// R from the diagonal up; below it, each reflection's vector u but for its leading 1.
    columns: Vec<Vec<f64>>,
    /// The τ of each reflection I − τuuᵀ.
    taus: Vec<f64>,
    /// The input column at each position.
    order: Vec<usize>,
    /// The row that each step swapped with its own.
    row_swaps: Vec<usize>,
}

impl PivotedQr {
    /// Factorises the first `candidates` columns until none is longer than `floor`.
    ///
    /// The later columns are never chosen, but are reflected with the rest.
    pub fn new(
        mut columns: Vec<Vec<f64>>,
        candidates: usize,
        floor: f64,
        monitor: &Monitor,
    ) -> Result<Self> {
        let height = columns.first().map_or(0, Vec::len);
        let (mut taus, mut row_swaps) = (Vec::new(), Vec::new());
        let mut order: Vec<usize> = (0..columns.len()).collect();
        let mut squares: Vec<f64> = columns.iter().map(|column| dot(column, column)).collect();
        for k in 0..candidates.min(height) {
            monitor.poll()?;
            let longest = k + tuidao_core::model::argmax(&squares[k..candidates]);
            let length = squares[longest].sqrt();
            if length <= floor {
                break;
            }
            columns.swap(k, longest);
            order.swap(k, longest);
            let larger =
                |a: usize, b: usize| if columns[k][b].abs() > columns[k][a].abs() { b } else { a };
            let row = (k..height).fold(k, larger);

            let (done, rest) = columns.split_at_mut(k + 1);
            done.iter_mut().for_each(|column| column.swap(k, row));
            let (head, u) = done[k].split_at_mut(k + 1);
            let beta = -length.copysign(head[k]);
            let tau = (beta - head[k]) / beta;
            u.iter_mut().for_each(|u| *u /= head[k] - beta);
            head[k] = beta;
            let work = rest.iter_mut().zip(&mut squares[k + 1..]);
            parallel::for_each(work, blocks::rows_for(1 << 15, height - k), |(column, square)| {
                column.swap(k, row);
                reflect(tau, u, &mut column[k..]);
                *square = dot(&column[k + 1..], &column[k + 1..]);
            });
            taus.push(tau);
            row_swaps.push(row);
        }
        Ok(Self { columns, taus, order, row_swaps })
    }

    pub fn rank(&self) -> usize {
        self.taus.len()
    }

    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The column of R at `position`, down to the diagonal or the rank.
    pub fn r(&self, position: usize) -> &[f64] {
        &self.columns[position][..self.rank().min(position + 1)]
    }

    /// The shortest x whose product with each input column is that column's entry of `b`.
    ///
    /// With A = QR, the equations Aᵀx = b fix the leading entries of Qᵀx; the rest are best left 0.
    pub fn min_norm_solution(&self, b: &[f64]) -> Vec<f64> {
        let mut x = vec![0.0; self.columns[0].len()];
        for k in 0..self.rank() {
            x[k] = (b[self.order[k]] - dot(&self.r(k)[..k], &x[..k])) / self.r(k)[k];
        }
        self.times_q(x)
    }

    /// The part of `x` that is at right angles to the input columns.
    pub fn remainder(&self, mut x: Vec<f64>) -> Vec<f64> {
        self.row_swaps.iter().enumerate().for_each(|(k, &row)| x.swap(k, row));
        for (k, &tau) in self.taus.iter().enumerate() {
            reflect(tau, &self.columns[k][k + 1..], &mut x[k..]);
        }
        x[..self.rank()].fill(0.0);
        self.times_q(x)
    }

    fn times_q(&self, mut x: Vec<f64>) -> Vec<f64> {
        for (k, &tau) in self.taus.iter().enumerate().rev() {
            reflect(tau, &self.columns[k][k + 1..], &mut x[k..]);
        }
        self.row_swaps.iter().enumerate().rev().for_each(|(k, &row)| x.swap(k, row));
        x
    }
}

/// x ← (I − τuuᵀ)x, where `u` lacks its leading 1.
fn reflect(tau: f64, u: &[f64], x: &mut [f64]) {
    let share = tau * (x[0] + dot(u, &x[1..]));
    x[0] -= share;
    add_scaled(&mut x[1..], -share, u);
}
