//! Checks of recovered factors against the outputs. They need no labels, so a pass means
//! "consistent", never "accurate".

mod blame;
mod cross;
mod gaps;
mod groups;
mod order;
mod twins;
mod verdict;
mod views;

pub(crate) use blame::Trial;
pub(crate) use cross::{Conflict, Explanation, Judge, worst};
pub(crate) use gaps::splits;
pub(crate) use twins::SAME_TASK;
pub(crate) use verdict::{listed, verdict};
pub(crate) use views::Evidence;

use crate::{Checks, Doubt, Limits};

/// `docs/trust.md` says how these were set, and how they did on other problems.
pub(crate) const LIMITS: Limits = Limits {
    ratio: 0.15,
    cross: 0.015,
    leftover: 0.5,
    unexplained: 0.08,
    bend: 80.0,
    overlap: 0.15,
};
/// Above this leftover the views share a second variable.
pub(crate) const SECOND_VARIABLE: f64 = 0.05;
/// Above this cross a better answer is sought, and a corrected table must come below it.
pub(crate) const CLEAN_CROSS: f64 = 0.01;
/// With cross and unexplained below these, the factors account for the outputs closely. That is asked
/// where the views share a second variable, and beside a factor that contradicts the table.
const ACCOUNTED_FOR: (f64, f64) = (0.005, 0.03);
/// A wrong row touches several factors. Where another shows a fault, a leftover and a cross above
/// these are taken for signs of the same one.
const SAME_FAULT: (f64, f64) = (0.005, 0.004);
/// Where the outputs that ignore a factor leave less than this share of it, such faint signs are usual.
const STRONGLY_CORRELATED: f64 = 0.35;
/// With fewer distinct rows nothing is trusted.
pub(crate) const MIN_TRUSTED_ROWS: usize = 100;

impl Checks {
    /// Whether its views show traces of a second variable and of a wrong 0, each too faint to fail.
    fn shows_faint_fault(&self) -> bool {
        let error_of_others = (1.0 - self.fit) / self.ratio;
        self.leftover > SAME_FAULT.0
            && self.cross > Some(SAME_FAULT.1)
            && error_of_others > STRONGLY_CORRELATED
    }

    /// Whether its outputs show no trace of any variable but the factors.
    pub(crate) fn is_spotless(&self) -> bool {
        self.leftover <= SAME_FAULT.0
            && self.cross <= Some(SAME_FAULT.1)
            && self.unexplained.is_some_and(|share| share <= ACCOUNTED_FOR.1 / 2.0)
    }

    /// The checks that fail, given those of the other factors of its views. A fault of theirs does
    /// not count against it, but its own faint signs of one are then no longer put down to chance.
    pub(crate) fn doubts_beside(&self, companions: &[Self]) -> Vec<Doubt> {
        let doubts = self.doubts();
        if !doubts.is_empty() {
            return doubts;
        }
        let theirs: Vec<Doubt> = companions.iter().flat_map(Self::doubts).collect();
        let contradicted = theirs.contains(&Doubt::Cross);
        let shared_fault = (!theirs.is_empty() && self.leftover > SAME_FAULT.0)
            || (self.shows_faint_fault() && companions.iter().any(Self::shows_faint_fault));
        let signs = [
            (Doubt::Leftover, shared_fault),
            (Doubt::Cross, contradicted && self.cross > Some(ACCOUNTED_FOR.0)),
            (Doubt::Unexplained, contradicted && self.unexplained > Some(ACCOUNTED_FOR.1)),
        ];
        signs.into_iter().filter(|(_, shows)| *shows).map(|(doubt, _)| doubt).collect()
    }

    /// The checks that fail. A NaN fails.
    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        let accounted_for =
            self.cross <= Some(ACCOUNTED_FOR.0) && self.unexplained <= Some(ACCOUNTED_FOR.1);
        let most_leftover = if accounted_for { LIMITS.leftover } else { SECOND_VARIABLE };
        let passes = [
            (Doubt::Ratio, self.ratio <= LIMITS.ratio),
            (Doubt::Leftover, self.leftover <= most_leftover),
            (Doubt::Groups, !self.separate_groups),
            (Doubt::Order, self.bend.is_none_or(|degrees| degrees <= LIMITS.bend)),
            (Doubt::Overlap, self.overlap.is_none_or(|share| share <= LIMITS.overlap)),
            (Doubt::Cross, self.cross.is_none_or(|share| share <= LIMITS.cross)),
            (Doubt::Unexplained, self.unexplained.is_none_or(|share| share <= LIMITS.unexplained)),
        ];
        passes.into_iter().filter(|(_, passed)| !passed).map(|(doubt, _)| doubt).collect()
    }
}
