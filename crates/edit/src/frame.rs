//! The principal components of a representation, and the way back from them.

use levelset_core::stats::{mean_and_deviation, median};
use levelset_core::{Context, Error, Matrix, Result, Vector, View};
use levelset_optim::PrincipalAxes;
use ndarray::{Axis, s};
use serde::{Deserialize, Serialize};

/// The components that the networks see, at most.
const COMPONENTS: usize = 96;
/// A column is constant when its deviation is below this share of the usual one.
const CONSTANT: f64 = 1e-6;
/// A column is scaled down to this many times the usual deviation, so that its unit does not rule.
const WIDEST: f64 = 4.0;
/// Components with less than this share of the first one's variance are rounding.
const ROUNDING: f64 = 1e-9;

/// X = (H − centre)·into has d components of total variance d/4, and H ≈ centre + X·back.
///
/// A constant column has no part in either. Rounding there would be a huge change to a model that
/// standardises its inputs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Frame {
    centre: Vector,
    into: Matrix,
    back: Matrix,
}

/// All the principal axes of some rows, with the columns tamed.
pub(crate) struct Spectrum {
    pub(crate) centre: Vector,
    /// What each column is multiplied by. It is 0 for a constant one.
    scales: Vector,
    /// Columns × axes, and their variances, descending.
    axes: Matrix,
    variances: Vector,
}

impl Spectrum {
    pub(crate) fn of(rows: View, cx: &Context) -> Result<Self> {
        let (centre, deviations): (Vec<f64>, Vec<f64>) =
            rows.columns().into_iter().map(mean_and_deviation).unzip();
        let varies =
            |column: &usize| rows.column(*column).iter().any(|&value| value != rows[[0, *column]]);
        let live = Vec::from_iter((0..rows.ncols()).filter(varies));
        if live.is_empty() {
            return Err(Error::input("every row is the same, so no factor can be read from them"));
        }
        let (mut centre, mut scales) = (Vector::from(centre), Vector::zeros(rows.ncols()));
        let usual = median(live.iter().map(|&column| deviations[column]));
        for column in 0..rows.ncols() {
            match live.binary_search(&column) {
                Err(_) => centre[column] = rows[[0, column]],
                Ok(_) if deviations[column] < CONSTANT * usual => {}
                Ok(_) => scales[column] = 1.0 / deviations[column].max(WIDEST * usual),
            }
        }
        let axes = PrincipalAxes::about_origin(((&rows - &centre) * &scales).view(), cx)?;
        let count = axes.rank(ROUNDING);
        let total = axes.values.sum();
        let variances = axes.values.slice(s![..;-1]).slice(s![..count]).mapv(|value| value / total);
        let total_variance: f64 =
            scales.iter().zip(&deviations).map(|(scale, own)| (scale * own).powi(2)).sum();
        Ok(Self {
            centre,
            axes: axes.leading(count).to_owned(),
            variances: variances * total_variance,
            scales,
        })
    }

    /// Columns × at most `count` directions, along which the centred rows are uncorrelated with variance 1.
    pub(crate) fn whitening(&self, count: usize) -> Matrix {
        let count = count.min(self.variances.len());
        &self.axes.slice(s![.., ..count]) / self.variances.slice(s![..count]).sqrt()
            * self.scales.view().insert_axis(Axis(1))
    }

    /// At most `count` axes with this `share` of the first one's variance or more, scaled so that the first has variance 1.
    pub(crate) fn leading(&self, count: usize, share: f64) -> Matrix {
        let shares = &self.variances / self.variances[0];
        let count = shares.iter().take(count).filter(|&&own| own >= share).count();
        self.whitening(count) * shares.slice(s![..count]).sqrt()
    }

    /// The `rows` less their mean, with 0s in the constant columns.
    pub(crate) fn varying(&self, rows: View) -> Matrix {
        (&rows - &self.centre) * self.scales.mapv(|scale| f64::from(scale > 0.0))
    }

    pub(crate) fn frame(&self) -> Frame {
        let count = COMPONENTS.min(self.variances.len());
        let (axes, kept) =
            (self.axes.slice(s![.., ..count]), self.variances.slice(s![..count]).sum());
        let size = (count as f64 / 4.0 / kept).sqrt();
        let units = self.scales.mapv(|scale| if scale > 0.0 { 1.0 / (size * scale) } else { 0.0 });
        let into = &axes * &self.scales.view().insert_axis(Axis(1)) * size;
        Frame { centre: self.centre.clone(), into, back: &axes.t() * &units }
    }
}

impl Frame {
    pub(crate) fn columns(&self) -> usize {
        self.centre.len()
    }

    pub(crate) fn components(&self) -> usize {
        self.into.ncols()
    }

    pub(crate) fn of_rows(&self, rows: View, cx: &Context) -> Result<Matrix> {
        cx.product((&rows - &self.centre).view(), self.into.view())
    }

    pub(crate) fn rows_of(&self, components: View, cx: &Context) -> Result<Matrix> {
        Ok(cx.product(components, self.back.view())? + &self.centre)
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.into.nrows() == self.columns()
            && self.back.dim() == (self.components(), self.columns())
    }
}
