//! One row or column of a sparse table.

use std::cell::RefCell;

use super::Float;

/// Stored values at rising indices. A stored value may be zero.
#[derive(Clone, Copy, Debug)]
pub struct SparseVector<'a> {
    pub(super) indices: &'a [u32],
    pub(super) values: Slice<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Slice<'a> {
    F32(&'a [f32]),
    F64(&'a [f64]),
}

impl<'a> SparseVector<'a> {
    /// `indices` must rise, and be as many as `values`.
    #[inline(always)]
    pub fn new<T: Float>(indices: &'a [u32], values: &'a [T]) -> Self {
        let values = match size_of::<T>() {
            4 => Slice::F32(bytemuck::cast_slice(values)),
            _ => Slice::F64(bytemuck::cast_slice(values)),
        };
        Self { indices, values }
    }

    /// The places of the stored values.
    #[inline(always)]
    pub fn indices(self) -> &'a [u32] {
        self.indices
    }

    /// The stored value number `at`.
    #[inline(always)]
    pub fn value(self, at: usize) -> f64 {
        match self.values {
            Slice::F32(values) => values[at].into(),
            Slice::F64(values) => values[at],
        }
    }

    /// The value at `index`, if it is stored.
    #[inline]
    pub fn find(self, index: usize) -> Option<f64> {
        self.indices.binary_search(&u32::try_from(index).ok()?).ok().map(|at| self.value(at))
    }

    /// Each index with its value. [`for_each`](Self::for_each) is faster.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + 'a {
        self.indices.iter().enumerate().map(move |(at, &index)| (index as usize, self.value(at)))
    }

    /// Calls `visit` with each index and its value.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        match self.values {
            Slice::F32(values) => {
                for (&index, &value) in self.indices.iter().zip(values) {
                    visit(index as usize, value.into());
                }
            }
            Slice::F64(values) => {
                for (&index, &value) in self.indices.iter().zip(values) {
                    visit(index as usize, value);
                }
            }
        }
    }

    /// The part whose indices lie in `range`.
    #[inline]
    pub fn within(self, range: std::ops::Range<usize>) -> Self {
        let [start, end] = [range.start, range.end]
            .map(|bound| self.indices.partition_point(|&index| (index as usize) < bound));
        self.part(start..end)
    }

    /// The stored values whose numbers lie in `range`.
    #[inline(always)]
    pub(super) fn part(self, range: std::ops::Range<usize>) -> Self {
        let values = match self.values {
            Slice::F32(values) => Slice::F32(&values[range.clone()]),
            Slice::F64(values) => Slice::F64(&values[range.clone()]),
        };
        Self { indices: &self.indices[range], values }
    }

    /// Σ xⱼvⱼ.
    #[inline(always)]
    pub fn dot(self, v: &[f64]) -> f64 {
        #[inline(always)]
        fn dot<T: Float>(indices: &[u32], values: &[T], v: &[f64]) -> f64 {
            // Four sums in flight hide the latency of the addition.
            let (mut sums, (indices, last), (values, rest)) =
                ([0.0; 4], indices.as_chunks::<4>(), values.as_chunks::<4>());
            for (indices, values) in indices.iter().zip(values) {
                for k in 0..4 {
                    sums[k] += values[k].into() * v[indices[k] as usize];
                }
            }
            for (&index, &value) in last.iter().zip(rest) {
                sums[0] += value.into() * v[index as usize];
            }
            (sums[0] + sums[1]) + (sums[2] + sums[3])
        }
        match self.values {
            Slice::F32(values) => dot(self.indices, values, v),
            Slice::F64(values) => dot(self.indices, values, v),
        }
    }

    /// `out` += xᵀV, where V has a row as long as `out` for each index.
    #[inline(always)]
    pub fn add_times(self, v: &[f64], out: &mut [f64]) {
        if let [out] = out {
            *out += self.dot(v);
            return;
        }
        let mut first = 0;
        while first < out.len() {
            first += match out.len() - first {
                16.. => self.add_strip_times::<16>(v, first, out),
                8.. => self.add_strip_times::<8>(v, first, out),
                4.. => self.add_strip_times::<4>(v, first, out),
                2.. => self.add_strip_times::<2>(v, first, out),
                _ => self.add_strip_times::<1>(v, first, out),
            };
        }
    }

    /// The same for `N` columns of V from `first` on, whose sums stay in registers. Returns `N`.
    #[inline(always)]
    fn add_strip_times<const N: usize>(self, v: &[f64], first: usize, out: &mut [f64]) -> usize {
        let (mut sums, width) = ([0.0; N], out.len());
        self.for_each(
            #[inline(always)]
            |j, x| {
                let row = &v[j * width + first..j * width + first + N];
                for k in 0..N {
                    sums[k] += x * row[k];
                }
            },
        );
        out[first..].iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
        N
    }

    /// `out` += f(x)uᵀ, where `out` has a row as long as `u` for each index.
    #[inline(always)]
    pub fn add_outer(self, f: impl Fn(f64) -> f64 + Copy, u: &[f64], out: &mut [f64]) {
        if let &[u] = u {
            return self.for_each(
                #[inline(always)]
                |j, x| out[j] += f(x) * u,
            );
        }
        let mut first = 0;
        while first < u.len() {
            first += match u.len() - first {
                8.. => self.add_outer_strip::<8>(f, u, first, out),
                4.. => self.add_outer_strip::<4>(f, u, first, out),
                2.. => self.add_outer_strip::<2>(f, u, first, out),
                _ => self.add_outer_strip::<1>(f, u, first, out),
            };
        }
    }

    #[inline(always)]
    fn add_outer_strip<const N: usize>(
        self,
        f: impl Fn(f64) -> f64,
        u: &[f64],
        first: usize,
        out: &mut [f64],
    ) -> usize {
        let (strip, width): ([f64; N], _) = (std::array::from_fn(|k| u[first + k]), u.len());
        self.for_each(
            #[inline(always)]
            |j, x| {
                let (row, x) = (&mut out[j * width + first..j * width + first + N], f(x));
                for k in 0..N {
                    row[k] += x * strip[k];
                }
            },
        );
        N
    }

    /// Lends it as `len` dense values and then `spare` more, which `work` may write.
    ///
    /// What is not stored is NaN if `absent_is_missing`, and else 0. The thread keeps such buffers,
    /// so the time grows with the stored values alone, and only a first call allocates.
    pub fn with_dense<R>(
        self,
        (len, spare): (usize, usize),
        absent_is_missing: bool,
        work: impl FnOnce(&mut [f64]) -> R,
    ) -> R {
        thread_local!(static BLANK: [RefCell<Vec<Vec<f64>>>; 2] = Default::default());
        let (pool, blank) = if absent_is_missing { (1, f64::NAN) } else { (0, 0.0) };
        let mut buffer = BLANK.with(|pools| pools[pool].borrow_mut().pop()).unwrap_or_default();
        buffer.resize(buffer.len().max(len + spare), blank);
        self.for_each(|j, x| buffer[j] = x);
        let result = work(&mut buffer[..len + spare]);
        self.indices.iter().for_each(|&j| buffer[j as usize] = blank);
        buffer[len..len + spare].fill(blank);
        BLANK.with(|pools| pools[pool].borrow_mut().push(buffer));
        result
    }
}
