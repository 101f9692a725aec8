//! Output files: each is whole or untouched, and none replaces an input.

use std::io::{self, ErrorKind, Seek, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use same_file::Handle;
use tuidao::{Error, Result};
use tuidao_core::file::{self, Destination};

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

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether `path` is standard output by any name, such as `-` or `/dev/stdout`.
pub fn is_standard_output(path: &Path) -> bool {
    is_dash(path)
        || matches!(Destination::of(path), Ok(Destination::Stream(place)) if file::is_descriptor(&place, 1))
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::Io { path: path.into(), source }
}

/// The regular file that `path` is, with `standard` as the stream that `-` stands for.
fn regular_file(path: &Path, standard: fn() -> io::Result<Handle>) -> Option<Handle> {
    let handle = match is_dash(path) {
        true => standard(),
        // Opening a pipe would wait for its other end.
        false => path.is_file().then(|| Handle::from_path(path))?,
    };
    handle.ok().filter(|handle| handle.as_file().metadata().is_ok_and(|found| found.is_file()))
}

/// Requires, before the work begins, that each output can be written and is no input or other output.
pub fn check_outputs(inputs: &[&Path], outputs: &[(&'static str, Option<&Path>)]) -> Result<()> {
    let folders = inputs.iter().filter(|path| !is_dash(path) && path.is_dir());
    let folders: Vec<_> = folders.flat_map(|folder| folder.canonicalize()).collect();
    let inputs: Vec<_> = inputs.iter().flat_map(|path| regular_file(path, Handle::stdin)).collect();
    let mut taken: Vec<(&str, Destination, Option<Handle>)> = Vec::new();
    for (option, path) in outputs.iter().filter_map(|&(option, path)| Some((option, path?))) {
        let refuse =
            |problem: &str| Err(Error::parameter(option, format!("{} {problem}", path.display())));
        if !is_dash(path) && path.is_dir() {
            return refuse("is a folder; name a file");
        }
        let existing = regular_file(path, Handle::stdout);
        if existing.as_ref().is_some_and(|file| inputs.contains(file)) {
            return refuse("would overwrite the input; name another file");
        }
        let destination = match is_standard_output(path) {
            true => Destination::Stream("-".into()),
            false => file::check_writable(path).and_then(|()| Destination::of(path))?,
        };
        if let Destination::File(file) = &destination
            && folders.iter().any(|folder| file.starts_with(folder))
        {
            return refuse("lies in the input folder, which holds one table; name another place");
        }
        let clash = taken.iter().find(|(_, other_destination, other_file)| {
            *other_destination == destination || existing.is_some() && *other_file == existing
        });
        if let Some((other, ..)) = clash {
            return refuse(&format!("is where --{other} goes too; name another file"));
        }
        taken.push((option, destination, existing));
    }
    Ok(())
}

/// Writes `content` to `path`; see [`stream`].
pub fn put(path: &Path, content: &[u8]) -> Result<Option<()>> {
    if !is_dash(path) && matches!(Destination::of(path)?, Destination::File(_)) {
        return put_file(path, content).map(Some);
    }
    stream(path, |out| out.write_all(content).map_err(failed(path)))
}

fn put_file(path: &Path, content: impl io::Read) -> Result<()> {
    let _writing = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
    file::write_atomically(path, content)
}

/// Lets `write` fill `path`, or standard output for `-`. A file is put in place only at the end.
///
/// The result is `None` if the reader of a pipe closed it, as `head` does. That is no error, so the
/// command goes on to its other outputs.
pub fn stream<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<Option<T>> {
    let write_and_flush = |out: &mut dyn Write| {
        write(out).and_then(|value| out.flush().map(|()| value).map_err(failed(path)))
    };
    let result = if is_dash(path) {
        write_and_flush(&mut io::stdout().lock())
    } else if let Destination::Stream(place) = Destination::of(path)? {
        write_and_flush(&mut file::open_stream(&place).map_err(failed(path))?)
    } else {
        let mut spool = file::spool_for(path)?;
        let value = write_and_flush(&mut spool)?;
        spool.rewind().map_err(failed(path))?;
        put_file(path, spool).map(|()| value)
    };
    match result {
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => Ok(None),
        other => other.map(Some),
    }
}
