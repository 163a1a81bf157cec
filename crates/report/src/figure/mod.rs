//! Figures as data. Each kind has a module that lays it out, and a template that draws it.

mod cloud;
mod colouring;
mod curve;
mod histogram;
mod layer;
mod packed;
mod palette;
mod picture;
mod scatter;
mod still;
mod structure;

use levelset_core::Result;
use minijinja::context;
use serde::Serialize;

pub use cloud::Cloud;
pub use colouring::{ColourValues, Colouring};
pub use curve::Curve;
pub use histogram::Histogram;
pub use layer::{Layer, Marks};
pub(crate) use palette::{colour, shape};
pub use picture::Picture;
pub use scatter::Scatter;
pub use structure::Structure;

use crate::page::render;

/// A figure, or a grid of figures of one kind. One with nothing to draw is left out.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Figure {
    /// The explorer.
    Cloud(Box<Cloud>),
    /// Small scatter plots, and the row in the input of each of their points.
    Scatters(Vec<Scatter>, Vec<usize>),
    /// Line charts.
    Curves(Vec<Curve>),
    /// Histograms.
    Histograms(Vec<Histogram>),
    /// Small images in a row.
    Pictures(Vec<Picture>),
    /// A molecule.
    Structure(Structure),
}

/// A template's markup for the `figures`, if there are any.
fn draw(
    template: &'static str,
    figures: impl IntoIterator<Item: Serialize>,
) -> Result<Option<String>> {
    let figures = Vec::from_iter(figures);
    let content = context! { figures => minijinja::value::Serde(&figures) };
    (!figures.is_empty()).then(|| render(template, content)).transpose()
}

impl Figure {
    /// Its words, in which terms are sought.
    pub(crate) fn words(&self) -> String {
        let of_curve =
            |own: &Curve| format!("{} {} {} {} ", own.title, own.x_label, own.y_label, own.caption);
        match self {
            Self::Cloud(cloud) => cloud.words(),
            Self::Curves(all) => all.iter().map(of_curve).collect(),
            Self::Scatters(..) => "rank correlation".into(),
            _ => String::new(),
        }
    }

    pub(crate) fn html(&self) -> Result<Option<String>> {
        match self {
            Self::Cloud(cloud) => {
                let template = include_str!("../../templates/cloud.html");
                cloud.plot()?.map(|plot| render(template, context! { plot })).transpose()
            }
            Self::Scatters(all, rows) => {
                let plots = Vec::from_iter(all.iter().map(Scatter::drawing));
                let template = include_str!("../../templates/scatters.html");
                (!all.is_empty())
                    .then(|| render(template, context! { plots, rows => rows.clone() }))
                    .transpose()
            }
            Self::Curves(all) => {
                let drawn = all
                    .iter()
                    .filter(|curve| curve.series.iter().any(|(_, points)| !points.is_empty()));
                draw(include_str!("../../templates/curves.html"), drawn.map(Curve::chart))
            }
            Self::Histograms(all) => draw(
                include_str!("../../templates/histograms.html"),
                all.iter().map(Histogram::drawing),
            ),
            Self::Pictures(all) => draw(
                include_str!("../../templates/pictures.html"),
                all.iter().map(Picture::drawing).collect::<Result<Vec<_>>>()?,
            ),
            Self::Structure(molecule) => {
                let drawing = (!molecule.atoms.is_empty()).then(|| molecule.drawing());
                draw(include_str!("../../templates/structure.html"), drawing)
            }
        }
    }
}
