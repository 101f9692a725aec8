//! Reading a whole file, and replacing one safely.

use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// The bytes of a file, with its path in any error.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|source| Error::Io { path: path.into(), source })
}

/// Writes a file beside `path` and renames it, so that no reader ever sees half of it.
pub fn write_atomically(path: &Path, mut content: impl Read) -> Result<()> {
    let mut write = || {
        // A device or a pipe is written to; renaming would put a file in its place.
        if path.metadata().is_ok_and(|old| !old.is_file()) {
            let mut device = std::fs::File::options().write(true).open(path)?;
            return std::io::copy(&mut content, &mut device).map(drop);
        }
        // Follow a link, and keep the permissions of the file that is replaced.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut file = tempfile::Builder::new()
            .make_in(path.parent().unwrap_or(&path), |name| std::fs::File::create_new(name))?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        std::io::copy(&mut content, file.as_file_mut())?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(std::io::Error::from)
    };
    write().map_err(|source| Error::Io { path: path.into(), source })
}
