//! Nearest neighbours and neighbours within a radius.

mod approximate;
mod block;
mod cells;
pub(crate) mod collect;
pub(crate) mod copies;
mod descent;
pub(crate) mod exact;
mod group;
mod hall;
mod index;
mod join;
mod kernel;
mod keys;
mod lists;
mod narrowed;
mod plan;
mod projection;
pub(crate) mod rows;
mod sample;
mod scan;
mod space;
pub(crate) mod tree;
mod visits;

use derive_setters::Setters;
use levelset_core::{Context, Error, Points, Result, Seed};
use serde::{Deserialize, Serialize};

use crate::Neighbors;
use approximate::Approximate;
use exact::Exact;
pub use index::Index;
pub use kernel::prefetch;
use rows::Rows;
pub use rows::unit_rows;

/// How far apart two rows are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Distance {
    /// `‖a − b‖`.
    #[default]
    Euclidean,
    /// The chord between the rows once [`unit_rows`] has scaled them: `√(2 − 2·cos θ)`.
    Cosine,
}

/// How neighbours are found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum SearchMethod {
    /// The tree for a few columns. Otherwise the scan, unless a trial on some rows counts more work
    /// than the approximate search would do. Always exact up to 50,000 rows.
    #[default]
    Auto,
    /// Exact, by a k-d tree on a copy of the data.
    Tree,
    /// Exact, by blocked products that skip what the leading principal axes rule out. Nearly linear
    /// in the rows if they lie close to a manifold of low dimension, and quadratic at worst.
    Scan,
    /// Each row is compared with the K-means cells around it. Where that would take too many,
    /// neighbour descent (Dong, Charikar and Li, 2011) does the rest. A search by radius, or among too
    /// few distinct rows (about `8·max(k, 24)`), is exact all the same.
    Approximate,
}

/// Finds the neighbours of each row among the others.
///
/// Distances come from true differences in double precision, so they are symmetric and are 0 between
/// equal rows. An exact method gives what comparing all pairs would, with ties going to the lower
/// index. No result depends on the number of threads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct NeighborSearch {
    /// How to search.
    pub method: SearchMethod,
    /// How to measure.
    pub distance: Distance,
    /// The source of the approximate search's choices.
    pub seed: Seed,
    /// The share of true neighbours that the approximate search works towards, 0.95 by default.
    pub recall: f64,
}

/// Neighbours, and how they were found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// The neighbours of each row.
    pub neighbors: Neighbors,
    /// The method used, which is never [`SearchMethod::Auto`].
    pub method: SearchMethod,
    /// The share of true neighbours found on a sample of rows, or `None` if the search was exact.
    /// It is below the target if the search gave up.
    pub recall: Option<f64>,
}

impl Default for NeighborSearch {
    fn default() -> Self {
        Self {
            method: SearchMethod::Auto,
            distance: Distance::Euclidean,
            seed: Seed::default(),
            recall: 0.95,
        }
    }
}

impl NeighborSearch {
    /// The `k` nearest other rows of each row.
    ///
    /// # Errors
    /// If `k` is 0, is not below the number of rows or would give over 10⁹ entries; if a value is not
    /// finite or too large to square; or if a row is zero under cosine distance.
    pub fn nearest(&self, points: Points, k: usize, cx: &Context) -> Result<Found> {
        let rows = self.rows(points)?;
        if !(1..rows.len()).contains(&k) {
            let expected = format!("at least 1, and less than the number of rows ({})", rows.len());
            return Err(Error::parameter("n_neighbors", k, expected));
        }
        lists::check_count(rows.len(), k)?;
        let exact = Exact::new(&rows, self.method, cx)?;
        let approximate =
            Approximate { exact: &exact, rows: &rows, k, seed: self.seed, target: self.recall, cx };
        let automatic = self.method == SearchMethod::Auto;
        if approximate.is_possible()
            && (self.method == SearchMethod::Approximate
                || automatic && approximate.is_cheaper()?)
            && let Some((neighbors, recall)) = approximate.run(automatic)?
        {
            return Ok(Found {
                neighbors,
                method: SearchMethod::Approximate,
                recall: Some(recall),
            });
        }
        let neighbors = exact.own_nearest(rows.len(), k, |collectors| {
            exact.run(&rows, (&rows, &exact.tree), collectors, lists::STAGE, cx)
        })?;
        Ok(Found { neighbors, method: exact.method(), recall: None })
    }

    /// The other rows at most `radius` from each row, exactly.
    ///
    /// # Errors
    /// If the points are unusable, as for [`nearest`](Self::nearest), or the radius is negative, not
    /// finite or would give more than about 2·10⁸ entries. The error then names one that fits.
    pub fn within(&self, points: Points, radius: f64, cx: &Context) -> Result<Found> {
        let rows = self.rows(points)?;
        lists::check_radius(&rows, &rows, radius, cx)?;
        let method = Some(self.method).filter(|&method| method != SearchMethod::Approximate);
        let exact = Exact::new(&rows, method.unwrap_or_default(), cx)?;
        let neighbors = exact.within(&rows, None, radius, cx)?;
        Ok(Found { neighbors, method: exact.method(), recall: None })
    }

    fn rows<'a>(&self, points: Points<'a>) -> Result<Rows<'a>> {
        if !(self.recall > 0.0 && self.recall <= 1.0) {
            return Err(Error::parameter("recall", self.recall, "above 0 and at most 1"));
        }
        match self.distance {
            Distance::Euclidean => Rows::checked(points),
            Distance::Cosine => Rows::unit(points),
        }
    }
}
