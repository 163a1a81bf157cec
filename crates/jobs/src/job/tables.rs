//! The names and columns of the tables that jobs read.

use std::path::Path;

use levelset_core::{Context, Result};
use levelset_io::{Dataset, Input, ReadOptions, read_dataset};
use levelset_models::RowLayout;

/// The columns' own names. Without a header they are x0, x1 and so on.
pub(crate) fn column_names(names: Option<&[String]>, count: usize) -> Vec<String> {
    names
        .map_or_else(|| (0..count).map(|column| format!("x{column}")).collect(), <[String]>::to_vec)
}

/// What settles the sizes that an ONNX file leaves open.
pub(crate) fn layout(data: &Dataset) -> RowLayout<'_> {
    RowLayout { width: data.values.ncols(), names: data.names.as_deref(), arrays: &data.arrays }
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// `options`, narrowed to the columns that `wanted` picks from the header of the table in `input`.
/// A gap in another column is then no error, and a column such as `store_id` can be read.
pub(crate) fn narrowed(
    options: ReadOptions,
    input: &Input,
    cx: &Context,
    wanted: impl FnOnce(&[String]) -> Option<Vec<usize>>,
) -> Result<ReadOptions> {
    // A pipe can be read only once.
    if !input.is_stored() {
        return Ok(options);
    }
    let lenient = options.clone().with_missing_allowed(true).with_text_sufficient();
    let table = read_dataset(input, &lenient, cx)?;
    let Some(mut header) = table.names else { return Ok(options) };
    header.extend(table.identifiers.into_iter().map(|column| column.name));
    let Some(places) = wanted(&header) else { return Ok(options) };
    let names: Vec<String> = places.into_iter().map(|place| header[place].clone()).collect();
    // The reader trims the names that it is asked for, and a frame's may end in a space.
    let can_ask = names.iter().all(|name| name.trim() == name);
    Ok(if can_ask { options.with_columns(names) } else { options })
}
