//! The rows that a report draws.

use levelset_core::{Points, Seed, with_points};
use levelset_report::{Cloud, Colouring};

/// The most columns of one table that a report offers as colours.
pub(crate) const SHOWN_COLUMNS: usize = 40;
/// So few rows of note are drawn whether the sample has them or not, so that they are seen among a million.
const FEW_ROWS: usize = 5000;

/// All the rows of a result or, if a page cannot hold them, a sample.
pub(crate) struct Drawn {
    /// In order.
    pub(crate) rows: Vec<usize>,
    pub(crate) total: usize,
}

impl Drawn {
    /// Of `total` rows, with each set of those `of_note` that is small.
    pub(crate) fn new(total: usize, of_note: &[&[usize]]) -> Self {
        if total <= Cloud::POINTS {
            return Self { rows: (0..total).collect(), total };
        }
        let mut rows = Seed::default().random().distinct(total, Cloud::POINTS);
        rows.extend(of_note.iter().filter(|set| set.len() <= FEW_ROWS).copied().flatten());
        rows.sort_unstable();
        rows.dedup();
        Self { rows, total }
    }

    /// The place of `row` among those drawn.
    pub(crate) fn point(&self, row: usize) -> Option<usize> {
        if self.rows.len() == self.total { Some(row) } else { self.rows.binary_search(&row).ok() }
    }

    /// The places of those of the `rows` that are drawn.
    pub(crate) fn points(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().filter_map(|&row| self.point(row)).collect()
    }

    /// A column with the value `of` each row.
    pub(crate) fn numbers(&self, name: &str, of: impl Fn(usize) -> f64) -> Colouring {
        Colouring::numbers(name, self.rows.iter().map(|&row| of(row)))
    }

    /// A column with the group `of` each row, among these `names`.
    pub(crate) fn groups(
        &self,
        name: &str,
        names: &[String],
        of: impl Fn(usize) -> u32,
    ) -> Colouring {
        Colouring::groups(name, self.rows.iter().map(|&row| of(row)), names)
    }

    /// The first columns of `x`, which has these `names`.
    pub(crate) fn features(&self, x: Points, names: &[String]) -> Vec<Colouring> {
        let feature = |(k, name): (usize, &String)| with_points!(x, x => self.numbers(name, |row| Into::into(x[[row, k]])));
        names.iter().enumerate().take(SHOWN_COLUMNS).map(feature).collect()
    }
}
