//! Choosing the number of clusters: the largest whose clustering is stable, and whose clusters stand apart.

use std::ops::RangeInclusive;

use levelset_core::{Error, Partition, Result};
use serde::{Deserialize, Serialize};

use crate::certificate::{Bound, Claims};

const MAX_CLUSTERS: usize = 65_535;
/// Each K of a range is clustered and certified.
const MOST_COMPARED: usize = 100;

/// Where an analysis gets its labels.
#[derive(Debug, Clone)]
pub enum Clusters {
    /// These are certified as they are.
    Given(Partition),
    /// The items are clustered. Of several numbers of clusters, the largest that is stable and distinct is taken.
    Sought(RangeInclusive<usize>),
}

impl Clusters {
    /// Fails unless a range ascends, lies within 2 to 65,535, and holds at most 100 numbers.
    pub fn check(&self) -> Result<()> {
        let Self::Sought(range) = self else { return Ok(()) };
        let (first, last) = (*range.start(), *range.end());
        if first < 2 || range.is_empty() || last > MAX_CLUSTERS {
            let found = if first == last { first.to_string() } else { format!("{first}..{last}") };
            let expected = format!("from 2 to {MAX_CLUSTERS}, or an ascending range of those");
            return Err(Error::parameter("the number of clusters", found, expected));
        }
        let length = last - first + 1;
        if length > MOST_COMPARED {
            let expected = format!("at most {MOST_COMPARED}; give a shorter range");
            return Err(Error::parameter("the length of the range of K", length, expected));
        }
        Ok(())
    }
}

/// Which numbers of clusters are stable. Each ε is proved, but the choice among them is a heuristic.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChoiceOfK {
    /// The largest K that is both stable and distinct, if any is.
    pub suggested: Option<usize>,
    /// The comparison's slack, in units of the loss.
    pub slack: f64,
    /// Its further slack, as a share of each loss.
    pub slack_share: f64,
    /// Rows were removed, and each ε and share is for the rest alone.
    pub kept_rows_only: bool,
    /// Each K.
    pub tried: Vec<OneK>,
}

/// The certificate for one number of clusters.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OneK {
    /// The number of clusters.
    pub k: usize,
    /// The best loss found.
    pub loss: f64,
    /// The guarantee.
    pub epsilon: Option<f64>,
    /// The bound on the gap.
    pub gap: Option<f64>,
    /// The smallest cluster's share.
    pub p_min: f64,
    /// ε is below that share.
    pub stable: bool,
    /// Each pair of neighbouring clusters stands out from a single cluster. Earlier releases did not test that.
    #[serde(default)]
    pub distinct: Option<bool>,
    /// The search was cut short.
    pub stopped_early: bool,
}

impl OneK {
    /// For a clustering whose clusters have these `shares`. If rows were trimmed, it is about the kept ones.
    pub(super) fn new(
        claims: &Claims,
        shares: &[f64],
        distinct: bool,
        stopped_early: bool,
    ) -> Self {
        let Bound { epsilon, gap, .. } = *claims.kept.as_ref().unwrap_or(&claims.bound);
        let p_min = shares.iter().copied().fold(1.0, f64::min);
        Self {
            k: shares.len(),
            loss: claims.loss,
            epsilon,
            gap,
            p_min,
            stable: epsilon.is_some_and(|epsilon| epsilon < p_min),
            distinct: Some(distinct),
            stopped_early,
        }
    }

    fn is_suggestible(&self) -> bool {
        self.stable && self.distinct == Some(true)
    }

    /// `epsilon` over the smallest cluster's share. Below 1, no cluster can vanish.
    pub(super) fn instability(&self, epsilon: Option<f64>) -> f64 {
        epsilon.map_or(f64::INFINITY, |epsilon| epsilon / self.p_min)
    }
}

/// One number of clusters that was tried, and the `outcome` to keep if it is chosen.
pub(super) struct Candidate<T> {
    pub(super) row: OneK,
    /// Measures of how far it is from stable, the most telling first. The later ones order those with no guarantee.
    pub(super) instability: [f64; 3],
    pub(super) outcome: T,
}

impl<T> Candidate<T> {
    /// The lowest is chosen: the largest K that may be suggested, or else the largest whose clusters stand apart,
    /// or else the most stable.
    fn rank(&self) -> (bool, isize, [f64; 3]) {
        let distinct_clusters = if self.row.distinct == Some(true) { self.row.k } else { 0 };
        (!self.row.is_suggestible(), -(distinct_clusters as isize), self.instability)
    }
}

/// Tries each K in `range` at this `slack` and `slack_share`, and returns the outcome that ranks first.
///
/// `attempt` may end the comparison early by giving `None`. With nothing tried by then, that is a cancellation.
pub(super) fn choose<T>(
    range: RangeInclusive<usize>,
    [slack, slack_share]: [f64; 2],
    mut attempt: impl FnMut(usize) -> Result<Option<Candidate<T>>>,
) -> Result<(T, ChoiceOfK)> {
    let (mut tried, mut best) = (Vec::new(), None::<Candidate<T>>);
    for k in range {
        let Some(candidate) = attempt(k)? else { break };
        tried.push(candidate.row);
        if best.as_ref().is_none_or(|best| candidate.rank() < best.rank()) {
            best = Some(candidate);
        }
    }
    let Candidate { row, outcome, .. } = best.ok_or(Error::Cancelled)?;
    let suggested = row.is_suggestible().then_some(row.k);
    Ok((outcome, ChoiceOfK { suggested, slack, slack_share, kept_rows_only: false, tried }))
}
