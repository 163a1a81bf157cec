//! Puts staged files in place of earlier ones, so that a kill at any moment mixes no two runs and
//! loses no file.
//!
//! A file system renames one file at a time, so the order carries the guarantee:
//!
//! 1. The earlier files appear, all at once, in a folder `earlier-N`.
//! 2. They leave their places, the one that marks a whole result first.
//! 3. The new files take their places, the one that marks a whole result last.
//! 4. `earlier-N` vanishes, all at once, unless it is to be kept.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use levelset_core::{Error, Result};
use tempfile::{NamedTempFile, TempDir};

use super::earlier::Earlier;
use super::{folder_of, hidden, unwritable};

/// A complete file under a hidden name.
#[derive(Debug)]
pub(super) struct Staged {
    pub(super) file: NamedTempFile,
    /// As it was given.
    pub(super) path: PathBuf,
    /// With links resolved.
    pub(super) destination: PathBuf,
}

/// A second name for each earlier file, in the folder `earlier-N`.
struct Shelf {
    folder: PathBuf,
    /// Its name while it is filled, and while it is emptied.
    hidden: TempDir,
    /// Each file's own place, and its place here.
    files: Vec<(PathBuf, PathBuf)>,
}

/// Some file systems have no hard links.
fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Err(error),
        _ => fs::copy(from, to).map(drop),
    })
}

/// Asks that the steps so far reach the disk before the next. Not every system can flush a folder.
fn flush(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

impl Shelf {
    fn new(home: &Path, paths: &[&Path]) -> io::Result<Self> {
        let hidden = hidden::folder(home)?;
        let unused = |folder: &PathBuf| folder.symlink_metadata().is_err();
        let folder = (1_u64..).map(|n| home.join(format!("earlier-{n}"))).find(unused);
        let folder = folder.expect("a folder has finitely many entries");
        let mut files = Vec::new();
        for path in paths {
            let mut name = path.file_name().unwrap_or_default().to_owned();
            // Files from two folders may share a name.
            while hidden.path().join(&name).exists() {
                name.push("~");
            }
            let place = path.canonicalize()?;
            link_or_copy(&place, &hidden.path().join(&name))?;
            files.push((place, folder.join(name)));
        }
        flush(hidden.path());
        fs::rename(hidden.path(), &folder)?;
        flush(home);
        Ok(Self { folder, hidden, files })
    }

    /// Puts back every file that has left its place, the first to leave last.
    fn restore(&self) -> io::Result<()> {
        let mut gone = self.files.iter().rev().filter(|(place, _)| !place.exists());
        gone.try_for_each(|(place, shelved)| {
            let copy = hidden::file(folder_of(place), |path| link_or_copy(shelved, path))?;
            Ok(copy.persist(place)?)
        })
    }

    /// Returns the folder if it cannot be removed.
    fn discard(self) -> Option<PathBuf> {
        fs::rename(&self.folder, self.hidden.path()).is_err().then_some(self.folder)
    }
}

/// Places `staged`, whose last file marks the whole, and returns the folder in `home` where the earlier
/// files were kept, if they were. After a failure the earlier files are back in their places.
pub(super) fn swap(home: &Path, staged: Vec<Staged>, earlier: &Earlier) -> Result<Option<PathBuf>> {
    let replaced = staged.iter().rev().map(|staged| &staged.path).filter(|path| path.exists());
    let mut leaving: Vec<&Path> = replaced.chain(&earlier.leaving).map(PathBuf::as_path).collect();
    if staged.len() == 1 && earlier.leaving.is_empty() && !earlier.keep {
        // One rename replaces one file.
        leaving.clear();
    }
    let count = leaving.len();
    leaving.extend(earlier.staying.iter().map(PathBuf::as_path));
    let shelf = (count > 0).then(|| Shelf::new(home, &leaving)).transpose();
    let shelf = shelf.map_err(|error| unwritable(home, error))?;

    let mut placed = Vec::new();
    let exchange = || {
        for (place, _) in shelf.iter().flat_map(|shelf| &shelf.files[..count]) {
            fs::remove_file(place).map_err(|error| unwritable(place, error))?;
        }
        for Staged { file, path, destination } in staged {
            file.persist(&destination).map_err(|failed| unwritable(&path, failed.error))?;
            placed.push(destination);
        }
        Ok(())
    };
    let Err(error): Result<()> = { exchange }() else {
        flush(home);
        return Ok(if earlier.keep {
            shelf.map(|own| own.folder)
        } else {
            shelf.and_then(Shelf::discard)
        });
    };
    let cleared = placed.iter().try_for_each(fs::remove_file);
    let kept = shelf.and_then(|shelf| match cleared.and_then(|()| shelf.restore()) {
        Ok(()) => shelf.discard(),
        Err(_) => Some(shelf.folder),
    });
    Err(match kept {
        Some(folder) => {
            Error::input(format!("{error}; the earlier files are in {}", folder.display()))
        }
        None => error,
    })
}
