//! What every job that searches for a certificate shares: its request and its time.

use std::ops::RangeInclusive;
use std::time::Instant;

use levelset_core::{Error, Result};

const MAX_CLUSTERS: usize = 65_535;
/// Each K of a range is clustered and certified.
const MOST_COMPARED: usize = 100;

/// What is left of the time limit.
pub(super) struct Budget {
    start: Instant,
    seconds: Option<f64>,
}

impl Budget {
    pub(super) fn new(seconds: Option<f64>) -> Self {
        Self { start: Instant::now(), seconds }
    }

    /// One of `parts` equal parts of the time left.
    pub(super) fn share(&self, parts: usize) -> Option<f64> {
        self.seconds
            .map(|seconds| (seconds - self.start.elapsed().as_secs_f64()).max(0.0) / parts as f64)
    }
}

/// Fails unless there are either labels or possible numbers of clusters.
pub(super) fn check_request(
    has_labels: bool,
    clusters: &Option<RangeInclusive<usize>>,
) -> Result<()> {
    match clusters {
        Some(range)
            if !has_labels
                && (*range.start() < 2 || range.is_empty() || *range.end() > MAX_CLUSTERS) =>
        {
            let found = if range.start() == range.end() {
                range.start().to_string()
            } else {
                format!("{}..{}", range.start(), range.end())
            };
            Err(Error::parameter(
                "the number of clusters",
                found,
                format!("from 2 to {MAX_CLUSTERS}, or an ascending range of those"),
            ))
        }
        Some(range) if !has_labels && range.clone().count() > MOST_COMPARED => {
            let expected = format!("at most {MOST_COMPARED}; give a shorter range");
            Err(Error::parameter("the length of the range of K", range.clone().count(), expected))
        }
        clusters if clusters.is_some() == has_labels => {
            Err(Error::input("give either labels or a number of clusters"))
        }
        _ => Ok(()),
    }
}
