//! The check of a K-means certificate on rows that are held in parts, which are never gathered.
//!
//! One pass sums the Gram matrices of an affine witness, which bounds the gap. More passes refine that bound.
//! Every answer says which rows it covers and holds their SHA-256, so all passes see each row once, and alike.

mod parts;
mod scatter;

use levelset_core::{Context, Error, Matrix, Result, Vector};
use serde::{Deserialize, Serialize};

use super::affine::{Moments, is_checkable};
use super::refine::census::{self, Frame, Task};
use super::settled::tie_width;
use super::{ISSUE_MARGIN, Line, Refinement, Target};
use crate::claims::rejection;
pub use crate::losses::k_means::check_spread;
use crate::losses::k_means::rounding_error;
use crate::rounding::{depth, gamma};
use crate::{Bound, Claims, check_slack};
pub use parts::{Answer, Labelling, Layout, Part, Question};
use parts::{Fingerprints, Topic};
pub use scatter::Scatter;

/// Puts a question to every part, and joins their answers in order.
pub type Ask<'a> = &'a dyn Fn(Question) -> Result<Answer>;

/// A clustering of rows in parts, and the planes of an affine witness for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Subject {
    /// The shape of the data, and its parts.
    pub layout: Layout,
    /// The clustering.
    pub labelling: Labelling,
    /// What is subtracted from each row. Any point is valid, and the mean loses least to rounding.
    pub origin: Vector,
    /// The w_ab of an affine witness, or none.
    pub planes: Matrix,
}

/// The factors on L and on B that complete a witness.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Multipliers {
    /// Of the loss.
    pub v: f64,
    /// Of the B that the planes give.
    pub strength: f64,
}

/// A [`Subject`] after the first pass over its rows. A search calls it on the multipliers that it proposes.
pub struct PartChecker<'a> {
    subject: Subject,
    ask: Ask<'a>,
    first: Answer,
    /// Of L.
    error: f64,
}

impl<'a> PartChecker<'a> {
    /// Makes the first pass.
    ///
    /// # Errors
    /// If a part fails, a cluster is empty, or the subject does not fit the data.
    pub fn new(subject: Subject, ask: Ask<'a>) -> Result<Self> {
        let Subject { layout, labelling, origin, planes } = &subject;
        layout.check()?;
        labelling.check(layout.columns)?;
        let (k, dim) = (labelling.clusters, origin.len());
        let fits = dim == layout.columns
            && [0, k * (k - 1)].contains(&planes.nrows())
            && planes.ncols() == 1 + dim
            && is_checkable(k, dim, planes.nrows())
            && origin.iter().all(|value| value.is_finite());
        if !fits {
            return Err(Error::input("an affine witness does not fit the data"));
        }
        let topic = Topic::Sums(origin.clone(), planes.clone());
        let first = ask(Question { labelling: labelling.clone(), topic })?;
        if first.rows != (0..layout.rows) || first.sums.scatters.len() != k {
            return Err(Error::input("the parts do not hold every row"));
        }
        if let Some(empty) = first.sums.scatters.iter().position(|own| own.count == 0) {
            return Err(Error::input(format!("no row has the label {empty}")));
        }
        let squares = |gram: &Matrix| (1..=dim).map(|j| gram[[j, j]]).sum::<f64>();
        let total = first.sums.grams.iter().map(squares).sum();
        check_spread(total)?;
        let error = rounding_error(total, layout.rows as f64, gamma(2), &(origin.abs() * gamma(1)));
        Ok(Self { subject, ask, first, error })
    }

    /// For each cluster, the Gram matrix of [1, x − origin, u].
    pub fn grams(&self) -> &[Matrix] {
        &self.first.sums.grams
    }

    fn sizes(&self) -> Vec<f64> {
        self.first.sums.scatters.iter().map(|own| own.count as f64).collect()
    }

    /// The within-cluster sum of squares.
    pub fn loss(&self) -> f64 {
        self.first.sums.scatters.iter().map(|own| own.squares).sum()
    }

    /// The gap that the `multipliers` prove at `slack`. One that is being issued is a little weaker.
    pub fn gap(
        &self,
        Multipliers { v, strength }: Multipliers,
        slack: f64,
        issuing: bool,
        cx: &Context,
    ) -> Result<Option<f64>> {
        check_slack(slack)?;
        if !((0.0..=1e230).contains(&v) && (0.0..=1e3).contains(&strength)) {
            return Err(Error::input("a witness has a multiplier that is out of range"));
        }
        let (target, dim) = (Target::Clustering, self.subject.layout.columns);
        let moments =
            Moments { merges: self.first.parts, ..Moments::from_clusters(self.grams(), dim) };
        let gap = |(value, allowance): (f64, f64)| {
            let at_zero = value - allowance - if issuing { allowance + ISSUE_MARGIN } else { 0.0 };
            Line { target, at_zero, v }.shortfall(moments.clusters as f64, slack)
        };
        let computed = moments.lower_bound(target, v, strength, self.error, cx)?;
        Ok(computed.map(gap).filter(|gap| gap.is_finite()).map(|gap| gap.max(0.0)))
    }

    /// The means, and the noise ν. Refinement here is about the decimals themselves, from which each row and
    /// each mean is at most `blur` away, so the slack needs no allowance for the error in L.
    fn frame(&self) -> Frame {
        let (Subject { layout, origin, .. }, sums) = (&self.subject, &self.first.sums);
        let mut means = Matrix::zeros((sums.scatters.len(), layout.columns));
        for (mut mean, scatter) in means.rows_mut().into_iter().zip(&sums.scatters) {
            mean.assign(&scatter.mean_from(origin));
        }
        let operations = 2 * (depth(layout.rows) + 8 * self.first.parts) + layout.columns + 64;
        let (radius, offset) =
            (sums.radius_squared.sqrt(), origin.fold(0.0, |sum, x| sum + x * x).sqrt());
        let blur = gamma(operations) * radius + gamma(2) * offset;
        let noise = 16.0 * blur * (radius + blur) + f64::MIN_POSITIVE * 1e30;
        Frame { centre: origin.clone(), means, sizes: self.sizes(), noise }
    }

    /// What follows from a true bound on the gap.
    fn claims(
        &self,
        gap: Option<f64>,
        slack: f64,
        refinement: Refinement,
        cx: &Context,
    ) -> Result<Claims> {
        let Subject { layout, labelling, .. } = &self.subject;
        let Some(gap) = gap else { return Ok(Claims::of(self.loss(), Bound::NONE)) };
        let mut bound = Bound::of_gap(gap, &self.sizes(), None);
        if let Some(moved) = bound.moved.filter(|&n| n > 0 && refinement != Refinement::Off) {
            let ask = |query| {
                let topic = Topic::Moves(Box::new(query));
                let answer = (self.ask)(Question { labelling: labelling.clone(), topic })?;
                if (&answer.rows, &answer.fingerprints)
                    != (&self.first.rows, &self.first.fingerprints)
                {
                    return Err(changed());
                }
                Ok(answer.moves)
            };
            let (tie, part_rows) = (tie_width(labelling.clusters, self.error), layout.part_rows);
            let task = Task { frame: self.frame(), gap, slack, tie, refinement, part_rows };
            let refined = census::most_moved(&task, &ask, cx)?;
            bound = bound.with_moved(refined.map_or(moved, |own| own.min(moved)), layout.rows);
        }
        // The average matching keeps 1/K of the rows, so a larger ε says nothing.
        if bound.epsilon >= Some(1.0 - 1.0 / labelling.clusters as f64 - gamma(4)) {
            (bound.epsilon, bound.moved) = (None, None);
        }
        Ok(Claims::of(self.loss(), bound))
    }

    /// The certificate of all that the `multipliers` prove at `slack`. Refinement makes more passes.
    pub fn issue(
        self,
        multipliers: Multipliers,
        slack: f64,
        refinement: Refinement,
        cx: &Context,
    ) -> Result<PartitionedCertificate> {
        let claims = self.claims(self.gap(multipliers, slack, true, cx)?, slack, refinement, cx)?;
        let (fingerprints, subject) = (self.first.fingerprints, self.subject);
        Ok(PartitionedCertificate { claims, slack, fingerprints, subject, multipliers, refinement })
    }
}

/// The error for rows or labels that differ from one pass to the next.
pub fn changed() -> Error {
    Error::input(
        "the parts changed between passes; each must give the same rows and labels every time",
    )
}

/// Claims about a K-means clustering of rows in parts, and their witness. Its size does not grow with the rows: it
/// holds the SHA-256 of the labels in place of them.
///
/// Until [`verify`](Self::verify) succeeds, one that was read from a file is only an assertion.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PartitionedCertificate {
    #[serde(flatten)]
    claims: Claims,
    slack: f64,
    fingerprints: Fingerprints,
    #[serde(flatten)]
    subject: Subject,
    multipliers: Multipliers,
    refinement: Refinement,
}

impl PartitionedCertificate {
    /// What it claims.
    pub fn claims(&self) -> &Claims {
        &self.claims
    }

    /// How much worse than the clustering a rival may be, in units of the loss.
    pub fn slack(&self) -> f64 {
        self.slack
    }

    /// What it is about.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// Proves the claims again from the witness and the parts, trusting no number in the certificate.
    /// Returns what is proved, which is at least what is claimed.
    ///
    /// # Errors
    /// [`Error::Rejected`] if the data or the labels are not the certificate's, or a claim does not follow.
    pub fn verify(&self, ask: Ask, cx: &Context) -> Result<Claims> {
        let proved = || {
            let checker = PartChecker::new(self.subject.clone(), ask)?;
            let found = &checker.first.fingerprints;
            if found.data != self.fingerprints.data {
                let fault = "it is about other data: the values, their order or the columns differ";
                return Err(Error::input(fault));
            }
            if found.labels != self.fingerprints.labels {
                return Err(Error::input("it is about other labels"));
            }
            // Refinement starts from the claimed gap, if that is true, and so retraces the steps of the search.
            let gap = checker.gap(self.multipliers, self.slack, false, cx)?;
            let holds = |claimed: &f64| gap.is_some_and(|gap| *claimed >= gap);
            let gap = self.claims.bound.gap.filter(holds).or(gap);
            checker.claims(gap, self.slack, self.refinement, cx)
        };
        self.claims.confirmed_by(proved().map_err(rejection)?)
    }
}
