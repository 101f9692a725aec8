//! LIBSVM files.

use tuidao_core::prelude::*;
use tuidao_table::{Layout, Reader};

use crate::{assert_says, cells, read};

const CLEAN: &str = "1 3:0.5 10:1\n-1 2:4 3:2\n1\n";

fn later(reader: Reader, text: &str, layout: &Layout) -> tuidao_table::Result<Vec<f64>> {
    let batch = reader.batches_from(text.as_bytes(), layout)?.next().unwrap()?;
    Ok(batch.matrix()?.to_dmatrix().transpose().data.into())
}

#[test]
fn a_file_as_people_write_it_gives_the_clean_table() {
    let variants =
        [CLEAN, "\u{feff}# made by hand\r\n\r\n+1 10:1 3:.5 # first\r\n-1.0\t3:1 2:4e0  3:1 \r\n1"];
    for table in variants.map(read) {
        let x = table.features("label").unwrap();
        assert_eq!(cells(&table, "label"), "1|-1|1");
        assert_eq!(x.names().unwrap(), ["2", "3", "10"]);
        assert_eq!(x.to_dmatrix().as_slice(), [0.0, 4.0, 0.0, 0.5, 2.0, 0.0, 1.0, 0.0, 0.0]);
    }
}

#[test]
fn huge_indices_cost_no_columns() {
    let text: String =
        (0..50u64).map(|i| format!("{} qid:{} {}:1\n", i % 2, i / 10, i << 40)).collect();
    let table = read(text);
    let x = table.indexed_features().unwrap();
    assert!(x.is_sparse());
    assert_eq!(
        (x.ncols(), x.get(49, 49), table.column("qid").unwrap().values()[49]),
        (50, 1.0, 4.0)
    );
}

#[test]
fn a_later_file_is_matched_by_index() {
    let layout = Layout::from_schema(&read(CLEAN).features("label").unwrap().schema().unwrap());
    assert_eq!(later(Reader::new(), "10:7 99:1 2:3\n", &layout).unwrap(), [3.0, 0.0, 7.0]);
}

#[test]
fn a_model_without_names_needs_the_first_index() {
    let layout = Layout::from_schema(&Schema::numbers(3).unwrap());
    assert_eq!(later(Reader::new(), "1 0:5 2:6\n", &layout).unwrap(), [5.0, 0.0, 6.0]);
    assert_eq!(later(Reader::new(), "1 1:5 3:6\n", &layout).unwrap(), [5.0, 0.0, 6.0]);
    assert_says(&later(Reader::new(), "1 1:5\n", &layout).unwrap_err(), &["0 or 1", "first_index"]);
    assert_eq!(later(Reader::new().first_index(0), "1 1:5\n", &layout).unwrap(), [0.0, 5.0, 0.0]);
    assert_says(
        &later(Reader::new(), "1 0:5\n1 3:1\n", &layout).unwrap_err(),
        &["0 to 2", "line 2"],
    );
}

#[test]
fn faults_name_their_line() {
    for (text, word) in
        [("1 2:1\n1 x:2\n", "x:2"), ("1 2:1\n1,2 3:4\n", "label"), ("1 2:1\n0 3:inf", "3:inf")]
    {
        assert_says(&Reader::new().read_from(text.as_bytes()).unwrap_err(), &["line 2", word]);
    }
    assert_says(&Reader::new().decimal(',').read_from(CLEAN.as_bytes()).unwrap_err(), &["LIBSVM"]);
}
