//! Which holes belong to the shape and which to the sample, and the scale that shows them.

mod adjacency;
mod filtration;

use levelset_core::stats::median;
use levelset_core::{Context, Error, Matrix, Result};
use ndarray::Axis;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::analysis::MOST_LANDMARKS;
use crate::landmarks::Landmarks;
use filtration::Bar;
pub(crate) use filtration::Filtration;

/// The neighbour whose distance is the spacing of the landmarks.
const SPACING_RANK: usize = 4;
/// Random landmarks lie this many resolutions from that neighbour. On a grid, ties let them lie closer, though
/// their gaps are as wide.
const LEAST_SPACING: f64 = 1.5;
/// Points whose root mean square radius is under this many spacings could hide a hole as large as themselves.
const RESOLVED: f64 = 1.7;
/// Along a curve, one sample in a thousand leaves a gap of the first number of spacings. A hole behind such a gap
/// is in doubt if it is the second number wide.
const CURVE_GAP: [f64; 2] = [8.0, 3.0];
/// A hole that is filled at less than this multiple of its birth is never weighed.
const FLEETING: f64 = 1.2;
/// The least persistence of a hole that counts.
const LASTING: f64 = 2.2;
/// The same for trajectories, which leave lanes between them far wider than their steps.
const LASTING_IN_TRACKS: f64 = 4.0;
/// The holes that count are this many times as persistent as the next.
const LEAD: f64 = 1.3;
/// A hole that is this persistent counts without a lead.
const CERTAIN: f64 = 8.0;
/// Gaps in random samples seldom reach this persistence.
const SUSPECT: f64 = 2.8;
/// A hole with this persistence, and this lead on the next, is in doubt even so.
const DOUBTFUL: [f64; 2] = [1.7, 1.5];
/// A gap that closed above this share of the scale is spanned only by long, light triangles. It would
/// pass for a hole in the spectrum, so it is braced with a polygon.
const BARELY_CLOSED: f64 = 0.7;
/// The least persistence of a gap that is braced.
const BRACED: f64 = 1.4;
/// The mean number of neighbours that a landmark gets, and how far that may rise to close gaps.
const DEGREES: [usize; 2] = [24, 40];
/// The holes that are listed beyond those that count.
const RUNNERS_UP: usize = 20;
const CURVE_POINTS: usize = 160;

/// A hole in the complex, over the scales at which it exists.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hole {
    /// The scale at which a loop closes round it.
    pub birth: f64,
    /// The scale at which it is filled, or `None` if that is beyond the scales examined.
    pub death: Option<f64>,
    /// Its death over its birth, or over the spacing of the landmarks round it if that is larger.
    pub persistence: f64,
    /// Whether it is part of the Betti number.
    pub counted: bool,
}

/// The holes of a point cloud.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Topology {
    /// The longest edge of the complex.
    pub scale: f64,
    /// The scale from which all the counted holes exist. Without any, that from which no hole does.
    pub from_scale: f64,
    /// The scale at which the first of them is filled, if that was seen.
    pub to_scale: Option<f64>,
    /// Whether the counted holes, and no others, stand clear of the gaps that sampling leaves.
    pub stable: bool,
    /// The points are too few, or too noisy, to show any hole.
    #[serde(default)]
    pub unresolved: bool,
    /// The counted holes and the next 20, the most persistent first.
    pub holes: Vec<Hole>,
    /// Gaps of the sample that are still open at this scale, and were covered with a cell each.
    pub filled_gaps: usize,
    /// Scales, each with the Betti number of the plain complex there.
    pub betti_by_scale: Vec<(f64, usize)>,
}

/// The birth and the death of every hole among all the `points`, up to `scale`, in the order of birth. This is the
/// persistent H₁ of the Vietoris-Rips complex, from which a [`Topology`] is chosen. A hole that is still open dies at
/// infinity.
///
/// # Errors
/// If a point is not finite, the points are too many, or following their holes takes too much work.
#[doc(hidden)]
pub fn barcode(points: &Matrix, scale: f64, cx: &Context) -> Result<Vec<[f64; 2]>> {
    if !(3..=MOST_LANDMARKS).contains(&points.nrows()) {
        let expected = format!("3 to {MOST_LANDMARKS}");
        return Err(Error::parameter("the number of points", points.nrows(), expected));
    }
    let filtration = Filtration::up_to(points, scale, cx)?;
    let (code, lengths) = (filtration.barcode(cx)?, &filtration.network.lengths);
    if code.reach < scale {
        let expected =
            format!("at most {:.3e}, past which the holes take too much work", code.reach);
        return Err(Error::parameter("the scale", scale, expected));
    }
    let ends = |bar: &Bar| [lengths[bar.birth], bar.death.map_or(f64::INFINITY, |e| lengths[e])];
    Ok(code.bars.iter().map(ends).filter(|[birth, death]| birth < death).collect())
}

/// The rims of the gaps of the sample.
pub(crate) struct Gaps {
    /// Those that are open at the scale.
    pub open: Vec<Vec<usize>>,
    /// Those that have barely closed.
    pub weak: Vec<Vec<usize>>,
}

/// Whether the first of these holes, which are not counted, may belong to the shape.
fn in_doubt(rest: &[Hole]) -> bool {
    let [first, next] = [0, 1].map(|k| rest.get(k).map_or(1.0, |hole| hole.persistence));
    first >= SUSPECT || first >= DOUBTFUL[0].max(DOUBTFUL[1] * next)
}

/// How many of the `holes`, which are in order of persistence, stand out from the rest.
fn standing_out(holes: &[(Hole, Bar)], least: f64) -> usize {
    let persistence = |k: usize| holes.get(k).map_or(1.0, |hole| hole.0.persistence);
    let leads = |&k: &usize| {
        persistence(k) >= CERTAIN || persistence(k) >= least.max(LEAD * persistence(k + 1))
    };
    (0..holes.len()).rfind(leads).map_or(0, |k| k + 1)
}

/// The distance from each landmark to its neighbours.
fn spacings(filtration: &Filtration, resolution: f64, reach: f64) -> Vec<f64> {
    let network = &filtration.network;
    let spacing = |node: usize| {
        let mut edges: Vec<usize> = network.star(node).map(|(_, edge)| edge).collect();
        // Among a handful of points, the fourth neighbour is across the hole.
        let rank = SPACING_RANK.min(network.nodes().div_ceil(10)).min(edges.len());
        let own = rank
            .checked_sub(1)
            .map_or(reach, |at| network.lengths[*edges.select_nth_unstable(at).1]);
        own.max(LEAST_SPACING * resolution)
    };
    (0..network.nodes()).into_par_iter().map(spacing).collect()
}

/// Whether the points lie along a curve, which one of these uncounted holes may close. A gap in a curve delays the
/// hole's birth, and so hides its persistence.
fn may_close_a_curve(filtration: &Filtration, rest: &[Hole], spacing: f64) -> bool {
    // Four times the neighbours lie four times as far along a curve, and twice as far on a surface.
    let is_curve = filtration.scale_of_degree(8) > 2.8 * filtration.scale_of_degree(2);
    let [gap, width] = CURVE_GAP.map(|spacings| spacings * spacing);
    is_curve
        && rest
            .iter()
            .any(|hole| hole.birth <= gap && hole.death.is_none_or(|death| death >= width))
}

fn weigh(filtration: &Filtration, bars: &[Bar], spacings: &[f64], reach: f64) -> Vec<(Hole, Bar)> {
    let network = &filtration.network;
    let hole = |&bar: &Bar| {
        let (birth, death) = (network.lengths[bar.birth], bar.death.map(|e| network.lengths[e]));
        let (end, mut floor) = (death.unwrap_or(reach), birth);
        if end >= FLEETING * birth {
            floor = floor.max(median(filtration.rim(bar).iter().map(|&i| spacings[i])));
        }
        (Hole { birth, death, persistence: end / floor, counted: false }, bar)
    };
    let mut holes: Vec<_> = bars.par_iter().map(hole).collect();
    holes.retain(|(hole, _)| hole.death != Some(hole.birth));
    holes.sort_by(|a, b| b.0.persistence.total_cmp(&a.0.persistence));
    holes
}

impl Hole {
    /// Whether it is open at this scale.
    #[doc(hidden)]
    pub fn exists_at(&self, scale: f64) -> bool {
        self.birth <= scale && self.death.is_none_or(|death| scale < death)
    }
}

/// The scales between which all these holes exist.
fn shared_range<'a>(holes: impl Iterator<Item = &'a Hole>) -> (f64, f64) {
    holes.fold((0.0, f64::INFINITY), |(from, to), hole| {
        (hole.birth.max(from), hole.death.map_or(to, |death| death.min(to)))
    })
}

/// A scale that gives the operator enough neighbours, and at which the most `real` holes exist;
/// and the most that it may be raised to.
fn choose_scale(filtration: &Filtration, real: &[Hole], closings: &[f64], reach: f64) -> [f64; 2] {
    let few = (filtration.network.nodes() / 6).max(4);
    let [usual, most] = DEGREES.map(|degree| filtration.scale_of_degree(degree.min(few)));
    let wanted = closings.iter().copied().filter(|&scale| scale <= most).fold(usual, f64::max);
    let existing = |scale: f64| real.iter().filter(move |hole| hole.exists_at(scale));
    let busiest = real.iter().rev().map(|hole| hole.birth).max_by_key(|&at| existing(at).count());
    let (from, to) = busiest.map_or((0.0, f64::INFINITY), |at| shared_range(existing(at)));
    let ceiling = if to.is_finite() { from.powf(0.35) * to.powf(0.65) } else { reach };
    // The margin takes in all the edges of a grid that are equal but for rounding.
    [wanted.max(1.2 * from) * (1.0 + 1e-6), ceiling].map(|scale| scale.min(ceiling).min(reach))
}

/// The gaps open at `scale` whose rims may also go round one of the first `real` holes. A polygon on
/// such a rim would cover that hole, and leave the gap in its place. A rim that is a cone while all
/// those holes still exist goes round none of them.
fn wide_gaps(
    filtration: &Filtration,
    holes: &[Hole],
    bars: &[Bar],
    real: usize,
    scale: f64,
) -> Vec<Hole> {
    let (from, to) = shared_range(holes[..real].iter().filter(|hole| hole.exists_at(scale)));
    let gaps =
        (real..holes.len()).into_par_iter().filter(|&k| from > 0.0 && holes[k].exists_at(scale));
    gaps.filter(|&k| !filtration.is_cone(&filtration.rim(bars[k]), to)).map(|k| holes[k]).collect()
}

fn betti_curve(holes: &[Hole], ends: [f64; 2]) -> Vec<(f64, usize)> {
    let at = |k: usize| {
        let scale = ends[0] * (ends[1] / ends[0]).powf(k as f64 / (CURVE_POINTS - 1) as f64);
        (scale, holes.iter().filter(|hole| hole.exists_at(scale)).count())
    };
    (0..CURVE_POINTS).map(at).collect()
}

impl Topology {
    /// The topology, and the gaps to cover. At a `given` scale every hole counts.
    pub(crate) fn find(
        filtration: &Filtration,
        landmarks: &Landmarks,
        given: Option<f64>,
        in_tracks: bool,
        cx: &Context,
    ) -> Result<(Self, Gaps)> {
        let code = filtration.barcode(cx)?;
        let spacings = spacings(filtration, landmarks.radius, code.reach);
        let weighed = weigh(filtration, &code.bars, &spacings, code.reach);
        let real = standing_out(&weighed, if in_tracks { LASTING_IN_TRACKS } else { LASTING });
        let (mut holes, bars): (Vec<Hole>, Vec<Bar>) = weighed.into_iter().unzip();
        let merges = code.merges.iter().map(|&edge| filtration.network.lengths[edge]);
        let closings: Vec<f64> =
            holes[real..].iter().filter_map(|h| h.death).chain(merges).collect();
        let [mut scale, ceiling] = given.map_or_else(
            || choose_scale(filtration, &holes[..real], &closings, code.reach),
            |scale| [scale; 2],
        );
        // Wide gaps are left to close by themselves, if the holes outlast them.
        let wide = loop {
            if given.is_some() {
                break Vec::new();
            }
            let wide = wide_gaps(filtration, &holes, &bars, real, scale);
            let deaths = wide.iter().filter_map(|gap| gap.death).filter(|&death| death <= ceiling);
            let Some(last) = deaths.reduce(f64::max) else { break wide };
            scale = last;
        };

        let is_gap = |k: usize| k >= real && given.is_none();
        let rims = |wanted: &(dyn Fn(usize) -> bool + Sync)| {
            let chosen = (0..holes.len()).into_par_iter().filter(|&k| wanted(k));
            chosen.map(|k| filtration.rim(bars[k])).collect()
        };
        let weak = |hole: Hole| {
            let late = |death: f64| (BARELY_CLOSED * scale..=scale).contains(&death);
            hole.persistence >= BRACED && hole.death.is_some_and(late)
        };
        let gaps = Gaps {
            open: rims(&|k| is_gap(k) && holes[k].exists_at(scale)),
            weak: rims(&|k| weak(holes[k])),
        };
        for (k, hole) in holes.iter_mut().enumerate() {
            hole.counted = hole.exists_at(scale) && !is_gap(k);
        }
        let (spacing, radius) =
            (median(spacings), landmarks.points.var_axis(Axis(0), 0.0).sum().sqrt());
        let unresolved = real == 0 && radius < RESOLVED * spacing;
        let stable = scale <= code.reach
            && !unresolved
            && !may_close_a_curve(filtration, &holes[real..], spacing)
            && wide.is_empty()
            && holes.iter().enumerate().all(|(k, hole)| hole.counted == (k < real))
            && holes[..real].iter().all(|hole| hole.persistence >= SUSPECT)
            && !in_doubt(&holes[real..]);

        let last_death = holes.iter().filter_map(|hole| hole.death).fold(0.0, f64::max);
        let still_open = holes.iter().any(|hole| hole.death.is_none());
        let (from_scale, to) = match shared_range(holes.iter().filter(|hole| hole.counted)) {
            (0.0, to) => (if still_open { code.reach } else { last_death }, to),
            range => range,
        };
        let widest = if still_open { code.reach } else { 1.5 * last_death.max(scale) };
        let ends = [filtration.scale_of_degree(1).min(0.5 * scale), widest.min(code.reach)];
        let betti_by_scale = betti_curve(&holes, ends);
        let listed =
            |(k, hole): (usize, Hole)| (hole.counted || k < real + RUNNERS_UP).then_some(hole);
        let topology = Self {
            scale,
            from_scale,
            to_scale: to.is_finite().then_some(to),
            stable,
            unresolved,
            holes: holes.into_iter().enumerate().filter_map(listed).collect(),
            filled_gaps: gaps.open.len(),
            betti_by_scale,
        };
        Ok((topology, gaps))
    }
}
