//! Output files: each is whole or untouched, and none replaces an input.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use same_file::Handle;
use tuidao::{Error, Result};
use tuidao_core::storage::write_atomically;

use crate::terminal::Terminal;

/// Held while a file is put in place, which a signal waits for.
static WRITING: Mutex<()> = Mutex::new(());

/// Makes Ctrl-C end the process at once, unless that would leave a temporary file behind.
pub fn guard_against_signals(terminal: &Terminal) -> Result<()> {
    let terminal = terminal.clone();
    let stop = move || {
        let _no_writing = WRITING.lock();
        terminal.clear();
        std::process::exit(130);
    };
    ctrlc::set_handler(stop).map_err(|why| Error::input(format!("cannot watch for Ctrl-C: {why}")))
}

/// Whether `path` stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::Io { path: path.into(), source }
}

/// The regular file that `path` is or, for `-`, that standard input is.
fn identity(path: &Path) -> Option<Handle> {
    match is_standard(path) {
        true => Handle::stdin().ok(),
        false => path.is_file().then(|| Handle::from_path(path).ok())?,
    }
}

/// Requires, before the work begins, that each output can be written and is no input or other output.
pub fn check_outputs(inputs: &[&Path], outputs: &[(&'static str, &Option<PathBuf>)]) -> Result<()> {
    let inputs: Vec<Handle> = inputs.iter().filter_map(|path| identity(path)).collect();
    let mut taken: Vec<(PathBuf, &str)> = Vec::new();
    for (option, path) in
        outputs.iter().filter_map(|(option, path)| Some((*option, path.as_ref()?)))
    {
        let refuse =
            |problem: &str| Err(Error::parameter(option, format!("{} {problem}", path.display())));
        let place =
            if is_standard(path) { path.clone() } else { resolved(path).map_err(failed(path))? };
        if place.is_dir() {
            return refuse("is a folder; name a file");
        }
        if !is_standard(path) && identity(path).is_some_and(|file| inputs.contains(&file)) {
            return refuse("would overwrite the input; name another file");
        }
        if let Some((_, other)) = taken.iter().find(|(other, _)| *other == place) {
            return refuse(&format!("is where --{other} goes too; name another file"));
        }
        if let Some(folder) = place.parent().filter(|_| !is_standard(path) && !is_device(&place)) {
            tempfile::tempfile_in(folder).map_err(failed(path))?;
        }
        taken.push((place, option));
    }
    Ok(())
}

/// `path` with every link followed. Its folder must exist.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| {
        let path = std::path::absolute(path)?;
        Ok(path
            .parent()
            .unwrap_or(&path)
            .canonicalize()?
            .join(path.file_name().unwrap_or_default()))
    })
}

fn is_device(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

/// Writes `content` to `path`, or to standard output for `-`.
pub fn put(path: &Path, mut content: impl Read) -> Result<()> {
    if is_standard(path) {
        return io::copy(&mut content, &mut io::stdout().lock())
            .map(drop)
            .map_err(failed("the output".as_ref()));
    }
    // A pipe may block for ever, and leaves nothing behind.
    let _writing =
        (!is_device(path)).then(|| WRITING.lock().unwrap_or_else(PoisonError::into_inner));
    write_atomically(path, content)
}

/// Lets `write` take as long as it needs, and only then puts the result at `path`.
///
/// Meanwhile it lies in a file with no name, which goes with the process however that ends.
pub fn stream<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    if is_standard(path) {
        return write(&mut io::stdout().lock());
    }
    if is_device(path) {
        return write(&mut std::fs::File::options().write(true).open(path).map_err(failed(path))?);
    }
    let place = resolved(path).map_err(failed(path))?;
    let mut spool =
        tempfile::tempfile_in(place.parent().unwrap_or(&place)).map_err(failed(path))?;
    let result = write(&mut spool)?;
    spool.rewind().map_err(failed(path))?;
    put(path, spool).map(|()| result)
}
