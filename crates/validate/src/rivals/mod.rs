//! The search for clusterings that are as good as a given one, yet far from it.

mod correlation;
mod push;

use derive_setters::Setters;
use levelset_cluster::Affinity;
use levelset_cluster::landscape::{Effort, Landscape, Squares};
use levelset_core::{Context, Error, Event, Partition, Result, Seed, View};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::distance::{check_pairs, misclassification};
use push::{Push, Route};

/// Losses within this share of each other tie.
pub(crate) const TIE: f64 = 1e-12;
/// The distance from which a local optimum counts as distant.
const DISTANT: f64 = 0.1;
/// Multiply-adds that one descent or push may take. Large data still gets a few passes.
const WORK: usize = 1_000_000_000;
const PASSES: std::ops::RangeInclusive<usize> = 12..=3000;
const LEAST_DESCENT_PASSES: usize = 50;
/// Where passes are dear there are fewer starts: one for so many passes, but no fewer than so many.
const PASSES_PER_START: usize = 10;
const LEAST_STARTS: usize = 10;
/// Pushes start from this many of the farthest optima, and of the lowest.
const PUSHED_OPTIMA: usize = 3;
/// The most boundaries between two clusters that are pushed, and the passes that each must get.
const BOUNDARIES: usize = 12;
const PASSES_PER_BOUNDARY: usize = 10;
const PUSHES_PER_ROUND: usize = 16;

/// Looks for the clustering farthest from a given one whose loss is at most a slack higher.
///
/// Any valid ε is at least that rival's distance. Finding none proves nothing.
///
/// Local optima come from a default fit and from further starts, half of which move one centre of
/// the given clustering. From that clustering, and from the farthest and the lowest optima, items
/// are then pushed out of their clusters, the cheapest first, while the loss allows. Counts of
/// operations bound the work, so the answer does not depend on the speed of the machine.
///
/// ```
/// use levelset_core::{Context, Partition};
/// use levelset_validate::RivalSearch;
///
/// let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let square = ndarray::array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
/// let left_and_right = Partition::new(vec![0, 0, 1, 1])?;
/// let rivals = RivalSearch::default().of_points(square.view(), &left_and_right, 0.0, &cx)?;
/// assert_eq!(rivals.farthest.unwrap().distance, 0.5);
/// assert!(rivals.better.is_none());
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct RivalSearch {
    /// Starts beside those of a default fit; 40 by default. Large data gets as few as 10.
    pub n_init: usize,
    /// Decides the starts.
    pub seed: Seed,
}

/// What a [`RivalSearch`] found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Rivals {
    /// The farthest other clustering within the slack. A tie within a relative 10⁻¹² counts.
    pub farthest: Option<Rival>,
    /// The clustering of lowest loss, if it beats the given one by more than such a tie.
    pub better: Option<Rival>,
    /// The local optimum of lowest loss that labels a tenth or more differently, within the slack or not.
    pub distant: Option<Rival>,
}

/// Another clustering into as many clusters. Its figures are computed from its labels alone.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Rival {
    /// Each cluster has the number of the given one that it matches.
    pub partition: Partition,
    /// Its loss, such as the sum of squares.
    pub loss: f64,
    /// The [`misclassification`] distance from the given clustering; for a graph, by volume.
    pub distance: f64,
    /// The number of items whose label differs.
    pub moved: usize,
}

impl Rival {
    /// The clustering `other`, which has this `loss`, as a rival of `given`. Distance is measured in `weights`, if any.
    ///
    /// # Errors
    /// Unless the two label the same items with as many clusters, and the weights are positive and one for each item.
    pub fn new(
        given: &Partition,
        other: &Partition,
        loss: f64,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        if other.n_clusters() != given.n_clusters() {
            return Err(Error::parameter(
                "the rival's number of clusters",
                other.n_clusters(),
                given.n_clusters().to_string(),
            ));
        }
        let apart = misclassification(given, other, weights)?;
        let matched =
            other.labels().iter().map(|&label| apart.matching[label as usize].unwrap_or(label));
        let partition = Partition::new(matched.collect())?;
        Ok(Self { partition, loss, distance: apart.distance, moved: apart.moved })
    }
}

impl Rivals {
    /// Takes in a clustering that is better than the given one.
    pub(crate) fn consider(&mut self, better: Rival) {
        if self.farthest.as_ref().is_none_or(|own| better.distance > own.distance) {
            self.farthest = Some(better.clone());
        }
        if self.better.as_ref().is_none_or(|own| better.loss < own.loss) {
            self.better = Some(better);
        }
    }
}

impl Default for RivalSearch {
    fn default() -> Self {
        Self { n_init: 40, seed: Seed::default() }
    }
}

impl RivalSearch {
    /// The rivals of a clustering of the rows of `x`, with `slack` in units of the sum of squares.
    ///
    /// # Errors
    /// If the labels do not match the data or have one cluster or over 4,096, the data is not
    /// finite, or `slack` is not a finite number, 0 or more.
    pub fn of_points(
        &self,
        x: View,
        partition: &Partition,
        slack: f64,
        cx: &Context,
    ) -> Result<Rivals> {
        Contest::new(&Squares::new(x)?, partition, slack)?.rivals(self, cx)
    }

    /// [`of_points`](Self::of_points) for the Normalized Cut.
    pub fn of_graph(
        &self,
        graph: &Affinity,
        partition: &Partition,
        slack: f64,
        cx: &Context,
    ) -> Result<Rivals> {
        Contest::new(graph, partition, slack)?.rivals(self, cx)
    }

    /// Looks only for a [`better`](Rivals::better) clustering, by polishing this one and by one
    /// default fit. It fails as [`of_points`](Self::of_points) does.
    #[doc(hidden)]
    pub fn improve_points(
        &self,
        x: View,
        partition: &Partition,
        cx: &Context,
    ) -> Result<Option<Rival>> {
        Contest::new(&Squares::new(x)?, partition, 0.0)?.improve(self.seed, cx)
    }

    /// [`improve_points`](Self::improve_points) for the Normalized Cut.
    #[doc(hidden)]
    pub fn improve_graph(
        &self,
        graph: &Affinity,
        partition: &Partition,
        cx: &Context,
    ) -> Result<Option<Rival>> {
        Contest::new(graph, partition, 0.0)?.improve(self.seed, cx)
    }
}

/// The clustering to beat, and the loss that a rival may have.
struct Contest<'a, L> {
    landscape: &'a L,
    given: &'a Partition,
    loss: f64,
    level: f64,
    /// Passes over the items that [`WORK`] pays for.
    passes: usize,
}

impl<'a, L: Landscape> Contest<'a, L> {
    fn new(landscape: &'a L, given: &'a Partition, slack: f64) -> Result<Self> {
        if !(0.0..f64::INFINITY).contains(&slack) {
            return Err(Error::parameter("slack", slack, "a finite number, 0 or more"));
        }
        let (loss, k) = (landscape.loss(given)?, given.n_clusters());
        if k < 2 {
            return Err(Error::parameter("the number of clusters", k, "at least 2"));
        }
        check_pairs(k, k)?;
        let passes = (WORK / landscape.pass_work(k)).clamp(*PASSES.start(), *PASSES.end());
        Ok(Self { landscape, given, loss, level: loss + slack, passes })
    }

    fn improve(&self, seed: Seed, cx: &Context) -> Result<Option<Rival>> {
        Ok(self.better(&self.optima(0, seed, cx)?))
    }

    fn rivals(&self, search: &RivalSearch, cx: &Context) -> Result<Rivals> {
        let starts =
            search.n_init.min(self.passes / PASSES_PER_START).max(search.n_init.min(LEAST_STARTS));
        let mut found = self.optima(starts, search.seed, cx)?;
        let distant = found.iter().filter(|optimum| optimum.distance >= DISTANT);
        let distant = distant.min_by(|a, b| a.loss.total_cmp(&b.loss)).cloned();
        found.retain(|optimum| self.is_within_level(optimum));
        let unmoved = self.measure(self.given.labels().to_vec())?;

        // Where passes are dear, there are also fewer pushes.
        let affordable = self.passes / PASSES_PER_BOUNDARY;
        let mut starts = vec![&unmoved];
        let (mut lowest, mut farthest): (Vec<_>, Vec<_>) =
            (found.iter().collect(), found.iter().collect());
        lowest.sort_by(|a, b| a.loss.total_cmp(&b.loss));
        farthest.sort_by(|a, b| b.distance.total_cmp(&a.distance));
        for (far, low) in farthest.into_iter().zip(lowest).take(PUSHED_OPTIMA.min(affordable)) {
            for start in [far, low] {
                if !starts.contains(&start) {
                    starts.push(start);
                }
            }
        }
        let mut pushes: Vec<_> = starts.into_iter().map(|start| (start, Route::Any)).collect();
        let boundaries = Push::new(self, &unmoved).boundaries();
        for (a, b) in boundaries.into_iter().take(BOUNDARIES.min(affordable)) {
            let routes = [Route::OneWay(a, b), Route::OneWay(b, a), Route::Between(a, b)];
            pushes.extend(routes.map(|route| (&unmoved, route)));
        }

        let mut pushed = Vec::new();
        for (round, some) in pushes.chunks(PUSHES_PER_ROUND).enumerate() {
            cx.step(Event::new("seeking rivals", round * PUSHES_PER_ROUND, pushes.len()))?;
            let run = |&(start, route): &(&Rival, Route)| {
                self.judge(Push::new(self, start).run(route, cx)?)
            };
            pushed.extend(
                some.par_iter().map(run).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
            );
        }
        found.extend(pushed);

        let mut better = self.better(&found);
        if let Some(best) = &better {
            // A push may have passed into a lower basin without reaching its floor.
            let effort = self.effort(0, search.seed);
            let floor = self.judge(self.landscape.polish(&best.partition, effort, cx)?)?;
            found.extend(floor);
            better = self.better(&found);
        }
        let others = found.into_iter().filter(|rival| rival.moved > 0);
        let farthest =
            others.min_by(|a, b| b.distance.total_cmp(&a.distance).then(a.loss.total_cmp(&b.loss)));
        Ok(Rivals { farthest, better, distant })
    }

    fn effort(&self, starts: usize, seed: Seed) -> Effort {
        let excess = (self.level - self.loss) / self.loss.max(f64::MIN_POSITIVE);
        Effort { starts, max_passes: self.passes.max(LEAST_DESCENT_PASSES), excess, seed }
    }

    /// The distinct local optima.
    fn optima(&self, starts: usize, seed: Seed, cx: &Context) -> Result<Vec<Rival>> {
        let effort = self.effort(starts, seed);
        let polished = self.landscape.polish(self.given, effort, cx)?;
        let mut distinct = Vec::new();
        for labels in [polished].into_iter().chain(self.landscape.optima(self.given, effort, cx)?) {
            distinct.extend(Some(self.measure(labels)?).filter(|rival| !distinct.contains(rival)));
        }
        Ok(distinct)
    }

    fn is_within_level(&self, other: &Rival) -> bool {
        other.loss <= self.level * (1.0 + TIE)
    }

    /// `labels` as a rival, if their loss is within the level.
    fn judge(&self, labels: Vec<u32>) -> Result<Option<Rival>> {
        Ok(Some(self.measure(labels)?).filter(|other| self.is_within_level(other)))
    }

    fn measure(&self, labels: Vec<u32>) -> Result<Rival> {
        let found = Partition::new(labels)?;
        let difference = misclassification(self.given, &found, self.landscape.weights())?;
        let matched = |&label: &u32| difference.matching[label as usize].expect("K is the same");
        let partition = Partition::new(found.labels().iter().map(matched).collect())?;
        let loss = self.landscape.loss(&partition)?;
        Ok(Rival { partition, loss, distance: difference.distance, moved: difference.moved })
    }

    fn better(&self, found: &[Rival]) -> Option<Rival> {
        let lowest = found.iter().min_by(|a, b| a.loss.total_cmp(&b.loss));
        lowest.filter(|rival| rival.loss < self.loss * (1.0 - TIE)).cloned()
    }
}
