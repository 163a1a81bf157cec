//! What a reader or a job is given: a file, or data in memory.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use levelset_core::{Csr, Differentiable, Matrix, PointCloud, Result, TrainedModel, Trajectory};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{TableReader, TextColumn};

/// A file, or data in memory. Any path converts to one, and a clone shares the data.
///
/// It is stored as its name, and comes back as a path.
///
/// ```
/// use levelset_io::{Contents, Input};
///
/// let depends = Input::memory("depends.csv", Contents::bytes("model,length\nruler,1\n"));
/// assert_eq!((depends.name().to_str(), depends.path()), (Some("depends.csv"), None));
///
/// let model = Input::from("runs/model.json");
/// assert_eq!(model.beside("model.points.npy"), Input::from("runs/model.points.npy"));
/// ```
#[derive(Clone, Default)]
pub struct Input {
    name: PathBuf,
    /// `None` if `name` is a path.
    contents: Option<Arc<Contents>>,
    member: Option<String>,
    companions: BTreeMap<OsString, Arc<Contents>>,
    reader: Option<Arc<dyn TableReader>>,
}

/// What an [`Input`] in memory holds.
#[derive(Clone)]
#[non_exhaustive]
pub enum Contents {
    /// The bytes of a file, in any format.
    Bytes(Arc<Vec<u8>>),
    /// A table of numbers, all of them features.
    Points {
        /// The names of the columns.
        names: Option<Vec<String>>,
        /// As [`Dataset::arrays`](crate::Dataset::arrays).
        arrays: Vec<(String, Vec<usize>)>,
        /// Makes the reader's own copy, so that no other is needed.
        copy: Arc<dyn Fn() -> Result<PointCloud> + Send + Sync>,
    },
    /// A table as jobs write it: identifiers, then features.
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

impl Contents {
    /// The contents of a file.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Bytes(Arc::new(bytes.into()))
    }
}

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bytes(_) => "Bytes",
            Self::Points { .. } => "Points",
            Self::Table { .. } => "Table",
            Self::Sparse(_) => "Sparse",
            Self::Trajectory(_) => "Trajectory",
            Self::Model(_) => "Model",
            Self::Differentiable(_) => "Differentiable",
            Self::ByName(_) => "ByName",
        })
    }
}

impl Input {
    /// Data in memory. Messages and results call it `name`, whose extension counts as a file's does.
    pub fn memory(name: impl Into<PathBuf>, contents: impl Into<Arc<Contents>>) -> Self {
        Self { name: name.into(), contents: Some(contents.into()), ..Self::default() }
    }

    /// Chooses one part of it, such as an array of a `.npz` file. Readers refuse this for a format that
    /// has no parts.
    #[must_use]
    pub fn with_member(self, member: impl Into<String>) -> Self {
        Self { member: Some(member.into()), ..self }
    }

    /// Offers the file to `reader` before the built-in formats.
    #[must_use]
    pub fn with_reader(self, reader: impl TableReader + 'static) -> Self {
        Self { reader: Some(Arc::new(reader)), ..self }
    }

    /// Adds `contents` for [`beside`](Self::beside) to find under `name`: the code that a dependency table
    /// names, or the arrays of a `model.json`.
    #[must_use]
    pub fn with_companion(
        mut self,
        name: impl Into<OsString>,
        contents: impl Into<Arc<Contents>>,
    ) -> Self {
        self.companions.insert(name.into(), contents.into());
        self
    }

    /// What `name` means where this input mentions it: a companion, or else a path from its folder.
    pub fn beside(&self, name: impl AsRef<Path>) -> Self {
        let name = name.as_ref();
        match self.companions.get(name.as_os_str()) {
            Some(contents) => Self::memory(name, contents.clone()),
            None => self.path().and_then(Path::parent).unwrap_or(Path::new("")).join(name).into(),
        }
    }

    /// What messages and results call it. A file's name is its path as it was given.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Its [`name`](Self::name), for printing.
    pub fn display(&self) -> path::Display<'_> {
        self.name.display()
    }

    /// Its path, unless it is in memory.
    pub fn path(&self) -> Option<&Path> {
        self.contents.is_none().then_some(&self.name)
    }

    /// What it holds, if it is in memory.
    pub fn contents(&self) -> Option<&Contents> {
        self.contents.as_deref()
    }

    /// The part that [`with_member`](Self::with_member) chose.
    pub fn member(&self) -> Option<&str> {
        self.member.as_deref()
    }

    pub(crate) fn reader(&self) -> Option<&dyn TableReader> {
        self.reader.as_deref()
    }

    /// Whether it is in memory or is an ordinary file, and so can be read again. A pipe is neither.
    pub fn is_stored(&self) -> bool {
        self.path().is_none_or(Path::is_file)
    }
}

/// Inputs are equal if they lead to the same data by the same name. Data in memory must be shared.
impl PartialEq for Input {
    fn eq(&self, other: &Self) -> bool {
        let address = |input: &Self| input.contents.as_ref().map(Arc::as_ptr);
        (&self.name, &self.member, address(self)) == (&other.name, &other.member, address(other))
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tuple = f.debug_tuple("Input");
        tuple.field(&self.name);
        self.contents.iter().for_each(|contents| _ = tuple.field(contents));
        self.member.iter().for_each(|member| _ = tuple.field(member));
        tuple.finish()
    }
}

macro_rules! from_paths {
    ($($path:ty),+) => {$(
        impl From<$path> for Input {
            fn from(path: $path) -> Self {
                Self { name: path.into(), ..Self::default() }
            }
        }
    )+};
}

from_paths!(PathBuf, &PathBuf, &Path, String, &String, &str, OsString);

impl From<&Input> for Input {
    fn from(input: &Input) -> Self {
        input.clone()
    }
}

impl Serialize for Input {
    /// A path need not be UTF-8, so it is stored as it is displayed.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.display())
    }
}

impl<'de> Deserialize<'de> for Input {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}
