//! Aux2samp: a network trained to ignore what the auxiliary samplers change.

mod inputs;
mod loss;
mod minibatch;
mod sampler;

use std::fmt;
use std::sync::Arc;

use derive_setters::Setters;
use levelset_core::batch::{check_finite, check_shape};
use levelset_core::stats::mean_and_deviation;
use levelset_core::{
    Context, Differentiable, Error, Matrix, Result, Sampler, Seed, Solver, TrainedModel, Vector,
    View,
};
use levelset_models::writing::Value;
use levelset_models::{Activation, Mlp};
use levelset_optim::{Adam, Objective, Projection};
use ndarray::{Array3, Axis};
use serde::{Deserialize, Serialize};

use crate::Training;
use crate::signals::Signals;
pub use inputs::InputScale;
use inputs::{InputScaling, ScaledInputs};
use loss::{Loss, Pairs};
pub use sampler::LevelSetSampler;

type MakeSampler = dyn Fn(Arc<dyn Differentiable>, f64) -> Box<dyn Sampler> + Send + Sync;
type Trainer = dyn Solver<dyn Objective, Solution = Vector>;

/// Settings of the paper's method. It needs the models' gradients.
///
/// M1 keeps every output and moves the rest of a row; M2 moves the outputs that ignore the factor
/// and keeps the rest. A network g with one hidden ReLU layer minimises L1 + L2 + L3: its mean squared
/// change under each sampler, and (var g − 1)².
///
/// Reference: "Disentangled representations using trained models", Algorithm 1. The departures from
/// it are listed in `docs/departures.md`.
#[derive(Clone, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Aux2samp {
    /// Aux2samp's μ: the weight of closeness in its sampler M1, against staying on the level set.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().mu, help_heading = "Tuning"))]
    pub mu: f64,
    /// Aux2samp's λ: the weight of closeness in its sampler M2.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().lambda, help_heading = "Tuning"))]
    pub lambda: f64,
    /// Random pairs of rows that Aux2samp draws for each sampler.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().pairs, value_name = "N", help_heading = "Tuning"))]
    pub pairs: usize,
    /// Hidden units of Aux2samp's network.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().hidden, value_name = "N", help_heading = "Tuning"))]
    pub hidden: usize,
    /// Steps of Aux2samp's default trainer, Adam.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().steps, value_name = "N", help_heading = "Tuning"))]
    pub steps: usize,
    /// How Aux2samp standardises the data.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().input_scale, value_enum, help_heading = "Tuning"))]
    pub input_scale: InputScale,
    #[serde(skip)]
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    sampler: Option<Arc<MakeSampler>>,
    #[serde(skip)]
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    trainer: Option<Arc<Trainer>>,
}

impl Default for Aux2samp {
    fn default() -> Self {
        let (sampler, trainer, input_scale) = (None, None, InputScale::Auto);
        Self {
            mu: 0.01,
            lambda: 0.1,
            pairs: 4000,
            hidden: 64,
            steps: 2000,
            input_scale,
            sampler,
            trainer,
        }
    }
}

impl fmt::Debug for Aux2samp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Aux2samp")
            .field("mu", &self.mu)
            .field("lambda", &self.lambda)
            .finish_non_exhaustive()
    }
}

impl Aux2samp {
    /// Builds M1 and M2 with `make`, from the standardised map whose level sets are sampled and from
    /// μ or λ.
    #[must_use]
    pub fn with_sampler(
        mut self,
        make: impl Fn(Arc<dyn Differentiable>, f64) -> Box<dyn Sampler> + Send + Sync + 'static,
    ) -> Self {
        self.sampler = Some(Arc::new(make));
        self
    }

    /// Uses [`LevelSetSampler`]s with this solver.
    #[must_use]
    pub fn with_solver(self, solver: Arc<dyn Solver<Projection, Solution = Matrix>>) -> Self {
        self.with_sampler(move |map, closeness| {
            Box::new(LevelSetSampler::new(map, closeness).with_solver(solver.clone()))
        })
    }

    /// Trains g with this solver in place of Adam.
    #[must_use]
    pub fn with_trainer(
        mut self,
        trainer: Arc<dyn Solver<dyn Objective, Solution = Vector>>,
    ) -> Self {
        self.trainer = Some(trainer);
        self
    }

    pub(crate) fn validate(&self) -> Result<()> {
        for (name, weight) in [("mu", self.mu), ("lambda", self.lambda)] {
            if !(weight > 0.0 && weight < 1.0) {
                return Err(Error::parameter(name, weight, "above 0 and below 1"));
            }
        }
        let counts = [
            ("pairs", self.pairs, 1_000_000),
            ("hidden", self.hidden, 4096),
            ("steps", self.steps, 10_000_000),
        ];
        match counts.into_iter().find(|&(_, count, most)| !(1..=most).contains(&count)) {
            Some((name, count, most)) => {
                Err(Error::parameter(name, count, format!("from 1 to {most}")))
            }
            None => Ok(()),
        }
    }
}

/// A random start whose units are mostly active. The loss cannot tell z from z², but a network that
/// begins nearly linear finds z first.
fn nearly_linear(inputs: usize, hidden: usize, seed: Seed) -> Result<Mlp> {
    let mut random = seed.random();
    let mut layer = |from: usize, to: usize| random.normal_matrix(from, to) / (from as f64).sqrt();
    let first = (0.5 * layer(inputs, hidden), Vector::from_elem(hidden, 0.5));
    Mlp::from_layers(vec![first, (layer(hidden, 1), Vector::zeros(1))], Activation::Relu)
}

/// The paper's method on one data set. M1 does not depend on the factor, so it is sampled once.
pub(crate) struct Prepared<'a> {
    settings: &'a Aux2samp,
    signals: &'a Signals,
    scaling: InputScaling,
    x: Arc<Matrix>,
    seed: Seed,
    first: Arc<Pairs>,
}

impl<'a> Prepared<'a> {
    pub(crate) fn new(
        settings: &'a Aux2samp,
        signals: &'a Signals,
        x: View,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        signals.require_gradients()?;
        check_finite("the data, which the paper's method needs whole,", x)?;
        let scaling = InputScaling::of(x, settings.input_scale);
        let x = Arc::new(scaling.apply(x));
        let mut prepared = Self { settings, signals, scaling, x, seed, first: Arc::default() };
        // L1 compares g(M1(x1, x2)) with g(x1): the row whose level set was sampled.
        let (on, _, sampled, residual) =
            prepared.sample(signals.clone(), settings.mu, seed.split(0), cx)?;
        prepared.first = Arc::new(Pairs { rows: on, sampled, residual });
        Ok(prepared)
    }

    pub(crate) fn input_scale(&self) -> InputScale {
        self.scaling.kind()
    }

    /// The rows `on` and `near`, the sampled points, and their median residual.
    fn sample(
        &self,
        signals: Signals,
        closeness: f64,
        seed: Seed,
        cx: &Context,
    ) -> Result<(Vec<usize>, Vec<usize>, Matrix, f64)> {
        let mut random = seed.random();
        let mut draw = || -> Vec<usize> {
            (0..self.settings.pairs).map(|_| random.index(self.x.nrows())).collect()
        };
        let (on, near) = (draw(), draw());
        let map = Arc::new(ScaledInputs::new(signals, self.scaling.clone()));
        let sampler = match &self.settings.sampler {
            Some(make) => make(map, closeness),
            None => Box::new(LevelSetSampler::new(map, closeness)),
        };
        let rows = |rows: &[usize]| self.x.select(Axis(0), rows);
        let samples = sampler.sample(rows(&on).view(), rows(&near).view(), cx)?;
        check_shape("the sampler's result", samples.points.dim(), (on.len(), self.x.ncols()))?;
        check_finite("the sampler's result", samples.points.view())?;
        let mut residuals = samples.residuals.to_vec();
        residuals.sort_unstable_by(f64::total_cmp);
        let median = residuals.get(residuals.len() / 2).copied().unwrap_or(0.0);
        Ok((on, near, samples.points, median))
    }

    /// Learns factor `j`, given the signals that do not depend on it.
    pub(crate) fn fit(
        &self,
        j: usize,
        independent: &[usize],
        cx: &Context,
    ) -> Result<(Network, Training)> {
        let seed = self.seed.split(1 + j);
        let mut second = None;
        if !independent.is_empty() {
            // L2 compares g(M2(x3, x4)) with g(x4): the row that the point stays near.
            let signals = self.signals.select(independent);
            let (_, near, sampled, residual) =
                self.sample(signals, self.settings.lambda, seed.split(0), cx)?;
            second = Some(Arc::new(Pairs { rows: near, sampled, residual }));
        }
        let sampler_residuals = (self.first.residual, second.as_ref().map(|pairs| pairs.residual));
        let start = nearly_linear(self.x.ncols(), self.settings.hidden, seed.split(1))?;
        let pairs = std::iter::once(self.first.clone()).chain(second).collect();
        let loss = Loss::new(start.clone(), self.x.clone(), pairs, seed.split(2));
        let adam = Adam::default().with_max_iterations(self.settings.steps);
        let trainer: &Trainer = self.settings.trainer.as_deref().unwrap_or(&adam);
        let solved = trainer.solve(&loss, Some(&start.parameters()), cx)?;
        let g = start.with_parameters(solved.solution.view())?;
        let values = g.eval(self.x.view(), cx)?;
        let (mean, deviation) = mean_and_deviation(values.column(0));
        if !(deviation > 0.0 && deviation.is_finite()) {
            let fault =
                "training left the network constant or infinite; try another seed or trainer";
            return Err(Error::numerical(fault));
        }
        let training = Training {
            stop: solved.stop,
            iterations: solved.iterations,
            loss: Some(loss.value_and_gradient(solved.solution.view(), cx)?.0),
            m1_residual: Some(sampler_residuals.0),
            m2_residual: sampler_residuals.1,
        };
        Ok((Network { scaling: self.scaling.clone(), g, mean, deviation }, training))
    }
}

/// A trained g on the data's own columns, with mean 0 and variance 1 on the rows of the fit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Network {
    scaling: InputScaling,
    g: Mlp,
    mean: f64,
    deviation: f64,
}

impl Network {
    pub(crate) fn values(&self, x: View, cx: &Context) -> Result<Vector> {
        let g = self.g.eval(self.scaling.apply(x).view(), cx)?;
        Ok((&g.column(0) - self.mean) / self.deviation)
    }

    pub(crate) fn written<'a>(&self, x: Value<'a>) -> Value<'a> {
        (self.g.written(self.scaling.written(x)) - self.mean) / self.deviation
    }

    /// Rows × 1 × inputs.
    pub(crate) fn gradients(&self, x: View, cx: &Context) -> Result<Array3<f64>> {
        let (_, jacobian) = self.g.jacobian(self.scaling.apply(x).view(), cx)?;
        Ok(jacobian * self.scaling.slopes() / self.deviation)
    }

    pub(crate) fn is_sound(&self, inputs: usize) -> bool {
        self.scaling.is_sound(inputs)
            && (self.g.input_dim(), self.g.output_dim()) == (inputs, 1)
            && self.deviation > 0.0
    }
}
