//! The misclassification distance between two clusterings.

use levelset_core::{Error, Partition, Result};
use levelset_optim::assign;

/// Pairs of clusters whose overlaps are tabulated.
const MOST_PAIRS: usize = 4096 * 4096;

/// How two clusterings of the same items differ.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Misclassification {
    /// The share of the weight that lies outside matched clusters.
    pub distance: f64,
    /// The number of items that do.
    pub moved: usize,
    /// For each cluster of the second clustering, its cluster of the first. Only where the second
    /// has more clusters are some left without one.
    pub matching: Vec<Option<u32>>,
}

/// The least share of the items that must change cluster to turn `a` into `b`, over all one-to-one
/// matchings of their clusters. Items count alike, or by `weights`.
///
/// The numbers of clusters may differ. It takes O(n + K³) time at most.
///
/// ```
/// use levelset_core::Partition;
///
/// let (a, b) = (Partition::new(vec![0, 0, 1, 1])?, Partition::new(vec![1, 1, 1, 0])?);
/// assert_eq!(levelset_validate::misclassification(&a, &b, None)?.distance, 0.25);
/// # Ok::<(), levelset_core::Error>(())
/// ```
///
/// # Errors
/// If the lengths differ, a weight is negative or not finite, there is no weight at all, or the
/// product of the numbers of clusters exceeds 4,096².
pub fn misclassification(
    a: &Partition,
    b: &Partition,
    weights: Option<&[f64]>,
) -> Result<Misclassification> {
    let (n, in_a, in_b) = (a.len(), a.n_clusters(), b.n_clusters());
    if b.len() != n {
        return Err(Error::input(format!(
            "one clustering has {n} labels and the other {}; both must label the same items",
            b.len()
        )));
    }
    check_pairs(in_a, in_b)?;
    let total = weights.map_or(Ok(n as f64), |weights| total_weight(weights, n))?;
    if !(total > 0.0 && total.is_finite()) {
        return Err(Error::parameter("the total weight of the items", total, "finite and above 0"));
    }
    let weight = |item: usize| weights.map_or(1.0, |weights| weights[item]);
    let pairs = || a.labels().iter().zip(b.labels()).enumerate();

    let mut overlaps = vec![0.0; in_a * in_b];
    pairs().for_each(|(item, (&k, &l))| overlaps[k as usize * in_b + l as usize] += weight(item));
    let cost = |k: usize, l: usize| -overlaps[k * in_b + l] / total;
    let mut matching = vec![None; in_b];
    if in_a <= in_b {
        assign(in_a, in_b, cost).into_iter().zip(0..).for_each(|(l, k)| matching[l] = Some(k));
    } else {
        let partners = assign(in_b, in_a, |l, k| cost(k, l));
        matching = partners.into_iter().map(|k| Some(k as u32)).collect();
    }
    let outside = pairs().filter(|&(_, (&k, &l))| matching[l as usize] != Some(k));
    let (moved, lost) = outside.fold((0, 0.0), |(n, lost), (item, _)| (n + 1, lost + weight(item)));
    Ok(Misclassification { distance: lost / total, moved, matching })
}

/// Fails if there are too many clusters to match.
pub(crate) fn check_pairs(in_a: usize, in_b: usize) -> Result<()> {
    if in_a.saturating_mul(in_b) <= MOST_PAIRS {
        return Ok(());
    }
    Err(Error::input(format!(
        "matching {in_a} clusters with {in_b} is past the limit of {MOST_PAIRS} pairs; check that \
         the labels name clusters and not single items"
    )))
}

fn total_weight(weights: &[f64], n: usize) -> Result<f64> {
    if weights.len() != n {
        let expected = format!("{n}, one per item");
        return Err(Error::parameter("the number of weights", weights.len(), expected));
    }
    match weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        Some(i) => {
            Err(Error::parameter(format!("weight {i}"), weights[i], "finite and at least 0"))
        }
        None => Ok(weights.iter().sum()),
    }
}
