//! Files and folders under hidden names, and the removal of those that a killed run left.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile, TempDir};

const PREFIX: &str = ".levelset-";
const SUFFIX: &str = ".tmp";

/// What `create` makes under a fresh hidden name in `folder`.
pub(super) fn file<T>(
    folder: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(folder, create)
}

/// An empty file with ordinary permissions. Its lock shows that its writer is alive.
pub(super) fn empty_file(folder: &Path) -> io::Result<NamedTempFile> {
    let file = file(folder, |path| File::create_new(path))?;
    // Where locks fail there is no sweep. On Windows this one would keep readers out.
    #[cfg(unix)]
    let _ = file.as_file().lock();
    Ok(file)
}

/// An empty folder. Hold the [`lock`] on `home` for as long as it exists.
pub(super) fn folder(home: &Path) -> io::Result<TempDir> {
    Builder::new().prefix(PREFIX).suffix(SUFFIX).tempdir_in(home)
}

/// Waits until no other run is placing files in `folder`, if its file system has locks.
pub(super) fn lock(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.lock().is_ok())
}

/// Removes what killed runs left in `folder`, which may be what fills the disk.
pub(super) fn sweep(folder: &Path) {
    let Some(_lock) = lock(folder) else { return };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if !name.starts_with(PREFIX) || !name.ends_with(SUFFIX) {
            continue;
        }
        let unlocked = || File::open(&path).is_ok_and(|file| file.try_lock().is_ok());
        let _ = match entry.metadata() {
            Ok(own) if own.is_dir() => fs::remove_dir_all(&path),
            // An empty file may be about to be locked.
            Ok(own) if own.is_file() && own.len() > 0 && unlocked() => fs::remove_file(&path),
            _ => Ok(()),
        };
    }
}
