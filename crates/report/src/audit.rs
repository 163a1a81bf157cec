//! The page for a dependency table alone.

use levelset_core::Result;
use levelset_disentangle::{DependencyTable, TableAudit};
use serde::Serialize;

use crate::page::render;

/// What the page of `audit` shows.
#[derive(Debug, Serialize)]
pub struct AuditReport<'a> {
    /// The name of the table's file.
    pub name: &'a str,
    /// The table.
    pub table: &'a DependencyTable,
    /// What it identifies.
    pub audit: &'a TableAudit,
}

#[derive(Serialize)]
struct Content<'a> {
    #[serde(flatten)]
    report: &'a AuditReport<'a>,
    /// For each factor, what would test it.
    advice: Vec<String>,
}

impl AuditReport<'_> {
    /// The page.
    ///
    /// # Errors
    /// If the template fails.
    pub fn render(&self) -> Result<String> {
        let advice = self.audit.factors.iter().map(|factor| factor.testing.advice()).collect();
        render("audit.html", Content { report: self, advice })
    }
}
