//! What the checker needs to know of a loss.

use levelset_core::{Context, Matrix, Partition, Result, View, ViewMut};
use ndarray::s;

use crate::losses::Affinity;

/// The matrix of a clustering that a loss is linear in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Space {
    /// X, with the entries 1/nₖ within cluster k. L is symmetric and n × n.
    #[default]
    Projection,
    /// X̃, with the entries 1 within a cluster. L is symmetric and n × n. The gap is the number of
    /// ordered pairs on which a rival can disagree, over half the square of the smallest cluster's size.
    CoMembership,
    /// Z, which is n × K with the entries 1/√nₖ in column k. So is L, and the loss must tell the
    /// columns apart: if renumbering the clusters keeps it, nothing can be proved.
    Indicator,
}

/// A clustering loss that is linear in the clustering's matrix, and so has a convex relaxation.
///
/// With weights w and their roots s, a clustering C has the matrix X(C) with entries sᵢsⱼ/W for i and
/// j in one cluster of total weight W, and 0 elsewhere. The loss must be a constant plus ⟨L, X(C)⟩,
/// for a symmetric L. K-means, kernel K-means, Ratio Cut and Normalized Cut all have this form. A loss
/// may instead be linear in another [`Space`].
///
/// A certificate is as true as [`fill`](Self::fill) and [`error`](Self::error) are.
pub trait Relaxation: Send + Sync {
    /// The matrix that the loss is linear in. Only X allows weights, points and the bounds that
    /// stand in for a guarantee.
    fn space(&self) -> Space {
        Space::Projection
    }

    /// The number of things clustered.
    fn size(&self) -> usize;

    /// Text that identifies the loss and its data, such as a name and a hash.
    fn fingerprint(&self) -> String;

    /// The loss of a clustering, to a relative 1e-9 plus what [`error`](Self::error) allows.
    fn loss(&self, partition: &Partition) -> Result<f64>;

    /// Writes the rows of L from `first_row` on, and their first columns, as far as `out` reaches.
    fn fill(&self, first_row: usize, out: ViewMut, cx: &Context) -> Result<()>;

    /// A bound on the Frobenius norm of the rounding errors in all of L.
    fn error(&self) -> f64;

    /// Positive weights, each good to `size` roundings, in which distance is measured. All are 1 by
    /// default.
    fn weights(&self) -> Option<&[f64]> {
        None
    }

    /// L·x. It only steers the search; override it if L is sparse or of low rank.
    fn apply(&self, x: View, cx: &Context) -> Result<Matrix> {
        let mut out = Matrix::zeros(x.dim());
        for first in (0..self.size()).step_by(256) {
            let mut rows = Matrix::zeros((256.min(self.size() - first), self.size()));
            self.fill(first, rows.view_mut(), cx)?;
            cx.backend().gemm(
                1.0,
                rows.view(),
                x,
                0.0,
                out.slice_mut(s![first..first + rows.nrows(), ..]),
            )?;
        }
        Ok(out)
    }

    /// Centred points P in the standard layout, if all weights are 1 and L = −PPᵀ to within [`error`](Self::error). They
    /// allow the linear-time bound and margin refinement.
    fn points(&self) -> Option<View<'_>> {
        None
    }

    /// The graph, if this is its Normalized Cut. It allows a bound without n² memory.
    #[doc(hidden)]
    fn cut_graph(&self) -> Option<&Affinity> {
        None
    }
}
