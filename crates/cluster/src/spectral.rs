//! Spectral clustering.

use std::ops::RangeInclusive;

use derive_setters::Setters;
use levelset_check::losses::links;
use levelset_core::{
    Context, Csr, Eigh, Error, Matrix, Partition, Result, Seed, Solver, Stop, Vector,
};
use levelset_optim::{Eigenproblem, Lobpcg};
use ndarray::s;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::checks::{check_at_least, check_n_init};
use crate::cut::polish;
use crate::kmeans::{Centroids, MAX_PASSES, N_INIT, Restarts, by_first_appearance, least_but};
use crate::points::Points;
use crate::{Affinity, normalized_cut};

/// Eigenvectors beyond K that are also tried.
pub(crate) const EXTRA_VECTORS: usize = 2;
/// Multiply-adds for those vectors.
const EXTRA_WORK: usize = 2_000_000_000;
/// Nodes times clusters. The eigensolver holds several blocks of that many numbers.
const MOST_ENTRIES: usize = 500_000_000;
const EIGEN_ITERATIONS: usize = 1000;
const LEAST_EIGEN_ITERATIONS: usize = 20;
/// The vectors only start a discrete search, which needs few of their digits.
const EIGEN_TOLERANCE: f64 = 1e-6;
/// Small graphs get this much [`pass_work`] per restart asked for, up to a multiple of them.
const WORK_PER_RESTART: usize = 1_000_000;
const MOST_RESTARTS_PER_ONE: usize = 5;

/// Clusters the nodes of a graph so as to make their [`normalized_cut`] small.
///
/// Degree-weighted K-means on the first K, K + 1 and K + 2 solutions of (D − A)f = λDf (Shi and
/// Malik, 2000) gives starts. Single moves polish each, and the lowest cut wins. An iteration of
/// the eigensolver takes O(edges·K + nodes·K²) time.
///
/// ```
/// use levelset_cluster::{Affinity, SpectralClustering};
///
/// let cx = levelset_core::Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let path = Affinity::from_edges(4, &[(0, 1, 1.0), (1, 2, 0.1), (2, 3, 1.0)])?;
/// assert_eq!(SpectralClustering::new(2).fit(&path, &cx)?.partition.labels(), [0, 0, 1, 1]);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct SpectralClustering {
    /// K, from 2 to the number of nodes.
    #[setters(skip)]
    pub n_clusters: usize,
    /// Adds the mean degree to every degree, and clusters the directions of the nodes in K
    /// eigenvectors (Qin and Rohe, 2013). Off by default.
    ///
    /// This finds communities where the lowest cut only trims a few loosely attached nodes. The
    /// result is therefore neither polished nor chosen by its cut.
    pub regularize: bool,
    /// The least number of restarts for each number of eigenvectors; 10 by default.
    pub n_init: usize,
    /// Decides the starts of the eigensolver and of K-means.
    pub seed: Seed,
}

/// The result of [`SpectralClustering::fit`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SpectralFit {
    /// Exactly K clusters, numbered by first appearance.
    pub partition: Partition,
    /// The Normalized Cut, without regularisation.
    pub loss: f64,
    /// `Converged` if both the first K eigenvectors and the clusters did.
    pub stop: Stop,
}

impl SpectralClustering {
    /// The default search for `n_clusters` clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, regularize: false, n_init: N_INIT, seed: Seed::default() }
    }

    /// Clusters the nodes of `graph`, which need not be connected.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn fit(&self, graph: &Affinity, cx: &Context) -> Result<SpectralFit> {
        let k = self.n_clusters;
        check_at_least("the number of clusters", k, 2)?;
        check_n_init(self.n_init)?;
        if k > graph.len() {
            let expected = format!("at most {}, the number of nodes", graph.len());
            return Err(Error::parameter("the number of clusters", k, expected));
        }
        let most = MOST_ENTRIES / graph.len();
        if k > most {
            let expected = format!("at most {most} for {} nodes, to fit in memory", graph.len());
            return Err(Error::parameter("the number of clusters", k, expected));
        }
        let (labels, stop) = if self.regularize {
            self.by_direction(graph, cx)?
        } else if let Some(labels) = whole_components(graph, k) {
            (labels, Stop::Converged)
        } else {
            let spectrum = Spectrum::for_cuts(graph, k, EIGEN_ITERATIONS, self.seed, cx)?;
            spectrum.lowest_cut(self.n_init, MAX_PASSES, self.seed, cx)?
        };
        let partition = by_first_appearance(labels, k);
        Ok(SpectralFit { loss: normalized_cut(graph, &partition)?, partition, stop })
    }

    fn by_direction(&self, graph: &Affinity, cx: &Context) -> Result<(Vec<u32>, Stop)> {
        let (n, k) = (graph.len() as f64, self.n_clusters);
        let mean_degree = graph.degrees().iter().sum::<f64>() / n;
        let solver = Lobpcg::default().with_max_iterations(EIGEN_ITERATIONS).with_seed(self.seed);
        let laplacian = laplacian(graph, mean_degree)?;
        let solved = solver.solve(&Eigenproblem::new(&laplacian, k), None, cx)?;
        // A component that the vectors miss has only rounding for a direction, and stays near 0.
        let shortest = EIGEN_TOLERANCE / n.sqrt();
        let mut directions = solved.solution.vectors;
        for mut row in directions.rows_mut() {
            row /= row.dot(&row).sqrt().max(shortest);
        }
        let points = Points::centred(directions.view())?;
        let search = Restarts {
            points: &points,
            k,
            max_passes: MAX_PASSES,
            seed: self.seed,
            deadline: None,
        };
        let best = search.best(self.n_init, cx)?;
        Ok((best.labels, both(solved.stop, best.stop)))
    }
}

fn both(first: Stop, second: Stop) -> Stop {
    if first == Stop::Converged { second } else { first }
}

/// Roughly the multiply-adds in pricing every move, overheads included.
pub(crate) fn pass_work(graph: &Affinity, k: usize) -> usize {
    8 * graph.matrix().nnz() + 32 * k * graph.len()
}

/// The iterations of the eigensolver that `work` multiply-adds pay for. Each multiplies a block by
/// the graph, and about thirty times by a square matrix.
pub(crate) fn affordable_iterations(graph: &Affinity, k: usize, work: usize) -> usize {
    let block = 2 * (k + EXTRA_VECTORS);
    let each = block.saturating_mul(graph.matrix().nnz() + 30 * block * graph.len());
    (work / each).clamp(LEAST_EIGEN_ITERATIONS, EIGEN_ITERATIONS)
}

/// I − D^(−1/2) A D^(−1/2), with `added` to every degree in D.
fn laplacian(graph: &Affinity, added: f64) -> Result<Csr> {
    let n = graph.len();
    let roots: &Vec<f64> = &graph.degrees().iter().map(|degree| (degree + added).sqrt()).collect();
    let row = |i: usize| {
        let (others, weights) = graph.matrix().row(i);
        let entry = move |(&j, w): (&u32, &f64)| (i as u32, j, -w / (roots[i] * roots[j as usize]));
        others.iter().zip(weights).map(entry).chain([(i as u32, i as u32, 1.0)])
    };
    Csr::from_triplets(n, n, (0..n).flat_map(row))
}

/// The connected component of each node, and their number.
fn components(graph: &Affinity) -> (Vec<usize>, usize) {
    const UNSEEN: usize = usize::MAX;
    let (mut component, mut count) = (vec![UNSEEN; graph.len()], 0);
    for start in 0..graph.len() {
        if component[start] != UNSEEN {
            continue;
        }
        component[start] = count;
        let mut pending = vec![start];
        while let Some(node) = pending.pop() {
            for (other, weight) in links(graph, node) {
                if weight > 0.0 && component[other] == UNSEEN {
                    component[other] = count;
                    pending.push(other);
                }
            }
        }
        count += 1;
    }
    (component, count)
}

/// With `k` components or more, any grouping of them cuts nothing. This one evens out the volumes.
pub(crate) fn whole_components(graph: &Affinity, k: usize) -> Option<Vec<u32>> {
    let (component, count) = components(graph);
    if count < k {
        return None;
    }
    let mut volumes = vec![0.0; count];
    component.iter().zip(graph.degrees()).for_each(|(&c, degree)| volumes[c] += degree);
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| f64::total_cmp(&volumes[b], &volumes[a]));
    let (mut clusters, mut loads) = (vec![0; count], vec![0.0; k]);
    for c in order {
        let lightest = least_but(&loads, k).0;
        loads[lightest] += volumes[c];
        clusters[c] = lightest as u32;
    }
    Some(component.iter().map(|&c| clusters[c]).collect())
}

/// The smoothest functions on a graph, in which `k` clusters are sought.
pub(crate) struct Spectrum<'a> {
    graph: &'a Affinity,
    k: usize,
    /// Solutions of (D − A)f = λDf, one per column.
    functions: Matrix,
    /// The degrees, scaled to a largest of 1.
    weights: Vec<f64>,
    stop: Stop,
}

/// A polished clustering.
pub(crate) struct Cut {
    pub labels: Vec<u32>,
    loss: f64,
    stop: Stop,
}

impl<'a> Spectrum<'a> {
    pub fn for_cuts(
        graph: &'a Affinity,
        k: usize,
        max_iterations: usize,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let (n, count) = (graph.len(), graph.len().min(k + EXTRA_VECTORS));
        let largest = graph.degrees().iter().copied().fold(0.0, f64::max);
        // The floor keeps the rounding in a vector from growing past all else when it is divided.
        let weight = |degree: &f64| (degree / largest).max(f64::EPSILON);
        let weights: Vec<f64> = graph.degrees().iter().map(weight).collect();

        // √degree on each component is an eigenvector, which an iteration would be slow to find.
        let (component, known) = components(graph);
        let known = known.min(count);
        let entry =
            |(i, c): (usize, usize)| if component[i] == c { weights[i].sqrt() } else { 0.0 };
        let warm = Eigh::new(Vector::zeros(known), Matrix::from_shape_fn((n, known), entry));
        let solver = Lobpcg::default()
            .with_tolerance(EIGEN_TOLERANCE)
            .with_max_iterations(max_iterations)
            .with_seed(seed);
        let laplacian = laplacian(graph, 0.0)?;
        let solved = solver.solve(&Eigenproblem::new(&laplacian, k), Some(&warm), cx)?;
        // The extra vectors often lie among crowded eigenvalues, where a rough mixture serves as well.
        let solver = solver.with_max_iterations(affordable_iterations(graph, k, EXTRA_WORK));
        let wider = Eigenproblem::new(&laplacian, count);
        let mut functions = solver.solve(&wider, Some(&solved.solution), cx)?.solution.vectors;
        for (mut row, weight) in functions.rows_mut().into_iter().zip(&weights) {
            row /= weight.sqrt();
        }
        Ok(Self { graph, k, functions, weights, stop: solved.stop })
    }

    fn widths(&self) -> RangeInclusive<usize> {
        self.k..=self.functions.ncols()
    }

    /// Polished cuts from `count` starts for each number of functions. Half of the starts vary
    /// the clustering `around`, if it is given.
    pub fn cuts(
        &self,
        around: Option<&[u32]>,
        count: usize,
        max_passes: usize,
        seed: Seed,
        cx: &Context,
    ) -> Result<Vec<Cut>> {
        let (k, mut starts) = (self.k, Vec::new());
        for width in self.widths() {
            let points = Points::centred(self.functions.slice(s![.., ..width]))?;
            let points = points.with_weights(self.weights.clone());
            let centres = around.map(|labels| Centroids::of(&points, labels, k).centres);
            let search = Restarts {
                points: &points,
                k,
                max_passes,
                seed: seed.split(width),
                deadline: None,
            };
            for optimum in search.varied(centres.as_deref(), count, f64::INFINITY, cx)? {
                let start = by_first_appearance(optimum.labels, k);
                if !starts.contains(&start) {
                    starts.push(start);
                }
            }
        }
        let polished = |start: Partition| {
            let mut labels = start.labels().to_vec();
            let (loss, stop) = polish(self.graph, &mut labels, k, max_passes, cx)?;
            Ok(Cut { labels, loss, stop })
        };
        starts.into_par_iter().map(polished).collect()
    }

    pub fn lowest_cut(
        &self,
        n_init: usize,
        max_passes: usize,
        seed: Seed,
        cx: &Context,
    ) -> Result<(Vec<u32>, Stop)> {
        let work = WORK_PER_RESTART.saturating_mul(n_init) / pass_work(self.graph, self.k);
        let count = work.clamp(n_init, n_init.saturating_mul(MOST_RESTARTS_PER_ONE));
        let cuts = self.cuts(None, count, max_passes, seed, cx)?;
        let best = cuts.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss));
        let best = best.expect("there is at least one start");
        Ok((best.labels, both(self.stop, best.stop)))
    }
}
