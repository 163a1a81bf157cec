//! Turns what collectors gather into [`Neighbors`], and refuses lists that would not fit.

use levelset_core::{Context, Error, Result, Seed};
use rayon::prelude::*;

use super::collect::{Ball, Collector, NO_ROW, Nearest, pick};
use super::exact::Exact;
use super::rows::Rows;
use super::tree::Tree;
use crate::Neighbors;

pub(super) const STAGE: &str = "finding neighbours";
/// The most entries that a search by count returns, at 12 bytes each.
const MOST_NEAREST: usize = 1_000_000_000;
/// The most entries that a search by radius may be expected to return. They peak at 30 to 45 bytes.
const MOST_WITHIN: f64 = 2e8;

/// Fails unless `k` neighbours of each of `rows` queries fit in memory.
pub(super) fn check_count(rows: usize, k: usize) -> Result<()> {
    if rows.saturating_mul(k) > MOST_NEAREST {
        let expected = format!("at most {} for {rows} rows, to fit in memory", MOST_NEAREST / rows);
        return Err(Error::parameter("n_neighbors", k, expected));
    }
    Ok(())
}

/// Room for those neighbours.
fn blank(rows: usize, k: usize, points: usize) -> Result<Neighbors> {
    check_count(rows, k)?;
    let starts = (0..=rows).map(|i| i * k).collect();
    Ok(Neighbors { starts, indices: vec![0; rows * k], distances: vec![0.0; rows * k], points })
}

impl Exact {
    /// The `k` nearest other rows of each point. `fill` offers rows to the collectors of the
    /// distinct ones, which are in the tree's order.
    pub(super) fn own_nearest(
        &self,
        rows: usize,
        k: usize,
        fill: impl FnOnce(&mut [Nearest]) -> Result<()>,
    ) -> Result<Neighbors> {
        let mut found = blank(rows, k, rows)?;
        let lists = found.indices.chunks_mut(k).zip(found.distances.chunks_mut(k)).zip(0..);
        let collectors = lists.map(|(lists, own)| Nearest::new(lists, own, &self.copies));
        fill(&mut pick(collectors, &self.tree.rows))?;
        // A later copy has the list of the first, with the first in it and itself left out.
        let span = |row: u32| row as usize * k..(row as usize + 1) * k;
        for &first in &self.tree.rows {
            for copy in self.copies.of(first).skip(1) {
                let others = found.entries(first as usize).filter(|e| e.0 != copy as usize);
                let mut list: Vec<_> = others.map(|(j, distance)| (distance, j as u32)).collect();
                list.insert(list.partition_point(|&entry| entry < (0.0, first)), (0.0, first));
                for (at, entry) in span(copy).zip(list) {
                    (found.distances[at], found.indices[at]) = entry;
                }
            }
        }
        Ok(found)
    }

    /// The `k` nearest points to each of the `chosen` queries. With `own`, the queries
    /// are the points, and each is left out of its own list.
    pub(super) fn nearest(
        &self,
        points: &Rows,
        (queries, chosen): (&Rows, &[u32]),
        k: usize,
        own: bool,
        cx: &Context,
    ) -> Result<Neighbors> {
        let mut found = blank(chosen.len(), k, points.len())?;
        let tree = self.arrange(queries, chosen, cx)?;
        let lists = found.indices.chunks_mut(k).zip(found.distances.chunks_mut(k)).zip(chosen);
        let collectors = lists
            .map(|(lists, &row)| Nearest::new(lists, if own { row } else { NO_ROW }, &self.copies));
        self.run(points, (queries, &tree), &mut pick(collectors, &tree.sources), STAGE, cx)?;
        Ok(found)
    }

    /// The points within `radius` of each of the `queries`, or else of each point itself.
    pub(super) fn within(
        &self,
        points: &Rows,
        queries: Option<(&Rows, &Tree)>,
        radius: f64,
        cx: &Context,
    ) -> Result<Neighbors> {
        let (rows, tree) = queries.unwrap_or((points, &self.tree));
        let mut lists = vec![Vec::new(); rows.len()];
        let balls = lists.iter_mut().map(|found| Ball { found, radius, copies: &self.copies });
        self.run(points, (rows, tree), &mut pick(balls, &tree.rows), STAGE, cx)?;
        lists.par_iter_mut().for_each(|list| list.sort_unstable_by_key(|e| (e.1.to_bits(), e.0)));
        let mut sources: Vec<u32> = (0..rows.len() as u32).collect();
        if queries.is_none() {
            for &first in &tree.rows {
                self.copies.of(first).for_each(|copy| sources[copy as usize] = first);
            }
        }
        let entries = sources.iter().map(|&source| lists[source as usize].len()).sum();
        let mut found = Neighbors::among(points.len());
        found.reserve(entries);
        for (source, row) in sources.into_iter().zip(0..) {
            let own = if queries.is_none() { row } else { NO_ROW };
            let others = lists[source as usize].iter().filter(|entry| entry.0 != own);
            found.push(others.map(|&(j, distance)| (j as usize, distance)));
        }
        Ok(found)
    }
}

/// Keeps only the `k` least distances, which is enough to steer a search as [`Nearest`] would.
pub(super) struct Reach(Vec<f64>);

impl Reach {
    pub fn new(k: usize) -> Self {
        Self(vec![f64::INFINITY; k])
    }
}

impl Collector for Reach {
    fn reach(&self) -> f64 {
        self.0[self.0.len() - 1]
    }

    fn count(&self) -> Option<usize> {
        Some(self.0.len())
    }

    fn offer(&mut self, _row: u32, distance: f64) {
        self.0.insert(self.0.partition_point(|&other| other <= distance), distance);
        self.0.pop();
    }
}

/// Fails unless `radius` is valid and, going by random pairs, gives lists that fit in memory.
pub(super) fn check_radius(points: &Rows, queries: &Rows, radius: f64, cx: &Context) -> Result<()> {
    if !(0.0..f64::INFINITY).contains(&radius) {
        return Err(Error::parameter("radius", radius, "finite and not negative"));
    }
    let pairs = points.len() as f64 * queries.len() as f64;
    if pairs <= MOST_WITHIN {
        return Ok(());
    }
    // About 200 of the pairs drawn fall within a radius that is at the limit.
    let side = (200.0 * pairs / MOST_WITHIN).sqrt().clamp(256.0, 4096.0) as usize;
    let drawn = (0..side).into_par_iter().map(|batch| {
        let (mut random, mut scratch) = (Seed::default().split(batch).random(), points.scratch());
        let query = random.index(queries.len()) as u32;
        let distances = (0..side).map(|_| {
            queries.distance(query, points, random.index(points.len()) as u32, &mut scratch)
        });
        cx.check_cancelled().map(|()| distances.filter(|&d| d <= radius).collect::<Vec<_>>())
    });
    let mut near = drawn.collect::<Result<Vec<_>>>()?.concat();
    let entries_each = pairs / (side * side) as f64;
    let entries = near.len() as f64 * entries_each;
    if entries <= MOST_WITHIN {
        return Ok(());
    }
    let fitting = (0.5 * MOST_WITHIN / entries_each) as usize;
    // The margin keeps the radius below a tied distance, even when printed to three digits.
    let cure = match 0.99 * *near.select_nth_unstable_by(fitting, f64::total_cmp).1 {
        0.0 => "so many rows are equal that no radius fits; remove the copies".to_owned(),
        smaller => format!("use a radius of {smaller:.2e} or less"),
    };
    Err(Error::input(format!(
        "a radius of {radius} gives about {entries:.1e} pairs of neighbours, but at most \
         {MOST_WITHIN:e} are allowed; {cure}, or ask for a number of neighbours"
    )))
}
