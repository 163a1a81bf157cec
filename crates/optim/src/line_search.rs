//! A search for a step that meets the weak Wolfe conditions, driven one trial at a time so that
//! many searches can share a batch. Unlike the strong conditions, these can be met at a kink
//! (Lewis and Overton, 2013).

use levelset_core::Vector;

const SUFFICIENT_DECREASE: f64 = 1e-4;
const CURVATURE: f64 = 0.9;
const MAX_TRIALS: usize = 50;
/// Trials spent on curvature once some step has lowered the value.
const MAX_REFINEMENTS: usize = 8;
/// Values this close, relatively, differ by rounding alone.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// A point with the value and the gradient there.
pub(crate) struct Point {
    pub(crate) x: Vector,
    pub(crate) value: f64,
    pub(crate) gradient: Vector,
}

pub(crate) struct LineSearch {
    direction: Vector,
    start_value: f64,
    start_slope: f64,
    step: f64,
    too_short: f64,
    too_long: f64,
    trials_left: usize,
    best: Option<Point>,
}

impl LineSearch {
    pub(crate) fn new(from: &Point, direction: Vector) -> Self {
        let start_slope = from.gradient.dot(&direction);
        let descends = start_slope < 0.0 && start_slope.is_finite();
        Self {
            direction,
            start_value: from.value,
            start_slope,
            step: 1.0,
            too_short: 0.0,
            too_long: f64::INFINITY,
            trials_left: if descends { MAX_TRIALS } else { 0 },
            best: None,
        }
    }

    /// The point to evaluate next, unless the search is over.
    pub(crate) fn next_trial(&self, from: &Point) -> Option<Vector> {
        if self.trials_left == 0 {
            return None;
        }
        let mut x = from.x.clone();
        x.scaled_add(self.step, &self.direction);
        (x != from.x && x.iter().all(|v| v.is_finite())).then_some(x)
    }

    pub(crate) fn record(&mut self, trial: Point) {
        self.trials_left -= 1;
        let slope = trial.gradient.dot(&self.direction);
        let rise = trial.value - self.start_value;
        let flattened = slope >= CURVATURE * self.start_slope;
        // Where values can no longer be told apart, slopes still can (Hager and Zhang, 2005).
        let decreased = if rise.abs() <= ROUNDING * self.start_value.abs() {
            slope <= (2.0 * SUFFICIENT_DECREASE - 1.0) * self.start_slope
                && (flattened || rise < 0.0)
        } else {
            rise <= SUFFICIENT_DECREASE * self.step * self.start_slope
        };
        if decreased && rise.is_finite() && slope.is_finite() {
            self.best = Some(trial);
            self.trials_left = if flattened { 0 } else { self.trials_left.min(MAX_REFINEMENTS) };
            self.too_short = self.step;
            self.step = (4.0 * self.step).min(0.5 * (self.step + self.too_long));
            return;
        }
        self.too_long = self.step;
        self.step = if self.best.is_some() {
            0.5 * (self.too_short + self.too_long)
        } else {
            // The lowest point of the parabola through both values, as a share of this step.
            let fall = -self.start_slope * self.step;
            let share = 0.5 * fall / (rise + fall);
            self.step * if share.is_nan() { 0.25 } else { share.clamp(0.1, 0.5) }
        };
    }

    /// The accepted point, if any trial made progress.
    pub(crate) fn finish(self) -> Option<Point> {
        self.best
    }
}
