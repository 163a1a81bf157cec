//! The Helmholtz-Hodge decomposition.
//!
//! The gradient part takes one system of equations on the nodes. The harmonic flows are the cocycles
//! less their gradient parts. The curl is what remains, so nothing is solved on the triangles.

use levelset_core::{
    Context, Csr, Error, LinearOperator, Matrix, Partition, Result, Solver, Stop, Vector, View,
};
use levelset_optim::{Amg, ConjugateGradient, LinearSystem};
use ndarray::{ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::weights::Weights;
use super::{Helmholtzian, MOST_LOOPS, column, product, square};
use crate::cohomology::{Label, fraction};
use crate::network::Network;

const MAX_FACTOR_BYTES: usize = 500_000_000;
/// The most numbers in a basis of harmonic flows.
const MAX_BASIS_ENTRIES: usize = 50_000_000;
const TOLERANCE: f64 = 1e-11;
/// A solve that rounding stalls below this residual is still good.
const ACCEPTED: f64 = 1e-7;

/// The shares of a flow's energy. They add up to 1, or are all 0 if the flow is zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Energy {
    /// From sources to sinks, up a potential.
    pub gradient: f64,
    /// In local eddies.
    pub curl: f64,
    /// Round the holes.
    pub harmonic: f64,
}

/// Three orthogonal flows that add up to a given one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Decomposition {
    /// The rise of the potential along each edge.
    pub gradient: Vector,
    /// A sum of circulations round triangles.
    pub curl: Vector,
    /// The part with neither divergence nor curl.
    pub harmonic: Vector,
    /// One value for each node, with a mean of zero on each piece.
    pub potential: Vector,
    /// The share of each part.
    pub energy: Energy,
}

/// A real basis of the flows without curl, modulo gradients. There is none if it would be too large,
/// or if its entries are not small fractions.
pub(super) fn cocycles(
    cells: &Csr,
    labels: &[Label],
    count: usize,
    cx: &Context,
) -> Result<Option<Matrix>> {
    if count > MOST_LOOPS || count * labels.len().max(cells.shape().0) > MAX_BASIS_ENTRIES {
        return Ok(None);
    }
    let mut basis = Matrix::zeros((labels.len(), count));
    for (edge, label) in labels.iter().enumerate() {
        label.iter().for_each(|&(class, value)| basis[[edge, class as usize]] = fraction(value));
    }
    let closed =
        count == 0 || product(cells, basis.view(), cx)?.iter().all(|sum| sum.abs() < 1e-10);
    Ok(closed.then_some(basis))
}

/// B₁W₁B₁ᵀ, plus `extra(node)` on its diagonal.
pub(super) fn node_laplacian(
    network: &Network,
    weights: &Weights,
    extra: impl Fn(usize) -> f64 + Sync,
) -> Result<Csr> {
    Csr::from_rows(network.nodes(), network.nodes(), |i, row| {
        row.extend(network.star(i).map(|(j, edge)| (j as u32, -weights.edges[edge])));
        let degree: f64 = row.iter().map(|entry| -entry.1).sum();
        row.push((i as u32, degree + extra(i)));
    })
}

fn solve(system: &LinearSystem, what: &str, cx: &Context) -> Result<Matrix> {
    let solved = ConjugateGradient::default().with_tolerance(TOLERANCE).solve(system, None, cx)?;
    if solved.stop == Stop::Converged || solved.residual < ACCEPTED {
        return Ok(solved.solution);
    }
    Err(Error::numerical(format!(
        "the equations of the {what} kept a residual of {:.1e} after {} iterations",
        solved.residual, solved.iterations
    )))
}

/// Tying one node of each piece to zero makes the matrix definite, and changes no gradient.
pub(super) fn poisson_solver(
    network: &Network,
    weights: &Weights,
    pieces: &Partition,
    factor: bool,
    cx: &Context,
) -> Result<Box<dyn LinearOperator>> {
    let mut tied = vec![0; pieces.n_clusters()];
    pieces.labels().iter().enumerate().for_each(|(node, &piece)| tied[piece as usize] = node);
    let tie =
        |i: usize| if tied[pieces.labels()[i] as usize] == i { weights.nodes[i] } else { 0.0 };
    let matrix = node_laplacian(network, weights, tie)?;
    if factor && let Some(inverse) = cx.backend().sparse_cholesky(&matrix, MAX_FACTOR_BYTES, cx)? {
        return Ok(inverse);
    }
    let multigrid = Amg::new(&matrix, Some(&vec![1.0; network.nodes()]), cx)?;
    Ok(Box::new(square(network.nodes(), move |x, cx| {
        let system = LinearSystem::new(&matrix, x).with_preconditioner(&multigrid);
        solve(&system, "potential", &cx.silent())
    })))
}

impl Helmholtzian {
    /// The potentials of the gradient parts of weighted flows.
    fn potentials(&self, x: View, cx: &Context) -> Result<Matrix> {
        product(self.poisson.as_ref(), product(&self.gradient[1], x, cx)?.view(), cx)
    }

    pub(super) fn without_gradient(&self, x: View, cx: &Context) -> Result<Matrix> {
        Ok(-product(&self.gradient[0], self.potentials(x, cx)?.view(), cx)? + x)
    }

    pub(super) fn harmonic_basis(&self, cocycles: Matrix, cx: &Context) -> Result<Matrix> {
        if cocycles.is_empty() {
            return Ok(cocycles);
        }
        let flows = self.without_gradient((cocycles * column(&self.roots)).view(), cx)?;
        Ok(cx.backend().qr(flows.view())?.0)
    }

    /// The harmonic parts of weighted flows that have no gradient part.
    pub(super) fn harmonic_part(&self, x: View, cx: &Context) -> Result<Matrix> {
        match &self.harmonic {
            Some(basis) if basis.is_empty() => Ok(Matrix::zeros(x.dim())),
            Some(basis) => cx.product(basis.view(), cx.product(basis.t(), x)?.view()),
            None => {
                // From zero, conjugate gradients stay among the curls.
                let up = square(x.nrows(), |x, cx| self.up(x, cx));
                let image = self.up(x, cx)?;
                let largest = |values: View| values.fold(0.0, |most: f64, v| most.max(v.abs()));
                if largest(image.view()) <= TOLERANCE * self.weights.up * largest(x) {
                    return Ok(x.to_owned());
                }
                Ok(-solve(&LinearSystem::new(&up, image.view()), "curl", cx)? + x)
            }
        }
    }

    /// Splits a flow into its gradient, curl and harmonic parts.
    ///
    /// # Errors
    /// If the flow is not one finite number for each edge.
    pub fn decompose(&self, flow: ArrayView1<f64>, cx: &Context) -> Result<Decomposition> {
        self.check_flow(flow)?;
        let unit = flow.fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
        let weighted = (&flow / unit * &self.roots).insert_axis(Axis(1));
        let potential = self.potentials(weighted.view(), cx)?;
        let gradient = product(&self.gradient[0], potential.view(), cx)?;
        let rest = weighted - &gradient;
        let harmonic = self.harmonic_part(rest.view(), cx)?;
        let parts = [gradient, rest - &harmonic, harmonic];

        let energies = parts.each_ref().map(|part| part.pow2().sum());
        let total = energies.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let [gradient, curl, harmonic] = energies.map(|energy| energy / total);
        let energy = Energy { gradient, curl, harmonic };
        let [gradient, curl, harmonic] =
            parts.map(|part| part.remove_axis(Axis(1)) / &self.roots * unit);

        let (labels, sizes) = (self.pieces.labels(), self.pieces.sizes());
        let mut means = vec![0.0; sizes.len()];
        for (value, &piece) in potential.iter().zip(labels) {
            means[piece as usize] += value / sizes[piece as usize] as f64;
        }
        let centred = potential.iter().zip(labels).map(|(p, &k)| (p - means[k as usize]) * unit);
        Ok(Decomposition { gradient, curl, harmonic, potential: centred.collect(), energy })
    }
}
