//! The certificate on partitioned rows. Requests, answers and claims travel as JSON.

use levelset::internal::{self, PartRequest};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::runner::Runner;
use crate::{parse, value_error};

fn json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(value_error)
}

#[pyclass(module = "levelset._native")]
pub struct PartitionedCertifier(internal::PartitionedCertifier);

#[pymethods]
impl PartitionedCertifier {
    #[new]
    fn new(settings: &str, clusters: usize) -> PyResult<Self> {
        internal::PartitionedCertifier::new(parse(settings)?, clusters)
            .map(Self)
            .map_err(value_error)
    }

    fn request(&self, part: usize) -> PyResult<String> {
        json(&self.0.request(part))
    }

    /// The claims and their statement, or `None` if another pass is needed.
    fn advance(
        &mut self,
        py: Python,
        answers: Vec<String>,
        runner: &Runner,
    ) -> PyResult<Option<(String, String)>> {
        let answers = answers.iter().map(|answer| parse(answer)).collect::<PyResult<_>>()?;
        let claims = runner.run(py, |cx| self.0.advance(answers, cx))?;
        claims.map(|claims| Ok((json(&claims)?, internal::statement_of_parts(&claims)))).transpose()
    }
}

#[pyfunction]
pub fn answer(
    request: &str,
    x: PyReadonlyArray2<f64>,
    labels: PyReadonlyArray1<u32>,
    runner: &Runner,
) -> PyResult<String> {
    let request: PartRequest = parse(request)?;
    let (py, x, labels) = (x.py(), x.as_array(), labels.as_array().to_vec());
    json(&runner.run(py, |cx| request.answer(x, &labels, cx))?)
}
