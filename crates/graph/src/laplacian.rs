mod listed;

use levelset_core::{Csr, Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Neighbors;

/// How a graph's weights S become a Laplacian. D holds the row sums of S.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Laplacian {
    /// D − S, over the mean of D.
    Unnormalized,
    /// I − D^(−1/2) S D^(−1/2).
    Symmetric,
    /// I − D⁻¹S.
    RandomWalk,
    /// The random walk of D⁻¹SD⁻¹. It alone does not depend on the density of the sample.
    #[default]
    Renormalized,
}

/// A graph Laplacian. It is positive semidefinite, so it approximates −Δ.
#[derive(Debug, Clone)]
pub struct GraphLaplacian {
    /// M, such that the Laplacian is `scale·diag(root_mass)⁻¹·M·diag(root_mass)`.
    symmetric: Csr,
    root_mass: Vec<f64>,
    null_vector: Vec<f64>,
    density: Vec<f64>,
    scale: f64,
}

/// A Gaussian kernel is cut off at this many bandwidths, where it is 1.2e-4.
pub const KERNEL_REACH: f64 = 3.0;

fn row_sums(matrix: &Csr) -> Vec<f64> {
    (0..matrix.shape().0).into_par_iter().map(|i| matrix.row(i).1.iter().sum()).collect()
}

fn with_diagonal(weights: &Csr, diagonal: f64) -> Result<Csr> {
    let n = weights.shape().0;
    Csr::from_rows(n, n, |i, row| {
        let others = weights.entries(i).map(|(j, weight)| (j as u32, weight));
        row.extend(others.clone().filter(|entry| entry.0 < i as u32));
        row.push((i as u32, diagonal));
        row.extend(others.filter(|entry| entry.0 > i as u32));
    })
}

impl GraphLaplacian {
    /// The Laplacian of the kernel exp(−d²/h²) on a symmetric matrix of `distances` d, with a weight
    /// of 1 from each point to itself. It is scaled by 4/h², since the kernel's variance is h²/2 in
    /// each direction. The graph should reach [`KERNEL_REACH`] bandwidths.
    ///
    /// # Errors
    /// If the bandwidth is not positive, or the matrix is not square and symmetric.
    pub fn gaussian(distances: Csr, bandwidth: f64, kind: Laplacian) -> Result<Self> {
        if !(bandwidth > 0.0 && bandwidth.is_finite()) {
            return Err(Error::parameter("the bandwidth", bandwidth, "positive and finite"));
        }
        let weights = distances.map(|_, _, distance| (-(distance / bandwidth).powi(2)).exp());
        Ok(Self::new(weights, 1.0, kind)?.with_scale(4.0 / (bandwidth * bandwidth)))
    }

    /// The Laplacian of symmetric `weights`, whose diagonal is taken to be `self_weight`.
    ///
    /// # Errors
    /// If a weight is negative, not finite or unlike its mirror image, or a node has no weight at all.
    pub fn new(weights: Csr, self_weight: f64, kind: Laplacian) -> Result<Self> {
        check_weights(&weights, self_weight)?;
        let matrix = with_diagonal(&weights, self_weight)?;
        drop(weights);
        Self::normalised(matrix, kind)
    }

    /// As [`new`](Self::new), with `weight(i, j, distance)` wherever either row lists the other. The
    /// caller sees to it that weights are symmetric, finite and not negative.
    #[doc(hidden)]
    pub fn of_neighbors(
        lists: &Neighbors,
        weight: impl Fn(usize, usize, f64) -> f64 + Sync,
        self_weight: f64,
        kind: Laplacian,
    ) -> Result<Self> {
        Self::normalised(listed::weights(lists, weight, self_weight)?, kind)
    }

    /// From weights whose whole diagonal is stored.
    fn normalised(matrix: Csr, kind: Laplacian) -> Result<Self> {
        let n = matrix.shape().0;
        let density = row_sums(&matrix);
        if let Some(i) = density.iter().position(|&sum| sum <= 0.0) {
            return Err(Error::input(format!(
                "node {i} has no edge of positive weight; remove it, or give each node a weight to itself"
            )));
        }
        let renormalised = |i: usize, j: usize, weight: f64| match kind {
            Laplacian::Renormalized => weight / (density[i] * density[j]),
            _ => weight,
        };
        let degree = |i| matrix.entries(i).map(|(j, weight)| renormalised(i, j, weight)).sum();
        let degrees: Vec<f64> = (0..n).into_par_iter().map(degree).collect();
        let mean = degrees.iter().sum::<f64>() / n as f64;
        let root = |degree: &f64| {
            if kind == Laplacian::Unnormalized { 1.0 } else { (degree / mean).sqrt() }
        };
        let null_vector: Vec<f64> = degrees.iter().map(root).collect();
        let symmetric = matrix.map(|i, j, weight| {
            let weight = renormalised(i, j, weight);
            (if i == j { degrees[i] - weight } else { -weight })
                / (mean * (null_vector[i] * null_vector[j]))
        });
        let root_mass =
            if kind == Laplacian::Symmetric { vec![1.0; n] } else { null_vector.clone() };
        Ok(Self { symmetric, root_mass, null_vector, density, scale: 1.0 })
    }

    /// Multiplies the Laplacian by `scale`, in place of any earlier factor.
    #[must_use]
    #[doc(hidden)]
    pub fn with_scale(mut self, scale: f64) -> Self {
        self.scale = scale;
        self
    }

    /// The factor by which the Laplacian's eigenvalues exceed those of its symmetric form.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The row sums of the weights, which are proportional to the density of the sample.
    pub fn density(&self) -> &[f64] {
        &self.density
    }

    /// The `(column, value)` pairs in row `i` of the Laplacian.
    ///
    /// # Panics
    /// If there is no such row.
    #[doc(hidden)]
    pub fn entries(&self, i: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + '_ {
        let factor = self.scale / self.root_mass[i];
        self.symmetric.entries(i).map(move |(j, value)| (j, factor * value * self.root_mass[j]))
    }

    /// The symmetric matrix that is similar to the Laplacian over its [`scale`](Self::scale).
    pub fn symmetric_form(&self) -> &Csr {
        &self.symmetric
    }

    /// The vector that the symmetric form sends to zero.
    pub fn null_vector(&self) -> &[f64] {
        &self.null_vector
    }

    /// Dividing an eigenvector of the symmetric form by these gives one of the Laplacian. Their mean
    /// square is 1.
    #[doc(hidden)]
    pub fn root_mass(&self) -> &[f64] {
        &self.root_mass
    }
}

fn check_weights(weights: &Csr, self_weight: f64) -> Result<()> {
    let ((rows, columns), allowed) = (weights.shape(), 0.0..f64::INFINITY);
    if rows != columns {
        return Err(Error::input(format!("the graph is {rows} × {columns}, but must be square")));
    }
    if !allowed.contains(&self_weight) {
        return Err(Error::parameter("the self weight", self_weight, "finite and not negative"));
    }
    let fault = (0..rows).into_par_iter().find_map_first(|i| {
        weights.entries(i).find_map(|(j, weight)| {
            let mirror = weights.get(j, i).unwrap_or(0.0);
            let expected = match weight {
                _ if !allowed.contains(&weight) => "finite and not negative".to_owned(),
                _ if (weight - mirror).abs() > 1e-12 * weight => {
                    format!("{mirror}, as from {j} to {i}")
                }
                _ => return None,
            };
            Some(Error::parameter(format!("the weight from node {i} to {j}"), weight, expected))
        })
    });
    fault.map_or(Ok(()), Err)
}
