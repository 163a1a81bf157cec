//! How well the columns of a representation (codes) match known factors.
//!
//! `docs/scores.md` defines each score.

mod boosting;
mod columns;
mod dci;
mod mig;
mod order;
mod regression;

use derive_setters::Setters;
use levelset_core::batch::check_finite;
use levelset_core::stats::correlation;
use levelset_core::{Context, Error, Matrix, Result, Seed, Vector, View};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use columns::{Columns, Targets};
pub use dci::Dci;

/// Twice the coefficients of the polynomial.
const MIN_FIT_ROWS: usize = 12;
const MIN_HELD_OUT_ROWS: usize = 4;

/// Settings of the scores. The numbers of codes and factors may differ.
///
/// Time is O(n log n) per column and O(n) per pair of a code and a factor; memory is a few copies
/// of the input.
///
/// ```
/// use levelset_core::{Context, Seed};
/// use levelset_validate::Scoring;
///
/// # let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let factors = Seed::new(1).random().normal_matrix(1000, 2);
/// let codes = factors.mapv(|factor| (factor / 2.0).tanh());
/// let scores = Scoring::default().score(codes.view(), factors.view(), &cx)?;
/// assert!(scores.r2[0][0] > 0.99 && scores.r2[0][1] < 0.05);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct Scoring {
    /// The share of the rows on which predictions are judged. Default 0.25. They are an even sample,
    /// and the same in whatever order the rows are given.
    pub held_out: f64,
    /// Draws the rows for DCI from a large sample, and breaks ties between codes in its trees.
    pub seed: Seed,
    /// The period of each code that is an angle. Empty if none is.
    pub code_periods: Vec<Option<f64>>,
    /// The period of each factor that is an angle. Empty if none is.
    pub factor_periods: Vec<Option<f64>>,
}

/// The scores of a representation. Higher is better, and 1 is the most.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scores {
    /// Rows scored, fitted and held out together.
    pub rows: usize,
    /// `[code][factor]`: see [`Scoring::r2_matrix`].
    pub r2: Vec<Vec<f64>>,
    /// `[code][factor]`: Spearman's rank correlation, with its sign.
    pub spearman: Vec<Vec<f64>>,
    /// The mutual information gap (Chen, Li, Grosse and Duvenaud, 2018).
    pub mig: f64,
    /// Separated attribute predictability (Kumar, Sattigeri and Balakrishnan, 2018).
    pub sap: f64,
    /// Disentanglement, completeness and informativeness (Eastwood and Williams, 2018).
    pub dci: Dci,
}

impl Default for Scoring {
    fn default() -> Self {
        Self {
            held_out: 0.25,
            seed: Seed::default(),
            code_periods: Vec::new(),
            factor_periods: Vec::new(),
        }
    }
}

impl Scoring {
    /// All scores of `codes`, `(n, codes)`, against `factors`, `(n, factors)`.
    ///
    /// # Errors
    /// If the rows differ in number or are too few, a value is not finite, or a factor is constant.
    pub fn score(&self, codes: View, factors: View, cx: &Context) -> Result<Scores> {
        let (codes, factors, fit_rows) = self.prepare(codes, factors)?;
        let targets = Targets::of(&factors);
        let r2 = regression::held_out_r2(&codes, &targets, fit_rows, cx)?;
        let sap = mean_gap(regression::linear_r2(&codes, &targets, cx)?.view());
        let (code_ranks, factor_ranks) = (codes.ranks(cx)?, factors.ranks(cx)?);
        let correlations = |code: &Vector| {
            cx.check_cancelled()?;
            Ok(factor_ranks.iter().map(|factor| correlation(code.view(), factor.view())).collect())
        };
        Ok(Scores {
            rows: targets.values.ncols(),
            r2: r2.outer_iter().map(|row| row.to_vec()).collect(),
            spearman: code_ranks.par_iter().map(correlations).collect::<Result<_>>()?,
            mig: mean_gap(mig::shared_information(&code_ranks, &factor_ranks, cx)?.view()),
            sap,
            dci: dci::score(&codes, &targets, fit_rows, self.seed, cx)?,
        })
    }

    /// `(codes, factors)`: the R² on held-out rows of a degree-5 polynomial of each code, fitted
    /// to each factor on the other rows. Up to four parts are held out in turn. It is negative where the mean predicts better.
    ///
    /// A periodic code has three harmonics in place of the polynomial. A periodic factor gets the
    /// pooled R² of its cosine and sine.
    ///
    /// # Errors
    /// As for [`score`](Self::score).
    pub fn r2_matrix(&self, codes: View, factors: View, cx: &Context) -> Result<Matrix> {
        let (codes, factors, fit_rows) = self.prepare(codes, factors)?;
        regression::held_out_r2(&codes, &Targets::of(&factors), fit_rows, cx)
    }

    /// The checked codes and factors, with the rows to fit on first, and the number of those.
    fn prepare(&self, codes: View, factors: View) -> Result<(Columns, Columns, usize)> {
        if !(self.held_out > 0.0 && self.held_out < 1.0) {
            return Err(Error::parameter("held_out", self.held_out, "between 0 and 1"));
        }
        let rows = codes.nrows();
        if factors.nrows() != rows {
            return Err(Error::input(format!(
                "the codes have {rows} rows and the factors have {}; give one row of factors for \
                 each row of codes, in the same order",
                factors.nrows()
            )));
        }
        // Without the nudge, (1 − 0.9)·200 would round down to 19.
        let fit_rows = (((1.0 - self.held_out) * rows as f64 + 1e-6) as usize).min(rows);
        if fit_rows < MIN_FIT_ROWS || rows - fit_rows < MIN_HELD_OUT_ROWS {
            return Err(Error::input(format!(
                "{rows} rows leave {fit_rows} to fit on and {} to hold out, but the scores need at \
                 least {MIN_FIT_ROWS} and {MIN_HELD_OUT_ROWS}; give more rows",
                rows - fit_rows
            )));
        }
        check_finite("the table of codes", codes)?;
        check_finite("the table of factors", factors)?;
        let order = order::scoring_order(codes, factors);
        let codes = Columns::new("code", codes, &order, &self.code_periods)?;
        let factors = Columns::new("factor", factors, &order, &self.factor_periods)?;
        Targets::check_spread(&factors, fit_rows)?;
        Ok((codes, factors, fit_rows))
    }
}

/// The mean over the factors (columns) of the lead of the best code (row) over the second best.
/// With one code, the second best counts as 0.
fn mean_gap(scores: View) -> f64 {
    let gaps = scores.columns().into_iter().map(|column| {
        let (best, second) = column.fold((0.0, 0.0), |(best, second): (f64, f64), &score| {
            (best.max(score), second.max(score.min(best)))
        });
        best - second
    });
    gaps.sum::<f64>() / scores.ncols() as f64
}
