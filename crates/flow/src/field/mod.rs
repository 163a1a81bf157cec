//! A vector field at the rows, smoothed and split into its parts.

mod tracks;
mod transfer;

use levelset_core::batch::check_shape;
use levelset_core::{Context, Error, Matrix, Partition, Result, Row, Seed, Vector, View, message};
use ndarray::{Axis, Zip};

use crate::helmholtzian::FOLDS;
use crate::{Energy, Helmholtzian, Loop, Smoothed, Smoothing};
pub use tracks::track_velocities;
pub(crate) use transfer::Transfer;

/// The rows of a fold on which the error is measured.
const MOST_HELD_OUT: usize = 20_000;
/// The z² that a field must reach, and the bounds on the share of held-out energy that it must explain.
const CHANCE: f64 = 40.0;
const EXPLAINED: std::ops::RangeInclusive<f64> = 0.01..=0.4;

/// The three parts of a field, with a tangent vector at each row. Their sum is the smoothed field.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FieldFit {
    /// The gradient of the potential.
    pub gradient: Matrix,
    /// The local eddies.
    pub curl: Matrix,
    /// The circulation round the holes.
    pub harmonic: Matrix,
    /// The potential at each row, which rises along the gradient part.
    pub potential: Vector,
    /// The share of each part. It is by area, not by row.
    pub energy: Energy,
    /// The smoothed field, on the edges between the landmarks.
    pub flow: Vector,
    /// Its line integral along each of the loops, in the order of their nodes.
    pub circulations: Vec<f64>,
    /// How it was smoothed.
    pub smoothing: Smoothing,
    /// The squared distance of the given vectors from the smoothed field, as a share of their energy.
    /// It holds the noise, detail finer than the landmarks, and what points off the manifold.
    pub residual: f64,
    /// Whether the smoothed field predicts held-out vectors better than zero does. If not, it and its parts are
    /// those of noise.
    pub stands_out: bool,
}

pub(crate) fn check_vectors(vectors: View, shape: (usize, usize)) -> Result<()> {
    check_shape("the array of vectors", vectors.dim(), shape)?;
    if let Some(((i, j), value)) = vectors.indexed_iter().find(|(_, value)| value.abs() > 1e100) {
        let name = message!["the vector at row ", Row(i), ", column {j} (counting from 0)"];
        return Err(Error::parameter(
            name,
            format!("{value:e}"),
            "at most 1e100 in size, or missing",
        ));
    }
    if vectors.outer_iter().all(|vector| vector.sum().is_nan()) {
        return Err(Error::input(
            "no row has a whole vector; give at least one, or no field at all",
        ));
    }
    Ok(())
}

/// The fold of each row. The rows of a group share one, if there are enough groups.
pub(crate) fn folds(rows: usize, groups: Option<&Partition>, seed: Seed) -> Vec<u8> {
    let groups = groups.filter(|groups| groups.n_clusters() >= 2 * FOLDS);
    let count = groups.map_or(rows, Partition::n_clusters);
    let places = seed.random().distinct(count, count);
    let group = |row: usize| groups.map_or(row, |groups| groups.labels()[row] as usize);
    (0..rows).map(|row| (places[group(row)] % FOLDS) as u8).collect()
}

/// Edges share the errors of their ends, so it is rows that are held out.
fn smooth(
    operator: &Helmholtzian,
    transfer: &Transfer,
    vectors: View,
    strength: Option<f64>,
    folds: &[u8],
    cx: &Context,
) -> Result<Smoothed> {
    let (network, frames) = (&operator.network, transfer.frames);
    let known: Vec<usize> = (0..folds.len()).filter(|&i| !vectors.row(i).sum().is_nan()).collect();
    let without = |fold: usize| {
        let rows = known.iter().copied().filter(|&i| usize::from(folds[i]) != fold);
        let at_landmarks = transfer.gather(vectors, rows, cx)?;
        let seen = |i: usize| usize::from(!at_landmarks[[i, 0]].is_nan());
        let count = |ends| network.pairs().filter(|&(i, j)| seen(i) + seen(j) == ends).count();
        // Where the known landmarks are scattered, too few edges have both ends.
        Ok(frames.integrate(network, &at_landmarks, count(1) > count(2)))
    };
    let test = |fold: usize, flow: &Vector| {
        let held = known.iter().copied().filter(|&i| usize::from(folds[i]) == fold);
        let held: Vec<usize> = held.step_by(known.len().div_ceil(FOLDS * MOST_HELD_OUT)).collect();
        let fitted =
            transfer.spread_to(&held, &operator.vectors(flow.view(), cx)?, &cx.silent())?;
        let given = vectors.select(Axis(0), &held);
        Ok([(fitted - &given).pow2().sum(), given.pow2().sum()])
    };
    operator.smooth_by(&without(FOLDS)?, strength, without, test, cx)
}

/// A fit to noise explains a share of about z²/N of N held-out numbers, where z is standard normal.
fn stands_out(smoothing: &Smoothing, vectors: View) -> bool {
    let held_out = vectors.iter().filter(|value| !value.is_nan()).count().min(MOST_HELD_OUT);
    let by_chance = (CHANCE / held_out as f64).clamp(*EXPLAINED.start(), *EXPLAINED.end());
    // With a zero field, or too few vectors to hold any out, there is no curve.
    let least = smoothing.cross_validation.iter().map(|tried| tried.1).reduce(f64::min);
    least.is_none_or(|error| error < 1.0 - by_chance)
}

impl FieldFit {
    pub(crate) fn new(
        operator: &Helmholtzian,
        loops: &[Loop],
        transfer: &Transfer,
        vectors: View,
        strength: Option<f64>,
        folds: &[u8],
        cx: &Context,
    ) -> Result<Self> {
        let validated = smooth(operator, transfer, vectors, None, folds, cx)?;
        let stands_out = stands_out(&validated.smoothing, vectors);
        let Smoothed { flow, smoothing } = match strength {
            Some(_) => smooth(operator, transfer, vectors, strength, folds, cx)?,
            None => validated,
        };
        let parts = operator.decompose(flow.view(), cx)?;
        let slopes = operator.vectors(parts.gradient.view(), cx)?;
        let spread = |flow: &Vector| transfer.spread(&operator.vectors(flow.view(), cx)?, cx);
        let (gradient, curl, harmonic) =
            (transfer.spread(&slopes, cx)?, spread(&parts.curl)?, spread(&parts.harmonic)?);
        let (mut error, mut energy) = (0.0, f64::MIN_POSITIVE);
        Zip::from(vectors).and(&gradient).and(&curl).and(&harmonic).for_each(|given, g, c, h| {
            if !given.is_nan() {
                error += (given - g - c - h).powi(2);
                energy += given * given;
            }
        });
        Ok(Self {
            potential: transfer.spread_function(&parts.potential, &slopes, cx)?,
            gradient,
            curl,
            harmonic,
            energy: parts.energy,
            circulations: loops.iter().map(|path| operator.circulation(&flow, path)).collect(),
            flow,
            smoothing,
            residual: error / energy,
            stands_out,
        })
    }
}
