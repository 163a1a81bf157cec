//! Whether an embedding puts each row beside its neighbours, against a picture with its rows shuffled.

use levelset_core::batch::{fill_rows, row};
use levelset_core::small::squared_distance;
use levelset_core::stats::{mean_and_deviation, quantile};
use levelset_core::{Context, Matrix, Partition, Result, Seed, Vector, View};
use levelset_graph::Neighbors;
use ndarray::{Array2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The neighbours that a row is judged by. Few rows get fewer, so that neighbours are not most of the data.
const NEIGHBORS: usize = 10;
/// The random rows that a row's neighbours are ranked among.
const REFERENCES: usize = 512;
/// The rows and the shuffles of the test of the whole picture.
const TESTED_ROWS: usize = 1000;
const SHUFFLES: usize = 64;
/// The standard deviations of the shuffles by which the picture must beat them: about one chance in ten thousand.
const DEVIATIONS: f64 = 3.75;
/// A picture that is no nearer than this to its neighbours, against shuffles, shows nothing of use.
const MOST_MISPLACEMENT: f64 = 0.9;

/// How near an embedding keeps each row's neighbours in the data, in a few numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Placement {
    /// Neighbours lie nearer than in any shuffle of the embedding's rows.
    pub better_than_chance: bool,
    /// The mean of the rows' misplacement.
    pub misplacement: f64,
    /// The number of rows with a misplacement of [`MISPLACED`](Self::MISPLACED) or more.
    pub misplaced_rows: usize,
}

impl Placement {
    /// From this misplacement, a fifth of all the rows lie nearer to a row than its neighbours do.
    pub const MISPLACED: f64 = 0.4;

    /// The nearest rows in the data of each row, which is a copy of its row of `sources` among those of `lists`.
    /// Of equal rows the first is named, and a row itself stands for none.
    pub(crate) fn neighbors(lists: &Neighbors, sources: &[Option<u32>]) -> Array2<u32> {
        let mut firsts = vec![None; lists.len()];
        for (row, source) in sources.iter().enumerate().filter_map(|own| Some((own.0, (*own.1)?))) {
            firsts[source as usize].get_or_insert(row as u32);
        }
        let nearest = |row: usize, rank: usize| {
            firsts[*lists.row(sources[row]? as usize).0.get(rank)? as usize]
        };
        let shape = (sources.len(), NEIGHBORS.min(lists.len() / 4).max(1));
        Array2::from_shape_fn(shape, |(row, rank)| nearest(row, rank).unwrap_or(row as u32))
    }

    /// The summary, and each row's misplacement: twice the share of the rows that lie nearer to it than its median
    /// neighbour does. That is 0 at best, and 1 on average if the rows are shuffled.
    ///
    /// `y` places the rows of `lists`. The rows judged are at `places`, and each is a copy of its row of `sources`.
    pub(crate) fn of(
        lists: &Neighbors,
        y: View,
        places: View,
        sources: &[Option<u32>],
        seed: Seed,
        cx: &Context,
    ) -> Result<(Self, Vector)> {
        let (n, y, places) = (
            y.nrows(),
            y.as_standard_layout().into_owned(),
            places.as_standard_layout().into_owned(),
        );
        let k = NEIGHBORS.min(n / 4).max(1);
        let neighbors = |i: usize| lists.row(i).0.iter().take(k).map(|&j| j as usize);
        let references = seed.split(0).random().distinct(n, REFERENCES);
        let spots = y.select(Axis(0), &references);
        let by_row = fill_rows(
            (sources.len(), 1),
            "placing rows",
            cx,
            || (),
            |(), i, out| {
                let Some(source) = sources[i].map(|source| source as usize) else {
                    return out.fill(f64::NAN);
                };
                let reach = quantile(
                    neighbors(source).map(|j| squared_distance(row(&places, i), row(&y, j))),
                    0.5,
                );
                let others = references.iter().zip(0..).filter(|own| *own.0 != source);
                // Twice the nearer ones, with a tie as a half.
                let halves = |(_, at): (&usize, usize)| {
                    let apart = squared_distance(row(&places, i), row(&spots, at));
                    u32::from(apart < reach) + u32::from(apart <= reach)
                };
                out[0] = f64::from(others.map(halves).sum::<u32>()) / references.len() as f64;
            },
        )?;
        let by_row = by_row.remove_axis(Axis(1));
        let known = || by_row.iter().filter(|value| !value.is_nan());
        let misplacement = known().sum::<f64>() / known().count() as f64;
        let tested = seed.split(1).random().distinct(n, TESTED_ROWS);
        let ends = tested.iter().flat_map(|&i| neighbors(i).flat_map(move |j| [i, j]));
        let summary = Self {
            better_than_chance: misplacement < MOST_MISPLACEMENT
                && beats_shuffles(ends.collect(), &y, seed.split(2)),
            misplacement,
            misplaced_rows: known().filter(|&&value| value >= Self::MISPLACED).count(),
        };
        Ok((summary, by_row))
    }
}

/// Whether the pairs of rows whose `ends` are listed in turn are nearer in `y` than when its rows are shuffled.
/// Each pair counts by the rank of its distance among those of random pairs.
fn beats_shuffles(ends: Vec<usize>, y: &Matrix, seed: Seed) -> bool {
    let (n, mut random) = (y.nrows(), seed.random());
    let mut usual: Vec<f64> = (0..REFERENCES)
        .map(|_| squared_distance(row(y, random.index(n)), row(y, random.index(n))))
        .collect();
    usual.sort_unstable_by(f64::total_cmp);
    let (ends, rows) = Partition::of(ends);
    let total_rank = |rows: &[usize]| {
        let apart = |pair: &[u32]| {
            squared_distance(row(y, rows[pair[0] as usize]), row(y, rows[pair[1] as usize]))
        };
        ends.labels()
            .chunks_exact(2)
            .map(apart)
            .map(|own| usual.partition_point(|&other| other < own))
            .sum::<usize>() as f64
    };
    let shuffled = (0..SHUFFLES)
        .into_par_iter()
        .map(|k| total_rank(&seed.split(k).random().distinct(n, rows.len())));
    let (mean, deviation) = mean_and_deviation(Vector::from(shuffled.collect::<Vec<_>>()).view());
    total_rank(&rows) < mean - DEVIATIONS * deviation
}
