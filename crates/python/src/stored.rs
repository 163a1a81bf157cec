//! A `model.json` or an ONNX file, kept open between calls.

use std::path::PathBuf;

use levelset::models::{OnnxModel, RowLayout};
use levelset::{Differentiable, Representation};
use numpy::{IntoPyArray, PyArray2, PyArray3, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::contents::Inputs;
use crate::runner::Runner;
use crate::value_error;

/// The fields of a [`RowLayout`].
type Layout = (usize, Option<Vec<String>>, Vec<(String, Vec<usize>)>);

#[pyclass(frozen, module = "levelset._native")]
pub struct StoredModel(levelset::StoredModel);

#[pymethods]
impl StoredModel {
    /// The `layout` of its rows settles any open sizes.
    #[new]
    fn new(
        path: PathBuf,
        inputs: &Bound<PyDict>,
        layout: Option<Layout>,
        runner: &Runner,
    ) -> PyResult<Self> {
        let input = Inputs::new(inputs)?.get(path);
        let open = |_: &_| {
            let mut model = levelset::StoredModel::open(input)?;
            if let Some((width, names, arrays)) = &layout {
                model.settle_sizes(RowLayout { width: *width, names: names.as_deref(), arrays })?;
            }
            Ok(Self(model))
        };
        runner.run(inputs.py(), open)
    }

    #[getter]
    fn has_open_sizes(&self) -> bool {
        self.0.onnx().is_some_and(OnnxModel::has_open_sizes)
    }

    #[getter]
    fn has_categories(&self) -> bool {
        self.0.has_categories()
    }

    #[getter]
    fn jacobian_note(&self) -> Option<String> {
        self.0.jacobian_note()
    }

    #[getter]
    fn names(&self) -> Vec<String> {
        self.0.names().to_vec()
    }

    #[getter]
    fn columns(&self) -> Option<Vec<String>> {
        self.0.columns().map(<[_]>::to_vec)
    }

    fn find_columns(&self, names: Vec<String>) -> PyResult<Option<Vec<usize>>> {
        self.0.find_columns(&names).map_err(value_error)
    }

    /// The outputs, and the rows that are far from all that it was fitted on.
    fn transform<'py>(
        &self,
        x: PyReadonlyArray2<'py, f64>,
        runner: &Runner,
    ) -> PyResult<(Bound<'py, PyArray2<f64>>, Vec<usize>)> {
        let (py, x) = (x.py(), x.as_array());
        let (values, far_rows) = runner.run(py, |cx| self.0.place(x, cx))?;
        Ok((values.into_pyarray(py), far_rows.unwrap_or_default()))
    }

    fn confidence<'py>(
        &self,
        x: PyReadonlyArray2<'py, f64>,
        runner: &Runner,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (py, x) = (x.py(), x.as_array());
        Ok(runner.run(py, |cx| self.0.confidence(x, cx))?.1.into_pyarray(py))
    }

    fn jacobian<'py>(
        &self,
        x: PyReadonlyArray2<'py, f64>,
        runner: &Runner,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let (py, x) = (x.py(), x.as_array());
        Ok(runner.run(py, |cx| self.0.jacobian(x, cx))?.1.into_pyarray(py))
    }
}
