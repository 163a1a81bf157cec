//! Each function's arguments as a job of the library. A path may name one of the inputs in memory.

mod embed;
mod explain;
mod flow;
mod guarantees;
mod models;

use levelset::internal::MemoryFolder;
use levelset::{Context, Destination, Result};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::de::DeserializeOwned;

use crate::contents::{Inputs, files};
use crate::runner::Runner;
use crate::{parse, value_error};
pub use explain::function_values;

/// A job's arguments. Running it gives the summary, without the list of files.
trait Request: DeserializeOwned + Send {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String>;
}

fn summary(result: impl std::fmt::Display) -> String {
    format!("{result:#}")
}

type Work = Box<dyn FnOnce(&Inputs, Destination, &Context) -> Result<String> + Send>;

fn work<R: Request + 'static>(request: &str) -> PyResult<Work> {
    let request: R = parse(request)?;
    Ok(Box::new(|inputs, to, cx| request.run(inputs, to, cx)))
}

/// The job's summary, and the files that it wrote.
#[pyfunction]
pub fn run<'py>(
    job: &str,
    request: &str,
    inputs: &Bound<'py, PyDict>,
    report: bool,
    runner: &Runner,
) -> PyResult<(String, Bound<'py, PyDict>)> {
    let work = match job {
        "audit" => work::<models::Audit>(request),
        "certify" => work::<guarantees::Certify>(request),
        "disentangle" => work::<models::Disentangle>(request),
        "distortion" => work::<embed::Distortion>(request),
        "embed" => work::<embed::Embed>(request),
        "explain" => work::<explain::Explain>(request),
        "flow" => work::<flow::OnPoints>(request),
        "graph flow" => work::<flow::OnEdges>(request),
        "mixture" => work::<guarantees::Mixture>(request),
        "network" => work::<guarantees::Network>(request),
        "population" => work::<guarantees::Population>(request),
        "transform" => work::<models::Transform>(request),
        "verify" => work::<guarantees::Verify>(request),
        _ => Err(value_error(format!("there is no job '{job}'"))),
    }?;
    let (py, given) = (inputs.py(), Inputs::new(inputs)?);
    let (summary, written) = runner.run(py, |cx| {
        let (summary, written) =
            MemoryFolder::enter(|| work(&given, Destination::memory().with_report(report), cx));
        Ok((summary?, written))
    })?;
    Ok((summary, files(py, written)?))
}
