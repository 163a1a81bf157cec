//! HDF5 files that are not AnnData: Cell Ranger's counts, and plain arrays.

use levelset_core::{Error, Result};

use super::file::File;
use crate::names::{list, quote};
use crate::source::damaged;
use crate::sparse::tenx;
use crate::{Table, unread};

pub fn read(file: &File, member: Option<&str>) -> Result<Table> {
    if file.has("row_attrs") && file.has("col_attrs") {
        return Err(unread::named(
            "a Loom file",
            "open it with anndata.io.read_loom, and use write_h5ad",
        ));
    }
    if file.has("mod") && file.has("obs") {
        return Err(unread::named("a MuData file", "save one of its modalities with write_h5ad"));
    }
    if file.has("assays") && file.has("cell.names") {
        return Err(unread::named("an h5Seurat file", "convert it to .h5ad"));
    }
    let top = file.members("");
    if top.iter().any(|own| !file.words(own, "pandas_type").is_empty()) {
        return Err(unread::named(
            "a pandas store",
            "open it with pandas.read_hdf, and use to_parquet",
        ));
    }
    let is_counts =
        |path: &str| file.has(&format!("{path}/barcodes")) && file.has(&format!("{path}/indptr"));
    let is_table =
        |path: &String| is_counts(path) || (file.holds_numbers(path) && file.dimensions(path) > 0);
    let below = top.iter().filter(|own| !is_counts(own)).flat_map(|own| file.members(own));
    let known: Vec<String> = top.iter().cloned().chain(below).filter(is_table).collect();
    let path = match (member, &known[..]) {
        (Some(member), _) if is_table(&member.to_owned()) => member,
        (None, [only]) => only,
        (_, []) => {
            return Err(Error::input(
                "it has no array of numbers near its root; name one as FILE:GROUP/ARRAY",
            ));
        }
        (Some(member), _) => {
            return Err(Error::input(format!(
                "it has no array {}, only {}",
                quote(member),
                list(&known)
            )));
        }
        (None, _) => {
            return Err(Error::input(format!(
                "it has the arrays {}; choose one as FILE:NAME",
                list(&known)
            )));
        }
    };
    if is_counts(path) {
        counts(file, path)
    } else {
        Table::from_points(file.matrix(path)?, None, Vec::new())
    }
}

/// The columns of genes by cells are the rows of cells by genes.
fn counts(file: &File, group: &str) -> Result<Table> {
    let at = |name: &str| format!("{group}/{name}");
    let [genes, cells] = file.numbers(&at("shape"), |own| own as usize)?[..] else {
        return Err(damaged("the matrix has no shape"));
    };
    let first = |names: &[&str]| {
        names
            .iter()
            .map(|own| at(own))
            .find(|own| file.has(own))
            .map(|own| file.text(&own))
            .transpose()
    };
    let names = first(&["features/name", "gene_names"])?
        .ok_or_else(|| damaged("the genes have no names"))?;
    let matrix = file.compressed(group, [cells, genes], true)?;
    tenx::cells(matrix, file.text(&at("barcodes"))?, names, first(&["features/feature_type"])?)
}
