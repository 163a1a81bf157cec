//! A Python model as a `TrainedModel`.

use std::sync::Arc;

use levelset::internal::ColumnMatch;
use levelset::io::Contents;
use levelset::models::{FiniteDifference, NamedInput};
use levelset::ndarray::{Array, Array3, Dimension};
use levelset::{Context, Differentiable, Matrix, Result, TrainedModel, View};
use levelset_core::batch::{check_shape, check_width};
use numpy::{IntoPyArray, PyReadonlyArray};
use pyo3::prelude::*;

use crate::runner::on_caller;
use crate::value_error;

/// The fields of `levelset._models.Code`.
#[derive(FromPyObject)]
pub struct Fields {
    input_dim: usize,
    output_dim: usize,
    /// `none`, `differences` or `exact`.
    gradients: String,
    by_name: bool,
}

/// An object with the methods `values`, `jacobian` and `vjp`, which check the shapes that they return.
struct Code {
    object: Arc<Py<PyAny>>,
    fields: Fields,
}

pub fn contents(object: &Bound<PyAny>, fields: Fields) -> Contents {
    let by_name = fields.by_name;
    let code = Code { object: Arc::new(object.clone().unbind()), fields };
    let contents = match code.fields.gradients.as_str() {
        "exact" => Contents::Differentiable(Arc::new(code)),
        "differences" => Contents::Differentiable(Arc::new(FiniteDifference::new(Arc::new(code)))),
        _ => Contents::Model(Arc::new(code)),
    };
    if by_name { Contents::ByName(Box::new(contents)) } else { contents }
}

/// The place of each `wanted` name among the `columns`, or `None` if none is there.
#[pyfunction]
pub fn find_columns(wanted: Vec<String>, columns: Vec<String>) -> PyResult<Option<Vec<usize>>> {
    let inputs = Vec::from_iter(wanted.into_iter().map(NamedInput::column));
    ColumnMatch::new(&inputs, &columns).and_then(|found| found.places()).map_err(value_error)
}

impl Code {
    fn call<D: Dimension + 'static>(
        &self,
        method: &'static str,
        arguments: &[View],
        shape: D,
    ) -> Result<Array<f64, D>> {
        check_width(arguments[0], self.input_dim())?;
        if shape.size() == 0 {
            return Ok(Array::zeros(shape));
        }
        let object = self.object.clone();
        let arguments: Vec<Matrix> =
            arguments.iter().map(|x| x.as_standard_layout().into_owned()).collect();
        on_caller(move |py| {
            let arguments = arguments.into_iter().map(|x| x.into_pyarray(py));
            let answer =
                object.bind(py).call_method1(method, pyo3::types::PyTuple::new(py, arguments)?)?;
            Ok(answer
                .extract::<PyReadonlyArray<f64, D>>()?
                .as_array()
                .as_standard_layout()
                .into_owned())
        })
    }
}

impl TrainedModel for Code {
    fn input_dim(&self) -> usize {
        self.fields.input_dim
    }

    fn output_dim(&self) -> usize {
        self.fields.output_dim
    }

    fn eval(&self, x: View, _: &Context) -> Result<Matrix> {
        self.call("values", &[x], levelset::ndarray::Ix2(x.nrows(), self.output_dim()))
    }
}

impl Differentiable for Code {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        let shape = levelset::ndarray::Ix3(x.nrows(), self.output_dim(), self.input_dim());
        Ok((self.eval(x, cx)?, self.call("jacobian", &[x], shape)?))
    }

    fn vjp(&self, x: View, cotangent: View, _: &Context) -> Result<Matrix> {
        check_shape("the cotangent", cotangent.dim(), (x.nrows(), self.output_dim()))?;
        self.call("vjp", &[x.view(), cotangent.view()], x.raw_dim())
    }
}
