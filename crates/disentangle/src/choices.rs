//! The settings, checked against a table.

use levelset_core::{Error, Result};

use crate::Disentangler;
use crate::kind::FactorKind;
use crate::table::{Depends, FactorSet, Pattern, factor_index, factor_set};

/// The settings that name factors, by position in the table.
pub(crate) struct Choices {
    pub(crate) wanted: FactorSet,
    pub(crate) independent: FactorSet,
    /// As declared. A factor is a line by default.
    pub(crate) kinds: Vec<FactorKind>,
}

impl Disentangler {
    pub(crate) fn validate(&self, table: &Pattern) -> Result<Choices> {
        let factors = &table.factors;
        let is_unused = |&j: &usize| table.rows.iter().all(|row| row.get(j) == Depends::No);
        if let Some(j) = (0..factors.len()).find(is_unused) {
            return Err(Error::input(format!(
                "no model depends on {}, so nothing is known about it; add a model that does, or \
                 remove that factor from the table",
                factors[j]
            )));
        }
        self.paper.validate()?;
        for (name, value, least, most) in [
            ("fit_rows", self.fit_rows, 30, 1_000_000),
            ("landmarks", self.landmarks, 1, 5000),
            ("max_iterations", self.max_iterations, 1, 100_000),
        ] {
            if !(least..=most).contains(&value) {
                return Err(Error::parameter(name, value, format!("from {least} to {most}")));
            }
        }
        let mut kinds = vec![FactorKind::Line; factors.len()];
        for (name, &period) in &self.periodic {
            let kind = FactorKind::angle(period, &format!("the period of {name}"))?;
            kinds[factor_index(factors, name)?] = kind;
        }
        let wanted =
            factor_set(factors, if self.factors.is_empty() { factors } else { &self.factors })?;
        Ok(Choices { wanted, independent: factor_set(factors, &self.assume_independent)?, kinds })
    }
}
