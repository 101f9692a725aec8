//! The stored form of a list of trees.

use serde_json::{Value, json};
use tuidao_contract::assert_error;
use tuidao_core::Result;
use tuidao_core::storage::{decode, encode};
use tuidao_core::tree::list::Record;
use tuidao_core::tree::{Rule, Split, Tree, TreeBuilder};

fn stump(width: usize, rule: Rule) -> Tree {
    let mut tree = TreeBuilder::new(width);
    tree.branch(0, Split { feature: 3, rule, missing_left: true }, 3.0);
    tree.sparse_leaf(2, [(0, 8.0)], 2.0);
    tree.sparse_leaf(1, [(width - 1, 7.0)], 1.0);
    tree.finish().unwrap()
}

fn stumps() -> [Tree; 2] {
    [stump(1, Rule::Threshold(0.5)), stump(40, Rule::Categories { codes: &[2, 300], left: false })]
}

/// Format 2 is released, so this record must never change.
fn written() -> Value {
    json!({
        "node_counts": [3, 3], "leaf_widths": [1, 40], "is_sparse": [false, true],
        "node_flags": [3, 0, 0, 7, 0, 0], "covers": [3.0, 1.0, 2.0, 3.0, 1.0, 2.0],
        "features": [3, 3], "left_children": [1, 1], "thresholds": [0.5],
        "category_counts": [2], "category_deltas": [2, 298],
        "leaf_values": [7.0, 8.0, 7.0, 8.0], "sparse_counts": [1, 1], "sparse_indices": [39, 0],
    })
}

fn read(record: Value) -> Result<Vec<Tree>> {
    serde_json::from_value::<Record>(record).unwrap().into_trees()
}

#[test]
fn trees_are_written_as_documented_and_read_back() -> Result<()> {
    let record = Record::of(&stumps())?;
    assert_eq!(serde_json::to_value(&record).unwrap(), written());
    assert_eq!(read(written())?, stumps());
    assert_eq!(decode::<Record>(&encode(&record)?)?.into_trees()?, stumps());
    Ok(())
}

#[test]
fn a_stump_takes_little_more_than_in_format_1() -> Result<()> {
    // Three lengths, a branch of 12 bytes, two leaf tags, three covers and two values.
    const FORMAT_1_BYTES: usize = 3 + 12 + 2 + 3 * 8 + 2 * 8;
    let trees = vec![stump(1, Rule::Threshold(0.5)); 100];
    assert!(encode(&Record::of(&trees)?)?.len() < 100 * FORMAT_1_BYTES * 12 / 10);
    Ok(())
}

#[test]
fn a_damaged_record_is_refused() {
    for (key, value, expected) in [
        ("left_children", json!([0, 1]), "out of place"),
        ("left_children", json!([2, 1]), "out of place"),
        ("node_flags", json!([0, 0, 0, 7, 0, 0]), "no parent"),
        ("node_flags", json!([17, 0, 0, 7, 0, 0]), "unknown kind"),
        ("node_counts", json!([0, 3]), "no parent"),
        ("node_counts", json!([3, u32::MAX]), "lengths"),
        ("thresholds", json!([0.5, 0.5]), "lengths"),
        ("leaf_widths", json!([0, 40]), "lack values"),
        ("sparse_indices", json!([40, 0]), "out of place"),
        ("category_deltas", json!([2, u32::MAX]), "not in order"),
        ("covers", json!([3, 1, -2, 3, 1, 2]), "covers"),
    ] {
        let mut record = written();
        record[key] = value;
        assert_error(read(record), &[expected]);
    }
}
