//! A line chart in static SVG.

use serde::Serialize;

use super::palette::DISTINCT;

/// The size of the plotting area, as in the template.
const WIDTH: f64 = 285.0;
const HEIGHT: f64 = 180.0;
/// A series of up to this many points shows each as a dot.
const DOTS: usize = 40;

/// A line chart.
#[derive(Debug, Clone, Default)]
pub struct Curve {
    /// The heading.
    pub title: String,
    /// How to read it.
    pub caption: String,
    /// The name of the horizontal axis.
    pub x_label: String,
    /// The name of the vertical axis.
    pub y_label: String,
    /// Whether the horizontal axis is logarithmic.
    pub log_x: bool,
    /// Each line's name and points. A point that has no place on the axes leaves a gap.
    pub series: Vec<(String, Vec<[f64; 2]>)>,
    /// The values of x that were chosen.
    pub marked: Vec<f64>,
}

/// A place along an axis, and its label.
pub(super) type Mark = (f64, String);

#[derive(Serialize)]
pub(super) struct Chart<'a> {
    title: &'a str,
    caption: &'a str,
    x_label: &'a str,
    y_label: &'a str,
    x_ticks: Vec<Mark>,
    y_ticks: Vec<Mark>,
    marked: Vec<Mark>,
    lines: Vec<Line<'a>>,
}

#[derive(Serialize)]
struct Line<'a> {
    name: &'a str,
    colour: &'static str,
    runs: Vec<String>,
    dots: Vec<[f64; 2]>,
}

pub(super) struct Scale {
    log: bool,
    /// The ends, as logarithms if `log`.
    low: f64,
    high: f64,
    /// The places of the ends.
    places: [f64; 2],
    whole_numbers: bool,
}

impl Scale {
    pub(super) fn around(values: &[f64], log: bool, places: [f64; 2]) -> Self {
        let along = values.iter().map(|&value| if log { value.log10() } else { value });
        let along = along.filter(|value| value.is_finite());
        let [low, high] = [f64::min, f64::max].map(|end| along.clone().reduce(end).unwrap_or(0.0));
        let size = low.abs().max(high.abs());
        let margin = match high - low {
            span if span > 1e-9 * size => 0.04 * span,
            _ if size > 0.0 && !log => 0.1 * size,
            _ => 1.0,
        };
        let whole_numbers = values.iter().all(|value| value.fract() == 0.0);
        Self { log, low: low - margin, high: high + margin, places, whole_numbers }
    }

    /// Not finite for a value that has no place.
    pub(super) fn place(&self, value: f64) -> f64 {
        let along = if self.log { value.log10() } else { value };
        let ([start, end], share) = (self.places, (along - self.low) / (self.high - self.low));
        (10.0 * (start + share * (end - start))).round() / 10.0
    }

    pub(super) fn ticks(&self) -> Vec<Mark> {
        let Self { low, high, .. } = *self;
        let least = if self.whole_numbers { 1.0 } else { 0.0 };
        let (values, step) = if !self.log {
            round_numbers(low, high, least)
        } else if high - low < 1.0 {
            round_numbers(10_f64.powf(low), 10_f64.powf(high), least)
        } else {
            let factors: &[f64] = if high - low < 2.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
            let stride = ((high - low) / 6.0).ceil() as i32;
            let powers = (low.floor() as i32..=high as i32).filter(|power| power % stride == 0);
            let values =
                powers.flat_map(|power| factors.iter().map(move |f| f * 10_f64.powi(power)));
            (values.filter(|value| (low..=high).contains(&value.log10())).collect(), f64::INFINITY)
        };
        values.into_iter().map(|value| (self.place(value), label(value, step))).collect()
    }
}

/// Up to seven multiples of a step, which is 1, 2 or 5 times a power of ten; and that step.
fn round_numbers(low: f64, high: f64, least_step: f64) -> (Vec<f64>, f64) {
    let gap = ((high - low) / 6.5).max(least_step);
    let power = 10_f64.powf(gap.log10().floor());
    let step = power * [1.0, 2.0, 5.0].into_iter().find(|f| f * power >= gap).unwrap_or(10.0);
    let values = (0..7).map(|k| ((low / step).ceil() + f64::from(k)) * step);
    (values.filter(|&value| value <= high).collect(), step)
}

/// The digits of `value` down to the place of `step`, and at least one.
fn label(value: f64, step: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    let place = |size: f64| (size.abs().log10() + 1e-9).floor();
    let decimals = (place(value) - place(step)).clamp(0.0, 15.0) as usize;
    let rounded: f64 = format!("{value:.decimals$e}").parse().unwrap_or(value);
    let plain = (1e-3..1e6).contains(&rounded.abs()) || decimals > 5;
    if plain { rounded.to_string() } else { format!("{rounded:e}") }.replace('-', "−")
}

impl Curve {
    /// A chart of these named lines, on even axes.
    pub fn new(
        [title, x_label, y_label, caption]: [&str; 4],
        series: impl IntoIterator<Item = (impl Into<String>, Vec<[f64; 2]>)>,
    ) -> Self {
        let [title, x_label, y_label, caption] =
            [title, x_label, y_label, caption].map(String::from);
        let series = series.into_iter().map(|(name, points)| (name.into(), points)).collect();
        Self { title, caption, x_label, y_label, series, ..Self::default() }
    }

    pub(super) fn chart(&self) -> Chart<'_> {
        let fits =
            |&&[x, y]: &&[f64; 2]| x.is_finite() && y.is_finite() && (x > 0.0 || !self.log_x);
        let points = self.series.iter().flat_map(|(_, points)| points).filter(fits);
        let (mut xs, ys): (Vec<f64>, Vec<f64>) = points.map(|&[x, y]| (x, y)).unzip();
        xs.extend(&self.marked);
        let across = Scale::around(&xs, self.log_x, [0.0, WIDTH]);
        let up = Scale::around(&ys, false, [HEIGHT, 0.0]);
        let lines =
            self.series.iter().zip(DISTINCT.into_iter().cycle()).map(|((name, points), colour)| {
                let places: Vec<_> =
                    points.iter().map(|&[x, y]| [across.place(x), up.place(y)]).collect();
                let runs = places.split(|place| !place.iter().all(|value| value.is_finite()));
                let dotted = runs.clone().filter(|run| run.len() == 1 || points.len() <= DOTS);
                let path =
                    |run: &[[f64; 2]]| run.iter().map(|[x, y]| format!("{x},{y} ")).collect();
                let dots = dotted.flatten().copied().collect();
                Line {
                    name,
                    colour,
                    runs: runs.filter(|run| run.len() > 1).map(path).collect(),
                    dots,
                }
            });
        let mark =
            |&x: &f64| (across.place(x), label(x, if x.fract() == 0.0 { 1.0 } else { x / 100.0 }));
        Chart {
            title: &self.title,
            caption: &self.caption,
            x_label: &self.x_label,
            y_label: &self.y_label,
            x_ticks: across.ticks(),
            y_ticks: up.ticks(),
            marked: self.marked.iter().map(mark).filter(|(place, _)| place.is_finite()).collect(),
            lines: lines.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_numbers() {
        for (ends, log, expected) in [
            ([-0.03, 0.31], false, "0 0.1 0.2 0.3"),
            ([1.0, 3.0], false, "1 2 3"),
            ([-2.1e-7, 1e-7], false, "−2e−7 −1e−7 0 1e−7"),
            ([0.04, 1.5], true, "0.05 0.1 0.2 0.5 1"),
            ([1e-4, 1e6], true, "1e−4 0.01 1 100 10000 1e6"),
            ([2.0, 2.0], false, "2"),
        ] {
            let ticks = Scale::around(&ends, log, [0.0, 1.0]).ticks();
            assert_eq!(
                ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" "),
                expected
            );
        }
    }

    #[test]
    fn a_point_without_a_place_leaves_a_gap() {
        let points = vec![[0.0, 9.0], [1.0, 0.0], [10.0, 1.0], [20.0, f64::NAN], [100.0, 2.0]];
        let curve =
            Curve { log_x: true, series: vec![(String::new(), points)], ..Curve::default() };
        let line = &curve.chart().lines[0];
        assert_eq!((line.runs.len(), line.dots.len()), (1, 3));
        assert_eq!(line.dots[1], [WIDTH / 2.0, HEIGHT / 2.0]);
    }
}
