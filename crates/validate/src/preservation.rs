//! Trustworthiness and continuity (Venna and Kaski, 2001).

use derive_setters::Setters;
use levelset_core::batch::{check_finite, check_shape, fill_rows, row};
use levelset_core::small::squared_distance;
use levelset_core::{Context, Error, Matrix, Partition, Points, Result, Seed, View};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::orientation::orientation_changes;

/// Wider data is sampled more thinly, so that its distances cost no more.
const WIDE: f64 = 100.0;
const LEAST_SAMPLE: usize = 1000;

/// Scores how well an embedding keeps each row's nearest neighbours. Unlike a local metric, this sees
/// distant parts that are folded together.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[serde(default)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Preservation {
    /// The neighbours that trustworthiness and continuity count. It is lowered to under half of the rows.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().n_neighbors, alias = "n-neighbours", value_name = "K"))]
    pub n_neighbors: usize,
    /// Larger data is scored among a random sample of this many rows, or of fewer past 100 columns;
    /// 5,000 by default. Its neighbourhoods are then wider than those of the whole data.
    #[cfg_attr(feature = "cli", arg(skip = Self::default().max_rows))]
    pub max_rows: usize,
    /// Decides the sample.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub seed: Seed,
}

impl Default for Preservation {
    fn default() -> Self {
        Self { n_neighbors: 10, max_rows: 5000, seed: Seed::default() }
    }
}

/// Both scores are 1 at best, and about 0.5 for a random embedding. Copies of a row count once. Rows at equal
/// distances share their mean rank, unless they are tied on the other side too.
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
    /// How often the embedding turns the data over, as a twisted ribbon or a folded sheet does. `None` if it has one
    /// coordinate or over three, or the data is not a sheet of as many dimensions.
    #[serde(default)]
    pub orientation_changes: Option<usize>,
    /// The two scores of each of those rows, in their order in the data. They are not stored.
    #[serde(skip)]
    pub by_row: Matrix,
}

/// How far beyond `k`, in all, the `k` nearest by `near` rank by `judged`.
fn excess_rank(near: &[f64], judged: &[f64], k: usize, order: &mut Vec<usize>) -> f64 {
    order.clear();
    order.extend(0..near.len());
    order.select_nth_unstable_by(k, |&a, &b| near[a].total_cmp(&near[b]).then(a.cmp(&b)));
    let rank = |j: usize| {
        // Counted in halves, and without a branch, which lets the compiler vectorise it.
        let halves = |(&judged_other, &near_other): (&f64, &f64)| {
            2 * usize::from(judged_other < judged[j])
                + usize::from((judged_other == judged[j]) & (near_other != near[j]))
        };
        1.0 + judged.iter().zip(near).map(halves).sum::<usize>() as f64 / 2.0
    };
    order[..k].iter().map(|&j| (rank(j) - k as f64).max(0.0)).sum()
}

impl Preservation {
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
        let bits = |row: ndarray::ArrayView1<f64>| row.mapv(|value| (value + 0.0).to_bits());
        let (copies, _) = Partition::of(x.rows().into_iter().map(bits));
        self.score(&sample, copies, embedding, cx, |i, j| squared_distance(row(&x, i), row(&x, j)))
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
        let in_data = |i: usize, j: usize| distances[[sample[i], sample[j]]].powi(2);
        let first_copy = |i: usize| (0..i).find(|&j| in_data(i, j) == 0.0).unwrap_or(i);
        let (copies, _) = Partition::of((0..sample.len()).map(first_copy));
        self.score(&sample, copies, embedding, cx, in_data)
    }

    /// `in_data` gives the squared distance between two places in the `sample`, whose equal rows are `copies`.
    fn score(
        &self,
        sample: &[usize],
        copies: Partition,
        embedding: View,
        cx: &Context,
        in_data: impl Fn(usize, usize) -> f64 + Sync,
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
        let (n, firsts) = (copies.n_clusters(), copies.firsts());
        if n < 3 {
            return Err(Error::input(format!(
                "there are {n} distinct rows to score, but it takes at least 3"
            )));
        }
        let y = Points::from(embedding)
            .gather(&Vec::from_iter(firsts.iter().map(|&place| sample[place])));
        let in_data = |i: usize, j: usize| in_data(firsts[i], firsts[j]);
        let k = self.n_neighbors.min((n - 1) / 2);
        let worst = (k * (2 * n - 3 * k - 1)) as f64 / 2.0;
        let scratch = || (vec![0.0; n], vec![0.0; n], Vec::new());
        let by_row = fill_rows(
            (n, 2),
            "ranking neighbours",
            cx,
            scratch,
            |(data, embedded, order), own, out| {
                for other in 0..n {
                    (data[other], embedded[other]) =
                        (in_data(own, other), squared_distance(row(&y, own), row(&y, other)));
                }
                (data[own], embedded[own]) = (f64::INFINITY, f64::INFINITY);
                out[0] = 1.0 - excess_rank(embedded, data, k, order) / worst;
                out[1] = 1.0 - excess_rank(data, embedded, k, order) / worst;
            },
        )?;
        let mean = |column: usize| by_row.column(column).sum() / n as f64;
        Ok(Preserved {
            trustworthiness: mean(0),
            continuity: mean(1),
            scored_neighbors: k,
            scored_rows: sample.len(),
            orientation_changes: orientation_changes(&in_data, y.view(), cx)?,
            by_row: by_row.select(
                Axis(0),
                &Vec::from_iter(copies.labels().iter().map(|&copy| copy as usize)),
            ),
        })
    }
}
