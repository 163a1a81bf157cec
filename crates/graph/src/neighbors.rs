use levelset_core::{Csr, Error, Result, Row, message};
use rayon::prelude::*;

/// For each row, some other rows and their distances, nearest first and ties by index.
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbors {
    pub(crate) starts: Vec<usize>,
    pub(crate) indices: Vec<u32>,
    pub(crate) distances: Vec<f64>,
    /// The number of points that the indices count.
    pub(crate) points: usize,
}

impl Neighbors {
    /// No rows yet, for indices below `points`.
    pub(crate) fn among(points: usize) -> Self {
        Self { starts: vec![0], indices: Vec::new(), distances: Vec::new(), points }
    }

    /// Makes room for so many more entries.
    pub(crate) fn reserve(&mut self, entries: usize) {
        self.indices.reserve_exact(entries);
        self.distances.reserve_exact(entries);
    }

    /// Adds a row, which must be in order.
    pub(crate) fn push(&mut self, row: impl IntoIterator<Item = (usize, f64)>) {
        for (j, distance) in row {
            self.indices.push(j as u32);
            self.distances.push(distance);
        }
        self.starts.push(self.indices.len());
    }

    /// These `rows`, each nearest first, whose indices are below `points`.
    #[doc(hidden)]
    pub fn of_sorted(points: usize, rows: Vec<Vec<(usize, f64)>>) -> Self {
        let mut lists = Self::among(points);
        rows.into_iter().for_each(|row| lists.push(row));
        lists
    }

    /// Takes each stored entry of a square matrix as a distance, stored zeros included. An entry
    /// counts for both of its rows, the smaller if both are given. The diagonal is ignored.
    ///
    /// # Errors
    /// If the matrix is not square, or an entry is negative or not finite.
    pub fn from_distances(matrix: &Csr) -> Result<Self> {
        let (rows, columns) = matrix.shape();
        if rows != columns {
            return Err(Error::input(format!(
                "the matrix of distances is {rows} × {columns}, but must be square"
            )));
        }
        let mut given = Self::among(rows);
        for i in 0..rows {
            if let Some((j, value)) =
                matrix.entries(i).find(|e| !(0.0..f64::INFINITY).contains(&e.1))
            {
                return Err(Error::input(message![
                    "the distance at row ",
                    Row(i),
                    ", column {j} (counting from 0) is {value}, but must be finite and not negative"
                ]));
            }
            given.push(matrix.entries(i).filter(|entry| entry.0 != i));
        }
        let (both, mut sorted) = (given.graph()?, Self::among(rows));
        for i in 0..rows {
            let mut row: Vec<_> = both.entries(i).collect();
            row.sort_by(|a, b| a.1.total_cmp(&b.1));
            sorted.push(row);
        }
        Ok(sorted)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The neighbours of row `i`, and their distances.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn row(&self, i: usize) -> (&[u32], &[f64]) {
        let span = self.starts[i]..self.starts[i + 1];
        (&self.indices[span.clone()], &self.distances[span])
    }

    /// The `(neighbour, distance)` pairs of row `i`.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn entries(&self, i: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + '_ {
        let (indices, distances) = self.row(i);
        indices.iter().zip(distances).map(|(&j, &distance)| (j as usize, distance))
    }

    /// Keeps the nearest `count(i)` neighbours of each row `i`.
    #[must_use]
    #[doc(hidden)]
    pub fn truncated(&self, count: impl Fn(usize) -> usize) -> Self {
        let mut kept = Self::among(self.points);
        kept.reserve((0..self.len()).map(|i| count(i).min(self.row(i).0.len())).sum());
        for i in 0..self.len() {
            let (indices, distances) = self.row(i);
            let count = count(i).min(indices.len());
            kept.indices.extend_from_slice(&indices[..count]);
            kept.distances.extend_from_slice(&distances[..count]);
            kept.starts.push(kept.indices.len());
        }
        kept
    }

    /// Keeps the neighbours `j` of each row `i` for which `keep(i, j)`.
    #[must_use]
    #[doc(hidden)]
    pub fn filtered(&self, keep: impl Fn(usize, usize) -> bool) -> Self {
        let mut kept = Self::among(self.points);
        (0..self.len()).for_each(|i| kept.push(self.entries(i).filter(|entry| keep(i, entry.0))));
        kept
    }

    /// Every `(row, neighbour)` pair.
    #[doc(hidden)]
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        (0..self.len()).flat_map(|i| self.row(i).0.iter().map(move |&j| (i, j as usize)))
    }

    /// Fails unless these are the neighbours of so many points among themselves.
    #[doc(hidden)]
    pub fn check_among(&self, points: usize) -> Result<()> {
        if (self.len(), self.points) == (points, points) {
            return Ok(());
        }
        Err(Error::input(format!(
            "the neighbours are those of {} rows among {} points, but must be those of the {points} \
             points themselves",
            self.len(),
            self.points
        )))
    }

    /// The neighbours among the distinct `rows` alone, numbered by their place in that list.
    ///
    /// # Panics
    /// If there is no such row.
    #[must_use]
    #[doc(hidden)]
    pub fn select(&self, rows: &[usize]) -> Self {
        self.divided(&[rows]).swap_remove(0)
    }

    /// [`select`](Self::select) for each of several disjoint `groups` of rows.
    ///
    /// # Panics
    /// If there is no such row.
    #[doc(hidden)]
    pub fn divided(&self, groups: &[impl AsRef<[usize]>]) -> Vec<Self> {
        let mut places = vec![u32::MAX; self.points.max(self.len())];
        let select = |rows: &[usize]| {
            rows.iter().enumerate().for_each(|(place, &row)| places[row] = place as u32);
            let kept = self.renumbered(rows, &places);
            rows.iter().for_each(|&row| places[row] = u32::MAX);
            kept
        };
        groups.iter().map(AsRef::as_ref).map(select).collect()
    }

    /// The lists of `rows`, with each neighbour's place for its index, or without it if it has none.
    fn renumbered(&self, rows: &[usize], places: &[u32]) -> Self {
        let run = |rows: &[usize]| {
            let (mut kept, mut entries) = (Self::among(0), Vec::new());
            for &row in rows {
                let placed = self.entries(row).map(|(j, distance)| (places[j] as usize, distance));
                entries.extend(placed.filter(|entry| entry.0 != u32::MAX as usize));
                let ties = entries.chunk_by_mut(|a, b| a.1 == b.1);
                ties.filter(|tie| tie.len() > 1).for_each(|tie| tie.sort_unstable_by_key(|e| e.0));
                kept.push(entries.drain(..));
            }
            kept
        };
        let mut all = Self::among(rows.len());
        all.reserve(rows.iter().map(|&row| self.row(row).0.len()).sum());
        // A batch at a time, so that the lists are never held twice.
        for batch in rows.chunks(1 << 14) {
            for kept in batch.par_chunks(512).map(run).collect::<Vec<_>>() {
                let before = all.indices.len();
                all.starts.extend(kept.starts[1..].iter().map(|start| before + start));
                all.indices.extend(kept.indices);
                all.distances.extend(kept.distances);
            }
        }
        all
    }

    /// The symmetric matrix of distances, with an edge wherever either row lists the other.
    ///
    /// # Errors
    /// If the rows are queries, and not the points themselves.
    pub fn graph(&self) -> Result<Csr> {
        let n = self.len();
        self.check_among(self.points)?;
        // Most edges are listed from both ends, so only the others need turning round.
        let listed = |j: usize, i: usize| self.row(j).0.iter().position(|&own| own as usize == i);
        let shorter = |i: usize, (j, distance): (usize, f64)| {
            listed(j, i).is_none_or(|at| distance < self.row(j).1[at])
        };
        let turned = (0..n).into_par_iter().flat_map_iter(|i| {
            let one_way = self.entries(i).filter(move |&entry| shorter(i, entry));
            one_way.map(move |(j, distance)| (j as u32, i as u32, distance))
        });
        let turned = Csr::from_triplets(n, n, turned.collect::<Vec<_>>())?;
        Csr::from_rows(n, n, |i, row| {
            row.extend(self.entries(i).chain(turned.entries(i)).map(|(j, d)| (j as u32, d)));
            row.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            row.dedup_by_key(|entry| entry.0);
        })
    }
}
