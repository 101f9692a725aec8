//! Dialects, encodings, and what stands above and below a table.

use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1252};
use tuidao_table::{Error, Reader, Separator};

use crate::{assert_refused, assert_says, cells, names, read};

const PLAIN: &str = "size,city,n\n1.5,New York,3\n2.25,Paris,40\n0.5,Paris,7\n";

#[test]
fn every_way_to_save_a_table_reads_alike() {
    let variants = [
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace('\n', "\n\n  \n"),
        PLAIN.replace('\n', ",\n"),
        PLAIN.replace('\n', ",\n").replacen(",\n", "\n", 1),
        PLAIN.replacen('\n', ",,\n", 1),
        PLAIN.trim_end().to_owned(),
        PLAIN.replace(',', "\t"),
        PLAIN.replace(',', "|"),
        PLAIN.replace(',', "，"),
        PLAIN.replace(',', " , "),
        PLAIN.replace(',', ", ").replace("New York", "\"New York\""),
        PLAIN.replace("New York", "'New York'").replace("Paris", "'Paris'"),
        PLAIN.replace(',', ";").replace('.', ","),
        PLAIN.replace(',', "   ").replace("New York", "\t\"New York\"").replace('\n', " \n "),
        PLAIN.replacen('\n', "\n---,---,---\n", 1),
        format!("\u{feff}{PLAIN}"),
        format!("sep=:\n{}", PLAIN.replace(',', ":")),
        format!("Cities\n\n{PLAIN}"),
        format!("Cities,,\n,,\n{PLAIN},,\n,,\n"),
        format!("Exported,2024-01-05\nBy,Ann\n\n{PLAIN}"),
        format!("Shape,,Count\n{PLAIN}"),
        format!("# made by a script\n# on Monday, at noon\n{PLAIN}# end\n"),
        format!("```csv\n{PLAIN}```\n"),
        format!("{PLAIN}4.25,Total,50\n"),
        format!("{PLAIN}Total,,50\n"),
        format!("{PLAIN}4.25,,50\n"),
    ];
    for text in variants {
        let table = Reader::new().read_from(text.as_bytes());
        let table = table.unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(names(&table), ["size", "city", "n"], "{text:?}");
        let found = ["size", "city", "n"].map(|name| cells(&table, name));
        assert_eq!(found, ["1.5|2.25|0.5", "New York|Paris|Paris", "3|40|7"], "{text:?}");
        assert!(table.left_out().is_empty(), "{text:?}");
    }
}

#[test]
fn a_last_row_that_only_looks_like_a_total_stays() {
    assert_eq!(read("firm,sales\nShell,5\nBP,6\nTotal,4\n").n_rows(), 3);
    assert_eq!(read("sex,n\nTotal,2\nmale,1\nTotal,3\n").n_rows(), 3);
    assert_eq!(read("method,folds,score\nmode,5,1\nzero,5,2\nmean,5,7\n").n_rows(), 3);
}

#[test]
fn a_single_column_is_not_split() {
    assert_eq!(cells(&read("age\n10~20\n20~30\n"), "age"), "10~20|20~30");
    assert_eq!(cells(&read("day\n13/01/1970\n14/01/1970\n"), "day"), "1036800|1123200");
    assert_eq!(cells(&read("city\nNew York\nSan Jose\n"), "city"), "New York|San Jose");
    assert_eq!(cells(&read("x\n1,5\n2,25\n"), "x"), "1.5|2.25");
    assert_eq!(cells(&read("Lot Area\n15\n25\n"), "Lot Area"), "15|25");
}

#[test]
fn headers_of_r_and_numpy_are_understood() {
    assert_eq!(cells(&read("\"a\" \"b\"\n\"1\" 5 6\n\"2\" 7 8\n"), "a"), "5|7");
    assert_eq!(cells(&read("# a b\n5 6\n7 8\n"), "a"), "5|7");
    assert_eq!(cells(&read("# a,b\n5,6\n7,8\n"), "a"), "5|7");
}

#[test]
fn quotes_hold_separators_and_lines() {
    let table = read("a,b\n\"x, \"\"y\"\"\",1\n\"two\r\nlines\",2\n\n5\" nail,3\n\"Hi\" there,4\n");
    assert_eq!(cells(&table, "a"), "x, \"y\"|two\nlines|5\" nail|\"Hi\" there");
    assert_eq!([0, 1, 2, 3].map(|row| table.line(row)), [2, 3, 6, 7]);
    assert_eq!(cells(&read("a,b\n'90s,1\nrock,2\n80s',3\n"), "b"), "1|2|3");
}

#[test]
fn broken_rows_are_named() {
    assert_refused("a,b\n1,x\n2,\"y\n3,z\n", &["line 3", "never closed"]);
    assert_refused("a,b\n1,x\n2,\"y\n3,\"z\"\n", &["line 3", "never closed"]);
    assert_refused(
        "a,b,c\n1,2,3\n4,5\n6,7,8\n",
        &["line 3", "has 2 cells", "table has 3", "fill_short_rows"],
    );
    assert_refused("a,b\n1,2\n4,5,6\n7,8\n", &["line 3", "has 3 cells", "quotes"]);
    assert_refused("name,price\nBob,1,5\nAnn,2,5\n", &["line 2", "has 3 cells"]);
    assert_refused(format!("{PLAIN}Source: a survey\n"), &["line 5", "note"]);
    assert_refused("a,b\nkg,m\n1,2\n3,4\n", &["line 2", "units", "header_rows(2)", "skip_rows(1)"]);
    assert_refused("", &["empty"]);
    assert_refused("a,b\n", &["no rows"]);
}

#[test]
fn rows_may_omit_empty_last_cells() {
    assert_eq!(cells(&read("a;b;never\n1;2;\n3;4\n5;6\n"), "b"), "2|4|6");
    let by_habit = read("a,b,c\n1,2\n3,4\n5,6\n7,8,9\n1,2\n");
    assert_eq!([cells(&by_habit, "b"), cells(&by_habit, "c")], ["2|4|6|8|2", "|||9|"]);
    assert!(by_habit.notes()[0].contains("stop early"));
    assert_refused("a;never\n1;\n3;\nSource: a survey\n", &["line 4", "note"]);
    let spaced = "a b c\n1 2 3\n1 2\n3 4\n5 6\n7 8 9\n".as_bytes();
    assert_says(
        &Reader::new().separator(Separator::SPACE).read_from(spaced).unwrap_err(),
        &["line 3"],
    );

    let reader = Reader::new().fill_short_rows(true);
    assert_eq!(cells(&reader.read_from("a,b,c\n1,2,3\n4\n".as_bytes()).unwrap(), "c"), "3|");
    let nameless = reader.header(false).read_from("1,2\n3,4,5\n".as_bytes()).unwrap();
    assert_eq!(cells(&nameless, "3"), "|5");
}

#[test]
fn a_second_header_row_is_a_question() {
    let survey = |second: &str| {
        let row = |n: usize| {
            format!("{},{},{}\n", n % 7, ["Yes", "No"][n % 2], ["Tea", "Tea", "Milk"][n % 3])
        };
        format!(
            "Survey\nage,Do you cycle?,Which drink?\n{second}\n{}",
            (0..40).map(row).collect::<String>()
        )
    };
    for second in [",Response,Response", ",Response,Tea", "years,Q1,Q2"] {
        assert_refused(survey(second), &["line 3", "header_rows(2)"]);
        let table = Reader::new().header_rows(2).read_from(survey(second).as_bytes()).unwrap();
        assert_eq!((table.n_rows(), table.line(0), names(&table)[0]), (40, 4, "age"));
    }
    for data in ["3,Maybe,Water", ",Yes,Tea"] {
        assert_eq!(read(survey(data)).n_rows(), 41);
    }
    let as_data = Reader::new().header_rows(1).read_from(survey(",Maybe,Water").as_bytes());
    assert_eq!(as_data.unwrap().n_rows(), 41);
    let sparse = Reader::new().header_rows(2).read_from("a,,,b\nw,x,y,z\n1,2,3,4\n".as_bytes());
    assert_eq!(cells(&sparse.unwrap(), "b"), "4");
}

#[test]
fn a_first_row_of_data_is_a_question() {
    for text in ["5.1,3.5,a\n4.9,3,b\n", "p,x,s\ne,x,y\np,b,s\n", "1,5;2,5\n3,5;4,5\n", "1,2\n"] {
        assert_refused(text, &["line 1", "header(false)"]);
        let table = Reader::new().header(false).read_from(text.as_bytes()).unwrap();
        assert_eq!((table.n_rows(), &names(&table)[..2]), (text.lines().count(), &["1", "2"][..]));
    }
    let table = Reader::new().header(false).read_from("1,5;2,5\n3,5;4,5\n".as_bytes()).unwrap();
    assert_eq!(cells(&table, "2"), "2.5|4.5");
    let sparse = Reader::new().header(false).read_from("a,,\nb,1,2\n".as_bytes()).unwrap();
    assert_eq!(cells(&sparse, "1"), "a|b");

    let years = "land,2023,2024\nPeru,5,6\nChad,7,8\n";
    assert_refused(years, &["header(true)"]);
    assert_eq!(
        cells(&Reader::new().header(true).read_from(years.as_bytes()).unwrap(), "2024"),
        "6|8"
    );
}

#[test]
fn settings_replace_what_would_be_found() {
    let reader = Reader::new().skip_rows(2).separator("，".parse::<Separator>().unwrap());
    let table = reader.read_from("a，\"b\n\n甲，乙\n！，2\n".as_bytes()).unwrap();
    assert_eq!([cells(&table, "甲"), cells(&table, "乙")], ["！", "2"]);
    assert_eq!(table.line(0), 4);
    assert_says(
        &Reader::new().skip_rows(usize::MAX).read_from(PLAIN.as_bytes()).unwrap_err(),
        &["skip_rows"],
    );
    for reader in [
        Reader::new().decimal('x'),
        Reader::new().encoding("klingon"),
        Reader::new().header_rows(0),
        Reader::new().header_rows(2).header(false),
        Reader::new().earliest_year(i16::MIN),
    ] {
        assert!(matches!(reader.read_from(PLAIN.as_bytes()), Err(Error::Parameter { .. })));
    }
    assert!("ab".parse::<Separator>().is_err());
}

#[test]
fn encodings_are_found() {
    let cases = [
        (GBK, "城市", "北京", "上海"),
        (SHIFT_JIS, "都市の名前", "とうきょう", "おおさか"),
        (WINDOWS_1252, "Größe", "München", "Besançon"),
    ];
    for (encoding, name, first, second) in cases {
        let text = format!("{name},n\n{first},1\n{second},2\n");
        let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
        for bytes in [&encoding.encode(&text).0[..], &little, &big] {
            assert_eq!(cells(&read(bytes), name), format!("{first}|{second}"));
        }
        assert_refused(&little[2..], &["encoding"]);
        let named = Reader::new().encoding("utf-16le").read_from(&little[2..]).unwrap();
        assert_eq!(names(&named), [name, "n"]);
    }
}

#[test]
fn pounds_are_numbers_whichever_code_page_is_guessed() {
    assert_eq!(cells(&read(b"price,n\n\xa35,1\n\xa36,2\n"), "price"), "5|6");
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_refused(b"\x1f\x8b\x08\0\0\0\0\0\0\x03abc", &["gzip"]);
    assert_refused(b"PK\x03\x04\x14\0\0\0\x08\0", &["workbook"]);
    assert_refused("% wages\n@RELATION pay\n@attribute rise numeric\n@data\n1\n", &["ARFF"]);
    assert_refused(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", &["png"]);
    assert_refused("[\n {\"a\": 1}\n]", &["JSON"]);
    assert_refused("<!DOCTYPE html>\n<html>", &["HTML"]);
    assert_says(&Reader::new().read_from(std::io::repeat(0)).unwrap_err(), &["binary"]);
    assert_eq!(names(&read("BMI,PAR1\n1,2\n")), ["BMI", "PAR1"]);
    assert_eq!(names(&read("PAR1,BMI\n1,2\n")), ["PAR1", "BMI"]);
    assert!(matches!(Reader::new().read("no such file.csv"), Err(Error::Io { .. })));
    let empty = tempfile::tempdir().unwrap();
    assert_says(&Reader::new().read(empty.path()).unwrap_err(), &["no Parquet files"]);
}
