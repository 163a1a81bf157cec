//! The codes that a row would have if the factor said nothing about it.

use levelset_core::{Context, Matrix, Result, Vector, View};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::codes::{Code, Codes};

/// The values of a line or a block that are averaged over.
const REFERENCES: usize = 9;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Reset {
    /// The places of the factor's codes.
    pub(super) own: Vec<usize>,
    mean: Vector,
    /// Its codes × all codes: what the other lines give up for each unit of it.
    slopes: Matrix,
    /// Values of its codes, and their weights.
    references: Matrix,
    weights: Vec<f64>,
}

/// The least squares slopes of the centred columns `y` on the centred columns `x`.
fn slopes(x: View, y: View, cx: &Context) -> Result<Matrix> {
    let eigen = cx.backend().eigh(cx.backend().gram(x)?.view())?;
    let least = 1e-9 * x.nrows() as f64;
    let inverse =
        &eigen.vectors * &eigen.values.mapv(|value| if value > least { 1.0 / value } else { 0.0 });
    Ok(inverse.dot(&eigen.vectors.t()).dot(&x.t().dot(&y)))
}

impl Reset {
    /// For the factor with these `columns`, among the codes `z`. The other lines lose the share `correlated` of
    /// their regression on it.
    pub(super) fn fit(
        codes: &Codes,
        columns: &[usize],
        z: View,
        correlated: f64,
        cx: &Context,
    ) -> Result<Self> {
        let (own, rows) = (codes.places(columns), z.nrows());
        let (centred, mean) = (
            &z - z.sum_axis(Axis(0)) / rows as f64,
            z.select(Axis(1), &own).sum_axis(Axis(0)) / rows as f64,
        );
        let values = centred.select(Axis(1), &own);
        let mut given_up = slopes(values.view(), centred.view(), cx)? * correlated;
        for (column, (code, places)) in codes.each().enumerate() {
            if columns.contains(&column) || !matches!(code, Code::Line { .. }) {
                places.for_each(|place| given_up.column_mut(place).fill(0.0));
            }
        }
        let (references, weights) =
            if let (Code::Classes(levels), [_]) = (&codes.0[columns[0]], columns) {
                (Matrix::eye(levels.len()), mean.to_vec())
            } else {
                let mut order = Vec::from_iter(0..rows);
                order.sort_by(|&a, &b| values[[a, 0]].total_cmp(&values[[b, 0]]));
                let chosen = Vec::from_iter(
                    (0..REFERENCES).map(|at| order[(2 * at + 1) * rows / (2 * REFERENCES)]),
                );
                // Where the other factors tell much of it, its extremes lie far from any row.
                let others = Vec::from_iter((0..z.ncols()).filter(|place| !own.contains(place)));
                let others = centred.select(Axis(1), &others);
                let told = if others.is_empty() {
                    0.0
                } else {
                    others.dot(&slopes(others.view(), values.view(), cx)?).pow2().sum()
                };
                let left = (1.0 - told / values.pow2().sum()).max(0.0).sqrt();
                (
                    values.select(Axis(0), &chosen) * left + &mean,
                    vec![1.0 / REFERENCES as f64; REFERENCES],
                )
            };
        Ok(Self { own, mean, slopes: given_up, references, weights })
    }

    /// The codes `z` with the factor at each of its references, and the weight of each.
    pub(super) fn each(&self, z: View) -> impl Iterator<Item = (Matrix, f64)> + use<'_> {
        let rest = &z - (z.select(Axis(1), &self.own) - &self.mean).dot(&self.slopes);
        self.references.rows().into_iter().zip(&self.weights).map(move |(reference, &weight)| {
            let mut z = rest.clone();
            self.own
                .iter()
                .zip(reference)
                .for_each(|(&place, &value)| z.column_mut(place).fill(value));
            (z, weight)
        })
    }

    pub(super) fn is_sound(&self, codes: usize) -> bool {
        let count = self.own.len();
        self.own.iter().all(|&place| place < codes)
            && (self.mean.len(), self.slopes.dim()) == (count, (count, codes))
            && self.references.dim() == (self.weights.len(), count)
    }
}
