//! Empty rows, which may only space a table out, or may be rows whose values are all missing.

use std::iter::repeat_n;

/// Where a text table has rows of empty cells above its last row.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct EmptyRows {
    /// For each run of them, the filled rows above it and its length.
    pub(crate) runs: Vec<(usize, usize)>,
    /// They were read as rows, and not skipped.
    pub(crate) kept: bool,
}

impl EmptyRows {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.runs.iter().map(|run| run.1).sum()
    }

    fn filled(&self, rows: usize) -> usize {
        if self.kept { rows - self.count() } else { rows }
    }

    /// For each row in the file: its number among the `rows` that were read, and whether it is empty.
    fn rows(&self, rows: usize) -> impl Iterator<Item = (Option<usize>, bool)> {
        let above =
            |row| self.runs.binary_search_by_key(&row, |run| run.0).map_or(0, |at| self.runs[at].1);
        let empty =
            (0..self.filled(rows)).flat_map(move |row| repeat_n(true, above(row)).chain([false]));
        let mut numbers = 0..;
        empty.map(move |empty| (if self.kept || !empty { numbers.next() } else { None }, empty))
    }

    /// For each of this table's `rows`, its row among the `other_rows` of another table, if it has one.
    ///
    /// Empty rows count if that gives both tables one length, and otherwise they do not. `None` if the
    /// lengths differ either way.
    pub fn align(
        &self,
        rows: usize,
        other: &Self,
        other_rows: usize,
    ) -> Option<Vec<Option<usize>>> {
        let (filled, other_filled) = (self.filled(rows), other.filled(other_rows));
        let (ours, theirs) = (self.rows(rows), other.rows(other_rows));
        if filled + self.count() == other_filled + other.count() {
            let read = ours.zip(theirs).filter(|((row, _), _)| row.is_some());
            return Some(read.map(|(_, (row, _))| row).collect());
        }
        let mut theirs = theirs.filter(|(_, empty)| !empty).filter_map(|(row, _)| row);
        let read = ours.filter(|(row, _)| row.is_some());
        (filled == other_filled)
            .then(|| read.map(|(_, empty)| if empty { None } else { theirs.next() }).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_rows_count_only_if_that_makes_the_lengths_agree() {
        let second_is_empty = |kept| EmptyRows { runs: vec![(1, 1)], kept };
        let (none, skipped) = (EmptyRows::default(), second_is_empty(false));
        assert_eq!(none.align(3, &skipped, 2), Some(vec![Some(0), None, Some(1)]));
        assert_eq!(none.align(2, &skipped, 2), Some(vec![Some(0), Some(1)]));
        assert_eq!(skipped.align(2, &none, 3), Some(vec![Some(0), Some(2)]));
        assert_eq!(second_is_empty(true).align(3, &none, 2), Some(vec![Some(0), None, Some(1)]));
        assert_eq!(none.align(4, &skipped, 2), None);
    }
}
