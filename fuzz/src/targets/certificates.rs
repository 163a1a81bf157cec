//! Certificates of every kind. One that verifies must claim nothing that enumeration contradicts.
//!
//! The field `data`, which `levelset verify` ignores, says what a certificate is checked against: a
//! small problem by its number, or a stored sample, which is too large to enumerate.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use levelset::certify::{
    Bound, Certifier, CertifyJob, Claims, Clustering, NetworkCertifier, NetworkJob, NetworkModel,
    Tier, VerifyJob,
};
use levelset::io::{Input, OutputFile};
use levelset::ndarray::{Array2, Axis};
use levelset::validate::misclassification;
use levelset::{Destination, Matrix, Partition, Random, Seed};
use serde_json::{Value, json};

use crate::enumeration::{Loss, ranked};
use crate::mutate::{json, one_of};
use crate::{in_memory, read, repository};

/// Even ones are points, and odd ones are graphs.
const PROBLEMS: u64 = 24;
const ROWS: usize = 8;

/// Stored certificates, with their data.
const SAMPLES: [(&str, &str); 6] = [
    ("certify-affine", "certify-affine/data.csv"),
    ("certify-clusters", "certify-clusters/data.csv"),
    ("guarantees/inertia", "guarantees/edges.csv"),
    ("guarantees/polynomial", "guarantees/edges.csv"),
    ("guarantees/population", "guarantees/points.csv"),
    ("trajectory", "trajectory/frames.xyz"),
];

fn sample(name: &str) -> std::path::PathBuf {
    repository("crates/levelset/tests/stored/v1").join(name)
}

fn groups(problem: u64) -> usize {
    2 + (problem / 2 % 2) as usize
}

/// Points, or the weights of a graph. They are whole numbers, so that ties are common.
fn numbers(problem: u64) -> Matrix {
    let (random, k) = (&mut Seed::new(problem).random(), groups(problem));
    let apart = one_of(&[2, 4, 9], random);
    if problem.is_multiple_of(2) {
        let point = |(i, j): (usize, usize)| i % k * (j + 1) % k * apart + random.index(4);
        return Array2::from_shape_fn((ROWS, 2), point).mapv(|whole| whole as f64);
    }
    let lower = Matrix::from_shape_fn((ROWS, ROWS), |(i, j)| match i % k == j % k {
        _ if j >= i => 0.0,
        true => (apart + random.index(2)) as f64,
        false => f64::from(random.index(4) == 0),
    });
    &lower + &lower.t()
}

fn table(problem: u64) -> Input {
    let numbers = numbers(problem);
    let text: String = if problem.is_multiple_of(2) {
        let rows = numbers.outer_iter().map(|row| format!("{},{}\n", row[0], row[1]));
        ["x,y\n".into()].into_iter().chain(rows).collect()
    } else {
        let edges = numbers.indexed_iter().filter(|&((i, j), &weight)| i < j && weight > 0.0);
        let rows = edges.map(|((i, j), weight)| format!("{i},{j},{weight}\n"));
        ["source,target,weight\n".into()].into_iter().chain(rows).collect()
    };
    in_memory("data.csv", text)
}

/// True certificates of every loss, tier and kind of claim, at several slacks.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    let mut add = |certificate: &[u8], data: Value| {
        let mut file: Value = serde_json::from_slice(certificate).unwrap();
        file["data"] = data;
        seeds.push(serde_json::to_vec(&file).unwrap());
    };
    for (name, data) in SAMPLES {
        add(&read(sample(name).join("certificate.json")), data.into());
    }
    for (problem, kind) in (0..PROBLEMS).flat_map(|problem| (0..4).map(move |kind| (problem, kind)))
    {
        let files = certify(problem, kind).unwrap();
        match files.into_iter().find(|(name, _)| name == "certificate.json") {
            Some((_, OutputFile::Bytes(write))) => {
                let mut certificate = Vec::new();
                write(&mut certificate).unwrap();
                add(&certificate, problem.into());
            }
            _ => panic!("problem {problem} has no certificate"),
        }
    }
    seeds
}

fn certify(problem: u64, kind: u64) -> levelset::Result<Vec<(String, OutputFile)>> {
    let random = &mut Seed::new(4 * problem + kind).random();
    let (k, slack) = (groups(problem), one_of(&[0.0, 0.05, 0.3, 1.0], random));
    let (out, cx) = (Destination::default().with_report(false), levelset::context());
    let is_graph = problem % 2 == 1;
    if is_graph && kind >= 2 {
        let model = [NetworkModel::BlockModel, NetworkModel::PreferenceFrame][kind as usize - 2];
        let job = NetworkJob::new(table(problem), model)
            .with_degree_correction(random.index(2) == 0)
            .with_settings(NetworkCertifier::default().with_slack_share(slack));
        return job
            .with_n_clusters(k..=k)
            .with_destination(out)
            .outcome(&cx)
            .map(|outcome| outcome.files);
    }
    let settings = Certifier::default().with_slack_share(slack).with_max_iterations(100);
    let job = CertifyJob::new(table(problem)).with_graph(is_graph).with_settings(settings.clone());
    let job = match (is_graph, kind) {
        (true, 1) => job.with_correlation(one_of(&[None, Some(1.5)], random)),
        (false, 1) => job.with_standardize(true).with_settings(settings.with_refine(false)),
        (false, 2) => job.with_settings(settings.with_max_tier(Tier::Affine)),
        (false, 3) => job.with_clustering(Clustering::default().with_remove_inliers(0.13)),
        _ => job,
    };
    job.with_n_clusters(k..=k).with_destination(out).outcome(&cx).map(|outcome| outcome.files)
}

/// What the file itself says that it is about.
struct Claimed {
    loss: Loss,
    partition: Partition,
    slack: f64,
    /// Tells one loss from another.
    key: String,
}

type Ranking = Rc<Vec<(Partition, f64)>>;

impl Claimed {
    /// Without the rows `removed`.
    fn read(file: &Value, removed: &[usize]) -> Option<Self> {
        let problem = file["data"].as_u64()?;
        let (mut x, is_on) = (numbers(problem), |flag: &str| file[flag] == true);
        let labels: Vec<u32> = serde_json::from_value(file["labels"].clone()).ok()?;
        let kept = Vec::from_iter((0..ROWS).filter(|row| !removed.contains(row)));
        let loss = match file["criterion"].as_str()? {
            _ if labels.len() != ROWS => return None,
            "kmeans" if !x.is_square() => {
                if is_on("standardize") {
                    x /= &x.std_axis(Axis(0), 0.0);
                }
                Loss::SumOfSquares(x.select(Axis(0), &kept))
            }
            _ if !x.is_square() => return None,
            "ncut" => Loss::NormalizedCut(x),
            "correlation" => {
                let mean = x.sum() / (ROWS * (ROWS - 1)) as f64;
                Loss::Correlation(x, file["threshold"].as_f64().unwrap_or(mean))
            }
            model => Loss::Network {
                weights: x,
                degree_corrected: is_on("degree_corrected"),
                block_model: model == "block_model",
            },
        };
        let partition = Partition::new(kept.iter().map(|&row| labels[row]).collect()).ok()?;
        let fields = ["data", "criterion", "standardize", "threshold", "degree_corrected"];
        let key =
            format!("{:?}{removed:?}{}", fields.map(|key| &file[key]), partition.n_clusters());
        Some(Self { loss, partition, slack: file["slack"].as_f64()?, key })
    }

    fn ranking(&self) -> Ranking {
        thread_local!(static KNOWN: RefCell<HashMap<String, Ranking>> = RefCell::default());
        KNOWN.with_borrow_mut(|known| {
            let rank = || ranked(&self.loss, self.partition.n_clusters() as u32).into();
            known.entry(self.key.clone()).or_insert_with(rank).clone()
        })
    }

    fn rivals<'a>(&self, ranking: &'a Ranking) -> impl Iterator<Item = &'a Partition> {
        // A tie stays a tie, whatever the order of the sums.
        let most = (self.loss.of(&self.partition) + self.slack) * (1.0 + 1e-14);
        let within = move |rival: &&(Partition, f64)| rival.1 <= most && most.is_finite();
        ranking.iter().take_while(within).map(|rival| &rival.0)
    }

    /// Panics unless each of the `bounds` is true. Gives the true ε.
    fn assert_bounds<'a>(&self, bounds: impl IntoIterator<Item = &'a Bound>) -> f64 {
        let (ranking, volumes) = (self.ranking(), self.loss.volumes());
        let (mut epsilon, mut moved) = (0.0_f64, 0);
        for rival in self.rivals(&ranking) {
            let apart = misclassification(&self.partition, rival, Some(&volumes)).unwrap();
            (epsilon, moved) = (epsilon.max(apart.distance), moved.max(apart.moved));
        }
        for bound in bounds {
            let holds = bound.epsilon.is_none_or(|claimed| claimed >= epsilon - 1e-15)
                && bound.moved.is_none_or(|claimed| claimed >= moved)
                && (!bound.optimal || moved == 0);
            assert!(holds, "a false certificate: {bound:?}, but ε is {epsilon}, and {moved} move");
        }
        epsilon
    }

    /// Panics unless the claims on the optimal loss and on single clusters are true.
    fn assert_fallbacks(&self, claims: &Claims) {
        let (ranking, volumes) = (self.ranking(), self.loss.volumes());
        assert!(claims.least_loss.is_none_or(|least| least <= ranking[0].1), "a false least loss");
        for bound in &claims.clusters {
            let survives = |rival: &Partition| {
                (0..rival.n_clusters() as u32).any(|other| {
                    let volume = |counts: fn(bool, bool) -> bool| -> f64 {
                        let is_own =
                            |i: usize| self.partition.labels()[i] as usize == bound.cluster;
                        let rows =
                            (0..ROWS).filter(|&i| counts(is_own(i), rival.labels()[i] == other));
                        rows.map(|i| volumes[i]).sum()
                    };
                    let both = volume(|own, other| own && other);
                    both >= bound.jaccard * volume(|own, other| own || other)
                        && both >= bound.retained * volume(|own, _| own)
                })
            };
            assert!(self.rivals(&ranking).all(survives), "a false bound on a cluster: {bound:?}");
        }
    }
}

pub fn mutate(old: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let mut file = serde_json::from_slice(old).ok().filter(Value::is_object)?;
    if random.index(3) > 0 || retarget(&mut file, random).is_none() {
        json::change(&mut file, random);
    }
    if random.index(2) == 0 {
        withdraw(&mut file);
    }
    serde_json::to_vec(&file).ok()
}

/// Keeps the witnesses, for another good clustering or for a slack that just admits one.
fn retarget(file: &mut Value, random: &mut Random) -> Option<()> {
    let claimed = Claimed::read(file, &[])?;
    let ranking = claimed.ranking();
    let (other, loss) = ranking.get(random.index(8))?;
    match random.index(2) {
        0 => file["labels"] = other.labels().into(),
        _ => file["slack"] = (loss - claimed.loss.of(&claimed.partition)).max(0.0).into(),
    }
    Some(())
}

/// States the right loss and claims nothing, so that `verify` reports all that the witnesses prove.
fn withdraw(file: &mut Value) {
    if let Some(claimed) = Claimed::read(file, &[]) {
        file["loss"] = claimed.loss.of(&claimed.partition).into();
    }
    let bounds = "epsilon moved gap published_epsilon kept kept_gap_at_full_loss least_loss";
    bounds.split(' ').for_each(|claim| file[claim] = Value::Null);
    (file["optimal"], file["clusters"]) = (false.into(), json!([]));
}

pub fn check(bytes: &[u8]) {
    let file: Value = serde_json::from_slice(bytes).unwrap_or_default();
    let stored = SAMPLES.iter().find(|(_, data)| file["data"] == *data);
    let problem = file["data"].as_u64().unwrap_or(0);
    let data = stored.map_or_else(|| table(problem), |(_, data)| sample(data).into());
    let job = VerifyJob::new(in_memory("certificate.json", bytes), data);
    let proved = job.run(&levelset::context()).ok().and_then(|result| result.claims);
    let Some(proved) = proved.filter(|_| file["data"].is_u64()) else { return tally([false; 3]) };

    let stated: Claims = serde_json::from_value(file.clone()).unwrap();
    let claimed = Claimed::read(&file, &[]).expect("it verified, so it describes a problem");
    let truth = claimed.assert_bounds([&stated.bound, &proved.bound]);
    [&stated, &proved].into_iter().for_each(|claims| claimed.assert_fallbacks(claims));
    if proved.kept.is_some() {
        let removed: Vec<usize> = serde_json::from_value(file["removed"].clone()).unwrap();
        let kept = Claimed::read(&file, &removed).unwrap();
        kept.assert_bounds(stated.kept.iter().chain(&proved.kept));
    }
    let epsilon = proved.bound.epsilon;
    tally([true, epsilon.is_some(), truth > 0.0 && epsilon.is_some_and(|own| own < truth + 1e-9)]);
}

/// Reports how many inputs reach the assertions.
fn tally(reached: [bool; 3]) {
    thread_local!(static COUNTS: Cell<(u64, [u64; 3])> = Cell::default());
    let (inputs, before) = COUNTS.get();
    let counts = std::array::from_fn(|at| before[at] + u64::from(reached[at]));
    COUNTS.set((inputs + 1, counts));
    if inputs % 10_000 == 0 {
        let [verified, bounded, tight] = counts;
        eprintln!(
            "of {inputs} inputs, {verified} verified and were enumerated, {bounded} with an ε, \
             {tight} with one above 0 that is exact"
        );
    }
}
