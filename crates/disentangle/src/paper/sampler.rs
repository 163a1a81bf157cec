use std::sync::Arc;

use levelset_core::batch::{check_finite, check_shape, check_width, map_chunks};
use levelset_core::{
    Context, Differentiable, Error, Matrix, Result, Sampler, Samples, Solver, View,
};
use levelset_optim::{GaussNewton, Projection};
use ndarray::{Axis, concatenate, s};

/// Pairs solved together: enough for the products to be efficient, few enough to stay in cache.
const CHUNK_ROWS: usize = 128;

/// The auxiliary sampler of Aux2samp: M1 on all the models, M2 on those that ignore a factor.
///
/// For each row it minimises `(1 − c)·|F(x) − F(on)|² + c·|x − near|²`, where `c` is the paper's
/// μ or λ. Distance is Euclidean, so the sampler keeps the other coordinates of `near` only where
/// their gradients are orthogonal to those of `F`.
///
/// Reference: "Disentangled representations using trained models", equations 10 and 11.
#[derive(Clone)]
pub struct LevelSetSampler {
    map: Arc<dyn Differentiable>,
    closeness: f64,
    solver: Arc<dyn Solver<Projection, Solution = Matrix>>,
}

impl LevelSetSampler {
    /// Samples the level sets of `map` by Gauss-Newton. `closeness` lies between 0 and 1.
    pub fn new(map: Arc<dyn Differentiable>, closeness: f64) -> Self {
        Self { map, closeness, solver: Arc::new(GaussNewton::default()) }
    }

    /// Uses another solver.
    #[must_use]
    pub fn with_solver(mut self, solver: Arc<dyn Solver<Projection, Solution = Matrix>>) -> Self {
        self.solver = solver;
        self
    }

    /// The points, with their residuals as a last column.
    fn project(&self, on: View, near: View, cx: &Context) -> Result<Matrix> {
        let weight = self.closeness / (1.0 - self.closeness);
        let level = self.map.eval(on, cx)?;
        let problem = Projection::new(self.map.clone(), level, near.to_owned(), weight)?;
        let points = self.solver.solve(&problem, None, cx)?.solution;
        check_shape("the solver's solution", points.dim(), near.dim())?;
        let miss = self.map.eval(points.view(), cx)? - problem.target();
        let residuals = miss.map_axis(Axis(1), |row| row.dot(&row).sqrt()).insert_axis(Axis(1));
        Ok(concatenate![Axis(1), points, residuals])
    }
}

impl Sampler for LevelSetSampler {
    fn sample(&self, on: View, near: View, cx: &Context) -> Result<Samples> {
        if !(self.closeness > 0.0 && self.closeness < 1.0) {
            return Err(Error::parameter("closeness", self.closeness, "above 0 and below 1"));
        }
        check_width(on, self.map.input_dim())?;
        check_shape("`near`", near.dim(), on.dim())?;
        check_finite("`on`", on)?;
        check_finite("`near`", near)?;
        let (width, silent) = (on.ncols(), cx.silent());
        let found =
            map_chunks(on, CHUNK_ROWS, width + 1, "sampling level sets", cx, |first, on| {
                self.project(on, near.slice(s![first..first + on.nrows(), ..]), &silent)
            })?;
        Ok(Samples::new(found.slice(s![.., ..width]).to_owned(), found.column(width).to_owned()))
    }
}
