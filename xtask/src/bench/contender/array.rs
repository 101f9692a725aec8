//! Reads rows of a C-order .npy file straight into one allocation.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Deref;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use npyz::{NpyHeader, Order};
use serde::{Deserialize, Serialize};

/// A type that inputs and results may have.
pub trait Element: bytemuck::Pod + npyz::AutoSerialize {}

impl Element for f32 {}
impl Element for f64 {}
impl Element for i32 {}
impl Element for i64 {}

/// A run of rows in a .npy file.
#[derive(Clone, Deserialize, Serialize)]
pub struct Part {
    /// The file.
    pub path: PathBuf,
    /// The first row.
    pub start: usize,
    /// The number of rows.
    pub rows: usize,
}

/// A row-major matrix, or a vector as one column. It dereferences to `[T]`.
pub struct Array<T> {
    values: Vec<T>,
    rows: usize,
    columns: usize,
}

impl<T: Element> Array<T> {
    pub(super) fn read(part: &Part) -> Result<Self> {
        let mut file = File::open(&part.path)?;
        let header = NpyHeader::from_reader(&mut file)?;
        let (held, asked) = (header.dtype(), T::default_dtype());
        ensure!(held == asked, "it holds {}, not {}", held.descr(), asked.descr());
        ensure!(header.order() == Order::C, "it is not in C order");
        let (&all_rows, rest) = header.shape().split_first().context("it is a scalar")?;
        ensure!(part.start + part.rows <= all_rows as usize, "it has only {all_rows} rows");

        let columns = rest.iter().product::<u64>() as usize;
        file.seek(SeekFrom::Current((part.start * columns * size_of::<T>()) as i64))?;
        let mut values = vec![T::zeroed(); part.rows * columns];
        file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        Ok(Self { values, rows: part.rows, columns })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The values of the first `n` rows. Panics if there are fewer.
    pub fn first_rows(&self, n: usize) -> &[T] {
        &self.values[..n * self.columns]
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}

#[cfg(test)]
mod tests {
    use npyz::WriterBuilder;

    use super::*;

    /// Reads part of a 4 × 2 matrix of the f32 values 0 to 7.
    fn read<T: Element>(start: usize, rows: usize) -> Result<Array<T>> {
        let file = tempfile::NamedTempFile::new()?;
        let options = npyz::WriteOptions::new().default_dtype().shape(&[4, 2]);
        let mut writer = options.writer(file.as_file()).begin_nd()?;
        writer.extend((0..8u8).map(f32::from))?;
        writer.finish()?;
        Array::read(&Part { path: file.path().into(), start, rows })
    }

    #[test]
    fn reads_just_the_rows_asked_for() {
        let array = read::<f32>(1, 2).unwrap();
        assert_eq!((array.rows(), array.columns()), (2, 2));
        assert_eq!(*array, [2.0, 3.0, 4.0, 5.0]);
        assert_eq!(array.first_rows(1), [2.0, 3.0]);
    }

    #[test]
    fn refuses_another_type_and_rows_past_the_end() {
        assert!(read::<i32>(0, 4).is_err_and(|error| error.to_string().contains("f4")));
        assert!(read::<f32>(3, 2).is_err_and(|error| error.to_string().contains("only 4 rows")));
    }
}
