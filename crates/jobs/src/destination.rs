//! Where a job's results go. `docs/output.md` gives the rules.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use levelset_core::{Context, Event, FLAGS, Message, Result};
use levelset_io::{Input, MemoryFolder, Output};
use levelset_report::Document;
use serde::{Serialize, Serializer};

use crate::format::Stamp;

const RESULT: &str = "result.json";
const REPORT: &str = "report.html";

/// What any job may write beside its result. A name without an extension is a table's.
const NAMES: &[&str] = &[
    "better-labels",
    "centres",
    "certificate.json",
    "components.csv",
    "distortion",
    "edge-flows",
    "eigenflows",
    "embedding",
    "factors",
    "field",
    "harmonic",
    "labels",
    "loops",
    "metric",
    "model.json",
    "model.points.npy",
    "model.table.npy",
    "pieces",
    "plumed.dat",
    "points",
    REPORT,
    "rival-labels",
    "selected",
];

/// How tables are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// With a header, after the input's identifier columns.
    #[default]
    Csv,
    /// The numbers alone.
    Npy,
}

/// A folder for a job's results. They are all written, or none is.
#[derive(Debug, Clone)]
pub struct Destination {
    folder: PathBuf,
    format: TableFormat,
    pub(crate) report: bool,
}

impl Destination {
    /// CSV tables and a report, in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), format: TableFormat::Csv, report: true }
    }

    /// The same in memory, for a job that runs within [`MemoryFolder::enter`].
    #[doc(hidden)]
    pub fn memory() -> Self {
        Self::new(MemoryFolder::DESTINATION)
    }

    /// Writes tables in this format.
    #[must_use]
    pub fn with_format(mut self, format: TableFormat) -> Self {
        self.format = format;
        self
    }

    /// Whether `report.html` is written.
    #[must_use]
    pub fn with_report(mut self, report: bool) -> Self {
        self.report = report;
        self
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(crate) fn table(&self, stem: &str) -> PathBuf {
        self.file(stem).with_extension(if self.format == TableFormat::Npy { "npy" } else { "csv" })
    }

    fn named(&self, name: &str) -> PathBuf {
        if name.contains('.') { self.file(name) } else { self.table(name) }
    }

    /// The result and its report.
    fn last_files(&self) -> impl Iterator<Item = PathBuf> {
        [self.file(RESULT)].into_iter().chain(self.report.then(|| self.file(REPORT)))
    }

    /// The output of a job on `inputs`. It fails now, before the work, unless the result, the report and
    /// each of `names` can be written.
    pub(crate) fn prepare<'a>(
        to: Option<&Self>,
        inputs: impl IntoIterator<Item = &'a Input>,
        names: &[&str],
    ) -> Result<Output> {
        debug_assert!(names.iter().all(|name| NAMES.contains(name)));
        let mut output = Output::sparing(inputs);
        if let Some(to) = to {
            let mut paths = names.iter().map(|name| to.named(name)).chain(to.last_files());
            paths.try_for_each(|path| output.plan(&path))?;
        }
        Ok(output)
    }

    /// The files that [`save`](Self::save) will write, for the result to list.
    pub(crate) fn files(&self, output: &Output) -> Vec<PathBuf> {
        output.paths().iter().cloned().chain(self.last_files()).collect()
    }

    /// Adds `result` and its report to `output`, and puts it all in place.
    pub(crate) fn save(
        &self,
        mut output: Output,
        result: &impl Serialize,
        report: impl FnOnce() -> Result<Document>,
        cx: &Context,
    ) -> Result<Saved> {
        if self.report {
            output.text(&self.file(REPORT), &report()?.html(FLAGS)?)?;
        }
        output.json(&self.file(RESULT), result)?;
        let formats = [TableFormat::Csv, TableFormat::Npy].map(|own| self.clone().with_format(own));
        let mut others: Vec<PathBuf> =
            NAMES.iter().flat_map(|name| formats.iter().map(|to| to.named(name))).collect();
        others.dedup();
        others.retain(|path| !output.paths().contains(path) && !output.is_input(path));

        cx.step(Event::new("writing", 1, 1))?;
        let digests = output.seal()?;
        let kept = output
            .commit()?
            .map(|folder| format!("The earlier files were kept in {}.", folder.display()));
        let left = others.iter().filter(|path| path.exists());
        let left = left
            .map(|path| format!("{} is not from this run, and was left as it is.", path.display()));
        Ok(Saved { notes: kept.into_iter().chain(left).map(Message::from).collect(), digests })
    }
}

/// What is known of a result only once it is in its folder.
pub(crate) struct Saved {
    notes: Vec<Message>,
    digests: BTreeMap<String, String>,
}

impl Saved {
    /// Gives the result's `stamp` the digests that its file has. Returns notes on what else is in the folder, which
    /// that file does not hold.
    pub(crate) fn record(self, stamp: &mut Stamp) -> Vec<Message> {
        stamp.sha256 = self.digests;
        self.notes
    }
}

/// Stores a result's files by their names alone, so that its folder can be moved.
pub(crate) fn by_name<S: Serializer>(files: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(files.iter().filter_map(|path| path.file_name()).map(Path::new))
}

/// How a report names an input. It leaves out the folders, since reports get passed on.
pub(crate) fn file_name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap_or_default().to_string_lossy().into_owned()
}
