//! The tests of an answer that look at one neighbourhood or one point at a time.

use levelset_core::small::{cholesky, cholesky_solve};
use levelset_core::stats::median;
use levelset_core::{Context, Matrix, Result, Solver, View};
use levelset_optim::{GroupLasso, GroupLassoProblem};
use ndarray::{Axis, s};

use crate::design::{Design, gram_eigenvalues};
use crate::dictionary::checked_values;
use crate::scene::Patch;
use crate::spread::wrapped;
use crate::target::Target;
use crate::{Dictionary, Incoherence};

/// Unit gradients count as dependent along a direction with less than this eigenvalue: for two of
/// them, within 4° of each other.
const DEPENDENT: f64 = 2.5e-3;

/// The part of each column of `wanted` that a weighted regression on `steps` accounts for.
fn fitted(patch: &Patch, steps: &Matrix, wanted: View) -> Matrix {
    let deviations = patch.weights.dot(&steps.pow2()).sqrt();
    let steps = steps / &deviations.mapv(|deviation| if deviation > 0.0 { deviation } else { 1.0 });
    let count = steps.ncols();
    let gram = patch.covariance(steps.view(), steps.view()) + 1e-10 * Matrix::eye(count);
    let mut factor: Vec<f64> = gram.iter().copied().collect();
    let mut slopes = patch.covariance(wanted, steps.view()).as_standard_layout().into_owned();
    if !cholesky(&mut factor, count) {
        return Matrix::zeros(wanted.dim());
    }
    let rows = slopes.as_slice_mut().expect("a standard layout").chunks_exact_mut(count);
    rows.for_each(|row| cholesky_solve(&factor, row));
    steps.dot(&slopes.t())
}

pub(crate) fn local_fit(
    design: &Design,
    (dictionary, data): (&dyn Dictionary, View),
    set: &[usize],
    given: Option<&Target>,
    cx: &Context,
) -> Result<f64> {
    let at = |patch: &Patch| {
        let values = checked_values(dictionary, data, &patch.rows, set, cx)?;
        let steps = patch.centred(Matrix::from_shape_fn(values.dim(), |(i, at)| {
            wrapped(values[[i, at]] - values[[0, at]], dictionary.functions()[set[at]].period)
        }));
        let variance = |x: &Matrix| patch.weights.dot(&x.pow2()).sum();
        Ok(match given.map(|target| target.centred(patch)) {
            Some(wanted) => {
                let found = fitted(patch, &steps, wanted.view());
                variance(&found) / variance(&wanted).max(f64::MIN_POSITIVE)
            }
            None => {
                let found = fitted(patch, &steps, (&patch.scores / &patch.variances.sqrt()).view());
                let weighted = found * patch.weights.sqrt().insert_axis(Axis(1));
                gram_eigenvalues(weighted.t()).pop().unwrap_or(0.0)
            }
        })
    };
    let fits: Vec<f64> = design.patches.iter().map(at).collect::<Result<_>>()?;
    Ok(median(fits).clamp(0.0, 1.0))
}

fn unit_gradients(design: &Design, point: usize, set: &[usize]) -> Matrix {
    let shape = (set.len(), design.gradients.dim().2);
    let mut gradients = Matrix::from_shape_fn(shape, |(j, a)| design.gradients[[point, set[j], a]]);
    for mut gradient in gradients.rows_mut() {
        gradient /= gradient.dot(&gradient).sqrt().max(f64::MIN_POSITIVE);
    }
    gradients
}

/// The median rank of the gradients, and the share of points at which it is full.
pub(crate) fn rank(design: &Design, set: &[usize]) -> (usize, f64) {
    let ranks = (0..design.points()).map(|point| {
        let values = gram_eigenvalues(unit_gradients(design, point, set).view());
        values.iter().filter(|&&value| value > DEPENDENT).count()
    });
    let ranks: Vec<usize> = ranks.collect();
    let full = ranks.iter().filter(|&&rank| rank == set.len()).count();
    (median(ranks.iter().map(|&rank| rank as f64)) as usize, full as f64 / ranks.len() as f64)
}

/// `factor` multiplies μν in the method's condition.
pub(crate) fn incoherence(
    design: &Design,
    set: &[usize],
    kept: &[usize],
    factor: f64,
) -> Option<Incoherence> {
    let others: Vec<usize> = kept.iter().copied().filter(|j| !set.contains(j)).collect();
    others.first()?;
    let at = |point: usize| {
        let own = unit_gradients(design, point, set);
        let cosines = unit_gradients(design, point, &others).dot(&own.t());
        let least = gram_eigenvalues(own.view()).pop().unwrap_or(0.0);
        (cosines.fold(0.0, |most: f64, c| most.max(c.abs())).min(1.0), least.max(1e-12).recip())
    };
    let (mus, nus): (Vec<f64>, Vec<f64>) = (0..design.points()).map(at).unzip();
    let [mu, nu] = [&mus, &nus].map(|all| all.iter().copied().fold(0.0, f64::max));
    let condition = mu * nu * factor;
    // On a curve, μ = ν = 1 up to rounding.
    let holds = condition < 1.0 - 1e-9;
    Some(Incoherence { mu, nu, median_mu: median(mus), median_nu: median(nus), condition, holds })
}

/// For each function of `set`, its share of each coordinate's squared coefficients.
pub(crate) fn loadings(design: &Design, set: &[usize], cx: &Context) -> Result<Matrix> {
    let points: Vec<usize> = (0..design.patches.len()).collect();
    let regressions = design.regressions(&points, set)?;
    let penalty = 0.05 * regressions.largest_penalty().max(1e-50);
    let problem = GroupLassoProblem::new(&regressions, penalty);
    let solution = GroupLasso::default().solve(&problem, None, &cx.silent())?.solution;
    let squares = regressions.coefficients(&solution)?.pow2().sum_axis(Axis(0));
    let totals = squares.sum_axis(Axis(0)).mapv(|total| total.max(f64::MIN_POSITIVE));
    Ok(squares / totals.slice(s![ndarray::NewAxis, ..]))
}
