//! Fitted models on disk.

use std::path::Path;

use levelset_core::{Context, Differentiable, Matrix, Representation, Result, TrainedModel, View};
use levelset_disentangle::Factors;
use levelset_io::Output;
use levelset_models::OnnxModel;
use ndarray::Array3;
use serde::{Deserialize, Serialize};

use crate::format::{Format, Stamp};
use crate::job::has_extension;

const FORMAT: Format = Format {
    name: "levelset-model",
    version: 1,
    description: "a model.json that levelset wrote, nor an .onnx file",
};

/// A model from a `model.json` or an `.onnx` file.
#[derive(Debug)]
pub struct StoredModel {
    columns: Option<Vec<String>>,
    names: Vec<String>,
    model: Loaded,
}

#[derive(Debug)]
enum Loaded {
    Fitted(Fitted),
    Onnx(Box<OnnxModel>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fitted {
    Factors(Factors),
}

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(flatten)]
    stamp: Stamp,
    columns: Option<Vec<String>>,
    model: Fitted,
}

/// Stages a `model.json`.
pub(crate) fn write_factors(
    output: &mut Output,
    path: &Path,
    factors: &Factors,
    columns: Option<&[String]>,
) -> Result<()> {
    let (columns, model) = (columns.map(<[String]>::to_vec), Fitted::Factors(factors.clone()));
    output.compact_json(path, &File { stamp: FORMAT.stamp(), columns, model })
}

fn output_names(model: &OnnxModel) -> Vec<String> {
    let names = model.outputs().iter().flat_map(|output| {
        (0..output.columns.len()).map(move |i| {
            match output.classes.as_ref().and_then(|classes| classes.get(i)) {
                Some(class) => format!("{}_{class}", output.name),
                None if output.columns.len() == 1 => output.name.clone(),
                None => format!("{}_{i}", output.name),
            }
        })
    });
    names.collect()
}

impl StoredModel {
    /// Opens a `model.json` of this or any earlier release, or an `.onnx` file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if has_extension(path, "onnx") {
            let model = OnnxModel::open(path)?;
            return Ok(Self {
                columns: None,
                names: output_names(&model),
                model: Loaded::Onnx(Box::new(model)),
            });
        }
        let File { columns, model, .. } = FORMAT.open(path)?;
        let Fitted::Factors(factors) = &model;
        Ok(Self { columns, names: factors.names().to_vec(), model: Loaded::Fitted(model) })
    }

    /// Writes `factors` as a `model.json`, with the names of the data's `columns` if it has any.
    pub fn save(
        path: impl AsRef<Path>,
        factors: &Factors,
        columns: Option<&[String]>,
    ) -> Result<()> {
        let mut output = Output::new(&[]);
        write_factors(&mut output, path.as_ref(), factors, columns)?;
        output.commit()
    }

    /// The names of the columns that it was fitted on, if they had any.
    pub fn columns(&self) -> Option<&[String]> {
        self.columns.as_deref()
    }

    pub(crate) fn takes_nan(&self) -> bool {
        match &self.model {
            Loaded::Fitted(Fitted::Factors(factors)) => factors.takes_nan(),
            Loaded::Onnx(model) => model.routes_nan(),
        }
    }

    fn inner(&self) -> &dyn Differentiable {
        match &self.model {
            Loaded::Fitted(Fitted::Factors(factors)) => factors,
            Loaded::Onnx(model) => model.as_ref(),
        }
    }
}

impl TrainedModel for StoredModel {
    fn input_dim(&self) -> usize {
        self.inner().input_dim()
    }

    fn output_dim(&self) -> usize {
        self.inner().output_dim()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        self.inner().eval(x, cx)
    }
}

impl Differentiable for StoredModel {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        self.inner().jacobian(x, cx)
    }

    fn vjp(&self, x: View, cotangent: View, cx: &Context) -> Result<Matrix> {
        self.inner().vjp(x, cotangent, cx)
    }
}

impl Representation for StoredModel {
    fn names(&self) -> &[String] {
        &self.names
    }
}
