//! The embedding that ManifoldLasso explains when it is given none.

use levelset_core::{Context, Matrix, Result, Seed, View};
use levelset_manifold::Embedder;
use ndarray::Axis;

/// The lasso reads a few thousand neighbourhoods, which this many rows fill.
const MOST_ROWS: usize = 20_000;
/// The first eigenvectors can all follow the longest direction, and miss the others.
const PER_DIMENSION: usize = 3;

/// Three diffusion coordinates for each of a manifold's `dim` dimensions. Of more than 20,000 rows a
/// sample is embedded, and the others get NaN.
///
/// # Errors
/// As [`Embedder::fit`].
pub fn diffusion_coordinates(data: View, dim: usize, seed: Seed, cx: &Context) -> Result<Matrix> {
    let rows = sample(data.nrows(), MOST_ROWS, seed);
    let count = dim.saturating_mul(PER_DIMENSION).min(rows.len() / 2).max(1);
    let embedder = Embedder::default().with_n_components(count).with_geometry(false);
    let embedder = embedder.with_intrinsic_dim(dim).with_seed(seed);
    let found = embedder.fit(data.select(Axis(0), &rows), cx)?.coordinates;
    let mut coordinates = Matrix::from_elem((data.nrows(), count), f64::NAN);
    rows.iter().zip(found.rows()).for_each(|(&row, own)| coordinates.row_mut(row).assign(&own));
    Ok(coordinates)
}

/// Up to `most` of `rows`, in order.
pub(super) fn sample(rows: usize, most: usize, seed: Seed) -> Vec<usize> {
    let mut sample = seed.random().distinct(rows, most);
    sample.sort_unstable();
    sample
}
