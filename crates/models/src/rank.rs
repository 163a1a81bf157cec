use derive_setters::Setters;
use levelset_core::batch::{check_finite, check_shape, check_width, first_non_finite};
use levelset_core::stats::mean_and_deviation;
use levelset_core::{Context, Differentiable, Error, Event, Matrix, Result, Vector, View};
use ndarray::Axis;
use ndarray::parallel::prelude::*;
use serde::{Deserialize, Serialize};

/// Jacobian entries held at once: 16 MB.
const JACOBIAN_ENTRIES: usize = 1 << 21;

/// Tests whether a model's outputs are functionally independent: whether, around a typical row,
/// none is a function of the others. That is so where their Jacobian has full row rank.
///
/// Each input is measured in its standard deviation over the data, so a constant column plays no
/// part, and each gradient is then scaled to unit length. No change of units alters the result.
/// Each row tested costs one Jacobian and its singular values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
pub struct RankTest {
    /// Singular values up to this share of the largest count as zero; 1e-4 by default.
    tolerance: f64,
    /// The most rows to test, evenly spaced through the data; 256 by default.
    max_rows: usize,
}

/// What a [`RankTest`] found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionalRank {
    /// The number of outputs.
    pub functions: usize,
    /// The rank that more than half of the rows reach.
    pub median_rank: usize,
    /// The share of rows at which the rank equals `functions`.
    pub full_rank_share: f64,
    /// Whether the median rank equals `functions`.
    pub independent: bool,
    /// The rows at which the rank was measured.
    pub rows: usize,
    /// Further rows that were tried, and left out because the Jacobian is not finite there.
    pub skipped_rows: usize,
}

impl Default for RankTest {
    fn default() -> Self {
        Self { tolerance: 1e-4, max_rows: 256 }
    }
}

impl RankTest {
    /// Tests `model` on the rows of `x`.
    ///
    /// # Errors
    /// If `x` is not finite or has no two different rows, or no row tested has a finite Jacobian.
    pub fn run(&self, model: &dyn Differentiable, x: View, cx: &Context) -> Result<FunctionalRank> {
        if !(self.tolerance > 0.0 && self.tolerance < 1.0) {
            return Err(Error::parameter("tolerance", self.tolerance, "above 0 and below 1"));
        }
        if self.max_rows == 0 {
            return Err(Error::parameter("max_rows", 0, "at least 1"));
        }
        check_width(x, model.input_dim())?;
        check_finite("the data", x)?;
        let spreads: Vector =
            x.axis_iter(Axis(1)).map(|column| mean_and_deviation(column).1).collect();
        if spreads.iter().all(|&spread| spread == 0.0) {
            return Err(Error::input("the rank test needs at least two different rows of data"));
        }
        let (functions, tried) = (model.output_dim(), self.max_rows.min(x.nrows()));
        let chosen: Vec<usize> = (0..tried).map(|i| i * x.nrows() / tried).collect();
        let chunk_rows = (JACOBIAN_ENTRIES / (functions * x.ncols()).max(1)).max(1);
        let (mut ranks, mut done) = (Vec::new(), 0);
        for rows in chosen.chunks(chunk_rows) {
            let (_, jacobians) = model.jacobian(x.select(Axis(0), rows).view(), &cx.silent())?;
            let (_, outputs, inputs) = jacobians.dim();
            check_shape("the model's Jacobian", (outputs, inputs), (functions, x.ncols()))?;
            let found: Vec<Option<usize>> = jacobians
                .outer_iter()
                .into_par_iter()
                .map(|jacobian| self.rank(&jacobian * &spreads, cx))
                .collect::<Result<_>>()?;
            ranks.extend(found.into_iter().flatten());
            done += rows.len();
            cx.step(Event::new("testing independence", done, tried))?;
        }
        if ranks.is_empty() {
            return Err(Error::input(format!(
                "the model's Jacobian is NaN or infinite at all {tried} rows tested; give it data \
                 from inside its domain"
            )));
        }
        ranks.sort_unstable();
        let (rows, median_rank) = (ranks.len(), ranks[(ranks.len() - 1) / 2]);
        let full = ranks.iter().filter(|&&rank| rank == functions).count();
        Ok(FunctionalRank {
            functions,
            median_rank,
            full_rank_share: full as f64 / rows as f64,
            independent: median_rank == functions,
            rows,
            skipped_rows: tried - rows,
        })
    }

    fn rank(&self, mut gradients: Matrix, cx: &Context) -> Result<Option<usize>> {
        if first_non_finite(gradients.view()).is_some() {
            return Ok(None);
        }
        if gradients.is_empty() {
            return Ok(Some(0));
        }
        for mut gradient in gradients.rows_mut() {
            let length = gradient.fold(0.0, |length: f64, &entry| length.hypot(entry));
            if length > 0.0 {
                gradient /= length;
            }
        }
        let values = cx.backend().svd(gradients.view())?.values;
        Ok(Some(values.iter().filter(|&&value| value > self.tolerance * values[0]).count()))
    }
}
