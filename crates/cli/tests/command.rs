//! The command as its users run it.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tuidao::linear_models::LinearRegression;
use tuidao::prelude::*;

const IRIS: &str = include_str!("../../datasets/data/iris.csv");

/// A folder that holds `iris.csv`, in which commands run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("iris.csv", IRIS);
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tuidao"));
        command.current_dir(self.path()).args(line.split_whitespace());
        command
    }

    /// Standard output and standard error of a command that must end with `code`.
    #[track_caller]
    fn ends(&self, code: i32, line: &str) -> (String, String) {
        let done = self.command(line).output().unwrap();
        let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(done.status.code(), Some(code), "{line}: {err}");
        (out, err)
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.ends(0, line).0
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    fn fails(&self, code: i32, line: &str, words: &[&str]) {
        let (out, err) = self.ends(code, line);
        assert!(out.is_empty() && words.iter().all(|word| err.contains(word)), "{line}: {err}");
    }
}

#[test]
fn the_commands_of_the_manual_run() {
    let folder = Folder::new();
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../datasets/data");
    for name in ["wine.csv", "diabetes.csv"] {
        std::fs::copy(data.join(name), folder.path().join(name)).unwrap();
    }
    let pages = [
        include_str!("../../../README.md"),
        include_str!("../../../docs/command.md"),
        include_str!("../README.md"),
    ];
    for page in pages {
        let blocks = page.split("```sh\n").skip(1).filter_map(|block| block.split("```").next());
        let lines: Vec<&str> =
            blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("tuidao ")).collect();
        assert!(!lines.is_empty());
        for line in lines {
            folder.run(&line.split('#').next().unwrap().replace("crates/datasets/data/", ""));
        }
    }
}

#[test]
fn a_fit_is_scored_saved_shown_and_used() {
    let folder = Folder::new();
    let fit = folder.json("fit logistic iris.csv --target species --out model --report page.html");
    assert_eq!((&fit["task"], &fit["rows"]), (&"classification".into(), &150.into()));
    assert_eq!(fit["features"].as_array().unwrap().len(), 4);
    assert!(fit["cv"]["accuracy"].as_f64().unwrap() > 0.93 && fit["tuned"]["c"].is_number());
    assert!((fit["baseline"]["accuracy"].as_f64().unwrap() - 1.0 / 3.0).abs() < 1e-12);
    assert_eq!(folder.json("show model")["cv"], fit["cv"]);
    assert_eq!(folder.json("fit logistic iris.csv --target species --threads 1")["cv"], fit["cv"]);
    assert!(folder.read("page.html").contains("<svg"));

    let header = "note;Petal Width (cm);petal length (cm);sepal width (cm);sepal length (cm)";
    folder.write("new.csv", format!("{header}\r\nx;0,2;1,4;3,5;5,1\r\ny;2,3;6,1;;7,7\r\n"));
    assert_eq!(folder.run("predict model new.csv"), "species\nsetosa\nvirginica\n");
    let text = folder.run("predict model new.csv --proba");
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows[0], ["species", "p(setosa)", "p(versicolor)", "p(virginica)"]);
    assert!(
        (rows[1][1..].iter().map(|p| p.parse::<f64>().unwrap()).sum::<f64>() - 1.0).abs() < 1e-12
    );

    folder.write("short.csv", "sepal length (cm),sepal width (cm),petal length (cm)\n1,2,3\n");
    folder.fails(1, "predict model short.csv", &["petal width (cm)"]);
}

#[test]
fn a_model_that_rust_saved_is_served_by_position() {
    let folder = Folder::new();
    let model = LinearRegression::new().fit([[0.0], [1.0]], &[1.0, 3.0]).unwrap();
    model.save(folder.path().join("line")).unwrap();
    folder.write("x.csv", "x\n2\n0.5\n");
    assert_eq!(folder.run("predict line x.csv"), "prediction\n5.0\n2.0\n");
    folder.write("x.csv", "x\n2\nNA\n");
    assert!(folder.ends(1, "predict line x.csv").1.contains("line 3"));
    folder.fails(2, "predict line x.csv --proba", &["--proba", "classifier"]);
}

#[test]
fn clusters_and_scores_are_written_for_every_row() {
    let folder = Folder::new();
    let found =
        folder.json("cluster kmeans iris.csv --k 3 --no-standardize --out k.csv --save model");
    assert!((found["inertia"].as_f64().unwrap() - 78.8514).abs() < 1e-4);
    assert_eq!(folder.run("predict model iris.csv"), folder.read("k.csv"));
    assert_eq!(folder.run("cluster dbscan iris.csv --out -").lines().count(), 151);
    let scores = folder.run("pca iris.csv --variance 0.5 --out -");
    let first: f64 = scores.strip_prefix("PC1\n").unwrap().lines().next().unwrap().parse().unwrap();
    assert!((first + 2.264703).abs() < 1e-6);
}

#[test]
fn names_and_labels_stay_text() {
    let folder = Folder::new();
    let row = |i: usize| {
        format!("{},{},{}\n", i * i, ["<b>", "\u{1b}[2J"][i % 2], ["=1+1", "<script>"][i / 20])
    };
    folder.write(
        "odd.csv",
        (0..40).map(row).fold("<img>,kind,@y\n".to_owned(), |text, row| text + &row),
    );
    let (out, err) = folder.ends(0, "fit tree odd.csv --target @y --out model --report page.html");
    let page = folder.read("page.html");
    assert!(
        ["<script", "<img", "<b>"].iter().all(|tag| !page.contains(tag))
            && page.contains("&lt;img")
    );
    assert!(![out, err, folder.run("show model")].concat().contains('\u{1b}'));
    assert!(folder.run("predict model odd.csv").starts_with("'@y\n'=1+1\n"));

    folder.write("later.csv", "<img>,kind\n1,new\n");
    assert!(
        folder
            .ends(0, "predict model later.csv -q")
            .1
            .contains("1 of 1 rows have a category in \"kind\"")
    );
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = Folder::new();
    folder.run("fit tree iris.csv --target species --out model");
    std::fs::hard_link(folder.path().join("iris.csv"), folder.path().join("twin.csv")).unwrap();
    for line in [
        "fit tree iris.csv --target species --out ./iris.csv",
        "compare iris.csv --target species --report twin.csv",
        "predict model iris.csv --out iris.csv",
        "predict model iris.csv --out model",
        "pca iris.csv --save iris.csv",
    ] {
        folder.fails(2, line, &["overwrite the input"]);
    }
    let input = std::fs::File::open(folder.path().join("iris.csv")).unwrap();
    let piped = folder.command("pca - --out iris.csv").stdin(input).output().unwrap();
    assert_eq!((piped.status.code(), &*folder.read("iris.csv")), (Some(2), IRIS));
    folder.fails(2, "pca iris.csv --out a --report ./a", &["--report", "--out"]);
    folder.fails(1, "pca iris.csv --out nowhere/a", &["nowhere"]);
    folder.fails(2, "pca . --out scores.csv", &["input folder"]);

    folder.write("old.csv", "kept");
    folder.write("bad.csv", format!("{IRIS}1,2,three,4,setosa\n"));
    folder.fails(1, "predict model bad.csv --out old.csv", &["line 152", "three"]);
    assert_eq!(folder.read("old.csv"), "kept");
}

#[test]
fn faults_have_their_exit_code_and_name_the_option() {
    let folder = Folder::new();
    folder.fails(2, "fit forest iris.csv --target species --alpha 1", &["--alpha", "ridge"]);
    folder.fails(2, "fit forest iris.csv --target species --max-depth 0", &["--max-depth"]);
    folder.fails(2, "fit svm iris.csv --target species", &["boosting"]);
    folder.fails(2, "cluster kmeans iris.csv --k 151", &["--k", "150"]);
    folder.fails(1, "fit ridge iris.csv --target species", &["species", "classifier"]);
    folder.fails(1, "fit tree iris.csv --target speces", &["speces", "species"]);
    folder.fails(1, "fit tree absent.csv --target y", &["absent.csv"]);
    folder.fails(1, "show iris.csv", &["not a tuidao model"]);
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_and_an_interrupt_leave_nothing_behind() {
    let folder = Folder::new();
    folder.run("fit tree iris.csv --target species --out model");
    let many = IRIS.to_owned() + &IRIS.split_once('\n').unwrap().1.repeat(1000);
    folder.write("many.csv", &many);
    let mut child = folder
        .command("predict model many.csv")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    assert_eq!(
        BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
        "species"
    );
    let done = child.wait_with_output().unwrap();
    assert!(done.status.success() && done.stderr.is_empty());

    // The input is far more than a pipe holds, so once it is written the command is at work.
    let mut child =
        folder.command("predict model - --out half.csv").stdin(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(many.as_bytes()).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
fn any_parameter_is_set_saved_and_shown() {
    let folder = Folder::new();
    let settings = |options: &str| {
        folder.run(&format!("fit {options} iris.csv --target species --out model"));
        folder.json("show model")["saved_settings"].as_array().unwrap().last().unwrap().clone()
    };
    let forest = settings("forest --n-estimators 7 --set criterion=entropy --set bootstrap=False");
    assert_eq!(forest["estimator"], "RandomForestClassifier");
    let found = ["n_estimators", "criterion", "bootstrap"].map(|name| &forest["settings"][name]);
    assert_eq!(found, [&Value::from(7), &"entropy".into(), &false.into()]);
    assert!(folder.run("show model").contains("\"entropy\""));
    let boosting = settings("boosting --n-estimators 3 --max-features 0.5 --set gamma=2");
    assert_eq!(["colsample_bynode", "gamma"].map(|name| &boosting["settings"][name]), [0.5, 2.0]);

    folder.fails(2, "fit tree iris.csv -t species --set depth=3", &["--set depth", "max_depth"]);
    folder.fails(2, "fit tree iris.csv -t species --set criterion=best", &["--set", "gini"]);
    folder.fails(2, "fit tree iris.csv -t species --set criterion", &["NAME=VALUE"]);
    folder.fails(2, "fit logistic iris.csv -t species --c=-1", &["--c "]);
}

#[test]
fn the_library_s_advice_is_spelled_as_flags() {
    let folder = Folder::new();
    assert!(folder.ends(0, "fit tree iris.csv -t species").1.contains("which --task overrides"));
    assert!(folder.ends(0, "pca iris.csv").1.contains("only with --one-hot,"));
    folder.write("days.csv", "day,y\n01/02/2024,1\n03/04/2024,2\n");
    folder.fails(1, "fit tree days.csv -t y", &["--date-order dmy"]);
}

#[cfg(unix)]
#[test]
fn a_link_to_standard_output_appends_to_its_file() {
    let folder = Folder::new();
    folder.run("fit tree iris.csv --target species --out model");
    std::os::unix::fs::symlink("/dev/fd/1", folder.path().join("stdout")).unwrap();
    let appending = |name| std::fs::File::options().append(true).open(folder.path().join(name));
    for line in ["predict model iris.csv --out", "pca iris.csv --out", "pca iris.csv --report"] {
        folder.write("log", "earlier\n");
        let mut command = folder.command(&format!("{line} stdout -q"));
        assert!(command.stdout(appending("log").unwrap()).status().unwrap().success());
        assert_eq!(folder.read("log"), format!("earlier\n{}", folder.run(&format!("{line} -"))));
    }
    let onto_input =
        folder.command("predict model iris.csv").stdout(appending("iris.csv").unwrap()).output();
    assert_eq!((onto_input.unwrap().status.code(), &*folder.read("iris.csv")), (Some(2), IRIS));
}

#[test]
fn a_read_only_output_is_refused_before_any_other_is_written() {
    let folder = Folder::new();
    folder.write("page.html", "kept");
    let mut permissions = folder.path().join("page.html").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(folder.path().join("page.html"), permissions).unwrap();
    folder.fails(1, "pca iris.csv --save model --report page.html", &["page.html", "read-only"]);
    assert!(folder.read("page.html") == "kept" && !folder.path().join("model").exists());
}

#[test]
fn a_closed_pipe_skips_no_other_output() {
    let folder = Folder::new();
    for (line, other) in [
        ("fit tree iris.csv -t species --out - --report page.html", "page.html"),
        ("pca iris.csv --report - --out scores.csv", "scores.csv"),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert!(folder.command(line).stdout(writer).output().unwrap().status.success());
        assert!(folder.read(other).len() > 1000);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn thousands_of_classes_do_not_abort_under_a_memory_cap() {
    let folder = Folder::new();
    let rows = (0..20_000).map(|i| format!("{},p{}\n", i * 7919 % 20_011, i % 5000));
    folder.write("many.csv", rows.fold("x,y\n".to_owned(), |text, row| text + &row));
    // The probabilities of all rows would take 800 MB.
    let line = "ulimit -c 0 -v 700000; exec \"$0\" fit tree many.csv -t y --max-depth 2 --ccp-alpha 0 --threads 2";
    let mut capped = Command::new("bash");
    capped.args(["-c", line, env!("CARGO_BIN_EXE_tuidao")]).current_dir(folder.path());
    let done = capped.output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
}

#[test]
fn libsvm_files_go_through_every_command() {
    let folder = Folder::new();
    let row = |i: usize| format!("{} {}:1 {}:0.5 {}:2\n", i % 2, 1 + i % 2, 10 + i % 47, 100 + i);
    folder.write("words.svm", (0..200).map(row).collect::<String>());
    for model in ["logistic", "forest", "boosting"] {
        let fit = folder.json(&format!("fit {model} words.svm --out m.tuidao --report m.html"));
        assert_eq!(fit["cv"]["accuracy"], 1.0, "{model}");
        folder.write("new.svm", "1:1 5000:3\n2:1\n");
        assert_eq!(folder.run("predict m.tuidao new.svm"), "label\n0\n1\n");
    }
    let clusters =
        folder.json("cluster kmeans words.svm -k 2 --no-standardize --label label --report c.html");
    assert_eq!(clusters["adjusted_rand"], 1.0);
    assert_eq!(folder.json("pca words.svm --components 2 --report p.html")["components"], 2);
    assert!(folder.ends(1, "cluster dbscan words.svm").1.contains("sparse"));
    assert!(folder.ends(2, "fit tree iris.csv").1.contains("--target"));
}

#[test]
fn a_linear_model_uses_every_level() {
    let folder = Folder::new();
    let row = |i: usize| format!("shop {},{},{}\n", i % 1500, i % 7, (i % 1500 * 37 % 101) + i % 7);
    folder.write(
        "shops.csv",
        "shop,day,sales\n".to_owned() + &(0..18_000).map(row).collect::<String>(),
    );
    for model in ["linear", "ridge"] {
        let r2 = folder.json(&format!("fit {model} shops.csv -t sales"))["cv"]["r2"].as_f64();
        assert!(r2.unwrap() > 0.999, "{model}: {r2:?}");
    }
}

#[test]
fn counts_and_amounts_are_fitted_with_their_exposure() {
    let folder = Folder::new();
    let rows: Vec<(usize, f64, f64)> = (0..120)
        .map(|i| (i % 2, 0.5 + (i % 5) as f64, (1 + (i % 5) * (1 + 2 * (i % 2)) + i % 3) as f64))
        .collect();
    let line = |&(zone, years, claims): &(usize, f64, f64)| format!("z{zone},{years},{claims}\n");
    let text =
        rows.iter().map(line).fold("zone,years,claims\n".to_owned(), |text, row| text + &row);
    folder.write("claims.csv", &text);
    folder.write("new.csv", "Years,zone\n2,z0\n0.25,z1\n0,z1\n");
    for (model, power) in [("poisson", 1.0), ("gamma", 2.0), ("tweedie", 1.5)] {
        let fit = format!("fit {model} claims.csv -t claims --exposure years");
        let found = folder.json(&format!("{fit} --alpha 0 --out model --report page.html"));
        assert_eq!(found["features"], serde_json::json!(["zone"]));
        // With one category, each level's rate has a closed form.
        let rate = |zone: usize| {
            let of_zone = || rows.iter().filter(move |row| row.0 == zone);
            of_zone().map(|(_, e, y)| y * e.powf(1.0 - power)).sum::<f64>()
                / of_zone().map(|(_, e, _)| e.powf(2.0 - power)).sum::<f64>()
        };
        let predicted = folder.run("predict model new.csv");
        let predicted: Vec<f64> = predicted.lines().skip(1).map(|y| y.parse().unwrap()).collect();
        for (found, expected) in predicted.iter().zip([2.0 * rate(0), 0.25 * rate(1), 0.0]) {
            assert!((found - expected).abs() < 1e-6, "{model}: {found} for {expected}");
        }
        let (tuned, name) = (folder.json(&fit), format!("{model}_deviance"));
        let [cv, baseline] = ["cv", "baseline"].map(|part| tuned[part][&name].as_f64().unwrap());
        assert!(cv < 0.8 * baseline && tuned["tuned"]["alpha"].is_number(), "{tuned}");
    }
    let ranking = &folder.json("compare claims.csv -t claims --exposure years")["ranking"];
    let deviances =
        ranking.as_array().unwrap().iter().map(|one| one["cv"]["poisson_deviance"].as_f64());
    assert!(deviances.len() == 4 && deviances.is_sorted(), "{ranking}");

    folder.write("gap.csv", "zone,years\nz0,1\nz1,\n");
    assert!(folder.ends(1, "predict model gap.csv").1.contains("line 3"));
    folder.fails(2, "fit forest claims.csv -t claims --exposure years", &["--exposure", "poisson"]);
    folder.fails(2, "fit tweedie claims.csv -t claims --exposure years --power 0", &["log link"]);
    folder.write("bad.csv", format!("{text}z0,1,0\n"));
    folder.fails(1, "fit gamma bad.csv -t claims", &["above 0", "line 122"]);
    folder.write("bad.csv", format!("{text}z0,0,1\n"));
    folder.fails(
        1,
        "fit poisson bad.csv -t claims --exposure years",
        &["exposure is 0", "line 122"],
    );
}

#[test]
fn a_workbook_goes_in_and_rows_with_identifiers_and_reasons_come_out() {
    let folder = Folder::new();
    let row = |i: usize| {
        format!(
            "{:05},{},{}.25,{}\n",
            3 * i,
            i % 10,
            i % 7,
            ["no", "yes"][usize::from(i % 10 + i % 3 > 6)]
        )
    };
    folder.write(
        "a.csv",
        "account,calls,fee,left\n".to_owned() + &(0..120).map(row).collect::<String>(),
    );
    folder.run("fit logistic a.csv -t left --out model");
    let scored = folder.run("predict model a.csv --proba --explain 1 --keep fee --threshold 0");
    let rows: Vec<Vec<&str>> = scored.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows[0], ["left", "p(no)", "p(yes)", "account", "fee", "reason 1"]);
    assert_eq!([rows[2][0], rows[2][3], rows[2][4]], ["yes", "00003", "1.25"]);
    assert!(rows[2][5].starts_with("calls = 1 lowers p(yes) (-"), "{scored}");

    for (out, magic) in [("b.xlsx", "PK"), ("b.parquet", "PAR1"), ("b.tsv", "cluster\taccount")] {
        folder.run(&format!("cluster kmeans a.csv -k 2 --keep calls,fee --out {out}"));
        assert!(std::fs::read(folder.path().join(out)).unwrap().starts_with(magic.as_bytes()));
        assert_eq!(
            folder
                .run(&format!("predict model {out} --proba --explain 1 --keep fee --threshold 0")),
            scored
        );
    }
    assert!(folder.run("pca a.csv --components 1 --out -").starts_with("PC1,account\n"));
    folder.fails(2, "predict model a.csv --out b.xls", &["--out", ".xlsx"]);
    folder.fails(1, "predict model b.xlsx --sheet May", &["May", "Sheet1"]);
    folder.fails(1, "predict model a.csv --keep fees", &["fees"]);
    let (_, warning) = folder.ends(0, "fit tree b.xlsx -t cluster -q");
    assert!(warning.starts_with("warning: ") && warning.contains("--drop "), "{warning}");
}

#[test]
fn a_workbook_that_trips_its_library_gets_one_plain_error() {
    let mut bytes = include_bytes!("../../table/tests/workbooks/1900.xls").to_vec();
    // The record of merged cells now counts more ranges than it holds.
    let record = bytes.windows(2).position(|pair| pair == [0xe5, 0]).unwrap();
    bytes[record + 4] = 200;
    let folder = Folder::new();
    folder.write("bad.xls", bytes);
    let (_, error) = folder.ends(1, "pca bad.xls");
    assert!(error.contains("damaged") && !error.contains("panicked"), "{error}");
}
