//! The plane in which points, vectors and loops are drawn.

use levelset_core::{Matrix, View};
use levelset_graph::LocalPca;
use levelset_report::Quiver;
use ndarray::{ArrayView1, Axis};

const MOST_DOTS: usize = 3000;
/// The most arrows, and the share of them that are no longer than the usual size.
const MOST_ARROWS: usize = 500;
const USUAL_SHARE: f64 = 0.8;

enum Projection {
    /// The first two columns.
    Plain,
    /// Longitudes are wrapped to start at this one.
    Map { west: f64 },
    /// Onto these two directions.
    Principal(Matrix),
}

pub(super) struct Plane<'a> {
    positions: View<'a>,
    projection: Projection,
    axes: [String; 2],
}

/// An even choice of up to `count` rows.
fn sample(rows: usize, count: usize) -> Vec<usize> {
    // The golden ratio keeps clear of a grid's period.
    let scattered = |k: usize| ((k as f64 * 0.618_033_988_749_895).fract() * rows as f64) as usize;
    if rows <= count { (0..rows).collect() } else { (0..count).map(scattered).collect() }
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

impl<'a> Plane<'a> {
    pub(super) fn plain(positions: View<'a>, names: &[String]) -> Self {
        let axes = [0, 1].map(|k| names.get(k).cloned().unwrap_or_default());
        Self { positions, projection: Projection::Plain, axes }
    }

    pub(super) fn map(degrees: View<'a>, names: &[String]) -> Self {
        let projection = Projection::Map { west: western_edge(degrees.column(0)) };
        Self { projection, ..Self::plain(degrees, names) }
    }

    /// The plane in which these `rows` are most spread out.
    pub(super) fn facing(positions: View<'a>, rows: &[usize]) -> Self {
        let (mut pca, width) = (LocalPca::approximate(10), positions.ncols());
        let members: Vec<u32> = rows.iter().map(|&row| row as u32).collect();
        pca.fit(positions.into(), &members, None, 2);
        let entry = |(k, j)| pca.directions().get(k * width + j).copied().unwrap_or(0.0);
        let projection = Projection::Principal(Matrix::from_shape_fn((2, width), entry));
        let axes = [1, 2].map(|k| format!("principal axis {k}"));
        Self { positions, projection, axes }
    }

    fn project(&self, vector: ArrayView1<f64>) -> [f64; 2] {
        match &self.projection {
            Projection::Principal(directions) => [0, 1].map(|k| directions.row(k).dot(&vector)),
            _ => [0, 1].map(|k| vector.get(k).copied().unwrap_or(0.0)),
        }
    }

    fn place(&self, row: usize) -> [f64; 2] {
        let [x, y] = self.project(self.positions.row(row));
        match self.projection {
            Projection::Map { west } => [west + (x - west).rem_euclid(360.0), y],
            _ => [x, y],
        }
    }

    /// The closed path through `rows`, broken where it leaves the map.
    pub(super) fn path(&self, rows: &[usize]) -> Vec<[f64; 2]> {
        let mut path: Vec<[f64; 2]> = Vec::new();
        for place in rows.iter().chain(rows.first()).map(|&row| self.place(row)) {
            let jumps = path.last().is_some_and(|last| (last[0] - place[0]).abs() > 180.0);
            if jumps && matches!(self.projection, Projection::Map { .. }) {
                path.push([f64::NAN; 2]);
            }
            path.push(place);
        }
        path
    }

    /// A picture with a dot at each of these rows.
    pub(super) fn dots(&self, title: &str, caption: &str, rows: &[usize]) -> Quiver {
        Quiver {
            title: title.into(),
            caption: caption.into(),
            axes: self.axes.clone(),
            points: rows.iter().map(|&row| self.place(row)).collect(),
            rows: rows.to_vec(),
            ..Quiver::default()
        }
    }

    /// Adds one of the `vectors` at each of the `rows`, in a scale of their own.
    pub(super) fn with_arrows(&self, picture: Quiver, rows: &[usize], vectors: View) -> Quiver {
        let arrow = |(&row, vector)| [self.place(row), self.project(vector)];
        let arrows: Vec<_> = rows.iter().zip(vectors.axis_iter(Axis(0))).map(arrow).collect();
        let sizes = arrows.iter().map(|[_, [x, y]]| x.hypot(*y)).filter(|&size| size > 0.0);
        let mut sizes: Vec<f64> = sizes.collect();
        sizes.sort_by(f64::total_cmp);
        let usual = sizes.get((USUAL_SHARE * sizes.len() as f64) as usize);
        Quiver { arrows, usual_size: usual.copied().unwrap_or(1.0), ..picture }
    }
}

pub(super) fn dotted_rows(rows: usize) -> Vec<usize> {
    sample(rows, MOST_DOTS)
}

/// The first of some rows that are in order of importance.
pub(super) fn arrow_rows(rows: &[usize]) -> &[usize] {
    &rows[..rows.len().min(MOST_ARROWS)]
}
