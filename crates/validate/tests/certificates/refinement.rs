//! Margin refinement on sets too large to enumerate, against every set of the cheapest moves.

use levelset_cluster::{KMeans, sum_of_squares};
use levelset_core::{Matrix, Partition, Seed};
use levelset_validate::RivalSearch;
use levelset_validate::certificate::{Certifier, SumOfSquares, Tier};
use ndarray::Axis;
use rayon::prelude::*;

use crate::{blobs, context};

const CHEAPEST: usize = 10;

/// The points with the least margins, each with the cluster that it would go to, and that margin.
fn cheapest_moves(x: &Matrix, partition: &Partition, centres: &Matrix) -> Vec<(f64, usize, u32)> {
    let best = |row: usize| {
        let (own, distances) =
            (partition.labels()[row] as usize, (centres - &x.row(row)).pow2().sum_axis(Axis(1)));
        let other = (0..centres.nrows())
            .filter(|&k| k != own)
            .min_by(|&a, &b| distances[a].total_cmp(&distances[b]))
            .unwrap();
        (distances[other] - distances[own], row, other as u32)
    };
    let mut moves: Vec<_> = (0..x.nrows()).map(best).collect();
    moves.sort_by(|a, b| a.0.total_cmp(&b.0));
    moves.truncate(CHEAPEST);
    moves
}

/// Whether refinement beat the gap's own bound, and whether a rival then met it exactly.
fn case(seed: u64) -> (bool, bool) {
    let (cx, random) = (context(), &mut Seed::new(seed).random());
    let (n, k) = (40 + random.index(260), 2 + random.index(5));
    let mut x = blobs(n, k, random.uniform(0.6, 1.2), seed);
    if seed.is_multiple_of(3) {
        // Duplicates and ties.
        x.mapv_inplace(f64::round);
    }
    let fit = KMeans::new(k).with_n_init(1).fit(x.view(), &cx).unwrap();
    let moves = cheapest_moves(&x, &fit.partition, &fit.centres);
    let moved = |labels: &[u32], set: usize| {
        let mut labels = labels.to_vec();
        moves
            .iter()
            .enumerate()
            .filter(|(i, _)| set >> i & 1 == 1)
            .for_each(|(_, &(_, row, to))| labels[row] = to);
        Partition::new(labels).ok().filter(|partition| partition.n_clusters() == k)
    };
    // Some labels are not even those of the nearest centres.
    let own = moved(fit.partition.labels(), [0, 0, 1, 6][random.index(4)]).unwrap();
    let slack = moves[..random.index(5)].iter().map(|m| m.0).sum::<f64>();
    let certifier = Certifier::default()
        .with_slack(slack)
        .with_max_tier(if seed.is_multiple_of(4) { Tier::Sdp } else { Tier::Affine });
    let certifier = certifier.with_max_iterations(100).with_fallbacks(!seed.is_multiple_of(4));
    let found = certifier.certify(&SumOfSquares::new(&x + 1e7).unwrap(), &own, &cx).unwrap();
    let (Some(most), Some(movable)) = (found.certificate.claims().bound.moved, &found.movable)
    else {
        return (false, false);
    };

    // The shift rounds the data by 1e-9, so ties are taken from just inside the level.
    let level = sum_of_squares(x.view(), &own).unwrap() + slack
        - if seed.is_multiple_of(3) { -1e-11 } else { 1e-6 };
    let sets = (0..1 << CHEAPEST).filter_map(|set| moved(fit.partition.labels(), set));
    let searched = RivalSearch::default()
        .with_n_init(2)
        .of_points(x.view(), &own, slack, &cx)
        .unwrap()
        .farthest;
    let mut farthest = 0;
    for rival in sets
        .chain(searched.map(|rival| rival.partition))
        .filter(|rival| sum_of_squares(x.view(), rival).unwrap() <= level)
    {
        let differing: Vec<usize> =
            (0..n).filter(|&row| rival.labels()[row] != own.labels()[row]).collect();
        assert!(
            differing.len() <= most && differing.iter().all(|row| movable.contains(row)),
            "seed {seed}: {differing:?}"
        );
        farthest = farthest.max(differing.len());
    }
    let refined = found.tiers.iter().any(|tier| tier.refined_epsilon < tier.epsilon);
    (refined, refined && most > 0 && farthest == most)
}

#[test]
fn no_rival_moves_more_points_or_others_than_refinement_allows() {
    let count =
        std::env::var("LEVELSET_CASES").map_or(150, |count| count.parse::<u64>().unwrap() / 3);
    let outcomes: Vec<(bool, bool)> = (0..count).into_par_iter().map(case).collect();
    let (refined, exact) =
        (outcomes.iter().filter(|o| o.0).count(), outcomes.iter().filter(|o| o.1).count());
    // Where a rival meets the bound, one move fewer would have been caught.
    assert!(refined >= 40 && exact >= 20, "{refined} refined, {exact} met exactly");
}

#[test]
fn refinement_starts_from_a_gap_that_lets_a_quarter_of_a_cluster_move() {
    let (x, cx) = (blobs(20_000, 4, 1.0, 0), context());
    let labels = KMeans::new(4).fit(x.view(), &cx).unwrap().partition;
    let certifier = Certifier::default().with_max_tier(Tier::Affine);
    let found = certifier.certify(&SumOfSquares::new(x).unwrap(), &labels, &cx).unwrap();
    let bound = &found.certificate.claims().bound;
    assert!(bound.gap > Some(0.25) && bound.optimal, "{bound:?}");
}
