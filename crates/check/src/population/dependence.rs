//! Evidence that the rows of a table are not independent draws.

use levelset_core::View;
use levelset_core::stats::correlation;
use ndarray::{Axis, s};
use rayon::prelude::*;

/// Independent rows stay within this many standard errors, in any number of columns.
const STANDARD_ERRORS: f64 = 5.0;
/// The rows that are averaged, so that a slow drift shows under fast noise.
const BLOCKS: [usize; 3] = [1, 16, 256];

/// A column in which consecutive rows are alike.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Dependence {
    /// Its position.
    pub column: usize,
    /// The correlation between the means of consecutive blocks of rows.
    pub correlation: f64,
    /// The rows in a block.
    pub block: usize,
}

impl Dependence {
    /// The rows that are worth one independent draw, if each block follows from the last alone: (1 + ρ)/(1 − ρ).
    pub fn rows_per_draw(&self) -> f64 {
        (1.0 + self.correlation) / (1.0 - self.correlation).max(1e-6)
    }
}

/// The strongest sign that consecutive rows of `x` are alike, as in a time series, in runs of one subject, or in a
/// sorted file. Finding none does not show the rows to be independent.
pub fn dependence(x: View) -> Option<Dependence> {
    let in_column = |column: usize| {
        let values = x.column(column).to_owned();
        BLOCKS.into_iter().filter(|block| values.len() >= 3 * block).find_map(|block| {
            let blocks = values.exact_chunks(block).into_iter();
            let means = ndarray::Array1::from_iter(blocks.map(|rows| rows.sum() / block as f64));
            let correlation = correlation(means.slice(s![1..]), means.slice(s![..-1]));
            // Two adjacent outliers alone would give a large correlation, so the ranks must agree.
            let limit = STANDARD_ERRORS / (means.len() as f64).sqrt();
            let by_rank =
                || levelset_core::stats::spearman(means.slice(s![1..]), means.slice(s![..-1]));
            (correlation > limit && by_rank() > limit / 2.0).then_some(Dependence {
                column,
                correlation,
                block,
            })
        })
    };
    let found: Vec<Dependence> =
        (0..x.len_of(Axis(1))).into_par_iter().filter_map(in_column).collect();
    found.into_iter().max_by(|a, b| a.correlation.total_cmp(&b.correlation))
}

/// Why the rows of `x` cannot be taken for independent draws, if they show it.
pub fn refuted_independence(x: View) -> Option<String> {
    dependence(x).map(|found| {
        format!(
            "The assumption of independent rows is refuted: consecutive rows are correlated ({:.2} in feature {}, \
             counting from 0), as in a time series or in runs of one subject. Take one row from each subject, \
             or rows far apart in time. Shuffle them only if they are independent draws that were sorted.",
            found.correlation, found.column
        )
    })
}
