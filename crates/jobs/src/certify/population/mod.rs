//! `certify --population`, from files to files.

mod result;
mod stored;

use derive_setters::Setters;
use levelset_core::{Context, Matrix, Result, Within};
use levelset_io::{Input, OutputFile};
use levelset_validate::analysis::Budget;
use levelset_validate::certificate::Certifier;
use levelset_validate::population::PopulationTest;

use super::request::check_request;
use super::{Selection, Table, read_draws};
use crate::guarantee::numbers;
use crate::job::{DataOptions, Owner, ShownOptions, column_names};
use crate::runner::{Destination, Job, Outcome, Run};
pub use result::PopulationResult;
pub(super) use stored::{FORMAT, proved};

/// Runs the split-sample test on a file of points. `docs/population.md` describes the files.
#[derive(Debug, Clone, Setters)]
#[setters(prefix = "with_")]
pub struct PopulationJob {
    #[setters(skip)]
    pub(crate) data: Input,
    #[setters(skip)]
    pub(crate) test: PopulationTest,
    /// How the tested rows are certified. The slack is in units of the mean loss.
    pub(crate) settings: Certifier,
    #[setters(skip)]
    pub(crate) reading: DataOptions,
    /// Draws the report's rows at these coordinates, such as a UMAP: a table with the data's rows.
    #[setters(into, strip_option)]
    pub(crate) coordinates: Option<Input>,
    #[setters(skip)]
    pub(crate) shown: ShownOptions,
    /// Where the results are written.
    pub(crate) destination: Destination,
}

impl PopulationJob {
    /// A job that runs `test` on the points in `data`.
    pub fn new(data: impl Into<Input>, test: PopulationTest) -> Self {
        let (settings, reading, coordinates, shown, destination) = Default::default();
        Self { data: data.into(), test, settings, reading, coordinates, shown, destination }
    }
}

impl Job for PopulationJob {
    type Result = PopulationResult;

    const FILES: &[&str] = &["labels", "points", "centres", "certificate.json"];
    const SEARCHES: bool = true;

    fn inputs(&self) -> Vec<&Input> {
        self.coordinates.iter().chain(self.shown.files()).chain([&self.data]).collect()
    }

    fn check(&self) -> Result<()> {
        self.test.check().and_then(|()| self.settings.check())?;
        check_request(false, &Some(self.test.n_clusters..=self.test.n_clusters))
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<PopulationResult>> {
        let budget = Budget::new(self.settings.time_limit);
        let selection = Selection::new(self.reading.drop_incomplete, None);
        let table = read_draws(&self.data, &self.reading.columns, selection, cx)?;
        let Table { data, scope, .. } = &table;
        let search = self.settings.clone().with_time_limit(budget.left());
        let shown =
            self.shown.read(Owner::file(&self.data, &scope.rows), self.coordinates.as_ref(), cx)?;
        run.compute_on(&scope.rows);
        let found = self.test.run(data.values.view(), &search, cx).within(self.data.display())?;
        // The weaker proof of a cancelled search is still written.
        let cx = &cx.uncancellable();
        let result = PopulationResult::new(self, &table, &found, cx);
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        outcome.report =
            run.report(|| outcome.result.page(self.data.name(), data, &shown, &found, cx))?;
        let (certificate, clusters) = (found.certificate, numbers(self.test.n_clusters));
        outcome.add("labels", scope.rows.labels(certificate.labels(), &clusters, run.wants_arrays));
        let tested =
            Matrix::from_shape_fn((found.tested.len(), 1), |(row, _)| f64::from(found.tested[row]));
        outcome.add("points", scope.rows.table(["tested"], tested));
        let names = column_names(data.names.as_deref(), data.values.ncols());
        outcome.add("centres", OutputFile::table(names, certificate.centres().to_owned()));
        outcome.add("certificate.json", stored::file(&self.reading.columns, certificate, &table));
        Ok(outcome)
    }
}
