//! What the explorer draws over its points, and a reader can switch on and off.

use levelset_core::batch::check_shape;
use levelset_core::{Error, Matrix, Result};
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::packed::Packed;

/// Marks with a switch.
#[derive(Debug, Clone)]
pub struct Layer {
    /// The switch's name.
    pub name: String,
    /// How to read the marks, which is said while they are on.
    pub caption: String,
    /// Whether they are on at first.
    pub is_on: bool,
    /// The marks. A layer without any is left out.
    pub marks: Marks,
}

/// The marks of a [`Layer`]. Points count among those of the [`Cloud`](crate::Cloud).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Marks {
    /// A ring round each of these points.
    Rings(Vec<usize>),
    /// A cross on each.
    Crosses(Vec<usize>),
    /// An arrow through each point.
    Arrows {
        /// The points.
        points: Vec<usize>,
        /// A row for each, in the cloud's coordinates.
        vectors: Matrix,
        /// The size of vector that is drawn about as long as the arrows are apart.
        usual_size: f64,
        /// The index of their [colour](crate::Look::Colour).
        colour: usize,
    },
    /// Closed paths, numbered from 1, each in the colour of its number. An empty one keeps its number.
    Loops {
        /// The points of each.
        paths: Vec<Vec<usize>>,
        /// A longer step in the first coordinate leaves the map, and is not drawn.
        longest_step: Option<f64>,
    },
    /// Points, each with the dual metric H at it, which is I where nothing is distorted.
    Ellipses(Vec<(usize, Matrix)>),
}

impl Layer {
    /// A layer that is on at first.
    pub fn new(name: impl Into<String>, caption: impl Into<String>, marks: Marks) -> Self {
        Self { name: name.into(), caption: caption.into(), is_on: true, marks }
    }

    /// The same, on at first or not.
    #[must_use]
    pub fn on(self, is_on: bool) -> Self {
        Self { is_on, ..self }
    }

    pub(super) fn points(&self) -> Vec<usize> {
        match &self.marks {
            Marks::Rings(points) | Marks::Crosses(points) | Marks::Arrows { points, .. } => {
                points.clone()
            }
            Marks::Loops { paths, .. } => paths.concat(),
            Marks::Ellipses(all) => all.iter().map(|(point, _)| *point).collect(),
        }
    }

    /// For the script. The cloud's coordinates have this shape, and the page holds the first `held` of them.
    pub(super) fn data(&self, (count, width): (usize, usize), held: usize) -> Result<Value> {
        let points = self.points();
        if let Some(point) = points.iter().find(|&&point| point >= count) {
            return Err(Error::parameter("the point of a mark", point, format!("below {count}")));
        }
        let (kind, details) = match &self.marks {
            Marks::Rings(_) => ("rings", context! {}),
            Marks::Crosses(_) => ("crosses", context! {}),
            Marks::Arrows { vectors, usual_size, colour, .. } => {
                check_shape("the array of arrows", vectors.dim(), (points.len(), width))?;
                let vectors = Packed::of(&Vec::from_iter(vectors / *usual_size));
                ("arrows", context! { vectors => Serde(vectors), width, colour => *colour })
            }
            Marks::Loops { paths, longest_step } => {
                let lengths = Vec::from_iter(paths.iter().map(Vec::len));
                ("loops", context! { lengths, longest_step => *longest_step })
            }
            Marks::Ellipses(all) => ("ellipses", ellipses(all, width, held)?),
        };
        let points = Serde(Packed::of_indices(points));
        Ok(
            context! { name => &self.name, caption => &self.caption, is_on => self.is_on, kind, points, details },
        )
    }
}

fn ellipses(all: &[(usize, Matrix)], width: usize, held: usize) -> Result<Value> {
    for (_, metric) in all {
        check_shape("the metric of an ellipse", metric.dim(), (width, width))?;
    }
    let metrics = || all.iter().map(|(_, metric)| metric.slice(ndarray::s![..held, ..held]));
    // The median of √(largest diagonal entry of H) sets the one scale of all ellipses.
    let radii = metrics().map(|metric| metric.diag().fold(0.0, |most: f64, &h| most.max(h)).sqrt());
    let mut radii = Vec::from_iter(radii.filter(|radius| radius.is_normal()));
    radii.sort_by(f64::total_cmp);
    Ok(context! {
        metrics => Serde(Packed::of(&Vec::from_iter(metrics().flatten().copied()))),
        width => held,
        typical_radius => radii.get(radii.len() / 2).copied().unwrap_or(1.0),
    })
}
