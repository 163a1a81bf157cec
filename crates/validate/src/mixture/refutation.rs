//! The test that can show data to be far from a mixture.
//!
//! Each way of sorting points into cells bounds the total variation from below. `docs/mixture.md` has the formula.

use std::f64::consts::TAU;

use levelset_check::rounding::gamma;
use levelset_cluster::SphericalMixture;
use levelset_core::{Context, Error, Matrix, Result, Seed, Vector, View};
use ndarray::{Axis, s};

use super::Estimate;
use super::sampling::{BATCH, DRAWS, batches, deviation};

/// The most shells and sectors round a mean, and the fewest rows for each cell on average.
const SHELLS: usize = 8;
const SECTORS: usize = 12;
const ROWS_PER_CELL: usize = 25;
/// One row in this many shows the components' shapes, and is not counted in the cells that rest on those.
const GUIDE_PART: usize = 4;
const MOST_GUIDES: usize = 5000;
/// In more columns a component's axes are the columns themselves.
const MOST_ROTATED: usize = 200;
/// The ways of sorting: by shell, by shape and by sector.
const WAYS: usize = 3;

/// A Gaussian that is fitted to one component's rows, in units of its σ.
struct Shape {
    /// Its principal directions, by ascending variance.
    axes: Option<Matrix>,
    mean: Vector,
    variances: Vector,
}

impl Shape {
    /// It is shrunk towards the spherical component, so that a few rows do not look flat.
    fn of(offsets: View, cx: &Context) -> Result<Self> {
        let (n, d) = (offsets.nrows() as f64, offsets.ncols());
        let prior = if n > 4.0 * d as f64 { 0.01 } else { d as f64 };
        let axes = (n > 0.0 && d <= MOST_ROTATED)
            .then(|| Ok::<_, Error>(cx.backend().eigh(cx.backend().gram(offsets)?.view())?.vectors))
            .transpose()?;
        let mut shape = Self { axes, mean: Vector::zeros(d), variances: Vector::ones(d) };
        let along = shape.rotated(offsets, cx)?;
        shape.mean = along.sum_axis(Axis(0)) / (n + prior);
        shape.variances = ((along - &shape.mean).pow2().sum_axis(Axis(0)) + prior) / (n + prior);
        Ok(shape)
    }

    fn rotated(&self, offsets: View, cx: &Context) -> Result<Matrix> {
        match &self.axes {
            Some(axes) if offsets.nrows() > 0 => cx.product(offsets, axes.view()),
            _ => Ok(offsets.to_owned()),
        }
    }

    /// Whether its density is above the spherical component's at a rotated point.
    fn is_likelier(&self, point: &[f64]) -> bool {
        let parts = point.iter().zip(&self.mean).zip(&self.variances);
        parts
            .map(|((z, mean), variance)| z * z - (z - mean).powi(2) / variance - variance.ln())
            .sum::<f64>()
            > 0.0
    }
}

/// For each component, the rows of `x` for which it is the likeliest, less its mean and over its σ.
fn offsets(mixture: &SphericalMixture, x: View, cx: &Context) -> Result<Vec<Matrix>> {
    let mut rows = vec![Vec::new(); mixture.weights().len()];
    mixture.evaluate(x, cx)?.1.iter().zip(0..).for_each(|(&own, row)| rows[own as usize].push(row));
    let of_component = |(k, rows): (usize, &Vec<usize>)| {
        (x.select(Axis(0), rows) - mixture.means().row(k)) / mixture.deviations()[k]
    };
    Ok(rows.iter().enumerate().map(of_component).collect())
}

/// The cells of each way of sorting.
struct Cells<'a> {
    mixture: &'a SphericalMixture,
    /// The squared radii between the shells.
    edges: Vec<f64>,
    shapes: Vec<Shape>,
    sectors: usize,
}

impl Cells<'_> {
    /// The rows of `x` in each cell: the shells of each component; the points that the shapes favour, and the
    /// rest; and the sectors of each component, in the plane of its two widest directions.
    fn count(&self, x: View, cx: &Context) -> Result<[Vec<f64>; WAYS]> {
        let (k, shells) = (self.shapes.len(), self.edges.len() + 1);
        let mut counts = [k * shells, 2, k * self.sectors].map(|cells| vec![0.0; cells]);
        for (own, offsets) in offsets(self.mixture, x, cx)?.iter().enumerate() {
            let rotated = self.shapes[own].rotated(offsets.view(), cx)?;
            for row in rotated.as_standard_layout().rows() {
                let point = row.as_slice().expect("the layout is standard");
                let shell = self.edges.partition_point(|&edge| edge < row.dot(&row));
                let mut widest = point.iter().rev().copied();
                let [across, up] = [0, 1].map(|_| widest.next().unwrap_or(0.0));
                // The principal directions lie in the middle of their sectors.
                let turn = (up.atan2(across) / TAU * self.sectors as f64).round();
                counts[0][own * shells + shell] += 1.0;
                counts[1][usize::from(self.shapes[own].is_likelier(point))] += 1.0;
                counts[2][own * self.sectors + turn.rem_euclid(self.sectors as f64) as usize] +=
                    1.0;
            }
        }
        Ok(counts)
    }
}

/// A lower confidence bound on the total variation between `mixture` and the law of the rows of `x`,
/// which must be independent draws that played no part in choosing it. No upper bound but 1 exists.
///
/// Rows and draws from the mixture are counted by their distance from the likeliest mean, and by their
/// direction from it.
///
/// # Errors
/// If `x` is empty, not finite or of another width, or `confidence` is not between 0 and 1.
pub fn refutation(
    mixture: &SphericalMixture,
    x: View,
    confidence: f64,
    seed: Seed,
    cx: &Context,
) -> Result<Estimate> {
    let (n, k) = (x.nrows(), mixture.weights().len());
    if n == 0 {
        return Err(Error::input("there are no rows to test the mixture on"));
    }
    // Each way of sorting spends an equal part of the risk.
    let confidence = 1.0 - levelset_check::population::risk(confidence)? / WAYS as f64;
    let shuffled = x.select(Axis(0), &seed.split(2).random().distinct(n, n));
    let guides = (n / GUIDE_PART).min(MOST_GUIDES);
    let guiding = match guides {
        0 => vec![Matrix::zeros((0, x.ncols())); k],
        _ => offsets(mixture, shuffled.slice(s![..guides, ..]), cx)?,
    };
    // Shells of about equal probability, from draws that are not counted afterwards.
    let pilot = offsets(mixture, mixture.sample(BATCH, seed.split(0)).view(), cx)?;
    let mut radii: Vec<f64> = pilot.iter().flat_map(|own| own.pow2().sum_axis(Axis(1))).collect();
    radii.sort_by(f64::total_cmp);
    let [shells, sectors] = [SHELLS, SECTORS].map(|most| (n / (ROWS_PER_CELL * k)).clamp(1, most));
    let cells = Cells {
        mixture,
        edges: (1..shells).map(|shell| radii[shell * BATCH / shells]).collect(),
        shapes: guiding.iter().map(|own| Shape::of(own.view(), cx)).collect::<Result<_>>()?,
        sectors,
    };

    let mut seen = cells.count(shuffled.slice(s![guides.., ..]), cx)?;
    // The shells do not depend on the guides, which can so be counted there.
    [seen[0], _, _] = cells.count(x, cx)?;
    let draws = (10 * n).clamp(20_000, DRAWS).next_multiple_of(BATCH);
    let drawn = batches(mixture, draws, seed.split(1), cx, |x| cells.count(x.view(), cx))?;
    let mut best = Estimate { value: 0.0, lower: f64::NEG_INFINITY, upper: 1.0 };
    for (way, seen) in seen.iter().enumerate() {
        let rows = if way == 0 { n } else { n - guides };
        let expected =
            |cell: usize| drawn.iter().map(|own| own[way][cell]).sum::<f64>() / draws as f64;
        let misses = seen
            .iter()
            .enumerate()
            .map(|(cell, count)| (count / rows as f64 - expected(cell)).abs());
        let value = misses.sum::<f64>() / 2.0;
        // Cauchy-Schwarz bounds the mean of each sample's own error, and McDiarmid its excess over that.
        let error = |n: usize| {
            Ok::<_, Error>(
                ((seen.len() - 1) as f64 / n as f64).sqrt() / 2.0 + deviation(confidence, n)?,
            )
        };
        let lower = value - error(rows)? - error(draws)? - gamma(4 * seen.len() + 16);
        if lower > best.lower {
            (best.value, best.lower) = (value, lower);
        }
    }
    Ok(Estimate { lower: best.lower.max(0.0), ..best })
}
