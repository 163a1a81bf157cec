//! The elements of an AnnData file, as anndata has written them since its version 0.7.

use levelset_core::{Error, Result};

use super::file::File;
use crate::names::{list, made_unique, quote};
use crate::source::damaged;
use crate::table::SparseTable;
use crate::{Column, Table, TextColumn, unread};

/// The groups whose members have a row for each cell.
const OF_CELLS: [&str; 4] = ["layers", "obsm", "obsp", "obs"];

/// The element `member`, or the column `FRAME/NAME` of a data frame.
pub fn read(file: &File, member: &str) -> Result<Table> {
    if !file.is_group("obs") {
        return Err(unread::named(
            "an AnnData file from before 2020",
            "open it with anndata, and use write_h5ad",
        ));
    }
    let (parent, name) = member.rsplit_once('/').unwrap_or(("", member));
    if is_frame(file, member) {
        return frame(file, member, &file.words(member, "column-order"));
    }
    if is_frame(file, parent) && name.split(',').all(|own| file.has(&format!("{parent}/{own}"))) {
        let names: Vec<String> = name.split(',').map(String::from).collect();
        return Ok(frame(file, parent, &names)?.picking(Some(name.to_owned())));
    }
    let kind = [file.words(member, "encoding-type"), file.words(member, "h5sparse_format")]
        .concat()
        .concat();
    let is_sparse = kind.starts_with("csr") || kind.starts_with("csc");
    if !is_sparse && !file.holds_numbers(member) {
        return Err(lacking(file, member, parent));
    }
    let rows = match parent {
        "" | "raw" | "layers" | "obsm" | "obsp" => vec![index(file, "obs")?],
        "varm" | "varp" => vec![index(file, "var")?],
        _ => Vec::new(),
    };
    let names = |width: usize| match parent {
        "" | "layers" => index(file, "var").map(|own| Some(made_unique(own.cells))),
        "raw" => index(file, "raw/var").map(|own| Some(made_unique(own.cells))),
        "obsp" | "varp" => Ok(None),
        _ => Ok(Some((0..width).map(|place| format!("{name}_{place}")).collect())),
    };
    let table = if is_sparse {
        let shape = file.pair(member, "shape").or_else(|| file.pair(member, "h5sparse_shape"));
        let matrix = file.compressed(
            member,
            shape.ok_or_else(|| damaged("a matrix has no shape"))?,
            kind.starts_with("csr"),
        )?;
        let names = names(matrix.shape().1)?;
        SparseTable::new(matrix, names, rows)?.into()
    } else {
        let points = file.matrix(member)?;
        let names = names(points.view().ncols())?;
        Table::from_points(points, names, rows)?
    };
    Ok(Table::of_measurements(table))
}

fn lacking(file: &File, member: &str, parent: &str) -> Error {
    let group = [member, parent].into_iter().find(|own| OF_CELLS.contains(own));
    let groups = group.as_ref().map_or(&OF_CELLS[..], std::slice::from_ref);
    let whole =
        ["X", "raw/X"].into_iter().filter(|own| group.is_none() && file.has(own)).map(String::from);
    let members = groups.iter().flat_map(|own| file.members(own)).filter(|own| !own.contains("/_"));
    let known: Vec<String> = whole.chain(members).collect();
    let others = if known.is_empty() { "nothing else there".into() } else { list(&known) };
    Error::input(format!(
        "it has no matrix or column {}; choose one as FILE:MEMBER. It has {others}",
        quote(member)
    ))
}

fn is_frame(file: &File, path: &str) -> bool {
    !path.is_empty() && !file.words(path, "_index").is_empty()
}

/// The names of a frame's rows.
fn index(file: &File, frame: &str) -> Result<TextColumn> {
    let name = file.words(frame, "_index").concat();
    let cells = text(file, frame, &name)?;
    Ok(TextColumn::new(if name == "_index" { "" } else { &name }, cells))
}

fn frame(file: &File, path: &str, names: &[String]) -> Result<Table> {
    let TextColumn { name: index_name, cells } = index(file, path)?;
    let mut columns = vec![Column::text(&index_name, cells)];
    for name in names.iter().filter(|name| **name != index_name) {
        let own = format!("{path}/{name}");
        let (values, mask) = values_and_mask(file, &own)?;
        if file.holds_numbers(&values) && coding(file, path, name).is_none() {
            let mut values = file.numbers(&values, |value| value)?;
            values.iter_mut().zip(mask).filter(|own| own.1).for_each(|own| *own.0 = f64::NAN);
            columns.push(Column::numbers(name, values));
        } else {
            columns.push(Column::text(name, text(file, path, name)?));
        }
    }
    Table::from_columns(columns)
}

/// The paths of a categorical column's codes and categories.
fn coding(file: &File, frame: &str, name: &str) -> Option<[String; 2]> {
    let (own, early) = (format!("{frame}/{name}"), format!("{frame}/__categories/{name}"));
    let forms = [[format!("{own}/codes"), format!("{own}/categories")], [own, early]];
    forms.into_iter().find(|form| form.iter().all(|path| file.has(path)))
}

/// The path of an array's values, and which of them are missing if it is of a nullable type.
fn values_and_mask(file: &File, path: &str) -> Result<(String, Vec<bool>)> {
    let mask = format!("{path}/mask");
    if !file.has(&mask) {
        return Ok((path.to_owned(), Vec::new()));
    }
    Ok((format!("{path}/values"), file.numbers(&mask, |value| value != 0.0)?))
}

/// A frame's column as text, in which a missing value is empty.
fn text(file: &File, frame: &str, name: &str) -> Result<Vec<String>> {
    let cells = |path: &str| {
        let (values, mask) = values_and_mask(file, path)?;
        let mut cells = file.text(&values)?;
        cells.iter_mut().zip(mask).filter(|own| own.1).for_each(|own| own.0.clear());
        Ok::<_, Error>(cells)
    };
    let Some([codes, categories]) = coding(file, frame, name) else {
        return cells(&format!("{frame}/{name}"));
    };
    let (codes, categories) = (file.numbers(&codes, |code| code as i64)?, cells(&categories)?);
    crate::table::columns::check_text_cells(codes.len(), 1)?;
    let cell = |code: i64| match usize::try_from(code) {
        Ok(at) => categories
            .get(at)
            .cloned()
            .ok_or_else(|| damaged(format!("{frame}/{name} has a code without a category"))),
        Err(_) => Ok(String::new()),
    };
    codes.into_iter().map(cell).collect()
}
