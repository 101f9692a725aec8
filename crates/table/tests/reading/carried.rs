//! Columns that are carried along as text.

use tuidao_table::{CarriedColumn, Reader};

use crate::{assert_says, names, read};

fn texts(columns: &[CarriedColumn], n_rows: usize) -> Vec<String> {
    let cells =
        |column: &CarriedColumn| Vec::from_iter((0..n_rows).map(|row| column.get(row))).join("|");
    columns.iter().map(|column| format!("{}: {}", column.name(), cells(column))).collect()
}

fn customers() -> String {
    let row = |i: usize| {
        format!(
            "{},{:04},{}.50\n",
            if i == 3 { String::new() } else { (i + 1).to_string() },
            7 * i,
            i % 4
        )
    };
    "No,account,price\n".to_owned() + &(0..12).map(row).collect::<String>()
}

#[test]
fn a_table_carries_its_identifiers_and_named_columns() {
    let reader = Reader::new().carry_identifiers(true).carry(["PRICE", "account"]);
    let table = reader.read_from(customers().as_bytes()).unwrap();
    assert_eq!(names(&table), ["price"]);
    let carried = texts(table.select_rows(&[1, 3]).unwrap().carried(), 2);
    assert_eq!(carried, ["No: 2|", "account: 0007|0021", "price: 1.50|3.50"]);
    assert!(read(customers()).carried().is_empty());
}

#[test]
fn a_later_file_carries_the_first_one_s_identifiers() {
    let layout = read(customers()).layout(&["price"]).unwrap();
    let later = "note,price,Account,order_id\n\"a, b\",1,007,9\n,,,\nNA,2,7,9\n".as_bytes();
    let mut batches =
        Reader::new().carry_identifiers(true).carry(["note"]).batches_from(later, &layout).unwrap();
    assert_eq!(batches.carried_names(), ["Account", "order_id", "note"]);
    let batch = batches.next().unwrap().unwrap();
    assert_eq!(texts(batch.carried(), 3), ["Account: 007||7", "order_id: 9||9", "note: a, b||NA"]);
    assert_says(
        &Reader::new().carry(["notes"]).batches_from(later, &layout).unwrap_err(),
        &["notes"],
    );
}
