//! `certify --population`, from files to files.

mod result;
mod stored;

use levelset_core::{Context, Matrix, Result, Within};
use levelset_io::Input;
use levelset_validate::analysis::Budget;
use levelset_validate::certificate::Certifier;
use levelset_validate::population::PopulationTest;

use super::earlier::keep_if_stronger;
use super::request::check_request;
use super::{Selection, Table, read_draws};
use crate::Destination;
use crate::guarantee::numbers;
use crate::job::{column_names, drop_incomplete_setter, start_reading, write_table};
pub use result::PopulationResult;
pub(super) use stored::{FORMAT, proved};

/// Runs the split-sample test on a file of points. `docs/population.md` describes the files.
#[derive(Debug, Clone)]
pub struct PopulationJob {
    data: Input,
    columns: Vec<String>,
    drop_incomplete: bool,
    test: PopulationTest,
    search: Certifier,
    destination: Option<Destination>,
}

impl PopulationJob {
    /// A job that runs `test` on the points in `data`.
    pub fn new(data: impl Into<Input>, test: PopulationTest) -> Self {
        Self {
            data: data.into(),
            columns: Vec::new(),
            drop_incomplete: false,
            test,
            search: Certifier::default(),
            destination: None,
        }
    }

    /// Reads only these columns.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<String>) -> Self {
        self.columns = columns;
        self
    }

    drop_incomplete_setter!(drop_incomplete);

    /// Certifies the tested rows with these settings. The slack is in units of the mean loss.
    #[must_use]
    pub fn with_settings(mut self, settings: Certifier) -> Self {
        self.search = settings;
        self
    }

    /// Writes the labels, the centres, the certificate, the result and the report.
    #[must_use]
    pub fn with_destination(mut self, destination: Destination) -> Self {
        self.destination = Some(destination);
        self
    }

    /// Reads, splits, fits, tests and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<PopulationResult> {
        let (budget, k) = (Budget::new(self.search.time_limit), self.test.n_clusters);
        self.test.check().and_then(|()| self.search.check())?;
        check_request(false, &Some(k..=k))?;
        let files = ["labels", "points", "centres", "certificate.json"];
        let mut output = Destination::prepare(self.destination.as_ref(), [&self.data], &files)?;
        start_reading(cx)?;
        let selection = Selection::new(self.drop_incomplete, None);
        let table = read_draws(&self.data, &self.columns, selection, cx)?;
        let Table { data, scope, .. } = &table;
        let search = self.search.clone().with_time_limit(budget.left());
        let found = self.test.run(data.values.view(), &search, cx);
        let found =
            found.map_err(|error| scope.rows.renumbered(error)).within(self.data.display())?;
        // The weaker proof of a cancelled search is still written.
        let cx = &cx.uncancellable();
        let mut result = PopulationResult::new(self, &table, &found, cx);
        let Some(to) = &self.destination else { return Ok(result) };

        let certificate = &found.certificate;
        scope.rows.write_labels(
            &mut output,
            &to.table("labels"),
            certificate.labels(),
            &numbers(k),
        )?;
        let tested =
            Matrix::from_shape_fn((found.tested.len(), 1), |(row, _)| f64::from(found.tested[row]));
        scope.rows.write(
            &mut output,
            &to.table("points"),
            &["tested".to_owned()],
            tested.view(),
        )?;
        let names = column_names(data.names.as_deref(), data.values.ncols());
        write_table(&mut output, &to.table("centres"), &[], &names, certificate.centres())?;
        stored::write(
            &mut output,
            &to.file("certificate.json"),
            &self.columns,
            certificate,
            &table,
        )?;
        keep_if_stronger(to, &result, &mut output);
        result.files = to.files(&output);
        let notes = to
            .save(output, &result, || result.page(self.data.name(), data, scope, &found, cx), cx)?
            .record(&mut result.stamp);
        result.verdict.notes.extend(notes);
        Ok(result)
    }
}
