//! What an [`Explainer`](crate::Explainer) returns.

use levelset_core::Matrix;
use serde::{Deserialize, Serialize};

/// The selected functions at every row, with the evidence for them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Explanation {
    /// One column for each of [`Findings::selected`].
    pub values: Matrix,
    /// The coordinates that were explained: those of ManifoldLasso, the slow ones or the principal ones. A row that has none has NaN.
    pub embedding: Option<Matrix>,
    /// What was chosen and measured.
    pub findings: Findings,
}

/// How far the selected functions go.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// They are independent, and predict nearly as well as the noise and the sample allow.
    Explained,
    /// They are the best found, but are not shown to be a whole set of coordinates.
    Partial,
    /// Nothing in the dictionary explains the data, and nothing is selected.
    #[default]
    Nothing,
    /// The molecule has no bond that turns and no ring that puckers, and nothing is selected.
    NoRotor,
    /// The frames are too few for so many motions. Those selected account for the most variance, and are no coordinates.
    TooSparse,
}

/// Where the dimension came from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DimensionSource {
    /// The settings.
    #[default]
    Given,
    /// The count of rotors and ring puckers.
    Motions,
    /// A fivefold drop in the local variances.
    Gap,
    /// The largest drop, which is less than fivefold. It may well be wrong.
    WeakGap,
    /// There is no drop: the data fills all its columns.
    Columns,
}

/// What was chosen and measured.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Findings {
    /// How far the answer goes.
    pub verdict: Verdict,
    /// The answer that came up most often, in the dictionary's order.
    pub selected: Vec<Selected>,
    /// Whether no other answer was seen to do as well. There is none unless the data is explained.
    pub unique: Option<bool>,
    /// The tests of the most frequent answer.
    pub evidence: Option<Evidence>,
    /// Every answer that came up, the most frequent first.
    pub answers: Vec<Answer>,
    /// The manifold's dimension.
    pub intrinsic_dim: usize,
    /// Where that came from.
    pub dimension_source: DimensionSource,
    /// The median variances of a neighbourhood along its principal axes, as shares of the first.
    pub local_spectrum: Vec<f64>,
    /// Rows in a neighbourhood.
    pub n_neighbors: usize,
    /// Points in each draw.
    pub n_points: usize,
    /// Draws made.
    pub draws: usize,
    /// Functions sought.
    pub n_functions: usize,
    /// Functions in the dictionary.
    pub dictionary_size: usize,
    /// Those that passed the screen.
    pub candidates: Vec<Candidate>,
    /// The others.
    pub omitted: Vec<Omission>,
    /// Functions that the lasso was offered. Where the screen leaves it no choice, the near-constant
    /// ones are offered too, as a check that `lasso_draws` reports.
    pub offered: usize,
    /// The regularisation path of the first draw, from the largest penalty down.
    pub path: Vec<PathPoint>,
    /// Whether every lasso met its tolerance.
    pub converged: bool,
    /// With a lag, the slow coordinates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slow: Option<Slow>,
    /// For rows in order of time that resemble the next: after how many rows half of that is lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<usize>,
}

impl Findings {
    /// Whether the functions were chosen by regression on their values, and not by a lasso on their gradients.
    pub fn is_by_regression(&self) -> bool {
        self.slow.is_some() || self.verdict == Verdict::TooSparse
    }
}

/// What time-lagged independent component analysis (TICA) found.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slow {
    /// The lag, in rows.
    pub lag: usize,
    /// The features that the coordinates are sums of.
    pub features: usize,
    /// The time scale of each slow coordinate, in rows, the slowest first: −lag / ln of its autocorrelation.
    pub time_scales: Vec<f64>,
}

/// A selected function.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Selected {
    /// Its name.
    pub name: String,
    /// Its place in the dictionary.
    pub index: usize,
    /// The share of draws that chose it.
    pub frequency: f64,
    /// For a molecule, its atoms in file order from 0. A torsion turns about the middle two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub atoms: Option<Vec<usize>>,
    /// Its period, if it is an angle.
    pub period: Option<f64>,
    /// The global fit that is lost without it.
    pub contribution: f64,
    /// Its near-copies, which were merged into it.
    pub copies: Vec<String>,
    /// Other functions that can take its place, with about the same global fit.
    pub alternatives: Vec<String>,
    /// For ManifoldLasso, its share of the lasso's squared coefficients for each coordinate.
    pub loadings: Vec<f64>,
    /// With a lag, its own time scale in rows. That of an angle is the slowest among sums of its cosine and its sine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_scale: Option<f64>,
}

/// A set of functions that some draw chose.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// Their names.
    pub functions: Vec<String>,
    /// The draws that ended with it.
    pub draws: usize,
    /// The draws in which it was the lasso's own choice, before any refinement.
    pub lasso_draws: usize,
}

/// A function that the lasso could choose.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its name.
    pub name: String,
    /// The share of draws that chose it.
    pub frequency: f64,
    /// Its standard deviation.
    pub spread: f64,
}

/// A function that was kept from the lasso.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Omission {
    /// Its name.
    pub name: String,
    /// Why.
    pub reason: Reason,
    /// The function that it was merged into.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<String>,
}

/// Why a function was kept from the lasso.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// It hardly changes over the data.
    NearConstant,
    /// Its values vary about as much within a neighbourhood as over all the data.
    Unrelated,
    /// It is nearly a monotone function of another, or the same angle.
    NearCopy,
}

/// The lasso's solution at one penalty.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PathPoint {
    /// The penalty, as a share of the least that selects nothing.
    pub penalty: f64,
    /// Each active function's name, and the norm of its coefficients.
    pub norms: Vec<(String, f64)>,
}

/// The tests of an answer.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The share of the variance of the data, or of a given embedding, that the functions predict
    /// from other rows. It is low if they give distant rows the same values.
    pub global_fit: f64,
    /// About the most that the noise and the size of the sample allow.
    pub attainable_fit: f64,
    /// The median R², in a neighbourhood, of the tangent direction that the functions fit worst, or
    /// of a given embedding. A high value supports the answer; thermal noise can lower it.
    pub local_fit: f64,
    /// The median rank of the functions' gradients on the manifold.
    pub rank: usize,
    /// The share of points at which no function depends on the others.
    pub full_rank_share: f64,
    /// The recovery conditions. There are none if no other function competed.
    pub incoherence: Option<Incoherence>,
    /// The other functions that were tried in the place of each selected one.
    pub rivals_tried: usize,
    /// For a partial answer, the function that adds most, and the global fit with it.
    pub best_addition: Option<(String, f64)>,
}

/// The quantities of the recovery theorems, on unit gradients at all the points drawn. The
/// conditions are sufficient without noise, and far from necessary.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Incoherence {
    /// μ: the largest |cosine| between a selected gradient and another.
    pub mu: f64,
    /// ν: the largest 1/λ_min of the selected gradients' Gram matrix, up to 10¹².
    pub nu: f64,
    /// μ at the median point.
    pub median_mu: f64,
    /// ν at the median point.
    pub median_nu: f64,
    /// μνs for TSLasso and μν√s for ManifoldLasso, with s functions selected.
    pub condition: f64,
    /// Whether that is below 1.
    pub holds: bool,
}
