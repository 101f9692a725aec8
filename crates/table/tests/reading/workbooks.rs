//! Workbooks and compressed files. `tests/workbooks/make.py` wrote the workbooks, with other libraries.

use std::io::{Cursor, Read, Write};

use tuidao_table::{Cell, CellType, FREE_EXPANSION_BYTES, OutputFormat, Reader, Table};
use zip::write::SimpleFileOptions;

use crate::{assert_refused, assert_says, cells, names, read};

fn file(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/workbooks/{name}")).unwrap()
}

fn contents(table: &Table) -> Vec<String> {
    names(table).into_iter().map(|name| format!("{name}: {}", cells(table, name))).collect()
}

fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// The workbook `name`, with `old` replaced in each of its parts.
fn edited(name: &str, old: &str, new: &str) -> Vec<u8> {
    let mut zip = zip::ZipArchive::new(Cursor::new(file(name))).unwrap();
    let part = |at: usize| {
        let (mut entry, mut text) = (zip.by_index(at).unwrap(), String::new());
        entry.read_to_string(&mut text).unwrap();
        (String::from_utf8_lossy(entry.name_raw()).into_owned(), text.replace(old, new))
    };
    let parts: Vec<_> =
        (0..zip::ZipArchive::new(Cursor::new(file(name))).unwrap().len()).map(part).collect();
    zipped(&Vec::from_iter(parts.iter().map(|(name, text)| (&**name, text.as_bytes()))))
}

#[test]
fn every_workbook_reads_as_its_csv() {
    let plain = read(file("plain.csv"));
    let layout = plain.layout(&names(&plain)).unwrap();
    for name in ["plain.xlsx", "1900.xlsx", "1904.xlsx", "1900.xls", "1904.xls", "shops.ods"] {
        let table = read(file(name));
        assert_eq!(contents(&table), contents(&plain), "{name}");
        let mut batches =
            Reader::new().batches(format!("tests/workbooks/{name}"), &layout).unwrap();
        let batch = batches.next().unwrap().unwrap();
        assert_eq!(batch.matrix().unwrap().get(2, 4), plain.column("day").unwrap().values()[2]);
        assert_eq!((batch.n_rows(), batch.line(2)), (3, if name == "plain.xlsx" { 4 } else { 8 }));
    }
    let account = read(file("1900.xlsx")).to_string();
    for words in [
        "a workbook",
        "is \"Shops\", of \"Empty\"",
        "Lines 3 and 4 are one header",
        "1 cell(s) with an error",
    ] {
        assert!(account.contains(words), "{account}");
    }
}

#[test]
fn a_sheet_is_chosen_by_name_or_number() {
    let sheet = |name: &str| Reader::new().sheet(name.to_owned()).read_from(&file("1900.xlsx")[..]);
    // Text with decimal commas does not turn the workbook's own 1.234 into a thousand.
    assert_eq!(
        contents(&sheet("notes").unwrap()),
        ["price: 1.5|2.05", "rate: 1.234|2.345", "time: 5400|108000"]
    );
    assert_eq!(names(&sheet("2").unwrap()), ["secret", "n"]);
    assert_says(&sheet("Sales").unwrap_err(), &["no sheet \"Sales\"", "\"Shops\""]);
    assert_says(&sheet("Empty").unwrap_err(), &["empty"]);
    let with_commas = Reader::new().decimal(',').read_from(&file("1900.xlsx")[..]).unwrap();
    assert_eq!(cells(&with_commas, "Sales 2023"), "1.234|2.125|-3.375");
    assert_says(
        &Reader::new().sheet("1".to_owned()).read_from(&b"a\n1\n"[..]).unwrap_err(),
        &["workbook"],
    );
    assert_says(
        &Reader::new().encoding("gbk").read_from(&file("1900.xls")[..]).unwrap_err(),
        &["workbook"],
    );
}

#[test]
fn compressed_files_read_as_their_content() {
    let text = file("plain.csv");
    let (first, second) = text.split_at(30);
    for packed in [
        file("plain.csv.gz"),
        [gzipped(first), gzipped(second)].concat(),
        file("plain.csv.zst"),
        zipped(&[("__MACOSX/._a.csv", b"x"), ("data/a.csv", &text)]),
        zipped(&[("a.xlsx", &file("1904.xlsx"))]),
        gzipped(&file("1900.xls")),
    ] {
        assert_eq!(contents(&read(packed)), contents(&read(&text)));
    }
    assert_eq!(read(gzipped(b"1 3:0.5\n0 2:1\n")).indexed_features().unwrap().ncols(), 2);
    assert_refused(zipped(&[("a.csv", &text), ("b.csv", &text)]), &["2 files", "b.csv"]);
    assert_refused(gzipped(&gzipped(&text)), &["twice"]);
}

#[test]
fn damaged_files_are_refused() {
    let text = file("plain.csv");
    for whole in [
        gzipped(&text),
        zstd::encode_all(&text[..], 0).unwrap(),
        file("1900.xlsx"),
        file("1900.xls"),
        file("shops.ods"),
    ] {
        assert_refused(&whole[..whole.len() * 3 / 4], &["damaged"]);
    }
    assert_refused(edited("plain.xlsx", "</row></sheetData>", "<c"), &["damaged"]);
}

#[test]
fn small_files_that_stand_for_huge_ones_are_refused() {
    let rows = vec![b'\n'; FREE_EXPANSION_BYTES as usize + 1];
    assert_refused(zstd::encode_all(&rows[..], 1).unwrap(), &["expands", "limit"]);
    assert_refused(zipped(&[("a.csv", &rows)]), &["expands", "limit"]);
    assert_refused(edited("plain.xlsx", "r=\"F4\"", "r=\"XFD1048576\""), &["limit"]);
    let repeated =
        "office:value-type=\"float\" office:value=\"1\" table:number-columns-repeated=\"1024\"";
    assert_refused(
        edited("shops.ods", "table:number-columns-repeated=\"1024\"", repeated),
        &["limit"],
    );
}

#[test]
fn written_text_stays_text() {
    let columns =
        [("=id", CellType::Text), ("price", CellType::NumericText), ("score", CellType::Number)];
    let rows = [["007", "2.5"], ["=1+1", "01.10"], ["1e5", ""]];
    for format in ["a.xlsx", "a.parquet"].into_iter().flat_map(OutputFormat::of_path) {
        let mut bytes = Vec::new();
        let mut writer = format.writer(&mut bytes);
        writer.begin(&columns.map(|(name, cell_type)| (name.to_owned(), cell_type))).unwrap();
        for ([id, price], score) in rows.into_iter().zip([0.1, f64::NAN, 1e-300]) {
            writer.write_row(&[Cell::Text(id), Cell::Text(price), Cell::Number(score)]).unwrap();
        }
        writer.finish().unwrap();
        drop(writer);
        let table = Reader::new()
            .categories(["=id"])
            .carry(["=id", "price"])
            .read_from(&bytes[..])
            .unwrap();
        assert_eq!([0, 1, 2].map(|row| [0, 1].map(|j| table.carried()[j].get(row))), rows);
        assert_eq!(table.column("score").unwrap().values()[2], 1e-300);
    }
    assert_says(&OutputFormat::of_path("a.XLS").unwrap_err(), &[".xlsx"]);
}
