//! What a reader or a job is given: a file, or data in memory.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{self, Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use levelset_core::{
    Csr, Differentiable, Error, Matrix, PointCloud, Result, TrainedModel, Trajectory,
};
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
    encoding: Option<Encoding>,
    companions: BTreeMap<OsString, Arc<Contents>>,
    reader: Option<Arc<dyn TableReader>>,
}

/// How a text file spells its characters. It is parsed from a label such as `windows-1252` or `shift_jis`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(label: &str) -> Result<Self> {
        let known = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        known.map(Self).ok_or_else(|| {
            Error::input(
                "name an encoding such as windows-1252, latin2, macintosh, shift_jis or gbk",
            )
        })
    }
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
    /// Sparse rows, a matrix of distances, or a graph with an edge for each stored entry.
    Sparse {
        /// The reader shares it, and makes no copy.
        matrix: Arc<Csr>,
        /// The names of the columns. Those of a graph are its nodes.
        names: Option<Vec<String>>,
    },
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
            Self::Sparse { .. } => "Sparse",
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

    /// Says how its text is encoded, if that is not UTF-8. The files that it names inherit this.
    #[must_use]
    pub fn with_encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
    }

    /// Chooses one part of it, as `FILE:MEMBER` does: a sheet, an array, an element of an AnnData file, or a
    /// table's column.
    #[must_use]
    pub fn with_member(self, member: impl Into<String>) -> Self {
        Self { member: Some(member.into()), ..self }
    }

    /// Chooses a column of the table that it is.
    #[must_use]
    pub fn with_column(self, column: &str) -> Self {
        let member = self.file_and_member().1;
        self.with_member(
            member.map_or_else(|| column.to_owned(), |member| format!("{member}/{column}")),
        )
    }

    /// The column that it picks, if it is a part of the same file as `data`.
    pub fn column_of(&self, data: &Self) -> Option<String> {
        let ((file, member), other) = (self.file_and_member(), data.file_and_member());
        let is_same = self.path().is_some()
            && self.is_stored()
            && data.is_stored()
            && same_file::is_same_file(file, other.0).unwrap_or(false);
        Some(member.filter(|_| is_same)?.rsplit('/').next()?.to_owned())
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
            None => {
                let file = self.path().map(|path| split_member(path).0).unwrap_or_default();
                let name = file.parent().unwrap_or(Path::new("")).join(name);
                Self { name, encoding: self.encoding, ..Self::default() }
            }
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

    pub(crate) fn encoding(&self) -> Option<Encoding> {
        self.encoding
    }

    /// The file that holds it, and the part of that which is meant, however it was chosen.
    pub fn file_and_member(&self) -> (PathBuf, Option<String>) {
        let (file, suffix) = self.path().map_or_else(|| (self.name.clone(), None), split_member);
        (file, self.member.clone().or(suffix))
    }

    /// Whether it is in memory, a folder or an ordinary file, and so can be read again. A pipe is none of these.
    pub fn is_stored(&self) -> bool {
        let file = self.path().map(|path| split_member(path).0);
        file.is_none_or(|file| file.is_file() || file.is_dir())
    }
}

/// Splits `FILE:MEMBER` after the first file that exists, unless one has that very name.
pub(crate) fn split_member(path: &Path) -> (PathBuf, Option<String>) {
    let split = path.to_str().filter(|_| !path.exists()).and_then(|text| {
        let mut splits =
            text.match_indices(':').map(|(at, _)| (Path::new(&text[..at]), &text[at + 1..]));
        splits
            .find(|(file, _)| file.exists())
            .map(|(file, member)| (file.into(), Some(member.into())))
    });
    split.unwrap_or_else(|| (path.to_owned(), None))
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
