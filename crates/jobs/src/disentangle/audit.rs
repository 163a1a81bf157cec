//! Planning from a table alone, before any model is trained.

use std::path::{Path, PathBuf};

use derive_setters::Setters;
use levelset_core::{Context, Message, Result, Within};
use levelset_disentangle::TableAudit;
use levelset_io::Input;
use serde::{Deserialize, Serialize};

use super::depends::DependsFile;
use crate::format::{Format, Stamp};
use crate::runner::{Destination, Job, Outcome, Run, file_name};

const FORMAT: Format = Format {
    name: "levelset-audit-result",
    version: 2,
    description: "the result.json of levelset audit",
};

/// The factors that have several dimensions.
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(super) struct Blocks {
    /// Takes this factor to be a block of D dimensions, such as a position or a colour.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=D", value_parser = crate::request::values::dimension, value_delimiter = ','))]
    pub(super) block: Vec<(String, usize)>,
}

/// Audits a dependency table's file. No model is opened, so a row counts as one output unless it names an embedding.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct AuditJob {
    /// A table with the header `model,FACTOR,...` and a row of 0s, 1s and ?s for each model.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(value_name = "TABLE"))]
    depends: Input,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    blocks: Blocks,
    /// Where the results are written.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

/// What a table identifies. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// The audit.
    #[serde(flatten)]
    pub audit: TableAudit,
    /// What became of other files in the destination.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Message>,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

impl AuditJob {
    /// A job on the table `depends`.
    pub fn new(depends: impl Into<Input>) -> Self {
        Self { depends: depends.into(), ..Self::default() }
    }

    /// Takes `factor` to be a block of this `dimension`.
    #[must_use]
    pub fn with_block(mut self, factor: impl Into<String>, dimension: usize) -> Self {
        self.blocks.block.push((factor.into(), dimension));
        self
    }
}

impl Job for AuditJob {
    type Result = AuditResult;

    fn inputs(&self) -> Vec<&Input> {
        vec![&self.depends]
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<AuditResult>> {
        let table = DependsFile::read(&self.depends, cx)?.table;
        let audit = table
            .audit_with_blocks(&self.blocks.block.iter().cloned().collect())
            .within(self.depends.display())?;
        let result =
            AuditResult { stamp: FORMAT.stamp(), audit, notes: Vec::new(), files: Vec::new() };
        let report =
            run.report(|| super::page::of_audit(&result, &file_name(self.depends.name()), &table))?;
        Ok(Outcome { report, ..Outcome::new(result) })
    }
}

impl AuditResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }
}
