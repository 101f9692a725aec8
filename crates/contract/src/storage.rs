//! A stored model predicts the same, a damaged one is refused, and old files still open.

use std::path::Path;

use rand::RngExt;
use tuidao_core::prelude::*;
use tuidao_core::storage::{Container, FORMAT_VERSION};

use crate::{Sample, assert_close, assert_error};

pub(crate) fn check_round_trips<M: Model + Stored>(sample: &Sample, model: &M) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.tuidao");
    model.save(&path).unwrap();
    let from_json = serde_json::from_str(&serde_json::to_string(model).unwrap()).unwrap();
    for copy in [M::load(&path).unwrap(), from_json] {
        assert_eq!(copy.outputs(&sample.x).unwrap(), model.outputs(&sample.x).unwrap());
        assert!(
            copy.to_bytes().unwrap() == model.to_bytes().unwrap(),
            "a round trip lost something"
        );
    }
}

pub(crate) fn check_damage<M: Model + Stored>(sample: &Sample, model: &M) {
    let bytes = model.to_bytes().unwrap();
    let rng = &mut tuidao_core::random::stream(0, &[]);
    for at in (0..bytes.len()).step_by(bytes.len() / 200 + 1) {
        assert_error(M::from_bytes(&bytes[..at]), &["cannot load"]);
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << rng.random_range(0..8);
        assert_error(M::from_bytes(&flipped), &["cannot load"]);
    }
    // Behind a matching checksum, a wrong payload is refused or gives a model that does not panic.
    let Container { kind, payload, .. } = Container::parse(&bytes).unwrap();
    for _ in 0..3000 {
        let mut payload = payload.to_vec();
        let at = rng.random_range(0..payload.len());
        payload[at] =
            [0, 1, 0x7F, 0xFF, payload[at].wrapping_add(1), rng.random()][rng.random_range(0..6)];
        if let Ok(model) = M::from_bytes(&Container::new(kind, &payload).to_bytes().unwrap()) {
            drop(model.outputs(&sample.x));
        }
    }
}

/// Requires `tests/stored/NAME.v*.tuidao` of each format version from `since` on to predict as recorded.
///
/// With `TUIDAO_STORE=1`, a missing file of today's version is written from `model` and its outputs on `rows`.
pub fn check_fixtures<M: Model + Stored>((name, since): (&str, u32), rows: &[Vec<f64>], model: &M) {
    let folder = Path::new("tests/stored");
    let file = |version, extension| folder.join(format!("{name}.v{version}.{extension}"));
    if std::env::var_os("TUIDAO_STORE").is_some() && !file(FORMAT_VERSION, "tuidao").exists() {
        let record = serde_json::to_string(&(rows, model.outputs(rows).unwrap())).unwrap();
        std::fs::create_dir_all(folder).unwrap();
        std::fs::write(file(FORMAT_VERSION, "json"), record + "\n").unwrap();
        model.save(file(FORMAT_VERSION, "tuidao")).unwrap();
    }
    for version in since..=FORMAT_VERSION {
        assert!(file(version, "tuidao").exists(), "{name} has no file of format version {version}");
        let record = std::fs::read_to_string(file(version, "json")).unwrap();
        let (rows, expected): (Vec<Vec<f64>>, Vec<f64>) = serde_json::from_str(&record).unwrap();
        let found = M::load(file(version, "tuidao")).unwrap().outputs(rows).unwrap();
        assert_close(&found, &expected, 1e-13, &format!("{name} of format version {version}"));
    }
}
