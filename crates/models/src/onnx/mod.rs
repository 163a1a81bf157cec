//! ONNX models: decoded, evaluated and differentiated here, with no outside runtime.

/// An [`Error::Input`](levelset_core::Error::Input) with a formatted message.
macro_rules! fault {
    ($($message:tt)*) => {
        levelset_core::Error::input(format!($($message)*))
    };
}

/// Returns a [`fault!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(fault!($($message)*));
        }
    };
}

#[macro_use]
mod engine;

mod batching;
mod decode;
mod evaluate;
mod files;
mod functions;
mod fused;
mod gaps;
mod ops;
mod program;
mod proto;
mod selection;
mod sizes;
mod subgraphs;
mod wiring;
pub mod writing;

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use levelset_core::{Error, Message, Result, Setting, TrainedModel, Within, message};
use prost::Message as _;
use prost::bytes::Bytes;

use crate::NamedInput;
use batching::{Batching, Feed};
use engine::Kind;
use program::Program;
pub use selection::Selection;
pub use sizes::RowLayout;
use wiring::{Gaps, Wiring};

/// A limit of 2^`bits`. The fuzzers have lower ones, so that a model that is slow or large under them
/// is one that a limit missed.
#[allow(unexpected_cfgs)]
const fn limit(bits: u32) -> usize {
    1 << if cfg!(fuzzing) { bits - 10 } else { bits }
}

/// The error for a model that cannot be run because of `fault`, with the ways round it.
fn unusable(fault: impl Into<Message>) -> Error {
    let example =
        message![" (`levelset disentangle ", Setting::new("predictions").at("FILE"), "`)"];
    Error::input(message![
        fault,
        "; export the model another way, or compute its outputs elsewhere and pass them as a \
         prediction table",
        example.offered()
    ])
}

/// A model read from an ONNX file, with exact derivatives with respect to its input.
///
/// Each row of data is reshaped to the graph's input; several inputs take consecutive blocks of
/// columns, or after [`with_column_names`](Self::with_column_names) those that they are named after.
/// The floating-point outputs are flattened and joined in graph order. A float32 model is
/// computed in `f32` and a double model in `f64`. `docs/onnx.md` lists the operators and limits.
///
/// Rows go through in parallel chunks of a size that the model sets, so working memory does not
/// grow with their number. A `vjp` costs one backward pass, and a Jacobian one per output column.
///
/// ```no_run
/// use levelset_core::{Context, Differentiable, Result, View};
/// use levelset_models::OnnxModel;
///
/// fn first_slope(x: View, cx: &Context) -> Result<f64> {
///     let model = OnnxModel::open("price.onnx")?;
///     let (_values, jacobian) = model.jacobian(x, cx)?;
///     Ok(jacobian[[0, 0, 0]])
/// }
/// ```
pub struct OnnxModel {
    bytes: Bytes,
    program: Program,
    /// Made when values are first asked for.
    plan: OnceLock<fused::Plan>,
    inputs: Vec<NamedInput>,
    /// One for each input.
    feeds: Vec<Feed>,
    selection: Option<Selection>,
    batching: Batching,
    outputs: Vec<OnnxOutput>,
    gradient_obstacle: Option<String>,
    random_outputs: Vec<String>,
    gaps: Gaps,
    /// For each number that the graph takes, whether it may be NaN, once that has been asked.
    followed_gaps: Vec<OnceLock<bool>>,
    /// Set once the rows of a pass are known not to affect each other.
    rows_separate: AtomicBool,
    allows_non_finite: bool,
    side_files: Vec<PathBuf>,
}

/// One floating-point output of an [`OnnxModel`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OnnxOutput {
    /// Its name in the graph.
    pub name: String,
    /// Its columns in the joined output.
    pub columns: Range<usize>,
    /// The class label of each column, if the graph gives them.
    pub classes: Option<Vec<String>>,
}

impl OnnxModel {
    /// Reads a model, with any weights that it keeps in files beneath its own folder.
    ///
    /// # Errors
    /// If the file is damaged, is past a limit or uses operators that are not supported. The error
    /// names the file and all such operators.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let bytes = files::read_model(path)?.into();
        Self::load(bytes, Some(folder.unwrap_or(Path::new(".")))).within(path.display())
    }

    /// Reads a model that holds all its weights.
    ///
    /// # Errors
    /// As for [`open`](Self::open), and if the model refers to a side file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        files::check_size(bytes.len() as u64)?;
        Self::load(Bytes::copy_from_slice(bytes), None)
    }

    /// The model as one ONNX file, with the weights of its side files moved inside.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.bytes.to_vec()
    }

    /// The files beside the model that its weights were read from.
    #[doc(hidden)]
    pub fn side_files(&self) -> &[PathBuf] {
        &self.side_files
    }

    /// The floating-point outputs, in graph order. A ZipMap counts, and labels do not.
    pub fn outputs(&self) -> &[OnnxOutput] {
        &self.outputs
    }

    /// The tree ensemble or quantising operator, if any, that lies between the input and an output.
    /// Derivatives are then refused.
    pub fn gradient_obstacle(&self) -> Option<&str> {
        self.gradient_obstacle.as_deref()
    }

    /// The first input, if any, that takes whole numbers or booleans. The model has no values between
    /// those, so the zeros that stand for its derivatives there describe nothing.
    pub fn integer_input(&self) -> Option<&str> {
        self.integer_inputs().next().map(String::as_str)
    }

    /// All such inputs.
    #[doc(hidden)]
    pub fn integer_inputs(&self) -> impl Iterator<Item = &String> {
        self.inputs
            .iter()
            .zip(&self.feeds)
            .filter(|(_, feed)| feed.kind < Kind::F32)
            .map(|(input, _)| &input.name)
    }

    /// The outputs that are left out because they are drawn at random.
    pub fn random_outputs(&self) -> &[String] {
        &self.random_outputs
    }

    /// The file, decoded again.
    fn message(&self) -> proto::Model {
        proto::Model::decode(self.bytes.clone()).expect("it was decoded at load")
    }

    fn load(mut bytes: Bytes, folder: Option<&Path>) -> Result<Self> {
        let damaged = |reason: &dyn fmt::Display| {
            fault!("this is not a complete ONNX file ({reason}); copy or export it again")
        };
        let mut model = proto::Model::decode(bytes.clone()).map_err(|error| damaged(&error))?;
        let graph = model.graph.as_mut().ok_or_else(|| damaged(&"it has no graph"))?;
        let side_files = files::inline_weights(graph, folder, bytes.len() as u64)?;
        if !side_files.is_empty() {
            bytes = model.encode_to_vec().into();
        }
        Self::compile(bytes, model)
            .map(|model| Self { side_files, ..model })
            .map_err(|error| unusable(error.message()))
    }

    fn compile(bytes: Bytes, mut model: proto::Model) -> Result<Self> {
        functions::inline(&mut model)?;
        let (mut graph, imports) = (model.graph.unwrap_or_default(), &model.opset_import);
        subgraphs::pass_captures(&mut graph);
        // A ZipMap is declared as a sequence of maps.
        let floating = graph.output.iter().filter(|output| {
            output
                .tensor_type()
                .is_none_or(|tensor| proto::data_type::is_floating(tensor.elem_type))
        });
        let random = Wiring::new(&graph, floating.clone())?.random_outputs();
        let wiring =
            Wiring::new(&graph, floating.filter(|output| !random.contains(&output.name.as_str())))?;
        ensure!(!wiring.inputs.is_empty(), "the model has no input");
        ensure!(
            !wiring.outputs.is_empty() || random.is_empty(),
            "every output of the model is drawn at random, so none is a function of the data"
        );
        ensure!(!wiring.outputs.is_empty(), "the model has no floating-point output");
        let program = Program::new(&wiring, program::default_opset(imports)?)?;
        let feeds = Feed::all(&wiring.inputs)?;
        let inputs = wiring.inputs.iter().zip(&feeds);
        let inputs = inputs
            .map(|(input, feed)| NamedInput { name: input.name.clone(), width: feed.columns.len() })
            .collect();
        let batching = match feeds.iter().any(|feed| feed.columns.is_empty()) {
            true => Batching::default(),
            false => Batching::new(&program, &feeds, wiring.needs_single_rows())?,
        };
        let mut outputs: Vec<OnnxOutput> = Vec::new();
        for (&name, &width) in wiring.outputs.iter().zip(&batching.widths) {
            let start = outputs.last().map_or(0, |output| output.columns.end);
            let classes = wiring.classes(name).filter(|classes| classes.len() == width);
            outputs.push(OnnxOutput { name: name.into(), columns: start..start + width, classes });
        }
        let (gradient_obstacle, gaps) = (wiring.gradient_obstacle(), wiring.gaps());
        let followed =
            feeds.last().filter(|_| gaps == Gaps::Somewhere).map_or(0, |feed| feed.columns.end);
        let rows_separate = AtomicBool::new(batching.fused_rows == 1);
        Ok(Self {
            allows_non_finite: false,
            side_files: Vec::new(),
            bytes,
            program,
            plan: OnceLock::new(),
            inputs,
            feeds,
            selection: None,
            batching,
            outputs,
            gradient_obstacle,
            random_outputs: random.into_iter().map(Into::into).collect(),
            gaps,
            followed_gaps: vec![OnceLock::new(); followed],
            rows_separate,
        })
    }
}

impl fmt::Debug for OnnxModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnnxModel")
            .field("input_dim", &self.input_dim())
            .field("outputs", &self.outputs)
            .finish_non_exhaustive()
    }
}
