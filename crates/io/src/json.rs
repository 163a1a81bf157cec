use std::io::Read;

use levelset_core::{Error, Result};
use serde::de::DeserializeOwned;

use crate::Input;
use crate::cancel::Cancel;
use crate::limits;
use crate::source::{self, Source, unreadable};

/// Reads a JSON file. An error names the file, and the line and column in it.
///
/// It takes no context: the size is limited, and the parser could not be interrupted.
pub fn read_json<T: DeserializeOwned>(input: impl Into<Input>) -> Result<T> {
    let input = input.into();
    source::read(&input, Cancel::default(), |source| {
        let (Source::Text(text) | Source::Json(text)) = source else {
            return Err(Error::input(
                "it is an array, a Parquet file or an archive, but must be JSON",
            ));
        };
        let too_large = || limits::exceeded(limits::JSON_BYTES >> 30, "GiB of JSON");
        let file = input.path().and_then(|path| path.metadata().ok());
        if file.is_some_and(|file| file.len() > limits::JSON_BYTES) {
            return Err(too_large());
        }
        let mut bytes = Vec::new();
        text.take(limits::JSON_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() as u64 > limits::JSON_BYTES {
            return Err(too_large());
        }
        serde_json::from_slice(&bytes).map_err(|error| {
            let fault = if error.is_data() { "the kind of file expected" } else { "valid JSON" };
            Error::input(format!("it is not {fault}: {error}"))
        })
    })
}
