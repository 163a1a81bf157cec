//! Choosing the number of clusters by which clusterings are stable.

use std::ops::RangeInclusive;

use levelset_core::{Context, Error, Event, Result};
use levelset_validate::certificate::{Bound, Certifier};

use super::request::Budget;
use super::subject::{Clustering, Labelled, Subject};
use super::{ChoiceOfK, OneK};

/// The slack of the comparison, unless one is given: at none, too many clusterings are stable.
const SLACK_SHARE: f64 = 0.05;
const TOLERANCE: f64 = 2e-3;

/// Lower is more stable. It starts with 0 if ε is below the smallest cluster's share `p_min`.
pub(super) fn rank(bound: &Bound, p_min: f64) -> [f64; 3] {
    let stable = bound.epsilon.is_some_and(|epsilon| epsilon < p_min);
    let ratio = |epsilon: Option<f64>| epsilon.map_or(f64::INFINITY, |epsilon| epsilon / p_min);
    [f64::from(!stable), ratio(bound.epsilon), ratio(bound.published_epsilon)]
}

/// Certifies each K in `range`, and returns the clustering that is most stable.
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
    let mut best: Option<([f64; 3], Labelled)> = None;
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
        // Each K that is left, and the final certificate, get equal time.
        let timed = settings.clone().with_time_limit(budget.share(range.end() - k + 2));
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
        let rank = rank(bound, p_min);
        tried.push(OneK {
            k,
            loss: claims.loss,
            epsilon: bound.epsilon,
            gap: bound.gap,
            p_min,
            stable: rank[0] == 0.0,
            stopped_early: found.stopped_early,
        });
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
