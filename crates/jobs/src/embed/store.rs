//! An embedding's `model.json`. A large one keeps its two arrays in `.npy` files beside it.

use std::path::{Path, PathBuf};

use levelset_core::{Context, Error, PointCloud, Points, Result, Within, with_points};
use levelset_explain::Featurizer;
use levelset_io::{Input, ReadOptions, read_dataset, read_points};
use levelset_manifold::{EmbeddingModel, ModelOutline};
use ndarray::Axis;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::format::{Format, Stamp};
use crate::job::Recipe;

pub(crate) const FORMAT: Format = Format {
    name: "levelset-embedding-model",
    version: 2,
    description: "the model.json of levelset embed",
};

/// The most numbers that a model keeps within its JSON.
const MOST_INLINE: usize = 1_000_000;

#[derive(Serialize, Deserialize)]
struct File<M> {
    #[serde(flatten)]
    stamp: Stamp,
    columns: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    featurizer: Option<Featurizer>,
    #[serde(default, skip_serializing_if = "Recipe::is_empty")]
    preparation: Recipe,
    model: Held<M>,
}

/// How a model finds its input in a file.
#[derive(Debug, Default)]
pub(crate) struct Reads {
    pub(crate) columns: Option<Vec<String>>,
    /// What made those columns, if it was fitted on a trajectory.
    pub(crate) featurizer: Option<Featurizer>,
    pub(crate) recipe: Recipe,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Held<M> {
    Whole(M),
    Apart { outline: ModelOutline, points: Beside, table: Beside },
}

#[derive(Serialize, Deserialize)]
struct Beside {
    file: PathBuf,
    checksum: String,
}

/// Tells one run's array from another's. Each row is hashed in the manner of FNV-1a, a number at a
/// time from its index, and the rows' hashes are added.
fn checksum(values: Points) -> String {
    let mix = |hash: u64, value: f64| {
        (hash ^ value.to_bits()).wrapping_mul(0x100_0000_01b3).rotate_left(29)
    };
    let sum = with_points!(values, x => {
        let rows = x.axis_iter(Axis(0)).into_par_iter().enumerate();
        rows.map(|(i, row)| row.iter().fold(i as u64, |hash, &v| mix(hash, Into::into(v)))).reduce(|| 0, u64::wrapping_add)
    });
    format!("{sum:016x}")
}

/// The arrays that a large model at `path` keeps beside it.
fn arrays_beside(path: &Path) -> [PathBuf; 2] {
    ["points.npy", "table.npy"].map(|extension| path.with_extension(extension))
}

/// The JSON of a model that is kept at `path`, and for a large one the paths of its points and its table.
pub(crate) fn outline(
    path: &Path,
    model: &EmbeddingModel,
    Reads { columns, featurizer, recipe }: Reads,
) -> Result<(Vec<u8>, Option<[PathBuf; 2]>)> {
    let (outline, points, table) = model.parts();
    let is_large = points.nrows() * points.ncols() + table.len() > MOST_INLINE;
    let arrays = (is_large && !model.takes_distances()).then(|| arrays_beside(path));
    let beside = |path: &Path, values: Points| Beside {
        file: path.file_name().unwrap_or_default().into(),
        checksum: checksum(values),
    };
    let model = arrays.as_ref().map_or(Held::Whole(model), |paths| Held::Apart {
        outline: outline.clone(),
        points: beside(&paths[0], points),
        table: beside(&paths[1], table.into()),
    });
    let json = serde_json::to_vec(&File {
        stamp: FORMAT.stamp(),
        columns,
        featurizer,
        preparation: recipe,
        model,
    });
    Ok((json.map_err(|error| Error::External(Box::new(error)))?, arrays))
}

impl Beside {
    /// Only the name counts, so that a model reads nothing outside its own folder.
    fn input(&self, model: &Input) -> Input {
        model.beside(self.file.file_name().unwrap_or_default())
    }

    fn check(&self, values: Points) -> Result<()> {
        if checksum(values) == self.checksum {
            return Ok(());
        }
        Err(Error::input(format!(
            "{} is not the file that was saved with this model; restore it, or fit again",
            self.file.display()
        )))
    }
}

/// The model, its input, and the files beside it that it reads.
pub(crate) fn open(input: &Input, cx: &Context) -> Result<(EmbeddingModel, Reads, Vec<PathBuf>)> {
    let File { columns, featurizer, preparation, model, .. } = FORMAT.open(input)?;
    preparation.fitted.iter().try_for_each(|fitted| fitted.check()).within(input.display())?;
    let reads = Reads { columns, featurizer, recipe: preparation };
    let (outline, points, table) = match model {
        Held::Whole(model) => return Ok((model, reads, Vec::new())),
        Held::Apart { outline, points, table } => (outline, points, table),
    };
    let arrays = [points.input(input), table.input(input)];
    let assemble = || {
        let cloud: PointCloud = read_points(&arrays[0], &ReadOptions::default(), cx)?.points;
        let values = read_dataset(&arrays[1], &ReadOptions::default(), cx)?.values;
        points.check(cloud.view())?;
        table.check(values.view().into())?;
        EmbeddingModel::from_parts(outline, cloud, values)
    };
    let model =
        assemble().within(format!("{}, which keeps two arrays beside it", input.display()))?;
    Ok((model, reads, arrays.iter().filter_map(Input::path).map(Path::to_owned).collect()))
}
