//! The proofs about settled rivals, each against the local optima that Lloyd's iteration finds.
//!
//! Each optimum is given exactly the slack and the gap that it needs, so it is as near to breaking a claim as can be.

use levelset_check::certificate::merged::{Merged, MergedWitness};
use levelset_check::certificate::{Certificate, Checker, Refinement, Witness, boxes};
use levelset_cluster::{KMeans, sum_of_squares};
use levelset_core::{Matrix, Partition, Random, Seed};
use levelset_validate::Rival;
use levelset_validate::certificate::{Certifier, Relaxation, Settled, SumOfSquares, Tier};
use ndarray::Axis;
use rayon::prelude::*;

use crate::{blobs, cases, context};

/// The fixed point of Lloyd's iteration from `centres`, unless a cluster empties.
fn lloyd(x: &Matrix, mut centres: Matrix) -> Option<Partition> {
    let mut labels = Vec::new();
    loop {
        let nearest = |row: ndarray::ArrayView1<f64>| {
            let distances = (&centres - &row).pow2().sum_axis(Axis(1));
            (0..centres.nrows() as u32)
                .min_by(|&a, &b| distances[a as usize].total_cmp(&distances[b as usize]))
                .unwrap()
        };
        let next: Vec<u32> = x.rows().into_iter().map(nearest).collect();
        if next == labels {
            return Partition::new(labels).ok();
        }
        labels = next;
        for (k, mut centre) in (0..).zip(centres.rows_mut()) {
            let rows = Vec::from_iter((0..labels.len()).filter(|&row| labels[row] == k));
            centre.assign(&x.select(Axis(0), &rows).mean_axis(Axis(0))?);
        }
    }
}

/// K − ⟨X, X′⟩.
fn gap(own: &Partition, other: &Partition) -> f64 {
    let mut table = Matrix::zeros((own.n_clusters(), other.n_clusters()));
    own.labels()
        .iter()
        .zip(other.labels())
        .for_each(|(&a, &b)| table[[a as usize, b as usize]] += 1.0);
    let (rows, columns) = (own.sizes(), other.sizes());
    let terms =
        table.indexed_iter().map(|((a, b), count)| count * count / (rows[a] * columns[b]) as f64);
    rows.len() as f64 - terms.sum::<f64>()
}

/// Overlapping clusters, a local optimum of theirs, and another one nearby.
fn optima(
    random: &mut Random,
    columns: usize,
    k: usize,
) -> Option<(Matrix, Partition, Rival, f64)> {
    let rows = 30 + random.index(200);
    let mut x = random.normal_matrix(rows, columns);
    (0..rows).for_each(|row| x[[row, 0]] += 2.5 * (row % k) as f64);
    if random.index(3) == 0 {
        // Duplicates and ties.
        x.mapv_inplace(|value| (2.0 * value).round() / 2.0);
    }
    let fit = KMeans::new(k).with_n_init(1).fit(x.view(), &context()).unwrap();
    let own = fit.partition;
    let others =
        (0..20).filter_map(|_| lloyd(&x, &fit.centres + &(random.normal_matrix(k, columns) * 0.4)));
    let other = others.into_iter().find(|other| (1e-9..0.6).contains(&gap(&own, other)))?;
    let loss = sum_of_squares(x.view(), &other).unwrap();
    let rival = Rival::new(&own, &other, loss, None).unwrap();
    Some((x, own, rival, (loss - fit.loss).max(0.0) + 1e-11))
}

fn covers(settled: &Settled, own: &Partition, rival: &Rival) -> bool {
    let mut moved =
        (0..own.len()).filter(|&row| own.labels()[row] != rival.partition.labels()[row]);
    rival.moved <= settled.moved && moved.all(|row| settled.rows.contains(&(row as u32)))
}

#[test]
fn refinement_keeps_every_settled_rival_and_little_else() {
    let case = |seed: u64| {
        let random = &mut Seed::new(seed).random();
        let (columns, k) = (1 + random.index(6), 2 + random.index(4));
        let (x, own, rival, slack) = optima(random, columns, k)?;
        let problem = SumOfSquares::new(x).unwrap();
        let checker = Checker::new(&problem, &own, &[], slack).unwrap();
        let gap = gap(&own, &rival.partition) * random.uniform(1.0001, 1.5);
        let refined = checker.refined(gap, slack, Refinement::Full, &context()).unwrap().unwrap();
        assert!(covers(&refined.settled, &own, &rival), "seed {seed}");
        let rows = refined.settled.rows.len();
        Some([rows < refined.movable.len(), rows < refined.movable.len() && rows == rival.moved])
    };
    let outcomes: Vec<[bool; 2]> = (0..cases(600)).into_par_iter().filter_map(case).collect();
    let [fewer, exact] = [0, 1].map(|kind| outcomes.iter().filter(|outcome| outcome[kind]).count());
    // Where the rival moves every row that is left, one row fewer would have been caught.
    assert!(
        fewer >= 100 && exact >= 20,
        "{fewer} tighter, {exact} met exactly, of {}",
        outcomes.len()
    );
}

#[test]
fn the_search_of_boxes_meets_every_settled_rival_along_any_axes() {
    let case = |seed: u64| {
        let random = &mut Seed::new(seed).random();
        let (columns, k) = [(1, 2), (1, 4), (2, 2), (2, 3), (3, 2)][random.index(5)];
        let (x, own, rival, slack) = optima(random, columns, k)?;
        let problem = SumOfSquares::new(x + 1e3).unwrap();
        let checker = Checker::new(&problem, &own, &[], slack + 1e-9).unwrap();
        let axes = context().backend().qr(random.normal_matrix(columns, columns).view()).unwrap().0;
        let mut is_met = false;
        let mut look = |labels: &[u8]| {
            is_met |= Partition::of(labels).0 == Partition::of(rival.partition.labels()).0
        };
        let found = boxes::search(&checker, axes.view(), 1e7, &mut look, &context()).unwrap()?;
        assert!(is_met && covers(&found, &own, &rival), "seed {seed}");
        assert!(
            boxes::search(&checker, (axes * 1.001).view(), 1e7, &mut |_| (), &context()).is_err()
        );
        Some(found.rows.len() == rival.moved)
    };
    let exact: Vec<bool> = (0..cases(300)).into_par_iter().filter_map(case).collect();
    assert!(exact.iter().filter(|&&exact| exact).count() >= 50, "{} cases", exact.len());
}

/// The first witness of a `certificate`.
fn witness(certificate: &Certificate) -> Witness {
    serde_json::from_value(serde_json::to_value(certificate).unwrap()["witnesses"][0].take())
        .unwrap()
}

#[test]
fn a_second_gap_holds_for_every_settled_rival_and_needs_all_its_steps() {
    let case = |seed: u64| {
        let (random, cx) = (&mut Seed::new(seed).random(), context());
        let (x, own, rival, slack) = optima(random, 3, 3)?;
        let problem = SumOfSquares::new(x).unwrap();
        let checker = Checker::new(&problem, &own, &[], slack).unwrap();
        let (true_gap, first_gap) =
            (gap(&own, &rival.partition), gap(&own, &rival.partition) + 0.05);
        let free = checker
            .refined(first_gap, slack, Refinement::Full, &cx)
            .unwrap()
            .unwrap()
            .settled
            .rows
            .clone();
        let merged = Merged::new(&checker.instance, &free).unwrap();
        let certifier =
            Certifier::default().with_slack(slack).with_fallbacks(false).with_max_iterations(150);
        let found = (merged.size() < 40)
            .then(|| certifier.certify(&merged, &merged.partition, &cx).unwrap())?;
        let second_gap = found.certificate.claims().bound.gap.unwrap();
        assert!(second_gap >= true_gap, "seed {seed}");

        let proof =
            MergedWitness { first_gap, free, witness: witness(&found.certificate), second_gap };
        assert!(
            covers(&proof.settled(&checker, first_gap, &cx).unwrap()?, &own, &rival),
            "seed {seed}"
        );
        let bolder = [
            MergedWitness { first_gap: 0.9 * first_gap, ..proof.clone() },
            MergedWitness { second_gap: 0.9 * second_gap, ..proof.clone() },
            MergedWitness { free: proof.free[1..].to_vec(), ..proof },
        ];
        assert!(
            bolder.iter().all(|proof| proof.settled(&checker, first_gap, &cx).unwrap().is_none())
        );
        Some(second_gap < 1.05 * true_gap)
    };
    let tight: Vec<bool> = (0..cases(120)).into_par_iter().filter_map(case).collect();
    assert!(tight.iter().filter(|&&tight| tight).count() >= 10, "{tight:?}");
}

#[test]
fn only_zero_slack_and_all_the_rows_let_settled_rivals_prove_optimality() {
    let (mut x, cx) = (Seed::new(2).random().normal_matrix(3000, 2), context());
    x.column_mut(0).mapv_inplace(|value| 2.0 * value);
    let own = KMeans::new(2).fit(x.view(), &cx).unwrap().partition;
    let problem = SumOfSquares::new(x).unwrap();
    let certifier = Certifier::default().with_max_tier(Tier::Affine);
    let optimum = certifier.certify(&problem, &own, &cx).unwrap().better.unwrap_or(own);
    let claims = |slack: f64, removed: &[usize]| {
        let found =
            certifier.clone().with_slack(slack).certify_without(&problem, &optimum, removed, &cx);
        found.unwrap().certificate.verify(&problem, &cx).unwrap()
    };
    assert!(claims(0.0, &[]).bound.optimal);
    let (with_slack, trimmed) = (claims(1e-9, &[]), claims(0.0, &[5]));
    assert!(
        with_slack.bound.moved > Some(100) && with_slack.settled.is_some_and(|own| own.moved == 0)
    );
    assert!(trimmed.settled.is_none() && !trimmed.kept.unwrap().optimal);
}

#[test]
fn many_clusters_that_are_far_apart_need_only_their_separation() {
    let (x, cx) = (blobs(2400, 60, 0.1, 0), context());
    let own = Partition::new((0..2400).map(|row| row % 60).collect()).unwrap();
    let problem = SumOfSquares::new(x).unwrap();
    let found = Certifier::default().certify(&problem, &own, &cx).unwrap();
    assert!(matches!(&found.tiers[..], [only] if only.tier == Tier::Separation));
    assert!(found.certificate.verify(&problem, &cx).unwrap().bound.optimal);
}

#[test]
fn the_search_of_boxes_gives_up_where_thousands_of_rows_tie() {
    let problem =
        SumOfSquares::new(Matrix::from_shape_fn((30_000, 1), |(row, _)| (row % 3) as f64)).unwrap();
    let own = Partition::new((0..30_000).map(|row| row % 3 / 2).collect()).unwrap();
    let checker = Checker::new(&problem, &own, &[], 2500.0).unwrap();
    let found =
        boxes::search(&checker, Matrix::eye(1).view(), boxes::MAX_WORK, &mut |_| (), &context());
    assert_eq!(found.unwrap(), None);
}
