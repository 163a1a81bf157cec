//! The output of 10x Genomics' Cell Ranger: a matrix of genes by cells, and the names of both.

use std::path::{Path, PathBuf};

use levelset_core::{Csr, Error, Result, Within};

use super::matrix_market;
use crate::cancel::Cancel;
use crate::lines::Lines;
use crate::names::{list, made_unique};
use crate::source::{self, Source, damaged};
use crate::table::SparseTable;
use crate::{Input, Table, TextColumn, limits};

const MATRICES: [&str; 2] = ["matrix.mtx", "matrix.mtx.gz"];
const GENE_EXPRESSION: &str = "Gene Expression";

/// What stands before `matrix.mtx` in a file's name, as `GSM123_` does in an archive's downloads.
fn prefix(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    MATRICES.iter().find_map(|end| name.strip_suffix(end))
}

/// The one matrix in `folder`.
fn matrix_in(folder: &Path) -> Result<Option<PathBuf>> {
    let entries = folder.read_dir().map_err(|error| Error::io(folder, error))?;
    let mut found: Vec<PathBuf> =
        entries.flatten().map(|own| own.path()).filter(|own| prefix(own).is_some()).collect();
    found.sort();
    found.dedup_by(|a, b| prefix(a) == prefix(b));
    if found.len() > 1 {
        let names =
            found.iter().map(|own| own.file_name().unwrap_or_default().to_string_lossy().into());
        return Err(Error::input(format!(
            "it has the matrices {}; name one",
            list(&Vec::from_iter(names))
        )));
    }
    Ok(found.pop())
}

/// The cells, if `path` is such a folder or its matrix.
pub fn open(path: &Path, cancel: &Cancel) -> Result<Option<Table>> {
    let matrix = if path.is_dir() { matrix_in(path)? } else { Some(path.to_owned()) };
    let Some((matrix, prefix)) = matrix.as_deref().and_then(|own| Some((own, prefix(own)?))) else {
        return Ok(None);
    };
    let beside = |stems: &[&str]| {
        let names =
            stems.iter().flat_map(|stem| ["", ".gz"].map(|end| format!("{prefix}{stem}.tsv{end}")));
        names.map(|name| matrix.with_file_name(name)).find(|own| own.is_file())
    };
    let (barcodes, genes) = match (beside(&["barcodes"]), beside(&["features", "genes"])) {
        (Some(barcodes), Some(genes)) => {
            (read_rows(&barcodes, cancel)?, read_rows(&genes, cancel)?)
        }
        (None, None) if !path.is_dir() => return Ok(None),
        _ => {
            return Err(Error::input(
                "a matrix of genes by cells needs both barcodes.tsv and features.tsv beside it; add the one that is missing",
            ));
        }
    };
    let name = matrix.file_name().unwrap_or_default().display();
    let Source::MatrixMarket(text) = source::open_alone(matrix, cancel)? else {
        return Err(damaged(format!("{name} is not in the Matrix Market format")));
    };
    let entries = matrix_market::entries(text).within(&name)?;
    let entries = match (entries.rows, entries.columns) {
        shape if shape == (genes.len(), barcodes.len()) => entries.transposed(),
        shape if shape == (barcodes.len(), genes.len()) => entries,
        (rows, columns) => {
            return Err(Error::input(format!(
                "{name} is {rows} × {columns}, but the files beside it list {} features and {} barcodes; \
                 take all three from one run",
                genes.len(),
                barcodes.len()
            )));
        }
    };
    let column = |rows: &[Vec<String>], at: usize| {
        rows.iter().map(|row| row.get(at).cloned()).collect::<Option<Vec<_>>>()
    };
    let names = column(&genes, 1).or_else(|| column(&genes, 0)).unwrap_or_default();
    let barcodes = column(&barcodes, 0).unwrap_or_default();
    cells(entries.into_csr()?, barcodes, names, column(&genes, 2)).map(Some)
}

/// The table of `counts`, which has a row for each cell. Where the features are of several `kinds`, only genes stay.
pub fn cells(
    counts: Csr,
    barcodes: Vec<String>,
    genes: Vec<String>,
    kinds: Option<Vec<String>>,
) -> Result<Table> {
    let (rows, width) = counts.shape();
    let table = SparseTable::new(
        counts,
        Some(made_unique(genes)),
        vec![TextColumn::new("barcode", barcodes)],
    )?;
    let kinds = kinds.unwrap_or_default().into_iter().take(width).enumerate();
    let genes: Vec<usize> = kinds.filter(|own| own.1 == GENE_EXPRESSION).map(|own| own.0).collect();
    let others = (1..width).contains(&genes.len()).then(|| {
        format!(
            "left out the {} features that are not of the type {GENE_EXPRESSION}",
            width - genes.len()
        )
    });
    let table = Table::from(table.narrowed(&genes)?).of_measurements();
    Ok(table.noting(Some(format!("read the {rows} cells as rows"))).noting(others))
}

/// Lines of cells between tabs, without a header.
fn read_rows(path: &Path, cancel: &Cancel) -> Result<Vec<Vec<String>>> {
    source::read(&Input::from(path), cancel.clone(), |source| {
        let Source::Text(text) = source else { return Err(damaged("it is not text")) };
        let (mut lines, mut rows) = (Lines::new(text), Vec::new());
        while lines.advance_to_content('\0')? {
            if rows.len() == limits::TEXT_CELLS {
                return Err(limits::exceeded(limits::TEXT_CELLS, "lines"));
            }
            rows.push(lines.text.split('\t').take(3).map(|cell| cell.trim().to_owned()).collect());
        }
        Ok(rows)
    })
}
