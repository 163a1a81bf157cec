//! What a fit found out about its own answer.

use levelset_core::{Message, Stop};
use serde::{Deserialize, Serialize};

use crate::{InputScale, Plan, TableFindings, Testing};

/// The evidence behind recovered factors.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Findings {
    /// One entry per factor returned, in the table's order.
    pub factors: Vec<FactorFindings>,
    /// Every factor of the table.
    pub table_factors: Vec<String>,
    /// The outputs, as they were read.
    pub outputs: Vec<Output>,
    /// The worst conflict between the recovered factors and a 0 of the table, if any could be tested.
    pub cross: Option<Cross>,
    /// The first row that the outputs correct, if there is one. It was not applied if the table was held.
    pub repair: Option<Repair>,
    /// The table that was used, and how it was arrived at. Results of earlier releases have an empty one.
    #[serde(default)]
    pub table: TableFindings,
    /// How many more variables the outputs show than the table has. They are counted only where a check fails.
    #[serde(default)]
    pub missing_factors: usize,
    /// The further models that would identify every factor.
    pub plan: Plan,
    /// The limits that the checks were held to.
    pub limits: Limits,
    /// Rows of the data.
    pub rows: usize,
    /// Rows used to fit.
    pub fit_rows: usize,
    /// The same, with near-copies counted once. Results of format version 1 do not say.
    pub distinct_rows: Option<usize>,
    /// Rows with a missing prediction, counted from 0. None was used to fit.
    pub incomplete_rows: Vec<usize>,
    /// How the paper's method measured distance, if it ran.
    pub input_scale: Option<InputScale>,
    /// What was decided along the way, in words.
    pub notes: Vec<Message>,
}

/// How one factor was recovered, and how far to trust it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FactorFindings {
    /// The factor.
    pub name: String,
    /// What its values are.
    #[serde(default)]
    pub kind: Kind,
    /// Its columns among the values: its name, or for a block that with `_0`, `_1` and so on.
    #[serde(default)]
    pub columns: Vec<String>,
    /// Its classes, if it has any.
    #[serde(default)]
    pub classes: Vec<Class>,
    /// The table determines it, up to a monotone change of scale.
    pub identifiable: bool,
    /// Whether the outputs could have shown the table to be wrong about it. Outputs that are noise,
    /// or copies of others, do not count.
    #[serde(flatten)]
    pub testing: Testing,
    /// It is identifiable and tested, and consistent with the table and the models' outputs. That
    /// does not show it to be accurate: it is what the models believe, errors included.
    pub trusted: bool,
    /// All this in words.
    pub verdict: String,
    /// Why it is not trusted.
    pub doubts: Vec<Doubt>,
    /// Factors that could be mixed into it without contradicting the table.
    pub confounded_with: Vec<String>,
    /// It is not identifiable alone, but the block that it forms with these factors is.
    #[serde(default)]
    pub identifiable_with: Vec<String>,
    /// One further model identifies it if it depends on it, and otherwise only on these.
    pub fix_may_depend_on: Option<Vec<String>>,
    /// How it was recovered.
    pub method: Route,
    /// Its period, if it is an angle.
    pub period: Option<f64>,
    /// The audit's figures, for an identifiable factor.
    pub checks: Option<Checks>,
    /// The cell behind [`Checks::cross`].
    pub conflict: Option<Cross>,
    /// The output behind [`Checks::unexplained`].
    #[serde(default)]
    pub least_explained: Option<String>,
    /// The outputs of each of its views.
    #[serde(default)]
    pub views: Vec<Vec<String>>,
    /// How the iteration ended, where there was one.
    pub training: Option<Training>,
    /// The output that is most like it, if it is a line.
    pub closest_output: Option<ClosestOutput>,
    /// Its absolute rank correlation with the paper's method, if that was asked for an opinion.
    pub second_opinion: Option<f64>,
    /// Its error on labelled rows, if it was calibrated.
    pub calibration: Option<Calibration>,
}

impl FactorFindings {
    /// It passes every check, but the outputs could not have contradicted the table.
    pub fn is_right_if_the_table_is(&self) -> bool {
        self.doubts == [Doubt::Untested] && !self.testing.test_with.is_empty()
    }

    /// It is given as a line, with a doubt that an angle would raise.
    pub fn may_be_angle(&self) -> bool {
        let suggests = |doubt: &Doubt| {
            matches!(doubt, Doubt::Leftover | Doubt::Unexplained | Doubt::MayBeAngle)
        };
        self.kind == Kind::Line
            && !self.doubts.contains(&Doubt::MissingFactor)
            && self.doubts.iter().any(suggests)
    }
}

/// What a factor's values are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// One number.
    #[default]
    Line,
    /// A place on a circle.
    Angle,
    /// The number of a class.
    Classes,
    /// Several numbers, such as a position.
    Block,
}

/// One class of a factor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Class {
    /// What the factor's column holds for it: its number from 0, or its label if the labels were numbers.
    pub value: f64,
    /// The commonest name among its labelled rows, if there were any.
    pub name: Option<String>,
    /// Its share of the rows.
    pub share: f64,
}

/// How a factor was recovered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Route {
    /// The joint method.
    Joint,
    /// The joint method, on outputs that were first regressed on each other.
    JointSmoothed,
    /// The joint method's gradient variant.
    JointGradient,
    /// The assumption of statistical independence.
    Independence,
    /// The paper's method.
    Paper,
}

/// A reason not to trust a factor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Doubt {
    /// The table does not identify it.
    NotIdentifiable,
    /// The outputs could not have contradicted the table, so it is right only if the table is.
    Untested,
    /// Its views agree too little, given how well the outputs that ignore it predict it.
    Ratio,
    /// An output depends on a recovered factor that the table says it ignores.
    Cross,
    /// Its views share a second variable.
    Leftover,
    /// The rows fall into separate groups that are not levels of it.
    Groups,
    /// The outputs turn back along it, so stretches of it may be in the wrong order.
    Order,
    /// A circle fits it too, but has gaps, so separate groups could have faked that.
    MayBeAngle,
    /// The outputs that depend on it are not explained by the recovered factors.
    Unexplained,
    /// There are too few distinct rows for the checks to mean much.
    FewRows,
    /// It predicts the labelled rows poorly.
    Calibration,
    /// The rows do not gather in its classes.
    Overlap,
    /// It has several dimensions that were not declared, and one of them may be a nuisance.
    UndeclaredBlock,
    /// Another table fits the outputs as well, and makes something else of it.
    Rivals,
    /// The outputs show a variable that the table lacks.
    MissingFactor,
    /// The table was learned, and another of its factors is not identifiable or fails a check.
    LearnedTable,
}

/// The audit of one factor. Errors are cross-validated shares of variance.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checks {
    /// Sets of outputs that can each compute the factor.
    pub views: usize,
    /// The share of the factor's variance that a view reproduces, on average.
    pub fit: f64,
    /// The views' error, over the error of the outputs that ignore the factor. For classes and blocks it is
    /// that of the worst direction.
    pub ratio: f64,
    /// The largest share of an output's variance that the views have in common beyond the factor.
    pub leftover: f64,
    /// The largest share of the variance of an output of it that the other outputs explain and that
    /// output's recovered factors do not. Outputs outside its views count only if a view is a model of
    /// it alone.
    /// Outputs that also depend on a factor in doubt are left out.
    pub unexplained: Option<f64>,
    /// The largest share of an output of its views that a factor explains which the view ignores.
    pub cross: Option<f64>,
    /// The sharpest turn that the outputs take along it, in degrees.
    pub bend: Option<f64>,
    /// For classes, the share of their contrasts' variance that lies within them.
    #[serde(default)]
    pub overlap: Option<f64>,
    /// Groups of rows that are no levels of a factor show in its views.
    #[serde(default)]
    pub separate_groups: bool,
}

/// The most that each check may be for a factor to be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// For [`Checks::ratio`].
    pub ratio: f64,
    /// For [`Checks::cross`].
    pub cross: f64,
    /// For [`Checks::leftover`].
    pub leftover: f64,
    /// For [`Checks::unexplained`].
    pub unexplained: f64,
    /// For [`Checks::bend`].
    #[serde(default = "any_bend")]
    pub bend: f64,
    /// For [`Checks::overlap`].
    #[serde(default = "any_overlap")]
    pub overlap: f64,
}

/// Results of earlier releases have no classes.
fn any_overlap() -> f64 {
    1.0
}

/// Results of format version 1 were held to no limit.
fn any_bend() -> f64 {
    180.0
}

/// A 0 of the table, tested.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cross {
    /// The share of the output's variance that the factor explains, beyond the row's own factors.
    pub value: f64,
    /// The row.
    pub output: String,
    /// The column.
    pub factor: String,
}

/// A corrected row of the table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repair {
    /// The row.
    pub output: String,
    /// The factors that it seems to depend on.
    pub depends_on: Vec<String>,
    /// The cross check with the row so changed.
    pub cross: f64,
}

/// One thing that the models measure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// Its model or table row.
    pub name: String,
    /// Its factors, according to the table that was used. An undecided cell counts as a 1.
    pub depends_on: Vec<String>,
    /// How it was read.
    pub kind: OutputKind,
    /// The other outputs predict next to nothing of it, so it tests nothing.
    #[serde(default)]
    pub is_noise: bool,
}

/// How an output was read. Each kind but an embedding counts as one output towards identifiability.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OutputKind {
    /// As a number.
    Value,
    /// As the log-odds of two classes.
    TwoClasses,
    /// As the mean log-odds over the cuts between ordered classes.
    OrderedClasses,
    /// As centred log-probabilities.
    UnorderedClasses,
    /// As the few directions of many columns that matter most.
    Embedding,
}

/// The existing output that is most like a factor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClosestOutput {
    /// The output.
    pub name: String,
    /// Its rank correlation with the factor.
    pub spearman: f64,
    /// It differs from the factor by no more than the factor's views do, so it would serve as well.
    pub as_good: bool,
}

/// How a factor's iteration ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Training {
    /// Why it stopped.
    pub stop: Stop,
    /// Rounds or steps taken.
    pub iterations: usize,
    /// The paper's L1 + L2 + L3.
    pub loss: Option<f64>,
    /// The median distance of M1's points from their level sets, in standardised outputs.
    pub m1_residual: Option<f64>,
    /// The same for M2. Absent when no model ignores the factor.
    pub m2_residual: Option<f64>,
}

impl Training {
    pub(crate) fn rounds(stop: Stop, iterations: usize) -> Self {
        Self { stop, iterations, loss: None, m1_residual: None, m2_residual: None }
    }
}

/// How well a factor predicts labelled rows that its calibration did not see.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Calibration {
    /// Labelled rows used.
    pub labels: usize,
    /// The cross-validated root mean squared error, in the labels' units. For named classes, the share of
    /// rows that are misnamed.
    pub error: f64,
    /// The cross-validated R². For named classes, the share of a blind guess's errors that they avoid.
    pub r2: f64,
}
