//! Correlation clustering: a loss in the space X̃, and a pattern for adding your own.

use levelset_core::{Context, Error, Matrix, Partition, Result, View, ViewMut};
use ndarray::s;

use super::Affinity;
use crate::fingerprint::fingerprint;
use crate::rounding::{gamma, squares};
use crate::{Relaxation, Space};

/// The most nodes of a graph. Their weights are held for every pair.
const MAX_NODES: usize = 2000;

/// The weight of the disagreements with signed similarities (Bansal, Blum and Chawla, 2004): the
/// positive ones between clusters, and the negative ones within them.
///
/// That is the sum of all positive weights, less half of ⟨W, X̃⟩. So L = −W/2.
///
/// ```
/// use levelset_core::{Context, Partition};
/// use levelset_validate::certificate::{Certifier, CorrelationClustering};
///
/// let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let sign = |(i, j): (usize, usize)| if i % 2 == j % 2 || i + j == 1 { 1.0 } else { -1.0 };
/// let loss = CorrelationClustering::new(ndarray::Array2::from_shape_fn((8, 8), sign))?;
/// let found = Certifier::default().certify(&loss, &Partition::new([0, 1].repeat(4))?, &cx)?;
/// assert!(found.certificate.verify(&loss, &cx)?.bound.optimal);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct CorrelationClustering {
    weights: Matrix,
    threshold: f64,
    error: f64,
}

impl CorrelationClustering {
    /// The loss for these `weights` between pairs. The diagonal is ignored.
    ///
    /// # Errors
    /// Unless they are square, exactly symmetric, and from −1e100 to 1e100.
    pub fn new(mut weights: Matrix) -> Result<Self> {
        if !weights.is_square() {
            return Err(Error::input("the weights must be a square matrix"));
        }
        weights.diag_mut().fill(0.0);
        for ((i, j), &weight) in weights.indexed_iter() {
            if !(-1e100..=1e100).contains(&weight) || weight != weights[[j, i]] {
                let expected = format!("from -1e100 to 1e100, and equal to that at ({j}, {i})");
                return Err(Error::parameter(
                    format!("the weight at ({i}, {j})"),
                    weight,
                    expected,
                ));
            }
        }
        // Each weight may have been rounded from a decimal. The floor covers what underflows.
        let error = gamma(2) * squares(weights.view()).sqrt() + 1e-150;
        Ok(Self { weights, threshold: 0.0, error })
    }

    /// The loss for a graph's weights less `threshold`, so that pairs without an edge repel. By
    /// default that is the mean weight over all pairs.
    ///
    /// # Errors
    /// If the graph has over 2,000 nodes, or `threshold` is not from 0 to 1e100.
    pub fn of_graph(graph: &Affinity, threshold: Option<f64>) -> Result<Self> {
        let n = graph.len();
        if n > MAX_NODES {
            let expected = format!("at most {MAX_NODES} for correlation clustering");
            return Err(Error::parameter("the number of nodes", n, expected));
        }
        let mut weights = Matrix::zeros((n, n));
        for i in 0..n {
            let (others, values) = graph.matrix().row(i);
            others.iter().zip(values).for_each(|(&j, &value)| weights[[i, j as usize]] = value);
            weights[[i, i]] = 0.0;
        }
        let total: f64 = weights.outer_iter().map(|row| row.iter().sum::<f64>()).sum();
        let threshold = threshold.unwrap_or(total / (n * (n - 1)).max(1) as f64);
        if !(0.0..=1e100).contains(&threshold) {
            return Err(Error::parameter("the threshold", threshold, "from 0 to 1e100"));
        }
        let unread = gamma(2 * n + 4 + graph.additions())
            * (squares(weights.view()).sqrt() + n as f64 * threshold);
        Self::new(weights - threshold).map(|loss| Self {
            threshold,
            error: loss.error + unread,
            ..loss
        })
    }

    /// The signed weights, with a zero diagonal.
    pub fn weights(&self) -> View<'_> {
        self.weights.view()
    }

    /// What was subtracted from a graph's weights.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }
}

impl Relaxation for CorrelationClustering {
    fn space(&self) -> Space {
        Space::CoMembership
    }

    fn size(&self) -> usize {
        self.weights.nrows()
    }

    fn fingerprint(&self) -> String {
        fingerprint(&format!("correlation {}", self.size()), self.weights.iter().copied())
    }

    fn loss(&self, partition: &Partition) -> Result<f64> {
        let labels = partition.labels();
        if labels.len() != self.size() {
            return Err(Error::parameter("the number of labels", labels.len(), self.size()));
        }
        let against = |((i, j), &weight): ((usize, usize), &f64)| {
            if labels[i] == labels[j] { -weight } else { weight }.max(0.0)
        };
        Ok(self.weights.indexed_iter().map(against).sum::<f64>() / 2.0)
    }

    fn fill(&self, first_row: usize, mut out: ViewMut, _: &Context) -> Result<()> {
        let (rows, columns) = out.dim();
        out.assign(&(-0.5 * &self.weights.slice(s![first_row..first_row + rows, ..columns])));
        Ok(())
    }

    fn error(&self) -> f64 {
        self.error
    }
}
