//! The checker of a [`Certificate`]: from witnesses and data to claims.
//!
//! Each witness gives a [`Line`], a lower bound on ⟨A, X′⟩ that is linear in the slack. A line for
//! A = X(C) bounds the gap. A gap below 1 bounds the distance, and for K-means margin refinement then
//! tightens that. Every step allows for its rounding, and a NaN anywhere proves nothing.

pub mod affine;
pub mod boxes;
mod centres;
mod constraints;
mod dense;
pub mod eigengap;
mod fallbacks;
mod instance;
pub mod merged;
pub mod partitioned;
mod refine;
mod separation;
mod settled;
pub mod spaces;
mod stored;
mod target;
mod triangles;
mod witness;

use levelset_core::{Context, Error, Partition, Result};

use crate::distance::share;
use crate::{Bound, Claims, Relaxation, Space, check_slack, rounding};
pub use constraints::Family;
pub use dense::MAX_DENSE;
pub use instance::Instance;
pub use refine::{Refined, Refinement};
pub use settled::{Settled, SettledProof};
pub use stored::Certificate;
pub use target::{SPLIT_CHARGE, Target};
pub use triangles::Triangle;
pub use witness::{Dense, Form, Witness};

/// A claim is issued weaker than it is proved, by this and by its allowance for rounding once more, so
/// that another processor or backend confirms it.
const ISSUE_MARGIN: f64 = 1e-9;
/// The accuracy of [`Relaxation::loss`].
const LOSS_ACCURACY: f64 = 2e-9;

/// Every rival at slack α has ⟨A, X′⟩ ≥ `at_zero` − `v`·α. Only [`Checker::line`] makes one.
#[derive(Debug, Clone, Copy)]
pub struct Line {
    target: Target,
    at_zero: f64,
    v: f64,
}

impl Line {
    /// An upper bound on `most` − ⟨A, X′⟩.
    fn shortfall(&self, most: f64, slack: f64) -> f64 {
        let spent = self.v * slack;
        most - self.at_zero + spent + rounding::gamma(4) * (most + self.at_zero.abs() + spent)
    }
}

/// Proves claims about one clustering. A search calls it on each witness that it proposes.
pub struct Checker<'a> {
    /// What the witnesses are about.
    pub instance: Instance<'a>,
    /// How much worse than the clustering a rival may be.
    pub slack: f64,
    /// The slack at which the kept rows speak for all: deleting points never raises a sum of squares.
    pub extended_slack: f64,
    loss: f64,
    /// The loss on the rows that were kept.
    pub kept_loss: f64,
    rows: usize,
    issuing: bool,
    refined: refine::Done,
}

impl<'a> Checker<'a> {
    /// The checker of `partition`, without the `removed` rows, which ascend.
    pub fn new(
        problem: &'a dyn Relaxation,
        partition: &Partition,
        removed: &[usize],
        slack: f64,
    ) -> Result<Self> {
        check_slack(slack)?;
        let instance = Instance::new(problem, partition, removed)?;
        let loss = problem.loss(partition)?;
        let kept_loss =
            if removed.is_empty() { loss } else { instance.problem().loss(&instance.partition)? };
        let dropped = (loss - kept_loss).max(0.0)
            + LOSS_ACCURACY * (2.0 * loss + slack)
            + 2.0 * instance.loss_error();
        let extended_slack = if removed.is_empty() { slack } else { slack + dropped };
        Ok(Self {
            instance,
            slack,
            extended_slack,
            loss,
            kept_loss,
            rows: partition.len(),
            issuing: false,
            refined: refine::Done::default(),
        })
    }

    /// A checker whose claims are to be stored.
    pub fn issuing(self) -> Self {
        Self { issuing: true, ..self }
    }

    /// What `witness` proves, or `None` if it proves nothing.
    pub fn line(&self, witness: &Witness, cx: &Context) -> Result<Option<Line>> {
        let Witness { target, v, ref form } = *witness;
        if !(0.0..=1e230).contains(&v) || !target.fits(self.instance.volumes.len()) {
            return Err(Error::input("a witness has a negative multiplier, or names no cluster"));
        }
        let instance = &self.instance;
        let computed = match (form, instance.problem().space(), target) {
            (Form::Affine { planes }, Space::Projection, _) => {
                affine::lower_bound(instance, target, v, planes.view(), cx)?
            }
            (Form::Dense(dense), Space::Projection, _) => {
                dense::lower_bound(instance, target, v, dense, cx)?
            }
            (Form::Separation, Space::Projection, Target::Clustering) => {
                separation::lower_bound(instance, v, cx)?
            }
            (Form::Eigengap(witness), Space::Projection, Target::Clustering) => {
                eigengap::lower_bound(instance, v, witness, self.issuing, cx)?
            }
            (Form::CoMembership(f), Space::CoMembership, Target::Clustering) => {
                Some(spaces::co_membership(instance, v, f, cx)?)
            }
            (Form::Indicator, Space::Indicator, Target::Clustering) => {
                Some(spaces::indicator(instance, v, spaces::indicator_loss(instance, cx)?.view()))
            }
            _ => return Err(Error::input("a witness is for a loss in another space")),
        };
        Ok(self.allowing(witness, computed))
    }

    /// The line of a witness whose bound was `computed`, with an allowance to subtract.
    fn allowing(
        &self,
        &Witness { target, v, .. }: &Witness,
        computed: Option<(f64, f64)>,
    ) -> Option<Line> {
        let at_zero = computed.map(|(value, allowance)| {
            value - allowance - if self.issuing { allowance + ISSUE_MARGIN } else { 0.0 }
        });
        at_zero.filter(|at_zero| at_zero.is_finite()).map(|at_zero| Line { target, at_zero, v })
    }

    /// The least bound on `most` − ⟨A, X′⟩ that the lines give for `target`.
    fn least_shortfall(lines: &[Line], target: Target, most: f64, slack: f64) -> Option<f64> {
        let shortfalls = lines
            .iter()
            .filter(|line| line.target == target)
            .map(|line| line.shortfall(most, slack));
        shortfalls
            .filter(|shortfall| shortfall.is_finite())
            .reduce(f64::min)
            .map(|least| least.max(0.0))
    }

    /// The gap that may be claimed at `slack`.
    pub fn gap(&self, lines: &[Line], slack: f64) -> Option<f64> {
        let sizes = &self.instance.volumes;
        let shortfall = |most: f64| Self::least_shortfall(lines, Target::Clustering, most, slack);
        let (k, up) = (sizes.len() as f64, 1.0 + rounding::gamma(8));
        match self.instance.problem().space() {
            Space::Projection => shortfall(k),
            // A rival disagrees on Σnₖ² − ⟨2X̃ − 11ᵀ, X̃′⟩ ordered pairs.
            Space::CoMembership => {
                let together: f64 = sizes.iter().map(|size| size * size).sum();
                let pairs = shortfall(together * (1.0 + rounding::gamma(sizes.len())))?;
                Some(2.0 * pairs / self.instance.least_volume().powi(2) * up)
            }
            // ⟨X, X′⟩ ≥ δ²/K, where δ = K − h ≥ 0 bounds ⟨Z, Z′⟩.
            Space::Indicator => shortfall(k).map(|h| h.min(k) * (2.0 - h.min(k) / k) * up),
        }
    }

    /// What follows for the instance from a true bound on the gap.
    pub fn bound(
        &self,
        gap: Option<f64>,
        slack: f64,
        refinement: Refinement,
        cx: &Context,
    ) -> Result<Bound> {
        let Some(gap) = gap else { return Ok(Bound::NONE) };
        if self.instance.problem().space() == Space::CoMembership {
            return Ok(Bound::of_pairs(gap, &self.instance.volumes));
        }
        let bound = Bound::of_gap(gap, &self.instance.volumes, self.instance.problem().weights());
        let Some(moved) = bound.moved.filter(|&moved| moved > 0) else { return Ok(bound) };
        let moved = match self.refined(gap, slack, refinement, cx)? {
            Some(refined) if self.settles(&refined.settled, slack) => 0,
            refined => refined.map_or(moved, |refined| refined.moved.min(moved)),
        };
        Ok(bound.with_moved(moved, self.instance.partition.len()))
    }

    /// Everything that the lines prove, with what a [`SettledProof`] has `found`. Refinement, which is
    /// deterministic, starts from the gaps that are `claimed` where those are true, so that a check retraces
    /// the steps of the search.
    pub fn claims(
        &self,
        lines: &[Line],
        found: Option<&Settled>,
        claimed: Option<&Claims>,
        refinement: Refinement,
        cx: &Context,
    ) -> Result<Claims> {
        let is_settled = found.is_some_and(|found| self.settles(found, self.slack));
        let refinement = if is_settled { Refinement::Off } else { refinement };
        let bound = |slack: f64, claimed: Option<f64>| -> Result<Bound> {
            let gap = self.gap(lines, slack);
            let holds = |claimed: &f64| gap.is_some_and(|gap| *claimed >= gap);
            let bound = self.bound(claimed.filter(holds).or(gap), slack, refinement, cx)?;
            Ok(self.with_overlap(bound, lines, slack))
        };
        let claimed_gap =
            claimed.and_then(|claims| claims.kept_gap_at_full_loss.or(claims.bound.gap));
        let mut claims = Claims::of(self.loss, bound(self.extended_slack, claimed_gap)?);
        if self.instance.has_removed_rows() {
            // A rival may move every removed row, and one more to refill each cluster that they empty.
            let extra = self.rows - self.instance.partition.len() + self.instance.volumes.len() - 1;
            let moved =
                claims.bound.moved.map(|moved| moved + extra).filter(|&moved| moved < self.rows);
            claims.kept_gap_at_full_loss = claims.bound.gap;
            claims.bound =
                Bound { epsilon: moved.map(|moved| share(moved, self.rows)), moved, ..Bound::NONE };
            claims.kept =
                Some(bound(self.slack, claimed.and_then(|claims| claims.kept.as_ref()?.gap))?);
        } else if is_settled {
            claims.bound = claims.bound.with_moved(0, self.rows);
        }
        if claims.bound.optimal {
            claims.settled = Some(Settled { moved: 0, rows: Vec::new() });
        } else if found.is_some() {
            claims.settled = found.cloned();
        } else if let Some(gap) = claims.bound.gap {
            let refined = self.refined(gap, self.slack, refinement, cx)?;
            claims.settled = refined.map(|refined| refined.settled.clone());
        }
        (claims.clusters, claims.least_loss) =
            (self.cluster_bounds(lines).collect(), self.least_loss(lines));
        Ok(claims)
    }
}
