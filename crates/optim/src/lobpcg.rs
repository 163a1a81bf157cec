use levelset_core::batch::{check_finite, check_shape, first_non_finite};
use levelset_core::{
    Context, Eigh, Error, Event, LinearOperator, Matrix, Result, Seed, Solved, Solver, Stop,
    Vector, View,
};
use ndarray::{Axis, s};
use serde::{Deserialize, Serialize};

use crate::stopping::{check_tolerance, largest_entry};

/// Up to this size, or this many blocks, a full decomposition is faster than iterating.
const DENSE_ROWS: usize = 200;
const DENSE_BLOCKS: usize = 5;

/// The smallest eigenvalues of a symmetric operator, with their vectors.
#[derive(Clone, Copy)]
pub struct Eigenproblem<'a> {
    operator: &'a dyn LinearOperator,
    count: usize,
    preconditioner: Option<&'a dyn LinearOperator>,
}

impl<'a> Eigenproblem<'a> {
    /// Asks for `count` eigenpairs. For the largest, negate the operator.
    pub fn new(operator: &'a dyn LinearOperator, count: usize) -> Self {
        Self { operator, count, preconditioner: None }
    }

    /// A positive definite operator near the inverse, which saves iterations.
    #[must_use]
    pub fn with_preconditioner(mut self, preconditioner: &'a dyn LinearOperator) -> Self {
        self.preconditioner = Some(preconditioner);
        self
    }
}

/// The locally optimal block preconditioned conjugate gradient method (Knyazev, 2001), with an
/// orthonormal basis throughout (Hetmaniuk and Lehoucq, 2006).
///
/// A block finds every copy of a repeated eigenvalue. The residual is the largest ‖Av − λv‖ of the
/// pairs asked for, over an estimate of ‖A‖ from below; convergence is confirmed with a fresh
/// product. The values found are upper bounds on the true ones. A warm start may have any number of
/// vectors. A small problem is decomposed in full, in no iterations.
///
/// With b vectors in the block, an iteration takes one product and O(nb²) time, in about 12nb
/// numbers. It reports progress as the stage `finding eigenvectors`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lobpcg {
    spare_vectors: usize,
    max_iterations: usize,
    tolerance: f64,
    seed: Seed,
}

impl Default for Lobpcg {
    fn default() -> Self {
        Self { spare_vectors: 3, max_iterations: 1000, tolerance: 1e-8, seed: Seed::default() }
    }
}

impl Lobpcg {
    /// Vectors in the block beyond those asked for; 3 by default. They speed up the last ones when
    /// the next eigenvalue is close.
    #[must_use]
    pub fn with_spare_vectors(mut self, spare_vectors: usize) -> Self {
        self.spare_vectors = spare_vectors;
        self
    }

    /// The most iterations; 1,000 by default.
    #[must_use]
    pub fn with_max_iterations(mut self, max_iterations: usize) -> Self {
        self.max_iterations = max_iterations;
        self
    }

    /// Stops once the residual is no larger; 1e-8 by default. To get far below that, the block must
    /// hold every copy of the last eigenvalue: rounding mixes in a copy that is only partly found.
    #[must_use]
    pub fn with_tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// Decides the starting vectors.
    #[must_use]
    pub fn with_seed(mut self, seed: Seed) -> Self {
        self.seed = seed;
        self
    }
}

impl Solver<Eigenproblem<'_>> for Lobpcg {
    type Solution = Eigh;

    fn solve(
        &self,
        problem: &Eigenproblem<'_>,
        warm: Option<&Eigh>,
        cx: &Context,
    ) -> Result<Solved<Eigh>> {
        let Eigenproblem { operator, count, preconditioner } = *problem;
        let n = operator.shape().0;
        check_tolerance(self.tolerance)?;
        check_shape("the operator", operator.shape(), (n, n))?;
        check_shape("the preconditioner", preconditioner.map_or((n, n), |p| p.shape()), (n, n))?;
        if !(1..=n).contains(&count) {
            return Err(Error::parameter("the number of eigenpairs", count, format!("1 to {n}")));
        }
        if let Some(Eigh { vectors, .. }) = warm {
            check_shape("the warm start", vectors.dim(), (n, vectors.ncols()))?;
            check_finite("the warm start", vectors.view())?;
        }

        let block = count.saturating_add(self.spare_vectors).min(n);
        let dense = n <= DENSE_ROWS.max(DENSE_BLOCKS * block);
        let start = if dense { Matrix::eye(n) } else { self.start(n, block, warm, cx)? };
        let mut search = Search::new(operator, start, block, cx)?;
        let (mut iterations, mut fresh, mut stalled) = (0, true, dense);
        loop {
            let (residuals, norms) = search.residuals();
            let residual = largest_entry(norms.slice(s![..count]));
            let stop = if residual <= self.tolerance {
                Some(Stop::Converged)
            } else if stalled {
                Some(Stop::Stalled)
            } else {
                (iterations >= self.max_iterations).then_some(Stop::IterationLimit)
            };
            match stop {
                Some(stop) if fresh => {
                    let values = search.values.slice(s![..count]).to_owned();
                    let pairs = Eigh::new(values, search.basis.slice(s![.., ..count]).to_owned());
                    return Ok(Solved::new(pairs, stop, iterations, residual));
                }
                Some(_) => search.refresh(cx)?,
                None => {
                    let event = Event::new("finding eigenvectors", iterations, self.max_iterations);
                    cx.step(event.with_residual(residual))?;
                    let active: Vec<_> =
                        (0..block).filter(|&j| norms[j] > self.tolerance).collect();
                    let pick = |(i, j): (usize, usize)| residuals[[i, active[j]]];
                    let mut directions = Matrix::from_shape_fn((n, active.len()), pick);
                    drop(residuals);
                    if let Some(preconditioner) = preconditioner {
                        directions = apply(preconditioner, directions.view(), cx)?;
                    }
                    stalled = !search.advance(directions, cx)?;
                    iterations += 1;
                }
            }
            fresh = stop.is_some();
        }
    }
}

impl Lobpcg {
    /// The warm vectors beside a whole random block, so that a poor guess hides no eigenvalue.
    fn start(&self, n: usize, block: usize, warm: Option<&Eigh>, cx: &Context) -> Result<Matrix> {
        let mut start = self.seed.random().normal_matrix(n, block);
        if let Some(warm) = warm {
            let guesses = warm.vectors.slice(s![.., ..warm.vectors.ncols().min(block)]);
            start.append(Axis(1), guesses).expect("the rows were checked");
        }
        orthonormal_complement(start, Matrix::zeros((n, 0)).view(), cx)
    }
}

/// An orthonormal basis: the Ritz vectors, then their last steps, then room for new directions.
struct Search<'a> {
    operator: &'a dyn LinearOperator,
    basis: Matrix,
    /// The operator times the basis.
    image: Matrix,
    /// Columns in use.
    width: usize,
    /// One Ritz value for each vector of the block.
    values: Vector,
    /// The largest magnitude of any Ritz value so far.
    norm: f64,
}

impl<'a> Search<'a> {
    fn new(
        operator: &'a dyn LinearOperator,
        start: Matrix,
        block: usize,
        cx: &Context,
    ) -> Result<Self> {
        let room = || Matrix::zeros((start.nrows(), start.ncols().max(3 * block)));
        let values = Vector::zeros(block);
        let mut search =
            Self { operator, basis: room(), image: room(), width: 0, values, norm: 0.0 };
        search.extend(start.view(), cx)?;
        search.rayleigh_ritz(cx)?;
        Ok(search)
    }

    fn extend(&mut self, columns: View, cx: &Context) -> Result<()> {
        let span = s![.., self.width..self.width + columns.ncols()];
        self.basis.slice_mut(span).assign(&columns);
        self.image.slice_mut(span).assign(&apply(self.operator, columns, cx)?);
        self.width += columns.ncols();
        Ok(())
    }

    /// Multiplies the Ritz vectors anew, since the running image gathers rounding errors.
    fn refresh(&mut self, cx: &Context) -> Result<()> {
        let span = s![.., ..self.values.len()];
        self.image.slice_mut(span).assign(&apply(self.operator, self.basis.slice(span), cx)?);
        Ok(())
    }

    /// (Av − λv)/‖A‖ for each Ritz pair, and the lengths of those.
    fn residuals(&self) -> (Matrix, Vector) {
        let scale = 1.0 / self.norm.max(f64::MIN_POSITIVE);
        let entry = |(i, j): (usize, usize)| {
            scale * (self.image[[i, j]] - self.values[j] * self.basis[[i, j]])
        };
        let residuals = Matrix::from_shape_fn((self.basis.nrows(), self.values.len()), entry);
        let lengths = column_lengths(residuals.view());
        (residuals, lengths)
    }

    /// Takes the best vectors in the span with `directions`. Returns false if those add nothing.
    fn advance(&mut self, directions: Matrix, cx: &Context) -> Result<bool> {
        let new = orthonormal_complement(directions, self.basis.slice(s![.., ..self.width]), cx)?;
        if new.ncols() > 0 {
            self.extend(new.view(), cx)?;
            self.rayleigh_ritz(cx)?;
        }
        Ok(new.ncols() > 0)
    }

    fn rayleigh_ritz(&mut self, cx: &Context) -> Result<()> {
        let (used, block) = (s![.., ..self.width], self.values.len());
        let projected = cx.product(self.basis.slice(used).t(), self.image.slice(used))?;
        let ritz = cx.backend().eigh(((&projected + &projected.t()) * 0.5).view())?;
        self.norm = self.norm.max(largest_entry(ritz.values.view()));
        self.values.assign(&ritz.values.slice(s![..block]));

        // The steps are what the new vectors have beyond the old, made orthonormal in coordinates.
        let mut kept = ritz.vectors.slice(s![.., ..block]).to_owned();
        let mut steps = kept.clone();
        steps.slice_mut(s![..block, ..]).fill(0.0);
        let steps = orthonormal_complement(steps, kept.view(), cx)?;
        kept.append(Axis(1), steps.view()).expect("both have a row for each column in use");
        self.width = kept.ncols();
        for matrix in [&mut self.basis, &mut self.image] {
            // In place and in cache, a few rows at a time.
            for mut rows in matrix.axis_chunks_iter_mut(Axis(0), 4096) {
                let rotated = cx.product(rows.slice(used), kept.view())?;
                rows.slice_mut(s![.., ..self.width]).assign(&rotated);
            }
        }
        Ok(())
    }
}

fn apply(operator: &dyn LinearOperator, x: View, cx: &Context) -> Result<Matrix> {
    let mut out = Matrix::zeros(x.dim());
    operator.apply(x, out.view_mut(), cx)?;
    match first_non_finite(out.view()) {
        None => Ok(out),
        Some((row, _)) => Err(Error::Numerical(format!(
            "the operator or the preconditioner of an eigenproblem is not finite in row {row}"
        ))),
    }
}

fn column_lengths(x: View) -> Vector {
    let mut squares = Vector::zeros(x.ncols());
    x.rows()
        .into_iter()
        .for_each(|row| squares.zip_mut_with(&row, |sum, value| *sum += value * value));
    squares.mapv_into(f64::sqrt)
}

/// An orthonormal basis of what `x` spans beyond the orthonormal columns of `known`. Directions
/// that are lost in rounding are dropped.
fn orthonormal_complement(mut x: Matrix, known: View, cx: &Context) -> Result<Matrix> {
    x /= &column_lengths(x.view()).mapv_into(|length| length.max(f64::MIN_POSITIVE));
    // A round leaves errors of ε over the least squared length that it keeps; a second one starts
    // from columns that are nearly right.
    for _ in 0..2 {
        if x.ncols() == 0 {
            break;
        }
        if known.ncols() > 0 {
            let overlap = cx.product(known.t(), x.view())?;
            cx.backend().gemm(-1.0, known, overlap.view(), 1.0, x.view_mut())?;
        }
        let gram = cx.backend().eigh(cx.backend().gram(x.view())?.view())?;
        let floor = (1e-13 * largest_entry(gram.values.view())).max(1e-24);
        let lost = gram.values.iter().take_while(|&&value| value <= floor).count();
        let scaled = &gram.vectors.slice(s![.., lost..]) / &gram.values.slice(s![lost..]).sqrt();
        x = cx.product(x.view(), scaled.view())?;
        if gram.values[0] > 0.5 {
            break;
        }
    }
    Ok(x)
}
