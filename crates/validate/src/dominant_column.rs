//! The test for a result that is about one column alone.

use levelset_core::stats::column_variances;
use levelset_core::{Partition, Points, View};
use serde::{Deserialize, Serialize};

/// From this share of the variance, the other columns hardly change a distance.
const DOMINANT_SHARE: f64 = 0.9;
/// The share of the labels that such a column must give alone, for a clustering to be about it.
const SAME_LABELS: f64 = 0.95;

/// A feature that holds nearly all the variance, and so decides the distances between rows.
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
        let variances = column_variances(x);
        let total = variances.sum();
        let at = variances.iter().position(|variance| variance / total >= DOMINANT_SHARE)?;
        (names.len() > 1).then(|| Self { name: names[at].clone(), share: variances[at] / total })
    }

    /// The same for clusters that are known to suit `x`, unless it takes other columns to tell them apart.
    pub fn of_clusters(x: View, names: &[String], partition: &Partition) -> Option<Self> {
        let found = Self::of(x.into(), names)?;
        let column = x.column(names.iter().position(|name| *name == found.name)?);
        let rows = || partition.labels().iter().map(|&label| label as usize).zip(column);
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
