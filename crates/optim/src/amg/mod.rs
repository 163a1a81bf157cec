//! Algebraic multigrid by smoothed aggregation.

mod aggregation;
mod coarsening;
mod cycle;
mod single;

use std::borrow::Cow;
use std::fmt;
use std::sync::Mutex;

use levelset_core::batch::check_shape;
use levelset_core::{
    Context, Csr, Eigh, Error, LinearOperator, Matrix, Result, Vector, View, ViewMut,
};
use ndarray::{Axis, Zip};
use rayon::prelude::*;

use self::cycle::Level;
use self::single::SingleMatrix;
use crate::sparse_input::{absolute_row_sums, diagonal_entry, unit_vector};

/// The share of the diagonal that is added to it, so that a singular matrix has an inverse.
const SHIFT: f64 = 1e-12;
/// A level of at most this many rows is inverted.
const COARSEST_ROWS: usize = 120;
/// Smoothing steps that bring a constant vector near the null space.
const RELAXATIONS: usize = 8;

/// What the cycle does to vectors whose eigenvalue is below the shift.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NullSpace {
    /// They keep their size, or their rounding errors would swamp a singular linear system.
    Kept,
    /// They are divided by the shift, which helps to find them.
    Amplified,
}

impl NullSpace {
    /// What to divide by in place of the eigenvalue `value`.
    fn pivot(self, value: f64, shift: f64) -> f64 {
        if self == Self::Kept && value < shift { shift / SHIFT } else { value.abs() + shift }
    }
}

/// One V-cycle of smoothed aggregation multigrid (Vaněk, Mandel and Brezina, 1996): a symmetric
/// positive definite operator near the inverse of a sparse positive semidefinite matrix.
///
/// It suits graph Laplacians, normalised or not, connected or not. On other matrices it is sound but
/// may save few iterations. Eigenvalues below 1e-12 of the diagonal count as zero, and are not
/// inverted. The cycle runs in single precision, so it is linear and symmetric to about 1e-7.
///
/// Building it takes O(entries) time and about 10 bytes for each entry. Applying it takes about as
/// long as three products with the matrix.
pub struct Amg {
    /// Brings the matrix to the scale of the first level.
    scales: Vec<f64>,
    levels: Vec<Level>,
    /// The inverse of the matrix below the last level.
    coarsest: Matrix,
    /// Kept between calls, since fresh memory costs as much as the cycle.
    workspace: Mutex<Vec<f32>>,
}

impl Amg {
    /// Builds the levels for a symmetric `matrix`. Each reproduces `null_vector`, which the matrix
    /// should map to zero or nearly: the roots of the degrees, for a normalised Laplacian. Without
    /// one, a smoothed constant vector serves.
    ///
    /// # Errors
    /// If the matrix is empty, not square or not finite, or the vector does not fit it.
    pub fn new(matrix: &Csr, null_vector: Option<&[f64]>, cx: &Context) -> Result<Self> {
        Self::build(matrix, null_vector, NullSpace::Kept, cx)
    }

    pub(crate) fn build(
        matrix: &Csr,
        null_vector: Option<&[f64]>,
        null_space: NullSpace,
        cx: &Context,
    ) -> Result<Self> {
        let n = matrix.shape().0;
        check_shape("the matrix", matrix.shape(), (n, n))?;
        if n == 0 {
            return Err(Error::input("multigrid needs a matrix with at least one row"));
        }
        let sums = absolute_row_sums(matrix)?;
        let mut null = match null_vector {
            Some(vector) => unit_vector(vector, n)?.to_vec(),
            None => smoothed_constant(matrix, &sums, cx)?,
        };
        // A row where the vector vanishes still needs a part in the coarse levels.
        let typical_entry = (n as f64).sqrt().recip();
        null.iter_mut().filter(|z| z.abs() < 1e-60).for_each(|z| *z = typical_entry);
        let mean: f64 = sums.into_iter().map(|sum| sum / n as f64).sum();
        let typical = if mean > 0.0 { mean / 4.0 } else { 1.0 };
        // An eigenvalue counts against the whole matrix, and an equation against its own row.
        let shift = |i| match (null_space, diagonal_entry(matrix, i)) {
            (NullSpace::Amplified, entry) => SHIFT * entry.max(typical),
            (NullSpace::Kept, entry) if entry > 1e-100 * typical => SHIFT * entry,
            (NullSpace::Kept, _) => SHIFT * typical,
        };
        let shifts = (0..n).into_par_iter().map(shift).collect();

        let mut grid = Grid::new(Cow::Borrowed(matrix), null, shifts, null_space);
        let (scales, mut levels) = (grid.scales.clone(), Vec::new());
        while grid.scales.len() > COARSEST_ROWS {
            cx.check_cancelled()?;
            let (up, down, coarse) = coarsening::coarsen(&grid)?;
            let (fine_scales, coarse_scales) = (&grid.scales, &coarse.scales);
            levels.push(Level {
                matrix: SingleMatrix::new(&grid.matrix, |i, j| fine_scales[i] * fine_scales[j]),
                up: SingleMatrix::new(&up, |i, j| coarse_scales[j] / fine_scales[i]),
                down: SingleMatrix::new(&down, |j, i| coarse_scales[j] / fine_scales[i]),
            });
            grid = coarse;
        }
        Ok(Self { scales, levels, coarsest: grid.inverse(cx)?, workspace: Mutex::default() })
    }
}

fn smoothed_constant(matrix: &Csr, row_sums: &[f64], cx: &Context) -> Result<Vec<f64>> {
    let n = row_sums.len();
    let mut vector = Matrix::from_elem((n, 1), (n as f64).sqrt().recip());
    let mut image = Matrix::zeros((n, 1));
    for _ in 0..RELAXATIONS {
        matrix.apply(vector.view(), image.view_mut(), cx)?;
        for ((entry, change), sum) in vector.iter_mut().zip(&image).zip(row_sums) {
            *entry -= change / sum.max(f64::MIN_POSITIVE);
        }
    }
    Ok(vector.into_iter().collect())
}

/// One level while the hierarchy is built.
struct Grid<'a> {
    matrix: Cow<'a, Csr>,
    /// The near-null vector z, which has no zero entry.
    null: Vec<f64>,
    /// What is added to the diagonal.
    shifts: Vec<f64>,
    null_space: NullSpace,
    /// The inverse roots of Σⱼ|aᵢⱼzⱼ/zᵢ|. By Gershgorin's theorem, scaling rows and columns by
    /// them leaves no eigenvalue above 1.
    scales: Vec<f64>,
}

impl<'a> Grid<'a> {
    fn new(matrix: Cow<'a, Csr>, null: Vec<f64>, shifts: Vec<f64>, null_space: NullSpace) -> Self {
        let scale = |i: usize| {
            let sum: f64 = matrix.entries(i).map(|(j, value)| (value * null[j]).abs()).sum();
            null_space.pivot(sum / null[i].abs(), shifts[i]).max(f64::MIN_POSITIVE).sqrt().recip()
        };
        let scales = (0..null.len()).into_par_iter().map(scale).collect();
        Self { matrix, null, shifts, null_space, scales }
    }

    /// The inverse of the shifted and scaled matrix.
    fn inverse(&self, cx: &Context) -> Result<Matrix> {
        let mut dense = Matrix::zeros(self.matrix.shape());
        if dense.is_empty() {
            return Ok(dense);
        }
        for (i, scale) in self.scales.iter().enumerate() {
            for (j, value) in self.matrix.entries(i) {
                dense[[i, j]] += scale * value * self.scales[j];
            }
        }
        let Eigh { values, vectors, .. } = cx.backend().eigh(dense.view())?;
        let shifts: Vector =
            self.shifts.iter().zip(&self.scales).map(|(shift, s)| shift * s * s).collect();
        let pivots = Zip::from(&values)
            .and(vectors.columns())
            .map_collect(|&value, vector| self.null_space.pivot(value, vector.pow2().dot(&shifts)));
        cx.product((&vectors / pivots).view(), vectors.t())
    }
}

impl LinearOperator for Amg {
    fn shape(&self) -> (usize, usize) {
        (self.scales.len(), self.scales.len())
    }

    fn apply(&self, x: View, mut out: ViewMut, cx: &Context) -> Result<()> {
        check_shape("the right-hand side", x.dim(), (self.scales.len(), x.ncols()))?;
        check_shape("the solution", out.dim(), x.dim())?;
        // The lock is not held during the cycle, whose threads may take up another call.
        let lock = || self.workspace.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let mut workspace = std::mem::take(&mut *lock());
        for (x, out) in x.axis_chunks_iter(Axis(1), 16).zip(out.axis_chunks_iter_mut(Axis(1), 16)) {
            match x.ncols() {
                ..=4 => self.apply_strip::<4>(x, out, &mut workspace, cx),
                5..=8 => self.apply_strip::<8>(x, out, &mut workspace, cx),
                9..=12 => self.apply_strip::<12>(x, out, &mut workspace, cx),
                _ => self.apply_strip::<16>(x, out, &mut workspace, cx),
            }?;
        }
        *lock() = workspace;
        Ok(())
    }
}

impl fmt::Debug for Amg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.levels.iter().map(|level| level.matrix.rows).chain([self.coarsest.nrows()]);
        f.debug_struct("Amg").field("rows", &rows.collect::<Vec<_>>()).finish_non_exhaustive()
    }
}
