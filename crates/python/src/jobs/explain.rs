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

use super::{Inputs, Request, summary};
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
    fn job(self, inputs: &Inputs) -> ExplainJob {
        let periodic = |job: ExplainJob, (name, period)| job.with_periodic(name, period);
        (self.periodic.into_iter().fold(ExplainJob::new(inputs.get(self.data)), periodic))
            .with_columns(self.columns)
            .with_drop_incomplete(self.drop_incomplete)
            .with_trajectory(self.trajectory)
            .given(self.method, ExplainJob::with_method)
            .with_dictionary(self.dictionary.iter().map(|name| inputs.get(name)))
            .given(self.embedding.map(|name| inputs.get(name)), ExplainJob::with_embedding)
            .with_embedding_columns(self.embedding_columns)
            .with_settings(self.settings)
    }
}

impl Request for Explain {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        self.job(inputs).with_destination(to).run(cx).map(summary)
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
    let job = parse::<Explain>(request)?.job(&Inputs::new(inputs)?);
    let values = runner.run(inputs.py(), |cx| job.values(&names, cx))?;
    Ok(values.into_pyarray(inputs.py()))
}
