//! Later files, read by a layout.

use std::io::Read;

use tuidao_core::matrix::{ColumnKind, Schema};
use tuidao_table::{AnyLabel, ColumnType, Layout, Reader, Result};

use crate::large::{ROWS, late};
use crate::{assert_says, names, read};

fn layout_of(reader: Reader, text: impl AsRef<[u8]>) -> Layout {
    let table = reader.read_from(text.as_ref()).unwrap();
    let stored = serde_json::to_string(&table.layout(&names(&table)).unwrap()).unwrap();
    serde_json::from_str(&stored).unwrap()
}

/// The rows, with bars between them.
pub fn rows(layout: &Layout, text: impl AsRef<[u8]>) -> Result<String> {
    let mut rows = Vec::new();
    for batch in Reader::new().batches_from(text.as_ref(), layout)? {
        let batch = batch?;
        let x = batch.matrix()?;
        let (found, wanted) = (x.schema()?, layout.schema());
        assert_eq!((found.names(), found.kinds()), (wanted.names(), wanted.kinds()));
        assert_eq!(found.levels(), wanted.levels());
        for row in 0..x.nrows() {
            rows.push(
                (0..x.ncols()).map(|at| x.get(row, at).to_string()).collect::<Vec<_>>().join(" "),
            );
        }
    }
    Ok(rows.join("|"))
}

fn sizes_and_colours() -> Layout {
    layout_of(Reader::new(), "size,colour\n1.5,red\n2.5,blue\n")
}

#[test]
fn columns_match_by_name() {
    let layout = sizes_and_colours();
    assert!(layout.columns().eq([("size", ColumnType::Number), ("colour", ColumnType::Category)]));
    assert_eq!(rows(&layout, "junk;COLOUR;Size \n1;RED;3,5\nx;blue;4\n").unwrap(), "3.5 1|4 0");
    assert_eq!(rows(&layout, "size,colour\n").unwrap(), "");
    assert_says(&rows(&layout, "size,color\n1,red\n").unwrap_err(), &["\"colour\"", "\"color\""]);
    let stray = rows(&layout, "size,colour\n1,red\nbig,red\n").unwrap_err();
    assert_says(&stray, &["line 3", "\"size\"", "\"big\""]);
}

#[test]
fn unseen_categories_are_missing_and_counted() {
    let text = "size,colour\n1,green\n\n2,green\n3,NA\n4,red\n";
    let mut batches = Reader::new().batches_from(text.as_bytes(), &sizes_and_colours()).unwrap();
    assert_eq!(batches.next().unwrap().unwrap().line(1), 4);
    assert_eq!(batches.unseen(), [("colour".to_owned(), 2)]);
    assert_eq!(rows(&sizes_and_colours(), text).unwrap(), "1 NaN|2 NaN|3 NaN|4 1");
}

#[test]
fn a_later_code_matches_only_its_own_level() {
    let layout = layout_of(Reader::new(), "gene,code,answer\nAA,010,Y\nBB,020,N\n");
    let later = "gene,code,answer\naa,0010,y\nBB.,20,n\n";
    assert_eq!(rows(&layout, later).unwrap(), "NaN NaN 1|1 1 0");
}

#[test]
fn every_row_of_data_gives_a_row() {
    let text = "size,colour\n,\n1,red\n\nNA,?\n,\n\n";
    assert_eq!(rows(&sizes_and_colours(), text).unwrap(), "NaN NaN|1 1|NaN NaN");
    let (gap, layout) = (",\n".repeat(700_000), sizes_and_colours());
    let far_apart = format!("size,colour\n1,red\n{gap}2,red\n{gap}");
    let batches = Reader::new().batches_from(far_apart.as_bytes(), &layout).unwrap();
    let batches: Vec<_> = batches.map(Result::unwrap).collect();
    assert_eq!(batches.iter().map(|batch| batch.n_rows()).sum::<usize>(), 700_002);
    let (last, row) = batches.last().map(|last| (last, last.n_rows() - 1)).unwrap();
    assert_eq!((last.matrix().unwrap().get(row, 0), last.line(row)), (2.0, 700_003));
    let single = layout_of(Reader::new(), "x\n1\n");
    assert_eq!(rows(&single, "x\n\n1\n\n2\n\"\"\n\n\n").unwrap(), "NaN|1|NaN|2|NaN");
    let nameless = layout_of(Reader::new().header(false), "1,2\n");
    assert_eq!(rows(&nameless, ",\n3,4\n").unwrap(), "NaN NaN|3 4");
    assert_eq!(rows(&sizes_and_colours(), "size,colour\n-,\n1,red\n").unwrap(), "NaN NaN|1 1");
}

#[test]
fn what_a_short_file_cannot_show_carries_over() {
    let first = "n;day;zip;land;rate\n0,5;13/01/1970;02134;NA;5%\n-1;14/01/1970;10001;DE;6%\n2;;10001;FR;7%\n";
    let layout = layout_of(Reader::new().missing(["-1"]), first);
    let later = "n;day;zip;land;rate\n1.234;02/01/1970;2134;NA;50%\n-1;19700103;10001;;\n";
    assert_eq!(rows(&layout, later).unwrap(), "1234 86400 0 2 0.5|NaN 172800 1 NaN NaN");
    // The later file's own evidence comes first.
    let american = "n,day,zip,land,rate\n1.234,01/02/1970,,,\n1,01/13/1970,,,\n";
    assert_eq!(rows(&layout, american).unwrap(), "1.234 86400 NaN NaN NaN|1 1036800 NaN NaN NaN");
    assert_says(&rows(&layout, "n,day,zip,land,rate\n1,,,,50\n").unwrap_err(), &["in %"]);

    let gbk = |text| encoding_rs::GBK.encode(text).0;
    let layout = layout_of(Reader::new(), gbk("n,k\n1,北京的天气\n2,上海的天气\n3,男\n"));
    assert_eq!(rows(&layout, gbk("n,k\n1,男\n")).unwrap(), "1 2");
    assert_eq!(rows(&layout, "n,k\n1,男\n").unwrap(), "1 2");
}

#[test]
fn evidence_against_rows_already_given_is_an_error() {
    let layout = read("x;y\n0,5;a\n").layout(&["x"]).unwrap();
    assert_says(&rows(&layout, late("1.234", "0.5")).unwrap_err(), &["\"x\"", "decimal"]);
    assert!(rows(&layout, late("12", "0.5")).unwrap().ends_with("|12|0.5"));
    let layout = read("x;y\n13/01/2024;a\n").layout(&["x"]).unwrap();
    assert_says(&rows(&layout, late("01/02/2024", "01/13/2024")).unwrap_err(), &["date_order"]);
    assert_eq!(rows(&layout, late("", "")).unwrap().split('|').count(), ROWS + 1);
}

#[test]
fn without_names_only_a_safe_width_is_taken() {
    let table = Reader::new().header(false).read_from("a,1,2,3\nb,4,5,6\n".as_bytes()).unwrap();
    let layout = table.layout(&["4", "2"]).unwrap();
    assert_eq!(rows(&layout, "a,7,8,9\n").unwrap(), "9 7");
    assert_eq!(rows(&layout, "7,9\n").unwrap(), "9 7");
    assert_says(&rows(&layout, "7,8,9\n").unwrap_err(), &["3 columns", "by place"]);
}

#[test]
fn a_schema_serves_as_a_layout() {
    let kinds = [vec![ColumnKind::Number], vec![ColumnKind::Category; 3]].concat();
    let integers = vec![AnyLabel::Integer(2), AnyLabel::Integer(10)];
    let levels = vec![vec![], integers, vec![AnyLabel::Bool(false), AnyLabel::Bool(true)], vec![]];
    let layout = Layout::from_schema(&Schema::with_levels(kinds, None, Some(levels)).unwrap());
    assert_eq!(
        rows(&layout, "a,b,c,d\n1.5,10.0,TRUE,4\n2,2,False,0\n").unwrap(),
        "1.5 1 1 4|2 0 0 0"
    );
    assert_says(&rows(&layout, "a,b\n1,2\n").unwrap_err(), &["2 columns"]);
}

#[test]
fn a_damaged_layout_is_refused() {
    let stored = serde_json::to_string(&sizes_and_colours()).unwrap();
    for (good, bad) in [
        ("\"position\":1", "\"position\":2"),
        ("\"position\":1", "\"position\":0"),
        ("\"name\":\"size\"", "\"name\":\"x\""),
    ] {
        assert!(serde_json::from_str::<Layout>(&stored.replace(good, bad)).is_err(), "{bad}");
    }
}

#[test]
fn an_endless_stream_gives_batches() {
    struct Endless(std::iter::Cycle<std::str::Bytes<'static>>);
    impl Read for Endless {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            buffer.fill_with(|| self.0.next().unwrap());
            Ok(buffer.len())
        }
    }
    let stream = "size,colour\n".as_bytes().chain(Endless("1.5,red\n".bytes().cycle()));
    let batches = Reader::new().batches_from(stream, &sizes_and_colours()).unwrap();
    assert_eq!(
        batches.take(5).filter(|batch| batch.as_ref().unwrap().n_rows() < 100_000).count(),
        5
    );
}
