//! The names, order and format of the tables that jobs read and write.

use std::path::Path;

use levelset_core::{Result, View};
use levelset_io::{Output, TextColumn};

/// The columns' own names. Without a header they are x0, x1 and so on.
pub(crate) fn column_names(names: Option<&[String]>, count: usize) -> Vec<String> {
    names
        .map_or_else(|| (0..count).map(|column| format!("x{column}")).collect(), <[String]>::to_vec)
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Stages `values` as `.npy` or CSV, by the extension of `path`.
pub(crate) fn write_table(
    output: &mut Output,
    path: &Path,
    identifiers: &[TextColumn],
    names: &[String],
    values: View,
) -> Result<()> {
    if has_extension(path, "npy") {
        output.npy(path, values.into_dyn())
    } else {
        output.csv(path, identifiers, names, values)
    }
}
