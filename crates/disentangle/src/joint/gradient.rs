//! The gradient variant, for exact models whose views are too thin to be inverted globally.
//!
//! One smoother on all the outputs is penalised for every part of a feature's gradient that lies
//! outside a view's row space. That asks only that each view compute the factor *locally*.

use levelset_core::batch::map_chunks;
use levelset_core::stats::mean_and_deviation;
use levelset_core::{Context, Differentiable, Matrix, Result, Vector, View};
use ndarray::{Axis, s};
use rayon::prelude::*;

use crate::regression::{RIDGE, Smoother, Smoothers};
use crate::signals::Signals;

/// Rows at which gradients are taken, at most.
const MAX_ROWS: usize = 1500;
/// Rows that decide whether the models are exact.
const PROBE_ROWS: usize = 48;
const DAMPING: f64 = 1e-4;
/// The share of squared gradient that exact models may have outside the table's ranks.
const EXACT: f64 = 1e-6;

/// The signals' gradients at some rows of the fit, known by their inner products JJᵀ.
pub(crate) struct Gradients {
    rows: Vec<usize>,
    products: Vec<Matrix>,
}

/// Every `count`-th part of `0..len`.
fn spread(len: usize, count: usize) -> Vec<usize> {
    (0..count.min(len)).map(|i| i * len / count.min(len)).collect()
}

impl Gradients {
    /// The gradients, if the models are exact: their Jacobian has no more than the structural
    /// `rank`. Trained models have gradients in directions that the data never takes, and fail this.
    pub(crate) fn if_exact(
        signals: &Signals,
        x: View,
        rank: usize,
        cx: &Context,
    ) -> Result<Option<Self>> {
        if signals.require_gradients().is_err() || signals.len() <= rank {
            return Ok(None);
        }
        let probe = Self::at(signals, x, spread(x.nrows(), PROBE_ROWS), cx)?;
        let mut exact = 0;
        for product in &probe.products {
            let values = cx.backend().eigh(product.view())?.values;
            exact +=
                usize::from(values.slice(s![..signals.len() - rank]).sum() < EXACT * values.sum());
        }
        if 2 * exact <= PROBE_ROWS.min(x.nrows()) {
            return Ok(None);
        }
        Self::at(signals, x, spread(x.nrows(), MAX_ROWS), cx).map(Some)
    }

    fn at(signals: &Signals, x: View, rows: Vec<usize>, cx: &Context) -> Result<Self> {
        let k = signals.len();
        let scales: Vector =
            x.columns().into_iter().map(|column| mean_and_deviation(column).1).collect();
        let flat = map_chunks(
            x.select(Axis(0), &rows).view(),
            16,
            k * k,
            "taking gradients",
            cx,
            |_, x| {
                let jacobians = signals.jacobian(x, &cx.silent())?.1 * &scales;
                let mut flat = Matrix::zeros((x.nrows(), k * k));
                for (mut flat, jacobian) in flat.rows_mut().into_iter().zip(jacobians.outer_iter())
                {
                    flat.assign(&cx.product(jacobian, jacobian.t())?.flatten());
                }
                Ok(flat)
            },
        )?;
        let (rows, mut products): (Vec<usize>, Vec<Matrix>) = (rows.into_iter().zip(flat.rows()))
            .filter(|(_, flat)| flat.iter().all(|value| value.is_finite()))
            .map(|(row, flat)| (row, Matrix::from_shape_fn((k, k), |(a, b)| flat[a * k + b])))
            .unzip();
        // Scaled by the median row and capped, so that a few steep rows do not drown the rest.
        let size = |product: &Matrix| product.diag().sum() / k as f64;
        let mut sizes: Vec<f64> = products.iter().map(size).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let median = sizes.get(sizes.len() / 2).copied().unwrap_or(0.0).max(f64::MIN_POSITIVE);
        products.iter_mut().for_each(|product| *product /= median.max(size(product) / 10.0));
        Ok(Self { rows, products })
    }

    /// The smoother on all signals whose functions vary only as every one of `views` can.
    pub(crate) fn smoother(
        &self,
        smoothers: &Smoothers,
        views: &[Vec<usize>],
        cx: &Context,
    ) -> Result<Smoother> {
        let y = smoothers.y();
        let basis = smoothers.basis(&(0..y.ncols()).collect::<Vec<_>>(), cx)?;
        let features = basis.features(y.select(Axis(0), &self.rows).view(), cx)?;
        let roots: Vec<Vec<Vector>> =
            self.products.par_iter().map(|product| roots(outside(product, views))).collect();
        let mut penalty = Matrix::zeros((basis.len(), basis.len()));
        for index in 0..roots.iter().map(Vec::len).max().unwrap_or(0) {
            let rows: Vec<usize> =
                (0..roots.len()).filter(|&row| index < roots[row].len()).collect();
            let directions =
                Matrix::from_shape_fn((rows.len(), y.ncols()), |(r, k)| roots[rows[r]][index][k]);
            let slopes =
                basis.slopes(features.select(Axis(0), &rows).view(), directions.view(), cx)?;
            penalty.scaled_add(1.0 / roots.len() as f64, &cx.backend().gram(slopes.view())?);
        }
        Smoother::new(basis, y, RIDGE, Some(penalty), cx)
    }
}

/// Takes one pivot's part out of the symmetric `m`, and returns that column of its Cholesky factor.
fn eliminate(m: &mut Matrix, pivot: usize, damping: f64) -> Vector {
    let root = &m.column(pivot) / (m[[pivot, pivot]].max(0.0) + damping).sqrt();
    m.indexed_iter_mut().for_each(|((a, b), entry)| *entry -= root[a] * root[b]);
    root
}

/// Σ_v J(I − P_v)Jᵀ, where P_v projects on the gradients of view v: a sum of Schur complements.
fn outside(product: &Matrix, views: &[Vec<usize>]) -> Matrix {
    views.iter().fold(Matrix::zeros(product.dim()), |sum, view| {
        let mut rest = product.clone();
        for &signal in view {
            eliminate(&mut rest, signal, DAMPING);
        }
        sum + rest
    })
}

/// Vectors r with Σ rrᵀ = m, up to the damping, by pivoted Cholesky.
fn roots(mut m: Matrix) -> Vec<Vector> {
    let size = m.nrows();
    let next = || {
        let pivot = (0..size).max_by(|&a, &b| m[[a, a]].total_cmp(&m[[b, b]]))?;
        (m[[pivot, pivot]] > 10.0 * DAMPING).then(|| eliminate(&mut m, pivot, 0.0))
    };
    std::iter::from_fn(next).take(size).collect()
}
