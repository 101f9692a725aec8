//! Files of many blocks: late evidence, threads and limits.

use std::fmt::Write;
use std::ops::ControlFlow;

use tuidao_table::{
    ColumnType, Error, MAX_CATEGORIES, MAX_CELL_BYTES, MAX_COLUMNS, MAX_ROW_BYTES, Monitor, Reader,
};

use crate::{assert_refused, assert_says, cells, read};

pub const ROWS: usize = 30_000;

/// About 2 MB in which column "x" is `early` until the last row.
pub fn late(early: &str, last: &str) -> String {
    let filler = "y".repeat(60);
    format!("x;y\n{}{last};{filler}\n", format!("{early};{filler}\n").repeat(ROWS))
}

#[test]
fn the_last_cell_can_settle_the_first() {
    let cases = [
        ("1.234", "0,5", 1234.0),
        ("1,234", "0,5", 1.234),
        ("1,234", "0.5", 1234.0),
        ("01/02/1970", "01/13/1970", 86_400.0),
        ("01/02/1970", "13/01/1970", 2_678_400.0),
        ("007", "7.5", 7.0),
    ];
    for (early, last, first) in cases {
        assert_eq!(read(late(early, last)).columns()[0].values()[0], first, "{early}, {last}");
    }
    assert!(cells(&read(late("", "word")), "x").ends_with("||word"));
    assert!(cells(&read(late("123", "007")), "x").ends_with("|123|007"));
    assert_refused(late("1", "oops"), &[&format!("line {}", ROWS + 2), "oops"]);
}

#[test]
fn a_late_byte_names_the_encoding_or_is_an_error() {
    let text = late("Paris", "Besançon à côté");
    let table = read(encoding_rs::WINDOWS_1252.encode(&text).0);
    assert!(cells(&table, "x").ends_with("|Besançon à côté") && table.to_string().contains("1252"));

    let mut bytes = late("Köln", "x").into_bytes();
    bytes.extend(b"K\xf6ln;y\n");
    assert_refused(bytes, &[&format!("line {}", ROWS + 3), "UTF-8", "encoding"]);
}

#[test]
fn blocks_and_threads_change_nothing() {
    let mut text = "n,note\r\n".to_owned();
    let notes = ["\"a,\r\n\"\"b\"\"\n\"", "5\" nail", " \"北京\"", "\"\""];
    let (mut lines, mut line) = (Vec::new(), 2);
    for row in 0..200_000 {
        write!(text, "{row}.5,{}\r\n", notes[row * row % 7 % 4]).unwrap();
        lines.push(line);
        line += 1 + notes[row * row % 7 % 4].matches('\n').count();
    }
    let levels = ["a,\n\"b\"", "5\" nail", "北京", ""];
    let expected: Vec<_> = (0..200_000usize).map(|row| levels[row * row % 7 % 4]).collect();
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let table = pool.install(|| read(&text));
        assert!(
            table.columns()[0]
                .values()
                .iter()
                .copied()
                .eq((0..200_000).map(|n| f64::from(n) + 0.5))
        );
        assert!(cells(&table, "note") == expected.join("|"));
        assert!((0..table.n_rows()).map(|row| table.line(row)).eq(lines.iter().copied()));
    }
}

#[test]
fn limits_are_stated() {
    assert_refused("a,".repeat(MAX_COLUMNS + 1), &["limit on columns"]);
    assert_refused(format!("a,b\n1,{}\n", "x".repeat(MAX_CELL_BYTES + 1)), &["line 2", "1 MiB"]);
    assert_refused("x".repeat(2 * MAX_ROW_BYTES), &["line 1", "16 MiB"]);
    assert_refused(
        format!("a,b\n1,2\n3,\"{}", "4,5\n".repeat(MAX_ROW_BYTES / 3)),
        &["line 3", "quote"],
    );

    let rows = (0..3 * (MAX_CATEGORIES + 1)).map(|row| format!("k{},1\n", row / 3));
    let text = format!("key,n\n{}", rows.collect::<String>());
    assert_says(&read(&text).column("key").unwrap_err(), &["100000 different values"]);
    let kept = Reader::new().column_type("key", ColumnType::Category).read_from(text.as_bytes());
    assert_eq!(kept.unwrap().columns()[0].levels().len(), MAX_CATEGORIES + 1);
}

#[test]
fn the_widest_table_is_read() {
    let names: Vec<String> = (0..MAX_COLUMNS).map(|at| format!("g{at}")).collect();
    let row = vec!["1.5"; MAX_COLUMNS].join(",");
    let table = read(format!("{}\n{row}\n{row}\n", names.join(",")));
    assert_eq!(table.matrix(&names).unwrap().get(1, MAX_COLUMNS - 1), 1.5);
}

#[test]
fn a_monitor_cancels() {
    let reader = Reader::new().monitor(Monitor::new(|_| ControlFlow::Break(())));
    assert!(matches!(reader.read_from(late("1", "2").as_bytes()), Err(Error::Cancelled)));
}
