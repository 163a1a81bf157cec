//! From the clusterings of the resamples to the scores.

use std::collections::HashMap;

use levelset_core::Partition;
use rayon::prelude::*;

/// The label of a row that a resample leaves out.
pub(super) const ABSENT: u32 = u32::MAX;

/// For each given cluster, its best match among the `found` labels of the `contested` rows, and their Jaccard index.
/// `None` if all of it is absent. Each cluster has `steady` other rows, which keep their label.
fn best_matches(
    given: &[u32],
    steady: &[usize],
    contested: &[usize],
    found: &[u32],
) -> Vec<Option<(f64, u32)>> {
    let mut shared: HashMap<(u32, u32), usize> =
        (0..).zip(steady).map(|(k, &count)| ((k, k), count)).collect();
    for (&row, &label) in contested.iter().zip(found).filter(|own| *own.1 != ABSENT) {
        *shared.entry((given[row], label)).or_default() += 1;
    }
    matches_by_counts(steady.len(), shared)
}

/// The same for so many `clusters`, from the number of rows with each pair of a given and a found label.
pub(super) fn matches_by_counts(
    clusters: usize,
    shared: HashMap<(u32, u32), usize>,
) -> Vec<Option<(f64, u32)>> {
    let mut shared = Vec::from_iter(shared.into_iter().filter(|pair| pair.1 > 0));
    shared.sort_unstable();
    let (mut sizes, mut found_sizes) = (vec![0; clusters], HashMap::<u32, usize>::new());
    for &((own, other), count) in &shared {
        sizes[own as usize] += count;
        *found_sizes.entry(other).or_default() += count;
    }
    let mut best = vec![None::<(f64, u32)>; clusters];
    for ((own, other), count) in shared {
        let jaccard = count as f64 / (sizes[own as usize] + found_sizes[&other] - count) as f64;
        if best[own as usize].is_none_or(|best| jaccard > best.0) {
            best[own as usize] = Some((jaccard, other));
        }
    }
    best
}

/// The scores of the clusters and of the rows. Each resample has a label for every `contested` row, and gives all the
/// others their own.
pub(super) fn scores(
    partition: &Partition,
    contested: &[usize],
    resamples: &[Vec<u32>],
) -> (Vec<f64>, Vec<f64>) {
    let (given, mut steady) = (partition.labels(), partition.sizes());
    contested.iter().for_each(|&row| steady[given[row] as usize] -= 1);
    let matches: Vec<_> =
        resamples.par_iter().map(|found| best_matches(given, &steady, contested, found)).collect();
    let mean = |values: &mut dyn Iterator<Item = f64>| {
        let (sum, count) =
            values.fold((0.0, 0.0_f64), |(sum, count), value| (sum + value, count + 1.0));
        sum / count.max(1.0)
    };
    let of_cluster = |k: usize, score: fn(usize, (f64, u32)) -> f64| {
        mean(&mut matches.iter().filter_map(|best| Some(score(k, best[k]?))))
    };
    let clusters = (0..steady.len()).map(|k| of_cluster(k, |_, best| best.0)).collect();
    let of_steady: Vec<f64> = (0..steady.len())
        .map(|k| of_cluster(k, |k, best| f64::from(best.1 as usize == k)))
        .collect();
    let mut rows: Vec<f64> = given.iter().map(|&k| of_steady[k as usize]).collect();
    for (at, &row) in contested.iter().enumerate() {
        let present = resamples.iter().zip(&matches).filter(|(found, _)| found[at] != ABSENT);
        rows[row] = mean(&mut present.map(|(found, best)| {
            f64::from(best[given[row] as usize].is_some_and(|best| best.1 == found[at]))
        }));
    }
    (clusters, rows)
}

/// How well the labels `found` for all the rows give the clusters back: their Jaccard indices, weighted by size.
pub(super) fn agreement(partition: &Partition, found: Vec<u32>) -> f64 {
    let (clusters, _) = scores(partition, &Vec::from_iter(0..partition.len()), &[found]);
    let weighted =
        clusters.iter().zip(partition.sizes()).map(|(jaccard, size)| jaccard * size as f64);
    weighted.sum::<f64>() / partition.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_are_those_worked_by_hand() {
        let partition = Partition::new(vec![0, 0, 0, 1, 1, 1]).unwrap();
        // Row 2 changes sides in the first resample, and row 3 is absent from the second.
        let (clusters, rows) = scores(&partition, &[2, 3], &[vec![1, 1], vec![0, ABSENT]]);
        assert_eq!(clusters, [(2.0 / 3.0 + 1.0) / 2.0, (3.0 / 4.0 + 1.0) / 2.0]);
        assert_eq!(rows, [1.0, 1.0, 0.5, 1.0, 1.0, 1.0]);
    }
}
