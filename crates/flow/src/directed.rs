//! Directed graph embedding.

use derive_setters::Setters;
use levelset_core::batch::{check_finite, check_shape, fill_rows};
use levelset_core::{Context, Csr, Error, Matrix, Partition, Result, Seed, Solver, Stop, View};
use levelset_graph::{GraphLaplacian, Laplacian, components};
use levelset_optim::{SparseEigenproblem, SparseEigensolver};
use ndarray::s;
use serde::{Deserialize, Serialize};

/// A coordinate that is spread over less than this share of the nodes shows only a few stragglers.
const LOCALISED: f64 = 0.05;
const MOST_COMPONENTS: usize = 100;

/// Coordinates, a density and a vector field from the weights of a directed graph (Perrault-Joncas
/// and Meilă, 2011).
///
/// The model is Wᵢⱼ = k(xᵢ, xⱼ)·(1 + r·(xⱼ − xᵢ)), for a Gaussian kernel k and a field r. The symmetric
/// part of W gives the coordinates, as in a diffusion map, and the rest gives r in those coordinates.
/// Each connected piece is embedded on its own. Time and memory are about linear in the edges.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct DirectedEmbedding {
    /// Coordinates to return.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().n_components, value_name = "M", help_heading = "Directed graphs"))]
    pub n_components: usize,
    /// The h of the kernel that made the weights, if it is known. The field is proportional to 1/h².
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().bandwidth, value_name = "H", help_heading = "Directed graphs"))]
    pub bandwidth: f64,
    /// Whether the mean degree is added to every degree, which suits graphs with hubs and stragglers.
    /// By default it is, if a coordinate would otherwise lie on under 5% of the nodes.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, alias = "regularise", help_heading = "Directed graphs"))]
    pub regularize: Option<bool>,
    /// Decides the starting vectors.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub seed: Seed,
}

/// What a [`DirectedEmbedding`] found, with a row for each node.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DirectedFit {
    /// The coordinates. A piece of k nodes has k − 1 of them, and the rest are zero.
    pub coordinates: Matrix,
    /// The field in those coordinates. It points along the heavier direction of the edges.
    pub field: Matrix,
    /// The density of the nodes, with a mean of 1.
    pub density: Vec<f64>,
    /// The connected piece of each node, the largest first.
    pub pieces: Partition,
    /// The eigenvalues of the largest piece's coordinates, times 4/h².
    pub eigenvalues: Vec<f64>,
    /// Whether the largest piece was regularised.
    pub regularized: bool,
    /// Σ|Wᵢⱼ − Wⱼᵢ| over Σ(Wᵢⱼ + Wⱼᵢ): 0 for an undirected graph, and 1 if no edge is returned.
    pub asymmetry: f64,
    /// Whether every eigenproblem converged.
    pub converged: bool,
}

impl Default for DirectedEmbedding {
    fn default() -> Self {
        Self { n_components: 2, bandwidth: 1.0, regularize: None, seed: Seed::default() }
    }
}

/// W without its diagonal, in units of its largest entry.
struct Halves {
    symmetric: Csr,
    antisymmetric: Csr,
    /// The mean of the diagonal.
    self_weight: f64,
    degrees: Vec<f64>,
}

impl Halves {
    fn new(weights: &Csr) -> Result<Self> {
        let n = weights.shape().0;
        check_shape("the matrix of weights", weights.shape(), (n, n))?;
        let all = || (0..n).flat_map(|i| weights.entries(i).map(move |(j, weight)| (i, j, weight)));
        if let Some((i, j, weight)) = all().find(|entry| !(0.0..f64::INFINITY).contains(&entry.2)) {
            let name = format!("the weight from node {i} to {j}");
            return Err(Error::parameter(name, weight, "finite and not negative"));
        }
        let unit = all().filter(|(i, j, _)| i != j).fold(0.0, |most, entry| entry.2.max(most));
        if unit == 0.0 {
            return Err(Error::input("no edge of positive weight joins two different nodes"));
        }
        let transpose = weights.transpose();
        let half = |sign: f64| {
            Csr::from_rows(n, n, |i, row| {
                let both =
                    weights.entries(i).chain(transpose.entries(i).map(|(j, w)| (j, sign * w)));
                let scaled = both.map(|(j, weight)| (j as u32, 0.5 * (weight / unit)));
                // Products of smaller weights would underflow.
                row.extend(scaled.filter(|&(j, weight)| j as usize != i && weight.abs() > 1e-100));
            })
        };
        let (symmetric, antisymmetric) = (half(1.0)?, half(-1.0)?);
        let diagonal = all().filter(|(i, j, _)| i == j);
        let self_weight = diagonal.map(|entry| (entry.2 / unit).min(1e6)).sum::<f64>() / n as f64;
        let degrees =
            (0..n).map(|i| self_weight + symmetric.row(i).1.iter().sum::<f64>()).collect();
        Ok(Self { symmetric, antisymmetric, self_weight, degrees })
    }

    /// Rᵢ = (2/h²)·Σ(Aᵢⱼ/qⱼ)(φⱼ − φᵢ) / Σ(Sᵢⱼ/qⱼ). Unlike the paper's form, it is finite at a sink.
    fn field(&self, coordinates: View, bandwidth: f64, cx: &Context) -> Result<Matrix> {
        let q = &self.degrees;
        fill_rows(
            coordinates.dim(),
            "recovering the field",
            cx,
            || (),
            |(), i, out| {
                let others: f64 = self.symmetric.entries(i).map(|(j, weight)| weight / q[j]).sum();
                let factor = 2.0 / (bandwidth * bandwidth) / (others + self.self_weight / q[i]);
                for (j, weight) in self.antisymmetric.entries(i) {
                    for (k, out) in out.iter_mut().enumerate() {
                        *out +=
                            factor * weight / q[j] * (coordinates[[j, k]] - coordinates[[i, k]]);
                    }
                }
            },
        )
    }
}

struct Piece {
    coordinates: Matrix,
    eigenvalues: Vec<f64>,
    regularized: bool,
    converged: bool,
}

impl Piece {
    /// By the participation ratio (Σφ²)²/Σφ⁴, the number of nodes that a coordinate lies on.
    fn is_localised(&self) -> bool {
        self.coordinates.columns().into_iter().any(|column| {
            let squares = column.pow2();
            squares.sum().powi(2) < LOCALISED * column.len() as f64 * squares.dot(&squares)
        })
    }
}

impl DirectedEmbedding {
    /// Embeds the graph in which entry (i, j) of `weights` is the weight from node i to node j.
    ///
    /// # Errors
    /// If the matrix is not square, a weight is negative or not finite, no edge joins two nodes, or a
    /// setting is out of range.
    pub fn fit(&self, weights: &Csr, cx: &Context) -> Result<DirectedFit> {
        self.check()?;
        let halves = Halves::new(weights)?;
        let (graph, n) = (&halves.symmetric, weights.shape().0);
        let pieces = components(n, (0..n).flat_map(|i| graph.entries(i).map(move |(j, _)| (i, j))));
        let (mut members, mut places) = (vec![Vec::new(); pieces.n_clusters()], Vec::new());
        for (node, &piece) in pieces.labels().iter().enumerate() {
            places.push(members[piece as usize].len() as u32);
            members[piece as usize].push(node);
        }
        let mut coordinates = Matrix::zeros((n, self.n_components));
        let (mut largest, mut converged) = (None, true);
        for nodes in members.iter().filter(|nodes| nodes.len() > 1) {
            let own = Csr::from_rows(nodes.len(), nodes.len(), |i, row| {
                row.extend(graph.entries(nodes[i]).map(|(j, weight)| (places[j], weight)));
            })?;
            let piece = self.embed(&own, halves.self_weight, cx)?;
            for (&node, row) in nodes.iter().zip(piece.coordinates.rows()) {
                coordinates.slice_mut(s![node, ..row.len()]).assign(&row);
            }
            converged &= piece.converged;
            largest.get_or_insert(piece);
        }
        let largest = largest.expect("an edge joins two nodes");
        let size = |half: &Csr| (0..n).flat_map(|i| half.row(i).1).map(|w| w.abs()).sum::<f64>();
        let mean = halves.degrees.iter().sum::<f64>() / n as f64;
        Ok(DirectedFit {
            field: halves.field(coordinates.view(), self.bandwidth, cx)?,
            coordinates,
            density: halves.degrees.iter().map(|degree| degree / mean).collect(),
            pieces,
            eigenvalues: largest
                .eigenvalues
                .iter()
                .map(|v| 4.0 * v / self.bandwidth.powi(2))
                .collect(),
            regularized: largest.regularized,
            asymmetry: size(&halves.antisymmetric) / size(graph),
            converged,
        })
    }

    /// The field in other `coordinates` of the nodes, such as their known positions.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), or if there is not one finite row for each node.
    pub fn field(&self, weights: &Csr, coordinates: View, cx: &Context) -> Result<Matrix> {
        let shape = (weights.shape().0, coordinates.ncols());
        check_shape("the array of coordinates", coordinates.dim(), shape)?;
        check_finite("the array of coordinates", coordinates)?;
        self.check()?;
        Halves::new(weights)?.field(coordinates, self.bandwidth, cx)
    }

    /// Fails if a setting is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        if !(1..=MOST_COMPONENTS).contains(&self.n_components) {
            let expected = format!("1 to {MOST_COMPONENTS}");
            return Err(Error::parameter("n_components", self.n_components, expected));
        }
        if !(1e-100..=1e100).contains(&self.bandwidth) {
            return Err(Error::parameter("the bandwidth", self.bandwidth, "from 1e-100 to 1e100"));
        }
        Ok(())
    }

    fn embed(&self, graph: &Csr, self_weight: f64, cx: &Context) -> Result<Piece> {
        let count = self.n_components.min(graph.shape().0 - 1);
        let solver = SparseEigensolver::default().with_seed(self.seed);
        if self.regularize != Some(true) {
            let laplacian =
                GraphLaplacian::new(graph.clone(), self_weight, Laplacian::Renormalized)?;
            let problem = SparseEigenproblem::new(laplacian.symmetric_form(), count);
            let solved =
                solver.solve(&problem.with_null_vector(laplacian.null_vector()), None, cx)?;
            let (vectors, roots) = (&solved.solution.vectors, laplacian.root_mass());
            let size = (roots.len() as f64).sqrt();
            let plain = Piece {
                coordinates: Matrix::from_shape_fn(vectors.dim(), |at| {
                    size * vectors[at] / roots[at.0]
                }),
                eigenvalues: solved.solution.values.to_vec(),
                regularized: false,
                converged: solved.stop == Stop::Converged,
            };
            if self.regularize.is_some() || !plain.is_localised() {
                return Ok(plain);
            }
        }
        regularised(graph, count, &solver, cx)
    }
}

/// The eigenvectors of I − (D + τ)^(−1/2) S (D + τ)^(−1/2) for the mean degree τ (Qin and Rohe, 2013),
/// each over the first (Jin, 2015), which takes out the degrees.
fn regularised(
    graph: &Csr,
    count: usize,
    solver: &SparseEigensolver,
    cx: &Context,
) -> Result<Piece> {
    let n = graph.shape().0;
    let degrees: Vec<f64> = (0..n).map(|i| graph.row(i).1.iter().sum()).collect();
    let mean = degrees.iter().sum::<f64>() / n as f64;
    let root = |i: usize| (degrees[i] + mean).sqrt();
    let matrix = Csr::from_rows(n, n, |i, row| {
        row.extend(graph.entries(i).map(|(j, weight)| (j as u32, -weight / (root(i) * root(j)))));
        row.push((i as u32, 1.0));
    })?;
    let solver = solver.clone().with_tolerance(1e-8);
    let solved = solver.solve(&SparseEigenproblem::new(&matrix, count + 1), None, cx)?;
    let (values, vectors) = (&solved.solution.values, &solved.solution.vectors);
    // Far from the hubs the first vector is tiny, so the ratios are cut off at ln n, as Jin does.
    let limit = (n as f64).ln().max(1.0);
    let ratio = |(i, k)| vectors[[i, k + 1]] / vectors[[i, 0]].abs().max(f64::MIN_POSITIVE);
    Ok(Piece {
        coordinates: Matrix::from_shape_fn((n, count), |at| ratio(at).clamp(-limit, limit)),
        eigenvalues: values.iter().skip(1).map(|value| value - values[0]).collect(),
        regularized: true,
        converged: solved.stop == Stop::Converged,
    })
}
