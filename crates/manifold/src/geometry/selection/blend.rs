//! The coordinate that runs across a long, thin shape.
//!
//! Many eigenvectors across such a shape have nearly one eigenvalue. A hole, or the chance unevenness
//! of a sample, confines each to one stretch. A sum of them reaches the whole length again.

use levelset_core::small::{add_scaled, dot};
use levelset_core::stats::quantile;
use levelset_core::{Matrix, Vector};
use ndarray::Axis;

use super::Tangent;

/// At each row, the gradient of every eigenvector less its parts along some coordinates.
pub(super) struct Across(Vec<Matrix>);

impl Across {
    pub(super) fn new(tangents: &[Tangent], coordinates: &[usize]) -> Self {
        let at_row = |at: &Tangent| {
            let across = |k: usize, axes: &[Vec<f64>]| {
                let mut gradient: Vec<f64> =
                    at.row(k).iter().zip(&at.values).map(|(u, v)| u * v.sqrt()).collect();
                for axis in axes {
                    let along = dot(&gradient, axis) / dot(axis, axis).max(f64::MIN_POSITIVE);
                    add_scaled(&mut gradient, -along, axis);
                }
                gradient
            };
            let mut axes = Vec::new();
            coordinates.iter().for_each(|&k| axes.push(across(k, &axes)));
            let shape = (at.basis.len() / at.values.len(), at.values.len());
            let cells = (0..shape.0).flat_map(|k| across(k, &axes)).collect();
            Matrix::from_shape_vec(shape, cells)
                .expect("each gradient has a number for each direction")
        };
        Self(tangents.iter().map(at_row).collect())
    }

    /// The median length of a sum's gradient over its root mean square: near 0 if it lives on one stretch.
    pub(super) fn evenness(&self, sum: &[(usize, f64)]) -> f64 {
        let square = |at: &Matrix| {
            let along = |a: usize| sum.iter().map(|&(k, weight)| weight * at[[k, a]]).sum::<f64>();
            (0..at.ncols()).map(|a| along(a).powi(2)).sum()
        };
        let squares: Vector = self.0.iter().map(square).collect();
        (quantile(squares.iter().copied(), 0.5)
            / squares.mean().unwrap_or(0.0).max(f64::MIN_POSITIVE))
        .sqrt()
    }

    /// The sum of `modes`, with weights of unit length, whose gradient is nearest to one constant step
    /// in the one direction that is left. Their gradients are orthogonal, with mean squares `values`.
    pub(super) fn blend(&self, modes: &[usize], values: &[f64]) -> Vec<(usize, f64)> {
        let roots: Vector =
            modes.iter().map(|&k| values[k].max(f64::MIN_POSITIVE).sqrt()).collect();
        let mut slopes = Matrix::zeros((self.0.len(), modes.len()));
        for (at, mut slopes) in self.0.iter().zip(slopes.rows_mut()) {
            let gradients = at.select(Axis(0), modes);
            let longest = gradients.rows().into_iter().max_by(|a, b| a.dot(a).total_cmp(&b.dot(b)));
            if let Some(direction) = longest.filter(|longest| longest.dot(longest) > 0.0) {
                slopes.assign(
                    &(gradients.dot(&direction) / direction.dot(&direction).sqrt() / &roots),
                );
            }
        }
        let weights = oriented_sum(&slopes) / &roots;
        let length = weights.dot(&weights).sqrt().max(f64::MIN_POSITIVE);
        modes.iter().copied().zip(weights / length).collect()
    }
}

/// The tree of the largest inner products, in size: each row after its parent, and with the sign that
/// makes it point the parent's way. Rows with faint slopes become leaves, and so decide nothing.
fn tree(rows: &Matrix) -> (Vec<(usize, usize)>, Vector) {
    let (mut signs, mut order) = (Vector::zeros(rows.nrows()), Vec::new());
    let mut links: Vec<(f64, usize)> = vec![(0.0, 0); rows.nrows()];
    let free = |signs: &Vector, links: &[(f64, usize)]| {
        (0..signs.len())
            .rev()
            .filter(|&i| signs[i] == 0.0)
            .max_by(|&a, &b| links[a].0.abs().total_cmp(&links[b].0.abs()))
    };
    while let Some(next) = free(&signs, &links) {
        signs[next] = 1.0_f64.copysign(links[next].0);
        order.push((next, links[next].1));
        for (link, product) in links.iter_mut().zip(rows.dot(&rows.row(next))) {
            if product.abs() > link.0.abs() {
                *link = (product * signs[next], next);
            }
        }
    }
    (order, signs)
}

/// The sum of the rows, each with the sign that makes similar rows point the same way. A narrow neck
/// can pass on the wrong sign, so a branch of the tree is turned over while that lengthens the sum.
fn oriented_sum(rows: &Matrix) -> Vector {
    let (order, signs) = tree(rows);
    let mut signed = rows * &signs.insert_axis(Axis(1));
    loop {
        let mut branches = signed.clone();
        for &(row, parent) in order[1..].iter().rev() {
            let branch = branches.row(row).to_owned();
            branches.row_mut(parent).scaled_add(1.0, &branch);
        }
        let total = branches.row(0).to_owned();
        let gains = branches.map_axis(Axis(1), |branch| branch.dot(&branch) - branch.dot(&total));
        let best = (0..gains.len()).max_by(|&a, &b| gains[a].total_cmp(&gains[b]));
        let Some(best) = best.filter(|&best| gains[best] > 1e-3 * total.dot(&total)) else {
            return total;
        };
        let mut turned = vec![false; order.len()];
        for &(row, parent) in &order[1..] {
            turned[row] = row == best || turned[parent];
            if turned[row] {
                signed.row_mut(row).mapv_inplace(|value| -value);
            }
        }
    }
}
