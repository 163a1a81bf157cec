//! The K-means loss with a weight for each point: L = S·L₁·S, for the unweighted L₁ and the weights' roots S.

use levelset_core::{
    Context, Error, Matrix, Partition, Result, Row, Vector, View, ViewMut, message,
};
use ndarray::{Axis, s};

use super::{SumOfSquares, check_labels};
use crate::Relaxation;
use crate::fingerprint::fingerprint;
use crate::rounding::gamma;

/// Beside the limits on the points, these keep every product in range.
const WEIGHTS: std::ops::RangeInclusive<f64> = 1e-20..=1e20;

/// Σᵢ wᵢ·‖xᵢ − μ‖², where μ is the weighted mean of row i's cluster. Distance is a share of the weight.
#[derive(Debug, Clone)]
pub struct WeightedSumOfSquares {
    unweighted: SumOfSquares,
    weights: Vec<f64>,
    roots: Vector,
}

impl WeightedSumOfSquares {
    /// The loss on the same points, with one weight for each.
    pub fn new(unweighted: SumOfSquares, weights: Vec<f64>) -> Result<Self> {
        if weights.len() != unweighted.size() {
            let (count, rows) = (weights.len(), unweighted.size());
            return Err(Error::input(format!(
                "there are {count} weights for {rows} rows; give one for each"
            )));
        }
        if let Some(row) = weights.iter().position(|weight| !WEIGHTS.contains(weight)) {
            return Err(Error::input(message![
                "the weight of row ",
                Row(row),
                " (counting from 0) is ",
                weights[row].to_string(),
                ", but must be from 1e-20 to 1e20; correct it or remove the row"
            ]));
        }
        Ok(Self {
            roots: weights.iter().map(|weight| weight.sqrt()).collect(),
            unweighted,
            weights,
        })
    }

    /// The same points without their weights.
    pub fn unweighted(&self) -> &SumOfSquares {
        &self.unweighted
    }

    /// The weighted mean of each cluster, as one of its own rows and an offset from that. An offset costs no digits.
    fn anchors_and_offsets(&self, partition: &Partition) -> [Matrix; 2] {
        let (x, labels) = (self.unweighted.features(), partition.labels());
        let mut heaviest = partition.firsts();
        for (row, &label) in labels.iter().enumerate() {
            let own = &mut heaviest[label as usize];
            *own = if self.weights[row] > self.weights[*own] { row } else { *own };
        }
        let anchors = x.select(Axis(0), &heaviest);
        let (mut offsets, mut totals) =
            (Matrix::zeros(anchors.dim()), Vector::zeros(heaviest.len()));
        for ((row, &label), &weight) in x.rows().into_iter().zip(labels).zip(&self.weights) {
            let label = label as usize;
            offsets.row_mut(label).scaled_add(weight, &(&row - &anchors.row(label)));
            totals[label] += weight;
        }
        [anchors, offsets / totals.insert_axis(Axis(1))]
    }

    /// The weighted mean of each cluster, among the centred points.
    ///
    /// # Errors
    /// If the labels do not match the rows.
    pub fn centres(&self, partition: &Partition) -> Result<Matrix> {
        check_labels(partition, self.size(), "rows")?;
        let [anchors, offsets] = self.anchors_and_offsets(partition);
        Ok(anchors + offsets)
    }
}

impl Relaxation for WeightedSumOfSquares {
    fn size(&self) -> usize {
        self.weights.len()
    }

    fn fingerprint(&self) -> String {
        fingerprint(
            &format!("weighted {}", self.unweighted.fingerprint()),
            self.weights.iter().copied(),
        )
    }

    fn loss(&self, partition: &Partition) -> Result<f64> {
        check_labels(partition, self.size(), "rows")?;
        let [anchors, offsets] = self.anchors_and_offsets(partition);
        let rows = self.unweighted.features().into_outer_iter().zip(partition.labels());
        let square = |(row, &label): (ndarray::ArrayView1<f64>, &u32)| {
            (&row - &anchors.row(label as usize) - offsets.row(label as usize)).pow2().sum()
        };
        Ok(rows.map(square).zip(&self.weights).map(|(square, weight)| weight * square).sum())
    }

    fn fill(&self, first_row: usize, mut out: ViewMut, cx: &Context) -> Result<()> {
        self.unweighted.fill(first_row, out.view_mut(), cx)?;
        let (rows, columns) = out.dim();
        out *= &self.roots.slice(s![first_row..first_row + rows]).insert_axis(Axis(1));
        out *= &self.roots.slice(s![..columns]);
        Ok(())
    }

    fn error(&self) -> f64 {
        // ‖S·E·S‖ ≤ max w·‖E‖. Each entry is then rounded in two weights, two roots and two products, and
        // ‖S·L₁·S‖ ≤ Σ wᵢ‖pᵢ‖², which is doubled for the rounding of that sum.
        let rows = self.unweighted.features().into_outer_iter();
        let total: f64 = rows.zip(&self.weights).map(|(row, weight)| weight * row.dot(&row)).sum();
        let heaviest = self.weights.iter().copied().fold(0.0, f64::max);
        2.0 * heaviest * self.unweighted.error() + 2.0 * gamma(6) * total
    }

    fn weights(&self) -> Option<&[f64]> {
        Some(&self.weights)
    }

    fn apply(&self, x: View, cx: &Context) -> Result<Matrix> {
        let roots = self.roots.view().insert_axis(Axis(1));
        Ok(self.unweighted.apply((&x * &roots).view(), cx)? * roots)
    }
}
