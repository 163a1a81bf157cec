//! Changing given cells that the outputs clearly contradict.

use levelset_core::{Context, Result};

use super::{Candidate, Settled, Settling};
use crate::Repair;
use crate::audit::{CLEAN_CROSS, Judge};
use crate::recover::factor_views;
use crate::search::Finding;

/// A given table is searched if a factor explains more than the first share of an output that should
/// ignore it, or less than the second of one that should depend on it.
const SUSPICIOUS: (f64, f64) = (0.004, 0.012);
/// A table fits closely when its excess is at most so many claims.
const CLOSELY: f64 = 0.5;
/// A correction that gains so many claims stands even if some check still fails.
const DECISIVE: f64 = 5.0;

impl Settling<'_> {
    /// Whether the outputs give any reason to doubt the complete table of `candidate`.
    fn is_suspicious(&self, candidate: &Candidate, cx: &Context) -> Result<bool> {
        if candidate.has_failure() || candidate.cross() > SUSPICIOUS.0 {
            return Ok(true);
        }
        let recovery = &candidate.attempt.recovery;
        let judge = Judge::new(candidate.attempt.design(), &self.observed.smoothers);
        Ok(judge.weakest_one(&factor_views(&recovery.estimates), &recovery.explanation, cx)?
            < SUSPICIOUS.1)
    }

    fn changes_cells(&self, finding: &Finding) -> bool {
        let mut rows = self.given.measurements.iter().zip(&finding.table);
        rows.any(|(measurement, &row)| !measurement.cells.changed_by(row).is_empty())
    }

    /// Whether the given cells that `corrected` changes are clearly wrong: it passes where `held` does not, or as well.
    fn is_clear(&self, corrected: &Candidate, held: &Candidate) -> bool {
        let (finding, cross) = (&corrected.finding, corrected.cross());
        let mut rows = self.given.measurements.iter().zip(&finding.table);
        let adds_a_one =
            rows.any(|(measurement, &row)| !(measurement.cells.changed_by(row) & row).is_empty());
        // A 0 goes only where it is contradicted. A new 0 must raise no suspicion, since a faint dependence looks much like none.
        let (has_cause, is_clean) = match adds_a_one {
            true => (held.cross() > SUSPICIOUS.0, cross <= CLEAN_CROSS),
            false => (cross <= SUSPICIOUS.0, true),
        };
        let mends = is_clean && corrected.sound() > held.sound();
        let fits = (is_clean || finding.gain > DECISIVE) && finding.excess <= CLOSELY;
        has_cause
            && (mends || fits)
            && corrected.sound() >= held.sound().max(1)
            && finding.rivals.is_empty()
            && corrected.missing == 0
    }

    /// The table `held`, which has the given cells, or its correction.
    pub(super) fn corrected(
        &self,
        held: Candidate,
        mut settled: Settled,
        cx: &Context,
    ) -> Result<(Candidate, Settled)> {
        let kinds = self.choices.kinds.clone();
        if settled.missing_factors > 0
            || held
                .kinds()
                .iter()
                .zip(&kinds)
                .any(|(found, declared)| found.columns() > declared.columns())
            || held.estimates().count() == 0
            || !self.is_suspicious(&held, cx)?
        {
            return Ok((held, settled));
        }
        let finding;
        (finding, settled.missing_factors) = self.after(&held, false, cx)?;
        let Some(finding) = finding.filter(|finding| self.changes_cells(finding)) else {
            return Ok((held, settled));
        };
        let corrected = self.attempt(finding, kinds, cx)?;
        if !self.is_clear(&corrected, &held) {
            return Ok((held, settled));
        }
        let mut rows = self.given.measurements.iter().zip(&corrected.finding.table);
        let changed =
            rows.find(|(measurement, row)| !measurement.cells.changed_by(**row).is_empty());
        settled.repair = changed.map(|(measurement, row)| Repair {
            output: measurement.name.clone(),
            depends_on: row.names(&self.given.factors),
            cross: corrected.cross(),
        });
        if self.settings.hold_table {
            return Ok((held, settled));
        }
        Ok((corrected, settled))
    }
}
