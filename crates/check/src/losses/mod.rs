//! The losses that come with levelset.

mod affinity;
mod correlation;
mod cut;
pub(crate) mod k_means;
mod squares;
mod weighted;

use levelset_core::{Error, Partition, Result};

pub use affinity::Affinity;
pub use correlation::CorrelationClustering;
pub use cut::{NormalizedCut, cuts_and_volumes, links, normalized_cut};
pub use k_means::SumOfSquares;
pub use squares::{centres_and_loss, sum_of_squares};
pub use weighted::WeightedSumOfSquares;

/// Fails unless `partition` has one label for each of `count` `items`.
pub fn check_labels(partition: &Partition, count: usize, items: &str) -> Result<()> {
    if partition.len() == count {
        return Ok(());
    }
    Err(Error::input(format!(
        "there are {} labels for {count} {items}; give one label for each, in the same order",
        partition.len()
    )))
}
