//! The settings, checked against a table.

use levelset_core::{Error, Result};

use crate::Disentangler;
use crate::joint::MOST_CLASSES;
use crate::kind::FactorKind;
use crate::table::{Depends, FactorSet, Pattern, dimensions, factor_index, factor_set};

/// The settings that name factors, by position in the table.
pub(crate) struct Choices {
    pub(crate) wanted: FactorSet,
    pub(crate) independent: FactorSet,
    /// As declared. A factor is a line by default.
    pub(crate) kinds: Vec<FactorKind>,
}

impl Disentangler {
    /// Checks the settings that name no factor.
    pub(crate) fn check(&self) -> Result<()> {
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
        Ok(())
    }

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
        let mut kinds = vec![FactorKind::Line; factors.len()];
        let mut declare = |name: &str, kind: FactorKind| match std::mem::replace(
            &mut kinds[factor_index(factors, name)?],
            kind,
        ) {
            earlier if earlier == FactorKind::Line || earlier == kind => Ok(()),
            _ => Err(Error::input(format!(
                "{name} is declared twice; make it an angle, classes or a block"
            ))),
        };
        for (name, &period) in &self.periodic {
            let kind = FactorKind::angle(period, &format!("the period of {name}"))?;
            declare(name, kind)?;
        }
        for (name, &count) in &self.classes {
            if let Some(count) = count.filter(|count| !(2..=MOST_CLASSES.1).contains(count)) {
                let expected = format!("from 2 to {}", MOST_CLASSES.1);
                return Err(Error::parameter(
                    format!("the number of classes of {name}"),
                    count,
                    expected,
                ));
            }
            declare(name, FactorKind::Classes { count })?;
        }
        dimensions(factors, &self.blocks)?;
        for (name, &dimension) in self.blocks.iter().filter(|(_, dimension)| **dimension > 1) {
            declare(name, FactorKind::Block { dimension })?;
        }
        let wanted =
            factor_set(factors, if self.factors.is_empty() { factors } else { &self.factors })?;
        Ok(Choices { wanted, independent: factor_set(factors, &self.assume_independent)?, kinds })
    }
}
