//! Writes a set of files, all or none.

mod earlier;
mod file;
mod hidden;
mod swap;
pub(crate) mod table;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use levelset_core::{Error, Matrix, Points, Result, View, Within, with_points};
use ndarray::ArrayViewD;

use serde::Serialize;
use tempfile::NamedTempFile;

use self::earlier::{Earlier, RESULT, seal};
pub use self::file::OutputFile;
use self::file::write_npy;
use self::swap::{Staged, swap};
use crate::input::split_member;
use crate::{Input, TextColumn};

/// Files that appear together on [`commit`](Self::commit), or not at all.
///
/// Each is staged as a hidden file beside its destination, so earlier output stays intact until
/// then. Dropping an `Output` removes what it staged and the folders that it created.
#[derive(Debug, Default)]
pub struct Output {
    inputs: Vec<PathBuf>,
    planned: Vec<PathBuf>,

    staged: Vec<Staged>,

    keep_earlier: bool,
    is_sealed: bool,
    /// Outermost first.
    created_folders: Vec<PathBuf>,
}

impl Output {
    /// An output that refuses to replace any of `inputs`, by whatever path it is reached.
    pub fn new(inputs: &[PathBuf]) -> Self {
        let mut output = Self::default();
        output.inputs.extend(inputs.iter().map(|input| split_member(input).0));
        output
    }

    /// The same, for those of `inputs` that are files.
    pub fn sparing<'a>(inputs: impl IntoIterator<Item = &'a Input>) -> Self {
        Self::new(&Vec::from_iter(inputs.into_iter().filter_map(Input::path).map(Path::to_owned)))
    }

    /// Adds inputs that reading has brought to light, and fails if one is a planned destination.
    pub fn protect(&mut self, inputs: &[PathBuf]) -> Result<()> {
        self.inputs.extend(inputs.iter().map(|input| split_member(input).0));
        self.planned.iter().try_for_each(|path| self.check(path))
    }

    /// Whether `path` leads to one of the inputs.
    pub fn is_input(&self, path: &Path) -> bool {
        // Comparing opens both files, which would wait for ever on a pipe.
        let mut files = self.inputs.iter().filter(|input| input.is_file());
        path.is_file() && files.any(|input| same_file::is_same_file(input, path).unwrap_or(false))
    }

    /// Fails if `path` cannot be written. It leaves nothing behind, so call it before long work.
    pub fn plan(&mut self, path: &Path) -> Result<()> {
        self.check(path)?;
        let tried = |other: &PathBuf| other.parent() == path.parent() && !other.is_symlink();
        if path.is_symlink() || !self.planned.iter().any(tried) {
            try_writing(path).map_err(|error| unwritable(path, error))?;
        }
        self.planned.push(path.to_owned());
        Ok(())
    }

    fn check(&self, path: &Path) -> Result<()> {
        let refuse = |fault: &str| Err(Error::input(fault).within(path.display()));
        let ends_in_separator = path.to_string_lossy().ends_with(std::path::is_separator);
        if path.file_name().is_none() || ends_in_separator || path.is_dir() {
            return refuse("it names a folder; give the name of a file to write");
        }
        let nearest = path.ancestors().skip(1).find(|own| own.symlink_metadata().is_ok());
        if let Some(file) = nearest.filter(|own| !own.is_dir()) {
            return refuse(&format!(
                "{} is a file, not a folder; choose another place for the output",
                file.display()
            ));
        }
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(unwritable(path, error)),
            Ok(existing) if !existing.is_file() => {
                refuse("it is a device or a pipe; give the name of an ordinary file")
            }
            Ok(_) if self.is_input(path) => {
                refuse("it is one of the inputs; choose another place for the output")
            }
            Ok(existing) if existing.permissions().readonly() => {
                refuse("it is read-only; make it writable or choose another place")
            }
            Ok(_) => Ok(()),
        }
    }

    /// The files staged so far, in order.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.staged.iter().map(|staged| &staged.path)
    }

    /// Makes [`commit`](Self::commit) keep what it replaces, which may be better than what is staged.
    pub fn keep_earlier(&mut self) {
        self.keep_earlier = true;
    }

    /// Stages `text` as UTF-8.
    pub fn text(&mut self, path: &Path, text: &str) -> Result<()> {
        self.bytes(path, text.as_bytes())
    }

    /// Stages `bytes` as they are.
    pub fn bytes(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.stage(path, |file| file.write_all(bytes))
    }

    /// Stages `value` as indented JSON.
    pub fn json(&mut self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.stage(path, |file| {
            serde_json::to_writer_pretty(&mut *file, value)?;
            writeln!(file)
        })
    }

    /// Stages `file`.
    pub fn add(&mut self, path: &Path, file: &OutputFile) -> Result<()> {
        let is_array =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
        match file {
            OutputFile::Table { values, .. } if is_array => {
                self.npy(path, values.view().into_dyn())
            }
            OutputFile::Table { identifiers, names, values } => {
                self.csv(path, identifiers, names, values.view())
            }
            OutputFile::Bytes(write) => self.stage(path, |file| write(file)),
        }
    }

    /// Stages a CSV table: the `identifiers`, then `values` under `names`. If `values` has no
    /// columns, its number of rows does not matter.
    ///
    /// Numbers have the fewest digits that read back exactly, and NaN is an empty cell. Text that a
    /// spreadsheet would run as a formula gets a leading apostrophe, which the readers remove.
    pub fn csv(
        &mut self,
        path: &Path,
        identifiers: &[TextColumn],
        names: &[String],
        values: View,
    ) -> Result<()> {
        let no_numbers = identifiers.first().filter(|_| values.ncols() == 0);
        let no_numbers = no_numbers.map(|column| Matrix::zeros((column.cells.len(), 0)));
        let values = no_numbers.as_ref().map_or(values.view(), |none| none.view());
        table::check(identifiers, names, values).within(path.display())?;
        self.stage(path, |file| table::write(file, identifiers, names, values))
    }

    /// Stages `array` as a `.npy` file of `float64` in C order.
    pub fn npy(&mut self, path: &Path, array: ArrayViewD<f64>) -> Result<()> {
        self.stage(path, |file| write_npy(file, array))
    }

    /// Stages `points` as a `.npy` file in their own precision, in C order.
    pub fn points(&mut self, path: &Path, points: Points) -> Result<()> {
        self.stage(path, |file| with_points!(points, x => write_npy(file, x.into_dyn())))
    }

    /// If the file staged last is a `result.json`, adds the SHA-256 of each staged file to it, and returns those.
    pub fn seal(&mut self) -> Result<BTreeMap<String, String>> {
        self.is_sealed = true;
        let Some(last) = self.staged.last().filter(|last| last.path.ends_with(RESULT)) else {
            return Ok(BTreeMap::new());
        };
        seal(last, &self.staged).map_err(|error| unwritable(&last.path, error))
    }

    /// Puts the staged files in place. Returns the folder where the earlier ones were kept, if they were.
    ///
    /// The file staged last marks the whole: it is the first to leave and the last to arrive. If it is a
    /// `result.json`, it is [sealed](Self::seal), and the other files that the earlier one lists leave too.
    pub fn commit(mut self) -> Result<Option<PathBuf>> {
        if !self.is_sealed {
            self.seal()?;
        }
        let mut kept = None;
        if let Some(last) = self.staged.last() {
            let (home, is_result) =
                (&folder_of(&last.path).to_owned(), last.path.ends_with(RESULT));
            let _lock = hidden::lock(home);
            self.staged.iter().try_for_each(|staged| self.check(&staged.destination))?;
            let mut earlier = match is_result {
                true => Earlier::find(home, &self.staged, |path| self.check(path).is_ok()),
                false => Earlier::default(),
            };
            earlier.keep |= self.keep_earlier;
            kept = swap(home, std::mem::take(&mut self.staged), &earlier)?;
        }
        self.created_folders.clear();

        Ok(kept)
    }

    /// Commits, unless that would change a file that exists.
    pub fn commit_without_replacing(mut self) -> Result<()> {
        for Staged { file, path, .. } in self.staged.iter().filter(|own| own.path.exists()) {
            let read = |file: &Path| fs::read(file).map_err(|error| Error::io(path, error));
            if read(file.path())? != read(path)? {
                let fault = "it exists with other contents; remove it or choose another folder";
                return Err(Error::input(fault).within(path.display()));
            }
        }
        self.staged.retain(|staged| !staged.path.exists());
        self.commit().map(drop)
    }

    fn stage(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut Writer) -> io::Result<()>,
    ) -> Result<()> {
        let failed = |error| unwritable(path, error);
        self.check(path)?;
        let destination = self.prepare(path).map_err(failed)?;
        // A path through a folder that did not exist, such as `new/../data.csv`, resolves only now.
        self.check(&destination)?;
        if self.staged.iter().any(|staged| staged.destination == destination) {
            let fault = Error::input("two outputs have this name; rename one");
            return Err(fault.within(path.display()));
        }
        let file = write_beside(&destination, write).map_err(failed)?;
        self.staged.push(Staged { file, path: path.to_owned(), destination });
        Ok(())
    }

    /// Creates the folders of `path` and resolves links, so that a link is written through.
    fn prepare(&mut self, path: &Path) -> io::Result<PathBuf> {
        let path = std::path::absolute(path)?;
        let folder = folder_of(&path);
        for ancestor in folder.ancestors().collect::<Vec<_>>().into_iter().rev() {
            if !ancestor.is_dir() {
                match fs::create_dir(ancestor) {
                    Ok(()) => self.created_folders.push(ancestor.to_owned()),
                    // Another run may be creating the same folder.
                    Err(_) if ancestor.is_dir() => {}
                    Err(error) => return Err(error),
                }
            }
        }
        if path.exists() {
            return path.canonicalize();
        }
        Ok(folder.canonicalize()?.join(path.file_name().unwrap_or_default()))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.staged.clear();
        for folder in self.created_folders.iter().rev() {
            // This fails, as it should, if something else has been put there.
            let _ = fs::remove_dir(folder);
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    folder.unwrap_or(Path::new("."))
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    let cure = match error.kind() {
        // What was to be written is at fault, and its message has the cure.
        ErrorKind::InvalidData => return Error::io(path, error),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "free some space, or choose",
        _ => "choose",
    };
    let message = format!("it cannot be written: {error}; {cure} another place for the output");
    Error::io(path, io::Error::new(error.kind(), message))
}

/// Writes a byte in the folder that will hold `path`, or in which its folders will be made.
/// Permissions alone would not show a full disk or a read-only mount.
fn try_writing(path: &Path) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.ancestors().find(|own| own.is_dir()).unwrap_or(&path);
    if folder == folder_of(&path) {
        hidden::sweep(folder);
    }
    hidden::empty_file(folder)?.as_file().write_all(b"\n")
}

fn write_beside(
    destination: &Path,
    write: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let staged = hidden::empty_file(folder_of(destination))?;
    let file = staged.as_file();
    if let Ok(earlier) = fs::metadata(destination) {
        file.set_permissions(earlier.permissions())?;
    }
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    write(&mut writer)?;
    writer.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
    Ok(staged)
}

type Writer<'a> = BufWriter<&'a fs::File>;
