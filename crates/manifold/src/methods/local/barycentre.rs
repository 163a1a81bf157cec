use levelset_core::Points;
use levelset_core::small::{add_scaled, cholesky, cholesky_solve, dot};

/// Scratch space for rebuilding a point from its neighbours.
#[derive(Default)]
pub(super) struct Barycentre {
    differences: Vec<f64>,
    gram: Vec<f64>,
    weights: Vec<f64>,
}

impl Barycentre {
    /// Where there are no points, weights that sum to 1 and fall with the squares of the ascending `distances`.
    pub(super) fn by_distance(&mut self, distances: &[f64]) -> &[f64] {
        self.weights.clear();
        self.weights.extend(distances.iter().map(|own| (distances[0] / own).powi(2)));
        let sum: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|weight| *weight /= sum);
        &self.weights
    }

    /// The weights w that sum to 1 and minimise wᵀ(G + regularization·tr G·I)w, where G is the Gram
    /// matrix of the `neighbors` about `point`. `None` if that is singular to rounding.
    pub(super) fn weights(
        &mut self,
        point: &[f64],
        points: Points,
        neighbors: &[u32],
        regularization: f64,
    ) -> Option<&[f64]> {
        let (k, width) = (neighbors.len(), point.len());
        self.differences.resize(k * width, 0.0);
        for (row, &j) in self.differences.chunks_mut(width.max(1)).zip(neighbors) {
            points.copy_row(j as usize, row);
            add_scaled(row, -1.0, point);
        }
        let largest = self.differences.iter().fold(f64::MIN_POSITIVE, |a, b| a.max(b.abs()));
        let scale = largest.recip();
        self.differences.iter_mut().for_each(|value| *value *= scale);

        let row = |i: usize| &self.differences[i * width..][..width];
        let trace = dot(&self.differences, &self.differences);
        self.gram.resize(k * k, 0.0);
        for i in 0..k {
            (0..=i).for_each(|j| self.gram[i * k + j] = dot(row(i), row(j)));
            self.gram[i * k + i] += if trace > 0.0 { regularization * trace } else { 1.0 };
        }
        if !cholesky(&mut self.gram, k) {
            return None;
        }
        self.weights.clear();
        self.weights.resize(k, 1.0);
        cholesky_solve(&self.gram, &mut self.weights);
        let sum: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|weight| *weight /= sum);
        self.weights.iter().all(|weight| weight.is_finite()).then_some(&self.weights)
    }
}
