//! Where the rows of the fit lie, so that new rows from elsewhere are known. It holds only moments
//! and limits, and no row.
//!
//! A row is far when its Mahalanobis distance, over inputs and signals, exceeds nearly all those of
//! the fit. Centred data that is scaled down only moves towards the middle, so a row is also far when
//! it is closer to the origin than nearly all.

use levelset_core::{Context, Matrix, Result, Seed, Vector, View};
use levelset_optim::PrincipalAxes;
use ndarray::{Axis, s};
use serde::{Deserialize, Serialize};

use crate::regression::shortened;
use crate::signals::Scaling;

/// The columns of [`Extent::measure`].
pub(crate) const MEASURES: usize = 2;
/// Rows that give the moments, at most. As many others give the limits.
const MAX_ROWS: usize = 2000;
/// Of more inputs or signals than this, an even selection is watched.
const MAX_COLUMNS: usize = 192;
/// Correlations are kept within blocks of at most so many columns.
const BLOCK_COLUMNS: usize = 64;
/// Added to each principal variance, so that rounding does not make a row far.
const VARIANCE_FLOOR: f64 = 1e-3;
/// When this share of a batch passes a limit, its other rows are held to the wary one.
const FOREIGN_BATCH: f64 = 0.2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Extent {
    /// Columns of the inputs and the signals side by side, each with its map to a common scale.
    columns: Vec<(usize, Scaling)>,
    /// For each block of those columns, its whitening.
    blocks: Vec<Matrix>,
    /// Columns of the inputs, each with its mean size, for the distance from the origin.
    sizes: Vec<(usize, f64)>,
    limits: [Limit; MEASURES],
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Limit {
    /// About one ordinary row in a thousand passes it.
    usual: f64,
    /// About one in a hundred does.
    wary: f64,
}

impl Limit {
    fn of(mut measures: Vec<f64>) -> Self {
        measures.sort_unstable_by(f64::total_cmp);
        let count = measures.len() as f64;
        let quantile = |share: f64| measures[(share * count) as usize].min(f64::MAX / 8.0);
        // Few rows say little about the tail.
        let margin = 1.0 + 30.0 / count;
        Self { usual: 1.3 * margin * quantile(0.995), wary: margin * quantile(0.988) }
    }
}

fn selection(count: usize) -> impl Iterator<Item = usize> {
    (0..count).step_by(count.div_ceil(MAX_COLUMNS).max(1))
}

fn cell(x: View, y: View, row: usize, column: usize) -> f64 {
    column.checked_sub(x.ncols()).map_or_else(|| x[[row, column]], |signal| y[[row, signal]])
}

impl Extent {
    /// Whether some input or signal lies so far from 0 that single precision would blur it.
    pub(crate) fn needs_doubles(&self) -> bool {
        self.columns.iter().any(|(_, scaling)| scaling.needs_doubles())
    }

    /// From rows with inputs `x` and signals `y`. Where the inputs are `predictions`, the signals
    /// stand for them in the Mahalanobis distance, since they know the codes for a missing value.
    pub(crate) fn of(
        x: View,
        y: View,
        predictions: bool,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let rows = seed.random().distinct(x.nrows(), 2 * MAX_ROWS);
        let (fitted, held_out) = rows.split_at(rows.len() / 2);
        let signals = selection(y.ncols()).map(|signal| x.ncols() + signal);
        let inputs = selection(if predictions { 0 } else { x.ncols() });
        let present = |column: usize| -> Vector {
            let values = fitted.iter().map(|&row| cell(x, y, row, column));
            values.filter(|value| !value.is_nan()).collect()
        };
        let scaled = |column: usize| Some((column, Scaling::of(present(column).view())?));
        let columns = inputs.chain(signals).filter_map(scaled).collect();
        let sized = |column: usize| Some((column, present(column).abs().mean()?));
        let sizes =
            selection(x.ncols()).filter_map(sized).filter(|(_, size)| size.is_normal()).collect();
        let mut extent = Self { columns, blocks: Vec::new(), sizes, limits: Default::default() };
        let of_rows = |rows: &[usize]| (x.select(Axis(0), rows), y.select(Axis(0), rows));
        let (x, y) = of_rows(fitted);
        let scaled = extent.scaled(x.view(), y.view()).mapv(|v| if v.is_nan() { 0.0 } else { v });
        let width = (fitted.len() / 8).clamp(1, BLOCK_COLUMNS);
        for block in scaled.axis_chunks_iter(Axis(1), width) {
            let axes = PrincipalAxes::of(block, cx)?;
            let deviations = axes.values.mapv(|value| (value.max(0.0) + VARIANCE_FLOOR).sqrt());
            extent.blocks.push((axes.vectors / deviations).mapv(shortened));
        }
        let (x, y) = of_rows(held_out);
        let measures = extent.measure(x.view(), y.view(), cx)?;
        extent.limits = [0, 1].map(|which| Limit::of(measures.column(which).to_vec()));
        Ok(extent)
    }

    fn scaled(&self, x: View, y: View) -> Matrix {
        Matrix::from_shape_fn((x.nrows(), self.columns.len()), |(row, index)| {
            let (column, scaling) = &self.columns[index];
            scaling.at(cell(x, y, row, *column)).0
        })
    }

    /// For each row, its squared Mahalanobis distance, and its inverse squared distance from the origin.
    pub(crate) fn measure(&self, x: View, y: View, cx: &Context) -> Result<Matrix> {
        let (scaled, mut first) = (self.scaled(x, y), 0);
        let mut measures = Matrix::zeros((x.nrows(), MEASURES));
        for whitening in &self.blocks {
            let block = scaled.slice(s![.., first..first + whitening.nrows()]);
            let squares = cx.product(block, whitening.view())?.pow2().sum_axis(Axis(1));
            for (row, &square) in squares.iter().enumerate() {
                // With a value missing the correlations cannot be used. Halving allows for that.
                let present = block.row(row).into_iter().filter(|value| !value.is_nan());
                let plain = || present.map(|value| value * value).sum::<f64>() / 2.0;
                measures[[row, 0]] += if square.is_nan() { plain() } else { square };
            }
            first += whitening.nrows();
        }
        for (row, nearness) in measures.column_mut(1).iter_mut().enumerate() {
            let squares =
                self.sizes.iter().map(|&(column, size)| (x[[row, column]] / size).powi(2));
            let square: f64 = squares.sum();
            *nearness = if square.is_nan() { 0.0 } else { 1.0 / (square + f64::EPSILON) };
        }
        Ok(measures)
    }

    /// The rows of a batch that are far, given its `measures`.
    pub(crate) fn far_rows(&self, measures: View) -> Vec<usize> {
        let limit = |which: usize| {
            let Limit { usual, wary } = self.limits[which];
            let past = measures.column(which).iter().filter(|&&measure| measure > usual).count();
            if past as f64 > FOREIGN_BATCH * measures.nrows() as f64 { wary } else { usual }
        };
        let limits = [limit(0), limit(1)];
        let is_far =
            |&row: &usize| (0..MEASURES).any(|which| measures[[row, which]] > limits[which]);
        (0..measures.nrows()).filter(is_far).collect()
    }

    pub(crate) fn is_sound(&self, inputs: usize, signals: usize) -> bool {
        self.columns.iter().all(|(column, _)| *column < inputs + signals)
            && self.sizes.iter().all(|(column, _)| *column < inputs)
            && self.blocks.iter().map(Matrix::nrows).sum::<usize>() == self.columns.len()
    }
}
