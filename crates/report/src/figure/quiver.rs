//! Arrows and loops over points, in static SVG.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::colouring::{Colouring, DISTINCT, GREY};
use super::curve::{Mark, Scale};

const WIDTH: f64 = 440.0;
/// The least and the most height, as shares of the width.
const HEIGHTS: [f64; 2] = [0.3, 1.0];
/// The drawn length of an arrow of the usual size, and of the longest, in spacings of the arrows.
const LENGTHS: [f64; 2] = [1.1, 2.0];

/// A plane picture, with equal scales across and up.
#[derive(Debug, Clone, Default)]
pub struct Quiver {
    /// The heading.
    pub title: String,
    /// How to read it.
    pub caption: String,
    /// The names of the axes.
    pub axes: [String; 2],
    /// The dots, which also set the extent.
    pub points: Vec<[f64; 2]>,
    /// Each dot's row in the input.
    pub rows: Vec<usize>,
    /// Their colours. They are otherwise grey.
    pub colouring: Option<Colouring>,
    /// The middle of each arrow, and its vector.
    pub arrows: Vec<[[f64; 2]; 2]>,
    /// The size of vector that is drawn about as long as the arrows are apart.
    pub usual_size: f64,
    /// Each loop's number, from 1, and its path. A point that is not finite lifts the pen.
    pub loops: Vec<(usize, Vec<[f64; 2]>)>,
}

#[derive(Serialize)]
pub(super) struct Drawing<'a> {
    title: &'a str,
    caption: &'a str,
    axes: &'a [String; 2],
    height: f64,
    ticks: [Vec<Mark>; 2],
    dot_size: f64,
    dots: Vec<(&'static str, String)>,
    arrows: String,
    /// The number, the colour, the path and the place of the label.
    loops: Vec<(usize, &'static str, String, [f64; 2])>,
}

fn is_finite(point: &[f64; 2]) -> bool {
    point.iter().all(|value| value.is_finite())
}

/// The median distance from a place to the nearest other one.
fn spacing(places: &[[f64; 2]]) -> f64 {
    let nearest = |a: &[f64; 2]| {
        let distances = places.iter().map(|b| (a[0] - b[0]).hypot(a[1] - b[1]));
        distances.filter(|&distance| distance > 0.0).fold(WIDTH, f64::min)
    };
    let mut gaps: Vec<f64> = places.iter().step_by(places.len() / 50 + 1).map(nearest).collect();
    gaps.sort_by(f64::total_cmp);
    gaps.get(gaps.len() / 2).map_or(WIDTH, |gap| *gap).clamp(10.0, 30.0)
}

impl Quiver {
    /// The index of the [colour](crate::Look::Colour) of the loop with this number. Index 0 is kept
    /// for the arrows.
    pub fn loop_colour(number: usize) -> usize {
        1 + (number + DISTINCT.len() - 2) % (DISTINCT.len() - 1)
    }

    fn scales(&self) -> ([Scale; 2], f64) {
        let [(x, across), (y, up)] = [0, 1].map(|k| {
            let all = self.points.iter().chain(self.loops.iter().flat_map(|(_, path)| path));
            let values = all.filter(|point| is_finite(point)).map(|point| point[k]);
            let [low, high] = [f64::min, f64::max].map(|end| values.clone().reduce(end));
            let (low, high) = (low.unwrap_or(0.0), high.unwrap_or(0.0));
            (0.5 * (low + high), 0.5 * (high - low))
        });
        let across = Some(across.max(up / HEIGHTS[1])).filter(|&half| half > 0.0).unwrap_or(1.0);
        let up = up.max(HEIGHTS[0] * across);
        let height = (WIDTH * up / across).round();
        let scale = |middle: f64, half: f64, places| {
            Scale::around(&[middle - half, middle + half], false, places)
        };
        ([scale(x, across, [0.0, WIDTH]), scale(y, up, [height, 0.0])], height)
    }

    fn arrow_path(&self, place: impl Fn(&[f64; 2]) -> [f64; 2]) -> String {
        let places: Vec<[f64; 2]> = self.arrows.iter().map(|[at, _]| place(at)).collect();
        let (spacing, mut path) = (spacing(&places), String::new());
        for (&[x, y], [_, vector]) in places.iter().zip(&self.arrows) {
            let size = vector[0].hypot(vector[1]);
            let length = spacing * (LENGTHS[0] * size / self.usual_size).clamp(0.0, LENGTHS[1]);
            if !(x + y + length).is_finite() || length < 1.0 {
                continue;
            }
            let [dx, dy] = [vector[0], -vector[1]].map(|part| part / size);
            let (back, aside) = ((0.35 * length).min(4.5), (0.16 * length).min(2.0));
            let at = |along: f64, across: f64| {
                format!("{:.1} {:.1}", x + along * dx - across * dy, y + along * dy + across * dx)
            };
            let (tail, tip) = (at(-0.5 * length, 0.0), at(0.5 * length, 0.0));
            let [left, right] = [aside, -aside].map(|side| at(0.5 * length - back, side));
            let _ = write!(path, "M{tail} {tip}M{left} {tip} {right}");
        }
        path
    }

    pub(super) fn drawing(&self) -> Drawing<'_> {
        let (scales, height) = self.scales();
        let place = |point: &[f64; 2]| [0, 1].map(|k| scales[k].place(point[k]));
        let colours = self.colouring.as_ref().map(Colouring::pack);
        let colours = colours.filter(|colours| colours.codes.len() == self.points.len());
        let mut dots = BTreeMap::<_, String>::new();
        for (i, [x, y]) in self.points.iter().map(place).enumerate().filter(|p| is_finite(&p.1)) {
            let colour = colours.as_ref().map_or(GREY, |colours| colours.rough_colour(i));
            let _ = write!(dots.entry(colour).or_default(), "M{x:.1} {y:.1}h0");
        }
        let loops = self.loops.iter().filter_map(|(number, path)| {
            let places: Vec<[f64; 2]> = path.iter().map(place).collect();
            let run = |run: &[[f64; 2]]| {
                run.iter().fold("M".to_owned(), |text, [x, y]| format!("{text}{x} {y} "))
            };
            let runs = places.split(|at| !is_finite(at)).filter(|run| !run.is_empty());
            let top = places.iter().filter(|at| is_finite(at)).min_by(|a, b| a[1].total_cmp(&b[1]));
            Some((*number, DISTINCT[Self::loop_colour(*number)], runs.map(run).collect(), *top?))
        });
        let room = (WIDTH * height / self.points.len().max(1) as f64).sqrt();
        Drawing {
            title: &self.title,
            caption: &self.caption,
            axes: &self.axes,
            height,
            ticks: scales.each_ref().map(Scale::ticks),
            dot_size: (room * if colours.is_some() { 0.9 } else { 0.4 }).clamp(2.0, 6.0).round(),
            dots: dots.into_iter().collect(),
            arrows: self.arrow_path(place),
            loops: loops.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arrow_that_points_up_is_drawn_upwards_and_a_zero_is_not_drawn() {
        let quiver = Quiver {
            points: vec![[-1.0, -1.0], [1.0, 1.0]],
            arrows: vec![[[0.0, 0.0], [0.0, 2.0]], [[1.0, 1.0], [0.0, 0.0]]],
            usual_size: 2.0,
            ..Quiver::default()
        };
        let arrows = quiver.drawing().arrows;
        assert!(arrows.starts_with("M220.0 236.5 220.0 203.5M"), "{arrows}");
        assert_eq!(arrows.matches('M').count(), 2);
    }
}
