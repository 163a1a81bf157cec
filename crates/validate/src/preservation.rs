//! Trustworthiness and continuity (Venna and Kaski, 2001).

use levelset_core::batch::{check_finite, check_shape, fill_rows};
use levelset_core::{Context, Error, Matrix, Points, Result, Seed, View, setters};
use serde::{Deserialize, Serialize};

/// Wider data is sampled more thinly, so that its distances cost no more.
const WIDE: f64 = 100.0;
const LEAST_SAMPLE: usize = 1000;

/// Scores how well an embedding keeps each row's nearest neighbours. Unlike a local metric, this sees
/// distant parts that are folded together.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Preservation {
    /// The size of a neighbourhood; 10 by default. It is lowered to under half of the rows.
    pub n_neighbors: usize,
    /// Larger data is scored among a random sample of this many rows, or of fewer past 100 columns;
    /// 5,000 by default. Its neighbourhoods are then wider than those of the whole data.
    pub max_rows: usize,
    /// Decides the sample.
    pub seed: Seed,
}

impl Default for Preservation {
    fn default() -> Self {
        Self { n_neighbors: 10, max_rows: 5000, seed: Seed::default() }
    }
}

/// Both scores are 1 at best, and about 0.5 for a random embedding. Rows at equal distances share
/// the better rank.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Preserved {
    /// Falls when neighbours in the embedding are far apart in the data: folds.
    pub trustworthiness: f64,
    /// Falls when neighbours in the data are far apart in the embedding: tears.
    pub continuity: f64,
    /// The size of a neighbourhood.
    pub scored_neighbors: usize,
    /// The rows that were scored.
    pub scored_rows: usize,
    /// The two scores of each of those rows, in their order in the data. They are not stored.
    #[serde(skip)]
    pub by_row: Matrix,
}

fn squared_distances(x: &Matrix, row: usize, out: &mut [f64]) {
    let cells = x.as_slice().expect("gathered rows are contiguous");
    let own = &cells[row * x.ncols()..][..x.ncols()];
    for (out, other) in out.iter_mut().zip(cells.chunks_exact(x.ncols())) {
        *out = levelset_core::small::squared_distance(own, other);
    }
}

/// How far beyond `k`, in all, the `k` nearest by `near` rank by `judged`.
fn excess_rank(near: &[f64], judged: &[f64], k: usize, order: &mut Vec<usize>) -> usize {
    order.clear();
    order.extend(0..near.len());
    order.select_nth_unstable_by(k, |&a, &b| near[a].total_cmp(&near[b]).then(a.cmp(&b)));
    let rank = |j: usize| 1 + judged.iter().filter(|&&distance| distance < judged[j]).count();
    order[..k].iter().map(|&j| rank(j).saturating_sub(k)).sum()
}

impl Preservation {
    setters! {
        with_n_neighbors n_neighbors: usize,
        with_max_rows max_rows: usize,
        with_seed seed: Seed,
    }

    /// The rows that are scored in data of this shape, ascending.
    #[doc(hidden)]
    pub fn sample(&self, rows: usize, columns: usize) -> Vec<usize> {
        let share = (WIDE / columns.max(1) as f64).sqrt().min(1.0);
        let count = ((self.max_rows as f64 * share) as usize).max(LEAST_SAMPLE.min(self.max_rows));
        let mut sample = self.seed.random().distinct(rows, count);
        sample.sort_unstable();
        sample
    }

    /// Scores `embedding` against the Euclidean distances between the rows of `data`.
    ///
    /// # Errors
    /// If their rows differ in number or are fewer than three, or a value is not finite.
    pub fn measure(&self, data: Points, embedding: View, cx: &Context) -> Result<Preserved> {
        check_shape(
            "the data",
            (data.nrows(), data.ncols()),
            (embedding.nrows(), data.ncols().max(1)),
        )?;
        data.check_finite("the data")?;
        let sample = self.sample(data.nrows(), data.ncols());
        let x = data.gather(&sample);
        self.score(&sample, embedding, cx, |row, out| squared_distances(&x, row, out))
    }

    /// Scores `embedding` against a full square matrix of `distances`.
    ///
    /// # Errors
    /// As [`measure`](Self::measure).
    pub fn measure_distances(
        &self,
        distances: View,
        embedding: View,
        cx: &Context,
    ) -> Result<Preserved> {
        let n = embedding.nrows();
        check_shape("the matrix of distances", distances.dim(), (n, n))?;
        check_finite("the matrix of distances", distances)?;
        let sample = self.sample(n, 1);
        self.score(&sample, embedding, cx, |row, out| {
            out.iter_mut().zip(&sample).for_each(|(out, &j)| *out = distances[[sample[row], j]]);
        })
    }

    fn score(
        &self,
        sample: &[usize],
        embedding: View,
        cx: &Context,
        in_data: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Result<Preserved> {
        check_shape(
            "the embedding",
            embedding.dim(),
            (embedding.nrows(), embedding.ncols().max(1)),
        )?;
        check_finite("the embedding", embedding)?;
        if self.n_neighbors == 0 {
            return Err(Error::parameter("the number of neighbours", 0, "at least 1"));
        }
        let (n, y) = (sample.len(), Points::from(embedding).gather(sample));
        if n < 3 {
            return Err(Error::parameter("the number of rows to score", n, "at least 3"));
        }
        let k = self.n_neighbors.min((n - 1) / 2);
        let worst = (k * (2 * n - 3 * k - 1)) as f64 / 2.0;
        let scratch = || (vec![0.0; n], vec![0.0; n], Vec::new());
        let by_row = fill_rows(
            (n, 2),
            "ranking neighbours",
            cx,
            scratch,
            |(data, embedded, order), row, out| {
                in_data(row, data);
                squared_distances(&y, row, embedded);
                (data[row], embedded[row]) = (f64::INFINITY, f64::INFINITY);
                out[0] = 1.0 - excess_rank(embedded, data, k, order) as f64 / worst;
                out[1] = 1.0 - excess_rank(data, embedded, k, order) as f64 / worst;
            },
        )?;
        let mean = |column: usize| by_row.column(column).sum() / n as f64;
        Ok(Preserved {
            trustworthiness: mean(0),
            continuity: mean(1),
            scored_neighbors: k,
            scored_rows: n,
            by_row,
        })
    }
}
