//! What every job that searches for a certificate asks of its request.

use std::ops::RangeInclusive;

use levelset_core::{Error, Partition, Result};
use levelset_validate::analysis::Clusters;

/// Fails unless there are either labels or possible numbers of clusters.
pub(super) fn check_request(
    has_labels: bool,
    clusters: &Option<RangeInclusive<usize>>,
) -> Result<()> {
    match (has_labels, clusters) {
        (true, None) => Ok(()),
        (false, Some(range)) => Clusters::Sought(range.clone()).check(),
        _ => Err(Error::input("give either labels or a number of clusters")),
    }
}

/// What to analyse for a request that passed [`check_request`], and the names of the `given` clusters.
pub(super) fn clusters(
    given: Option<(Partition, Vec<String>)>,
    range: &Option<RangeInclusive<usize>>,
) -> (Clusters, Option<Vec<String>>) {
    match given {
        Some((partition, names)) => (Clusters::Given(partition), Some(names)),
        None => (Clusters::Sought(range.clone().expect("labels or clusters were given")), None),
    }
}
