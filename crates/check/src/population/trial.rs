//! The test proper: what the tested rows must be certified at, and what then follows.
//!
//! Three bounds each fail with probability δ/3. The fitted centres' population loss is at most V
//! (Chernoff). The farthest good centres then have a sample loss of at most the level (Bernstein), so
//! their cells are a rival. They disagree on the population little more than on the sample (Hoeffding,
//! for each of K! matchings).

use levelset_core::batch::check_finite;
use levelset_core::{Error, Message, Partition, Result, Row, View, message};
use ndarray::{ArrayView1, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Protocol, risk};
use crate::losses::SumOfSquares;
use crate::rounding::gamma;
use crate::{Claims, Relaxation, check_slack};

/// What the split-sample test shows. Losses are mean squared distances to the nearest centre.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PopulationClaims {
    /// All centres in the ball whose population loss is at most the slack above that of the fitted
    /// ones label all but this share of the population as those do. `None` is no guarantee.
    pub epsilon: Option<f64>,
    /// The number of rows tested.
    pub tested_rows: usize,
    /// The fitted centres' loss on those.
    pub loss: f64,
    /// The loss up to which clusterings of the tested rows count as rivals.
    pub level: f64,
    /// What ε adds to the bound on those rows, for sampling.
    pub sampling: f64,
    /// What is proved of the tested rows. Its loss is a sum, and not a mean.
    pub sample: Option<Claims>,
}

/// The tested rows, their cells, and the slack at which those must be certified.
pub struct Problem {
    /// The loss on the tested rows.
    pub loss: SumOfSquares,
    /// Their nearest centres.
    pub partition: Partition,
    /// In units of that loss.
    pub slack: f64,
}

/// Fitted centres, measured on the rows that are tested.
pub struct Trial {
    /// The nearest centre of every row.
    pub(super) labels: Vec<u32>,
    /// What must be certified, or why there is nothing to certify.
    pub problem: std::result::Result<Problem, Message>,
    clusters: usize,
    claims: PopulationClaims,
}

/// The level and the added distance, for `n` rows with the mean `loss`, where no loss exceeds `most`.
fn allowances(loss: f64, most: f64, slack: f64, n: usize, k: usize, risk: f64) -> (f64, f64) {
    let (log, rows) = (libm::log(3.0 / risk), n as f64);
    let x = most * log / rows;
    let v = ((loss + x / 2.0).sqrt() + (x / 2.0).sqrt()).powi(2) + slack;
    let matchings: f64 = (2..=k).map(|i| libm::log(i as f64)).sum();
    // A rival's empty cells are refilled with one point each.
    let added = ((log + matchings) / (2.0 * rows)).sqrt() + (k - 1) as f64 / rows;
    ((v + (2.0 * x).sqrt() * v.sqrt() + x / 3.0) * (1.0 + gamma(32)), added * (1.0 + gamma(k + 16)))
}

fn distance(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

impl Trial {
    /// Measures `centres` on the rows of `x`. The `slack` is in units of the mean loss.
    pub fn new(test: &Protocol, x: View, centres: View, slack: f64) -> Result<Self> {
        check_slack(slack)?;
        check_finite("the centres", centres)?;
        let (tested, k, d) = (test.split(x)?, test.n_clusters, x.ncols());
        if centres.dim() != (k, d) {
            return Err(Error::input("its centres have the wrong size"));
        }
        let zero = ndarray::Array1::zeros(d);
        let middle =
            if test.centre.is_empty() { zero.view() } else { ArrayView1::from(&test.centre) };
        // A distance is off by at most this, for a point's decimals, and by `relative` beyond it.
        let (blur, relative) =
            (gamma(2) * (distance(middle, zero.view()) + test.radius), gamma(d + 4));
        let radius = test.radius * (1.0 + relative) + blur;
        let reach =
            centres.outer_iter().map(|centre| distance(centre, middle)).fold(radius, f64::max);

        // The nearest centre, its distance, and whether rounding may have decided that.
        let nearest = x.axis_iter(Axis(0)).into_par_iter().map(|point| {
            let (mut label, mut first, mut second) = (0, f64::INFINITY, f64::INFINITY);
            for (index, apart) in
                centres.outer_iter().map(|centre| distance(point, centre)).enumerate()
            {
                (label, second) =
                    (if apart < first { index } else { label }, second.min(first.max(apart)));
                first = first.min(apart);
            }
            (label as u32, first, second - first <= 2.0 * (blur + relative * second))
        });
        let nearest: Vec<(u32, f64, bool)> = nearest.collect();
        let rows: Vec<usize> = (0..x.nrows()).filter(|&row| tested[row]).collect();
        let n = rows.len();
        let loss = rows.iter().map(|&row| nearest[row].1.powi(2)).sum::<f64>() / n as f64;
        let doubtful = rows.iter().filter(|&&row| nearest[row].2).count();
        let (level, added) = allowances(
            (loss.sqrt() * (1.0 + relative + gamma(n + 4)) + blur).powi(2),
            ((radius + reach) * (1.0 + relative) + blur).powi(2),
            slack,
            n,
            k,
            risk(test.confidence)?,
        );
        if !level.is_finite() {
            return Err(Error::input("the squared distances overflow; rescale the data"));
        }
        let cells = Partition::new(rows.iter().map(|&row| nearest[row].0).collect());
        let from_middle = |row: usize| distance(x.row(row), middle);
        let problem = match ((0..x.nrows()).find(|&row| from_middle(row) > radius), cells) {
            (Some(row), _) => {
                let (apart, stated) = (from_middle(row), test.radius);
                Err(message![
                    "Row ",
                    Row(row),
                    " lies {apart} from the centre of the ball, outside the stated radius of {stated}, so \
                     the assumption is false."
                ])
            }
            (None, Ok(partition)) if partition.n_clusters() == k => {
                let loss = SumOfSquares::new(x.select(Axis(0), &rows))?;
                // A certificate's slack is above the loss about the cells' own means.
                let about_means =
                    loss.loss(&partition)? * (1.0 - 2e-9) - 2.0 * (k as f64).sqrt() * loss.error();
                Ok(Problem {
                    slack: (n as f64 * level - about_means) * (1.0 + gamma(4)),
                    loss,
                    partition,
                })
            }
            _ => Err(message![
                "A cell is empty: one of the {k} fitted centres is nearest to none of the {n} tested rows."
            ]),
        };
        let sampling = added + doubtful as f64 / n as f64;
        let claims =
            PopulationClaims { epsilon: None, tested_rows: n, loss, level, sampling, sample: None };
        Ok(Self {
            labels: nearest.into_iter().map(|row| row.0).collect(),
            problem,
            clusters: k,
            claims,
        })
    }

    /// What follows if `sample` is proved of the problem, or why nothing does.
    pub fn conclude(&self, sample: Option<Claims>) -> (PopulationClaims, Option<Message>) {
        let PopulationClaims { tested_rows, loss, level, sampling, .. } = self.claims;
        let on_sample = sample.as_ref().and_then(|sample| sample.bound.epsilon);
        let epsilon = match (
            &self.problem,
            on_sample.map(|share| (share + sampling) * (1.0 + gamma(4))),
        ) {
            (Err(reason), _) => Err(reason.clone()),
            // Some matching always agrees on a share 1/K.
            (_, Some(epsilon)) if epsilon < 1.0 - 1.0 / self.clusters as f64 => Ok(epsilon),
            (_, Some(_)) => Err(message![
                "With {tested_rows} tested rows, the bound is no better than holds for any two labellings."
            ]),
            (_, None) => Err(message![
                "The {tested_rows} tested rows have a mean loss of {loss:.4e}, and were not proved \
                 stable up to {level:.4e}, as sampling requires. More rows or a smaller true radius \
                 lower that level, but cannot help if the clusters overlap."
            ]),
        };
        (PopulationClaims { epsilon: epsilon.clone().ok(), sample, ..self.claims }, epsilon.err())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formulas_give_the_worked_figures() {
        let (level, added) = allowances(0.01, 4.0, 0.0, 2000, 2, 0.05);
        assert!((level - 0.05949).abs() < 5e-6 && (added - 0.0351).abs() < 5e-5);
    }
}
