//! The outputs as noisy, smooth functions of a few latent variables: yᵢ = fᵢ(z on its own variables) + noise.
//!
//! The fit alternates. The surfaces are regressed on two draws z ± Σ^½ε for each row. Each row then takes one
//! Gauss-Newton step, with Σ = (JᵀΨ⁻¹J + R⁻¹)⁻¹ for the noise variances Ψ and the covariance R of z.
//! In the *free* fit every output depends on every variable.
//!
//! Matrices here have one column for each row of the data.

mod dimension;
mod round;
mod surface;

use levelset_core::stats::{Standardization, median};
use levelset_core::{Context, Matrix, Result, Seed, View};
use ndarray::{Axis, concatenate, s};

use crate::regression::leading_components;
pub(crate) use dimension::MOST_FOUND;
use surface::MOST_CURVED;

/// The share of its last move that a row carries on with. Plain rounds crawl when the noise is small.
const MOMENTUM: f64 = 0.6;
const FREE_ROUNDS: usize = 14;
/// A plane needs no more rounds than it takes to weigh the signals.
const FLAT_ROUNDS: usize = 6;

/// What the variables are fitted to.
pub(crate) struct Sample {
    /// Signals × rows.
    pub(crate) y: Matrix,
    /// Variables × rows that are known already, such as classes. They follow those that move.
    pub(crate) held: Matrix,
    pub(crate) seed: Seed,
}

/// Signals that depend on the same variables.
pub(crate) struct Family {
    /// Ascending.
    pub(crate) variables: Vec<usize>,
    pub(crate) signals: Vec<usize>,
}

/// Where the rows are.
#[derive(Clone)]
pub(crate) struct Places {
    /// Variables × rows, each with mean 0 and variance 1.
    pub(crate) z: Matrix,
    /// Σ^½ε.
    spread: Matrix,
}

impl Places {
    /// From `z`, which is rows × variables.
    pub(crate) fn at(z: View) -> Self {
        let z = Standardization::of(z).apply(z).t().as_standard_layout().into_owned();
        Self { spread: Matrix::zeros(z.dim()), z }
    }
}

/// What a fit says of one signal.
#[derive(Clone, Default)]
pub(crate) struct Account {
    /// The variance of its noise.
    pub(crate) noise: f64,
    /// The mean square of what is left once each row has moved to fit all its signals.
    pub(crate) left: f64,
    /// The mean square of what is left when each row is placed by the other signals.
    pub(crate) unpredicted: f64,
    /// How far the rows follow it, from 0 to 1.
    pub(crate) leverage: f64,
    /// The degrees of freedom of its surface, over the rows.
    pub(crate) freedom: f64,
    /// Its variables, and the derivatives along them as variables × rows.
    pub(crate) variables: Vec<usize>,
    pub(crate) slopes: Matrix,
    /// What is left in each row.
    pub(crate) residuals: Vec<f64>,
}

#[derive(Clone)]
pub(crate) struct Fit {
    pub(crate) places: Places,
    pub(crate) accounts: Vec<Account>,
}

impl Fit {
    pub(crate) fn median_noise(&self) -> f64 {
        median(self.accounts.iter().map(|account| account.noise))
    }
}

impl Sample {
    pub(crate) fn rows(&self) -> usize {
        self.y.ncols()
    }

    /// All the variables, with those that move at `places`.
    pub(crate) fn variables(&self, places: &Places) -> Matrix {
        concatenate![Axis(0), places.z, self.held].as_standard_layout().into_owned()
    }

    /// Takes so many `rounds` from `places`. The `noise` is estimated unless it is given.
    pub(crate) fn fit(
        &self,
        families: &[Family],
        mut places: Places,
        noise: Option<&[f64]>,
        rounds: usize,
        cx: &Context,
    ) -> Result<Fit> {
        let mut reached: Option<Matrix> = None;
        for number in 1.. {
            cx.check_cancelled()?;
            let z = self.variables(&places);
            let round = self.round(families, (&z, &places.spread), noise, number >= rounds, cx)?;
            let mut equations = round.equations(z.view(), cx)?;
            let (steps, spread) = round.steps(&mut equations, self.seed.split(number));
            let mut next = &places.z + &steps;
            let unit = standardise(&mut next);
            let spread = spread / unit;
            if number >= rounds {
                let accounts = round.accounts(&equations, &steps);
                return Ok(Fit { places: Places { z: next, spread }, accounts });
            }
            let mut z = reached.map_or(next.clone(), |before| &next + MOMENTUM * (&next - before));
            standardise(&mut z);
            (reached, places) = (Some(next), Places { z, spread });
        }
        unreachable!("the last round returns")
    }

    /// Every signal on every variable, of which so many are `moving`.
    pub(crate) fn one_family(&self, moving: usize) -> [Family; 1] {
        let variables = (0..moving + self.held.nrows()).collect();
        [Family { variables, signals: (0..self.y.nrows()).collect() }]
    }

    /// The free fit with so many `moving` variables, from the principal components.
    pub(crate) fn free_fit(&self, moving: usize, cx: &Context) -> Result<Fit> {
        self.free_fit_from(self.components(moving, cx)?.view(), cx)
    }

    /// Rows × `count` principal components. Signals of lower rank leave some over, which are noise.
    fn components(&self, count: usize, cx: &Context) -> Result<Matrix> {
        let found = leading_components(self.beyond_held(self.y.view(), cx)?.t(), count, cx)?;
        let mut components = self.seed.random().normal_matrix(self.rows(), count);
        let count = found.ncols().min(count);
        components.slice_mut(s![.., ..count]).assign(&found.slice(s![.., ..count]));
        Ok(components)
    }

    fn free_fit_from(&self, start: View, cx: &Context) -> Result<Fit> {
        let moving = start.ncols();
        let rounds = if self.is_flat(moving) { FLAT_ROUNDS } else { FREE_ROUNDS };
        self.fit(&self.one_family(moving), Places::at(start), None, rounds, cx)
    }

    /// Whether a free fit with so many `moving` variables is a plane.
    pub(crate) fn is_flat(&self, moving: usize) -> bool {
        moving + self.held.nrows() > MOST_CURVED
    }

    /// What a linear regression on the held variables leaves of `values`.
    pub(crate) fn beyond_held(&self, values: View, cx: &Context) -> Result<Matrix> {
        if self.held.is_empty() {
            return Ok(values.to_owned());
        }
        let basis = cx.backend().qr(self.held.t())?.0;
        Ok(&values - cx.product(cx.product(values, basis.view())?.view(), basis.t())?)
    }
}

/// Gives each variable mean 0 and variance 1, and returns the deviations that they had, as a column.
fn standardise(z: &mut Matrix) -> Matrix {
    let mut units = Matrix::zeros((z.nrows(), 1));
    for (mut variable, unit) in z.rows_mut().into_iter().zip(&mut units) {
        variable -= variable.sum() / variable.len() as f64;
        *unit = (variable.dot(&variable) / variable.len() as f64).sqrt().max(1e-9);
        variable /= *unit;
    }
    units
}
