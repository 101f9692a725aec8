//! Record batches give the numbers of their cells, however they are typed, sliced and chunked.

use std::sync::Arc;

use proptest::prelude::*;
use tuidao_contract::{assert_error, seeded};
use tuidao_core::frame::arrow_array::types::Int8Type;
use tuidao_core::frame::arrow_array::*;
use tuidao_core::matrix::Order;
use tuidao_core::prelude::*;

const WORDS: [&str; 3] = ["ant", "bee", "a word too long for a string view to hold inline"];

/// Columns of many types that all stand for `cells`. `variant` picks the resolution and the coding.
fn batch(cells: &[Option<u8>], variant: bool) -> RecordBatch {
    fn column<A: Array + FromIterator<Option<T>> + 'static, T>(
        cells: &[Option<u8>],
        value: impl Fn(u8) -> T,
    ) -> ArrayRef {
        Arc::new(cells.iter().map(|cell| cell.map(&value)).collect::<A>())
    }
    let (word, long) = (|n| WORDS[usize::from(n)], i64::from);
    let cents: Decimal128Array =
        cells.iter().map(|cell| cell.map(|n| 110 * i128::from(n))).collect();
    let columns = match variant {
        true => [
            column::<Float32Array, _>(cells, f32::from),
            column::<StringViewArray, _>(cells, word),
            column::<Date32Array, _>(cells, i32::from),
            column::<DurationMillisecondArray, _>(cells, |n| 100 * long(n)),
        ],
        false => [
            column::<Int64Array, _>(cells, long),
            column::<DictionaryArray<Int8Type>, _>(cells, word),
            column::<TimestampNanosecondArray, _>(cells, |n| 86_400_000_000_000 * long(n)),
            column::<DurationNanosecondArray, _>(cells, |n| 100_000_000 * long(n)),
        ],
    };
    let shared = [
        column::<BooleanArray, _>(cells, |n| n == 1),
        Arc::new(cents.with_precision_and_scale(5, 2).unwrap()),
    ];
    RecordBatch::try_from_iter(
        ["a", "b", "c", "d", "e", "f"].into_iter().zip(columns.into_iter().chain(shared)),
    )
    .unwrap()
}

fn expected(cell: Option<u8>) -> [f64; 6] {
    cell.map_or([f64::NAN; 6], |n| {
        let (at, n) = (usize::from(n), f64::from(n));
        [n, [1.0, 2.0, 0.0][at], 86_400.0 * n, n / 10.0, f64::from(at == 1), [0.0, 1.1, 2.2][at]]
    })
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_coding_and_chunking_gives_the_cells(
        cells in prop::collection::vec(prop::option::of(0..3u8), 0..400),
        chunk_len in 1..200usize,
        variant: bool,
        first in 0..3usize,
    ) {
        let cells = [vec![Some(2), Some(0), Some(1)], cells].concat();
        let (whole, n) = (batch(&cells, variant), cells.len());
        let schema = batch(&cells, !variant).as_matrix().unwrap().schema().unwrap();
        let slice = |start: usize| whole.slice(start, chunk_len.min(n - start));
        let chunks: Vec<_> = (0..n).step_by(chunk_len).map(slice).collect();
        prop_assert_eq!(&chunks.as_matrix().unwrap().schema().unwrap(), &schema);

        let x = chunks.as_matrix_like(&schema).unwrap();
        let (x, scratch) = (x.slice_rows(first..n), &mut Vec::new());
        let bits = |values: &[f64]| Vec::from_iter(values.iter().map(|value| value.to_bits()));
        let by_rows = Vec::from_iter(cells[first..].iter().flat_map(|&cell| expected(cell)));
        prop_assert_eq!(bits(x.rows(0..x.nrows(), scratch)), bits(&by_rows));
        prop_assert_eq!(bits(x.to_dmatrix().transpose().as_slice()), bits(&by_rows));
        prop_assert_eq!(x.get(x.nrows() - 1, 3).to_bits(), by_rows[by_rows.len() - 3].to_bits());
    }
}

#[test]
fn floats_are_borrowed() {
    let values = Arc::new(Float64Array::from(vec![1.0, 2.0]));
    let batch = RecordBatch::try_from_iter([("a", values.clone() as ArrayRef)]).unwrap();
    let (x, scratch) = (batch.as_matrix().unwrap(), &mut Vec::<f64>::new());
    assert_eq!(x.block(0..2, 0..1, Order::ColumnMajor, scratch).as_ptr(), values.values().as_ptr());
}

#[test]
fn what_cannot_be_read_is_named_only_if_it_is_needed() {
    let (numbers, bytes) = (Int8Array::from(vec![1]), BinaryArray::from(vec![&b"x"[..]]));
    let columns = [("blob", Arc::new(bytes) as ArrayRef), ("n", Arc::new(numbers))];
    let both = RecordBatch::try_from_iter(columns).unwrap();
    assert_error(both.as_matrix(), &["Binary", "\"blob\""]);
    let schema = both.project(&[1]).unwrap().as_matrix().unwrap().schema().unwrap();
    assert_eq!(both.as_matrix_like(&schema).unwrap().get(0, 0), 1.0);
    assert_error([both.clone(), both.project(&[1]).unwrap()].as_matrix(), &["batch 1"]);
}
