//! The benchmark folder, its Python environments, and calls into `xtask/python/race`.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::contender::Task;
use super::process;

/// The environment that makes the data, scores the results and holds most peers.
const MAIN: &str = "main";

/// Best first. Every peer has wheels for 3.12; before it, some have only older releases.
const VERSIONS: [&str; 5] = ["3.12", "3.13", "3.11", "3.10", "3.14"];

/// The rows and peers that the Python files declare.
#[derive(Deserialize)]
pub struct Catalogue {
    pub rows: Vec<Row>,
    pub libraries: BTreeMap<String, Library>,
}

/// See `Row` in `race/row.py`.
#[derive(Deserialize)]
pub struct Row {
    pub name: String,
    pub work: String,
    pub peers: Vec<String>,
    pub needs: BTreeMap<String, String>,
    pub fastest: String,
    pub target: f64,
    pub through_python: bool,
    pub per_row_of: Option<String>,
    pub data_packages: Vec<String>,
}

/// See `Library` in `race/libraries.py`.
#[derive(Deserialize)]
pub struct Library {
    package: String,
    environment: String,
    extras: Vec<String>,
}

/// The folder that holds the environments, the data and the logs.
pub struct Bench {
    pub folder: PathBuf,
}

impl Bench {
    /// Opens the folder, and sets up the main environment on first use.
    pub fn open() -> Result<Self> {
        let folder = match env::var_os("TUIDAO_BENCH_DIR") {
            Some(folder) => std::path::absolute(folder)?,
            None => crate::workspace_root().join(".bench"),
        };
        fs::create_dir_all(folder.join("logs"))
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let bench = Self { folder };
        bench.pip(MAIN, "scikit-learn", &["numpy", "pandas"])?;
        Ok(bench)
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.folder.join("logs").join(format!("{name}.log"))
    }

    pub fn catalogue(&self) -> Result<Catalogue> {
        self.ask("catalogue", &json!({ "data": self.folder.join("data") }))
            .context("cannot list the rows")
    }

    /// Makes the row's data if it is not there, and returns what its contenders are given.
    pub fn prepare(&self, row: &Row, quick: bool) -> Result<Task> {
        for package in &row.data_packages {
            self.pip(MAIN, package, &["--no-deps"])?;
        }
        let _lock = self.lock()?;
        let data = self.folder.join("data");
        self.ask("prepare", &json!({ "row": row.name, "data": data, "quick": quick }))
    }

    /// Installs a peer, and beside it a library that it `needs`. Returns the command that runs it.
    pub fn peer(&self, library: &Library, needs: Option<&Library>) -> Result<Command> {
        for Library { package, extras, .. } in [library].into_iter().chain(needs) {
            let extras: Vec<&str> = extras.iter().map(String::as_str).collect();
            self.pip(&library.environment, package, &extras)?;
        }
        Ok(self.race(&library.environment, "run"))
    }

    /// Builds this checkout's Python package, and installs it `beside` a peer. Returns the command
    /// that runs it.
    pub fn package(&self, beside: &Library) -> Result<Command> {
        let command = self.peer(beside, None)?;
        self.pip(&beside.environment, "maturin", &[])?;
        eprintln!("Building the Python package");
        let mut install = self.python(&beside.environment);
        install.args(["-m", "pip", "install", "--disable-pip-version-check"]);
        // With the environment's own maturin, only the first run needs a network.
        let programs = Path::new(install.get_program()).with_file_name("");
        let path = env::var_os("PATH").unwrap_or_default();
        install
            .env("PATH", env::join_paths([programs].into_iter().chain(env::split_paths(&path)))?);
        install.arg("--no-build-isolation").arg(crate::workspace_root().join("crates/python"));
        process::logged(&mut install, &self.log("pip-tuidao"), None)
            .context("cannot install the Python package")?;
        Ok(command)
    }

    /// Runs the cases of `race/shapes` that match `patterns`, and records their summary if `write`.
    pub fn sweep_shapes(
        &self,
        catalogue: &Catalogue,
        patterns: &[String],
        write: bool,
    ) -> Result<()> {
        self.peer(&catalogue.libraries["xgboost"], Some(&catalogue.libraries["lightgbm"]))?;
        self.package(&catalogue.libraries["sklearn"])?;
        let (mut sweep, root) = (self.python(MAIN), crate::workspace_root());
        sweep.args(["-m", "race.shapes"]).args(patterns);
        sweep.env("PYTHONUTF8", "1").env("PYTHONPATH", root.join("xtask/python"));
        if write {
            sweep.arg("--write").arg(root.join("docs/benchmarks.md"));
        }
        anyhow::ensure!(sweep.status()?.success(), "the sweep failed");
        Ok(())
    }

    /// Runs a command of `race/__main__.py` in the main environment.
    pub fn ask<T: DeserializeOwned>(&self, command: &str, request: &impl Serialize) -> Result<T> {
        process::exchange(&mut self.race(MAIN, command), request, &self.log(command), None)
    }

    fn race(&self, environment: &str, name: &str) -> Command {
        let mut command = self.python(environment);
        command.args(["-m", "race", name]).env("PYTHONUTF8", "1");
        command.env("PYTHONPATH", crate::workspace_root().join("xtask/python"));
        command
    }

    fn environment(&self, name: &str) -> PathBuf {
        self.folder.join(format!("venv-{name}"))
    }

    fn python(&self, environment: &str) -> Command {
        let program = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
        Command::new(self.environment(environment).join(program))
    }

    /// Installs `package` once. Only success is remembered, so the next run retries a failure.
    fn pip(&self, environment: &str, package: &str, arguments: &[&str]) -> Result<()> {
        let folder = self.environment(environment);
        let stamps = folder.join("installed");
        if stamps.join(package).exists() {
            return Ok(());
        }
        let _lock = self.lock()?;
        if !stamps.exists() {
            let mut create = Command::new(base_python()?);
            process::logged(create.args(["-m", "venv"]).arg(&folder), &self.log("venv"), None)
                .context("cannot create a Python environment")?;
            fs::create_dir(&stamps)?;
        }
        eprintln!("Installing {package} in {}", folder.display());
        let mut install = self.python(environment);
        install.args(["-m", "pip", "install", "--disable-pip-version-check", package]);
        process::logged(install.args(arguments), &self.log(&format!("pip-{package}")), None)
            .with_context(|| format!("cannot install {package}"))?;
        Ok(fs::write(stamps.join(package), "")?)
    }

    /// Keeps two checkouts that share the folder from setting it up at once.
    fn lock(&self) -> Result<File> {
        let file = File::create(self.folder.join("lock"))?;
        file.lock()?;
        Ok(file)
    }
}

/// The interpreter from which environments are made.
fn base_python() -> Result<OsString> {
    if let Some(python) = env::var_os("TUIDAO_BENCH_PYTHON") {
        return Ok(python);
    }
    let mut candidates: Vec<OsString> =
        VERSIONS.iter().map(|version| format!("python{version}").into()).collect();
    candidates.extend(["python3".into(), "python".into()]);
    // pyenv's shims refuse to start a version that is installed but not selected.
    let pyenv = env::var_os("PYENV_ROOT").map(PathBuf::from);
    let pyenv = pyenv.or_else(|| Some(env::home_dir()?.join(".pyenv")));
    if let Some(versions) = pyenv.and_then(|root| fs::read_dir(root.join("versions")).ok()) {
        candidates.extend(versions.flatten().map(|entry| entry.path().join("bin/python").into()));
    }
    let ranked = candidates.into_iter().filter_map(|python| Some((rank(&python)?, python)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, python)| python).context(
        "the peers need Python 3.10 or newer (best 3.12) with its venv module; \
         install it, or name an interpreter in TUIDAO_BENCH_PYTHON",
    )
}

/// An interpreter's place in the order of preference, if it is usable at all.
fn rank(python: &OsString) -> Option<usize> {
    let probe = "import ensurepip, sys, venv; assert sys.version_info >= (3, 10); \
                 print('%d.%d' % sys.version_info[:2])";
    let output = Command::new(python).args(["-c", probe]).output().ok()?;
    let version = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
    Some(VERSIONS.iter().position(|known| *known == version.trim()).unwrap_or(VERSIONS.len()))
}
