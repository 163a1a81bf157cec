//! How much a factor's gauges count beside its views. A gauge is an output of that factor alone.
//!
//! Three measurements of one variable with independent errors give each other's reliability: the
//! first has the squared correlation r₁₂r₁₃/r₂₃ with it. Here they are the gauge, and its regressions
//! on one view and on the factor's remaining outputs.

use levelset_core::stats::correlation;
use levelset_core::{Context, Matrix, Result, View};
use ndarray::Axis;

use super::{Estimate, JointMethod};
use crate::design::Measurements;
use crate::regression::Smoother;

/// Any noise is taken to be at least this share of the factor's variance.
pub(super) const LEAST_NOISE: f64 = 1e-4;
/// A gauge's map to the factor is a smooth curve, which needs few landmarks.
pub(super) const GAUGE_LANDMARKS: usize = 8;
/// The two regressions between a factor and an unfolded gauge differ by up to this share.
const FOLD_BY_CHANCE: f64 = 0.02;
const WITNESS_LANDMARKS: usize = 60;
const MAX_WITNESS_MEASUREMENTS: usize = 24;
/// Errors that the other outputs have in common pass for noise of a gauge. They are taken to be up to
/// this multiple of the error that shows in the views' mean. At 1, allowing for errors that are not
/// there leaves the answer exactly as good as that mean.
const COMMON_ERROR: f64 = 1.0;

fn likeness(a: &Matrix, b: &Matrix) -> f64 {
    correlation(a.column(0), b.column(0)).max(1e-3)
}

/// The variance of a measurement's error, in units of the factor's.
fn noise_of(reliability: f64) -> f64 {
    (1.0 / reliability - 1.0).max(LEAST_NOISE)
}

/// The weight of a regression with this `noise`. It has shrunk its measurement by 1/(1 + noise).
fn weight_of(noise: f64) -> f64 {
    (1.0 + noise) / noise
}

impl JointMethod<'_> {
    fn smoother_on(
        &self,
        measurements: &[usize],
        landmarks: usize,
        cx: &Context,
    ) -> Result<Smoother> {
        let signals = self.smoothers.y().select(Axis(1), &self.design.signals_of(measurements));
        self.smoothers.on_all(signals.view(), landmarks, cx)
    }

    /// The reading of `t` by `gauge`, and its noise. `witness` is another view of factor `j`.
    fn gauge_noise(
        &self,
        j: usize,
        t: View,
        gauge: &[usize],
        witness: Option<&Measurements>,
        cx: &Context,
    ) -> Result<(Matrix, f64)> {
        let reading = self.smoother_on(gauge, GAUGE_LANDMARKS, cx)?.apply(t, cx)?;
        let Some(witness) = witness else { return Ok((reading, LEAST_NOISE)) };
        let by = |measurements: &[usize]| {
            self.smoother_on(measurements, WITNESS_LANDMARKS, cx)?.apply(reading.view(), cx)
        };
        let mut rest = self.design.informed();
        rest.retain(|i| !gauge.contains(i) && !witness.contains(i));
        rest.retain(|&i| {
            self.design.measurements[i].factors().contains(j) && self.design.measurements[i].counts
        });
        rest.truncate(MAX_WITNESS_MEASUREMENTS);
        let second = by(witness)?;
        let mut reliability = likeness(&reading, &second);
        // With no third measurement, the two are taken to be equally good.
        if !rest.is_empty() {
            let third = by(&rest)?;
            reliability *= likeness(&reading, &third) / likeness(&second, &third);
        }
        // A gauge that folds the factor is reliable, but the factor gives it better than it gives the factor.
        let back = self.smoothers.on_all(t, 30, cx)?.apply(reading.view(), cx)?;
        let fold = likeness(&reading, &back).powi(2) / likeness(&reading, &t.to_owned()).powi(2);
        let noise = noise_of(reliability.min(1.0) / (fold - FOLD_BY_CHANCE).max(1.0));
        Ok((reading, noise))
    }

    /// The weights of the `gauges` of factor `j`, and that of the mean of its other `views`, which
    /// come with their shares of that mean.
    pub(super) fn gauge_weights(
        &self,
        j: usize,
        estimate: &Estimate,
        gauges: &[Measurements],
        views: &[(&Measurements, f64)],
        cx: &Context,
    ) -> Result<(Vec<f64>, f64)> {
        let t = estimate.t.view();
        // A view that holds every output of the factor would leave none for the third measurement.
        let mut dependent = self.design.informed();
        dependent.retain(|&i| {
            self.design.measurements[i].factors().contains(j) && !gauges.concat().contains(&i)
        });
        let leaves_some = |view: &Measurements| dependent.iter().any(|i| !view.contains(i));
        let quiet = views
            .iter()
            .max_by(|a, b| leaves_some(a.0).cmp(&leaves_some(b.0)).then(a.1.total_cmp(&b.1)));
        let quiet = quiet.map(|view| view.0);
        let read = |gauge: &Measurements| {
            let witness = quiet.or_else(|| gauges.iter().find(|other| *other != gauge));
            self.gauge_noise(j, t, gauge, witness, cx)
        };
        let read: Vec<(Matrix, f64)> = gauges.iter().map(read).collect::<Result<_>>()?;
        let (best, least) =
            read.iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a gauge");
        let mut mean = Matrix::zeros(t.dim());
        for (view, share) in views {
            mean.scaled_add(
                *share,
                &self.smoothers.on(&self.design.signals_of(view), cx)?.apply(t, cx)?,
            );
        }
        let noise_of_mean = noise_of(likeness(&mean, best).powi(2) * (1.0 + least));
        let common = if views.is_empty() { 0.0 } else { least.min(COMMON_ERROR * noise_of_mean) };
        let weights = read.iter().map(|(_, noise)| weight_of((noise - common).max(LEAST_NOISE)));
        Ok((weights.collect(), weight_of(noise_of_mean + common)))
    }
}
