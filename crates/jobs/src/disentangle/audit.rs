//! Planning from a table alone, before any model is trained.

use std::path::{Path, PathBuf};

use levelset_core::{Context, Message, Result, Within};
use levelset_disentangle::TableAudit;
use levelset_io::Input;
use serde::{Deserialize, Serialize};

use super::depends::DependsFile;
use crate::Destination;
use crate::format::{Format, Stamp};

const FORMAT: Format = Format {
    name: "levelset-audit-result",
    version: 2,
    description: "the result.json of levelset audit",
};

/// Audits a dependency table's file. Each row counts as one output, and no model is opened.
#[derive(Debug, Clone)]
pub struct AuditJob {
    depends: Input,
    destination: Option<Destination>,
}

/// What a table identifies. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditResult {
    #[serde(flatten)]
    stamp: Stamp,
    /// The audit.
    #[serde(flatten)]
    pub audit: TableAudit,
    /// What became of other files in the destination.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Message>,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::destination::by_name")]
    pub files: Vec<PathBuf>,
}

impl AuditJob {
    /// A job on the table `depends`.
    pub fn new(depends: impl Into<Input>) -> Self {
        Self { depends: depends.into(), destination: None }
    }

    /// Writes the result and the report.
    #[must_use]
    pub fn with_destination(mut self, destination: Destination) -> Self {
        self.destination = Some(destination);
        self
    }

    /// Reads the table and audits it.
    pub fn run(&self, cx: &Context) -> Result<AuditResult> {
        let to = self.destination.as_ref();
        let output = Destination::prepare(to, [&self.depends], &[])?;
        let table = DependsFile::read(&self.depends, cx)?.table;
        let audit = table.audit().within(self.depends.display())?;
        let files = to.iter().flat_map(|to| to.files(&output)).collect();
        let mut result = AuditResult { stamp: FORMAT.stamp(), audit, notes: Vec::new(), files };
        if let Some(to) = to {
            let name = self.depends.name().file_name().unwrap_or_default().to_string_lossy();
            let page = || super::page::of_audit(&result, &name, &table);
            result.notes = to.save(output, &result, page, cx)?.record(&mut result.stamp);
        }
        Ok(result)
    }
}

impl AuditResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }
}
