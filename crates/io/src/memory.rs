//! Files that exist only in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use levelset_core::{Csr, Differentiable, Matrix, PointCloud, Result, TrainedModel, Trajectory};

use crate::{Output, TextColumn};

/// What stands under a name in a [`MemoryFolder`].
#[derive(Clone)]
#[non_exhaustive]
pub enum Contents {
    /// The bytes of a text, JSON or `.npy` file.
    Bytes(Arc<Vec<u8>>),
    /// A table of numbers, all of them features.
    Points {
        /// The names of the columns.
        names: Option<Vec<String>>,
        /// Makes the reader's own copy, so that no other is needed.
        copy: Arc<dyn Fn() -> Result<PointCloud> + Send + Sync>,
    },
    /// A table as jobs write it.
    Table {
        /// The text columns, which come first.
        identifiers: Vec<TextColumn>,
        /// The names of the other columns.
        names: Vec<String>,
        /// Their values.
        values: Matrix,
    },
    /// A matrix of distances, or a graph with an edge for each stored entry.
    Sparse(Csr),
    /// A molecule's frames.
    Trajectory(Trajectory),
    /// Code that serves where an `.onnx` file would.
    Model(Arc<dyn TrainedModel>),
    /// The same, with gradients.
    Differentiable(Arc<dyn Differentiable>),
    /// Either kind of code, which is given every column and finds its own among them by name.
    ByName(Box<Contents>),
}

/// Runs a job on data in memory, and keeps what it writes there too.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_io::{Contents, MemoryFolder, ReadOptions, read_dataset};
///
/// let folder = MemoryFolder::default().with("data", Contents::Bytes(Arc::new("a,b\n1,2\n".into())));
/// let (data, written) = folder.enter(|| read_dataset("data", &ReadOptions::default()));
/// assert_eq!((data?.values, written.into_iter().count()), (ndarray::array![[1.0, 2.0]], 0));
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct MemoryFolder(BTreeMap<String, Contents>);

/// The folders that this thread reads from and writes to.
struct Scope {
    given: MemoryFolder,
    written: MemoryFolder,
}

thread_local! {
    static SCOPE: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

/// Puts the outer scope back, after a panic too.
struct Outer(Option<Scope>);

impl Drop for Outer {
    fn drop(&mut self) {
        SCOPE.set(self.0.take());
    }
}

impl MemoryFolder {
    /// The folder to give as a job's destination within [`enter`](Self::enter).
    pub const DESTINATION: &str = "<memory>";

    /// Adds `contents` under `name`.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, contents: Contents) -> Self {
        self.0.insert(name.into(), contents);
        self
    }

    /// Runs `work`, and returns its result with the files that it wrote to
    /// [`DESTINATION`](Self::DESTINATION). Meanwhile, on this thread, a path that is one of the folder's
    /// names means those contents. Any other path is on disk as usual.
    pub fn enter<T>(self, work: impl FnOnce() -> T) -> (T, Self) {
        let _outer = Outer(SCOPE.replace(Some(Scope { given: self, written: Self::default() })));
        let result = work();
        (result, SCOPE.take().map(|scope| scope.written).unwrap_or_default())
    }

    /// Stages its bytes and tables as files in `folder`.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn staged(&self, folder: impl AsRef<Path>) -> Result<Output> {
        let mut output = Output::new(&[]);
        // The result marks the whole, so it comes last.
        let mut files = Vec::from_iter(&self.0);
        files.sort_by_key(|(name, _)| *name == "result.json");
        for (name, contents) in files {
            let path = folder.as_ref().join(Path::new(name).file_name().unwrap_or_default());
            match contents {
                Contents::Bytes(bytes) => output.bytes(&path, bytes)?,
                Contents::Table { identifiers, names, values } => {
                    output.csv(&path, identifiers, names, values.view())?
                }
                _ => {}
            }
        }
        Ok(output)
    }

    /// The bytes of the file with this `name`, if it is held as such.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        if let Contents::Bytes(bytes) = self.0.get(name)? { Some(bytes) } else { None }
    }
}

impl IntoIterator for MemoryFolder {
    type Item = (String, Contents);
    type IntoIter = std::collections::btree_map::IntoIter<String, Contents>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Debug for MemoryFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// What `look` makes of the contents that `path` names in the [`MemoryFolder`] that this thread is in.
pub fn in_memory<T>(path: &Path, look: impl FnOnce(&Contents) -> Option<T>) -> Option<T> {
    SCOPE.with_borrow(|scope| look(scope.as_ref()?.given.0.get(path.to_str()?)?))
}

/// Whether `path` names a file, on disk or in the [`MemoryFolder`] that this thread is in.
pub fn is_file(path: impl AsRef<Path>) -> bool {
    in_memory(path.as_ref(), |_| Some(())).is_some() || path.as_ref().is_file()
}

/// The file's name, if `path` is to be written to memory.
pub(crate) fn destined(path: &Path) -> Option<String> {
    let name = path.strip_prefix(MemoryFolder::DESTINATION).ok()?.to_str()?;
    SCOPE.with_borrow(Option::is_some).then(|| name.to_owned())
}

pub(crate) fn commit(files: MemoryFolder) {
    SCOPE.with_borrow_mut(|scope| scope.as_mut().map(|scope| scope.written.0.extend(files)));
}

/// Lets a cursor read shared bytes.
pub(crate) struct Shared(pub(crate) Arc<Vec<u8>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
