//! Methods that add up a quadratic form for each neighbourhood, and take its lowest eigenvectors:
//! locally linear embedding (Roweis and Saul, 2000), local tangent space alignment (Zhang and Zha,
//! 2004) and Hessian eigenmaps (Donoho and Grimes, 2003).

mod barycentre;
mod forms;
mod patches;

use levelset_core::batch::{fill_rows, first_non_finite};
use levelset_core::{Context, Error, Matrix, Message, Result, Setting, Solver, View, message};
use levelset_optim::{SparseEigenproblem, SparseEigensolver};
use serde::{Deserialize, Serialize};

use super::{Fit, Piece, Query, SolverRecord, Training};
use barycentre::Barycentre;

/// A neighbourhood's form is a square matrix of this order, which LLE factorises.
const MOST_NEIGHBORS: usize = 2000;

/// What a neighbourhood's form penalises.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A row's distance from the mix of its neighbours that rebuilds its point.
    Lle,
    /// All that is not affine in the tangent coordinates.
    Ltsa,
    /// The quadratic part, and the rest of what is not affine times `regularization`, which keeps
    /// rough functions out of the null space. At 1 this is LTSA, as scikit-learn's `hessian` is.
    Hessian,
}

/// The fewest neighbours with which a neighbourhood says something.
pub(crate) fn least_neighbors(kind: Kind, n_components: usize) -> usize {
    match kind {
        Kind::Lle => n_components.saturating_add(1),
        Kind::Ltsa => n_components.saturating_add(2),
        Kind::Hessian => n_components.saturating_mul(n_components.saturating_add(3)) / 2 + 1,
    }
}

/// Fails if neighbourhoods of `count` rows are too large.
pub(crate) fn check_neighbors(count: usize) -> Result<()> {
    if count <= MOST_NEIGHBORS {
        return Ok(());
    }
    Err(Error::input(message![
        "neighbourhoods of {count} rows are past the limit of {MOST_NEIGHBORS} for LLE, LTSA and \
         Hessian eigenmaps; lower ",
        Setting::new("n_neighbors"),
        message![", ", Setting::new("radius")].offered(),
        " or ",
        Setting::new("n_components")
    ]))
}

/// Places a new row at the mix of its neighbours' coordinates that best rebuilds its point.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LocalMap {
    regularization: f64,
}

impl Default for LocalMap {
    fn default() -> Self {
        Self { regularization: 1e-3 }
    }
}

/// Embeds `piece` in columns of unit length.
pub(crate) fn fit(
    piece: Piece,
    kind: Kind,
    regularization: f64,
    cx: &Context,
) -> Result<Fit<LocalMap>> {
    check_regularization(regularization)?;
    let points = piece.points.ok_or_else(|| {
        Error::input(
            "LLE, LTSA and Hessian eigenmaps need the points, and only distances were given; give \
             the points, or use the method diffusion, isomap or umap",
        )
    })?;
    let (n, dim) = (points.nrows(), piece.n_components);
    (0..n).try_for_each(|row| check_neighbors(piece.neighbors.row(row).0.len()))?;
    let (patches, mut notes) = patches::of(piece.neighbors, kind, least_neighbors(kind, dim))?;
    let matrix = forms::sum(points, &patches, kind, dim, regularization, cx)?;

    let constant = vec![1.0; n];
    let problem = SparseEigenproblem::new(&matrix, dim).with_null_vector(&constant);
    let solver = SparseEigensolver::default().with_seed(piece.seed).with_tolerance(1e-6);
    let solved = solver.solve(&problem, None, cx)?;
    let solver = Some(SolverRecord::of(&solved));
    let (coordinates, values) = (solved.solution.vectors, solved.solution.values);

    if dim > points.ncols() {
        let columns = points.ncols();
        notes.push(message![
            "The data has {columns} columns, so {dim} coordinates cannot all be independent."
        ]);
    }
    notes.extend(collapse(coordinates.view()));
    Ok(Fit {
        coordinates,
        state: Matrix::zeros((n, 0)),
        map: if kind == Kind::Hessian { LocalMap::default() } else { LocalMap { regularization } },
        eigenvalues: values.to_vec(),
        notes,
        solver,
    })
}

fn check_regularization(regularization: f64) -> Result<()> {
    if regularization > 0.0 && regularization <= 1e6 {
        return Ok(());
    }
    Err(Error::parameter(Setting::new("regularization"), regularization, "above 0 and at most 1e6"))
}

/// Says so if a coordinate only tells a few loosely held rows from the rest.
fn collapse(coordinates: View) -> Option<Message> {
    // A unit vector that is spread evenly over m rows has Σy⁴ = 1/m.
    let spreads =
        coordinates.columns().into_iter().map(|y| y.fold(0.0, |s, y| s + y.powi(4)).recip());
    let (k, rows) = spreads.enumerate().find(|at| at.1 < 0.02 * coordinates.nrows() as f64)?;
    Some(message![
        "Coordinate {k} (counting from 0) is taken up by about {rows:.0} of the rows, which their \
         neighbourhoods hold loosely; raise ",
        Setting::new("n_neighbors"),
        ", or use the method diffusion."
    ])
}

/// The `placed` rows, unless one has overflowed.
pub(super) fn finite(placed: Matrix) -> Result<Matrix> {
    match first_non_finite(placed.view()) {
        None => Ok(placed),
        Some(_) => Err(Error::input(
            "a new row's coordinates overflow; give the rows in the units of the fitted data",
        )),
    }
}

impl LocalMap {
    /// Fails if this map cannot have been fitted to `training`.
    pub(crate) fn check(&self, training: Training) -> Result<()> {
        let shape = (training.coordinates.nrows(), 0);
        levelset_core::batch::check_shape("the stored state", training.state.dim(), shape)?;
        check_regularization(self.regularization)
    }

    /// The coordinates of new rows.
    pub(crate) fn place(
        &self,
        training: Training,
        queries: &[Query],
        cx: &Context,
    ) -> Result<Matrix> {
        let shape = (queries.len(), training.coordinates.ncols());
        finite(fill_rows(shape, "placing rows", cx, Barycentre::default, |mix, q, placed| {
            let Query { point, indices, distances } = queries[q];
            let indices = &indices[..indices.len().min(MOST_NEIGHBORS)];
            // Without weights, the nearest row stands in.
            let weights = match point.is_empty() {
                true => Some(mix.by_distance(&distances[..indices.len()])),
                false => mix.weights(point, training.points, indices, self.regularization),
            };
            for (&j, weight) in indices.iter().zip(weights.unwrap_or(&[1.0])) {
                let fitted = training.coordinates.row(j as usize);
                placed.iter_mut().zip(fitted).for_each(|(sum, y)| *sum += weight * y);
            }
        })?)
    }
}
