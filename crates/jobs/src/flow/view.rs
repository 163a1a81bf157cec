//! The space in which points, vectors and loops are drawn.

use levelset_core::{Matrix, View};
use levelset_graph::LocalPca;
use levelset_report::{Cloud, Marks};
use ndarray::{ArrayView1, Axis};

use crate::job::Drawn;

pub(super) const MOST_ARROWS: usize = 500;
/// The share of the arrows that are no longer than the usual size.
const USUAL_SHARE: f64 = 0.8;
/// Beyond three columns, the principal axes that are offered.
const PRINCIPAL_AXES: usize = 6;

enum Projection {
    /// The columns themselves.
    Plain,
    /// Longitudes are wrapped to start at this one.
    Map { west: f64 },
    /// Onto these directions, which are columns.
    Principal(Matrix),
}

pub(super) struct Space<'a> {
    positions: View<'a>,
    projection: Projection,
    axes: Vec<String>,
    pub(super) drawn: Drawn,
}

/// The map is cut where the widest stretch of longitude is empty, or else where the file cuts it.
fn western_edge(longitudes: ArrayView1<f64>) -> f64 {
    let mut seen = [false; 360];
    longitudes.for_each(|degrees| seen[degrees.rem_euclid(360.0) as usize % 360] = true);
    let empty_before =
        |k: &usize| (1..360).take_while(|back| !seen[(k + 360 - back) % 360]).count();
    let start = (0..360).filter(|&k| seen[k]).max_by_key(empty_before).unwrap_or(0);
    match start as f64 {
        _ if empty_before(&start) < 20 => longitudes.fold(f64::INFINITY, |a, &b| a.min(b)),
        west if west >= 180.0 => west - 360.0,
        west => west,
    }
}

/// The size that most `vectors` do not exceed.
pub(super) fn usual_size(vectors: &Matrix) -> f64 {
    let sizes = vectors
        .rows()
        .into_iter()
        .map(|vector| vector.fold(0.0, |size: f64, part| size.hypot(*part)));
    let mut sizes = Vec::from_iter(sizes.filter(|&size| size > 0.0));
    sizes.sort_by(f64::total_cmp);
    sizes.get((USUAL_SHARE * sizes.len() as f64) as usize).copied().unwrap_or(1.0)
}

impl<'a> Space<'a> {
    pub(super) fn plain(positions: View<'a>, names: &[String], drawn: Drawn) -> Self {
        Self { positions, projection: Projection::Plain, axes: names.to_vec(), drawn }
    }

    pub(super) fn map(degrees: View<'a>, names: &[String], drawn: Drawn) -> Self {
        let projection = Projection::Map { west: western_edge(degrees.column(0)) };
        Self { projection, ..Self::plain(degrees, names, drawn) }
    }

    /// The directions in which these `rows` are most spread out.
    pub(super) fn principal(positions: View<'a>, rows: &[usize], drawn: Drawn) -> Self {
        let (mut pca, width) = (LocalPca::approximate(10), positions.ncols());
        let (members, count) =
            (Vec::from_iter(rows.iter().map(|&row| row as u32)), width.min(PRINCIPAL_AXES));
        pca.fit(positions.into(), &members, None, count);
        let entry = |(j, k)| pca.directions().get(k * width + j).copied().unwrap_or(0.0);
        let projection = Projection::Principal(Matrix::from_shape_fn((width, count), entry));
        Self {
            positions,
            projection,
            axes: (1..=count).map(|k| format!("principal axis {k}")).collect(),
            drawn,
        }
    }

    fn project(&self, vectors: Matrix) -> Matrix {
        match &self.projection {
            Projection::Principal(directions) => vectors.dot(directions),
            // A line is drawn in a plane, so that its arrows have a direction.
            _ if vectors.ncols() == 1 => {
                ndarray::concatenate![Axis(1), vectors, Matrix::zeros(vectors.dim())]
            }
            _ => vectors,
        }
    }

    pub(super) fn cloud(&self) -> Cloud {
        let mut coordinates = self.project(self.positions.select(Axis(0), &self.drawn.rows));
        if let Projection::Map { west } = self.projection {
            coordinates.column_mut(0).mapv_inplace(|east| west + (east - west).rem_euclid(360.0));
        }
        let mut axes = self.axes.clone();
        axes.resize(coordinates.ncols(), "none".into());
        Cloud { axes, coordinates, ..Cloud::default() }
    }

    /// One of the `vectors` at each of the `rows`, which are drawn.
    pub(super) fn arrows(
        &self,
        rows: &[usize],
        vectors: Matrix,
        usual_size: f64,
        colour: usize,
    ) -> Marks {
        Marks::Arrows {
            points: self.drawn.points(rows),
            vectors: self.project(vectors),
            usual_size,
            colour,
        }
    }

    /// The closed paths through these rows.
    pub(super) fn loops<'b>(&self, paths: impl Iterator<Item = &'b [usize]>) -> Marks {
        let longest_step = matches!(self.projection, Projection::Map { .. }).then_some(180.0);
        Marks::Loops { paths: paths.map(|rows| self.drawn.points(rows)).collect(), longest_step }
    }
}
