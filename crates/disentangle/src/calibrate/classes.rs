//! Names or numbers for classes, from a few labelled rows. Each label is checked against the others.

use levelset_core::Result;
use levelset_core::stats::{mean_and_deviation, median};

use super::{MIN_LABELS, too_few};
use crate::Calibration;

/// The label that `labels` has most often, and of equals the first.
fn commonest<'a>(labels: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for label in labels {
        match counts.iter_mut().find(|(seen, _)| *seen == label) {
            Some((_, count)) => *count += 1,
            None => counts.push((label, 1)),
        }
    }
    counts.into_iter().rev().max_by_key(|&(_, count)| count).map(|(label, _)| label)
}

/// The labels of `class` among the `pairs` (class, label), apart from the pair at `skipped`.
fn labels_of<T: Copy>(
    pairs: &[(usize, T)],
    class: usize,
    skipped: Option<usize>,
) -> impl Iterator<Item = T> {
    let others =
        pairs.iter().enumerate().filter(move |(at, pair)| Some(*at) != skipped && pair.0 == class);
    others.map(|(_, pair)| pair.1)
}

/// The pairs that are checked: so many at most, since each takes a pass over the rest.
const MAX_CHECKED: usize = 500;

/// The places of the pairs that can be checked, since another has their class.
fn checkable<T: Copy>(pairs: &[(usize, T)]) -> Vec<usize> {
    let places = (0..pairs.len()).step_by(pairs.len().div_ceil(MAX_CHECKED));
    places.filter(|&at| labels_of(pairs, pairs[at].0, Some(at)).next().is_some()).collect()
}

/// For each of `count` classes, the commonest name among the `pairs` (class, name).
pub(super) fn names(
    factor: &str,
    count: usize,
    pairs: &[(usize, &str)],
) -> Result<(Vec<Option<String>>, Calibration)> {
    if pairs.len() < MIN_LABELS || pairs.iter().all(|pair| pair.1 == pairs[0].1) {
        return Err(too_few(factor, pairs.len(), MIN_LABELS));
    }
    let names = Vec::from_iter((0..count).map(|class| commonest(labels_of(pairs, class, None))));
    let checked = checkable(pairs);
    let is_wrong = |&&at: &&usize| {
        let (class, name) = pairs[at];
        commonest(labels_of(pairs, class, Some(at))) != Some(name)
    };
    let error = checked.iter().filter(is_wrong).count() as f64 / checked.len().max(1) as f64;
    let guess = commonest(pairs.iter().map(|pair| pair.1));
    let by_guess =
        pairs.iter().filter(|pair| Some(pair.1) != guess).count() as f64 / pairs.len() as f64;
    let calibration = Calibration { labels: pairs.len(), error, r2: 1.0 - error / by_guess };
    Ok((names.into_iter().map(|name| name.map(str::to_owned)).collect(), calibration))
}

/// For each of `count` classes, the median label among the `pairs` (class, label).
pub(super) fn numbers(
    factor: &str,
    count: usize,
    pairs: &[(usize, f64)],
) -> Result<(Vec<Option<f64>>, Calibration)> {
    if pairs.len() < MIN_LABELS || pairs.iter().all(|pair| pair.1 == pairs[0].1) {
        return Err(too_few(factor, pairs.len(), MIN_LABELS));
    }
    let value = |class: usize| {
        labels_of(pairs, class, None).next().map(|_| median(labels_of(pairs, class, None)))
    };
    let checked = checkable(pairs);
    let misses = checked
        .iter()
        .map(|&at| (median(labels_of(pairs, pairs[at].0, Some(at))) - pairs[at].1).powi(2));
    let error = (misses.sum::<f64>() / checked.len().max(1) as f64).sqrt();
    let spread = mean_and_deviation(
        levelset_core::Vector::from_iter(pairs.iter().map(|pair| pair.1)).view(),
    )
    .1;
    let calibration =
        Calibration { labels: pairs.len(), error, r2: 1.0 - (error / spread).powi(2) };
    Ok(((0..count).map(value).collect(), calibration))
}
