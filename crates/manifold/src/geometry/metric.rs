use levelset_core::batch::{check_shape, fill_rows, first_non_finite};
use levelset_core::stats::quantile;
use levelset_core::{Context, Csr, Error, Matrix, Result, Row, Vector, View, message};
use ndarray::{ArrayView1, Axis, s};

use super::Neighborhoods;
use super::neighborhoods::Gauge;

/// A direction whose squared stretch is below this share of the typical one is collapsed.
const COLLAPSED: f64 = 1e-6;

/// The Riemannian metric of an embedding, at each of its rows.
///
/// The dual metric H has the rank r, the lesser of the intrinsic dimension and the number of
/// coordinates. A small circle on the manifold becomes an ellipse with axes along H's eigenvectors,
/// stretched by the roots of its eigenvalues. The metric G is H's pseudo-inverse. A row that has no
/// coordinates has NaN throughout.
///
/// Methods that take a row panic if there is no such row.
#[derive(Debug, Clone)]
pub struct Metric {
    /// For each row, r eigenvalues of H and then their r vectors.
    pairs: Matrix,
    rank: usize,
    /// The median of H's mean eigenvalue.
    typical: f64,
}

impl Neighborhoods<'_> {
    /// The metric of the coordinates `y`.
    ///
    /// # Errors
    /// If `y` has another number of rows, or is not finite.
    pub fn metric(&self, y: View, cx: &Context) -> Result<Metric> {
        self.check(y)?;
        let (m, rank) = (y.ncols(), self.dim.min(y.ncols()));
        let y = y.as_standard_layout();
        let y = y.as_slice().expect("the standard layout is contiguous");
        let shape = (self.rows(), rank * (1 + m));
        let pairs = fill_rows(shape, "measuring the metric", cx, Gauge::new, |gauge, i, out| {
            let found = gauge.measure(self, i, (y, m), rank);
            out[..rank].copy_from_slice(found.variances());
            out[rank..].copy_from_slice(found.directions());
        })?;
        if let Some((row, _)) = first_non_finite(pairs.view()) {
            return Err(Error::numerical(message![
                "the embedding's stretch overflows near row ",
                Row(row),
                "; rescale the embedding or the data"
            ]));
        }
        let means = pairs.slice(s![.., ..rank]).sum_axis(Axis(1)) / rank as f64;
        // An embedding may collapse most rows, and still move the others.
        let scales = [quantile(means.iter().copied(), 0.5), means.mean().unwrap_or(0.0)];
        let typical = scales.into_iter().find(|&scale| scale > 0.0).unwrap_or(1.0);
        Ok(Metric { pairs, rank, typical })
    }
}

impl Metric {
    /// The metric whose row `i` is this one's row `sources[i]`, or NaN.
    pub(crate) fn spread(self, sources: &[Option<u32>]) -> Self {
        Self { pairs: crate::rows::spread(self.pairs.view(), sources), ..self }
    }

    /// The rank of the metric.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The embedding's typical length for a unit length in the data.
    pub fn scale(&self) -> f64 {
        self.typical.sqrt()
    }

    fn coordinates(&self) -> usize {
        self.pairs.ncols() / self.rank - 1
    }

    fn eigenpairs(&self, row: usize) -> impl Iterator<Item = (f64, ArrayView1<'_, f64>)> {
        let (m, rank) = (self.coordinates(), self.rank);
        (0..rank).map(move |a| {
            (self.pairs[[row, a]], self.pairs.slice(s![row, rank + a * m..rank + (a + 1) * m]))
        })
    }

    fn assemble(&self, row: usize, weight: impl Fn(f64) -> f64) -> Matrix {
        let mut sum = Matrix::zeros((self.coordinates(), self.coordinates()));
        for (value, vector) in self.eigenpairs(row) {
            sum.scaled_add(weight(value), &(&vector.insert_axis(Axis(1)) * &vector));
        }
        sum
    }

    fn inverse(&self, value: f64) -> f64 {
        if value <= COLLAPSED * self.typical { 0.0 } else { value.recip() }
    }

    /// H at `row`.
    pub fn dual(&self, row: usize) -> Matrix {
        self.assemble(row, |value| value)
    }

    /// G at `row`: a step δ in the embedding has the length √(δᵀGδ) in the data. A collapsed
    /// direction counts for nothing.
    pub fn at(&self, row: usize) -> Matrix {
        self.assemble(row, |value| self.inverse(value))
    }

    /// For each row, its stretch factors over the [`scale`](Self::scale), largest first.
    pub fn stretch(&self) -> Matrix {
        self.pairs.slice(s![.., ..self.rank]).mapv(|value| (value / self.typical).sqrt())
    }

    /// For each row, the largest |stretch² − 1|. It is 0 where the embedding is an isometry up to one
    /// overall scale, and 1 where a direction is collapsed. It cannot see distant parts that are laid
    /// on top of each other.
    pub fn distortion(&self) -> Vector {
        let worst = |row: ArrayView1<f64>| {
            let (first, last) =
                (row[0] / self.typical - 1.0, 1.0 - row[self.rank - 1] / self.typical);
            first.abs().max(last.abs())
        };
        self.pairs.map_axis(Axis(1), worst)
    }

    /// The rows at which a direction is squeezed a thousandfold or more, so that lengths cannot be
    /// corrected there.
    pub fn collapsed_rows(&self) -> Vec<usize> {
        let least = self.pairs.column(self.rank - 1);
        (0..least.len()).filter(|&row| least[row] <= COLLAPSED * self.typical).collect()
    }

    /// The length in the data of the straight step between two nearby rows of the embedding `y`.
    pub fn length(&self, y: View, from: usize, to: usize) -> f64 {
        let step = &y.row(to) - &y.row(from);
        let seen_from = |row: usize| {
            let squares =
                self.eigenpairs(row).map(|(value, u)| self.inverse(value) * u.dot(&step).powi(2));
            squares.sum::<f64>().sqrt()
        };
        0.5 * (seen_from(from) + seen_from(to))
    }

    /// The edges of `graph`, each with its corrected [`length`](Self::length). Shortest paths on
    /// them are distances along the manifold.
    ///
    /// # Errors
    /// If `y` or `graph` does not match the metric in size.
    pub fn corrected_lengths(&self, y: View, graph: Csr) -> Result<Csr> {
        let n = self.pairs.nrows();
        check_shape("the embedding", y.dim(), (n, self.coordinates()))?;
        check_shape("the graph", graph.shape(), (n, n))?;
        Ok(graph.map(|from, to, _| self.length(y, from, to)))
    }
}
