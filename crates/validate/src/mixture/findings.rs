//! What goes into the analysis of a mixture, and what comes out.

use levelset_cluster::SphericalMixture;
use serde::{Deserialize, Serialize};

use super::{Estimate, MixtureBound, MixtureClass};

/// A mixture for some data, and the rows that played no part in choosing it.
/// [`MixtureAnalysis::fit`](super::MixtureAnalysis::fit) makes one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MixtureCandidate {
    /// The mixture.
    pub mixture: SphericalMixture,
    /// The rows that it was not fitted to, ascending.
    pub held_out_rows: Vec<usize>,
    /// The number of the other rows.
    pub fitted_rows: usize,
    /// Components that shrank onto one point or lost their rows.
    pub collapsed: Vec<usize>,
    /// Whether the fit converged. A bound is about the mixture as it stands.
    pub converged: bool,
}

impl MixtureCandidate {
    /// A `mixture` that was chosen without a look at the data's `rows` rows, so that all of them test it.
    pub fn given(mixture: SphericalMixture, rows: usize) -> Self {
        let held_out_rows = (0..rows).collect();
        Self { mixture, held_out_rows, fitted_rows: 0, collapsed: Vec::new(), converged: true }
    }
}

/// What a [`MixtureAnalysis`](super::MixtureAnalysis) found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MixtureFindings {
    /// If the assumed total variation is true, every mixture of the `class` that fits as well is within these bounds,
    /// whatever its number of components.
    pub free_k: MixtureBound,
    /// The bounds for other mixtures with at most K components, in the class or not.
    pub fixed_k: MixtureBound,
    /// The least weight and separation of the other mixtures.
    pub class: MixtureClass,
    /// The mixture's own separation.
    pub separation: f64,
    /// The bounds at other assumed total variations, but for those that are refuted.
    pub curve: Vec<CurvePoint>,
    /// What the held-out rows say of the true total variation. Its lower bound can refute the assumption.
    pub held_out: Option<Estimate>,
    /// Signs, short of a test, that a small total variation cannot be true.
    pub plausibility: Plausibility,
    /// The mixture.
    pub components: Vec<Component>,
    /// The mean over all the rows.
    pub log_likelihood: f64,
    /// The likeliest component of each row.
    pub labels: Vec<u32>,
}

/// Total variations below which a fitted mixture gets no guarantee.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plausibility {
    /// How far a fit to this many rows typically is from the truth, even if that is such a mixture.
    pub fit_error: f64,
    /// The test's lower bound on all the rows, the fitted ones among them.
    pub misfit: f64,
}

impl Plausibility {
    /// The total variation below which the assumption is implausible, or is refuted by the `held_out` test.
    pub fn least_tv(&self, held_out: Option<Estimate>) -> f64 {
        held_out.map_or(0.0, |test| test.lower).max(self.fit_error).max(self.misfit)
    }
}

/// One component of a mixture.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Component {
    /// Its weight.
    pub weight: f64,
    /// Its standard deviation in any one direction.
    pub sigma: f64,
    /// Its mean.
    pub mean: Vec<f64>,
    /// The rows for which it is the likeliest.
    pub size: usize,
}

impl Component {
    /// Those of a `mixture` that gives the rows these `labels`.
    pub(super) fn all(mixture: &SphericalMixture, labels: &[u32]) -> Vec<Self> {
        let mut sizes = vec![0; mixture.weights().len()];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        let component = |(k, size): (usize, usize)| Self {
            weight: mixture.weights()[k],
            sigma: mixture.deviations()[k],
            mean: mixture.means().row(k).to_vec(),
            size,
        };
        sizes.into_iter().enumerate().map(component).collect()
    }
}

/// The bounds on d_param at one assumed total variation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The total variation.
    pub tv: f64,
    /// For the class, with any number of components.
    pub free_k: Option<f64>,
    /// For all mixtures with at most K.
    pub fixed_k: Option<f64>,
    /// The separation that the first needs.
    pub separation_needed: Option<f64>,
}

/// Another mixture, against this one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// d_param, if it has as many components.
    pub distance: Option<f64>,
    /// The partner of each of this mixture's components.
    pub matching: Option<Vec<usize>>,
    /// The total variation between the two.
    pub total_variation: Estimate,
}
