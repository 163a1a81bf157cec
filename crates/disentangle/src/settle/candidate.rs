//! One table with its factors, and whether the blocks that turn up among them are to be believed.

use levelset_core::{Context, Result, View};

use super::Settling;
use crate::audit::worst;
use crate::design::Design;
use crate::kind::FactorKind;
use crate::recover::{Estimate, factor_views};
use crate::run::Attempt;
use crate::search::{Finding, Search};
use crate::table::{Cells, FactorSet, MAX_FACTORS};
use crate::{Disentangler, Method};

/// A table with a block that was not declared may have an excess of at most so many claims.
const BLOCK_FITS: f64 = 2.0;

/// A table, with its factors.
pub(super) struct Candidate {
    pub(super) finding: Finding,
    pub(super) attempt: Attempt,
    /// The variables that the outputs show beyond its factors, if a block had them counted.
    pub(super) missing: usize,
}

impl Candidate {
    pub(super) fn estimates(&self) -> impl Iterator<Item = &Estimate> {
        self.attempt.recovery.estimates.iter().flatten()
    }

    /// How many factors pass every check.
    pub(super) fn sound(&self) -> usize {
        self.estimates().filter(|estimate| estimate.failures() == 0).count()
    }

    pub(super) fn has_failure(&self) -> bool {
        self.sound() < self.estimates().count()
    }

    pub(super) fn cross(&self) -> f64 {
        worst(&self.attempt.recovery.explanation.conflicts).map_or(0.0, |conflict| conflict.share)
    }

    /// The kind that each factor was found to have, or else was taken to have.
    pub(super) fn kinds(&self) -> Vec<FactorKind> {
        let both = self.attempt.recovery.estimates.iter().zip(self.attempt.kinds());
        let kinds = Vec::from_iter(
            both.map(|(estimate, &kind)| estimate.as_ref().map_or(kind, Estimate::kind)),
        );
        let fits = kinds.iter().map(|kind| kind.columns()).sum::<usize>() <= MAX_FACTORS;
        if fits { kinds } else { self.attempt.kinds().to_vec() }
    }

    /// The coordinates of the factors that a search cannot move: classes and angles.
    pub(super) fn held(&self) -> Vec<Option<View<'_>>> {
        let is_held = |estimate: &&Estimate| {
            matches!(estimate.kind(), FactorKind::Classes { .. } | FactorKind::Angle { .. })
        };
        let estimates = self.attempt.recovery.estimates.iter();
        estimates
            .map(|estimate| estimate.as_ref().filter(is_held).map(|held| held.t.view()))
            .collect()
    }
}

impl Settling<'_> {
    /// Recovers the factors of `finding`. A block that turns up takes more of a rank, so it is recovered again as one.
    pub(super) fn attempt(
        &self,
        mut finding: Finding,
        kinds: Vec<FactorKind>,
        cx: &Context,
    ) -> Result<Candidate> {
        let mut design = self.given.clone();
        for ((measurement, row), &open) in
            design.measurements.iter_mut().zip(&mut finding.table).zip(&finding.undecided)
        {
            *row = *row | open;
            measurement.cells = Cells::known(*row);
        }
        let left_out = if self.settings.method == Method::Paper {
            self.choices.wanted
        } else {
            FactorSet::default()
        };
        let attempt = |settings: &Disentangler, kinds: &[FactorKind]| {
            let attempt = Attempt::new(
                settings,
                self.observed,
                design.clone(),
                kinds.to_vec(),
                left_out,
                cx,
            )?;
            Ok(Candidate { finding: finding.clone(), attempt, missing: 0 })
        };
        let first = attempt(self.settings, &kinds)?;
        let (found, columns) = (first.kinds(), |kinds: &[FactorKind]| {
            kinds.iter().map(|kind| kind.columns()).sum::<usize>()
        });
        let added = columns(&found) - columns(&kinds);
        if added == 0 {
            return Ok(first);
        }
        // A nuisance that all models share also shows in the views of each factor. It is a block only if the
        // outputs have just so many more dimensions, and those that ignore the block lack them.
        let search = |kinds: &[FactorKind], work: &dyn Fn(Search) -> Result<f64>| {
            let dimensions = kinds.iter().map(|kind| kind.columns()).collect();
            let design = Design { dimensions, ..first.attempt.design().clone() };
            self.can_search(&design)
                .then(|| work(self.search(&design, &first.held(), cx)?))
                .transpose()
        };
        let missing =
            search(&kinds, &|search| Ok(search.missing(cx)? as f64))?.unwrap_or(0.0) as usize;
        let factors = factor_views(&first.attempt.recovery.estimates);
        let excess = || {
            search(&found, &|search| {
                Ok(search.run(true, Some((first.attempt.design(), &factors)), cx)?.excess)
            })
        };
        if missing == added && excess()?.is_some_and(|excess| excess <= BLOCK_FITS) {
            let widened = found
                .iter()
                .zip(&kinds)
                .map(|(&found, &taken)| if found.columns() > 1 { found } else { taken });
            return attempt(
                &self.settings.clone().with_detect_blocks(false),
                &Vec::from_iter(widened),
            );
        }
        Ok(Candidate {
            missing,
            ..attempt(&self.settings.clone().with_detect_blocks(false), &kinds)?
        })
    }
}
