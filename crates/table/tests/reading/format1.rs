//! The layout in `format1/model.tuidao`, which the command of format 1 wrote by
//! `tuidao fit tree table.csv -t y --task regression --missing -9 --out model.tuidao`.

use tuidao_core::storage::{Container, format1};
use tuidao_table::Layout;

use crate::batches::rows;

#[test]
fn a_layout_of_format_1_reads_by_its_own_rules() {
    let mut payload = Container::parse(include_bytes!("../format1/model.tuidao")).unwrap().payload;
    let old: tuidao_table::format1::Layout = format1::decode(&mut payload).unwrap();
    let migrated = Layout::try_from(old).unwrap();
    let saved_again = serde_json::from_str(&serde_json::to_string(&migrated).unwrap()).unwrap();
    for layout in [migrated, saved_again] {
        // 2687040000 is from `date -u -d 2055-02-24 +%s`.
        let later = "price;born;gene;code;wait\n1.234;24/02/55;bb;00020;-9\n2;02/01/70;AA;10;7\n";
        assert_eq!(rows(&layout, later).unwrap(), "1234 2687040000 1 1 NaN|2 86400 0 0 7");
    }
}
