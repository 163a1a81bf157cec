//! How one number is read from a model's output columns.

use levelset_core::Matrix;
use levelset_models::writing::Value;
use ndarray::{ArrayView1, ArrayViewMut1};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Readout {
    /// One column as it is.
    Value(usize),
    /// The log-odds of one column of probabilities.
    Logit { column: usize, floor: f64 },
    /// The mean over cuts s of log P(class ≥ s) − log P(class < s).
    Ordered(Classes),
    /// The log-probability of one class, less the mean over all classes.
    Contrast(Classes, usize),
    /// One direction of an embedding.
    Projection(Projection),
}

/// A weighted sum of columns, plus an offset.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Projection {
    pub(super) columns: Vec<usize>,
    pub(super) weights: Vec<f64>,
    pub(super) offset: f64,
}

/// The columns of one classifier.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Classes {
    pub(super) columns: Vec<usize>,
    pub(super) scale: Scale,
    /// Added to each probability, so that one rounded to 0 has a logarithm.
    pub(super) floor: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Scale {
    Probabilities,
    /// Probabilities of all classes but the last.
    AllButLast,
    /// Logits or log-probabilities.
    Logarithms,
}

impl Classes {
    pub(super) fn count(&self) -> usize {
        self.columns.len() + usize::from(self.scale == Scale::AllButLast)
    }

    pub(super) fn probabilities(&self, row: ArrayView1<f64>) -> Vec<f64> {
        let mut p: Vec<f64> = self.columns.iter().map(|&column| row[column]).collect();
        match self.scale {
            Scale::Probabilities => {}
            Scale::AllButLast => p.push(1.0 - p.iter().sum::<f64>()),
            Scale::Logarithms => {
                let most = p.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                let total: f64 = p.iter().map(|logit| (logit - most).exp()).sum();
                p.iter_mut().for_each(|logit| *logit = (*logit - most).exp() / total);
            }
        }
        p.iter().map(|p| p.clamp(0.0, 1.0)).collect()
    }

    fn written<'a>(&self, y: Value<'a>) -> Value<'a> {
        let own = y.columns(self.columns.iter().copied());
        let p = match self.scale {
            Scale::Probabilities => own,
            Scale::AllButLast => Value::join([own, 1.0 - own.sum()]),
            Scale::Logarithms => {
                let odds = (own - own.at(own.or(0.0).greatest())).exp();
                odds / odds.sum()
            }
        };
        p.max(0.0).min(1.0)
    }

    /// Turns a gradient with respect to the probabilities `p` into one for the columns.
    fn pull_back(&self, p: &[f64], by_p: &[f64], mut gradient: ArrayViewMut1<f64>) {
        let mean: f64 = p.iter().zip(by_p).map(|(p, slope)| p * slope).sum();
        for (class, &column) in self.columns.iter().enumerate() {
            gradient[column] += match self.scale {
                Scale::Probabilities => by_p[class],
                Scale::AllButLast => by_p[class] - by_p[p.len() - 1],
                Scale::Logarithms => p[class] * (by_p[class] - mean),
            };
        }
    }
}

impl Readout {
    /// The value for one row of a model's outputs.
    pub(crate) fn value(&self, row: ArrayView1<f64>) -> f64 {
        self.read(row, None)
    }

    /// The value. Its gradient with respect to the row is added to `gradient`, if given.
    pub(crate) fn read(&self, row: ArrayView1<f64>, gradient: Option<ArrayViewMut1<f64>>) -> f64 {
        let (classes, class) = match self {
            &Self::Value(column) => {
                gradient.into_iter().for_each(|mut gradient| gradient[column] += 1.0);
                return row[column];
            }
            &Self::Logit { column, floor } => {
                let p = row[column].clamp(0.0, 1.0);
                let (yes, no) = (p + floor, 1.0 - p + floor);
                gradient.into_iter().for_each(|mut g| g[column] += 1.0 / yes + 1.0 / no);
                return (yes / no).ln();
            }
            Self::Projection(Projection { columns, weights, offset }) => {
                let terms = columns.iter().zip(weights);
                if let Some(mut gradient) = gradient {
                    terms.clone().for_each(|(&column, weight)| gradient[column] += weight);
                }
                return terms.fold(*offset, |sum, (&column, weight)| sum + weight * row[column]);
            }
            Self::Ordered(classes) => (classes, None),
            Self::Contrast(classes, class) => (classes, Some(*class)),
        };
        let p = classes.probabilities(row);
        let (value, by_p) = match class {
            None => ordered_log_odds(&p, classes.floor),
            Some(class) => contrast(&p, class, classes.floor),
        };
        gradient.into_iter().for_each(|gradient| classes.pull_back(&p, &by_p, gradient));
        value
    }

    /// [`value`](Self::value), in a graph.
    pub(super) fn written<'a>(&self, y: Value<'a>) -> Value<'a> {
        match self {
            &Self::Value(column) => y.columns([column]),
            &Self::Logit { column, floor } => {
                let p = y.columns([column]).max(0.0).min(1.0);
                ((p + floor) / (1.0 - p + floor)).ln()
            }
            Self::Projection(Projection { columns, weights, offset }) => {
                (y.columns(columns.iter().copied()) * y.row(weights.iter().copied())).sum()
                    + *offset
            }
            Self::Ordered(classes) => {
                let (p, cuts) = (classes.written(y), classes.count() - 1);
                let side = |is_above: bool| {
                    let members = Matrix::from_shape_fn((cuts + 1, cuts), |(class, cut)| {
                        f64::from((class > cut) == is_above)
                    });
                    p.dot(members.view()) + classes.floor
                };
                (side(true) / side(false)).ln().sum() / cuts as f64
            }
            Self::Contrast(classes, class) => {
                let logarithms = (classes.written(y) + classes.floor).ln();
                logarithms.columns([*class]) - logarithms.sum() / classes.count() as f64
            }
        }
    }

    /// Whether it takes probabilities from 1, which leaves few digits of one near 1.
    pub(super) fn takes_complement(&self) -> bool {
        match self {
            Self::Logit { .. } => true,
            Self::Ordered(classes) | Self::Contrast(classes, _) => {
                classes.scale == Scale::AllButLast
            }
            Self::Value(_) | Self::Projection(_) => false,
        }
    }

    /// The output columns that it reads.
    pub(crate) fn columns(&self) -> &[usize] {
        match self {
            Self::Value(column) | Self::Logit { column, .. } => std::slice::from_ref(column),
            Self::Ordered(classes) | Self::Contrast(classes, _) => &classes.columns,
            Self::Projection(projection) => &projection.columns,
        }
    }

    pub(super) fn is_sound(&self, width: usize) -> bool {
        self.columns().iter().all(|&column| column < width)
            && match self {
                Self::Ordered(classes) => classes.count() >= 2,
                Self::Contrast(classes, class) => *class < classes.count(),
                Self::Projection(sum) => sum.weights.len() == sum.columns.len(),
                _ => true,
            }
    }
}

fn ordered_log_odds(p: &[f64], floor: f64) -> (f64, Vec<f64>) {
    let cuts = (p.len() - 1) as f64;
    let (mut value, mut gradient) = (0.0, vec![0.0; p.len()]);
    for cut in 1..p.len() {
        // Each side is summed for itself, since 1 − p loses a small probability's digits.
        let below = p[..cut].iter().sum::<f64>() + floor;
        let above = p[cut..].iter().sum::<f64>() + floor;
        value += (above / below).ln() / cuts;
        gradient[..cut].iter_mut().for_each(|slope| *slope -= 1.0 / (cuts * below));
        gradient[cut..].iter_mut().for_each(|slope| *slope += 1.0 / (cuts * above));
    }
    (value, gradient)
}

fn contrast(p: &[f64], class: usize, floor: f64) -> (f64, Vec<f64>) {
    let weight = |other: usize| f64::from(other == class) - 1.0 / p.len() as f64;
    let value = (0..p.len()).map(|c| weight(c) * (p[c] + floor).ln()).sum();
    (value, (0..p.len()).map(|c| weight(c) / (p[c] + floor)).collect())
}

#[cfg(test)]
mod tests {
    use levelset_core::Vector;
    use ndarray::array;

    use super::*;

    #[test]
    fn proportional_odds_give_back_their_score() {
        // P(class ≥ s) = sigmoid(0.7 − cut_s), with cuts −1, 0 and 1.
        let tail = [-1.0, 0.0, 1.0].map(|cut: f64| 1.0 / (1.0 + (cut - 0.7).exp()));
        let p = [1.0 - tail[0], tail[0] - tail[1], tail[1] - tail[2], tail[2]];
        assert!((ordered_log_odds(&p, 0.0).0 - 0.7).abs() < 1e-12);
    }

    #[test]
    fn gradients_match_differences() {
        let row = array![0.2, 0.15, 0.4];
        let mut readouts = vec![Readout::Value(1), Readout::Logit { column: 2, floor: 1e-3 }];
        let (columns, weights) = (vec![2, 0], vec![0.5, -3.0]);
        readouts.push(Readout::Projection(Projection { columns, weights, offset: 1.0 }));
        for scale in [Scale::Probabilities, Scale::AllButLast, Scale::Logarithms] {
            let classes = Classes { columns: vec![2, 0, 1], scale, floor: 1e-3 };
            readouts.extend([Readout::Ordered(classes.clone()), Readout::Contrast(classes, 1)]);
        }
        for readout in readouts {
            let mut gradient = Vector::zeros(3);
            readout.read(row.view(), Some(gradient.view_mut()));
            for column in 0..3 {
                let step = Vector::from_shape_fn(3, |i| f64::from(i == column) * 1e-6);
                let rise =
                    readout.value((&row + &step).view()) - readout.value((&row - &step).view());
                assert!((rise / 2e-6 - gradient[column]).abs() < 1e-7, "{readout:?}");
            }
        }
    }
}
