//! The laws of [`Objective`], and of its solvers.

use levelset_core::{Context, Error, Matrix, Random, Result, Solver, Stop, Vector, View};
use levelset_optim::Objective;
use ndarray::{Array3, ArrayView1, Axis};

use crate::compare::{cancels, close, ensure, refused, shaped};
use crate::dense::well_conditioned;
use crate::{Laws, Violation};

struct Function<F>(usize, F);

impl<F: Fn(ArrayView1<f64>) -> Result<(f64, Vector)> + Send + Sync> Objective for Function<F> {
    fn dim(&self) -> usize {
        self.0
    }

    fn value_and_gradient(&self, x: ArrayView1<f64>, _: &Context) -> Result<(f64, Vector)> {
        (self.1)(x)
    }
}

fn function(
    dim: usize,
    evaluate: impl Fn(ArrayView1<f64>) -> Result<(f64, Vector)> + Send + Sync + 'static,
) -> impl Objective + 'static {
    Function(dim, evaluate)
}

fn point(dim: usize, low: f64, high: f64, random: &mut Random) -> Vector {
    Vector::from_shape_simple_fn(dim, || random.uniform(low, high))
}

/// `Σ cosh(a·(x − minimum))`, which is convex but not quadratic, and its minimum.
fn bowl(dim: usize, random: &mut Random) -> (impl Objective + use<>, Vector) {
    let (a, minimum) = (well_conditioned(dim, dim, random), point(dim, -1.0, 1.0, random));
    let centre = minimum.clone();
    let objective = function(dim, move |x| {
        let u = a.dot(&(&x - &centre));
        Ok((u.mapv(f64::cosh).sum(), u.mapv(f64::sinh).dot(&a)))
    });
    (objective, minimum)
}

impl Laws {
    /// Checks the gradient against differences, at each row of `points`.
    pub fn objective(
        &self,
        objective: &dyn Objective,
        points: View,
        cx: &Context,
    ) -> Result<(), Violation> {
        self.once("the gradient matches differences", |_| {
            shaped("the points", points.shape(), &[points.nrows().max(1), objective.dim()])?;
            let mut gradients = Array3::zeros((points.nrows(), 1, objective.dim()));
            for (x, mut row) in points.outer_iter().zip(gradients.outer_iter_mut()) {
                let (_, gradient) = objective.value_and_gradient(x, cx)?;
                shaped("the gradient", gradient.shape(), x.shape())?;
                row.assign(&gradient);
            }
            self.match_differences(points, &gradients, |points| -> Result<Matrix> {
                let values =
                    points.outer_iter().map(|x| Ok(objective.value_and_gradient(x, cx)?.0));
                Ok(values.collect::<Result<Vector>>()?.insert_axis(Axis(1)))
            })
        })
    }

    /// Checks a solver on well-conditioned objectives of up to 8 variables, whose minima are known
    /// and lie within 1 of the start in each variable.
    pub fn objective_solver(
        &self,
        solver: &dyn Solver<dyn Objective, Solution = Vector>,
        cx: &Context,
    ) -> Result<(), Violation> {
        self.for_all("it finds the minimum of a convex function", 1..=8_usize, |dim, random| {
            let (objective, minimum) = bowl(dim, random);
            close(
                "the solution",
                &solver.solve(&objective, None, cx)?.solution,
                &minimum,
                self.tolerance,
            )
        })?;
        self.for_all("it starts from the warm start", 1..=8_usize, |dim, random| {
            // Each variable has a well at −1 and another at 1.
            let wells = function(dim, |x| {
                let excess = x.pow2() - 1.0;
                Ok((excess.dot(&excess), 4.0 * excess * x))
            });
            let sides = point(dim, -1.0, 1.0, random).signum();
            let warm = &sides * point(dim, 0.9, 1.1, random);
            close(
                "the solution",
                &solver.solve(&wells, Some(&warm), cx)?.solution,
                &sides,
                self.tolerance,
            )
        })?;
        self.for_all("a NaN is a rejected step", 1..=4_usize, |dim, random| {
            let minimum = point(dim, 0.05, 0.2, random);
            let centre = minimum.clone();
            let barrier =
                function(dim, move |x| Ok(((&x - &centre * x.ln()).sum(), 1.0 - &centre / &x)));
            let warm = point(dim, 0.4, 0.8, random);
            close(
                "the solution",
                &solver.solve(&barrier, Some(&warm), cx)?.solution,
                &minimum,
                self.tolerance,
            )
        })?;
        self.once("it does not converge without a minimum", |_| {
            let solved =
                solver.solve(&function(2, |x| Ok((x.sum(), Vector::ones(2)))), None, cx)?;
            ensure(solved.stop != Stop::Converged, "it converged on a plane that slopes")?;
            ensure(solved.solution.iter().all(|v| v.is_finite()), "the solution is not finite")
        })?;
        self.once("errors reach the caller", |random| {
            let (objective, _) = bowl(3, random);
            refused(
                "a warm start that is too short",
                solver.solve(&objective, Some(&Vector::ones(2)), cx),
            )?;
            let failing = function(3, |_| Err(Error::input("this objective always fails")));
            refused("an objective that fails", solver.solve(&failing, None, cx))?;
            cancels(cx, |cx| solver.solve(&objective, None, cx))
        })
    }
}
