//! The weighted 1-Laplacian of a complex.

mod balance;
mod frames;
mod hodge;
mod loops;
mod smoothing;
mod spectrum;
mod weights;

use std::fmt;

use levelset_core::batch::{check_finite, check_shape};
use levelset_core::{
    Context, Csr, Error, Event, LinearOperator, Matrix, Partition, Result, Setting, Vector, View,
    ViewMut, message,
};
use levelset_graph::components;
use ndarray::{ArrayView1, Axis};

use crate::cohomology::Label;
use crate::complex::{Cohomology, Complex, MAX_TRIANGLES, triangles_fit};
use crate::network::Network;
pub(crate) use frames::Frames;
pub use hodge::{Decomposition, Energy};
pub use loops::{Loop, Loops};
pub(crate) use smoothing::{FOLDS, check_strength};
pub use smoothing::{Smoothed, Smoothing};
pub(crate) use spectrum::MOST_EIGENVALUES;
pub use spectrum::{FlowKind, Spectrum};
use weights::Weights;

/// The most loops that are listed, and the most harmonic flows that are held.
const MOST_LOOPS: usize = 100;
const STAGE: &str = "building the Helmholtzian";

/// The Helmholtzian L₁ = a·A₁ᵀA₁ + b·A₂A₂ᵀ of a graph and its triangles (Chen, Meilă and Kevrekidis,
/// 2021), where A₁ = W₀^(−1/2) B₁ W₁^(1/2) and A₂ = W₁^(−1/2) B₂ W₂^(1/2).
///
/// A *flow* has one number for each of the [`edges`](Self::edges), and runs from the lower node to
/// the higher. As a [`LinearOperator`] this is symmetric, and acts on flows times W₁^(1/2). It is
/// never formed: memory and the time of a product are linear in the triangles.
///
/// [`FlowAnalysis`](crate::FlowAnalysis) makes one from points.
pub struct Helmholtzian {
    pub(crate) network: Network,
    pub(crate) frames: Option<Frames>,
    triangles: Vec<[u32; 3]>,
    weights: Weights,
    /// W₁^(1/2).
    roots: Vector,
    /// √b·A₂ᵀ, and its transpose.
    curl: [Csr; 2],
    /// W₁^(1/2) B₁ᵀ, and its transpose.
    gradient: [Csr; 2],
    pieces: Partition,
    betti_1: usize,
    labels: Vec<Label>,
    /// Solves the equations of B₁W₁B₁ᵀ.
    poisson: Box<dyn LinearOperator>,
    /// An orthonormal basis of the null space, unless that is too large.
    harmonic: Option<Matrix>,
}

fn product(operator: &dyn LinearOperator, x: View, cx: &Context) -> Result<Matrix> {
    let mut out = Matrix::zeros((operator.shape().0, x.ncols()));
    operator.apply(x, out.view_mut(), cx)?;
    Ok(out)
}

fn column(values: &Vector) -> View<'_> {
    values.view().insert_axis(Axis(1))
}

impl Helmholtzian {
    /// The unweighted Helmholtzian of a graph with all its triangles, as in HodgeRank (Jiang, Lim,
    /// Yao and Ye, 2011). Directions, repeats and edges from a node to itself are ignored.
    ///
    /// # Errors
    /// If an edge names a node that does not exist, no edge joins two nodes, or there are more than
    /// `max_triangles` (by default 10,000,000).
    pub fn of_graph(
        nodes: usize,
        edges: impl IntoIterator<Item = (u32, u32)>,
        max_triangles: Option<usize>,
        cx: &Context,
    ) -> Result<Self> {
        let mut edges: Vec<_> = edges.into_iter().map(|(i, j)| [i.min(j), i.max(j)]).collect();
        if let Some([_, j]) = edges.iter().find(|edge| edge[1] as usize >= nodes) {
            return Err(Error::parameter("the node of an edge", j, format!("below {nodes}")));
        }
        edges.retain(|[i, j]| i != j);
        edges.sort_unstable();
        edges.dedup();
        if edges.is_empty() {
            return Err(Error::input("no edge joins two different nodes, so there is no flow"));
        }
        let lengths = vec![1.0; edges.len()];
        let network = Network::new(nodes, edges, lengths);
        let budget = max_triangles.unwrap_or(MAX_TRIANGLES);
        if !triangles_fit(&network, budget, cx)? {
            let count: usize = (0..network.edges.len()).map(|e| network.apexes(e).count()).sum();
            let megabytes = count.div_ceil(10_000);
            let skip = message![", or skip the triangles with ", Setting::new("embed_only")];
            return Err(Error::input(message![
                "the graph has {count} triangles, past the budget of {budget}; set max_triangles \
                 to {count}, which takes about {megabytes} MB",
                skip.offered()
            ]));
        }
        cx.step(Event::new(STAGE, 0, 1))?;
        // Among the hubs first, where triangles fill the loops as soon as they close.
        let rank = |node: usize| (std::cmp::Reverse(network.star(node).len()), node);
        let mut order: Vec<usize> = (0..network.edges.len()).collect();
        order.sort_by_cached_key(|&edge| {
            let (i, j) = network.ends(edge);
            (rank(i).max(rank(j)), rank(i).min(rank(j)))
        });
        let complex = Complex::new(network, &[])?;
        let weights = Weights::unit(&complex);
        let cohomology = complex.cohomology(&order, cx)?;
        Self::new(complex, weights, None, cohomology, cx)
    }

    pub(crate) fn of_points(
        points: Matrix,
        mut complex: Complex,
        braces: &[Vec<usize>],
        scale: f64,
        intrinsic_dim: Option<usize>,
        cx: &Context,
    ) -> Result<Self> {
        cx.step(Event::new(STAGE, 0, 1))?;
        let lengths = &complex.network.lengths;
        let mut order: Vec<usize> = (0..lengths.len()).collect();
        order.sort_by(|&a, &b| lengths[a].total_cmp(&lengths[b]));
        let cohomology = complex.cohomology(&order, cx)?;
        complex.brace(braces, &cohomology.1)?;
        let mut weights = Weights::of_kernel(&complex, scale);
        let network = &complex.network;
        let rough = Frames::new(points, network, &weights.edges, intrinsic_dim, cx)?;
        weights.set_edges(&complex, balance::balanced(network, &rough, &weights.edges));
        let frames = Frames::new(rough.points, network, &weights.edges, Some(rough.dim), cx)?;
        weights.measure_constants(&complex, scale, frames.dim);
        Self::new(complex, weights, Some(frames), cohomology, cx)
    }

    fn new(
        complex: Complex,
        weights: Weights,
        frames: Option<Frames>,
        (betti_1, labels): Cohomology,
        cx: &Context,
    ) -> Result<Self> {
        let Complex { network, triangles, cells } = complex;
        let roots: Vector = weights.edges.iter().map(|weight| weight.sqrt()).collect();
        let cocycles = hodge::cocycles(&cells, &labels, betti_1, cx)?;
        let curl =
            cells.map(|cell, e, sign| sign * (weights.up * weights.cells[cell]).sqrt() / roots[e]);
        let gradient = Csr::from_rows(roots.len(), network.nodes(), |edge, row| {
            let [i, j] = network.edges[edge];
            row.extend([(i, -roots[edge]), (j, roots[edge])]);
        })?;
        let pieces = components(network.nodes(), network.pairs());
        let poisson = hodge::poisson_solver(&network, &weights, &pieces, frames.is_some(), cx)?;
        let [curl, gradient] = [curl, gradient].map(|matrix| {
            let transpose = matrix.transpose();
            [matrix, transpose]
        });
        let mut built = Self {
            network,
            frames,
            triangles,
            weights,
            roots,
            curl,
            gradient,
            pieces,
            betti_1,
            labels,
            poisson,
            harmonic: None,
        };
        built.harmonic = cocycles.map(|cocycles| built.harmonic_basis(cocycles, cx)).transpose()?;
        Ok(built)
    }

    /// The first Betti number of the complex, which is the dimension of the null space. It is exact:
    /// it comes from elimination modulo a prime, not from counting small eigenvalues.
    pub fn betti_1(&self) -> usize {
        self.betti_1
    }

    /// The ends of each edge, the lower first, in ascending order.
    pub fn edges(&self) -> &[[u32; 2]] {
        &self.network.edges
    }

    /// The corners of each triangle, in ascending order.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.triangles
    }

    /// The diagonal of W₁. The energy of a flow ω is Σ w·ω².
    pub fn edge_weights(&self) -> &[f64] {
        &self.weights.edges
    }

    /// √b·A₂ᵀ, with a row for each triangle and then for each polygon over a gap of the sample.
    pub fn curl_matrix(&self) -> &Csr {
        &self.curl[0]
    }

    /// The constants a and b. For points they are measured on the complex, so that the eigenvalues
    /// estimate those of the manifold.
    #[doc(hidden)]
    pub fn constants(&self) -> [f64; 2] {
        [self.weights.down, self.weights.up]
    }

    /// The connected piece of each node, the largest first.
    pub fn pieces(&self) -> &Partition {
        &self.pieces
    }

    /// The net flow of `(source, target, amount)` arcs. An edge whose arcs are all NaN is unknown,
    /// and gets NaN.
    ///
    /// # Errors
    /// If an arc between two nodes is not an edge.
    pub fn net_flow(&self, arcs: impl IntoIterator<Item = (u32, u32, f64)>) -> Result<Vector> {
        let mut sums: Vec<Option<f64>> = vec![None; self.roots.len()];
        for (i, j, amount) in arcs.into_iter().filter(|arc| arc.0 != arc.1) {
            let (edge, sign) = self.edge_between(i, j).ok_or_else(|| {
                Error::input(format!("no edge joins the nodes {i} and {j}; add it to the graph"))
            })?;
            let sum = sums[edge].get_or_insert(f64::NAN);
            if !amount.is_nan() {
                *sum = sign * amount + if sum.is_nan() { 0.0 } else { *sum };
            }
        }
        Ok(sums.into_iter().map(|sum| sum.unwrap_or(0.0)).collect())
    }

    /// The sum of a flow along a loop, in the order of its nodes.
    pub(crate) fn circulation(&self, flow: &Vector, path: &Loop) -> f64 {
        self.network.circuit(&path.nodes).map(|(edge, sign)| sign * flow[edge]).sum()
    }

    /// The edge from node `from` to node `to`, with 1 if flows run that way and −1 if against it.
    #[doc(hidden)]
    pub fn edge_between(&self, from: u32, to: u32) -> Option<(usize, f64)> {
        let known = (from as usize) < self.network.nodes();
        known.then(|| self.network.step(from as usize, to as usize))?
    }

    /// The flow of one vector at each landmark, by the trapezoid rule ½(vᵢ + vⱼ)·(xⱼ − xᵢ).
    ///
    /// # Errors
    /// If this is of a graph, or the vectors are not finite or not shaped as the landmarks are.
    pub fn integrate(&self, vectors: View) -> Result<Vector> {
        let frames = self.geometry()?;
        check_shape("the array of vectors", vectors.dim(), frames.points.dim())?;
        check_finite("the array of vectors", vectors)?;
        Ok(frames.integrate(&self.network, &vectors.as_standard_layout().into_owned(), false))
    }

    /// The tangent vector at each landmark that best fits the flow on its edges.
    ///
    /// # Errors
    /// If this is of a graph, or the flow is not one finite number for each edge.
    pub fn vectors(&self, flow: ArrayView1<f64>, cx: &Context) -> Result<Matrix> {
        self.check_flow(flow)?;
        self.geometry()?.vectors(&self.network, &self.weights.edges, flow, cx)
    }

    fn geometry(&self) -> Result<&Frames> {
        let fault = "a graph's nodes have no positions, so its flows are not vector fields";
        self.frames.as_ref().ok_or_else(|| Error::input(fault))
    }

    fn check_flow(&self, flow: ArrayView1<f64>) -> Result<()> {
        check_shape("the flow", (flow.len(), 1), (self.roots.len(), 1))?;
        check_finite("the flow", flow.insert_axis(Axis(1)))
    }

    /// b·A₂A₂ᵀx.
    fn up(&self, x: View, cx: &Context) -> Result<Matrix> {
        product(&self.curl[1], product(&self.curl[0], x, cx)?.view(), cx)
    }

    fn diagonal(&self) -> Vector {
        let Weights { nodes, edges, down, .. } = &self.weights;
        let entry = |(edge, (i, j)): (usize, (usize, usize))| {
            let up: f64 = self.curl[1].row(edge).1.iter().map(|value| value * value).sum();
            up + down * edges[edge] * (1.0 / nodes[i] + 1.0 / nodes[j])
        };
        self.network.pairs().enumerate().map(entry).collect()
    }
}

impl LinearOperator for Helmholtzian {
    fn shape(&self) -> (usize, usize) {
        (self.roots.len(), self.roots.len())
    }

    fn apply(&self, x: View, mut out: ViewMut, cx: &Context) -> Result<()> {
        let mut divergence = product(&self.gradient[1], x, cx)?;
        for (mut row, weight) in divergence.rows_mut().into_iter().zip(&self.weights.nodes) {
            row *= self.weights.down / weight;
        }
        self.gradient[0].apply(divergence.view(), out.view_mut(), cx)?;
        out += &self.up(x, cx)?;
        Ok(())
    }
}

impl fmt::Debug for Helmholtzian {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Helmholtzian")
            .field("edges", &self.roots.len())
            .field("triangles", &self.triangles.len())
            .field("betti_1", &self.betti_1)
            .finish_non_exhaustive()
    }
}

/// An operator that is given by a function of a block of columns.
struct Square<F>(usize, F);

impl<F: Fn(View, &Context) -> Result<Matrix> + Send + Sync> LinearOperator for Square<F> {
    fn shape(&self) -> (usize, usize) {
        (self.0, self.0)
    }

    fn apply(&self, x: View, mut out: ViewMut, cx: &Context) -> Result<()> {
        out.assign(&self.1(x, cx)?);
        Ok(())
    }
}

fn square(
    size: usize,
    map: impl Fn(View, &Context) -> Result<Matrix> + Send + Sync,
) -> impl LinearOperator {
    Square(size, map)
}
