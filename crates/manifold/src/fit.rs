//! From data to an [`Embedding`].

use levelset_core::{
    Context, Error, Matrix, Message, PointCloud, Points, Result, Stop, View, message,
};
use levelset_graph::Neighbors;
use ndarray::{Axis, s};

use crate::layout::{data_units, lay_out};
use crate::methods::diffusion::{self, Gaussian};
use crate::methods::local::{self, LocalMap};
use crate::methods::{Fit, Piece, isomap, umap};
use crate::model::{FittedPiece, Map, ModelOutline};
use crate::survey::Distinct;
use crate::wiring::kernel::Widths;
use crate::wiring::{Wiring, first_search, longest_edges, wire};
use crate::{
    Data, DistortionSummary, Embedder, Embedding, EmbeddingModel, Findings, Kernel, Method,
    Neighborhoods, PieceFindings, Placement, rows,
};

/// The pieces of a graph, each embedded.
struct Fitted {
    pieces: Vec<FittedPiece>,
    /// Each row's coordinates in its own piece, then its state.
    table: Matrix,
    /// Each row's coordinates in the layout.
    coordinates: Matrix,
    most_neighbors: usize,
}

impl<M> Fit<M> {
    fn wrapped(self, wrap: fn(M) -> Map) -> Fit<Map> {
        let Self { coordinates, state, map, eigenvalues, solver, notes } = self;
        Fit { coordinates, state, map: wrap(map), eigenvalues, solver, notes }
    }
}

impl Embedder {
    /// The name of each coordinate.
    #[doc(hidden)]
    pub fn names(&self) -> Vec<String> {
        let stem = format!("{:?}", self.method).to_lowercase();
        (1..=self.n_components).map(|number| format!("{stem}_{number}")).collect()
    }

    /// Embeds `data`.
    ///
    /// # Errors
    /// If a setting or a value is unusable, too few rows are distinct, the eigensolver does not
    /// converge, or a graph that the settings define is disconnected.
    pub fn fit(&self, data: impl Into<Data>, cx: &Context) -> Result<Embedding> {
        self.check()?;
        let mut distinct = Distinct::new(data.into(), self.distance, self.search, self.seed)?;
        distinct.require(
            self.least_rows(),
            &format!("{} with {} coordinates", self.method, self.n_components),
        )?;
        let mut findings = Findings {
            kernel: self.kernel_used(),
            laplacian: self.kernel_used().map(|_| self.laplacian_used()),
            repeated_rows: distinct.groups.len() - distinct.len(),
            ..Findings::default()
        };
        let surveyed = distinct.nearest(first_search(self), cx)?;
        if self.geometry || self.relaxation > 0 || findings.kernel == Some(Kernel::Gaussian) {
            let (dim, curve) = distinct.dimension(&surveyed, self.intrinsic_dim, cx)?;
            (findings.intrinsic_dim, findings.dimension_curve) = (Some(dim), curve);
        }
        let Wiring { lists, widths, pieces, aside, unwanted } =
            wire(self, &mut distinct, &surveyed, &mut findings, cx)?;
        findings.search = distinct.record;

        // From here on, the rows are those of the pieces in turn, then those set aside.
        let order: Vec<usize> = pieces.iter().flatten().chain(&aside).copied().collect();
        let mut places = vec![None; order.len() + unwanted.len()];
        order.iter().enumerate().for_each(|(place, &row)| places[row] = Some(place as u32));
        let mut sources: Vec<Option<u32>> =
            distinct.groups.labels().iter().map(|&row| places[row as usize]).collect();
        let kept =
            if self.geometry { findings.intrinsic_dim.map_or(0, Neighborhoods::size) } else { 0 };
        let nearby = (kept > 0 || distinct.points().is_none())
            .then(|| surveyed.truncated(|_| kept.max(10)).select(&order));
        drop(surveyed);
        let cloud = distinct.into_cloud().map(|cloud| rows::keep(cloud, &order));

        let points = cloud.as_ref().map(PointCloud::view);
        let fitted = self.fit_pieces(points, lists, widths.as_ref(), &pieces, &mut findings, cx)?;
        let mut numbers: Vec<Option<u32>> = pieces
            .iter()
            .zip(0..)
            .flat_map(|(rows, number)| rows.iter().map(move |_| Some(number)))
            .collect();
        let (inside, mut y) = (numbers.len(), fitted.coordinates.clone());
        let fitted_rows =
            sources.iter().map(|source| source.filter(|&row| (row as usize) < inside));
        let by_distances = cloud.is_none().then(|| fitted_rows.collect());
        let has_points = cloud.is_some();
        let cloud = cloud.unwrap_or_else(|| Matrix::zeros((inside, 0)).into());
        let model = self.model(cloud, by_distances, fitted, &findings);
        if !aside.is_empty() {
            let (placed, on) = match (has_points, &nearby) {
                (true, _) => {
                    let x = model.all_points().gather(&Vec::from_iter(inside..order.len()));
                    let placed = model.place_prepared(x.view(), cx)?;
                    (placed.coordinates, placed.pieces.into_iter().map(Some).collect())
                }
                (false, nearby) => beside_nearest(
                    y.view(),
                    &numbers,
                    nearby.as_ref().expect("distances keep their lists"),
                ),
            };
            y.append(Axis(0), placed.view()).expect("both have a column for each coordinate");
            numbers.extend(on);
        }
        sources
            .iter_mut()
            .for_each(|source| *source = source.filter(|&row| numbers[row as usize].is_some()));

        let (coordinates, mut metric, mut misplacement) =
            (rows::spread(y.view(), &sources), None, None);
        let mut neighbors = ndarray::Array2::default((0, 0));
        if let (Some(dim), Some(nearby), true) = (findings.intrinsic_dim, &nearby, self.geometry) {
            let points = has_points.then(|| model.all_points());
            let found = Neighborhoods::of_sample(points, nearby, dim).metric(y.view(), cx)?;
            findings.local_distortion = Some(DistortionSummary::of(&found, dim));
            metric = Some(found.spread(&sources));
            let (placement, by_row) =
                Placement::of(nearby, y.view(), coordinates.view(), &sources, self.seed, cx)?;
            (findings.placement, misplacement) = (Some(placement), Some(by_row));
            neighbors = Placement::neighbors(nearby, &sources);
        }
        let rows_with = |test: &dyn Fn(Option<u32>) -> bool| {
            (0..sources.len()).filter(|&row| test(sources[row])).collect()
        };
        findings.placed_rows = rows_with(&|source| source >= Some(inside as u32));
        findings.left_out_rows = rows_with(&|source| source.is_none());
        Ok(Embedding {
            coordinates,
            misplacement,
            neighbors,
            pieces: sources
                .iter()
                .map(|source| source.and_then(|row| numbers[row as usize]))
                .collect(),
            model: Some(model),
            metric,
            findings,
        })
    }

    fn model(
        &self,
        cloud: PointCloud,
        by_distances: Option<Vec<Option<u32>>>,
        fitted: Fitted,
        findings: &Findings,
    ) -> EmbeddingModel {
        // A new row close to a fitted one should see that row and all its neighbours.
        let itself = usize::from(self.method.is_spectral());
        let joined = findings.n_neighbors.map_or(2 * fitted.most_neighbors, |k| k + itself);
        let interpolated =
            findings.intrinsic_dim.filter(|_| self.relaxation > 0).map(Neighborhoods::size);
        let outline = ModelOutline {
            names: self.names(),
            distance: self.distance,
            single_precision: matches!(cloud, PointCloud::F32(_)),
            neighbors: interpolated.unwrap_or(joined),
            radius: findings.radius,
            pieces: fitted.pieces,
            by_distances,
        };
        EmbeddingModel::new(outline, cloud, fitted.table)
    }

    fn fit_pieces(
        &self,
        points: Option<Points>,
        lists: Vec<Neighbors>,
        widths: Option<&Widths>,
        pieces: &[Vec<usize>],
        findings: &mut Findings,
        cx: &Context,
    ) -> Result<Fitted> {
        let mut noted = Vec::new();
        let (mut start, mut fits, mut most_neighbors) = (0, Vec::new(), 1);
        for (number, (rows, neighbors)) in pieces.iter().zip(lists).enumerate() {
            let piece = Piece {
                points: points.map(|points| points.slice(start..start + rows.len())),
                neighbors: &neighbors,
                n_components: self.n_components,
                seed: self.seed.split(number),
            };
            let kernel = widths.map(|widths| Gaussian {
                bandwidth: widths.bandwidth,
                widths: rows.iter().map(|&row| widths.of(row)).collect(),
                adapted: widths.is_adapted(),
                scale: widths.scale(findings.intrinsic_dim.unwrap_or(1)),
            });
            let (mut fit, found) = self.fit_piece(piece, kernel, findings.intrinsic_dim, cx)?;
            noted.extend((!fit.notes.is_empty()).then(|| (number, std::mem::take(&mut fit.notes))));
            findings.pieces.push(found);
            most_neighbors =
                (0..rows.len()).map(|i| neighbors.row(i).0.len()).fold(most_neighbors, usize::max);
            let units = data_units(fit.coordinates.view(), &neighbors);
            fits.push((fit, units, longest_edges(&neighbors, 1.0)));
            start += rows.len();
        }

        findings.notes.extend(notes_of_pieces(noted, pieces.len()));

        let scaled: Vec<_> =
            fits.iter().map(|(fit, units, _)| (fit.coordinates.view(), *units)).collect();
        let placements =
            if fits.len() > 1 { lay_out(&scaled, points, self.seed, cx)? } else { Vec::new() };
        let (m, mut placements) = (self.n_components, placements.into_iter());
        let state = fits.iter().map(|(fit, ..)| fit.state.ncols()).max().unwrap_or(0);
        let (table, coordinates) = (Matrix::zeros((start, m + state)), Matrix::zeros((start, m)));
        let (mut fitted, mut start) =
            (Fitted { pieces: Vec::new(), table, coordinates, most_neighbors }, 0);
        for (Fit { coordinates, state, map, .. }, _, longest_edge) in fits {
            let (rows, state_columns) = (coordinates.nrows(), state.ncols());
            let piece = FittedPiece {
                rows,
                state_columns,
                map,
                longest_edge,
                placement: placements.next(),
            };
            fitted.table.slice_mut(s![start..start + rows, ..m]).assign(&coordinates);
            fitted.table.slice_mut(s![start..start + rows, m..m + state_columns]).assign(&state);
            fitted
                .coordinates
                .slice_mut(s![start..start + rows, ..])
                .assign(&piece.laid_out(coordinates.view()));
            fitted.pieces.push(piece);
            start += rows;
        }
        Ok(fitted)
    }

    fn fit_piece(
        &self,
        piece: Piece,
        kernel: Option<Gaussian>,
        dim: Option<usize>,
        cx: &Context,
    ) -> Result<(Fit<Map>, PieceFindings)> {
        let mut found = PieceFindings { rows: piece.neighbors.len(), ..PieceFindings::default() };
        let mut fit = match (self.method, self.method.local()) {
            (_, Some(kind)) => {
                local::fit(piece, kind, self.regularization, cx)?.wrapped(Map::Local)
            }
            (Method::Isomap, _) => {
                let fit = isomap::fit(piece, self.landmarks, cx)?;
                found.landmarks = fit.map.landmarks();
                fit.wrapped(Map::Isomap)
            }
            (Method::Umap, _) => {
                let fit = umap::fit(piece, &self.umap, cx)?;
                found.epochs = Some(fit.map.epochs());
                fit.wrapped(Map::Umap)
            }
            _ => {
                let (fit, selection) = diffusion::fit(piece, kernel, dim, self, cx)?;
                found.selection = selection;
                fit.wrapped(Map::Diffusion)
            }
        };
        if let Some(solver) = fit.solver.as_ref().filter(|solver| solver.stop != Stop::Converged) {
            return Err(Error::numerical(format!(
                "the eigenvectors did not converge: the residual was {:.1e} after {} iterations ({}); \
                 more neighbours or a wider bandwidth make the problem easier",
                solver.residual, solver.iterations, solver.name
            )));
        }
        if let Some(dim) = dim.filter(|_| self.relaxation > 0) {
            let neighborhoods = Neighborhoods::of_sample(piece.points, piece.neighbors, dim);
            let relaxed = neighborhoods.relax(fit.coordinates.view(), self.relaxation, cx)?;
            (found.relaxation_stop, found.relaxation_loss) =
                (Some(relaxed.stop), Some(relaxed.residual));
            // The method's own extension knows nothing of the moves, so new rows are interpolated.
            (fit.coordinates, fit.map) = (relaxed.solution, Map::Local(LocalMap::default()));
            fit.state = Matrix::zeros((found.rows, 0));
        }
        (found.eigenvalues, found.solver) =
            (std::mem::take(&mut fit.eigenvalues), fit.solver.take());
        Ok((fit, found))
    }
}

/// The notes of the largest piece that has any, and a count of the other pieces that have some.
fn notes_of_pieces(noted: Vec<(usize, Vec<Message>)>, pieces: usize) -> Vec<Message> {
    let others = noted.len().saturating_sub(1);
    let Some((number, notes)) = noted.into_iter().next() else { return Vec::new() };
    let place = if pieces > 1 { format!("Component {number}: ") } else { String::new() };
    let more =
        (others > 0).then(|| message!["Smaller components with notes of this kind: {others}."]);
    notes.iter().map(|note| message![&place, note]).chain(more).collect()
}

/// Without points, a row that was set aside goes where its nearest fitted row is, if it lists one.
fn beside_nearest(
    y: View,
    numbers: &[Option<u32>],
    lists: &Neighbors,
) -> (Matrix, Vec<Option<u32>>) {
    let nearest = |row: usize| lists.entries(row).map(|entry| entry.0).find(|&j| j < y.nrows());
    let nearest: Vec<Option<usize>> = (y.nrows()..lists.len()).map(nearest).collect();
    let placed = Matrix::from_shape_fn((nearest.len(), y.ncols()), |(i, a)| {
        nearest[i].map_or(0.0, |j| y[[j, a]])
    });
    (placed, nearest.iter().map(|j| j.and_then(|j| numbers[j])).collect())
}
