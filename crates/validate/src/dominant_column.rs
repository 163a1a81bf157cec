//! The test for a result that is about one column alone.

use levelset_core::stats::column_variances;
use levelset_core::{Partition, Points, View};
use serde::{Deserialize, Serialize};

/// From this share of the variance, the other columns hardly change a distance.
const DOMINANT_SHARE: f64 = 0.9;
/// The share of the labels that such a column must give alone, for a clustering to be about it.
const SAME_LABELS: f64 = 0.95;
/// The share of the variance that is enough for a column whose values are the clusters, such as a year.
const LEVELS_SHARE: f64 = 0.5;

/// A feature that holds most of the variance, and so decides the distances between rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DominantColumn {
    /// Its name or, without a header, its position.
    pub name: String,
    /// Its share of the variance.
    pub share: f64,
}

impl DominantColumn {
    /// That of `x`, if it has one and other columns beside it.
    pub fn of(x: Points, names: &[String]) -> Option<Self> {
        Self::holding(DOMINANT_SHARE, x, names).map(|(_, found)| found)
    }

    /// The column with this share of the variance or more, after its place.
    fn holding(least: f64, x: Points, names: &[String]) -> Option<(usize, Self)> {
        let variances = column_variances(x);
        let total = variances.sum();
        let at = variances.iter().position(|variance| variance / total >= least)?;
        (names.len() > 1)
            .then(|| (at, Self { name: names[at].clone(), share: variances[at] / total }))
    }

    /// The same for clusters that are known to suit `x`, unless it takes other columns to tell them apart.
    pub fn of_clusters(x: View, names: &[String], partition: &Partition) -> Option<Self> {
        let (at, found) = Self::holding(LEVELS_SHARE, x.into(), names)?;
        let rows = || partition.labels().iter().map(|&label| label as usize).zip(x.column(at));
        if found.share < DOMINANT_SHARE {
            let mut levels = vec![None; partition.n_clusters()];
            return rows()
                .all(|(label, value)| *levels[label].get_or_insert(value) == value)
                .then_some(found);
        }
        let (sizes, mut means) = (partition.sizes(), vec![0.0; partition.n_clusters()]);
        rows().for_each(|(label, value)| means[label] += value / sizes[label] as f64);
        let is_nearest = |&(label, value): &(usize, &f64)| {
            means.iter().all(|mean| (value - means[label]).abs() <= (value - mean).abs())
        };
        (rows().filter(is_nearest).count() as f64 >= SAME_LABELS * x.nrows() as f64)
            .then_some(found)
    }

    /// For a headline.
    pub fn sentence(&self) -> String {
        let percent = (1000.0 * self.share).floor() / 10.0;
        format!(
            "This is mostly about the column '{}', which holds {percent}% of the variance.",
            self.name
        )
    }
}
