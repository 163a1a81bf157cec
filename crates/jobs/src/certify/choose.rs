//! Choosing the number of clusters: the largest whose clustering is stable, and whose clusters stand apart.

use std::ops::RangeInclusive;

use levelset_core::{Context, Error, Event, Result};
use levelset_validate::certificate::{Bound, Certifier, Claims};

use super::request::Budget;
use super::subject::{Clustering, Labelled, Subject};
use super::{ChoiceOfK, OneK};

/// The slack of the comparison, unless one is given: at none, too many clusterings are stable.
const SLACK_SHARE: f64 = 0.05;
const TOLERANCE: f64 = 2e-3;
/// For a K that is not distinct. It cannot be suggested, and its SDP is the slowest to settle.
const BRIEF_ITERATIONS: usize = 150;

impl OneK {
    pub(super) fn new(
        k: usize,
        claims: &Claims,
        p_min: f64,
        distinct: Option<bool>,
        stopped_early: bool,
    ) -> Self {
        let Bound { epsilon, gap, .. } = claims.bound;
        let stable = epsilon.is_some_and(|epsilon| epsilon < p_min);
        Self { k, loss: claims.loss, epsilon, gap, p_min, stable, distinct, stopped_early }
    }

    pub(super) fn is_suggestible(&self) -> bool {
        self.stable && self.distinct == Some(true)
    }

    /// The lowest is shown: the largest K that may be suggested, or else the largest whose clusters stand apart,
    /// or else the most stable. The certificate's `bound` breaks a tie between those with no guarantee.
    pub(super) fn rank(&self, bound: &Bound) -> [f64; 4] {
        let ratio =
            |epsilon: Option<f64>| epsilon.map_or(f64::INFINITY, |epsilon| epsilon / self.p_min);
        let size = if self.distinct == Some(true) { -(self.k as f64) } else { 0.0 };
        [
            f64::from(!self.is_suggestible()),
            size,
            ratio(bound.epsilon),
            ratio(bound.published_epsilon),
        ]
    }
}

/// Certifies each K in `range`, and returns the clustering that ranks first.
pub(super) fn choose(
    subject: &Subject,
    range: RangeInclusive<usize>,
    how: &Clustering,
    settings: &Certifier,
    budget: &Budget,
    cx: &Context,
) -> Result<(Labelled, ChoiceOfK)> {
    let mut settings =
        settings.clone().with_fallbacks(false).with_tolerance(settings.tolerance.max(TOLERANCE));
    if settings.slack == 0.0 && settings.slack_share == 0.0 {
        settings.slack_share = SLACK_SHARE;
    }
    let mut tried = Vec::new();
    let mut best: Option<([f64; 4], Labelled)> = None;
    for k in range.clone() {
        let labelled = cx.step(Event::new(
            "comparing numbers of clusters",
            k - range.start(),
            range.end() - range.start() + 1,
        ));
        let labelled = match labelled.and_then(|()| subject.label(None, k, how, settings.seed, cx))
        {
            Err(Error::Cancelled) if best.is_some() => break,
            labelled => labelled?,
        };
        let indistinct =
            subject.indistinct(&labelled.partition, settings.seed, &cx.uncancellable())?;
        let iterations = indistinct.map_or(usize::MAX, |_| BRIEF_ITERATIONS);
        // Each K that is left, and the final certificate, get equal time.
        let timed = settings
            .clone()
            .with_time_limit(budget.share(range.end() - k + 2))
            .with_max_iterations(settings.max_iterations.min(iterations));
        let found = timed.certify_without(
            subject.relaxation(),
            &labelled.partition,
            &labelled.removed,
            cx,
        )?;
        let claims = found.certificate.claims();
        let bound = claims.kept.as_ref().unwrap_or(&claims.bound);
        let p_min =
            subject.shares(&labelled.partition, &labelled.removed).into_iter().fold(1.0, f64::min);
        let one = OneK::new(k, claims, p_min, Some(indistinct.is_none()), found.stopped_early);
        let rank = one.rank(bound);
        tried.push(one);
        if best.as_ref().is_none_or(|best| rank < best.0) {
            best = Some((rank, labelled));
        }
    }
    let (rank, labelled) = best.expect("the range is not empty");
    let kept_rows_only = !labelled.removed.is_empty();
    let suggested = (rank[0] == 0.0).then(|| labelled.partition.n_clusters());
    Ok((
        labelled,
        ChoiceOfK {
            suggested,
            kept_rows_only,
            slack: settings.slack,
            slack_share: settings.slack_share,
            tried,
        },
    ))
}
