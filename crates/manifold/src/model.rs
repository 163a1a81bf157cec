//! A fitted embedding, which maps new rows.

use std::collections::HashSet;
use std::sync::OnceLock;

use levelset_core::batch::{check_finite, check_shape, check_width, first_non_finite};
use levelset_core::{
    Context, Error, Event, Features, Matrix, PointCloud, Points, Representation, Result, Row,
    TrainedModel, View, message,
};
use levelset_graph::{Distance, Index, KERNEL_REACH, Neighbors, unit_rows};
use ndarray::{Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::layout::Placement;
use crate::methods::diffusion::DiffusionMap;
use crate::methods::isomap::IsomapMap;
use crate::methods::local::LocalMap;
use crate::methods::umap::UmapMap;
use crate::methods::{Query, Training};
use crate::survey::not_below_zero;

/// New rows have their neighbours found a batch at a time, with about this many in a batch.
const BATCH_NEIGHBORS: usize = 4_000_000;

/// How a method places a new row among its neighbours.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Map {
    Diffusion(DiffusionMap),
    Isomap(IsomapMap),
    Local(LocalMap),
    Umap(UmapMap),
}

macro_rules! each_map {
    ($map:expr, $own:ident => $body:expr) => {
        match $map {
            Map::Diffusion($own) => $body,
            Map::Isomap($own) => $body,
            Map::Local($own) => $body,
            Map::Umap($own) => $body,
        }
    };
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FittedPiece {
    pub(crate) rows: usize,
    pub(crate) state_columns: usize,
    pub(crate) map: Map,
    /// A new row that is farther than this from every fitted one is far from the data.
    pub(crate) longest_edge: f64,
    /// Where the piece lies among the others, if there are any.
    pub(crate) placement: Option<Placement>,
}

impl FittedPiece {
    pub(crate) fn laid_out(&self, y: View) -> Matrix {
        self.placement.as_ref().map_or_else(|| y.to_owned(), |placement| placement.apply(y))
    }
}

/// All of an [`EmbeddingModel`] but its two large arrays.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelOutline {
    pub(crate) names: Vec<String>,
    pub(crate) distance: Distance,
    /// Rows are scaled to unit length in single precision, as the fitted ones were.
    pub(crate) single_precision: bool,
    /// A new row is placed among this many nearest fitted rows,
    pub(crate) neighbors: usize,
    /// or among those within this radius, if there are any.
    pub(crate) radius: Option<f64>,
    pub(crate) pieces: Vec<FittedPiece>,
    /// After a fit on distances: for each row of that data, the fitted row that it is, if it is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) by_distances: Option<Vec<Option<u32>>>,
}

/// A fitted embedding. It keeps the distinct rows that it was fitted on.
///
/// A row that equals a fitted one gets that one's coordinates. Any other is placed among its nearest
/// fitted rows, in the piece of the very nearest. No row's place depends on the rest of its batch.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Parts<ModelOutline, PointCloud, Matrix>")]
pub struct EmbeddingModel {
    outline: ModelOutline,
    /// The pieces' rows in turn. Rows past those are not used.
    cloud: PointCloud,
    /// For each fitted row, its coordinates in its own piece, then its state.
    table: Matrix,
    index: OnceLock<Index>,
}

#[derive(Serialize, Deserialize)]
struct Parts<O, P, T> {
    outline: O,
    points: P,
    table: T,
}

impl Serialize for EmbeddingModel {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (outline, points, table) = self.parts();
        Parts { outline, points, table }.serialize(serializer)
    }
}

impl TryFrom<Parts<ModelOutline, PointCloud, Matrix>> for EmbeddingModel {
    type Error = Error;

    fn try_from(parts: Parts<ModelOutline, PointCloud, Matrix>) -> Result<Self> {
        Self::from_parts(parts.outline, parts.points, parts.table)
    }
}

/// New rows, placed by an [`EmbeddingModel`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Placed {
    /// Their coordinates.
    pub coordinates: Matrix,
    /// The piece that each was placed on.
    pub pieces: Vec<u32>,
    /// Rows that are farther from every fitted row than the longest edge of the graph. Their
    /// coordinates are a guess.
    pub far_rows: Vec<usize>,
    /// Each row's distance from the nearest fitted one.
    pub distances: Vec<f64>,
}

impl Placed {
    fn zeros(n: usize, m: usize) -> Self {
        Self {
            coordinates: Matrix::zeros((n, m)),
            pieces: vec![0; n],
            far_rows: Vec::new(),
            distances: vec![0.0; n],
        }
    }

    fn checked(mut self) -> Result<Self> {
        self.far_rows.sort_unstable();
        match first_non_finite(self.coordinates.view()) {
            None => Ok(self),
            Some((row, _)) => Err(Error::input(message![
                "row ",
                Row(row),
                " (counting from 0) is too far from the fitted data to be placed"
            ])),
        }
    }
}

impl EmbeddingModel {
    pub(crate) fn new(outline: ModelOutline, cloud: PointCloud, table: Matrix) -> Self {
        Self { outline, cloud, table, index: OnceLock::new() }
    }

    /// The model as a small outline and two arrays, to store those beside it.
    #[doc(hidden)]
    pub fn parts(&self) -> (&ModelOutline, Points<'_>, View<'_>) {
        (&self.outline, self.points(), self.table.view())
    }

    /// The model that had these [`parts`](Self::parts).
    ///
    /// # Errors
    /// If they do not belong together.
    #[doc(hidden)]
    pub fn from_parts(outline: ModelOutline, points: PointCloud, table: Matrix) -> Result<Self> {
        let (pieces, m) = (&outline.pieces, outline.names.len());
        let rows = pieces.iter().fold(0, |rows: usize, piece| rows.saturating_add(piece.rows));
        let state = pieces.iter().map(|piece| piece.state_columns).max().unwrap_or(0);
        check_shape("the stored table", table.dim(), (rows, m.saturating_add(state)))?;
        check_finite("the stored table", table.view())?;
        let (found, columns) = (points.view().nrows(), points.view().ncols());
        let width = if outline.by_distances.is_some() { 0 } else { columns.max(1) };
        check_shape("the stored points", (found, columns), (rows, width))?;
        let is_beyond =
            outline.by_distances.iter().flatten().flatten().any(|&row| row as usize >= rows);
        points.view().check_finite("the stored points")?;
        let sound = |piece: &FittedPiece| {
            piece.rows > 0 && piece.placement.as_ref().is_none_or(|p| p.fits(m))
        };
        if m == 0 || rows == 0 || is_beyond || outline.neighbors == 0 || !pieces.iter().all(sound) {
            return Err(Error::input("the stored embedding is damaged; fit it again"));
        }
        let model = Self::new(outline, points, table);
        model.trainings().try_for_each(
            |(piece, _, training)| each_map!(&piece.map, map => map.check(training)),
        )?;
        Ok(model)
    }

    fn points(&self) -> Points<'_> {
        self.cloud.view().slice(0..self.table.nrows())
    }

    /// Every distinct row of the fit, those that were only placed included.
    pub(crate) fn all_points(&self) -> Points<'_> {
        self.cloud.view()
    }

    /// Each piece, with its first row.
    fn trainings(&self) -> impl Iterator<Item = (&FittedPiece, usize, Training<'_>)> {
        let m = self.output_dim();
        self.outline.pieces.iter().scan(0, move |next, piece| {
            let rows = *next..*next + piece.rows;
            *next = rows.end;
            let training = Training {
                points: self.points().slice(rows.clone()),
                coordinates: self.table.slice(s![rows.clone(), ..m]),
                state: self.table.slice(s![rows.clone(), m..m + piece.state_columns]),
            };
            Some((piece, rows.start, training))
        })
    }

    /// The longest edge of the largest piece's graph: the scale on which new rows are placed.
    #[doc(hidden)]
    pub fn longest_edge(&self) -> f64 {
        self.outline.pieces[0].longest_edge
    }

    /// Whether coordinates vary smoothly with the row, so that differences give their derivatives.
    #[doc(hidden)]
    pub fn is_smooth(&self) -> bool {
        let smooth = |map: &Map| {
            matches!(map, Map::Diffusion(map) if map.is_gaussian()) || matches!(map, Map::Local(_))
        };
        !self.takes_distances() && self.outline.pieces.iter().all(|piece| smooth(&piece.map))
    }

    /// Whether it was fitted on distances, so that a new row is its distances to the rows of that fit.
    pub fn takes_distances(&self) -> bool {
        self.outline.by_distances.is_some()
    }

    /// As [`place`](Self::place), for rows that may be sparse. Among distances, an absent entry is an unknown one.
    ///
    /// # Errors
    /// As that. Also if a distance is negative, or a row has none to a fitted row.
    pub fn place_features(&self, x: Features, cx: &Context) -> Result<Placed> {
        match (&x, &self.outline.by_distances) {
            (Features::Sparse(matrix), Some(fitted)) => {
                check_shape("the distances", matrix.shape(), (matrix.shape().0, fitted.len()))?;
                self.within_reach(self.place_by_distances(
                    matrix.shape().0,
                    |i| matrix.entries(i).collect(),
                    cx,
                )?)
            }
            _ => self.place(x.into_matrix().view(), cx),
        }
    }

    /// `distances(i)` gives those that are known of new row `i`, each with its row of the fit.
    fn place_by_distances(
        &self,
        n: usize,
        distances: impl Fn(usize) -> Vec<(usize, f64)> + Sync,
        cx: &Context,
    ) -> Result<Placed> {
        let fitted = self.outline.by_distances.as_deref().unwrap_or_default();
        let nearest = |i: usize| {
            let given = distances(i);
            let largest = given.iter().fold(self.longest_edge(), |most, own| most.max(own.1));
            let known = given
                .into_iter()
                .filter_map(|(j, own)| Some((fitted[j]? as usize, not_below_zero(own, largest))));
            let mut known: Vec<(usize, f64)> = known.collect();
            known.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
            let fault = match known.iter().find(|own| !(0.0..f64::INFINITY).contains(&own.1)) {
                Some((_, own)) => {
                    format!("has the distance {own}, but each must be finite and not negative")
                }
                None if known.is_empty() => {
                    "has no distance to a fitted row; give it one, or remove it".into()
                }
                None => {
                    // Equal rows of the fit are one fitted row.
                    let mut seen = HashSet::new();
                    return Ok(known
                        .into_iter()
                        .filter(|own| seen.insert(own.0))
                        .take(self.outline.neighbors)
                        .collect());
                }
            };
            Err(Error::input(message!["row ", Row(i), " (counting from 0) {fault}"]))
        };
        let lists: Vec<Result<Vec<_>>> = (0..n).into_par_iter().map(nearest).collect();
        let lists = Neighbors::of_sorted(
            self.table.nrows(),
            lists.into_iter().collect::<Result<Vec<_>>>()?,
        );
        let mut placed = Placed::zeros(n, self.output_dim());
        self.place_batch(Matrix::zeros((n, 0)).view(), &lists, 0, &mut placed, cx)?;
        placed.checked()
    }

    /// Places new rows, and says which are far from the data.
    ///
    /// # Errors
    /// If `x` has the wrong width or a value that is not finite. Under a bandwidth that the user set,
    /// also if a row has no fitted row within three bandwidths.
    pub fn place(&self, x: View, cx: &Context) -> Result<Placed> {
        check_width(x, self.input_dim())?;
        check_finite("the data", x)?;
        let placed = if self.takes_distances() {
            self.place_by_distances(
                x.nrows(),
                |i| x.row(i).iter().copied().enumerate().collect(),
                cx,
            )?
        } else if self.outline.distance == Distance::Cosine {
            let mut cloud: PointCloud =
                if self.outline.single_precision && x.iter().all(|&v| f64::from(v as f32) == v) {
                    x.mapv(|value| value as f32).into()
                } else {
                    x.to_owned().into()
                };
            unit_rows(&mut cloud)?;
            self.place_prepared(cloud.view().gather(&Vec::from_iter(0..x.nrows())).view(), cx)?
        } else {
            self.place_prepared(x, cx)?
        };
        self.within_reach(placed)
    }

    fn within_reach(&self, placed: Placed) -> Result<Placed> {
        if let Map::Diffusion(map) = &self.outline.pieces[0].map
            && let Some(reach) = map.fixed_bandwidth().map(|h| KERNEL_REACH * h)
            && let Some(row) = placed.distances.iter().position(|&distance| distance > reach)
        {
            let distance = placed.distances[row];
            return Err(Error::input(message![
                "row ",
                Row(row),
                " (counting from 0) is {distance:.3e} from the nearest fitted row, beyond the kernel's \
                 reach of {reach:.3e}; remove it, or fit with a wider bandwidth or an automatic one"
            ]));
        }
        Ok(placed)
    }

    /// Places rows that are already scaled as the fitted ones are.
    pub(crate) fn place_prepared(&self, x: View, cx: &Context) -> Result<Placed> {
        let (n, k) = (x.nrows(), self.outline.neighbors.min(self.table.nrows()));
        let mut placed = Placed::zeros(n, self.output_dim());
        if self.index.get().is_none() {
            // Two threads may both build it, and one copy is dropped.
            drop(self.index.set(Index::new(self.points(), cx)?));
        }
        let (index, batch) =
            (self.index.get().expect("it was just set"), BATCH_NEIGHBORS.div_ceil(k));
        for (number, rows) in x.axis_chunks_iter(Axis(0), batch).enumerate() {
            let quiet = if n > batch { cx.silent() } else { cx.clone() };
            let rows = rows.as_standard_layout();
            let lists = index.nearest(self.points(), rows.view(), k, &quiet)?;
            self.place_batch(rows.view(), &lists, number * batch, &mut placed, &quiet)?;
            cx.step(Event::new("placing rows", number * batch + rows.nrows(), n))?;
        }
        placed.checked()
    }

    fn place_batch(
        &self,
        x: View,
        lists: &Neighbors,
        first: usize,
        placed: &mut Placed,
        cx: &Context,
    ) -> Result<()> {
        let trainings: Vec<_> = self.trainings().collect();
        let mut members = vec![Vec::new(); trainings.len()];
        for row in 0..x.nrows() {
            let (indices, distances) = lists.row(row);
            let number = trainings.partition_point(|piece| piece.1 <= indices[0] as usize) - 1;
            members[number].push(row);
            (placed.pieces[first + row], placed.distances[first + row]) =
                (number as u32, distances[0]);
            placed
                .far_rows
                .extend((distances[0] > trainings[number].0.longest_edge).then_some(first + row));
        }
        for (&(piece, start, training), rows) in trainings.iter().zip(&members) {
            let (fitted, new): (Vec<usize>, Vec<usize>) =
                rows.iter().partition(|&&row| lists.row(row).1[0] == 0.0);
            let around = |&row: &usize| -> (Vec<u32>, Vec<f64>) {
                let radius = self.outline.radius.filter(|&radius| radius >= lists.row(row).1[0]);
                let inside = |&(j, d): &(usize, f64)| {
                    (start..start + piece.rows).contains(&j) && radius.is_none_or(|r| d <= r)
                };
                lists.entries(row).filter(inside).map(|(j, d)| ((j - start) as u32, d)).unzip()
            };
            let around: Vec<_> = new.iter().map(around).collect();
            let queries = new.iter().zip(&around).map(|(&row, (indices, distances))| Query {
                point: x.row(row).to_slice().expect("the rows are contiguous"),
                indices,
                distances,
            });
            let mut y = training.coordinates.select(
                Axis(0),
                &Vec::from_iter(fitted.iter().map(|&row| lists.row(row).0[0] as usize - start)),
            );
            if !new.is_empty() {
                let mapped = each_map!(&piece.map, map => map.place(training, &queries.collect::<Vec<_>>(), cx))?;
                y.append(Axis(0), mapped.view()).expect("both have a column for each coordinate");
            }
            for (&row, y) in fitted.iter().chain(&new).zip(piece.laid_out(y.view()).rows()) {
                placed.coordinates.row_mut(first + row).assign(&y);
            }
        }
        Ok(())
    }
}

impl TrainedModel for EmbeddingModel {
    fn input_dim(&self) -> usize {
        self.outline.by_distances.as_ref().map_or(self.cloud.view().ncols(), Vec::len)
    }

    fn output_dim(&self) -> usize {
        self.outline.names.len()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        Ok(self.place(x, cx)?.coordinates)
    }
}

impl Representation for EmbeddingModel {
    fn names(&self) -> &[String] {
        &self.outline.names
    }
}
