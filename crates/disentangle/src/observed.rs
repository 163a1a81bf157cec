//! The models' outputs on the rows of the fit. They stay as they are when cells of the table change.

use levelset_core::{Context, Matrix, Result, View};
use ndarray::Axis;

use crate::audit::splits;
use crate::design::Design;
use crate::distinct::distinct_rows;
use crate::regression::Smoothers;
use crate::signals::{Discovery, Signals, discover};
use crate::table::Pattern;
use crate::{Disentangler, Task};

/// What factors are recovered from.
pub(crate) struct Observed {
    /// The rows of the fit: a sample of the data, with no repeats and no missing prediction.
    pub(crate) sample: Matrix,
    pub(crate) signals: Signals,
    /// The signals' values on the sample, ready to be regressed on.
    pub(crate) smoothers: Smoothers,
    /// Splits of the rows into groups that the outputs together separate, as columns of 0s and 1s.
    pub(crate) splits: Matrix,
    pub(crate) notes: Vec<String>,
}

/// Keeps the first of `rows` that are equal, in order, and returns how many it dropped. The checks
/// are cross-validated, and a smoother that has seen a row's copy would pass them by rote.
fn drop_repeats(x: View, rows: &mut Vec<usize>) -> usize {
    let bits = |row: usize| x.row(row).into_iter().map(|value| value.to_bits());
    let count = rows.len();
    rows.sort_unstable_by(|&a, &b| bits(a).cmp(bits(b)).then(a.cmp(&b)));
    rows.dedup_by(|a, b| bits(*a).eq(bits(*b)));
    rows.sort_unstable();
    count - rows.len()
}

impl Disentangler {
    /// Runs the models of `tasks` on a sample of `x`, and lays `table` over their outputs.
    pub(crate) fn observe(
        &self,
        x: View,
        tasks: &[Task],
        table: &Pattern,
        cx: &Context,
    ) -> Result<(Observed, Design)> {
        let mut rows = self.seed.split(0).random().distinct(x.nrows(), self.fit_rows);
        let repeats = drop_repeats(x, &mut rows);
        let sample = x.select(Axis(0), &rows);
        let Discovery { signals, design, y, complete, mut notes } =
            discover(sample.view(), &rows, tasks, table, cx)?;
        let sample = sample.select(Axis(0), &complete);
        if repeats > 0 {
            notes.push(format!("Rows that repeat another were left out of the fit: {repeats}."));
        }

        let seed = self.seed.split(1);
        let distinct = distinct_rows(y.view(), seed, cx)?;
        if distinct < y.nrows() {
            notes.push(format!(
                "The outputs of the {} rows of the fit are near-copies of about {distinct} rows, as with \
                 repeated measurements of the same subjects, and count as that many.",
                y.nrows()
            ));
        }
        let smoothers = Smoothers::new(y, self.landmarks, distinct, seed);
        let splits = splits(&smoothers, cx)?;
        Ok((Observed { sample, signals, smoothers, splits, notes }, design))
    }
}
