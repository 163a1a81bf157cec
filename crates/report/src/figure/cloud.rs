//! The explorer: the data of `cloud.html` and of the page's script.

use levelset_core::batch::check_shape;
use levelset_core::{Error, Matrix, Result};
use minijinja::value::Serde;
use minijinja::{Value, context};
use ndarray::{Array2, s};

use super::colouring::{Colouring, Column};
use super::layer::Layer;
use super::packed::Packed;
use super::palette::{DISTINCT, GREY, SHAPES};
use super::still::Sample;

/// The coordinates that a page holds, and those that it holds whatever their size.
const AXES: usize = 12;
const LEAST_AXES: usize = 3;
/// The bytes up to which neighbours, further coordinates and spare columns are added, in that order.
const BUDGET: usize = 7_500_000;
const LEAST_NEIGHBOURS: usize = 3;
/// The colourings that get a small picture of their own.
const PANELS: usize = 12;

/// The explorer of a page's rows: a scatter plot to zoom, colour and select in. A page has one at most, to which
/// its [scatter plots](crate::Scatter) and [tables](crate::Table::selecting) are linked.
#[derive(Debug, Clone, Default)]
pub struct Cloud {
    /// The name of each coordinate. The first 12 are shown.
    pub axes: Vec<String>,
    /// One row per point. A point with a coordinate that is not finite is not drawn.
    pub coordinates: Matrix,
    /// Whether the coordinates have units of their own, so that each fills the plot.
    pub is_stretched: bool,
    /// Each point's row in the input.
    pub rows: Vec<usize>,
    /// The choices of colour, of which the first is shown at first.
    pub colours: Vec<Colouring>,
    /// More of them, which the page holds while it has room.
    pub spare: Vec<Colouring>,
    /// What names a point in its tooltip.
    pub hover: Vec<Colouring>,
    /// For each point its neighbours among the points, the nearest first. The point itself stands for none.
    pub neighbours: Array2<u32>,
    /// What can be drawn over the points.
    pub layers: Vec<Layer>,
    /// How to read the plot.
    pub caption: String,
    /// The rows of the input. If the points are fewer, the page calls them a sample.
    pub total_rows: usize,
    /// Whether each of the first 12 colourings, if there are several, also gets a small picture.
    pub has_panels: bool,
}

impl Cloud {
    /// The most points that a page draws smoothly, and holds in under 10 MB.
    pub const POINTS: usize = 100_000;

    fn columns(&self, colourings: &[Colouring]) -> Result<Vec<Column>> {
        let checked = |colouring: &Colouring| {
            let (column, what) = (colouring.column(), format!("the colouring {}", colouring.name));
            check_shape(&what, (column.numbers.len(), 1), (self.rows.len(), 1)).map(|()| column)
        };
        colourings.iter().map(checked).collect()
    }

    /// As many neighbours of each point as fit in two thirds of the `room`.
    fn nearest(&self, room: usize) -> Result<Packed> {
        let (count, (listed, each)) = (self.rows.len(), self.neighbours.dim());
        if each > 0 && (listed != count || self.neighbours.iter().any(|&own| own as usize >= count))
        {
            return Err(Error::input("the neighbours are not those of the plot's points"));
        }
        // Base64 takes four bytes for three.
        let one_of_each = count * if count > usize::from(u16::MAX) { 4 } else { 2 } * 4 / 3;
        let kept = (2 * room / 3 / one_of_each).max(LEAST_NEIGHBOURS).min(each);
        Ok(Packed::of_indices(
            self.neighbours.slice(s![.., ..kept]).iter().map(|&own| own as usize),
        ))
    }

    /// The plot, or `None` without points.
    pub(super) fn plot(&self) -> Result<Option<Value>> {
        if self.coordinates.is_empty() {
            return Ok(None);
        }
        let shape @ (count, width) = (self.rows.len(), self.axes.len());
        check_shape("the plot's array of coordinates", self.coordinates.dim(), shape)?;
        let axis =
            |k: usize| Colouring::numbers(&self.axes[k], self.coordinates.column(k).to_vec());
        let mut axes = self.columns(&Vec::from_iter((0..width.min(LEAST_AXES)).map(axis)))?;
        let (colours, hover) = (self.columns(&self.colours)?, self.columns(&self.hover)?);
        let rows = Packed::of_indices(self.rows.iter().copied());
        let needed =
            [&axes, &colours, &hover].into_iter().flatten().map(Column::size).sum::<usize>();
        let room = BUDGET.saturating_sub(needed + rows.size());
        let neighbours = self.nearest(room)?;
        let mut room = room.checked_sub(neighbours.size());
        let mut fits = |column: &Column| {
            room = room.and_then(|room| room.checked_sub(column.size()));
            room.is_some()
        };
        axes.extend((LEAST_AXES..width.min(AXES)).map(|k| axis(k).column()).take_while(&mut fits));
        let is_new = |own: &&Colouring| {
            self.colours
                .iter()
                .map(|other| &other.name)
                .chain(&self.axes)
                .all(|name| *name != own.name)
        };
        let (offered, mut spare) = (self.spare.iter().filter(is_new), Vec::new());
        for colouring in offered.clone() {
            let column = self.columns(std::slice::from_ref(colouring))?.remove(0);
            if !fits(&column) {
                break;
            }
            spare.push(column);
        }

        let held = axes.len();
        let layers = self.layers.iter().filter(|layer| !layer.points().is_empty());
        let layers = layers.map(|layer| layer.data(shape, held)).collect::<Result<Vec<_>>>()?;
        let is_placed = |&point: &usize| axes.iter().all(|axis| axis.numbers[point].is_finite());
        let placed = Vec::from_iter((0..count).filter(is_placed));
        let remarks = self.remarks(count - placed.len(), held, offered.count() - spare.len());
        if width == 1 {
            axes.push(Colouring::numbers("row", self.rows.iter().map(|&row| row as f64)).column());
        }
        let is_stretched = self.is_stretched || width == 1;
        let sample = Sample::new(&axes, &placed, is_stretched);
        let panelled = if self.has_panels && colours.len() > 1 { PANELS } else { 0 };
        let panels = Vec::from_iter(colours.iter().take(panelled).map(|own| sample.best(own)));
        let data = context! {
            axes => Serde(&axes), colours => Serde(&colours), spare => Serde(&spare), hover => Serde(&hover),
            rows => Serde(rows), neighbours => Serde(neighbours), layers, is_stretched,
            grey => GREY, distinct => DISTINCT, shapes => SHAPES,
        };
        Ok(Some(context! {
            data, remarks, count,
            still => Serde(sample.picture([0, 1], colours.first())),
            panels => Serde(panels),
            panel_rows => Vec::from_iter(sample.points.iter().map(|&point| self.rows[point])),
        }))
    }

    fn remarks(&self, unplaced: usize, held: usize, left_out: usize) -> String {
        let (count, width, total) = (self.rows.len(), self.axes.len(), self.total_rows);
        let remarks = [
            (true, self.caption.clone()),
            (
                total > count,
                format!("A sample of {count} of the {total} rows: only these can be selected."),
            ),
            (unplaced > 0, format!("Rows without coordinates are not drawn ({unplaced}).")),
            (width > held, format!("The first {held} of the {width} coordinates.")),
            (left_out > 0, format!("The page has no room for {left_out} more columns.")),
        ];
        Vec::from_iter(remarks.into_iter().filter(|own| own.0).map(|own| own.1)).join(" ")
    }

    /// What a reader sees of it at first, in which terms are sought.
    pub(super) fn words(&self) -> String {
        let names = self.colours.iter().map(|own| &own.name);
        let marks = self.layers.iter().filter(|own| !own.points().is_empty()).map(|own| &own.name);
        Vec::from_iter(names.chain(marks).chain([&self.caption]).cloned()).join(" ")
    }
}
