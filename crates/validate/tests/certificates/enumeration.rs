//! Every clustering of small, awkward sets, in exact arithmetic.

use levelset_cluster::Affinity;
use levelset_core::{Matrix, Partition, Random, Seed};
use levelset_validate::certificate::{
    Certified, Certifier, Claims, NormalizedCut, Relaxation, SumOfSquares, Tier,
};
use levelset_validate::misclassification;
use rayon::prelude::*;

use crate::context;

/// Divisible by every cluster size here, so that a sum of squares times it is a whole number.
const MULTIPLE: i64 = 2520;

/// Every partition of `n` things into exactly `k` clusters.
pub fn partitions(n: usize, k: u32) -> Vec<Partition> {
    let mut all = vec![vec![0_u32]];
    for _ in 1..n {
        let grow = |labels: Vec<u32>| {
            (0..k.min(labels.iter().max().unwrap() + 2))
                .map(move |next| [&labels[..], &[next]].concat())
        };
        all = all.into_iter().flat_map(grow).collect();
    }
    all.into_iter()
        .filter(|labels| labels.contains(&(k - 1)))
        .map(|labels| Partition::new(labels).unwrap())
        .collect()
}

/// A problem, each clustering with its loss, and a certificate for one of them.
struct Case {
    seed: u64,
    all: Vec<(Partition, f64)>,
    chosen: usize,
    /// In the units of `all`.
    slack: f64,
    /// One of those units, in the problem's.
    unit: f64,
    weights: Vec<f64>,
    /// For points, as whole numbers.
    whole: Option<ndarray::Array2<i64>>,
    found: Certified,
}

/// Whether no row is strictly nearer to another cluster's mean than to its own.
fn is_settled(x: &ndarray::Array2<i64>, partition: &Partition) -> bool {
    let (labels, sizes) = (partition.labels(), partition.sizes());
    let mut means = ndarray::Array2::<i64>::zeros((sizes.len(), x.ncols()));
    for (row, &label) in x.rows().into_iter().zip(labels) {
        means.row_mut(label as usize).scaled_add(MULTIPLE / sizes[label as usize] as i64, &row);
    }
    x.rows().into_iter().zip(labels).all(|(row, &label)| {
        let distances =
            (&means - &(&row * MULTIPLE)).mapv(|apart| apart * apart).sum_axis(ndarray::Axis(1));
        distances.iter().all(|&distance| distance >= distances[label as usize])
    })
}

impl Case {
    fn new(
        seed: u64,
        problem: &dyn Relaxation,
        mut all: Vec<(Partition, f64)>,
        unit: f64,
        remove: bool,
        random: &mut Random,
    ) -> Self {
        all.sort_by(|a, b| a.1.total_cmp(&b.1));
        let chosen = [0, 0, 0, 1, 3][random.index(5)];
        // A slack that lands exactly on another clustering's loss is the hardest.
        let slack = all[chosen + [0, 0, 1, 2, 6][random.index(5)]].1 - all[chosen].1;
        let partition = &all[chosen].0;
        let spare = (0..partition.len())
            .find(|&row| remove && partition.sizes()[partition.labels()[row] as usize] > 1);
        let certifier = Certifier::default()
            .with_slack(slack * unit)
            .with_max_iterations(120)
            .with_seed(Seed::new(seed));
        // Each kind of proof must stand alone at times, or a stronger one would hide its faults.
        let certifier = match seed % 8 {
            0 => certifier.with_max_tier(Tier::Separation).with_refine(seed.is_multiple_of(16)),
            1 => certifier.with_max_tier(Tier::Spectral).with_memory_limit(0.0),
            2 => certifier.with_max_tier(Tier::Sdp),
            3 | 4 => certifier.with_refine(false),
            _ => certifier,
        };
        let found =
            certifier.certify_without(problem, partition, spare.as_slice(), &context()).unwrap();
        let stored: levelset_validate::certificate::Certificate =
            serde_json::from_str(&serde_json::to_string(&found.certificate).unwrap()).unwrap();
        stored.verify(problem, &context()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let weights = problem.weights().map_or(vec![1.0; problem.size()], <[f64]>::to_vec);
        Self { seed, all, chosen, slack, unit, weights, whole: None, found }
    }

    /// The first claim that some clustering contradicts.
    fn violation(&self, claims: &Claims) -> Option<String> {
        let (own, loss) = &self.all[self.chosen];
        if claims.least_loss.is_some_and(|least| least > self.all[0].1 * self.unit) {
            return Some(format!("seed {}: least loss", self.seed));
        }
        for (rival, _) in self.all.iter().filter(|(_, other)| *other <= loss + self.slack + 1e-12) {
            let apart = misclassification(own, rival, Some(&self.weights)).unwrap();
            let weight = |keep: &dyn Fn(u32, u32) -> bool| -> f64 {
                (0..own.len())
                    .filter(|&i| keep(own.labels()[i], rival.labels()[i]))
                    .map(|i| self.weights[i])
                    .sum()
            };
            let survives = |bound: &levelset_validate::certificate::ClusterBound| {
                let k = bound.cluster as u32;
                (0..own.n_clusters() as u32).any(|l| {
                    let both = weight(&|a, b| a == k && b == l);
                    both >= bound.jaccard * weight(&|a, b| a == k || b == l)
                        && both >= bound.retained * weight(&|a, _| a == k)
                })
            };
            // Matchings can tie, so this asks that the other points be grouped as before.
            let moves_fixed_point = |movable: &Vec<usize>| {
                let fixed = |labels: &[u32]| {
                    Partition::of(
                        (0..own.len()).filter(|i| !movable.contains(i)).map(|i| labels[i]),
                    )
                    .0
                };
                fixed(own.labels()) != fixed(rival.labels())
            };
            let k = own.n_clusters() as u32;
            let overlap = |(c, l): (u32, u32)| {
                weight(&|a, b| a == c && b == l).powi(2)
                    / (weight(&|a, _| a == c) * weight(&|_, b| b == l))
            };
            let gap =
                f64::from(k) - (0..k * k).map(|pair| overlap((pair / k, pair % k))).sum::<f64>();
            let faults = [
                ("gap", claims.bound.gap.is_some_and(|most| gap > most)),
                (
                    "epsilon",
                    claims.bound.epsilon.is_some_and(|epsilon| apart.distance > epsilon + 1e-15),
                ),
                ("optimal", claims.bound.optimal && apart.moved > 0),
                ("moved", claims.bound.moved.is_some_and(|moved| apart.moved > moved)),
                ("cluster", !claims.clusters.iter().all(survives)),
                (
                    "settled",
                    claims.settled.as_ref().is_some_and(|settled| {
                        let rows = settled.rows.iter().map(|&row| row as usize).collect();
                        is_settled(self.whole.as_ref().unwrap(), rival)
                            && (apart.moved > settled.moved || moves_fixed_point(&rows))
                    }),
                ),
                ("movable", self.found.movable.as_ref().is_some_and(moves_fixed_point)),
            ];
            if let Some((name, _)) = faults.iter().find(|fault| fault.1) {
                return Some(format!("seed {}: {name}, by {:?}", self.seed, rival.labels()));
            }
        }
        None
    }
}

/// Whole numbers with duplicates, ties, a constant column or a far point; then shifted or scaled.
fn points(seed: u64) -> (Case, Matrix) {
    let random = &mut Seed::new(seed).random();
    let (n, d, k) = (6 + random.index(4), 1 + random.index(3), 2 + random.index(3));
    let (groups, apart, noise) =
        (k + random.index(2), [1, 4, 12][random.index(3)], 1 + random.index(4));
    let mut x = ndarray::Array2::from_shape_fn((n, d), |(i, j)| {
        ((i % groups) * (j + 1) % groups * apart + random.index(noise)) as i64
    });
    x[[0, 0]] = if random.index(6) == 0 { 1000 } else { -1 };
    let loss = |partition: &Partition| -> i64 {
        let of = |cluster: u32| {
            let rows: Vec<usize> = (0..n).filter(|&i| partition.labels()[i] == cluster).collect();
            let sums = x.select(ndarray::Axis(0), &rows).sum_axis(ndarray::Axis(0));
            sums.dot(&sums) * (MULTIPLE / rows.len() as i64)
        };
        MULTIPLE * (&x * &x).sum() - (0..k as u32).map(of).sum::<i64>()
    };
    let all = partitions(n, k as u32)
        .into_iter()
        .map(|partition| (loss(&partition) as f64, partition))
        .map(|(a, b)| (b, a))
        .collect();
    let (scale, shift) =
        [(1.0, 0.0), (1.0, 1e9), (1e6, 0.0), (1e-6, 0.0), (1.0, 1e7)][random.index(5)];
    let (x, whole) = (x.mapv(|value| value as f64 * scale + shift), Some(x));
    let (problem, unit) = (SumOfSquares::new(x.clone()).unwrap(), scale * scale / MULTIPLE as f64);
    (Case { whole, ..Case::new(seed, &problem, all, unit, random.index(8) == 0, random) }, x)
}

/// Groups of whole numbers whose weights differ by up to a thousand times; then shifted or scaled.
fn weighted_points(seed: u64) -> Case {
    let random = &mut Seed::new(seed).random();
    let (n, d, k) = (6 + random.index(4), 1 + random.index(3), 2 + random.index(2));
    let (apart, heavy) = ([1, 4, 12][random.index(3)], [2, 5, 1000][random.index(3)]);
    let mut x = Matrix::from_shape_fn((n, d), |(i, j)| {
        ((i % 3) * (j + 1) % 3 * apart + random.index(3)) as f64
    });
    x[[0, 0]] = -1.0;
    let weights: Vec<f64> = (0..n).map(|_| (1 + random.index(heavy)) as f64).collect();
    // A cluster's loss is Σ wᵢwⱼ‖xᵢ − xⱼ‖² over its pairs, divided by its weight.
    let loss = |partition: &Partition| -> f64 {
        let labels = partition.labels();
        let total =
            |i: usize| (0..n).filter(|&j| labels[j] == labels[i]).map(|j| weights[j]).sum::<f64>();
        let pairs = (0..n)
            .flat_map(|i| (0..i).map(move |j| (i, j)))
            .filter(|&(i, j)| labels[i] == labels[j]);
        pairs
            .map(|(i, j)| weights[i] * weights[j] * (&x.row(i) - &x.row(j)).pow2().sum() / total(i))
            .sum()
    };
    let all = partitions(n, k as u32).into_iter().map(|own| (own.clone(), loss(&own))).collect();
    let (scale, shift) = [(1.0, 0.0), (1.0, 1e7), (1e6, 0.0), (1e-6, 0.0)][random.index(4)];
    let points = SumOfSquares::new(x * scale + shift).unwrap();
    let problem =
        levelset_validate::certificate::WeightedSumOfSquares::new(points, weights).unwrap();
    Case::new(seed, &problem, all, scale * scale, false, random)
}

/// Planted groups with whole weights, loops, and perhaps no edges between them.
fn graph(seed: u64) -> Case {
    let random = &mut Seed::new(seed).random();
    let (n, k) = (6 + random.index(4), 2 + random.index(2));
    let (groups, across, heavy) =
        (k + random.index(2), [0.0, 0.1, 0.3][random.index(3)], [1, 3, 30][random.index(3)]);
    let mut edges = Vec::new();
    for (i, j) in (0..n).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        if i % groups == j % groups
            && (i != j || i + groups >= n && i < groups || random.index(5) == 0)
        {
            edges.push((i as u32, j as u32, (1 + random.index(heavy)) as f64));
        } else if random.uniform(0.0, 1.0) < across {
            edges.push((i as u32, j as u32, 1.0));
        }
    }
    let loss = |partition: &Partition| -> f64 {
        let (mut cuts, mut volumes) = (vec![0.0; k], vec![0.0; k]);
        for &(i, j, weight) in &edges {
            let ends = [i, j].map(|node| partition.labels()[node as usize] as usize);
            for end in &ends[..if i == j { 1 } else { 2 }] {
                volumes[*end] += weight;
                cuts[*end] += if ends[0] == ends[1] { 0.0 } else { weight };
            }
        }
        cuts.iter().zip(volumes).map(|(cut, volume)| cut / volume).sum()
    };
    let all = partitions(n, k as u32)
        .into_iter()
        .map(|partition| (loss(&partition), partition))
        .map(|(a, b)| (b, a))
        .collect();
    let scale = [1.0, 1e6, 1e-6][random.index(3)];
    let scaled: Vec<_> = edges.iter().map(|&(i, j, weight)| (i, j, weight * scale)).collect();
    Case::new(
        seed,
        &NormalizedCut::new(Affinity::from_edges(n, &scaled).unwrap()).unwrap(),
        all,
        1.0,
        false,
        random,
    )
}

/// No claim is violated, every kind of claim is made often, and each would be caught if a little bolder.
fn hold(draw: fn(u64) -> Case, proofs: &[&str]) {
    let count = std::env::var("LEVELSET_CASES").map_or(500, |count| count.parse().unwrap());
    let cases: Vec<Case> = (0..count).into_par_iter().map(draw).collect();
    let violations = |loosen: fn(&mut Claims)| -> Vec<String> {
        let check = |case: &Case| {
            let mut claims = case.found.certificate.claims().clone();
            loosen(&mut claims);
            case.violation(&claims)
        };
        cases.iter().filter_map(check).collect()
    };
    assert_eq!(violations(|_| {}), [""; 0]);
    let made = |kind: fn(&Claims) -> bool| {
        cases.iter().filter(|case| kind(case.found.certificate.claims())).count()
    };
    let kinds = [
        made(|c| c.bound.optimal),
        made(|c| c.bound.epsilon > Some(0.0)),
        made(|c| !c.clusters.is_empty()),
        made(|c| c.least_loss > Some(0.0)),
    ];
    assert!(kinds.iter().all(|&made| made >= 10), "{kinds:?}");
    let stored = Vec::from_iter(
        cases.iter().map(|case| serde_json::to_string(&case.found.certificate).unwrap()),
    );
    for proof in proofs {
        let count = stored.iter().filter(|text| text.contains(&format!("\"{proof}\""))).count();
        println!("{count} certificates have '{proof}'");
        assert!(count >= 3, "only {count} certificates have '{proof}'");
    }
    let bolder: [fn(&mut Claims); 7] = [
        |claims| claims.bound.epsilon = claims.bound.epsilon.map(|epsilon| 0.9 * epsilon),
        |claims| claims.clusters.iter_mut().for_each(|bound| bound.jaccard *= 1.1),
        |claims| claims.least_loss = claims.least_loss.map(|least| 1.01 * least),
        |claims| claims.bound.gap = claims.bound.gap.map(|gap| 0.99 * gap),
        // An ε without a gap below 1 comes from the overlap.
        |claims| {
            claims.bound.epsilon =
                claims.bound.epsilon.filter(|_| claims.bound.gap >= Some(1.0)).map(|own| 0.6 * own)
        },
        |claims| claims.settled.iter_mut().for_each(|own| own.moved = own.moved.saturating_sub(1)),
        |claims| {
            claims
                .settled
                .iter_mut()
                .for_each(|own| own.rows.truncate(own.rows.len().saturating_sub(1)))
        },
    ];
    // Only points have settled rivals.
    for (index, loosen) in
        bolder.into_iter().enumerate().take(if proofs.contains(&"settled") { 7 } else { 5 })
    {
        assert!(!violations(loosen).is_empty(), "loosening {index} went unnoticed");
    }
}

#[test]
fn no_clustering_of_points_contradicts_a_certificate() {
    hold(|seed| points(seed).0, &["separation", "triangles", "overlap", "boxes", "settled"]);
}

#[test]
fn no_clustering_of_weighted_points_contradicts_a_certificate() {
    hold(weighted_points, &["triangles"]);
}

#[test]
fn no_clustering_contradicts_a_certificate_from_parts() {
    let check = |seed: u64| {
        let (case, x) = points(seed);
        let settings = Certifier::default().with_slack(case.slack * case.unit);
        let found =
            crate::parts::certify(&x, &case.all[case.chosen].0, 1 + seed as usize % 4, settings);
        let mut claims = case.found.certificate.claims().clone();
        (claims.bound, claims.settled) = (found.bound, None);
        assert_eq!(case.violation(&claims), None);
        claims.bound.gap = claims.bound.gap.map(|gap| 0.9 * gap);
        [claims.bound.optimal, claims.bound.epsilon > Some(0.0), case.violation(&claims).is_some()]
    };
    let outcomes: Vec<[bool; 3]> = (0..300).into_par_iter().map(check).collect();
    let counts = [0, 1, 2].map(|kind| outcomes.iter().filter(|outcome| outcome[kind]).count());
    assert!(
        counts.iter().all(|&count| count >= 3),
        "optimal, bounded, caught if bolder: {counts:?}"
    );
}

#[test]
fn no_cut_of_a_graph_contradicts_a_certificate() {
    hold(graph, &["triangles", "overlap"]);
}

#[test]
fn no_cut_contradicts_a_bound_from_the_eigengap() {
    let all = partitions(11, 2);
    let check = |seed: u64| {
        let random = &mut Seed::new(seed).random();
        let across = [0.1, 0.001][random.index(2)];
        let pairs = (0..11).flat_map(|i| (0..i).map(move |j| (i, j)));
        let weight = |(i, j): (u32, u32)| {
            (i, j, random.uniform(0.5, 1.0) * if (i < 5) == (j < 5) { 1.0 } else { across })
        };
        let problem = NormalizedCut::new(
            Affinity::from_edges(11, &Vec::from_iter(pairs.map(weight))).unwrap(),
        )
        .unwrap();
        let mut all: Vec<_> =
            all.iter().map(|own| (own.clone(), problem.loss(own).unwrap())).collect();
        all.sort_by(|a, b| a.1.total_cmp(&b.1));
        let slack = all[seed as usize % 4].1 - all[0].1;
        let certifier = Certifier::default().with_slack(slack).with_memory_limit(0.0);
        let found = certifier.certify(&problem, &all[0].0, &context()).unwrap();
        let mut claims = found.certificate.verify(&problem, &context()).unwrap();
        let weights = problem.weights().unwrap().to_vec();
        let case = Case { seed, all, chosen: 0, slack, unit: 1.0, weights, whole: None, found };
        assert_eq!(case.violation(&claims), None);
        claims.bound.gap = claims.bound.gap.map(|gap| 0.4 * gap);
        [claims.bound.epsilon.is_some(), case.violation(&claims).is_some()]
    };
    let outcomes: Vec<[bool; 2]> = (0..crate::cases(40)).into_par_iter().map(check).collect();
    let counts = [0, 1].map(|kind| outcomes.iter().filter(|outcome| outcome[kind]).count());
    assert!(counts.iter().all(|&count| count >= 10), "bounded, caught if bolder: {counts:?}");
}
