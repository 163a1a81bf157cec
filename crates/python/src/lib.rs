//! `levelset._native`: conversions between Python's objects and the library's. `_native.pyi` has the types.

mod code;
mod commands;
mod contents;
mod parts;
mod runner;
mod stored;

use std::ffi::OsString;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_path_to_error::Segment;

pyo3::create_exception!(
    _native,
    LibraryError,
    PyValueError,
    "The library's own, as against a model's."
);

fn value_error(error: impl std::fmt::Display) -> PyErr {
    LibraryError::new_err(error.to_string())
}

/// Reads JSON. An error names the field that it is about.
fn parse<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    let value: serde_json::Value = serde_json::from_str(json).map_err(value_error)?;
    serde_path_to_error::deserialize(value).map_err(|error| {
        let mut names = error.path().iter().filter(|part| matches!(part, Segment::Map { .. }));
        let field = names.next_back().map(|field| format!("{field}: "));
        value_error(format!("{}{}", field.unwrap_or_default(), error.inner()))
    })
}

/// Runs the `levelset` command in this process, and returns its exit status.
#[pyfunction]
fn command(words: Vec<OsString>) -> u8 {
    levelset::internal::command(&words)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::LibraryError;
    #[pymodule_export]
    use crate::code::find_columns;
    #[pymodule_export]
    use crate::command;
    #[pymodule_export]
    use crate::commands::{function_values, keywords, prepared_rows, run, write};
    #[pymodule_export]
    use crate::contents::save;
    #[pymodule_export]
    use crate::parts::{
        answer, certify_parts, join, nearest_centres, row_scores, stability_of_parts, verify_parts,
    };
    #[pymodule_export]
    use crate::runner::Runner;
    #[pymodule_export]
    use crate::stored::StoredModel;

    #[pymodule_export]
    const JOINED_AT_ONCE: usize = levelset::internal::parts::JOINED_AT_ONCE;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
