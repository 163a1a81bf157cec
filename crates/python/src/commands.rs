//! The library's requests, made from keywords.

use std::collections::BTreeMap;
use std::sync::Arc;

use levelset::Result;
use levelset_jobs::request::{Argument, Request};
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::contents::{Inputs, files};
use crate::runner::Runner;
use crate::{parse, value_error};

/// Each command's options, as JSON.
#[pyfunction]
pub fn keywords() -> PyResult<String> {
    serde_json::to_string(&Request::keywords()).map_err(value_error)
}

/// `arguments` is JSON, in which the name of one of the `inputs` stands for it.
fn request(command: &str, arguments: &str, inputs: &Bound<PyDict>) -> PyResult<Result<Request>> {
    let (arguments, inputs): (BTreeMap<String, Argument>, _) =
        (parse(arguments)?, Arc::new(Inputs::new(inputs)?));
    Ok(Request::from_keywords(command, &arguments, move |name| inputs.get(name)))
}

/// The summary, and the files that the command would write.
#[pyfunction]
pub fn run<'py>(
    command: &str,
    arguments: &str,
    inputs: &Bound<'py, PyDict>,
    runner: &Runner,
) -> PyResult<(String, Bound<'py, PyDict>)> {
    let request = request(command, arguments, inputs)?;
    let held = runner.run(inputs.py(), |cx| request?.job()?.hold(cx))?;
    Ok((held.summary.text(&|setting| runner.spell(setting)), files(inputs.py(), held.files)?))
}

/// Writes what the command would.
#[pyfunction]
pub fn write(
    command: &str,
    arguments: &str,
    inputs: &Bound<PyDict>,
    runner: &Runner,
) -> PyResult<()> {
    let request = request(command, arguments, inputs)?;
    runner.run(inputs.py(), |cx| request?.job()?.answer(cx).map(drop))
}

/// The functions with these names in the dictionary of `explain`, at each row.
#[pyfunction]
pub fn function_values<'py>(
    arguments: &str,
    names: Vec<String>,
    inputs: &Bound<'py, PyDict>,
    runner: &Runner,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let request = request("explain", arguments, inputs)?;
    let values = runner.run(inputs.py(), |cx| match request? {
        Request::Explain(job) => job.values(&names, cx),
        _ => unreachable!("the command is explain"),
    })?;
    Ok(values.into_pyarray(inputs.py()))
}

/// The rows that `certify` would cluster, and their preparation, which is fitted unless it is `stored`.
#[pyfunction]
pub fn prepared_rows<'py>(
    arguments: &str,
    stored: Option<&str>,
    inputs: &Bound<'py, PyDict>,
    runner: &Runner,
) -> PyResult<(Bound<'py, PyArray2<f64>>, String)> {
    let request = request("certify", arguments, inputs)?;
    let (values, stored) = runner.run(inputs.py(), |cx| match request? {
        Request::Certify(request) => request.of_a_loss().prepared_rows(stored, cx),
        _ => unreachable!("the command is certify"),
    })?;
    Ok((values.into_pyarray(inputs.py()), stored))
}
