//! Reading a whole file, and writing one without losing what it replaces.
//!
//! The result is that of the shell's `> path`: links are followed, a read-only file is refused, and
//! owner, group, mode and hard links are kept. But a failed write leaves the old content, and a path
//! such as `/dev/stdout`, which stands for an open descriptor, is never truncated.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// The most symbolic links in a chain, as in Linux.
const MAX_LINKS: usize = 40;

/// The bytes of a file, with its path in any error.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(failed(path))
}

/// Writes `content` to `path`.
///
/// A regular file is written beside its place and renamed, so that no reader sees half of it. Where
/// a rename would lose a hard link or the owner, the finished content is copied into the old file.
pub fn write_atomically(path: &Path, mut content: impl Read) -> Result<()> {
    let written = match Destination::of(path)? {
        Destination::File(place) => replace(&place, &mut content),
        Destination::Stream(place) => {
            open_stream(&place).and_then(|mut stream| io::copy(&mut content, &mut stream).map(drop))
        }
    };
    written.map_err(failed(path))
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::Io { path: path.into(), source }
}

/// What a path stands for as an output, with every link followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A regular file, which need not exist yet.
    File(PathBuf),
    /// A device, a pipe or an open descriptor, which takes bytes as they come.
    Stream(PathBuf),
}

impl Destination {
    /// Follows the links of `path`, dangling ones too. Fails if it leads to a folder, or into none.
    pub fn of(path: &Path) -> Result<Self> {
        Self::follow_links(path).map_err(failed(path))
    }

    fn follow_links(path: &Path) -> io::Result<Self> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let names_folder = path.is_dir() || path.to_string_lossy().ends_with('/');
            let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), names_folder)
            else {
                return Err(ErrorKind::IsADirectory.into());
            };
            let folder = folder.canonicalize()?;
            let place = folder.join(name);
            if lists_descriptors(&folder) {
                return Ok(Self::Stream(place));
            }
            match place.read_link() {
                Ok(target) => path = folder.join(target),
                Err(_) if place.exists() && !place.is_file() => return Ok(Self::Stream(place)),
                Err(_) => return Ok(Self::File(place)),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

/// Requires that [`write_atomically`] may write to `path`, and changes nothing.
pub fn check_writable(path: &Path) -> Result<()> {
    let Destination::File(place) = Destination::of(path)? else { return Ok(()) };
    match open_existing(&place).map_err(failed(path))? {
        Some(_) => Ok(()),
        None => tempfile::tempfile_in(folder_of(&place)).map(drop).map_err(failed(path)),
    }
}

/// A file to collect the content of `path` in. It has no name, so it goes with the process.
pub fn spool_for(path: &Path) -> Result<File> {
    let (Destination::File(place) | Destination::Stream(place)) = Destination::of(path)?;
    tempfile::tempfile_in(folder_of(&place)).or_else(|_| tempfile::tempfile()).map_err(failed(path))
}

/// Opens the `place` of a [`Destination::Stream`], to write after what it holds.
pub fn open_stream(place: &Path) -> io::Result<File> {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        // A duplicate shares its offset with whoever else writes to the descriptor.
        if is_descriptor(place, 1) {
            return io::stdout().as_fd().try_clone_to_owned().map(File::from);
        } else if is_descriptor(place, 2) {
            return io::stderr().as_fd().try_clone_to_owned().map(File::from);
        }
    }
    // The link of a descriptor that is open for reading alone is read-only itself.
    refuse_read_only(&place.symlink_metadata()?)?;
    File::options().append(true).open(place)
}

/// Whether the `place` of a [`Destination::Stream`] is this process's descriptor `number`.
pub fn is_descriptor(place: &Path, number: u32) -> bool {
    let mut folders = ["/proc/self/fd", "/dev/fd"].iter().flat_map(std::fs::canonicalize);
    folders.any(|folder| place == folder.join(number.to_string()))
}

/// Whether the files of `folder` stand for a process's open descriptors.
fn lists_descriptors(folder: &Path) -> bool {
    folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd")
}

fn folder_of(place: &Path) -> &Path {
    place.parent().unwrap_or(place)
}

/// The mode is checked here because the system lets the superuser write to any file.
fn refuse_read_only(metadata: &Metadata) -> io::Result<()> {
    match metadata.permissions().readonly() {
        true => Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only")),
        false => Ok(()),
    }
}

/// The file at `place`, open for writing and unchanged, if there is one.
fn open_existing(place: &Path) -> io::Result<Option<File>> {
    match place.metadata() {
        Err(why) if why.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => refuse_read_only(&metadata?)?,
    }
    File::options().write(true).open(place).map(Some)
}

fn replace(place: &Path, content: &mut dyn Read) -> io::Result<()> {
    let Some(old) = open_existing(place)? else {
        return rename_into(place, filled(temporary_beside(place)?, content)?)
            .map_err(|why| why.error);
    };
    let mut staged = match replacement_for(place, &old.metadata()?) {
        Ok(replacement) => match rename_into(place, filled(replacement, content)?) {
            Ok(()) => return Ok(()),
            // A file that is a mount point, as in a container, cannot be renamed over.
            Err(refused) => refused.file,
        },
        Err(_) => {
            let spool = NamedTempFile::new_in(folder_of(place)).or_else(|_| NamedTempFile::new());
            filled(spool?, content)?
        }
    };
    overwrite(old, staged.as_file_mut())
}

fn rename_into(place: &Path, file: NamedTempFile) -> Result<(), tempfile::PersistError> {
    file.persist(place).map(drop)
}

fn filled(mut file: NamedTempFile, content: &mut dyn Read) -> io::Result<NamedTempFile> {
    io::copy(content, file.as_file_mut())?;
    file.as_file().sync_all().map(|()| file)
}

/// An empty file with the mode of any new one; tempfile's own are private to their owner.
fn temporary_beside(place: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(folder_of(place), |name| File::create_new(name))
}

/// An empty file with the owner, group and mode of `old`. Fails if a rename would lose anything.
fn replacement_for(place: &Path, old: &Metadata) -> io::Result<NamedTempFile> {
    let file = NamedTempFile::new_in(folder_of(place))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        if old.nlink() > 1 {
            return Err(ErrorKind::TooManyLinks.into());
        }
        let new = file.as_file().metadata()?;
        if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
            fchown(file.as_file(), Some(old.uid()), Some(old.gid()))?;
        }
    }
    file.as_file().set_permissions(old.permissions()).map(|()| file)
}

/// Copies `staged` into `old`. What lies past the old end goes first, so that a full disk shows
/// before any old byte is changed.
fn overwrite(mut old: File, staged: &mut File) -> io::Result<()> {
    let (old_len, new_len) = (old.metadata()?.len(), staged.metadata()?.len());
    let mut copy = |start: u64, end: u64| {
        staged.seek(SeekFrom::Start(start))?;
        old.seek(SeekFrom::Start(start))?;
        io::copy(&mut staged.take(end - start), &mut old).and_then(|_| old.sync_data())
    };
    let overlap = old_len.min(new_len);
    if let Err(why) = copy(overlap, new_len) {
        return old.set_len(old_len).and(Err(why));
    }
    copy(0, overlap)?;
    old.set_len(new_len).and_then(|()| old.sync_all())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    use super::*;

    fn old_file() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old text").unwrap();
        (folder, path)
    }

    fn write(path: &Path, text: &str) -> Result<()> {
        write_atomically(path, text.as_bytes())
    }

    fn text(path: &Path) -> String {
        fs::read_to_string(path).unwrap()
    }

    #[test]
    fn a_replaced_file_keeps_its_owner_group_and_mode() {
        let (_folder, path) = old_file();
        // Only the superuser can give a file away; for anyone else the owner stays as it is.
        _ = chown(&path, Some(1234), Some(4321));
        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        let (old, mut reader) = (path.metadata().unwrap(), File::open(&path).unwrap());
        write(&path, "new").unwrap();
        let new = path.metadata().unwrap();
        assert_eq!((new.uid(), new.gid(), new.mode()), (old.uid(), old.gid(), old.mode()));
        assert_eq!([text(&path), io::read_to_string(&mut reader).unwrap()], ["new", "old text"]);
    }

    #[test]
    fn hard_links_see_shorter_and_longer_content() {
        let (folder, path) = old_file();
        let twin = folder.path().join("twin");
        fs::hard_link(&path, &twin).unwrap();
        for content in ["new", "a much longer text", ""] {
            write(&path, content).unwrap();
            assert_eq!([text(&path), text(&twin)], [content; 2]);
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }

    #[test]
    fn a_failed_write_leaves_the_old_content() {
        let (folder, path) = old_file();
        for n_links in 1..=2 {
            // Reading a folder fails.
            let failing = b"half".chain(File::open(folder.path()).unwrap());
            assert!(write_atomically(&path, failing).is_err());
            assert_eq!(text(&path), "old text");
            assert_eq!(folder.path().read_dir().unwrap().count(), n_links);
            fs::hard_link(&path, folder.path().join(n_links.to_string())).unwrap();
        }
    }

    #[test]
    fn a_read_only_file_and_a_folder_are_refused() {
        let (folder, path) = old_file();
        fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
        for refused in [&path, folder.path(), &folder.path().join("absent/")] {
            assert!(check_writable(refused).is_err() && write(refused, "new").is_err());
        }
        assert_eq!(text(&path), "old text");
    }

    #[test]
    fn dangling_links_are_followed_and_circular_ones_refused() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::create_dir(at("models")).unwrap();
        symlink("models/stable", at("latest")).unwrap();
        symlink("v2", at("models/stable")).unwrap();
        write(&at("latest"), "new").unwrap();
        assert!(at("latest").is_symlink() && text(&at("models/v2")) == "new");
        symlink("circle", at("circle")).unwrap();
        assert!(write(&at("circle"), "new").is_err() && at("circle").is_symlink());
    }

    #[test]
    fn an_open_descriptor_is_appended_to_unless_it_only_reads() {
        let (folder, path) = old_file();
        let (log, input) = (File::options().append(true).open(&path), File::open(&path));
        let (log, input, link) = (log.unwrap(), input.unwrap(), folder.path().join("link"));
        symlink(format!("/dev/fd/{}", log.as_raw_fd()), &link).unwrap();
        write(&link, ", and more").unwrap();
        assert!(write(format!("/dev/fd/{}", input.as_raw_fd()).as_ref(), "new").is_err());
        assert_eq!(text(&path), "old text, and more");
    }
}
