//! Small scatter plots in SVG, which share the selection of their page.

use std::fmt::Write;

use levelset_core::Vector;
use levelset_core::stats::spearman;
use minijinja::{Value, context};

/// The side of the plot's square, in the path's units.
const SIDE: f64 = 300.0;

/// A small scatter plot, with its rank correlation.
#[derive(Debug, Clone, Default)]
pub struct Scatter {
    /// The names of the axes. The first is the caption.
    pub axes: [String; 2],
    /// The points. Those with a missing coordinate are left out.
    pub points: Vec<[f64; 2]>,
    /// It is drawn in blue, to stand out from the others.
    pub is_marked: bool,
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

    /// One dot per point: a move, and a line of no length with a round cap. A missing point has a bare move.
    fn path(&self, points: &[[f64; 2]]) -> String {
        let place = |v: f64, (low, high): (f64, f64)| {
            SIDE * if high > low { (v - low) / (high - low) } else { 0.5 }
        };
        points.iter().fold(String::new(), |mut path, &[x, y]| {
            let [left, top] = [place(x, self.ranges[0]), SIDE - place(y, self.ranges[1])];
            let _ = match x.is_finite() && y.is_finite() {
                true => write!(path, "M{left:.0} {top:.0}h0"),
                false => write!(path, "M-999 0"),
            };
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
            path => frame.path(&self.points),
            spearman => spearman(x.view(), y.view()),
            is_marked => self.is_marked,
        }
    }
}
