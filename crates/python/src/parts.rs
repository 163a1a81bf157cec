//! Rows in partitions. The library decides on each pass, and Python schedules it. All that travels is JSON.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;

use levelset::internal::parts::{Labelling, Part, PartAnswer, PartRequest, Parts};
use levelset::internal::{self, Certifier, Resampling, RowScorer};
use levelset::{Context, Error, Result};
use levelset_core::Seed;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::contents::{Inputs, files};
use crate::runner::{Runner, on_caller};
use crate::{parse, value_error};

type Labels<'py> = Option<PyReadonlyArray1<'py, i64>>;
/// The number of clusters, and their centres unless the partitions hold labels.
type Clustering<'py> = (usize, Option<PyReadonlyArray2<'py, f64>>);

fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::input(error.to_string()))
}

/// JSON has no infinity, so a sum that overflowed does not come back.
fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    let fault = |_| "a sum over the rows overflows, or the workers run another release of levelset";
    serde_json::from_str(json).map_err(fault).map_err(Error::input)
}

/// A part's error travels as its answer. So the first row's is the one reported, and a check can reject for it.
fn encode_answer(answer: Result<PartAnswer>) -> Result<String> {
    encode(&answer.map_err(|error| error.to_string()))
}

fn decode_answer(json: &str) -> Result<PartAnswer> {
    decode::<Result<PartAnswer, String>>(json)?.map_err(Error::input)
}

/// `levelset.dask._passes.Partitions`.
#[derive(FromPyObject)]
pub struct Partitions {
    shape: (usize, usize),
    has_labels: bool,
    ask: Py<PyAny>,
}

struct Scheduled {
    shape: (usize, usize),
    has_labels: bool,
    ask: Arc<Py<PyAny>>,
    passes: Cell<usize>,
}

impl From<Partitions> for Scheduled {
    fn from(Partitions { shape, has_labels, ask }: Partitions) -> Self {
        Self { shape, has_labels, ask: Arc::new(ask), passes: Cell::new(0) }
    }
}

impl Parts for Scheduled {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn has_labels(&self) -> bool {
        self.has_labels
    }

    fn ask(&self, request: &PartRequest, part_rows: usize, _: &Context) -> Result<PartAnswer> {
        let (ask, request) = (self.ask.clone(), encode(request)?);
        self.passes.set(self.passes.get() + 1);
        decode_answer(&on_caller(move |py| {
            ask.call1(py, (request, part_rows))?.extract::<String>(py)
        })?)
    }
}

/// What `work` makes of the rows `x`, of which the first has the number `first_row`.
fn on_part<T: Send>(
    x: PyReadonlyArray2<f64>,
    labels: Labels,
    first_row: usize,
    runner: &Runner,
    work: impl FnOnce(Part, &Context) -> Result<T> + Send,
) -> PyResult<T> {
    let (rows, labels) = (x.as_array(), labels.map(|labels| labels.as_array().to_vec()));
    runner.run(x.py(), |cx| work(Part { first_row, x: rows.view(), labels: labels.as_deref() }, cx))
}

/// One part's answer to a `request`.
#[pyfunction]
pub fn answer(
    request: &str,
    x: PyReadonlyArray2<f64>,
    labels: Labels,
    first_row: usize,
    runner: &Runner,
) -> PyResult<String> {
    on_part(x, labels, first_row, runner, |part, cx| {
        encode_answer(decode(request).and_then(|request: PartRequest| request.answer(part, cx)))
    })
}

/// One answer for those of parts that follow each other.
#[pyfunction]
pub fn join(py: Python, answers: Vec<String>) -> PyResult<String> {
    let joined = || PartAnswer::join(&mut answers.iter().map(|answer| decode_answer(answer)));
    py.detach(|| encode_answer(joined())).map_err(value_error)
}

fn labelling((clusters, centres): Clustering) -> Labelling {
    let centres = centres.map(|centres| centres.as_array().as_standard_layout().into_owned());
    Labelling { clusters, centres }
}

/// The summary and the files. `settings` are those of a `Certifier`, and the `limits` are on Lloyd's iterations and on
/// a part's rows.
#[pyfunction]
pub fn certify_parts<'py>(
    py: Python<'py>,
    partitions: Partitions,
    clustering: Clustering,
    settings: &str,
    limits: (usize, Option<usize>),
    features: Vec<String>,
    runner: &Runner,
) -> PyResult<(String, Bound<'py, PyDict>)> {
    let (max_iterations, part_rows) = limits;
    let (certifier, mut recorded): (Certifier, serde_json::Value) =
        (parse(settings)?, parse(settings)?);
    if let Some(recorded) = recorded.as_object_mut() {
        recorded.insert("max_iterations".into(), max_iterations.into());
        recorded.insert("part_rows".into(), part_rows.into());
    }
    let (parts, labelling) = (Scheduled::from(partitions), labelling(clustering));
    let (summary, held) = runner.run(py, move |cx| {
        let found = certifier.certify_parts(&parts, labelling, max_iterations, part_rows, cx)?;
        Ok(internal::certified_parts(found, features, parts.passes.get(), recorded))
    })?;
    Ok((summary, files(py, held)?))
}

/// The summary and the files of a check of the `certificate`, which is a path or one of the `inputs`.
#[pyfunction]
pub fn verify_parts<'py>(
    certificate: PathBuf,
    inputs: &Bound<'py, PyDict>,
    partitions: Partitions,
    runner: &Runner,
) -> PyResult<(String, Bound<'py, PyDict>)> {
    let (certificate, parts) = (Inputs::new(inputs)?.get(certificate), Scheduled::from(partitions));
    let (summary, held) =
        runner.run(inputs.py(), move |cx| internal::verify_parts(&certificate, &parts, cx))?;
    Ok((summary.text(&|setting| runner.spell(setting)), files(inputs.py(), held)?))
}

/// Each row's label, exactly as a certificate with these `centres` has it.
#[pyfunction]
pub fn nearest_centres<'py>(
    centres: PyReadonlyArray2<f64>,
    x: PyReadonlyArray2<'py, f64>,
    runner: &Runner,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let (py, labelling) = (x.py(), labelling((centres.as_array().nrows(), Some(centres))));
    Ok(on_part(x, None, 0, runner, |part, _| labelling.labels(part))?.into_pyarray(py))
}

/// The clusters' scores, the number of resamples, the rows in each, and what [`row_scores`] needs.
#[pyfunction]
pub fn stability_of_parts(
    py: Python,
    partitions: Partitions,
    clustering: Clustering,
    n_resamples: Option<usize>,
    seed: u64,
    runner: &Runner,
) -> PyResult<(Vec<f64>, usize, usize, String)> {
    let (parts, labelling) = (Scheduled::from(partitions), labelling(clustering));
    runner.run(py, move |cx| {
        let settings = Resampling::default().with_n_resamples(n_resamples);
        let found = settings.of_parts(&parts, labelling, Seed::new(seed), cx)?;
        Ok((found.clusters, found.n_resamples, found.sample_rows, encode(&found.scorer)?))
    })
}

/// The stability of each row.
#[pyfunction]
pub fn row_scores<'py>(
    scorer: &str,
    x: PyReadonlyArray2<'py, f64>,
    labels: Labels,
    runner: &Runner,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let py = x.py();
    let scores =
        on_part(x, labels, 0, runner, |part, _| decode::<RowScorer>(scorer)?.scores(part))?;
    Ok(scores.into_pyarray(py))
}
