//! Isomap (Tenenbaum, de Silva and Langford, 2000): classical scaling of the lengths of shortest
//! paths, between all rows or from landmarks (de Silva and Tenenbaum, 2003).

mod landmarks;
mod stored_graph;
mod table;

use levelset_core::batch::{check_finite, check_shape};
use levelset_core::{
    Context, Csr, Eigh, Error, Matrix, Result, Setting, Solved, Solver, Vector, View, message,
};
use levelset_graph::map_shortest_paths;
use levelset_optim::{Eigenproblem, Lobpcg};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use super::local::LocalMap;
use super::locality::{breadth_first, places};
use super::{Fit, Piece, Query, SolverRecord, Training};
use table::Table;

/// The usual landmarks for each coordinate, of which two count at least. `examples/landmark_study.rs`
/// compares them with all paths.
const LANDMARKS_PER_COORDINATE: usize = 256;
/// With at most this many rows for each landmark, all paths cost little more.
const EXACT_ROWS_PER_LANDMARK: usize = 4;
/// The default gives up landmarks to keep its table within this many entries, which take 512 MiB.
const LANDMARK_ENTRIES: usize = 1 << 27;
/// The most entries of any table: 16 GiB.
const MOST_ENTRIES: u64 = 1 << 32;
/// An eigenvalue below this share of the first is lost in the table's single precision.
const NEGLIGIBLE: f64 = 1e-7;

/// How a fitted Isomap places new rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum IsomapMap {
    /// By paths to all fitted rows, whose graph is the state. With coordinates y and lengths d,
    /// coordinate k is `offsets[k]` − ½ Σ_j d_j² y_jk / Σ_j y_jk².
    Exact { offsets: Vec<f64> },
    /// From the neighbours' coordinates, which spares a table of rows × landmarks.
    Landmarks { count: usize, local: LocalMap },
}

/// Embeds `piece` from that many random `landmarks`; by default from all rows, while they are few.
pub(crate) fn fit(piece: Piece, landmarks: Option<usize>, cx: &Context) -> Result<Fit<IsomapMap>> {
    let (n, dim) = (piece.neighbors.len(), piece.n_components);
    let count = landmark_count(n, dim, landmarks)?;
    let graph = piece.neighbors.graph()?;
    let state = if count == n { stored_graph::pack(&graph) } else { Matrix::zeros((n, 0)) };
    let (graph, unit, places) = prepared(graph)?;

    let (mut coordinates, mut map, solver);
    if count == n {
        let table = Table::new(&graph, &(0..n).collect::<Vec<_>>(), cx)?;
        let scaling = Scaling::of(&table, piece, cx)?;
        coordinates = &scaling.vectors * &scaling.lengths;
        map = IsomapMap::Exact { offsets: (scaling.offsets(&table, cx)? * unit).to_vec() };
        solver = Some(SolverRecord::new("lobpcg", &scaling.solved));
    } else {
        let rows = piece.seed.split(0).random().distinct(n, count);
        let table = Table::new(&graph, &rows, cx)?;
        coordinates = landmarks::scaling(table, &rows, dim, piece.seed.split(1), cx)?;
        map = IsomapMap::Landmarks { count, local: LocalMap::default() };
        solver = None;
    }
    coordinates = Matrix::from_shape_fn((n, dim), |(i, k)| unit * coordinates[[places[i], k]]);
    for (k, mut column) in coordinates.columns_mut().into_iter().enumerate() {
        if column.fold(0.0, |a: f64, &b| if b.abs() > a.abs() { b } else { a }) < 0.0 {
            column *= -1.0;
            if let IsomapMap::Exact { offsets } = &mut map {
                offsets[k] *= -1.0;
            }
        }
    }

    let eigenvalues: Vec<f64> = coordinates.columns().into_iter().map(|y| y.dot(&y)).collect();
    if !eigenvalues.iter().all(|value| value.is_finite()) {
        return Err(Error::input("the squared path lengths overflow; scale the data down"));
    }
    let rank = coordinates.columns().into_iter().filter(|y| y.iter().any(|&y| y != 0.0)).count();
    let notes = (rank < dim).then(|| {
        message!["The path lengths span only {rank} of the {dim} coordinates; the others are 0."]
    });
    Ok(Fit { coordinates, state, map, eigenvalues, notes: notes.into_iter().collect(), solver })
}

fn landmark_count(n: usize, dim: usize, asked: Option<usize>) -> Result<usize> {
    let count = match asked {
        Some(count) if count <= dim => {
            let expected = message!["more than ", Setting::new("n_components"), ", which is {dim}"];
            return Err(Error::parameter(Setting::new("landmarks"), count, expected));
        }
        Some(count) => count.min(n),
        None => {
            let wanted = LANDMARKS_PER_COORDINATE * dim.max(2);
            let affordable = LANDMARK_ENTRIES / n.max(1);
            if n <= affordable.min(EXACT_ROWS_PER_LANDMARK * wanted) {
                n
            } else {
                wanted.min(affordable).max(128).max(4 * dim).min(n)
            }
        }
    };
    let most = MOST_ENTRIES / n.max(1) as u64;
    if count as u64 > most {
        let expected = format!("at most {most} for {n} rows, whose paths then take 16 GiB");
        return Err(Error::parameter(Setting::new("landmarks"), count, expected));
    }
    Ok(count)
}

/// The graph renumbered and in units of its longest edge, that unit, and each row's new number. Lengths
/// are rounded to multiples of 2⁻³⁶, so that they add up exactly and a path is as long from either end.
fn prepared(graph: Csr) -> Result<(Csr, f64, Vec<usize>)> {
    const GRID: f64 = (1_u64 << 36) as f64;
    let (n, order) = (graph.shape().0, breadth_first(&graph));
    let lengths = (0..n).flat_map(|i| graph.row(i).1);
    let unit = lengths.fold(f64::MIN_POSITIVE, |longest, &length| longest.max(length));
    let places = places(&order);
    let edge =
        |(j, length): (usize, f64)| (places[j] as u32, (length / unit * GRID).round() / GRID);
    let graph = Csr::from_rows(n, n, |i, row| row.extend(graph.entries(order[i]).map(edge)))?;
    Ok((graph, unit, places))
}

/// The classical scaling of a square table.
struct Scaling {
    /// Unit eigenvectors that sum to 0.
    vectors: Matrix,
    /// The roots of their eigenvalues, descending; 0 where those are negligible or negative.
    lengths: Vector,
    solved: Solved<Eigh>,
}

impl Scaling {
    fn of(table: &Table, piece: Piece, cx: &Context) -> Result<Self> {
        let solver = Lobpcg::default().with_seed(piece.seed.split(1)).with_tolerance(1e-9);
        let solved = solver.solve(&Eigenproblem::new(table, piece.n_components), None, cx)?;
        let Eigh { values, vectors, .. } = &solved.solution;
        let floor = (-values[0] * NEGLIGIBLE).max(0.0);
        let lengths = values.mapv(|value| if -value > floor { (-value).sqrt() } else { 0.0 });
        Ok(Self { vectors: centred(vectors.view()), lengths, solved })
    }

    /// What −½ times the squared lengths is multiplied by to give coordinates.
    fn weights(&self) -> Matrix {
        &self.vectors * &self.lengths.mapv(|length| if length > 0.0 { length.recip() } else { 0.0 })
    }

    /// What centres those coordinates.
    fn offsets(&self, table: &Table, cx: &Context) -> Result<Vector> {
        let sums = table.product(self.weights().view(), cx)?;
        Ok(sums.sum_axis(Axis(0)) * (0.5 / sums.nrows() as f64))
    }
}

fn centred(x: View) -> Matrix {
    &x - &(x.sum_axis(Axis(0)) / x.nrows() as f64)
}

impl IsomapMap {
    /// The number of landmarks, or `None` if all paths were used.
    pub(crate) fn landmarks(&self) -> Option<usize> {
        match self {
            Self::Exact { .. } => None,
            Self::Landmarks { count, .. } => Some(*count),
        }
    }

    /// Fails if this map cannot have been fitted to `training`.
    pub(crate) fn check(&self, training: Training) -> Result<()> {
        match self {
            Self::Landmarks { local, .. } => local.check(training),
            Self::Exact { offsets } => {
                let (n, dim) = training.coordinates.dim();
                check_shape("Isomap's row of offsets", (1, offsets.len()), (1, dim))?;
                check_finite(
                    "Isomap's row of offsets",
                    ndarray::aview1(offsets).insert_axis(Axis(0)),
                )?;
                stored_graph::unpack(training.state, n).map(drop)
            }
        }
    }

    /// The coordinates of new rows.
    pub(crate) fn place(
        &self,
        training: Training,
        queries: &[Query],
        cx: &Context,
    ) -> Result<Matrix> {
        let offsets = match self {
            Self::Landmarks { local, .. } => return local.place(training, queries, cx),
            Self::Exact { offsets } => offsets,
        };
        let graph = stored_graph::unpack(training.state, training.coordinates.nrows())?;
        let mut weights = training.coordinates.to_owned();
        for mut column in weights.columns_mut() {
            column /= column.dot(&column).max(f64::MIN_POSITIVE);
        }
        // With r the distance to the nearest row and d = r + e, the r² of d² meets weights that sum
        // to 0. Leaving it out keeps the digits of a row that is far away.
        let beyond_nearest = |query: &Query| {
            let edges = query.indices.iter().zip(query.distances);
            edges.map(|(&j, d)| (j as usize, (d - query.distances[0]).max(0.0))).collect()
        };
        let starts: Vec<Vec<_>> = queries.iter().map(beyond_nearest).collect();
        let groups = map_shortest_paths(&graph, &starts, cx, |group, lengths| {
            let twice: Vec<f64> = group.iter().map(|&q| 2.0 * queries[q].distances[0]).collect();
            let mut sums = vec![0.0; offsets.len() * group.len()];
            for (lengths, weights) in lengths.rows().into_iter().zip(weights.rows()) {
                let lengths = lengths.to_slice().expect("a node's lengths are contiguous");
                for (sums, weight) in sums.chunks_mut(group.len()).zip(weights) {
                    for ((sum, e), twice) in sums.iter_mut().zip(lengths).zip(&twice) {
                        *sum += weight * e * (twice + e);
                    }
                }
            }
            (group.to_vec(), sums)
        })?;
        let mut placed = Matrix::zeros((queries.len(), offsets.len()));
        for (group, sums) in groups {
            for (k, sums) in sums.chunks(group.len()).enumerate() {
                group
                    .iter()
                    .zip(sums)
                    .for_each(|(&q, sum)| placed[[q, k]] = offsets[k] - 0.5 * sum);
            }
        }
        super::local::finite(placed)
    }
}
