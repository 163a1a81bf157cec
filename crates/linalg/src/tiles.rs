//! Parallel products whose order of summation does not depend on the number of threads.

use levelset_core::Result;
use levelset_core::batch::check_shape;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, LinalgScalar};

/// Multiply-adds below which a second thread costs more than it saves.
const TILE_WORK: usize = 1 << 24;
/// Each tile packs its operands anew, which only pays if it is this long.
const TILE_SIDE: usize = 256;

/// `c ← a·b + beta·c`, where `kernel(a, b, keep, c)` does one tile and `keep` says that `c` counts.
pub(crate) fn product<T, K>(
    a: ArrayView2<T>,
    b: ArrayView2<T>,
    beta: T,
    mut c: ArrayViewMut2<T>,
    kernel: K,
) -> Result<()>
where
    T: LinalgScalar + PartialEq + Send + Sync,
    K: Fn(ArrayView2<T>, ArrayView2<T>, bool, ArrayViewMut2<T>) + Sync,
{
    check_shape("the right factor", b.dim(), (a.ncols(), b.ncols()))?;
    check_shape("the product", c.dim(), (a.nrows(), b.ncols()))?;
    let keep = beta != T::zero();
    if keep && beta != T::one() {
        c.mapv_inplace(|value| value * beta);
    }
    if !a.is_empty() && !b.is_empty() {
        split(a, b, keep, c, &kernel);
    } else if !keep {
        c.fill(T::zero());
    }
    Ok(())
}

fn split<T, K>(a: ArrayView2<T>, b: ArrayView2<T>, keep: bool, c: ArrayViewMut2<T>, kernel: &K)
where
    T: Send + Sync,
    K: Fn(ArrayView2<T>, ArrayView2<T>, bool, ArrayViewMut2<T>) + Sync,
{
    let (rows, columns) = c.dim();
    let longest = rows.max(columns);
    if c.len().saturating_mul(a.ncols()) < 2 * TILE_WORK || longest < 2 * TILE_SIDE {
        return kernel(a, b, keep, c);
    }
    // A multiple of every kernel's register block, so that only the last tile is ragged.
    let half = (longest / 2).next_multiple_of(48);
    if rows >= columns {
        let ((a0, a1), (c0, c1)) = (a.split_at(Axis(0), half), c.split_at(Axis(0), half));
        rayon::join(|| split(a0, b, keep, c0, kernel), || split(a1, b, keep, c1, kernel));
    } else {
        let ((b0, b1), (c0, c1)) = (b.split_at(Axis(1), half), c.split_at(Axis(1), half));
        rayon::join(|| split(a, b0, keep, c0, kernel), || split(a, b1, keep, c1, kernel));
    }
}
