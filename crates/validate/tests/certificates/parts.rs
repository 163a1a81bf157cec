//! The certificate on rows that are held in parts, against rivals and against the one on all rows at once.

use std::cell::Cell;

use levelset_cluster::{KMeans, sum_of_squares};
use levelset_core::{Context, Error, Matrix, Partition, Result, Seed, Stop};
use levelset_validate::certificate::{
    Certifier, Claims, PartitionedCertificate, SumOfSquares, Tier,
};
use levelset_validate::parts::{InMemory, Labelling, PartAnswer, PartRequest, Parts, verify};
use levelset_validate::{Resampling, misclassification};
use ndarray::Axis;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::tampering::numbers;
use crate::{blobs, cases, context, partition};

fn numbered(labels: &Partition) -> (Vec<i64>, Labelling) {
    let labelling = Labelling { clusters: labels.n_clusters(), centres: None };
    (labels.labels().iter().map(|&label| label.into()).collect(), labelling)
}

/// With `rows` rows in each part.
fn issue(
    x: &Matrix,
    labels: &Partition,
    rows: usize,
    settings: Certifier,
) -> PartitionedCertificate {
    let (labels, labelling) = numbered(labels);
    let parts = InMemory { x: x.view(), labels: Some(&labels) };
    settings.certify_parts(&parts, labelling, 0, Some(rows), &context()).unwrap().certificate
}

fn verified(
    certificate: &PartitionedCertificate,
    x: &Matrix,
    labels: &Partition,
) -> Result<Claims> {
    verify(certificate, &InMemory { x: x.view(), labels: Some(&numbered(labels).0) }, &context())
}

/// What is issued, which a check confirms.
pub fn certify(x: &Matrix, labels: &Partition, rows: usize, settings: Certifier) -> Claims {
    let certificate = issue(x, labels, rows, settings);
    assert_eq!(&verified(&certificate, x, labels).unwrap(), certificate.claims());
    certificate.claims().clone()
}

fn planted(rows: usize) -> Partition {
    partition(&Vec::from_iter((0..rows as u32).map(|row| row % 3)))
}

fn nearest(x: &Matrix, centres: &Matrix) -> Vec<u32> {
    let label = |row: ndarray::ArrayView1<f64>| {
        let distances = (centres - &row).pow2().sum_axis(Axis(1));
        (0..centres.nrows()).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap() as u32
    };
    x.rows().into_iter().map(label).collect()
}

fn in_memory(x: &Matrix, labels: &Partition, settings: &Certifier) -> Claims {
    let (settings, loss) =
        (settings.clone().with_max_tier(Tier::Affine), SumOfSquares::new(x.clone()));
    settings.certify(&loss.unwrap(), labels, &context()).unwrap().certificate.claims().clone()
}

#[test]
fn any_parts_give_the_bound_of_the_whole() {
    let (x, labels) = (blobs(30_000, 3, 0.7, 1), planted(30_000));
    let settings = Certifier::default().with_slack_share(0.01).with_fallbacks(false);
    let (plain, refined) = (
        in_memory(&x, &labels, &settings.clone().with_refine(false)),
        in_memory(&x, &labels, &settings),
    );
    for rows in [700, 30_000] {
        let found = certify(&x, &labels, rows, settings.clone());
        assert!((found.loss / plain.loss - 1.0).abs() < 1e-12);
        let ratio = found.bound.gap.unwrap() / plain.bound.gap.unwrap();
        assert!((ratio - 1.0).abs() < 1e-4, "{rows} rows a part: {ratio}");
        // A cell is 6% wide. Rows that fit in one part are refined without cells.
        let ratio = found.bound.moved.unwrap() as f64 / refined.bound.moved.unwrap() as f64;
        assert!(ratio < if rows == 700 { 1.1 } else { 1.01 }, "{rows} rows a part: {ratio}");
    }
}

/// Rows that change from the pass `from` on.
struct Changing {
    x: [Matrix; 2],
    from: usize,
    passes: Cell<usize>,
}

impl Parts for Changing {
    fn shape(&self) -> (usize, usize) {
        self.x[0].dim()
    }

    fn has_labels(&self) -> bool {
        false
    }

    fn ask(&self, request: &PartRequest, part_rows: usize, cx: &Context) -> Result<PartAnswer> {
        let x = self.x[usize::from(self.passes.replace(self.passes.get() + 1) >= self.from)].view();
        InMemory { x, labels: None }.ask(request, part_rows, cx)
    }
}

fn from_corners(k: usize) -> Labelling {
    let centres = Matrix::from_shape_fn((k, k + 2), |(a, j)| f64::from(a == j));
    Labelling { clusters: k, centres: Some(centres) }
}

#[test]
fn overlapping_clusters_are_iterated_to_the_optimum_and_proved() {
    let (x, cx) = (blobs(40_000, 4, 0.95, 2), context());
    let parts = InMemory { x: x.view(), labels: None };
    let run =
        |most| Certifier::default().certify_parts(&parts, from_corners(4), most, Some(500), &cx);
    let found = run(100).unwrap();
    assert_eq!(found.lloyd.unwrap().stop, Stop::Converged);
    let claims = verify(&found.certificate, &parts, &cx).unwrap();
    assert!(claims.bound.optimal && claims.bound.gap > Some(0.15), "{claims:?}");
    let best = KMeans::new(4).fit(x.view(), &cx).unwrap().partition;
    assert!((claims.loss / sum_of_squares(x.view(), &best).unwrap() - 1.0).abs() < 1e-12);

    let early = run(0).unwrap();
    assert_eq!(early.lloyd.unwrap().stop, Stop::IterationLimit);
    assert!(!early.certificate.claims().bound.optimal);
}

/// How much of the bound a rival reaches whose borders are shifted and tilted, and whether the bound was refined.
fn reached(seed: u64) -> Option<(f64, bool)> {
    let (cx, random) = (context(), &mut Seed::new(seed).random());
    let (n, k) = (500 + random.index(2500), 2 + random.index(3));
    let mut x = blobs(n, k, random.uniform(0.6, 1.15), seed);
    if seed.is_multiple_of(4) {
        // Duplicates and ties.
        x.mapv_inplace(f64::round);
    }
    let fit = KMeans::new(k).with_n_init(1).fit(x.view(), &cx).unwrap();
    let shifted = &fit.centres + random.normal_matrix(k, k + 2) * random.uniform(0.02, 0.7);
    let mut pair = [fit.partition, Partition::new(nearest(&x, &shifted)).ok()?];
    if seed.is_multiple_of(2) {
        // The worse one is certified, and then needs no slack.
        pair.swap(0, 1);
    }
    let [own, rival] = pair.each_ref().map(|own| sum_of_squares(x.view(), own).unwrap());
    let settings = Certifier::default().with_slack(((rival - own) * (1.0 + 1e-6)).max(0.0));
    let bound = certify(&(&x + 1e4), &pair[0], [20, 200][random.index(2)], settings).bound;
    let moved = misclassification(&pair[0], &pair[1], None).unwrap().moved;
    assert!(moved <= bound.moved?, "seed {seed}: {moved} rows, beyond {bound:?}");
    let is_refined = bound.epsilon? < 0.3 * bound.published_epsilon?;
    Some((moved as f64 / (bound.moved? as f64).max(1.0), is_refined))
}

#[test]
fn no_rival_moves_more_rows_than_the_cells_allow_and_some_come_close() {
    let found: Vec<(f64, bool)> = (0..cases(40)).into_par_iter().filter_map(reached).collect();
    let refined = Vec::from_iter(found.iter().filter(|own| own.1).map(|own| own.0));
    let closest = refined.iter().copied().fold(0.0, f64::max);
    assert!(refined.len() >= 10 && closest > 0.7, "{closest} of {} refined", refined.len());
}

#[test]
fn parts_that_change_between_passes_are_refused() {
    let (x, cx) = (blobs(3000, 3, 0.9, 1), context());
    let mut other = x.clone();
    other[[1500, 0]] += 1e-3;
    let changing = |from| Changing { x: [x.clone(), other.clone()], from, passes: Cell::new(0) };
    let run = |parts: &Changing| {
        Certifier::default().certify_parts(parts, from_corners(3), 0, Some(100), &cx)
    };
    let steady = changing(usize::MAX);
    let certificate = run(&steady).unwrap().certificate;
    assert!(steady.passes.get() > 3);
    for from in 1..steady.passes.get() {
        assert!(run(&changing(from)).unwrap_err().to_string().contains("changed between passes"));
    }
    assert!(matches!(verify(&certificate, &changing(1), &cx), Err(Error::Rejected(_))));
}

#[test]
fn no_edit_makes_a_worse_clustering_optimal() {
    let x = blobs(300, 3, 0.7, 5);
    let best = KMeans::new(3).fit(x.view(), &context()).unwrap().partition;
    let mut labels = best.labels().to_vec();
    labels[..2].iter_mut().for_each(|label| *label = (*label + 1) % 3);
    let labels = partition(&labels);
    let stored = serde_json::to_value(issue(&x, &labels, 40, Certifier::default())).unwrap();
    let proved = |json: Value| match verified(&serde_json::from_value(json).ok()?, &x, &labels) {
        Err(Error::Rejected(_)) => None,
        claims => Some(claims.unwrap()),
    };
    assert!(proved(stored.clone()).unwrap().bound.moved >= Some(2));

    let mut paths = Vec::new();
    numbers(&stored, String::new(), &mut paths);
    paths.par_iter().for_each(|path| {
        for value in [json!(0), json!(1), json!(-1.0), json!(1e-30), json!(1e30), json!(1e300)] {
            let mut edited = stored.clone();
            *edited.pointer_mut(path).unwrap() = value;
            let moved = proved(edited).and_then(|claims| claims.bound.moved);
            assert!(moved.is_none_or(|moved| moved >= 2), "{path}");
        }
    });
    let bolder =
        [("optimal", json!(true)), ("moved", json!(1)), ("gap", json!(1e-3)), ("loss", json!(1))];
    for (key, value) in bolder {
        let mut edited = stored.clone();
        edited[key] = value;
        assert_eq!(proved(edited), None, "{key}");
    }
}

#[test]
fn stability_is_that_of_the_rows_in_memory() {
    let (x, cx, seed) = (blobs(600, 3, 1.6, 3), context(), Seed::new(4));
    let best = KMeans::new(3).fit(x.view(), &cx).unwrap().partition;
    let (settings, (labels, labelling)) =
        (Resampling::default().with_n_resamples(20), numbered(&best));
    let whole = settings.of_points(x.view(), &best, seed, &cx).unwrap().unwrap();
    let parts = InMemory { x: x.view(), labels: Some(&labels) };
    let found = settings.of_parts(&parts, labelling, seed, &cx).unwrap();
    let part = levelset_validate::parts::Part { first_row: 0, x: x.view(), labels: Some(&labels) };
    assert_eq!((found.clusters, found.scorer.scores(part).unwrap()), (whole.clusters, whole.rows));
}
