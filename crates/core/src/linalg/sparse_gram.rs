//! The Gram matrix of some columns of a sparse table, in time that grows with the pairs of values
//! within a row.
//!
//! The rows are multiplied as they are stored, with a column of ones beside them. With s = Σhx and
//! H = Σh from that column, Σh(x − μ)(x − μ)ᵀ = Σhxxᵀ − μsᵀ − sμᵀ + Hμμᵀ.

use faer::Mat;

use super::dense::{ensure_matrices, zeros};
use crate::moments::CentredSparse;
use crate::{Monitor, Result, memory};

/// The rows between two polls of the monitor.
const ROWS_PER_POLL: usize = 256;

impl CentredSparse<'_> {
    /// The lower triangle of the Gram matrix of rows that join `factor(row, group)` times the centred
    /// values on each group of different columns. The column number [`width`](Self::width) is all ones.
    pub fn gram(
        &self,
        groups: &[&[usize]],
        factor: impl Fn(usize, usize) -> f64 + Sync,
        monitor: &Monitor,
    ) -> Result<Mat<f64>> {
        const UNUSED: u32 = u32::MAX;
        let (size, width) = (groups.iter().map(|group| group.len()).sum::<usize>(), self.width());
        // Each group's own column of ones comes after all the chosen columns.
        let side = size + groups.len();
        ensure_matrices(3, side, side)?;
        // For each group: the place of each implicit column, and those of the other columns.
        let (mut places, mut others) = (Vec::new(), Vec::new());
        let (mut means, mut ones) = (Vec::new(), Vec::new());
        for (group, columns) in groups.iter().enumerate() {
            let mut place = memory::filled(width + 1, UNUSED)?;
            for &j in *columns {
                place[j] = means.len() as u32;
                means.push(self.centre().implicit().get(j).copied().unwrap_or(0.0));
                ones.push(size + group);
            }
            let explicit =
                self.explicit().map(|(j, values)| (j, Some(values))).chain([(width, None)]);
            let placed =
                explicit.map(|(j, values)| (std::mem::replace(&mut place[j], UNUSED), values));
            let placed = placed.chain([((size + group) as u32, None)]);
            others.push(Vec::from_iter(placed.filter(|column| column.0 != UNUSED)));
            places.push(place);
        }

        let rows = self.table().rows()?;
        let sums = rows.scatter(side * side, |range, sums| {
            let mut entries: Vec<(usize, f64)> = Vec::new();
            for i in range.take_while(|i| i % ROWS_PER_POLL != 0 || monitor.poll().is_ok()) {
                entries.clear();
                for (group, (places, others)) in places.iter().zip(&others).enumerate() {
                    let factor = factor(i, group);
                    if factor == 0.0 {
                        continue;
                    }
                    rows.lane(i).for_each(|j, x| {
                        if places[j] != UNUSED {
                            entries.push((places[j] as usize, factor * x));
                        }
                    });
                    entries.extend(others.iter().map(|&(place, values)| {
                        (place as usize, factor * values.map_or(1.0, |values| values[i]))
                    }));
                }
                for (at, &(a, x)) in entries.iter().enumerate() {
                    let sums = &mut sums[a * side..][..side];
                    entries[at..].iter().for_each(|&(b, y)| sums[b] += x * y);
                }
            }
        })?;
        monitor.poll()?;

        // A pair was added on one side of the diagonal or the other, by the order of its entries.
        let product = |a: usize, b: usize| match a == b {
            true => sums[a * side + a],
            false => sums[a * side + b] + sums[b * side + a],
        };
        let with_ones: Vec<Vec<f64>> =
            (size..side).map(|ones| (0..side).map(|a| product(a, ones)).collect()).collect();
        let mut gram = zeros(size, size)?;
        for b in 0..size {
            for a in b..size {
                let [of_a, of_b] = [a, b].map(|at| &with_ones[ones[at] - size]);
                gram[(a, b)] = product(a, b)
                    - means[b] * of_b[a]
                    - means[a] * (of_a[b] - means[b] * of_a[ones[b]]);
            }
        }
        Ok(gram)
    }
}
