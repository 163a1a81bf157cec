//! One answer for one factor, with what is known about it.

use levelset_core::{Context, Matrix, Result, View};

use crate::audit::{Conflict, Evidence};
use crate::design::Measurements;
use crate::head::Head;
use crate::joint::Spread;
use crate::kind::FactorKind;
use crate::table::FactorSet;
use crate::{Checks, Route, Training};

/// One answer for one factor.
#[derive(Clone)]
pub(crate) struct Estimate {
    pub(crate) head: Head,
    pub(crate) route: Route,
    pub(crate) spread: Spread,
    /// The factor's [coordinates](FactorKind::coordinates) on the rows of the fit.
    pub(crate) t: Matrix,
    /// The views that it was checked against.
    pub(crate) views: Vec<Measurements>,
    pub(crate) training: Option<Training>,
    pub(crate) checks: Option<Checks>,
    /// The conflict behind [`Checks::cross`].
    pub(crate) conflict: Option<Conflict>,
    /// The measurement behind [`Checks::unexplained`].
    pub(crate) least_explained: Option<usize>,
    /// Groups of rows that no factor gives move an output of its views.
    pub(crate) moved_by_groups: bool,
    /// It is a line, though a circle with gaps in it fits too.
    pub(crate) may_be_angle: bool,
    /// For classes, [`Checks::overlap`].
    pub(crate) overlap: Option<f64>,
    /// The measurement that it was taken from, in place of the views, and why.
    pub(crate) taken_from: Option<(usize, Preference)>,
}

/// Why a single output is preferred to a factor's views.
#[derive(Clone, Copy)]
pub(crate) enum Preference {
    ViewsInDoubt,
    BiasedView,
}

impl Estimate {
    /// From the `values` of `head` on the rows of the fit.
    pub(crate) fn new(head: Head, route: Route, spread: Spread, values: Matrix) -> Self {
        let t = head.kind().coordinates(values, spread);
        Self {
            head,
            route,
            spread,
            t,
            views: Vec::new(),
            training: None,
            checks: None,
            conflict: None,
            least_explained: None,
            moved_by_groups: false,
            may_be_angle: false,
            overlap: None,
            taken_from: None,
        }
    }

    pub(crate) fn kind(&self) -> FactorKind {
        self.head.kind()
    }

    pub(super) fn checked(self, evidence: &Evidence, splits: View, cx: &Context) -> Result<Self> {
        let checks = evidence.check(self.kind(), self.t.view(), splits, cx)?;
        let checks = Some(Checks { overlap: self.overlap, ..checks });
        Ok(Self { checks, views: evidence.measurements.clone(), ..self })
    }

    /// The checks that need no other factor.
    pub(super) fn own_checks(&self) -> Checks {
        Checks { cross: None, unexplained: None, ..self.checks.expect("it has been checked") }
    }

    /// How many of the checks fail that need no other factor.
    pub(super) fn own_failures(&self) -> usize {
        self.own_checks().doubts().len()
    }

    /// How many of its checks fail.
    pub(crate) fn failures(&self) -> usize {
        self.checks.map_or(0, |checks| checks.doubts().len())
    }
}

pub(crate) fn factor_views(estimates: &[Option<Estimate>]) -> Vec<Option<View<'_>>> {
    estimates.iter().map(|estimate| estimate.as_ref().map(|estimate| estimate.t.view())).collect()
}

/// The kind that each factor was found to have. One without an estimate is taken for a line.
pub(crate) fn kinds_found(estimates: &[Option<Estimate>]) -> Vec<FactorKind> {
    estimates
        .iter()
        .map(|estimate| estimate.as_ref().map_or(FactorKind::Line, Estimate::kind))
        .collect()
}

/// The factors whose estimates pass `test`.
pub(super) fn those(estimates: &[Option<Estimate>], test: impl Fn(&Estimate) -> bool) -> FactorSet {
    (0..estimates.len()).filter(|&j| estimates[j].as_ref().is_some_and(&test)).collect()
}
