//! The laws of solvers for a [`Projection`].

use std::sync::Arc;

use levelset_core::{Context, Differentiable, Matrix, Random, Result, Solver, Stop};
use levelset_models::{Activation, Closure, Mlp};
use levelset_optim::Projection;
use ndarray::{Array1, Axis, array, s};
use proptest::prelude::*;

use crate::compare::{cancels, close, ensure, refused, shaped};
use crate::dense::{orthonormal, product, uniform, well_conditioned};
use crate::{Laws, Violation};

/// Rows, inputs, outputs and weight.
type Sizes = (usize, usize, usize, f64);

fn sizes() -> impl Strategy<Value = Sizes> {
    (0..9_usize, 1..7_usize, 1..7_usize, 0.05..2.0)
}

/// A problem for a linear map, built around its solution: there, `ρ (a − x) = Jᵀ (F(x) − t)`.
fn linear(
    (rows, inputs, outputs, weight): Sizes,
    random: &mut Random,
) -> Result<(Projection, Matrix)> {
    let weights = well_conditioned(inputs, outputs, random);
    let solution = uniform((rows, inputs), -1.0, 1.0, random);
    let misfit = uniform((rows, outputs), -weight, weight, random);
    let target = product(solution.view(), weights.view()) - &misfit;
    let anchor = product(misfit.view(), weights.t()) / weight + &solution;
    let map = Mlp::from_layers(vec![(weights, Array1::zeros(outputs))], Activation::Relu)?;
    Ok((Projection::new(Arc::new(map), target, anchor, weight)?, solution))
}

fn scalar_map(value: fn(f64) -> f64, slope: fn(f64) -> f64) -> Arc<dyn Differentiable> {
    let map = Closure::new(1, 1, move |x, out| out[0] = value(x[0]));
    Arc::new(map.with_jacobian(move |x, out| out[0] = slope(x[0])))
}

fn length_map(inputs: usize) -> Arc<dyn Differentiable> {
    let length = |x: &[f64]| x.iter().map(|v| v * v).sum::<f64>().sqrt();
    Arc::new(Closure::new(inputs, 1, move |x, out| out[0] = length(x)).with_jacobian(
        move |x, out| {
            out.iter_mut().zip(x).for_each(|(slope, v)| *slope = v / length(x));
        },
    ))
}

impl Laws {
    /// Checks a solver on well-conditioned projections of up to 8 rows and 6 inputs, against closed
    /// forms.
    pub fn projection_solver(
        &self,
        solver: &dyn Solver<Projection, Solution = Matrix>,
        cx: &Context,
    ) -> Result<(), Violation> {
        let solves = |problem: &Projection, warm: Option<&Matrix>, expected: &Matrix| {
            close(
                "the solution",
                &solver.solve(problem, warm, cx)?.solution,
                expected,
                self.tolerance,
            )
        };
        self.for_all(
            "it solves linear problems",
            (sizes(), any::<bool>()),
            |(sizes, warm), random| {
                let (problem, solution) = linear(sizes, random)?;
                let warm = warm.then(|| uniform(solution.dim(), -1.0, 1.0, random));
                solves(&problem, warm.as_ref(), &solution)
            },
        )?;
        self.for_all(
            "it moves along the radius of a sphere",
            sizes(),
            |(rows, inputs, _, weight), random| {
                let rows = rows.min(inputs);
                let directions = orthonormal(inputs, rows, random).reversed_axes();
                let [from, to] = [(); 2].map(|()| uniform((rows, 1), 1.5, 2.5, random));
                let solution = &directions * (&to + weight * &from) / (1.0 + weight);
                solves(
                    &Projection::new(length_map(inputs), to, directions * from, weight)?,
                    None,
                    &solution,
                )
            },
        )?;
        self.once("it starts from the warm start", |_| {
            let square = scalar_map(|x| x * x, |x| 2.0 * x);
            let problem = Projection::new(square, array![[4.0], [4.0]], array![[1.8], [1.8]], 0.0)?;
            solves(&problem, None, &array![[2.0], [2.0]])?;
            solves(&problem, Some(&array![[-2.2], [2.2]]), &array![[-2.0], [2.0]])
        })?;
        self.for_all("a NaN is a rejected step", 0.1..0.3, |solution: f64, _| {
            // From 0.9, the tangent reaches the target below 0.
            let logarithm = scalar_map(f64::ln, f64::recip);
            let problem = Projection::new(logarithm, array![[solution.ln()]], array![[0.9]], 0.0)?;
            solves(&problem, None, &array![[solution]])
        })?;
        self.once("a row without a derivative stays, and spoils no other", |_| {
            let root = scalar_map(f64::sqrt, |x| 0.5 / x.sqrt());
            let problem =
                Projection::new(root, Matrix::ones((3, 1)), array![[-1.0], [1.5], [0.0]], 0.0)?;
            let solved = solver.solve(&problem, None, cx)?;
            close("the solution", &solved.solution, &array![[-1.0], [1.0], [0.0]], self.tolerance)?;
            ensure(solved.stop != Stop::Converged, "it converged, although two rows could not move")
        })?;
        self.for_all(
            "no row's value rises",
            sizes(),
            |(rows, inputs, outputs, weight), random| {
                let seed = (random.index(1 << 30) as u64).into();
                let network = Mlp::new(&[inputs, 8, outputs], Activation::Relu, seed)?;
                let (target, anchor) =
                    (random.normal_matrix(rows, outputs), random.normal_matrix(rows, inputs));
                let problem = Projection::new(Arc::new(network), target, anchor, weight)?;
                let solution = solver.solve(&problem, None, cx)?.solution;
                shaped("the solution", solution.shape(), &[rows, inputs])?;
                let all: Vec<usize> = (0..rows).collect();
                let rise = problem.values(&all, solution.view(), cx)?
                    - problem.values(&all, problem.anchor(), cx)?;
                ensure(
                    rise.iter().all(|&rise| rise <= self.tolerance),
                    format!("values changed by {rise}"),
                )
            },
        )?;
        self.once("errors reach the caller", |random| {
            let (problem, solution) = linear((3, 2, 1, 0.5), random)?;
            for warm in [solution.select(Axis(0), &[0]), solution.slice(s![.., ..1]).to_owned()] {
                refused(
                    "a warm start of the wrong shape",
                    solver.solve(&problem, Some(&warm), cx),
                )?;
            }
            cancels(cx, |cx| solver.solve(&problem, None, cx))
        })
    }
}
