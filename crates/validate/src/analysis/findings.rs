//! The analysis of a clustering under any criterion.

use std::ops::{ControlFlow, RangeInclusive};

use derive_setters::Setters;
use levelset_core::{Context, Error, Event, Partition, Result};
use serde::{Deserialize, Serialize};

use super::choice::{Candidate, choose};
use super::{
    Budget, Clustering, Clusters, Criterion, Labelled, OneK, RivalRequest, SeparationRatios,
};
use crate::certificate::{Certified, Certifier, Tier};
use crate::{Resampling, Rival, Rivals, Stability, misclassification};

/// The slack at which numbers of clusters are compared, unless one is given: at none, too many clusterings are stable.
const COMPARISON_SLACK_SHARE: f64 = 0.05;
const COMPARISON_TOLERANCE: f64 = 2e-3;
/// For a K that is not distinct. It cannot be suggested, and its SDP is the slowest to settle.
const BRIEF_ITERATIONS: usize = 150;
/// Up to this many rows, other clusterings are sought before the proof, and so also beside an optimal one.
const RIVAL_ROWS: usize = 20_000;
/// The most times that labels give way to better ones.
const REPLACEMENTS: usize = 2;
/// The parts of the time left, of which resampling gets one, and then the search for rivals.
const TIME_PARTS: usize = 5;
/// The same for the clustering, which comes first.
const CLUSTERING_PARTS: usize = 3;
/// The seconds that a step may run over its part. Small data thus gets all its results at any time limit.
const GRACE: f64 = 0.15;

/// Clusters a [`Criterion`]'s items or takes their labels, certifies them, seeks rivals and resamples: all that `levelset certify`
/// does between reading and writing.
///
/// Given a range, it clusters and certifies each K in it, and takes the largest that is *stable* (ε is below the smallest
/// cluster's share) and *distinct* (neighbouring clusters stand out from a single one). So it costs one search of the
/// [`Certifier`] for each K, and one more for the final certificate. `docs/certify.md` has the rules.
///
/// ```
/// use levelset_core::{Context, Seed};
/// use levelset_validate::analysis::{ClusterAnalysis, Clusters};
/// use levelset_validate::certificate::SumOfSquares;
///
/// let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let mut x = Seed::new(0).random().normal_matrix(90, 3);
/// (0..90).for_each(|row| x[[row, row % 3]] += 12.0);
///
/// let findings = ClusterAnalysis::default().run(&SumOfSquares::new(x)?, Clusters::Sought(2..=4), &cx)?;
/// assert_eq!(findings.labelled.choice_of_k.and_then(|choice| choice.suggested), Some(3));
/// assert!(findings.certified.certificate.claims().bound.optimal);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
#[non_exhaustive]
pub struct ClusterAnalysis {
    /// How labels are made, and which rows are trimmed.
    pub clustering: Clustering,
    /// The search for a certificate. Its seed and its time limit cover the whole analysis.
    pub certifier: Certifier,
    /// The stability scores.
    pub resampling: Resampling,
}

/// What a [`ClusterAnalysis`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ClusterFindings {
    /// The labels that are certified, and how they were chosen.
    pub labelled: Labelled,
    /// Their certificate. Its notes cover the whole analysis.
    pub certified: Certified,
    /// Clusterings that are better, or as good but distant.
    pub rivals: Rivals,
    /// How well the clusters come back in resamples. It is not proved.
    pub stability: Option<Stability>,
    /// Each cluster's share of all the rows, or of a graph's volume.
    pub shares: Vec<f64>,
    /// Two neighbouring clusters that do not stand out from a single one, if there are any. A graph is only tested beside
    /// a guarantee.
    pub indistinct: Option<[usize; 2]>,
    /// How far apart clusters of points are.
    pub separation: Option<SeparationRatios>,
}

impl ClusterAnalysis {
    /// [`label`](Self::label), then [`certify`](Self::certify), within the certifier's time limit.
    ///
    /// Once there are labels, cancelling is no error: like the time limit, it gives a weaker certificate.
    ///
    /// # Errors
    /// If a setting or the range is out of bounds, the labels do not match the items, a graph is to be trimmed, or points
    /// are to be regularised.
    pub fn run(
        &self,
        criterion: &dyn Criterion,
        clusters: Clusters,
        cx: &Context,
    ) -> Result<ClusterFindings> {
        let budget = Budget::new(self.certifier.time_limit);
        self.certify(criterion, self.label(criterion, clusters, &budget, cx)?, &budget, cx)
    }

    /// The first half of [`run`](Self::run): chooses K, clusters and trims. `budget` takes the place of the time limit.
    pub fn label(
        &self,
        criterion: &dyn Criterion,
        clusters: Clusters,
        budget: &Budget,
        cx: &Context,
    ) -> Result<Labelled> {
        self.certifier.check()?;
        self.resampling.check()?;
        clusters.check()?;
        let (n_clusters, given) = match clusters {
            Clusters::Given(partition) => (partition.n_clusters(), Some(partition)),
            Clusters::Sought(range) if range.start() == range.end() => (*range.start(), None),
            Clusters::Sought(range) => return self.compare(criterion, range, budget, cx),
        };
        self.clustering.label(
            criterion,
            n_clusters,
            given,
            (self.certifier.seed, budget.share(CLUSTERING_PARTS).map(|share| share + GRACE)),
            cx,
        )
    }

    /// Certifies each K in `range` roughly, and returns the clustering that ranks first.
    fn compare(
        &self,
        criterion: &dyn Criterion,
        range: RangeInclusive<usize>,
        budget: &Budget,
        cx: &Context,
    ) -> Result<Labelled> {
        let tolerance = self.certifier.tolerance.max(COMPARISON_TOLERANCE);
        let mut rough = self.certifier.clone().with_fallbacks(false).with_tolerance(tolerance);
        rough.max_tier = rough.max_tier.min(Tier::Sdp);
        if rough.slack == 0.0 && rough.slack_share == 0.0 {
            rough.slack_share = COMPARISON_SLACK_SHARE;
        }
        let (first, last, seed) = (*range.start(), *range.end(), rough.seed);
        let attempt = |k: usize| {
            let step =
                cx.step(Event::new("comparing numbers of clusters", k - first, last - first + 1));
            let limit = budget.share(CLUSTERING_PARTS * (last - k + 1)).map(|share| share + GRACE);
            let labelled = match step
                .and_then(|()| self.clustering.label(criterion, k, None, (seed, limit), cx))
            {
                Err(Error::Cancelled) => return Ok(None),
                labelled => labelled?,
            };
            let Labelled { partition, removed, .. } = &labelled;
            let distinct =
                criterion.items().indistinct(partition, seed, &cx.uncancellable())?.is_none();
            // Each K that is left, and the final certificate, get equal time.
            let mut search = rough.clone().with_time_limit(budget.share(last - k + 2));
            if !distinct {
                search.max_iterations = search.max_iterations.min(BRIEF_ITERATIONS);
            }
            let found = search.certify_without(criterion.relaxation(), partition, removed, cx)?;
            let (claims, shares) =
                (found.certificate.claims(), criterion.shares(partition, removed));
            let row = OneK::new(claims, &shares, distinct, found.stopped_early);
            let bound = claims.kept.as_ref().unwrap_or(&claims.bound);
            let instability =
                [row.instability(bound.epsilon), row.instability(bound.published_epsilon), 0.0];
            Ok(Some(Candidate { row, instability, outcome: labelled }))
        };
        let (labelled, mut choice) = choose(range, [rough.slack, rough.slack_share], attempt)?;
        choice.kept_rows_only = !labelled.removed.is_empty();
        Ok(Labelled { choice_of_k: Some(choice), ..labelled })
    }

    /// The second half of [`run`](Self::run). Labels that the analysis made give way to better ones that a search
    /// finds, unless they were trimmed or regularised on purpose.
    pub fn certify(
        &self,
        criterion: &dyn Criterion,
        mut labelled: Labelled,
        budget: &Budget,
        cx: &Context,
    ) -> Result<ClusterFindings> {
        let is_ours =
            !labelled.is_given && labelled.removed.is_empty() && !self.clustering.regularize;
        let mut left = if is_ours { REPLACEMENTS } else { 0 };
        loop {
            match self.examine(criterion, labelled.clone(), left > 0, budget, cx)? {
                ControlFlow::Break(findings) => return Ok(findings),
                ControlFlow::Continue(better) => (labelled.partition, left) = (better, left - 1),
            }
        }
    }

    /// All that is found about `labelled`, or better labels as soon as they turn up, if it `may_replace` these.
    fn examine(
        &self,
        criterion: &dyn Criterion,
        labelled: Labelled,
        may_replace: bool,
        budget: &Budget,
        cx: &Context,
    ) -> Result<ControlFlow<ClusterFindings, Partition>> {
        let (items, partition, seed) =
            (criterion.items(), &labelled.partition, self.certifier.seed);
        let (part, mut skipped) = (|| budget.context(TIME_PARTS, GRACE, cx), Vec::new());
        let search = |share: f64| {
            let search =
                self.certifier.clone().with_time_limit(budget.left().map(|left| share * left));
            search.certify_without(criterion.relaxation(), partition, &labelled.removed, cx)
        };
        let replacement = |better: Option<&Partition>| {
            let has_time = budget.left() != Some(0.0) && cx.check_cancelled().is_ok();
            better.filter(|_| may_replace && has_time).cloned()
        };
        // For many rows a proof of optimality is far quicker than the search for rivals, and makes it needless.
        let early = (partition.len() > RIVAL_ROWS).then(|| search(0.7)).transpose()?;
        if let Some(better) = replacement(early.as_ref().and_then(|early| early.better.as_ref())) {
            return Ok(ControlFlow::Continue(better));
        }
        let mut rivals = Rivals::default();
        if !early.as_ref().is_some_and(|own| own.certificate.claims().bound.optimal) {
            let found = self.rivals(criterion, &labelled, &part());
            rivals =
                unless_cut_short(found, "the search for rivals", &mut skipped)?.unwrap_or_default();
        }
        if let Some(better) = replacement(rivals.better.as_ref().map(|better| &better.partition)) {
            return Ok(ControlFlow::Continue(better));
        }
        let stability = items.stability(&self.resampling, partition, seed, &part());
        let stability = unless_cut_short(stability, "resampling", &mut skipped)?.flatten();
        // It is quick for points, and a guarantee must not go without it.
        let of_points =
            items.points().map(|_| items.indistinct(partition, seed, &cx.uncancellable()));
        let mut indistinct = of_points.transpose()?.flatten();
        let separation = items.points().map(|x| SeparationRatios::of(x, partition)).transpose()?;

        let mut certified = early.map_or_else(|| search(1.0), Ok)?;
        if let Some(better) = replacement(certified.better.as_ref()) {
            return Ok(ControlFlow::Continue(better));
        }
        if let Some(better) = &certified.better {
            rivals.consider(Rival::new(
                partition,
                better,
                criterion.relaxation().loss(better)?,
                None,
            )?);
        }
        // A graph's test clusters each cluster again, which is only worth it beside a guarantee.
        if items.points().is_none() && certified.certificate.claims().bound.epsilon.is_some() {
            let found = items.indistinct(partition, seed, &budget.context(1, GRACE, cx));
            indistinct =
                unless_cut_short(found, "the test for distinct clusters", &mut skipped)?.flatten();
        }
        certified
            .notes
            .extend(caveats(criterion, &labelled, &certified).into_iter().chain(skipped));
        let shares = criterion.shares(partition, &[]);
        Ok(ControlFlow::Break(ClusterFindings {
            labelled,
            certified,
            rivals,
            stability,
            shares,
            indistinct,
            separation,
        }))
    }

    fn rivals(
        &self,
        criterion: &dyn Criterion,
        labelled: &Labelled,
        cx: &Context,
    ) -> Result<Rivals> {
        let Certifier { slack, slack_share, seed, .. } = self.certifier;
        let slack = slack + slack_share * criterion.relaxation().loss(&labelled.partition)?.abs();
        criterion.rivals(&labelled.partition, &RivalRequest { slack, seed }, cx)
    }
}

/// `None` if the `step` was cancelled, with a note of that.
fn unless_cut_short<T>(
    result: Result<T>,
    step: &str,
    notes: &mut Vec<String>,
) -> Result<Option<T>> {
    if matches!(result, Err(Error::Cancelled)) {
        notes.push(format!("There was no time for {step}."));
        return Ok(None);
    }
    result.map(Some)
}

/// Notes on labels that did not converge, and on losses that rounding blurs.
fn caveats(criterion: &dyn Criterion, labelled: &Labelled, certified: &Certified) -> Vec<String> {
    let (claims, mut notes) = (certified.certificate.claims(), Vec::new());
    if !labelled.converged {
        let note = "The clustering ran out of iterations, or of time. The certificate is for the labels as they stand.";
        notes.push(note.to_owned());
    }
    // A clustering's matrix has the norm √K, so an error in L moves each of two losses by at most √K times it.
    let blur =
        2.0 * (labelled.partition.n_clusters() as f64).sqrt() * criterion.relaxation().error();
    if blur > 1e-6 * claims.loss && !claims.bound.optimal {
        notes.push(format!(
            "Losses within {blur:.1e} of each other cannot be told apart in double precision, and count as ties."
        ));
    }
    notes
}

impl ClusterFindings {
    /// The labels of a `rival`, with its clusters matched so that only the [`movable`](Certified::movable) rows change. The
    /// proof shows that such a matching exists, but among small clusters another may move as few rows.
    ///
    /// # Errors
    /// If it labels other items.
    pub fn labels_of(&self, rival: &Rival) -> Result<Vec<u32>> {
        let (certified, labels) = (&self.labelled.partition, rival.partition.labels());
        let Some(movable) = &self.certified.movable else { return Ok(labels.to_vec()) };
        // One fixed row outweighs all the movable ones.
        let mut weights = vec![certified.len() as f64; certified.len()];
        movable.iter().for_each(|&row| weights[row] = 1.0);
        let matching = misclassification(certified, &rival.partition, Some(&weights))?.matching;
        Ok(labels.iter().map(|&label| matching[label as usize].unwrap_or(label)).collect())
    }
}
