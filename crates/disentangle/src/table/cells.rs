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

    /// The same row, with each unknown cell made yes if `guess` has its factor, and else no.
    pub(crate) fn settled(self, guess: FactorSet) -> Self {
        Self::known(self.yes | (self.unknown & guess))
    }

    /// The factors that are not ruled out. A structural rank of these sets is an upper bound while any
    /// cell is unknown.
    pub(crate) fn possible(self) -> FactorSet {
        self.yes | self.unknown
    }
}

/// A table as the fit takes it, with factors by position and one row per task.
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
    fn a_guess_changes_only_the_unknown_cells() {
        use Depends::{No, Unknown, Yes};
        let set = |factors: &[usize]| FactorSet::from_iter(factors.iter().copied());
        let row = Cells::known(set(&[0, 1])).forgetting(set(&[1, 2]));
        assert_eq!(spelled(row), [Yes, Unknown, Unknown, No]);
        assert_eq!(row.possible(), set(&[0, 1, 2]));
        assert_eq!(spelled(row.settled(set(&[2, 3]))), [Yes, No, Yes, No]);
    }
}
