//! The container, atomic writing, and the validation of a stored tree.

use serde_json::json;
use tuidao_contract::assert_error;
use tuidao_core::storage::{Container, write_atomically};
use tuidao_core::tree::format1::Tree;

#[test]
fn the_header_is_as_documented() {
    let mut bytes =
        Container { version: 1, ..Container::new("1234", b"56789") }.to_bytes().unwrap();
    // 0xCBF43926 is the check value of CRC-32, for the text 123456789.
    assert_eq!(bytes, b"TUIDAO\r\n\x01\0\0\0\x04\x001234\x26\x39\xF4\xCB56789");
    bytes[8] = 200;
    assert_error(Container::parse(&bytes), &["version 200", "upgrade"]);
    assert_error(Container::parse(b"a,b\n1,2\n"), &["not a tuidao model"]);
}

#[test]
fn a_failed_write_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let occupied = folder.path().join("occupied");
    std::fs::create_dir(&occupied).unwrap();
    assert_error(write_atomically(&occupied, &b"new"[..]), &["occupied"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_private_file_behind_a_link_stays_both() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    write_atomically(&file, &b"old"[..]).unwrap();
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();
    write_atomically(&link, &b"new"[..]).unwrap();
    assert_eq!(std::fs::read(&file).unwrap(), b"new");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_written_to_and_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn({
        let pipe = pipe.clone();
        move || std::fs::read(pipe).unwrap()
    });
    write_atomically(&pipe, &b"new"[..]).unwrap();
    assert!(!pipe.is_file());
    assert_eq!(reader.join().unwrap(), b"new");
}

#[test]
fn a_format_1_tree_with_a_cycle_or_a_stray_node_is_refused() {
    let branch = |left: u32| json!({"Threshold": {"feature": 0, "threshold": 0.5, "missing_left": true, "left": left}});
    let load = |nodes| {
        serde_json::from_value::<Tree>(
            json!({"nodes": nodes, "covers": [2, 1, 1], "values": [7, 8]}),
        )
        .unwrap()
        .migrate()
    };
    assert_eq!(load(json!([branch(1), "Leaf", "Leaf"])).unwrap().leaf(&[f64::NAN]).1[0], 7.0);
    for nodes in [
        json!([branch(0), "Leaf", "Leaf"]),
        json!([branch(2), "Leaf", "Leaf"]),
        json!(["Leaf", "Leaf", "Leaf"]),
        json!([]),
    ] {
        assert!(load(nodes).is_err());
    }
}
