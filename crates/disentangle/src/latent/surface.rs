//! Some signals as a smooth function of some latent variables.
//!
//! The features are 1, the whitened variables u, and √(|u − c|² + 2s) for centres c, where s is the number
//! of variables. Here a matrix has one *column* for each row of the data, so that loops run along it.

use levelset_core::simd::vectorised;
use levelset_core::small::{cholesky, cholesky_solve};
use levelset_core::{Context, Error, Matrix, Result, View};
use ndarray::{Axis, s};

/// The ridge on the radial features' covariance.
const RIDGE: f64 = 3e-7;
/// Added to each variance before whitening.
const VARIANCE_FLOOR: f64 = 0.02;
/// Past so many variables no affordable number of centres helps, and the surface is a plane.
pub(super) const MOST_CURVED: usize = 10;

/// A fitted surface, seen from the rows that it was fitted on.
pub(super) struct Surface {
    /// Signals × rows: what it leaves, at the mean of each row's two draws.
    pub(super) residuals: Matrix,
    /// Each signal's mean squared residual, at the draws themselves.
    pub(super) noise: Vec<f64>,
    /// (Signals · variables) × rows: the derivatives, averaged over the two draws.
    pub(super) slopes: Matrix,
    /// The regression's degrees of freedom, if they were asked for.
    pub(super) freedom: f64,
}

fn centres(variables: usize) -> usize {
    if variables > MOST_CURVED {
        0
    } else {
        (2 + 8 * variables * variables).min(20 * variables).min(120)
    }
}

/// The lower triangular W for which W·z has unit covariance.
fn whitening(covariance: View) -> Result<Matrix> {
    let size = covariance.nrows();
    let mut factor = &covariance + Matrix::eye(size) * VARIANCE_FLOOR;
    factorise(&mut factor)?;
    let mut inverse = Matrix::eye(size);
    for i in 0..size {
        for j in 0..=i {
            let known: f64 = (j..i).map(|k| factor[[i, k]] * inverse[[k, j]]).sum();
            inverse[[i, j]] = (inverse[[i, j]] - known) / factor[[i, i]];
        }
    }
    Ok(inverse)
}

/// Replaces a positive definite matrix by its Cholesky factor.
pub(super) fn factorise(matrix: &mut Matrix) -> Result<()> {
    *matrix = matrix.as_standard_layout().into_owned();
    let size = matrix.nrows();
    if cholesky(matrix.as_slice_mut().expect("the layout is standard"), size) {
        return Ok(());
    }
    Err(Error::numerical(
        "the outputs could not be laid on a surface; check them for extreme values",
    ))
}

/// Fills `radial`, which is centres × draws. The first draws serve as the centres.
fn fill_radial(u: &Matrix, radial: &mut [f64]) {
    let (width, draws) = (2.0 * u.nrows() as f64, u.ncols());
    let u = u.as_slice().expect("a product is contiguous");
    vectorised(
        #[inline(always)]
        || {
            for (centre, feature) in radial.chunks_exact_mut(draws).enumerate() {
                feature.fill(width);
                for axis in u.chunks_exact(draws) {
                    let at = axis[centre];
                    feature.iter_mut().zip(axis).for_each(|(sum, u)| *sum += (u - at) * (u - at));
                }
                feature.iter_mut().for_each(|sum| *sum = sum.sqrt());
            }
        },
    );
}

impl Surface {
    /// Regresses `y`, which is signals × rows, on `draws`, which is variables × (2 · rows) and has this `covariance`.
    pub(super) fn fit(
        draws: View,
        covariance: View,
        y: View,
        with_freedom: bool,
        cx: &Context,
    ) -> Result<Self> {
        let (variables, rows, signals) = (draws.nrows(), y.ncols(), y.nrows());
        let whitening = whitening(covariance)?;
        let u = cx.product(whitening.view(), draws)?;
        let (first, count) = (1 + variables, centres(variables).min(rows / 5));
        let size = first + count;
        // The signals go below the features, so that one product gives both sides of the normal equations.
        let mut stack = Matrix::zeros((size + signals, 2 * rows));
        stack.row_mut(0).fill(1.0);
        stack.slice_mut(s![1..first, ..]).assign(&u);
        fill_radial(
            &u,
            &mut stack.as_slice_mut().expect("a new matrix is contiguous")
                [first * 2 * rows..size * 2 * rows],
        );
        stack.slice_mut(s![size.., ..rows]).assign(&y);
        stack.slice_mut(s![size.., rows..]).assign(&y);
        let moments = cx.backend().gram(stack.t())? / (2 * rows) as f64;
        let mut factor = moments.slice(s![..size, ..size]).to_owned();
        factor.diag_mut().iter_mut().for_each(|entry| *entry += RIDGE);
        factorise(&mut factor)?;
        let factor = factor.as_slice().expect("the layout is standard");
        let mut weights = moments.slice(s![size.., ..size]).as_standard_layout().into_owned();
        for mut row in weights.rows_mut() {
            cholesky_solve(factor, row.as_slice_mut().expect("a row is contiguous"));
        }
        let shrinkage = |feature: usize| {
            let mut unit = vec![0.0; size];
            unit[feature] = 1.0;
            cholesky_solve(factor, &mut unit);
            RIDGE * unit[feature]
        };
        let freedom =
            if with_freedom { size as f64 - (0..size).map(shrinkage).sum::<f64>() } else { 0.0 };

        let (mut features, mut left) = stack.view_mut().split_at(Axis(0), size);
        cx.backend().gemm(-1.0, weights.view(), features.view(), 1.0, left.view_mut())?;
        let noise = left.rows().into_iter().map(|row| row.dot(&row) / (2 * rows) as f64).collect();
        let residuals = 0.5 * (&left.slice(s![.., ..rows]) + &left.slice(s![.., rows..]));

        let mut radial = features.slice_mut(s![first.., ..]);
        let values = radial.as_slice_mut().expect("whole rows are contiguous");
        vectorised(
            #[inline(always)]
            || values.iter_mut().for_each(|value| *value = value.recip()),
        );
        let slopes = slopes(&u, radial.view(), &weights, &whitening, cx)?;
        Ok(Self { residuals, noise, slopes, freedom })
    }
}

/// ∂f/∂uₐ = wₐ + uₐ Σ w_c/φ_c − Σ w_c cₐ/φ_c, carried back through the `whitening`.
fn slopes(
    u: &Matrix,
    reciprocals: View,
    weights: &Matrix,
    whitening: &Matrix,
    cx: &Context,
) -> Result<Matrix> {
    let (variables, rows, signals) = (u.nrows(), u.ncols() / 2, weights.nrows());
    let (linear, radial) = weights.slice(s![.., 1..]).split_at(Axis(1), variables);
    let linear = linear.dot(whitening);
    let mut slopes = Matrix::zeros((signals * variables, rows));
    slopes.rows_mut().into_iter().zip(&linear).for_each(|(mut slope, &weight)| slope.fill(weight));
    if radial.is_empty() {
        return Ok(slopes);
    }
    let pulled = cx.product(whitening.t(), u.view())?;
    let scaled =
        Matrix::from_shape_fn((signals * (1 + variables), radial.ncols()), |(at, centre)| {
            let (signal, axis) = (at / (1 + variables), at % (1 + variables));
            radial[[signal, centre]]
                * axis.checked_sub(1).map_or(1.0, |axis| pulled[[axis, centre]])
        });
    let sums = cx.product(scaled.view(), reciprocals)?;
    for (at, mut slope) in slopes.rows_mut().into_iter().enumerate() {
        let (first, axis) = (at / variables * (1 + variables), at % variables);
        for draw in [s![..rows], s![rows..]] {
            ndarray::Zip::from(&mut slope)
                .and(pulled.row(axis).slice(draw))
                .and(sums.row(first).slice(draw))
                .and(sums.row(first + 1 + axis).slice(draw))
                .for_each(|slope, u, plain, weighted| *slope += 0.5 * (u * plain - weighted));
        }
    }
    Ok(slopes)
}
