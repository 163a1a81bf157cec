//! A trained model as the methods see it: values, perhaps gradients, and a way to be stored.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use levelset_core::batch::{check_shape, check_width};
use levelset_core::{Context, Differentiable, Error, Matrix, Result, TrainedModel, View, Within};
use levelset_models::writing::Value;
use levelset_models::{Formula, Mlp, OnnxModel, Selection};
use ndarray::Array3;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A named, trained model. Clones share it, and it is evaluated once however many tasks use it.
///
/// ONNX files, formulas, networks and prediction tables are stored with the factors recovered from
/// them. Your own implementations of the traits cannot be.
#[derive(Clone)]
pub struct Model(Arc<Named>);

struct Named {
    name: String,
    kind: Kind,
}

enum Kind {
    Onnx(Box<OnnxModel>),
    Formula(Formula, Vec<String>),
    Network(Mlp),
    Predictions(Identity),
    Differentiable(Arc<dyn Differentiable>),
    ValuesOnly(Arc<dyn TrainedModel>),
    Absent(Absent),
}

/// The shape of a model that is code, where the code is not at hand.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Absent {
    inputs: usize,
    outputs: usize,
}

impl TrainedModel for Absent {
    fn input_dim(&self) -> usize {
        self.inputs
    }

    fn output_dim(&self) -> usize {
        self.outputs
    }

    fn eval(&self, _: View, _: &Context) -> Result<Matrix> {
        Err(Error::input(
            "this model is code, which was not stored; give it again when you load the file, as in Python's \
             `load(folder, models)`, or fit on its ONNX export",
        ))
    }
}

struct Identity(usize);

impl TrainedModel for Identity {
    fn input_dim(&self) -> usize {
        self.0
    }

    fn output_dim(&self) -> usize {
        self.0
    }

    fn eval(&self, x: View, _: &Context) -> Result<Matrix> {
        Ok(x.to_owned())
    }
}

impl Model {
    fn of(name: impl Into<String>, kind: Kind) -> Self {
        Self(Arc::new(Named { name: name.into(), kind }))
    }

    /// Any model. Without gradients it serves the joint method only.
    pub fn new(name: impl Into<String>, model: Arc<dyn TrainedModel>) -> Self {
        Self::of(name, Kind::ValuesOnly(model))
    }

    /// Any model with gradients.
    pub fn differentiable(name: impl Into<String>, model: Arc<dyn Differentiable>) -> Self {
        Self::of(name, Kind::Differentiable(model))
    }

    /// A model from an ONNX file. [`OnnxModel::with_column_names`] makes it find its columns by name.
    pub fn onnx(name: impl Into<String>, model: OnnxModel) -> Self {
        Self::of(name, Kind::Onnx(Box::new(model.with_non_finite_allowed(true))))
    }

    /// A network.
    pub fn network(name: impl Into<String>, model: Mlp) -> Self {
        Self::of(name, Kind::Network(model))
    }

    /// A formula over the data's `columns`, such as `length * width`.
    pub fn formula(text: &str, columns: &[String]) -> Result<Self> {
        Ok(Self::of(text, Kind::Formula(Formula::parse(text, columns)?, columns.to_vec())))
    }

    /// Stands for models that have already been run: the data's `columns` are their outputs, and a
    /// NaN is a missing prediction.
    pub fn predictions(columns: usize) -> Self {
        Self::of("the prediction table", Kind::Predictions(Identity(columns)))
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Itself, or its name and shape alone if it is code.
    pub(crate) fn without_code(&self) -> Self {
        let (inputs, outputs) = (self.input_dim(), self.output_dim());
        match self.0.kind {
            Kind::Differentiable(_) | Kind::ValuesOnly(_) => {
                Self::of(self.name(), Kind::Absent(Absent { inputs, outputs }))
            }
            _ => self.clone(),
        }
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(self.0.kind, Kind::Absent(_))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn is_predictions(&self) -> bool {
        matches!(self.0.kind, Kind::Predictions(_))
    }

    /// Whether a NaN may be passed in. If so, one that comes out is caught there.
    pub(crate) fn takes_nan(&self) -> bool {
        match &self.0.kind {
            Kind::Onnx(model) => model.routes_nan(),
            Kind::Network(_) => false,
            _ => true,
        }
    }

    /// The same, for one column.
    pub(crate) fn takes_nan_in(&self, column: usize) -> bool {
        self.as_onnx().map_or(self.takes_nan(), |model| model.routes_nan_in(column))
    }

    fn values(&self) -> &dyn TrainedModel {
        match &self.0.kind {
            Kind::Onnx(model) => model.as_ref(),
            Kind::Formula(model, _) => model,
            Kind::Network(model) => model,
            Kind::Predictions(model) => model,
            Kind::Differentiable(model) => model.as_ref(),
            Kind::ValuesOnly(model) => model.as_ref(),
            Kind::Absent(model) => model,
        }
    }

    /// Its graph, if it is an ONNX file.
    pub(crate) fn as_onnx(&self) -> Option<&OnnxModel> {
        if let Kind::Onnx(model) = &self.0.kind { Some(model) } else { None }
    }

    /// Its outputs for the rows `x`, in a graph.
    pub(crate) fn written<'a>(&self, x: Value<'a>) -> Result<Value<'a>> {
        match &self.0.kind {
            Kind::Onnx(model) => model.written(x).within(self.name()),
            Kind::Formula(formula, _) => Ok(formula.written(x)),
            Kind::Network(network) => Ok(network.written(x)),
            Kind::Predictions(_) => Ok(x),
            Kind::Differentiable(_) | Kind::ValuesOnly(_) | Kind::Absent(_) => {
                Err(Error::input(format!(
                    "{} is code, which an ONNX file cannot hold; fit on the models' ONNX exports, or on their predictions",
                    self.name()
                )))
            }
        }
    }

    /// The model's gradients, or why it has none.
    pub(crate) fn gradients(&self) -> Result<&dyn Differentiable> {
        let none =
            |why: &str| Err(Error::input(format!("{} has no gradients: {why}", self.name())));
        match &self.0.kind {
            Kind::Onnx(model) => match (model.gradient_obstacle(), model.integer_input()) {
                (Some(operator), _) => {
                    none(&format!("it holds a tree ensemble or another step ({operator})"))
                }
                (_, Some(input)) => none(&format!("its input '{input}' takes whole numbers")),
                (None, None) => Ok(model.as_ref()),
            },
            Kind::Formula(model, _) => Ok(model),
            Kind::Network(model) => Ok(model),
            Kind::Differentiable(model) => Ok(model.as_ref()),
            Kind::Predictions(_) => none("it holds outputs only"),
            Kind::Absent(_) => none("it is code, which was not stored"),
            Kind::ValuesOnly(_) => none("it gives values only, which FiniteDifference can adapt"),
        }
    }
}

impl TrainedModel for Model {
    fn input_dim(&self) -> usize {
        self.values().input_dim()
    }

    fn output_dim(&self) -> usize {
        self.values().output_dim()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        let checked = || {
            check_width(x, self.input_dim())?;
            let y = self.values().eval(x, cx)?;
            check_shape("the output", y.dim(), (x.nrows(), self.output_dim()))?;
            Ok(y)
        };
        checked().within(self.name())
    }
}

impl Differentiable for Model {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        let (y, jacobian) = self.gradients()?.jacobian(x, cx).within(self.name())?;
        let expected = (x.nrows(), self.output_dim(), self.input_dim());
        check_shape("the output", y.dim(), (expected.0, expected.1)).within(self.name())?;
        if jacobian.dim() != expected {
            let fault = format!("the Jacobian is {:?}, but must be {expected:?}", jacobian.dim());
            return Err(Error::input(fault).within(self.name()));
        }
        Ok((y, jacobian))
    }

    fn vjp(&self, x: View, cotangent: View, cx: &Context) -> Result<Matrix> {
        let pulled = self.gradients()?.vjp(x, cotangent, cx).within(self.name())?;
        check_shape("the gradient", pulled.dim(), x.dim()).within(self.name())?;
        Ok(pulled)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.name()).finish()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    Onnx {
        name: String,
        base64: String,
        /// Without it, the graph takes all the columns in order.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reads: Option<Selection>,
    },
    Formula {
        text: String,
        columns: Vec<String>,
    },
    Network {
        name: String,
        network: Mlp,
    },
    Predictions {
        columns: usize,
    },
    Code {
        name: String,
        shape: Absent,
    },
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = self.name().to_owned();
        match &self.0.kind {
            Kind::Onnx(model) => Stored::Onnx {
                name,
                base64: STANDARD.encode(model.to_bytes()),
                reads: model.selection().cloned(),
            },
            Kind::Formula(_, columns) => Stored::Formula { text: name, columns: columns.clone() },
            Kind::Network(network) => Stored::Network { name, network: network.clone() },
            Kind::Predictions(Identity(columns)) => Stored::Predictions { columns: *columns },
            Kind::Absent(shape) => Stored::Code { name, shape: *shape },
            Kind::Differentiable(_) | Kind::ValuesOnly(_) => {
                return Err(serde::ser::Error::custom(format!(
                    "{name} is code, which cannot be stored; fit on its predictions, or export it \
                     to ONNX"
                )));
            }
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::Error;
        match Stored::deserialize(deserializer)? {
            Stored::Onnx { name, base64, reads } => {
                let bytes = STANDARD.decode(base64).map_err(Error::custom)?;
                let model = OnnxModel::from_bytes(&bytes)
                    .and_then(|model| reads.into_iter().try_fold(model, OnnxModel::with_selection));
                let model = model.within(&name).map_err(Error::custom)?;
                Ok(Self::onnx(name, model))
            }
            Stored::Formula { text, columns } => {
                Self::formula(&text, &columns).map_err(Error::custom)
            }
            Stored::Network { name, network } => Ok(Self::network(name, network)),
            Stored::Predictions { columns } => Ok(Self::predictions(columns)),
            Stored::Code { name, shape } => Ok(Self::of(name, Kind::Absent(shape))),
        }
    }
}
