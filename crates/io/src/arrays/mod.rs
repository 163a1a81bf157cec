//! NumPy's array files.

mod npy;
mod npz;

use std::fs::File;
use std::path::Path;

use levelset_core::{Error, Result};
use ndarray::{ArrayD, Axis};

use crate::names::{quote, select};
use crate::source::{self, Bytes, Source};
use crate::{Dataset, ReadOptions, limits};
use npz::Archive;

/// The numeric members of a `.npz` file, or the one array of a `.npy` file under the file's stem.
///
/// Shapes and values are as stored, NaN and infinities included. The layout is standard.
pub fn read_arrays(path: impl AsRef<Path>) -> Result<Vec<(String, ArrayD<f64>)>> {
    let path = path.as_ref();
    source::read(path, |source| match source {
        Source::Text(_) => Err(Error::input("it is not a .npy or .npz file")),
        Source::Npy(bytes) => {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            Ok(vec![(name, npy::read(bytes)?)])
        }
        Source::Npz(file, wanted) => {
            let mut archive = Archive::open(file)?;
            let members = match wanted {
                Some(wanted) => vec![archive.choose(Some(&wanted))?],
                None => archive.numeric.clone(),
            };
            if members.iter().map(|member| member.size).sum::<usize>() > limits::VALUES {
                return Err(limits::exceeded(limits::VALUES, "numbers"));
            }
            members.iter().map(|member| Ok((member.name.clone(), archive.read(member)?))).collect()
        }
    })
}

pub(crate) fn npy_dataset(bytes: Bytes, options: &ReadOptions) -> Result<Dataset> {
    into_dataset(npy::read(bytes)?, Vec::new(), options)
}

pub(crate) fn npz_dataset(
    file: File,
    wanted: Option<&str>,
    options: &ReadOptions,
) -> Result<Dataset> {
    let mut archive = Archive::open(file)?;
    let member = archive.choose(wanted)?;
    let mut notes = Vec::new();
    if wanted.is_none() && archive.numeric.len() > 1 {
        notes.push(format!("read the array {}; FILE.npz:NAME picks another", quote(&member.name)));
    }
    into_dataset(archive.read(&member)?, notes, options)
}

fn into_dataset(
    array: ArrayD<f64>,
    mut notes: Vec<String>,
    options: &ReadOptions,
) -> Result<Dataset> {
    let shape = array.shape().to_vec();
    if shape.is_empty() || array.is_empty() {
        return Err(Error::input(format!(
            "the array has the shape {shape:?}, but needs at least one row and one column"
        )));
    }
    let width = array.len() / shape[0];
    if shape.len() > 2 {
        notes.push(format!("flattened each row of shape {:?} to {width} columns", &shape[1..]));
    }
    let mut values = array.into_shape_with_order((shape[0], width)).expect("standard layout");
    let columns = select(None, width, &options.columns)?;
    if !columns.is_empty() {
        values = values.select(Axis(1), &columns).as_standard_layout().into_owned();
    }
    let refused = |value: &f64| value.is_infinite() || (value.is_nan() && !options.missing_allowed);
    if let Some(at) = values.iter().position(refused) {
        let (row, column) = (at / values.ncols(), at % values.ncols());
        return Err(Error::input(format!(
            "row {row}, column {} (counting from 0) is {}; fill that value in or remove the row",
            columns.get(column).unwrap_or(&column),
            values[[row, column]]
        )));
    }
    Ok(Dataset { values, names: None, identifiers: Vec::new(), notes })
}
