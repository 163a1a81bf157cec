use std::f64::consts::PI;

use derive_setters::Setters;
use levelset_core::{Context, Error, Event, Result, Solved, Solver, Stop, Vector};
use ndarray::Zip;
use serde::{Deserialize, Serialize};

use crate::objective::{self, Objective};
use crate::stopping::{check_tolerance, largest_entry};

const MEAN_DECAY: f64 = 0.9;
const SQUARE_DECAY: f64 = 0.999;
const EPSILON: f64 = 1e-8;

/// Adam (Kingma and Ba, 2015), with a learning rate that falls to zero along half a cosine.
///
/// Each step takes one [`Objective::estimate`]. The residual is the largest entry of the exact
/// gradient at the solution. With minibatches it seldom meets the tolerance, so the usual end is
/// [`Stop::IterationLimit`]: the schedule is complete.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
pub struct Adam {
    /// The rate of the first step; 0.003 by default.
    learning_rate: f64,
    /// The length of the schedule; 2000 by default.
    max_iterations: usize,
    /// Stops once no entry of the exact gradient is larger; 1e-6 by default.
    tolerance: f64,
}

impl Default for Adam {
    fn default() -> Self {
        Self { learning_rate: 3e-3, max_iterations: 2000, tolerance: 1e-6 }
    }
}

/// The largest entry of the gradient, or `None` outside the objective's domain.
fn steepness(problem: &dyn Objective, value: f64, gradient: &Vector) -> Result<Option<f64>> {
    objective::check_length("the gradient", gradient, problem)?;
    let largest = largest_entry(gradient.view());
    Ok((value.is_finite() && (largest * largest).is_finite()).then_some(largest))
}

impl<'a> Solver<dyn Objective + 'a> for Adam {
    type Solution = Vector;

    fn solve(
        &self,
        problem: &(dyn Objective + 'a),
        warm: Option<&Vector>,
        cx: &Context,
    ) -> Result<Solved<Vector>> {
        check_tolerance(self.tolerance)?;
        if !(self.learning_rate > 0.0 && self.learning_rate.is_finite()) {
            let expected = "a finite number above 0";
            return Err(Error::parameter("learning_rate", self.learning_rate, expected));
        }
        let quiet = cx.silent();
        let exact = |x: &Vector| {
            let (value, gradient) = problem.value_and_gradient(x.view(), &quiet)?;
            steepness(problem, value, &gradient)
        };
        let mut x = objective::start(problem, warm)?;
        let mut last_finite = x.clone();
        let (mut mean, mut square) = (Vector::zeros(x.len()), Vector::zeros(x.len()));
        // The weight that the moments' starting zeros still have.
        let (mut mean_bias, mut square_bias) = (1.0, 1.0);
        // Shortens the steps after a rejected one.
        let mut caution: f64 = 1.0;
        for step in 0..self.max_iterations {
            let event = Event::new(objective::STAGE, step + 1, self.max_iterations);
            let (value, gradient) = problem.estimate(x.view(), step, &quiet)?;
            let Some(largest) = steepness(problem, value, &gradient)? else {
                if step == 0 {
                    return Err(objective::undefined_at_start());
                }
                x.assign(&last_finite);
                caution *= 0.5;
                cx.step(event)?;
                continue;
            };
            if largest <= self.tolerance
                && let Some(residual) = exact(&x)?
                && residual <= self.tolerance
            {
                return Ok(Solved::new(x, Stop::Converged, step, residual));
            }
            last_finite.assign(&x);
            mean_bias *= MEAN_DECAY;
            square_bias *= SQUARE_DECAY;
            let decay = 0.5 + 0.5 * (PI * step as f64 / self.max_iterations as f64).cos();
            let rate = self.learning_rate * decay * caution / (1.0 - mean_bias);
            let correction = 1.0 / (1.0 - square_bias);
            Zip::from(&mut x).and(&mut mean).and(&mut square).and(&gradient).for_each(
                |x, mean, square, &g| {
                    *mean = MEAN_DECAY * *mean + (1.0 - MEAN_DECAY) * g;
                    *square = SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * g * g;
                    *x -= rate * *mean / ((*square * correction).sqrt() + EPSILON);
                },
            );
            caution = (caution * 1.25).min(1.0);
            cx.step(event.with_residual(value))?;
        }
        for point in [x, last_finite] {
            if let Some(residual) = exact(&point)? {
                let stop =
                    if residual <= self.tolerance { Stop::Converged } else { Stop::IterationLimit };
                return Ok(Solved::new(point, stop, self.max_iterations, residual));
            }
        }
        Err(Error::numerical(
            "training ended where the objective is NaN or infinite; lower the learning rate",
        ))
    }
}
