//! The files that `tests/parquet/make.py` wrote.

use tuidao_table::{ColumnType, Reader};

use crate::batches::rows;
use crate::{assert_refused, assert_says, cells, read};

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/parquet/{name}.parquet", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn every_writer_gives_the_same_columns() {
    let expected = [
        ("count", ColumnType::Number, "3||-7|12"),
        ("size", ColumnType::Number, "1.5|2.25||-0.125"),
        ("price", ColumnType::Number, "1.1|-20.05||1234"),
        ("ok", ColumnType::Category, "true|false||true"),
        ("city", ColumnType::Category, "北京|Köln||北京"),
        ("day", ColumnType::Date, "1709164800||-86400|86400"),
        ("at", ColumnType::Date, "1709208000.5||0|"),
    ];
    for writer in ["pandas", "polars", "old", "new"] {
        let table = read(bytes(writer));
        for (name, column_type, values) in expected {
            assert_eq!(table.column(name).unwrap().column_type(), column_type, "{writer}");
            assert_eq!(cells(&table, name), values, "{writer}");
        }
    }
    assert_eq!(cells(&read(bytes("lz4")), "size"), expected[1].2);
    assert_refused(bytes("brotli"), &["Brotli", "zstd"]);
}

#[test]
fn what_pandas_says_of_its_columns_counts() {
    let table = read(bytes("pandas"));
    assert_eq!(table.left_out().len(), 1);
    assert_says(&table.column("__index_level_0__").unwrap_err(), &["index"]);
    assert_eq!(table.column("grade").unwrap().values(), [1.0, 0.0, 0.0, 1.0]);
}

#[test]
fn what_the_arrow_schema_says_counts() {
    let table = read(bytes("declared"));
    assert_eq!(cells(&table, "version"), "1.1|1.10|2.0|2");
    assert_eq!(cells(&table, "word"), "yes|Yes|NA|");
    assert_eq!(cells(&table, "wait"), "3600|0.5||-1");
    let layout = table.layout(&["word", "wait"]).unwrap();
    assert_eq!(rows(&layout, bytes("declared")).unwrap(), "2 3600|1 0.5|0 NaN|NaN -1");

    // A model of format 1 was fitted on ticks, and records no types.
    let schema = layout.schema().clone().with_types(|_| None);
    let old = tuidao_table::format1::layout_from_schema(&schema).unwrap();
    assert_eq!(rows(&old, bytes("declared")).unwrap(), "2 3600000|1 500|0 NaN|NaN -1000");
}

#[test]
fn a_damaged_arrow_schema_does_not_panic() {
    let good = bytes("declared");
    let start = good.windows(5).position(|bytes| bytes == b"/////").unwrap();
    let refused = (start..good.len() - 8).filter(|&at| {
        let mut bad = good.clone();
        bad[at] = b'z';
        Reader::new().read_from(&bad[..]).map(|table| assert_eq!(table.n_rows(), 4)).is_err()
    });
    assert!(refused.count() > 20);
}

#[test]
fn rarer_types_are_read_or_named() {
    let table = read(bytes("new"));
    assert_eq!(cells(&table, "half"), "0.5|1|2|-3");
    assert_eq!(cells(&table, "unsigned"), "1|2|3|4000000000");
    assert!(cells(&table, "long").starts_with("18446744073709551615|18446744073709551614|"));
    assert!((table.column("wide").unwrap().values()[0] / -1e40 - 1.0).abs() < 1e-14);
    assert_eq!(cells(&table, "clock"), "60|3600||0");
    assert_eq!(table.column("digits").unwrap().values(), [0.0, 1.0, 0.0, 2.0]);
    assert_eq!(cells(&table, "written"), "1.5||2|3");
    for (name, reason) in [("tags", "lists"), ("blob", "binary"), ("nothing", "empty")] {
        assert_says(&table.column(name).unwrap_err(), &[reason]);
    }
    assert_says(
        &Reader::new().keep(["tags"]).read_from(&bytes("new")[..]).unwrap_err(),
        &["lists"],
    );
}

#[test]
fn settings_apply_to_typed_columns() {
    let reader = Reader::new().missing(["-7"]).column_type("day", ColumnType::Category);
    let table = reader.read_from(&bytes("old")[..]).unwrap();
    assert_eq!(cells(&table, "count"), "3|||12");
    assert_eq!(cells(&table, "day"), "2024-02-29||1969-12-31|1970-01-02");
    let error = Reader::new().column_type("city", ColumnType::Number).read_from(&bytes("old")[..]);
    assert_says(&error.unwrap_err(), &["row 0", "北京"]);
}

#[test]
fn a_layout_of_text_reads_parquet() {
    let layout =
        read("ok,size,city\nTRUE,1,Köln\nFALSE,2,Bonn\n").layout(&["ok", "size", "city"]).unwrap();
    assert_eq!(rows(&layout, bytes("old")).unwrap(), "1 1.5 NaN|0 2.25 1|NaN NaN NaN|1 -0.125 NaN");
}

#[test]
fn damaged_files_are_errors() {
    let good = bytes("new");
    assert_refused(&good[..good.len() / 2], &["Parquet", "cut short"]);
    let damages: [(&[u8], usize, &[u8]); 4] = [
        // A dictionary's first string swallows the second.
        (b"\x02\0\0\x0010\x02", 0, &[12]),
        // A page has no room for its levels.
        (b"\x15\x06\x15\x5e\x15\x5e", 5, &[0]),
        // Delta-coded strings have prefixes that overrun their page, or billions of suffixes.
        (b"\x80\x01\x04\x03\0\0", 6, &[14]),
        (b"\x80\x01\x04\x03\x0c", 3, b"\xfe\xff\xff\xff\x07"),
    ];
    for (mark, offset, damage) in damages {
        let mut bad = good.clone();
        let at = good.windows(mark.len()).position(|bytes| bytes == mark).unwrap() + offset;
        bad[at..][..damage.len()].copy_from_slice(damage);
        assert_refused(bad, &["more values than it can hold"]);
    }
    let mut refused = 0;
    for at in 4..good.len() {
        let mut bad = good.clone();
        bad[at] ^= 0xff;
        match Reader::new().read_from(&bad[..]) {
            Ok(table) => assert_eq!(table.n_rows(), 4),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > good.len() / 4);
}
