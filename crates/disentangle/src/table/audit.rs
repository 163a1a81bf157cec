//! What a table alone says about its factors.

use std::collections::BTreeMap;

use levelset_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{
    Cell, Cells, DependencyTable, Depends, FactorSet, Plan, Structure, Testing, dimensions,
};

/// What a table identifies, locally and for generic models. An unknown cell counts as a 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableAudit {
    /// One entry per factor, in the table's order.
    pub factors: Vec<Identification>,
    /// The further models that would identify every factor.
    pub plan: Plan,
    /// The outputs of generic models would give this table back if it were lost: every factor stays
    /// identifiable without any one of them, so no other table is as sparse. Earlier releases do not say.
    #[serde(default)]
    pub learnable: Option<bool>,
    /// The cells marked ?.
    #[serde(default)]
    pub unknown_cells: Vec<Cell>,
}

/// Whether the table identifies one factor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identification {
    /// The factor.
    pub name: String,
    /// The table determines the factor, up to a monotone change of scale. A block is determined up to a
    /// change of its coordinates.
    pub identifiable: bool,
    /// It is not identifiable yet, but may be once the unknown cells are decided.
    #[serde(default)]
    pub awaits_unknown_cells: bool,
    /// Factors that could be mixed into this one without contradicting the table.
    pub confounded_with: Vec<String>,
    /// It is not identifiable alone, but the block that it forms with these factors is.
    #[serde(default)]
    pub identifiable_with: Vec<String>,
    /// One further model identifies the factor if it depends on it, and otherwise only on these.
    /// Absent for an identifiable factor.
    pub fix_may_depend_on: Option<Vec<String>>,
    /// Whether the outputs could show the table to be wrong about it.
    #[serde(flatten)]
    pub testing: Testing,
}

impl DependencyTable {
    /// Which factors the table identifies and can test, and the fewest further models that identify the rest.
    ///
    /// # Errors
    /// If there is no factor, one is unnamed, repeated or unknown, or the table is past its size limits.
    pub fn audit(&self) -> Result<TableAudit> {
        self.audit_with_blocks(&BTreeMap::new())
    }

    /// As [`audit`](Self::audit), where some factors are `blocks` of these dimensions.
    ///
    /// # Errors
    /// Also if a dimension is not from 1 to 8.
    pub fn audit_with_blocks(&self, blocks: &BTreeMap<String, usize>) -> Result<TableAudit> {
        if self.factors.is_empty() {
            return Err(Error::input(
                "the table names no factor, so there is nothing to audit; add a column for each, or \
                 let disentangle find them",
            ));
        }
        let (pattern, dimensions) = (self.pattern()?, dimensions(&self.factors, blocks)?);
        let (mut outputs, mut rows, mut unknown_cells) = (Vec::new(), Vec::new(), Vec::new());
        for (row, cells) in self.rows.iter().zip(pattern.rows) {
            let spanned: usize = cells.possible().iter().map(|j| dimensions[j]).sum();
            let count = if row.is_embedding { spanned + 1 } else { 1 };
            outputs.extend(std::iter::repeat_n(row.name.as_str(), count));
            rows.extend(std::iter::repeat_n(cells, count));
            unknown_cells
                .extend(cells.unknown().iter().map(|j| Cell::new(&row.name, &self.factors[j])));
        }
        let structure =
            Structure::new(&dimensions, rows.iter().map(|row| row.possible()).collect());
        let mut audit = structure.audit(&self.factors, structure.testing(&outputs, &self.factors));
        let at_best = structure.identifiable_at_best(&rows);
        for (j, factor) in audit.factors.iter_mut().enumerate() {
            factor.awaits_unknown_cells = !factor.identifiable && at_best.contains(j);
        }
        Ok(TableAudit { unknown_cells, ..audit })
    }
}

impl Structure {
    /// No way to fill in the unknown cells of `rows` identifies other factors than these. Each view is
    /// given every output that may belong to it, with every factor that it may have.
    fn identifiable_at_best(&self, rows: &[Cells]) -> FactorSet {
        let determined = (0..self.factors()).map(|k| {
            let view = rows.iter().filter(|row| row.get(k) != Depends::Yes);
            view.fold(FactorSet::default(), |set, row| set | row.possible().without(k))
        });
        let any_unknown = rows.iter().any(|row| !row.unknown().is_empty());
        if any_unknown {
            self.identified(&Vec::from_iter(determined))
        } else {
            FactorSet::default()
        }
    }

    pub(crate) fn audit(&self, names: &[String], testing: Vec<Testing>) -> TableAudit {
        let determined = self.determined_by_each_view();
        let identified = self.identified(&determined);
        let learnable = Some(testing.iter().all(|factor| factor.tested == Some(true)));
        let factors = testing.into_iter().enumerate().map(|(j, testing)| {
            let (confounders, identifiable) =
                (self.confounders(j, &determined), identified.contains(j));
            let companions = confounders.iter().fold(self.all(), |set, k| set & determined[k]);
            Identification {
                name: names[j].clone(),
                identifiable,
                awaits_unknown_cells: false,
                confounded_with: confounders.names(names),
                identifiable_with: self.block_around(j, &determined).names(names),
                fix_may_depend_on: (!identifiable).then(|| companions.without(j).names(names)),
                testing,
            }
        });
        let plan = Plan::search(self, names);
        TableAudit { factors: factors.collect(), plan, learnable, unknown_cells: Vec::new() }
    }
}
