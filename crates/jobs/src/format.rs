//! The stamp on every stored file. A reader keeps opening every version that was ever written.

use std::collections::BTreeMap;

use levelset_core::{Error, Result};
use levelset_io::{Input, read_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A kind of stored file.
pub(crate) struct Format {
    pub(crate) name: &'static str,
    /// The version written now.
    pub(crate) version: u32,
    /// What a user would call it.
    pub(crate) description: &'static str,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Stamp {
    format: String,
    format_version: u32,
    /// The release that wrote the file.
    levelset: String,
    /// The digest of each file of a result that is in a folder.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) sha256: BTreeMap<String, String>,
}

impl Stamp {
    pub(crate) fn version(&self) -> u32 {
        self.format_version
    }
}

impl Format {
    pub(crate) fn stamp(&self) -> Stamp {
        Stamp {
            format: self.name.into(),
            format_version: self.version,
            levelset: env!("CARGO_PKG_VERSION").into(),
            sha256: BTreeMap::new(),
        }
    }

    /// Whether the file claims to be of this kind.
    pub(crate) fn is_kind_of(&self, input: impl Into<Input>) -> Result<bool> {
        Ok(read_json::<Stamp>(input)?.format == self.name)
    }

    pub(crate) fn open<T: DeserializeOwned>(&self, input: impl Into<Input>) -> Result<T> {
        let input = input.into();
        self.check(&input).and_then(|()| read_json(input))
    }

    /// Reads the stamp alone, so that another kind of file, or a later version, is named as such.
    pub(crate) fn check(&self, input: impl Into<Input>) -> Result<()> {
        let input = input.into();
        let stamp: Stamp = read_json(&input)?;
        let fault = if stamp.format != self.name {
            format!("this is not {}", self.description)
        } else if !(1..=self.version).contains(&stamp.format_version) {
            format!(
                "this has format version {}, from levelset {}, and this release reads up to version {}; upgrade levelset",
                stamp.format_version, stamp.levelset, self.version
            )
        } else {
            return Ok(());
        };
        Err(Error::input(fault).within(input.display()))
    }
}
