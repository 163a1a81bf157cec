//! A representation as a smooth function S of its factors.
//!
//! It is a ridge regression on the codes z, on hinges along each line, and on √(|z − c|² + ¼) for some centres c.

use levelset_cluster::KMeans;
use levelset_core::stats::quantile;
use levelset_core::{Context, Error, Matrix, Result, Seed, View};
use ndarray::{Axis, concatenate};
use serde::{Deserialize, Serialize};

use crate::codes::{Code, Codes};

/// Hinges along one line, and along all together.
const HINGES: (usize, usize) = (24, 240);
/// The most centres, and the fewest rows for each.
const CENTRES: (usize, usize) = (150, 12);
/// Generalised cross-validation chooses among these.
const RIDGES: [f64; 7] = [1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Surface {
    /// Each one's place among the codes, and its knot.
    hinges: Vec<(usize, f64)>,
    /// Centres × codes.
    centres: Matrix,
    /// Features × columns.
    weights: Matrix,
}

impl Surface {
    /// Of `rows`, which are centred, on `z`, which starts with their codes.
    pub(crate) fn fit(
        codes: &Codes,
        z: View,
        rows: View,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let lines = codes.each().filter(|(code, _)| matches!(code, Code::Line { .. }));
        let lines = Vec::from_iter(lines.map(|(_, places)| places.start));
        let count = HINGES.0.min(HINGES.1 / lines.len().max(1));
        let knot = |place: usize, at: usize| {
            (place, quantile(z.column(place).iter().copied(), at as f64 / (count + 1) as f64))
        };
        let hinges =
            lines.iter().flat_map(|&place| (1..=count).map(move |at| knot(place, at))).collect();
        let search = KMeans::new(CENTRES.0.min(z.nrows() / CENTRES.1))
            .with_n_init(1)
            .with_max_iterations(5)
            .with_seed(seed);
        let centres = match search.fit(z, &cx.silent()) {
            // There are so few distinct rows that each can be a centre.
            Err(Error::Parameter { .. }) => distinct(z),
            fit => fit?.centres,
        };
        let mut surface = Self { hinges, centres, weights: Matrix::zeros((0, 0)) };

        let (mut features, n) = (surface.features(z, cx)?, z.nrows() as f64);
        features -= &(features.sum_axis(Axis(0)) / n);
        let eigen = cx.backend().eigh((cx.backend().gram(features.view())? / n).view())?;
        let crossed = cx.product(eigen.vectors.t(), cx.product(features.t(), rows)?.view())? / n;
        let (squares, total) = (crossed.pow2().sum_axis(Axis(1)), rows.pow2().sum() / n);
        let values = eigen.values.mapv(|value| value.max(0.0));
        let error = |ridge: &f64| {
            let explained = (&squares * (&values + 2.0 * ridge) / (&values + *ridge).pow2()).sum();
            (total - explained) / (1.0 - (&values / (&values + *ridge)).sum() / n).powi(2)
        };
        let ridge = RIDGES
            .into_iter()
            .min_by(|a, b| error(a).total_cmp(&error(b)))
            .expect("there are ridges");
        surface.weights = cx.product((&eigen.vectors / (values + ridge)).view(), crossed.view())?;
        Ok(surface)
    }

    fn features(&self, z: View, cx: &Context) -> Result<Matrix> {
        let hinge =
            |(row, at): (usize, usize)| (z[[row, self.hinges[at].0]] - self.hinges[at].1).max(0.0);
        let squares = |points: View| points.pow2().sum_axis(Axis(1));
        let gaps = cx.product(z, self.centres.t())? * -2.0
            + squares(self.centres.view())
            + squares(z).insert_axis(Axis(1));
        Ok(concatenate![
            Axis(1),
            z,
            Matrix::from_shape_fn((z.nrows(), self.hinges.len()), hinge),
            (gaps + 0.25).sqrt()
        ])
    }

    /// S at the codes `z`, up to a constant.
    pub(crate) fn at(&self, z: View, cx: &Context) -> Result<Matrix> {
        cx.product(self.features(z, cx)?.view(), self.weights.view())
    }

    /// S times these `axes`.
    pub(crate) fn along(&self, axes: View, cx: &Context) -> Result<Self> {
        Ok(Self {
            weights: cx.product(self.weights.view(), axes)?,
            hinges: self.hinges.clone(),
            centres: self.centres.clone(),
        })
    }

    /// The weighted mean of S at the codes `to`, less S at the codes `from`.
    pub(crate) fn rise(
        &self,
        from: View,
        to: impl Iterator<Item = (Matrix, f64)>,
        cx: &Context,
    ) -> Result<Matrix> {
        let mut features = -self.features(from, cx)?;
        for (z, weight) in to {
            features.scaled_add(weight, &self.features(z.view(), cx)?);
        }
        cx.product(features.view(), self.weights.view())
    }

    pub(crate) fn is_sound(&self, codes: usize, columns: usize) -> bool {
        self.hinges.iter().all(|hinge| hinge.0 < codes)
            && self.centres.ncols() == codes
            && self.weights.dim() == (codes + self.hinges.len() + self.centres.nrows(), columns)
    }
}

fn distinct(z: View) -> Matrix {
    let mut firsts: Vec<usize> = Vec::new();
    for row in 0..z.nrows() {
        if firsts.iter().all(|&first| z.row(first) != z.row(row)) {
            firsts.push(row);
        }
    }
    z.select(Axis(0), &firsts)
}
