//! Principal axes as they are stored, and the projection on them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use levelset_core::simd::vectorised;
use levelset_core::{Context, Features, Matrix, Result};
use ndarray::{Array2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::centred::Centred;
use crate::components::{Components, principal};
use crate::rows::entries;
use crate::scaling::Scaling;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Axes {
    /// The projection of the fitted rows' mean.
    pub centre: Vec<f64>,
    /// The share of the variance that the components hold.
    pub share: f64,
    pub converged: bool,
    /// For each column in turn, its weight in each component.
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub weights: Vec<f32>,
}

fn to_base64<S: Serializer>(values: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
    let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
    let bytes = BASE64_STANDARD
        .decode(String::deserialize(deserializer)?)
        .map_err(serde::de::Error::custom)?;
    Ok(bytes.as_chunks().0.iter().map(|&own| f32::from_le_bytes(own)).collect())
}

impl Axes {
    /// The share is left for the caller, who has the projection.
    pub fn fit(z: &Centred, count: usize, cx: &Context) -> Result<Self> {
        let Components { axes, converged } = principal(z, count, cx)?;
        let weights = axes.iter().map(|&weight| weight as f32).collect();
        let mut own = Self { centre: vec![0.0; count], share: 0.0, converged, weights };
        own.centre = own.of_row(&z.centre);
        Ok(own)
    }

    pub fn count(&self) -> usize {
        self.centre.len()
    }

    /// One axis in each column.
    pub fn matrix(&self) -> Matrix {
        let shape = (self.weights.len() / self.count(), self.count());
        Array2::from_shape_fn(shape, |(j, k)| self.weights[j * shape.1 + k].into())
    }

    fn of_row(&self, row: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.count()];
        for (value, weights) in row.iter().zip(self.weights.chunks_exact(self.count())) {
            sums.iter_mut()
                .zip(weights)
                .for_each(|(sum, &weight)| *sum += value * f64::from(weight));
        }
        sums
    }

    /// The components of the rows. Each is a plain sum from left to right, and so the same on every machine.
    pub fn project(
        &self,
        x: &Features,
        scaling: &Scaling,
        factors: Option<&[f64]>,
        cx: &Context,
    ) -> Result<Matrix> {
        let (count, shifted) = (self.count(), self.of_row(&scaling.shift));
        let mut projected = Matrix::zeros((x.shape().0, count));
        projected.axis_iter_mut(Axis(0)).into_par_iter().enumerate().try_for_each(
            |(i, mut row)| {
                let sums = row.as_slice_mut().expect("it is new");
                vectorised(
                    #[inline(always)]
                    || {
                        entries(
                            x,
                            i,
                            #[inline(always)]
                            |j, value| {
                                let (value, weights) =
                                    (value * scaling.scale[j], &self.weights[j * count..][..count]);
                                sums.iter_mut()
                                    .zip(weights)
                                    .for_each(|(sum, &weight)| *sum += value * f64::from(weight));
                            },
                        );
                    },
                );
                let factor = factors.map_or(1.0, |factors| factors[i]);
                for ((sum, shifted), centre) in sums.iter_mut().zip(&shifted).zip(&self.centre) {
                    *sum = factor * (*sum - shifted) - centre;
                }
                if i % 1024 == 0 { cx.check_cancelled() } else { Ok(()) }
            },
        )?;
        Ok(projected)
    }
}
