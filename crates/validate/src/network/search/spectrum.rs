//! Estimates of the eigenpairs of L that are largest in magnitude.

use levelset_cluster::KMeans;
use levelset_core::{
    Context, Csr, Eigh, LinearOperator, Matrix, Partition, Result, Seed, Solver, Stop, View,
    ViewMut,
};
use levelset_optim::{Eigenproblem, Lobpcg, SparseEigenproblem, SparseEigensolver};
use ndarray::{Axis, s};

use crate::network::Network;

/// Every digit of the residual that is lost comes off the eigengap.
const TOLERANCE: f64 = 1e-10;
/// Iterations that suffice where the eigengap is wide.
const QUICK: usize = 40;
const PATIENT: usize = 400;

/// −L², whose least eigenvalues are those sought.
struct Squared<'a>(&'a Csr);

impl LinearOperator for Squared<'_> {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: View, out: ViewMut, cx: &Context) -> Result<()> {
        let mut once = Matrix::zeros(x.dim());
        self.0.apply(x, once.view_mut(), cx)?;
        self.0.apply((-once).view(), out, cx)
    }
}

pub(super) struct Spectrum {
    /// The K leading eigenvalues of the scaled L, by falling magnitude.
    pub(super) values: Vec<f64>,
    pub(super) vectors: Matrix,
    /// Their magnitudes, from L². These hold also where λ and −λ tie for the last place.
    pub(super) sizes: Vec<f64>,
    /// About |λ_{K+1}|, but from below.
    pub(super) next: f64,
    /// Whether `next` has converged.
    pub(super) settled: bool,
    /// Whether the vectors have.
    pub(super) converged: bool,
}

/// The `count` eigenvectors nearest to 1, with a preconditioner. They lead wherever a
/// degree-corrected graph has long paths and is not bipartite.
fn smoothest(network: &Network, count: usize, seed: Seed, cx: &Context) -> Result<Eigh> {
    let n = network.graph().len();
    let laplacian = Csr::from_rows(n, n, |i, row| {
        let (others, values) = network.matrix().row(i);
        row.extend(
            others.iter().zip(values).map(|(&j, value)| (j, -value)).chain([(i as u32, 1.0)]),
        );
    })?;
    let roots: Vec<f64> = network.graph().degrees().iter().map(|degree| degree.sqrt()).collect();
    let solver = SparseEigensolver::default().with_tolerance(1e-7).with_max_iterations(200);
    let problem = SparseEigenproblem::new(&laplacian, count - 1).with_null_vector(&roots);
    let found = solver.with_seed(seed).solve(&problem, None, cx)?.solution;
    let first = Matrix::from_shape_fn((n, 1), |(i, _)| roots[i]);
    let values = [0.0].into_iter().chain(found.values).collect();
    Ok(Eigh::new(values, ndarray::concatenate![Axis(1), first, found.vectors]))
}

impl Spectrum {
    pub(super) fn new(network: &Network, k: usize, seed: Seed, cx: &Context) -> Result<Self> {
        let (operator, count) = (Squared(network.matrix()), network.graph().len().min(k + 1));
        let solve = |count: usize, tolerance: f64, iterations: usize, warm: Option<&Eigh>| {
            let solver =
                Lobpcg::default().with_tolerance(tolerance).with_max_iterations(iterations);
            solver.with_seed(seed).solve(&Eigenproblem::new(&operator, count), warm, cx)
        };
        let mut wider = solve(count, TOLERANCE, QUICK, None)?;
        let crowded = wider.solution.values[count - 1] < -0.9;
        if wider.stop != Stop::Converged && crowded && network.weights().is_some() {
            wider = solve(count, 1e-8, QUICK, Some(&smoothest(network, count, seed, cx)?))?;
        }
        let leading = solve(k, TOLERANCE, PATIENT, Some(&wider.solution))?;
        // L² cannot tell λ from −λ, so L is diagonalised within their span.
        let basis = leading.solution.vectors;
        let mut image = Matrix::zeros(basis.dim());
        network.matrix().apply(basis.view(), image.view_mut(), cx)?;
        let small = cx.product(basis.t(), image.view())?;
        let pairs = cx.backend().eigh(((&small + &small.t()) / 2.0).view())?;
        let mut order: Vec<usize> = (0..k).rev().collect();
        order.sort_by(|&a, &b| pairs.values[b].abs().total_cmp(&pairs.values[a].abs()));
        let vectors = cx.product(basis.view(), pairs.vectors.select(Axis(1), &order).view())?;
        Ok(Self {
            values: order.iter().map(|&index| pairs.values[index]).collect(),
            vectors,
            sizes: leading.solution.values.iter().map(|value| value.abs().sqrt()).collect(),
            next: wider.solution.values.slice(s![k..]).fold(0.0, |_, value| value.abs().sqrt()),
            settled: wider.residual < 1e-7,
            converged: leading.residual < 1e-7,
        })
    }

    /// The nodes in the leading eigenvectors, where a cluster that fits is a single point.
    pub(super) fn coordinates(&self, network: &Network) -> Matrix {
        let mut coordinates = self.vectors.clone();
        let weight = |i: usize| network.weights().map_or(1.0, |weights| weights[i]);
        let total: f64 = (0..coordinates.nrows()).map(weight).sum();
        for (i, mut row) in coordinates.rows_mut().into_iter().enumerate() {
            // The floor keeps the rounding in a vector from growing past all else.
            row /= (weight(i) / total).max(f64::EPSILON).sqrt();
        }
        coordinates
    }

    /// K-means on those points, or on their directions if that fits better.
    pub(super) fn cluster(&self, network: &Network, seed: Seed, cx: &Context) -> Result<Partition> {
        let (kmeans, points) =
            (KMeans::new(self.values.len()).with_seed(seed), self.coordinates(network));
        let first = kmeans.fit(points.view(), cx)?.partition;
        let lengths = points.pow2().sum_axis(Axis(1)).mapv(|square| square.sqrt().max(1e-6));
        let second = kmeans.fit((points / lengths.insert_axis(Axis(1))).view(), cx)?.partition;
        Ok(if network.misfit(&second)? < network.misfit(&first)? { second } else { first })
    }
}
