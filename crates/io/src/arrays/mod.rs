//! NumPy's array files.

mod npy;
mod npz;

use std::io::Read;

use levelset_core::{Context, Error, Result};
use ndarray::ArrayD;

use crate::names::quote;
use crate::precision::Precision;
use crate::source::{self, Source};
use crate::table::{Array, SparseTable};
use crate::{Input, ReadOptions, SeekableFile, Table, sparse};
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
            archive.read_all(&members)
        }
        _ => Err(Error::input("it is not a .npy or .npz file")),
    })
}

pub(crate) fn open_npy(
    mut bytes: impl Read,
    options: &ReadOptions,
    precision: Precision,
) -> Result<Array> {
    match npy::read_plain_header(&mut bytes)? {
        Some(header) if options.text_sufficient && npy::is_text(&header) => {
            Array::of_text(npy::read_text(header, bytes)?)
        }
        header => decode(Npy::after(header, bytes)?, precision),
    }
}

pub(crate) fn open_npz(
    file: SeekableFile,
    wanted: Option<&str>,
    names: &[String],
    precision: Precision,
) -> Result<Table> {
    let mut archive = Archive::open(file)?;
    if wanted.is_none()
        && let Some(matrix) = sparse::scipy::read(&mut archive)?
    {
        return SparseTable::new(matrix, None, Vec::new()).map(Table::from);
    }
    let members = if wanted.is_none() { archive.serving(names)? } else { Vec::new() };
    let member = match &members[..] {
        [] => archive.choose(wanted)?,
        [only] => only.clone(),
        several => return Array::joined(&archive.read_all(several)?).map(Table::from),
    };
    let mut array = archive.with_array(&member, |array| decode(array, precision))?;
    array.subject = Some(npz::subject(&member.name));
    if wanted.is_none() && archive.numeric.len() > 1 {
        let note = format!("read the array {}; FILE.npz:NAME picks another", quote(&member.name));
        array.notes.insert(0, note);
    }
    Ok(array.into())
}

fn decode(array: Npy<impl Read>, precision: Precision) -> Result<Array> {
    if precision == Precision::Stored && array.is_single() {
        Array::flattened(array.read::<f32>()?)
    } else {
        Array::flattened(array.read::<f64>()?)
    }
}
