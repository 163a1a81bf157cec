//! The dependency table, and what it alone says about the factors.

mod cells;
mod plan;
mod set;
mod structure;
mod testing;

use std::collections::HashSet;

use levelset_core::{Error, Result};
use serde::{Deserialize, Serialize};

pub(crate) use cells::{Cells, Depends, Pattern};
pub use plan::Plan;
pub(crate) use set::FactorSet;
pub(crate) use structure::Structure;
pub use testing::{Cell, Testing};

/// The most factors that a table may have.
const MAX_FACTORS: usize = FactorSet::CAPACITY;
/// The most rows that a table may have, and the most outputs that they may stand for.
pub(crate) const MAX_OUTPUTS: usize = 1024;

/// Which model output depends on which factor.
///
/// ```
/// use levelset_disentangle::DependencyTable;
///
/// let table = DependencyTable::new(["length", "width"])
///     .with_row("area", ["length", "width"])
///     .with_row("breadth", ["width"]);
/// let audit = table.audit()?;
/// assert_eq!(audit.factors[0].confounded_with, ["width"]);
/// assert!(audit.factors[1].identifiable);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DependencyTable {
    /// The factors' names.
    pub factors: Vec<String>,
    /// One row per output.
    pub rows: Vec<TableRow>,
}

/// One output, and the factors that it depends on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableRow {
    /// The model or output.
    pub name: String,
    /// The factors marked 1.
    pub depends_on: Vec<String>,
}

/// What a table identifies, locally and for generic models.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableAudit {
    /// One entry per factor, in the table's order.
    pub factors: Vec<Identification>,
    /// The further models that would identify every factor.
    pub plan: Plan,
}

/// Whether the table identifies one factor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identification {
    /// The factor.
    pub name: String,
    /// The table determines the factor, up to a monotone change of scale.
    pub identifiable: bool,
    /// Factors that could be mixed into this one without contradicting the table.
    pub confounded_with: Vec<String>,
    /// One further model identifies the factor if it depends on it, and otherwise only on these.
    /// Absent for an identifiable factor.
    pub fix_may_depend_on: Option<Vec<String>>,
    /// Whether the outputs could show the table to be wrong about it.
    #[serde(flatten)]
    pub testing: Testing,
}

pub(crate) fn strings(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

impl DependencyTable {
    /// A table of these factors, with no rows yet.
    pub fn new(factors: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { factors: strings(factors), rows: Vec::new() }
    }

    /// Adds one output.
    #[must_use]
    pub fn with_row(
        mut self,
        name: impl Into<String>,
        depends_on: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.rows.push(TableRow { name: name.into(), depends_on: strings(depends_on) });
        self
    }

    /// Which factors the table identifies and can test, and the fewest further models that identify the rest.
    ///
    /// # Errors
    /// If a factor is unnamed, repeated or unknown, or the table is past its size limits.
    pub fn audit(&self) -> Result<TableAudit> {
        let rows = self.pattern()?.rows.into_iter().map(Cells::possible);
        let structure = Structure::new(self.factors.len(), rows.collect());
        let outputs: Vec<&str> = self.rows.iter().map(|row| row.name.as_str()).collect();
        Ok(structure.audit(&self.factors, structure.testing(&outputs, &self.factors)))
    }

    /// Fails as [`audit`](Self::audit) would, without its search.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        self.pattern().map(|_| ())
    }

    /// Its cells, all of which are known.
    pub(crate) fn pattern(&self) -> Result<Pattern> {
        if !(1..=MAX_FACTORS).contains(&self.factors.len()) {
            let expected = format!("from 1 to {MAX_FACTORS}");
            return Err(Error::parameter("the number of factors", self.factors.len(), expected));
        }
        if self.rows.len() > MAX_OUTPUTS {
            let expected = format!("at most {MAX_OUTPUTS}");
            return Err(Error::parameter("the number of table rows", self.rows.len(), expected));
        }
        let mut seen = HashSet::new();
        if let Some(name) = self.factors.iter().find(|name| name.is_empty() || !seen.insert(*name))
        {
            return Err(Error::input(format!(
                "the factor name '{name}' is empty or repeated; give each factor a name of its own"
            )));
        }
        let cells = |row: &TableRow| factor_set(&self.factors, &row.depends_on).map(Cells::known);
        let rows = self.rows.iter().map(cells).collect::<Result<_>>()?;
        Ok(Pattern { factors: self.factors.clone(), rows })
    }
}

/// The position of `name` among `factors`. Letter case may differ where that is not ambiguous.
pub(crate) fn factor_index(factors: &[String], name: &str) -> Result<usize> {
    levelset_core::find_name(factors, name).ok_or_else(|| {
        Error::input(format!("there is no factor '{name}'; the table has {}", factors.join(", ")))
    })
}

/// The positions of `names` among `factors`.
pub(crate) fn factor_set(factors: &[String], names: &[String]) -> Result<FactorSet> {
    names.iter().map(|name| factor_index(factors, name)).collect()
}

impl Structure {
    pub(crate) fn audit(&self, names: &[String], testing: Vec<Testing>) -> TableAudit {
        let determined = self.determined_by_each_view();
        let factors = testing.into_iter().enumerate().map(|(j, testing)| {
            let confounders = self.confounders(j, &determined);
            let identifiable = self.identified(&determined).contains(j);
            let companions = confounders.iter().fold(self.all(), |set, k| set & determined[k]);
            Identification {
                name: names[j].clone(),
                identifiable,
                confounded_with: confounders.names(names),
                fix_may_depend_on: (!identifiable).then(|| companions.without(j).names(names)),
                testing,
            }
        });
        TableAudit { factors: factors.collect(), plan: Plan::search(self, names) }
    }
}
