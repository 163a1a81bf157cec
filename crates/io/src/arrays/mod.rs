//! NumPy's array files.

mod npy;
mod npz;

use std::io::Read;

use levelset_core::{Context, Error, Result, message};
use ndarray::{Array2, ArrayD};

use crate::names::{quote, select};
use crate::precision::{Precision, Real, first_refused};
use crate::source::{self, Seekable, Source};
use crate::{Input, PointTable, ReadOptions, TextColumn, limits, sparse};
use npy::Npy;
pub(crate) use npz::{Archive, Member};

/// The numeric members of a `.npz` file, or the one array of a `.npy` file under the file's stem.
///
/// Shapes and values are as stored, NaN and infinities included. The layout is standard.
pub fn read_arrays(input: impl Into<Input>, cx: &Context) -> Result<Vec<(String, ArrayD<f64>)>> {
    let input = input.into();
    source::read(&input, cx, |source| match source {
        Source::Npy(bytes) => {
            let name = input.name().file_stem().unwrap_or_default().to_string_lossy().into_owned();
            Ok(vec![(name, Npy::open(bytes)?.read()?)])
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
        _ => Err(Error::input("it is not a .npy or .npz file")),
    })
}

pub(crate) fn npy_table(
    mut bytes: impl Read,
    options: &ReadOptions,
    precision: Precision,
) -> Result<PointTable> {
    match npy::read_plain_header(&mut bytes)? {
        Some(header) if options.text_suffices && npy::is_text(&header) => {
            let cells = npy::read_text(header, bytes)?;
            let points = Array2::<f64>::zeros((cells.len(), 0)).into();
            let (identifiers, (notes, empty_rows)) =
                (vec![TextColumn::new("column_0", cells)], Default::default());
            Ok(PointTable { points, names: None, identifiers, notes, empty_rows })
        }
        header => read_table(Npy::after(header, bytes)?, options, precision),
    }
}

pub(crate) fn npz_table(
    file: Seekable,
    wanted: Option<&str>,
    options: &ReadOptions,
    precision: Precision,
) -> Result<PointTable> {
    let mut archive = Archive::open(file)?;
    if wanted.is_none()
        && let Some(entries) = sparse::scipy::read(&mut archive)?
    {
        return into_table(entries.into_dense()?.into_dyn(), options);
    }
    let member = archive.choose(wanted)?;
    let mut table = archive.with_array(&member, |array| read_table(array, options, precision))?;
    if wanted.is_none() && archive.numeric.len() > 1 {
        let note = format!("read the array {}; FILE.npz:NAME picks another", quote(&member.name));
        table.notes.insert(0, note);
    }
    Ok(table)
}

fn read_table(
    array: Npy<impl Read>,
    options: &ReadOptions,
    precision: Precision,
) -> Result<PointTable> {
    if precision == Precision::Stored && array.is_single() {
        into_table(array.read::<f32>()?, options)
    } else {
        into_table(array.read::<f64>()?, options)
    }
}

/// The chosen columns of an array in standard layout, checked.
pub(crate) fn into_table<T: Real>(array: ArrayD<T>, options: &ReadOptions) -> Result<PointTable> {
    let shape = array.shape().to_vec();
    if shape.is_empty() || array.is_empty() {
        return Err(Error::input(format!(
            "the array has the shape {shape:?}, but needs at least one row and one column"
        )));
    }
    let (rows, mut width, mut notes) = (shape[0], array.len() / shape[0], Vec::new());
    if shape.len() > 2 {
        notes.push(format!("flattened each row of shape {:?} to {width} columns", &shape[1..]));
    }
    let length = array.len();
    let (mut values, offset) = array.into_raw_vec_and_offset();
    values.drain(..offset.unwrap_or(0));
    values.truncate(length);
    let columns = select(None, width, &options.columns)?;
    if !columns.is_empty() {
        keep_columns(&mut values, width, &columns);
        width = columns.len();
    }
    if let Some((at, value)) = first_refused(&values, options.missing_allowed) {
        let (row, column) = (at / width, at % width);
        let cure =
            if value.is_nan() { options.cure() } else { "correct it or remove the row".into() };
        let column = columns.get(column).unwrap_or(&column);
        let fault = message!["row {row}, column {column} (counting from 0) is {value}; ", cure];
        return Err(Error::input(fault));
    }
    let values = Array2::from_shape_vec((rows, width), values).expect("one value per cell");
    let (identifiers, empty_rows) = Default::default();
    Ok(PointTable { points: T::cloud(values), names: None, identifiers, notes, empty_rows })
}

/// In place: a shortened row never reaches the rows after it.
pub(crate) fn keep_columns<T: Copy>(values: &mut Vec<T>, width: usize, columns: &[usize]) {
    let (rows, mut kept) = (values.len() / width, Vec::new());
    for row in 0..rows {
        kept.clear();
        kept.extend(columns.iter().map(|column| values[row * width + column]));
        values[row * columns.len()..][..columns.len()].copy_from_slice(&kept);
    }
    values.truncate(rows * columns.len());
    values.shrink_to_fit();
}
