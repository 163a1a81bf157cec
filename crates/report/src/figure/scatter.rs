//! Scatter plots in static SVG, with one path for each colour.

use std::fmt::Write;

use levelset_core::Vector;
use levelset_core::stats::spearman;
use minijinja::{Value, context};

use super::colour;

/// The side of the plot's square, in the path's units.
const SIDE: f64 = 300.0;

/// A small scatter plot, with its rank correlation.
#[derive(Debug, Clone, Default)]
pub struct Scatter {
    /// The names of the axes. The first is the caption.
    pub axes: [String; 2],
    /// The points. Those with a missing coordinate are left out.
    pub points: Vec<[f64; 2]>,
    /// Each point's row in the input.
    pub rows: Vec<usize>,
    /// It is drawn in blue, to stand out from the others.
    pub is_marked: bool,
}

/// A large scatter plot of points in coloured groups.
#[derive(Debug, Clone, Default)]
pub struct Groups {
    /// What it shows, for a reader who cannot see it.
    pub title: String,
    /// What the two coordinates are.
    pub axes: [String; 2],
    /// How to read it.
    pub caption: String,
    /// The points.
    pub dots: Vec<Dot>,
    /// Whether the horizontal axis is marked with numbers.
    pub has_x_ticks: bool,
}

/// A point of [`Groups`].
#[derive(Debug, Clone, Default)]
pub struct Dot {
    /// Its row in the input.
    pub row: usize,
    /// Where it is drawn.
    pub place: [f64; 2],
    /// The index of its [colour](crate::Look::Colour), or `None` for grey.
    pub group: Option<usize>,
    /// It has a ring round it.
    pub is_ringed: bool,
}

/// The box around some points: the least and the most of each coordinate.
struct Frame {
    ranges: [(f64, f64); 2],
}

pub(super) fn tick(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => String::new(),
        size if size >= 1e5 || (size < 0.01 && size > 0.0) => format!("{value:.1e}"),
        size if size >= 100.0 => format!("{value:.0}"),
        size if size >= 1.0 => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

impl Frame {
    fn around(points: impl Iterator<Item = [f64; 2]>) -> Self {
        let widen = |ranges: [(f64, f64); 2], point: [f64; 2]| {
            [0, 1].map(|i| (ranges[i].0.min(point[i]), ranges[i].1.max(point[i])))
        };
        Self { ranges: points.fold([(f64::INFINITY, f64::NEG_INFINITY); 2], widen) }
    }

    fn ticks(&self) -> [[String; 2]; 2] {
        self.ranges.map(|(low, high)| [low, high].map(tick))
    }

    /// One dot per point: a move, and a line of no length with a round cap.
    fn path(&self, points: impl Iterator<Item = [f64; 2]>) -> String {
        let place = |v: f64, (low, high): (f64, f64)| {
            SIDE * if high > low { (v - low) / (high - low) } else { 0.5 }
        };
        points.fold(String::new(), |mut path, [x, y]| {
            let _ = write!(
                path,
                "M{:.1} {:.1}h0",
                place(x, self.ranges[0]),
                SIDE - place(y, self.ranges[1])
            );
            path
        })
    }
}

impl Scatter {
    pub(super) fn drawing(&self) -> Value {
        let whole =
            || self.points.iter().copied().filter(|point| point.iter().all(|v| v.is_finite()));
        let [x, y]: [Vector; 2] = [0, 1].map(|axis| whole().map(|point| point[axis]).collect());
        let frame = Frame::around(whole());
        context! {
            axes => &self.axes,
            ticks => frame.ticks(),
            path => frame.path(whole()),
            spearman => spearman(x.view(), y.view()),
            is_marked => self.is_marked,
        }
    }
}

impl Groups {
    pub(super) fn drawing(&self) -> Option<Value> {
        let Self { title, axes, caption, dots, has_x_ticks } = self;
        let frame = Frame::around(dots.iter().map(|dot| dot.place));
        let path = |keep: &dyn Fn(&&Dot) -> bool| {
            frame.path(dots.iter().filter(keep).map(|dot| dot.place))
        };
        let groups = std::collections::BTreeSet::from_iter(dots.iter().filter_map(|dot| dot.group));
        let coloured =
            groups.into_iter().map(|group| (colour(group), path(&|dot| dot.group == Some(group))));
        let (grey, ringed) = (path(&|dot| dot.group.is_none()), path(&|dot| dot.is_ringed));
        let (coloured, ticks) = (Value::from_iter(coloured), frame.ticks());
        (!dots.is_empty())
            .then(|| context! { title, axes, caption, ticks, has_x_ticks, coloured, grey, ringed })
    }
}
