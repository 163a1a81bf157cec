//! What pandas and Arrow record beside a Parquet table, whose own types say less.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::file::metadata::FileMetaData;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{FieldRef, MessageHeaderRef, MessageRef, TypeRef};
use serde::Deserialize;

/// An entry of `index_columns` in pandas' metadata.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum PandasIndex {
    Stored(String),
    Range { name: Option<String>, start: i64, step: i64 },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pandas {
    index_columns: Vec<PandasIndex>,
    columns: Vec<PandasColumn>,
}

#[derive(Deserialize)]
struct PandasColumn {
    field_name: Option<String>,
    pandas_type: Option<String>,
    numpy_type: Option<String>,
}

pub struct Metadata {
    pub index: Vec<PandasIndex>,
    /// Durations, periods and categories, which are stored as plain numbers.
    pub not_numbers: Vec<String>,
}

impl Metadata {
    /// Metadata that cannot be parsed counts as absent.
    pub fn of(file: &FileMetaData) -> Self {
        let value = |key: &str| {
            file.key_value_metadata()?.iter().find(|pair| pair.key == key)?.value.as_deref()
        };
        let pandas: Pandas =
            value("pandas").and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let typed = pandas.columns.into_iter().filter(PandasColumn::is_no_number);
        let mut not_numbers: Vec<String> = typed.filter_map(|column| column.field_name).collect();
        not_numbers.extend(value("ARROW:schema").and_then(arrow_not_numbers).into_iter().flatten());
        Self { index: pandas.index_columns, not_numbers }
    }
}

impl PandasColumn {
    fn is_no_number(&self) -> bool {
        let mut types = self.pandas_type.iter().chain(&self.numpy_type);
        types.any(|own| {
            ["categorical", "timedelta", "period"].iter().any(|kind| own.starts_with(kind))
        })
    }
}

/// The schema is a message of Arrow's IPC format: a marker and a length of four bytes each, then a flatbuffer.
fn arrow_not_numbers(encoded: &str) -> Option<Vec<String>> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    let message = MessageRef::read_as_root(bytes.strip_prefix(&[0xff; 4])?.get(4..)?).ok()?;
    let MessageHeaderRef::Schema(schema) = message.header().ok()?? else { return None };
    let name_if_typed = |field: FieldRef| {
        let is_duration = matches!(field.type_().ok()?, Some(TypeRef::Duration(_)));
        let is_category = field.dictionary().ok()?.is_some();
        field.name().ok()?.filter(|_| is_duration || is_category).map(String::from)
    };
    Some(schema.fields().ok()??.iter().flatten().filter_map(name_if_typed).collect())
}
