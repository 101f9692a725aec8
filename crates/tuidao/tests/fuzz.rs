//! Mutated files never panic the readers, or the models and tables that they let through.
//!
//! Each test tries some hundreds of files. For a long run, under a memory cap:
//!
//! ```text
//! cargo test --test fuzz --no-run
//! (ulimit -d 2000000; TUIDAO_FUZZ_SECONDS=300 cargo test --test fuzz -- --nocapture)
//! ```
//!
//! The file that was being read is then `target/tmp/fuzz-NAME`.

use std::collections::BTreeSet;
use std::io::{Cursor, Write};
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::seq::IndexedRandom;
use tuidao::boosting::{Booster, Imported};
use tuidao::onnx::Export;
use tuidao::prelude::*;
use tuidao::table::{Layout, Reader};
use tuidao::tabular::TableModel;
use tuidao::{AnyModel, Result};
use tuidao_core::random::{self, Generator};
use tuidao_core::storage::{Container, FORMAT_VERSION};

/// Lengths, indices and values at the edges: as text, as varints, as MessagePack and as floats.
const TOKENS: &[&[u8]] = &[
    b"0",
    b"-1",
    b"1",
    b"2",
    b"255",
    b"65536",
    b"16777216",
    b"2147483647",
    b"4294967295",
    b"18446744073709551615",
    b"1e308",
    b"-1e39",
    b"1e-320",
    b"nan",
    b"inf",
    b"null",
    b"[]",
    b"\"",
    b",",
    b";",
    b" ",
    b"\t",
    b"\n",
    b"\r",
    b"",
    b"\0",
    b"\x01",
    b"\x7f",
    b"\xff\xff\xff\x07",
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"\xc0",
    b"\x90",
    b"\xce\xff\xff\xff\xff",
    b"\xdd\xff\xff\xff\xff",
    b"\xcf\xff\xff\xff\xff\xff\xff\xff\xff",
    &f64::MAX.to_le_bytes(),
    &f64::NAN.to_le_bytes(),
    &[1, 0, 0, 0, 0, 0, 0, 0],
    &[0; 8],
];

fn mutate(bytes: &mut Vec<u8>, other: &[u8], rng: &mut Generator) {
    let mut place = |len: usize| {
        let (start, most) = (rng.random_range(0..=len), 1 << rng.random_range(0..8));
        start..len.min(start + rng.random_range(0..=most))
    };
    let (range, piece) = (place(bytes.len()), &other[place(other.len())]);
    let (at, token) = (range.start, *TOKENS.choose(rng).unwrap());
    match rng.random_range(0..8) {
        0 => drop(bytes.drain(range)),
        1 => drop(bytes.splice(range, piece.iter().copied())),
        2 => drop(bytes.splice(at..bytes.len().min(at + 1), token.iter().copied())),
        3 => bytes[at..].iter_mut().zip(token).for_each(|(byte, new)| *byte = *new),
        4 => bytes[at..].iter_mut().take(1).for_each(|byte| *byte ^= 1 << rng.random_range(0..8)),
        5 => bytes[at..]
            .iter_mut()
            .take(1)
            .for_each(|byte| *byte = byte.wrapping_add_signed(rng.random_range(-2..=2))),
        // A whole number of a text, which keeps its syntax.
        _ => {
            let is_numeric = |byte: &&u8| byte.is_ascii_digit() || b"-.eE".contains(byte);
            let start = at + bytes[at..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
            let end = start + bytes[start..].iter().take_while(is_numeric).count();
            bytes.splice(start..end, TOKENS[..13].choose(rng).unwrap().iter().copied());
        }
    }
}

/// The panics in this process so far, those that a reader caught included. But calamine's are not counted:
/// it trusts the lengths in a file, and the reader reports its panics as damage.
fn panics() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !panic.location().is_some_and(|at| at.file().contains("calamine")) {
                COUNT.fetch_add(1, Ordering::Relaxed);
                print(panic);
            }
        }));
    });
    COUNT.load(Ordering::Relaxed)
}

/// Reads mutants of `seeds`. One that is accepted, or fails in a new way, is mutated further.
fn fuzz(name: &str, mut corpus: Vec<Vec<u8>>, read: impl Fn(&[u8]) -> Result<()>) {
    let seconds = std::env::var("TUIDAO_FUZZ_SECONDS").ok().map(|text| text.parse().unwrap());
    let last = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{name}"));
    let (rng, n_seeds, start) =
        (&mut random::stream(seconds.unwrap_or(0), &[]), corpus.len(), Instant::now());
    let (mut cases, mut accepted, mut faults, mut slowest) =
        (0, 0, BTreeSet::new(), Duration::ZERO);
    while seconds.map_or(cases < 500, |seconds| start.elapsed().as_secs() < seconds) {
        let mut bytes = corpus.choose(rng).unwrap().clone();
        for _ in 0..rng.random_range(1..=2) {
            mutate(&mut bytes, corpus.choose(rng).unwrap(), rng);
        }
        std::fs::write(&last, &bytes).unwrap();
        let (begun, before) = (Instant::now(), panics());
        let outcome = read(&bytes);
        assert_eq!(panics(), before, "see {}", last.display());
        (cases, accepted, slowest) =
            (cases + 1, accepted + usize::from(outcome.is_ok()), slowest.max(begun.elapsed()));
        let words =
            |why: String| why.chars().filter(char::is_ascii_lowercase).take(40).collect::<String>();
        let is_new = outcome.map_or_else(|why| faults.insert(words(why.to_string())), |()| true);
        if is_new && corpus.len() < 20 * n_seeds {
            corpus.push(bytes);
        } else if is_new {
            corpus[rng.random_range(n_seeds..20 * n_seeds)] = bytes;
        }
    }
    println!(
        "{name}: {cases} files, {accepted} accepted, {} kinds of error, slowest {slowest:?}",
        faults.len()
    );
    assert!(accepted > 0 && faults.len() > 1, "the mutants do not reach both outcomes");
}

fn files(folder: impl AsRef<Path>, wanted: impl Fn(&str) -> bool) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> = folder
        .as_ref()
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.retain(|path| wanted(&path.file_name().unwrap().to_string_lossy()));
    paths.sort();
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

/// Rows of ordinary, extreme and missing values. A model may refuse some of them.
fn rows(width: usize) -> [DMatrix<f64>; 3] {
    [1.0, -1e300, f64::NAN]
        .map(|value| DMatrix::from_fn(2, width, |i, j| [value, j as f64 % 5.0][i]))
}

fn explain(booster: &Booster) {
    for x in rows(booster.schema().n_columns()) {
        drop((booster.raw_scores(&x), booster.shap_values(&x)));
    }
    drop((booster.tree_text(0, None), booster.tree_dot(0, None)));
}

/// Mutates every stored model: as it is for `version` 1, and else as today's release saves it.
fn model_files(version: u32) {
    let crates = ["linear-models", "trees", "boosting", "clustering", "pca", "workflow", "tuidao"];
    let stored = crates
        .map(|name| files(format!("../{name}/tests/stored"), |name| name.ends_with(".v1.tuidao")));
    let saved_again = |file: &Vec<u8>| match AnyModel::from_bytes(file) {
        Ok(model) => model.to_bytes().unwrap(),
        Err(_) => TableModel::from_bytes(file).unwrap().to_bytes().unwrap(),
    };
    // The kind and the payload are mutated, and the checksum is made to match.
    let opened = |file: &Vec<u8>| {
        let file = if version == 1 { file.clone() } else { saved_again(file) };
        let Container { kind, payload, .. } = Container::parse(&file).unwrap();
        [kind.as_bytes(), b"\n", payload].concat()
    };
    fuzz(&format!("models-v{version}"), stored.iter().flatten().map(opened).collect(), |bytes| {
        drop(TableModel::from_bytes(&[b"TUIDAO\r\n", &version.to_le_bytes()[..], bytes].concat()));
        let (kind, payload) =
            bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').unwrap_or(0));
        let (kind, payload) =
            (&String::from_utf8_lossy(kind), payload.get(1..).unwrap_or_default());
        let file = Container { version, ..Container::new(kind, payload) }.to_bytes()?;
        let model = TableModel::from_bytes(&file)?;
        drop(model.summary().to_json());
        drop(Export::new().layout(model.feature_layout()).pipeline(model.pipeline()));
        for x in rows(model.layout().columns().len()) {
            drop(model.outputs(&x));
            match &model.steps()[0] {
                AnyModel::TreeClassifier(tree) => drop((tree.shap_values(&x), tree.pruning_path())),
                AnyModel::TreeRegressor(tree) => drop((tree.decision_path(&x), tree.prune(0.1))),
                AnyModel::ForestClassifier(forest) => drop(forest.shap_values(&x)),
                AnyModel::ForestRegressor(forest) => drop(forest.predict_quantiles(&x, &[0.5])),
                AnyModel::BoostingClassifier(boosted) => drop(boosted.booster().shap_values(&x)),
                AnyModel::Logistic(logistic) => drop(logistic.shap_values(&x)),
                AnyModel::KMeans(kmeans) => drop(kmeans.transform(&x)),
                AnyModel::Pca(pca) => drop((pca.log_likelihoods(&x), pca.correlations())),
                AnyModel::OneHot(encoder) => drop(encoder.output_schema()),
                _ => {}
            }
        }
        Ok(())
    });
}

#[test]
fn model_files_of_format_1() {
    model_files(1);
}

#[test]
fn model_files_of_the_present_format() {
    model_files(FORMAT_VERSION);
}

fn imports(library: &str) {
    fuzz(
        library,
        files("../boosting/tests/reference", |name| name.starts_with(library)),
        |bytes| {
            match Imported::from_bytes(bytes)? {
                // A file may claim millions of columns that no tree uses, and rows of those are the caller's.
                Imported::Regressor(model) if model.n_features() < 1000 => {
                    explain(model.booster());
                    drop(Export::new().model(model));
                }
                Imported::Classifier(model) if model.n_features() < 1000 => {
                    explain(model.booster())
                }
                _ => {}
            }
            Ok(())
        },
    );
}

#[test]
fn xgboost_files() {
    imports("xgboost");
}

#[test]
fn lightgbm_files() {
    imports("lightgbm");
}

#[test]
fn tables() {
    let texts = [
        "id,name,price,day\n1,\"Lee, \"\"A\"\"\",\"$1,200.50\",2024-01-31\n2,Bo,NA,2024-02-01 10:00\n3,Bo,7,\n",
        "Report\r\n\r\n城市;面积;日期\r\n北京;1.234,5;31.01.2024\r\n上海;?;01.02.2024\r\nTotal;1.234,5;\r\n",
        "\u{feff}a  b\tc\n1  -2e3\t\"x y\"\n4  5%\tz\n",
    ];
    let wide: Vec<u8> = texts[2].encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut seeds = files("../table/tests/parquet", |name| name.ends_with(".parquet"));
    seeds.extend(texts.repeat(2).into_iter().map(Vec::from).chain([wide]));
    fuzz("tables", seeds, |bytes| {
        let table = Reader::new().read_from(bytes)?;
        let names: Vec<&str> = table.columns().iter().map(|column| column.name()).collect();
        drop((table.to_string(), table.matrix(&names)?));
        Reader::new()
            .batches_from(bytes, &table.layout(&names)?)?
            .try_for_each(|batch| batch?.matrix().map(drop))
    });
}

#[test]
fn libsvm_files() {
    let texts = [
        "1 3:0.5 10:1\n-1 2:1e-3 3:4 # a comment\n+1\n0 700000:2\n",
        "# header\r\n2 qid:1 0:1 4:2 4:3\r\n\r\n0.5 qid:2 9:nan 1:7\r\n",
    ];
    fuzz("libsvm", texts.repeat(2).into_iter().map(Vec::from).collect(), |bytes| {
        let table = Reader::new().read_from(bytes)?;
        let x = table.features("label")?;
        let nameless = Schema::numbers(12)?;
        [x.schema()?, nameless].iter().take(1 + bytes.len() % 2).try_for_each(|schema| {
            let mut batches = Reader::new().batches_from(bytes, &Layout::from_schema(schema))?;
            batches.try_for_each(|batch| batch?.matrix().map(drop))
        })
    });
}

fn read_and_carry(bytes: &[u8]) -> Result<()> {
    Reader::new().carry_identifiers(true).read_from(bytes).map(|table| drop(table.to_string()))
}

#[test]
fn workbooks_and_compressed_files() {
    let seeds = files("../table/tests/workbooks", |name| !name.ends_with(".py"));
    fuzz("workbooks", seeds, read_and_carry);
}

/// A checksum stops most mutants of a zipped workbook, so these are mutated before they are zipped.
#[test]
fn parts_of_workbooks() {
    const SEPARATOR: &str = "\u{c}";
    let unzipped = |bytes: Vec<u8>| {
        let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
        let mut parts = Vec::new();
        for at in 0..zip.len() {
            let mut entry = zip.by_index(at).unwrap();
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            if !name.contains("theme") && !name.contains("docProps") {
                parts.extend([name, std::io::read_to_string(&mut entry).unwrap()]);
            }
        }
        parts.join(SEPARATOR).into_bytes()
    };
    let seeds =
        files("../table/tests/workbooks", |name| name.ends_with(".xlsx") || name.ends_with(".ods"));
    fuzz("workbook-parts", seeds.into_iter().map(unzipped).collect(), |bytes| {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let stored = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        for part in
            Vec::from_iter(bytes.split(|&byte| byte == SEPARATOR.as_bytes()[0])).chunks_exact(2)
        {
            if zip.start_file(String::from_utf8_lossy(part[0]), stored).is_ok() {
                zip.write_all(part[1]).unwrap();
            }
        }
        read_and_carry(&zip.finish().unwrap().into_inner())
    });
}
