//! Fitted models on disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use levelset_core::{
    Context, Differentiable, Error, Features, Matrix, Representation, Result, TrainedModel, View,
    Within,
};
use levelset_disentangle::{Factors, Model};
use levelset_edit::{Erasure, Traversal};
use levelset_explain::Featurizer;
use levelset_io::{Contents, Input, Output, OutputFile};
use levelset_manifold::EmbeddingModel;
use levelset_models::feeding::columns_for;
use levelset_models::{FiniteDifference, NamedInput, OnnxModel, RowLayout, list_names};
use levelset_prepare::Prepared;
use ndarray::Array3;
use serde::{Deserialize, Serialize};

use crate::embed::fitted::FittedEmbedding;
use crate::embed::store::{self, Reads};
use crate::format::{Format, Stamp};
use crate::job::{Recipe, has_extension};

const FORMAT: Format = Format {
    name: "levelset-model",
    version: 2,
    description: "a model.json that levelset wrote, nor an .onnx file",
};

/// A model from a `model.json` or an `.onnx` file.
#[derive(Debug)]
pub struct StoredModel {
    reads: Reads,
    names: Vec<String>,
    model: Loaded,
}

#[derive(Debug)]
enum Loaded {
    Factors(Box<Factors>),
    /// An erasure or a traversal.
    Edit(FiniteDifference),
    Onnx(Box<OnnxModel>),
    Code(Model),
    Embedding {
        model: Arc<FittedEmbedding>,
        differences: FiniteDifference,
        files: Vec<PathBuf>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fitted {
    Factors(Box<Factors>),
    Erasure(Box<Erasure>),
    Traversal(Box<Traversal>),
}

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    columns: Option<Vec<String>>,
    model: Fitted,
}

/// A `model.json`.
pub(crate) fn fitted_file(model: Fitted, columns: Option<&[String]>) -> OutputFile {
    OutputFile::json(File {
        stamp: FORMAT.stamp(),
        columns: columns.map(<[String]>::to_vec),
        model,
    })
}

pub(crate) fn factors_file(factors: &Factors, columns: Option<&[String]>) -> OutputFile {
    fitted_file(Fitted::Factors(Box::new(factors.clone())), columns)
}

/// Refuses trained models whose `files` would make a `model.json` too large to open.
pub(crate) fn check_room_for(files: &[PathBuf]) -> Result<()> {
    // Base 64 takes four bytes for three, and the rest of the model needs room too.
    const MOST_BYTES: u64 = levelset_io::JSON_BYTES * 5 / 8;
    let bytes: u64 = files.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    Err(Error::input(format!(
        "the trained models take {} MiB, and a model.json that holds more than {} MiB of them could not \
         be opened; pass their outputs as predictions, which transform can write",
        bytes >> 20,
        MOST_BYTES >> 20
    )))
}

/// The model that `input` holds, if it is code.
pub(crate) fn code(input: &Input) -> Option<Model> {
    fn model(name: &str, contents: &Contents) -> Option<Model> {
        match contents {
            Contents::Model(model) => Some(Model::new(name, model.clone())),
            Contents::Differentiable(model) => Some(Model::differentiable(name, model.clone())),
            Contents::ByName(contents) => model(name, contents),
            _ => None,
        }
    }
    model(&input.name().to_string_lossy(), input.contents()?)
}

/// Whether `input` is [`code`] that finds its columns by name.
pub(crate) fn code_goes_by_name(input: &Input) -> bool {
    matches!(input.contents(), Some(Contents::ByName(_)))
}

pub(crate) fn open_onnx(input: &Input) -> Result<OnnxModel> {
    match input.contents() {
        None => OnnxModel::open(input.name()),
        Some(Contents::Bytes(bytes)) => OnnxModel::from_bytes(bytes).within(input.display()),
        Some(_) => {
            Err(Error::input("it must hold the bytes of an ONNX file").within(input.display()))
        }
    }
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
    pub fn open(input: impl Into<Input>) -> Result<Self> {
        Self::read(&input.into(), &crate::backend::context())
    }

    /// As [`open`](Self::open), within work that can be cancelled.
    pub(crate) fn read(input: &Input, cx: &Context) -> Result<Self> {
        if let Some(model) = code(input) {
            let names = match model.output_dim() {
                1 => vec![model.name().to_owned()],
                count => (0..count).map(|output| format!("{}_{output}", model.name())).collect(),
            };
            return Ok(Self { reads: Reads::default(), names, model: Loaded::Code(model) });
        }
        if has_extension(input.name(), "onnx") {
            let model = open_onnx(input)?;
            return Ok(Self {
                reads: Reads::default(),
                names: output_names(&model),
                model: Loaded::Onnx(Box::new(model)),
            });
        }
        if store::FORMAT.is_kind_of(input)? {
            let (model, mut reads, files) = store::open(input, cx)?;
            let names = model.names().to_vec();
            let model =
                Arc::new(FittedEmbedding { recipe: std::mem::take(&mut reads.recipe), model });
            let scales = model.scales();
            let differences = FiniteDifference::new(model.clone()).with_scales(scales);
            let model = Loaded::Embedding { model, differences, files };
            return Ok(Self { reads, names, model });
        }
        fn edit(model: impl Representation + 'static) -> (Vec<String>, Loaded) {
            (model.names().to_vec(), Loaded::Edit(FiniteDifference::new(Arc::new(model))))
        }
        let File { columns, model, .. } = FORMAT.open(input)?;
        let (names, model) = match model {
            Fitted::Factors(factors) => {
                let factors = factors.with_code(|name| code(&input.beside(name)))?;
                (factors.names().to_vec(), Loaded::Factors(Box::new(factors)))
            }
            Fitted::Erasure(erasure) => edit(*erasure),
            Fitted::Traversal(traversal) => edit(*traversal),
        };
        Ok(Self { reads: Reads { columns, ..Reads::default() }, names, model })
    }

    /// Writes `factors` as a `model.json`, with the names of the data's `columns` if it has any.
    pub fn save(
        path: impl AsRef<Path>,
        factors: &Factors,
        columns: Option<&[String]>,
    ) -> Result<()> {
        let mut output = Output::new(&[]);
        output.add(path.as_ref(), &factors_file(factors, columns))?;
        output.commit().map(drop)
    }

    /// As [`save`](Self::save), for an embedding. Past a million numbers, its two arrays go in `.npy`
    /// files beside `path`.
    pub fn save_embedding(
        path: impl AsRef<Path>,
        model: &EmbeddingModel,
        columns: Option<&[String]>,
    ) -> Result<()> {
        let mut output = Output::new(&[]);
        let reads = Reads { columns: columns.map(<[_]>::to_vec), ..Reads::default() };
        let (json, arrays) = store::outline(path.as_ref(), model, reads)?;
        let (_, points, table) = model.parts();
        for (path, values) in arrays.iter().flatten().zip([points, table.into()]) {
            output.points(path, values)?;
        }
        output.bytes(path.as_ref(), &json)?;
        output.commit().map(drop)
    }

    /// The embedding, if that is what was stored. It takes rows that have been [prepared](Self::preparation).
    pub fn embedding(&self) -> Option<&EmbeddingModel> {
        self.fitted_embedding().map(|own| &own.model)
    }

    /// What is done to the rows before they are embedded. [`place`](Self::place) includes it.
    pub fn preparation(&self) -> Option<&Prepared> {
        self.recipe()?.fitted.as_ref()
    }

    fn fitted_embedding(&self) -> Option<&FittedEmbedding> {
        if let Loaded::Embedding { model, .. } = &self.model { Some(model) } else { None }
    }

    pub(crate) fn recipe(&self) -> Option<&Recipe> {
        self.fitted_embedding().map(|own| &own.recipe)
    }

    /// Whether some of its inputs mark the categories of a column.
    pub fn has_categories(&self) -> bool {
        self.recipe().is_some_and(|recipe| !recipe.categories.is_empty())
    }

    /// As [`place`](Self::place), for rows that may be sparse.
    ///
    /// # Errors
    /// As that.
    pub fn place_features(
        &self,
        x: Features,
        cx: &Context,
    ) -> Result<(Matrix, Option<Vec<usize>>)> {
        match self.fitted_embedding() {
            Some(model) => {
                model.place(x, cx).map(|placed| (placed.coordinates, Some(placed.far_rows)))
            }
            None => self.place(x.into_matrix().view(), cx),
        }
    }

    /// The outputs for the rows `x`, and those of the rows that are unlike the rows of the fit, so
    /// that their outputs are a guess. An ONNX file, or factors of format version 1, cannot tell.
    ///
    /// # Errors
    /// As [`eval`](TrainedModel::eval).
    pub fn place(&self, x: View, cx: &Context) -> Result<(Matrix, Option<Vec<usize>>)> {
        match &self.model {
            Loaded::Factors(factors) => factors.place(x, cx),
            Loaded::Embedding { model, .. } => {
                model.place_view(x, cx).map(|placed| (placed.coordinates, Some(placed.far_rows)))
            }
            _ => Ok((self.eval(x, cx)?, None)),
        }
    }

    /// The factors, if that is what was stored.
    pub fn factors(&self) -> Option<&Factors> {
        match &self.model {
            Loaded::Factors(factors) => Some(factors),
            _ => None,
        }
    }

    /// The factors that are classes, and for each of the rows `x` the probability of its class in each.
    ///
    /// # Errors
    /// If it has no classes, and as [`eval`](TrainedModel::eval).
    pub fn confidence(&self, x: View, cx: &Context) -> Result<(Vec<String>, Matrix)> {
        match self.factors().filter(|factors| !factors.class_factors().is_empty()) {
            Some(factors) => Ok((factors.class_factors(), factors.confidence(x, cx)?)),
            None => Err(Error::input("only classes have a confidence, and this model gives none")),
        }
    }

    pub(crate) fn files_beside(&self) -> &[PathBuf] {
        match &self.model {
            Loaded::Embedding { files, .. } => files,
            Loaded::Onnx(model) => model.side_files(),
            _ => &[],
        }
    }

    fn check_smooth(&self) -> Result<()> {
        if matches!(self.model, Loaded::Edit(_)) {
            return Err(Error::input(
                "the maps of erase and traverse have no Jacobian; leave it out",
            ));
        }
        if self.embedding().is_none_or(EmbeddingModel::is_smooth) {
            return Ok(());
        }
        Err(Error::input(
            "this embedding places rows by steps that have no derivative; Diffusion Maps, LLE, LTSA \
             and Hessian eigenmaps have one",
        ))
    }

    /// The names of the columns that it was fitted on, if they had any.
    pub fn columns(&self) -> Option<&[String]> {
        self.reads.columns.as_deref()
    }

    /// The inputs of an ONNX file, or the columns that it was fitted on if they had names.
    pub fn inputs(&self) -> Vec<NamedInput> {
        match &self.model {
            Loaded::Onnx(model) => model.inputs().to_vec(),
            _ => self.columns().unwrap_or_default().iter().map(NamedInput::column).collect(),
        }
    }

    /// The places, among a table's columns with these `names`, of those that it reads, in the order
    /// in which it takes them. `None` if it has no names to go by, and takes all in order.
    ///
    /// # Errors
    /// If a column that it names is missing, or a name fits two.
    pub fn find_columns(&self, names: &[String]) -> Result<Option<Vec<usize>>> {
        match (columns_for(&self.inputs(), names, false)?, self.columns()) {
            (None, Some(own)) => Err(Error::input(format!(
                "the model was fitted on the columns {}, but the data has {}; rename them",
                list_names(own),
                list_names(names)
            ))),
            (places, _) => Ok(places),
        }
    }

    /// Takes the sizes that an ONNX file leaves open from these `rows`. Until then it has no inputs or outputs.
    ///
    /// # Errors
    /// If the rows do not settle them.
    pub fn settle_sizes(&mut self, rows: RowLayout) -> Result<()> {
        if let Loaded::Onnx(model) = &mut self.model {
            model.settle_sizes(rows)?;
            self.names = output_names(model);
        }
        Ok(())
    }

    /// The graph, if it is an ONNX file.
    pub fn onnx(&self) -> Option<&OnnxModel> {
        if let Loaded::Onnx(model) = &self.model { Some(model) } else { None }
    }

    /// Says why some of its derivatives are zero and mean nothing, if that is so.
    pub fn jacobian_note(&self) -> Option<String> {
        let model = self.onnx().filter(|model| model.integer_input().is_some())?;
        Some(format!(
            "The Jacobian is zero for {}, since tokens and other whole numbers have no values between them. \
             For a slope, export the model from its embeddings on.",
            list_names(model.integer_inputs())
        ))
    }

    pub(crate) fn has_integer_input(&self) -> bool {
        self.onnx().is_some_and(|model| model.integer_input().is_some())
    }

    /// What turns frames into its rows, if it was fitted on a trajectory.
    pub fn featurizer(&self) -> Option<&Featurizer> {
        self.reads.featurizer.as_ref()
    }

    pub(crate) fn takes_nan(&self) -> bool {
        match &self.model {
            Loaded::Factors(factors) => factors.takes_nan(),
            Loaded::Onnx(model) => model.routes_nan(),
            Loaded::Code(_) => true,
            Loaded::Embedding { .. } | Loaded::Edit(_) => false,
        }
    }

    fn inner(&self) -> &dyn Differentiable {
        match &self.model {
            Loaded::Factors(factors) => factors.as_ref(),
            Loaded::Onnx(model) => model.as_ref(),
            Loaded::Code(model) => model,
            Loaded::Embedding { differences, .. } | Loaded::Edit(differences) => differences,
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
        self.check_smooth()?;
        self.inner().jacobian(x, cx)
    }

    fn vjp(&self, x: View, cotangent: View, cx: &Context) -> Result<Matrix> {
        self.check_smooth()?;
        self.inner().vjp(x, cotangent, cx)
    }
}

impl Representation for StoredModel {
    fn names(&self) -> &[String] {
        &self.names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trained_models_that_no_model_file_could_hold_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let files = ["a.onnx", "b.onnx"].map(|name| folder.path().join(name));
        for file in &files {
            std::fs::File::create(file).unwrap().set_len(400 << 20).unwrap();
        }
        assert!(check_room_for(&files[..1]).is_ok());
        assert!(check_room_for(&files).unwrap_err().to_string().contains("take 800 MiB"));
    }
}
