//! The search for an affine witness on rows that are held in parts.

use levelset_check::certificate::affine::is_checkable;
use levelset_check::certificate::partitioned::{
    Labelling, Multipliers, PartChecker, PartitionedCertificate, Subject, changed, check_spread,
};
use levelset_check::certificate::{Refinement, Target};
use levelset_core::{Context, Error, Matrix, Result, Seed, Vector};
use ndarray::Axis;

use super::affine::{Proposer, best_factor};
use super::sample::Sample;
use super::tiers::AFFINE_STEPS;
use super::{Certifier, Tier};
use crate::parts::{Iterations, Parts, Passes, Pick, Request, Survey};

/// A certificate for rows in parts, and how it was found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CertifiedParts {
    /// The claims, with their proof.
    pub certificate: PartitionedCertificate,
    /// The tier that bounded the gap.
    pub tier: Tier,
    /// The rows of each cluster.
    pub sizes: Vec<usize>,
    /// Where centres were given, how Lloyd's iterations from them ended. The certificate holds the last.
    pub lloyd: Option<Iterations>,
}

/// Draws from the parts the sample that one process would draw.
fn proposer(
    passes: Passes,
    survey: &Survey,
    origin: &Vector,
    seed: Seed,
    cx: &Context,
) -> Result<Proposer> {
    let drawn = Sample::draw(&survey.sizes(), origin.len(), seed);
    let (mut picks, mut orders): (Vec<Pick>, Vec<Vec<usize>>) = (Vec::new(), Vec::new());
    for (cluster, drawn) in drawn.iter().enumerate() {
        let mut sorted = drawn.clone();
        sorted.sort_unstable();
        let (mut rest, mut first) = (&sorted[..], 0);
        for (part, counts) in survey.counts.iter().enumerate() {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|&at| at < first + counts[cluster]));
            let first_row = part * passes.layout.part_rows;
            picks.extend(own.iter().map(|place| (first_row, cluster, place - first)));
            first += counts[cluster];
        }
        orders.push(drawn.iter().map(|at| sorted.partition_point(|other| other < at)).collect());
    }
    picks.sort_unstable();
    let count = orders.iter().map(Vec::len).sum();
    let mut answer = passes.ask(Request::Draw(survey.labelling.clone(), origin.clone(), picks))?;
    let points = answer.take_points(count, origin.len())? - origin;
    if !answer.grams.iter().map(|gram| gram[[0, 0]] as usize).eq(survey.sizes()) {
        return Err(changed());
    }
    let chosen = orders.iter().zip(0..).map(|(order, cluster)| {
        let rows = Vec::from_iter((0..count).filter(|&row| answer.labels[row] == cluster));
        points.select(Axis(0), &Vec::from_iter(order.iter().map(|&place| rows[place])))
    });
    Proposer::new(answer.grams.clone(), &Vec::from_iter(chosen), cx)
}

impl Certifier {
    /// Certifies a K-means clustering of rows in `parts`, by the spectral and affine tiers and by refinement. Of the
    /// settings, the slack, the seed, `max_tier` and `refine` count.
    ///
    /// A `labelling` by centres first takes up to `max_iterations` of Lloyd's iterations on all the rows, at one pass
    /// each. The gap takes three passes, and refinement usually one or two. Without `part_rows`, a part has about 16 MB.
    ///
    /// ```
    /// use levelset_core::Context;
    /// use levelset_validate::certificate::Certifier;
    /// use levelset_validate::parts::{InMemory, Labelling, verify};
    /// use ndarray::array;
    ///
    /// let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
    /// let x = array![[0.0], [5.0], [0.4], [5.5], [1.0]];
    /// let parts = InMemory { x: x.view(), labels: None };
    /// let start = Labelling { clusters: 2, centres: Some(array![[0.0], [0.5]]) };
    /// let found = Certifier::default().certify_parts(&parts, start, 100, Some(2), &cx)?;
    /// assert!(verify(&found.certificate, &parts, &cx)?.bound.optimal);
    /// # Ok::<(), levelset_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a setting is out of range, a value or a label is unusable, a cluster is empty, the data is too wide, or the
    /// parts differ between passes.
    pub fn certify_parts(
        &self,
        parts: &dyn Parts,
        labelling: Labelling,
        max_iterations: usize,
        part_rows: Option<usize>,
        cx: &Context,
    ) -> Result<CertifiedParts> {
        self.check()?;
        let passes = Passes::new(parts, part_rows, cx)?;
        let (layout, k, dim) = (passes.layout, labelling.clusters, passes.layout.columns);
        labelling.check(dim)?;
        if !is_checkable(k, dim, 0) {
            return Err(Error::input(format!(
                "{k} clusters in {dim} columns are too many for the linear-time bound"
            )));
        }
        let mut survey = Survey::new(passes, labelling)?;
        let lloyd = survey.iterate(passes, max_iterations)?;
        let (origin, total) = survey.whole();
        check_spread(total)?;
        let slack = self.slack + self.slack_share * survey.loss();

        let proposer = proposer(passes, &survey, &origin, self.seed, cx)?;
        let v = proposer.spectral(Target::Clustering, slack, cx)?.v;
        let mut best = (Tier::Spectral, Multipliers { v, strength: 0.0 });
        let proposal = match self.max_tier <= Tier::Spectral {
            true => None,
            false => proposer.propose(Target::Clustering, slack, AFFINE_STEPS.0, cx)?,
        };
        let (v, planes) = proposal.unzip();
        let planes = planes.unwrap_or_else(|| Matrix::zeros((0, 1 + dim)));

        let ask = |question| passes.for_checker(question);
        let subject = Subject { layout, labelling: survey.labelling.clone(), origin, planes };
        let checker = PartChecker::new(subject, &ask)?;
        if checker.loss() != survey.loss() {
            return Err(changed());
        }
        if let Some(v) = v {
            let strength = best_factor(checker.grams(), dim, v, slack, cx)?;
            let affine = Multipliers { v: strength * v, strength };
            let gap = |own| checker.gap(own, slack, true, cx).map(|gap| gap.unwrap_or(f64::MAX));
            if gap(affine)? < gap(best.1)? {
                best = (Tier::Affine, affine);
            }
        }
        // Beyond linear time, refinement mostly serves the proof that there is no rival at all.
        let refinement = match (self.refine, slack == 0.0) {
            (false, _) => Refinement::Off,
            (true, false) => Refinement::Linear,
            (true, true) => Refinement::Full,
        };
        let certificate = checker.issue(best.1, slack, refinement, cx)?;
        Ok(CertifiedParts { certificate, tier: best.0, sizes: survey.sizes(), lloyd })
    }
}
