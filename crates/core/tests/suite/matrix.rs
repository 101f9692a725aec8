//! Every kind of view reads the same values, and is borrowed where it can be.

use proptest::prelude::*;
use tuidao_contract::{assert_error, seeded};
use tuidao_core::label::AnyLabel;
use tuidao_core::matrix::Order;
use tuidao_core::nalgebra::{DMatrixView, Dyn};
use tuidao_core::prelude::*;

fn check_blocks(x: impl AsMatrix, expected: &DMatrix<f64>, from: (usize, usize)) {
    let x = x.as_matrix().unwrap();
    let (rows, columns) = (from.0 % x.nrows()..x.nrows(), from.1 % x.ncols()..x.ncols());
    let part = expected.view_range(rows.clone(), columns.clone()).into_owned();
    assert_eq!(
        x.block::<f64>(rows.clone(), columns.clone(), Order::ColumnMajor, &mut Vec::new()),
        part.as_slice()
    );
    assert_eq!(
        x.block::<f64>(rows, columns, Order::RowMajor, &mut Vec::new()),
        part.transpose().as_slice()
    );
    assert_eq!(
        x.select_rows(&[x.nrows() - 1, 0]).unwrap().to_dmatrix(),
        expected.select_rows(&[x.nrows() - 1, 0])
    );
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn views_read_the_same_blocks(n in 1..20usize, p in 1..20usize, from: (usize, usize)) {
        let large = DMatrix::from_fn(2 * n, 2 * p, |i, j| (100 * i + j) as f64);
        let (window, stepped) = (large.view((1, 1), (n, p)), large.view_with_steps((0, 0), (n, p), (1, 1)));
        let (owned, by_rows) = (window.into_owned(), window.transpose());
        check_blocks(&owned, &owned, from);
        check_blocks(owned.map(|value| value as f32), &owned, from);
        check_blocks(window, &owned, from);
        check_blocks(stepped, &stepped.into_owned(), from);
        check_blocks(DMatrixView::<f64, Dyn, Dyn>::from_slice_with_strides(by_rows.as_slice(), n, p, p, 1), &owned, from);
        check_blocks(by_rows.as_slice().chunks(p).map(Vec::from).collect::<Vec<_>>(), &owned, from);
        #[cfg(feature = "ndarray")]
        {
            let array = ndarray::Array2::from_shape_fn(large.shape(), |at| large[at]);
            check_blocks(&array, &large, from);
            check_blocks(array.t(), &large.transpose(), from);
            check_blocks(array.slice(ndarray::s![1..=n, 1..=p]), &owned, from);
            check_blocks(array.slice(ndarray::s![..;2, ..;2]), &stepped.into_owned(), from);
        }
    }
}

#[test]
fn a_window_is_not_copied() {
    let large = DMatrix::<f64>::zeros(9, 3);
    let (window, scratch) = (large.rows(2, 5), &mut Vec::new());
    let x = window.as_matrix().unwrap();
    assert!(std::ptr::eq(
        &x.block::<f64>(0..5, 1..2, Order::ColumnMajor, scratch)[0],
        &large[(2, 1)]
    ));
}

#[test]
fn wrong_shapes_are_named() {
    assert_error(Matrix::from_rows(&[0.0; 5], 2, 3), &["5 values", "2 rows of 3"]);
    assert_error(Matrix::from_rows(&[0.0; 0], usize::MAX, 2), &["0 values"]);
    assert_error(
        [[0.0; 2]].as_matrix().unwrap().with_names(["a"]),
        &["2 columns", "1 column names"],
    );
    assert_error([[0.0; 2]].as_matrix().unwrap().select_rows(&[1]), &["no row 1"]);
}

#[test]
fn a_schema_keeps_levels_and_refuses_other_codes() {
    let coded = |levels: [i128; 2]| {
        Matrix::from_rows(&[0.0, 1.0], 2, 1)?.with_levels([levels.map(AnyLabel::Integer).to_vec()])
    };
    let schema = coded([7, 9]).unwrap().select_rows(&[1]).unwrap().schema().unwrap();
    assert_eq!(schema.levels().unwrap()[0][1], AnyLabel::Integer(9));
    assert_error(schema.check_matches(&coded([9, 7]).unwrap()), &["column 0", "levels"]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn sparse_arrays_have_scipys_meaning(
        rows in prop::collection::vec(prop::collection::vec((0..7i64, -2..3i8), 0..9), 1..8),
        from: (usize, usize),
    ) {
        let (n, mut indptr) = (rows.len(), vec![0]);
        let mut expected = DMatrix::zeros(n, 7);
        for (i, row) in rows.iter().enumerate() {
            row.iter().for_each(|&(j, value)| expected[(i, j as usize)] += f64::from(value));
            indptr.push(indptr[i] + row.len());
        }
        let (indices, values): (Vec<i64>, Vec<f32>) =
            rows.concat().into_iter().map(|(j, value)| (j, f32::from(value))).unzip();
        check_blocks(Matrix::from_csr(&indptr, &indices, &values, n, 7).unwrap(), &expected, from);
        let by_columns = Matrix::from_csc(&indptr, &indices, &values, 7, n).unwrap();
        check_blocks(by_columns, &expected.transpose(), from);
    }
}

#[test]
fn unsound_sparse_arrays_are_refused() {
    let values = [1.0, 2.0];
    assert_error(Matrix::from_csr(&[0, 1, 2], &[0, 3], &values, 2, 3), &["row 1", "index 3"]);
    assert_error(Matrix::from_csr(&[0, 1, 2], &[-1, 0], &values, 2, 3), &["row 0", "index -1"]);
    assert_error(Matrix::from_csc(&[0, 2], &[0, 1i64 << 32], &values, 3, 1), &["column 0"]);
    assert_error(Matrix::from_csr(&[0, 2, 1], &[0, 1], &values, 2, 3), &["indptr must rise"]);
    assert_error(Matrix::from_csr(&[0, 1, 3], &[0, 1], &values, 2, 3), &["indptr must rise"]);
    assert_error(Matrix::from_csr(&[0, 2], &[0, 1], &values, 2, 3), &["2 rows need"]);
    assert_error(Matrix::from_csr(&[0, 1], &[0], &values, 1, 3), &["1 indices", "2 values"]);
}

#[cfg(all(feature = "sprs", feature = "nalgebra-sparse"))]
#[test]
fn other_crates_sparse_matrices_are_read() {
    let expected = DMatrix::from_row_slice(2, 3, &[0.0, 1.0, 0.0, 2.0, 0.0, 3.0]);
    let rows = sprs::CsMat::new((2, 3), vec![0usize, 1, 3], vec![1, 0, 2], vec![1.0, 2.0, 3.0]);
    check_blocks(rows.to_csc(), &expected, (0, 1));
    check_blocks(rows.slice_outer(1..2), &expected.rows(1, 1).into_owned(), (0, 0));
    check_blocks(nalgebra_sparse::CsrMatrix::from(&expected), &expected, (1, 0));
    check_blocks(nalgebra_sparse::CscMatrix::from(&expected), &expected, (0, 0));
}
