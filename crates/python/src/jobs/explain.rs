//! Explanations, and their variables at new rows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use levelset::explain::{self, ExplainJob, Explainer};
use levelset::internal::Given;
use levelset::molecule::TrajectoryOptions;
use levelset::{Context, Destination, Result};
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;

use super::{Request, summary};
use crate::contents::folder;
use crate::parse;
use crate::runner::Runner;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Explain {
    drop_incomplete: bool,
    data: PathBuf,
    columns: Vec<String>,
    trajectory: TrajectoryOptions,
    method: Option<explain::Method>,
    dictionary: Vec<String>,
    periodic: BTreeMap<String, f64>,
    embedding: Option<PathBuf>,
    embedding_columns: Vec<String>,
    settings: Explainer,
}

impl Explain {
    fn job(self) -> ExplainJob {
        let periodic = |job: ExplainJob, (name, period)| job.with_periodic(name, period);
        (self.periodic.into_iter().fold(ExplainJob::new(self.data), periodic))
            .with_columns(self.columns)
            .with_drop_incomplete(self.drop_incomplete)
            .with_trajectory(self.trajectory)
            .given(self.method, ExplainJob::with_method)
            .with_dictionary(self.dictionary)
            .given(self.embedding, ExplainJob::with_embedding)
            .with_embedding_columns(self.embedding_columns)
            .with_settings(self.settings)
    }
}

impl Request for Explain {
    fn run(self, to: Destination, cx: &Context) -> Result<String> {
        self.job().with_destination(to).run(cx).map(summary)
    }
}

/// The functions of an `explain` request's dictionary that have these names, at each row.
#[pyfunction]
pub fn function_values<'py>(
    request: &str,
    names: Vec<String>,
    inputs: &Bound<'py, PyDict>,
    runner: &Runner,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (job, given) = (parse::<Explain>(request)?.job(), folder(inputs)?);
    let values = runner.run(inputs.py(), |cx| given.enter(|| job.values(&names, cx)).0)?;
    Ok(values.into_pyarray(inputs.py()))
}
