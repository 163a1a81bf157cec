//! A variational autoencoder whose decoder is told the factors.
//!
//! The encoder reads the codes z of a row's components X, and the means and log-variances of some units u.
//! The decoder D rebuilds X from (z, u). The loss is (4/d)·|D(z, u) − X|² + β·KL(u ‖ N(0, I)) + γ·|ẑ − z|². Whatever
//! u holds has a price, and z is free, so u keeps only what the factors leave.

use levelset_core::{Context, Event, Matrix, Result, Seed, View};
use ndarray::{Axis, concatenate, s};
use serde::{Deserialize, Serialize};

use crate::network::{Batch, Learner, Network, batches, single};

const UNITS: usize = 16;
const HIDDEN: usize = 128;
const BATCH: usize = 96;
const RATE: f32 = 0.008;
/// β and γ.
const PRICE: f32 = 0.01;
const READING: f32 = 0.5;
/// The units start almost free of noise.
const LOG_VARIANCE: f32 = -3.0;
/// A unit whose mean varies by less than this is noise to the decoder, and is left out: its mean would
/// still tell a probe the factor.
const IN_USE: f64 = 0.3;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Autoencoder {
    encoder: Network,
    decoder: Network,
    codes: usize,
    used: Vec<usize>,
}

impl Autoencoder {
    /// Of the components `x`, with their codes `z`.
    pub(crate) fn fit(x: View, z: View, steps: usize, seed: Seed, cx: &Context) -> Result<Self> {
        let (mut random, codes, tables) = (seed.random(), z.ncols(), [single(x), single(z)]);
        let mut learner = |inputs, outputs| {
            Learner::new(Network::new(&[inputs, HIDDEN, HIDDEN, outputs], &mut random), RATE, steps)
        };
        let (mut encoder, mut decoder) =
            (learner(x.ncols(), codes + 2 * UNITS), learner(codes + UNITS, x.ncols()));
        let (read, means, logs) =
            (s![.., ..codes], s![.., codes..codes + UNITS], s![.., codes + UNITS..]);
        for step in 0..steps {
            if step % 50 == 0 {
                cx.step(Event::new("training the autoencoder", step, steps))?;
            }
            let [x, z] = batches([&tables[0], &tables[1]], BATCH, &mut random);
            let encoded = encoder.network.activations(x, cx)?;
            let (x, said) = (&encoded[0], &encoded[3]);
            let deviations =
                said.slice(logs).mapv(|log| (0.5 * (log + LOG_VARIANCE).min(5.0)).exp());
            let noise = deviations.mapv(|deviation| deviation * random.normal() as f32);
            let mut inputs = Batch::zeros((BATCH, codes + UNITS));
            inputs.slice_mut(read).assign(&z);
            inputs.slice_mut(means).assign(&(&said.slice(means) + &noise));
            let decoded = decoder.network.activations(inputs, cx)?;
            let by_inputs =
                decoder.step(&decoded, (&decoded[3] - x) * (8.0 / x.len() as f32), true, cx)?;

            let (by_units, per_row) = (by_inputs.slice(means), 1.0 / BATCH as f32);
            let mut slopes = Batch::zeros(said.dim());
            slopes.slice_mut(read).assign(&((&said.slice(read) - z) * (2.0 * READING * per_row)));
            slopes.slice_mut(means).assign(&(&said.slice(means) * (PRICE * per_row) + by_units));
            slopes.slice_mut(logs).assign(
                &(((deviations.pow2() - 1.0) * (PRICE * per_row) + noise * by_units) * 0.5),
            );
            encoder.step(&encoded, slopes, false, cx)?;
        }
        let deviations = encoder.network.apply(x, cx)?.slice(means).std_axis(Axis(0), 0.0);
        let used = (0..UNITS).filter(|&unit| deviations[unit] > IN_USE).collect();
        Ok(Self { encoder: encoder.network, decoder: decoder.network, codes, used })
    }

    /// The codes that it reads from the components `x`, and the units in use.
    pub(crate) fn encode(&self, x: View, cx: &Context) -> Result<(Matrix, Matrix)> {
        let said = self.encoder.apply(x, cx)?;
        let (z, rest) = said.view().split_at(Axis(1), self.codes);
        Ok((z.to_owned(), rest.select(Axis(1), &self.used)))
    }

    pub(crate) fn decode(&self, z: View, units: View, cx: &Context) -> Result<Matrix> {
        let mut all = Matrix::zeros((z.nrows(), UNITS));
        self.used
            .iter()
            .zip(units.columns())
            .for_each(|(&unit, own)| all.column_mut(unit).assign(&own));
        self.decoder.apply(concatenate![Axis(1), z, all].view(), cx)
    }

    pub(crate) fn units(&self) -> usize {
        self.used.len()
    }

    pub(crate) fn is_sound(&self, components: usize, codes: usize) -> bool {
        self.codes == codes
            && self.used.iter().all(|&unit| unit < UNITS)
            && self.encoder.is_sound(components, codes + 2 * UNITS)
            && self.decoder.is_sound(codes + UNITS, components)
    }
}
