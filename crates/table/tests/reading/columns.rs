//! Categories, names, and which columns are left out.

use tuidao_core::matrix::ColumnKind;
use tuidao_table::{AnyLabel, ColumnType, Reader};

use crate::{assert_refused, assert_says, cells, file_of, names, read};

#[test]
fn categories_keep_what_differs_and_join_what_does_not() {
    let cases: &[(&[&str], &str)] = &[
        (&["yes", "Yes", "Yes", "YES ", "no", "No.", "no"], "Yes|Yes|Yes|Yes|no|no|no"),
        (&["TRUE", "true", "False"], "true|true|false"),
        (&["M", "m", "M", "F"], "M|M|M|F"),
        (&["AA", "Aa", "aa"], "AA|Aa|aa"),
        (&["AABB", "aabb", "Baa", "BAA"], "AABB|aabb|Baa|BAA"),
        (&["AaBbCc", "AABBCC", "aabbcc"], "AaBbCc|AABBCC|aabbcc"),
        (&["T", "t", "A"], "T|t|A"),
        (&["<=50K", "<=50K", "<=50K."], "<=50K|<=50K|<=50K"),
        (&["0010", "010", "10"], "0010|010|10"),
        (&["07", "1802", "18"], "07|1802|18"),
        (&["01", "1"], "01|1"),
        (&["Köln", "Ko\u{308}ln"], "Köln|Köln"),
        (&["DE", "NA", "FR", ""], "DE|NA|FR|"),
        (&["EMEA", "NA"], "EMEA|NA"),
        (&["red", "NA", "?", "None", "Na", "-"], "red|||None|Na|-"),
        (&["02134", "10001"], "02134|10001"),
        (&["9007199254740993", "9007199254740992"], "9007199254740993|9007199254740992"),
        (&["1.2.10", "1.2.11"], "1.2.10|1.2.11"),
        (
            &["0%", "0%", "0%", "0%", "100%", "1-9%", "10-49%", "50-74%", "75-89%", "90-99%"],
            "0%|0%|0%|0%|100%|1-9%|10-49%|50-74%|75-89%|90-99%",
        ),
        (&["1st", "2nd", "12B", "7"], "1st|2nd|12B|7"),
        (
            &["1 year", "2 years", "3 years", "4 years", "10+ years"],
            "1 year|2 years|3 years|4 years|10+ years",
        ),
    ];
    for (spellings, expected) in cases {
        let table = read(file_of(',', *spellings));
        assert_eq!(table.columns()[0].column_type(), ColumnType::Category, "{table}");
        assert!(table.columns()[0].levels().is_sorted());
        assert_eq!(cells(&table, "x"), *expected);
    }
    let text = file_of(',', ["DE", "NA", "FR"]);
    assert_eq!(
        cells(&Reader::new().missing(["NA"]).read_from(text.as_bytes()).unwrap(), "x"),
        "DE||FR"
    );
}

#[test]
fn a_rare_code_is_a_level_of_its_own() {
    let table = read(file_of(',', [vec!["AA"; 200], vec!["aa"]].concat()));
    assert_eq!(table.columns()[0].levels(), ["AA", "aa"].map(|text| AnyLabel::Text(text.into())));
    assert!(table.to_string().contains("\"AA\" and \"aa\" are two levels"));

    let versions = Reader::new().categories(["x"]).read_from("x\n1\n1.0\n1.1\n1.10\n".as_bytes());
    assert_eq!(cells(&versions.unwrap(), "x"), "1|1.0|1.1|1.10");
}

#[test]
fn a_few_leading_zeros_among_numbers_are_a_question() {
    let text = file_of(',', (0..200).map(|n| n.to_string()).chain(["007".to_owned()]));
    assert_refused(&text, &["1 of 201", "\"x\"", "categories(", "numbers("]);
    let table = Reader::new().numbers(["x"]).read_from(text.as_bytes()).unwrap();
    assert!(cells(&table, "x").ends_with("|199|7"));
}

#[test]
fn an_identifier_may_have_gaps() {
    let ids = ["", "905", "868", "831", "794", "757"];
    assert_eq!(names(&read(file_of(',', ids).replacen('x', "RespondentID", 1))), ["other"]);
}

#[test]
fn forced_types_win() {
    let reader =
        Reader::new().column_type("a", ColumnType::Category).column_type("B", ColumnType::Number);
    let table = reader.read_from("a,b\n10,007\n2,010\n2.0,123\n".as_bytes()).unwrap();
    assert_eq!(table.columns()[0].levels(), [AnyLabel::Integer(2), AnyLabel::Integer(10)]);
    assert_eq!([cells(&table, "a"), cells(&table, "b")], ["10|2|2", "7|10|123"]);
    assert_says(
        &reader.read_from("a,b\n1,x\n".as_bytes()).unwrap_err(),
        &["line 2", "not a number"],
    );
}

#[test]
fn identifiers_go_and_features_that_look_like_them_stay() {
    let mut text = ",PassengerId,user_id,No,code,note,empty,year,dose,acid,shop_id\n".to_owned();
    for row in 0..30 {
        let (n, scattered) = (row + 1, row * 7 % 31);
        text += &format!(
            "{scattered},{n},{scattered},{n},K{row},a note on row {row},,{},{n},{scattered},{}\n",
            1990 + row,
            row % 3
        );
    }
    let table = read(&text);
    assert_eq!(names(&table), ["year", "dose", "acid", "shop_id"]);
    let reasons: Vec<_> =
        table.left_out().iter().map(|out| out.1.split(':').next().unwrap()).collect();
    assert_eq!(reasons[..5], ["identifier"; 5]);
    assert_eq!(reasons[5..], ["free text", "empty"]);
    assert_says(&table.column("note").unwrap_err(), &["left out", "free text"]);

    let kept = Reader::new().keep(["code", "no"]).read_from(text.as_bytes()).unwrap();
    assert_eq!(names(&kept)[..2], ["No", "code"]);
    let years = read(",gdp\n1990,1\n1991,2\n1992,3\n1993,4\n1994,5\n1995,6\n");
    assert_eq!(names(&years), ["column 1", "gdp"]);
}

#[test]
fn ticket_numbers_with_many_letters_are_no_stray_cells() {
    let ticket =
        |at: usize| if at.is_multiple_of(4) { format!("PC {at}") } else { (3000 + at).to_string() };
    assert!(read(file_of(',', (0..200).map(ticket))).left_out()[0].1.starts_with("identifier"));
}

#[test]
fn dropped_columns_are_not_judged() {
    let text = "width,height\n1,2\noops,4\n5,6\n".as_bytes();
    assert_eq!(names(&Reader::new().drop(["Width"]).read_from(text).unwrap()), ["height"]);
    let error = Reader::new().drop(["widht"]).read_from(text).unwrap_err();
    assert_says(&error, &["no column \"widht\"", "did you mean \"width\""]);
    assert_says(
        &Reader::new().drop(["width"]).keep(["width"]).read_from(text).unwrap_err(),
        &["drop"],
    );
}

#[test]
fn names_are_made_distinct_and_found_loosely() {
    let table = read("a,a,, Big  Name ,x,X,\"two\nlines\"\n1,2,3,4,5,6,7\n");
    assert_eq!(names(&table), ["a", "a 2", "column 3", "Big Name", "x", "X", "two lines"]);
    assert_eq!([cells(&table, " big name"), cells(&table, "X")], ["4", "6"]);
    assert_says(&table.column(" x").unwrap_err(), &["\"x\" or \"X\""]);
}

#[test]
fn a_matrix_has_the_names_kinds_and_levels() {
    let table = read("size,colour,day\n1.5,red,1970-01-02\n2.5,blue,\n");
    let x = table.matrix(&["Colour", "day"]).unwrap();
    assert_eq!(x.names().unwrap(), ["colour", "day"]);
    assert_eq!(x.kinds().unwrap(), [ColumnKind::Category, ColumnKind::Number]);
    assert_eq!(x.levels().unwrap()[0], table.columns()[1].levels());
    assert_eq!([x.get(0, 0), x.get(1, 0), x.get(0, 1)], [1.0, 0.0, 86_400.0]);
    assert_says(&table.matrix(&["day", "Day"]).unwrap_err(), &["twice"]);
    assert!(table.matrix(&[""; 0]).is_err());
}

#[test]
fn the_account_tells_what_was_decided() {
    let table =
        read("Sales\n价格;ok;day;blank\n1,5 €;Yes;13/01/2024;\n;Yes;14/01/2024;\n2 €;YES;;\n");
    let expected = "3 rows and 3 columns from UTF-8 text, separated by semicolons.
Line 1 is a title, and was skipped.
  价格   number, in €, decimal comma, 1 missing
  ok     category, 1 level (\"Yes\"); \"YES\" is read as \"Yes\"
  day    date, order dmy, 1 missing
  blank  left out: empty";
    assert_eq!(table.to_string(), expected);
}
