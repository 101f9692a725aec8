//! Numbers and dates in their many spellings.

use tuidao_table::{ColumnType, DateOrder, Error, Reader};

use crate::batches::rows;
use crate::{assert_refused, assert_says, cells, file_of, read};

#[test]
fn numbers_are_read_in_every_spelling() {
    let cases: &[(&[&str], &str)] = &[
        (&["1", "-2.5", "+3", ".5", "7.", "1e3", "-1.5E-2"], "1|-2.5|3|0.5|7|1000|-0.015"),
        (&["1,5", "-0,25", "1,5e2", "1.234,5", "1.234"], "1.5|-0.25|150|1234.5|1234"),
        (&["1,234", "1,234,567", "12,34,567"], "1234|1234567|1234567"),
        (&["1,234", "0,5"], "1.234|0.5"),
        (&["1.234", "0.125"], "1.234|0.125"),
        (&["1 234,5", "12\u{a0}345", "1\u{202f}000", "1'000"], "1234.5|12345|1000|1000"),
        (&["−5", "(1,200.50)", "7.5-", "１２．５"], "-5|-1200.5|-7.5|12.5"),
        (&["$5", "-$1,200.5", "$-3", "($2)", "0"], "5|-1200.5|-3|-2|0"),
        (&["$(12.00)", "$ -", "$-", "$         1,200.50", "$ (3)"], "-12|0|0|1200.5|-3"),
        (&["(12,5) €", "-   €", "12,- €", "7,5- €"], "-12.5|0|12|-7.5"),
        (&["(12.5)%", "(3%)"], "-0.125|-0.03"),
        (&["05", "12", "00"], "5|12|0"),
        (&["05", "-3", "120"], "5|-3|120"),
        (&["5,5 €", "1.200 €"], "5.5|1200"),
        (&["12%", "7.3 %", "-0.1%"], "0.12|0.073|-0.001"),
        (&["5 kg", "7.5kg"], "5|7.5"),
        (&["23岁", "41岁"], "23|41"),
        (
            &["1", "NA", "?", "", " ", "n/a", "NaN", "None", "-", "#N/A", "null", "."],
            "1|||||||||||",
        ),
    ];
    for (spellings, expected) in cases {
        for separator in [',', ';', '\t'] {
            let table = read(file_of(separator, *spellings));
            assert_eq!(table.column("x").unwrap().column_type(), ColumnType::Number, "{table}");
            assert_eq!(cells(&table, "x"), *expected);
        }
    }
}

#[test]
fn decimals_round_as_the_standard_library_rounds_them() {
    let mut state = 1u64;
    let spellings: Vec<String> = (0..20_000usize)
        .map(|at| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let digits = (state >> (at % 60)).to_string();
            let (whole, fraction) = digits.split_at(at / 60 % (digits.len() + 1));
            format!("-{whole}.{fraction}")
        })
        .collect();
    let expected: Vec<f64> = spellings.iter().map(|cell| cell.parse().unwrap()).collect();
    assert_eq!(read(file_of(',', &spellings)).column("x").unwrap().values(), expected);
    let with_commas = spellings.iter().map(|cell| cell.replace('.', ","));
    assert_eq!(read(file_of(';', with_commas)).column("x").unwrap().values(), expected);
}

#[test]
fn a_mark_that_nothing_explains_is_a_question() {
    assert_refused(file_of(',', ["987", "1,234"]), &["line 3", "\"1,234\"", "decimal"]);
    assert_refused(file_of(';', ["1.234"]), &["line 2", "decimal"]);
    assert_refused(file_of('\t', ["987", "1.234"]), &["decimal"]);
    assert_eq!(cells(&read(file_of(',', ["987", "1.234"])), "x"), "987|1.234");
    for (mark, expected) in [('.', "1234"), (',', "1.234")] {
        let table = Reader::new().decimal(mark).read_from(file_of(';', ["1,234"]).as_bytes());
        assert_eq!(cells(&table.unwrap(), "x"), expected);
    }
}

#[test]
fn other_columns_settle_a_mark_or_an_order_but_text_does_not() {
    assert_eq!(cells(&read("x;y\n1.234;0,5\n"), "x"), "1234");
    assert_eq!(cells(&read("x;y\n1.234;0.5\n"), "x"), "1.234");
    assert_refused("x;y\n1.234;0.5\n2;beta\n3;alpha\n", &["decimal"]);
    assert_eq!(cells(&read("x,y\n02/01/1970,13/01/1970\n"), "x"), "86400");
}

#[test]
fn marks_that_disagree_are_an_error() {
    assert_refused(file_of(';', ["1.5", "2,5", "3.5"]), &["line 3", "\"2,5\"", "decimal point"]);
    let error = Reader::new().decimal(',').read_from("x\n1.5\n".as_bytes()).unwrap_err();
    assert_says(&error, &["line 2", "decimal"]);
}

#[test]
fn a_stray_cell_is_named() {
    let strays = [
        "abc",
        "1.2.3",
        "12,34,5",
        "#DIV/0!",
        "<5",
        "5%",
        "5 kg",
        "10²",
        "2024-01-05",
        "--5",
        "(5) kg",
        "((5))",
    ];
    for stray in strays {
        let text = file_of(',', ["1", "2.5", stray, "4"]);
        assert_refused(&text, &["line 4", "column \"x\"", stray, "missing", "categories"]);
        let table = Reader::new().missing([stray]).read_from(text.as_bytes()).unwrap();
        assert_eq!(cells(&table, "x"), "1|2.5||4");
    }
    assert_refused(file_of(',', ["5 kg", "6 kg", "500 g"]), &["line 4", "in kg"]);
    assert_refused(file_of(',', ["$5", "$6", "€7"]), &["line 4", "in $"]);
    assert_refused(file_of(',', ["5%", "6%", "7"]), &["line 4", "in %"]);
    assert_refused(file_of(',', ["1", "-inf"]), &["line 3", "infinite"]);
    assert_refused(file_of(',', ["1", "1e999"]), &["line 3", "infinite"]);
    let mostly_unknown =
        (0..200).map(|at| if at % 4 == 0 { at.to_string() } else { "unknown".into() });
    assert_refused(file_of(',', mostly_unknown), &["line 3", "missing(", "unknown"]);
}

#[test]
fn a_numeric_mark_of_a_gap_matches_its_other_spellings() {
    let text = file_of(',', ["-999", "-999.0", "5"]);
    assert_eq!(
        cells(&Reader::new().missing(["-999"]).read_from(text.as_bytes()).unwrap(), "x"),
        "||5"
    );
}

#[test]
fn dates_are_read_in_every_spelling() {
    // From `date -u -d 2024-02-29 +%s`.
    const LEAP_DAY: f64 = 1_709_164_800.0;
    let days = [
        "2024-02-29",
        "2024/2/29",
        "29/02/2024",
        "2/29/2024",
        "29.02.2024",
        "2/29/24",
        "29 Feb 2024",
        "29-FEB-24",
        "February 29th, 2024",
        "Thu, 29 Feb 2024",
        "2024年2月29日",
        "2024-Feb-29",
    ];
    let times = [
        ("2024-02-29 13:05", 47_100.0),
        ("2024-02-29T13:05:01.5Z", 47_101.5),
        ("2024-02-29T08:00:00+08:00", 0.0),
        ("2024-02-29 00:00:00 -0130", 5_400.0),
        ("2024-02-29 01:00:00 UTC", 3_600.0),
        ("2/29/2024 12:30 AM", 1_800.0),
        ("2/29/2024 1:00:00 pm", 46_800.0),
        ("2024-02", -28.0 * 86_400.0),
        ("Feb 2024", -28.0 * 86_400.0),
    ];
    for (cell, seconds) in days.map(|day| (day, 0.0)).into_iter().chain(times) {
        let table = read(file_of(',', [cell]));
        assert_eq!(table.columns()[0].column_type(), ColumnType::Date, "{cell}");
        assert_eq!(table.columns()[0].values(), [LEAP_DAY + seconds], "{cell}");
    }
    let compact =
        Reader::new().column_type("x", ColumnType::Date).read_from("x\n20240229\n".as_bytes());
    assert_eq!(compact.unwrap().columns()[0].values(), [LEAP_DAY]);
}

#[test]
fn an_order_that_nothing_shows_is_a_question() {
    let text = file_of(',', ["01/01/1970", "01/02/1970"]);
    assert_refused(&text, &["line 3", "date_order(", "dmy", "mdy"]);
    assert_refused(file_of(',', ["15/01/24"]), &["date_order(", "ymd"]);
    for (order, expected) in [(DateOrder::Dmy, "0|2678400"), (DateOrder::Mdy, "0|86400")] {
        let table = Reader::new().date_order(order).read_from(text.as_bytes()).unwrap();
        assert_eq!(cells(&table, "x"), expected);
    }
    assert_eq!(cells(&read(file_of(',', ["01/02/1970", "01/13/1970"])), "x"), "86400|1036800");
}

#[test]
fn a_century_that_nothing_shows_is_a_question() {
    // From `date -u -d 1955-03-14 +%s`, and so on.
    let (in_1955, in_1999, in_2055) = (-467_164_800.0, 934_848_000.0, 2_688_595_200.0);
    for born in ["14/03/55", "03/14/55", "14-Mar-55", "Mar 14, 55"] {
        let text = file_of(',', ["17 Aug 99", born]);
        assert_refused(&text, &["line 3", "\"x\"", born, "earliest_year(1930)"]);
        for (earliest, expected) in [(1900, in_1955), (1955, in_1955), (1956, in_2055)] {
            let table = Reader::new().earliest_year(earliest).read_from(text.as_bytes()).unwrap();
            assert_eq!(table.columns()[0].values(), [in_1999, expected]);
            let layout = table.layout(&["x"]).unwrap();
            assert_eq!(rows(&layout, &text).unwrap(), format!("{in_1999}|{expected}"));
        }
    }
    let layout = read(file_of(',', ["17/08/99"])).layout(&["x"]).unwrap();
    assert_says(&rows(&layout, "x\n14/03/55\n").unwrap_err(), &["line 2", "earliest_year"]);
    // Here 31 is a day.
    let reader = Reader::new().date_order(DateOrder::Ymd);
    assert_eq!(cells(&reader.read_from("x\n70/01/31\n".as_bytes()).unwrap(), "x"), "2592000");
}

#[test]
fn lists_of_choices_are_not_decimals() {
    // Enough rows that most take the fast path.
    let column = |separator: char, spellings: &[&str], beside: &str| {
        let rows = spellings.iter().map(|cell| format!("\"{cell}\"{separator}\"{beside}\"\n"));
        let (first, last) = (rows.clone().next().unwrap(), rows.collect::<String>());
        let table = read(format!("x{separator}other\n{}{last}", first.repeat(50)));
        cells(&table, "x").splitn(51, '|').last().unwrap().to_owned()
    };
    for separator in [',', ';', '\t'] {
        assert_eq!(column(separator, &["2,3", "1", "0,4"], "1.5"), "2,3|1|0,4");
        assert_eq!(column(separator, &["3,1", "3,10"], "word"), "3,1|3,10");
        assert_eq!(column(separator, &["3,1", "3,10"], "0,05"), "3,1|3,10");
        assert_eq!(column(separator, &["2,3", "1"], "0,05"), "2.3|1");
        for (proof, value) in [("2,05", 2.05), ("4,4", 4.4), ("-1,2", -1.2), ("5,0", 5.0)] {
            assert_eq!(column(separator, &["3,1", "3,10", proof], "7"), format!("3.1|3.1|{value}"));
        }
    }
    assert_eq!(column(',', &["2,3", "1", "1,2,4"], "7"), "2,3|1|1,2,4");
    assert_eq!(column(',', &["01,04", "02"], "7"), "01,04|02");
    assert_eq!(column(';', &["2,3", "1"], "7"), "2.3|1");

    let text = file_of(',', ["2,3", "1"]);
    assert!(read(&text).to_string().contains("may separate choices (else give numbers("));
    for reader in [Reader::new().numbers(["x"]), Reader::new().decimal(',')] {
        assert_eq!(cells(&reader.read_from(text.as_bytes()).unwrap(), "x"), "2.3|1");
    }
}

#[test]
fn an_error_has_its_place_and_remedy_as_fields() {
    let error = Reader::new().read_from("a,size\nx,1\n\ny,{}\nx,3\n".as_bytes()).unwrap_err();
    let flag = |name: &str, value: Option<&str>| format!("--{name}={}", value.unwrap_or_default());
    assert!(
        error
            .spelled(&flag)
            .ends_with("--missing={} if it marks a gap, --categories=size or --drop=size")
    );
    let Error::Input(error) = error else { panic!("{error}") };
    assert_eq!((error.line, error.column_name.as_deref()), (Some(4), Some("size")));
    assert!(read(file_of(',', ["007", "010"])).account(&flag).contains("(else give --numbers=x)"));
}

#[test]
fn impossible_and_inconsistent_dates_are_errors() {
    assert_refused(file_of(',', ["2023-02-28", "2023-02-29"]), &["line 3", "not a date"]);
    assert_refused(file_of(',', ["13/01/2024", "14/01/2024", "01/15/2024"]), &["line 4", "dmy"]);
    let text = file_of(',', ["13/01/2024"]);
    let error = Reader::new().date_order(DateOrder::Mdy).read_from(text.as_bytes()).unwrap_err();
    assert_says(&error, &["line 2", "date_order"]);
}
