//! Carries out a job. It alone plans the folder, restores the rows' numbers in errors, and commits.

mod destination;
mod earlier;
mod jobs;
mod outcome;

use std::path::PathBuf;

use levelset_core::{Context, Event, FLAGS, Result};
use levelset_io::{Input, Output, OutputFile};
use levelset_report::Document;

use crate::job::Rows;
pub use destination::{Destination, TableFormat};
pub(crate) use destination::{RESULT, by_name, file_name};
pub use earlier::save_result;
pub(crate) use jobs::JobResult;
pub use jobs::{Answer, AnyJob, Held};
pub use outcome::Outcome;

/// A request that can be carried out. A new one is also listed in `jobs.rs`.
pub(crate) trait Job {
    type Result: JobResult;

    /// All that it may write beside its result and its report. A name without an extension is a table's.
    const FILES: &[&str] = &[];
    const HAS_REPORT: bool = true;
    /// It searches for a certificate. A cancelled search still writes its weaker one, and a stronger
    /// one that is in the folder is kept.
    const SEARCHES: bool = false;

    /// What it reads, which no output may replace.
    fn inputs(&self) -> Vec<&Input>;

    /// Those of its [`FILES`](Self::FILES) that these options can lead to.
    fn files(&self) -> &[&str] {
        Self::FILES
    }

    /// Every rule about the options' values, and about which of them go together.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<Self::Result>>;
}

/// What a job and the runner tell each other while it computes.
pub(crate) struct Run {
    /// Without this, a job leaves out its files.
    pub(crate) wants_files: bool,
    pub(crate) wants_report: bool,
    /// Tables are written as `.npy`.
    pub(crate) wants_arrays: bool,
    output: Output,
    rows: Rows,
}

impl Run {
    pub(crate) fn new(output: Output, wants_files: bool, to: &Destination) -> Self {
        let (wants_report, wants_arrays) =
            (wants_files && to.report, to.format == TableFormat::Npy);
        Self { wants_files, wants_report, wants_arrays, output, rows: Rows::default() }
    }

    /// Adds inputs that reading has brought to light. It fails if one would be replaced.
    pub(crate) fn protect(&mut self, files: &[PathBuf]) -> Result<()> {
        self.output.protect(files)
    }

    /// Reading is over, and the methods are given the kept ones of these `rows`. An error that names one
    /// gets its number in the file.
    pub(crate) fn compute_on(&mut self, rows: &Rows) {
        self.rows = rows.numbering();
    }

    /// The report, which is made only if it is wanted.
    pub(crate) fn report(
        &self,
        page: impl FnOnce() -> Result<Document>,
    ) -> Result<Option<Document>> {
        self.wants_report.then(page).transpose()
    }

    /// What `compute` gives, and the output that its files go to.
    pub(crate) fn compute<T>(
        mut self,
        cx: &Context,
        compute: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Output)> {
        cx.step(Event::new("reading", 0, 1))?;
        match compute(&mut self) {
            Ok(outcome) => Ok((outcome, self.output)),
            Err(error) => Err(self.rows.renumbered(error)),
        }
    }
}

/// The outcome of `job`, with its files as `to` would name them. Nothing is written.
fn outcome<J: Job>(job: &J, to: &Destination, cx: &Context) -> Result<Outcome<J::Result>> {
    job.check()?;
    let to = to.clone().with_report(to.report && J::HAS_REPORT);
    let (mut outcome, _) =
        Run::new(Output::default(), true, &to).compute(cx, |run| job.compute(run, cx))?;
    for (name, _) in &mut outcome.files {
        *name = to.name(name);
    }
    let names = outcome.files.iter().map(|(name, _)| name.as_str()).chain(to.last_names());
    outcome.result.list_files(names.map(PathBuf::from).collect());
    Ok(outcome)
}

/// The result of `job`. If `to` has a folder, all its files are written there, or none is.
fn run<J: Job>(job: &J, to: &Destination, cx: &Context) -> Result<J::Result> {
    job.check()?;
    let to = to.clone().with_report(to.report && J::HAS_REPORT);
    let path = |name: &str| to.path(name);
    let mut output = Output::sparing(job.inputs());
    // A folder that cannot be written is refused now, before the work.
    let planned = job.files().iter().copied().chain(to.last_names());
    planned.filter_map(path).try_for_each(|path| output.plan(&path))?;
    let run = Run::new(output, to.folder.is_some(), &to);
    let (Outcome { mut result, files, report }, mut output) =
        run.compute(cx, |run| job.compute(run, cx))?;
    let Some(folder) = &to.folder else { return Ok(result) };

    let cx = &if J::SEARCHES { cx.uncancellable() } else { cx.clone() };
    cx.step(Event::new("writing", 0, 1))?;
    for (name, file) in files {
        debug_assert!(J::FILES.contains(&name.as_str()));
        output.add(&folder.join(to.name(&name)), &file)?;
    }
    result.list_files(output.paths().cloned().chain(to.last_names().filter_map(path)).collect());
    if let Some(report) = report {
        output.add(&folder.join(destination::REPORT), &OutputFile::bytes(report.html(FLAGS)?))?;
    }
    output.json(&folder.join(RESULT), &result)?;
    if J::SEARCHES {
        earlier::keep_if_stronger(folder, &result, &mut output);
    }
    let mut others = to.known_paths(jobs::FILES);
    others.retain(|path| output.paths().all(|written| written != path) && !output.is_input(path));

    cx.step(Event::new("writing", 1, 1))?;
    let digests = output.seal()?;
    let kept = output
        .commit()?
        .map(|folder| format!("The earlier files were kept in {}.", folder.display()));
    let left = others.iter().filter(|path| path.exists());
    let left =
        left.map(|path| format!("{} is not from this run, and was left as it is.", path.display()));
    result.record(digests, kept.into_iter().chain(left).map(Into::into).collect());
    Ok(result)
}
