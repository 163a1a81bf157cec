//! Cases with known answers, most of which give false certificates when rounding is ignored.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use levelset_cluster::{Affinity, KMeans};
use levelset_core::{Context, Event, Matrix, Observer, Partition, Result, Stop, ViewMut};
use levelset_validate::certificate::{
    Bound, Certifier, NormalizedCut, Relaxation, SumOfSquares, Tier,
};

use crate::{blobs, column, context, partition};

fn bound(problem: &dyn Relaxation, labels: &[u32], certifier: Certifier) -> Bound {
    let found = certifier.certify(problem, &partition(labels), &context()).unwrap();
    found.certificate.verify(problem, &context()).unwrap();
    found.certificate.claims().bound.clone()
}

fn of_points(x: Matrix, labels: &[u32]) -> Bound {
    bound(&SumOfSquares::new(x).unwrap(), labels, Certifier::default())
}

fn cliques(groups: &[Vec<u32>]) -> NormalizedCut {
    let pairs = groups.iter().flat_map(|group| {
        group
            .iter()
            .flat_map(move |&a| group.iter().filter(move |&&b| a < b).map(move |&b| (a, b, 1.0)))
    });
    let nodes = 1 + *groups.iter().flatten().max().unwrap() as usize;
    NormalizedCut::new(Affinity::from_edges(nodes, &pairs.collect::<Vec<_>>()).unwrap()).unwrap()
}

#[test]
fn an_exact_tie_far_from_the_origin_is_not_a_unique_optimum() {
    for shift in [0.0, 1e7, 1e9, -3e12] {
        for side in 3..9 {
            let values = [vec![0.0; side], vec![1.0], vec![2.0; side]].concat();
            let bound =
                of_points(column(&values) + shift, &[vec![0; side + 1], vec![1; side]].concat());
            // The middle point can go either way, and the gap is then exactly that of one move.
            assert_eq!(bound.moved, Some(1), "{side} at {shift}");
            assert!(bound.epsilon.unwrap() * values.len() as f64 >= 1.0);
        }
    }
}

#[test]
fn a_tie_between_decimals_survives_their_rounding() {
    let x = column(
        &[vec![1_000_000_000.1; 6], vec![1_000_000_000.2], vec![1_000_000_000.3; 6]].concat(),
    );
    for problem in [SumOfSquares::new(x.clone()).unwrap(), SumOfSquares::standardized(x).unwrap()] {
        for first in [6, 7] {
            let labels = [vec![0; first], vec![1; 13 - first]].concat();
            assert_eq!(bound(&problem, &labels, Certifier::default()).moved, Some(1));
        }
    }
}

#[test]
fn at_a_gap_of_exactly_one_only_the_overlap_bounds_and_the_published_rule_is_false() {
    let bound = of_points(column(&[0.0, 0.0, 1.0, 1.0, 1.0, 1.0]), &[0, 0, 1, 1, 2, 2]);
    assert!(
        (1.0..1.001).contains(&bound.gap.unwrap())
            && (bound.published_epsilon.unwrap() - 1.0 / 3.0).abs() < 1e-3
    );
    // The rival 0 | 0 | 1, 1, 1, 1 moves three rows.
    assert_eq!((bound.epsilon, bound.optimal, bound.moved), (Some(0.5), false, Some(3)));
}

#[test]
fn a_bound_that_every_clustering_meets_is_no_guarantee() {
    // With this slack the gap is below 1, and gives an ε above a half.
    let (problem, labels) = (
        SumOfSquares::new(column(&[0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 9.0])).unwrap(),
        [0, 0, 0, 0, 0, 0, 0, 0, 0, 1],
    );
    let certifier = Certifier::default().with_slack(63.0).with_refine(false).with_fallbacks(false);
    let bound = bound(&problem, &labels, certifier);
    assert!((0.93..1.0).contains(&bound.gap.unwrap()) && bound.epsilon.is_none(), "{bound:?}");
}

#[test]
fn a_large_gap_does_not_turn_the_formula_negative() {
    let labels: Vec<u32> = (0..60).map(|row| row % 6).collect();
    let bound = of_points(levelset_core::Seed::new(0).random().normal_matrix(60, 3), &labels);
    assert!(bound.gap.unwrap() > 2.0 && bound.epsilon.is_none() && !bound.optimal);
}

#[test]
fn a_node_shared_by_two_cliques_is_a_tie_although_n_epsilon_is_below_one() {
    // The shared node has one edge into each clique, and so little volume.
    let graph = cliques(&[(0..5).collect(), (5..10).collect(), vec![0, 10], vec![5, 10]]);
    let bound = bound(&graph, &[0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0], Certifier::default());
    assert!(
        !bound.optimal && (2.0 / 44.0..1.0 / 11.0).contains(&bound.epsilon.unwrap()),
        "{bound:?}"
    );
}

#[test]
fn cliques_are_optimal_when_k_matches_and_undecided_when_it_is_too_small() {
    let graph = cliques(&[(0..8).collect(), (8..13).collect(), (13..25).collect()]);
    let labels = |last: u32| [vec![0; 8], vec![1; 5], vec![last; 12]].concat();
    assert!(bound(&graph, &labels(2), Certifier::default()).optimal);
    // Setting the largest clique apart also cuts nothing, and moves 20 of the volume 208.
    assert!(
        bound(&graph, &labels(1), Certifier::default())
            .epsilon
            .is_none_or(|epsilon| epsilon >= 20.0 / 208.0)
    );
}

#[test]
fn slack_is_in_units_of_the_loss_at_any_scale() {
    // Moving the point at 4 raises the sum of squares from 8.75 + 2 to 2 + 38.75.
    let values = [0.0, 1.0, 2.0, 4.0, 10.0, 11.0, 12.0];
    let rise = (2.0 + 38.75) - (8.75 + 2.0);
    for scale in [1e-6, 1.0, 1e6] {
        let problem = SumOfSquares::new(column(&values) * scale).unwrap();
        let moved = |slack: f64| {
            bound(
                &problem,
                &[0, 0, 0, 0, 1, 1, 1],
                Certifier::default().with_slack(slack * scale * scale),
            )
            .moved
        };
        assert_eq!((moved(0.999 * rise), moved(rise)), (Some(0), Some(1)));
    }
}

#[test]
fn coinciding_centres_and_constant_columns_are_ordinary_but_no_spread_is_refused() {
    assert_eq!(of_points(column(&[-1.0, 1.0, -2.0, 2.0]), &[0, 0, 1, 1]).epsilon, None);
    let x = ndarray::array![
        [0.0, 7.0, 0.0],
        [0.1, 7.0, 1e6],
        [5.0, 7.0, 0.2e6],
        [5.1, 7.0, 0.9e6],
        [0.2, 7.0, 0.5e6],
        [4.9, 7.0, 0.5e6]
    ];
    let labels = [0, 0, 1, 1, 0, 1];
    assert!(!of_points(x.clone(), &labels).optimal);
    assert!(bound(&SumOfSquares::standardized(x).unwrap(), &labels, Certifier::default()).optimal);
    assert!(
        SumOfSquares::new(Matrix::from_elem((4, 2), 0.1))
            .unwrap_err()
            .to_string()
            .contains("all the rows are equal")
    );
    assert!(SumOfSquares::new(column(&[0.0, 1e170])).unwrap_err().to_string().contains("rescale"));
}

#[test]
fn removing_an_outlier_certifies_the_rest_but_not_the_whole() {
    // The optimum of all the data isolates the far point, and so joins the two clusters.
    let x = column(&[vec![-1.0; 100], vec![1.0; 100], vec![1000.0]].concat());
    let (problem, labels) =
        (SumOfSquares::new(x).unwrap(), partition(&[vec![0; 100], vec![1; 101]].concat()));
    let found =
        Certifier::default().certify_without(&problem, &labels, &[200], &context()).unwrap();
    let claims = found.certificate.verify(&problem, &context()).unwrap();
    assert!(
        claims.kept.unwrap().optimal && claims.bound.epsilon.is_none() && !claims.bound.optimal
    );
}

#[test]
fn many_columns_and_many_rows_are_proved_in_linear_time() {
    let wide = ndarray::concatenate![
        ndarray::Axis(1),
        blobs(300, 3, 0.4, 1),
        0.2 * levelset_core::Seed::new(2).random().normal_matrix(300, 200)
    ];
    for (x, k) in [(wide, 3), (blobs(60_000, 4, 0.8, 1), 4)] {
        let labels = KMeans::new(k).fit(x.view(), &context()).unwrap().partition;
        assert!(
            bound(
                &SumOfSquares::new(x).unwrap(),
                labels.labels(),
                Certifier::default().with_max_tier(Tier::Affine)
            )
            .optimal
        );
    }
}

/// Sets the flag at the SDP's fifth iteration.
struct Impatient(Arc<AtomicBool>);

impl Observer for Impatient {
    fn on_event(&self, event: &Event<'_>) {
        self.0.fetch_or(event.stage == "solving the SDP" && event.done == 5, Ordering::Relaxed);
    }
}

#[test]
fn cancelling_or_running_out_of_time_or_memory_only_weakens_the_certificate() {
    let x = blobs(240, 4, 1.3, 3);
    let labels = KMeans::new(4).fit(x.view(), &context()).unwrap().partition;
    let problem = SumOfSquares::new(x).unwrap();
    let flag = Arc::new(AtomicBool::new(false));
    let impatient =
        context().with_cancel_flag(flag.clone()).with_observer(Arc::new(Impatient(flag)));
    let full = Certifier::default().certify(&problem, &labels, &context()).unwrap();
    let cancelled = Certifier::default().certify(&problem, &labels, &impatient).unwrap();
    let hurried = Certifier::default()
        .with_time_limit(Some(0.0))
        .certify(&problem, &labels, &context())
        .unwrap();
    let cramped =
        Certifier::default().with_memory_limit(1e5).certify(&problem, &labels, &context()).unwrap();
    assert_eq!(full.tiers.last().unwrap().stop, Some(Stop::Converged));
    assert!(
        cancelled.stopped_early
            && hurried.stopped_early
            && cramped.notes[0].contains("SDP was skipped")
    );
    for weaker in [cancelled, hurried, cramped] {
        assert!(
            weaker.certificate.verify(&problem, &context()).unwrap().bound.gap
                > full.certificate.claims().bound.gap
        );
    }
}

/// A user's own loss: Ratio Cut, whose L is the graph's Laplacian.
struct RatioCut(Matrix);

impl Relaxation for RatioCut {
    fn size(&self) -> usize {
        self.0.nrows()
    }

    fn fingerprint(&self) -> String {
        format!("ratio cut of {}", self.0)
    }

    fn loss(&self, partition: &Partition) -> Result<f64> {
        let (labels, sizes) = (partition.labels(), partition.sizes());
        let inside = self.0.indexed_iter().filter(|((i, j), _)| labels[*i] == labels[*j]);
        Ok(inside.map(|((i, _), entry)| entry / sizes[labels[i] as usize] as f64).sum())
    }

    fn fill(&self, first_row: usize, mut out: ViewMut, _: &Context) -> Result<()> {
        let (rows, columns) = out.dim();
        out.assign(&self.0.slice(ndarray::s![first_row..first_row + rows, ..columns]));
        Ok(())
    }

    fn error(&self) -> f64 {
        0.0
    }
}

#[test]
fn a_loss_of_ones_own_is_certified() {
    let linked =
        |i: usize, j: usize| i != j && (i / 6 == j / 6 || i + j == 11 && i.abs_diff(j) < 4);
    let degree = |i: usize| (0..12).filter(|&j| linked(i, j)).count() as f64;
    let laplacian = Matrix::from_shape_fn((12, 12), |(i, j)| {
        1e3 * if i == j { degree(i) } else { -f64::from(linked(i, j)) }
    });
    let labels: Vec<u32> = (0..12).map(|node| node / 6).collect();
    assert!(bound(&RatioCut(laplacian), &labels, Certifier::default()).optimal);
}
