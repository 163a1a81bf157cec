//! Checks of recovered factors against the outputs. They need no labels, so a pass means
//! "consistent", never "accurate".

mod cross;
mod repair;
mod verdict;
mod views;

pub(crate) use cross::{Explanation, Judge};
pub(crate) use repair::find_repair;
pub(crate) use verdict::verdict;
pub(crate) use views::check;

use crate::{Checks, Doubt, Limits};

/// `docs/trust.md` says how these were set, and how they did on other problems.
pub(crate) const LIMITS: Limits =
    Limits { ratio: 0.15, cross: 0.02, leftover: 0.5, unexplained: 0.2 };
/// Above this leftover a factor may be an angle, and below it an angle is taken to be one.
pub(crate) const SECOND_VARIABLE: f64 = 0.05;
/// Above this cross a better answer is sought, and a repaired table must come below it.
pub(crate) const CLEAN_CROSS: f64 = 0.01;
/// With fewer rows nothing is trusted.
pub(crate) const MIN_TRUSTED_ROWS: usize = 100;

impl Checks {
    /// The checks of this factor alone that fail. A NaN fails.
    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        let passes = [
            (Doubt::Ratio, self.ratio <= LIMITS.ratio),
            (Doubt::Leftover, self.leftover <= LIMITS.leftover),
            (Doubt::Unexplained, self.unexplained.is_none_or(|share| share <= LIMITS.unexplained)),
        ];
        passes.into_iter().filter(|(_, passed)| !passed).map(|(doubt, _)| doubt).collect()
    }
}
