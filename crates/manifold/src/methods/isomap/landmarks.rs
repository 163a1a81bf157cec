//! Classical scaling of all nodes from their paths to a few.
//!
//! The centred matrix B = −½JSJ is known in the landmarks' rows C, and so among the landmarks, W.
//! Nyström's approximation is B ≈ CᵀW⁺C. De Silva and Tenenbaum keep as many directions of W as there
//! are coordinates, so the sample of landmarks decides which those are. Here W keeps many more, of
//! both signs, and all nodes decide. On a curved shape that is far nearer to full Isomap.

use levelset_core::{Context, Eigh, LinearOperator, Matrix, Result, Seed, Vector};
use ndarray::{Axis, s};

use super::table::Table;
use super::{NEGLIGIBLE, centred};

/// The directions that are kept beyond two for each coordinate.
const SPARE_DIRECTIONS: usize = 32;
/// Products with W that turn random directions towards its largest. They need not converge, as any
/// directions give an approximation.
const TURNS: usize = 3;
/// A direction v is left out if |vᵀWv| is under this share of ‖Wv‖. It mixes eigenvalues of both
/// signs, and dividing by what is left of them would amplify noise.
const LEAST_PURITY: f64 = 0.5;

/// `dim` centred coordinates for each node of `table`, whose sources are the `landmarks`. Those that
/// the lengths do not span are 0.
pub(super) fn scaling(
    table: Table,
    landmarks: &[usize],
    dim: usize,
    seed: Seed,
    cx: &Context,
) -> Result<Matrix> {
    let (weights, signs) = directions(&table.to_nodes(landmarks), dim, seed, cx)?;
    let mut coordinates = Matrix::zeros((table.shape().1, dim));
    if signs.is_empty() {
        return Ok(coordinates);
    }
    // B ≈ F·diag(signs)·Fᵀ. With FᵀF = RᵀR, its eigenvalues are those of R·diag(signs)·Rᵀ.
    let mut factor = table.weighted_sums(weights.view(), cx)?;
    drop(table);
    factor -= &(factor.sum_axis(Axis(0)) / factor.nrows() as f64);
    let moments = cx.backend().eigh(cx.backend().gram(factor.view())?.view())?;
    let root = moments.vectors * moments.values.mapv(|value| value.max(0.0).sqrt());
    let signed = &root * &signs.insert_axis(Axis(1));
    let Eigh { values, vectors, .. } =
        cx.backend().eigh(cx.product(root.t(), signed.view())?.view())?;

    let floor = (NEGLIGIBLE * values[values.len() - 1]).max(0.0);
    let leading = (0..values.len()).rev().take(dim).take_while(|&k| values[k] > floor);
    let leading: Vec<usize> = leading.collect();
    let axes = vectors.select(Axis(1), &leading) / values.select(Axis(0), &leading).sqrt();
    let spanned = cx.product(factor.view(), cx.product(signed.view(), axes.view())?.view())?;
    coordinates.slice_mut(s![.., ..leading.len()]).assign(&spanned);
    Ok(coordinates)
}

/// The weights that turn squared lengths into the columns of F, and the sign of each column.
fn directions(among: &Table, dim: usize, seed: Seed, cx: &Context) -> Result<(Matrix, Vector)> {
    let (count, mut random) = (among.shape().0, seed.random());
    let shape = (count, count.min(2 * dim + SPARE_DIRECTIONS));
    let mut basis = Matrix::from_shape_simple_fn(shape, || random.uniform(-1.0, 1.0));
    // The table's operator is −W.
    let mut image = Matrix::zeros(shape);
    among.apply(basis.view(), image.view_mut(), cx)?;
    for _ in 0..TURNS {
        basis = cx.backend().qr(image.view())?.0;
        among.apply(basis.view(), image.view_mut(), cx)?;
    }
    let Eigh { values, vectors, .. } =
        cx.backend().eigh(cx.product(basis.t(), image.view())?.view())?;
    let lengths = cx.product(image.view(), vectors.view())?.pow2().sum_axis(Axis(0)).sqrt();
    let floor = NEGLIGIBLE * values.fold(0.0, |most: f64, value| most.max(value.abs()));
    let sound = |&k: &usize| values[k].abs() > floor.max(LEAST_PURITY * lengths[k]);
    let kept: Vec<usize> = (0..values.len()).filter(sound).collect();
    let values = -values.select(Axis(0), &kept);
    let vectors = centred(cx.product(basis.view(), vectors.view())?.view()).select(Axis(1), &kept);
    Ok((vectors * values.mapv(|value| -0.5 / value.abs().sqrt()), values.signum()))
}
