//! Figures as data. Each kind has a module that lays it out, and a template that draws it.

mod cloud;
mod colouring;
mod curve;
mod histogram;
mod picture;
mod quiver;
mod scatter;
mod structure;

use levelset_core::Result;
use serde::Serialize;

pub use cloud::Cloud;
pub(crate) use colouring::colour;
pub use colouring::{ColourValues, Colouring};
pub use curve::Curve;
pub use histogram::Histogram;
pub use picture::Picture;
pub use quiver::Quiver;
pub use scatter::{Dot, Groups, Scatter};
pub use structure::Structure;

/// A figure, or a grid of figures of one kind. One with nothing to draw is left out.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Figure {
    /// An interactive scatter plot.
    Cloud(Cloud),
    /// Points in coloured groups.
    Groups(Groups),
    /// Small scatter plots.
    Scatters(Vec<Scatter>),
    /// Line charts.
    Curves(Vec<Curve>),
    /// Histograms.
    Histograms(Vec<Histogram>),
    /// Small images in a row.
    Pictures(Vec<Picture>),
    /// Arrows and loops over points.
    Quivers(Vec<Quiver>),
    /// A molecule.
    Structure(Structure),
}

/// A template's markup for the `figures`, if there are any.
fn draw(
    template: &'static str,
    figures: impl IntoIterator<Item: Serialize>,
) -> Result<Option<String>> {
    let figures = Vec::from_iter(figures);
    let content = minijinja::context! { figures => minijinja::value::Serde(&figures) };
    (!figures.is_empty()).then(|| crate::page::render(template, content)).transpose()
}

impl Figure {
    pub(crate) fn is_interactive(&self) -> bool {
        matches!(self, Self::Cloud(_))
    }

    pub(crate) fn html(&self) -> Result<Option<String>> {
        match self {
            Self::Cloud(cloud) => draw(include_str!("../../templates/cloud.html"), cloud.plot()?),
            Self::Groups(groups) => {
                draw(include_str!("../../templates/groups.html"), groups.drawing())
            }
            Self::Scatters(all) => draw(
                include_str!("../../templates/scatters.html"),
                all.iter().map(Scatter::drawing),
            ),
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
            Self::Quivers(all) => {
                draw(include_str!("../../templates/quivers.html"), all.iter().map(Quiver::drawing))
            }
            Self::Structure(molecule) => {
                let drawing = (!molecule.atoms.is_empty()).then(|| molecule.drawing());
                draw(include_str!("../../templates/structure.html"), drawing)
            }
        }
    }
}
