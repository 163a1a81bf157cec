//! The dependency table, and what it alone says about the factors.

mod audit;
mod cells;
mod plan;
mod set;
mod structure;
mod testing;

use std::collections::{BTreeMap, HashSet};

use levelset_core::{Error, Result};
use serde::{Deserialize, Serialize};

pub use audit::{Identification, TableAudit};
pub(crate) use cells::{Cells, Depends, Pattern};
pub use plan::Plan;
pub(crate) use set::FactorSet;
pub(crate) use structure::Structure;
pub use testing::{Cell, Testing};

/// The most factors that a table may have, and the most dimensions that they may have together.
pub(crate) const MAX_FACTORS: usize = FactorSet::CAPACITY;
/// The most dimensions of one block. Regressions on more need more rows than a fit takes.
pub(crate) const MAX_BLOCK: usize = 8;
/// The most rows that a table may have. Each column of an embedding may have one.
const MAX_ROWS: usize = 32_768;
/// The most outputs that the rows may stand for, once embeddings are condensed.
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
    /// The factors' names. With none, they are to be found.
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
    /// The factors marked ?.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
    /// It stands for an embedding, which has as many outputs as its factors need.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_embedding: bool,
}

impl TableRow {
    /// Its cell under `factor`, as a file has it: `1`, `0` or `?`.
    pub fn mark(&self, factor: &str) -> &'static str {
        let has = |names: &[String]| names.iter().any(|name| name == factor);
        match (has(&self.depends_on), has(&self.unknown)) {
            (_, true) => "?",
            (true, false) => "1",
            (false, false) => "0",
        }
    }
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
        self.rows.push(TableRow {
            name: name.into(),
            depends_on: strings(depends_on),
            unknown: Vec::new(),
            is_embedding: false,
        });
        self
    }

    /// Marks the last row's cells under these `factors` as unknown.
    #[must_use]
    pub fn with_unknown(mut self, factors: impl IntoIterator<Item = impl Into<String>>) -> Self {
        if let Some(row) = self.rows.last_mut() {
            row.unknown = strings(factors);
        }
        self
    }

    /// Fails if a factor is unnamed, repeated or unknown, or the table is past its size limits.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        self.pattern().map(|_| ())
    }

    pub(crate) fn pattern(&self) -> Result<Pattern> {
        if self.factors.len() > MAX_FACTORS {
            let expected = format!("at most {MAX_FACTORS}");
            return Err(Error::parameter("the number of factors", self.factors.len(), expected));
        }
        if self.rows.len() > MAX_ROWS {
            let expected = format!("at most {MAX_ROWS}");
            return Err(Error::parameter("the number of table rows", self.rows.len(), expected));
        }
        let mut seen = HashSet::new();
        if let Some(name) = self.factors.iter().find(|name| name.is_empty() || !seen.insert(*name))
        {
            return Err(Error::input(format!(
                "the factor name '{name}' is empty or repeated; give each factor a name of its own"
            )));
        }
        let cells = |row: &TableRow| {
            let known = Cells::known(factor_set(&self.factors, &row.depends_on)?);
            Ok(known.forgetting(factor_set(&self.factors, &row.unknown)?))
        };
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

/// The dimension of each of `factors`, given those of the `blocks` among them.
pub(crate) fn dimensions(
    factors: &[String],
    blocks: &BTreeMap<String, usize>,
) -> Result<Vec<usize>> {
    let mut dimensions = vec![1; factors.len()];
    for (name, &dimension) in blocks {
        if !(1..=MAX_BLOCK).contains(&dimension) {
            let expected = format!("from 1 to {MAX_BLOCK}");
            return Err(Error::parameter(format!("the dimension of {name}"), dimension, expected));
        }
        dimensions[factor_index(factors, name)?] = dimension;
    }
    match dimensions.iter().sum::<usize>() {
        ..=MAX_FACTORS => Ok(dimensions),
        total => {
            let expected = format!("at most {MAX_FACTORS}");
            Err(Error::parameter("the sum of the factors' dimensions", total, expected))
        }
    }
}
