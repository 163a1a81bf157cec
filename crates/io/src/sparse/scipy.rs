//! The archives of `scipy.sparse.save_npz`.

use levelset_core::{Csr, Error, Result};

use super::{Entries, check_compressed, compressed};
use crate::arrays::Archive;
use crate::names::quote;
use crate::source::damaged;

/// The matrix, or `None` if the archive is of another kind.
pub fn read(archive: &mut Archive) -> Result<Option<Csr>> {
    let (Some(data), Some(_), None) =
        (archive.find("data"), archive.find("shape"), archive.find("format"))
    else {
        return Ok(None);
    };
    let Some(format) = archive.word("format")? else { return Ok(None) };
    match format.as_str() {
        "csr" | "csc" | "coo" => {}
        "bsr" | "dia" => {
            return Err(Error::input(format!(
                "the sparse format is {}; save matrix.tocsr()",
                quote(&format)
            )));
        }
        _ => return Ok(None),
    }
    let [rows, columns] = indices(archive, "shape", 2)?[..] else { unreachable!("two were read") };
    let (rows, columns) = (rows as usize, columns as usize);
    if format != "coo" {
        let by_rows = format == "csr";
        check_compressed([rows, columns], data.size)?;
        let starts = indices(archive, "indptr", 1 + if by_rows { rows } else { columns })?;
        let starts = starts.into_iter().map(|start| start as usize).collect();
        let (places, values) = (indices(archive, "indices", data.size)?, archive.read(&data)?);
        let values = values.into_raw_vec_and_offset().0;
        return compressed([rows, columns], by_rows, starts, places, values).map(Some);
    }
    let mut entries = Entries::new(rows, columns, data.size)?;
    let (row, column) = match archive.find("coords") {
        Some(_) => {
            let mut row = indices(archive, "coords", 2 * data.size)?;
            let column = row.split_off(data.size);
            (row, column)
        }
        None => (indices(archive, "row", data.size)?, indices(archive, "col", data.size)?),
    };
    for ((row, column), value) in row.into_iter().zip(column).zip(archive.read(&data)?) {
        if row as usize >= rows || column as usize >= columns {
            return Err(damaged(format!("entry ({row}, {column}) is outside {rows} × {columns}")));
        }
        entries.push(row as usize, column as usize, value)?;
    }
    entries.into_csr().map(Some)
}

/// The `count` whole numbers of the member `name`.
fn indices(archive: &mut Archive, name: &str, count: usize) -> Result<Vec<u32>> {
    let fault = || {
        Error::input(format!(
            "it lacks an array {} of {count} whole numbers; save a two-dimensional matrix with \
             scipy.sparse.save_npz",
            quote(name)
        ))
    };
    let member = archive.find(name).filter(|member| member.size == count).ok_or_else(fault)?;
    let whole = |&value: &f64| (f64::from(value as u32) == value).then_some(value as u32);
    archive.read(&member)?.iter().map(whole).collect::<Option<_>>().ok_or_else(fault)
}
