//! Condensing an embedding or a hidden layer to a few signals.
//!
//! Its leading principal components are found first. Of those, the directions are kept that the other
//! outputs predict, since a factor shows in several models and an embedding's private content in one.

use levelset_core::stats::{Standardization, median};
use levelset_core::{Context, Matrix, Result, Seed, Vector, View};
use levelset_optim::PrincipalAxes;
use ndarray::{ArrayView1, Axis, s};

use super::readout::Projection;
use crate::regression::thinned;

/// Rows that the directions are estimated from, at most.
const MAX_ROWS: usize = 3000;
const COMPONENTS: usize = 48;
const POWER_STEPS: usize = 2;
/// The most directions that are kept.
const MAX_SIGNALS: usize = 12;
/// A direction with this share of the embedding's variance counts half.
const FAINT: f64 = 0.01;
/// What a private direction counts, where a shared one counts 1. It may bend the shared ones.
const PRIVATE: f64 = 0.1;
/// A direction is dropped if it counts less than this share of the best.
const LEAST_WORTH: f64 = 0.05;
/// Other signals that an embedding is predicted from: at most so many, and one for so many rows.
const PREDICTORS: (usize, usize) = (64, 20);

/// Linear functions of some output columns.
pub(super) struct Directions {
    columns: Vec<usize>,
    centre: Vector,
    /// Columns × directions.
    axes: Matrix,
    /// Rows × directions. A row with a missing prediction is NaN.
    pub(super) values: Matrix,
}

impl Directions {
    /// The leading principal components of these `columns` of `y`, by subspace iteration, and how many
    /// of the columns are constant.
    pub(super) fn principal(y: View, columns: Vec<usize>, cx: &Context) -> Result<(Self, usize)> {
        let is_whole = |&row: &usize| columns.iter().all(|&column| y[[row, column]].is_finite());
        let rows: Vec<usize> = (0..y.nrows()).filter(is_whole).collect();
        let rows = Vec::from_iter(rows.iter().step_by(rows.len().div_ceil(MAX_ROWS).max(1)));
        let mut sample =
            Matrix::from_shape_fn((rows.len(), columns.len()), |(r, c)| y[[*rows[r], columns[c]]]);
        let centre = sample.sum_axis(Axis(0)) / rows.len().max(1) as f64;
        sample -= &centre;
        let squares = sample
            .rows()
            .into_iter()
            .fold(Vector::zeros(columns.len()), |sum, row| sum + row.pow2());
        let deviations = (squares / rows.len().max(1) as f64).sqrt();
        let is_live = |c: usize| deviations[c] > 1e-13 * centre[c].abs();
        // No column may drown the rest, and none that hardly moves is blown up.
        let usual = median((0..columns.len()).filter(|&c| is_live(c)).map(|c| deviations[c]));
        let scales = Vector::from_shape_fn(columns.len(), |c| {
            if is_live(c) { 1.0 / deviations[c].max(usual) } else { 0.0 }
        });
        sample *= &scales;
        let live = (0..columns.len()).filter(|&c| is_live(c)).count();

        let count = COMPONENTS.min(live).min(rows.len() / 4);
        let mut axes = Seed::default().random().normal_matrix(columns.len(), count);
        if count > 0 {
            for _ in 0..=POWER_STEPS {
                cx.check_cancelled()?;
                let scores = cx.product(sample.view(), axes.view())?;
                axes = cx.backend().qr(cx.product(sample.t(), scores.view())?.view())?.0;
            }
            let within = PrincipalAxes::of(cx.product(sample.view(), axes.view())?.view(), cx)?;
            axes = cx.product(axes.view(), within.leading(within.rank(1e-9)))?;
            axes *= &scales.insert_axis(Axis(1));
        }
        let mut values = Matrix::zeros((y.nrows(), axes.ncols()));
        for (block, mut out) in
            y.axis_chunks_iter(Axis(0), 256).zip(values.axis_chunks_iter_mut(Axis(0), 256))
        {
            let centred = Matrix::from_shape_fn((block.nrows(), columns.len()), |(r, c)| {
                block[[r, columns[c]]] - centre[c]
            });
            out.assign(&cx.product(centred.view(), axes.view())?);
        }
        let dead = columns.len() - live;
        Ok((Self { columns, centre, axes, values }, dead))
    }

    /// Its first few components, which stand for it when another embedding is condensed.
    pub(super) fn leading(&self) -> View<'_> {
        self.values.slice(s![.., ..self.values.ncols().min(2 * MAX_SIGNALS)])
    }

    /// The directions that are most worth keeping, with a mean variance of 1. `others` are the other
    /// signals on the `complete` rows.
    ///
    /// A direction is worth (predicted variance + PRIVATE·variance) / (variance + FAINT·total), and its
    /// signal gets a variance in proportion to that.
    pub(super) fn condensed(&self, complete: &[usize], others: View, cx: &Context) -> Result<Self> {
        let own = self.values.select(Axis(0), complete);
        let own = thinned(own.view(), MAX_ROWS);
        let principal = PrincipalAxes::of(own, cx)?;
        let damped = (&principal.values + FAINT * principal.values.sum()).sqrt();
        let whitening = &principal.vectors / &damped;
        let u = cx.product((&own - &principal.centre).view(), whitening.view())?;
        let covariance = cx.backend().gram(u.view())? / u.nrows() as f64;
        let predicted = predicted_covariance(u.view(), &covariance, thinned(others, MAX_ROWS), cx)?;
        let worth = cx.backend().eigh((predicted + PRIVATE * &covariance).view())?;
        let (values, vectors) = (worth.values.slice(s![..;-1]), worth.vectors.slice(s![.., ..;-1]));
        let kept = values.iter().take_while(|&&value| value >= LEAST_WORTH * values[0]).count();
        let kept = kept.clamp(1, MAX_SIGNALS);
        let (values, vectors) = (values.slice_move(s![..kept]), vectors.slice_move(s![.., ..kept]));
        let variances = (&covariance.dot(&vectors) * &vectors).sum_axis(Axis(0));
        let wanted = &values / (values.sum() / kept as f64);
        let mixing = whitening.dot(&vectors) * (wanted / variances).sqrt();
        Ok(Self {
            columns: self.columns.clone(),
            centre: self.centre.clone(),
            axes: cx.product(self.axes.view(), mixing.view())?,
            values: cx.product(self.values.view(), mixing.view())?,
        })
    }

    pub(super) fn projections(&self) -> impl Iterator<Item = Projection> {
        self.axes.columns().into_iter().map(|axis| Projection {
            columns: self.columns.clone(),
            weights: axis.to_vec(),
            offset: -axis.dot(&self.centre),
        })
    }
}

/// The covariance of the linear regression of `u` on those of `others` that are most like it, less what
/// chance would give. `u` is centred, and has this `covariance`.
fn predicted_covariance(
    u: View,
    covariance: &Matrix,
    others: View,
    cx: &Context,
) -> Result<Matrix> {
    let rows = u.nrows() as f64;
    let others = Standardization::of(others).apply(others);
    let likeness =
        cx.product(u.t(), others.view())?.map_axis(Axis(0), |c: ArrayView1<f64>| c.dot(&c));
    let mut chosen = Vec::from_iter(0..others.ncols());
    chosen.sort_by(|&a, &b| likeness[b].total_cmp(&likeness[a]));
    chosen.truncate(PREDICTORS.0.min(u.nrows() / PREDICTORS.1));
    if chosen.is_empty() {
        return Ok(Matrix::zeros(covariance.dim()));
    }
    let others = others.select(Axis(1), &chosen);
    let axes = PrincipalAxes::of(others.view(), cx)?;
    let white = &axes.vectors / (axes.values.mapv(|value| value.max(0.0) + 1e-3)).sqrt();
    let crossed = white.t().dot(&cx.product(others.t(), u)?) / rows;
    Ok(crossed.t().dot(&crossed) - covariance * (chosen.len() as f64 / rows))
}
