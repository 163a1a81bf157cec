//! The operators of `ai.onnx.ml` that prepare columns.

use levelset_core::Result;

use super::Operator::{self, One};
use super::indexing::gather;
use super::normalization::divide_unless_zero;
use super::reduce::{norm_1, norm_2};
use super::{Call, unknown};
use crate::onnx::engine::{Kind, Tensor, map, sizes};

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        // The maps stay a matrix, with one column per key.
        "ZipMap" => table,
        "Scaler" => |c| {
            let column = |name, default: f32| match c.node.floats(name) {
                [] => Ok(Tensor::scalar(default)),
                values => Tensor::vector(values),
            };
            c.run.mul(&c.run.sub(c.x()?, &column("offset", 0.0)?)?, &column("scale", 1.0)?)
        },
        "Normalizer" => normalizer,
        "Imputer" => imputer,
        "Binarizer" => |c| {
            let threshold = Tensor::scalar(c.node.float("threshold", 0.0) as f32);
            c.run.cast(&compare!(c.run, c.x()?, &threshold, gt)?, c.x()?.kind())
        },
        "ArrayFeatureExtractor" => |c| {
            let x = c.x()?;
            let y = gather(c.run, x, x.axis(-1)?, &c.input(1)?.flat())?;
            if x.rank() == 1 { y.reshape(&[1, y.count()]) } else { Ok(y) }
        },
        "LabelEncoder" => label_encoder,
        "OneHotEncoder" => one_hot_encoder,
        "FeatureVectorizer" => feature_vectorizer,
        _ => return None,
    }))
}

/// The first input as a floating-point matrix. A vector is one row.
pub fn table(c: &Call) -> Result<Tensor> {
    let x = c.run.cast(c.x()?, c.x()?.kind().max(Kind::F32))?;
    if x.rank() == 1 { x.reshape(&[1, x.count()]) } else { x.reshape(&x.dims::<2>()?) }
}

fn normalizer(c: &Call) -> Result<Tensor> {
    let x = table(c)?;
    let norm = match c.node.text("norm", "MAX")? {
        "MAX" => c.run.extreme(&x, &[1], true),
        "L1" => norm_1(c.run, &x, &[1]),
        "L2" => norm_2(c.run, &x, &[1]),
        other => Err(unknown("norm", other)),
    };
    divide_unless_zero(c.run, &x, &norm?)?.reshape(c.x()?.shape())
}

fn imputer(c: &Call) -> Result<Tensor> {
    let (x, node) = (c.x()?, c.node);
    let (marker, fill) = if x.is_real() {
        (
            node.float("replaced_value_float", 0.0),
            Tensor::vector(node.floats("imputed_value_floats"))?,
        )
    } else {
        let marker = node.int("replaced_value_int64").unwrap_or(0);
        (marker as f64, Tensor::vector(node.ints("imputed_value_int64s"))?)
    };
    let present = match marker.is_nan() {
        true => compare!(c.run, x, x, eq)?,
        false => compare!(c.run, x, &x.like(marker), ne)?,
    };
    c.run.select(&present, x, &fill)
}

/// An unknown category gives zeros, whatever the attribute `zeros` says.
fn one_hot_encoder(c: &Call) -> Result<Tensor> {
    let categories = c.node.ints("cats_int64s");
    ensure!(!categories.is_empty(), "only integer categories are supported");
    let x = c.run.cast(c.x()?, Kind::Int)?;
    let x = x.reshape(&[x.shape(), &[1]].concat())?;
    c.run.cast(&compare!(c.run, &x, &Tensor::vector(categories)?, eq)?, Kind::F32)
}

/// Each input is cut or padded with zeros to its declared width.
fn feature_vectorizer(c: &Call) -> Result<Tensor> {
    let mut blocks = Vec::new();
    for (index, width) in sizes(c.node.ints("inputdimensions"))?.into_iter().enumerate() {
        let x = c.input(index)?;
        let [_, rows, columns] = if x.rank() < 2 { [1, 1, x.count()] } else { x.around(0) };
        blocks.push(c.run.narrow(&x.reshape(&[rows, columns])?, 1, 0..width.min(columns))?);
        blocks
            .push(c.run.expand(&Tensor::scalar(0.0_f32), &[rows, width.saturating_sub(columns)])?);
    }
    c.run.concat(&blocks, 1)
}

/// Looks each value up in a table of numbers.
fn label_encoder(c: &Call) -> Result<Tensor> {
    let (run, node) = (c.run, c.node);
    let column = |side: &str| match (
        node.tensor(&format!("{side}_tensor"))?,
        node.floats(&format!("{side}_floats")),
    ) {
        (Some(tensor), _) => Ok(tensor.flat()),
        (None, []) => Tensor::vector(node.ints(&format!("{side}_int64s"))),
        (None, floats) => Tensor::vector(floats),
    };
    let (keys, values) = (column("keys")?.to_f64()?, column("values")?);
    ensure!(!keys.is_empty() && keys.len() == values.count(), "it must map numbers to numbers");
    let default = match node.tensor("default_tensor")? {
        Some(tensor) => tensor,
        None if values.is_real() => values.like(node.float("default_float", -0.0)),
        None => Tensor::scalar(node.int("default_int64").unwrap_or(-1)),
    };
    let place = |x: f64| keys.iter().rposition(|&key| key == x || key.is_nan() && x.is_nan());
    let places =
        map(run, &run.cast(c.x()?, Kind::F64)?, |x| place(x).unwrap_or(keys.len()) as i64)?;
    gather(run, &run.concat(&[values, default.flat()], 0)?, 0, &places)
}
