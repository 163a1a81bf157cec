//! Diffusion Maps (Coifman and Lafon, 2006) and Laplacian eigenmaps (Belkin and Niyogi, 2003).

use levelset_core::batch::{check_shape, fill_rows};
use levelset_core::{Context, Error, Matrix, Result, Solver, Stop};
use levelset_graph::{GraphLaplacian, Laplacian};
use levelset_optim::{SparseEigenpairs, SparseEigenproblem};
use ndarray::{Axis, aview_mut1, aview1, s};
use serde::{Deserialize, Serialize};

use super::{Fit, Piece, Query, SolverRecord, Training};
use crate::geometry::selection::Modes;
use crate::wiring::widening::widened;
use crate::{Embedder, Neighborhoods, Selection};

/// The search for independent eigenvectors ends at this many, or at this many numbers in them.
const MOST_MODES: usize = 80;
const MOST_NUMBERS: usize = 20_000_000;
/// The extension divides by a mode's eigenvalue of the walk, but by no less than this.
const LEAST_DIVISOR: f64 = 0.25;

/// The Gaussian kernel on a piece.
pub(crate) struct Gaussian {
    pub(crate) bandwidth: f64,
    /// Each row's own bandwidth.
    pub(crate) widths: Vec<f64>,
    pub(crate) adapted: bool,
    /// The factor that makes the walk's generator the Laplacian.
    pub(crate) scale: f64,
}

/// Nyström's extension: one step of the walk from the new row, over each mode's eigenvalue. The
/// state of a fitted row is the factor on edges into it, then its bandwidth.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DiffusionMap {
    /// `None` under the connectivity kernel.
    bandwidth: Option<f64>,
    /// A row in a sparse region gets a wider one.
    adapted: bool,
    walk_eigenvalues: Vec<f64>,
    /// The last coordinate is a sum of modes. A third column of the state is then that sum with each
    /// mode over its eigenvalue.
    blended: bool,
}

fn laplacian(piece: Piece, kernel: Option<&Gaussian>, kind: Laplacian) -> Result<GraphLaplacian> {
    let Some(Gaussian { widths, scale, .. }) = kernel else {
        let half = |i: usize, j: usize| {
            if piece.neighbors.row(i).0.contains(&(j as u32)) { 0.5 } else { 0.0 }
        };
        return GraphLaplacian::of_neighbors(
            piece.neighbors,
            |i, j, _| half(i, j) + half(j, i),
            0.0,
            kind,
        );
    };
    let weight =
        |i: usize, j: usize, distance: f64| (-(distance / widths[i].max(widths[j])).powi(2)).exp();
    Ok(GraphLaplacian::of_neighbors(piece.neighbors, weight, 1.0, kind)?.with_scale(*scale))
}

pub(crate) fn fit(
    piece: Piece,
    kernel: Option<Gaussian>,
    dim: Option<usize>,
    settings: &Embedder,
    cx: &Context,
) -> Result<(Fit<DiffusionMap>, Option<Selection>)> {
    let (n, m, kind) = (piece.neighbors.len(), piece.n_components, settings.laplacian_used());
    let laplacian = laplacian(piece, kernel.as_ref(), kind)?;
    let solver = settings.eigensolver.clone().with_seed(piece.seed);
    let dim = dim.filter(|_| settings.selects());
    let usual = dim.map_or(m, |_| m + if n > 50_000 { 8 } else { 18 });
    let mut count = settings.n_eigenvectors.unwrap_or(usual).min(n - 1);
    let mut warm: Option<SparseEigenpairs> = None;
    let (solved, vectors, selection) = loop {
        let problem = SparseEigenproblem::new(laplacian.symmetric_form(), count);
        let solved = solver.solve(
            &problem.with_null_vector(laplacian.null_vector()),
            warm.take().as_ref(),
            cx,
        )?;
        // Each eigenvector of the Laplacian gets a mean square of 1 under its own mass.
        let mut vectors = &solved.solution.vectors * (n as f64).sqrt();
        vectors /= &aview1(laplacian.root_mass()).insert_axis(Axis(1));
        let Some(dim) = dim.filter(|_| solved.stop == Stop::Converged) else {
            break (solved, vectors, None);
        };
        let mut modes = Modes { vectors: &mut vectors, values: &solved.solution.values.to_vec() };
        let neighborhoods = Neighborhoods::of_sample(piece.points, piece.neighbors, dim);
        let selection = modes.select(m, &neighborhoods, piece.points, piece.seed, cx)?;
        let more = (2 * count).min(MOST_MODES).min(MOST_NUMBERS / n).min(n / 10);
        // A blend lacks parts until the eigenvalues computed reach well past its own.
        let values = &solved.solution.values;
        let whole = selection.blend.is_empty()
            || values[count - 1] > 1.25 * values[selection.chosen[m - 1]];
        if (selection.independent && whole)
            || dim > m
            || more <= count
            || settings.n_eigenvectors.is_some()
        {
            break (solved, vectors, Some(selection));
        }
        (count, warm) = (more, Some(solved.solution));
    };

    let chosen = selection.as_ref().map_or_else(|| (0..m).collect(), |found| found.chosen.clone());
    let values = solved.solution.values.mapv(|value| value.max(0.0));
    let blend = selection.as_ref().map_or(&[][..], |found| &found.blend);
    let exponent = match kind {
        Laplacian::Renormalized => -1.0,
        Laplacian::Symmetric => -0.5,
        _ => 0.0,
    };
    let divided = |i: usize, &(k, weight): &(usize, f64)| {
        let mode = solved.solution.vectors[[i, k]] * (n as f64).sqrt() / laplacian.root_mass()[i];
        weight * mode / (1.0 - values[k]).max(LEAST_DIVISOR)
    };
    let shape = (n, 2 + usize::from(!blend.is_empty()));
    let state = Matrix::from_shape_fn(shape, |(i, column)| match column {
        0 => laplacian.density()[i].powf(exponent),
        1 => kernel.as_ref().map_or(1.0, |kernel| kernel.widths[i]),
        _ => blend.iter().map(|term| divided(i, term)).sum(),
    });
    let fit = Fit {
        coordinates: Matrix::from_shape_fn((n, m), |(i, a)| vectors[[i, chosen[a]]]),
        state,
        map: DiffusionMap {
            bandwidth: kernel.as_ref().map(|kernel| kernel.bandwidth),
            adapted: kernel.is_some_and(|kernel| kernel.adapted),
            walk_eigenvalues: chosen.iter().map(|&k| 1.0 - values[k]).collect(),
            blended: !blend.is_empty(),
        },
        eigenvalues: values.iter().map(|value| value * laplacian.scale()).collect(),
        solver: Some(SolverRecord::of(&solved)),
        notes: Vec::new(),
    };
    Ok((fit, selection))
}

impl DiffusionMap {
    pub(crate) fn is_gaussian(&self) -> bool {
        self.bandwidth.is_some()
    }

    /// The bandwidth, if it is the same for every row.
    pub(crate) fn fixed_bandwidth(&self) -> Option<f64> {
        self.bandwidth.filter(|_| !self.adapted)
    }

    pub(crate) fn check(&self, training: Training) -> Result<()> {
        let shape = (training.coordinates.nrows(), 2 + usize::from(self.blended));
        check_shape("the stored state", training.state.dim(), shape)?;
        let factors = training.state.slice(s![.., ..2]);
        let positive =
            factors.iter().chain(&self.bandwidth).all(|value| (1e-150..1e150).contains(value));
        if positive && self.walk_eigenvalues.len() == training.coordinates.ncols() {
            return Ok(());
        }
        Err(Error::input("the stored bandwidths or eigenvalues do not fit the embedding"))
    }

    pub(crate) fn place(
        &self,
        training: Training,
        queries: &[Query],
        cx: &Context,
    ) -> Result<Matrix> {
        let shape = (queries.len(), self.walk_eigenvalues.len());
        fill_rows(shape, "placing rows", cx, Vec::new, |exponents: &mut Vec<f64>, row, out| {
            let Query { indices, distances, .. } = queries[row];
            let own = self.bandwidth.map(|h| if self.adapted { widened(distances, h) } else { h });
            let exponent = |(&j, distance): (&u32, &f64)| {
                own.map_or(0.0, |own| {
                    (distance / own.max(training.state[[j as usize, 1]])).powi(2).min(f64::MAX)
                })
            };
            exponents.clear();
            exponents.extend(indices.iter().zip(distances).map(exponent));
            // Only ratios of weights matter, and a far row's weights would all underflow.
            let least = exponents.iter().copied().fold(f64::INFINITY, f64::min);
            let (mut out, mut total, mut blend) = (aview_mut1(out), 0.0, 0.0);
            for (&j, exponent) in indices.iter().zip(exponents) {
                let weight = (least - *exponent).exp() * training.state[[j as usize, 0]];
                out.scaled_add(weight, &training.coordinates.row(j as usize));
                total += weight;
                blend += weight * training.state.get((j as usize, 2)).unwrap_or(&0.0);
            }
            out.iter_mut()
                .zip(&self.walk_eigenvalues)
                .for_each(|(y, mu)| *y /= total * mu.max(LEAST_DIVISOR));
            if self.blended {
                out[shape.1 - 1] = blend / total;
            }
        })
    }
}
