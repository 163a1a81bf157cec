//! A small scatter plot, as one SVG path.

use std::fmt::Write;

use levelset_core::Vector;
use levelset_core::stats::spearman;
use ndarray::ArrayView1;
use serde::Serialize;

/// The side of the plot's square, in the path's units.
const SIDE: f64 = 300.0;

#[derive(Serialize)]
pub(crate) struct Scatter {
    x_label: String,
    x_range: [String; 2],
    y_range: [String; 2],
    /// One dot per point: a move, and a line of no length with a round cap.
    path: String,
    spearman: f64,
    /// The table expects a relation here.
    marked: bool,
}

fn range(values: &Vector) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &v| (low.min(v), high.max(v)))
}

fn tick(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => String::new(),
        size if size >= 1e5 || (size < 0.01 && size > 0.0) => format!("{value:.1e}"),
        size if size >= 100.0 => format!("{value:.0}"),
        size if size >= 1.0 => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

impl Scatter {
    /// Points with a missing coordinate are left out.
    pub(crate) fn new(x_label: &str, x: ArrayView1<f64>, y: ArrayView1<f64>, marked: bool) -> Self {
        let whole = x.iter().zip(y).filter(|(x, y)| x.is_finite() && y.is_finite());
        let (x, y): (Vec<f64>, Vec<f64>) = whole.unzip();
        let (x, y) = (Vector::from(x), Vector::from(y));
        let (x_range, y_range) = (range(&x), range(&y));
        let place = |v: f64, (low, high): (f64, f64)| {
            SIDE * if high > low { (v - low) / (high - low) } else { 0.5 }
        };
        let path = x.iter().zip(&y).fold(String::new(), |mut path, (&x, &y)| {
            let _ = write!(path, "M{:.0} {:.0}h0", place(x, x_range), SIDE - place(y, y_range));
            path
        });
        Self {
            x_label: x_label.to_owned(),
            x_range: [x_range.0, x_range.1].map(tick),
            y_range: [y_range.0, y_range.1].map(tick),
            path,
            spearman: spearman(x.view(), y.view()),
            marked,
        }
    }
}
