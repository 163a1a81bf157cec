//! Files that exist only in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use levelset_core::Result;

use crate::{Contents, Output};

/// Keeps what a job writes in memory.
#[derive(Clone, Default)]
pub struct MemoryFolder(BTreeMap<String, Contents>);

thread_local! {
    /// The folder that this thread writes to.
    static SCOPE: RefCell<Option<MemoryFolder>> = const { RefCell::new(None) };
}

/// Puts the outer scope back, after a panic too.
struct Outer(Option<MemoryFolder>);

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
    /// [`DESTINATION`](Self::DESTINATION).
    pub fn enter<T>(work: impl FnOnce() -> T) -> (T, Self) {
        let _outer = Outer(SCOPE.replace(Some(Self::default())));
        let result = work();
        (result, SCOPE.take().unwrap_or_default())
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

/// The file's name, if `path` is to be written to memory.
pub(crate) fn destined(path: &Path) -> Option<String> {
    let name = path.strip_prefix(MemoryFolder::DESTINATION).ok()?.to_str()?;
    SCOPE.with_borrow(Option::is_some).then(|| name.to_owned())
}

pub(crate) fn commit(files: MemoryFolder) {
    SCOPE.with_borrow_mut(|scope| scope.as_mut().map(|scope| scope.0.extend(files)));
}
