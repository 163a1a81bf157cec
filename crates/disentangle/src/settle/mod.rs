//! Arriving at the table that the factors come from: the given one, completed, corrected or learned.
//!
//! The [search](crate::search) proposes, and the joint method's checks have the last word. They also tell the
//! search of classes, angles and blocks that were not declared.

mod candidate;
mod correct;
mod findings;
mod learn;

use levelset_core::{Context, Result, View};

use crate::audit::MIN_TRUSTED_ROWS;
use crate::choices::Choices;
use crate::design::Design;
use crate::kind::FactorKind;
use crate::observed::Observed;
use crate::recover::factor_views;
use crate::run::Attempt;
use crate::search::{Finding, Search};
use crate::table::{Cells, FactorSet, Pattern};
use crate::{DependencyTable, Disentangler, Repair};
use candidate::Candidate;
pub use findings::{Decision, Rival, TableFindings};

/// Searches that follow the first, each with the kinds that the last table showed.
const FURTHER_SEARCHES: usize = 2;

/// What the verdicts need to know of how the table came about.
#[derive(Default)]
pub(crate) struct Settled {
    pub(crate) table: TableFindings,
    pub(crate) repair: Option<Repair>,
    /// The factors that a rival table makes something else of.
    pub(crate) contested: FactorSet,
    pub(crate) missing_factors: usize,
    /// The table was learned, and some factor is not identifiable or fails a check. Among the many sets of
    /// outputs, a few lie still by chance, so that only a whole table is evidence.
    pub(crate) is_shaky: bool,
}

struct Settling<'a> {
    settings: &'a Disentangler,
    observed: &'a Observed,
    /// With the user's cells.
    given: Design,
    choices: Choices,
}

impl Settling<'_> {
    /// The given table, in which each unknown cell is undecided.
    fn as_given(&self) -> Finding {
        let cells = self.given.measurements.iter().map(|measurement| measurement.cells);
        Finding {
            table: cells.clone().map(Cells::possible).collect(),
            undecided: cells.map(Cells::unknown).collect(),
            rivals: Vec::new(),
            excess: 0.0,
            gain: 0.0,
        }
    }

    /// The given design, for factors of these `kinds`. What is noise under the table of `last` is left out.
    fn design_for(&self, kinds: &[FactorKind], last: Option<&Candidate>) -> Design {
        let mut design = Design {
            dimensions: kinds.iter().map(|kind| kind.columns()).collect(),
            ..self.given.clone()
        };
        let marked = last.iter().flat_map(|last| &last.attempt.design().measurements);
        design
            .measurements
            .iter_mut()
            .zip(marked)
            .for_each(|(own, marked)| own.is_noise = marked.is_noise);
        design
    }

    fn search<'a>(
        &self,
        design: &'a Design,
        held: &[Option<View>],
        cx: &Context,
    ) -> Result<Search<'a>> {
        Search::new(design, self.observed.smoothers.y(), held, self.settings.seed.split(4), cx)
    }

    /// Whether the outputs can be searched for a table of these `kinds`. They must be more than the variables.
    fn can_search(&self, design: &Design) -> bool {
        self.observed.smoothers.distinct_rows() >= MIN_TRUSTED_ROWS
            && design.informed().iter().map(|&i| design.measurements[i].rank()).sum::<usize>()
                > design.dimensions.iter().sum()
    }

    /// The best table, given what `last` showed of the factors, and the number of factors that are missing.
    /// With `holds` no given cell changes.
    fn after(
        &self,
        last: &Candidate,
        holds: bool,
        cx: &Context,
    ) -> Result<(Option<Finding>, usize)> {
        let design = self.design_for(&last.kinds(), Some(last));
        if !self.can_search(&design) {
            return Ok((None, 0));
        }
        let search = self.search(&design, &last.held(), cx)?;
        let missing = if last.has_failure() { search.missing(cx)? } else { 0 };
        let factors = factor_views(&last.attempt.recovery.estimates);
        // With a variable missing, any table is wrong.
        let finding =
            (missing == 0).then(|| search.run(holds, Some((last.attempt.design(), &factors)), cx));
        Ok((finding.transpose()?, missing))
    }

    /// From the `first` table on, searches again while that teaches something new of the factors' kinds.
    /// Given cells stay. Also returns the number of missing factors.
    fn completed(
        &self,
        first: Finding,
        kinds: Vec<FactorKind>,
        cx: &Context,
    ) -> Result<(Candidate, usize)> {
        let (mut best, mut assumed) = (self.attempt(first, kinds.clone(), cx)?, kinds);
        assumed
            .iter_mut()
            .filter(|kind| kind.columns() == 1)
            .for_each(|kind| *kind = FactorKind::Line);
        for _ in 0..FURTHER_SEARCHES {
            if best.kinds() == assumed || best.missing > 0 {
                break;
            }
            assumed = best.kinds();
            let (finding, missing) = self.after(&best, true, cx)?;
            match finding {
                Some(finding) if finding.table == best.finding.table => best.finding = finding,
                Some(finding) => best = self.attempt(finding, best.attempt.kinds().to_vec(), cx)?,
                None => return Ok((best, missing)),
            }
        }
        let missing = best.missing;
        Ok((best, missing))
    }

    /// The table with the given cells, or with those that the outputs clearly contradict corrected.
    fn of_named_factors(&self, cx: &Context) -> Result<(Candidate, Settled)> {
        let (kinds, mut settled) = (self.choices.kinds.clone(), Settled::default());
        let design = self.design_for(&kinds, None);
        let held = if self.given.has_unknown_cells() && self.can_search(&design) {
            let first = self.search(&design, &vec![None; kinds.len()], cx)?.run(true, None, cx)?;
            let held;
            (held, settled.missing_factors) = self.completed(first, kinds.clone(), cx)?;
            held
        } else {
            self.attempt(self.as_given(), kinds.clone(), cx)?
        };
        settled.missing_factors = settled.missing_factors.max(held.missing);
        self.corrected(held, settled, cx)
    }
}

impl Disentangler {
    /// The factors of the table that the outputs and the cells of `given` support. `rows` is the user's table.
    pub(crate) fn settle(
        &self,
        observed: &Observed,
        mut given: Design,
        rows: &DependencyTable,
        cx: &Context,
    ) -> Result<(Attempt, Choices, Settled)> {
        let learned =
            given.factors.is_empty().then(|| self.learned(observed, &mut given, cx)).transpose()?;
        let cells = given.measurements.iter().map(|measurement| measurement.cells).collect();
        let choices = self.validate(&Pattern { factors: given.factors.clone(), rows: cells })?;
        let settling = Settling { settings: self, observed, given, choices };
        let (candidate, mut settled) = match learned {
            None => settling.of_named_factors(cx)?,
            Some((finding, kinds)) => {
                let declared = settling.choices.kinds.iter().zip(kinds);
                let kinds =
                    declared.map(
                        |(&declared, found)| {
                            if declared == FactorKind::Line { found } else { declared }
                        },
                    );
                let (candidate, missing_factors) =
                    settling.completed(finding, kinds.collect(), cx)?;
                (candidate, Settled { missing_factors, ..Settled::default() })
            }
        };
        settled.table = TableFindings::of(&settling.given, rows, &candidate.finding);
        let all = FactorSet::first(settling.given.factors.len());
        let differing = candidate
            .finding
            .rivals
            .iter()
            .map(|rival| if settled.table.learned { all } else { rival.differing });
        settled.contested = differing.fold(FactorSet::default(), |set, own| set | own);
        settled.is_shaky = settled.table.learned && candidate.sound() < all.len();
        Ok((candidate.attempt, settling.choices, settled))
    }
}
