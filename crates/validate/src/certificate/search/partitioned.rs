//! The linear-time bound on rows that are held in parts, perhaps on several machines.

use levelset_check::certificate::Target;
use levelset_check::certificate::affine::is_checkable;
use levelset_check::certificate::partitioned::{Merged, grams, members};
use levelset_check::rounding::column_sums;
use levelset_core::{Context, Error, Matrix, Result, Vector, View};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use super::affine::{Proposer, best_factor};
use super::sample::Sample;
use super::tiers::AFFINE_STEPS;
use super::{Certifier, Tier};
use crate::certificate::Bound;

/// Certifies a K-means clustering in three passes over the parts of its rows, without gathering them.
///
/// In each pass, every part answers its [`request`](Self::request), wherever it is held, and the
/// answers go to [`advance`](Self::advance). They hold K small matrices a part, and a sample of 16,000
/// rows in all. The bound is that of the spectral and affine tiers, without margin refinement.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::Context;
/// use levelset_validate::certificate::{Certifier, PartitionedCertifier};
/// use ndarray::array;
///
/// let cx = Context::new(Arc::new(levelset_linalg::Faer));
/// let parts = [(array![[0.0], [5.0], [0.4]], vec![0, 1, 0]), (array![[5.5], [1.0]], vec![1, 0])];
/// let mut certifier = PartitionedCertifier::new(Certifier::default(), 2)?;
/// let claims = loop {
///     let answer = |(number, (x, labels)): (usize, &(ndarray::Array2<f64>, Vec<u32>))| {
///         certifier.request(number).answer(x.view(), labels, &cx)
///     };
///     let answers = parts.iter().enumerate().map(answer).collect::<Result<_, _>>()?;
///     if let Some(claims) = certifier.advance(answers, &cx)? {
///         break claims;
///     }
/// };
/// assert!(claims.bound.optimal);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug)]
pub struct PartitionedCertifier {
    settings: Certifier,
    clusters: usize,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    Counting,
    /// `picks` holds, for each part and cluster, the sampled places among that part's members.
    Sampling {
        centre: Vector,
        picks: Vec<Vec<Vec<usize>>>,
        order: Vec<Vec<usize>>,
    },
    Lifting {
        spectral: PartitionedClaims,
        centre: Vector,
        v: f64,
        planes: Matrix,
        parts: usize,
    },
}

/// What one part is asked in one pass. It can be sent anywhere, but only to the same release.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PartRequest {
    clusters: usize,
    /// The centre and the planes. Without them, the rows are only counted.
    lift: Option<(Vector, Matrix)>,
    picks: Vec<Vec<usize>>,
}

/// A part's answer to a [`PartRequest`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PartAnswer {
    counts: Vec<usize>,
    mean: Vector,
    grams: Vec<Matrix>,
    picked: Vec<Matrix>,
}

/// What a [`PartitionedCertifier`] proved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartitionedClaims {
    /// The bound on every clustering whose loss is at most `slack` above this one's.
    #[serde(flatten)]
    pub bound: Bound,
    /// The tier that gave it.
    pub tier: Tier,
    /// The within-cluster sum of squares, up to rounding in the total sum of squares.
    pub loss: f64,
    /// The slack, in units of the loss.
    pub slack: f64,
    /// The rows of each cluster.
    pub sizes: Vec<usize>,
}

impl PartRequest {
    /// The answer of the part with the rows `x`, whose `labels` number the clusters from 0.
    ///
    /// # Errors
    /// If a label or a value is unusable, or the part does not match the request.
    pub fn answer(&self, x: View, labels: &[u32], cx: &Context) -> Result<PartAnswer> {
        if labels.len() != x.nrows() || self.clusters == 0 {
            let (labels, rows) = (labels.len(), x.nrows());
            return Err(Error::input(format!(
                "there are {labels} labels for {rows} rows; give one label per row"
            )));
        }
        let members = members(labels, self.clusters)?;
        let counts = members.iter().map(Vec::len).collect();
        let Some((centre, planes)) = &self.lift else {
            levelset_core::batch::check_finite("the data", x)?;
            let mean = column_sums(x, |value, _| value / x.nrows() as f64);
            return Ok(PartAnswer { counts, mean, grams: Vec::new(), picked: Vec::new() });
        };
        let fits =
            |(picks, own): (&Vec<usize>, &Vec<u32>)| picks.iter().all(|&place| place < own.len());
        if x.ncols() != centre.len()
            || planes.ncols() != 1 + x.ncols()
            || !self.picks.iter().zip(&members).all(fits)
        {
            return Err(changed());
        }
        let pick = |(picks, own): (&Vec<usize>, &Vec<u32>)| {
            x.select(Axis(0), &Vec::from_iter(picks.iter().map(|&place| own[place] as usize)))
                - centre
        };
        Ok(PartAnswer {
            counts,
            mean: Vector::zeros(0),
            grams: grams(x, &members, centre, planes.view(), cx)?,
            picked: self.picks.iter().zip(&members).map(pick).collect(),
        })
    }
}

fn changed() -> Error {
    Error::input(
        "the parts changed between passes; each must give the same rows and labels every time",
    )
}

fn merge(answers: &[PartAnswer], k: usize, width: usize, centre: &Vector) -> Result<Merged> {
    let grams = answers.iter().map(|answer| &answer.grams[..]);
    Merged::new(grams, k, width, centre).ok_or_else(changed)
}

impl PartitionedCertifier {
    /// For labels from 0 to `clusters` − 1. Of the `settings`, the slack, the seed and `max_tier` count.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn new(settings: Certifier, clusters: usize) -> Result<Self> {
        settings.check()?;
        if !(2..=usize::from(u16::MAX)).contains(&clusters) {
            return Err(Error::parameter("the number of clusters", clusters, "from 2 to 65535"));
        }
        Ok(Self { settings, clusters, stage: Stage::Counting })
    }

    /// What to ask of the `part`, counted from 0, in this pass.
    pub fn request(&self, part: usize) -> PartRequest {
        let (lift, picks) = match &self.stage {
            Stage::Counting => (None, Vec::new()),
            Stage::Sampling { centre, picks, .. } => (
                Some((centre.clone(), Matrix::zeros((0, 1 + centre.len())))),
                picks.get(part).cloned().unwrap_or_default(),
            ),
            Stage::Lifting { centre, planes, .. } => {
                (Some((centre.clone(), planes.clone())), Vec::new())
            }
        };
        PartRequest { clusters: self.clusters, lift, picks }
    }

    /// Takes every part's answer, in order. Returns the claims, or `None` if another pass is needed.
    ///
    /// # Errors
    /// If a cluster is empty, the parts differ in width or between passes, or the data is too wide.
    pub fn advance(
        &mut self,
        answers: Vec<PartAnswer>,
        cx: &Context,
    ) -> Result<Option<PartitionedClaims>> {
        let k = self.clusters;
        match &self.stage {
            Stage::Counting => self.stage = self.after_counting(&answers)?,
            Stage::Sampling { centre, picks, order } => {
                let merged = merge(&answers, k, 1 + centre.len(), centre)?;
                let asked = |(answer, picks): (&PartAnswer, &Vec<Vec<usize>>)| {
                    answer
                        .picked
                        .iter()
                        .map(Matrix::dim)
                        .eq(picks.iter().map(|own| (own.len(), centre.len())))
                };
                if answers.len() != picks.len() || !answers.iter().zip(picks).all(asked) {
                    return Err(changed());
                }
                let chosen = order.iter().enumerate().map(|(a, order)| {
                    let parts: Vec<View> =
                        answers.iter().map(|answer| answer.picked[a].view()).collect();
                    ndarray::concatenate(Axis(0), &parts)
                        .expect("their widths agree")
                        .select(Axis(0), order)
                });
                let proposer = Proposer::new(merged.grams.clone(), &Vec::from_iter(chosen), cx)?;
                let loss = merged.squares()?.1;
                let slack = self.settings.slack + self.settings.slack_share * loss;
                let v = proposer.spectral(Target::Clustering, slack, cx)?.v;
                let sizes = merged.sizes().iter().map(|&size| size as usize).collect();
                let spectral = PartitionedClaims {
                    bound: merged.bound(v, 0.0, slack, cx)?,
                    tier: Tier::Spectral,
                    loss,
                    slack,
                    sizes,
                };
                let proposal =
                    match spectral.bound.optimal || self.settings.max_tier <= Tier::Spectral {
                        true => None,
                        false => proposer.propose(Target::Clustering, slack, AFFINE_STEPS.0, cx)?,
                    };
                let Some((v, planes)) = proposal else { return Ok(Some(spectral)) };
                self.stage = Stage::Lifting {
                    spectral,
                    centre: centre.clone(),
                    v,
                    planes,
                    parts: answers.len(),
                };
            }
            Stage::Lifting { spectral, centre, v, parts, .. } => {
                let merged = merge(&answers, k, centre.len() + k, centre)?;
                let same_loss =
                    (merged.squares()?.1 - spectral.loss).abs() <= 1e-9 * merged.squares()?.0;
                let same_sizes = merged
                    .sizes()
                    .iter()
                    .map(|&size| size as usize)
                    .eq(spectral.sizes.iter().copied());
                if answers.len() != *parts || !same_loss || !same_sizes {
                    return Err(changed());
                }
                let factor = best_factor(&merged.grams, centre.len(), *v, spectral.slack, cx)?;
                let bound = merged.bound(factor * v, factor, spectral.slack, cx)?;
                let better =
                    bound.gap.is_some_and(|gap| spectral.bound.gap.is_none_or(|own| gap < own));
                let affine = PartitionedClaims { bound, tier: Tier::Affine, ..spectral.clone() };
                return Ok(Some(if better { affine } else { spectral.clone() }));
            }
        }
        Ok(None)
    }

    /// Finds the centre, and spreads over the parts the sample that one process would draw.
    fn after_counting(&self, answers: &[PartAnswer]) -> Result<Stage> {
        let (k, dim) = (self.clusters, answers.first().map_or(0, |answer| answer.mean.len()));
        if dim == 0
            || answers.iter().any(|answer| answer.mean.len() != dim || answer.counts.len() != k)
        {
            return Err(Error::input("give at least one part, and the same columns in each"));
        }
        if !is_checkable(k, dim, 0) {
            return Err(Error::input(format!(
                "{k} clusters in {dim} columns are too many for the linear-time bound"
            )));
        }
        let sizes: Vec<usize> =
            (0..k).map(|a| answers.iter().map(|answer| answer.counts[a]).sum()).collect();
        if let Some(empty) = sizes.iter().position(|&size| size == 0) {
            return Err(Error::input(format!(
                "no row has the label {empty}; number the clusters from 0, without gaps"
            )));
        }
        let rows = sizes.iter().sum::<usize>() as f64;
        let share = |answer: &PartAnswer| answer.counts.iter().sum::<usize>() as f64 / rows;
        let centre = answers
            .iter()
            .fold(Vector::zeros(dim), |sum, answer| sum + &answer.mean * share(answer));
        let (mut picks, mut order) = (vec![vec![Vec::new(); k]; answers.len()], Vec::new());
        for (a, drawn) in Sample::draw(&sizes, dim, self.settings.seed).into_iter().enumerate() {
            let mut sorted = drawn.clone();
            sorted.sort_unstable();
            let (mut rest, mut first) = (&sorted[..], 0);
            for (answer, picks) in answers.iter().zip(&mut picks) {
                let own;
                (own, rest) =
                    rest.split_at(rest.partition_point(|&place| place < first + answer.counts[a]));
                picks[a] = own.iter().map(|place| place - first).collect();
                first += answer.counts[a];
            }
            order.push(
                drawn.iter().map(|place| sorted.partition_point(|other| other < place)).collect(),
            );
        }
        Ok(Stage::Sampling { centre, picks, order })
    }
}
