//! All that a job found.

use levelset_io::OutputFile;
use levelset_report::Document;

/// A job's result with its tables, stored files and report, none of which is written yet.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome<R> {
    /// What `result.json` holds.
    pub result: R,
    /// The other files, by name and in the order of writing.
    pub files: Vec<(String, OutputFile)>,
    /// What `report.html` shows, if the job has a report and it was wanted.
    pub report: Option<Document>,
}

impl<R> Outcome<R> {
    pub(crate) fn new(result: R) -> Self {
        Self { result, files: Vec::new(), report: None }
    }

    /// A table's `name` has no extension, since the destination chooses its format.
    pub(crate) fn add(&mut self, name: &str, file: OutputFile) {
        self.files.push((name.to_owned(), file));
    }
}
