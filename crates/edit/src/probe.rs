//! How much of a factor can be read from some rows: a network is trained on some, and scored on the others.

use std::f64::consts::PI;

use levelset_core::stats::{Standardization, ranks};
use levelset_core::{Context, Matrix, Result, Seed, Vector, View};
use ndarray::{Axis, concatenate, s};
use serde::{Deserialize, Serialize};

use crate::codes::{Code, Codes};
use crate::frame::Spectrum;
use crate::network::{Learner, Network, batches, single};

const COMPONENTS: usize = 64;
const HIDDEN: [usize; 2] = [96, 48];
const STEPS: usize = 900;
const BATCH: usize = 96;
const RATE: f32 = 0.008;
/// The network is scored so many times on its way, since it goes on to learn few rows by rote.
const SCORINGS: usize = 9;
/// A line is asked for as cos(kπ·rank), for k up to this, so that a folded trace of it counts too.
const HARMONICS: usize = 3;

/// A network on the whitened leading components of rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Probe {
    centre: Vector,
    whitening: Matrix,
    network: Network,
}

/// What a probe for the codes `z` of these `columns` is to predict, in standard units.
pub(crate) fn questions(codes: &Codes, columns: &[usize], z: View) -> Matrix {
    let mut all = Matrix::zeros((z.nrows(), 0));
    for (_, (code, places)) in
        codes.each().enumerate().filter(|(column, _)| columns.contains(column))
    {
        let mut own = z.slice(s![.., places]).to_owned();
        if let Code::Line { .. } = code {
            let turns = ranks(own.column(0)) * (PI / z.nrows() as f64);
            own = Matrix::from_shape_fn((z.nrows(), HARMONICS), |(row, k)| {
                ((k + 1) as f64 * turns[row]).cos()
            });
        }
        all = concatenate![Axis(1), all, own];
    }
    Standardization::of(all.view()).apply(all.view())
}

impl Probe {
    /// Learns the `answers` of the first `trained` of the `rows`. Also returns each answer's best R² on the rest.
    pub(crate) fn fit(
        rows: View,
        answers: View,
        trained: usize,
        seed: Seed,
        cx: &Context,
    ) -> Result<(Self, Vector)> {
        Self::fit_for(STEPS, rows, answers, trained, seed, cx)
    }

    /// The same, in so many `steps`.
    pub(crate) fn fit_for(
        steps: usize,
        rows: View,
        answers: View,
        trained: usize,
        seed: Seed,
        cx: &Context,
    ) -> Result<(Self, Vector)> {
        let (spectrum, mut random) = (Spectrum::of(rows, cx)?, seed.random());
        let whitening = spectrum.whitening(COMPONENTS);
        let inputs = cx.product((&rows - &spectrum.centre).view(), whitening.view())?;
        let (known, unseen) = (s![..trained, ..], s![trained.., ..]);
        let (x, y) = (single(inputs.slice(known)), single(answers.slice(known)));
        let network = Network::new(&[x.ncols(), HIDDEN[0], HIDDEN[1], y.ncols()], &mut random);
        let (mut learner, mut best) =
            (Learner::new(network, RATE, steps), Vector::zeros(y.ncols()));
        let variances =
            answers.slice(unseen).var_axis(Axis(0), 0.0).mapv(|variance| variance.max(1e-12));
        for step in 1..=steps {
            let [x, y] = batches([&x, &y], BATCH, &mut random);
            let activations = learner.network.activations(x, cx)?;
            learner.step(
                &activations,
                (&activations[HIDDEN.len() + 1] - y) / BATCH as f32,
                false,
                cx,
            )?;
            if step % (steps / SCORINGS) == 0 {
                cx.check_cancelled()?;
                let misses =
                    learner.network.apply(inputs.slice(unseen), cx)? - answers.slice(unseen);
                let errors = misses.pow2().sum_axis(Axis(0)) / misses.nrows() as f64;
                best.zip_mut_with(&(errors / &variances), |best: &mut f64, error| {
                    *best = best.max(1.0 - error)
                });
            }
        }
        Ok((Self { centre: spectrum.centre, whitening, network: learner.network }, best))
    }

    pub(crate) fn read(&self, rows: View, cx: &Context) -> Result<Matrix> {
        self.network
            .apply(cx.product((&rows - &self.centre).view(), self.whitening.view())?.view(), cx)
    }

    pub(crate) fn is_sound(&self, columns: usize, answers: usize) -> bool {
        (self.centre.len(), self.whitening.nrows()) == (columns, columns)
            && self.network.is_sound(self.whitening.ncols(), answers)
    }
}

/// The largest R² with which any of the `answers` can be read from the `rows`.
pub(crate) fn readable(
    rows: View,
    answers: View,
    trained: usize,
    seed: Seed,
    cx: &Context,
) -> Result<f64> {
    if is_constant(rows) {
        return Ok(0.0);
    }
    Ok(Probe::fit(rows, answers, trained, seed, cx)?.1.fold(0.0, |most, &r2| most.max(r2)))
}

/// For each of the `codes`, the share of its variance in `z` that can be read from the `rows`.
pub(crate) fn each_factor(
    rows: View,
    codes: &Codes,
    z: View,
    trained: usize,
    seed: Seed,
    cx: &Context,
) -> Result<Vec<f64>> {
    if is_constant(rows) {
        return Ok(vec![0.0; codes.0.len()]);
    }
    Ok(by_factor(codes, &Probe::fit(rows, z, trained, seed, cx)?.1))
}

/// The mean of the `values` of each of the `codes`.
pub(crate) fn by_factor(codes: &Codes, values: &Vector) -> Vec<f64> {
    codes
        .each()
        .map(|(code, places)| values.slice(s![places]).sum() / code.width() as f64)
        .collect()
}

fn is_constant(rows: View) -> bool {
    rows.rows().into_iter().all(|row| row == rows.row(0))
}
