//! Where a job's results go. `docs/output.md` gives the rules.

use std::path::{Path, PathBuf};

use derive_setters::Setters;
use serde::Serializer;

pub(crate) const RESULT: &str = "result.json";
pub(super) const REPORT: &str = "report.html";

/// How tables are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum TableFormat {
    /// With a header, after the input's identifier columns.
    #[default]
    Csv,
    /// The numbers alone.
    Npy,
}

/// A folder for a job's results, which are all written or none is. By default there is no folder.
#[derive(Debug, Clone, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Destination {
    /// Write result.json in this folder, with the command's tables, stored files and report.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long = "out", id = "out", value_name = "DIR"))]
    pub(crate) folder: Option<PathBuf>,
    /// The format of tables in the folder.
    #[cfg_attr(feature = "cli", arg(long, global = true, value_enum, default_value_t, help_heading = crate::SHARED_OPTIONS))]
    pub(crate) format: TableFormat,
    /// The page report.html.
    #[cfg_attr(feature = "cli", arg(long, global = true, default_value_t = true, help_heading = crate::SHARED_OPTIONS))]
    pub(crate) report: bool,
}

impl Default for Destination {
    fn default() -> Self {
        Self { folder: None, format: TableFormat::Csv, report: true }
    }
}

impl Destination {
    /// CSV tables and a report, in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..Self::default() }
    }

    /// A file's name as it is, and a table's with the extension of the format.
    pub(super) fn name(&self, name: &str) -> String {
        match self.format {
            _ if name.contains('.') => name.to_owned(),
            TableFormat::Csv => format!("{name}.csv"),
            TableFormat::Npy => format!("{name}.npy"),
        }
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(self.name(name)))
    }

    /// The result and its report.
    pub(super) fn last_names<'a>(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [RESULT].into_iter().chain(self.report.then_some(REPORT))
    }

    /// Where a run of any job, each of which has its `names`, may have left a file in any format.
    pub(super) fn known_paths(&self, names: &[&[&str]]) -> Vec<PathBuf> {
        let formats =
            [TableFormat::Csv, TableFormat::Npy].map(|format| self.clone().with_format(format));
        let names = names.iter().copied().flatten().chain([&REPORT]);
        let mut paths =
            Vec::from_iter(names.flat_map(|name| formats.iter().filter_map(|to| to.path(name))));
        paths.sort_unstable();
        paths.dedup();
        paths
    }
}

/// Stores a result's files by their names alone, so that its folder can be moved.
pub(crate) fn by_name<S: Serializer>(files: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(files.iter().filter_map(|path| path.file_name()).map(Path::new))
}

/// How a report names an input. It leaves out the folders, since reports get passed on.
pub(crate) fn file_name(path: impl AsRef<Path>) -> String {
    let (file, member) = levelset_io::Input::from(path.as_ref()).file_and_member();
    let name = file.file_name().unwrap_or_default().display();
    member.map_or_else(|| name.to_string(), |member| format!("{name}:{member}"))
}
