//! Planning from a table alone, before any model is trained.

use std::fmt;
use std::path::{Path, PathBuf};

use levelset_core::{Context, Message, Result, Within};
use levelset_disentangle::{Plan, TableAudit};
use levelset_io::Input;
use levelset_report::{AuditReport, printable};
use serde::{Deserialize, Serialize};

use super::depends::DependsFile;
use crate::Destination;
use crate::format::{Format, Stamp};
use crate::job::{write_files, write_wrapped};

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
            let page = || AuditReport { name: &name, table: &table, audit: &result.audit }.render();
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

fn models(models: &[Vec<String>]) -> String {
    let each: Vec<String> = models
        .iter()
        .map(|factors| format!("one that depends on {}", factors.join(" and ")))
        .collect();
    format!(
        "{} more model{}: {}",
        models.len(),
        if models.len() == 1 { "" } else { "s" },
        each.join("; ")
    )
}

pub(super) fn write_plan(f: &mut fmt::Formatter<'_>, plan: &Plan) -> fmt::Result {
    if plan.models.is_empty() {
        return Ok(());
    }
    let least =
        if plan.minimal { "No fewer will do." } else { "The search for fewer was cut short." };
    let mixed = plan
        .mixed_models
        .as_ref()
        .map(|mixed| format!(" If no model of a single factor can be had, add {}.", models(mixed)));
    write_wrapped(
        f,
        "",
        &format!(
            "To identify every factor, add {}. {least}{}",
            models(&plan.models),
            mixed.unwrap_or_default()
        ),
    )
}

impl fmt::Display for AuditResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let factors = &self.audit.factors;
        let identified = factors.iter().filter(|factor| factor.identifiable).count();
        let tested = factors.iter().map(|factor| factor.testing.tested.map(usize::from));
        let tested = tested
            .sum::<Option<usize>>()
            .map(|count| format!(", and the outputs can test {count}"));
        let (all, tested) = (factors.len(), tested.unwrap_or_default());
        writeln!(f, "The table identifies {identified} of {all} factors{tested}.\n")?;
        for factor in factors {
            let untested = factor.identifiable && factor.testing.tested == Some(false);
            let status = match (factor.identifiable, factor.confounded_with.as_slice()) {
                (true, _) if untested => "identifiable, but UNTESTED".to_owned(),
                (true, _) => "identifiable".to_owned(),
                (false, []) => "NOT IDENTIFIABLE, since no model depends on it".to_owned(),
                (false, others) => {
                    format!("NOT IDENTIFIABLE, confounded with {}", others.join(", "))
                }
            };
            writeln!(f, "{}: {}", printable(&factor.name), printable(&status))?;
            if untested {
                write_wrapped(f, "  ", &factor.testing.advice())?;
            }
        }
        writeln!(f)?;
        write_plan(f, &self.audit.plan)?;
        let caveat = "Only a tested factor can be trusted. These counts are the least that can work. Models of s factors may fold unless there \
                      are s + 2 of them.";
        write_wrapped(f, "", caveat)?;
        self.notes.iter().try_for_each(|note| write_wrapped(f, "", &format!("Note: {note}")))?;
        write_files(f, &self.files, "the result and a report")
    }
}
