//! Whether neighbouring clusters stand out from a single cluster that has been cut in two.
//!
//! A certificate cannot tell, since the best cut of an oblong blob is unique too. `docs/certify.md` has the tests.

mod graph;
mod valley;

use levelset_core::batch::check_shape;
use levelset_core::small::squared_distance;
use levelset_core::{Context, Matrix, Partition, Result, Seed, View};
use ndarray::{Array1, ArrayView1, Axis};
use rayon::prelude::*;

pub use graph::indistinct_in_graph;

/// The log likelihood ratio that a valley needs. The best cut of uniform points, which of all single clusters
/// are the likeliest to show one, stays below it about 19 times in 20.
const EVIDENCE: f64 = 4.0;
/// The rows that are tested of the smaller of two clusters. The larger is thinned alike.
const MOST_ROWS: usize = 2000;
/// A column with fewer values is a set of classes, whose gaps are real.
const LEAST_LEVELS: usize = 5;
const PROBED_ROWS: usize = 2000;

/// Two neighbouring clusters of the rows of `x` with no valley of the density between them, if there are any: the
/// pair with the least evidence of one. A cluster of under three rows cannot show a valley.
///
/// ```
/// use levelset_core::{Context, Matrix, Partition, Seed};
/// use levelset_validate::indistinct_in_points;
///
/// let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let halves = Partition::new((0..100).map(|row| row / 50).collect())?;
/// let line = |gap: f64| Matrix::from_shape_fn((100, 1), |(row, _)| row as f64 + gap * (row / 50) as f64);
/// assert_eq!(indistinct_in_points(line(0.0).view(), &halves, Seed::new(0), &cx)?, Some([0, 1]));
/// assert_eq!(indistinct_in_points(line(20.0).view(), &halves, Seed::new(0), &cx)?, None);
/// # Ok::<(), levelset_core::Error>(())
/// ```
///
/// # Errors
/// If there is not one label for each row.
pub fn indistinct_in_points(
    x: View,
    partition: &Partition,
    seed: Seed,
    cx: &Context,
) -> Result<Option<[usize; 2]>> {
    check_shape("the labels", (partition.len(), 1), (x.nrows(), 1))?;
    let mut members = vec![Vec::new(); partition.n_clusters()];
    partition.labels().iter().zip(0..).for_each(|(&k, row)| members[k as usize].push(row));
    let centre = |rows: &Vec<usize>| {
        let spaced = rows.iter().step_by(rows.len().div_ceil(MOST_ROWS));
        let count = spaced.len() as f64;
        (spaced.fold(Array1::zeros(x.ncols()), |sum, &row| sum + x.row(row)) / count).to_vec()
    };
    let centres: Vec<Vec<f64>> = members.par_iter().map(centre).collect();
    let probed = x.select(Axis(0), &seed.random().distinct(x.nrows(), PROBED_ROWS));
    let steps: Array1<f64> = probed.columns().into_iter().map(rounding_step).collect();
    let evidence = |(number, [a, b]): (usize, [usize; 2])| {
        cx.check_cancelled()?;
        let mut random = seed.split(number).random();
        let share = MOST_ROWS as f64 / members[a].len().min(members[b].len()) as f64;
        let [first, second] = [a, b].map(|k| -> Matrix {
            let rows = &members[k];
            let kept = random.distinct(rows.len(), (share * rows.len() as f64) as usize);
            let mut points = x.select(Axis(0), &Vec::from_iter(kept.iter().map(|&at| rows[at])));
            // Rounded values are spread over their step, or the gaps between them would pass for valleys.
            for (mut column, &step) in
                points.columns_mut().into_iter().zip(&steps).filter(|own| *own.1 > 0.0)
            {
                column.mapv_inplace(|value| value + step * random.uniform(-0.5, 0.5));
            }
            points
        });
        Ok((valley::evidence(first, second), [a, b]))
    };
    let pairs = neighbours(&centres).into_par_iter().enumerate().map(evidence);
    let weakest = pairs.collect::<Result<Vec<_>>>()?.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    Ok(weakest.filter(|pair| pair.0 < EVIDENCE).map(|pair| pair.1))
}

/// The least difference between the values of a column in which they repeat, and otherwise 0.
fn rounding_step(column: ArrayView1<f64>) -> f64 {
    let mut levels = column.to_vec();
    levels.sort_unstable_by(f64::total_cmp);
    levels.dedup();
    if levels.len() < LEAST_LEVELS || 2 * levels.len() > column.len() {
        return 0.0;
    }
    levels.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min)
}

/// Each centre with its nearest few, unless a third lies in the ball between them (Gabriel's graph).
fn neighbours(centres: &[Vec<f64>]) -> Vec<[usize; 2]> {
    const NEAREST: usize = 6;
    let apart = |a: usize, b: usize| squared_distance(&centres[a], &centres[b]);
    let of_centre = |a: usize| {
        let mut others: Vec<(f64, usize)> =
            (0..centres.len()).filter(|&b| b != a).map(|b| (apart(a, b), b)).collect();
        others.sort_by(|p, q| p.0.total_cmp(&q.0));
        others.truncate(NEAREST);
        let is_clear = |&&(span, b): &&(f64, usize)| {
            others.iter().all(|&(near, c)| c == b || near + apart(c, b) >= span)
        };
        Vec::from_iter(others.iter().filter(is_clear).map(|&(_, b)| [a.min(b), a.max(b)]))
    };
    let mut pairs: Vec<[usize; 2]> =
        (0..centres.len()).into_par_iter().flat_map_iter(of_centre).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}
