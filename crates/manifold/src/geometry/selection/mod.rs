//! Independent eigencoordinate selection (Chen and Meilă, 2019).
//!
//! The first eigenvectors of a long strip are all harmonics along its length. A good set of
//! coordinates is one on which the tangent space projects with a large volume.

mod blend;

use levelset_core::small::{cholesky, dot, eigh_descending};
use levelset_core::stats::quantile;
use levelset_core::{Context, Matrix, Points, Result, Seed, Vector};
use levelset_graph::NeighborSearch;
use ndarray::{Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Neighborhoods;
use super::neighborhoods::Gauge;
use blend::Across;

const SAMPLES: usize = 1000;
const MOST_SETS: f64 = 3000.0;
const LEAST_DETERMINANT: f64 = 1e-12;
/// Gradients that meet at under about 30° at most rows are not independent.
const INDEPENDENT: f64 = 0.35;
/// A coordinate whose median gradient is a smaller share of its typical one shows only one stretch.
const LEAST_EVENNESS: f64 = 0.5;
/// An eigenvector that is this even is not blended with others.
const EVEN: f64 = 0.85;
/// An eigenvector that lives on a smaller share of the rows shows a clump, not the data.
const LEAST_SUPPORT: f64 = 0.01;

/// Which eigenvectors became the coordinates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Selection {
    /// Their places among the eigenvalues, from 0.
    pub chosen: Vec<usize>,
    /// If the last of them shows only a stretch of a long shape, the last coordinate is a sum of
    /// eigenvectors. These are their places and weights.
    pub blend: Vec<(usize, f64)>,
    /// The mean log volume of the tangent space's projection on them: 0 at best.
    pub score: f64,
    /// The same for the first eigenvectors.
    pub first_score: f64,
    /// Some set of the eigenvectors computed varies independently at most rows.
    pub independent: bool,
    /// Eigenvectors that were passed over, because they live on under 1% of the rows.
    pub localized: Vec<usize>,
}

/// The dual metric of all the eigenvectors at one row.
struct Tangent {
    values: Vec<f64>,
    /// One row of U for each eigenvector.
    basis: Vec<f64>,
}

impl Tangent {
    fn row(&self, k: usize) -> &[f64] {
        &self.basis[k * self.values.len()..][..self.values.len()]
    }

    /// ½ ln det of the correlations between the columns of U[set], or between its rows if those are fewer.
    fn log_volume(&self, set: &[usize], gram: &mut Vec<f64>) -> f64 {
        let (d, size) = (self.values.len(), self.values.len().min(set.len()));
        gram.clear();
        gram.extend((0..size * size).map(|at| match (at / size, at % size) {
            (a, b) if d > size => dot(self.row(set[a]), self.row(set[b])),
            (a, b) => set.iter().map(|&k| self.row(k)[a] * self.row(k)[b]).sum(),
        }));
        let diagonal = |gram: &[f64]| gram.iter().step_by(size + 1).product::<f64>();
        let lengths = diagonal(gram);
        let determinant = if cholesky(gram, size) { diagonal(gram).powi(2) / lengths } else { 0.0 };
        0.5 * determinant.max(LEAST_DETERMINANT).ln()
    }

    /// The least singular value that the unit gradients of `set` need to be of full rank.
    fn independence(&self, set: &[usize]) -> f64 {
        let inner = |j: usize, k: usize| {
            self.row(j)
                .iter()
                .zip(self.row(k))
                .zip(&self.values)
                .map(|((a, b), v)| a * b * v)
                .sum::<f64>()
        };
        let cosine =
            |j, k| inner(j, k) / (inner(j, j).sqrt() * inner(k, k).sqrt()).max(f64::MIN_POSITIVE);
        let mut cosines: Vec<f64> =
            set.iter().flat_map(|&j| set.iter().map(move |&k| cosine(j, k))).collect();
        let mut values = vec![0.0; set.len()];
        eigh_descending(&mut cosines, &mut values);
        values[self.values.len().min(set.len()) - 1].max(0.0).sqrt()
    }
}

/// Sets of `size` of the `candidates` that hold the first, or as many more of the leading ones as
/// keeps their number affordable. The first set is that of the leading ones.
fn sets(candidates: &[usize], size: usize) -> Vec<Vec<usize>> {
    let spare = candidates.len() - size;
    let count = |free: usize| (1..=free).map(|j| (spare + j) as f64 / j as f64).product::<f64>();
    let free = (0..size).take_while(|&free| count(free) <= MOST_SETS).last().unwrap_or(0);
    let mut sets = vec![(0..size - free).collect::<Vec<usize>>()];
    for place in size - free..size {
        let extend = |set: Vec<usize>| {
            (set[place - 1] + 1..=place + spare).map(move |next| [&set[..], &[next]].concat())
        };
        sets = sets.into_iter().flat_map(extend).collect();
    }
    sets.into_iter().map(|set| set.iter().map(|&at| candidates[at]).collect()).collect()
}

/// Follows the best set as the penalty on eigenvalues falls, and stops at the first that three rows
/// in four do not regret: their own best sets do no better on the other rows.
fn least_regretted(volumes: &Matrix, costs: &[f64]) -> usize {
    let totals = volumes.sum_axis(Axis(1));
    let best = |column: ndarray::ArrayView1<f64>| {
        (0..column.len()).rev().max_by(|&a, &b| column[a].total_cmp(&column[b])).unwrap_or(0)
    };
    let own: Vec<usize> = volumes.columns().into_iter().map(best).collect();
    let others = |set: usize, row: usize| totals[set] - volumes[[set, row]];
    let mut current = 0;
    loop {
        let regrets =
            own.iter().enumerate().map(|(row, &own)| others(own, row) - others(current, row));
        let gain = |set: usize| {
            (totals[set] - totals[current]) / (costs[set] - costs[current]).max(f64::MIN_POSITIVE)
        };
        let better = (0..costs.len()).filter(|&set| totals[set] > totals[current]);
        match better.max_by(|&a, &b| gain(a).total_cmp(&gain(b))) {
            Some(next) if quantile(regrets, 0.75) > 0.0 => current = next,
            _ => return current,
        }
    }
}

/// Eigenvectors, with their eigenvalues.
pub(crate) struct Modes<'a> {
    pub(crate) vectors: &'a mut Matrix,
    pub(crate) values: &'a [f64],
}

impl Modes<'_> {
    /// How far apart in the data the `rows` are that lie nearest each other in the coordinates `set`.
    /// Volume is local, so it alone would fold a ring onto its diameter to show its thickness.
    fn spread(&self, set: &[usize], points: Points, rows: &[usize], cx: &Context) -> Result<f64> {
        let top = self.values[set[set.len() - 1]];
        let even = |k: usize| (top / self.values[k].max(1e-4 * top).max(f64::MIN_POSITIVE)).sqrt();
        let y = Matrix::from_shape_fn((rows.len(), set.len()), |(i, a)| {
            self.vectors[[rows[i], set[a]]] * even(set[a])
        });
        let lists = NeighborSearch::default().nearest(y.view().into(), 2, &cx.silent())?.neighbors;
        let x = points.gather(rows);
        let pairs = lists.pairs().map(|(i, j)| &x.row(i) - &x.row(j));
        Ok(pairs.map(|step: Vector| step.dot(&step).sqrt()).sum())
    }

    fn localized(&self) -> Vec<usize> {
        let moments = self
            .vectors
            .fold_axis(Axis(0), (0.0, 0.0), |sums, v| (sums.0 + v * v, sums.1 + v.powi(4)));
        let support =
            |k: usize| moments[k].0 * moments[k].0 / (moments[k].1 * self.vectors.nrows() as f64);
        (0..self.values.len()).filter(|&k| support(k) < LEAST_SUPPORT).collect()
    }

    /// Puts the sum `blend` in the place of eigenvector `last`.
    fn replace(&mut self, last: usize, blend: &[(usize, f64)], tangents: &mut [Tangent]) {
        for mut row in self.vectors.rows_mut() {
            row[last] = blend.iter().map(|&(k, weight)| weight * row[k]).sum();
        }
        for at in tangents {
            let d = at.values.len();
            for a in 0..d {
                at.basis[last * d + a] =
                    blend.iter().map(|&(k, weight)| weight * at.row(k)[a]).sum();
            }
        }
    }

    /// Chooses `size` of them. A blend is written over the last one chosen.
    pub(crate) fn select(
        &mut self,
        size: usize,
        neighborhoods: &Neighborhoods,
        points: Option<Points>,
        seed: Seed,
        cx: &Context,
    ) -> Result<Selection> {
        let ((n, count), y) = (self.vectors.dim(), self.vectors.as_standard_layout());
        let y = y.as_slice().expect("the standard layout is contiguous");
        let mut localized = self.localized();
        localized.truncate(count - size);
        let candidates: Vec<usize> = (0..count).filter(|k| !localized.contains(k)).collect();

        let (rows, rank) = (seed.random().distinct(n, 4 * SAMPLES), neighborhoods.dim.min(count));
        let tangent = |gauge: &mut Gauge, &row: &usize| {
            let found = gauge.measure(neighborhoods, row, (y, count), rank);
            let basis =
                (0..count * rank).map(|at| found.directions()[at % rank * count + at / rank]);
            Tangent { values: found.variances().to_vec(), basis: basis.collect() }
        };
        let mut tangents: Vec<Tangent> =
            rows[..n.min(SAMPLES)].par_iter().map_init(Gauge::new, tangent).collect();

        let sets = sets(&candidates, size);
        let shape = (sets.len(), tangents.len());
        let volumes = levelset_core::batch::fill_rows(
            shape,
            "selecting coordinates",
            cx,
            Vec::new,
            |gram, set, out| {
                out.iter_mut()
                    .zip(&tangents)
                    .for_each(|(out, at)| *out = at.log_volume(&sets[set], gram));
            },
        )?;
        let costs: Vec<f64> =
            sets.iter().map(|set| set.iter().map(|&k| self.values[k]).sum()).collect();
        let mut best = least_regretted(&volumes, &costs);
        let (mut blend, mut evenness) = (Vec::new(), 1.0);
        if best > 0 && rank > 1 {
            let (others, last) = (&sets[best][..size - 1], sets[best][size - 1]);
            let across = Across::new(&tangents, &others[..others.len().min(rank - 1)]);
            evenness = across.evenness(&[(last, 1.0)]);
            if evenness < EVEN && rank <= size {
                let modes =
                    Vec::from_iter(candidates.iter().copied().filter(|k| !others.contains(k)));
                let sum = across.blend(&modes, self.values);
                if across.evenness(&sum) > evenness {
                    self.replace(last, &sum, &mut tangents);
                    (evenness, blend) = (across.evenness(&sum), sum);
                }
            }
        }
        let independent = evenness >= LEAST_EVENNESS
            && quantile(tangents.iter().map(|at| at.independence(&sets[best])), 0.5) >= INDEPENDENT;
        let folds = |points| {
            Ok::<_, levelset_core::Error>(
                self.spread(&sets[best], points, &rows, cx)?
                    > 0.95 * self.spread(&sets[0], points, &rows, cx)?,
            )
        };
        if best > 0 && (!independent || points.map(folds).transpose()? == Some(true)) {
            (best, blend) = (0, Vec::new());
        }
        let score = |set: usize| volumes.slice(s![set, ..]).mean().unwrap_or(0.0);
        localized.retain(|k| sets[best].last().is_some_and(|last| k < last));
        Ok(Selection {
            chosen: sets[best].clone(),
            blend,
            score: score(best),
            first_score: score(0),
            independent,
            localized,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_hold_the_first_candidate_and_stay_affordable() {
        assert_eq!(sets(&[0, 2, 3, 5], 3), [[0, 2, 3], [0, 2, 5], [0, 3, 5]]);
        assert_eq!(sets(&[1, 4], 1), [[1]]);
        let many = sets(&(0..80).collect::<Vec<_>>(), 6);
        assert_eq!((many.len(), &many[0][..]), (2850, &[0, 1, 2, 3, 4, 5][..]));
    }
}
