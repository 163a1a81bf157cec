//! Riemannian relaxation (McQueen, Meilă and Perrault-Joncas, 2016), with a smooth loss.

use levelset_core::small::{add_scaled, dot};
use levelset_core::stats::quantile;
use levelset_core::{Context, Matrix, Result, Solved, Solver, Vector, View};
use levelset_graph::LocalPca;
use levelset_optim::{Lbfgs, Objective};
use ndarray::ArrayView1;
use rayon::prelude::*;

use super::Neighborhoods;
use super::neighborhoods::{Gauge, Stencil};

/// Rows whose gradients are held at once.
const BATCH: usize = 16_384;

/// The mean of ‖H − UUᵀ‖², where UUᵀ is the nearest projector of the manifold's rank.
struct Loss {
    stencils: Vec<Stencil>,
    m: usize,
    rank: usize,
    /// The length that the variables count, so that a unit step is a fair first trial.
    unit: f64,
}

impl Loss {
    /// One row's term, and its gradient for each member. With E = H − UUᵀ and H = BᵀB the gradient
    /// for B is 4BE, since the nearest projector's own change is of second order.
    fn term(&self, stencil: &Stencil, y: &[f64], pca: &mut LocalPca) -> (f64, Vec<f64>) {
        let (m, mut factor) = (self.m, Vec::new());
        stencil.factor(y, m, &mut factor);
        pca.fit_factor(&factor, m, m);
        let excess = |a: usize| pca.variances()[a] - f64::from(u8::from(a < self.rank));
        let mut gradient = vec![0.0; factor.len()];
        for (gradient, row) in gradient.chunks_exact_mut(m).zip(factor.chunks_exact(m)) {
            for (a, axis) in pca.directions().chunks_exact(m).enumerate() {
                add_scaled(gradient, 4.0 * excess(a) * dot(row, axis), axis);
            }
        }
        stencil.pull_back(&mut gradient, m);
        ((0..m).map(|a| excess(a).powi(2)).sum(), gradient)
    }
}

impl Objective for Loss {
    fn dim(&self) -> usize {
        self.stencils.len() * self.m
    }

    fn value_and_gradient(&self, x: ArrayView1<f64>, cx: &Context) -> Result<(f64, Vector)> {
        let y: Vec<f64> = x.iter().map(|value| value * self.unit).collect();
        let (mut value, mut gradient) = (0.0, vec![0.0; y.len()]);
        for batch in self.stencils.chunks(BATCH) {
            let terms =
                batch.par_iter().map_init(LocalPca::default, |pca, s| self.term(s, &y, pca));
            for (stencil, (term, pulls)) in batch.iter().zip(terms.collect::<Vec<_>>()) {
                value += term;
                for (&member, pull) in stencil.members.iter().zip(pulls.chunks_exact(self.m)) {
                    add_scaled(&mut gradient[member as usize * self.m..], self.unit, pull);
                }
            }
            cx.check_cancelled()?;
        }
        Ok((value, gradient.into()))
    }
}

impl Neighborhoods<'_> {
    fn loss(&self, y: View) -> Loss {
        let rows = (0..self.rows()).into_par_iter();
        let stencils: Vec<Stencil> =
            rows.map_init(Gauge::new, |g, i| g.stencil(self, i).clone()).collect();
        let steps = stencils.iter().filter_map(|stencil| {
            let step =
                &y.row(*stencil.members.get(1)? as usize) - &y.row(stencil.members[0] as usize);
            Some(step.dot(&step).sqrt()).filter(|&length| length > 0.0)
        });
        let unit = Some(quantile(steps, 0.5)).filter(|&unit| unit > 0.0).unwrap_or(1.0);
        Loss { stencils, m: y.ncols(), rank: self.dim.min(y.ncols()), unit }
    }

    /// How far the coordinates `y` are from an isometry, in the data's own units: the mean of
    /// ‖H − UUᵀ‖² in the Frobenius norm, where UUᵀ projects on H's leading eigenvectors.
    ///
    /// # Errors
    /// As [`metric`](Self::metric).
    pub fn isometry_loss(&self, y: View, cx: &Context) -> Result<f64> {
        self.check(y)?;
        let loss = Loss { unit: 1.0, ..self.loss(y) };
        Ok(loss.value_and_gradient(Vector::from_iter(y.iter().copied()).view(), cx)?.0
            / y.nrows() as f64)
    }

    /// `y` in the data's units. Descent alone buckles a sheet that is stretched one way, so the linear
    /// map that makes the mean of H the identity comes first, if it lowers the loss.
    fn rescaled(&self, y: View, cx: &Context) -> Result<Matrix> {
        let (metric, m) = (self.metric(y, cx)?, y.ncols());
        let scaled = &y / metric.scale();
        let total = (0..y.nrows()).fold(Matrix::zeros((m, m)), |sum, row| sum + metric.dual(row));
        let mean = cx.backend().eigh((total / y.nrows() as f64).view())?;
        if mean.values[0] <= 1e-9 * mean.values[m - 1] {
            return Ok(scaled);
        }
        let evened = y.dot(&(&mean.vectors / &mean.values.sqrt()).dot(&mean.vectors.t()));
        let better =
            self.isometry_loss(evened.view(), cx)? < self.isometry_loss(scaled.view(), cx)?;
        Ok(if better { evened } else { scaled })
    }

    /// Moves `y` towards an isometry, by up to `iterations` steps of L-BFGS on the
    /// [`isometry_loss`](Self::isometry_loss), which is the residual. The minimum is a local one, so a
    /// fold stays a fold.
    ///
    /// # Errors
    /// As [`metric`](Self::metric).
    pub fn relax(&self, y: View, iterations: usize, cx: &Context) -> Result<Solved<Matrix>> {
        let scaled = self.rescaled(y, cx)?;
        let loss = self.loss(scaled.view());
        let start = scaled.iter().map(|value| value / loss.unit).collect();
        let solver = Lbfgs::default().with_max_iterations(iterations).with_tolerance(1e-4);
        let solved =
            solver.solve(&loss as &dyn Objective, Some(&start), &cx.in_stage("relaxing"))?;
        let residual = loss.value_and_gradient(solved.solution.view(), cx)?.0 / y.nrows() as f64;
        let relaxed = (solved.solution * loss.unit).into_shape_with_order(y.dim());
        let relaxed = relaxed.expect("there is a variable for each coordinate");
        Ok(Solved::new(relaxed, solved.stop, solved.iterations, residual))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use levelset_core::Seed;
    use levelset_graph::{GraphLaplacian, Laplacian, NeighborSearch};

    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        let x = Seed::new(0).random().normal_matrix(40, 3);
        let lists = NeighborSearch::default().nearest(x.view().into(), 12, &cx).unwrap().neighbors;
        let laplacian = GraphLaplacian::gaussian(lists.graph().unwrap(), 1.0, Laplacian::default());
        let laplacian = laplacian.unwrap();
        for m in [2, 3] {
            for neighborhoods in [
                Neighborhoods::of_points(x.view().into(), &lists, 2),
                Neighborhoods::of_distances(&lists, 2),
                Neighborhoods::of_laplacian(&laplacian, 2),
            ] {
                let mut random = Seed::new(1).random();
                let loss = neighborhoods.loss(random.normal_matrix(40, m).view());
                let [at, along] =
                    [(); 2].map(|()| Vector::from_shape_fn(40 * m, |_| random.normal()));
                let value =
                    |t: f64| loss.value_and_gradient((&at + t * &along).view(), &cx).unwrap();
                let (exact, differenced) =
                    (value(0.0).1.dot(&along), (value(1e-5).0 - value(-1e-5).0) / 2e-5);
                assert!((exact / differenced - 1.0).abs() < 1e-7, "{exact} against {differenced}");
            }
        }
    }
}
