//! A small scatter plot, as one SVG path.

use std::fmt::Write;

use levelset_core::Vector;
use levelset_core::stats::spearman;
use ndarray::ArrayView1;
use serde::Serialize;

/// The side of the plot's square, in the path's units.
const SIDE: f64 = 300.0;

/// The box around some points, with the labels of its corners.
#[derive(Serialize)]
pub(crate) struct Frame {
    #[serde(skip)]
    ranges: [(f64, f64); 2],
    x_range: [String; 2],
    y_range: [String; 2],
}

#[derive(Serialize)]
pub(crate) struct Scatter {
    x_label: String,
    #[serde(flatten)]
    frame: Frame,
    path: String,
    spearman: f64,
    /// The table expects a relation here.
    marked: bool,
}

pub(crate) fn tick(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => String::new(),
        size if size >= 1e5 || (size < 0.01 && size > 0.0) => format!("{value:.1e}"),
        size if size >= 100.0 => format!("{value:.0}"),
        size if size >= 1.0 => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

impl Frame {
    pub(crate) fn around(points: impl Iterator<Item = [f64; 2]>) -> Self {
        let widen = |ranges: [(f64, f64); 2], point: [f64; 2]| {
            [0, 1].map(|i| (ranges[i].0.min(point[i]), ranges[i].1.max(point[i])))
        };
        let ranges = points.fold([(f64::INFINITY, f64::NEG_INFINITY); 2], widen);
        let [x_range, y_range] = ranges.map(|(low, high)| [low, high].map(tick));
        Self { ranges, x_range, y_range }
    }

    /// One dot per point: a move, and a line of no length with a round cap.
    pub(crate) fn path(&self, points: impl Iterator<Item = [f64; 2]>) -> String {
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
    /// Points with a missing coordinate are left out.
    pub(crate) fn new(x_label: &str, x: ArrayView1<f64>, y: ArrayView1<f64>, marked: bool) -> Self {
        let whole = || {
            x.iter()
                .zip(y)
                .map(|(&x, &y)| [x, y])
                .filter(|point| point.iter().all(|v| v.is_finite()))
        };
        let [x, y]: [Vector; 2] = [0, 1].map(|axis| whole().map(|point| point[axis]).collect());
        let frame = Frame::around(whole());
        Self {
            x_label: x_label.to_owned(),
            path: frame.path(whole()),
            frame,
            spearman: spearman(x.view(), y.view()),
            marked,
        }
    }
}
