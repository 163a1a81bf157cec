//! The coordinates in which the samplers measure distance.

use levelset_core::stats::mean_and_deviation;
use levelset_core::{Context, Differentiable, Matrix, Result, TrainedModel, Vector, View};
use levelset_models::writing::Value;
use ndarray::{Array3, ArrayView1};
use serde::{Deserialize, Serialize};

use crate::signals::Signals;

/// How the data's columns are standardised for the paper's method.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum InputScale {
    /// Pooled for 64 or more columns that share one range, as pixels do; otherwise per column.
    #[default]
    Auto,
    /// Each column gets variance 1.
    PerColumn,
    /// One scale for all columns, so that a nearly blank pixel's noise is not magnified.
    Pooled,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct InputScaling {
    pooled: bool,
    mean: Vec<f64>,
    /// Zero for a constant column, which thus never moves: no model was trained to see it move.
    scale: Vec<f64>,
}

fn shares_one_range(x: View) -> bool {
    let span = |values: &mut dyn Iterator<Item = &f64>| {
        let (least, most) = values.fold((f64::MAX, f64::MIN), |(a, b), &v| (a.min(v), b.max(v)));
        most - least
    };
    let whole = span(&mut x.iter());
    let wide = x.columns().into_iter().filter(|column| span(&mut column.iter()) > 0.7 * whole);
    x.ncols() >= 64 && 4 * wide.count() >= x.ncols()
}

impl InputScaling {
    pub(super) fn of(x: View, kind: InputScale) -> Self {
        let (mean, mut scale): (Vec<f64>, Vec<f64>) =
            x.columns().into_iter().map(mean_and_deviation).unzip();
        let pooled =
            kind == InputScale::Pooled || (kind == InputScale::Auto && shares_one_range(x));
        if pooled {
            let common = (scale.iter().map(|s| s * s).sum::<f64>() / scale.len() as f64).sqrt();
            scale.iter_mut().filter(|s| **s > 0.0).for_each(|s| *s = common);
        }
        Self { pooled, mean, scale }
    }

    pub(super) fn kind(&self) -> InputScale {
        if self.pooled { InputScale::Pooled } else { InputScale::PerColumn }
    }

    pub(super) fn slopes(&self) -> Vector {
        self.scale.iter().map(|&scale| if scale > 0.0 { 1.0 / scale } else { 0.0 }).collect()
    }

    pub(super) fn apply(&self, x: View) -> Matrix {
        (&x.as_standard_layout() - &ArrayView1::from(&self.mean)) * self.slopes()
    }

    pub(super) fn written<'a>(&self, x: Value<'a>) -> Value<'a> {
        (x - x.row(self.mean.iter().copied())) * x.row(self.slopes())
    }

    fn invert(&self, x: View) -> Matrix {
        &x * &ArrayView1::from(&self.scale) + ArrayView1::from(&self.mean)
    }

    pub(super) fn is_sound(&self, inputs: usize) -> bool {
        self.mean.len() == inputs && self.scale.len() == inputs
    }
}

/// Signals as functions of the standardised data.
pub(crate) struct ScaledInputs {
    signals: Signals,
    scaling: InputScaling,
}

impl ScaledInputs {
    pub(super) fn new(signals: Signals, scaling: InputScaling) -> Self {
        Self { signals, scaling }
    }
}

impl TrainedModel for ScaledInputs {
    fn input_dim(&self) -> usize {
        self.signals.input_dim()
    }

    fn output_dim(&self) -> usize {
        self.signals.output_dim()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        levelset_core::batch::check_width(x, self.input_dim())?;
        self.signals.eval(self.scaling.invert(x).view(), cx)
    }
}

impl Differentiable for ScaledInputs {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        levelset_core::batch::check_width(x, self.input_dim())?;
        let (values, jacobian) = self.signals.jacobian(self.scaling.invert(x).view(), cx)?;
        Ok((values, jacobian * ArrayView1::from(&self.scaling.scale)))
    }
}
