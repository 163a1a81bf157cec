//! The columns that a result is about.

use levelset_core::Points;
use levelset_core::stats::column_variances;
use levelset_io::TextColumn;
use serde::{Deserialize, Serialize};

use super::positions;

/// From this share of the variance, the other columns hardly change a distance.
const DOMINANT_SHARE: f64 = 0.9;
const LISTED: usize = 12;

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
    pub(crate) fn of(x: Points, names: &[String]) -> Option<Self> {
        let variances = column_variances(x);
        let total = variances.sum();
        let at = variances.iter().position(|variance| variance / total >= DOMINANT_SHARE)?;
        (names.len() > 1).then(|| Self { name: names[at].clone(), share: variances[at] / total })
    }

    /// For a headline.
    pub(crate) fn sentence(&self) -> String {
        let percent = (1000.0 * self.share).floor() / 10.0;
        format!("This is about the column '{}', which holds {percent}% of the variance.", self.name)
    }
}

/// The names of the `count` features that were read, as `--columns` takes them. Some may have been `chosen`.
pub(crate) fn feature_names(
    names: Option<&[String]>,
    identifiers: &[TextColumn],
    chosen: &[String],
    count: usize,
) -> Vec<String> {
    match names {
        Some(names) => names.to_vec(),
        None if chosen.is_empty() => {
            positions(identifiers, count).map(|at| at.to_string()).collect()
        }
        None => chosen.iter().map(|position| position.trim().to_owned()).collect(),
    }
}

/// A sentence that names the first of the `features`.
pub(crate) fn features_sentence(features: &[String]) -> String {
    let listed = features[..features.len().min(LISTED)].join(", ");
    match features.len() {
        1 => format!("The only feature is the column {listed}."),
        count if count > LISTED => {
            format!("The features are the columns {listed} and {} more.", count - LISTED)
        }
        _ => format!("The features are the columns {listed}."),
    }
}
