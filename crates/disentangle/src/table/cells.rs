//! What is known of which output depends on which factor, whoever or whatever says so.

use super::FactorSet;

/// Whether an output depends on a factor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depends {
    Yes,
    No,
    /// The fit relies only on a `No`, so it keeps such an output out of the views that ignore the factor.
    Unknown,
}

/// One row of a table: a [`Depends`] for each factor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cells {
    yes: FactorSet,
    unknown: FactorSet,
}

impl Cells {
    /// Yes for the factors `yes`, and no for the rest.
    pub(crate) fn known(yes: FactorSet) -> Self {
        Self { yes, unknown: FactorSet::default() }
    }

    pub(crate) fn get(self, factor: usize) -> Depends {
        match (self.yes.contains(factor), self.unknown.contains(factor)) {
            (true, _) => Depends::Yes,
            (false, true) => Depends::Unknown,
            (false, false) => Depends::No,
        }
    }

    /// The same row, with the cells of `factors` unknown.
    pub(crate) fn forgetting(self, factors: FactorSet) -> Self {
        Self { yes: self.yes - factors, unknown: self.unknown | factors }
    }

    pub(crate) fn unknown(self) -> FactorSet {
        self.unknown
    }

    /// The known cells that the row `factors` contradicts.
    pub(crate) fn changed_by(self, factors: FactorSet) -> FactorSet {
        (self.yes ^ factors) - self.unknown
    }

    /// Whether one row could satisfy both.
    pub(crate) fn allows(self, other: Self) -> bool {
        self.changed_by(other.yes).is_within(other.unknown)
    }

    /// The factors that are not ruled out. A structural rank of these sets is an upper bound while any
    /// cell is unknown.
    pub(crate) fn possible(self) -> FactorSet {
        self.yes | self.unknown
    }
}

/// A table as the fit takes it, with factors by position and one row per task. One that is to be learned has
/// no factors yet.
#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    pub(crate) factors: Vec<String>,
    pub(crate) rows: Vec<Cells>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(cells: Cells) -> [Depends; 4] {
        [0, 1, 2, 3].map(|factor| cells.get(factor))
    }

    #[test]
    fn only_known_cells_can_be_contradicted() {
        use Depends::{No, Unknown, Yes};
        let set = |factors: &[usize]| FactorSet::from_iter(factors.iter().copied());
        let row = Cells::known(set(&[0, 1])).forgetting(set(&[1, 2]));
        assert_eq!(spelled(row), [Yes, Unknown, Unknown, No]);
        assert_eq!(row.possible(), set(&[0, 1, 2]));
        assert_eq!(row.changed_by(set(&[2, 3])), set(&[0, 3]));
        assert!(row.allows(Cells::known(set(&[0, 2]))) && !row.allows(Cells::known(set(&[1]))));
    }
}
